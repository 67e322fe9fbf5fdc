"""The Data tab, which assembles its three pages."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QPushButton, QStackedWidget

from workbench.base.arrays import IntArray
from workbench.gui import theme
from workbench.gui.charts.controls import SegmentedControl, lay_out_tab
from workbench.gui.data.bars import BarLegend
from workbench.gui.data.column_menu import ColumnMenu
from workbench.gui.data.columns_page import ColumnsPage
from workbench.gui.data.formula_dialog import open_formula_dialog
from workbench.gui.data.rename_dialog import open_rename_dialog
from workbench.gui.data.rows_model import RowOrder
from workbench.gui.data.rows_page import RowSelection, RowsPage
from workbench.gui.data.steps_page import StepsPage
from workbench.gui.data.summaries import ColumnSummary, summarize_table
from workbench.gui.widgets.panel import Panel
from workbench.gui.widgets.text import describe_control
from workbench.gui.workspace import Workspace
from workbench.table.column import Table

ROWS, COLUMNS, STEPS = "Rows", "Columns", "Steps"
_PAGES = {
    ROWS: "Sort and filter the rows.",
    COLUMNS: "Change a column's type, role or values.",
    STEPS: "What has been done to the table.",
}


class DataTab(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, workspace.table_changed)
        self._cached_summaries: tuple[Table | None, list[ColumnSummary]] = (None, [])
        self.rows = RowsPage(workspace)
        self.columns = ColumnsPage(workspace)
        self.steps = StepsPage(workspace)
        self.pages, self.switch, self.legend = QStackedWidget(), SegmentedControl(_PAGES), BarLegend()
        self.filter = describe_control(QPushButton("Filter"), hint="Show only some rows, or leave them out")
        self.new_column = describe_control(QPushButton("New column…"), hint="Compute a column by a formula")
        self.names = describe_control(QPushButton("Rename…"), hint="Name many columns and values at once")
        self.export = describe_control(
            QPushButton("Export…"), hint="Save the displayed rows as CSV, xlsx or Parquet"
        )
        self.filter.setCheckable(True)
        for page in (self.rows, self.columns, self.steps):
            self.pages.addWidget(page)
        lay_out_tab(
            self,
            [
                (
                    self.switch,
                    self.legend,
                    self.rows.predictions,
                    self.filter,
                    self.new_column,
                    self.names,
                    self.export,
                )
            ],
            self.pages,
        )
        self.switch.switched.connect(lambda: self.show_page(self.switch.current))
        self.filter.toggled.connect(self.rows.show_filter_bar)
        self.names.clicked.connect(lambda: open_rename_dialog(workspace, self))
        self.new_column.clicked.connect(lambda: open_formula_dialog(workspace, self))
        self.export.clicked.connect(self.rows.export)
        self.rows.filled.connect(self._show_summaries)
        self.rows.menu_requested.connect(self._open_menu)
        self.columns.menu_requested.connect(self._open_menu)
        workspace.opened.connect(self._reset)
        workspace.rows_requested.connect(self._show_rows)
        workspace.run_changed.connect(self._refresh_predictions)
        workspace.theme_changed.connect(self._show_summaries)
        workspace.changed.connect(self._update_class_colours)
        self.show_page(ROWS)
        self._update_class_colours()

    def show_page(self, page: str) -> None:
        self.switch.select(page)
        self.pages.setCurrentIndex(list(_PAGES).index(page))
        for button in (self.rows.predictions, self.filter, self.export):
            button.setVisible(page == ROWS)

    def refresh(self) -> None:
        workspace = self.workspace
        experiment, table = workspace.experiment, workspace.table
        self.setEnabled(table is not None)
        if experiment is None or table is None:
            return
        recipe = experiment.config.recipe
        self.switch.buttons[STEPS].setText(f"{STEPS} ({len(recipe.steps)})" if recipe.steps else STEPS)
        self.steps.fill(recipe)
        self.rows.predictions.refresh()
        self.rows.refresh()
        for button in (self.filter, self.new_column, self.export):
            button.setEnabled(experiment.has_rows)

        def on_done(summaries: list[ColumnSummary]) -> None:
            self._cached_summaries = (table, summaries)
            self.legend.set_summaries(summaries)
            self._show_summaries()

        if self._cached_summaries[0] is not table:
            workspace.start_job(
                "data summaries",
                partial(summarize_table, table, workspace.dataset),
                on_done,
                uncancellable=True,
            )
        self._show_summaries()

    def _refresh_predictions(self) -> None:
        if self.isVisible():
            self.rows.predictions.refresh()
        else:
            self.invalidate()

    def _open_menu(self, column_index: int, point: QPoint) -> None:
        selection = self.columns.get_selected_columns() if self.switch.current == COLUMNS else []
        menu = ColumnMenu(self.workspace, column_index, self, selection)
        menu.sort_requested.connect(self._sort)
        menu.filter_requested.connect(self._filter_by)
        menu.editor_requested.connect(self._edit)
        menu.popup(point)

    def _update_class_colours(self) -> None:
        experiment = self.workspace.experiment
        if experiment and experiment.class_colours != self.legend.class_colours:
            self.legend.class_colours = experiment.class_colours
            self.legend.update()
            self._show_summaries()

    def _show_summaries(self) -> None:
        table, summaries = self._cached_summaries
        model, predicted = self.rows.model, self.rows.predictions.result
        row_summaries = summaries if table is model.table else []
        if predicted and predicted.table is model.table:
            row_summaries = predicted.summaries
        summaries, model.summaries = (
            [replace(summary, class_colours=self.legend.class_colours) for summary in unstyled]
            for unstyled in (summaries, row_summaries)
        )
        model.theme_colours = theme.get_theme_colours()
        self.rows.header.viewport().update()
        if current_table := self.workspace.table:
            self.columns.fill(current_table, summaries if table is current_table else [])

    def _reset(self) -> None:
        self._cached_summaries = (None, [])
        self.rows.clear_table()
        self.rows.predictions.setChecked(False)
        self.filter.setChecked(False)
        self.show_page(ROWS)

    def _show_rows(self, rows: IntArray, title: str) -> None:
        """Show `rows`, which index the table that the current run was fitted on."""
        if experiment := self.workspace.experiment:
            recipe = (experiment.run or experiment).config.recipe
            self.rows.conditions, self.rows.row_selection = (), RowSelection(rows, title, recipe)
            self.show_page(ROWS)
            self.invalidate()

    def _sort(self, order: RowOrder) -> None:
        self.show_page(ROWS)
        self.rows.sort(order)

    def _filter_by(self, column_index: int) -> None:
        self.show_page(ROWS)
        self.filter.setChecked(True)
        self.rows.filter_bar.column.setCurrentIndex(column_index)
        self.rows.filter_bar.value.setFocus()

    def _edit(self, column_index: int) -> None:
        self.show_page(COLUMNS)
        self.columns.select_column(column_index)
