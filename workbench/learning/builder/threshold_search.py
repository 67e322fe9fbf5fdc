"""The best cut of a sequence of values in two. A search keeps its find only if it beats state.purity."""

import math

from workbench.base.arrays import IntArray
from workbench.jit.decorators import jit_helper, jit_inline
from workbench.jit.intrinsics import call_address, offset_pointer, prefetch
from workbench.learning.builder.buffers import (
    NEW_VALUE_FLAG,
    NO_SPLIT,
    PREFETCH_DISTANCE,
    SAMPLE_SHIFT,
    WEIGHT_TOLERANCE,
    BuilderParams,
    NodeSamples,
    ScratchBuffers,
    SearchState,
)
from workbench.learning.builder.class_counts import fill_zeros, get_row_weight
from workbench.learning.builder.sample_counts import has_min_samples
from workbench.learning.strategy import MissingRouting

SEPARATE_CATEGORY, NODE_MODE, CLASS_MODE, FRACTIONAL = map(int, MissingRouting)
_MIN_BLOCK_LENGTH = 4
_SCORE_TOLERANCE = 1e-12


@jit_inline
def get_class_majority_side(left: float, known: float, larger_side: int) -> int:
    """Return the side with more of a class's known weight, or `larger_side` on a tie."""
    difference = 2 * left - known
    return 0 if difference > WEIGHT_TOLERANCE else 1 if difference < -WEIGHT_TOLERANCE else larger_side


@jit_helper
def _violates_monotonicity(scratch: ScratchBuffers, state: SearchState) -> bool:
    """Return whether the mean scores of the branches in `scratch.pair` oppose `state.monotonic_sign`."""
    first_weight, second_weight = (
        get_row_weight(scratch.pair, 0, state),
        get_row_weight(scratch.pair, 1, state),
    )
    increase = 0.0
    for label in range(state.width):
        first_mean, second_mean = (
            scratch.pair[label] / first_weight,
            scratch.pair[state.width + label] / second_weight,
        )
        increase += scratch.class_scores[label] * (second_mean - first_mean)
    return bool(state.monotonic_sign * increase < -_SCORE_TOLERANCE)


@jit_inline
def _keep_if_better(
    params: BuilderParams, scratch: ScratchBuffers, state: SearchState, start: int, end: int, side: int
) -> None:
    purity = call_address(params.purity, (scratch.pair, 2, state.width))
    if purity > state.purity + params.tie_tolerance * state.cost_weighted_total:
        if state.monotonic_sign and _violates_monotonicity(scratch, state):
            return
        counted_side = side if state.has_missing and params.routing != CLASS_MODE else -1
        if params.min_samples and not has_min_samples(params, scratch, state, start, end, counted_side):
            return
        state.purity, state.start, state.end, state.missing_side = purity, start, end, side
        for index in range(2 * state.width):
            scratch.table[index] = scratch.pair[index]


@jit_helper
def _evaluate_with_missing(
    params: BuilderParams, scratch: ScratchBuffers, state: SearchState, weight: float, start: int, end: int
) -> None:
    width = state.width
    larger_side = 0 if 2 * weight >= state.known_weight - WEIGHT_TOLERANCE else 1
    for side in range(2):
        if params.routing != SEPARATE_CATEGORY and side != larger_side:
            continue
        left_weight = weight
        for label in range(width):
            left, missing_side = scratch.left[label], side
            if params.routing == CLASS_MODE:
                missing_side = get_class_majority_side(left, scratch.known[label], side)
            if missing_side == 0:
                left += scratch.missing[label]
                left_weight += scratch.missing[label] if label < state.n_classes else 0.0
            scratch.pair[label] = left * scratch.class_weights[label]
            scratch.pair[width + label] = (scratch.totals[label] - left) * scratch.class_weights[label]
        if min(left_weight, state.weight - left_weight) >= state.min_branch_weight:
            _keep_if_better(params, scratch, state, start, end, side)


