"""Partitioning a node's samples by the split that the last search stored in the state."""

from workbench.base.arrays import IntArray
from workbench.jit.decorators import jit_helper, jit_inline
from workbench.jit.intrinsics import offset_pointer, prefetch
from workbench.learning.builder.buffers import (
    MISSING_FLAG,
    NEW_VALUE_FLAG,
    PREFETCH_DISTANCE,
    SAMPLE_SHIFT,
    SORTED,
    WEIGHT_TOLERANCE,
    BuilderParams,
    EncodedFeatures,
    NodeSamples,
    ScratchBuffers,
    SearchState,
)
from workbench.learning.builder.class_counts import add_sample, fill_zeros, get_row_weight
from workbench.learning.builder.histogram import read_code
from workbench.learning.builder.search import uses_threshold
from workbench.learning.builder.threshold_search import (
    CLASS_MODE,
    FRACTIONAL,
    SEPARATE_CATEGORY,
    get_class_majority_side,
)
from workbench.model.split import ALL_BRANCHES, STOP


@jit_inline
def get_samples_at(samples: NodeSamples, offset: int, n_sorted: int) -> NodeSamples:
    return NodeSamples(
        offset_pointer(samples.rows, offset),
        offset_pointer(samples.labels, offset),
        offset_pointer(samples.weights, offset),
        offset_pointer(samples.entries, offset * n_sorted),
    )


@jit_helper
def assign_samples(
    params: BuilderParams,
    features: EncodedFeatures,
    samples: NodeSamples,
    column: int,
    scratch: ScratchBuffers,
    state: SearchState,
) -> None:
    """Fill the assignments, the children's counts, sizes and fractions, and `state.route`.

    Missing values are first assigned to an extra branch, where they stay if they are routed fractionally.
    """
    n_samples, width, n_branches = state.n_samples, state.width, state.n_branches
    feature_kind, slot = features.kind[column], features.slot[column]
    is_threshold = uses_threshold(params, features, column)
    fill_zeros(scratch.child_counts, (n_branches + 1) * width)
    for branch in range(n_branches + 1):
        scratch.child_sizes[branch] = 0
    if feature_kind == SORTED:
        entries = offset_pointer(samples.entries, slot * n_samples)
        for index in range(n_samples):
            branch = 2 if index >= state.n_known else 0 if state.start <= index < state.end else 1
            scratch.assignments[2 * (entries[index] >> SAMPLE_SHIFT)] = branch
        for sample in range(n_samples):
            _assign_sample(scratch, sample, scratch.assignments[2 * sample])
            child_row = offset_pointer(scratch.child_counts, scratch.assignments[2 * sample] * width)
            add_sample(child_row, samples, sample, scratch, state)
    else:
        for value in range(state.n_values):
            if is_threshold:
                scratch.branch[value] = 0 if state.start <= value < state.end else 1
            scratch.member_of[scratch.codes[value] + 1] = scratch.branch[value]
            for label in range(width):
                scratch.child_counts[scratch.branch[value] * width + label] += scratch.values[
                    value * width + label
                ]
        scratch.member_of[0] = n_branches
        codes, n_binned, code_bytes, by_code = (
            features.codes,
            params.n_binned,
            params.code_bytes,
            scratch.member_of,
        )
        for sample in range(n_samples):
            _assign_sample(
                scratch, sample, by_code[read_code(codes, samples.rows[sample] * n_binned + slot, code_bytes)]
            )
    for branch in range(n_branches):
        scratch.branch_fractions[branch] = (
            get_row_weight(scratch.child_counts, branch, state) / state.known_weight
        )

    n_missing = scratch.child_sizes[n_branches]
    state.n_fractional = n_missing if params.routing == FRACTIONAL else 0
    if params.routing == FRACTIONAL:
        state.route = ALL_BRANCHES
    elif params.routing == SEPARATE_CATEGORY and n_missing == 0:
        state.route = STOP
    else:
        state.route = state.missing_side if is_threshold else scratch.branch[state.imputed_category]
    if n_missing:
        _route_missing_samples(params, samples, is_threshold, scratch, state)


@jit_inline
def _assign_sample(scratch: ScratchBuffers, sample: int, branch: int) -> None:
    child_index = scratch.child_sizes[branch]
    scratch.assignments[2 * sample], scratch.assignments[2 * sample + 1], scratch.child_sizes[branch] = (
        branch,
        child_index,
        child_index + 1,
    )


@jit_inline
def _route_missing_samples(
    params: BuilderParams,
    samples: NodeSamples,
    is_threshold: bool,
    scratch: ScratchBuffers,
    state: SearchState,
) -> None:
    width = state.width
    for label in range(width):
        if params.routing == FRACTIONAL:
            for branch in range(state.n_branches):
                scratch.child_counts[branch * width + label] += (
                    scratch.branch_fractions[branch] * scratch.missing[label]
                )
        elif is_threshold:
            destination = state.route
            if params.routing == CLASS_MODE:
                destination = get_class_majority_side(
                    scratch.child_counts[label], scratch.known[label], destination
                )
            scratch.missing_branch[label] = destination
            scratch.child_counts[destination * width + label] += scratch.missing[label]
        else:
            # The search has counted them with a value.
            scratch.missing_branch[label] = scratch.branch[scratch.missing_branch[label]]
    for sample in range(0 if params.routing == FRACTIONAL else state.n_samples):
        if scratch.assignments[2 * sample] == state.n_branches:
            _assign_sample(scratch, sample, scratch.missing_branch[samples.labels[sample]])


