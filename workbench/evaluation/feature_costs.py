"""Feature acquisition cost of a model. Each feature is charged at most once per row."""

import numpy as np

from workbench.base.arrays import Array, FloatArray, IntArray
from workbench.model.rules import Model, RuleList
from workbench.model.transforms import sum_node_statistics
from workbench.model.tree import Tree
from workbench.table.dataset import Dataset


def compute_feature_cost(model: Model, dataset: Dataset, rows: IntArray, column_costs: FloatArray) -> float:
    """Return the mean cost per case. A fractionally routed row is charged by branch fraction."""
    if not column_costs.any():
        return 0.0
    if isinstance(model, Tree):
        total = float(
            (
                sum_node_statistics(model, dataset, rows)[:, : dataset.n_classes].sum(axis=1)
                * _compute_node_costs(model, column_costs)
            ).sum()
        )
    else:
        total = _compute_rule_list_cost(model, dataset, rows, column_costs)
    return total / float(dataset.weights[rows].sum())


def _compute_node_costs(tree: Tree, column_costs: FloatArray) -> FloatArray:
    """Return the incremental cost of passing through each node."""
    nodes = tree.nodes
    node_costs = np.where(nodes.n_children > 0, column_costs[nodes.column], 0.0)
    charged_nodes = np.flatnonzero(node_costs)
    ancestors: Array = charged_nodes
    while len(charged_nodes):
        charged_nodes, ancestors = charged_nodes[ancestors > 0], nodes.parent[ancestors[ancestors > 0]]
        is_already_charged = nodes.column[ancestors] == nodes.column[charged_nodes]
        node_costs[charged_nodes[is_already_charged]] = 0
        charged_nodes, ancestors = charged_nodes[~is_already_charged], ancestors[~is_already_charged]
    return node_costs


def _compute_rule_list_cost(
    model: RuleList, dataset: Dataset, rows: IntArray, column_costs: FloatArray
) -> float:
    """Return the total cost when rules are evaluated in order with short-circuiting."""
    measured = {column: np.zeros(len(rows), bool) for column in np.flatnonzero(column_costs).tolist()}
    undecided = np.ones(len(rows), bool)
    for rule in model.rules:
        indices = np.flatnonzero(undecided)
        for condition in rule:
            if condition.column in measured:
                measured[condition.column][indices] = True
            indices = indices[condition.matches(dataset.features[condition.column][rows[indices]])]
        undecided[indices] = False
    weights = dataset.weights[rows]
    return float(sum(column_costs[column] * weights[mask].sum() for column, mask in measured.items()))
