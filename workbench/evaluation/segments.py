"""The gains table: the statistics of a model's segments, on its training rows or on held-out rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from workbench.base.arrays import Array, FloatArray, IntArray
from workbench.evaluation.intervals import Z
from workbench.evaluation.probability_curves import compute_gains
from workbench.evaluation.results import ProbabilityCurve
from workbench.model.rules import Model
from workbench.model.segments import compute_rates, order_segments
from workbench.objective.cost_matrix import CostMatrix
from workbench.objective.regression import MEAN, WEIGHT
from workbench.objective.row_costs import compute_expected_payoffs
from workbench.table.dataset import Dataset


@dataclass(frozen=True, eq=False)
class NodeSample:
    """Sums over a sample of rows, by node or rule. The rows are counted at the nodes `terminal_nodes`."""

    classes: tuple[str, ...]
    statistics: FloatArray
    weights: FloatArray
    row_counts: FloatArray
    effective_row_counts: FloatArray
    terminal_nodes: Array


def get_training_sample(model: Model) -> NodeSample:
    return NodeSample(
        model.schema.classes,
        model.statistics,
        model.total_weights,
        model.row_counts,
        model.effective_row_counts,
        model.leaf_indices,
    )


def compute_test_sample(model: Model, dataset: Dataset, rows: IntArray) -> NodeSample:
    """Count each of `rows` at the one node or rule that `model` reports for it."""
    nodes, node_count = model.predict(dataset.features, rows).leaf_indices, len(model.statistics)

    def accumulate(columns: IntArray, amounts: FloatArray, column_count: int) -> FloatArray:
        sums = np.bincount(nodes * np.int64(column_count) + columns, amounts, node_count * column_count)
        return sums.astype(np.float64).reshape(node_count, column_count)

    weights = dataset.weights[rows]
    sums, squares, counts = (
        np.bincount(nodes, values, node_count).astype(np.float64) for values in (weights, weights**2, None)
    )
    statistics = model.objective.sum_statistics(dataset, rows, weights, accumulate)
    effective_counts = sums**2 / np.where(squares > 0, squares, 1)
    return NodeSample(
        dataset.schema.classes, statistics, sums, counts, effective_counts, np.arange(node_count)
    )


def compute_wilson_intervals(rates: FloatArray, sample_sizes: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the lower and upper ends of Wilson's 95 % interval for each of `rates`."""
    scale = Z**2 / np.maximum(sample_sizes, 1e-12)
    centres = (rates + scale / 2) / (1 + scale)
    margins = np.sqrt(scale * rates * (1 - rates) + scale**2 / 4) / (1 + scale)
    return np.clip(centres - margins, 0, rates), np.clip(centres + margins, rates, 1)


def compute_mean_margins(model: Model, statistics: FloatArray, sample_sizes: FloatArray) -> FloatArray:
    """Return the half-width of Student's 95 % interval for the mean of each row of regression `statistics`.

    It is NaN where `sample_sizes` is at most 1.
    """
    from scipy.special import stdtrit

    degrees_of_freedom = np.where(sample_sizes > 1, sample_sizes - 1, np.nan)
    means = model.objective.estimate_outputs(statistics)[:, MEAN]
    variances = model.objective.compute_losses(statistics, means) / (
        statistics[:, WEIGHT] * degrees_of_freedom
    )
    margins: FloatArray = stdtrit(degrees_of_freedom, 0.975) * np.sqrt(variances)
    return margins


