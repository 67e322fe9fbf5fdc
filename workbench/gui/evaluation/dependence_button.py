"""The control that shows and changes the group and the time order of the validation."""

from functools import partial

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QPushButton

from workbench.evaluation.results import ValidationScheme
from workbench.experiment.validation_choice import with_dependence_column
from workbench.figures.charts.style import truncate_label
from workbench.gui.widgets.text import describe_control, escape_mnemonics
from workbench.gui.workspace import Workspace
from workbench.table.column import Column, Role

_HELP = "Rows of one customer are tested together, and dated rows after those that the tree learned from."
_SUBMENU_TITLES = {Role.GROUP: "Group by", Role.TIME: "Time order"}
_MAX_NAME_LENGTH = 16


class DependenceButton(QPushButton):
    """Its text is the current run's choice. `is_default` says that nothing was detected or chosen."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        describe_control(self, "Groups and time order", _HELP)
        self._workspace, self.is_default = workspace, True
        self.time_name: str | None = None
        self.choice_menu = QMenu(self)
        self.choice_menu.aboutToShow.connect(self._fill_menu)
        self.setMenu(self.choice_menu)

    def refresh(self) -> None:
        experiment, run = self._workspace.experiment, self._workspace.run
        self.setEnabled(bool(experiment and experiment.has_rows))
        scheme = run.evaluation.scheme if run and run.evaluation and not self._workspace.is_stale else None
        group, time = (self._get_role_name(role) for role in _SUBMENU_TITLES)
        scheme = scheme or ValidationScheme("", group, time)
        group, time = scheme.group or group, scheme.time or time
        self.time_name = time
        parts = [
            f"{prefix} {truncate_label(name, _MAX_NAME_LENGTH)}"
            for prefix, name in (("in order of", time), ("grouped by", group))
            if name
        ]
        if scheme.duplicate_count and not parts:
            parts.append("copies left out" if scheme.method == "test-table" else "copies kept together")
        plan = experiment.config.validation_plan if experiment else None
        # A test table can be refused for its copies, which this control allows.
        is_test_refused = bool(plan and plan.test and self._workspace.run_failure)
        self.is_default = not (parts or is_test_refused) and (
            not plan or (plan.detect_groups and plan.detect_time)
        )
        text = ", ".join(parts) or "independent rows"
        self.setText(escape_mnemonics(text[0].upper() + text[1:]) + "  ")

    def _get_role_name(self, role: Role) -> str | None:
        table = self._workspace.table
        return next((column.name for column in table.get_columns_by_role(role)), None) if table else None

    def _fill_menu(self) -> None:
        for submenu in self.choice_menu.findChildren(QMenu):
            submenu.deleteLater()
        self.choice_menu.clear()
        experiment, table = self._workspace.experiment, self._workspace.table
        if not (experiment and table):
            return
        plan = experiment.config.validation_plan
        is_detected = {Role.GROUP: plan.detect_groups, Role.TIME: plan.detect_time}
        current = {role: self._get_role_name(role) or is_detected[role] for role in _SUBMENU_TITLES}
        for text, detect in (("Choose automatically", True), ("Treat rows as independent", False)):
            self._add_choice(self.choice_menu, text, dict.fromkeys(_SUBMENU_TITLES, detect), current)
        self.choice_menu.addSeparator()
        for role, title in _SUBMENU_TITLES.items():
            submenu = self.choice_menu.addMenu(title)
            self._add_choice(submenu, "Automatic", {role: True}, current)
            self._add_choice(submenu, "None", {role: False}, current)
            submenu.addSeparator()
            for column in table.columns:
                if _can_have_role(column, role):
                    self._add_choice(submenu, truncate_label(column.name, 60), {role: column.name}, current)

    def _add_choice(
        self, menu: QMenu, text: str, choices: dict[Role, str | bool], current: dict[Role, str | bool]
    ) -> None:
        """Add an action that sets `choices`: by role, a column name, or whether to detect one."""
        action = QAction(escape_mnemonics(text), menu, checkable=True)
        action.setChecked(choices.items() <= current.items())
        action.triggered.connect(partial(self._apply_choices, choices))
        menu.addAction(action)

    def _apply_choices(self, choices: dict[Role, str | bool], _is_checked: bool = False) -> None:
        experiment = self._workspace.experiment
        assert experiment
        config = experiment.config
        for role, choice in choices.items():
            name = choice if isinstance(choice, str) else None
            config = with_dependence_column(config, experiment.source.table, role, name, choice is True)
        self._workspace.edit_config(
            "Change the groups or time order", recipe=config.recipe, validation_plan=config.validation_plan
        )


def _can_have_role(column: Column, role: Role) -> bool:
    has_order = not column.schema.is_nominal or column.schema.ordered
    return column.role in (Role.INPUT, Role.IGNORED, role) and (has_order or role is Role.GROUP)