@jit_inline
def can_split(params: BuilderParams, scratch: ScratchBuffers, state: SearchState, branch: int) -> bool:
    """Return whether child `branch` may be impure and has enough weight for two leaves."""
    n_present = 0
    for label in range(state.n_classes):
        n_present += scratch.child_counts[branch * state.width + label] > 0
    weight = get_row_weight(scratch.child_counts, branch, state)
    may_be_impure = scratch.child_sizes[branch] + state.n_fractional > 1 if params.n_sums else n_present > 1
    return may_be_impure and weight >= 2 * params.min_leaf - WEIGHT_TOLERANCE


@jit_helper
def write_children(
    params: BuilderParams,
    samples: NodeSamples,
    target: NodeSamples,
    branches: IntArray,
    count: int,
    scratch: ScratchBuffers,
    state: SearchState,
) -> None:
    """Write the samples and sorted lists of the first `count` of `branches` consecutively to `target`."""
    n_samples, n_fractional, n_sorted, fractional_branch = (
        state.n_samples,
        state.n_fractional,
        params.n_sorted,
        state.n_branches,
    )
    for branch in range(state.n_branches + 1):
        scratch.child_start[branch] = -1
    offset, width = 0, state.width
    for index in range(count):
        branch, n_present = branches[index], 0
        scratch.child_start[branch] = offset
        offset += scratch.child_sizes[branch] + n_fractional
        for count_index in range(branch * width, branch * width + state.n_classes):
            # A class can have samples but zero weight, if their weights have underflowed.
            scratch.child_labels[count_index] = n_present if scratch.child_counts[count_index] > 0 else 0
            n_present += scratch.child_counts[count_index] > 0

    assignments, packed_assignments, child_start, child_labels = (
        scratch.assignments,
        scratch.packed_assignments,
        scratch.child_start,
        scratch.child_labels,
    )
    for sample in range(n_samples):
        branch, child_index, label = (
            assignments[2 * sample],
            assignments[2 * sample + 1],
            samples.labels[sample],
        )
        packed_assignments[sample] = child_index << SAMPLE_SHIFT | branch
        if child_start[branch] >= 0:
            write_index = child_start[branch] + child_index
            target.rows[write_index], target.weights[write_index] = (
                samples.rows[sample],
                samples.weights[sample],
            )
            target.labels[write_index] = child_labels[branch * width + label]
        elif branch == fractional_branch:
            # Fractional samples come last in every child, so their indices differ only by a constant.
            for index in range(count):
                branch = branches[index]
                write_index = child_start[branch] + scratch.child_sizes[branch] + child_index
                target.rows[write_index], target.weights[write_index] = (
                    samples.rows[sample],
                    samples.weights[sample] * scratch.branch_fractions[branch],
                )
                target.labels[write_index] = child_labels[branch * width + label]

    last_value = offset_pointer(scratch.cursor, state.n_branches)
    for slot in range(n_sorted):
        for index in range(count):
            branch = branches[index]
            scratch.cursor[branch] = scratch.child_start[branch] * n_sorted + slot * (
                scratch.child_sizes[branch] + n_fractional
            )
            last_value[branch] = -1
        entries, value = offset_pointer(samples.entries, slot * n_samples), 0
        if state.n_branches == 2 and n_fractional == 0:
            skipped_branch = -1 if count == 2 else 1 - branches[0]
            _write_two_lists(
                entries,
                n_samples,
                packed_assignments,
                skipped_branch,
                target.entries,
                scratch.cursor[0],
                scratch.cursor[1],
            )
            continue
        for position in range(n_samples):
            entry = entries[position]
            value += entry & NEW_VALUE_FLAG
            branch, child_index = (
                scratch.assignments[2 * (entry >> SAMPLE_SHIFT)],
                scratch.assignments[2 * (entry >> SAMPLE_SHIFT) + 1],
            )
            if branch == fractional_branch:
                for index in range(count):
                    branch = branches[index]
                    _append_entry(
                        target,
                        scratch,
                        last_value,
                        branch,
                        scratch.child_sizes[branch] + child_index,
                        entry,
                        value,
                    )
            elif scratch.child_start[branch] >= 0:
                _append_entry(target, scratch, last_value, branch, child_index, entry, value)


@jit_inline
def _append_entry(
    target: NodeSamples,
    scratch: ScratchBuffers,
    last_value: IntArray,
    branch: int,
    sample: int,
    entry: int,
    value: int,
) -> None:
    write_index = scratch.cursor[branch]
    target.entries[write_index] = (
        sample << SAMPLE_SHIFT | entry & MISSING_FLAG | (last_value[branch] != value)
    )
    scratch.cursor[branch], last_value[branch] = write_index + 1, value


@jit_inline
def _write_two_lists(
    entries: IntArray,
    n_samples: int,
    assignments: IntArray,
    skipped_branch: int,
    target: IntArray,
    first: int,
    second: int,
) -> None:
    """Partition for a binary split, with both cursors in registers and no branch-dependent jump."""
    new_values = 3  # A bit for each branch: whether the value has changed since its last entry.
    for position in range(n_samples):
        prefetch(assignments, entries[position + PREFETCH_DISTANCE] >> SAMPLE_SHIFT)
        entry = entries[position]
        new_values |= 3 * (entry & NEW_VALUE_FLAG)
        assignment = assignments[entry >> SAMPLE_SHIFT]
        branch = assignment & 1
        if branch != skipped_branch:
            flags = entry & MISSING_FLAG | new_values >> branch & NEW_VALUE_FLAG
            target[first + branch * (second - first)] = assignment - branch | flags
            first, second, new_values = first + 1 - branch, second + branch, new_values & (2 - branch)
