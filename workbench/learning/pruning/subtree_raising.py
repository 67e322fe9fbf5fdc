"""Bottom-up error-based pruning: a node is kept, collapsed to a leaf, or replaced by its largest child."""

from typing import NamedTuple

import numpy as np

from workbench.base.arrays import BoolArray, FloatArray, IntArray
from workbench.jit.decorators import jit_inline, jit_kernel
from workbench.learning.pruning.error_bound import ErrorBoundParams, estimate_leaf_loss
from workbench.learning.pruning.row_traversal import (
    NO_CHILD,
    ROOT,
    TraversalInputs,
    TraversalState,
    add_counts,
    advance_to_next_child,
    enter_node,
    is_leaf,
    make_traversal_inputs,
    move_to_parent,
    start_traversal,
    sum_row_weights,
)
from workbench.learning.task import Task
from workbench.model.transforms import compute_level_order
from workbench.model.tree import Tree

# The simpler tree wins unless it is worse by this many errors.
_MARGIN = 0.1
_TOLERANCE = 1e-6
_UNKNOWN = -1.0


class _SubtreeStatistics(NamedTuple):
    """Statistics by node, for the rows that last reached it.

    The extra last row of `counts` is scratch space.
    """

    counts: FloatArray
    sizes: FloatArray
    n_rows: IntArray
    estimates: FloatArray  # Of the subtree.
    largest_child: IntArray
    largest_child_size: FloatArray
    # Whether the subtree has no fractional rows or unseen-category leaf, so new rows only add to leaves.
    is_additive: BoolArray


def prune_bottom_up(tree: Tree, task: Task, bound_params: ErrorBoundParams, allow_raising: bool) -> Tree:
    """Return the pruned tree. Its counts are stale until refit_node_counts is applied."""
    nodes, size = tree.nodes, len(tree.nodes) + 1
    inputs = make_traversal_inputs(tree, task)
    statistics = _SubtreeStatistics(
        np.zeros((size + 1, task.dataset.n_classes)), np.zeros(size), np.zeros(size, np.int32),
        np.zeros(size), np.zeros(size, np.int32), np.zeros(size), np.zeros(size, bool),
    )  # fmt: skip
    _prune_nodes(
        inputs,
        start_traversal(tree, task),
        start_traversal(tree, task),
        statistics,
        bound_params,
        allow_raising,
    )
    task.progress.raise_if_cancelled()
    split_sources = inputs.split_sources[:-1]
    indices = compute_level_order(nodes.first_child[split_sources], nodes.n_children[split_sources])
    pruned = nodes.reorder(split_sources[indices], nodes.n_children[split_sources[indices]])
    return Tree(tree.schema, pruned, statistics.counts[indices], tree.outputs[indices], tree.objective)


@jit_kernel
def _prune_nodes(
    inputs: TraversalInputs,
    traversal: TraversalState,
    trial_traversal: TraversalState,
    statistics: _SubtreeStatistics,
    bound_params: ErrorBoundParams,
    allow_raising: bool,
) -> None:
    unseen_leaf, margin = len(inputs.split_sources) - 1, (_MARGIN + _TOLERANCE) * bound_params.mean_error_cost
    node, is_entering = ROOT, True
    while not inputs.stop_flag[0]:
        counts = statistics.counts[node]
        is_cached = is_entering and _has_unchanged_rows(traversal, statistics, node)
        if is_entering and not is_cached:
            _initialize_node(inputs, traversal, statistics, node)
        if not is_cached:
            child = NO_CHILD if is_leaf(inputs, node) else advance_to_next_child(inputs, traversal, node)
            if child != NO_CHILD:
                node, is_entering = child, True
                continue
            leaf_loss = estimate_leaf_loss(bound_params, counts)
            max_loss = np.inf if is_leaf(inputs, node) else statistics.estimates[node] + margin
            largest_child, raised_loss = ROOT + statistics.largest_child[node], np.inf
            if allow_raising and not is_leaf(inputs, largest_child):
                raised_loss = _estimate_raised_loss(
                    inputs, traversal, trial_traversal, statistics, bound_params, node, max_loss
                )
            if leaf_loss <= max_loss and leaf_loss <= raised_loss + margin:
                inputs.split_sources[node] = inputs.split_sources[unseen_leaf]
                statistics.estimates[node], statistics.is_additive[node] = leaf_loss, True
            elif raised_loss <= max_loss:
                inputs.split_sources[node], is_entering = inputs.split_sources[largest_child], True
                continue
            statistics.sizes[node] = 0.0
            for count in counts:
                statistics.sizes[node] += count
            statistics.n_rows[node] = (
                0 if node == unseen_leaf else traversal.row_end[node] - traversal.row_start[node]
            )
        if node == ROOT:
            break
        parent = move_to_parent(inputs, traversal, node)
        for label in range(len(counts)):
            statistics.counts[parent, label] += counts[label]
        statistics.estimates[parent] += statistics.estimates[node]
        statistics.is_additive[parent] &= statistics.is_additive[node] and node != unseen_leaf
        if statistics.sizes[node] >= statistics.largest_child_size[parent] - _TOLERANCE:
            statistics.largest_child[parent], statistics.largest_child_size[parent] = (
                node,
                statistics.sizes[node],
            )
        node, is_entering = parent, False


