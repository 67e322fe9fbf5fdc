"""Minimum description length pruning: minimizes the bits that encode the tree and its errors."""

import math

import numpy as np

from workbench.base.arrays import FloatArray
from workbench.learning.builder.grow import grow_tree
from workbench.learning.pruning.losses import compute_leaf_losses, compute_squared_errors
from workbench.learning.pruning.pruning_path import UNPRUNED_ALPHA, compute_pruning_path
from workbench.learning.strategy import PruningStrategy
from workbench.learning.task import FitResult, PruningSteps, Task
from workbench.model.tree import Tree
from workbench.objective.regression import RegressionObjective


def _compute_log_factorials(values: FloatArray) -> FloatArray:
    """Return ln Γ(`values` + 1). Importing scipy.special for it would add a tenth to a small `learn`."""
    distinct_values, indices = np.unique(values, return_inverse=True)
    log_factorials: FloatArray = np.array(list(map(math.lgamma, (distinct_values + 1).tolist())))[indices]
    return log_factorials


def compute_error_bits(tree: Tree) -> FloatArray:
    """Return, for each node as a leaf, the bits that encode its error count, error rows and their classes.

    With unequal costs, a row is weighted by its class's maximum loss, and an error by its cost.
    """
    class_costs = tree.loss.max(axis=1)
    # Unequal costs reduce the effective sample size; this scale makes the total equal Kish's.
    squares = float(np.sum(tree.counts[0] * class_costs**2))
    scale = float(np.sum(tree.counts[0] * class_costs)) / squares if squares else 1.0
    row_counts = np.einsum("na,a->n", tree.counts, class_costs) * scale
    error_counts = np.minimum(compute_leaf_losses(tree, tree.counts) * scale, row_counts)
    all_rows, errors, others = _compute_log_factorials(
        np.array([row_counts, error_counts, row_counts - error_counts])
    )
    subset_bits = (all_rows - errors - others) / math.log(2)
    other_classes = max(int(np.count_nonzero(tree.counts[0])) - 1, 1)
    bits: FloatArray = np.log2(row_counts + 1) + subset_bits + error_counts * math.log2(other_classes)
    return bits


def compute_residual_bits(tree: Tree, split_bits: FloatArray) -> FloatArray:
    """Return, for each node as a leaf, the bits that encode its residuals under one normal distribution.

    Its variance is that of the pruned tree's residuals. Starting from the root's, pruning and estimating
    the variance alternate until it stops falling. Residuals are encoded to one standard deviation.
    """
    squared_errors, weight = compute_squared_errors(tree), tree.total_weights[0]
    path = compute_pruning_path(tree, sizes=split_bits)
    reductions = squared_errors - np.bincount(tree.nodes.parent[1:], squared_errors[1:], len(tree.nodes))
    min_variance = 1e-12 * tree.objective.loss_scale
    variance, next_variance = math.inf, max(squared_errors[0] / max(weight - 1, 1), min_variance)
    while next_variance < variance:
        variance = next_variance
        alphas = np.array([2 * math.log(2) * variance])
        squared_error = squared_errors[0] - path.sum_over_splits(reductions, alphas)[0]
        next_variance = max(squared_error / max(weight - path.count_leaves(alphas)[0], 1), min_variance)
    bits: FloatArray = (squared_errors / variance + tree.total_weights * math.log(2 * math.pi)) / math.log(4)
    return bits


def prune_tree(tree: Tree, choice_bits: FloatArray) -> tuple[Tree, PruningSteps, str]:
    nodes, is_regression = tree.nodes, isinstance(tree.objective, RegressionObjective)
    # Each node needs one bit as a leaf flag. A leaf then encodes its decision, and a split its condition.
    # A mean of n rows has about √n distinguishable values.
    decision_bits = math.log2(
        math.sqrt(tree.total_weights[0]) if is_regression else np.count_nonzero(tree.counts[0])
    )
    split_bits = choice_bits + nodes.n_children * (1 + decision_bits) - decision_bits
    leaf_bits = compute_residual_bits(tree, split_bits) if is_regression else compute_error_bits(tree)
    saved_bits = leaf_bits - np.bincount(nodes.parent[1:], leaf_bits[1:], len(nodes))
    # Alpha 1 weights tree bits and error bits equally. Other alphas give the trees for the chart.
    path = compute_pruning_path(tree, saved_bits, split_bits)

    def compute_description_bits(alphas: FloatArray) -> tuple[FloatArray, FloatArray]:
        return 1 + decision_bits + path.sum_over_splits(split_bits, alphas), leaf_bits[
            0
        ] - path.sum_over_splits(saved_bits, alphas)

    alphas = np.append(UNPRUNED_ALPHA, path.alphas)
    negated_leaf_counts, first_indices = np.unique(-path.count_leaves(alphas), return_index=True)
    tree_bits, error_bits = compute_description_bits(alphas[first_indices])
    series = {"Total": tree_bits + error_bits, "Tree": tree_bits, "Mistakes": error_bits}
    (pruned_tree_bits,), (pruned_error_bits,) = compute_description_bits(np.ones(1))
    note = (
        "Description length: "
        f"{pruned_tree_bits:,.1f} bits for the tree + {pruned_error_bits:,.1f} for its mistakes "
        f"= {pruned_tree_bits + pruned_error_bits:,.1f}. Unpruned: "
        f"{tree_bits[0]:,.1f} + {error_bits[0]:,.1f}."
    )
    return path.get_subtree(1), PruningSteps(-negated_leaf_counts, "Bits", series), note


def _fit_model(task: Task) -> FitResult:
    growth = grow_tree(task)
    pruned, steps, note = prune_tree(growth.tree, growth.choice_bits)
    return FitResult(pruned, growth.tree, task.rows, (note,), steps)


STRATEGY = PruningStrategy(
    key="mdl",
    label="MDL",
    help="Minimum description length: keep a branch if it is shorter to state than the mistakes it saves.",
    position=30,
    learn=_fit_model,
)
