"""The table's rows: sorted, filtered, or selected by another panel."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtWidgets import QPushButton, QTableView, QVBoxLayout, QWidget

from workbench.base.arrays import Array
from workbench.gui.data.filter_bar import FilterBar
from workbench.gui.data.header import ColumnHeader
from workbench.gui.data.predictions_button import PredictionsButton
from workbench.gui.data.recipe_editing import add_steps
from workbench.gui.data.rows_model import CellDelegate, RowOrder, RowsModel, sort_rows
from workbench.gui.widgets import dialogs
from workbench.gui.widgets.grid import ROW_HEIGHT
from workbench.gui.widgets.notices import Banner
from workbench.gui.widgets.text import Label, describe_control
from workbench.gui.workspace import Workspace
from workbench.table.column import Table
from workbench.table.recipe.recipe import Recipe
from workbench.table.recipe.row_filter import FilterOperator, FilterRows, RowCondition, match_all_conditions


@dataclass(frozen=True, eq=False)
class RowSelection:
    """Row indices into the table produced by `recipe`, which may precede the current recipe."""

    rows: Array
    title: str
    recipe: Recipe


class RowsPage(QWidget):
    filled = Signal()
    menu_requested = Signal(int, QPoint)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.conditions: tuple[RowCondition, ...] = ()
        self.row_selection: RowSelection | None = None
        self.order: RowOrder | None = None
        self.model, self.predictions = RowsModel(), PredictionsButton(workspace)
        self.filter_bar, self.error_label, self.banner = FilterBar(), Label(tone="error", wrap=True), Banner()
        self.leave_out = describe_control(QPushButton("Leave out"), hint="Do not learn from these rows")
        self.keep_only = describe_control(QPushButton("Keep only"), hint="Learn from these rows only")
        self.banner.row.insertWidget(1, self.keep_only)
        self.banner.row.insertWidget(1, self.leave_out)
        self.view, self.header = QTableView(), ColumnHeader(self.model, workspace)
        self._set_up_view()
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for widget in (self.filter_bar, self.error_label, self.banner, self.view):
            layout.addWidget(widget)
        self.filter_bar.hide()
        self.error_label.hide()
        self.predictions.result_changed.connect(self.refresh)
        self.filter_bar.added.connect(self.add_condition)
        self.filter_bar.validation_failed.connect(self.error_label.set_message)
        self.leave_out.clicked.connect(self._add_filter_step)
        self.keep_only.clicked.connect(self._add_filter_step)

    def _set_up_view(self) -> None:
        view = self.view
        view.setAccessibleName("Rows of the table")
        view.setHorizontalHeader(self.header)
        view.setModel(self.model)
        view.setItemDelegate(CellDelegate(self.model, view))
        view.setTabKeyNavigation(False)
        view.setCornerButtonEnabled(False)
        view.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        view.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        view.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        view.verticalHeader().setDefaultSectionSize(ROW_HEIGHT)
        view.verticalHeader().setHighlightSections(False)
        view.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        view.customContextMenuRequested.connect(self._request_menu)
        # Not currentRowChanged: Qt makes the first row current when the view merely gets the focus.
        view.selectionModel().selectionChanged.connect(self._emit_selected_row)
        view.clicked.connect(self._emit_selected_row)
        self.header.setHighlightSections(False)
        self.header.sectionClicked.connect(self._toggle_sort)
        self.header.menu_requested.connect(self.menu_requested)

    def clear_table(self) -> None:
        self.conditions, self.row_selection, self.order = (), None, None
        self.model.fill(Table(()), np.empty(0), np.empty(0), None)

    def show_filter_bar(self, visible: bool) -> None:
        self.filter_bar.setVisible(visible)
        self.error_label.set_message("")
        if visible:
            self.filter_bar.column.setFocus()

    def show_all(self) -> None:
        self.conditions, self.row_selection = (), None
        self.refresh()

    def add_condition(self, condition: RowCondition) -> None:
        """Add a filter condition. Equality conditions on one column are combined with OR, since no row could
        match both.
        """
        for old in self.conditions:
            is_same_column = (old.column, old.operator, old.number) == (
                condition.column,
                FilterOperator.IS,
                None,
            )
            if is_same_column and condition.operator is FilterOperator.IS:
                condition = replace(condition, values=tuple(dict.fromkeys(old.values + condition.values)))
                self.conditions = tuple(other for other in self.conditions if other is not old)
        self.conditions = tuple(dict.fromkeys((*self.conditions, condition)))
        self.refresh()

    def sort(self, order: RowOrder | None) -> None:
        self.order = order
        self.refresh()

    def refresh(self) -> None:
        workspace, table = self._workspace, self.predictions.get_display_table()
        if (
            not (workspace.experiment and table and (input_table := workspace.table))
            or workspace.is_preparing
        ):
            return
        if table is not self.model.table:
            self.filter_bar.set_columns(table)
            old = {column.name: column.schema for column in self.model.table.columns}
            current = {column.name: column.schema for column in table.columns}
            self.conditions = tuple(
                condition
                for condition in self.conditions
                if current.get(condition.column) == old.get(condition.column)
            )
        if self.order and self.order.column >= len(table.columns):
            self.order = None
        self.error_label.set_message("")
        source, recipe = workspace.experiment.source.table, workspace.experiment.config.recipe
        conditions, row_selection, order = self.conditions, self.row_selection, self.order

        def filter_and_sort(_: object) -> tuple[Array, Array]:
            # A recipe that fails leaves the table as it was read.
            numbers = (Recipe() if input_table is source else recipe).find_kept_rows(source)
            mask = match_all_conditions(conditions, table)
            if row_selection:
                in_file = np.zeros(source.n_rows, bool)
                in_file[row_selection.recipe.find_kept_rows(source)[row_selection.rows]] = True
                mask &= in_file[numbers]
            rows = np.flatnonzero(mask)
            return sort_rows(table, rows, order) if order else rows, numbers

        def on_done(result: tuple[Array, Array]) -> None:
            left = self.view.horizontalScrollBar().value()
            widths = self.header.get_widths()
            has_new_column = 0 < len(self.model.table.columns) < len(table.columns)
            self.model.input_column_count = len(input_table.columns)
            self.model.fill(table, *result, order)
            self.header.resize_columns(widths)
            digits = self.fontMetrics().horizontalAdvance(f"{source.n_rows:,}")
            self.view.verticalHeader().setFixedWidth(digits + 22)
            self.view.horizontalScrollBar().setValue(left)
            if has_new_column:
                self.view.updateGeometries()
                self.view.scrollTo(self.model.index(max(0, self.view.rowAt(0)), len(table.columns) - 1))
            self._update_banner()
            self.filled.emit()

        workspace.start_job(
            "data rows", filter_and_sort, on_done, "Sorting the rows" if order else None, uncancellable=True
        )

    def export(self) -> None:
        workspace, table, rows = self._workspace, self.model.table, self.model.rows
        assert workspace.experiment
        source = workspace.experiment.source
        path = dialogs.ask_save_path(
            self, "Export rows", f"{Path(source.name).stem}-rows.csv", dialogs.TABLE_FILES
        )
        if path is None:
            return

        def write_file(_: object) -> None:
            from workbench.formats.writers import write_table

            write_table(path, table, rows)

        workspace.start_export(path, write_file)

    def _update_banner(self) -> None:
        parts = [
            *([self.row_selection.title] if self.row_selection else []),
            *(condition.describe() for condition in self.conditions),
        ]
        description = " and ".join(parts)
        description = description if len(description) <= 200 else description[:200] + "…"
        count = f"{self.model.n_rows:,} of {self.model.table.n_rows:,} rows"
        if self.model.table.n_rows:
            self.banner.set_message(
                f"{count}: {description}" if parts else "", "info", "Show all", self.show_all
            )
        else:
            self.banner.set_message("This copy was saved without its rows.")
        # A recipe step cannot refer to the outputs of the model that is learned after it.
        output_names = self.model.titles[self.model.input_column_count :]
        filters_outputs = any(condition.column in output_names for condition in self.conditions)
        for button in (self.leave_out, self.keep_only):
            button.setVisible(bool(self.conditions) and not self.row_selection and not filters_outputs)
            button.setEnabled(0 < self.model.n_rows < self.model.table.n_rows)

    def _add_filter_step(self) -> None:
        step, self.conditions = FilterRows(self.conditions, keep=self.sender() is self.keep_only), ()
        self.banner.set_message("")
        add_steps(self._workspace, "Filter the rows", step)
        self.refresh()

    def _toggle_sort(self, column: int) -> None:
        if self.order is None or self.order.column != column:
            self.sort(RowOrder(column, descending=False))
        else:
            self.sort(None if self.order.descending else RowOrder(column, descending=True))

    def _emit_selected_row(self) -> None:
        if not (selection := self.view.selectionModel().selection()).isEmpty():
            self._workspace.select_row(int(self.model.rows[selection.first().top()]))

    def _request_menu(self, point: QPoint) -> None:
        index = self.view.indexAt(point)
        if (column := (index if index.isValid() else self.view.currentIndex()).column()) >= 0:
            self.menu_requested.emit(column, self.view.viewport().mapToGlobal(point))
