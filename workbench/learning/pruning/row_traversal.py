"""Depth-first traversal of a tree with a set of rows, in row memory independent of the tree's size.

A node's rows are a slice of one array. Entering the node sorts the slice by branch, with fractionally routed
rows first. These are reweighted in place for each child, by its fraction of the known weight, and never
copied. Rows with a category unseen by the split join a fixed branch, or are visited as one leaf per category.
"""

from typing import Any, NamedTuple

import numpy as np

from workbench.base.arrays import Array, FloatArray, IntArray
from workbench.jit.decorators import jit_inline
from workbench.learning.task import Task
from workbench.model.routing import RoutingArrays, build_routing_arrays, select_branch
from workbench.model.split import ALL_BRANCHES, STOP
from workbench.model.tree import Tree
from workbench.table.column import MISSING

# numba compiles a helper anew for a literal and for each width of integer. Adding ROOT makes any an int64.
ROOT: Any = np.int64(0)
NO_CHILD = -1
NEW_LEAF = -1
_UNVISITED = -1


class TraversalInputs(NamedTuple):
    """The splits and rows.

    One extra node, after the tree's last, represents any leaf of an unseen category.
    """

    routes: RoutingArrays
    feature_matrix: FloatArray
    labels: IntArray
    split_sources: IntArray  # The original node whose split and children each node now has.
    unseen_category_branch: IntArray  # By original node; or NEW_LEAF.
    stop_flag: Array


class TraversalState(NamedTuple):
    """Mutable traversal arrays. The first three are unsigned, which avoids negative-index checks."""

    rows: Array
    branches: Array  # Parallel to rows.
    row_buffer: Array
    weights: FloatArray  # By row.
    branch_offsets: Array  # By branch.
    groups: IntArray  # By code + 1, for the node being entered; else _UNVISITED.
    visited_codes: IntArray  # Codes at the last entered node: unseen from the start, others from the end.
    # By node:
    parent: IntArray
    row_start: IntArray
    row_end: IntArray
    n_fractional: IntArray
    next_branch_start: IntArray  # Where the rows of the next branch start.
    known_weight: FloatArray
    branch_fraction: FloatArray


def make_traversal_inputs(
    tree: Tree, task: Task, feature_matrix: FloatArray | None = None
) -> TraversalInputs:
    """Build the inputs, reusing `feature_matrix` if given from a tree that splits on the same columns."""
    nodes = tree.nodes
    routes, columns = build_routing_arrays(nodes)
    split_nodes = np.flatnonzero(nodes.n_children)
    by_size = np.lexsort((-tree.total_weights[1:], nodes.parent[1:])) + 1
    unseen_category_branch = np.zeros(len(nodes), np.int32)
    unseen_category_branch[split_nodes] = (
        by_size[nodes.first_child[split_nodes] - 1] - nodes.first_child[split_nodes]
    )
    if task.settings["splits"] == "multiway":
        is_nominal = np.array([column_schema.is_nominal for column_schema in tree.schema.inputs], bool)
        unseen_category_branch[split_nodes[is_nominal[nodes.column[split_nodes]]]] = NEW_LEAF
    # The last node is always a leaf.
    split_sources = np.append(np.arange(len(nodes)), len(nodes) - 1).astype(np.int32)
    if feature_matrix is None:
        feature_matrix, rows = np.empty((len(columns), len(task.rows))), task.rows.astype(np.intp)
        for feature_values, column in zip(feature_matrix, columns, strict=True):
            task.progress.raise_if_cancelled()
            feature_values[:] = task.dataset.features[column][rows]
    return TraversalInputs(
        routes, feature_matrix, task.labels, split_sources, unseen_category_branch, task.progress.stop_flag
    )


def start_traversal(tree: Tree, task: Task) -> TraversalState:
    """Return a traversal with all the task's rows at the root."""
    n_rows, n_nodes = len(task.rows), len(tree.nodes) + 1
    max_branches = max((len(column_schema.categories) for column_schema in tree.schema.inputs), default=0) + 4
    parent, row_start, row_end, n_fractional, next_branch_start = np.zeros((5, n_nodes), np.int32)
    row_end[0] = n_rows
    return TraversalState(
        np.arange(n_rows, dtype=np.uint32), np.empty(n_rows, np.uint32), np.empty(n_rows, np.uint32),
        np.array(task.weights, np.float64), np.zeros(2 * max_branches, np.uint32),
        np.full(max_branches, _UNVISITED, np.int32), np.empty(max_branches, np.int32),
        parent, row_start, row_end, n_fractional, next_branch_start, np.zeros(n_nodes), np.ones(n_nodes),
    )  # fmt: skip


@jit_inline
def is_leaf(inputs: TraversalInputs, node: int) -> bool:
    return bool(inputs.routes.n_children[inputs.split_sources[node]] == 0)


@jit_inline
def add_counts(inputs: TraversalInputs, traversal: TraversalState, node: int, counts: FloatArray) -> None:
    for row in traversal.rows[traversal.row_start[node] : traversal.row_end[node]]:
        counts[np.uint32(inputs.labels[row])] += traversal.weights[row]


@jit_inline
def sum_row_weights(traversal: TraversalState, start: int, end: int) -> float:
    weight = 0.0
    for row in traversal.rows[start:end]:
        weight += traversal.weights[row]
    return weight


