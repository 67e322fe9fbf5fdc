"""One-sentence summaries of evaluation results, and metric formatting."""

import math

import numpy as np

from workbench.evaluation.comparison import Comparison, ComparisonEntry
from workbench.evaluation.complexity_curve import ComplexityCurve
from workbench.evaluation.importance import Importance
from workbench.evaluation.learning_curve import LearningCurve
from workbench.evaluation.probability_curves import compute_top_gain, select_default_curve
from workbench.evaluation.results import Baseline, Estimate, Evaluation, Metric, PerFoldScores
from workbench.model.formatting import format_class_name, format_count, format_percentage

# The fraction of rows whose gain leads the summary of a ranking.
TOP_FRACTION = 0.1


def format_metric(value: float, measure: Metric, scale: float | None = None) -> str:
    """Format `value` as "71.3 %" or "0.70". A cost gets enough decimals to resolve the margin `scale`."""
    if measure is Metric.ACCURACY:
        text = f"{value * 100:.{2 if scale and scale < 0.001 else 1}f} %"
    elif measure in (Metric.AUC, Metric.R2) and abs(value) < 10:
        text = f"{value:z.{4 if scale and scale < 0.001 else 3}f}"
    else:
        scale = abs(scale or value / 10) or 0.1
        # A regression error is given to two digits of its margin.
        resolution = scale / (9.99 if measure.is_regression else 2)
        decimals = max(0, math.ceil(-math.log10(resolution)), 2 if scale < 1 else 0)
        text = (
            f"{value:.3g}"
            if decimals > 8 or abs(value) >= 1e12
            else f"{round(value, decimals) + 0.0:,.{decimals}f}"
        )
    return text.replace("-", "−")


def format_estimate(estimate: Estimate, measure: Metric) -> str:
    """Such as "0.58 ± 0.08" or "71.3 % ± 4.1". An interval that leans to one side is given by its ends."""
    mean = format_metric(estimate.mean, measure, estimate.margin)
    if abs(estimate.high + estimate.low - 2 * estimate.mean) > 0.5 * estimate.margin:
        return f"{mean} ({format_interval(estimate, measure).removesuffix(' %')})"
    return f"{mean} ± {format_metric(estimate.margin, measure, estimate.margin).removesuffix(' %')}"


def format_interval(estimate: Estimate, measure: Metric) -> str:
    """Such as "67.2 to 75.4 %"."""
    low, high = (format_metric(end, measure, estimate.margin) for end in (estimate.low, estimate.high))
    return f"{low.removesuffix(' %')} to {high}"


def format_difference(difference: Estimate, measure: Metric) -> str:
    """Such as "3.1 ± 2.0 points" or "0.12 ± 0.08 per case", with no sign."""
    # One more digit where rounding would hide which is the larger.
    close = 0 < abs(abs(difference.mean) - difference.margin) < difference.margin / 10
    size, margin = (
        format_metric(abs(value), measure, difference.margin / (10 if close else 1)).removesuffix(" %")
        for value in (difference.mean, difference.margin)
    )
    return f"{size} ± {margin} {measure.traits.difference_unit}"


def format_primary_estimate(evaluation: Evaluation) -> str:
    """Such as "Cost per case 0.58 ± 0.08"."""
    return f"{evaluation.measure.label} {format_estimate(evaluation.primary_estimate, evaluation.measure)}"


def format_baseline_name(baseline: Baseline, measure: Metric) -> str:
    if measure.is_regression:
        return "always the mean"
    return "chance" if measure is Metric.AUC else f'always "{_format_baseline_decision(baseline)}"'


def format_baseline_action(baseline: Baseline) -> str:
    return (
        "always predicting the mean"
        if baseline.decision is None
        else f'always deciding "{_format_baseline_decision(baseline)}"'
    )


def _format_baseline_decision(baseline: Baseline) -> str:
    return format_class_name(baseline.target, baseline.decision or "")


