"""Diagnostics and messages on what a cost matrix implies. Most need a matrix without formulas."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from workbench.base.arrays import FloatArray
from workbench.objective.cost_matrix import (
    CostMatrix,
    get_decision_names,
    is_zero_one_loss,
    make_zero_one_loss,
    normalize_costs,
)
from workbench.objective.row_costs import compute_class_means, describe_missing_amounts
from workbench.table.dataset import Dataset

_MAX_LISTED_CLASSES = 4
_MIN_MARGIN = 1e-9
_IMBALANCE_FRACTION = 0.85
_MIN_MINORITY_ROWS = 20


class DecisionRange(NamedTuple):
    """The index of a decision, and the probabilities between which it is the best."""

    decision: int
    low: float
    high: float


def compute_decision_ranges(matrix: CostMatrix) -> tuple[str, list[DecisionRange]]:
    """For a constant two-class `matrix`, return the class with the costlier mistakes and, by its rising
    probability, the best decisions.
    """
    loss = normalize_costs(matrix, matrix.classes)
    label = int(loss[1].max() >= loss[0].max())
    # A decision's expected loss is a line over the probability. The ranges follow their lower envelope.
    intercepts, slopes = loss[1 - label], loss[label] - loss[1 - label]
    ranges, low, best = [], 0.0, int(np.lexsort((slopes, intercepts))[0])
    while low < 1:
        other_columns = np.flatnonzero(slopes < slopes[best])
        crossings = (intercepts[other_columns] - intercepts[best]) / (slopes[best] - slopes[other_columns])
        high = min(1.0, float(crossings.min(initial=1)))
        if high - low > _MIN_MARGIN:
            ranges.append(DecisionRange(best, low, high))
        low, best = high, int(other_columns[crossings.argmin()]) if len(other_columns) else best
    return matrix.classes[label], ranges


def compute_decision_threshold(matrix: CostMatrix) -> tuple[str, float] | None:
    """For two classes, return the class whose probability threshold is at most 0.5, and that threshold."""
    if len(matrix.classes) != 2 or matrix.decisions or find_dominated_decisions(matrix):
        return None
    loss = normalize_costs(matrix, matrix.classes)
    loss_difference = loss[:, 1] - loss[:, 0]
    if not loss_difference[0] > 0 > loss_difference[1]:
        return None
    threshold = float(loss_difference[0] / (loss_difference[0] - loss_difference[1]))
    return (matrix.classes[1], threshold) if threshold <= 0.5 else (matrix.classes[0], 1 - threshold)


def find_dominated_decisions(matrix: CostMatrix) -> tuple[str, ...]:
    """Return the decisions that are not strictly optimal under any class distribution."""
    if matrix.decisions and len(matrix.classes) == 2:
        best_decisions = {decision_range.decision for decision_range in compute_decision_ranges(matrix)[1]}
        return tuple(name for index, name in enumerate(matrix.decisions) if index not in best_decisions)
    loss = normalize_costs(matrix, matrix.classes)
    has_unique_minimum = np.count_nonzero(loss == 0, axis=1) == 1
    best_for_a_class = set(loss.argmin(axis=1)[has_unique_minimum].tolist())
    return tuple(
        name
        for decision, name in enumerate(matrix.column_names)
        if decision not in best_for_a_class and not _is_optimal_for_some_distribution(loss, decision)
    )


def is_baseline_missing(matrix: CostMatrix) -> bool:
    """Return whether no decision has the same value for every class, as "no money moves" would.

    A matrix equivalent to the zero-one loss counts errors, not money, and gives False.
    """
    if any(len(set(column)) == 1 for column in zip(*matrix.values, strict=True)):
        return False
    return matrix.has_formulas or not is_zero_one_loss(normalize_costs(matrix, matrix.classes))


def has_inverted_sign(matrix: CostMatrix) -> bool:
    """Return whether correct decisions have a higher mean loss than errors, as when costs are entered as
    benefits. Named decisions have no correct class, and give False.
    """
    if matrix.decisions:
        return False
    loss = normalize_costs(matrix, matrix.classes)
    return bool(loss.diagonal().mean() > loss.mean())


def describe_decision_threshold(matrix: CostMatrix) -> str:
    if matrix.has_formulas:
        return ""
    if matrix.decisions and len(matrix.classes) == 2:
        name, ranges = compute_decision_ranges(matrix)
        *clauses, last = (f'"{matrix.decisions[decision_range.decision]}"' for decision_range in ranges)
        clauses = [
            f"{text} up to {decision_range.high * 100:.3g} %"
            for text, decision_range in zip(clauses, ranges, strict=False)
        ]
        return f'By the probability of "{name}": {", ".join(clauses)}, then {last}.' if clauses else ""
    if not (threshold := compute_decision_threshold(matrix)):
        return ""
    return f'Say "{threshold[0]}" when its probability is above {threshold[1] * 100:.3g} %.'


def get_matrix_warning(matrix: CostMatrix) -> str:
    if len(matrix.classes) > 1 and not np.ptp(np.array(matrix.values), axis=1).any():
        consequence = "the first is always taken" if matrix.decisions else "mistakes are simply counted"
        return f"Every decision comes to the same, so {consequence}."
    if dominated := find_dominated_decisions(matrix):
        return _describe_dominated_decisions(dominated)
    return _describe_inverted_sign(matrix)


def diagnose_row_costs(matrix: CostMatrix, dataset: Dataset) -> tuple[CostMatrix, str]:
    """Return the constant matrix of the mean `dataset.payoffs`, which come from `matrix`, and a warning."""
    assert dataset.payoffs is not None
    rows, names = dataset.get_usable_rows(), get_decision_names(matrix, dataset.schema.classes)
    means = compute_class_means(dataset, rows, dataset.payoffs[rows])
    mean_matrix = CostMatrix.from_array(dataset.schema.classes, means, matrix.benefits, matrix.decisions)
    costs = dataset.payoffs[rows] * (-1 if matrix.benefits else 1)
    # A decision that loses at average amounts can win at others, so it must lose to one rival on every row.
    dominated = [
        name
        for name in find_dominated_decisions(mean_matrix)
        if np.count_nonzero((costs <= costs[:, [names.index(name)]]).all(axis=0)) > 1
    ]
    warning = _describe_dominated_decisions(dominated) if dominated else _describe_inverted_sign(mean_matrix)
    return mean_matrix, " ".join(filter(None, (warning, *describe_missing_amounts(dataset))))


def _describe_dominated_decisions(names: Sequence[str]) -> str:
    listed_names = ", ".join(f'"{name}"' for name in names[:_MAX_LISTED_CLASSES])
    ellipsis = ", …" * (len(names) > _MAX_LISTED_CLASSES)
    return f"{listed_names}{ellipsis} can never be the best decision, whatever the probabilities."


def _describe_inverted_sign(matrix: CostMatrix) -> str:
    if not has_inverted_sign(matrix):
        return ""
    other_kind = "costs" if matrix.benefits else "benefits"
    return f"Mistakes come off better than right decisions. Are these {other_kind}?"


def is_imbalanced(dataset: Dataset) -> bool:
    """Return whether one class has most of the weight while every class has enough rows to learn from."""
    weights = _sum_class_weights(dataset)
    has_enough_rows = dataset.n_classes > 1 and np.bincount(dataset.labels).min() >= _MIN_MINORITY_ROWS
    return bool(has_enough_rows and weights.max() >= _IMBALANCE_FRACTION * weights.sum())


def make_balanced_matrix(dataset: Dataset) -> CostMatrix:
    """Return costs inversely proportional to class weight, so that all classes contribute about equally."""
    weights = _sum_class_weights(dataset)
    class_costs = np.array([float(f"{ratio:.2g}") for ratio in weights.max() / weights])
    return CostMatrix.from_array(
        dataset.schema.classes, class_costs[:, None] * make_zero_one_loss(len(class_costs))
    )


def describe_rare_class(dataset: Dataset) -> str:
    rarest = int(_sum_class_weights(dataset).argmin())
    name, cost = dataset.schema.classes[rarest], max(make_balanced_matrix(dataset).values[rarest])
    return f'"{name}" is rare, so missing one is set to cost {cost:,g}. Type your own figures.'


def _sum_class_weights(dataset: Dataset) -> FloatArray:
    return np.bincount(dataset.labels, dataset.weights).astype(np.float64)


def _is_optimal_for_some_distribution(loss: FloatArray, decision: int) -> bool:
    margins = np.delete(loss, decision, axis=1).T - loss[:, decision]
    if np.any(margins.max(axis=1) <= 0):
        return False
    from scipy.optimize import linprog

    # The variables are the class probabilities and the minimum margin over other decisions, which is
    # maximised.
    size = len(loss)
    solution = linprog(
        np.append(np.zeros(size), -1),
        A_ub=np.column_stack([-margins, np.ones(len(margins))]),
        b_ub=np.zeros(len(margins)),
        A_eq=[np.append(np.ones(size), 0)],
        b_eq=[1],
        bounds=[(0, 1)] * size + [(None, None)],
    )
    return bool(-solution.fun > _MIN_MARGIN)
