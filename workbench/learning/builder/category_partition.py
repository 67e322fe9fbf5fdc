"""Partitioning a nominal feature's categories among branches. Each search fills scratch.branch and
scratch.table.
"""

import math

from workbench.jit.decorators import jit_helper, jit_inline
from workbench.jit.intrinsics import call_address
from workbench.learning.builder.buffers import NO_SPLIT, BuilderParams, ScratchBuffers, SearchState
from workbench.learning.builder.class_counts import fill_zeros, get_row_weight, sort_by_keys
from workbench.learning.builder.sample_counts import sum_branch_samples
from workbench.learning.builder.threshold_search import search_binned_thresholds
from workbench.table.column import MISSING

# Merging is quadratic in the category count. A node with more categories gets a binary partition.
MAX_MERGED_CATEGORIES = 1000


@jit_inline
def assign_multiway_branches(scratch: ScratchBuffers, state: SearchState) -> None:
    for value in range(state.n_values):
        scratch.branch[value] = value
    state.n_branches, state.choice_bits = state.n_values, 0.0


@jit_helper
def evaluate_partition(params: BuilderParams, scratch: ScratchBuffers, state: SearchState) -> float:
    """Fill `scratch.table` from `scratch.branch`; return its purity, or NO_SPLIT without two
    large branches.
    """
    width = state.width
    fill_zeros(scratch.table, state.n_branches * width)
    for value in range(state.n_values):
        for label in range(width):
            scratch.table[scratch.branch[value] * width + label] += scratch.values[value * width + label]
    if params.min_samples:
        sum_branch_samples(scratch, state)
    n_large = 0
    for branch in range(state.n_branches):
        has_samples = not params.min_samples or scratch.size_sums[branch] >= params.min_samples
        n_large += has_samples and get_row_weight(scratch.table, branch, state) >= state.min_branch_weight
        for label in range(width):
            scratch.table[branch * width + label] *= scratch.class_weights[label]
    return call_address(params.purity, (scratch.table, state.n_branches, width)) if n_large >= 2 else NO_SPLIT


@jit_inline
def search_binary_partition(params: BuilderParams, scratch: ScratchBuffers, state: SearchState) -> None:
    """Search thresholds on categories sorted by their mean amount or class fraction.

    That is exact for one sum or two classes. With more, each is tried as the sort key.
    """
    width, n_values = state.width, state.n_values
    first_key = state.n_classes if params.n_sums else 0
    for key in range(first_key, first_key + 1 if min(width, n_values) == 2 else width):
        for value in range(n_values):
            scratch.keys[value] = scratch.values[value * width + key] / get_row_weight(
                scratch.values, value, state
            )
        sort_by_keys(scratch.order, n_values, scratch.keys)
        purity = state.purity
        search_binned_thresholds(params, scratch, state, 0, 0.0)
        if state.purity > purity:
            for index in range(n_values):
                scratch.branch[scratch.order[index]] = index >= state.end
    if state.purity > NO_SPLIT and scratch.branch[0] == 1:
        for value in range(n_values):
            scratch.branch[value] = 1 - scratch.branch[value]
    state.n_branches, state.choice_bits = 2, n_values - 1 + math.log2(1 - 0.5 ** (n_values - 1))


@jit_helper
def _find_merge_partner(
    params: BuilderParams, scratch: ScratchBuffers, state: SearchState, group: int, is_ordered: bool
) -> None:
    """Find the later group whose merge with `group` loses least purity; store the loss in `scratch.keys`."""
    width, passed_neighbour = state.width, False
    scratch.keys[group] = math.inf
    for other in range(group + 1, state.n_values):
        if scratch.member_of[other] != other or (
            is_ordered and passed_neighbour and scratch.codes[other] != MISSING
        ):
            continue
        passed_neighbour = True
        loss = _compute_merge_loss(params, scratch, width, group, other)
        if loss < scratch.keys[group] - params.tie_tolerance:
            scratch.keys[group], scratch.partner[group] = loss, other


