"""C4.5's estimate of a leaf's loss on new rows: an upper confidence limit from its training rows."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from workbench.base.arrays import FloatArray, as_read_only
from workbench.jit.decorators import jit_helper
from workbench.objective.classification import TIE_TOLERANCE


class ErrorBoundParams(NamedTuple):
    confidence: float
    z_score: float  # The normal quantile that goes with the confidence.
    loss: FloatArray
    error_costs: FloatArray  # The mean loss of each decision when it is wrong.
    mean_error_cost: float  # The mean loss of any mistake.
    expected_losses: FloatArray  # Scratch, by decision.


def make_error_bound_params(
    confidence: float, loss: FloatArray, class_counts: FloatArray
) -> ErrorBoundParams:
    # A tiny count for every class avoids division by zero.
    counts = (class_counts + 1e-9)[:, None]
    costs, error_counts = (counts * loss).sum(axis=0), (counts * (loss > 0)).sum(axis=0)
    return ErrorBoundParams(
        confidence,
        NormalDist().inv_cdf(1 - confidence),
        as_read_only(loss, np.float64),
        costs / np.where(error_counts > 0, error_counts, 1),
        float(costs.sum() / error_counts.sum()) if error_counts.any() else 1.0,
        np.empty(loss.shape[1]),
    )


@jit_helper
def estimate_leaf_loss(bound_params: ErrorBoundParams, counts: FloatArray) -> float:
    """Return the best decision's training loss plus the expected cost of the bound's additional errors."""
    loss, expected_losses = bound_params.loss, bound_params.expected_losses
    for decision in range(len(expected_losses)):
        expected_losses[decision] = 0.0
    size = 0.0
    for actual in range(len(counts)):
        if counts[actual] > 0:
            size += counts[actual]
            for decision in range(len(expected_losses)):
                expected_losses[decision] += counts[actual] * loss[actual, decision]
    if size == 0:
        return 0.0
    best, errors = 0, 0.0
    for decision in range(len(expected_losses)):
        if expected_losses[decision] < expected_losses[best] - TIE_TOLERANCE * size:
            best = decision
    for actual in range(len(counts)):
        errors += counts[actual] if loss[actual, best] > 0 else 0.0
    # An additional error costs the leaf's mean, shrunk toward the dataset's mean when errors are few.
    error_cost = (expected_losses[best] + bound_params.error_costs[best]) / (errors + 1)
    clamped_errors, z_score = max(errors, 1.0), bound_params.z_score
    extra_errors = max(size - clamped_errors, 0.0)
    if clamped_errors + 0.5 < size:
        rate, correction = (clamped_errors + 0.5) / size, z_score * z_score / size
        margin = z_score * math.sqrt((rate * (1 - rate) + correction / 4) / size)
        extra_errors = size * (rate + correction / 2 + margin) / (1 + correction) - clamped_errors
    if errors < 1:
        # With no errors the binomial limit is exact, and up to one error the two are blended.
        extra_errors = errors * extra_errors + (1 - errors) * size * (
            1 - bound_params.confidence ** (1 / size)
        )
    return float(expected_losses[best] + error_cost * extra_errors)
