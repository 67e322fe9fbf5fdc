"""The builder's main loop: splits pending nodes depth first until control must return to Python."""

from workbench.jit.decorators import jit_inline, jit_kernel
from workbench.jit.intrinsics import as_pointers, make_reference, offset_pointer
from workbench.learning.builder.buffers import (
    BOTTOM,
    BUFFER_INDEX,
    CHILDREN_DONE,
    COUNTS,
    DEPTH,
    FIRST_CHILD,
    HISTOGRAM,
    INHERITS_HISTOGRAM,
    IS_WEIGHTED,
    N_INT_FIELDS,
    N_SAMPLES,
    N_STACK_FIELDS,
    NODE,
    OFFSET,
    REQUIRED_SAMPLES,
    TOP,
    USED_NODES,
    USED_VALUES,
    BuilderParams,
    EncodedFeatures,
    NodeBuffer,
    NodeSamples,
    ScratchBuffers,
    SearchState,
)
from workbench.learning.builder.class_counts import initialize_node
from workbench.learning.builder.feature_selection import UNUSED_DEPTH, select_feature
from workbench.learning.builder.histogram import clear_histogram, fill_histogram, subtract_sibling_histograms
from workbench.learning.builder.lookahead import LookaheadBuffers
from workbench.learning.builder.node_writer import record_split
from workbench.learning.builder.partition import assign_samples, can_split, get_samples_at, write_children

# Return codes of expand_nodes.
PAUSED, NEEDS_NODE_CAPACITY, NEEDS_SAMPLE_CAPACITY, CAN_DELEGATE = range(4)

# A subtree with fewer feature values is grown faster than it can be transferred to another thread.
MIN_DELEGATED_VALUES = 20_000
_VALUES_BETWEEN_PAUSES = 20_000_000


