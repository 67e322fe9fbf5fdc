"""Completion of a hand-built tree: a learner fits the subtrees below the fixed splits.

A tree's `learned_nodes` are the roots of the subtrees that the learner fitted and no edit has changed since.
Every node outside those subtrees is fixed.
"""

from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from workbench.base.arrays import BoolArray
from workbench.base.errors import WorkbenchError
from workbench.learning.editing import graft_subtrees, iter_leaf_tasks
from workbench.learning.goal import RANK
from workbench.learning.learners.auto.base_tree import compute_log_loss_reductions
from workbench.learning.pruning.losses import compute_loss_reductions
from workbench.learning.pruning.max_leaves import limit_leaves
from workbench.learning.task import FitResult, FixedSplits, Task
from workbench.model.monotonicity import enforce_monotonicity
from workbench.model.transforms import collapse_nodes, sum_node_statistics, with_statistics
from workbench.model.tree import Tree

FitFunction = Callable[[Task], FitResult]


def complete_node(
    tree: Tree, node: int, learned_nodes: Collection[int], task: Task, fit: FitFunction
) -> tuple[Tree, tuple[int, ...]]:
    """Return `tree` with `fit` run below the fixed splits at or under `node`, and its learned nodes."""
    learned_nodes = _fix_path(tree, learned_nodes, node)
    is_learned, is_below = (_make_mask(tree, nodes) for nodes in (learned_nodes, [node]))
    for level in tree.nodes.levels[1:]:
        is_below[level] |= is_below[tree.nodes.parent[level]]
    skeleton, origins = collapse_nodes(tree, is_learned & is_below)
    open_leaves = is_below[origins] & (skeleton.nodes.n_children == 0)
    max_leaves = task.settings["max_leaves"]
    if max_leaves is not None and skeleton.n_leaves >= max_leaves:
        raise WorkbenchError(
            f"The tree has {skeleton.n_leaves:,} leaves already, and the limit on leaves is {max_leaves:,}."
        )
    completed = _complete_leaves(FixedSplits(skeleton, open_leaves), task, fit)
    completed = enforce_monotonicity(completed, task.positive_class, task.progress)
    new_learned_nodes = np.flatnonzero(open_leaves | is_learned[origins]).tolist()
    return completed, _map_nodes(skeleton, completed, new_learned_nodes)


def fit_below_fixed_splits(task: Task, fit: FitFunction) -> FitResult:
    """Fit a tree that starts with `task.fixed_splits`. Only their conditions come from outside `task`."""
    assert task.fixed_splits
    tree, open_leaves = task.fixed_splits.tree, task.fixed_splits.open_leaves
    task = task.settings.get_strategy("missing").prepare(replace(task, fixed_splits=None))
    statistics = sum_node_statistics(tree, task.dataset, task.rows, task.weights)
    tree = with_statistics(tree, statistics, task.settings["smoothing"])
    tree = _complete_leaves(FixedSplits(tree, open_leaves), task, fit)
    tree = enforce_monotonicity(tree, task.positive_class, task.progress)
    return FitResult(tree, tree, task.rows)


def extract_fixed_splits(tree: Tree, learned_nodes: Collection[int]) -> FixedSplits:
    is_learned = _make_mask(tree, learned_nodes)
    skeleton, origins = collapse_nodes(tree, is_learned)
    return FixedSplits(skeleton, is_learned[origins])


def update_learned_nodes(
    tree: Tree, learned_nodes: Collection[int], node: int, edited: Tree
) -> tuple[int, ...]:
    """Return the learned nodes of `edited`, which is `tree` after a manual edit of `node`."""
    learned = _fix_path(tree, learned_nodes, node)
    if node in learned:
        learned = (learned - {node}) | set(tree.nodes.get_children(node))
    # Below `node`, an edit either keeps a subtree or makes a new leaf, which is fixed.
    return tuple(
        new_node
        for new_node in _map_nodes(tree, edited, learned)
        if edited.nodes.n_children[new_node] or node not in edited.nodes.get_path(new_node)
    )


def _complete_leaves(fixed_splits: FixedSplits, task: Task, fit: FitFunction) -> Tree:
    """Replace each open leaf by a subtree from `fit`. The depth and leaf limits apply to the whole tree."""
    tree, settings = fixed_splits.tree, task.settings
    max_depth, max_leaves = settings["max_depth"], settings["max_leaves"]
    if max_leaves is not None:
        settings = settings.with_overrides(max_leaves=max(max_leaves - tree.n_leaves, 0) + 1)
    subtrees, completed_weight = {}, 0.0
    total_weight = float(tree.total_weights[fixed_splits.open_leaves].sum()) or 1.0
    for leaf, leaf_task in iter_leaf_tasks(tree, 0, task):
        if not fixed_splits.open_leaves[leaf]:
            continue
        if max_depth is not None:
            settings = settings.with_overrides(max_depth=max(max_depth - int(tree.nodes.depth[leaf]), 0))
        start, completed_weight = completed_weight, completed_weight + float(tree.total_weights[leaf])
        progress = task.progress.create_subrange(start / total_weight, completed_weight / total_weight)
        subtree = fit(replace(leaf_task, settings=settings, progress=progress, root_task=task)).model
        if not isinstance(subtree, Tree):
            raise WorkbenchError("The run's method learns a rule list, so it cannot complete a tree.")
        subtrees[leaf] = subtree
    completed = graft_subtrees(tree, subtrees, task)
    if max_leaves is None or completed.n_leaves <= max(max_leaves, tree.n_leaves):
        return completed
    reductions = (
        compute_log_loss_reductions(completed.nodes, completed.counts)
        if task.goal == RANK
        else compute_loss_reductions(completed, completed.statistics)
    )
    # A fixed split outweighs all others together, so it is never pruned.
    fixed_nodes = _map_nodes(tree, completed, np.flatnonzero(tree.nodes.n_children).tolist())
    reductions[list(fixed_nodes)] = (
        np.abs(reductions).sum() + completed.objective.loss_scale * completed.total_weights[0]
    )
    # The knapsack counts empty leaves too.
    max_leaves += len(tree.leaf_indices) - tree.n_leaves
    return limit_leaves(completed, max_leaves, task.progress, reductions)


def _fix_path(tree: Tree, learned_nodes: Collection[int], node: int) -> set[int]:
    """Return `learned_nodes` after the splits on the path to `node` have become fixed."""
    learned = set(learned_nodes)
    for ancestor in tree.nodes.get_path(node)[:-1]:
        if ancestor in learned:
            learned.remove(ancestor)
            learned.update(tree.nodes.get_children(ancestor))
    return learned


def _map_nodes(tree: Tree, other: Tree, nodes: Collection[int]) -> tuple[int, ...]:
    """Return the nodes of `other` that are reached by the same columns and branch indices as `nodes`."""
    first, second = tree.nodes, other.nodes
    mapping = np.full(len(first), -1)
    mapping[0] = 0
    for level in first.levels[1:]:
        parents = first.parent[level]
        other_parents = mapping[parents]
        is_same_split = (
            (other_parents >= 0)
            & (first.column[parents] == second.column[other_parents])
            & (first.n_children[parents] == second.n_children[other_parents])
        )
        branches = np.arange(level.start, level.stop) - first.first_child[parents]
        mapping[level] = np.where(is_same_split, second.first_child[other_parents] + branches, -1)
    return tuple(node for node in mapping[sorted(nodes)].tolist() if node >= 0)


def _make_mask(tree: Tree, nodes: Collection[int]) -> BoolArray:
    return np.isin(np.arange(len(tree.nodes)), list(nodes))
