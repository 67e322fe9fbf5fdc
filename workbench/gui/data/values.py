"""The values of a nominal column: renaming, merging and ordering them, and declaring them missing."""

from functools import partial
from typing import Any

from PySide6.QtCore import QItemSelection, QItemSelectionModel, QRect, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QCheckBox, QHBoxLayout, QPushButton, QToolButton, QVBoxLayout, QWidget

from workbench.gui.data.bars import paint_bar
from workbench.gui.data.recipe_editing import add_steps, change_recipe
from workbench.gui.data.rename_dialog import open_rename_dialog
from workbench.gui.data.summaries import ColumnSummary, get_chart_title
from workbench.gui.widgets.grid import ChartDelegate, DataRole, FlatTableModel, GridView, Index
from workbench.gui.widgets.icons import load_icon
from workbench.gui.widgets.text import describe_control, format_tooltip
from workbench.gui.workspace import Workspace
from workbench.table.column import Column, ColumnSchema, ColumnType
from workbench.table.recipe.steps import DeclareMissing, OrderValues, RenameValues

VALUE, ROWS, BAR = range(3)
# Manual reordering is impractical above this count, and the recipe step would list every value.
_MAX_ORDERABLE_VALUES = 5000


class ValuesModel(FlatTableModel):
    titles: tuple[str, ...] = ("Value", "Rows", "By class")
    right_aligned = (ROWS,)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.column_schema = ColumnSchema("", ColumnType.NOMINAL)
        self.summary: ColumnSummary | None = None

    def is_editable(self, row: int, column: int) -> bool:
        return column == VALUE

    def get_cell_data(self, row: int, column: int, role: int) -> Any:
        value = self.column_schema.categories[row]
        if role in (DataRole.DisplayRole, DataRole.EditRole):
            return (value, f"{self.summary.counts[row].sum():,}" if self.summary else "", "")[column]
        if role == DataRole.ToolTipRole and column == VALUE:
            return format_tooltip(f"{value}\nType to rename. Values with one name are merged.")
        if role == DataRole.ToolTipRole and self.summary:
            return format_tooltip(self.summary.describe_row(row), wrap=False)
        return None

    def setData(self, index: Index, value: Any, role: int = DataRole.EditRole) -> bool:
        old, new = self.column_schema.categories[index.row()], str(value).strip()
        if new and new != old:
            step = RenameValues(self.column_schema.name, {old: new})
            change_recipe(self._workspace, f"Rename {old}", lambda recipe: recipe.append_or_merge_step(step))
        return True


