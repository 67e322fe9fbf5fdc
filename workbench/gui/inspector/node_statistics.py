"""Statistics for the node inspector, computed on a worker thread."""

from dataclasses import dataclass

import numpy as np

from workbench.base.arrays import Array, FloatArray, IntArray
from workbench.evaluation.intervals import SamplingDesign, compute_mean_interval
from workbench.evaluation.results import Estimate
from workbench.evaluation.segments import compute_mean_margins
from workbench.figures.charts.binning import HistogramBins, compute_bins
from workbench.gui.inspector.target_plot import TargetPlot, create_target_plot
from workbench.learning.builder.candidates import SplitCandidate, compute_required_gain, rank_splits
from workbench.learning.task import Task
from workbench.model.formatting import (
    format_condition,
    format_count,
    format_percentage,
    format_weight,
    get_path_conditions,
)
from workbench.model.split import Split
from workbench.model.tree import Tree
from workbench.objective.cost_matrix import CostMatrix
from workbench.objective.regression import MEAN, WEIGHT
from workbench.objective.row_costs import compute_expected_payoffs
from workbench.table.column import is_missing

_BIN_COUNT = 28
_MAX_VALUES, _MAX_CONDITIONS = 8, 40


@dataclass(frozen=True)
class ClassStatistics:
    """One class at a node."""

    label: int
    count: float
    fraction: Estimate


@dataclass(frozen=True)
class NodeStatistics:
    """A node's rule and entropy, and its present or decided classes in descending frequency.

    `payoffs` has each decision's expected cost or benefit per row, or its error rate without a matrix.
    A numeric target has only the rule and `target_mean`, whose limits are NaN for fewer than two rows.
    """

    rule: str
    classes: list[ClassStatistics]
    entropy: float
    target_mean: Estimate | None = None
    payoffs: tuple[float, ...] = ()


@dataclass(frozen=True, eq=False)
class FeatureDistribution:
    """A histogram with one row of the objective's `statistics` per bin, and one for `missing` values.

    A bin is a category in `codes` or a range in `bins`. `target_plot` is set for a numeric target.
    """

    column: int
    statistics: FloatArray
    missing: FloatArray
    codes: Array | None = None
    bins: HistogramBins | None = None
    value_range: tuple[float, float] = (0, 0)  # The minimum and maximum that `bins` cover.
    is_weighted: bool = False
    target_plot: TargetPlot | None = None

    def get_weight(self, statistics: FloatArray) -> float:
        """Return the total weight in one row of `statistics`, or in several."""
        return float((statistics[..., WEIGHT] if self.target_plot else statistics).sum())

    def format_size(self, weight: float, with_unit: bool = False) -> str:
        """Format `weight` as rows or, with sampling weights, as a fraction of the node's weight."""
        if self.is_weighted:
            return (
                format_percentage(weight / (self.get_weight(self.statistics) + self.get_weight(self.missing)))
                + " of weight" * with_unit
            )
        return format_count(weight, "row") if with_unit else format_weight(weight)


@dataclass(frozen=True, eq=False)
class SplitRanking:
    """The candidate splits of `task`, which holds a node's rows. The builder chooses among the first
    `n_eligible`.
    """

    task: Task
    candidates: list[SplitCandidate]
    n_eligible: int


def rank_node_splits(task: Task, root_task: Task) -> SplitRanking:
    candidates = rank_splits(task) if len(task.rows) else []
    minimum = compute_required_gain(task, root_task, candidates)
    candidates.sort(key=lambda candidate: candidate.gain < minimum)
    return SplitRanking(task, candidates, sum(candidate.gain >= minimum for candidate in candidates))


