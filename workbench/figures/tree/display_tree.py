"""The displayable nodes of a tree, including the branches that pruning removed.

Everything is computed lazily, so the cost depends only on the expanded nodes. A key is a node index or, for a
pruned node, the tree's node count plus its index in the unpruned tree.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from workbench.base.arrays import Array, FloatArray
from workbench.figures.tree.target_scales import TargetScales, compute_target_scales
from workbench.model.branch_conditions import BranchConditions
from workbench.model.formatting import format_size
from workbench.model.node_mapping import map_children
from workbench.model.split import Condition
from workbench.model.tree import Tree
from workbench.objective.regression import MEAN


class HeldOutCounts(NamedTuple):
    """The test rows by key: their weight by class and, with sampling weights, their number.

    For a numeric target, `outputs` describes their distribution, in the columns of `Tree.outputs`.
    """

    class_weights: FloatArray
    row_counts: FloatArray | None = None
    outputs: FloatArray | None = None


class DisplayTree:
    """`unpruned_tree` adds the pruned nodes.

    `test_counts` replaces the training counts. `is_model` is False for the source
    tree of a rule list, whose leaves have no numbers.
    """

    def __init__(
        self,
        tree: Tree,
        unpruned_tree: Tree | None = None,
        test_counts: HeldOutCounts | None = None,
        is_model: bool = True,
    ) -> None:
        self.tree = tree
        self._is_model = is_model
        self.unpruned_tree = tree if unpruned_tree is None else unpruned_tree
        self.test_counts = test_counts
        self.has_test_counts = test_counts is not None
        self.n_nodes = len(tree.nodes)
        self.max_boxes = max(self.n_nodes, len(self.unpruned_tree.nodes))
        self.node_counts = tree.counts if test_counts is None else test_counts.class_weights
        self._node_mapping = {} if self.unpruned_tree is tree else {0: 0}
        self._children: dict[int, Sequence[int]] = {}
        self._pruned_parents: dict[int, int] = {}
        self._conditions = {model: BranchConditions(model.nodes) for model in (tree, self.unpruned_tree)}
        self._leaves_before: dict[Tree, Array] = {}

    def is_pruned_node(self, key: int) -> bool:
        return key >= self.n_nodes

    def resolve_key(self, key: int) -> tuple[Tree, int]:
        return (self.unpruned_tree, key - self.n_nodes) if key >= self.n_nodes else (self.tree, key)

    def get_counts(self, key: int) -> FloatArray:
        has_counts = key < len(self.node_counts)
        counts: FloatArray = (
            self.node_counts[key] if has_counts else self.unpruned_tree.counts[key - self.n_nodes]
        )
        return counts

    @cached_property
    def target_scales(self) -> TargetScales:
        return compute_target_scales(self.tree)

    def get_target_distribution(self, key: int) -> FloatArray:
        """Return the outputs that describe the counted rows at `key` of a regression tree.

        MEAN is the observed mean, not the prediction. Without test counts, a pruned node has NaN in the
        other columns.
        """
        if self.test_counts and self.test_counts.outputs is not None:
            outputs = self.test_counts.outputs[key]
        else:
            tree, node = self.resolve_key(key)
            outputs = tree.outputs[node].copy()
            outputs[MEAN] = tree.objective.estimate_outputs(tree.statistics[node : node + 1])[0, MEAN]
        return np.asarray(outputs)

    @property
    def is_weighted(self) -> bool:
        return self.tree.is_weighted if self.test_counts is None else self.test_counts.row_counts is not None

    def format_size(self, key: int, noun: str = "row") -> str:
        """Format the number of rows at `key`, with their fraction of any sampling weights."""
        weight = float(self.get_counts(key).sum())
        if not self.is_weighted:
            return format_size(weight, None, noun)
        tree, node = self.resolve_key(key)
        test_row_counts = self.test_counts.row_counts if self.test_counts else None
        row_count = tree.row_counts[node] if test_row_counts is None else test_row_counts[key]
        return format_size(row_count, weight / (self.node_counts[0].sum() or 1), noun)

    def get_sizes(self, keys: Array) -> FloatArray:
        has_counts = keys < len(self.node_counts)
        sizes = np.empty(len(keys))
        sizes[has_counts] = self.node_counts[keys[has_counts]].sum(axis=1)
        sizes[~has_counts] = self.unpruned_tree.total_weights[keys[~has_counts] - self.n_nodes]
        return sizes

    def get_children(self, key: int) -> Sequence[int]:
        if key not in self._children:
            if self.is_pruned_node(key):
                self._children[key] = self._register_pruned_nodes(
                    key, self.unpruned_tree.nodes.get_children(key - self.n_nodes)
                )
            elif self._is_mapped(key):
                self._children[key] = [
                    *self.tree.nodes.get_children(key),
                    *self._register_pruned_nodes(key, self._find_pruned_children(key)),
                ]
            else:
                self._children[key] = self.tree.nodes.get_children(key)
        return self._children[key]

    def get_path(self, key: int) -> list[int]:
        """Return the keys from the root to `key`. A pruned node must have been returned by `get_children`."""
        pruned_keys = []
        while self.is_pruned_node(key):
            pruned_keys.append(key)
            key = self._pruned_parents[key]
        return self.tree.nodes.get_path(key) + pruned_keys[::-1]

    def get_condition(self, key: int) -> Condition:
        tree, node = self.resolve_key(key)
        return self._conditions[tree].get_condition(node)

    def get_leaf_number(self, key: int) -> int:
        """Return the model's number for leaf `key`, or 0 if it has none."""
        return int(self.tree.leaf_numbers[key]) if self._is_model and not self.is_pruned_node(key) else 0

    def count_hidden_leaves(self, key: int) -> int:
        """Count the leaves below `key`; for a leaf, count those that were pruned from it."""
        tree, node = self.resolve_key(key)
        if not tree.nodes.n_children[node]:
            tree, node = self.unpruned_tree, self._node_mapping[key]
        nodes = tree.nodes
        if tree not in self._leaves_before:
            self._leaves_before[tree] = np.append(
                0, np.cumsum((nodes.n_children == 0) & (tree.total_weights > 0))
            )
        before, total = self._leaves_before[tree], 0
        # On each level, a node's descendants are neighbours.
        start, stop = node, node + 1
        while start < stop:
            total += before[stop] - before[start]
            start, stop = nodes.first_child[start], nodes.first_child[stop - 1] + nodes.n_children[stop - 1]
        return int(total)

    def _is_mapped(self, node: int) -> bool:
        """Return whether `node` maps to an unpruned node. Ancestors are mapped first, from the root down."""
        if self._node_mapping and node and int(self.tree.nodes.parent[node]) not in self._children:
            for ancestor in self.tree.nodes.get_path(node)[:-1]:
                self.get_children(ancestor)
        return node in self._node_mapping

    def _register_pruned_nodes(self, parent: int, nodes: Sequence[int]) -> list[int]:
        keys = [self.n_nodes + node for node in nodes]
        self._pruned_parents.update(dict.fromkeys(keys, parent))
        return keys

    def _find_pruned_children(self, node: int) -> Sequence[int]:
        """Return the unpruned tree's branches removed from `node`, and map the children of `node`."""
        unpruned_tree, unpruned_node = self.unpruned_tree, self._node_mapping[node]
        if not self.tree.nodes.n_children[node]:
            return unpruned_tree.nodes.get_children(unpruned_node)
        skipped: list[int] = []
        while children := unpruned_tree.nodes.get_children(unpruned_node):
            if mapping := map_children(self.tree, node, unpruned_tree, unpruned_node):
                self._node_mapping |= mapping
                return skipped
            # Subtree raising replaces a parent with its heaviest child, the last on ties.
            unpruned_node = max(reversed(children), key=unpruned_tree.total_weights.__getitem__)
            skipped += [child for child in children if child != unpruned_node]
        return []
