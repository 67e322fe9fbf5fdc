"""Type aliases for the arrays that modules exchange."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.float64]
IntArray = NDArray[np.int32]
BoolArray = NDArray[np.bool_]
Array = NDArray[Any]

# One array per input column, in the schema's order; see table.column.Column for their contents.
FeatureArrays = Sequence[Array]


def as_read_only(array: Array, dtype: type[np.generic]) -> Array:
    """Return a contiguous, read-only view of `array` as `dtype`, which threads can share."""
    view = np.ascontiguousarray(array, dtype=dtype).view()
    view.setflags(write=False)
    return view
