"""ROC, gain, lift, calibration and threshold curves from predicted probabilities."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from workbench.base.arrays import Array, FloatArray, IntArray
from workbench.evaluation.results import Evaluation, Metric, ProbabilityCurve
from workbench.table.dataset import Dataset

MAX_RANKED_CLASSES = 100
_MAX_CURVE_POINTS = 200
# In a smaller fold, a tenth of the rows is too few to show a gain.
_MIN_RANKED_FOLD_ROWS = 50


def compute_probability_curves(
    dataset: Dataset, rows: IntArray, probabilities: Array, fold_sizes: Sequence[int] = ()
) -> tuple[ProbabilityCurve, ...]:
    """Return a one-vs-rest curve for each class that has both positive and negative rows.

    `fold_sizes` divides `rows` into consecutive folds. With two classes, gains are then ranked within each
    fold, since the probabilities of different trees are not comparable if the base rate drifts.
    """
    labels, weights = dataset.labels[rows], dataset.weights[rows]
    ranks_by_fold = (
        dataset.n_classes == 2 and len(fold_sizes) > 1 and np.mean(fold_sizes) >= _MIN_RANKED_FOLD_ROWS
    )
    curves = []
    for label in range(probabilities.shape[1]):
        if 0 < np.count_nonzero(is_positive := labels == label) < len(rows):
            series = (probabilities[:, label], is_positive, weights)
            curve = _compute_probability_curve(dataset.schema.classes[label], *series)
            if ranks_by_fold:
                folds = zip(*(np.split(values, np.cumsum(fold_sizes)[:-1]) for values in series), strict=True)
                row_fractions = compute_gains(curve)[0][1:]
                found = np.sum([_count_top_positives(row_fractions, *fold) for fold in folds], axis=0)
                curve = replace(curve, fold_gains=found / found[-1])
            curves.append(curve)
    return tuple(curves)


def _count_top_positives(
    row_fractions: FloatArray, scores: Array, is_positive: Array, weights: FloatArray
) -> FloatArray:
    """Return the positive weight among each top fraction of the rows, by descending `scores`."""
    steps = np.unique(-scores, return_inverse=True)[1]
    totals, positives = (
        np.append(0, np.bincount(steps, values).cumsum()) for values in (weights, weights * is_positive)
    )
    counts: FloatArray = np.interp(row_fractions * totals[-1], totals, positives)
    return counts


def _compute_probability_curve(
    name: str, scores: Array, is_positive: Array, weights: FloatArray
) -> ProbabilityCurve:
    negated_scores, steps = np.unique(-scores, return_inverse=True)
    scores = -negated_scores.astype(np.float64)
    positives, negatives = (
        np.bincount(steps, weights * is_positive),
        np.bincount(steps, weights * ~is_positive),
    )
    above = np.cumsum(positives) - positives / 2
    auc = float((negatives * above).sum() / (positives.sum() * negatives.sum()))
    bin_starts = np.arange(len(scores))
    if len(scores) > _MAX_CURVE_POINTS:
        # The area is exact; only the kept curve is thinned, evenly along both axes and the probability.
        path_length = np.cumsum(positives / positives.sum() + negatives / negatives.sum()) + 1 - scores
        bin_starts = np.flatnonzero(np.diff(np.floor(path_length * _MAX_CURVE_POINTS / 3), prepend=-1))
    totals = positives + negatives
    mean = np.add.reduceat(scores * totals, bin_starts) / np.add.reduceat(totals, bin_starts)
    lowest = np.minimum.reduceat(scores, bin_starts)
    return ProbabilityCurve(
        name,
        lowest,
        mean,
        np.add.reduceat(positives, bin_starts),
        np.add.reduceat(negatives, bin_starts),
        auc,
    )


def get_auc(evaluation: Evaluation, curve: ProbabilityCurve) -> float:
    """Return the AUC to show beside `curve`: the estimate of `evaluation` if it has one, else the area."""
    return evaluation.test.auc.mean if evaluation.test.auc else curve.auc


def compute_cumulative_counts(curve: ProbabilityCurve) -> tuple[FloatArray, FloatArray]:
    """Return the cumulative positive and negative weights by descending probability, starting at 0."""
    return np.append(0, np.cumsum(curve.positives)), np.append(0, np.cumsum(curve.negatives))


def compute_gains(curve: ProbabilityCurve) -> tuple[FloatArray, FloatArray]:
    """Return the cumulative fractions of all rows and of positive rows, starting at 0."""
    positives, negatives = compute_cumulative_counts(curve)
    gains = positives / positives[-1] if curve.fold_gains is None else np.append(0, curve.fold_gains)
    return (positives + negatives) / (positives[-1] + negatives[-1]), gains


def compute_top_gain(curve: ProbabilityCurve, row_fraction: float) -> float:
    """Return the fraction of positive rows among the top `row_fraction` of rows. Tied rows count evenly."""
    return float(np.interp(row_fraction, *compute_gains(curve)))


def compute_base_rate(curve: ProbabilityCurve) -> float:
    return float(curve.positives.sum() / (curve.positives.sum() + curve.negatives.sum()))


def compute_calibration(curve: ProbabilityCurve) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return the mean probability, observed rate and weight of each non-empty bin of width 0.1."""
    bin_indices = np.minimum((curve.mean_probabilities * 10 + 1e-6).astype(int), 9)
    totals = curve.positives + curve.negatives
    weight, predicted, observed = (
        np.bincount(bin_indices, values)
        for values in (totals, totals * curve.mean_probabilities, curve.positives)
    )
    is_nonempty = weight > 0
    return (
        predicted[is_nonempty] / weight[is_nonempty],
        observed[is_nonempty] / weight[is_nonempty],
        weight[is_nonempty].astype(np.float64),
    )


