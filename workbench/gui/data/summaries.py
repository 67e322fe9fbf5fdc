"""Per-column value distributions, counted by class or with the mean of a numeric target."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from workbench.base.arrays import Array
from workbench.base.progress import Progress
from workbench.figures.charts.binning import HistogramBins, compute_bins
from workbench.figures.colours import ValueScale, resolve_class_colours
from workbench.model.formatting import format_count, format_percentage, format_scaled_value
from workbench.objective.regression import make_regression_objective
from workbench.table.column import Column, Role, Table, is_missing
from workbench.table.dataset import Dataset

_MAX_BARS = 20
_UNLABELLED_COLOUR = "#9aa2b1"
# Above these limits, colours are indistinguishable and the value-by-class count table is too large.
_MAX_COLOURS = 40
_MAX_COLOURED_VALUES = 20_000
_MAX_CLASSES_LISTED = 12
# A bar with fewer rows has too noisy a mean to set an end of the colour scale.
_MIN_SCALE_ROWS, _MIN_SCALE_FRACTION = 5, 0.02


@dataclass(frozen=True)
class TargetColouring:
    """The colour scale of the numeric target `name`. `deviation` sets the decimals of its values."""

    name: str
    scale: ValueScale
    deviation: float

    def format_value(self, value: float) -> str:
        return format_scaled_value(value, self.deviation)


@dataclass(frozen=True, eq=False)
class ColumnSummary:
    """`counts` has one row per category or bin, and one column per class plus one for unlabelled rows.

    `bar_indices` are the rows that a histogram shows. For a numeric `target`, `classes` is empty and
    `target_means` has one entry per row, which is NaN where the target is unknown.
    """

    missing_fraction: float
    counts: Array
    bar_indices: Array
    classes: tuple[str, ...]
    bins: HistogramBins | None = None
    low: float = np.nan
    high: float = np.nan
    mean: float = np.nan
    class_colours: dict[str, str] = field(default_factory=dict)
    target_means: Array = field(default_factory=lambda: np.empty(0))
    target: TargetColouring | None = None

    @property
    def bars(self) -> Array:
        return self.counts.take(self.bar_indices, axis=0)

    def get_colours(self, row: int) -> tuple[str, ...]:
        """Return the colour of each column of `counts[row]`."""
        if self.target and np.isfinite(mean := self.target_means[row]):
            return (self.target.scale.get_colour(mean),)
        return (*resolve_class_colours(self), _UNLABELLED_COLOUR)

    def describe_row(self, row: int) -> str:
        text = format_class_counts(self.counts[row], self.classes)
        if self.target and np.isfinite(mean := self.target_means[row]):
            return f"{text}\nMean {self.target.name}: {self.target.format_value(mean)}"
        return text


def get_chart_title(summary: ColumnSummary | None) -> str:
    return "By mean" if summary and summary.target else "By class"


def summarize_table(table: Table, dataset: Dataset | None, progress: Progress) -> list[ColumnSummary]:
    is_regression = dataset is not None and dataset.schema.is_regression
    classes = (
        dataset.schema.classes if dataset and dataset.n_classes <= _MAX_COLOURS and not is_regression else ()
    )
    labels, target_sums = np.full(table.n_rows, len(classes), np.int32), None
    if dataset and classes:
        labels[dataset.table_rows] = dataset.labels
    elif dataset and is_regression:
        amounts = (dataset.weights, dataset.weights * dataset.targets)
        target_sums = np.array([np.bincount(dataset.table_rows, amount, table.n_rows) for amount in amounts])
    summaries = []
    for column in table.columns:
        progress.raise_if_cancelled()
        summaries.append(summarize_column(column, labels, classes, target_sums))
    if dataset and is_regression:
        inputs = [
            summary
            for summary, column in zip(summaries, table.columns, strict=True)
            if column.role is Role.INPUT
        ]
        target = _create_target_colouring(dataset, inputs)
        return [replace(summary, target=target) for summary in summaries]
    return summaries


def summarize_column(
    column: Column, labels: Array, classes: tuple[str, ...], target_sums: Array | None = None
) -> ColumnSummary:
    """`target_sums` has shape (2, rows): each row's weight, and its weight times the numeric target."""
    missing = is_missing(column.values)
    fraction = np.count_nonzero(missing) / max(1, len(missing))
    usable = ~missing if column.schema.is_nominal else np.isfinite(column.values)
    selection = slice(None) if usable.all() else usable
    values, labels = column.values[selection], labels[selection]
    if column.schema.is_nominal:
        if len(column.schema.categories) > _MAX_COLOURED_VALUES:
            labels, classes = np.zeros_like(labels), ()
        indices = values
        counts = _count_by_bin_and_class(indices, len(column.schema.categories), labels, len(classes) + 1)
        most_common = np.sort(np.argsort(-counts.sum(axis=1), kind="stable")[:_MAX_BARS])
        summary = ColumnSummary(fraction, counts, most_common, classes)
    elif len(values) == 0:
        return ColumnSummary(fraction, np.zeros((0, len(classes) + 1)), np.arange(0), classes)
    else:
        low, high = float(values.min()), float(values.max())
        bins = compute_bins(values, low, high, _MAX_BARS)
        indices = bins.find_bin_indices(values)
        counts = _count_by_bin_and_class(indices, len(bins), labels, len(classes) + 1)
        with np.errstate(over="ignore", invalid="ignore"):
            mean = float(values.mean())
        summary = ColumnSummary(fraction, counts, np.arange(len(bins)), classes, bins, low, high, mean)
    if target_sums is None:
        return summary
    weights, sums = (np.bincount(indices, amounts[selection], len(counts)) for amounts in target_sums)
    return replace(summary, target_means=sums / np.where(weights > 0, weights, np.nan))


def _create_target_colouring(dataset: Dataset, inputs: Sequence[ColumnSummary]) -> TargetColouring:
    """Span the target means of the larger bars of `inputs` or, if they are all equal, the target's range."""
    means = [np.empty(0)]
    for summary in inputs:
        sizes = summary.counts.sum(axis=1)
        means.append(summary.target_means[sizes >= max(_MIN_SCALE_ROWS, _MIN_SCALE_FRACTION * sizes.sum())])
    values = np.unique(np.concatenate(means))
    values = values[np.isfinite(values)]
    values = values if len(values) > 1 else dataset.targets
    scale = ValueScale(float(values.min()), float(values.max()))
    return TargetColouring(dataset.schema.target, scale, make_regression_objective(dataset.targets).scale)


def format_class_counts(counts: Array, classes: Sequence[str]) -> str:
    """Format one line for each of the most frequent classes, since a small fraction cannot be read from a
    bar.
    """
    labelled_counts = counts[: len(classes)]
    most_common = np.argsort(-labelled_counts, kind="stable")[
        : min(np.count_nonzero(labelled_counts), _MAX_CLASSES_LISTED)
    ]
    lines = [
        f"{classes[label]}: {format_count(labelled_counts[label], 'row')}, "
        f"{format_percentage(labelled_counts[label] / labelled_counts.sum())}"
        for label in most_common
    ]
    return "\n".join(lines) or format_count(counts.sum(), "row")


def _count_by_bin_and_class(bins: Array, n_bins: int, labels: Array, n_labels: int) -> Array:
    return np.bincount(bins * n_labels + labels, minlength=n_bins * n_labels).reshape(n_bins, n_labels)
