"""RMSE, MAE and R² of numeric predictions, and their interval estimates."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from workbench.base.arrays import Array, FloatArray, IntArray
from workbench.evaluation.intervals import SamplingDesign, compute_difference_interval, compute_mean_interval
from workbench.evaluation.metrics import FoldMetrics, Scorer, sum_parts
from workbench.evaluation.results import REGRESSION_METRICS, Baseline, Estimate, Estimates, Metric, Score
from workbench.learning.task import Task
from workbench.objective.objective import Objective

# Predictions whose scores differ by less than this fraction differ only by rounding error.
_RELATIVE_TOLERANCE = 1e-9
# MSE / MAE² of normal errors.
_NORMAL_MOMENT_RATIO = math.pi / 2
# Chosen by simulation; tests/benchmarks/coverage.py checks the resulting coverage.
_SKEWNESS_COEFFICIENT, _MAX_TAIL_FACTOR = 0.7, 2.0
# A split that is just significant explains about this many rows' worth of variance. The final tree can have
# or lack such a split although all folds agree, so this bounds the margin of a cross-validated R² below.
_MARGINAL_SPLIT_ROWS = 20
# The same bound for one test set, since the delta method's margin vanishes as R² nears 0.
_SINGLE_MODEL_MARGIN_ROWS = 6


@dataclass(frozen=True, eq=False)
class RegressionMetrics(FoldMetrics):
    """Per fold or partition: moments of the errors and of the targets, and the largest absolute error."""

    absolute_error: FloatArray
    squared_error: FloatArray
    cubic_error: FloatArray
    quartic_error: FloatArray
    max_error: FloatArray
    target_mean: FloatArray
    target_variance: FloatArray

    @cached_property
    def squared_deviation(self) -> FloatArray:
        """Each fold's mean squared deviation of the targets from the mean of all folds."""
        offsets = self.target_mean - self.target_mean[0]
        deviations: FloatArray = self.target_variance + np.square(offsets - self.compute_mean(offsets))
        return deviations

    @cached_property
    def mse(self) -> float:
        return self.compute_mean(self.squared_error)

    @cached_property
    def variance(self) -> float:
        return self.compute_mean(self.squared_deviation)

    @property
    def r2(self) -> float:
        """R² of all folds together, or 0 if the targets are constant."""
        return 1 - self.mse / self.variance if self.variance else 0.0

    def get_metric(self, metric: Metric) -> FloatArray:
        """RMSE and R² are not means over rows, so they are linearized at their pooled values."""
        if metric is Metric.MAE:
            return self.absolute_error
        if metric is Metric.RMSE and self.mse:
            return (self.squared_error + self.mse) / (2 * math.sqrt(self.mse))
        if metric is Metric.R2 and self.variance:
            return self.r2 - (self.squared_error - (1 - self.r2) * self.squared_deviation) / self.variance
        return np.zeros(len(self.weight))

    @property
    def fold_scores(self) -> dict[str, FloatArray]:
        variances = np.where(self.target_variance > 0, self.target_variance, np.nan)
        return {
            "rmse": np.sqrt(self.squared_error),
            "mae": self.absolute_error,
            "r2": 1 - self.squared_error / variances,
        }

    @property
    def score(self) -> Score:
        return Score(rmse=math.sqrt(self.mse), mae=self.compute_mean(self.absolute_error), r2=self.r2)

    @property
    def baseline(self) -> Baseline:
        return Baseline(**vars(self.score))


