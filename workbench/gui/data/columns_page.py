"""A list of all columns, beside an editor for the selected one."""

from typing import Any

from PySide6.QtCore import QItemSelectionModel, QModelIndex, QPoint, QRect, Qt, Signal
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QHBoxLayout, QWidget

from workbench.gui import theme
from workbench.gui.data.bars import paint_histogram
from workbench.gui.data.column_editor import ColumnEditor
from workbench.gui.data.formatting import ROLE_LABELS, find_detected_role, get_type_label
from workbench.gui.data.recipe_editing import add_steps
from workbench.gui.data.rename_dialog import open_rename_dialog
from workbench.gui.data.summaries import ColumnSummary, get_chart_title
from workbench.gui.widgets.grid import ChartDelegate, DataRole, FlatTableModel, GridView, Index
from workbench.gui.widgets.text import format_tooltip
from workbench.gui.workspace import Workspace
from workbench.model.formatting import format_percentage
from workbench.table.column import Column, Role, Table
from workbench.table.recipe.steps import RenameColumn

NAME, KIND, ROLE, MISSING_FRACTION, BARS = range(5)


def _format_constraint_suffix(column: Column) -> str:
    return {1: " ↑", -1: " ↓", 0: ""}[column.schema.monotonic_sign if column.role is Role.INPUT else 0]


class ColumnsModel(FlatTableModel):
    titles: tuple[str, ...] = ("Column", "Type", "Role", "Missing", "By class")
    right_aligned = (MISSING_FRACTION,)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.table = Table(())
        self.summaries: list[ColumnSummary] = []

    def is_editable(self, row: int, column: int) -> bool:
        return column == NAME

    def get_cell_data(self, row: int, column: int, role: int) -> Any:
        source = self.table.columns[row]
        detected_role = find_detected_role(source, self._workspace.run)
        fraction = self.summaries[row].missing_fraction if self.summaries else 0
        if role in (DataRole.DisplayRole, DataRole.EditRole):
            missing = format_percentage(fraction) if fraction else "–" if self.summaries else ""
            return (
                source.name,
                get_type_label(source.schema),
                ROLE_LABELS[detected_role or source.role] + _format_constraint_suffix(source),
                missing,
                "",
            )[column]
        if role == DataRole.ToolTipRole and column == NAME:
            label = self._workspace.column_labels.get(source.name)
            return format_tooltip(f"{source.name}{f': {label}' if label else ''}\nType to rename.")
        if role == DataRole.ToolTipRole and column == ROLE and detected_role:
            return format_tooltip("Chosen automatically. The button in the headline changes it.")
        if role != DataRole.ForegroundRole:
            return None
        palette = theme.get_theme_colours()
        if source.role is Role.IGNORED:
            return QColor(palette.faint)
        if column == MISSING_FRACTION and fraction:
            return QColor(palette.warning)
        if column == ROLE and (detected_role or source.role is not Role.INPUT):
            return QColor(palette.accent)
        return None if column == NAME else QColor(palette.muted)

    def setData(self, index: Index, value: Any, role: int = DataRole.EditRole) -> bool:
        old, new = self.table.columns[index.row()].name, str(value).strip()
        if new and new != old:
            add_steps(self._workspace, f"Rename {old}", RenameColumn(old, new))
        return True


class ColumnsPage(QWidget):
    menu_requested = Signal(int, QPoint)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.model = ColumnsModel(workspace)
        self.grid = GridView(self.model, "Columns", (None, 70, 66, 64, 100))
        workspace.changed.connect(self.grid.viewport().update)
        self.grid.setItemDelegateForColumn(BARS, ChartDelegate(self.grid, self._paint_histogram))
        self.grid.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.grid.setSelectionMode(GridView.SelectionMode.ExtendedSelection)
        self.editor = ColumnEditor(workspace)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(10)
        layout.addWidget(self.grid, 7)
        layout.addWidget(self.editor, 5)
        self.grid.selectionModel().currentRowChanged.connect(self._show_selected)
        self.grid.selectionModel().selectionChanged.connect(
            lambda: self._show_selected(self.grid.currentIndex())
        )
        self.grid.customContextMenuRequested.connect(self._request_menu)
        self.grid.pasted.connect(self._paste)

    def fill(self, table: Table, summaries: list[ColumnSummary]) -> None:
        self.model.table, self.model.summaries = table, summaries
        self.model.titles = (*self.model.titles[:BARS], get_chart_title(summaries[0] if summaries else None))
        self.model.headerDataChanged.emit(Qt.Orientation.Horizontal, BARS, BARS)
        self.model.refresh_rows(len(table.columns))
        if not self.grid.currentIndex().isValid():
            self.select_column(0)
        self._show_selected(self.grid.currentIndex())

    def select_column(self, column: int) -> None:
        flags = QItemSelectionModel.SelectionFlag
        self.grid.selectionModel().setCurrentIndex(
            self.model.index(column, NAME), flags.ClearAndSelect | flags.Rows
        )

    def get_selected_columns(self) -> list[Column]:
        rows = sorted(index.row() for index in self.grid.selectionModel().selectedRows())
        return [self.model.table.columns[row] for row in rows]

    def _show_selected(self, current: QModelIndex) -> None:
        if current.isValid():
            selected_rows, summaries = self.grid.selectionModel().selectedRows(), self.model.summaries
            # After Ctrl+click deselects a column, it is still the current index.
            row = (selected_rows[0] if len(selected_rows) == 1 else current).row()
            self.editor.fill(
                self.model.table.columns[row],
                summaries[row] if summaries else None,
                self.get_selected_columns(),
            )

    def _paste(self, text: str) -> None:
        open_rename_dialog(self._workspace, self, text, self.editor.column.name)

    def _paint_histogram(self, painter: QPainter, area: QRect, row: int) -> None:
        if self.model.summaries:
            ignored = self.model.table.columns[row].role is Role.IGNORED
            paint_histogram(painter, area, self.model.summaries[row], faded=ignored)

    def _request_menu(self, point: QPoint) -> None:
        if (row := self.grid.currentIndex().row()) >= 0:
            self.menu_requested.emit(row, self.grid.viewport().mapToGlobal(point))
