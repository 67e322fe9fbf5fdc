"""95 % intervals for a mean over folds, and for the difference between two methods on the same folds."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from workbench.base.arrays import FloatArray
from workbench.evaluation.results import Estimate

Z = 1.959963984540054


@dataclass(frozen=True)
class SamplingDesign:
    """`test_train_ratio` is a fold's test rows / training rows, or 0 if all partitions test one model.

    `effective_sample_size` is the equivalent number of equally weighted, independent test rows. It has
    been divided by `design_effect`, for the dependence between rows of one period.
    """

    test_train_ratio: float
    effective_sample_size: float
    design_effect: float = 1.0


def compute_mean_interval(
    results: FloatArray,
    weights: FloatArray,
    sampling: SamplingDesign,
    row_variance: float,
    limits: tuple[float, float],
) -> Estimate:
    """Return the corrected t interval, extended to the Wilson interval where that is wider.

    Stratified folds of a rare class can all score the same; then only the Wilson interval has nonzero width.
    NaN `results` are left out.
    """
    results, weights = drop_undefined_folds(results, weights)
    mean = _compute_weighted_mean(results, weights)
    margin = _compute_t_quantile(len(results) - 1, 0.05) * math.sqrt(
        _compute_corrected_variance(results, weights, sampling)
    )
    minimum, maximum = limits
    lower_margin, upper_margin = (
        max(margin, _compute_wilson_margin(distance, row_variance, sampling.effective_sample_size))
        for distance in (mean - minimum, maximum - mean)
    )
    return Estimate(
        mean, min(mean, max(minimum, mean - lower_margin)), max(mean, min(maximum, mean + upper_margin))
    )


def compute_difference_interval(
    differences: FloatArray, weights: FloatArray, sampling: SamplingDesign, step: float, alpha: float = 0.05
) -> Estimate:
    """Return the corrected paired interval. `step` is the minimum difference between two decisions on a row.

    Folds can agree by chance, so the variance is bounded below by McNemar's variance for the minimum number
    of discordant rows that could produce the mean difference. NaN `differences` are left out.
    """
    differences, weights = drop_undefined_folds(differences, weights)
    mean = _compute_weighted_mean(differences, weights)
    margin = max(
        _compute_t_quantile(len(differences) - 1, alpha)
        * math.sqrt(_compute_corrected_variance(differences, weights, sampling)),
        _compute_t_quantile(10**9, alpha) * math.sqrt(abs(mean) * step / sampling.effective_sample_size),
    )
    return Estimate(mean, mean - margin, mean + margin)


def drop_undefined_folds(results: FloatArray, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return `results` and `weights` without the folds whose result is NaN."""
    is_defined = ~np.isnan(results)
    return results[is_defined], weights[is_defined]


def _compute_weighted_mean(results: FloatArray, weights: FloatArray) -> float:
    return float((results * weights).sum() / weights.sum())


def _compute_corrected_variance(results: FloatArray, weights: FloatArray, sampling: SamplingDesign) -> float:
    """Nadeau and Bengio's (1/J + n_test/n_train) s², with each fold counting by its size."""
    count = len(results)
    if count < 2:
        return 0.0
    deviations = (results - _compute_weighted_mean(results, weights)) * (weights / weights.mean())
    return (1 / count + sampling.test_train_ratio) * float(np.square(deviations).sum()) / (count - 1)


def _compute_wilson_margin(distance: float, variance: float, sample_size: float) -> float:
    """Return the shift of the mean, toward an outcome at `distance`, that equals Z standard errors.

    For outcomes of 0 and 1 this is exactly Wilson's score interval.
    """
    if distance <= 0:
        return 0.0
    scaled_variance, scale = variance / distance / distance, Z**2 / sample_size
    slope = scale * (1 - scaled_variance)
    return (
        distance
        * (slope + math.sqrt(slope**2 + 4 * (1 + scale) * scale * scaled_variance))
        / (2 * (1 + scale))
    )


@cache
def _compute_t_quantile(degrees_of_freedom: int, alpha: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(max(degrees_of_freedom, 1), 1 - alpha / 2))
