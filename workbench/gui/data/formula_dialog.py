"""The dialog that adds a formula column, or edits one."""

from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QColor
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QGridLayout,
    QHeaderView,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QWidget,
)
from shiboken6 import isValid

from workbench.base.errors import WorkbenchError
from workbench.gui.data.formatting import format_display_value, get_type_label
from workbench.gui.data.formula_editor import FormulaEditor
from workbench.gui.data.recipe_editing import change_recipe
from workbench.gui.theme import get_theme_colours
from workbench.gui.widgets.grid import DataRole, FlatTableModel, GridView
from workbench.gui.widgets.text import Label, format_tooltip
from workbench.gui.workspace import Workspace
from workbench.table.column import Column, ColumnType, Role, Table, is_missing
from workbench.table.formula import parse_formula
from workbench.table.formula.compiler import compile_formula
from workbench.table.formula.evaluation import evaluate_formula
from workbench.table.formula.functions import FUNCTIONS
from workbench.table.formula.syntax import FormulaError, quote_name
from workbench.table.recipe.recipe import Recipe
from workbench.table.recipe.steps import DeriveColumn

_CHANNEL = "formula preview"
_DEBOUNCE_MILLISECONDS = 200
_MAX_PREVIEW_ROWS = 1000
_HELP_TEXT = "Type a formula, such as debt / income or IF(age < 25, 'young', 'older')."


def open_formula_dialog(workspace: Workspace, parent: QWidget, step: DeriveColumn | None = None) -> None:
    """Open the dialog for a new column, or for the formula of `step`, which is in the current recipe."""
    assert workspace.experiment
    source, steps = workspace.experiment.source, workspace.experiment.config.recipe.steps
    step_index = next((index for index, candidate in enumerate(steps) if candidate is step), len(steps))

    def show_dialog(table: Table) -> None:
        FormulaDialog(workspace, table, step_index, parent).open()

    workspace.start_job(
        _CHANNEL, lambda _: Recipe(steps[:step_index]).apply_for_formula(source.table), show_dialog
    )


@dataclass(frozen=True)
class _Preview:
    """`columns` has the result and then the formula's inputs. `warning` is empty unless there is one."""

    columns: tuple[Column, ...]
    summary: str
    warning: str


class _PreviewModel(FlatTableModel):
    def __init__(self) -> None:
        super().__init__()
        self._columns: tuple[Column, ...] = ()

    def set_columns(self, columns: tuple[Column, ...]) -> None:
        self.beginResetModel()
        self._columns, self.titles = columns, [column.name for column in columns]
        self.right_aligned = [
            index for index, column in enumerate(columns) if column.schema.column_type is ColumnType.NUMERIC
        ]
        self.n_rows = min(len(columns[0].values), _MAX_PREVIEW_ROWS) if columns else 0
        self.endResetModel()

    def get_cell_data(self, row: int, column: int, role: int) -> Any:
        schema, values = self._columns[column].schema, self._columns[column].values
        is_cell_missing = bool(is_missing(values[row : row + 1])[0])
        if role == DataRole.DisplayRole:
            return "missing" if is_cell_missing else format_display_value(schema, values[row].item())
        if role == DataRole.ForegroundRole and is_cell_missing:
            return QColor(get_theme_colours().faint)
        if role == DataRole.BackgroundRole and column == 0:
            return QColor(get_theme_colours().accent_tint)
        return None


