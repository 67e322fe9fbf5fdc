"""Routing of rows through a tree."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from workbench.base.arrays import Array, BoolArray, FeatureArrays, FloatArray, IntArray, as_read_only
from workbench.base.threads import map_parallel
from workbench.jit.decorators import jit_inline, jit_kernel
from workbench.jit.intrinsics import as_pointers, offset_pointer
from workbench.model.nodes import Nodes
from workbench.model.row_partition import partition_by_branch
from workbench.model.split import ALL_BRANCHES, STOP
from workbench.table.column import MISSING, UNSEEN

# Rows are copied in blocks of about this many values, to bound memory and stay in the CPU cache.
_BLOCK_VALUES = 1 << 18
# Fractions of a row within this relative difference are tied, so that rounding does not choose its leaf.
FRACTION_TOLERANCE = 1e-9
# A node with fewer rows is not worth partitioning.
_MIN_PARTITIONED_ROWS = 16


class RoutingArrays(NamedTuple):
    """Node arrays in the form that kernels take. `slot` is the split column's row in a feature block."""

    slot: IntArray
    first_child: IntArray
    n_children: IntArray
    threshold: FloatArray
    upper: FloatArray
    missing: IntArray
    branch_fraction: FloatArray
    first_value: IntArray
    n_values: IntArray
    value_codes: IntArray
    value_branches: IntArray
    default_branch: IntArray


class RoutingResult(NamedTuple):
    leaf_indices: IntArray  # Per row; for a fractional row, the node with the largest fraction.
    is_fractional: BoolArray
    fractional_probabilities: FloatArray  # One row per fractional row.


class _RoutingBuffers(NamedTuple):
    """Temporary arrays with an entry for each row of a block."""

    rows: Array
    active_rows: Array
    partition_buffer: Array
    stack: Array  # Pairs: a node and the end offset of its slice of `rows`.
    branches: Array
    category_branches: Array  # By category code minus UNSEEN.


def build_routing_arrays(nodes: Nodes) -> tuple[RoutingArrays, list[int]]:
    """Return the routing arrays of `nodes`, and the column index of each slot."""
    used = nodes.split_columns
    routing = RoutingArrays(
        as_read_only(np.searchsorted(used, nodes.column), np.int32),
        *(getattr(nodes, name) for name in RoutingArrays._fields[1:]),
    )
    return routing, used.tolist()


def gather_block(
    features: FeatureArrays, columns: list[int], rows: IntArray | slice, n_rows: int
) -> FloatArray:
    block = np.empty((len(columns), n_rows))
    for slot, column in enumerate(columns):
        block[slot] = features[column][rows]
    return block


@jit_inline
def _get_missing_branch(routes: RoutingArrays, node: int | np.uint32) -> int:
    return int(routes.default_branch[node] if routes.missing[node] == STOP else routes.missing[node])


@jit_inline
def select_branch(routing: RoutingArrays, node: int | np.uint32, value: float) -> int:
    """Return the branch that `value` takes at `node`, or STOP or ALL_BRANCHES."""
    if routing.n_values[node] == 0:
        if np.isnan(value):
            return _get_missing_branch(routing, node)
        if np.isnan(routing.upper[node]):
            return 1 if value > routing.threshold[node] else 0
        return 0 if routing.threshold[node] < value <= routing.upper[node] else 1
    if value == MISSING:
        return _get_missing_branch(routing, node)
    low, length = np.int64(routing.first_value[node]), np.int64(routing.n_values[node])
    while length > 1:
        half = length >> 1
        low += half if routing.value_codes[low + half] <= value else 0
        length -= half
    return int(
        routing.value_branches[low] if routing.value_codes[low] == value else routing.default_branch[node]
    )


def route_rows(
    nodes: Nodes, probabilities: FloatArray, features: FeatureArrays, rows: IntArray | None, n_rows: int
) -> RoutingResult:
    """Return each row's terminal node and, for rows routed fractionally, the mixture of their nodes'
    `probabilities`.
    """
    routing, columns = build_routing_arrays(nodes)
    leaf_indices, is_fractional = np.empty(n_rows, np.int32), np.empty(n_rows, bool)
    n_classes = probabilities.shape[1]

    def route_block(block_slice: slice) -> FloatArray:
        block = gather_block(
            features,
            columns,
            block_slice if rows is None else rows[block_slice],
            block_slice.stop - block_slice.start,
        )
        _route_whole_rows(
            routing, block, leaf_indices[block_slice], is_fractional[block_slice], _allocate_buffers(block)
        )
        mixture = np.zeros((np.count_nonzero(is_fractional[block_slice]), n_classes))
        if len(mixture):
            outputs = leaf_indices[block_slice], is_fractional[block_slice], mixture
            _route_fractional_rows(
                routing, block, probabilities, _NO_LABELS, _NO_WEIGHTS, *outputs, *_allocate_stack(nodes)
            )
        return mixture

    mixtures = map_parallel(route_block, _iter_blocks(n_rows, len(columns)))
    return RoutingResult(leaf_indices, is_fractional, np.concatenate([np.empty((0, n_classes)), *mixtures]))