@jit_inline
def enter_node(inputs: TraversalInputs, traversal: TraversalState, node: int) -> int:
    """Sort the rows of internal `node` by branch, and return the number of unseen categories."""
    routes, split_node = inputs.routes, ROOT + inputs.split_sources[node]
    row_start, row_end = np.uint64(traversal.row_start[node]), np.uint64(traversal.row_end[node])
    rows, branches, row_buffer, branch_offsets = (
        traversal.rows,
        traversal.branches,
        traversal.row_buffer,
        traversal.branch_offsets,
    )
    values, is_nominal = inputs.feature_matrix[routes.slot[split_node]], routes.n_values[split_node] > 0
    threshold, upper = routes.threshold[split_node], routes.upper[split_node]
    # A group is a branch index plus 1, so that fractional rows sort first as group 0.
    n_groups, n_unseen, seen_start = routes.n_children[split_node] + 1, 0, len(traversal.visited_codes)
    for group in range(n_groups):
        branch_offsets[group] = 0
    for index in range(row_start, row_end):
        row = rows[index]
        value = values[row]
        if is_nominal or np.isnan(value):
            code = int(value) if is_nominal else MISSING
            group = traversal.groups[np.uint64(code + 1)]
            if group == _UNVISITED:
                branch = select_branch(routes, split_node, value)
                if branch == STOP:
                    traversal.visited_codes[n_unseen], branch = (
                        code,
                        inputs.unseen_category_branch[split_node],
                    )
                    n_unseen += 1
                    if branch == NEW_LEAF:
                        branch, branch_offsets[n_groups] = n_groups - 1, 0
                        n_groups += 1
                else:
                    seen_start -= 1
                    traversal.visited_codes[seen_start] = code
                group = traversal.groups[code + 1] = 0 if branch == ALL_BRANCHES else branch + 1
        else:
            # Inline numeric routing, without a data-dependent jump that could be mispredicted.
            group = 1 + ((value > threshold) ^ (value > upper) ^ (not np.isnan(upper)))
        row_buffer[index], branches[index] = row, group
        branch_offsets[np.uint64(group)] += 1
    for entry in range(seen_start - len(traversal.visited_codes), n_unseen):
        traversal.groups[traversal.visited_codes[entry] + 1] = _UNVISITED

    start = traversal.row_start[node]
    traversal.n_fractional[node], traversal.next_branch_start[node] = (
        branch_offsets[0],
        start + branch_offsets[0],
    )
    for group in range(n_groups):
        start, branch_offsets[group] = start + branch_offsets[group], start
    for index in range(row_start, row_end):
        destination = branch_offsets[branches[index]]
        branch_offsets[branches[index]], rows[destination] = destination + 1, row_buffer[index]
    # At each branch's first index, `branches` holds the branch and `row_buffer` its end offset.
    for group in range(1, n_groups):
        if branch_offsets[group] > branch_offsets[group - 1]:
            branches[branch_offsets[group - 1]], row_buffer[branch_offsets[group - 1]] = (
                group - 1,
                branch_offsets[group],
            )
    if traversal.n_fractional[node]:
        traversal.known_weight[node] = sum_row_weights(
            traversal, ROOT + branch_offsets[0], ROOT + traversal.row_end[node]
        )
    return n_unseen


@jit_inline
def advance_to_next_child(inputs: TraversalInputs, traversal: TraversalState, node: int) -> int:
    """Assign rows to the next non-empty child of `node` and return it, or return NO_CHILD."""
    start, n_fractional = ROOT + traversal.next_branch_start[node], traversal.n_fractional[node]
    if start == traversal.row_end[node]:
        return NO_CHILD
    split_node, branch, end = (
        inputs.split_sources[node],
        traversal.branches[start],
        ROOT + traversal.row_buffer[start],
    )
    child = len(inputs.split_sources) - 1
    if branch < inputs.routes.n_children[split_node]:
        child = inputs.routes.first_child[split_node] + branch
    traversal.parent[child], traversal.row_start[child], traversal.row_end[child] = (
        node,
        start - n_fractional,
        end,
    )
    traversal.next_branch_start[node] = end
    if n_fractional:
        fraction = traversal.branch_fraction[child] = (
            sum_row_weights(traversal, start, end) / traversal.known_weight[node]
        )
        for row in traversal.rows[start - n_fractional : start]:
            traversal.weights[row] *= fraction
    return child


@jit_inline
def move_to_parent(inputs: TraversalInputs, traversal: TraversalState, child: int) -> int:
    """Restore the weights of fractional rows, move them next to the following branch, and return
    the parent.
    """
    node = traversal.parent[child]
    if traversal.n_fractional[node]:
        split_node, rows = (
            inputs.split_sources[node],
            traversal.rows[traversal.row_start[child] : traversal.row_end[child]],
        )
        values, is_nominal = (
            inputs.feature_matrix[inputs.routes.slot[split_node]],
            inputs.routes.n_values[split_node] > 0,
        )
        last = len(rows) - 1
        for index in range(len(rows) - 1, -1, -1):
            row = rows[index]
            if values[row] == MISSING if is_nominal else np.isnan(values[row]):
                traversal.weights[row] /= traversal.branch_fraction[child]
                rows[index], rows[last] = rows[last], row
                last -= 1
    return int(ROOT + node)