def compute_threshold_scores(evaluation: Evaluation, curve: ProbabilityCurve) -> FloatArray:
    """Return the metric at each threshold of `compute_cumulative_counts`. Requires two classes."""
    matrix = np.eye(2) if evaluation.decision_metric is Metric.ACCURACY else evaluation.cost_matrix
    positive = evaluation.classes.index(curve.label)
    negative = 1 - positive
    positives, negatives = compute_cumulative_counts(curve)
    total = positives * matrix[positive, positive] + (positives[-1] - positives) * matrix[positive, negative]
    total += negatives * matrix[negative, positive] + (negatives[-1] - negatives) * matrix[negative, negative]
    results: FloatArray = total / (positives[-1] + negatives[-1])
    return results


def compute_decision_threshold(evaluation: Evaluation, curve: ProbabilityCurve) -> float | None:
    """Return the cost-optimal probability threshold for `curve.label`, if any. Requires two classes."""
    positive = evaluation.classes.index(curve.label)
    negative = 1 - positive
    matrix = evaluation.cost_matrix * (-1 if evaluation.decision_metric is Metric.BENEFIT else 1)
    false_positive_cost, false_negative_cost = (
        matrix[negative, positive] - matrix[negative, negative],
        matrix[positive, negative] - matrix[positive, positive],
    )
    return (
        float(false_positive_cost / (false_positive_cost + false_negative_cost))
        if false_positive_cost > 0 and false_negative_cost > 0
        else None
    )


def select_default_curve(evaluation: Evaluation) -> ProbabilityCurve:
    """Return the curve of the positive class or else of that with the costliest errors, the rarest in
    a tie.
    """
    cost_ranges = np.ptp(evaluation.cost_matrix, axis=1)
    return min(
        evaluation.probability_curves,
        key=lambda curve: (
            curve.label != evaluation.positive_class,
            -cost_ranges[evaluation.classes.index(curve.label)],
            curve.positives.sum(),
        ),
    )
