"""Selecting the feature on which to split the current node."""

from workbench.base.arrays import Array
from workbench.jit.decorators import jit_inline
from workbench.jit.intrinsics import call_address
from workbench.learning.builder.buffers import (
    BINNED,
    NO_SPLIT,
    BuilderParams,
    EncodedFeatures,
    NodeSamples,
    ScratchBuffers,
    SearchState,
)
from workbench.learning.builder.lookahead import LookaheadBuffers, compute_lookahead_gain
from workbench.learning.builder.numeric_target import BITS_PER_VARIANCE
from workbench.learning.builder.search import search_column
from workbench.learning.builder.threshold_search import FRACTIONAL

UNUSED_DEPTH = 1 << 62
# C4.5 also ranks a feature whose gain is within this tolerance below the average.
_AVERAGE_GAIN_TOLERANCE = 0.001


@jit_inline
def compute_min_gain(total_gain: float, column_count: int) -> float:
    """Return the gain that C4.5 requires of a column, given the `total_gain` of the averaged columns."""
    return total_gain / column_count - _AVERAGE_GAIN_TOLERANCE


@jit_inline
def select_feature(
    params: BuilderParams,
    features: EncodedFeatures,
    samples: NodeSamples,
    first_use_depth: Array,
    scratch: ScratchBuffers,
    state: SearchState,
    lookahead_buffers: LookaheadBuffers | None,
) -> int:
    """Return the best column, or -1, with its split in `state` and `scratch`. `lookahead_buffers` enables
    lookahead.
    """
    total_gain, n_averaged, state.n_candidates = 0.0, 0, 0
    gain_bound = NO_SPLIT
    # Otherwise even a column that gains less than another can win, or count toward the average.
    is_ranked_by_gain = not (params.score or params.needs_average_gain or params.feature_cost_exponent > 0)
    # A third of a full regression tree's splits separate two samples, where the first that does so is best.
    is_pair = params.n_sums and state.n_samples == 2 and is_ranked_by_gain
    n_searched = params.n_columns
    for column in range(params.n_columns):
        if features.stop_flag[0]:
            return -1
        if is_pair and gain_bound > BITS_PER_VARIANCE - params.tie_tolerance:
            n_searched = column
            break
        scratch.quantiles[column], gain = 0.0, NO_SPLIT
        if lookahead_buffers is not None:
            gain = compute_lookahead_gain(
                params, features, samples, column, scratch, state, lookahead_buffers
            )
        single_level_gain = search_column(
            params, features, samples, column, scratch.quantiles[column], gain_bound, scratch, state
        )
        gain = max(gain, single_level_gain)
        state.n_candidates += gain > NO_SPLIT
        if params.c45_threshold_rules and features.kind[column] <= BINNED and gain < params.tie_tolerance:
            gain = NO_SPLIT
        scratch.gains[column] = scratch.scores[column] = gain
        if gain == NO_SPLIT:
            continue
        if is_ranked_by_gain:
            gain_bound = max(gain_bound, gain)
        if features.in_average[column]:
            total_gain, n_averaged = total_gain + gain, n_averaged + 1
        if params.score:
            missing_weight = 0.0
            for label in range(state.n_classes if params.routing == FRACTIONAL else 0):
                missing_weight += scratch.missing[label] * scratch.class_weights[label]
            scratch.scores[column] = call_address(
                params.score, (gain, scratch.table, state.n_branches, state.n_classes, missing_weight)
            )
        if params.feature_cost_exponent > 0:
            cost = features.cost[column] if first_use_depth[column] == UNUSED_DEPTH else 0.0
            scratch.scores[column] = (2.0 ** scratch.scores[column] - 1) / (
                cost + 1
            ) ** params.feature_cost_exponent

    min_gain = NO_SPLIT
    if params.needs_average_gain and n_averaged:
        min_gain = compute_min_gain(total_gain, n_averaged)
    elif params.needs_average_gain and params.c45_threshold_rules:
        return -1
    best, best_score = -1, 0.0 if params.needs_gain else NO_SPLIT
    for column in range(n_searched):
        if scratch.gains[column] >= min_gain and scratch.scores[column] > best_score + params.tie_tolerance:
            best, best_score = column, scratch.scores[column]
    if best >= 0:
        gain_bound = scratch.gains[best] - 2 * params.tie_tolerance if lookahead_buffers is None else NO_SPLIT
        search_column(params, features, samples, best, scratch.quantiles[best], gain_bound, scratch, state)
    return best
