"""Shrinkage of a tree's class probabilities, so that no node estimates exactly 0 or 1."""

import numpy as np

from workbench.base.arrays import FloatArray
from workbench.model.tree import Tree
from workbench.objective.classification import compute_expected_losses

# The number of rows that the parent's estimate counts as.
_PARENT_PRIOR_ROWS = 2.0
# The uniform part of each prior. Without it, an absent class's probability falls geometrically with depth.
_UNIFORM_PRIOR_FRACTION = 0.01
_MAX_PRIOR_HALVINGS = 30


def compute_m_estimates(counts: FloatArray, priors: FloatArray, prior_weight: float) -> FloatArray:
    """Return probabilities by node and class from `counts`, with `priors` counted as `prior_weight`."""
    estimates: FloatArray = (counts + prior_weight * priors) / (counts.sum(axis=1)[:, None] + prior_weight)
    return estimates


def shrink_toward_parents(tree: Tree) -> FloatArray:
    """Return the outputs of `tree`, with each node's probabilities as an m-estimate from its parent's.

    A node's prior is weakened until its decision is one of least loss on its own counts.
    """
    uniform = 1 / tree.counts.shape[1]
    outputs = tree.objective.estimate_outputs(tree.statistics)
    probabilities = outputs[:, : tree.objective.class_count]
    count_losses = compute_expected_losses(
        tree.objective.estimate_outputs(tree.statistics).T, tree.output_losses
    ).T
    count_losses *= tree.total_weights[:, None]
    is_optimal = count_losses <= count_losses.min(axis=1, keepdims=True) + 1e-9
    for level in tree.nodes.levels:
        nodes = np.arange(level.start, level.stop)
        for halvings in range(_MAX_PRIOR_HALVINGS):
            priors = probabilities[tree.nodes.parent[nodes]] if level.start else np.full((1, 1), uniform)
            priors += _UNIFORM_PRIOR_FRACTION * (uniform - priors)
            prior_weight = _PARENT_PRIOR_ROWS / 2**halvings
            probabilities[nodes] = compute_m_estimates(tree.counts[nodes], priors, prior_weight)
            nodes = nodes[~is_optimal[nodes, tree.objective.predict(outputs[nodes])]]
            if not len(nodes):
                break
    return outputs
