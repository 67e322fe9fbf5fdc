"""The validation plan and the evaluation results of the current run."""

from functools import partial

from PySide6.QtWidgets import QComboBox

from workbench.evaluation.importance import compute_importance
from workbench.evaluation.probability_curves import MAX_RANKED_CLASSES, select_default_curve
from workbench.evaluation.results import Evaluation
from workbench.experiment.experiment import Run
from workbench.experiment.pipeline import has_unseen_rows
from workbench.experiment.preparation import NO_ROWS_MESSAGE
from workbench.figures.charts import probability_curves
from workbench.figures.charts.importance import create_importance_chart
from workbench.figures.charts.periods import create_period_chart
from workbench.figures.charts.residuals import create_prediction_chart, create_residual_chart
from workbench.figures.charts.results import create_score_chart
from workbench.gui.charts.controls import SegmentedControl, lay_out_tab
from workbench.gui.charts.lazy_result import LazyResult, explain_no_run
from workbench.gui.charts.result_view import ResultView
from workbench.gui.charts.table import ResultTableView
from workbench.gui.evaluation.confusion import ConfusionGrid
from workbench.gui.evaluation.confusion_drilldown import show_confusion_cell_rows
from workbench.gui.evaluation.group_results import GroupResultsView
from workbench.gui.evaluation.validation_bar import ValidationBar
from workbench.gui.theme import is_dark
from workbench.gui.widgets.panel import Panel
from workbench.gui.widgets.text import describe_control
from workbench.gui.workspace import Workspace
from workbench.text import probability_summaries, residual_summaries, result_tables, summaries
from workbench.text.period_summaries import summarize_periods

_VIEWS = {
    "Summary": "The result beside no tree and rote learning.",
    "Confusion": "Which classes are taken for which, with recall and precision.",
    "Predictions": "Actual against predicted values.",
    "Residuals": "The errors: whether they are biased, and where they are large.",
    "Folds": "The result of each fold.",
    "By period": "The result and the target over time.",
    "By group": "The result for each value of a column, such as a region or an age band.",
    "ROC": "Rows found against false alarms, at every threshold.",
    "Gain": "How much of a class the likeliest rows hold.",
    "Lift": "How much commoner a class is among the likeliest rows.",
    "Calibration": "Whether the predicted probabilities come true.",
    "Threshold": "The result at other decision thresholds.",
    "Importance": "The columns, by how much the result depends on them.",
}
_PROBABILITY_VIEWS = {
    "ROC": (probability_curves.create_roc_chart, probability_summaries.summarize_roc),
    "Gain": (probability_curves.create_gain_chart, probability_summaries.summarize_gain),
    "Lift": (probability_curves.create_lift_chart, probability_summaries.summarize_lift),
    "Calibration": (probability_curves.create_calibration_chart, probability_summaries.summarize_calibration),
    "Threshold": (probability_curves.create_threshold_chart, probability_summaries.summarize_threshold),
}
_CLASSIFICATION_VIEWS = ("Confusion", *_PROBABILITY_VIEWS)
_REGRESSION_VIEWS = ("Predictions", "Residuals")
_EDITED_WARNING = "These results are for the method. They say nothing about the edited tree."


