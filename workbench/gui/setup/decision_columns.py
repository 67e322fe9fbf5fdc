"""The commands that add, rename and remove the decision columns of the matrix grid."""

from collections.abc import Callable
from dataclasses import replace
from itertools import count

from PySide6.QtCore import QEvent, QObject, QPoint, Qt, Signal
from PySide6.QtGui import QAction, QKeyEvent
from PySide6.QtWidgets import QLineEdit, QMenu

from workbench.base.errors import WorkbenchError
from workbench.gui.setup.number_grid import NumberGrid
from workbench.objective.cost_matrix import Cell, CostMatrix

_MIN_EDITOR_WIDTH = 90


def add_decision(matrix: CostMatrix) -> CostMatrix:
    """Append a column that changes no decision: each row's worst number, or its last formula."""

    def choose_cell(row: tuple[Cell, ...]) -> Cell:
        numbers = [cell for cell in row if not isinstance(cell, str)]
        return row[-1] if matrix.has_formulas else min(numbers) if matrix.benefits else max(numbers)

    names = (f"decision {number}" for number in count(len(matrix.column_names) + 1))
    name = next(name for name in names if name not in matrix.column_names)
    values = tuple((*row, choose_cell(row)) for row in matrix.values)
    return replace(matrix, values=values, decisions=(*matrix.column_names, name))


def rename_decision(matrix: CostMatrix, index: int, name: str) -> CostMatrix:
    return replace(matrix, decisions=(*matrix.column_names[:index], name, *matrix.column_names[index + 1 :]))


def remove_decision(matrix: CostMatrix, index: int) -> CostMatrix:
    values = tuple(row[:index] + row[index + 1 :] for row in matrix.values)
    return replace(
        matrix, values=values, decisions=matrix.column_names[:index] + matrix.column_names[index + 1 :]
    )


class DecisionColumns(QObject):
    """Acts on the current column of `grid`, or on the heading that was clicked.

    `matrix_edited` carries an undo label and the new matrix.
    """

    matrix_edited = Signal(str, object)
    edit_failed = Signal(str)

    def __init__(self, grid: NumberGrid, get_matrix: Callable[[], CostMatrix]) -> None:
        super().__init__(grid)
        self._grid, self._get_matrix, self._renamed_column = grid, get_matrix, -1
        self.add_action = QAction("Add a decision", self)
        self.rename_action, self.remove_action = QAction(self), QAction(self)
        self.actions = (self.add_action, self.rename_action, self.remove_action)
        self.add_action.triggered.connect(self._add_column)
        self.rename_action.triggered.connect(lambda: self.start_renaming(self._get_current_column()))
        self.remove_action.triggered.connect(self._remove_column)
        self.name_editor = QLineEdit(grid, maxLength=200)
        self.name_editor.hide()
        self.name_editor.setAccessibleName("Name of the decision")
        self.name_editor.editingFinished.connect(self._finish_renaming)
        self.name_editor.installEventFilter(self)
        header = grid.horizontalHeader()
        header.sectionDoubleClicked.connect(self.start_renaming)
        header.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        header.customContextMenuRequested.connect(self._show_menu)
        self._menu = QMenu(grid)
        self._menu.addActions(self.actions)
        self._menu.aboutToShow.connect(self.update_actions)
        grid.numbers.modelReset.connect(self._cancel_renaming)

    def update_actions(self) -> None:
        names = self._grid.numbers.columns
        name = names[self._get_current_column()].replace("&", "&&")[:30] if names else ""
        self.rename_action.setText(f'Rename the decision "{name}"')
        self.remove_action.setText(f'Remove the decision "{name}"')
        self.rename_action.setEnabled(len(names) > 1)
        self.remove_action.setEnabled(len(names) > 2)

    def start_renaming(self, column: int) -> None:
        header = self._grid.horizontalHeader()
        self._grid.setCurrentIndex(self._grid.numbers.index(0, column))
        width = max(header.sectionSize(column), _MIN_EDITOR_WIDTH)
        left = min(header.x() + header.sectionViewportPosition(column), self._grid.width() - width)
        self.name_editor.setGeometry(left, header.y(), width, header.height())
        self.name_editor.setText(self._grid.numbers.columns[column])
        self.name_editor.selectAll()
        self.name_editor.show()
        self.name_editor.raise_()
        self.name_editor.setFocus()
        self._renamed_column = column

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        is_key_press = isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress
        if is_key_press and isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Escape:
            self._cancel_renaming()
            return True
        return False

    def _get_current_column(self) -> int:
        index = self._grid.currentIndex()
        return index.column() if index.isValid() else len(self._grid.numbers.columns) - 1

    def _show_menu(self, position: QPoint) -> None:
        header = self._grid.horizontalHeader()
        self._grid.setCurrentIndex(self._grid.numbers.index(0, header.logicalIndexAt(position)))
        self._menu.popup(header.mapToGlobal(position))

    def _add_column(self) -> None:
        column_count = len(self._grid.numbers.columns)
        self._apply_edit("Add a decision", add_decision)
        if len(self._grid.numbers.columns) > column_count:
            self.start_renaming(column_count)

    def _remove_column(self) -> None:
        column = self._get_current_column()
        self._apply_edit("Remove a decision", lambda matrix: remove_decision(matrix, column))

    def _cancel_renaming(self) -> None:
        self._renamed_column = -1
        if self.name_editor.hasFocus():
            self._grid.setFocus()
        self.name_editor.hide()

    def _finish_renaming(self) -> None:
        column, name = self._renamed_column, " ".join(self.name_editor.text().split())
        self._cancel_renaming()
        if column >= 0 and name and name != self._grid.numbers.columns[column]:
            self._apply_edit("Rename a decision", lambda matrix: rename_decision(matrix, column, name))

    def _apply_edit(self, label: str, edit: Callable[[CostMatrix], CostMatrix]) -> None:
        try:
            matrix = edit(self._get_matrix())
        except WorkbenchError as error:
            self.edit_failed.emit(str(error))
        else:
            self.matrix_edited.emit(label, matrix)
