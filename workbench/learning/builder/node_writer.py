"""Writing a selected split and its children to the node buffer."""

import math

from workbench.jit.decorators import jit_helper, jit_inline
from workbench.jit.intrinsics import offset_pointer
from workbench.learning.builder.buffers import (
    BINNED,
    BOUNDS,
    BRANCH_FRACTION,
    CHOICE_BITS,
    COLUMN,
    COUNTS,
    FIRST_CHILD,
    FIRST_VALUE,
    GAIN,
    MULTIWAY,
    N_CHILDREN,
    N_INT_FIELDS,
    N_VALUES,
    ORDERED,
    ROUTE,
    SAMPLE_SHIFT,
    SCORE,
    SORTED,
    USED_NODES,
    USED_VALUES,
    BuilderParams,
    EncodedFeatures,
    NodeBuffer,
    NodeSamples,
    ScratchBuffers,
    SearchState,
)
from workbench.learning.builder.numeric_target import record_child_moments
from workbench.table.column import MISSING


@jit_helper
def record_split(
    params: BuilderParams,
    features: EncodedFeatures,
    samples: NodeSamples,
    column: int,
    scratch: ScratchBuffers,
    state: SearchState,
    node_buffer: NodeBuffer,
    node: int,
) -> None:
    """Write the split of `node`. Unused nodes of `node_buffer` are all zero, which encodes an empty leaf."""
    width, first_child = COUNTS + params.n_statistics, node_buffer.counters[USED_NODES]
    int_fields, float_fields = (
        offset_pointer(node_buffer.int_fields, node * N_INT_FIELDS),
        offset_pointer(node_buffer.float_fields, node * width),
    )
    int_fields[FIRST_CHILD], int_fields[N_CHILDREN] = first_child, state.n_branches
    int_fields[COLUMN], int_fields[ROUTE] = column, state.route
    float_fields[GAIN], float_fields[SCORE] = scratch.gains[column], scratch.scores[column]
    float_fields[CHOICE_BITS] = math.log2(state.n_candidates) + state.choice_bits
    for branch in range(state.n_branches):
        child = offset_pointer(node_buffer.float_fields, (first_child + branch) * width)
        child[BRANCH_FRACTION] = scratch.branch_fractions[branch]
        for label in range(state.n_classes):
            child[COUNTS + scratch.classes[label]] = scratch.child_counts[branch * state.width + label]
    if params.n_sums:
        child_fields = offset_pointer(node_buffer.float_fields, first_child * width)
        record_child_moments(params, features, samples, scratch, state, child_fields)
    node_buffer.counters[USED_NODES] += state.n_branches

    if features.kind[column] > BINNED:
        int_fields[FIRST_VALUE] = node_buffer.counters[USED_VALUES]
        _record_values(params, features, column, scratch, state, node_buffer)
        int_fields[N_VALUES] = node_buffer.counters[USED_VALUES] - int_fields[FIRST_VALUE]
        return
    is_sorted = features.kind[column] == SORTED
    for bound in range(4):
        edge = state.start if (bound < 2) == (state.start > 0) else state.end
        index = edge - 1 + bound % 2
        if edge == 0 or edge == (state.n_known if is_sorted else state.n_values):
            int_fields[BOUNDS + bound] = -1
        elif is_sorted:
            entry = samples.entries[features.slot[column] * state.n_samples + index]
            int_fields[BOUNDS + bound] = samples.rows[entry >> SAMPLE_SHIFT]
        else:
            int_fields[BOUNDS + bound] = features.bin_row[
                features.first_bin[column] + 1 + scratch.codes[index]
            ]


@jit_inline
def _record_values(
    params: BuilderParams,
    features: EncodedFeatures,
    column: int,
    scratch: ScratchBuffers,
    state: SearchState,
    node_buffer: NodeBuffer,
) -> None:
    """Write each category's branch.

    An absent ordered category joins its predecessor, so branches are ranges.
    """
    n_values = state.n_values - (scratch.codes[state.n_values - 1] == MISSING)
    includes_absent_categories = features.kind[column] == ORDERED and (
        params.splits != MULTIWAY or features.monotonic_sign[column] != 0
    )
    n_codes = features.first_bin[column + 1] - features.first_bin[column] - 1
    for value in range(n_values):
        first, last = scratch.codes[value], scratch.codes[value]
        if includes_absent_categories:
            first = first if value else 0
            last = (scratch.codes[value + 1] if value + 1 < n_values else n_codes) - 1
        for code in range(first, last + 1):
            write_index = 2 * node_buffer.counters[USED_VALUES]
            node_buffer.values[write_index], node_buffer.values[write_index + 1] = code, scratch.branch[value]
            node_buffer.counters[USED_VALUES] += 1
