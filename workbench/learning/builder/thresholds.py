"""Positioning a threshold between two adjacent training values."""

import numpy as np

from workbench.base.arrays import FloatArray
from workbench.jit.decorators import jit_inline, jit_kernel

_SECONDS_PER_DAY = 86_400.0
# Powers of ten are exact up to here, so rounding gives the same number as reading the printed decimal.
_MAX_DECIMALS = 22
_POWERS_OF_TEN = np.array([float(10**power) for power in range(_MAX_DECIMALS + 1)])


def compute_midpoints(lower: FloatArray, upper: FloatArray, use_rounding: bool = False) -> FloatArray:
    """Return midpoints with `lower` <= midpoint < `upper`, also for infinities and adjacent floats.

    `use_rounding` returns the roundest number of each interval instead, the nearest to the midpoint if
    several.
    That is `lower` itself only if it is an integer: 2.4 stored as a float32 would exceed a threshold of 2.4.
    """
    result = np.empty(lower.shape)
    _fill_midpoints(lower.flatten(), upper.flatten(), use_rounding, result.reshape(-1))
    return result


def compute_date_thresholds(lower: FloatArray, upper: FloatArray) -> FloatArray:
    """Return midpoints rounded down to midnight, or else to a second, where that is not below `lower`."""
    midpoint = compute_midpoints(lower, upper)
    midnight, second = np.floor(midpoint / _SECONDS_PER_DAY) * _SECONDS_PER_DAY, np.floor(midpoint)
    return np.where(midnight >= lower, midnight, np.where(second >= lower, second, midpoint))


def snap_to_training_values(lower: FloatArray, upper: FloatArray, feature_values: FloatArray) -> FloatArray:
    """Return C4.5's thresholds: the largest of `feature_values` not above each midpoint."""
    values = np.sort(feature_values)
    # A midpoint that should equal a value can fall short of it in the last digit.
    with np.errstate(all="ignore"):
        gap = upper - lower
        upper_bound = compute_midpoints(lower, upper) + np.where(gap < np.inf, gap * 1e-9, 0)
    upper_bound = np.where(upper_bound < upper, upper_bound, lower)
    return values[np.searchsorted(values, upper_bound, side="right") - 1]


@jit_kernel
def _fill_midpoints(
    lower_values: FloatArray, upper_values: FloatArray, use_rounding: bool, result: FloatArray
) -> None:
    """Fill `result`.

    Rounding tries steps of 10**-decimals, from the first that is as wide as the interval.
    """
    for index in range(len(result)):
        lower, upper = lower_values[index], upper_values[index]
        midpoint = lower / 2 + upper / 2
        midpoint = midpoint if lower <= midpoint < upper else lower
        coarsest = -np.ceil(np.log10(upper - lower) - 1e-9) if use_rounding and lower < upper else np.inf
        if abs(coarsest) < _MAX_DECIMALS - 1:
            # Consecutive integers keep their midpoint, which reads as "≤ 3" and "≥ 4".
            can_equal_lower = lower == np.floor(lower) and upper - lower != 1
            for decimals in range(int(coarsest), int(coarsest) + 3):
                rounded = _round_to_decimals(midpoint, decimals)
                if rounded >= upper:
                    rounded = _round_to_decimals(lower, decimals)
                if lower < rounded < upper or (rounded == lower and can_equal_lower):
                    midpoint = rounded
                    break
        result[index] = midpoint + 0.0


@jit_inline
def _round_to_decimals(value: float, decimals: int) -> float:
    scale = _POWERS_OF_TEN[abs(decimals)]
    return float(np.rint(value * scale) / scale if decimals >= 0 else np.rint(value / scale) * scale)