def compute_node_statistics(tree: Tree, node: int, matrix: CostMatrix | None) -> NodeStatistics:
    if tree.schema.is_regression:
        statistics = tree.statistics[[node]]
        mean = float(tree.objective.estimate_outputs(statistics)[0, MEAN])
        margin = float(compute_mean_margins(tree, statistics, tree.effective_row_counts[[node]])[0])
        return NodeStatistics(_format_rule(tree, node), [], 0, Estimate(mean, mean - margin, mean + margin))
    counts, classes = tree.counts[node], tree.schema.classes
    size = float(counts.sum())
    fractions = counts / (size or 1)
    payoffs = compute_expected_payoffs(tree.objective, matrix, classes, tree.outputs[[node]])[0]
    # With costs, a class with no rows here is still a decision worth pricing.
    listed = (counts > 0) | (np.arange(len(classes)) == tree.decisions[node]) | (matrix is not None)
    class_statistics = [
        ClassStatistics(
            label,
            float(counts[label]),
            _compute_wilson_interval(float(fractions[label]), float(tree.effective_row_counts[node])),
        )
        for label in np.argsort(-counts, kind="stable").tolist()
        if listed[label]
    ]
    present = fractions[fractions > 0]
    return NodeStatistics(
        _format_rule(tree, node),
        class_statistics,
        abs(float((present * np.log2(present)).sum())),
        payoffs=tuple(payoffs.tolist()),
    )


def compute_distribution(task: Task, split: Split, tree: Tree) -> FeatureDistribution:
    """Compute the histogram of the feature of `split` over the rows of `task`. Outliers count in the first
    and last bins.
    """
    values = task.dataset.features[split.column][task.rows]
    is_known = ~is_missing(values)
    known, codes, bins, value_range = values[is_known], None, None, (0.0, 0.0)
    if split.groups:
        codes, known_indices = np.unique(known, return_inverse=True)
        bin_count = len(codes)
    else:
        finite = known[np.isfinite(known)]
        value_range = _compute_value_range(finite, split)
        bins = compute_bins(finite, *value_range, _BIN_COUNT)
        known_indices, bin_count = bins.find_bin_indices(known), len(bins)
    # Missing values take an extra, last bin.
    bin_indices = np.full(len(values), bin_count)
    bin_indices[is_known] = known_indices

    def accumulate(columns: IntArray, amounts: FloatArray, column_count: int) -> FloatArray:
        sums = np.bincount(bin_indices * column_count + columns, amounts, (bin_count + 1) * column_count)
        return sums.astype(np.float64).reshape(-1, column_count)

    statistics = tree.objective.sum_statistics(task.dataset, task.rows, task.weights, accumulate)
    if not task.is_regression:
        statistics = statistics[:, : task.dataset.n_classes]
    return FeatureDistribution(
        split.column,
        statistics[:-1],
        statistics[-1],
        codes,
        bins,
        value_range,
        task.dataset.has_sampling_weights,
        create_target_plot(tree, statistics, task.targets) if task.is_regression else None,
    )


def _compute_value_range(values: FloatArray, split: Split) -> tuple[float, float]:
    """Return the range of `values` without outliers, or the full range if `split` lies among the outliers."""
    if not len(values):
        return 0, 0
    minimum, low, high, maximum = np.quantile(values, [0, 0.005, 0.995, 1], method="nearest").tolist()
    bounds = [bound for bound in (split.threshold, split.upper) if np.isfinite(bound)]
    return (low, high) if low < high and all(low <= bound < high for bound in bounds) else (minimum, maximum)


def _compute_wilson_interval(fraction: float, size: float) -> Estimate:
    if not size:
        return Estimate(0, 0, 1)
    return compute_mean_interval(
        np.array([fraction]), np.ones(1), SamplingDesign(0, size), fraction * (1 - fraction), (0, 1)
    )


def _format_rule(tree: Tree, node: int) -> str:
    texts = [
        format_condition(tree.schema, path_condition, _MAX_VALUES)
        for path_condition in get_path_conditions(tree, node)
    ]
    if len(texts) > _MAX_CONDITIONS:
        texts[_MAX_CONDITIONS:] = [f"{len(texts) - _MAX_CONDITIONS:,} more conditions"]
    return "If " + "\nand ".join(texts) if texts else "All rows"
