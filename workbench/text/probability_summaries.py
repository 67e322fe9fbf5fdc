"""One-sentence summaries of the probability curves."""

import numpy as np

from workbench.evaluation.probability_curves import (
    compute_calibration,
    compute_decision_threshold,
    compute_threshold_scores,
    compute_top_gain,
    get_auc,
)
from workbench.evaluation.results import Evaluation, Metric, ProbabilityCurve
from workbench.model.formatting import format_class_name, format_percentage
from workbench.text.summaries import format_class_rows, format_metric


def list_headline_metrics(evaluation: Evaluation) -> list[Metric]:
    """Return the metrics to lead with. Accuracy says little about a ranking, and is left out there."""
    is_ranking = evaluation.measure is Metric.AUC
    return [
        metric for metric in evaluation.reported_metrics if not (is_ranking and metric is Metric.ACCURACY)
    ]


def summarize_roc(evaluation: Evaluation, curve: ProbabilityCurve) -> str:
    auc = get_auc(evaluation, curve)
    return (
        f"AUC {auc:.3f}: "
        f'the tree ranks a "{format_class_name(evaluation.target, curve.label)}" row above another row '
        f"{format_percentage(auc)} of the time, where guessing gives 50 %."
    )


def summarize_gain(evaluation: Evaluation, curve: ProbabilityCurve) -> str:
    recall = compute_top_gain(curve, 0.2)
    rows = (
        format_class_rows(evaluation.target, curve.label)
        if evaluation.positive_class
        else f'"{format_class_name(evaluation.target, curve.label)}" rows'
    )
    return f"The likeliest 20 % of rows hold {format_percentage(recall)} of all {rows}."


def summarize_lift(evaluation: Evaluation, curve: ProbabilityCurve) -> str:
    lift = compute_top_gain(curve, 0.1) / 0.1
    return (
        "Among the likeliest 10 % of rows, "
        f'"{format_class_name(evaluation.target, curve.label)}" is {lift:.1f} times as common as among all.'
    )


def summarize_calibration(evaluation: Evaluation, curve: ProbabilityCurve) -> str:
    predicted, observed, weight = compute_calibration(curve)
    calibration_error = float(np.average(np.abs(predicted - observed), weights=weight))
    is_overconfident = (
        np.average((predicted - observed) * np.sign(predicted - 0.5), weights=weight) > calibration_error / 2
    )
    text = (
        f'The probabilities of "{format_class_name(evaluation.target, curve.label)}" are off by '
        f"{calibration_error * 100:.1f} points on average"
    )
    return text + (
        ": the tree is surer than it should be." if is_overconfident and calibration_error > 0.05 else "."
    )


def summarize_threshold(evaluation: Evaluation, curve: ProbabilityCurve) -> str:
    """Compare the decision threshold with the best one on the test rows. Requires two classes."""
    metric = evaluation.decision_metric
    test = evaluation.test.get_metric(metric)
    threshold = compute_decision_threshold(evaluation, curve)
    if threshold is None:
        return "The matrix makes the same decision best at every probability."
    results = compute_threshold_scores(evaluation, curve)
    best = float(results[np.argmax(metric.sign * results)])
    text = (
        f'The tree decides "{format_class_name(evaluation.target, curve.label)}" '
        f"above {threshold * 100:.1f} %"
    )
    if metric.sign * (best - test.mean) <= test.margin:
        return f"{text}, and no other threshold does clearly better."
    return f"{text}; in hindsight, another threshold scores {format_metric(best, metric, test.margin)}."