def format_evaluated_name(evaluation: Evaluation, name: str) -> str:
    """Format the `name` of a class or a decision of `evaluation`."""
    return format_class_name(evaluation.target, name) if name in evaluation.classes else name


def capitalize_first(text: str) -> str:
    return text[:1].upper() + text[1:]


def format_baseline(evaluation: Evaluation) -> str:
    """Such as 'always "bad": 0.70'."""
    score_text = format_metric(
        evaluation.baseline.get_metric(evaluation.measure),
        evaluation.measure,
        evaluation.primary_estimate.margin,
    )
    return f"{format_baseline_name(evaluation.baseline, evaluation.measure)}: {score_text}"


def format_class_rows(target: str, class_name: str) -> str:
    """Such as '"Churn = Yes" rows'."""
    return f'"{target} = {class_name}" rows'


def find_top_gain(evaluation: Evaluation) -> float | None:
    """Return the gain at TOP_FRACTION if `evaluation` is judged as a ranking, else None."""
    if evaluation.measure is not Metric.AUC or not evaluation.probability_curves:
        return None
    return compute_top_gain(select_default_curve(evaluation), TOP_FRACTION)


def _summarize_ranking(evaluation: Evaluation, top_gain: float) -> str:
    auc = f"AUC {format_estimate(evaluation.primary_estimate, Metric.AUC)}"
    if not evaluation.beats_baseline:
        verdict = "Worse than" if evaluation.gain_over_baseline.high < 0 else "Not significantly better than"
        return f"{verdict} no tree: {auc}, where chance gives 0.5."
    positive_rows = format_class_rows(evaluation.target, select_default_curve(evaluation).label)
    return (
        f"The top {format_percentage(TOP_FRACTION)} of rows hold {format_percentage(top_gain)} "
        f"of all {positive_rows}. {auc}, where chance gives 0.5."
    )


def summarize_evaluation(evaluation: Evaluation) -> str:
    """State whether the model is significantly better or worse than the baseline."""
    if (top_gain := find_top_gain(evaluation)) is not None:
        return _summarize_ranking(evaluation, top_gain)
    gain = evaluation.gain_over_baseline
    baseline_label = format_baseline_action(evaluation.baseline)
    difference = format_difference(gain, evaluation.measure)
    if evaluation.beats_baseline:
        return f"Better than no tree: it beats {baseline_label} by {difference}."
    if gain.high < 0:
        return f"Worse than no tree: {baseline_label} beats it by {difference}."
    if gain.margin == 0:
        return f"No better than no tree: it scores the same as {baseline_label}."
    side = "ahead of" if gain.mean > 0 else "behind"
    return (
        f"Not significantly better than no tree: it is {difference} {side} {baseline_label}, "
        "which may be chance."
    )


def get_summary_severity(evaluation: Evaluation) -> str:
    """Return "good", "warning" or "error" for the summary of `evaluation`."""
    if evaluation.beats_baseline:
        return "warning" if evaluation.leaking_columns else "good"
    return "error" if evaluation.gain_over_baseline.high < 0 else "warning"


def describe_overfitting(evaluation: Evaluation) -> str:
    """Return a warning if the training score beats the test score by over two margins, else ""."""
    if evaluation.training is None:
        return ""
    measure, test = evaluation.measure, evaluation.primary_estimate
    training = evaluation.training.get_metric(measure)
    if measure.sign * (training - test.mean) <= 2 * test.margin:
        return ""
    training_text, test_text = (format_metric(value, measure, test.margin) for value in (training, test.mean))
    is_time_ordered = bool(evaluation.scheme and evaluation.scheme.time)
    metric_name = f"an {measure.noun} of " * measure.is_regression
    return (
        f"It scores {metric_name}{training_text} on its training rows but {test_text} on new ones, "
        f"so part of what it learned is noise{' or has changed over time' * is_time_ordered}."
    )


