"""Tree transforms: collapsing nodes, grafting subtrees and recounting on other rows."""

from dataclasses import replace
from functools import partial

import numpy as np

from workbench.base.arrays import Array, BoolArray, FloatArray, IntArray
from workbench.jit.decorators import jit_kernel
from workbench.model.nodes import Nodes, concatenate_nodes
from workbench.model.routing import count_terminal_weights
from workbench.model.tree import Tree
from workbench.table.dataset import Dataset


def compute_level_order(first_child: Array, n_children: Array, root: int = 0) -> IntArray:
    """Return the nodes under `root` in breadth-first order. Siblings must be contiguous, at any offset."""
    order = np.empty(len(n_children), np.int32)
    return order[: _fill_order(first_child.astype(np.int32), n_children.astype(np.int32), root, order)]


def collapse_nodes(tree: Tree, collapse_mask: BoolArray, root: int = 0) -> tuple[Tree, IntArray]:
    """Return the subtree at `root` with the nodes in `collapse_mask` as leaves, and each new node's old
    index.
    """
    n_children = np.where(collapse_mask, 0, tree.nodes.n_children)
    order = compute_level_order(tree.nodes.first_child, n_children, root)
    nodes = tree.nodes.reorder(order, n_children[order])
    sizes = None if tree.sample_sizes is None else tree.sample_sizes[order]
    return Tree(tree.schema, nodes, tree.statistics[order], tree.outputs[order], tree.objective, sizes), order


def graft_subtree(tree: Tree, node: int, subtree: Tree) -> Tree:
    """Return `tree` with `subtree` replacing `node` and its descendants. Nodes up to `node` keep their
    indices.
    """
    size = len(tree.nodes)
    combined = concatenate_nodes([tree.nodes, subtree.nodes])
    first_child = np.append(tree.nodes.first_child, subtree.nodes.first_child + size)
    n_children = combined.n_children.copy()
    first_child[node], n_children[node] = first_child[size], n_children[size]
    indices = compute_level_order(first_child, n_children)
    order = np.where(indices == node, size, indices)
    return Tree(
        tree.schema,
        combined.reorder(order, n_children[order]).with_branch_fractions(combined.branch_fraction[indices]),
        np.vstack([tree.statistics, subtree.statistics])[order],
        np.vstack([tree.outputs, subtree.outputs])[order],
        tree.objective,
    )


def sum_subtrees(nodes: Nodes, values: FloatArray) -> FloatArray:
    """Return, for each node, the sum of `values` (a scalar or a row per node) over its subtree."""
    sums = np.array(values, np.float64, order="C")
    _add_to_parents(nodes.parent, sums.reshape(len(nodes), -1))
    return sums


def sum_node_statistics(
    tree: Tree, dataset: Dataset, rows: IntArray, weights: FloatArray | None = None, power: int = 1
) -> FloatArray:
    """Return, for each node, the objective's statistics over those of `rows` that pass through it.

    `power` is as in `Objective.sum_statistics`.
    """
    weights = dataset.weights[rows] if weights is None else weights
    accumulate = partial(count_terminal_weights, tree.nodes, dataset.features, rows)
    return sum_subtrees(tree.nodes, tree.objective.sum_statistics(dataset, rows, weights, accumulate, power))


def with_statistics(tree: Tree, statistics: FloatArray, smoothing: float = 0.0) -> Tree:
    """Return the same splits with outputs estimated from `statistics`. An empty node copies its parent's."""
    outputs = tree.objective.estimate_outputs(statistics, smoothing)
    for node in np.flatnonzero(~statistics[1:].any(axis=1)) + 1:
        outputs[node] = outputs[tree.nodes.parent[node]]
    return replace(tree, statistics=statistics, outputs=outputs)


@jit_kernel
def _fill_order(first_child: IntArray, n_children: IntArray, root: int, order: IntArray) -> int:
    order[0] = root
    head, tail = 0, 1
    while head < tail:
        node = order[head]
        for branch in range(n_children[node]):
            order[tail] = first_child[node] + branch
            tail += 1
        head += 1
    return tail


@jit_kernel
def _add_to_parents(parent: IntArray, sums: FloatArray) -> None:
    for node in range(len(parent) - 1, 0, -1):
        for entry in range(sums.shape[1]):
            sums[parent[node], entry] += sums[node, entry]
