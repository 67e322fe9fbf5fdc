"""Bitset evaluation of many conditions on many rows, 64 rows per machine word.

A condition's value changes at a few thresholds of its column. The rows that satisfy it are therefore the XOR
of some bitsets, each marking the rows above one threshold, and conditions share those bitsets.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from workbench.base.arrays import Array, BoolArray, FeatureArrays, FloatArray, IntArray
from workbench.base.progress import Progress
from workbench.base.threads import map_parallel
from workbench.jit.decorators import jit_inline, jit_vectorized_kernel
from workbench.model.nodes import compute_offsets, concatenate_ranges
from workbench.model.routing import gather_block
from workbench.model.split import Condition
from workbench.table.column import MISSING

NO_RULE = -1
_BLOCK_ROWS = 4096


class ConditionTerms(NamedTuple):
    """Conditions as XOR terms, in any order.

    A NaN threshold selects the rows with a missing numeric value.
    """

    condition_indices: Array
    columns: Array
    thresholds: FloatArray
    negated: BoolArray  # Per condition: whether it holds when no term does.


class BitsetLayout(NamedTuple):
    thresholds: FloatArray  # Per bitset: grouped by column, ascending, NaN last.
    column_ends: IntArray
    first_term: IntArray  # Offset per condition, plus the end offset.
    term_bitsets: IntArray
    negated: BoolArray


class Conjunctions(NamedTuple):
    """Rules, stored as the concatenated indices of their conditions."""

    lengths: IntArray
    conditions: IntArray

    def take(self, rules: Array) -> "Conjunctions":
        lengths = self.lengths[rules]
        return Conjunctions(
            lengths, self.conditions[concatenate_ranges(compute_offsets(self.lengths)[rules], lengths)]
        )


def build_terms(conditions: Sequence[Condition]) -> ConditionTerms:
    thresholds: list[float] = []
    n_terms, negated = [], []
    for condition in conditions:
        first_term, lowest_matches = len(thresholds), False
        if condition.codes is not None:
            for code in {*condition.codes, MISSING} if condition.missing else set(condition.codes):
                thresholds += (code - 1, code)
        else:
            lowest_matches = (condition.above is None) != condition.outside
            bounds = [bound for bound in (condition.above, condition.up_to) if bound is not None]
            if len(bounds) < 2 or bounds[0] < bounds[1]:
                thresholds += bounds
            if lowest_matches != condition.missing:
                thresholds.append(math.nan)
        n_terms.append(len(thresholds) - first_term)
        negated.append(lowest_matches)
    condition_indices = np.repeat(np.arange(len(conditions)), np.array(n_terms, int))
    columns = np.array([condition.column for condition in conditions], int)
    return ConditionTerms(
        condition_indices, columns[condition_indices], np.array(thresholds, float), np.array(negated, bool)
    )


def build_bitset_layout(terms: ConditionTerms, requested: Array) -> tuple[BitsetLayout, list[int]]:
    """Return the bitset layout for the condition indices `requested`, and the columns that it reads."""
    is_requested = np.zeros(len(terms.negated), bool)
    is_requested[requested] = True
    condition_indices, columns, thresholds = (
        array[is_requested[terms.condition_indices]] for array in terms[:3]
    )
    values, ranks = np.unique(thresholds, return_inverse=True)
    keys, term_bitsets = np.unique(columns.astype(np.int64) * len(values) + ranks, return_inverse=True)
    bitset_columns, bitset_ranks = np.divmod(keys, max(len(values), 1))
    used, n_bitsets = np.unique(bitset_columns, return_counts=True)
    first_term = np.append(0, np.cumsum(np.bincount(condition_indices, minlength=len(is_requested))))
    by_condition = term_bitsets[np.argsort(condition_indices, kind="stable")]
    ends, term_offsets, sorted_bitsets = (
        array.astype(np.int32) for array in (np.cumsum(n_bitsets), first_term, by_condition)
    )
    return BitsetLayout(
        values[bitset_ranks], ends, term_offsets, sorted_bitsets, terms.negated
    ), used.tolist()


def compute_bitsets(
    layout: BitsetLayout, columns: list[int], features: FeatureArrays, rows: IntArray
) -> Array:
    bits = np.zeros((len(layout.thresholds), -(-len(rows) // 64)), np.uint64)
    _fill_bitsets(
        layout,
        gather_block(features, columns, rows.astype(np.intp), len(rows)),
        bits,
        np.empty(64, np.uint64),
    )
    return bits


def find_first_matches(
    terms: ConditionTerms,
    rules: Conjunctions,
    features: FeatureArrays,
    rows: IntArray,
    match_count: int = 1,
    progress: Progress | None = None,
) -> IntArray:
    """Return the first `match_count` (1 or 2) rules that each row satisfies, or NO_RULE, with shape
    (match_count, rows).
    """
    is_used = np.bincount(rules.conditions, minlength=len(terms.negated)) > 0
    used = np.flatnonzero(is_used).astype(np.int32)
    renumbered = Conjunctions(rules.lengths, (np.cumsum(is_used, dtype=np.int32) - 1)[rules.conditions])
    layout, columns = build_bitset_layout(terms, used)
    stop_flag = (progress or Progress()).stop_flag

    def match_block(start: int) -> IntArray:
        if progress:
            progress.raise_if_cancelled()
        block_rows = rows[start : start + _BLOCK_ROWS]
        bits = compute_bitsets(layout, columns, features, block_rows)
        rule_indices = np.full((match_count, 64 * bits.shape[1]), NO_RULE, np.int32)
        matches = np.empty((len(used), bits.shape[1]), np.uint64)
        _match_rules(
            layout,
            bits,
            used,
            matches,
            renumbered,
            rule_indices,
            np.zeros((3, bits.shape[1]), np.uint64),
            stop_flag,
        )
        return rule_indices[:, : len(block_rows)]

    return np.hstack(list(map_parallel(match_block, range(0, max(len(rows), 1), _BLOCK_ROWS))))


@jit_inline
def fill_with_matches(layout: BitsetLayout, bits: Array, condition: int, matches: Array) -> None:
    initial_word = ~np.uint64(0) if layout.negated[condition] else np.uint64(0)
    for word in range(len(matches)):
        matches[word] = initial_word
    for term in range(layout.first_term[condition], layout.first_term[condition + 1]):
        bitset = bits[layout.term_bitsets[term]]
        for word in range(len(matches)):
            matches[word] ^= bitset[word]


@jit_inline
def count_bits(word: np.uint64) -> int:
    """Return the population count of `word`. LLVM compiles this idiom to one instruction."""
    word -= (word >> np.uint64(1)) & np.uint64(0x5555555555555555)
    word = (word & np.uint64(0x3333333333333333)) + ((word >> np.uint64(2)) & np.uint64(0x3333333333333333))
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56))  # type: ignore[return-value]


@jit_vectorized_kernel
def _fill_bitsets(layout: BitsetLayout, block: FloatArray, bits: Array, positions: Array) -> None:
    first = np.int64(0)
    for slot in range(len(block)):
        end = np.int64(layout.column_ends[slot])
        numbers_end = end - 1 if np.isnan(layout.thresholds[end - 1]) else end
        for word in range(bits.shape[1]):
            # The 64 rows of a word are bisected in lockstep, so consecutive steps have no data dependency.
            values, length = block[slot, 64 * word : 64 * word + 64], numbers_end - first
            for row in range(len(values)):
                positions[row] = first
            while length > 1:
                half = np.uint64(length >> 1)
                for row in range(len(values)):
                    positions[row] += half * np.uint64(layout.thresholds[positions[row] + half] < values[row])
                length -= length >> 1
            for row in range(len(values)):
                bitset_index, marked = positions[row], layout.thresholds[positions[row]] < values[row]
                if np.isnan(values[row]):
                    bitset_index, marked = np.uint64(end - 1), numbers_end < end
                bits[bitset_index, word] |= np.uint64(marked) << np.uint64(row)
        # So far a row is marked only at the highest threshold below its value.
        for lower in range(numbers_end - 2, first - 1, -1):
            for word in range(bits.shape[1]):
                bits[lower, word] |= bits[lower + 1, word]
        first = end


@jit_vectorized_kernel
def _match_rules(
    layout: BitsetLayout, bits: Array, conditions: IntArray, matches: Array, rules: Conjunctions,
    rule_indices: IntArray,
    scratch: Array, stop_flag: Array,
) -> None:  # fmt: skip
    """Write each row's first matching rules to `rule_indices`.

    `rules` holds indices into `conditions`. `scratch` marks the rows with at least one match, and with two.
    """
    for index in range(len(conditions)):
        fill_with_matches(layout, bits, conditions[index], matches[index])
    done, satisfied, end = scratch[len(rule_indices) - 1], scratch[2], 0
    for rule in range(len(rules.lengths)):
        start, end, any_row = end, end + rules.lengths[rule], np.uint64(1)
        for word in range(len(satisfied)):
            satisfied[word] = ~done[word]
        for index in rules.conditions[start:end]:
            any_row, bitset = np.uint64(0), matches[index]
            for word in range(len(satisfied)):
                satisfied[word] &= bitset[word]
                any_row |= satisfied[word]
        if stop_flag[0]:
            return
        for word in range(len(satisfied) if any_row else 0):
            remaining = satisfied[word]
            if remaining:
                scratch[1, word] |= scratch[0, word] & remaining
                scratch[0, word] |= remaining
            while remaining:
                row = 64 * word + np.int64(trailing_zeros(remaining))
                rule_indices[0 if rule_indices[0, row] == NO_RULE else 1, row] = rule
                remaining &= remaining - np.uint64(1)
