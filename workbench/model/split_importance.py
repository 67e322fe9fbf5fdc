"""Impurity-based importance: how much each column's splits reduce the impurity of the training rows."""

import numpy as np

from workbench.base.arrays import FloatArray
from workbench.model.rules import Model, RuleList
from workbench.objective.regression import SUM


def compute_impurity_decreases(model: Model) -> FloatArray:
    """Return the weighted decrease in Gini impurity or squared error for each of `model.schema.inputs`.

    A rule splits the rows that no earlier rule matched, and its columns share the decrease equally.
    """
    # Both decreases equal the between-branch sum of squares: of class indicators, or of the target.
    sums = model.statistics[:, [SUM]] if model.schema.is_regression else model.counts
    weights, decreases = model.total_weights, np.zeros(len(model.schema.inputs))
    if not isinstance(model, RuleList):
        parents = model.nodes.parent[1:]
        gains = _compute_branch_gains(sums[1:], weights[1:], sums[parents], weights[parents])
        np.add.at(decreases, model.nodes.column[parents], gains)
        return decreases
    remaining_sums, remaining_weights = sums[::-1].cumsum(axis=0)[::-1], weights[::-1].cumsum()[::-1]
    parent = remaining_sums[:-1], remaining_weights[:-1]
    gains = _compute_branch_gains(sums[:-1], weights[:-1], *parent)
    gains += _compute_branch_gains(remaining_sums[1:], remaining_weights[1:], *parent)
    for rule, gain in zip(model.rules[:-1], gains.tolist(), strict=True):
        columns = list({condition.column for condition in rule})
        decreases[columns] += gain / max(len(columns), 1)
    return decreases


def _compute_branch_gains(
    sums: FloatArray, weights: FloatArray, parent_sums: FloatArray, parent_weights: FloatArray
) -> FloatArray:
    """Return each branch's weight times the squared distance between its mean and its parent's."""
    means = sums / np.where(weights > 0, weights, 1)[:, None]
    parent_means = parent_sums / np.where(parent_weights > 0, parent_weights, 1)[:, None]
    gains: FloatArray = weights * ((means - parent_means) ** 2).sum(axis=1)
    return gains
