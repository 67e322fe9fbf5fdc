"""The cost matrix editor, with file import and export and diagnostics."""

import re

import numpy as np
from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QApplication,
    QDialog,
    QGridLayout,
    QHBoxLayout,
    QMenu,
    QPushButton,
    QRadioButton,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
)
from shiboken6 import isValid

from workbench.base.arrays import Array
from workbench.base.errors import WorkbenchError
from workbench.figures.colours import assign_decision_colours
from workbench.formats.cost_matrix_files import MATRIX_SUFFIXES, parse_matrix, read_matrix, write_matrix
from workbench.gui.setup.decision_columns import DecisionColumns
from workbench.gui.setup.decision_strip import DecisionStrip
from workbench.gui.setup.number_grid import NumberGrid, NumberModel, parse_grid_number
from workbench.gui.widgets import dialogs
from workbench.gui.widgets.icons import load_icon
from workbench.gui.widgets.panel import Panel
from workbench.gui.widgets.text import Label, format_tooltip
from workbench.gui.workspace import Workspace
from workbench.objective import cost_matrix_diagnostics
from workbench.objective.cost_matrix import (
    Cell,
    CostMatrix,
    format_cell,
    get_decision_names,
    get_payoffs,
    parse_cell_formula,
)
from workbench.objective.row_costs import attach_payoffs
from workbench.table.column import Table
from workbench.table.dataset import Dataset

_MATRIX_FILE_TYPES: dialogs.FileTypes = {"CSV": (".csv",), "Weka": (".cost",), "C5.0": (".costs",)}
_ROWS_IN_PANEL, _ROWS_IN_WINDOW = 10, 24
_BASELINE_HELP = (
    "In cash flows, a decision that moves no money, such as refusing a loan, has the same figure in "
    "every row. The tree is the same either way, but the result per case is not money."
)


