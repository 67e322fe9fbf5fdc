"""Searching for the best split of one feature at the current node."""

import math

from workbench.jit.decorators import jit_helper, jit_inline
from workbench.jit.intrinsics import call_address, offset_pointer
from workbench.learning.builder.buffers import (
    BINARY,
    BINNED,
    GROUPED,
    MAX_UNPENALIZED_CATEGORIES,
    MULTIWAY,
    NO_SPLIT,
    NOMINAL,
    ORDERED,
    SORTED,
    WEIGHT_TOLERANCE,
    BuilderParams,
    EncodedFeatures,
    NodeSamples,
    ScratchBuffers,
    SearchState,
)
from workbench.learning.builder.category_partition import (
    MAX_MERGED_CATEGORIES,
    assign_multiway_branches,
    evaluate_partition,
    search_binary_partition,
    search_merged_partition,
)
from workbench.learning.builder.class_counts import bin_sorted_entries, count_missing_entries, get_row_weight
from workbench.learning.builder.histogram import gather_bin_counts
from workbench.learning.builder.sample_counts import count_value_samples
from workbench.learning.builder.threshold_search import (
    CLASS_MODE,
    FRACTIONAL,
    SEPARATE_CATEGORY,
    evaluate_missing_split,
    search_binned_thresholds,
    search_sorted_thresholds,
)
from workbench.table.column import MISSING

# C4.5's minimum weight on each side of a threshold: this fraction of the mean class weight, up to the cap.
_C45_MIN_BRANCH_FRACTION = 0.1
_C45_MIN_BRANCH_WEIGHT_CAP = 25.0


@jit_inline
def uses_threshold(params: BuilderParams, features: EncodedFeatures, column: int) -> bool:
    """Return whether `column` is split by a threshold rather than by a partition of categories."""
    if features.kind[column] == ORDERED:
        return bool(params.splits == BINARY or features.monotonic_sign[column] != 0)
    return bool(features.kind[column] <= BINNED)


@jit_helper
def search_column(
    params: BuilderParams,
    features: EncodedFeatures,
    samples: NodeSamples,
    column: int,
    quantile: float,
    min_gain: float,
    scratch: ScratchBuffers,
    state: SearchState,
) -> float:
    """Store the best split of `column` in `state` and `scratch`, and return its gain or NO_SPLIT.

    A `quantile` above 0 fixes the threshold. If no split gains more than `min_gain`, any may be returned.
    """
    feature_kind, width = features.kind[column], state.width
    entries = offset_pointer(samples.entries, features.slot[column] * state.n_samples)
    if feature_kind == SORTED:
        count_missing_entries(samples, entries, scratch, state)
    else:
        gather_bin_counts(params, features, column, scratch, state)
    missing_weight = get_row_weight(scratch.missing, 0, state)
    if (
        feature_kind != SORTED
        and state.n_values + (missing_weight > 0 and params.routing == SEPARATE_CATEGORY) < 2
    ):
        return NO_SPLIT
    state.is_aggregated = feature_kind != SORTED
    if params.min_samples and feature_kind != SORTED:
        count_value_samples(params, features, samples, column, scratch, state)
    for label in range(width):
        scratch.known[label] = scratch.totals[label] - scratch.missing[label]
        scratch.pair[label] = scratch.known[label] * scratch.class_weights[label]
    unsplit_purity = state.unsplit_purity
    if missing_weight > 0 and params.routing == FRACTIONAL:
        unsplit_purity = call_address(params.purity, (scratch.pair, 1, width))
    state.purity_bound = unsplit_purity + min_gain * state.cost_weighted_total
    state.known_weight, state.has_missing = (
        state.weight - missing_weight,
        missing_weight > 0 and params.routing != FRACTIONAL,
    )
    state.purity, state.min_branch_weight, state.n_branches = NO_SPLIT, params.min_leaf - WEIGHT_TOLERANCE, 2
    uses_c45_rules = params.c45_threshold_rules and feature_kind <= BINNED
    has_many_values = (
        features.first_bin[column + 1] - features.first_bin[column] - 1 > MAX_UNPENALIZED_CATEGORIES
    )
    penalty = (
        1.0
        if uses_c45_rules
        else params.cardinality_penalty
        if feature_kind == NOMINAL and has_many_values
        else 0.0
    )
    if uses_c45_rules:
        required_weight = min(
            _C45_MIN_BRANCH_FRACTION * state.known_weight / params.n_classes, _C45_MIN_BRANCH_WEIGHT_CAP
        )
        state.min_branch_weight = max(params.min_leaf, required_weight) - WEIGHT_TOLERANCE

    state.monotonic_sign = features.monotonic_sign[column]
    for label in range(width if state.monotonic_sign else 0):
        # A sum of amounts scores itself, and the weight of regression's one class scores 0.
        is_sum = label >= state.n_classes
        scratch.class_scores[label] = 1.0 if is_sum else features.class_scores[scratch.classes[label]]
    if uses_threshold(params, features, column):
        n_tried = 0
        if feature_kind == SORTED and quantile == 0:
            n_tried = search_sorted_thresholds(params, samples, entries, scratch, state)
        if feature_kind != SORTED or quantile > 0 or params.intervals:
            if feature_kind == SORTED:
                bin_sorted_entries(samples, entries, scratch, state)
            n_tried = _search_aggregated_values(params, feature_kind, quantile, n_tried, scratch, state)
        if quantile == 0:
            evaluate_missing_split(
                params, scratch, state, state.n_known if feature_kind == SORTED else state.n_values
            )
        can_win = penalty > 0 or state.purity >= state.purity_bound
        state.choice_bits = math.log2(max(n_tried, 1)) if can_win else 0.0
    else:
        _merge_missing(params, scratch, state)
        if params.splits == MULTIWAY:
            assign_multiway_branches(scratch, state)
            state.purity = evaluate_partition(params, scratch, state)
        elif params.splits == GROUPED and state.n_values <= MAX_MERGED_CATEGORIES:
            search_merged_partition(params, scratch, state, feature_kind == ORDERED, unsplit_purity)
            penalty = 0.0
        else:
            search_binary_partition(params, scratch, state)
    if state.purity == NO_SPLIT:
        return NO_SPLIT
    return float(
        (state.purity - unsplit_purity) / state.cost_weighted_total
        - penalty * state.choice_bits / state.weight
    )


