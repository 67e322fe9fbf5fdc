"""A decision tree: its splits, and each node's class counts and decision."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from workbench.base.arrays import FeatureArrays, FloatArray, IntArray, as_read_only
from workbench.model.decision import Prediction, StatisticsModel
from workbench.model.nodes import Nodes, compute_offsets
from workbench.model.routing import route_rows
from workbench.model.split import Condition
from workbench.objective.objective import Objective
from workbench.table.dataset import DatasetSchema


@dataclass(frozen=True, eq=False)
class Tree(StatisticsModel):
    """The splits in `nodes`, with one row of `statistics` and of `outputs` for each node."""

    schema: DatasetSchema
    nodes: Nodes
    statistics: FloatArray
    outputs: FloatArray
    objective: Objective
    sample_sizes: FloatArray | None = None

    @property
    def n_leaves(self) -> int:
        """Leaves that hold training rows."""
        return int(np.count_nonzero((self.nodes.n_children == 0) & (self.total_weights > 0)))

    @cached_property
    def leaf_numbers(self) -> IntArray:
        """Per node, its leaf number: from 1, left to right, empty leaves included. 0 for an internal node."""
        nodes, is_leaf = self.nodes, self.nodes.n_children == 0
        leaf_counts = is_leaf.astype(np.int64)
        for level in reversed(nodes.levels[1:]):
            np.add.at(leaf_counts, nodes.parent[level], leaf_counts[level])
        # First the leaves under a node's left siblings, then also those left of its ancestors.
        offsets = compute_offsets(leaf_counts)
        offsets[1:] -= offsets[nodes.first_child[nodes.parent[1:]]]
        for level in nodes.levels[1:]:
            offsets[level] += offsets[nodes.parent[level]]
        return as_read_only(np.where(is_leaf, offsets + 1, 0), np.int32)

    @cached_property
    def leaf_indices(self) -> IntArray:
        """The node indices of the leaves, in order of leaf number."""
        leaves = np.flatnonzero(self.leaf_numbers)
        return as_read_only(leaves[np.argsort(self.leaf_numbers[leaves])], np.int32)

    def get_condition(self, node: int) -> Condition:
        """Return the condition on the branch from the parent of `node`, which must not be the root."""
        parent = int(self.nodes.parent[node])
        return self.nodes.get_split(parent).get_condition(node - int(self.nodes.first_child[parent]))

    def predict(self, features: FeatureArrays, rows: IntArray | None = None) -> Prediction:
        """Predict `rows` (default: all). Only split columns are read, but `features[0]` always gives the row
        count.
        """
        n_rows = len(features[0]) if rows is None else len(rows)
        leaf_indices, is_fractional, mixture = route_rows(self.nodes, self.outputs, features, rows, n_rows)
        decisions = self.decisions.take(leaf_indices)
        if not len(mixture):
            return Prediction(decisions, leaf_indices, self.outputs, self.objective)
        decisions[is_fractional] = self.objective.predict(mixture)
        return Prediction(decisions, leaf_indices, self.outputs, self.objective, (is_fractional, mixture))