class ValuesEditor(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._max_total = 1.0
        self._pending_selection: list[str] = []
        self._pending_rename = False
        self.model = ValuesModel(workspace)
        self.grid = GridView(self.model, "Values", (None, 76, 100))
        self.grid.setSelectionMode(GridView.SelectionMode.ExtendedSelection)
        self.grid.setItemDelegateForColumn(BAR, ChartDelegate(self.grid, self._paint_bar))
        self.merge = describe_control(QPushButton("Merge"), hint="Make one value of the selected ones")
        self.missing = describe_control(QPushButton("Missing"), hint="Treat the selected values as missing")
        self.ordered, self.up, self.down = QCheckBox("Ordered"), QToolButton(), QToolButton()
        self.ordered.setToolTip("The values run from low to high, so a tree splits only between neighbours")
        buttons = QHBoxLayout()
        buttons.setSpacing(4)
        buttons.addWidget(self.merge)
        buttons.addWidget(self.missing)
        buttons.addStretch()
        buttons.addWidget(self.ordered)
        for button, name, shift in ((self.up, "Move up", -1), (self.down, "Move down", 1)):
            button.setToolTip(name)
            button.setAccessibleName(name)
            button.clicked.connect(partial(self._move, shift))
            buttons.addWidget(button)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.grid)
        layout.addLayout(buttons)
        self.merge.clicked.connect(self._merge)
        self.missing.clicked.connect(self._declare_missing)
        self.ordered.clicked.connect(self._set_ordered)
        self.grid.selectionModel().selectionChanged.connect(self._enable)
        self.grid.pasted.connect(self._paste)

    def fill(self, column: Column, summary: ColumnSummary | None) -> None:
        column_schema, grid, model = column.schema, self.grid, self.model
        old, row = model.column_schema, grid.currentIndex().row()
        model.column_schema, model.summary = column_schema, summary
        model.titles = (*model.titles[:BAR], get_chart_title(summary))
        model.headerDataChanged.emit(Qt.Orientation.Horizontal, BAR, BAR)
        model.refresh_rows(len(column_schema.categories))
        self._max_total = max(1.0, summary.counts.sum(axis=1).max(initial=0)) if summary else 1.0
        if column_schema.name != old.name:
            grid.selectionModel().clear()
        elif column_schema is not old and self._pending_selection:
            self._select(
                [
                    column_schema.categories.index(value)
                    for value in self._pending_selection
                    if value in column_schema.categories
                ]
            )
        elif len(column_schema.categories) != len(old.categories) and row >= 0:
            # The value that was merged away is gone, so the step down to the next starts one higher.
            grid.setCurrentIndex(model.index(max(0, row - 1), VALUE))
        self.ordered.setChecked(column_schema.ordered)
        self.up.setIcon(load_icon("up"))
        self.down.setIcon(load_icon("down"))
        self._enable()

    def _select(self, rows: list[int]) -> None:
        selection, flag = QItemSelection(), QItemSelectionModel.SelectionFlag
        for row in rows:
            selection.select(self.model.index(row, VALUE), self.model.index(row, BAR))
        if rows:
            self.grid.setCurrentIndex(self.model.index(rows[0], VALUE))
            self.grid.selectionModel().select(selection, flag.ClearAndSelect)
            if self._pending_rename:
                self.grid.setFocus()
                self.grid.edit(self.grid.currentIndex())
        self._pending_selection, self._pending_rename = [], False

    def _get_selected_ranges(self) -> list[range]:
        # By ranges, because asking for every selected row calls back into Python for each.
        selection = self.grid.selectionModel().selection()
        parts = (selection.at(index) for index in range(selection.count()))
        return sorted((range(part.top(), part.bottom() + 1) for part in parts), key=lambda span: span.start)

    def _get_selected_values(self) -> list[str]:
        return list(
            dict.fromkeys(
                self.model.column_schema.categories[row]
                for span in self._get_selected_ranges()
                for row in span
            )
        )

    def _enable(self) -> None:
        spans, can_order = self._get_selected_ranges(), self.model.n_rows <= _MAX_ORDERABLE_VALUES
        self.merge.setEnabled(sum(map(len, spans)) > 1)
        self.missing.setEnabled(bool(spans))
        self.ordered.setEnabled(can_order)
        self.up.setEnabled(can_order and bool(spans) and spans[0].start > 0)
        self.down.setEnabled(can_order and bool(spans) and spans[-1].stop < self.model.n_rows)

    def _paste(self, text: str) -> None:
        open_rename_dialog(
            self._workspace, self, text, self.model.column_schema.name, max(0, self.grid.currentIndex().row())
        )

    def _merge(self) -> None:
        values = self._get_selected_values()
        name = " or ".join(values) if len(values) <= 3 else f"{values[0]} and {len(values) - 1:,} more"
        self._pending_selection, self._pending_rename = [name], True
        step = RenameValues(self.model.column_schema.name, dict.fromkeys(values, name))
        add_steps(self._workspace, "Merge values", step)

    def _declare_missing(self) -> None:
        step = DeclareMissing(self.model.column_schema.name, tuple(self._get_selected_values()))
        add_steps(self._workspace, "Treat values as missing", step)

    def _set_ordered(self, ordered: bool) -> None:
        self._order(list(self.model.column_schema.categories), ordered)

    def _move(self, shift: int, *_: object) -> None:
        values, self._pending_selection = (
            list(self.model.column_schema.categories),
            self._get_selected_values(),
        )
        for row in sorted({row for span in self._get_selected_ranges() for row in span}, reverse=shift > 0):
            values[row], values[row + shift] = values[row + shift], values[row]
        self._order(values, ordered=True)

    def _order(self, values: list[str], ordered: bool) -> None:
        step = OrderValues(self.model.column_schema.name, tuple(values), ordered)
        change_recipe(self._workspace, "Order values", lambda recipe: recipe.append_or_merge_step(step))

    def _paint_bar(self, painter: QPainter, area: QRect, row: int) -> None:
        if summary := self.model.summary:
            paint_bar(
                painter,
                area.adjusted(0, 3, 0, -3),
                summary.counts[row],
                self._max_total,
                summary.get_colours(row),
            )
