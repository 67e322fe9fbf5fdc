"""The population stability index (PSI) of scored rows against a model's training profile."""

from dataclasses import dataclass

import numpy as np

from workbench.base.arrays import Array, FeatureArrays, FloatArray
from workbench.evaluation.training_profile import (
    Histogram,
    TrainingProfile,
    assign_bins,
    find_first_leaf_numbers,
)
from workbench.model.rules import Model, get_used_columns

LARGE_PSI = 0.25
# Divided among all the comparisons of one scoring.
_SIGNIFICANCE_LEVEL = 0.001
# An empty bin is given at most this count, since the PSI has no value otherwise.
_PSEUDO_COUNT = 0.5


@dataclass(frozen=True, eq=False)
class Shift:
    """The scored rows in the bins of `training`. `is_large` allows for the size of both samples."""

    training: Histogram
    counts: FloatArray
    psi: float
    is_large: bool

    @property
    def training_fractions(self) -> FloatArray:
        return self.training.counts / float(self.training.counts.sum())

    @property
    def scored_fractions(self) -> FloatArray:
        return self.counts / float(self.counts.sum())


@dataclass(frozen=True, eq=False)
class Drift:
    """The shift of each column that `model` splits on, largest first, and that of its leaves."""

    model: Model
    columns: tuple[Shift, ...]
    leaves: Shift

    @property
    def psi(self) -> dict[str, float]:
        """The PSI by split column."""
        return {shift.training.name: shift.psi for shift in self.columns}

    @property
    def shifted_columns(self) -> list[str]:
        """The names of the split columns whose shift is large."""
        return [shift.training.name for shift in self.columns if shift.is_large]

    @property
    def large_shifts(self) -> list[Shift]:
        return [shift for shift in (*self.columns, self.leaves) if shift.is_large]


class DriftMonitor:
    """Counts batches of rows that `model` has scored in the bins of `profile`."""

    def __init__(self, model: Model, profile: TrainingProfile) -> None:
        self._model, self._leaves = model, profile.leaves
        self._columns = {
            column: histogram
            for column in get_used_columns(model)
            if (histogram := profile.get_column(model.schema.inputs[column].name))
        }
        self._node_bins = profile.leaves.edges.searchsorted(find_first_leaf_numbers(model))
        self._counts = {
            histogram: np.zeros(len(histogram.counts))
            for histogram in (*self._columns.values(), self._leaves)
        }

    def add_rows(
        self, features: FeatureArrays, leaf_indices: Array, case_counts: Array | None = None
    ) -> None:
        """Count the rows of `features`, which reached `leaf_indices`. `case_counts` weights them."""

        def add_bins(histogram: Histogram, bins: Array) -> None:
            self._counts[histogram] += np.bincount(bins, case_counts, len(histogram.counts))

        for column, histogram in self._columns.items():
            schema = self._model.schema.inputs[column]
            add_bins(histogram, assign_bins(schema, features[column], histogram.edges, histogram.categories))
        add_bins(self._leaves, self._node_bins.take(leaf_indices))

    def compute_drift(self) -> Drift | None:
        """Return the drift of all rows added so far, or None if there are none."""
        if not self._counts[self._leaves].any():
            return None
        *columns, leaves = (
            _compute_shift(histogram, counts, _SIGNIFICANCE_LEVEL / len(self._counts))
            for histogram, counts in self._counts.items()
        )
        return Drift(self._model, tuple(sorted(columns, key=lambda shift: -shift.psi)), leaves)


def _compute_shift(training: Histogram, counts: FloatArray, significance_level: float) -> Shift:
    """A shift is large if its PSI exceeds LARGE_PSI plus its value by chance, and a G test rejects chance."""
    table = np.array([training.counts, counts])
    table = table[:, table.any(axis=0)]
    totals = table.sum(axis=1, keepdims=True)
    fractions = table / totals
    fractions = np.where(table > 0, fractions, np.minimum(_PSEUDO_COUNT / totals, fractions[::-1]))
    psi = float(((fractions[0] - fractions[1]) * np.log(fractions[0] / fractions[1])).sum())
    degrees_of_freedom = table.shape[1] - 1
    chance_psi = degrees_of_freedom * float((1 / totals).sum()) * training.design_effect
    if psi - chance_psi <= LARGE_PSI:
        return Shift(training, counts, psi, False)
    from scipy.special import chdtrc, xlogy

    g_statistic = 2 * xlogy(table, table * totals.sum() / (totals * table.sum(axis=0))).sum()
    p_value = chdtrc(degrees_of_freedom, g_statistic / training.design_effect)
    return Shift(training, counts, psi, bool(p_value < significance_level))