def format_leakage_warning(leaks: tuple[str, ...], max_names: int | None = None) -> str:
    if not leaks:
        return ""
    names = ", ".join(f'"{name}"' for name in leaks[:max_names])
    if max_names and len(leaks) > max_names:
        names += f" and {len(leaks) - max_names:,} more"
    subject = f"{names} alone predicts" if len(leaks) == 1 else f"Each of {names} alone predicts"
    return (
        f"{subject} the target almost perfectly. It may be a consequence of the target rather than a cause; "
        "if it is not known when the decision is made, ignore that column."
    )


def summarize_learning_curve(curve: LearningCurve) -> str:
    """State whether more training rows are likely to improve the score."""
    if len(curve.points) < 2:
        return "There are too few rows to tell whether more would help."
    span = f"from {curve.points[curve.reference_index].rows:,} to {curve.points[-1].rows:,} rows"
    difference = format_difference(curve.improvement, curve.measure)
    if curve.improvement.low > 0:
        text = f"More data would probably help: the result still improves by {difference} {span}."
    elif curve.improvement.high < 0:
        text = f"More data alone will not help: the result gets worse by {difference} {span}."
    elif curve.improvement.margin == 0:
        text = f"The curve is flat: nothing changes {span}, so more data is unlikely to help."
    else:
        change = "gain" if curve.improvement.mean > 0 else "change"
        text = f"No clear sign that more data would help: the {change} of {difference} {span} may be chance."
    dips = " and ".join(f"{curve.points[index].rows:,}" for index in curve.dip_indices)
    return f"{text} The curve dips significantly at {dips} rows." if dips else text


def summarize_complexity_curve(curve: ComplexityCurve) -> str:
    """State the best leaf count and whether larger trees overfit."""
    best, unpruned = (format_leaf_count(curve.points[index].leaves) for index in (curve.best_index, -1))
    if curve.best_index == len(curve.points) - 1:
        return f"No overfitting shows: the unpruned tree, of about {unpruned}, does best on new rows."
    difference = format_difference(curve.overfit, curve.measure)
    if curve.overfit.low > 0:
        return (
            f"Large trees overfit: new rows do best with about {best}, "
            f"and {difference} worse with all {unpruned}."
        )
    return f"New rows do best with about {best}; growing to {unpruned} gains nothing, but does no clear harm."


def summarize_importance(importance: Importance) -> str:
    """Name the most important columns."""
    if not importance.columns:
        return "No column is tested: every fold's tree is a single leaf."
    significant_columns = [column for column in importance.columns if column.loss.low > 0]
    top = importance.columns[0]
    if top.loss.mean <= 0:
        return "No column helps on new rows: shuffling any one of them does no harm."
    if top.loss.low <= 0:
        return f'"{top.name}" seems to matter most, but its effect varies too much between folds to be sure.'
    role = "the main effect" if top.depth_fractions[0] >= 0.5 else "usually a refinement of another split"
    refining = [f'"{column.name}"' for column in significant_columns[1:] if column.depth_fractions[0] < 0.5][
        :2
    ]
    text = f'"{top.name}" matters most, and is {role}'
    if refining and top.depth_fractions[0] >= 0.5:
        text += f"; {' and '.join(refining)} refine{'s' * (len(refining) == 1)} it"
    return text + "."


def summarize_comparison(comparison: Comparison) -> str:
    """Name the best entry and the smallest entry tied with it."""
    best, suggested = comparison.runs[0], comparison.suggested
    score = format_estimate(best.evaluation.primary_estimate, best.evaluation.measure)
    if best.evaluation.is_regression:
        score = format_primary_estimate(best.evaluation)
    tied_count = sum(run.is_tied for run in comparison.runs) - 1
    if len(comparison.runs) == 1:
        return f'"{best.name}" scores {score}, with nothing to compare it with.'
    if tied_count == 0:
        return f'"{best.name}" scores best, {score}, and is significantly better than every other run.'
    text = (
        f'"{best.name}" scores best, {score}, '
        f"but {format_count(tied_count, 'other run')} cannot be told from it"
    )
    size = format_leaf_count(suggested.evaluation.leaves)
    if any(run.is_tied and run.evaluation.leaves < suggested.evaluation.leaves for run in comparison.runs):
        text += ". The smallest that is significantly better than no tree"
        return f'{text} is "{suggested.name}", with {size}.'
    if suggested is best:
        return f"{text}. It is also the smallest of them, with {size}."
    return f'{text}. The smallest of them is "{suggested.name}", with {size}.'


