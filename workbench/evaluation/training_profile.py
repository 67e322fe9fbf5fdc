"""Histograms of a model's training rows, against which scored rows are checked for drift.

A profile is saved in copies without rows, so it holds no cell: a bin edge is a round number that differs from
every training value, and only common categories are named.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from workbench.base.arrays import Array, FloatArray, IntArray
from workbench.base.errors import WorkbenchError
from workbench.learning.splitters import compute_group_indices
from workbench.model.rules import Model, RuleList
from workbench.table.column import SECONDS_PER_DAY, ColumnSchema, ColumnType
from workbench.table.dataset import Dataset

_MAX_NUMERIC_BIN_COUNT = 10
_MIN_NUMERIC_BIN_ROWS = 5
# Leaves are fitted to the training rows, so smaller ones' fractions change on new rows even without drift.
_MIN_LEAF_BIN_ROWS, _MAX_LEAF_BIN_COUNT = 20, 100
# An edge may move past this fraction of the rows to reach a round number.
_EDGE_TOLERANCE = 0.02
_MAX_EDGE_DIGITS = 12


@dataclass(frozen=True, eq=False)
class Histogram:
    """The training rows of the column `name` by bin. The last of `counts` is for missing cells.

    Bin i holds `categories[i]`, or the numbers up to `edges[i]`; the bin after these holds all other values.
    `design_effect` is the factor by which rows that share a group inflate the variance of `counts`.
    """

    name: str
    edges: FloatArray
    categories: tuple[str, ...]
    counts: FloatArray
    design_effect: float = 1.0

    def __post_init__(self) -> None:
        has_valid_shape = self.edges.ndim == 1 and self.counts.shape == (
            len(self.edges) + len(self.categories) + 2,
        )
        if not (has_valid_shape and self.counts.min() >= 0 < self.counts.sum() and self.design_effect >= 1):
            raise WorkbenchError(f'The training counts of "{self.name}" do not match its bins.')


@dataclass(frozen=True, eq=False)
class TrainingProfile:
    """A histogram of each split column, and one of the leaf numbers in which small leaves share a bin."""

    columns: tuple[Histogram, ...]
    leaves: Histogram

    def get_column(self, name: str) -> Histogram | None:
        return next((histogram for histogram in self.columns if histogram.name == name), None)


def build_training_profile(
    model: Model, dataset: Dataset, columns: Iterable[int], min_category_count: int, groups: Array | None
) -> TrainingProfile:
    """Return the profile of the input `columns` of `dataset`, and of the leaves of `model`.

    A category needs `min_category_count` rows for a bin of its own. `groups` is each row's group value.
    """
    group_indices = None if groups is None else compute_group_indices(groups)

    def build_histogram(name: str, edges: FloatArray, categories: tuple[str, ...], bins: Array) -> Histogram:
        counts = np.bincount(bins, minlength=len(edges) + len(categories) + 2).astype(float)
        design_effect = 1.0 if group_indices is None else _estimate_design_effect(bins, counts, group_indices)
        return Histogram(name, edges, categories, counts, design_effect)

    histograms = []
    for column in columns:
        schema, values = dataset.schema.inputs[column], dataset.features[column]
        edges, categories = np.empty(0), tuple[str, ...]()
        if schema.is_nominal:
            common_codes = np.flatnonzero(np.bincount(values + 1)[1:] >= min_category_count)
            categories = tuple(schema.categories[code] for code in common_codes.tolist())
        else:
            edges = _choose_edges(values, SECONDS_PER_DAY if schema.column_type is ColumnType.DATE else 1)
        bins = assign_bins(schema, values, edges, categories)
        histograms.append(build_histogram(schema.name, edges, categories, bins))
    leaf_numbers = find_first_leaf_numbers(model)[model.predict(dataset.features).leaf_indices]
    leaf_counts = np.bincount(leaf_numbers)
    min_count = max(_MIN_LEAF_BIN_ROWS, dataset.n_rows / _MAX_LEAF_BIN_COUNT)
    edges = _drop_edges_of_small_bins(
        np.arange(0.5, len(leaf_counts) - 1, dtype=np.float64), leaf_counts, min_count
    )
    return TrainingProfile(
        tuple(histograms), build_histogram("", edges, (), edges.searchsorted(leaf_numbers))
    )


def assign_bins(schema: ColumnSchema, values: Array, edges: FloatArray, categories: tuple[str, ...]) -> Array:
    """Return the index in `Histogram.counts` of each of `values`, which are in the codes of `schema`."""
    other_bin = len(edges) + len(categories)
    if not schema.is_nominal:
        return np.where(np.isnan(values), other_bin + 1, edges.searchsorted(values))
    bins = {category: index for index, category in enumerate(categories)}
    # UNSEEN and MISSING index the last two entries.
    lookup = [*(bins.get(category, other_bin) for category in schema.categories), other_bin, other_bin + 1]
    return np.array(lookup, np.int32).take(values)


def find_first_leaf_numbers(model: Model) -> IntArray:
    """Return, by node or rule, its leaf number or, for an internal node, that of its leftmost leaf."""
    numbers = model.leaf_numbers.copy()
    if not isinstance(model, RuleList):
        for level in reversed(model.nodes.levels):
            internal_nodes = level.start + np.flatnonzero(model.nodes.n_children[level])
            numbers[internal_nodes] = numbers[model.nodes.first_child[internal_nodes]]
    return numbers


def _choose_edges(values: FloatArray, unit: float) -> FloatArray:
    """Return edges near the quantiles of `values` that are round multiples of `unit` and equal no value."""
    values = np.sort(values[np.isfinite(values)]) / unit
    boundaries = np.flatnonzero(values[1:] > values[:-1]) + 1
    if not len(boundaries):
        return np.empty(0)
    targets = np.linspace(0, len(values), _MAX_NUMERIC_BIN_COUNT + 1)[1:-1]
    nearest = np.searchsorted((boundaries[1:] + boundaries[:-1]) / 2, targets)
    margin = int(_EDGE_TOLERANCE * len(values)) + 1
    candidates = (
        _find_round_number(values, values[max(index - margin, 0)], values[: index + margin][-1])
        for index in np.unique(boundaries[nearest]).tolist()
    )
    edges = np.unique([edge for edge in candidates if edge is not None])
    counts = np.diff(values.searchsorted(edges), prepend=0, append=len(values))
    return _drop_edges_of_small_bins(edges, counts, _MIN_NUMERIC_BIN_ROWS) * unit


def _find_round_number(sorted_values: FloatArray, low: float, high: float) -> float | None:
    """Return a number of few digits between `low` and `high` that is not in `sorted_values`."""
    middle = float(low / 2 + high / 2)
    first_digit = -math.floor(math.log10(max(high / 2 - low / 2, np.finfo(float).tiny))) - 1
    for digit_count in range(first_digit, first_digit + _MAX_EDGE_DIGITS):
        step = 10.0 ** min(-digit_count, 300)
        for offset in (0, step, -step, 5 * step):
            number = round(middle + offset, digit_count)
            if low < number < high and sorted_values[sorted_values.searchsorted(number)] != number:
                return number
    return None


def _drop_edges_of_small_bins(edges: FloatArray, counts: Array, min_count: float) -> FloatArray:
    """Merge adjacent bins until each has `min_count` rows. `counts` has one entry more than `edges`."""
    cumulative_counts, kept_indices, merged_count = counts.cumsum(), [], 0
    while (index := int(cumulative_counts.searchsorted(merged_count + min_count))) < len(edges):
        merged_count = cumulative_counts[index]
        if cumulative_counts[-1] - merged_count >= min_count:
            kept_indices.append(index)
    return edges[np.array(kept_indices, np.intp)]


def _estimate_design_effect(bins: Array, counts: FloatArray, group_indices: Array) -> float:
    """Return Rao and Scott's mean design effect of the bin fractions, with each group as one cluster."""
    group_sizes = np.bincount(group_indices)
    cells, cell_counts = np.unique(group_indices.astype(np.int64) * len(counts) + bins, return_counts=True)
    cell_bins = cells % len(counts)
    # The sum over groups and bins of (count - size * p)² / (rows * p), expanded to skip empty cells.
    squared_sizes = float(np.square(group_sizes, dtype=float).sum())
    residual_sum = float(
        (np.square(cell_counts, dtype=float) / counts[cell_bins]).sum()
    ) - squared_sizes / len(bins)
    degrees_of_freedom = (np.count_nonzero(counts) - 1) * (1 - squared_sizes / len(bins) ** 2)
    return max(1.0, residual_sum / degrees_of_freedom) if degrees_of_freedom > 0 else 1.0
