"""A spreadsheet-like grid of numbers that keeps invalid input visible in its cell."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QEvent, QRect, QSize, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QKeySequence, QResizeEvent
from PySide6.QtWidgets import QApplication, QHeaderView, QTableView

from workbench.base.arrays import Array
from workbench.base.errors import WorkbenchError
from workbench.gui.theme import get_theme_colours
from workbench.gui.widgets.grid import ROOT_INDEX, Index, accept_paste_shortcut
from workbench.gui.widgets.text import format_tooltip
from workbench.objective.cost_matrix import Cell, format_cell

CellIndex = tuple[int, int]
Role = Qt.ItemDataRole

_CELL_PADDING, _HEADING_PADDING = 10, 4
_MAX_FORMULA_LINES = 3
# Column widths are estimated from this many rows.
_MEASURED_ROW_COUNT = 30
_MAX_NAME_WIDTH = 96


def parse_grid_number(text: str) -> float:
    """Parse `text`, accepting a decimal point or comma, a typographic minus and currency signs."""
    digits = re.sub(r"[\s$€£¥]", "", text).replace("−", "-")
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", digits):
        raise WorkbenchError(f'"{text}" can be read in two ways. Leave out the comma, or use a point.')
    if re.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?", digits):
        digits = digits.replace(",", "")
    try:
        value = float(digits.replace(",", "."))
    except ValueError:
        value = math.nan
    if not abs(value) < 1e300:
        raise WorkbenchError(f'"{text}" is not a number.' if text else "A cell is empty.")
    return value + 0.0


class NumberModel(QAbstractTableModel):
    """A table of numbers. Invalid input is displayed with its error, while the last valid value stays in
    effect.
    """

    values_edited = Signal(object)
    validated = Signal()

    def __init__(self, minimum: float = -math.inf) -> None:
        super().__init__()
        self._minimum = minimum
        self.rows: Sequence[str] = ()
        self.columns: Sequence[str] = ()
        self.values: Array = np.zeros((0, 0))
        self.invalid_cells: dict[CellIndex, tuple[str, str]] = {}
        # Set by the view if the columns have the rows' names and are too narrow for them.
        self.is_numbered = False

    @property
    def error_message(self) -> str:
        for cell_index, (_, reason) in self.invalid_cells.items():
            return f"{reason} Until it is put right, {format_cell(self.values[cell_index])} is used."
        return ""

    def set_values(self, rows: Sequence[str], columns: Sequence[str], values: Array) -> None:
        if (rows, columns) != (self.rows, self.columns):
            self.beginResetModel()
            self.rows, self.columns, self.values, self.invalid_cells = rows, columns, values, {}
            self.endResetModel()
        elif not np.array_equal(values, self.values):
            self.invalid_cells = {
                cell_index: invalid
                for cell_index, invalid in self.invalid_cells.items()
                if values[cell_index] == self.values[cell_index]
            }
            self.values = values
        self._repaint()

    def clear_invalid_cells(self) -> None:
        self.invalid_cells = {}
        self._repaint()

    def parse_cell(self, text: str) -> Cell:
        if (number := parse_grid_number(text)) < self._minimum:
            raise WorkbenchError(f"{text} is less than {self._minimum:g}.")
        return number

    def enter(self, texts: dict[CellIndex, str]) -> None:
        values = self.values.copy()
        for cell_index, text in texts.items():
            self.invalid_cells.pop(cell_index, None)
            try:
                values[cell_index] = self.parse_cell(text.strip())
            except WorkbenchError as error:
                self.invalid_cells[cell_index] = (text, str(error))
        changed, self.values = not np.array_equal(values, self.values), values
        self._repaint()
        if changed:
            self.values_edited.emit(values)

    def rowCount(self, parent: Index = ROOT_INDEX) -> int:
        return len(self.rows)

    def columnCount(self, parent: Index = ROOT_INDEX) -> int:
        return len(self.columns)

    def flags(self, index: Index) -> Qt.ItemFlag:
        return super().flags(index) | Qt.ItemFlag.ItemIsEditable

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        names = self.columns if orientation == Qt.Orientation.Horizontal else self.rows
        if section >= len(names):
            return None
        if role == Role.DisplayRole and self.is_numbered:
            number = str(section + 1)
            return number if orientation == Qt.Orientation.Horizontal else f"{number}  {names[section]}"
        if role == Role.DisplayRole:
            return names[section]
        return format_tooltip(names[section]) if role == Role.ToolTipRole else None

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        cell_index = index.row(), index.column()
        invalid = self.invalid_cells.get(cell_index)
        if role in (Role.DisplayRole, Role.EditRole):
            return invalid[0] if invalid else format_cell(self.values[cell_index])
        if role == Role.TextAlignmentRole:
            return Qt.AlignmentFlag.AlignCenter
        if role == Role.ForegroundRole and (invalid or self.values[cell_index] == 0):
            return QColor(get_theme_colours().error if invalid else get_theme_colours().muted)
        if invalid and role == Role.BackgroundRole:
            return QColor(get_theme_colours().error_tint)
        if invalid and role == Role.ToolTipRole:
            return format_tooltip(invalid[1])
        if role == Role.ToolTipRole and isinstance(formula := self.values[cell_index], str):
            return format_tooltip(formula)
        return None

    def setData(self, index: Index, value: Any, role: int = Role.EditRole) -> bool:
        self.enter({(index.row(), index.column()): str(value)})
        return True

    def _repaint(self) -> None:
        if self.values.size:
            self.dataChanged.emit(self.index(0, 0), self.index(len(self.rows) - 1, len(self.columns) - 1))
        self.validated.emit()


class NumberGrid(QTableView):
    """A view as tall as its rows, up to `max_rows`. Typing replaces a cell, and Delete sets cells to 0."""

    paste_failed = Signal(str)

    def __init__(
        self, numbers: NumberModel, name: str, max_rows: int, max_name_width: int = _MAX_NAME_WIDTH
    ) -> None:
        super().__init__()
        self.numbers, self._max_rows, self._max_name_width = numbers, max_rows, max_name_width
        self._is_scrolled = False
        self.setModel(numbers)
        self.setAccessibleName(name)
        self.setTabKeyNavigation(False)
        self.setWordWrap(False)
        self.setSelectionMode(QTableView.SelectionMode.ContiguousSelection)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 10)
        for header in (self.horizontalHeader(), self.verticalHeader()):
            header.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
            header.setTextElideMode(Qt.TextElideMode.ElideRight)
            header.setHighlightSections(False)
        self.horizontalHeader().setMinimumSectionSize(1)
        numbers.validated.connect(self._resize_sections)
        numbers.validated.connect(self._deselect_invalid_cell)

    def sizeHint(self) -> QSize:
        rows = min(self.numbers.rowCount(), self._max_rows) * self.verticalHeader().defaultSectionSize()
        bar = self.horizontalScrollBar()
        margin_height = self.horizontalHeader().sizeHint().height() + 2 * self.frameWidth()
        return QSize(200, rows + margin_height + (bar.sizeHint().height() if self._is_scrolled else 0))

    def minimumSizeHint(self) -> QSize:
        return QSize(120, min(self.sizeHint().height(), 320))

    def copy(self) -> None:
        cells = self.selectedIndexes()
        rows, columns = sorted({cell.row() for cell in cells}), sorted({cell.column() for cell in cells})
        lines = (
            "\t".join(format_cell(self.numbers.values[row, column]) for column in columns) for row in rows
        )
        QApplication.clipboard().setText("\n".join(lines))

    def paste(self) -> None:
        """Fill the selection with a single number, or paste a block at the selection's corner, shifted to
        fit.
        """
        block = [line.split("\t") for line in QApplication.clipboard().text().strip("\r\n").splitlines()]
        height, width = len(block), max(map(len, block), default=0)
        spare_rows, spare_columns = self.numbers.rowCount() - height, self.numbers.columnCount() - width
        selected = [(cell.row(), cell.column()) for cell in self.selectedIndexes()] or [(0, 0)]
        if height == width == 1:
            self.numbers.enter(dict.fromkeys(selected, block[0][0]))
        elif spare_rows < 0 or spare_columns < 0:
            raise WorkbenchError(f"The copied cells, {height} × {width}, do not fit in the grid.")
        else:
            top, left = min(min(selected)[0], spare_rows), min(min(selected)[1], spare_columns)
            self.numbers.enter(
                {(top + r, left + c): text for r, line in enumerate(block) for c, text in enumerate(line)}
            )

    def try_paste(self) -> None:
        try:
            self.paste()
        except WorkbenchError as error:
            self.paste_failed.emit(str(error))

    def event(self, event: QEvent) -> bool:
        return accept_paste_shortcut(event) or super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy()
        elif event.matches(QKeySequence.StandardKey.Paste):
            self.try_paste()
        elif event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            self.numbers.enter({(cell.row(), cell.column()): "0" for cell in self.selectedIndexes()})
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._resize_sections()

    def _resize_sections(self) -> None:
        if not self.numbers.values.size:
            return
        available_width = self.width() - 2 * self.frameWidth()
        if len(self.numbers.rows) > self._max_rows:
            available_width -= self.verticalScrollBar().sizeHint().width()
        self._resize_columns(available_width - self._fit_headings(available_width))
        self._resize_rows()
        self.updateGeometries()
        self.updateGeometry()

    def _measure_texts(self, texts: Iterable[str]) -> int:
        return max(map(self.fontMetrics().horizontalAdvance, texts), default=0) + _CELL_PADDING

    def _fit_headings(self, total_width: int) -> int:
        """Number the columns if they repeat the rows' names and those do not fit in `total_width`.

        Return the width of the row headings.
        """
        numbers, column_count = self.numbers, len(self.numbers.columns)
        name_width = self._measure_texts(numbers.rows) + _HEADING_PADDING
        is_numbered = (
            numbers.columns == numbers.rows
            and column_count > 2
            and min(name_width, self._max_name_width) + column_count * name_width > total_width
        )
        if is_numbered != numbers.is_numbered:
            numbers.is_numbered = is_numbered
            numbers.headerDataChanged.emit(Qt.Orientation.Horizontal, 0, column_count - 1)
            numbers.headerDataChanged.emit(Qt.Orientation.Vertical, 0, len(numbers.rows) - 1)
        number_width = self._measure_texts([str(column_count)]) * is_numbered
        width = min(name_width + 2 * _HEADING_PADDING + number_width, self._max_name_width)
        # Qt keeps the width of the old names if their number is the same.
        self.verticalHeader().setFixedWidth(width)
        return width

    def _resize_columns(self, available_width: int) -> None:
        """Give the columns equal widths if all their texts then fit, and otherwise each what it needs."""
        numbers, widths = self.numbers, []
        for column, cells in enumerate(numbers.values[:_MEASURED_ROW_COUNT].T):
            # A formula wraps or is elided, so that it never pushes a decision out of sight.
            words = {format_cell(cell) for cell in set(cells) if not isinstance(cell, str)} or {"0"}
            heading_width = self._measure_texts([numbers.headerData(column, Qt.Orientation.Horizontal)])
            widths.append(
                min(max(self._measure_texts(words), heading_width + _HEADING_PADDING), _MAX_NAME_WIDTH)
            )
        # Two columns never scroll, since their texts can be elided instead.
        if len(widths) <= 2 or max(widths) * len(widths) <= available_width:
            widths = [0] * len(widths)
        spare_width = available_width - sum(widths)
        self._is_scrolled = spare_width < 0
        extra_width, remainder = divmod(max(spare_width, 0), len(widths))
        for column, width in enumerate(widths):
            self.horizontalHeader().resizeSection(column, width + extra_width + (column < remainder))

    def _resize_rows(self) -> None:
        """Make room for wrapped formulas."""
        metrics = self.fontMetrics()
        heights = [
            metrics.boundingRect(
                QRect(0, 0, self.columnWidth(column) - _CELL_PADDING, 0), Qt.TextFlag.TextWordWrap, cell
            ).height()
            for row in self.numbers.values[:_MEASURED_ROW_COUNT].tolist()
            for column, cell in enumerate(row)
            if isinstance(cell, str)
        ]
        text_height = min(max(heights, default=metrics.height()), _MAX_FORMULA_LINES * metrics.lineSpacing())
        self.setWordWrap(bool(heights))
        self.verticalHeader().setDefaultSectionSize(text_height + 10)

    def _deselect_invalid_cell(self) -> None:
        """Clear the selection if its highlight would hide an invalid cell's colour."""
        if any(
            (cell.row(), cell.column()) in self.numbers.invalid_cells for cell in self.selectedIndexes()[:1]
        ):
            self.clearSelection()
