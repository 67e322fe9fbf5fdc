"""Optimal pruning to a maximum leaf count, as a tree knapsack problem."""

import numpy as np

from workbench.base.arrays import Array, BoolArray, FloatArray, IntArray
from workbench.base.progress import Progress
from workbench.jit.decorators import jit_kernel
from workbench.learning.pruning.losses import compute_loss_reductions
from workbench.model.nodes import compute_offsets
from workbench.model.transforms import collapse_nodes, sum_subtrees
from workbench.model.tree import Tree


def limit_leaves(
    tree: Tree, max_leaves: int, progress: Progress, loss_reductions: FloatArray | None = None
) -> Tree:
    """Return the smallest subtree of minimum training loss within `max_leaves`; `tree` if it already fits.

    `loss_reductions`, by node, replaces the loss reductions under the tree's objective.
    """
    if tree.n_leaves <= max_leaves:
        return tree
    nodes = tree.nodes
    if loss_reductions is None:
        loss_reductions = compute_loss_reductions(tree, tree.statistics)
    # A split costs the number of leaves that it adds, from a budget of max_leaves - 1.
    leaf_costs = np.maximum(nodes.n_children - 1, 0).astype(np.int32)
    budgets = np.minimum(sum_subtrees(nodes, leaf_costs.astype(np.float64)), max_leaves - 1).astype(np.int32)
    _limit_budgets(nodes.parent, leaf_costs, budgets, max_leaves - 1)
    # The combined budget of a node and its later siblings.
    split_nodes = np.flatnonzero(budgets[1:]) + 1
    parents, suffix_sums = nodes.parent[split_nodes], np.cumsum(budgets[::-1], dtype=np.int64)[::-1]
    sums_after_siblings = np.append(suffix_sums, 0)[nodes.first_child[parents] + nodes.n_children[parents]]
    sibling_budgets = np.zeros(len(nodes), np.int64)
    sibling_budgets[split_nodes] = np.minimum(
        suffix_sums[split_nodes] - sums_after_siblings, budgets[parents] - leaf_costs[parents]
    )

    reduction_offsets, allocation_offsets = (
        compute_offsets(budgets.astype(np.int64) + 1),
        compute_offsets(sibling_budgets + 1),
    )
    best_reductions, allocations = (
        np.zeros(reduction_offsets[-1] + budgets[-1] + 1),
        np.zeros(allocation_offsets[-1] + sibling_budgets[-1] + 1, np.int32),
    )
    is_collapsed = np.ones(len(nodes), bool)
    _solve_knapsack(
        nodes.first_child, leaf_costs, budgets, loss_reductions,
        1e-12 * tree.objective.loss_scale * tree.total_weights[0],
        best_reductions, reduction_offsets, allocations, allocation_offsets,
        np.zeros(len(nodes), np.int32), is_collapsed, progress.stop_flag,
    )  # fmt: skip
    progress.raise_if_cancelled()
    return collapse_nodes(tree, is_collapsed)[0]


@jit_kernel
def _limit_budgets(parent: IntArray, leaf_costs: IntArray, budgets: IntArray, total: int) -> None:
    """Cap each budget at its parent's remainder, or at 0 if that is less than the node's leaf cost."""
    for node in range(len(parent)):
        remaining = total if node == 0 else budgets[parent[node]] - leaf_costs[parent[node]]
        budgets[node] = min(budgets[node], remaining) if leaf_costs[node] <= remaining else 0


@jit_kernel
def _solve_knapsack(
    first_child: IntArray, leaf_costs: IntArray, budgets: IntArray, loss_reductions: FloatArray,
    tolerance: float,
    best_reductions: FloatArray, reduction_offsets: Array, allocations: IntArray,
    allocation_offsets: Array, used_budgets: IntArray, is_collapsed: BoolArray, stop_flag: Array,
) -> None:  # fmt: skip
    """Solve the knapsack. A node's slice of `best_reductions` holds its best loss reduction for each exact
    budget.

    A child's slice of `allocations` holds its part of each budget that it shares with its later siblings.
    """
    for node in range(len(leaf_costs) - 1, -1, -1):
        if budgets[node] == 0:
            continue
        for amount in range(1, budgets[node] + 1):
            best_reductions[reduction_offsets[node] + amount] = -np.inf
        node_reductions, capacity, max_amount = (
            best_reductions[reduction_offsets[node] + leaf_costs[node] :],
            budgets[node] - leaf_costs[node],
            0,
        )
        node_reductions[0] = loss_reductions[node]
        for child in range(first_child[node] + leaf_costs[node], first_child[node] - 1, -1):
            if budgets[child] == 0:
                continue
            previous_max, max_amount = max_amount, min(max_amount + budgets[child], capacity)
            for amount in range(max_amount, 0, -1):
                if stop_flag[0]:
                    return
                for child_amount in range(max(1, amount - previous_max), min(amount, budgets[child]) + 1):
                    reduction = (
                        node_reductions[amount - child_amount]
                        + best_reductions[reduction_offsets[child] + child_amount]
                    )
                    if reduction > node_reductions[amount] + tolerance:
                        node_reductions[amount], allocations[allocation_offsets[child] + amount] = (
                            reduction,
                            child_amount,
                        )
    for amount in range(budgets[0] + 1):
        if best_reductions[amount] > best_reductions[used_budgets[0]] + tolerance:
            used_budgets[0] = amount
    for node in range(len(leaf_costs)):
        if used_budgets[node]:
            is_collapsed[node], remaining = False, used_budgets[node] - leaf_costs[node]
            for child in range(first_child[node], first_child[node] + leaf_costs[node] + 1):
                used_budgets[child] = (
                    allocations[allocation_offsets[child] + remaining] if budgets[child] else 0
                )
                remaining -= used_budgets[child]
