"""The selected node: its rule, its target distribution, its possible splits, and the buttons that edit it."""

import time
from collections.abc import Iterator

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QHBoxLayout, QMenu, QPushButton, QVBoxLayout, QWidget

from workbench.base.progress import Progress
from workbench.evaluation.results import Estimate, Metric
from workbench.experiment.pipeline import has_unseen_rows
from workbench.gui.inspector.node_statistics import (
    NodeStatistics,
    SplitRanking,
    compute_node_statistics,
    rank_node_splits,
)
from workbench.gui.inspector.scroll_area import create_scroll_area
from workbench.gui.inspector.split_editor import SplitEditor
from workbench.gui.inspector.tables import (
    CompactTable,
    describe_decision_payoff,
    list_classes,
    list_target_statistics,
)
from workbench.gui.inspector.what_if import describe_uncertainty
from workbench.gui.tree.actions import NodeActions, make_task_factory
from workbench.gui.tree.selection import TreeSelection
from workbench.gui.tree.tooltips import describe_leaf, describe_missing_routing
from workbench.gui.widgets.panel import Panel
from workbench.gui.widgets.text import ElidedLabel, Label, describe_control
from workbench.gui.workspace import Workspace
from workbench.learning.editing import make_node_task
from workbench.model.formatting import (
    format_class,
    format_count,
    format_percentage,
    format_size,
    format_target_value,
    get_weight_fraction,
)
from workbench.model.tree import Tree

_STATISTICS_CHANNEL = "node facts"
# Above this many cells, ranking the splits is slow enough to show a message.
_PAINT_DELAY_SECONDS = 0.04
_QUICK_CELLS = 500_000
_MIN_RULE_LINES, _MARGIN = 2, 10


