"""Gain ratio."""

from workbench.base.arrays import FloatArray
from workbench.learning.builder.criterion import compute_x_log_x, sum_branch_weight
from workbench.learning.criteria.gain import compute_negative_entropy
from workbench.learning.strategy import Criterion


def _compute_gain_ratio(
    gain: float, table: FloatArray, n_branches: int, n_classes: int, missing_weight: float
) -> float:
    total, bits = missing_weight, -compute_x_log_x(missing_weight)
    for branch in range(n_branches):
        weight = sum_branch_weight(table, branch, n_classes)
        total += weight
        bits -= compute_x_log_x(weight)
    split_information = (bits + compute_x_log_x(total)) / total
    return gain / split_information if split_information > 0 else 0.0


STRATEGY = Criterion(
    key="gain-ratio",
    label="Gain ratio",
    help="Information gain, penalised for splits with many branches. C4.5's choice.",
    position=20,
    purity=compute_negative_entropy,
    score=_compute_gain_ratio,
    needs_average_gain=True,
)
