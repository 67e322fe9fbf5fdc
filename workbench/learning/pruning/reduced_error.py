"""Reduced-error pruning on holdout rows, removing first the subtree that most increases the loss."""

import heapq

import numpy as np

from workbench.base.arrays import Array, FloatArray
from workbench.base.progress import Progress
from workbench.learning.builder.grow import grow_tree
from workbench.learning.pruning.losses import compute_leaf_losses, compute_loss_reductions
from workbench.learning.pruning.refit import refit_node_counts
from workbench.learning.splitters import format_holdout_note, split_holdout
from workbench.learning.strategy import PruningStrategy
from workbench.learning.task import FitResult, PruningSteps, Task
from workbench.model.nodes import Nodes
from workbench.model.transforms import collapse_nodes, sum_node_statistics, sum_subtrees
from workbench.model.tree import Tree
from workbench.objective.regression import RegressionObjective


def prune_tree(tree: Tree, holdout_statistics: FloatArray, progress: Progress) -> tuple[Tree, PruningSteps]:
    """Prune by `holdout_statistics`, the holdout rows' statistics by node."""
    nodes, class_count = tree.nodes, tree.objective.class_count
    holdout_reductions = compute_loss_reductions(tree, holdout_statistics)
    # A normalized loss is at most 1 for each row, but a squared error has no bound.
    max_total = (
        np.abs(holdout_reductions).sum()
        if isinstance(tree.objective, RegressionObjective)
        else holdout_statistics[0].sum()
    )
    removal_steps, n_steps = _compute_removal_steps(nodes, holdout_reductions, max_total, progress)

    def accumulate_removed(values: FloatArray) -> FloatArray:
        return np.cumsum(np.bincount(removal_steps, values * (removal_steps > 0), n_steps + 1))

    def compute_mean_losses(counts: FloatArray) -> FloatArray:
        loss_reductions = compute_loss_reductions(tree, counts)
        losses = (
            compute_leaf_losses(tree, counts)[0] - loss_reductions.sum() + accumulate_removed(loss_reductions)
        )
        mean_losses: FloatArray = np.maximum(losses, 0) / counts[0, :class_count].sum()
        return mean_losses

    added_leaves = np.maximum(nodes.n_children - 1.0, 0)
    steps = PruningSteps(
        (1 + added_leaves.sum() - accumulate_removed(added_leaves)).astype(np.int32),
        tree.objective.loss_name,
        {
            "Held-out rows": compute_mean_losses(holdout_statistics),
            "Growing rows": compute_mean_losses(tree.statistics),
        },
    )
    return collapse_nodes(tree, removal_steps > 0)[0], steps


def _compute_removal_steps(
    nodes: Nodes, loss_reductions: FloatArray, max_total: float, progress: Progress
) -> tuple[Array, int]:
    """Return the one-based step at which each split is removed (0 if kept), and the step count."""
    # Quantize to integers, so that ties do not depend on the order of additions.
    quantized = np.round(loss_reductions * 2.0 ** (50 - np.frexp(max_total)[1]))
    tolerance = 2**10
    reduction_array = sum_subtrees(nodes, quantized).astype(np.int64)
    reductions = reduction_array.tolist()
    added_leaves = sum_subtrees(nodes, np.maximum(nodes.n_children - 1.0, 0)).astype(np.int64).tolist()
    parents, first_child, n_children = (
        array.tolist() for array in (nodes.parent, nodes.first_child, nodes.n_children)
    )

    def get_priority(node: int) -> tuple[bool, int, int, int]:
        # A single leaf often outperforms a tree that still overfits, so the root is considered last.
        return node == 0, (reductions[node] + tolerance) // (2 * tolerance), -added_leaves[node], node

    queue = [
        get_priority(node)
        for node in np.flatnonzero((reduction_array < tolerance) & (nodes.n_children > 0)).tolist()
    ]
    heapq.heapify(queue)
    removal_steps, step = [0] * len(nodes), 0
    while queue:
        entry = heapq.heappop(queue)
        node = entry[-1]
        if removal_steps[node] or reductions[node] >= tolerance:
            continue
        # A removal only lowers its ancestors' priority, so their entries can be updated lazily.
        if entry != get_priority(node):
            heapq.heappush(queue, get_priority(node))
            continue
        progress.raise_if_cancelled()
        step += 1
        ancestor = parents[node]
        while ancestor >= 0:
            reductions[ancestor] -= reductions[node]
            added_leaves[ancestor] -= added_leaves[node]
            ancestor = parents[ancestor]
        descendants = [node]
        for descendant in descendants:
            if n_children[descendant] and not removal_steps[descendant]:
                removal_steps[descendant] = step
                descendants += range(
                    first_child[descendant], first_child[descendant] + n_children[descendant]
                )
    return np.array(removal_steps), step


def _fit_model(task: Task) -> FitResult:
    training_task, holdout_task = split_holdout(task)
    unpruned_tree, notes = grow_tree(training_task).tree, (format_holdout_note(training_task, holdout_task),)
    if len(holdout_task.rows) == 0:
        return FitResult(unpruned_tree, unpruned_tree, task.rows, notes)
    pruned, steps = prune_tree(
        unpruned_tree,
        sum_node_statistics(unpruned_tree, task.dataset, holdout_task.rows, holdout_task.weights),
        task.progress,
    )
    return FitResult(refit_node_counts(pruned, task), unpruned_tree, task.rows, notes, steps)


STRATEGY = PruningStrategy(
    key="reduced-error",
    label="Reduced-error",
    help="Grow on two thirds of the rows, then remove every branch that does not help on the other third.",
    position=40,
    learn=_fit_model,
)
