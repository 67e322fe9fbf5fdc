"""The current run's learning curve, overfitting curve, pruning steps and cost sensitivity."""

from collections.abc import Sequence

from PySide6.QtWidgets import QComboBox

from workbench.base.progress import Progress
from workbench.evaluation.complexity_curve import compute_complexity_curve, fit_tree_at_point
from workbench.evaluation.learning_curve import LearningCurve, compute_learning_curve
from workbench.evaluation.results import Metric, MetricResult
from workbench.evaluation.splits import select_training_task
from workbench.experiment.experiment import Run
from workbench.figures.charts.curves import (
    create_complexity_chart,
    create_learning_chart,
    create_pruning_chart,
)
from workbench.figures.charts.style import truncate_label
from workbench.gui.charts.controls import CheckListButton, SegmentedControl, lay_out_tab
from workbench.gui.charts.lazy_result import LazyResult, explain_no_run, make_arguments_factory
from workbench.gui.charts.result_view import ResultView
from workbench.gui.curves.cost_sensitivity import CostSensitivityControls
from workbench.gui.widgets.panel import Panel
from workbench.gui.widgets.text import describe_control
from workbench.gui.workspace import Workspace
from workbench.model.tree import Tree
from workbench.text import summaries

_VIEWS = {
    "Learning curve": "Would more data help? Results against the number of training rows.",
    "Overfitting curve": "How big should the tree be? Results against the number of leaves.",
    "Pruning steps": "Why this size? The scores by which the pruning method chose it.",
    "Costs": "How much do the costs matter? Results as one cell of the matrix varies.",
}
_NO_STEPS_MESSAGE = "This run has no steps to show. Choose reduced-error, MDL or cost-complexity pruning."
_MAX_OVERLAY_CHOICES = 15


