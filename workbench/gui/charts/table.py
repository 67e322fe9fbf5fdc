"""A sortable view of a result table."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QModelIndex, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QHeaderView, QTableView

from workbench.gui.widgets.grid import DataRole, FlatTableModel
from workbench.text.result_tables import ResultTable

# Returns a cell's data for roles other than DisplayRole, given the unsorted row, the column and the role.
CellStyler = Callable[[int, int, int], Any]
# Numeric columns share the width equally, unless one of their first rows has a longer text than this.
_MAX_STRETCHED_LENGTH, _MEASURED_ROWS = 12, 30
_UNSORTED = (-1, Qt.SortOrder.AscendingOrder)


class ActivatableTableView(QTableView):
    """A table view that emits `cell_activated(row, column)` on a click or Enter."""

    cell_activated = Signal(int, int)

    def __init__(self, model: FlatTableModel) -> None:
        super().__init__()
        self.setModel(model)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        for header in (self.horizontalHeader(), self.verticalHeader()):
            header.setHighlightSections(False)
        self.clicked.connect(self.activate_cell)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.currentIndex().isValid():
            self.activate_cell(self.currentIndex())
        else:
            super().keyPressEvent(event)

    def activate_cell(self, index: QModelIndex) -> None:
        self.cell_activated.emit(index.row(), index.column())


class _ResultTableModel(FlatTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.result_table = ResultTable([])
        self.styler: CellStyler | None = None
        self.order: list[int] = []

    def get_cell_data(self, row: int, column: int, role: int) -> Any:
        if role == DataRole.DisplayRole:
            return self.result_table.columns[column].format_cell(self.order[row])
        return self.styler(self.order[row], column, role) if self.styler else None

    def fill(self, result_table: ResultTable, column: int, order: Qt.SortOrder) -> None:
        self.beginResetModel()
        self.result_table, self.n_rows, self.order = (
            result_table,
            len(result_table),
            list(range(len(result_table))),
        )
        self.titles = [field.name for field in result_table.columns]
        self.right_aligned = [
            index for index, alignment in enumerate(result_table.alignment) if alignment == ">"
        ]
        if column >= 0:
            self.order.sort(
                key=result_table.columns[column].get_value, reverse=order == Qt.SortOrder.DescendingOrder
            )
        self.endResetModel()

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        if self.n_rows:
            self.fill(self.result_table, column, order)


class ResultTableView(ActivatableTableView):
    """A sortable view in which `cell_activated` reports the row index before sorting."""

    def __init__(self) -> None:
        model = _ResultTableModel()
        super().__init__(model)
        self._model = model
        self.setShowGrid(False)
        self.setAlternatingRowColors(True)
        self.setStyleSheet("QTableView::item { padding: 0 4px; }")
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(26)
        self.horizontalHeader().setResizeContentsPrecision(0)
        self.horizontalHeader().setSortIndicator(*_UNSORTED)
        self.setSortingEnabled(True)

    def show_table(self, result_table: ResultTable, styler: CellStyler | None = None) -> None:
        """Show `result_table`, keeping the sort order if its column names are unchanged."""
        header, mode = self.horizontalHeader(), QHeaderView.ResizeMode
        if [field.name for field in result_table.columns] != self._model.titles:
            header.setSortIndicator(*_UNSORTED)
        self._model.styler = styler
        self._model.fill(result_table, header.sortIndicatorSection(), header.sortIndicatorOrder())
        for column, alignment in enumerate(result_table.alignment):
            texts = map(
                result_table.columns[column].format_cell, range(min(len(result_table), _MEASURED_ROWS))
            )
            fits_contents = alignment == "<" or any(len(text) > _MAX_STRETCHED_LENGTH for text in texts)
            header.setSectionResizeMode(column, mode.ResizeToContents if fits_contents else mode.Stretch)

    def sizeHintForColumn(self, column: int) -> int:
        return min(super().sizeHintForColumn(column) + 14, 260)

    def activate_cell(self, index: QModelIndex) -> None:
        self.cell_activated.emit(self._model.order[index.row()], index.column())
