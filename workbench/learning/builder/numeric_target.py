"""The builder's steps that read a numeric target: a node's amounts, and its children's statistics."""

import math

from workbench.base.arrays import FloatArray
from workbench.jit.decorators import jit_helper
from workbench.jit.intrinsics import offset_pointer
from workbench.learning.builder.buffers import (
    COUNTS,
    BuilderParams,
    EncodedFeatures,
    NodeSamples,
    ScratchBuffers,
    SearchState,
)

# Explaining a small fraction of a normal variable's variance gains this many bits times that fraction. Gains
# are scaled by it, so that the penalties in bits that classification uses apply unchanged.
BITS_PER_VARIANCE = 1 / (2 * math.log(2))


@jit_helper
def standardize_targets(
    features: EncodedFeatures, samples: NodeSamples, scratch: ScratchBuffers, state: SearchState
) -> None:
    """Fill `scratch.amounts` with weight × standardized target, and `state.gain_unit` with the variance.

    Each node has its own mean and scale, so neither a large offset nor a distant outlier costs precision.
    """
    amounts, origin = scratch.amounts, features.targets[samples.rows[0]]
    total = 0.0
    for sample in range(state.n_samples):
        amounts[sample] = features.targets[samples.rows[sample]] - origin
        total += samples.weights[sample] * amounts[sample]
    mean, squares = total / state.weight, 0.0
    for sample in range(state.n_samples):
        squares += samples.weights[sample] * (amounts[sample] - mean) ** 2
    state.gain_unit = squares / state.weight
    scale, total = math.sqrt(BITS_PER_VARIANCE) / math.sqrt(state.gain_unit) if state.gain_unit else 0.0, 0.0
    for sample in range(state.n_samples):
        amounts[sample] = samples.weights[sample] * (amounts[sample] - mean) * scale
        total += amounts[sample]
    scratch.totals[state.n_classes] = total


@jit_helper
def record_child_moments(
    params: BuilderParams,
    features: EncodedFeatures,
    samples: NodeSamples,
    scratch: ScratchBuffers,
    state: SearchState,
    child_fields: FloatArray,
) -> None:
    """Add each child's weighted sums of the centered target and of its square to its float fields."""
    stride, fractional_sum, fractional_squares = COUNTS + params.n_statistics, 0.0, 0.0
    moments = offset_pointer(child_fields, COUNTS + params.n_classes)
    for sample in range(state.n_samples):
        branch = scratch.assignments[2 * sample]
        deviation = features.targets[samples.rows[sample]] - params.target_center
        amount = samples.weights[sample] * deviation
        if branch < state.n_branches:
            moments[branch * stride] += amount
            moments[branch * stride + 1] += amount * deviation
        else:
            fractional_sum += amount
            fractional_squares += amount * deviation
    for branch in range(state.n_branches):
        moments[branch * stride] += scratch.branch_fractions[branch] * fractional_sum
        moments[branch * stride + 1] += scratch.branch_fractions[branch] * fractional_squares