class FormulaDialog(QDialog):
    """Sets the recipe's step `step_index`, which may be a new last one. `table` is what that step reads."""

    def __init__(self, workspace: Workspace, table: Table, step_index: int, parent: QWidget) -> None:
        super().__init__(parent)
        assert workspace.experiment and workspace.table
        self._workspace, self._table, self._step_index = workspace, table, step_index
        self._recipe = recipe = workspace.experiment.config.recipe
        self._target_names = [column.name for column in workspace.table.get_columns_by_role(Role.TARGET)]
        self._is_new = step_index == len(recipe.steps)
        self.setWindowTitle("New column" if self._is_new else "Edit formula")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(760, 500)

        self.name, self.editor = QLineEdit(), FormulaEditor(QColor(get_theme_colours().error))
        self.name.setAccessibleName("Name")
        self.editor.column_names = names = [column.name for column in table.columns]
        self.editor.setFixedHeight(self.editor.fontMetrics().lineSpacing() * 3 + 18)
        self.status, self.model = Label(wrap=True), _PreviewModel()
        self.status.setMinimumHeight(self.status.fontMetrics().lineSpacing() * 2 + 2)
        self.status.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.preview = GridView(self.model, "Preview", ())
        self.preview.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.preview.horizontalHeader().setMinimumSectionSize(130)
        self.snippets = _create_snippet_list(names)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.confirm = buttons.addButton(
            "Add column" if self._is_new else "Apply", QDialogButtonBox.ButtonRole.AcceptRole
        )
        self.confirm.setDefault(True)
        layout = QGridLayout(self)
        layout.addWidget(Label("Name"), 0, 0)
        layout.addWidget(self.name, 0, 1)
        layout.addWidget(Label("Formula"), 1, 0, Qt.AlignmentFlag.AlignTop)
        layout.addWidget(self.editor, 1, 1)
        layout.addWidget(self.status, 2, 1)
        layout.addWidget(Label("Preview"), 3, 0, Qt.AlignmentFlag.AlignTop)
        layout.addWidget(self.preview, 3, 1)
        layout.addWidget(Label("Double-click to insert", "muted"), 0, 2)
        layout.addWidget(self.snippets, 1, 2, 3, 1)
        layout.addWidget(buttons, 4, 0, 1, 3)
        layout.setRowStretch(3, 1)

        if self._is_new:
            self.name.setText(next(name for number in count(1) if (name := f"formula{number}") not in names))
            self.name.selectAll()
        else:
            step = recipe.steps[step_index]
            assert isinstance(step, DeriveColumn)
            # Later steps refer to this name.
            self.name.setText(step.column)
            self.name.setEnabled(False)
            self.editor.insertPlainText(step.formula)
        self._timer = QTimer(self, singleShot=True, interval=_DEBOUNCE_MILLISECONDS)
        self._timer.timeout.connect(self._start_preview)
        self.name.textChanged.connect(self._schedule_preview)
        self.editor.textChanged.connect(self._schedule_preview)
        self.editor.submitted.connect(self.accept)
        self.snippets.itemDoubleClicked.connect(self._insert_snippet)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self._start_preview()

    def accept(self) -> None:
        """Change the recipe. The dialog closes only once that has succeeded, so no formula is lost."""
        self._cancel_preview()
        name, text = self.name.text().strip(), self.editor.toPlainText()
        try:
            compile_formula(parse_formula(text), (column.schema for column in self._table.columns), True)
            recipe = self._build_recipe(name, text)
        except WorkbenchError as error:
            self._show_error(error)
            return
        label = f"Add {name}" if self._is_new else f"Edit the formula of {name}"
        change_recipe(
            self._workspace,
            label,
            lambda _: recipe,
            on_applied=self._close_if_open,
            on_failure=self._show_error,
        )

    def done(self, result: int) -> None:
        self._cancel_preview()
        super().done(result)

    def _close_if_open(self) -> None:
        if isValid(self):
            super().accept()

    def _build_recipe(self, name: str, text: str) -> Recipe:
        if any(column.name == name for column in self._table.columns):
            raise WorkbenchError(f'There is already a column "{name}".')
        steps, index = self._recipe.steps, self._step_index
        return Recipe((*steps[:index], DeriveColumn(name, text.strip()), *steps[index + 1 :]))

    def _insert_snippet(self, item: QListWidgetItem) -> None:
        self.editor.insertPlainText(item.data(DataRole.UserRole))
        self.editor.setFocus()

    def _cancel_preview(self) -> None:
        self._timer.stop()
        self._workspace.stop_job(_CHANNEL)

    def _schedule_preview(self) -> None:
        self._cancel_preview()
        self.editor.mark_error(None)
        self._timer.start()

    def _start_preview(self) -> None:
        name, text = self.name.text().strip(), self.editor.toPlainText()
        if not text.strip():
            self.model.set_columns(())
            self.status.set_message(_HELP_TEXT, "muted")
            return
        self._workspace.start_job(
            _CHANNEL,
            lambda _: self._compute_preview(name, text),
            self._show_preview,
            on_failure=self._show_error,
        )

    def _compute_preview(self, name: str, text: str) -> _Preview:
        """Runs on a worker thread, and reads only immutable attributes."""
        formula, row_count = parse_formula(text), self._table.n_rows
        result = evaluate_formula(formula, self._table, name)
        missing_count = int(np.count_nonzero(is_missing(result.values)))
        summary = f"{get_type_label(result.schema)}. Missing in {missing_count:,} of {row_count:,} rows."
        steps = self._build_recipe(name, text).steps[: self._step_index + 1]
        source_names = Recipe(steps).list_source_names([name])
        warning = ""
        if self._is_new and set(source_names) & set(self._recipe.list_source_names(self._target_names)):
            warning = f'It shares data with the target "{self._target_names[0]}", so it will not be an input.'
        return _Preview((result, *map(self._table.get_column, formula.column_names)), summary, warning)

    def _show_preview(self, preview: _Preview) -> None:
        self.model.set_columns(preview.columns)
        self.status.set_message(
            f"{preview.summary} {preview.warning}".strip(), "warning" if preview.warning else "muted"
        )

    def _show_error(self, error: Exception) -> None:
        if not (isValid(self) and isinstance(error, WorkbenchError)):
            self._workspace.report_error(error)
            return
        self.model.set_columns(())
        self.editor.mark_error(error.span if isinstance(error, FormulaError) else None)
        self.status.set_message(str(error), "error")


def _create_snippet_list(column_names: list[str]) -> QListWidget:
    """Return the list of functions and then columns. An item's UserRole has the text to insert."""
    snippets = QListWidget()
    snippets.setAccessibleName("Functions and columns")
    snippets.setFixedWidth(230)
    snippets.setSpacing(1)
    snippets.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    functions = [
        (function.usage, f"{name}(", function.description)
        for name, function in FUNCTIONS.items()
        if function.usage
    ]
    columns = [(name, quote_name(name), name) for name in column_names]
    heading_font = snippets.font()
    heading_font.setBold(True)
    for title, entries in (("Functions", functions), ("Columns", columns)):
        heading = QListWidgetItem(title, snippets)
        heading.setFlags(Qt.ItemFlag.NoItemFlags)
        heading.setFont(heading_font)
        for label, text, hint in entries:
            item = QListWidgetItem(label, snippets)
            item.setData(DataRole.UserRole, text)
            item.setToolTip(format_tooltip(hint))
    return snippets