@dataclass(frozen=True, eq=False)
class SegmentTable:
    """The segments of `model` with their statistics on `sample`. Each array has one entry per segment.

    The order always comes from the training rows, since ordering by held-out rates would bias them upward.
    For a
    numeric target, a rate is the target's mean, and a gain is a fraction of its total.

    - `test_name`: names the held-out rows of `sample`, or is None for the training rows.
    - `validation_curve`: the cross-validated gain curve of the method, if it describes `model`.
    - `total_column`: the name of a numeric column, and its sum by node or rule.
    """

    model: Model
    positive_class: int
    sample: NodeSample
    matrix: CostMatrix | None = None
    test_name: str | None = None
    validation_curve: ProbabilityCurve | None = None
    total_column: tuple[str, FloatArray] | None = None

    @property
    def basis(self) -> str:
        return "held-out" if self.test_name else "training"

    @cached_property
    def leaf_indices(self) -> IntArray:
        return order_segments(self.model, self.positive_class)

    @cached_property
    def row_counts(self) -> FloatArray:
        return self.sample.row_counts[self.leaf_indices]

    @cached_property
    def rates(self) -> FloatArray:
        """NaN for a segment that no row of the sample reaches."""
        return compute_rates(self.model, self._statistics, self._weights, self.positive_class)

    @cached_property
    def rate_intervals(self) -> tuple[FloatArray, FloatArray]:
        """The lower and upper ends of the 95 % interval: Wilson's for a rate, and Student's for a mean."""
        sizes = self.sample.effective_row_counts[self.leaf_indices]
        if self.model.schema.is_regression:
            margins = compute_mean_margins(self.model, self._statistics, sizes)
            return self.rates - margins, self.rates + margins
        return compute_wilson_intervals(self.rates, sizes)

    @cached_property
    def base_rate(self) -> float:
        statistics = self.sample.statistics[self.sample.terminal_nodes].sum(axis=0, keepdims=True)
        return float(
            compute_rates(self.model, statistics, np.array([self._total_weight]), self.positive_class)[0]
        )

    @cached_property
    def lifts(self) -> FloatArray:
        return self.rates / self._reference_rate

    @cached_property
    def cumulative_row_fractions(self) -> FloatArray:
        return np.minimum(np.cumsum(self._weights) / self._total_weight, 1)

    @cached_property
    def cumulative_gains(self) -> FloatArray:
        """The fraction of all positive rows that is in each segment and those before it."""
        return np.cumsum(np.nan_to_num(self.rates) * self._weights) / (
            self._reference_rate * self._total_weight
        )

    @cached_property
    def validated_gains(self) -> FloatArray | None:
        """The cross-validated counterpart of `cumulative_gains`, at the same fractions of rows."""
        if self.validation_curve is None:
            return None
        return np.interp(self.cumulative_row_fractions, *compute_gains(self.validation_curve))

    @property
    def positive_decision(self) -> int:
        """The positive class or, if the decisions are not classes, the best decision for it."""
        if self.model.decides_classes:
            return self.positive_class
        return int(self.model.loss[self.positive_class].argmin())

    @cached_property
    def benefits(self) -> FloatArray | None:
        """The total gained under `matrix` by taking `positive_decision` instead of the best other one."""
        if self.matrix is None or len(self.model.schema.classes) < 2:
            return None
        # Statistics are sums where outputs are means, so they give totals.
        totals = compute_expected_payoffs(
            self.model.objective, self.matrix, self.sample.classes, self._statistics
        )[:, : len(self.model.decision_names)] * (1 if self.matrix.benefits else -1)
        alternatives = np.delete(totals, self.positive_decision, axis=1).max(axis=1)
        rows_per_weight = self.sample.row_counts[self.sample.terminal_nodes].sum() / self._total_weight
        benefits: FloatArray = (totals[:, self.positive_decision] - alternatives) * rows_per_weight
        return benefits

    @cached_property
    def totals(self) -> FloatArray | None:
        return self.total_column[1][self.leaf_indices] if self.total_column else None

    @cached_property
    def _reference_rate(self) -> float:
        """`base_rate`, or NaN if it is 0 or a mean is negative, since lift and gain then have no meaning."""
        return self.base_rate if self.base_rate > 0 and not (self.rates < 0).any() else np.nan

    @cached_property
    def _statistics(self) -> FloatArray:
        return self.sample.statistics[self.leaf_indices]

    @cached_property
    def _weights(self) -> FloatArray:
        return self.sample.weights[self.leaf_indices]

    @cached_property
    def _total_weight(self) -> float:
        return float(self.sample.weights[self.sample.terminal_nodes].sum())
