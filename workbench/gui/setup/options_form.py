"""The method and its options, generated from their declarations."""

import weakref
from functools import partial

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QFormLayout, QGridLayout, QVBoxLayout, QWidget

from workbench.base.options import Option, OptionValue
from workbench.gui.setup.fields import Dropdown, OptionField, create_field, create_slider
from workbench.gui.widgets.disclosure import Disclosure
from workbench.gui.widgets.panel import Panel
from workbench.gui.widgets.text import Label
from workbench.gui.workspace import Workspace
from workbench.learning.goal import MIN_SAMPLE_ROWS, choose_default_goal, find_positive_class
from workbench.learning.options import GENERAL_OPTIONS, get_all_options
from workbench.learning.presets import DEFAULT_PRESET, PRESETS, get_preset_help
from workbench.learning.registry import get_strategies
from workbench.learning.settings import Settings
from workbench.table.dataset import Dataset

_METHOD = Option("preset", "Method", "A named set of options.", str, DEFAULT_PRESET, tuple(PRESETS.values()))
_KEYS_WITH_HELP = ("preset", "pruning", "missing")
_ALWAYS_VISIBLE_KEYS = (*_KEYS_WITH_HELP, "max_leaves")
# Options that no preset sets, such as the seed and size limits. They are kept when the preset changes.
_PRESET_INDEPENDENT_KEYS = {option.key for option in GENERAL_OPTIONS} - {
    key for preset in PRESETS.values() for key in preset.values
}


class MethodOptionsForm(Panel):
    """A form whose `fields` maps each option key to its control."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, workspace.changed)
        self.fields: dict[str, OptionField] = {}
        self._rows: dict[str, tuple[QFormLayout, QWidget]] = {}
        self._displayed_state: object = None
        self._help_key = "preset"
        self.help = Label(tone="muted", wrap=True)
        main, others = create_form_layout(), create_form_layout()
        options = {"preset": _METHOD} | get_all_options()
        self._add(main, options.pop("preset"))
        self._add(main, options.pop("goal"))
        self._add_slider(main, options.pop("detail"))
        # A strategy's own options follow the criterion, ahead of the general ones.
        for option in sorted(options.values(), key=lambda option: option in GENERAL_OPTIONS):
            self._add(main if option.key in _ALWAYS_VISIBLE_KEYS else others, option)
        (collapsed := QWidget()).setLayout(others)
        self.more = Disclosure("More options", collapsed)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addLayout(main)
        column.addWidget(self.help)
        column.addWidget(self.more)
        workspace.opened.connect(self._explain_method)

    def _explain_method(self) -> None:
        self._help_key, self._displayed_state = "preset", None

    def _add(self, form: QFormLayout, option: Option) -> None:
        field = self.fields[option.key] = create_field(option, partial(self._set_option, option))
        self._rows[option.key] = form, field.widget
        if option.type is bool:
            form.addRow(field.widget)
        else:
            add_row(form, option.label, field.widget)

    def _add_slider(self, form: QFormLayout, option: Option) -> None:
        field = self.fields[option.key] = create_slider(option, partial(self._set_option, option))
        grid = QGridLayout(scale := QWidget())
        grid.setContentsMargins(0, 2, 0, 2)
        for index, widget in enumerate(
            (Label("Simpler", "muted"), field.widget, Label("More accurate", "muted"))
        ):
            grid.addWidget(widget, 0, index)
        form.addRow(scale)
        self._rows[option.key] = form, scale

    def refresh(self) -> None:
        if not self.workspace.experiment:
            return
        config, dataset = self.workspace.experiment.config, self.workspace.dataset
        settings, has_cost_matrix = config.settings, config.cost_matrix is not None
        is_regression = is_regression_setup(self.workspace)
        state = (settings, has_cost_matrix, is_regression, dataset and weakref.ref(dataset))
        if self._displayed_state == state:
            return
        self._displayed_state = state
        values = settings.to_dict(is_regression)
        self._hide_class_choices(is_regression)
        if dataset and not is_regression:
            self._show_automatic_choices(dataset, has_cost_matrix)
        # The goal is of no use on a textbook table, whose first screen stays simple.
        if "goal" not in settings.overrides and not (dataset and dataset.n_rows >= MIN_SAMPLE_ROWS):
            values.pop("goal", None)
        for key, (form, widget) in self._rows.items():
            form.setRowVisible(widget, key in values)
            if key in values:
                self.fields[key].set_value(values[key])
        changed = settings.overrides.keys() & values.keys()
        collapsed = [key for key in changed if self.more.isAncestorOf(self.fields[key].widget)]
        self.more.button.setText(f"More options ({len(collapsed)} changed)" if collapsed else "More options")
        key = self._help_key
        self.help.setText(
            get_preset_help(settings.preset, is_regression)
            if key == "preset"
            else settings.get_strategy(key).help
        )

    def _hide_class_choices(self, is_hidden: bool) -> None:
        """Hide or show the presets and strategies that need classes."""
        for key in _KEYS_WITH_HELP:
            box = self.fields[key].widget
            assert isinstance(box, Dropdown)
            for choice in (PRESETS if key == "preset" else get_strategies(key)).values():
                box.set_item_hidden(box.findData(choice.key), is_hidden and choice.needs_classes)

    def _show_automatic_choices(self, dataset: Dataset, has_cost_matrix: bool) -> None:
        """List the classes of `dataset`, and name what the automatic goal and positive class resolve to."""
        goal_box, class_box = (self.fields[key].widget for key in ("goal", "positive_class"))
        assert isinstance(goal_box, Dropdown) and isinstance(class_box, Dropdown)
        goal_box.setItemText(0, f"Automatic: {choose_default_goal(dataset, has_cost_matrix)}")
        classes = dataset.schema.classes
        with QSignalBlocker(class_box):
            class_box.clear()
            class_box.addItem(f"Rarest: {classes[find_positive_class(dataset, '')]}", "")
            for name in classes:
                class_box.addItem(name, name)

    def _set_option(self, option: Option, value: OptionValue) -> None:
        assert self.workspace.experiment
        settings = self.workspace.experiment.config.settings
        if option.key in _KEYS_WITH_HELP:
            self._help_key = option.key
        if option is _METHOD:
            settings = Settings(
                str(value), {k: v for k, v in settings.overrides.items() if k in _PRESET_INDEPENDENT_KEYS}
            )
        else:
            settings = settings.with_overrides(**{option.key: value})
        self.workspace.edit_config(f"Change {option.label.lower()}", settings=settings)


def is_regression_setup(workspace: Workspace) -> bool:
    """Return whether the configured target is numeric; without a data set, whether the current run's is."""
    if workspace.dataset:
        return workspace.dataset.schema.is_regression
    return workspace.run is not None and workspace.run.model.schema.is_regression


def add_row(form: QFormLayout, text: str, field: QWidget) -> None:
    """Add `field` to `form` with a fixed-width label, so that the fields of several forms align."""
    label = Label(text, wrap=True)
    label.setFixedWidth(label.fontMetrics().horizontalAdvance("Maximum leaves "))
    label.setMinimumHeight(field.sizeHint().height() + 2)
    label.setToolTip(field.toolTip())
    form.addRow(label, field)


def create_form_layout() -> QFormLayout:
    form = QFormLayout()
    form.setContentsMargins(0, 0, 0, 0)
    form.setVerticalSpacing(4)
    form.setHorizontalSpacing(4)
    form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    return form
