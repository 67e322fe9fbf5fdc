"""Recomputing a tree's counts on other rows, so that children still sum to their parent."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from workbench.base.arrays import FloatArray, IntArray
from workbench.base.progress import Progress
from workbench.jit.decorators import jit_kernel
from workbench.learning.pruning.row_traversal import (
    NEW_LEAF,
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
)
from workbench.learning.task import Task
from workbench.model.nodes import Nodes, build_nodes, concatenate_nodes
from workbench.model.split import Split
from workbench.model.transforms import (
    collapse_nodes,
    compute_level_order,
    sum_node_statistics,
    sum_subtrees,
    with_statistics,
)
from workbench.model.tree import Tree
from workbench.table.column import MISSING


def refit_node_counts(tree: Tree, task: Task) -> Tree:
    """Return `tree` with counts, branch fractions and decisions computed from all the task's rows.

    An unseen category gets a new leaf in a multiway split, and otherwise joins the largest branch.
    """
    inputs = make_traversal_inputs(tree, task)
    leaf_counts, unseen = _count_leaves(tree, task, inputs)
    if len(unseen):
        nodes, origins = _add_unseen_categories(
            tree.nodes, unseen, inputs.unseen_category_branch, task.progress
        )
        # The counts serve only to give the new tree its shape.
        tree = Tree(tree.schema, nodes, tree.statistics[origins], tree.outputs[origins], tree.objective)
        if (inputs.unseen_category_branch[unseen[:, 0]] == NEW_LEAF).any():
            leaf_counts, _ = _count_leaves(
                tree, task, make_traversal_inputs(tree, task, inputs.feature_matrix)
            )
    counts = sum_subtrees(tree.nodes, leaf_counts)
    parents, sizes = tree.nodes.parent[1:], counts.sum(axis=1)
    nodes = tree.nodes.with_branch_fractions(
        np.append(1.0, sizes[1:] / np.where(sizes > 0, sizes, 1)[parents])
    )
    tree = replace(tree, nodes=nodes)
    has_sums = tree.statistics.shape[1] > tree.objective.class_count
    statistics = sum_node_statistics(tree, task.dataset, task.rows, task.weights) if has_sums else counts
    tree = with_statistics(tree, statistics, task.settings["smoothing"])
    return tree if sizes.all() else collapse_nodes(tree, np.bincount(parents, sizes[1:], len(sizes)) == 0)[0]


def _count_leaves(tree: Tree, task: Task, inputs: TraversalInputs) -> tuple[FloatArray, IntArray]:
    """Return the leaf counts, and a (node, code) pair for each category unseen by a split."""
    capacity = 4 * len(tree.nodes) + 64
    while True:
        leaf_counts = np.zeros((len(tree.nodes) + 1, task.dataset.n_classes))
        unseen = np.empty((capacity, 2), np.int32)
        n_unseen = _accumulate_leaf_counts(inputs, start_traversal(tree, task), leaf_counts, unseen)
        task.progress.raise_if_cancelled()
        if n_unseen <= capacity:
            return leaf_counts[:-1], unseen[:n_unseen]
        capacity = n_unseen


def _add_unseen_categories(
    nodes: Nodes, unseen: IntArray, unseen_category_branch: IntArray, progress: Progress
) -> tuple[Nodes, IntArray]:
    """Return nodes whose splits cover the `unseen` categories, and each node's original index."""
    codes_by_node = defaultdict(list)
    for node, code in unseen.tolist():
        codes_by_node[node].append(code)
    size = len(nodes)
    split_sources, first_child = np.arange(size), nodes.first_child.copy()
    splits: list[Split] = []
    source_nodes = list(range(size))
    for node, codes in codes_by_node.items():
        progress.raise_if_cancelled()
        split, old_branches = _extend_split(nodes.get_split(node), codes, int(unseen_category_branch[node]))
        split_sources[node], first_child[node] = size + len(splits), len(source_nodes)
        splits.append(split)
        # The last node is always a leaf, so it is the template for a new leaf.
        source_nodes += [
            size - 1 if old_branch == NEW_LEAF else nodes.first_child[node] + old_branch
            for old_branch in old_branches
        ]
    combined, sources = (
        concatenate_nodes([nodes, build_nodes(splits, [1.0] * len(splits))]),
        np.array(source_nodes, np.int32),
    )
    origins = sources[compute_level_order(first_child[sources], combined.n_children[split_sources[sources]])]
    return combined.reorder(split_sources[origins], combined.n_children[split_sources[origins]]), origins


def _extend_split(split: Split, codes: list[int], unseen_category_branch: int) -> tuple[Split, list[int]]:
    """Return `split` extended with `codes`, and each branch's previous index or NEW_LEAF."""
    known_codes = [code for code in codes if code != MISSING]
    if unseen_category_branch != NEW_LEAF:
        groups = tuple(
            tuple(sorted((*group, *known_codes))) if branch == unseen_category_branch else group
            for branch, group in enumerate(split.groups)
        )
        missing = unseen_category_branch if MISSING in codes else split.missing
        return replace(split, groups=groups, missing=missing), list(range(split.n_branches))
    branches = [(group, branch) for branch, group in enumerate(split.groups)]
    branches += [(() if code == MISSING else (code,), NEW_LEAF) for code in codes]
    branches.sort(key=lambda branch: (not branch[0], branch[0]))
    old_branches = [old_branch for _, old_branch in branches]
    missing = old_branches.index(split.missing) if split.missing >= 0 else split.missing
    if MISSING in codes:
        missing = len(branches) - 1
    return replace(split, groups=tuple(group for group, _ in branches), missing=missing), old_branches


@jit_kernel
def _accumulate_leaf_counts(
    inputs: TraversalInputs, traversal: TraversalState, leaf_counts: FloatArray, unseen: IntArray
) -> int:
    """Fill `leaf_counts` and `unseen`. Return the unseen category count, which may exceed len(unseen)."""
    node, n_unseen, is_entering = ROOT, 0, True
    while not inputs.stop_flag[0]:
        child = NO_CHILD
        if not is_leaf(inputs, node):
            for entry in range(enter_node(inputs, traversal, node) if is_entering else 0):
                if n_unseen < len(unseen):
                    unseen[n_unseen, 0], unseen[n_unseen, 1] = node, traversal.visited_codes[entry]
                n_unseen += 1
            child = advance_to_next_child(inputs, traversal, node)
        if is_entering and child == NO_CHILD:
            add_counts(inputs, traversal, node, leaf_counts[node])
        is_entering = child != NO_CHILD
        if not is_entering and node == ROOT:
            break
        node = child if is_entering else move_to_parent(inputs, traversal, node)
    return n_unseen