def format_selection_bias_warning(comparison: Comparison) -> str:
    if len(comparison.runs) < 2:
        return ""
    text = f"The winner of {len(comparison.runs):,} trials is flattered by luck; expect a little worse."
    if not comparison.suggested.evaluation.beats_baseline:
        text += " The suggested run is not significantly better than no tree."
    return text


def format_leaf_count(leaves: float) -> str:
    return format_count(round(leaves), "leaf", "leaves")


def format_comparison_status(comparison: Comparison, run: ComparisonEntry) -> str:
    if run is comparison.runs[0]:
        return "Best, suggested" if run is comparison.suggested else "Best"
    if run is comparison.suggested:
        return "Tied, suggested"
    return "Tied" if run.is_tied else "Worse"


def describe_tree_size(evaluation: Evaluation) -> str:
    text = f"The trees tested have {format_count(evaluation.leaves, 'leaf', 'leaves')} on average"
    if evaluation.feature_cost is None:
        return text + "."
    cost = format_metric(evaluation.feature_cost, Metric.COST)
    return f"{text}, and measuring their columns costs {cost} per case."


def describe_total(evaluation: Evaluation) -> str:
    """State the cost or benefit of all tested rows if it differs by row. Otherwise return ""."""
    if not evaluation.has_row_costs:
        return ""
    metric, total = evaluation.decision_metric, evaluation.total
    return (
        f"The total {metric} of the {format_count(round(evaluation.tested_row_count), 'tested row')} is "
        f"{format_estimate(total, metric)}, against "
        f"{format_metric(evaluation.baseline_total, metric, total.margin)} for "
        f"{format_baseline_action(evaluation.baseline)}."
    )


def summarize_confusion(evaluation: Evaluation) -> str:
    """Describe the confusion matrix cell with the largest excess loss or, under row costs, the total."""
    if evaluation.has_row_costs:
        return describe_total(evaluation)
    costs = evaluation.cost_matrix * (-1 if evaluation.decision_metric is Metric.BENEFIT else 1)
    excess_loss = evaluation.confusion * (costs - costs.min(axis=1, keepdims=True))
    if not excess_loss.any():
        return "No held-out row got a worse decision than it could have."
    actual, predicted = divmod(int(excess_loss.argmax()), excess_loss.shape[1])
    worst, total_name = (
        ("commonest", "mistakes") if evaluation.decision_metric is Metric.ACCURACY else ("costliest", "loss")
    )
    actual_name = format_evaluated_name(evaluation, evaluation.classes[actual])
    decision_name = format_evaluated_name(evaluation, evaluation.decision_names[predicted])
    mistake = (
        f'decide "{decision_name}" for "{actual_name}"'
        if evaluation.named_decisions
        else f'take "{actual_name}" for "{decision_name}"'
    )
    rows, percentage = (
        format_count(evaluation.confusion[actual, predicted], "row"),
        format_percentage(excess_loss.max() / excess_loss.sum()),
    )
    return f"The {worst} mistake is to {mistake}: {rows}, {percentage} of the {total_name}."


def summarize_folds(evaluation: Evaluation, folds: PerFoldScores) -> str:
    measure = evaluation.measure
    if len(folds.weight) == 1:
        return (
            "One tree was tested, so the error bar leaves out how much trees vary with their training rows."
        )
    results = folds.get_metric(measure)
    span = format_interval(
        Estimate(evaluation.primary_estimate.mean, float(np.nanmin(results)), float(np.nanmax(results))),
        measure,
    )
    return f"{measure.label} runs from {span} over the {len(results):,} folds: one split alone could mislead."
