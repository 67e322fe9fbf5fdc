"""The losses of a tree's predictions, in the units of its objective.

The loss of any subtree is the root's loss as a leaf, less the reductions of the splits that it keeps.
`statistics` has one row for each node. With `power` 2, each row's loss is squared before it is summed.
"""

import numpy as np

from workbench.base.arrays import FloatArray
from workbench.model.transforms import sum_subtrees
from workbench.model.tree import Tree
from workbench.objective.regression import SUM_OF_SQUARES


def compute_leaf_losses(tree: Tree, statistics: FloatArray, power: int = 1) -> FloatArray:
    """Return the loss of each node's prediction on the rows summed in `statistics`."""
    return tree.objective.compute_losses(statistics, tree.decisions, power)


def compute_loss_reductions(tree: Tree, statistics: FloatArray, power: int = 1) -> FloatArray:
    """Return how much each node's split reduces the loss of the rows in `statistics`; 0 at a leaf."""
    parents = tree.nodes.parent[1:]
    reductions = tree.objective.compute_loss_differences(
        statistics[1:], tree.decisions[parents], tree.decisions[1:], power
    )
    return np.bincount(parents, reductions, len(statistics)).astype(np.float64)


def compute_squared_errors(tree: Tree) -> FloatArray:
    """Return each node's training loss in a regression tree whose predictions are its means.

    It is summed from the leaves up, since a node's own sum of squares is imprecise far from the center.
    """
    leaf_losses = compute_leaf_losses(tree, tree.statistics)
    leaf_losses[leaf_losses < 1e-14 * tree.statistics[:, SUM_OF_SQUARES]] = 0
    reductions = np.maximum(compute_loss_reductions(tree, tree.statistics), 0)
    return sum_subtrees(tree.nodes, np.where(tree.nodes.n_children > 0, reductions, leaf_losses))