class EvaluationTab(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, workspace.changed, workspace.busy_changed, workspace.theme_changed)
        self.plan, self.views = ValidationBar(workspace), SegmentedControl(_VIEWS)
        self.confusion, self.folds = ConfusionGrid(), describe_control(ResultTableView(), "Folds")
        self.groups = GroupResultsView(workspace)
        self.result_view = ResultView(workspace, self.confusion, self.folds, self.groups)
        self.label = describe_control(QComboBox(minimumContentsLength=10), "Class", "The class to find.")
        self.label.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self._importance = LazyResult(workspace, "importance", compute_importance, "Ranking the columns")
        lay_out_tab(
            self,
            [
                (self.plan, None, *self.result_view.buttons),
                (self.views, None, self.label, self.groups.column_box),
            ],
            self.result_view,
        )
        self.views.switched.connect(self._switch_view)
        self.label.activated.connect(self._switch_class)
        self.groups.column_box.textActivated.connect(lambda: self.refresh())
        self.confusion.cell_activated.connect(partial(show_confusion_cell_rows, workspace, self))

    def refresh(self) -> None:
        workspace, run = self.workspace, self.workspace.run
        self.plan.refresh()
        evaluation = (run.model_evaluation or run.evaluation) if run else None
        schema = run.model.schema if run else workspace.dataset.schema if workspace.dataset else None
        hidden_views = list(_CLASSIFICATION_VIEWS if schema and schema.is_regression else _REGRESSION_VIEWS)
        hidden_views += ["By period"] * (not (evaluation and evaluation.periods))
        has_own_decisions = bool(evaluation and (evaluation.named_decisions or evaluation.has_row_costs))
        hidden_views += ["Threshold"] * has_own_decisions
        for name, button in self.views.buttons.items():
            button.setVisible(name not in hidden_views)
        saved_view = workspace.get_view_state("evaluation.view")
        self.views.select(None if saved_view in hidden_views else saved_view)
        view = self.views.current
        has_curves = bool(
            evaluation
            and evaluation.probability_curves
            and (view != "Threshold" or evaluation.has_decision_threshold)
        )
        self.label.setVisible(view in _PROBABILITY_VIEWS and has_curves)
        self.groups.column_box.setVisible(view == "By group" and evaluation is not None)
        if run is None or evaluation is None:
            explain_no_run(workspace, self.result_view)
        elif view == "By group":
            self.groups.show_results(run, evaluation, self.result_view)
            self.result_view.banner.set_message(_format_edit_warning(run, view), "warning")
        elif view == "Importance" and run.importance is None:
            self._importance.fetch(run, self.result_view)
        elif not self.result_view.check_displayed(
            run, view, str(workspace.get_view_state("evaluation.class")), is_dark()
        ):
            self.result_view.banner.set_message(_format_edit_warning(run, view), "warning")
            self._show(view, run, evaluation)

    def _show(self, view: str, run: Run, evaluation: Evaluation) -> None:
        result_view = self.result_view
        if view in _PROBABILITY_VIEWS:
            self._show_probability_curve(view, evaluation)
        elif view == "Summary":
            notes = (
                summaries.describe_total(evaluation),
                summaries.describe_overfitting(evaluation),
                summaries.describe_tree_size(evaluation),
                *evaluation.notes,
            )
            result_view.set_message(summaries.summarize_evaluation(evaluation), " ".join(filter(None, notes)))
            result_view.show_chart("results", create_score_chart(evaluation))
        elif view == "Predictions" and (residuals := evaluation.residuals):
            result_view.set_message(
                residual_summaries.summarize_predictions(evaluation, residuals),
                residual_summaries.describe_range_coverage(evaluation),
            )
            result_view.show_chart("predictions", create_prediction_chart(evaluation, residuals))
        elif view == "Residuals" and (residuals := evaluation.residuals):
            result_view.set_message(residual_summaries.summarize_bias(residuals))
            result_view.show_chart("residuals", create_residual_chart(evaluation, residuals))
        elif view == "By period" and evaluation.periods:
            result_view.set_message(summarize_periods(evaluation, evaluation.periods))
            result_view.show_chart("periods", create_period_chart(evaluation, evaluation.periods))
        elif view == "Confusion":
            columns = "decisions" if evaluation.named_decisions else "predicted ones"
            repeated = " Counts are means over the repeats." * (run.config.validation_plan.repeats > 1)
            result_view.set_message(
                summaries.summarize_confusion(evaluation),
                f"Lines are actual classes, and columns {columns}. Click a cell to see its rows.{repeated}",
            )
            self.confusion.fill(evaluation)
            result_view.show_table(
                "confusion-matrix", self.confusion, result_tables.build_confusion_table(evaluation).to_records
            )
        elif view == "Folds" and evaluation.folds:
            result_view.set_message(summaries.summarize_folds(evaluation, evaluation.folds))
            self.folds.show_table(sheet := result_tables.build_fold_table(evaluation, evaluation.folds))
            result_view.show_table("folds", self.folds, sheet.to_records)
        elif view == "Folds" and run.edited_evaluation and has_unseen_rows(run.config):
            result_view.show_placeholder("The edited tree was tested on one set of rows, so it has no folds.")
        elif view == "Folds" or run.importance is None:
            result_view.show_placeholder(NO_ROWS_MESSAGE)
        elif run.importance.columns:
            result_view.set_message(summaries.summarize_importance(run.importance))
            result_view.show_chart("importance", create_importance_chart(run.importance))
        else:
            result_view.show_placeholder(summaries.summarize_importance(run.importance))

    def _show_probability_curve(self, view: str, evaluation: Evaluation) -> None:
        by_label = {curve.label: curve for curve in evaluation.probability_curves}
        if not by_label:
            self.result_view.show_placeholder(
                f"This chart needs from 2 to {MAX_RANKED_CLASSES} classes among the tested rows."
            )
        elif view == "Threshold" and not evaluation.has_decision_threshold:
            self.result_view.show_placeholder("With more than two classes, no single threshold decides.")
        else:
            saved_label = str(self.workspace.get_view_state("evaluation.class", ""))
            selected = by_label.get(saved_label) or select_default_curve(evaluation)
            self.label.clear()
            for label in by_label:
                self.label.addItem(summaries.format_evaluated_name(evaluation, label), label)
            self.label.setCurrentIndex(list(by_label).index(selected.label))
            chart, summarize = _PROBABILITY_VIEWS[view]
            self.result_view.set_message(summarize(evaluation, selected))
            self.result_view.show_chart(view.lower(), chart(evaluation, selected))

    def _switch_view(self) -> None:
        self.workspace.set_view_state("evaluation.view", self.views.current)
        self.refresh()

    def _switch_class(self, index: int) -> None:
        self.workspace.set_view_state("evaluation.class", self.label.itemData(index))
        self.refresh()


def _format_edit_warning(run: Run, view: str) -> str:
    if run.edited_evaluation and view != "Importance":
        return f"These results are for the edited tree, by {run.edited_evaluation.method}."
    return _EDITED_WARNING if run.edited_tree else ""
