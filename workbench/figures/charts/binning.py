"""Histogram bin edges."""

from dataclasses import dataclass

import numpy as np

from workbench.base.arrays import Array, FloatArray

# A column is skewed if the middle half of its values takes up less than this fraction of the range.
_SKEW_THRESHOLD = 0.1
_MAX_SAMPLE_SIZE = 50_000


@dataclass(frozen=True, eq=False)
class HistogramBins:
    """A bar holds the values above one edge, up to the next."""

    edges: FloatArray
    is_integer: bool  # Whether the values are whole numbers, with the edges halfway between them.
    is_nonlinear: bool  # Whether bars cover wider ranges the further out they are.

    def __len__(self) -> int:
        return len(self.edges) - 1

    def find_bin_indices(self, values: Array) -> Array:
        """Values beyond the ends count in the first and the last bar."""
        return np.searchsorted(self.edges[1:-1], values)

    def get_position(self, value: float) -> float:
        """From 0 to 1, along bars that are drawn equally wide."""
        value = np.floor(value) + 0.5 if self.is_integer else value
        return float(np.interp(value, self.edges, np.linspace(0, 1, len(self.edges))))


def compute_bins(values: Array, low: float, high: float, max_bins: int) -> HistogramBins:
    """Bin finite `values` from `low` to `high`, on an arcsinh scale if they have a long tail or outliers."""
    is_integer = max(-low, high) < 1e12 and bool(np.all(values == np.round(values)))
    sample = np.append(values[:: 1 + len(values) // _MAX_SAMPLE_SIZE], [low, high])
    lower_quartile, median, upper_quartile = np.quantile(sample, [0.25, 0.5, 0.75], method="nearest").tolist()
    span = high - low
    if 2 * max_bins * is_integer < span < 1e150 and upper_quartile - lower_quartile < _SKEW_THRESHOLD * span:
        # Values that pile up at the low end, as amounts do, get a logarithm's scale from there.
        # Others keep an even scale where most of them are, and only the tails are shortened.
        centre, scale_factor = (
            (low, 0.5) if median - low <= 0.75 * (upper_quartile - lower_quartile) else (median, 3)
        )
        unit = max(scale_factor * np.median(np.abs(sample[sample != centre] - centre)), span * 1e-12)
        limits = np.arcsinh((np.array([low, high]) - centre) / unit)
        edges = centre + unit * np.sinh(np.linspace(limits[0], limits[1], max_bins + 1))
        if is_integer:
            edges = np.unique(np.append(np.floor(edges[1:-1]), [low - 1, high])) + 0.5
        return HistogramBins(edges, is_integer, is_nonlinear=True)
    if is_integer:
        # Whole numbers get whole bars, or some bars would hold more values than others.
        step = np.ceil((span + 1) / max_bins)
        return HistogramBins(np.arange(low, high + step + 0.5, step) - 0.5, is_integer, is_nonlinear=False)
    margin = 0 if span else abs(low) / 2 or 1
    # # Halve the limits so that their difference cannot overflow.
    return HistogramBins(
        2 * np.linspace(low / 2 - margin, high / 2 + margin, max_bins + 1), is_integer, is_nonlinear=False
    )