@jit_inline
def _compute_merge_loss(
    params: BuilderParams, scratch: ScratchBuffers, width: int, group: int, other: int
) -> float:
    for label in range(width):
        scratch.pair[label] = scratch.groups[group * width + label]
        scratch.pair[width + label] = scratch.groups[other * width + label]
        scratch.left[label] = scratch.pair[label] + scratch.pair[width + label]
    return call_address(params.purity, (scratch.pair, 2, width)) - call_address(
        params.purity, (scratch.left, 1, width)
    )


@jit_inline
def _fill_partition_bits(scratch: ScratchBuffers, n_values: int, is_ordered: bool) -> None:
    """Compute log2 of the number of partitions into k groups: a Stirling number, or a binomial if
    `is_ordered`.
    """
    scratch.partition_bits[0], scratch.partition_bits[1] = -math.inf, 0.0
    for size in range(2, n_values + 1):
        scratch.partition_bits[size] = 0.0
        for count in range(size - 1, 1, -1):
            merged_bits, singleton_bits = (
                scratch.partition_bits[count] + (0.0 if is_ordered else math.log2(count)),
                scratch.partition_bits[count - 1],
            )
            scratch.partition_bits[count] = max(merged_bits, singleton_bits) + math.log2(
                1 + 2.0 ** -abs(merged_bits - singleton_bits)
            )


@jit_helper
def search_merged_partition(
    params: BuilderParams,
    scratch: ScratchBuffers,
    state: SearchState,
    is_ordered: bool,
    unsplit_purity: float,
) -> None:
    """Merge the two closest groups repeatedly and keep the best partition.

    Its purity includes the penalty.
    """
    width, n_values = state.width, state.n_values
    _fill_partition_bits(scratch, n_values, is_ordered)
    for value in range(n_values):
        scratch.member_of[value], scratch.partner[value] = value, -1
        for label in range(width):
            scratch.groups[value * width + label] = (
                scratch.values[value * width + label] * scratch.class_weights[label]
            )
    best_score, kept, absorbed = NO_SPLIT, -1, -1
    for n_groups in range(n_values, 1, -1):
        state.n_branches = 0
        for value in range(n_values):
            if scratch.member_of[value] == value:
                scratch.branch[value] = state.n_branches
                state.n_branches += 1
            scratch.branch[value] = scratch.branch[scratch.member_of[value]]
        purity = (
            evaluate_partition(params, scratch, state)
            - scratch.partition_bits[n_groups] * state.cost_weighted_total / state.weight
        )
        score = (purity - unsplit_purity) / state.cost_weighted_total
        if params.score and score > 0:
            score = call_address(params.score, (score, scratch.table, n_groups, width, 0.0))
        elif not params.score:
            # Merging never increases the gain, so without a score function each branch incurs a BIC penalty.
            score -= n_groups * (width - 1) * math.log2(state.weight) / (2 * state.weight)
        if purity > NO_SPLIT and score >= best_score - params.tie_tolerance:
            best_score, state.purity = score, purity
            for value in range(n_values):
                scratch.order[value] = scratch.branch[value]

        closest = 0
        for group in range(n_values):
            if scratch.member_of[group] != group:
                continue
            if (
                group == kept
                or scratch.partner[group] == kept
                or scratch.partner[group] == absorbed
                or is_ordered
            ):
                _find_merge_partner(params, scratch, state, group, is_ordered)
            elif group < kept:
                loss = _compute_merge_loss(params, scratch, width, group, kept)
                if loss < scratch.keys[group] - params.tie_tolerance:
                    scratch.keys[group], scratch.partner[group] = loss, kept
            if scratch.keys[group] < scratch.keys[closest] - params.tie_tolerance:
                closest = group
        kept, absorbed = closest, int(scratch.partner[closest])
        for label in range(width):
            scratch.groups[kept * width + label] += scratch.groups[absorbed * width + label]
        for value in range(n_values):
            if scratch.member_of[value] == absorbed:
                scratch.member_of[value] = kept
    if state.purity > NO_SPLIT:
        state.n_branches = 0
        for value in range(n_values):
            scratch.branch[value] = scratch.order[value]
            state.n_branches = max(state.n_branches, scratch.order[value] + 1)
        evaluate_partition(params, scratch, state)
        state.choice_bits = scratch.partition_bits[state.n_branches]
