"""Selects methods, evaluates every combination, and adopts the settings of one."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from PySide6.QtGui import QColor, QFont
from PySide6.QtWidgets import QCheckBox, QPushButton

from workbench.base.progress import Progress
from workbench.evaluation.comparison import (
    Choices,
    Comparison,
    ComparisonEntry,
    get_default_choices,
    iter_comparisons,
)
from workbench.evaluation.results import Metric
from workbench.experiment.run_config import RunConfig
from workbench.figures.charts.comparison import (
    build_comparison_records,
    create_interval_chart,
    create_tradeoff_chart,
)
from workbench.gui.charts.controls import CheckListButton, SegmentedControl, lay_out_tab
from workbench.gui.charts.lazy_result import make_arguments_factory
from workbench.gui.charts.result_view import ResultView
from workbench.gui.charts.table import CellStyler, ResultTableView
from workbench.gui.theme import get_theme_colours, is_dark
from workbench.gui.widgets.grid import DataRole
from workbench.gui.widgets.panel import Panel
from workbench.gui.widgets.text import describe_control, format_tooltip
from workbench.gui.workspace import Workspace
from workbench.learning.options import FAMILIES, get_all_options
from workbench.learning.registry import get_strategies
from workbench.learning.settings import Settings
from workbench.model.formatting import format_count
from workbench.text import result_tables, summaries

_VIEWS = {
    "Table": "Every run. Click a heading to sort.",
    "Intervals": "Each run's result with its 95 % interval.",
    "Against size": "Each run's result against its number of leaves.",
}
_PLACEHOLDER_TEXT = (
    "Tick the methods to try. Every combination runs on the same folds, with the other settings as they are."
)
_OUTDATED_WARNING = "The table, the costs or the testing have changed since this comparison."


class CompareTab(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, workspace.changed, workspace.busy_changed, workspace.theme_changed)
        self.menus = {
            family: CheckListButton(get_all_options()[family].label, "as set") for family in FAMILIES
        }
        for family, menu in self.menus.items():
            menu.changed.connect(lambda family=family: self._save_checked_keys(family))
        self.start_button, self.adopt_button = QPushButton(), QPushButton("Adopt the suggested run")
        self.start_button.setProperty("primary", True)
        self.by_auc = describe_control(
            QCheckBox("By AUC"), hint="Judge how well the methods rank, not how they decide."
        )
        self.views, self.table = SegmentedControl(_VIEWS), describe_control(ResultTableView(), "Comparison")
        self.result_view = ResultView(workspace, self.table)
        self._superseded: Comparison | None = None
        rows = [
            (*self.menus.values(), self.by_auc, self.start_button, None),
            (self.views, None, self.adopt_button, *self.result_view.buttons),
        ]
        lay_out_tab(self, rows, self.result_view)
        self.start_button.clicked.connect(self._start)
        self.adopt_button.clicked.connect(self._adopt_suggested)
        self.views.switched.connect(self._switch_view)
        self.result_view.canvas.point_activated.connect(self._adopt_index)
        self.table.cell_activated.connect(self._on_cell_clicked)

    @property
    def _comparison(self) -> Comparison | None:
        return self.workspace.experiment.comparison if self.workspace.experiment else None

    def refresh(self) -> None:
        workspace, comparison = self.workspace, self._comparison
        config = workspace.experiment.config if workspace.experiment else RunConfig()
        schema = (
            workspace.dataset.schema if workspace.dataset else workspace.run and workspace.run.model.schema
        )
        is_regression = bool(schema and schema.is_regression)
        for family, menu in self.menus.items():
            menu.set_choices(_list_choices(family, is_regression))
            menu.setVisible(bool(menu.boxes))
            default_keys = [
                config.settings[family],
                *(get_default_choices(family) if family == "pruning" else ()),
            ]
            menu.set_checked_keys(workspace.get_view_state(f"compare.{family}", default_keys))
        method_count = math.prod(map(len, self._get_choices(config.settings).values()))
        is_running = workspace.is_running("compare")
        if is_running and comparison is self._superseded:
            comparison = None
        self.start_button.setText(f"Compare {format_count(method_count, 'method')}")
        # A run that ranks is judged by AUC anyway.
        has_two_classes = workspace.dataset is not None and workspace.dataset.n_classes == 2
        self.by_auc.setVisible(
            has_two_classes and not (workspace.run and workspace.run.ranked_class is not None)
        )
        self.start_button.setEnabled(workspace.dataset is not None)
        self.views.select(workspace.get_view_state("compare.view"))
        for widget in (self.views, self.adopt_button, *self.result_view.buttons):
            widget.setVisible(comparison is not None)
        if comparison is None:
            self.result_view.show_placeholder(
                "Comparing…" if is_running else workspace.error_message or _PLACEHOLDER_TEXT
            )
            return
        self.adopt_button.setEnabled(comparison.suggested.settings != config.settings)
        self.adopt_button.setToolTip(format_tooltip(comparison.suggested.settings.summarize()))
        if not self.result_view.check_displayed(
            comparison, config, self.views.current, is_running, is_dark()
        ):
            self._show(comparison, config, is_running)

    def _show(self, comparison: Comparison, config: RunConfig, is_running: bool) -> None:
        result_view, finished_count = self.result_view, len(comparison.runs) + len(comparison.problems)
        baseline_note = f"With no tree, {summaries.format_baseline(comparison.runs[0].evaluation)}."
        notes = [
            baseline_note,
            summaries.format_selection_bias_warning(comparison),
            *comparison.notes,
            *comparison.problems[:2],
        ]
        if not comparison.is_finished:
            notes.insert(
                0,
                f"{'So far:' if is_running else 'Stopped after'} {finished_count} of "
                f"{comparison.planned_count}.",
            )
        result_view.set_message(summaries.summarize_comparison(comparison), " ".join(filter(None, notes)))
        is_outdated = comparison.conditions != config.comparison_conditions
        result_view.banner.set_message(
            _OUTDATED_WARNING * is_outdated, "warning", "Compare again", self._start
        )
        if self.views.current == "Intervals":
            result_view.show_chart("comparison", create_interval_chart(comparison, clickable=True))
        elif self.views.current == "Against size":
            result_view.show_chart("comparison-by-size", create_tradeoff_chart(comparison, clickable=True))
        else:
            actions = ["In use" if run.settings == config.settings else "Adopt" for run in comparison.runs]
            result_table = result_tables.ResultTable(
                [
                    *result_tables.build_comparison_table(comparison).columns,
                    result_tables.ResultColumn("", actions),
                ]
            )
            self.table.show_table(result_table, _make_cell_styler(comparison, result_table, self.font()))
            result_view.show_table(
                "comparison-table", self.table, lambda: build_comparison_records(comparison)
            )

    def _get_choices(self, settings: Settings) -> Choices:
        """Return the checked strategies of each family, or the one in `settings` if none is checked."""
        return {
            family: menu.checked_keys or [settings[family]]
            for family, menu in self.menus.items()
            if menu.boxes
        }

    def _save_checked_keys(self, family: str) -> None:
        self.workspace.set_view_state(f"compare.{family}", self.menus[family].checked_keys)
        self.refresh()

    def _switch_view(self) -> None:
        self.workspace.set_view_state("compare.view", self.views.current)
        self.refresh()

    def _start(self) -> None:
        workspace = self.workspace
        assert workspace.experiment
        config = workspace.experiment.config
        create_arguments, choices = (
            make_arguments_factory(workspace, config),
            self._get_choices(config.settings),
        )
        conditions, self._superseded = config.comparison_conditions, self._comparison
        measure = Metric.AUC if self.by_auc.isChecked() and not self.by_auc.isHidden() else None

        def on_partial_result(comparison: Comparison) -> None:
            workspace.update(comparison=replace(comparison, conditions=conditions))

        def run_job(progress: Progress) -> Iterator[Comparison]:
            return iter_comparisons(
                *create_arguments(progress), choices, min_interval_seconds=0.15, measure=measure
            )

        workspace.start_job(
            "compare", run_job, lambda _: None, "Comparing", on_partial_result=on_partial_result
        )

    def _on_cell_clicked(self, row: int, column: int) -> None:
        if column == self.table.model().columnCount() - 1:
            self._adopt_index(row)

    def _adopt_index(self, index: int) -> None:
        if self._comparison:
            self._adopt(self._comparison.runs[index])

    def _adopt_suggested(self) -> None:
        if self._comparison:
            self._adopt(self._comparison.suggested)

    def _adopt(self, run: ComparisonEntry) -> None:
        workspace = self.workspace
        workspace.edit_config(f"Adopt {run.name}", settings=run.settings)
        if (workspace.is_stale or workspace.run is None) and not workspace.is_running("run"):
            workspace.start_run()


def _list_choices(family: str, is_regression: bool) -> list[tuple[str, str, str]]:
    """Return the key, label and help text of each strategy of `family` that applies to the target."""
    option, strategies = get_all_options()[family], get_strategies(family)
    return [
        (choice.key, choice.label, choice.help)
        for choice in option.choices
        if not (is_regression and (option.needs_classes or strategies[choice.key].needs_classes))
    ]


def _make_cell_styler(
    comparison: Comparison, result_table: result_tables.ResultTable, font: QFont
) -> CellStyler:
    suggested, action_column = comparison.suggested, len(result_table.columns) - 1
    bold = QFont(font)
    bold.setWeight(QFont.Weight.DemiBold)

    def get_cell_style(row: int, column: int, role: int) -> Any:
        run = comparison.runs[row]
        if role == DataRole.FontRole and run is suggested:
            return bold
        if role == DataRole.ForegroundRole:
            palette = get_theme_colours()
            if column == action_column:
                return QColor(
                    palette.accent
                    if result_table.columns[action_column].cells[row] == "Adopt"
                    else palette.muted
                )
            tied_colour = palette.good if column == action_column - 1 else palette.text
            return QColor(tied_colour if run.is_tied else palette.muted)
        if role == DataRole.ToolTipRole:
            difference = summaries.format_difference(run.difference_from_best, run.evaluation.measure)
            suffix = ", which may be chance." if run.is_tied else "."
            return format_tooltip(
                run.settings.summarize() + f"\nBehind the best by {difference}{suffix}" * (row > 0)
            )
        return None

    return get_cell_style
