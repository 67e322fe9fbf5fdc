"""Summing a node's sample weights by class, with their amounts, and by the values of a sorted feature."""

from workbench.base.arrays import FloatArray, IntArray
from workbench.jit.decorators import jit_helper, jit_inline
from workbench.jit.intrinsics import call_address, offset_pointer
from workbench.learning.builder.buffers import (
    MAX_BINS,
    MISSING_FLAG,
    NEW_VALUE_FLAG,
    SAMPLE_SHIFT,
    BuilderParams,
    EncodedFeatures,
    NodeSamples,
    ScratchBuffers,
    SearchState,
)
from workbench.learning.builder.numeric_target import standardize_targets


@jit_inline
def fill_zeros(weights: FloatArray, count: int) -> None:
    for index in range(count):
        weights[index] = 0.0


@jit_inline
def get_row_weight(table: FloatArray, row: int, state: SearchState) -> float:
    """Return the sum of the class weights in `row` of `table`."""
    weight = 0.0
    for label in range(state.n_classes):
        weight += table[row * state.width + label]
    return weight


@jit_inline
def add_sample(
    table_row: FloatArray, samples: NodeSamples, sample: int, scratch: ScratchBuffers, state: SearchState
) -> None:
    table_row[samples.labels[sample]] += samples.weights[sample]
    n_sums = state.width - state.n_classes
    for index in range(n_sums):
        table_row[state.n_classes + index] += scratch.amounts[sample * n_sums + index]


@jit_helper
def sort_by_keys(order: IntArray, count: int, keys: FloatArray) -> None:
    """Fill `order` with the stable ascending argsort of the first `count` keys, by Shell sort."""
    for index in range(count):
        order[index] = index
    gap = 1
    while gap < count // 3:
        gap = 3 * gap + 1
    while gap > 0:
        for index in range(gap, count):
            inserted, position = order[index], index
            while position >= gap:
                other = order[position - gap]
                if keys[other] < keys[inserted] or (keys[other] == keys[inserted] and other < inserted):
                    break
                order[position] = other
                position -= gap
            order[position] = inserted
        gap //= 3


@jit_helper
def initialize_node(
    params: BuilderParams,
    features: EncodedFeatures,
    samples: NodeSamples,
    counts: FloatArray,
    scratch: ScratchBuffers,
    state: SearchState,
) -> None:
    """Record the classes that have weight in `counts`, the amounts, the totals and the unsplit purity.

    `state.gain_unit` is 0 if no split can gain anything.
    """
    n_classes, state.weight, state.cost_weighted_total = 0, 0.0, 0.0
    for label in range(params.n_classes):
        if counts[label] > 0:
            scratch.classes[n_classes] = label
            scratch.totals[n_classes], scratch.class_weights[n_classes] = (
                counts[label],
                features.class_weights[label],
            )
            scratch.pair[n_classes] = counts[label] * features.class_weights[label]
            state.weight += counts[label]
            state.cost_weighted_total += scratch.pair[n_classes]
            n_classes += 1
    state.n_classes, state.width, state.gain_unit = n_classes, n_classes + params.n_sums, 1.0
    if params.n_sums:
        standardize_targets(features, samples, scratch, state)
    for index in range(n_classes, state.width):
        scratch.pair[index], scratch.class_weights[index] = scratch.totals[index], 1.0
    state.unsplit_purity = call_address(params.purity, (scratch.pair, 1, state.width))


@jit_inline
def count_missing_entries(
    samples: NodeSamples, entries: IntArray, scratch: ScratchBuffers, state: SearchState
) -> None:
    fill_zeros(scratch.missing, state.width)
    n_known = state.n_samples
    while n_known > 0 and entries[n_known - 1] & MISSING_FLAG:
        n_known -= 1
        add_sample(scratch.missing, samples, entries[n_known] >> SAMPLE_SHIFT, scratch, state)
    state.n_known = n_known


@jit_helper
def bin_sorted_entries(
    samples: NodeSamples, entries: IntArray, scratch: ScratchBuffers, state: SearchState
) -> None:
    """Fill `scratch.values` from sorted `entries`, in about MAX_BINS bins at most; `scratch.codes` gets their
    offsets.
    """
    width, n_known, n_distinct = state.width, state.n_known, 0
    for index in range(n_known):
        n_distinct += entries[index] & NEW_VALUE_FLAG
    n_values = 0
    for index in range(n_known):
        can_start_bin = n_distinct <= MAX_BINS or index * MAX_BINS >= n_values * n_known
        if index == 0 or (entries[index] & NEW_VALUE_FLAG and can_start_bin):
            fill_zeros(offset_pointer(scratch.values, n_values * width), width)
            scratch.codes[n_values] = index
            n_values += 1
        table_row = offset_pointer(scratch.values, (n_values - 1) * width)
        add_sample(table_row, samples, entries[index] >> SAMPLE_SHIFT, scratch, state)
    scratch.codes[n_values], state.n_values = n_known, n_values
