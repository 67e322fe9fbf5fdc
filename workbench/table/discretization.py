"""Suggested thresholds and class names for discretizing a numeric column."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from workbench.base.arrays import Array
from workbench.base.errors import WorkbenchError


class ContinuousTargetError(WorkbenchError):
    """The target holds dates. The GUI responds by offering to discretize `column`."""

    def __init__(self, column: str) -> None:
        super().__init__(f'"{column}" holds dates. Cut it into classes, or predict another column.')
        self.column = column


def suggest_thresholds(
    sorted_values: Array, n_classes: int, equal_frequency: bool = True
) -> tuple[float, ...]:
    """Return rounded thresholds for finite `sorted_values`. Ties can leave fewer than `n_classes` classes."""
    if len(sorted_values) == 0 or sorted_values[0] == sorted_values[-1]:
        return ()
    quantiles = np.arange(1, n_classes) / n_classes
    if equal_frequency:
        exact = sorted_values[np.ceil(quantiles * len(sorted_values)).astype(int) - 1]
        # A threshold at the maximum would leave the last class empty.
        exact = np.minimum(exact, sorted_values[np.searchsorted(sorted_values, sorted_values[-1]) - 1])
    else:
        exact = sorted_values[0] + quantiles * (sorted_values[-1] - sorted_values[0])
    return tuple(
        sorted(
            {
                _round_threshold(float(threshold), sorted_values, n_classes, equal_frequency)
                for threshold in exact
            }
        )
    )


def make_class_names(
    thresholds: Sequence[float], format_threshold: Callable[[float], str]
) -> tuple[str, ...]:
    bounds = [format_threshold(threshold) for threshold in thresholds]
    between = (f"over {low} to {high}" for low, high in pairwise(bounds))
    return (f"up to {bounds[0]}", *between, f"over {bounds[-1]}")


def _round_threshold(threshold: float, sorted_values: Array, n_classes: int, equal_frequency: bool) -> float:
    """Round `threshold` to the fewest significant digits that change a class's size or width by under 5 %."""
    for digits in range(1, 16):
        rounded = float(f"{threshold:.{digits}g}")
        if equal_frequency:
            shift = np.ptp(np.searchsorted(sorted_values, [threshold, rounded], side="right")) / len(
                sorted_values
            )
        else:
            shift = abs(rounded - threshold) / (sorted_values[-1] - sorted_values[0])
        if shift < 0.05 / n_classes and sorted_values[0] <= rounded < sorted_values[-1]:
            return rounded
    return threshold
