"""Enforcing `params.min_samples`, the minimum number of samples in a branch whatever their weights.

It is positive only with sampling weights. Otherwise the minimum branch weight does this job.
"""

from workbench.jit.decorators import jit_helper
from workbench.learning.builder.buffers import (
    BuilderParams,
    EncodedFeatures,
    NodeSamples,
    ScratchBuffers,
    SearchState,
)
from workbench.learning.builder.histogram import read_code


@jit_helper
def count_value_samples(
    params: BuilderParams,
    features: EncodedFeatures,
    samples: NodeSamples,
    column: int,
    scratch: ScratchBuffers,
    state: SearchState,
) -> None:
    """Fill `scratch.value_sizes` and `state.n_known` for the gathered values of a binned `column`."""
    bin_sizes, slot = scratch.size_sums, features.slot[column]
    bin_sizes[0] = 0
    for value in range(state.n_values):
        bin_sizes[scratch.codes[value] + 1] = 0
    for sample in range(state.n_samples):
        index = samples.rows[sample] * params.n_binned + slot
        bin_sizes[read_code(features.codes, index, params.code_bytes)] += 1
    for value in range(state.n_values):
        scratch.value_sizes[value] = bin_sizes[scratch.codes[value] + 1]
    state.n_known = state.n_samples - bin_sizes[0]


@jit_helper
def has_min_samples(
    params: BuilderParams,
    scratch: ScratchBuffers,
    state: SearchState,
    start: int,
    end: int,
    missing_side: int,
) -> bool:
    """Return whether the branch from `start` up to `end` and the other branch both have enough samples.

    Samples with a missing value count for branch `missing_side`, or for neither if it is -1.
    """
    first_size, second_size = end - start, state.n_known - (end - start)
    if state.is_aggregated:
        # Each value has a sample, so min_samples values from either end decide.
        first_size, second_size, limit = 0, 0, params.min_samples
        for index in range(start, min(end, start + limit)):
            first_size += scratch.value_sizes[scratch.order[index]]
        for index in range(min(state.n_values - (end - start), limit)):
            second_size += scratch.value_sizes[scratch.order[index if index < start else index + end - start]]
    n_missing = state.n_samples - state.n_known
    first_size += n_missing if missing_side == 0 else 0
    second_size += n_missing if missing_side == 1 else 0
    return bool(min(first_size, second_size) >= params.min_samples)


@jit_helper
def sum_branch_samples(scratch: ScratchBuffers, state: SearchState) -> None:
    """Fill `scratch.size_sums` with the sample count of each branch of `scratch.branch`."""
    for branch in range(state.n_branches):
        scratch.size_sums[branch] = 0
    for value in range(state.n_values):
        scratch.size_sums[scratch.branch[value]] += scratch.value_sizes[value]