class MatrixEditor(Panel):
    """Edits the cost matrix. Until a cell is changed there is none, and the grid shows the 0/1 loss."""

    def __init__(self, workspace: Workspace, large: bool = False) -> None:
        super().__init__(workspace, workspace.changed)
        self._displayed_state: object = None
        self.numbers = _MatrixModel(workspace)
        self.grid = _MatrixGrid(self, _ROWS_IN_WINDOW if large else _ROWS_IN_PANEL)
        self.costs, self.benefits = QRadioButton("Costs"), QRadioButton("Benefits")
        self.costs.setStatusTip("What each decision costs for each actual class. Lower is better.")
        self.benefits.setStatusTip("What each decision earns for each actual class. Higher is better.")
        self.error_label, self.warning = Label(tone="error", wrap=True), Label(tone="warning", wrap=True)
        self.threshold_label, self.note_label = Label(wrap=True), Label(tone="muted", wrap=True)
        self.strip, self.column_axis = DecisionStrip(), Label("predicted", "muted")
        self.decision_columns = DecisionColumns(self.grid, self._build_matrix)
        self.grid.setStatusTip("A number, or a formula over the row's columns, such as -0.6 * amount.")
        self.menu = QMenu(self)
        self.menu.addActions(self.decision_columns.actions)
        self.menu.aboutToShow.connect(self.decision_columns.update_actions)
        self.menu.addSeparator()
        self.menu.addAction("Copy with class names", self.copy_all)
        self.menu.addAction("Paste", self.grid.try_paste)
        self.menu.addSeparator()
        self.menu.addAction("Open a matrix file…", self.open_file)
        self.menu.addAction("Save as a file…", self.save_file)
        self.menu.addSeparator()
        self.menu.addAction("Count all mistakes alike", lambda: self._set_matrix("Clear the matrix", None))
        self.menu.addAction("Count all classes alike", self._apply_balanced_matrix)
        self._large = large
        self.enlarge = QPushButton("Edit in a larger window…", flat=True)
        self.enlarge.clicked.connect(self._open_large_editor)
        self.more = QToolButton(popupMode=QToolButton.ToolButtonPopupMode.InstantPopup)
        self.more.setMenu(self.menu)
        self.more.setAccessibleName("Matrix commands")
        self.more.setToolTip("Add decisions, or copy, paste, open or save the matrix")
        self._lay_out(large)

        self.numbers.values_edited.connect(self._on_values_edited)
        self.numbers.validated.connect(self._show_error)
        self.grid.paste_failed.connect(self.error_label.set_message)
        self.decision_columns.matrix_edited.connect(self._set_matrix)
        self.decision_columns.edit_failed.connect(self.error_label.set_message)
        self.benefits.toggled.connect(self._switch_kind)
        workspace.opened.connect(self.numbers.clear_invalid_cells)
        workspace.theme_changed.connect(self._update_icon)
        self._update_icon()

    def _lay_out(self, large: bool) -> None:
        kind_row = QHBoxLayout()
        kind_row.setSpacing(12)
        kind_row.addWidget(self.costs)
        kind_row.addWidget(self.benefits)
        kind_row.addStretch()
        kind_row.addWidget(self.more)
        axes = QGridLayout()
        axes.setSpacing(2)
        axes.addWidget(self.column_axis, 0, 1, Qt.AlignmentFlag.AlignHCenter)
        axes.addWidget(_VerticalLabel("actual", "muted"), 1, 0)
        axes.addWidget(self.grid, 1, 1)
        if not large:
            self.grid.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(5)
        column.addLayout(kind_row)
        column.addLayout(axes, 1)
        labels = (self.error_label, self.warning, self.threshold_label, self.note_label)
        for widget in (self.enlarge, self.strip, *labels):
            column.addWidget(widget)

    @property
    def classes(self) -> tuple[str, ...]:
        """The dataset's classes or, in a copy without rows, those of the model."""
        workspace = self.workspace
        if workspace.experiment and not workspace.experiment.has_rows and workspace.run:
            return workspace.run.model.schema.classes
        return workspace.dataset.schema.classes if workspace.dataset else ()

    def refresh(self) -> None:
        current_matrix = self.workspace.experiment.config.cost_matrix if self.workspace.experiment else None
        classes = self.classes
        self.setEnabled(self.workspace.dataset is not None and not self.workspace.is_preparing)
        if current_matrix and not set(classes) <= set(current_matrix.classes):
            current_matrix = None
        has_formulas = bool(current_matrix and current_matrix.has_formulas)
        # The values of formulas change with the table.
        state = (current_matrix, classes, has_formulas and id(self.workspace.dataset))
        if self._displayed_state == state:
            return
        self._displayed_state = state
        decisions = get_decision_names(current_matrix, classes) if classes else ()
        self.enlarge.setVisible((max(len(classes), len(decisions)) > 3 or has_formulas) and not self._large)
        self.column_axis.setText("predicted" if decisions == classes else "decision")
        cells = (
            current_matrix.select_cells(classes) if current_matrix and classes else get_payoffs(None, classes)
        )
        self.numbers.set_values(classes, decisions, cells.astype(object))
        self.benefits.blockSignals(True)
        (self.benefits if current_matrix and current_matrix.benefits else self.costs).setChecked(True)
        self.benefits.blockSignals(False)
        self._show_diagnostics(self._build_matrix() if current_matrix and classes else None)

    def _build_matrix(self) -> CostMatrix:
        return CostMatrix.from_array(
            self.numbers.rows, self.numbers.values, self.benefits.isChecked(), self.numbers.columns
        )

    def _show_diagnostics(self, matrix: CostMatrix | None) -> None:
        self._show_thresholds(None if matrix and matrix.has_formulas else matrix)
        self.warning.set_message("")
        self.note_label.setToolTip("")
        self.workspace.stop_job(channel := f"advice {id(self)}")
        if matrix is None:
            self.note_label.set_message("All mistakes count alike. Type in a cell to say what one costs.")
            return
        dataset = self.workspace.dataset
        if (
            dataset
            and cost_matrix_diagnostics.is_imbalanced(dataset)
            and matrix == cost_matrix_diagnostics.make_balanced_matrix(dataset)
        ):
            self.note_label.set_message(cost_matrix_diagnostics.describe_rare_class(dataset))
        elif cost_matrix_diagnostics.is_baseline_missing(matrix):
            self.note_label.set_message(
                "These rank the decisions, but are not cash flows: they have no common baseline."
            )
            self.note_label.setToolTip(format_tooltip(_BASELINE_HELP))
        else:
            self.note_label.set_message("")
        if matrix.has_formulas:
            if dataset and (table := self.workspace.table):
                self.workspace.start_job(
                    channel, lambda _: _diagnose_formulas(matrix, dataset, table), self._show_formula_results
                )
        elif len(matrix.classes) <= 2:
            self.warning.set_message(cost_matrix_diagnostics.get_matrix_warning(matrix))
        else:
            # With more classes it can take linear programs.
            self.workspace.start_job(
                channel, lambda _: cost_matrix_diagnostics.get_matrix_warning(matrix), self._warn
            )

    def _show_thresholds(self, matrix: CostMatrix | None, is_average: bool = False) -> None:
        """Show where the best decision changes under the constant `matrix`."""
        text = cost_matrix_diagnostics.describe_decision_threshold(matrix) if matrix else ""
        if text and is_average:
            text = f"At average amounts, {text[0].lower()}{text[1:]}"
        self.threshold_label.set_message(text.replace(" %", "\N{NO-BREAK SPACE}%"))
        run, dataset = self.workspace.run, self.workspace.dataset
        schema = dataset.schema if dataset else run and run.model.schema
        if matrix and matrix.decisions and len(matrix.classes) == 2 and schema:
            self.strip.set_matrix(matrix, assign_decision_colours(schema, matrix.decisions))
        else:
            self.strip.set_matrix(None)

    def _show_formula_results(self, result: tuple[CostMatrix | None, str]) -> None:
        if isValid(self):
            self._show_thresholds(result[0], is_average=True)
            self.warning.set_message(result[1])

    def _warn(self, text: str) -> None:
        if isValid(self):
            self.warning.set_message(text)

    def _show_error(self) -> None:
        self.error_label.set_message(self.numbers.error_message)

    def _update_icon(self) -> None:
        self.more.setIcon(load_icon("more"))

    def _on_values_edited(self, _: Array) -> None:
        self.workspace.edit_config("Change the matrix", cost_matrix=self._build_matrix())

    def _set_matrix(self, label: str, matrix: CostMatrix | None) -> None:
        self.numbers.clear_invalid_cells()
        self.workspace.edit_config(label, cost_matrix=matrix)

    def _apply_balanced_matrix(self) -> None:
        if dataset := self.workspace.dataset:
            self._set_matrix("Count all classes alike", cost_matrix_diagnostics.make_balanced_matrix(dataset))

    def _switch_kind(self, benefits: bool) -> None:
        """Switch between costs and benefits, negating the values only if they make sense solely as the
        previous kind.
        """
        matrix = self._build_matrix()
        if self.workspace.experiment and self.workspace.experiment.config.cost_matrix is None:
            matrix = CostMatrix.from_array(matrix.classes, np.eye(len(matrix.classes)), benefits)
        elif not matrix.has_formulas and cost_matrix_diagnostics.has_inverted_sign(matrix):
            matrix = CostMatrix.from_array(matrix.classes, 0 - self.numbers.values, benefits)
        self._set_matrix("Switch to benefits" if benefits else "Switch to costs", matrix)

    def copy_all(self) -> None:
        # The apostrophe keeps a spreadsheet from running a text as a formula.
        def escape_cell(cell: Cell) -> str:
            needs_prefix = isinstance(cell, str) and cell.startswith(tuple("=+-@"))
            return "'" * needs_prefix + " ".join(format_cell(cell).split())

        rows = [
            ["actual", *self.numbers.columns],
            *([name, *row] for name, row in zip(self.classes, self.numbers.values, strict=True)),
        ]
        QApplication.clipboard().setText("\n".join("\t".join(map(escape_cell, row)) for row in rows))

    def paste_labelled(self, text: str) -> bool:
        """Paste a matrix with class labels, matching classes by name.

        Return False if `text` has no labels.
        """
        has_labels = len(text.strip().splitlines()) > len(self.classes)
        if has_labels:
            matrix = parse_matrix(text, self.classes, self.benefits.isChecked(), self.workspace.table)
            self._set_matrix("Paste the matrix", matrix)
        return has_labels

    def open_file(self) -> None:
        if path := dialogs.ask_open_path(self, "Open a matrix", {"Matrices": MATRIX_SUFFIXES}):
            benefits = self.benefits.isChecked() and path.suffix.lower() not in (".cost", ".costs")
            try:
                self._set_matrix(
                    f"Open {path.name}", read_matrix(path, self.classes, benefits, self.workspace.table)
                )
            except WorkbenchError as error:
                self.error_label.set_message(str(error))

    def save_file(self) -> None:
        name = "benefits.csv" if self.benefits.isChecked() else "costs.csv"
        if path := dialogs.ask_save_path(self, "Save the matrix", name, _MATRIX_FILE_TYPES):
            matrix = self._build_matrix()
            self.workspace.start_export(path, lambda _: write_matrix(path, matrix))

    def _open_large_editor(self) -> None:
        dialog = QDialog(self)
        dialog.setWindowTitle("Costs and benefits")
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        QVBoxLayout(dialog).addWidget(MatrixEditor(self.workspace, large=True))
        dialog.resize(1100, 620)
        dialog.show()