class NodePage(Panel):
    def __init__(self, workspace: Workspace) -> None:
        selection = TreeSelection.get_instance(workspace)
        super().__init__(workspace, workspace.run_changed, workspace.node_selected)
        self.selection, self.node_actions = selection, NodeActions(workspace, self)
        self._requested_state: tuple[Tree | None, int, bool] | None = None
        self._has_result = False
        self.title_label = ElidedLabel(tone="title")
        self.rule, self.summary = Label(wrap=True), Label(tone="muted", wrap=True)
        self.reason, self.note_label = Label(tone="muted", wrap=True), Label(tone="muted", wrap=True)
        self.rule.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.rule_area = create_scroll_area(self.rule)
        self.rule.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.classes = CompactTable("Classes", max_rows=4)
        self.classes.setSelectionMode(CompactTable.SelectionMode.NoSelection)
        # Long class names often differ only in their suffixes.
        self.classes.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.split_editor = SplitEditor(workspace)
        self._body = body = QWidget()
        sections = QVBoxLayout(body)
        sections.setContentsMargins(_MARGIN, 6, _MARGIN, 4)
        sections.setSpacing(5)
        statistics = (self.title_label, self.rule_area, self.summary, self.classes, self.reason)
        for section in (*statistics, self.split_editor, self.note_label):
            sections.addWidget(section)
        sections.addStretch(1)

        actions = self.node_actions
        self.split = describe_control(QPushButton("Split"), hint="Give this node the selected split")
        self.split.setProperty("primary", True)
        self.grow = self._create_button("Grow", actions.grow_level, actions.complete)
        self.prune = self._create_button("Prune", actions.prune)
        self.rows = self._create_button("Rows", actions.show_rows, actions.export_rows)
        buttons = QHBoxLayout()
        buttons.setContentsMargins(_MARGIN, 4, _MARGIN, 6)
        buttons.setSpacing(4)
        for button in (self.split, self.grow, self.prune, self.rows):
            button.setMinimumWidth(52)
            buttons.addWidget(button)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        self.area = create_scroll_area(body)
        column.addWidget(self.area, 1)
        column.addLayout(buttons)
        self.split.clicked.connect(self._split)
        self.split_editor.confirmed.connect(self._split)
        self.split_editor.preview_changed.connect(self._enable_split)
        for watched in (body, self.area):
            watched.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.LayoutRequest, QEvent.Type.Resize):
            self._fit_rule()
        return False

    def _fit_rule(self) -> None:
        """Limit the height of the rule's scroll area, so that a long rule does not push the splits out of
        view.
        """
        line, width = self.fontMetrics().lineSpacing(), self.area.width()
        needed = max(self.rule.heightForWidth(width - 2 * _MARGIN), 0)
        others = self._body.heightForWidth(width) - self.rule_area.minimumHeight()
        lines = max((self.area.height() - others) // line, _MIN_RULE_LINES)
        self.rule_area.setFixedHeight(min(needed, lines * line))

    def refresh(self) -> None:
        workspace, tree, node = self.workspace, self.selection.tree, self.selection.node
        requested_state = (tree, node, workspace.run_dataset is not None)
        if requested_state == self._requested_state and (
            self._has_result or workspace.is_running(_STATISTICS_CHANNEL)
        ):
            return
        is_new_tree = not self._requested_state or tree is not self._requested_state[0]
        self._requested_state, self._has_result = requested_state, False
        self.split_editor.suspend()
        if tree is None or workspace.run is None:
            workspace.stop_job(_STATISTICS_CHANNEL)
            return
        matrix, make_task = workspace.run.config.cost_matrix, make_task_factory(workspace)
        current_split = tree.nodes.get_split(node) if tree.nodes.n_children[node] else None
        if make_task is None:
            self.split_editor.set_message("Splits need the table's rows")
        elif tree.total_weights[node] * len(tree.schema.inputs) > _QUICK_CELLS:
            self.split_editor.set_message("Ranking the splits…")

        def run_job(progress: Progress) -> Iterator[NodeStatistics | SplitRanking]:
            yield compute_node_statistics(tree, node, matrix)
            if make_task:
                # Ranking holds the GIL, so let a new tree be painted first.
                time.sleep(_PAINT_DELAY_SECONDS if is_new_tree else 0)
                root_task = make_task(progress)
                yield rank_node_splits(make_node_task(root_task, tree, node), root_task)

        def show_result(result: NodeStatistics | SplitRanking) -> None:
            if isinstance(result, NodeStatistics):
                self._show_statistics(tree, node, result, Metric.from_matrix(matrix))
            else:
                self.split_editor.show_ranking(result, current_split)
                size = float(result.task.weights.sum())
                if result.candidates and abs(size - tree.total_weights[node]) > 0.5:
                    rows_text = format_count(
                        len(result.task.rows) if tree.is_weighted else size, "training row"
                    )
                    note = f"Splits are scored on the {rows_text} that reach this node."
                    self.note_label.set_message(f"{note}\n{self.note_label.text()}".strip())

        workspace.start_job(_STATISTICS_CHANNEL, run_job, self._on_job_done, on_partial_result=show_result)

    def _on_job_done(self, _: object) -> None:
        self._has_result = True

    def _show_statistics(self, tree: Tree, node: int, statistics: NodeStatistics, measure: Metric) -> None:
        schema, size = tree.schema, float(tree.total_weights[node])
        notes = []
        if tree.nodes.n_children[node]:
            self.title_label.setText(f"Splits on {schema.inputs[tree.nodes.column[node]].name}")
            notes.append(describe_missing_routing(tree, node))
        else:
            # The tree beside a rule list is only its source, so its leaf numbers are not the model's.
            is_model = self.workspace.run is not None and self.workspace.run.model is tree
            self.title_label.setText(describe_leaf(tree, node, int(tree.leaf_numbers[node]) * is_model))
        self.rule.setText(statistics.rule)
        self.rule_area.setVisible(node > 0)
        part = (
            f" ({format_percentage(size / (tree.total_weights[0] or 1))})"
            if node and not tree.is_weighted
            else ""
        )
        entropy = "" if schema.is_regression else f", entropy {statistics.entropy:.3f}"
        # The boxes of a run with held-out rows can count those instead.
        run = self.workspace.run
        noun = "training row" if run and has_unseen_rows(run.config) else "row"
        weight_fraction = get_weight_fraction(tree, node) if tree.is_weighted else None
        self.summary.setText(f"{format_size(tree.row_counts[node], weight_fraction, noun)}{part}{entropy}")
        self.classes.setVisible(size > 0 or not schema.is_regression)
        self.classes.setAccessibleName("Target statistics" if schema.is_regression else "Classes")
        if statistics.target_mean:
            notes.append(self._show_target(tree, node, statistics.target_mean))
        else:
            notes.append(self._show_classes(tree, node, statistics, measure))
        self.note_label.set_message("\n".join(filter(None, notes)))

    def _show_target(self, tree: Tree, node: int, mean: Estimate) -> str:
        """Show the distribution of a numeric target, and return a note on the prediction, if any."""
        list_target_statistics(self.classes, tree, node, mean)
        is_leaf = not tree.nodes.n_children[node]
        self.reason.set_message(describe_uncertainty(tree, tree.outputs[node]) if is_leaf else "")
        is_shrunk = format_target_value(tree, tree.decisions[node]) != format_target_value(tree, mean.mean)
        if is_leaf and is_shrunk and tree.total_weights[node]:
            return "The prediction is smoothed, so it differs from these rows' mean."
        return ""

    def _show_classes(self, tree: Tree, node: int, statistics: NodeStatistics, measure: Metric) -> str:
        """Show the classes, and return a note on the prediction, if any."""
        schema, decision, size = tree.schema, int(tree.decisions[node]), float(tree.total_weights[node])
        list_classes(self.classes, tree, node, statistics, measure)
        has_costs = measure is not Metric.ACCURACY
        self.reason.set_message(
            describe_decision_payoff(tree, node, statistics.payoffs, measure) if has_costs else ""
        )
        if not tree.decides_classes:
            return ""
        estimate = format_percentage(tree.probabilities[node, decision])
        if size and estimate != format_percentage(tree.counts[node, decision] / size):
            return f'For new rows it puts the chance of "{format_class(schema, decision)}" at {estimate}.'
        return ""

    def _create_button(self, text: str, *actions: QAction) -> QPushButton:
        hint = " or ".join(action.text().lower() for action in actions).capitalize()
        button = describe_control(QPushButton(text), hint=hint)
        button.setEnabled(actions[0].isEnabled())
        actions[0].enabledChanged.connect(button.setEnabled)
        if len(actions) == 1:
            button.clicked.connect(actions[0].trigger)
        else:
            menu = QMenu(button)
            menu.addActions(actions)
            button.clicked.connect(lambda: menu.popup(button.mapToGlobal(button.rect().bottomLeft())))
        return button

    def _enable_split(self) -> None:
        """Enable Split only if the previewed split differs from the node's; reapplying it would only drop the
        subtrees.
        """
        tree, node, preview_split = self.selection.tree, self.selection.node, self.split_editor.preview_split
        current_split = tree.nodes.get_split(node) if tree and tree.nodes.n_children[node] else None
        self.split.setEnabled(preview_split is not None and preview_split != current_split)

    def _split(self) -> None:
        if self.split_editor.preview_split and self.split.isEnabled():
            self.node_actions.split(self.split_editor.preview_split)