@jit_inline
def evaluate_threshold(
    params: BuilderParams, scratch: ScratchBuffers, state: SearchState, weight: float, start: int, end: int
) -> None:
    """Score the split whose first branch has the known class weights `scratch.left`, which sum
    to `weight`.
    """
    if state.has_missing:
        _evaluate_with_missing(params, scratch, state, weight, start, end)
    elif min(weight, state.known_weight - weight) >= state.min_branch_weight:
        width, pair, left, known, class_weights = (
            state.width,
            scratch.pair,
            scratch.left,
            scratch.known,
            scratch.class_weights,
        )
        for label in range(width):
            first, second = (
                left[label] * class_weights[label],
                (known[label] - left[label]) * class_weights[label],
            )
            pair[label], pair[width + label] = first, second
        _keep_if_better(
            params,
            scratch,
            state,
            start,
            end,
            0 if 2 * weight >= state.known_weight - WEIGHT_TOLERANCE else 1,
        )


@jit_helper
def search_binned_thresholds(
    params: BuilderParams, scratch: ScratchBuffers, state: SearchState, start: int, quantile: float
) -> int:
    """Evaluate first branches that begin at `start` in `scratch.order`; return how many meet the minimum
    weight.

    If `quantile` > 0, evaluate only the first threshold that reaches that fraction of the weight.
    """
    n_classes, width, left, weight, n_tried = state.n_classes, state.width, scratch.left, 0.0, 0
    fill_zeros(left, width)
    for end in range(start + 1, state.n_values):
        value_counts = offset_pointer(scratch.values, scratch.order[end - 1] * width)
        for label in range(width):
            weight += value_counts[label] if label < n_classes else 0.0
            left[label] += value_counts[label]
        if weight >= quantile * state.known_weight:
            n_tried += min(weight, state.known_weight - weight) >= state.min_branch_weight
            evaluate_threshold(params, scratch, state, weight, start, end)
            if quantile > 0:
                break
    return n_tried


@jit_helper
def search_sorted_thresholds(
    params: BuilderParams,
    samples: NodeSamples,
    entries: IntArray,
    scratch: ScratchBuffers,
    state: SearchState,
) -> int:
    """Evaluate the thresholds of the sorted `entries`; return how many meet the minimum branch weight."""
    if params.n_sums and state.has_missing:
        return _search_squared_error_with_missing(params, samples, entries, scratch, state)
    if params.n_sums:
        return _search_squared_error(params, samples, entries, scratch, state)
    n_known, known_weight, min_weight = state.n_known, state.known_weight, state.min_branch_weight
    # Purity is convex, so within a run of one class only the first and last valid thresholds can be best.
    # This does not hold when missing values change sides within the run.
    margin = min_weight + params.max_sample_weight * (1 + params.min_samples) + WEIGHT_TOLERANCE
    if state.has_missing and params.routing != SEPARATE_CATEGORY:
        margin = known_weight
    has_bound = state.n_classes == 2 and margin < known_weight
    fill_zeros(scratch.left, state.width)
    weight, n_tried, start = 0.0, 0, 1
    while start < n_known:
        # Noise changes the purity by about the square root of the smaller side, so a block of that length can
        # often be skipped, and a longer one if another feature has a higher purity.
        block_scale = 3 if state.purity_bound > state.purity else 1
        length = int(math.sqrt(block_scale * min(start, n_known - start))) + _MIN_BLOCK_LENGTH
        stop = min(start + length, n_known) if has_bound else n_known
        if has_bound and state.purity > NO_SPLIT:
            added, added_second, n_thresholds = _sum_block_weights(
                samples, entries, start, stop, state.is_weighted
            )
            if min(weight, known_weight - weight - added) >= min_weight and (
                n_thresholds == 0
                or _is_bounded_below_best(params, scratch, state, added - added_second, added_second)
            ):
                scratch.left[0] += added - added_second
                scratch.left[1] += added_second
                weight, n_tried, start = weight + added, n_tried + n_thresholds, stop
                continue
        for end in range(start, stop):
            previous_entry, next_entry = entries[end - 1], entries[end]
            label, sample_weight = (
                samples.labels[previous_entry >> SAMPLE_SHIFT],
                samples.weights[previous_entry >> SAMPLE_SHIFT],
            )
            scratch.left[label] += sample_weight
            weight += sample_weight
            if next_entry & NEW_VALUE_FLAG:
                smaller = min(weight, known_weight - weight)
                n_tried += smaller >= min_weight
                untied = previous_entry & entries[min(end + 1, n_known - 1)] & NEW_VALUE_FLAG
                if (
                    (label != samples.labels[next_entry >> SAMPLE_SHIFT])
                    | (untied == 0)
                    | (smaller <= margin)
                ):
                    evaluate_threshold(params, scratch, state, weight, 0, end)
        start = stop
    return n_tried