@jit_inline
def _has_unchanged_rows(traversal: TraversalState, statistics: _SubtreeStatistics, node: int) -> bool:
    """Return whether `node` was already pruned for its current rows. Rows are only ever added."""
    row_start, row_end = ROOT + traversal.row_start[node], ROOT + traversal.row_end[node]
    if row_end - row_start != statistics.n_rows[node]:
        return False
    return bool(
        abs(sum_row_weights(traversal, row_start, row_end) - statistics.sizes[node])
        <= 1e-12 * statistics.sizes[node]
    )


@jit_inline
def _initialize_node(
    inputs: TraversalInputs, traversal: TraversalState, statistics: _SubtreeStatistics, node: int
) -> None:
    """Reset the statistics of `node`, into which its children accumulate theirs."""
    for label in range(statistics.counts.shape[1]):
        statistics.counts[node, label] = 0.0
    statistics.n_rows[node], statistics.estimates[node] = 0, 0.0
    statistics.largest_child[node], statistics.largest_child_size[node] = len(inputs.split_sources) - 1, 0.0
    if is_leaf(inputs, node):
        add_counts(inputs, traversal, node, statistics.counts[node])
    else:
        enter_node(inputs, traversal, node)
        statistics.is_additive[node] = traversal.n_fractional[node] == 0


@jit_inline
def _estimate_raised_loss(
    inputs: TraversalInputs, traversal: TraversalState, trial_traversal: TraversalState,
    statistics: _SubtreeStatistics, bound_params: ErrorBoundParams,
    node: int, max_loss: float,
) -> float:  # fmt: skip
    """Estimate the loss if all rows of `node` followed its largest child, stopping above `max_loss`.

    Where possible only the other children's rows are routed, which avoids cubic time on a deep tree.
    """
    largest_child, counts = (
        ROOT + statistics.largest_child[node],
        statistics.counts[len(statistics.counts) - 1],
    )
    is_incremental = statistics.is_additive[largest_child] and traversal.n_fractional[node] == 0
    while True:
        n_rows, row_end = 0, traversal.row_end[node]
        skip_start, skip_end = (
            (traversal.row_start[largest_child], traversal.row_end[largest_child])
            if is_incremental
            else (row_end, row_end)
        )
        for start, end in ((traversal.row_start[node], skip_start), (skip_end, row_end)):
            for row in traversal.rows[start:end]:
                trial_traversal.rows[n_rows], trial_traversal.weights[row] = row, traversal.weights[row]
                n_rows += 1
        trial_traversal.row_start[largest_child], trial_traversal.row_end[largest_child] = 0, n_rows
        total = statistics.estimates[largest_child] if is_incremental else 0.0
        current, is_entering = largest_child, True
        while total <= max_loss and not inputs.stop_flag[0]:
            child = NO_CHILD
            if (
                is_entering
                and not is_incremental
                and _has_unchanged_rows(trial_traversal, statistics, current)
            ):
                total += statistics.estimates[current]
            elif is_leaf(inputs, current):
                has_rows = is_incremental and current != len(inputs.split_sources) - 1
                for label in range(len(counts)):
                    counts[label] = statistics.counts[current, label] if has_rows else 0.0
                add_counts(inputs, trial_traversal, current, counts)
                total += estimate_leaf_loss(bound_params, counts) - (
                    statistics.estimates[current] if has_rows else 0.0
                )
            else:
                if is_entering:
                    enter_node(inputs, trial_traversal, current)
                if is_incremental and trial_traversal.n_fractional[current]:
                    total = _UNKNOWN
                    break
                child = advance_to_next_child(inputs, trial_traversal, current)
            is_entering = child != NO_CHILD
            if not is_entering and current == largest_child:
                break
            current = child if is_entering else move_to_parent(inputs, trial_traversal, current)
        if total != _UNKNOWN:
            return float(total)
        is_incremental = False
