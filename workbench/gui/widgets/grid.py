"""The base table model and a table view optimized for keyboard entry."""

from collections.abc import Callable, Sequence
from typing import Any

from PySide6.QtCore import (
    QAbstractTableModel,
    QEvent,
    QModelIndex,
    QObject,
    QPersistentModelIndex,
    QRect,
    Qt,
    Signal,
)
from PySide6.QtGui import QKeyEvent, QKeySequence, QPainter
from PySide6.QtWidgets import (
    QApplication,
    QHeaderView,
    QLineEdit,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
    QWidget,
)

Index = QModelIndex | QPersistentModelIndex
DataRole = Qt.ItemDataRole
ALIGN_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
ALIGN_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
ROW_HEIGHT = 24
ROOT_INDEX = QModelIndex()


class FlatTableModel(QAbstractTableModel):
    titles: Sequence[str] = ()
    right_aligned: Sequence[int] = ()
    n_rows = 0

    def get_cell_data(self, row: int, column: int, role: int) -> Any:
        raise NotImplementedError

    def is_editable(self, row: int, column: int) -> bool:
        return False

    def rowCount(self, parent: Index = ROOT_INDEX) -> int:
        return 0 if parent.isValid() else self.n_rows

    def columnCount(self, parent: Index = ROOT_INDEX) -> int:
        return 0 if parent.isValid() else len(self.titles)

    def data(self, index: Index, role: int = DataRole.DisplayRole) -> Any:
        if role == DataRole.TextAlignmentRole:
            return ALIGN_RIGHT if index.column() in self.right_aligned else ALIGN_LEFT
        return self.get_cell_data(index.row(), index.column(), role) if index.isValid() else None

    def flags(self, index: Index) -> Qt.ItemFlag:
        flags = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable
        editable = index.isValid() and self.is_editable(index.row(), index.column())
        return flags | Qt.ItemFlag.ItemIsEditable if editable else flags

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = DataRole.DisplayRole) -> Any:
        if orientation == Qt.Orientation.Horizontal and role == DataRole.TextAlignmentRole:
            return ALIGN_RIGHT if section in self.right_aligned else ALIGN_LEFT
        if orientation == Qt.Orientation.Horizontal and role == DataRole.DisplayRole:
            return self.titles[section]
        return None

    def refresh_rows(self, n_rows: int) -> None:
        """Notify views of new data. If `n_rows` is unchanged, the selection and scroll position are kept."""
        if n_rows != self.n_rows:
            self.beginResetModel()
            self.n_rows = n_rows
            self.endResetModel()
        elif n_rows:
            self.dataChanged.emit(self.index(0, 0), self.index(n_rows - 1, len(self.titles) - 1))


class GridView(QTableView):
    """A table view in which typing edits the current cell, Enter moves down, and pasting emits `pasted`."""

    pasted = Signal(str)

    def __init__(self, model: FlatTableModel, name: str, widths: Sequence[int | None]) -> None:
        """Create the view. A column whose entry in `widths` is None stretches."""
        super().__init__()
        self.setModel(model)
        self.setAccessibleName(name)
        self.setItemDelegate(_EditDelegate(self))
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(ROW_HEIGHT)
        header = self.horizontalHeader()
        header.setHighlightSections(False)
        header.setSectionsClickable(False)
        for column, width in enumerate(widths):
            if width is None:
                header.setSectionResizeMode(column, QHeaderView.ResizeMode.Stretch)
            else:
                header.resizeSection(column, width)

    def move_to_next_row(self) -> None:
        below = self.currentIndex().siblingAtRow(self.currentIndex().row() + 1)
        if below.isValid():
            self.setCurrentIndex(below)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Paste):
            self.pasted.emit(QApplication.clipboard().text())
        elif _is_enter(event) and event.modifiers() != Qt.KeyboardModifier.ControlModifier:
            self.move_to_next_row()
        else:
            super().keyPressEvent(event)

    def event(self, event: QEvent) -> bool:
        return accept_paste_shortcut(event) or super().event(event)


class _EditDelegate(QStyledItemDelegate):
    def setEditorData(self, editor: QWidget, index: Index) -> None:
        # A model update from a background job must not overwrite text that is being edited.
        if not (isinstance(editor, QLineEdit) and editor.isModified()):
            super().setEditorData(editor, index)

    def eventFilter(self, editor: QObject, event: QEvent) -> bool:
        grid = self.parent()
        pressed = isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress and _is_enter(event)
        if pressed and isinstance(editor, QLineEdit) and isinstance(grid, GridView):
            self.commitData.emit(editor)
            self.closeEditor.emit(editor, QStyledItemDelegate.EndEditHint.NoHint)
            # A change that refills the model has closed the editor, and the focus went elsewhere.
            grid.setFocus()
            grid.move_to_next_row()
            return True
        return super().eventFilter(editor, event)


class ChartDelegate(QStyledItemDelegate):
    """Paints a small chart in each cell by calling `draw(painter, area, row)`."""

    def __init__(self, grid: GridView, draw: Callable[[QPainter, QRect, int], None]) -> None:
        super().__init__(grid)
        self._draw = draw

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        super().paint(painter, option, index)
        self._draw(painter, option.rect.adjusted(8, 4, -8, -4), index.row())


def accept_paste_shortcut(event: QEvent) -> bool:
    """Accept `event` if it is the Paste shortcut override, and return whether it was.

    Otherwise the window's Paste action would open the clipboard as a new table.
    """
    is_override = event.type() == QEvent.Type.ShortcutOverride
    if (
        is_paste := is_override
        and isinstance(event, QKeyEvent)
        and event.matches(QKeySequence.StandardKey.Paste)
    ):
        event.accept()
    return is_paste


def _is_enter(event: QKeyEvent) -> bool:
    return event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
