"""Class weights and sums per bin for the current node.

A node's largest child can reuse its histogram by subtracting the other children's samples. That histogram
stays on a stack while those children, which are grown first, use the next one.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from workbench.base.arrays import Array, FloatArray
from workbench.jit.decorators import jit_helper, jit_inline
from workbench.jit.intrinsics import load_uint32, offset_pointer
from workbench.learning.builder.buffers import (
    BuilderParams,
    EncodedFeatures,
    NodeSamples,
    ScratchBuffers,
    SearchState,
)
from workbench.learning.builder.class_counts import fill_zeros

# Fewer than 2**31 samples of at most this weight sum to less than 2**53.
_MAX_EXACT_WEIGHT = 2.0**22


@jit_inline
def read_code(codes: Array, index: int, width: int) -> int:
    return load_uint32(codes, index * width) & ((1 << 8 * width) - 1)


@jit_inline
def _get_histogram(
    params: BuilderParams, scratch: ScratchBuffers, state: SearchState
) -> tuple[FloatArray, Array]:
    return (
        offset_pointer(
            scratch.histograms, state.histogram * params.n_bins * (params.n_classes + params.n_sums)
        ),
        offset_pointer(scratch.occupancy, state.histogram * ((params.n_bins >> 6) + 1)),
    )


@jit_helper
def fill_histogram(
    params: BuilderParams,
    features: EncodedFeatures,
    samples: NodeSamples,
    scratch: ScratchBuffers,
    state: SearchState,
) -> None:
    table, occupancy = _get_histogram(params, scratch, state)
    width, n_binned, code_bytes = state.width, params.n_binned, params.code_bytes
    n_classes, n_sums = state.n_classes, params.n_sums
    all_codes, first_bin = features.codes, features.slot_first_bin
    # A large node fills most bins, so marking all as occupied is faster.
    is_large = state.n_samples * n_binned > 2 * params.n_bins
    for word in range((params.n_bins >> 6) + 1):
        occupancy[word] = -1 if is_large else 0
    # Row by row, so that one fetch serves every column and no sum waits for the one before.
    for sample in range(state.n_samples if n_binned else 0):
        codes, weight = (
            offset_pointer(all_codes, samples.rows[sample] * n_binned * code_bytes),
            samples.weights[sample],
        )
        class_bins = offset_pointer(table, samples.labels[sample])
        for slot in range(n_binned):
            bin_index = first_bin[slot] + read_code(codes, slot, code_bytes)
            class_bins[bin_index * width] += weight
            if not is_large:
                occupancy[bin_index >> 6] |= 1 << (bin_index & 63)
        for index in range(n_sums):
            sum_bins, amount = (
                offset_pointer(table, n_classes + index),
                scratch.amounts[sample * n_sums + index],
            )
            for slot in range(n_binned):
                sum_bins[(first_bin[slot] + read_code(codes, slot, code_bytes)) * width] += amount


@jit_inline
def subtract_sibling_histograms(
    params: BuilderParams,
    features: EncodedFeatures,
    samples: NodeSamples,
    largest_child: int,
    scratch: ScratchBuffers,
    state: SearchState,
) -> bool:
    """Convert the node's histogram in place to that of branch `largest_child`.

    Return False, leaving it unchanged, if subtraction would be inexact or slower than filling a new
    histogram.
    """
    n_classes, n_binned, width = state.n_classes, params.n_binned, params.code_bytes
    if (
        params.n_sums
        or state.n_fractional
        or 2 * scratch.child_sizes[largest_child] <= state.n_samples
        or n_binned == 0
    ):
        return False
    for label in range(n_classes):
        if scratch.child_counts[largest_child * n_classes + label] == 0:
            return False
    # Sums of integer weights are exact, so a bin that loses all its samples becomes exactly 0.
    for sample in range(state.n_samples if state.is_weighted else 0):
        if samples.weights[sample] != np.uint32(min(samples.weights[sample], _MAX_EXACT_WEIGHT)):
            return False
    table, first_bin, assignments = (
        _get_histogram(params, scratch, state)[0],
        features.slot_first_bin,
        scratch.assignments,
    )
    for sample in range(state.n_samples):
        if assignments[2 * sample] != largest_child:
            codes = offset_pointer(features.codes, samples.rows[sample] * n_binned * width)
            class_bins, weight = offset_pointer(table, samples.labels[sample]), samples.weights[sample]
            for slot in range(n_binned):
                class_bins[(first_bin[slot] + read_code(codes, slot, width)) * n_classes] -= weight
    return True


@jit_helper
def clear_histogram(params: BuilderParams, scratch: ScratchBuffers, state: SearchState) -> None:
    table, occupancy = _get_histogram(params, scratch, state)
    for word in range((params.n_bins + 63) >> 6):
        if occupancy[word]:
            n_bins = min(64, params.n_bins - 64 * word)
            fill_zeros(offset_pointer(table, 64 * word * state.width), n_bins * state.width)


@jit_inline
def gather_bin_counts(
    params: BuilderParams, features: EncodedFeatures, column: int, scratch: ScratchBuffers, state: SearchState
) -> None:
    """Fill `scratch.missing`, `scratch.codes` and `scratch.values` for `column`; unmark its empty bins."""
    table, occupancy = _get_histogram(params, scratch, state)
    n_classes, width = state.n_classes, state.width
    n_values, codes, values = 0, scratch.codes, scratch.values
    first, end = features.first_bin[column] + 1, features.first_bin[column + 1]
    for word in range(first >> 6, (end + 63) >> 6):
        remaining_bits, empty_bits = _mask_bit_range(occupancy[word], first - 64 * word, end - 64 * word), 0
        while remaining_bits:
            bin_index, weight = 64 * word + trailing_zeros(remaining_bits), 0.0
            for index in range(width):
                entry = table[bin_index * width + index]
                values[n_values * width + index] = entry
                weight += entry if index < n_classes else 0.0
            codes[n_values] = bin_index - first
            n_values += weight > 0
            empty_bits |= np.int64(weight == 0) << (bin_index & 63)
            remaining_bits &= remaining_bits - 1
        occupancy[word] ^= empty_bits
    state.n_values = n_values
    for index in range(width):
        scratch.missing[index] = table[(first - 1) * width + index]


@jit_inline
def _mask_bit_range(occupancy: int, first: int, end: int) -> int:
    """Keep only the bits from `first` up to `end`, either of which may lie outside the word."""
    occupancy &= -1 << max(first, 0)
    return occupancy if end >= 64 else occupancy & ~(-1 << end)
