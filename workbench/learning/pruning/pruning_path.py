"""Breiman's weakest-link pruning path: the nested subtrees that are optimal as alpha increases.

Alpha is in the units of the objective's loss: for zero-one loss, training errors per leaf.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from workbench.base.arrays import Array, FloatArray, IntArray, as_read_only
from workbench.jit.decorators import jit_helper, jit_kernel
from workbench.learning.pruning.losses import compute_leaf_losses, compute_loss_reductions
from workbench.model.transforms import collapse_nodes
from workbench.model.tree import Tree

# An alpha at which nothing is pruned, not even splits with zero loss reduction.
UNPRUNED_ALPHA = -1.0
_NO_NODE = -1


@dataclass(frozen=True, eq=False)
class PruningPath:
    """A node keeps its split while alpha is below its effective alpha, which never exceeds its parent's."""

    tree: Tree
    effective_alphas: FloatArray

    @cached_property
    def alphas(self) -> FloatArray:
        """The minimum alpha of each subtree, ascending from 0. The last gives only the root."""
        return np.unique(np.append(0.0, self.effective_alphas[self.effective_alphas > 0]))

    def get_subtree(self, alpha: float) -> Tree:
        return collapse_nodes(self.tree, self.effective_alphas <= alpha)[0]

    def count_leaves(self, alphas: FloatArray) -> IntArray:
        return (1 + self.sum_over_splits(self.tree.nodes.n_children - 1, alphas)).astype(np.int32)

    def compute_losses(self, statistics: FloatArray, alphas: FloatArray, power: int = 1) -> FloatArray:
        """The total loss at each price, on the rows that `statistics` sums by node."""
        reductions = self.sum_over_splits(compute_loss_reductions(self.tree, statistics, power), alphas)
        losses: FloatArray = np.maximum(compute_leaf_losses(self.tree, statistics, power)[0] - reductions, 0)
        return losses

    def sum_over_splits(self, values: Array, alphas: FloatArray) -> FloatArray:
        """Return, for each of `alphas`, the sum of per-node `values` over the splits that remain."""
        split_nodes = self._splits_by_descending_alpha
        n_kept = np.searchsorted(-self.effective_alphas[split_nodes], -alphas)
        return np.append(0.0, np.cumsum(values[split_nodes]))[n_kept]

    @cached_property
    def _splits_by_descending_alpha(self) -> Array:
        split_nodes = np.flatnonzero(self.tree.nodes.n_children)
        return split_nodes[np.argsort(-self.effective_alphas[split_nodes], kind="stable")]


def compute_pruning_path(
    tree: Tree, loss_reductions: FloatArray | None = None, sizes: FloatArray | None = None
) -> PruningPath:
    """Compute the path.

    By default, `loss_reductions` are on the training rows and `sizes` are added leaves.
    """
    nodes = tree.nodes
    reductions = (
        compute_loss_reductions(tree, tree.statistics)
        if loss_reductions is None
        else loss_reductions.astype(np.float64)
    )
    added_sizes = (nodes.n_children - 1 if sizes is None else sizes).astype(np.float64)
    effective_alphas = np.zeros(len(nodes))
    heaps = np.full((3, len(nodes)), _NO_NODE, np.int32)
    _compute_effective_alphas(
        nodes.parent, nodes.n_children, reductions, added_sizes, effective_alphas, *heaps
    )
    # Rounding equalizes alphas that differ only by the order of additions.
    loss_scale = tree.objective.loss_scale if loss_reductions is None else 1.0
    tolerance = 1e-12 * loss_scale * tree.total_weights[0] / len(nodes)
    mantissas, exponents = np.frexp(np.where(effective_alphas > tolerance, effective_alphas, 0))
    effective_alphas = np.ldexp(np.round(mantissas * 2.0**32), exponents - 32)
    return PruningPath(
        tree, as_read_only(np.where(nodes.n_children > 0, effective_alphas, -np.inf), np.float64)
    )


def prune_at_alpha(tree: Tree, alpha: float) -> Tree:
    """Return the smallest subtree that minimizes training loss + `alpha` × leaf count."""
    return compute_pruning_path(tree).get_subtree(alpha)


@jit_kernel
def _compute_effective_alphas(
    parent: IntArray,
    n_children: IntArray,
    reductions: FloatArray,
    added_sizes: FloatArray,
    effective_alphas: FloatArray,
    heap_roots: IntArray,
    left: IntArray,
    right: IntArray,
) -> None:
    """Bottom-up, merge into each split the descendant groups with a higher loss reduction per unit of size.

    heap_roots[node] is a max-heap of the unmerged groups below the node.
    """
    for node in range(len(parent) - 1, -1, -1):
        if n_children[node] == 0:
            continue
        best = heap_roots[node]
        while best != _NO_NODE and effective_alphas[best] * added_sizes[node] > reductions[node]:
            reductions[node] += reductions[best]
            added_sizes[node] += added_sizes[best]
            best = _merge_heaps(left[best], right[best], effective_alphas, left, right)
        effective_alphas[node] = reductions[node] / added_sizes[node]
        left[node] = best
        if node > 0:
            heap_roots[parent[node]] = _merge_heaps(
                heap_roots[parent[node]], np.int32(node), effective_alphas, left, right
            )
    for node in range(1, len(parent)):
        effective_alphas[node] = min(effective_alphas[node], effective_alphas[parent[node]])


@jit_helper
def _merge_heaps(
    first: np.int32, second: np.int32, keys: FloatArray, left: IntArray, right: IntArray
) -> np.int32:
    """Merge two skew heaps and return the root."""
    if first == _NO_NODE or (second != _NO_NODE and keys[second] > keys[first]):
        first, second = second, first
    root = first
    while second != _NO_NODE:
        child = right[first]
        if child == _NO_NODE or keys[second] > keys[child]:
            child, second = second, child
        right[first], left[first] = left[first], child
        first = child
    return root