@jit_inline
def _compute_required_gain(purity: float, weight: float, total: float) -> float:
    """Return the bound on `_exceeds_gain` for a split of `weight` and `total` to exceed `purity`."""
    return max((purity - total * total / weight) / weight, -1.0)


@jit_inline
def _exceeds_gain(deviation: float, weight: float, total_weight: float, required_gain: float) -> bool:
    """Compare a split's squared-error gain per unit of weight with `required_gain`, without a division.

    `weight` is that of the first branch, and `deviation` the sum of its amounts about their common mean.
    """
    return deviation * deviation > required_gain * weight * (total_weight - weight)


@jit_helper
def _search_squared_error_with_missing(
    params: BuilderParams,
    samples: NodeSamples,
    entries: IntArray,
    scratch: ScratchBuffers,
    state: SearchState,
) -> int:
    """Evaluate each threshold that could win with the missing values on either side."""
    mean = scratch.totals[1] / state.weight
    missing_weight, missing_deviation = scratch.missing[0], scratch.missing[1] - mean * scratch.missing[0]
    weight, total, n_tried, required_gain = 0.0, 0.0, 0, -1.0
    for end in range(1, state.n_known):
        sample = entries[end - 1] >> SAMPLE_SHIFT
        weight, total = weight + samples.weights[sample], total + scratch.amounts[sample]
        if not entries[end] & NEW_VALUE_FLAG:
            continue
        n_tried += min(weight, state.known_weight - weight) >= state.min_branch_weight
        deviation = total - mean * weight
        if _exceeds_gain(deviation, weight, state.weight, required_gain) | _exceeds_gain(
            deviation + missing_deviation, weight + missing_weight, state.weight, required_gain
        ):
            scratch.left[0], scratch.left[1] = weight, total
            evaluate_threshold(params, scratch, state, weight, 0, end)
            if state.purity > NO_SPLIT:
                purity = max(state.purity, state.purity_bound)
                required_gain = _compute_required_gain(purity, state.weight, scratch.totals[1])
    return n_tried


