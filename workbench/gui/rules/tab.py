"""The Rules tab: a model's rules or its gains table, synchronized with the selected node."""

import numpy as np
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QHBoxLayout,
    QPushButton,
    QStackedLayout,
    QVBoxLayout,
    QWidget,
)

from workbench.base.progress import Progress
from workbench.experiment.segments import TOTAL_COLUMN_KEY, compute_segment_table
from workbench.gui.rules.budget_panel import BudgetPanel
from workbench.gui.rules.gains_mode import is_gains_mode, set_gains_mode
from workbench.gui.rules.rule_statistics import (
    RuleStatistics,
    compute_rule_statistics,
    find_leaf_for_rule,
    find_rule_for_leaf,
    list_segments,
)
from workbench.gui.rules.table import RulesTable
from workbench.gui.tree.selection import TreeSelection
from workbench.gui.tree.text_view import copy_text
from workbench.gui.widgets.notices import EmptyState
from workbench.gui.widgets.panel import Panel
from workbench.gui.widgets.text import Label, describe_control
from workbench.gui.workspace import Workspace
from workbench.model.formatting import format_count, get_path_conditions
from workbench.model.rules import RuleList
from workbench.model.segments import find_segment_names, rename_segment
from workbench.table.column import ColumnType
from workbench.text.segment_tables import describe_sample

_STATISTICS_CHANNEL, _MATCHING_CHANNEL = "rule listing", "rule matching"