class CurvesTab(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, workspace.run_changed, workspace.changed, workspace.busy_changed)
        self.views, self.result_view = SegmentedControl(_VIEWS), ResultView(workspace)
        self.measure = describe_control(QComboBox(), "Measure", "What the curve shows.")
        self.measure.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.overlay = CheckListButton("Other runs")
        self.overlay.setToolTip("Draw the learning curves of other runs over this one.")
        self._learning_curve = LazyResult(
            workspace, "curve", compute_learning_curve, "Drawing the learning curve"
        )
        self._complexity_curve = LazyResult(
            workspace, "size_curve", compute_complexity_curve, "Drawing the overfitting curve"
        )
        self.costs = CostSensitivityControls(workspace)
        lay_out_tab(
            self,
            [(self.views, None, self.overlay, self.measure, *self.result_view.buttons), (self.costs,)],
            self.result_view,
        )
        self.views.switched.connect(self._save_view_state)
        self.overlay.changed.connect(self._save_view_state)
        self.costs.changed.connect(self.refresh)
        self._metrics: list[Metric] = []
        self.measure.activated.connect(self._save_metric)
        self.result_view.canvas.point_activated.connect(self._show_tree)

    def refresh(self) -> None:
        workspace, run = self.workspace, self.workspace.run
        has_matrix, saved_view = bool(run and run.config.cost_matrix), workspace.get_view_state("curves.view")
        self.views.buttons["Costs"].setVisible(has_matrix)
        self.views.select(saved_view if has_matrix or saved_view != "Costs" else None)
        self.costs.setVisible(self.views.current == "Costs")
        learning = self.views.current == "Learning curve"
        others = self._get_comparable_runs()
        self.overlay.set_choices((str(other.number), _format_run_name(other), "") for other in others)
        self.overlay.set_checked_keys(workspace.get_view_state("curves.overlay"))
        self.overlay.setVisible(learning and bool(others))
        overlaid = [other for other in others if learning and str(other.number) in self.overlay.checked_keys]
        runs = [run, *overlaid] if run else []
        measure = self._update_metric_choices(
            runs, [kept_run.curve if learning else kept_run.size_curve for kept_run in runs]
        )
        if run is None:
            explain_no_run(workspace, self.result_view)
        elif learning:
            self._show_learning(runs, measure)
        elif self.views.current == "Costs":
            self.measure.hide()
            self.costs.show_results(run, self.result_view)
        elif self.views.current == "Pruning steps":
            self.measure.hide()
            self._show_steps(run)
        elif run.size_curve is None:
            self._complexity_curve.fetch(run, self.result_view)
        elif not self.result_view.check_displayed(run.size_curve, measure):
            clickable = bool(workspace.experiment and workspace.experiment.has_run_rows)
            self.result_view.set_message(
                summaries.summarize_complexity_curve(run.size_curve),
                "Click a point to see that tree." * clickable,
            )
            chart = create_complexity_chart(run.size_curve, run.fit_result.model.n_leaves, measure, clickable)
            self.result_view.show_chart("overfitting-curve", chart)

    def _show_learning(self, runs: list[Run], measure: Metric) -> None:
        curves = [(_format_run_name(run), run.curve) for run in runs if run.curve]
        if len(curves) < len(runs):
            pending_run = next(run for run in runs if run.curve is None)
            provisional = self._learning_curve.get_provisional_result(pending_run)
            if not isinstance(provisional, LearningCurve):
                self._learning_curve.fetch(pending_run, self.result_view)
            elif not self.result_view.check_displayed(provisional):
                self.result_view.set_message(
                    f"Provisional: run {pending_run.number} up to {provisional.points[-1].rows:,} rows. "
                    "More points follow…"
                )
                chart = create_learning_chart([(_format_run_name(pending_run), provisional)])
                self.result_view.show_chart("learning-curve", chart)
        elif not self.result_view.check_displayed(tuple(curves), measure):
            self.result_view.set_message(summaries.summarize_learning_curve(curves[0][1]))
            self.result_view.show_chart("learning-curve", create_learning_chart(curves, measure))

    def _show_steps(self, run: Run) -> None:
        fit_result, method = run.fit_result, run.config.settings.get_strategy("pruning")
        if fit_result.pruning_steps is None:
            self.result_view.show_placeholder(_NO_STEPS_MESSAGE)
        elif not self.result_view.check_displayed(fit_result.pruning_steps):
            sizes = (
                f"{summaries.format_leaf_count(fit_result.unpruned_tree.n_leaves)} to "
                f"{fit_result.model.n_leaves:,}"
            )
            self.result_view.set_message(
                f"{method.label} pruning took the tree from {sizes}.", " ".join(fit_result.notes)
            )
            self.result_view.show_chart(
                "pruning-steps", create_pruning_chart(fit_result.pruning_steps, fit_result.model.n_leaves)
            )

    def _get_comparable_runs(self) -> list[Run]:
        """Return the most recent other runs with the same target and classes."""
        experiment, run = self.workspace.experiment, self.workspace.run
        if not (experiment and run):
            return []
        schema = run.model.schema
        comparable = [
            other_run
            for other_run in experiment.runs
            if other_run is not run
            and (other_run.model.schema.target, other_run.model.schema.classes)
            == (schema.target, schema.classes)
            and (other_run.curve or (experiment.has_rows and not other_run.archive))
        ]
        return comparable[::-1][:_MAX_OVERLAY_CHOICES]

    def _update_metric_choices(self, runs: list[Run], curves: Sequence[MetricResult | None]) -> Metric:
        """List the metrics common to `curves`, those of `runs`, and return the selected one.

        Costs and benefits are comparable only under one matrix.
        """
        metric_lists = [curve.scored_metrics for curve in curves if curve] or [(Metric.ACCURACY,)]
        has_one_matrix = len({run.config.cost_matrix for run in runs}) == 1
        self._metrics = [
            metric
            for metric in metric_lists[0]
            if all(metric in metrics for metrics in metric_lists)
            and (has_one_matrix or metric not in (Metric.COST, Metric.BENEFIT))
        ]
        labels = [metric.label for metric in self._metrics]
        if labels != [self.measure.itemText(index) for index in range(self.measure.count())]:
            self.measure.clear()
            self.measure.addItems(labels)
        self.measure.setVisible(len(labels) > 1)
        # Version 1 files have only "curves.accuracy".
        saved = self.workspace.get_view_state("curves.metric")
        if saved is None and self.workspace.get_view_state("curves.accuracy"):
            saved = Metric.ACCURACY
        self.measure.setCurrentIndex(self._metrics.index(saved) if saved in self._metrics else 0)
        return self._metrics[self.measure.currentIndex()]

    def _save_metric(self, index: int) -> None:
        """Save the metric at `index`. The primary metric is saved as "", so that it follows the goal."""
        self.workspace.set_view_state("curves.metric", self._metrics[index].value if index else "")
        self.refresh()

    def _save_view_state(self) -> None:
        self.workspace.set_view_state("curves.view", self.views.current)
        self.workspace.set_view_state("curves.overlay", self.overlay.checked_keys)
        self.refresh()

    def _show_tree(self, point: int) -> None:
        workspace, run = self.workspace, self.workspace.run
        if not (run and (curve := run.size_curve) and workspace.run_dataset):
            return
        arguments = make_arguments_factory(workspace, run.config)

        def run_job(progress: Progress) -> Tree:
            task, _, plan = arguments(progress)
            return fit_tree_at_point(select_training_task(task, plan), curve, point)

        def on_done(tree: Tree) -> None:
            workspace.update_run(
                run.number,
                f"Show the tree with {summaries.format_leaf_count(tree.n_leaves)}",
                edited_tree=tree,
            )
            if show_tab := getattr(self.window(), "show_tab", None):
                show_tab("Tree")

        workspace.start_job("tree of size", run_job, on_done, "Cutting the tree back")


def _format_run_name(run: Run) -> str:
    return f"Run {run.number}: {truncate_label(run.title, 60)}"
