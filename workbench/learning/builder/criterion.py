"""The interface of a split criterion.

`table` is a flat branch-by-class array of weights, already scaled by the class weights.

purity(table, n_branches, n_classes) increases as branches get purer, in proportion to the table's weight. A
split's gain is (its purity - the purity of the same rows in one branch) / the node's weight. Purity must be
convex in the weights, because the builder skips thresholds within a run of one class.

score(gain, table, n_branches, n_classes, missing_weight), if given, converts the gain of each feature's best
split to the score by which features are compared.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba import types
from numba.extending import register_jitable

from workbench.base.arrays import FloatArray
from workbench.jit.decorators import compile_callback, jit_inline
from workbench.learning.strategy import Criterion

_TABLE_ARGUMENT_TYPES = (types.CPointer(types.float64), types.int64, types.int64)
_PURITY_SIGNATURE = types.float64(*_TABLE_ARGUMENT_TYPES)
_SCORE_SIGNATURE = types.float64(types.float64, *_TABLE_ARGUMENT_TYPES, types.float64)

_TWO: Any = np.int64(2)  # A literal would get a compilation of its own.
_LOOKUP_SIZE = 1 << 14
_X_LOG_X_LOOKUP = np.arange(_LOOKUP_SIZE) * np.log2(np.maximum(np.arange(_LOOKUP_SIZE), 1))
_BITS_PER_NAT = 1 / math.log(2)


def _compute_squared_error_purity(table: FloatArray, n_branches: int, width: int) -> float:
    """Return the sum of squares that the branch means explain. A row of `table` is a weight and a sum."""
    purity = 0.0
    for branch in range(n_branches):
        weight, total = table[branch * width], table[branch * width + 1]
        if weight > 0:
            purity += total * total / weight
    return purity


# Not a STRATEGY: it is the only criterion for regression, and does not apply to classes.
SQUARED_ERROR = Criterion(
    key="squared-error",
    label="Squared error",
    help="The fraction of a node's squared error that a split removes.",
    position=0,
    purity=_compute_squared_error_purity,
)


def get_callback_addresses(criterion: Criterion) -> tuple[int, int]:
    """Return the addresses of the compiled purity and score functions; 0 if there is no score function."""
    score_address = compile_callback(criterion.score, _SCORE_SIGNATURE).address if criterion.score else 0
    return compile_callback(_make_unrolled_purity(criterion.purity), _PURITY_SIGNATURE).address, score_address


@cache
def _make_unrolled_purity(
    purity: Callable[[FloatArray, int, int], float],
) -> Callable[[FloatArray, int, int], float]:
    """Wrap `purity` with a specialization for two branches and two classes, whose loops can be unrolled."""
    register_jitable(forceinline=True, error_model="numpy", _nrt=False)(purity)

    def compute_purity(table: FloatArray, n_branches: int, n_classes: int) -> float:
        if n_branches == 2 and n_classes == 2:
            return purity(table, _TWO, _TWO)
        return purity(table, n_branches, n_classes)

    # The cache is kept by module, and must notice a change to the criterion.
    compute_purity.__module__ = purity.__module__
    return compute_purity


@jit_inline
def compute_x_log_x(weight: float) -> float:
    integer_weight = np.uint32(min(abs(weight), _LOOKUP_SIZE - 1.0))
    if integer_weight == weight:
        return float(_X_LOG_X_LOOKUP[integer_weight])
    # Subtraction can leave an empty cell slightly negative.
    return weight * math.log(weight) * _BITS_PER_NAT if weight > 0 else 0.0


@jit_inline
def sum_branch_weight(table: FloatArray, branch: int, n_classes: int) -> float:
    weight = 0.0
    for label in range(n_classes):
        weight += table[branch * n_classes + label]
    return weight