class RulesTab(Panel):
    def __init__(self, workspace: Workspace) -> None:
        selection = TreeSelection.get_instance(workspace)
        super().__init__(workspace, workspace.changed, workspace.node_selected)
        self.selection = selection
        self._listed_inputs: object = None
        self._displayed_node: int | None = None
        self._is_syncing_selection = False
        self.table, self.summary = RulesTable(), Label(tone="muted", wrap=True)
        self.budget_panel = BudgetPanel(workspace)
        self.budget_panel.hide()
        self.gains = describe_control(
            QCheckBox("Gains"), hint="Order the leaves by the positive class's rate, or by their mean."
        )
        self.total = describe_control(
            QComboBox(minimumContentsLength=14), "Total", "A column to sum in each segment."
        )
        self.total.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.copy = QPushButton("Copy all")
        top = QHBoxLayout()
        top.setContentsMargins(10, 6, 8, 2)
        top.setSpacing(8)
        for widget in (self.summary, self.total, self.gains, self.copy):
            top.addWidget(widget, int(widget is self.summary))
        page = QWidget()
        column = QVBoxLayout(page)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addLayout(top)
        column.addWidget(self.budget_panel)
        column.addWidget(self.table, 1)
        self._pages = QStackedLayout(self)
        self._pages.addWidget(EmptyState("The rules appear here after a run."))
        self._pages.addWidget(page)
        self.copy.clicked.connect(self._copy)
        self.gains.clicked.connect(lambda: set_gains_mode(workspace, self.gains.isChecked()))
        self.total.activated.connect(self._save_total_column)
        self.budget_panel.selection_changed.connect(self.table.rules.set_selected_count)
        self.table.rules.renamed.connect(self._rename_segment)
        self.table.selectionModel().currentRowChanged.connect(self._select_leaf)
        self.table.horizontalHeader().sortIndicatorChanged.connect(self._show_selected_leaf)

    def refresh(self) -> None:
        workspace = self.workspace
        experiment, run, dataset = workspace.experiment, workspace.run, workspace.run_dataset
        self._pages.setCurrentIndex(run is not None)
        if experiment is None or run is None:
            self._listed_inputs = None
            workspace.stop_job(_STATISTICS_CHANNEL)
            return
        shows_gains = is_gains_mode(workspace)
        self.gains.setChecked(shows_gains)
        total_column = self._update_total_choices(
            shows_gains and dataset is not None and run.config.recipe == experiment.config.recipe
        )
        inputs = (run.model, run.model_evaluation, dataset, total_column) if shows_gains else (run.model,)
        if inputs == self._listed_inputs:
            self._show_annotations()
            if workspace.selected_node != self._displayed_node:
                self._show_selected_leaf()
            return

        def list_rules(_: Progress) -> RuleStatistics:
            if shows_gains:
                return list_segments(compute_segment_table(run, experiment.source, dataset, total_column))
            return compute_rule_statistics(run.model, run.config.cost_matrix)

        self._listed_inputs = inputs
        workspace.stop_job(_MATCHING_CHANNEL)
        workspace.start_job(_STATISTICS_CHANNEL, list_rules, self._show)

    def _save_total_column(self) -> None:
        self.workspace.set_view_state(TOTAL_COLUMN_KEY, self.total.currentData())
        self.refresh()

    def _update_total_choices(self, is_available: bool) -> str | None:
        """List the table's numeric columns if `is_available`, and return the name of the chosen one."""
        table = self.workspace.table
        columns = table.columns if table and is_available else ()
        names = [column.name for column in columns if column.schema.column_type is ColumnType.NUMERIC]
        if not self.total.count() or names != [
            self.total.itemData(index) for index in range(1, self.total.count())
        ]:
            self.total.clear()
            self.total.addItem("No total")
            for name in names:
                self.total.addItem(name, name)
            self.total.view().setMinimumWidth(min(self.total.view().sizeHintForColumn(0) + 24, 420))
        saved_name = self.workspace.get_view_state(TOTAL_COLUMN_KEY)
        self.total.setCurrentIndex(names.index(saved_name) + 1 if saved_name in names else 0)
        self.total.setVisible(bool(names))
        return saved_name if saved_name in names else None

    def _show(self, statistics: RuleStatistics) -> None:
        segments, is_rule_list = statistics.segments, isinstance(statistics.model, RuleList)
        self.table.fill(statistics, with_decisions=segments is None or segments.matrix is not None)
        self.budget_panel.setVisible(segments is not None)
        if segments:
            self.budget_panel.show_segments(segments)
            self.summary.setText(
                describe_sample(segments)
                + " A row takes the lowest-numbered rule that applies." * is_rule_list
            )
        else:
            explanation = "; the first that applies decides" if is_rule_list else ", one for each leaf"
            self.summary.setText(
                f"{format_count(len(statistics.leaf_indices), 'rule')}{explanation}. "
                "Figures are from the training rows."
            )
        self._show_annotations()
        self._show_selected_leaf()

    def _show_annotations(self) -> None:
        """Show the segment names and the budget, which change without a new listing."""
        if (statistics := self._get_statistics()) and (run := self.workspace.run):
            self.table.rules.set_names(find_segment_names(run.model, run.named_segments))
            if statistics.segments:
                self.budget_panel.refresh()

    def _rename_segment(self, leaf_index: int, name: str) -> None:
        if self._get_statistics() and (run := self.workspace.run):
            named_segments = rename_segment(run.model, run.named_segments, leaf_index, name)
            if set(named_segments) != set(run.named_segments):
                label = f"Name leaf {run.model.leaf_numbers[leaf_index]}"
                self.workspace.update_run(run.number, label, named_segments=named_segments)

    def _get_statistics(self) -> RuleStatistics | None:
        """Return the displayed statistics, or None while they still belong to the previous model."""
        statistics, run = self.table.rules.statistics, self.workspace.run
        return statistics if statistics and run and statistics.model is run.model else None

    def _show_selected_leaf(self) -> None:
        statistics, tree, node = self._get_statistics(), self.selection.tree, self.workspace.selected_node
        if statistics is None or tree is None:
            return
        self._displayed_node, model = node, statistics.model
        if node is None or tree.nodes.n_children[node]:
            self._show_rule(None)
        elif isinstance(model, RuleList):
            self.workspace.start_job(
                _MATCHING_CHANNEL,
                lambda _: find_rule_for_leaf(model, get_path_conditions(tree, node)),
                self._show_rule,
            )
        else:
            self._show_rule(node)

    def _show_rule(self, leaf_index: int | None) -> None:
        statistics = self.table.rules.statistics
        rules = np.flatnonzero(statistics.leaf_indices == leaf_index).tolist() if statistics else []
        self._is_syncing_selection = True
        self.table.show_rule(rules[0] if rules else None)
        self._is_syncing_selection = False

    def _select_leaf(self) -> None:
        statistics, tree, rule = self._get_statistics(), self.selection.tree, self.table.get_current_rule()
        if self._is_syncing_selection or statistics is None or tree is None or rule is None:
            return
        leaf_index = int(statistics.leaf_indices[rule])
        if isinstance(model := statistics.model, RuleList):
            self.workspace.start_job(
                _MATCHING_CHANNEL, lambda _: find_leaf_for_rule(model, leaf_index, tree), self._select
            )
        else:
            self._select(leaf_index)

    def _select(self, node: int | None) -> None:
        if self._get_statistics():
            self._displayed_node = node
            self.workspace.select_node(node)

    def _copy(self) -> None:
        from workbench.formats.exports.rules import render_rules

        if run := self.workspace.run:
            copy_text(self.workspace, lambda: render_rules(run.model, None, run.ranked_class), "the rules")