@jit_inline
def _search_squared_error(
    params: BuilderParams,
    samples: NodeSamples,
    entries: IntArray,
    scratch: ScratchBuffers,
    state: SearchState,
) -> int:
    """Find the threshold of least squared error with the sums in registers, and evaluate only that one."""
    amounts, weights, is_weighted = scratch.amounts, samples.weights, state.is_weighted
    known_weight, min_weight = state.known_weight, state.min_branch_weight
    # The valid thresholds lie from `first` to `last`.
    last, weight = state.n_known, 0.0
    while last > 0 and (weight < min_weight or state.n_known - last < params.min_samples):
        last -= 1
        weight += weights[entries[last] >> SAMPLE_SHIFT]
    first, weight, total = 0, 0.0, 0.0
    while first <= last and last > 0 and (weight < min_weight or first < params.min_samples):
        sample = entries[first] >> SAMPLE_SHIFT
        first, weight, total = first + 1, weight + weights[sample], total + amounts[sample]

    mean, tolerance = scratch.known[1] / known_weight, params.tie_tolerance * state.weight / known_weight
    required_gain = _compute_required_gain(state.purity_bound, known_weight, scratch.known[1])
    best_end, best_weight, best_total, n_tried = 0, 0.0, 0.0, 0
    for end in range(max(first, 1), last + 1):
        prefetch(amounts, entries[end + PREFETCH_DISTANCE] >> SAMPLE_SHIFT)
        entry, deviation = entries[end], total - mean * weight
        n_tried += entry & NEW_VALUE_FLAG
        if (
            _exceeds_gain(deviation, weight, known_weight, required_gain)
            and entry & NEW_VALUE_FLAG
            and state.monotonic_sign * deviation <= 0
        ):
            required_gain = deviation * deviation / (weight * (known_weight - weight)) + tolerance
            best_end, best_weight, best_total = end, weight, total
        weight += weights[entry >> SAMPLE_SHIFT] if is_weighted else 1.0
        total += amounts[entry >> SAMPLE_SHIFT]
    if best_end:
        scratch.left[0], scratch.left[1] = best_weight, best_total
        evaluate_threshold(params, scratch, state, best_weight, 0, best_end)
    elif n_tried and not state.monotonic_sign:
        # The feature has splits, but none that can win. It reports one without gain.
        state.purity = mean * scratch.known[1]
    return n_tried


@jit_inline
def _sum_block_weights(
    samples: NodeSamples, entries: IntArray, start: int, stop: int, is_weighted: bool
) -> tuple[float, float, int]:
    """Return the total weight, class 1 weight and threshold count of the block from `start` to `stop`."""
    added, added_second, n_second, n_thresholds = 0.0, 0.0, 0, 0
    for end in range(start, stop):
        sample, prefetched_sample = (
            entries[end - 1] >> SAMPLE_SHIFT,
            entries[end + PREFETCH_DISTANCE] >> SAMPLE_SHIFT,
        )
        prefetch(samples.labels, prefetched_sample)
        n_thresholds += entries[end] & NEW_VALUE_FLAG
        n_second += samples.labels[sample]
        if is_weighted:
            prefetch(samples.weights, prefetched_sample)
            added += samples.weights[sample]
            added_second += samples.weights[sample] * samples.labels[sample]
    return (
        (added, added_second, n_thresholds)
        if is_weighted
        else (float(stop - start), float(n_second), n_thresholds)
    )


@jit_inline
def _is_bounded_below_best(
    params: BuilderParams, scratch: ScratchBuffers, state: SearchState, first: float, second: float
) -> bool:
    """Return whether no threshold can win while class weights `first` and `second` move to the first branch.

    Purity is convex, so it is maximal when all of one class moves before any of the other.
    """
    for corner in range(4 if state.has_missing else 2):
        for label in range(2):
            left = scratch.left[label] + (0.0 if label != corner & 1 else second if label else first)
            left += scratch.missing[label] if corner >= 2 else 0.0
            class_total = scratch.totals[label] if state.has_missing else scratch.known[label]
            scratch.pair[label], scratch.pair[2 + label] = (
                left * scratch.class_weights[label],
                (class_total - left) * scratch.class_weights[label],
            )
        if call_address(params.purity, (scratch.pair, 2, 2)) > max(state.purity, state.purity_bound):
            return False
    return True


@jit_inline
def evaluate_missing_split(
    params: BuilderParams, scratch: ScratchBuffers, state: SearchState, end: int
) -> None:
    """Evaluate the split of all known values against the missing values."""
    if state.has_missing and params.routing == SEPARATE_CATEGORY and end > 0:
        for label in range(state.width):
            scratch.left[label] = scratch.known[label]
        state.monotonic_sign = 0  # A missing value has no position in the feature's order.
        _evaluate_with_missing(params, scratch, state, state.known_weight, 0, end)
