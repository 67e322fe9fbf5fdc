"""Shared by Auto's trees: penalized growth, per-node sums and the significance test."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from workbench.base.arrays import FloatArray, IntArray
from workbench.learning.builder.grow import GrowthResult, grow_tree
from workbench.learning.goal import MIN_SAMPLE_ROWS
from workbench.learning.pruning.pruning_path import compute_pruning_path
from workbench.learning.strategy import MissingRouting
from workbench.learning.task import Task
from workbench.model.nodes import Nodes
from workbench.model.transforms import sum_subtrees
from workbench.model.tree import Tree
from workbench.table.column import is_missing

NO_PATTERN_NOTE = "Auto found no pattern stronger than those that chance makes in this many rows and columns."
DEFAULT_DETAIL = 5
_DETAIL_STEPS_PER_HALVING = 1.5


def compute_effective_sample_fraction(task: Task) -> float:
    """Return Kish's effective sample size under the class weights, as a fraction of the total weight."""
    return float(task.class_counts.sum() / (task.class_counts * task.class_weights**2).sum())


def sum_by_node(nodes: Nodes, leaf_indices: IntArray, values: FloatArray) -> FloatArray:
    """Sum `values`, indexed by class and row, into subtree totals indexed by node and class."""
    indices = leaf_indices.astype(np.intp)
    return sum_subtrees(
        nodes, np.array([np.bincount(indices, class_values, len(nodes)) for class_values in values], float).T
    )


# Penalty in bits per category. With one row per category, an uninformative feature gains up to 1.
_PENALTY_BITS = 1.25


def grow_with_cardinality_penalty(task: Task, unit_weight: float = 1.0) -> GrowthResult:
    """Grow a tree, penalizing the gain of nominal features with many categories.

    `unit_weight` is the sample weight that counts as one row.
    """
    if task.settings.get_strategy("missing").routing is MissingRouting.FRACTIONAL:
        task = _limit_fractional_copies(task)
    return grow_tree(
        task, cardinality_penalty=_PENALTY_BITS * unit_weight / compute_effective_sample_fraction(task)
    )


# Fractional routing copies a row into both branches. Leaves are kept large enough that a row has about this
# many copies, but are not required to hold more than this fraction of the rows.
_MAX_COPIES_PER_ROW = 16
_MAX_MIN_LEAF_FRACTION = 1 / 512


def _limit_fractional_copies(task: Task) -> Task:
    """Return `task` with a `min_leaf` under which growing takes time in proportion to the rows.

    With a fraction m of the cells missing, a tree of L leaves holds L ** log2(1 + m) copies of each row.
    """
    missing_fractions = [is_missing(values.take(task.rows)).mean() for values in task.dataset.features]
    if not any(missing_fractions):
        return task
    leaf_fraction = _MAX_COPIES_PER_ROW ** (-1 / math.log2(1 + np.mean(missing_fractions)))
    size = len(task.rows) if task.dataset.has_sampling_weights else task.weights.sum()
    min_leaf = max(int(size * min(leaf_fraction / 2, _MAX_MIN_LEAF_FRACTION)), task.settings["min_leaf"])
    return replace(task, settings=task.settings.with_overrides(min_leaf=min_leaf))


def compute_detail_factor(detail: int) -> float:
    """Return the factor by which the `detail` option divides the penalty per leaf."""
    return math.exp2((detail - DEFAULT_DETAIL) / _DETAIL_STEPS_PER_HALVING)


def compute_log_losses(counts: FloatArray) -> FloatArray:
    """Return each node's log loss, in nats, on its `counts` (node by class) at their own proportions."""
    probabilities = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)
    losses: FloatArray = -(counts * np.log(np.maximum(probabilities, 1e-300))).sum(axis=1)
    return losses


def compute_log_loss_reductions(nodes: Nodes, counts: FloatArray) -> FloatArray:
    """Return the log loss, in nats, that each split saves on `counts` (node by class); 0 at a leaf."""
    losses = compute_log_losses(counts)
    return np.where(nodes.n_children > 0, losses - np.bincount(nodes.parent[1:], losses[1:], len(nodes)), 0)


def compute_split_code_length(task: Task) -> float:
    """Return the nats that identify one split: its column, and a position among the task's rows."""
    return math.log(max(len(task.dataset.features) * task.class_counts.sum(), 1))


def is_explained_by_chance(task: Task, trees: Iterable[Tree]) -> bool:
    """Return whether no subtree of `trees` saves more log loss than the code length of its splits.

    False for a whole tree on fewer than MIN_SAMPLE_ROWS rows.
    """
    # A high `detail` relaxes the test. A low one asks for a simpler tree, not for stronger evidence.
    root_task = task.root_task or task
    threshold = compute_split_code_length(root_task) / max(compute_detail_factor(task.settings["detail"]), 1)
    paths = (
        compute_pruning_path(tree, compute_log_loss_reductions(tree.nodes, tree.counts)) for tree in trees
    )
    return len(root_task.rows) >= MIN_SAMPLE_ROWS and all(
        path.effective_alphas[0] <= threshold for path in paths
    )