def route_matrix_rows(nodes: Nodes, feature_matrix: FloatArray) -> IntArray:
    """Return `route_rows(...).leaf_indices` without copying `feature_matrix`, indexed by column and row."""
    routing = build_routing_arrays(nodes)[0]._replace(slot=nodes.column)
    row_count = feature_matrix.shape[1]
    outputs = np.empty(row_count, np.int32), np.empty(row_count, bool)
    _route_whole_rows(routing, feature_matrix, *outputs, _allocate_buffers(feature_matrix))
    if outputs[1].any():
        inputs = feature_matrix, _NO_PROBABILITIES, _NO_LABELS, _NO_WEIGHTS
        _route_fractional_rows(routing, *inputs, *outputs, np.empty((0, 0)), *_allocate_stack(nodes))
    return outputs[0]


def count_terminal_weights(
    nodes: Nodes,
    features: FeatureArrays,
    rows: IntArray,
    labels: IntArray,
    weights: FloatArray,
    n_classes: int,
) -> FloatArray:
    """Return the weight of each class that terminates at each node. `labels` and `weights` are aligned with
    `rows`.
    """
    routing, columns = build_routing_arrays(nodes)
    terminal_weights, stack = np.zeros((len(nodes), n_classes)), _allocate_stack(nodes)
    labels, weights = as_read_only(labels, np.int32), as_read_only(weights, np.float64)
    for block_slice in _iter_blocks(len(rows), len(columns)):
        size = block_slice.stop - block_slice.start
        block = gather_block(features, columns, rows[block_slice], size)
        leaf_indices, is_fractional = np.empty(size, np.int32), np.empty(size, bool)
        _route_whole_rows(routing, block, leaf_indices, is_fractional, _allocate_buffers(block))
        _route_fractional_rows(
            routing,
            block,
            _NO_PROBABILITIES,
            labels[block_slice],
            weights[block_slice],
            leaf_indices,
            is_fractional,
            terminal_weights,
            *stack,
        )
    return terminal_weights


def select_node_rows(
    nodes: Nodes, node: int, features: FeatureArrays, rows: IntArray, weights: FloatArray
) -> tuple[IntArray, FloatArray]:
    """Return the subset of `rows` that reaches `node`, and each row's remaining weight there."""
    for child in nodes.get_path(node)[1:]:
        parent = int(nodes.parent[child])
        branches = nodes.route_cells(parent, features[nodes.column[parent]][rows])
        weights = np.where(branches == ALL_BRANCHES, weights * nodes.branch_fraction[child], weights)
        reaches_node = ((branches == child - nodes.first_child[parent]) | (branches == ALL_BRANCHES)) & (
            weights > 0
        )
        rows, weights = rows[reaches_node], weights[reaches_node]
    return rows, weights


_NO_LABELS = as_read_only(np.empty(0), np.int32)
_NO_WEIGHTS = as_read_only(np.empty(0), np.float64)
_NO_PROBABILITIES = as_read_only(np.empty((0, 0)), np.float64)


def _iter_blocks(n_rows: int, n_columns: int) -> Iterator[slice]:
    step = max(1024, _BLOCK_VALUES // max(n_columns, 4))
    return (slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step))


def _allocate_stack(nodes: Nodes) -> tuple[IntArray, FloatArray]:
    return np.empty(len(nodes), np.int32), np.empty(len(nodes))


def _allocate_buffers(block: FloatArray) -> _RoutingBuffers:
    row_count = block.shape[1]
    rows, active_rows, partition_buffer = np.empty((3, row_count), np.uint32)
    branches, category_branches = np.empty((2, row_count), np.int8)
    stack = np.empty(2 * row_count + 2, np.int64)
    return _RoutingBuffers(rows, active_rows, partition_buffer, stack, branches, category_branches)


@jit_inline
def _fill_branches(
    routing: RoutingArrays,
    node: int,
    values: FloatArray,
    rows: Array,
    row_count: int,
    buffers: _RoutingBuffers,
) -> bool:
    """Fill `buffers.branches` for `rows` at a binary `node`; return False if they need `select_branch`."""
    branches, combined_bits = buffers.branches, 0
    if routing.n_values[node] == 0:
        if not np.isnan(routing.upper[node]):
            return False
        threshold, missing_branch = routing.threshold[node], _get_missing_branch(routing, node)
        for index in range(row_count):
            value = values[rows[index]]
            branch = (value > threshold) | missing_branch & -np.int64(np.isnan(value))
            branches[index], combined_bits = branch, combined_bits | branch
        return combined_bits >= 0
    # The last entry stands for all codes above those that the split knows.
    last_entry = routing.value_codes[routing.first_value[node] + routing.n_values[node] - 1] + 1 - UNSEEN
    if last_entry >= row_count:
        return False
    for entry in range(last_entry + 1):
        buffers.category_branches[entry] = select_branch(routing, node, float(entry + UNSEEN))
    for index in range(row_count):
        branch = buffers.category_branches[max(min(np.int64(values[rows[index]]) - UNSEEN, last_entry), 0)]
        branches[index], combined_bits = branch, combined_bits | branch
    return combined_bits >= 0


