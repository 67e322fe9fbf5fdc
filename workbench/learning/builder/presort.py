"""Ordering a numeric feature: as rank codes if it has few distinct values, otherwise as a sorted list."""

import numpy as np

from workbench.base.arrays import Array, FloatArray, IntArray
from workbench.jit.decorators import jit_kernel
from workbench.learning.builder.buffers import (
    BINNED,
    MAX_BINS,
    MISSING_FLAG,
    NEW_VALUE_FLAG,
    SAMPLE_SHIFT,
    SORTED,
)

_HASH_BITS = 11
_HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)
_MAX_INT64 = np.iinfo(np.int64).max


def rank_numbers(values: FloatArray) -> tuple[int, IntArray, IntArray]:
    """Return the feature kind, the codes or sorted entries, and a representative row for each bin."""
    codes, first_rows = np.empty(len(values), np.int32), np.empty(MAX_BINS, np.int32)
    bin_rows = np.zeros(MAX_BINS + 1, np.int32)
    slots = np.empty(1 << _HASH_BITS, np.int32)
    n_values = _rank_few_values(values, values.view(np.uint64), slots, first_rows, codes, bin_rows)
    if n_values >= 0:
        return BINNED, codes, bin_rows[: n_values + 1]
    _fill_sorted(values, codes)
    return SORTED, codes, bin_rows[:0]


def _fill_sorted(values: FloatArray, entries: IntArray) -> None:
    """Fill `entries` by sorting keys of leading value bits and row index, avoiding argsort's
    random access.
    """
    row_mask = (1 << len(values).bit_length()) - 1
    keys, unsorted_indices = np.empty(len(values), np.int64), np.empty(len(values), np.int32)
    _fill_keys(values, values.view(np.int64), row_mask, keys)
    keys.sort()
    while count := _fill_entries(values, keys, row_mask, entries, unsorted_indices):
        indices = unsorted_indices[:count]
        tied_keys = keys[indices]
        keys[indices] = tied_keys[values[tied_keys & row_mask].argsort()]


@jit_kernel
def _fill_keys(values: FloatArray, bits: Array, row_mask: int, keys: Array) -> None:
    for row in range(len(values)):
        # Sign and magnitude become two's complement, in which the two zeros are one.
        sign = bits[row] >> 63
        sort_key = _MAX_INT64 if np.isnan(values[row]) else ((bits[row] & _MAX_INT64) ^ sign) - sign
        keys[row] = sort_key & ~row_mask | row


@jit_kernel
def _fill_entries(
    values: FloatArray, keys: Array, row_mask: int, entries: IntArray, unsorted_indices: IntArray
) -> int:
    """Fill `entries`; list misordered values with equal leading bits in `unsorted_indices` and return their
    count.
    """
    count, start, in_order = 0, 0, True
    for index in range(len(keys)):
        row, flags = keys[index] & row_mask, NEW_VALUE_FLAG
        if keys[index] | row_mask == _MAX_INT64:
            flags = MISSING_FLAG
        elif index > start:
            value, previous = values[row], values[keys[index - 1] & row_mask]
            flags, in_order = NEW_VALUE_FLAG * (value != previous), in_order and value >= previous
        entries[index] = row << SAMPLE_SHIFT | flags
        if index + 1 == len(keys) or (keys[index + 1] ^ keys[index]) & ~row_mask:
            for other in range(start, start if in_order else index + 1):
                unsorted_indices[count] = other
                count += 1
            start, in_order = index + 1, True
    return count


@jit_kernel
def _rank_few_values(
    values: FloatArray,
    bits: Array,
    slots: IntArray,
    first_rows: IntArray,
    codes: IntArray,
    bin_rows: IntArray,
) -> int:
    """Fill `codes` with ranks (-1 if missing); return the distinct value count, or -1 above MAX_BINS."""
    n_values = 0
    for index in range(len(slots)):
        slots[index] = -1
    for row in range(len(values)):
        codes[row] = -1
        if np.isnan(values[row]):
            continue
        slot = np.int64((bits[row] * _HASH_FACTOR) >> np.uint64(64 - _HASH_BITS))
        while slots[slot] >= 0 and values[first_rows[slots[slot]]] != values[row]:
            slot = (slot + 1) & ((1 << _HASH_BITS) - 1)
        if slots[slot] < 0:
            if n_values == MAX_BINS:
                return -1
            slots[slot], first_rows[n_values] = n_values, row
            n_values += 1
        codes[row] = slots[slot]
    # The two zeros hash apart, but get one rank here.
    for value in range(n_values):
        rank = 0
        for other in range(n_values):
            rank += values[first_rows[other]] < values[first_rows[value]]
        slots[value + 1], bin_rows[rank + 1] = rank, first_rows[value]
    slots[0] = -1
    for row in range(len(values)):
        codes[row] = slots[codes[row] + 1]
    return n_values
