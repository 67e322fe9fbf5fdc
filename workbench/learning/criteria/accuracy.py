"""Training accuracy."""

from workbench.base.arrays import FloatArray
from workbench.learning.strategy import Criterion


def _sum_majority_weights(table: FloatArray, n_branches: int, n_classes: int) -> float:
    purity = 0.0
    for branch in range(n_branches):
        max_weight = 0.0
        for label in range(n_classes):
            max_weight = max(max_weight, table[branch * n_classes + label])
        purity += max_weight
    return purity


STRATEGY = Criterion(
    key="accuracy",
    label="Accuracy",
    help="How many more rows a split gets right. It stalls early unless it looks ahead or may use ranges.",
    position=40,
    purity=_sum_majority_weights,
    # Most splits tie at zero gain, and taking the first would separate one row at a time.
    needs_gain=True,
)