@jit_inline
def _partition_top_nodes(
    routing: RoutingArrays, block: FloatArray, leaf_indices: IntArray, buffers: _RoutingBuffers
) -> int:
    """Route rows node by node through the binary splits that many of them reach.

    List the rows that have not reached a leaf in `buffers.active_rows`, and return their count.
    """
    stack, stack_size, start, active_count = buffers.stack, 1, 0, 0
    stack[0], stack[1] = 0, len(leaf_indices)
    while stack_size:
        node, end = stack[2 * stack_size - 2], stack[2 * stack_size - 1]
        rows, row_count = offset_pointer(buffers.rows, start), end - start
        if (
            routing.n_children[node] == 2
            and row_count >= _MIN_PARTITIONED_ROWS
            and stack_size < len(leaf_indices)
        ):
            values = block[routing.slot[node]]
            if _fill_branches(routing, node, values, rows, row_count, buffers):
                left_count = partition_by_branch(rows, row_count, buffers.branches, buffers.partition_buffer)
                stack[2 * stack_size - 2] = routing.first_child[node] + 1
                stack[2 * stack_size], stack[2 * stack_size + 1] = (
                    routing.first_child[node],
                    start + left_count,
                )
                stack_size += 1
                continue
        for index in range(row_count):
            leaf_indices[rows[index]] = node
        for index in range(row_count if routing.n_children[node] else 0):
            buffers.active_rows[active_count] = rows[index]
            active_count += 1
        stack_size, start = stack_size - 1, end
    return active_count


@jit_kernel
def _route_whole_rows(
    routing: RoutingArrays,
    block: FloatArray,
    leaf_indices: IntArray,
    is_fractional: BoolArray,
    buffers: _RoutingBuffers,
) -> None:
    """Route each row until it stops or needs fractional routing.

    Below the partitioned nodes, all rows advance one level per pass, so consecutive steps have no data
    dependency.
    """
    for index in range(len(leaf_indices)):
        is_fractional[index], buffers.rows[index] = False, index
    active_rows = buffers.active_rows
    # Unsigned indices avoid numba's negative-index check.
    n_active = np.uint32(_partition_top_nodes(routing, block, leaf_indices, as_pointers(buffers)))
    while n_active:
        n_remaining = np.uint32(0)
        for index in range(n_active):
            row = np.uint32(active_rows[index])
            node = np.uint32(leaf_indices[row])
            branch = select_branch(routing, node, block[np.uint32(routing.slot[node]), row])
            if branch < 0:
                is_fractional[row] = branch == ALL_BRANCHES
                continue
            child = np.uint32(routing.first_child[node] + branch)
            leaf_indices[row], active_rows[n_remaining] = child, row
            n_remaining = np.uint32(n_remaining + (routing.n_children[child] > 0))
        n_active = n_remaining


@jit_kernel
def _route_fractional_rows(
    routing: RoutingArrays,
    block: FloatArray,
    probabilities: FloatArray,
    labels: IntArray,
    weights: FloatArray,
    leaf_indices: IntArray,
    is_fractional: BoolArray,
    sums: FloatArray,
    stack_nodes: IntArray,
    stack_fractions: FloatArray,
) -> None:
    """Continue from `leaf_indices` down every branch that receives a fraction of the row.

    With `labels`, `sums` accumulates weights per node and class; without, probabilities per fractional row
    and class.
    """
    n_fractional = 0
    for row in range(len(leaf_indices)):
        node, fraction, max_fraction, stack_size = int(leaf_indices[row]), 1.0, -1.0, 0
        while True:
            branch = STOP
            if routing.n_children[node] > 0:
                branch = select_branch(routing, node, block[routing.slot[node], row])
            if branch >= 0:
                node = routing.first_child[node] + branch
                continue
            if branch == ALL_BRANCHES:
                first = routing.first_child[node]
                for child in range(first + routing.n_children[node] - 1, first - 1, -1):
                    stack_nodes[stack_size], stack_fractions[stack_size] = (
                        child,
                        fraction * routing.branch_fraction[child],
                    )
                    stack_size += 1
            else:
                if fraction > max_fraction * (1 + FRACTION_TOLERANCE):
                    leaf_indices[row], max_fraction = node, fraction
                if len(labels):
                    sums[node, labels[row]] += fraction * weights[row]
                elif is_fractional[row]:
                    for label in range(sums.shape[1]):
                        sums[n_fractional, label] += fraction * probabilities[node, label]
            if stack_size == 0:
                break
            stack_size -= 1
            node, fraction = int(stack_nodes[stack_size]), stack_fractions[stack_size]
        n_fractional += is_fractional[row]
