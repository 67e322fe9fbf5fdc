"""Information gain."""

from workbench.base.arrays import FloatArray
from workbench.learning.builder.criterion import compute_x_log_x
from workbench.learning.strategy import Criterion


def compute_negative_entropy(table: FloatArray, n_branches: int, n_classes: int) -> float:
    """Return the negated entropy in bits of the class given the branch, times the total weight."""
    purity = 0.0
    for branch in range(n_branches):
        weight = 0.0
        for label in range(n_classes):
            count = table[branch * n_classes + label]
            weight += count
            purity += compute_x_log_x(count)
        purity -= compute_x_log_x(weight)
    return purity


STRATEGY = Criterion(
    key="gain",
    label="Information gain",
    help="How many bits of class entropy a split removes. ID3's choice.",
    position=10,
    purity=compute_negative_entropy,
)
