"""Aggregates of held-out residuals, for the charts of a regression model."""

import numpy as np

from workbench.base.arrays import Array, FloatArray, IntArray
from workbench.evaluation.intervals import SamplingDesign, compute_difference_interval
from workbench.evaluation.metrics import sample_rows
from workbench.evaluation.results import Estimate, ResidualSummary
from workbench.evaluation.splits import create_sampling_design, partition_rows
from workbench.table.dataset import Dataset

_MAX_BIN_COUNT, _MIN_BIN_SIZE = 15, 20
_MAX_HISTOGRAM_BIN_COUNT = 40
# The histogram leaves out this fraction of the weight at each end, so that outliers do not compress it.
_HISTOGRAM_TAIL_FRACTION = 0.005
_MAX_SAMPLE_SIZE = 2000


def summarize_residuals(
    dataset: Dataset, rows: IntArray, predictions: FloatArray, range_coverage: float | None
) -> ResidualSummary:
    targets, weights = dataset.targets[rows], dataset.weights[rows]
    residuals, bins = targets - predictions, _assign_bins(predictions)
    totals = np.bincount(bins, weights)
    order = np.argsort(residuals)
    sorted_residuals, sorted_weights, sorted_bins = residuals[order], weights[order], bins[order]
    masks = (sorted_bins == index for index in range(len(totals)))
    quantiles = np.array(
        [_compute_quantiles(sorted_residuals[mask], sorted_weights[mask], 0.1, 0.9) for mask in masks]
    )
    edges = _choose_histogram_edges(sorted_residuals, sorted_weights)
    bias = estimate_bias(
        dataset, rows, predictions, partition_rows(dataset, rows), create_sampling_design(dataset, rows, 1)
    )
    # The stable sort merges the two sorted runs of the absolute values in linear time.
    absolute_order = np.argsort(np.abs(sorted_residuals), kind="stable")
    (median_error,) = _compute_quantiles(
        np.abs(sorted_residuals)[absolute_order], sorted_weights[absolute_order], 0.5
    )
    sample = sample_rows(np.arange(len(rows), dtype=np.int32), _MAX_SAMPLE_SIZE)
    return ResidualSummary(
        np.bincount(bins).astype(np.float64),
        np.bincount(bins, weights * predictions) / totals,
        np.bincount(bins, weights * residuals) / totals,
        quantiles[:, 0],
        quantiles[:, 1],
        edges,
        np.histogram(residuals, edges, weights=weights)[0] / weights.sum(),
        bias,
        float(median_error),
        range_coverage,
        np.column_stack([predictions[sample], targets[sample]]),
    )


def estimate_bias(
    dataset: Dataset, rows: IntArray, predictions: Array, parts: IntArray, sampling: SamplingDesign
) -> Estimate:
    """Estimate the mean residual of `rows`, from its variation between their independent `parts`."""
    weights = dataset.weights[rows]
    totals = np.bincount(parts, weights).astype(np.float64)
    means = np.bincount(parts, weights * (dataset.targets[rows] - predictions)) / totals
    return compute_difference_interval(means, totals, sampling, 0.0)


def _assign_bins(predictions: FloatArray) -> Array:
    """Return bin indices by ascending prediction. Ties share a bin, and only a sole bin can be small."""
    sorted_predictions, row_count = np.sort(predictions), len(predictions)
    bin_size = max(_MIN_BIN_SIZE, row_count // _MAX_BIN_COUNT)
    upper_bounds, end = [], 0
    while end + bin_size <= row_count:
        upper_bounds.append(sorted_predictions[end + bin_size - 1])
        end = int(np.searchsorted(sorted_predictions, upper_bounds[-1], "right"))
    return np.searchsorted(upper_bounds[:-1], predictions)


def _compute_quantiles(sorted_values: FloatArray, weights: FloatArray, *levels: float) -> FloatArray:
    cumulative_weights = np.cumsum(weights)
    indices: Array = np.searchsorted(cumulative_weights, np.array(levels) * cumulative_weights[-1])
    return sorted_values[indices]


def _choose_histogram_edges(sorted_residuals: FloatArray, weights: FloatArray) -> FloatArray:
    """Return evenly spaced edges, with one bin centered on 0. The width is rounded to one digit."""
    tail_fraction = min(0.25, max(_HISTOGRAM_TAIL_FRACTION, 1.5 / len(weights)))
    low, high = _compute_quantiles(sorted_residuals, weights, tail_fraction, 1 - tail_fraction)
    bin_count = min(_MAX_HISTOGRAM_BIN_COUNT, 2 * len(weights) ** 0.4)
    width = float(f"{(max(high, 0) - min(low, 0)) / bin_count:.0e}") or 1.0
    return (np.arange(round(min(low, 0) / width), round(max(high, 0) / width) + 2) - 0.5) * width
