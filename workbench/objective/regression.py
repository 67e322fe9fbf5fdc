"""Regression: moments of the target as statistics, its mean as the prediction, and squared error."""

import math
from dataclasses import dataclass

import numpy as np

from workbench.base.arrays import Array, FloatArray, IntArray
from workbench.objective.objective import Accumulator, Objective
from workbench.table.dataset import Dataset

# Columns of the statistics: Σw, Σw·d and Σw·d², where d is the target minus `center`.
WEIGHT, SUM, SUM_OF_SQUARES, STATISTIC_COUNT = range(4)

# Columns of the outputs. All but MEAN are NaN until `describe_distributions` has filled them.
MEAN, STANDARD_DEVIATION, RANGE_LOW, RANGE_HIGH, FIRST_QUANTILE = range(5)
QUANTILE_LEVELS = (0.1, 0.25, 0.5, 0.75, 0.9)
MEDIAN = FIRST_QUANTILE + QUANTILE_LEVELS.index(0.5)
OUTPUT_COUNT = FIRST_QUANTILE + len(QUANTILE_LEVELS)
# The fraction of new rows that should lie between RANGE_LOW and RANGE_HIGH.
RANGE_COVERAGE = 0.8

# A target is centered only beyond this many scales from 0, since centering rounds values far from the center.
_MAX_UNCENTERED_OFFSET = 100


@dataclass(frozen=True)
class RegressionObjective(Objective):
    """`center` and `scale` are a typical target value and deviation. They affect only rounding error.

    Outputs are in the target's unit, and losses in its square.
    """

    center: float = 0.0
    scale: float = 1.0

    @property
    def class_count(self) -> int:
        return 1

    @property
    def loss_name(self) -> str:
        return "Mean squared error"

    @property
    def loss_scale(self) -> float:
        return self.scale**2

    def sum_statistics(
        self, dataset: Dataset, rows: IntArray, weights: FloatArray, accumulate: Accumulator, power: int = 1
    ) -> FloatArray:
        deviations, columns = dataset.targets[rows] - self.center, np.zeros(len(rows), np.int32)
        return np.hstack(
            [accumulate(columns, weights * deviations**order, 1) for order in range(2 * power + 1)]
        )

    def estimate_outputs(self, statistics: FloatArray, smoothing: float = 0.0) -> FloatArray:
        outputs, weights = np.full((len(statistics), OUTPUT_COUNT), np.nan), statistics[:, WEIGHT]
        outputs[:, MEAN] = self.center + statistics[:, SUM] / np.where(weights > 0, weights, 1)
        return outputs

    def predict(self, outputs: FloatArray) -> FloatArray:
        return outputs[:, MEAN].copy()

    def compute_losses(self, statistics: FloatArray, predictions: Array, power: int = 1) -> FloatArray:
        offsets, degree = self.center - predictions, 2 * power
        losses = np.zeros(len(statistics))
        # The binomial expansion of Σw·(d + offset)^degree, by Horner's rule.
        for order in range(degree + 1):
            losses = losses * offsets + math.comb(degree, order) * statistics[:, order]
        return np.maximum(losses, 0)

    def compute_loss_differences(
        self, statistics: FloatArray, first: Array, second: Array, power: int = 1
    ) -> FloatArray:
        if power != 1:
            return super().compute_loss_differences(statistics, first, second, power)
        # The sum of squares cancels, and would cost precision in a node far from the center.
        offset_sums = (first - self.center) + (second - self.center)
        differences: FloatArray = (first - second) * (
            statistics[:, WEIGHT] * offset_sums - 2 * statistics[:, SUM]
        )
        return differences


def make_regression_objective(targets: FloatArray) -> RegressionObjective:
    """Return an objective whose center and scale are medians, so that outliers do not move them."""
    median = float(np.median(targets))
    deviations = np.abs(targets[targets != median] - median)
    scale = float(np.median(deviations)) if len(deviations) else 0.0
    is_centered = abs(median) > _MAX_UNCENTERED_OFFSET * scale
    return RegressionObjective(median if is_centered else 0.0, scale or 1.0)
