"""The controls of the validation plan."""

from collections.abc import Callable

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QLineEdit, QPushButton, QSpinBox, QWidget

from workbench.base.errors import WorkbenchError
from workbench.base.location import Location
from workbench.base.progress import Progress
from workbench.evaluation.validation_plan import MAX_FOLDS, MAX_REPEATS, ValidationMethod, ValidationPlan
from workbench.experiment.validation_choice import format_test_start, parse_test_start, suggest_test_start
from workbench.figures.charts.style import truncate_label
from workbench.formats.validation_files import read_fold_file_plan, read_test_table_plan
from workbench.gui.evaluation.dependence_button import DependenceButton
from workbench.gui.import_dialog.table_choice import choose_table
from workbench.gui.widgets import dialogs
from workbench.gui.widgets.grid import DataRole
from workbench.gui.widgets.text import Label, describe_control, escape_mnemonics, format_tooltip
from workbench.gui.workspace import Workspace
from workbench.table.source import ImportOptions

_METHODS = {
    ValidationMethod.FOLDS: (
        "Cross-validation",
        "Each fold is tested by a tree from the other folds or, in time order, from the earlier ones.",
    ),
    ValidationMethod.LEAVE_ONE_OUT: ("Leave-one-out", "One tree for each row. For small tables."),
    ValidationMethod.HOLDOUT: (
        "Hold-out",
        "Keep some rows from the tree, to test it and your edits on.",
    ),
    ValidationMethod.FROM_DATE: ("Rows from a date", "Learn from earlier rows, and test on the rest."),
    ValidationMethod.FOLD_FILE: ("Fold file…", "Your own folds: a file with one number for each row."),
    ValidationMethod.TEST_TABLE: (
        "Test table…",
        "Learn from every row, and test on another table with the same columns.",
    ),
}


class ValidationBar(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.method = describe_control(
            QComboBox(), "How to test", "Which rows are kept from the tree, to test it on."
        )
        for index, (label, help_text) in enumerate(_METHODS.values()):
            self.method.addItem(label)
            self.method.setItemData(index, format_tooltip(help_text), DataRole.ToolTipRole)
        self.folds = self._create_spin_box(
            "Folds", 2, MAX_FOLDS, " folds", "The rows are divided into this many parts."
        )
        self.repeats = self._create_spin_box(
            "Repeats", 1, MAX_REPEATS, " times", "Repeat on new folds, to steady the result."
        )
        self.repeats.setSpecialValueText("once")
        self.holdout_percent = self._create_spin_box(
            "Test set size", 1, 99, " %", "The share of the rows to test on."
        )
        self.file = describe_control(QPushButton(), "File", "Choose another file.")
        self.test_start = describe_control(
            QLineEdit(), "First date to test", "Rows from this date on are tested."
        )
        self.test_start.setFixedWidth(self.fontMetrics().horizontalAdvance("0000-00-00 00:00") + 20)
        self.dependence = DependenceButton(workspace)
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.setSpacing(6)
        row.addWidget(Label("Test by", "muted"))
        for widget in (
            self.method,
            self.folds,
            self.repeats,
            self.holdout_percent,
            self.file,
            self.test_start,
            self.dependence,
        ):
            row.addWidget(widget)
        self.method.activated.connect(self._choose_method)
        self.file.clicked.connect(self._choose_method)
        self.test_start.editingFinished.connect(self._on_test_start_edited)

    def refresh(self) -> None:
        experiment, table = self._workspace.experiment, self._workspace.table
        self.setEnabled(bool(experiment and experiment.has_rows))
        plan = experiment.config.validation_plan if experiment else ValidationPlan()
        self.method.setCurrentIndex(list(_METHODS).index(plan.method))
        for spin_box, value, method in (
            (self.folds, plan.folds, ValidationMethod.FOLDS),
            (self.repeats, plan.repeats, ValidationMethod.FOLDS),
            (self.holdout_percent, round(plan.holdout_fraction * 100), ValidationMethod.HOLDOUT),
        ):
            spin_box.setVisible(plan.method is method)
            if spin_box.value() != value:
                with QSignalBlocker(spin_box):
                    spin_box.setValue(value)
        plan_file = plan.fold_file or plan.test
        self.file.setVisible(plan_file is not None)
        self.file.setText(escape_mnemonics(truncate_label(plan_file.name)) if plan_file else "")

        self.test_start.setVisible(plan.test_start is not None)
        if plan.test_start is not None and table and not self.test_start.isModified():
            self.test_start.setText(format_test_start(table, plan.test_start))
        self.dependence.refresh()
        is_time_ordered = self.dependence.time_name is not None
        self.method.setItemText(
            0, "Later periods" if is_time_ordered else _METHODS[ValidationMethod.FOLDS][0]
        )
        if is_time_ordered and plan.repeats == 1:
            self.repeats.hide()

    def _create_spin_box(
        self, name: str, minimum: int, maximum: int, suffix: str, help_text: str
    ) -> QSpinBox:
        spin_box = describe_control(
            QSpinBox(minimum=minimum, maximum=maximum, suffix=suffix), name, help_text
        )
        spin_box.setKeyboardTracking(False)
        spin_box.valueChanged.connect(self._apply_spin_boxes)
        return spin_box

    def _apply_spin_boxes(self) -> None:
        method = list(_METHODS)[self.method.currentIndex()]
        self._set_plan(
            ValidationPlan(
                method, self.folds.value(), self.repeats.value(), self.holdout_percent.value() / 100
            )
        )

    def _choose_method(self) -> None:
        method, experiment = list(_METHODS)[self.method.currentIndex()], self._workspace.experiment
        assert experiment
        if method is ValidationMethod.FOLD_FILE:
            path = dialogs.ask_open_path(self, "Open a fold file", {"Files": (".folds", ".txt", ".csv")})
            self.refresh()
            if path:
                self._load_plan(path, lambda _: read_fold_file_plan(path, experiment.source))
        elif method is ValidationMethod.TEST_TABLE:
            choose_table(self._workspace, self, "Open a test table", self._load_test_table)
            self.refresh()
        elif method is ValidationMethod.FROM_DATE:
            self._apply_test_start()
        else:
            self._apply_spin_boxes()

    def _load_test_table(self, location: Location, options: ImportOptions) -> None:
        assert self._workspace.experiment
        source, recipe = self._workspace.experiment.source, self._workspace.experiment.config.recipe
        self._load_plan(
            location, lambda progress: read_test_table_plan(location, source, progress, recipe, options)
        )

    def _load_plan(self, location: Location, read_plan: Callable[[Progress], ValidationPlan]) -> None:
        self._workspace.start_job("plan", read_plan, self._set_plan, f"Opening {location.name}")

    def _set_plan(self, plan: ValidationPlan) -> None:
        assert self._workspace.experiment
        plan = plan.with_detection_of(self._workspace.experiment.config.validation_plan)
        self._workspace.edit_config("Change the testing", validation_plan=plan)

    def _apply_test_start(self, text: str | None = None) -> None:
        """Test from the date `text` or, if that is None, from the suggested one."""
        table = self._workspace.table
        assert table
        self.test_start.setModified(False)
        try:
            start = (
                suggest_test_start(table, self.dependence.time_name)
                if text is None
                else parse_test_start(table, text)
            )
        except WorkbenchError as error:
            self._workspace.show_message(str(error))
            self.refresh()
        else:
            self._set_plan(ValidationPlan(ValidationMethod.FROM_DATE, test_start=start))

    def _on_test_start_edited(self) -> None:
        if self.test_start.isModified():
            self._apply_test_start(self.test_start.text())
