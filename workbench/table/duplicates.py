"""Identical rows that chance does not explain, within a table or between a test and a training table."""

from collections.abc import Sequence

import numpy as np

from workbench.base.arrays import Array, BoolArray, FloatArray, IntArray
from workbench.table.column import is_missing

_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
# A row's expected match count is n * (the product of the frequencies of its values). Below this, a match
# is a copy.
_MAX_EXPECTED_MATCHES = 0.001
# Pairs of a higher limit and a ratio. Narrow tables never reach the limit above, so a higher one applies
# if the rows below it have that many times the expected matches, plus _MIN_EXCESS_MATCHES.
_RELAXED_LIMITS = ((0.05, 10), (0.25, 4))
_MIN_EXCESS_MATCHES = 5
# If the median distinct row is more frequent, the table has few combinations, however many columns.
_MAX_MEDIAN_MULTIPLICITY = 10
_MIN_COPY_COUNT = 3
_MAX_CHANCE_MATCH_RATE = 0.025


def hash_rows(features: Sequence[Array], row_count: int) -> Array:
    """Return a 64-bit digest of each of the `row_count` rows of `features`."""
    digests = np.zeros(row_count, np.uint64)
    for values in features:
        digests ^= _get_bit_patterns(values)
        digests ^= digests >> np.uint64(32)
        digests *= _HASH_MULTIPLIER
        digests ^= digests >> np.uint64(29)
    return digests


def find_duplicate_groups(features: Sequence[Array], digests: Array, strata: IntArray) -> IntArray | None:
    """Return a group index for each row that has copies and -1 for the others, or None if few have any.

    `digests` is the result of `hash_rows`. Copies are few if, in each of the `strata`, they are too few to
    move a score by half its standard error.
    """
    sorted_digests = np.sort(digests)
    if not features or np.count_nonzero(sorted_digests[1:] == sorted_digests[:-1]) < _MIN_COPY_COUNT:
        return None
    distinct_indices = np.unique(digests, return_inverse=True)[1].astype(np.int32)
    multiplicities = np.bincount(distinct_indices)
    if np.median(multiplicities) > _MAX_MEDIAN_MULTIPLICITY:
        return None
    row_multiplicities = multiplicities[distinct_indices]
    expected_matches = _compute_expected_matches(features, features)
    is_copied = _select_improbable_matches(row_multiplicities > 1, expected_matches)
    copy_counts = np.bincount(strata, is_copied * (1 - 1 / row_multiplicities))
    thresholds = np.maximum(np.sqrt(np.bincount(strata)) / 4, _MIN_COPY_COUNT - 1e-6)
    return np.where(is_copied, distinct_indices, -1) if (copy_counts >= thresholds).any() else None


def find_copied_rows(
    features: Sequence[Array], digests: Array, training_features: Sequence[Array], training_digests: Array
) -> BoolArray:
    """Return, for each row of `features`, whether it equals a training row beyond chance."""
    has_match = np.isin(digests, training_digests)
    if not features or not has_match.any():
        return np.zeros_like(has_match)
    if np.median(np.unique(training_digests, return_counts=True)[1]) > _MAX_MEDIAN_MULTIPLICITY:
        return np.zeros_like(has_match)
    return _select_improbable_matches(has_match, _compute_expected_matches(features, training_features))


def find_distinctive_rows(features: Sequence[Array], digests: Array) -> BoolArray:
    """Return, for each row of `features`, whether a new row is unlikely to equal it by chance."""
    if not features:
        return np.zeros(len(digests), bool)
    sorted_digests = np.sort(digests)
    # Good-Turing: a new row matches about as often as the given rows match each other.
    if np.count_nonzero(sorted_digests[1:] == sorted_digests[:-1]) < _MAX_CHANCE_MATCH_RATE * len(digests):
        return np.ones(len(digests), bool)
    return _compute_expected_matches(features, features) < _RELAXED_LIMITS[-1][0]


def merge_groups(first: Array, second: Array) -> IntArray:
    """Return a group index for each row, shared by rows that a chain of equal, known values connects."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    edges = []
    for values in (first, second):
        rows = np.flatnonzero(~is_missing(values))
        _, first_indices, inverse = np.unique(values[rows], return_index=True, return_inverse=True)
        edges.append(np.array([rows, rows[first_indices][inverse]]))
    sources, targets = np.hstack(edges)
    graph = coo_array((np.ones(len(sources)), (sources, targets)), shape=(len(first),) * 2)
    components: IntArray = connected_components(graph, directed=False)[1]
    return components


def _select_improbable_matches(has_match: BoolArray, expected_matches: FloatArray) -> BoolArray:
    limit = _MAX_EXPECTED_MATCHES
    for relaxed_limit, ratio in _RELAXED_LIMITS:
        is_in_range = (expected_matches >= limit) & (expected_matches < relaxed_limit)
        min_matches = ratio * expected_matches[is_in_range].sum() + _MIN_EXCESS_MATCHES
        if np.count_nonzero(has_match & is_in_range) >= min_matches:
            limit = relaxed_limit
    return has_match & (expected_matches < limit)


def _compute_expected_matches(features: Sequence[Array], reference_features: Sequence[Array]) -> FloatArray:
    """Return how many reference rows would equal each row of `features` if columns were independent."""
    total = len(reference_features[0])
    expected_matches = np.full(len(features[0]), float(total))
    for values, reference in zip(features, reference_features, strict=True):
        both = reference if values is reference else np.concatenate([reference, values])
        codes = np.unique(both, return_inverse=True)[1] if both.dtype.kind == "f" else both - both.min()
        frequencies = np.bincount(codes[: len(reference)], minlength=int(codes.max()) + 1) / total
        expected_matches *= frequencies[codes[-len(values) :]]
        if expected_matches.max() < _MAX_EXPECTED_MATCHES:
            break
    return expected_matches


def _get_bit_patterns(values: Array) -> Array:
    if values.dtype.kind == "f":
        # Neither zero nor NaN has only one bit pattern.
        return np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64)
    return values.view(np.uint32)
