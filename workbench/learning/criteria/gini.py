"""The Gini index."""

from workbench.base.arrays import FloatArray
from workbench.learning.strategy import Criterion


def _compute_gini_purity(table: FloatArray, n_branches: int, n_classes: int) -> float:
    """Return the sum over branches of weight × (1 - Gini impurity)."""
    purity = 0.0
    for branch in range(n_branches):
        weight, squares = 0.0, 0.0
        for label in range(n_classes):
            count = max(table[branch * n_classes + label], 0.0)
            weight += count
            squares += count * count
        if weight > 0:
            purity += squares / weight
    return purity


STRATEGY = Criterion(
    key="gini",
    label="Gini",
    help="How much more often two rows of a branch share a class. CART's choice.",
    position=30,
    purity=_compute_gini_purity,
)