def _diagnose_formulas(matrix: CostMatrix, dataset: Dataset, table: Table) -> tuple[CostMatrix | None, str]:
    """Return the mean values of `matrix` on `dataset`, if its formulas are valid, and a warning or ""."""
    try:
        dataset = attach_payoffs(dataset, table, matrix)
    except WorkbenchError as error:
        return None, str(error)
    return cost_matrix_diagnostics.diagnose_row_costs(matrix, dataset)


class _MatrixModel(NumberModel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace

    def parse_cell(self, text: str) -> Cell:
        try:
            return parse_grid_number(text)
        except WorkbenchError as number_error:
            if re.fullmatch(r"[-+]?[\d\s.,]*", text):
                raise
            try:
                cell = parse_cell_formula(text.removeprefix("'"), self._workspace.table)
            except WorkbenchError as error:
                raise WorkbenchError(f'"{text}" is not a number or a formula. {error}') from None
            if not isinstance(cell, str) and not np.isfinite(cell):
                raise number_error from None
            return cell


class _MatrixGrid(NumberGrid):
    def __init__(self, editor: MatrixEditor, max_rows: int) -> None:
        super().__init__(editor.numbers, "Matrix: actual classes in rows, decisions in columns", max_rows)
        self._editor = editor

    def paste(self) -> None:
        if not self._editor.paste_labelled(QApplication.clipboard().text()):
            super().paste()


class _VerticalLabel(Label):
    def sizeHint(self) -> QSize:
        return super().sizeHint().transposed()

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.rotate(-90)
            painter.drawText(
                QRect(-self.height(), 0, self.height(), self.width()),
                Qt.AlignmentFlag.AlignCenter,
                self.text(),
            )
