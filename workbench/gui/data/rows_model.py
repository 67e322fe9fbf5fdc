"""The item model of a table's rows. Only visible cells are formatted."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem, QWidget

from workbench.base.arrays import Array
from workbench.gui import theme
from workbench.gui.data.formatting import format_display_value
from workbench.gui.data.summaries import ColumnSummary
from workbench.gui.widgets.grid import ALIGN_LEFT, ALIGN_RIGHT, DataRole, FlatTableModel, Index
from workbench.gui.widgets.text import format_tooltip
from workbench.table.column import MISSING, ColumnType, Role, Table, is_missing

_BATCH_SIZE = 20_000


class RowOrder(NamedTuple):
    column: int
    descending: bool


def sort_rows(table: Table, rows: Array, order: RowOrder) -> Array:
    """Sort `rows` stably by `order`, with missing values last in both directions."""
    column = table.columns[order.column]
    keys = column.values[rows]
    missing = is_missing(keys)
    if column.schema.is_nominal and not column.schema.ordered:
        keys = np.append(_rank_alphabetically(column.schema.categories), 0).astype(np.int32)[keys]
    keys = np.where(missing, np.nan, -keys if order.descending else keys)
    ordered: Array = rows[np.argsort(keys, kind="stable")]
    return ordered


def _rank_alphabetically(names: Sequence[str]) -> Array:
    """Rank `names` case-insensitively. Arrow sorts without the GIL but holds it to convert, so convert in
    batches.
    """
    import pyarrow as pa
    import pyarrow.compute as pc

    slices = [
        pa.array(names[start : start + _BATCH_SIZE], pa.large_string())
        for start in range(0, len(names), _BATCH_SIZE)
    ]
    lowered = pc.utf8_lower(pa.chunked_array(slices, pa.large_string())).combine_chunks()
    ranks: Array = pc.rank(lowered).to_numpy()
    return ranks


class RowsModel(FlatTableModel):
    """`rows` holds the indices of the displayed rows; `numbers` maps each table row to its index in the
    source file.
    """

    def __init__(self) -> None:
        super().__init__()
        self.table = Table(())
        self.rows: Array = np.empty(0, np.int32)
        self.numbers: Array = self.rows
        self.order: RowOrder | None = None
        self.input_column_count = 0  # Later columns hold a model's outputs.
        self.summaries: list[ColumnSummary] = []
        self.theme_colours = theme.get_theme_colours()

    def fill(self, table: Table, rows: Array, numbers: Array, order: RowOrder | None) -> None:
        self.beginResetModel()
        if table is not self.table:
            self.summaries = []
        self.table, self.rows, self.numbers, self.order, self.n_rows = table, rows, numbers, order, len(rows)
        self.titles = [column.name for column in table.columns]
        self.endResetModel()

    def format_cell(self, row: int, column: int) -> str | None:
        """Return the display text of a cell, or None if its value is missing."""
        source = self.table.columns[column]
        value = source.values.item(self.rows.item(row))
        missing = value == MISSING if source.schema.is_nominal else value != value
        return None if missing else format_display_value(source.schema, value)

    def get_cell_data(self, row: int, column: int, role: int) -> Any:
        return self.format_cell(row, column) or "?" if role == DataRole.DisplayRole else None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = DataRole.DisplayRole) -> Any:
        if orientation == Qt.Orientation.Horizontal:
            if role == DataRole.ToolTipRole:
                return format_tooltip(
                    f"{self.titles[section]}\nClick to sort. The arrow opens the column's menu."
                )
            return super().headerData(section, orientation, role)
        if role == DataRole.DisplayRole and section < self.n_rows:
            return f"{self.numbers.item(self.rows.item(section)) + 1:,}"
        return ALIGN_RIGHT if role == DataRole.TextAlignmentRole else None


class CellDelegate(QStyledItemDelegate):
    """Paints a cell with one call into Python, where the default delegate makes seven."""

    def __init__(self, rows: RowsModel, view: QWidget) -> None:
        super().__init__(view)
        self._rows = rows

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        rows, column_index = self._rows, index.column()
        text, column, palette = (
            rows.format_cell(index.row(), column_index),
            rows.table.columns[column_index],
            rows.theme_colours,
        )
        if text is None or option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(
                option.rect, QColor(palette.warning_tint if text is None else palette.accent_tint)
            )
        if option.state & QStyle.StateFlag.State_HasFocus:
            painter.setPen(QColor(palette.accent))
            painter.drawRect(option.rect.adjusted(0, 0, -1, -1))
        colour = (
            palette.faint
            if column.role is Role.IGNORED
            else palette.warning
            if text is None
            else palette.text
        )
        area = option.rect.adjusted(7, 0, -7, 0)
        elided = option.fontMetrics.elidedText(text or "?", Qt.TextElideMode.ElideRight, area.width())
        painter.setPen(QColor(colour))
        painter.drawText(
            area, ALIGN_RIGHT if column.schema.column_type is ColumnType.NUMERIC else ALIGN_LEFT, elided
        )
