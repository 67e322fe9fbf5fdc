"""Find the exact floats at which a step function changes its value, by bisection."""

from collections.abc import Callable

import numpy as np

from workbench.base.arrays import Array, FloatArray
from workbench.formats.exports.predicates import MAX_FINITE


def find_breakpoints(
    function: Callable[[FloatArray], Array], seeds: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return the isolated points at which `function` differs from both neighbours, and each constant
    interval's end.

    `function` is assumed to be constant between two `seeds` with the same result.
    """
    seeds = seeds[np.abs(seeds) < MAX_FINITE]
    points = np.unique(np.append(seeds, [-MAX_FINITE, MAX_FINITE]))
    while True:
        results = function(points)
        changes = np.flatnonzero(results[1:] != results[:-1])
        low, high = _to_ranks(points[changes]), _to_ranks(points[changes + 1])
        # Halved first, since the sum of two ranks can overflow.
        midpoints = ((low >> 1) + (high >> 1) + (low & high & 1))[low + 1 < high]
        if len(midpoints) == 0:
            break
        points = np.unique(np.concatenate([points[[0, -1]], *map(_from_ranks, (low, high, midpoints))]))
    run_starts, run_ends = np.append(0, changes + 1), np.append(changes, len(points) - 1)
    isolated, interval_ends = run_ends[run_starts == run_ends], run_ends[run_starts < run_ends]
    return points[isolated], points[
        interval_ends[np.append(results[interval_ends[1:]] != results[interval_ends[:-1]], True)]
    ]


def _to_ranks(numbers: FloatArray) -> Array:
    """Map floats to integers in the same order, so that adjacent floats differ by one."""
    ranks: Array = np.abs(numbers).view(np.int64) * np.sign(numbers).astype(np.int64)
    return ranks


def _from_ranks(ranks: Array) -> FloatArray:
    numbers: FloatArray = np.abs(ranks).view(np.float64) * np.sign(ranks)
    return numbers
