"""The colour scale and the box plot axis that all nodes of a regression tree share."""

from typing import NamedTuple

import numpy as np

from workbench.base.arrays import FloatArray
from workbench.figures.colours import ValueScale
from workbench.model.tree import Tree
from workbench.objective.regression import FIRST_QUANTILE

# The central range omits the leaves with this fraction of the total weight at each end.
_TAIL_FRACTION = 0.02
# A value is off the scale if it is this many times the central range beyond that range.
_COLOUR_OUTLIER_DISTANCE, _AXIS_OUTLIER_DISTANCE = 3, 0.25
# The central range is estimated from at most this many values, since it needs a sort.
_MAX_SORTED_VALUES = 20_000


class TargetScales(NamedTuple):
    colour_scale: ValueScale
    axis: ValueScale


def compute_target_scales(tree: Tree) -> TargetScales:
    """Return scales that span the predictions and the quantiles of the leaves of `tree`."""
    leaves = np.flatnonzero((tree.nodes.n_children == 0) & (tree.total_weights > 0))
    predictions, weights = tree.decisions[leaves], tree.total_weights[leaves]
    lows = np.fmin(tree.outputs[leaves, FIRST_QUANTILE], predictions)
    highs = np.fmax(tree.outputs[leaves, -1], predictions)
    return TargetScales(
        _fit_scale(predictions, predictions, weights, _COLOUR_OUTLIER_DISTANCE),
        _fit_scale(lows, highs, weights, _AXIS_OUTLIER_DISTANCE),
    )


def _fit_scale(
    lows: FloatArray, highs: FloatArray, weights: FloatArray, outlier_distance: float
) -> ValueScale:
    """Span `lows` and `highs` without outliers, since one extreme leaf would compress all the others."""
    step = 1 + len(weights) // _MAX_SORTED_VALUES
    low, high = (
        np.quantile(ends[::step], level, weights=weights[::step], method="inverted_cdf")
        for ends, level in ((lows, _TAIL_FRACTION), (highs, 1 - _TAIL_FRACTION))
    )
    margin, values = outlier_distance * (high - low) or np.inf, np.append(lows, highs)
    inliers = values[(values >= low - margin) & (values <= high + margin)]
    return ValueScale(float(inliers.min()), float(inliers.max()), len(inliers) < len(values))