@jit_kernel
def expand_nodes(
    param_values: BuilderParams,
    feature_arrays: EncodedFeatures,
    sample_buffers: tuple[NodeSamples, NodeSamples],
    scratch_arrays: ScratchBuffers,
    state: SearchState,
    node_arrays: NodeBuffer,
    lookahead_buffers: LookaheadBuffers | None,
) -> int:
    params, features = make_reference(param_values), make_reference(as_pointers(feature_arrays))
    scratch, node_buffer = (
        make_reference(as_pointers(scratch_arrays)),
        make_reference(as_pointers(node_arrays)),
    )
    counters, max_values, processed_values = node_buffer.counters, len(scratch_arrays.codes), 0
    while (
        counters[TOP] > counters[BOTTOM]
        and processed_values < _VALUES_BETWEEN_PAUSES
        and not features.stop_flag[0]
    ):
        if (
            counters[USED_NODES] + max_values > len(node_arrays.int_fields)
            or counters[USED_VALUES] + max_values > len(node_arrays.values)
            or counters[TOP] + max_values > len(node_arrays.stack)
        ):
            return NEEDS_NODE_CAPACITY
        top = offset_pointer(node_buffer.stack, (counters[TOP] - 1) * N_STACK_FIELDS)
        node, offset, n_samples, buffer_index, depth = (
            top[NODE],
            top[OFFSET],
            top[N_SAMPLES],
            top[BUFFER_INDEX],
            top[DEPTH],
        )
        if node_buffer.idle_threads[0] > 0 and _can_delegate(params, node_buffer, offset + n_samples):
            return CAN_DELEGATE
        processed_values += n_samples * params.n_columns
        for column in range(params.n_columns if params.feature_cost_exponent > 0 else 0):
            if node_buffer.first_use_depth[column] >= depth:
                node_buffer.first_use_depth[column] = UNUSED_DEPTH

        samples = get_samples_at(as_pointers(sample_buffers[buffer_index]), offset, params.n_sorted)
        state.n_samples, state.is_weighted, state.histogram = n_samples, top[IS_WEIGHTED], top[HISTOGRAM]
        initialize_node(
            params,
            features,
            samples,
            offset_pointer(node_buffer.float_fields, node * (COUNTS + params.n_statistics) + COUNTS),
            scratch,
            state,
        )
        if state.gain_unit == 0:
            counters[TOP] -= 1
            continue
        if not top[INHERITS_HISTOGRAM]:
            fill_histogram(params, features, samples, scratch, state)
        top[INHERITS_HISTOGRAM] = 0
        column = select_feature(
            params, features, samples, node_buffer.first_use_depth, scratch, state, lookahead_buffers
        )
        if column < 0:
            clear_histogram(params, scratch, state)
            counters[TOP] -= 1
            continue
        assign_samples(params, features, samples, column, scratch, state)
        n_splittable = (
            _list_splittable_branches(params, scratch, state) if depth + 1 < params.max_depth else 0
        )
        has_free_histogram = state.histogram + 1 < len(scratch_arrays.histograms)
        reuses_histogram = (
            n_splittable > 0
            and has_free_histogram
            and subtract_sibling_histograms(params, features, samples, scratch.order[0], scratch, state)
        )
        if not reuses_histogram:
            clear_histogram(params, scratch, state)

        # Fractional samples can make the children far larger than their parent. They are then written in
        # batches, and the parent stays on the stack to be split again for the next batch.
        n_written, count, n_child_samples = top[CHILDREN_DONE], 0, 0
        while n_written + count < n_splittable and n_child_samples <= 4 * n_samples:
            n_child_samples += scratch.child_sizes[scratch.order[n_written + count]] + state.n_fractional
            count += 1
        is_parent_pending = n_written + count < n_splittable
        offset += n_samples if is_parent_pending else 0
        if offset + n_child_samples > len(sample_buffers[0].rows):
            counters[REQUIRED_SAMPLES] = offset + n_child_samples
            return NEEDS_SAMPLE_CAPACITY

        if n_written == 0:
            record_split(params, features, samples, column, scratch, state, node_buffer, node)
        node_buffer.first_use_depth[column] = min(node_buffer.first_use_depth[column], depth)
        top[CHILDREN_DONE] += count
        counters[TOP] -= not is_parent_pending
        if count:
            target = get_samples_at(as_pointers(sample_buffers[1 - buffer_index]), offset, params.n_sorted)
            write_children(
                params, samples, target, offset_pointer(scratch.order, n_written), count, scratch, state
            )
        for index in range(n_written, n_written + count):
            branch, child = (
                scratch.order[index],
                offset_pointer(node_buffer.stack, counters[TOP] * N_STACK_FIELDS),
            )
            child[NODE] = node_buffer.int_fields[node * N_INT_FIELDS + FIRST_CHILD] + branch
            child[OFFSET], child[N_SAMPLES] = (
                offset + scratch.child_start[branch],
                scratch.child_sizes[branch] + state.n_fractional,
            )
            child[BUFFER_INDEX], child[DEPTH], child[CHILDREN_DONE] = 1 - buffer_index, depth + 1, 0
            child[IS_WEIGHTED] = state.is_weighted or state.n_fractional > 0
            child[HISTOGRAM] = state.histogram + (reuses_histogram and index > 0)
            child[INHERITS_HISTOGRAM] = reuses_histogram and index == 0
            counters[TOP] += 1
    return PAUSED


@jit_inline
def _list_splittable_branches(params: BuilderParams, scratch: ScratchBuffers, state: SearchState) -> int:
    """List splittable branches in `scratch.order` and return their count. The largest is first, so is popped
    last.
    """
    count = 0
    for branch in range(state.n_branches):
        if can_split(params, scratch, state, branch):
            scratch.order[count] = branch
            if scratch.child_sizes[branch] > scratch.child_sizes[scratch.order[0]]:
                scratch.order[count], scratch.order[0] = scratch.order[0], branch
            count += 1
    return count


@jit_inline
def _can_delegate(params: BuilderParams, node_buffer: NodeBuffer, end: int) -> bool:
    """Return whether both the stack's bottom node and the remaining work are large enough for a thread."""
    bottom = offset_pointer(node_buffer.stack, node_buffer.counters[BOTTOM] * N_STACK_FIELDS)
    smaller_part = min(bottom[N_SAMPLES], end - bottom[OFFSET] - bottom[N_SAMPLES])
    return bool(bottom[CHILDREN_DONE] == 0 and smaller_part * params.n_columns >= MIN_DELEGATED_VALUES)
