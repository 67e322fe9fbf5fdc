"""Two runs' trees side by side, and the stability of one tree's splits across the folds."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QGridLayout, QHBoxLayout, QPushButton, QVBoxLayout, QWidget

from workbench.base.progress import Progress
from workbench.experiment.experiment import Run
from workbench.experiment.run_comparison import (
    PredictionChanges,
    SplitStability,
    compute_split_stability,
    count_prediction_changes,
)
from workbench.gui.changes.marked_tree import MarkedTreeView, NodeMark
from workbench.gui.setup.fields import Dropdown
from workbench.gui.widgets.text import Label
from workbench.gui.workspace import Workspace
from workbench.model.formatting import format_condition_parts
from workbench.model.tree import Tree
from workbench.model.tree_alignment import AlignedNode, SplitDifference, align_trees
from workbench.text import change_summaries

# Two trees with more leaves fit side by side better from left to right.
_MAX_TOP_DOWN_LEAVES = 8
_RULE_LIST_NOTE = "A rule list is drawn as the tree that its rules were made from."


def show_changes(workspace: Workspace, parent: QWidget | None) -> None:
    ChangesDialog(workspace, parent).show()


def show_stability(workspace: Workspace, parent: QWidget | None) -> None:
    StabilityDialog(workspace, parent).show()


class _TreeDialog(QDialog):
    """Shows the runs as they were when it opened, and closes when the table or the experiment is replaced."""

    def __init__(self, workspace: Workspace, parent: QWidget | None, title: str) -> None:
        super().__init__(parent)
        assert workspace.experiment
        self._workspace, self._experiment = workspace, workspace.experiment
        self._channel = f"{title} {id(self)}"
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.summary_label, self.detail_label = Label(tone="strong", wrap=True), Label(wrap=True)
        self.note_label = Label(tone="muted", wrap=True)
        self._grid = QGridLayout()
        close_button = QPushButton("Close", autoDefault=False)
        close_button.clicked.connect(self.accept)
        footer = QHBoxLayout()
        footer.addWidget(self.note_label, 1)
        footer.addWidget(close_button)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(16, 14, 16, 14)
        layout.setSpacing(8)
        layout.addWidget(self.summary_label)
        layout.addWidget(self.detail_label)
        layout.addLayout(self._grid, 1)
        layout.addLayout(footer)
        self.resize(1200, 660)
        workspace.changed.connect(self._close_if_outdated)
        workspace.busy_changed.connect(self._show_cancellation)
        self._is_waiting = False

    def done(self, result: int) -> None:
        self._workspace.stop_job(self._channel)
        for view in self.findChildren(MarkedTreeView):
            view.clear()
        super().done(result)

    def _start_job(self, work: Callable[[Progress], Any], on_done: Callable[[Any], object]) -> None:
        self._workspace.start_job(self._channel, work, on_done, "Comparing the trees", self._show_failure)
        self._show_summary("Comparing the trees…", is_waiting=True)

    def _show_summary(self, text: str, is_waiting: bool = False) -> None:
        self._is_waiting = is_waiting
        self.summary_label.setText(text)

    def _show_failure(self, error: Exception) -> None:
        self._show_summary(str(error))

    def _show_cancellation(self) -> None:
        if self._is_waiting and not self._workspace.is_running(self._channel):
            self._show_summary("This was stopped.")

    def _close_if_outdated(self) -> None:
        experiment = self._workspace.experiment
        if experiment is None or experiment.source is not self._experiment.source:
            self.reject()


class ChangesDialog(_TreeDialog):
    """Compares the current run with the other run of its refresh or, without one, with its predecessor."""

    def __init__(self, workspace: Workspace, parent: QWidget | None) -> None:
        super().__init__(workspace, parent, "What changed")
        runs = self._experiment.runs
        self.run_boxes = (Dropdown("First run"), Dropdown("Second run"))
        self.tree_views = (MarkedTreeView(workspace), MarkedTreeView(workspace))
        for side, (box, view, index) in enumerate(
            zip(self.run_boxes, self.tree_views, self._choose_runs(), strict=True)
        ):
            box.addItems([self._format_run(run) for run in runs])
            box.setCurrentIndex(index)
            box.currentIndexChanged.connect(self._compare_runs)
            self._grid.addWidget(box, 0, side)
            self._grid.addWidget(view, 1, side)
            self._grid.setColumnStretch(side, 1)
        self._compare_runs()

    def _choose_runs(self) -> tuple[int, int]:
        """Return the indices of the runs to show first, older first."""
        runs, current = self._experiment.runs, self._experiment.run
        assert current
        indices, index = {run.number: index for index, run in enumerate(runs)}, runs.index(current)
        for run in reversed(runs):
            old_number = run.refresh.old_run_number if run.refresh else 0
            if old_number in indices and current.number in (old_number, run.number):
                return indices[old_number], indices[run.number]
        return (index - 1, index) if index else (0, len(runs) - 1)

    def _format_run(self, run: Run) -> str:
        text = f"Run {run.number}: {run.title}" + ", edited by hand" * bool(run.edited_tree)
        has_other_tables = any(kept_run.archive for kept_run in self._experiment.runs)
        return f"{text} · {self._experiment.get_run_source(run).name}" if has_other_tables else text

    def _compare_runs(self) -> None:
        experiment = self._experiment
        first, second = runs = [experiment.runs[box.currentIndex()] for box in self.run_boxes]
        is_horizontal = max(run.display_tree.n_leaves for run in runs) > _MAX_TOP_DOWN_LEAVES
        for view, run in zip(self.tree_views, runs, strict=True):
            view.show_run(run, is_horizontal)
        notes = [_RULE_LIST_NOTE] * any(run.model is not run.display_tree for run in runs)
        if second.refresh and second.refresh.old_run_number == first.number:
            notes += [
                change_summaries.summarize_refresh(second.refresh),
                *change_summaries.list_refresh_notes(second.refresh),
            ]
        self.note_label.setText(" ".join(notes))
        self.detail_label.setText("")
        trees = first.display_tree, second.display_tree

        def show_alignments(alignments: list[dict[int, AlignedNode]]) -> None:
            self.tree_views[0].set_marks(_mark_differences(alignments[0], trees[1], "now", "removed"))
            self.tree_views[1].set_marks(_mark_differences(alignments[1], trees[0], "was", "added"))
            self.detail_label.setText(change_summaries.summarize_alignment(*alignments))
            self._start_job(lambda _: count_prediction_changes(experiment, first, second), show_counts)

        def show_counts(changes: PredictionChanges) -> None:
            summary = change_summaries.summarize_prediction_changes(changes, second.model)
            self._show_summary(f"In {experiment.source.name}, {summary[0].lower()}{summary[1:]}")

        self._start_job(lambda _: [align_trees(*trees), align_trees(*trees[::-1])], show_alignments)


class StabilityDialog(_TreeDialog):
    """Labels each split of the current run's tree with the folds that choose its column there."""

    def __init__(self, workspace: Workspace, parent: QWidget | None) -> None:
        super().__init__(workspace, parent, "Split stability")
        run = self._experiment.run
        assert run
        self.tree_view = MarkedTreeView(workspace)
        self._grid.addWidget(self.tree_view)
        self.tree_view.show_run(run, None)
        self.detail_label.setText(
            "A fold counts if its tree splits on the same columns all the way from the root, with any "
            "thresholds. Unstable splits are highlighted."
        )
        self.note_label.setText(_RULE_LIST_NOTE * (run.model is not run.display_tree))
        self._start_job(partial(compute_split_stability, self._experiment, run), self._show_stability)

    def _show_stability(self, stability: SplitStability) -> None:
        self._show_summary(change_summaries.summarize_stability(stability))
        self.tree_view.set_marks(
            {
                node: NodeMark(f"{count} of {stability.n_folds} folds", not stability.is_stable(node))
                for node, count in stability.fold_counts.items()
            }
        )


def _mark_differences(
    alignment: dict[int, AlignedNode], other: Tree, prefix: str, absent_text: str
) -> dict[int, NodeMark]:
    """Mark each split that differs from `other`: with `prefix` and the split there, or with `absent_text`."""
    marks = {}
    for node, (other_node, difference) in alignment.items():
        if other_node is None or difference is SplitDifference.NO_SPLIT:
            marks[node] = NodeMark(absent_text)
        elif difference is not SplitDifference.NONE:
            split = other.nodes.get_split(other_node)
            schema = other.schema.inputs[split.column]
            if difference is SplitDifference.COLUMN:
                marks[node] = NodeMark(f"{prefix} {schema.name}")
            elif schema.is_nominal:
                marks[node] = NodeMark("other grouping")
            else:
                marks[node] = NodeMark(
                    prefix + format_condition_parts(other.schema, split.get_condition(0))[1]
                )
    return marks
