"""A read-only table preview for dialogs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QTableView

from workbench.base.arrays import Array
from workbench.gui.theme import get_theme_colours
from workbench.gui.widgets.grid import FlatTableModel
from workbench.gui.widgets.text import format_tooltip
from workbench.table.column import Column, ColumnType, Role, is_missing
from workbench.table.type_conversion import format_values

_MAX_AUTOSIZED_COLUMNS = 40


@dataclass(frozen=True)
class PreviewColumn:
    """A column of a preview. `text(row)` returns the formatted value, or None if it is missing."""

    title: str
    text: Callable[[int], str | None]
    numeric: bool = False
    muted: bool = False
    tinted: bool = False


def make_preview_column(column: Column, title: str, rows: Array | None = None) -> PreviewColumn:
    column_schema = column.schema

    def format_row_value(row: int) -> str | None:
        value = column.values[[row if rows is None else rows[row]]]
        if is_missing(value)[0]:
            return None
        return (
            column_schema.categories[value[0]]
            if column_schema.is_nominal
            else format_values(value, column_schema.column_type)[0]
        )

    numeric = column_schema.column_type is ColumnType.NUMERIC
    return PreviewColumn(
        title, format_row_value, numeric, column.role is Role.IGNORED, column.role is Role.TARGET
    )


class _PreviewModel(FlatTableModel):
    def __init__(self, view: QTableView, missing: str) -> None:
        super().__init__(view)
        self._columns: Sequence[PreviewColumn] = ()
        self._missing = missing

    def fill(self, columns: Sequence[PreviewColumn], n_rows: int) -> None:
        self.beginResetModel()
        self._columns, self.n_rows, self.titles = columns, n_rows, [column.title for column in columns]
        self.right_aligned = [column_index for column_index, column in enumerate(columns) if column.numeric]
        self.endResetModel()

    def get_cell_data(self, row: int, column_index: int, role: int) -> Any:
        column = self._columns[column_index]
        if role == Qt.ItemDataRole.DisplayRole:
            return (column.text(row) or self._missing)[:200]
        if role == Qt.ItemDataRole.ToolTipRole:
            return format_tooltip((column.text(row) or "")[:2000])
        if role == Qt.ItemDataRole.ForegroundRole and (column.muted or column.text(row) is None):
            return QColor(get_theme_colours().muted)
        if role == Qt.ItemDataRole.BackgroundRole and column.tinted:
            return QColor(get_theme_colours().accent_tint)
        return None


class TablePreview(QTableView):
    def __init__(self, name: str, missing: str = "") -> None:
        super().__init__()
        self._model = _PreviewModel(self, missing)
        self.setModel(self._model)
        self.setAccessibleName(name)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        self.horizontalHeader().setHighlightSections(False)

    def show_columns(self, columns: Sequence[PreviewColumn], n_rows: int) -> None:
        self._model.fill(columns, n_rows)
        metrics = self.fontMetrics()
        for column_index, column in enumerate(columns[:_MAX_AUTOSIZED_COLUMNS]):
            texts = [
                *column.title.splitlines(),
                *((column.text(row) or "")[:80] for row in range(min(n_rows, 15))),
            ]
            self.setColumnWidth(
                column_index, min(max(map(metrics.horizontalAdvance, texts), default=0) + 26, 360)
            )