@dataclass(frozen=True, eq=False)
class RegressionScorer(Scorer[RegressionMetrics]):
    def list_metrics(self) -> Sequence[Metric]:
        return REGRESSION_METRICS

    def score_decisions(
        self,
        rows: IntArray,
        decisions: Array | float,
        parts: IntArray | None = None,
        ranks: Array | None = None,
    ) -> RegressionMetrics:
        targets, weights = self.dataset.targets[rows], self.dataset.weights[rows]
        totals, errors = sum_parts(weights, parts), targets - decisions
        absolute_errors, squared_errors = np.abs(errors), errors * errors
        max_errors = absolute_errors.max(keepdims=True)
        # Offsets from one of the part's own targets make the variance of a constant part exactly 0.
        origins, indices = targets[:1].copy(), 0 if parts is None else parts
        if parts is not None:
            origins, max_errors = np.zeros((2, len(totals)))
            origins[parts] = targets
            np.maximum.at(max_errors, parts, absolute_errors)
        offsets = targets - origins[indices]
        mean_offsets = sum_parts(weights * offsets, parts) / totals
        return RegressionMetrics(
            totals,
            sum_parts(weights * absolute_errors, parts) / totals,
            sum_parts(weights * squared_errors, parts) / totals,
            sum_parts(weights * squared_errors * errors, parts) / totals,
            sum_parts(weights * squared_errors * squared_errors, parts) / totals,
            max_errors,
            origins + mean_offsets,
            sum_parts(weights * np.square(offsets - mean_offsets[indices]), parts) / totals,
        )

    def compute_estimates(self, metrics: RegressionMetrics, sampling: SamplingDesign) -> Estimates:
        """Errors have no upper limit, so Wilson's bound allows for more errors as large as the largest."""
        mse, mae = metrics.mse, metrics.compute_mean(metrics.absolute_error)
        max_error = float(metrics.max_error.max())
        squared = _estimate_loss(
            metrics,
            metrics.squared_error,
            metrics.compute_mean(metrics.quartic_error) - mse**2,
            (max_error * _compute_tail_factor(metrics)) ** 2,
            sampling,
        )
        return Estimates(
            rmse=Estimate(*map(math.sqrt, (squared.mean, squared.low, squared.high))),
            mae=_estimate_loss(metrics, metrics.absolute_error, mse - mae**2, max_error, sampling),
            r2=_estimate_r2(metrics, sampling, squared.high - mse),
        )

    def estimate_paired_difference(
        self,
        first: RegressionMetrics,
        second: RegressionMetrics,
        sampling: SamplingDesign,
        alpha: float = 0.05,
    ) -> Estimate:
        rounding_error = _RELATIVE_TOLERANCE * math.sqrt(first.mse) + 4 * np.spacing(
            np.abs(first.target_mean).max()
        )
        if np.abs(np.sqrt(first.squared_error) - np.sqrt(second.squared_error)).max() <= rounding_error:
            return Estimate(0.0, 0.0, 0.0)
        differences = self.measure.sign * (first.get_metric(self.measure) - second.get_metric(self.measure))
        return compute_difference_interval(differences, first.weight, sampling, 0.0, alpha)

    def find_baseline_decision(self, task: Task) -> float:
        return compute_target_mean(task.objective, task.statistics)

    def compute_baseline(self, rows: IntArray, decisions: Array | float) -> Baseline:
        return self.score_decisions(rows, decisions).baseline


def _estimate_loss(
    metrics: RegressionMetrics,
    losses: FloatArray,
    row_variance: float,
    max_loss: float,
    sampling: SamplingDesign,
) -> Estimate:
    """Return the interval of the mean of `losses`. `max_loss` is the largest loss of a row.

    An extreme loss belongs to one row and not to its whole period, so the design effect does not apply to it.
    """
    mean, row_variance = metrics.compute_mean(losses), max(0.0, row_variance)
    distance = max((max_loss - mean) / sampling.design_effect, 2 * math.sqrt(row_variance))
    limit = min(max_loss, mean + distance)
    return compute_mean_interval(losses, metrics.weight, sampling, row_variance, (0.0, limit))


def _compute_tail_factor(metrics: RegressionMetrics) -> float:
    """Return by what factor unseen errors may exceed the largest seen: about 1 for normal errors.

    A sample from a heavy tail usually lacks the extreme values that dominate the true squared error, but its
    skewness or its ratio of MSE to MAE² still shows the tail.
    """
    if not (cubed_rmse := metrics.mse**1.5):
        return 1.0
    skewness = abs(metrics.compute_mean(metrics.cubic_error)) / cubed_rmse
    moment_ratio = metrics.mse / metrics.compute_mean(metrics.absolute_error) ** 2 / _NORMAL_MOMENT_RATIO
    return min(_MAX_TAIL_FACTOR, max(1 + _SKEWNESS_COEFFICIENT * skewness, moment_ratio**2))


def _estimate_r2(metrics: RegressionMetrics, sampling: SamplingDesign, unseen_error: float) -> Estimate:
    """Return the delta-method interval, extended to the R² that `unseen_error` would give.

    `unseen_error` is the mean squared error of unpredictable values, so it adds to the variance too.
    """
    if not metrics.variance:
        return Estimate(0.0, 0.0, 0.0)
    margin = compute_difference_interval(metrics.get_metric(Metric.R2), metrics.weight, sampling, 0.0).margin
    min_margin_rows = _MARGINAL_SPLIT_ROWS if sampling.test_train_ratio else _SINGLE_MODEL_MARGIN_ROWS
    row_count = sampling.effective_sample_size * sampling.design_effect
    margin = max(margin, (1 - metrics.r2) * min_margin_rows / row_count)
    bound = 1 - (metrics.mse + unseen_error) / (metrics.variance + unseen_error)
    return Estimate(metrics.r2, min(metrics.r2 - margin, bound), min(1.0, max(metrics.r2 + margin, bound)))


def compute_target_mean(objective: Objective, statistics: FloatArray) -> float:
    """Return the mean target of the rows whose statistics are the first row of `statistics`."""
    return float(objective.predict(objective.estimate_outputs(np.atleast_2d(statistics)[:1]))[0])
