"""Pearson's chi-square."""

import math

from workbench.base.arrays import FloatArray
from workbench.learning.builder.criterion import sum_branch_weight
from workbench.learning.strategy import Criterion


def _compute_statistic(table: FloatArray, n_branches: int, n_classes: int) -> float:
    if n_branches == 1:
        return 0.0
    total, ratios = 0.0, 0.0
    for branch in range(n_branches):
        total += sum_branch_weight(table, branch, n_classes)
    # Cache the first branch's weight for the common case of two branches.
    first_branch_weight = sum_branch_weight(table, 0, n_classes)
    for label in range(n_classes):
        class_total, squares = 0.0, 0.0
        for branch in range(n_branches):
            count = table[branch * n_classes + label]
            if count > 1e-12 * total:
                if n_branches == 2:
                    weight = total - first_branch_weight if branch else first_branch_weight
                else:
                    weight = sum_branch_weight(table, branch, n_classes)
                class_total += count
                squares += count * count / weight
        if class_total > 0:
            ratios += squares / class_total
    return total * (ratios - 1)


def _compute_significance_score(
    gain: float, table: FloatArray, n_branches: int, n_classes: int, missing_weight: float
) -> float:
    """Return a score monotone in Peizer and Pratt's normal deviate, comparable across degrees of freedom."""
    total = missing_weight
    for branch in range(n_branches):
        total += sum_branch_weight(table, branch, n_classes)
    statistic, degrees_of_freedom = gain * total, (n_branches - 1) * (n_classes - 1)
    if statistic <= 1e-9:
        return 0.0
    excess = statistic - (degrees_of_freedom - 1)
    deviance = excess + (
        (degrees_of_freedom - 1) * math.log((degrees_of_freedom - 1) / statistic)
        if degrees_of_freedom > 1
        else 0.0
    )
    is_at_mode = degrees_of_freedom > 1 and abs(excess) < 1e-3
    scale = (
        1 / math.sqrt(2 * (degrees_of_freedom - 1))
        if is_at_mode
        else math.sqrt(max(deviance, 0.0)) / abs(excess)
    )
    deviate = (excess - 1 / 3 - 0.08 / degrees_of_freedom) * scale
    # Feature costs require a positive score of about the magnitude of the gain.
    return ((deviate + math.sqrt(deviate * deviate + 1)) / 2) ** 2 / total


STRATEGY = Criterion(
    key="chi-square",
    label="Chi-square",
    help="The significance of a split's association with the class, as in CHAID.",
    position=50,
    purity=_compute_statistic,
    score=_compute_significance_score,
)
