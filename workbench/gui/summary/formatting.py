"""The metric texts and notes of the summary panel."""

from dataclasses import dataclass

from workbench.evaluation.results import Evaluation, Metric
from workbench.experiment.experiment import Run
from workbench.experiment.pipeline import has_unseen_rows
from workbench.model.formatting import format_percentage
from workbench.model.tree import Tree
from workbench.text import summaries
from workbench.text.probability_summaries import list_headline_metrics

# With longer regression metrics, MAE is omitted so that the summary sentence fits.
_MAX_TEXT_LENGTH = 58
_DEFINITIONS = {
    Metric.RMSE: "Root mean squared error: the typical error, in which large errors count most. ",
    Metric.MAE: "Mean absolute error: how far a prediction is from the actual value on average. ",
    Metric.R2: "The fraction of the target's variance that the predictions explain. ",
}


@dataclass(frozen=True)
class DisplayedMetric:
    caption: str
    value: str
    margin: str = ""
    help: str = ""


def format_metrics(
    run: Run, evaluation: Evaluation | None, on_training_rows: bool = False
) -> list[DisplayedMetric]:
    size = DisplayedMetric("Leaves" if isinstance(run.model, Tree) else "Rules", f"{run.model.n_leaves:,}")
    if evaluation is None:
        measure = (
            Metric.RMSE if run.model.schema.is_regression else Metric.from_matrix(run.config.cost_matrix)
        )
        return [DisplayedMetric(measure.label, "–"), size]
    measure, baseline = evaluation.decision_metric, evaluation.baseline
    top_gain = summaries.find_top_gain(evaluation)
    metrics = list_headline_metrics(evaluation)
    results = []
    for metric in metrics:
        estimate = evaluation.test.get_metric(metric)
        mean = summaries.format_metric(estimate.mean, metric, estimate.margin)
        if on_training_rows:
            results.append(
                DisplayedMetric(
                    f"Training {metric.noun}", mean, help="On the rows that the tree was fitted to."
                )
            )
        else:
            margin = summaries.format_estimate(estimate, metric).removeprefix(mean).strip()
            interval = (
                f"By {evaluation.method}. The 95 % interval is {summaries.format_interval(estimate, metric)}."
            )
            results.append(
                DisplayedMetric(metric.label, mean, margin, f"{_DEFINITIONS.get(metric, '')}{interval}")
            )
    baseline_metric = DisplayedMetric(
        summaries.capitalize_first(summaries.format_baseline_name(baseline, measure)),
        summaries.format_metric(
            baseline.get_metric(measure), measure, evaluation.test.get_metric(measure).margin
        ),
        help=f"{measure.label} without a tree: {summaries.format_baseline_action(baseline)}.",
    )
    if (
        evaluation.is_regression
        and sum(len(result.value + result.margin) for result in results) > _MAX_TEXT_LENGTH
    ):
        results = [result for result in results if result.caption.split()[-1] != Metric.MAE.label]
    if measure in metrics:
        results.insert(metrics.index(measure) + 1, baseline_metric)
    if evaluation.has_row_costs and not on_training_rows:
        total = summaries.format_metric(evaluation.total.mean, measure, evaluation.total.margin)
        total_metric = DisplayedMetric(f"Total {measure}", total, help=summaries.describe_total(evaluation))
        results.insert(results.index(baseline_metric) + 1, total_metric)
    if top_gain is not None:
        top_rows = f"top {format_percentage(summaries.TOP_FRACTION)}"
        description = f"The share of the positive class that is in the {top_rows} of rows, by predicted rate."
        caption = f"Training gain, {top_rows}" if on_training_rows else f"Gain, {top_rows}"
        results.insert(0, DisplayedMetric(caption, format_percentage(top_gain), help=description))
    if evaluation.feature_cost is not None:
        feature_cost_text = summaries.format_metric(evaluation.feature_cost, Metric.COST)
        results.append(
            DisplayedMetric(
                "Measuring",
                feature_cost_text,
                help="The mean cost of measuring the columns that a case needs.",
            )
        )
    return [*results, size]


def collect_notes(run: Run, evaluation: Evaluation | None) -> list[str]:
    """Return the notes on `run`, most important first because the label is elided."""
    if run.edited_tree and has_unseen_rows(run.config):
        rows = (
            run.config.validation_plan.test.name if run.config.validation_plan.test else "the held-out rows"
        )
        return [f"Tested on {rows}. Editing until these figures look good makes them flatter the tree."]
    if run.edited_evaluation:
        return [f"Judged by {run.edited_evaluation.method}.", *run.edited_evaluation.notes]
    if run.edited_tree:
        return [
            "For an independent test of your edits, choose a test table under Evaluation, "
            "or hold rows out before you edit."
        ]
    if evaluation is None:
        return list(run.fit_result.notes)
    sentences = (
        *(evaluation.scheme.reasons if evaluation.scheme else ()),
        *run.fit_result.notes,
        *evaluation.notes,
        f"Judged by {evaluation.method}, with 95 % intervals.",
    )
    return [sentence for sentence in dict.fromkeys(sentences) if sentence]