@jit_inline
def _search_aggregated_values(
    params: BuilderParams,
    feature_kind: int,
    quantile: float,
    n_tried: int,
    scratch: ScratchBuffers,
    state: SearchState,
) -> int:
    """Search thresholds, unless done on a sorted list, and then intervals. Return the number evaluated."""
    for value in range(state.n_values):
        scratch.order[value] = value
        if feature_kind == SORTED:
            scratch.value_sizes[value] = scratch.codes[value + 1] - scratch.codes[value]
    sorted_purity, state.is_aggregated = state.purity, True
    if feature_kind != SORTED or quantile > 0:
        n_tried = search_binned_thresholds(params, scratch, state, 0, quantile)
    if params.intervals and feature_kind != ORDERED and quantile == 0 and not state.monotonic_sign:
        threshold_purity, n_intervals = state.purity, 0
        for start in range(1, state.n_values - 1):
            n_intervals += search_binned_thresholds(params, scratch, state, start, quantile)
        if state.purity > threshold_purity:
            n_tried += n_intervals
    if feature_kind == SORTED and state.purity > sorted_purity:
        state.start, state.end = scratch.codes[state.start], scratch.codes[state.end]
    state.is_aggregated = feature_kind != SORTED
    return n_tried


@jit_inline
def _merge_missing(params: BuilderParams, scratch: ScratchBuffers, state: SearchState) -> None:
    """Adds a nominal column's missing cells to its values.

    state.imputed_category gets the value that stands for them, or -1, and s.missing_branch the same for each
    class.
    """
    width, n_values = state.width, state.n_values
    state.imputed_category = -1
    if params.routing == FRACTIONAL or (params.routing == SEPARATE_CATEGORY and not state.has_missing):
        return
    if params.routing == SEPARATE_CATEGORY:
        state.imputed_category, state.n_values, scratch.codes[n_values] = n_values, n_values + 1, MISSING
        scratch.value_sizes[n_values] = 0
        for label in range(width):
            scratch.values[n_values * width + label] = 0.0
    else:
        max_weight = -1.0
        for value in range(n_values):
            weight = get_row_weight(scratch.values, value, state)
            if weight > max_weight + WEIGHT_TOLERANCE:
                state.imputed_category, max_weight = value, weight
    for label in range(width):
        destination = state.imputed_category
        if params.routing == CLASS_MODE:
            for value in range(n_values):
                if (
                    scratch.values[value * width + label]
                    > scratch.values[destination * width + label] + WEIGHT_TOLERANCE
                ):
                    destination = value
        scratch.missing_branch[label] = destination
        scratch.values[destination * width + label] += scratch.missing[label]
        scratch.known[label] = scratch.totals[label]
    if params.min_samples and params.routing != CLASS_MODE:
        scratch.value_sizes[state.imputed_category] += state.n_samples - state.n_known
    state.known_weight, state.has_missing = state.weight, False
