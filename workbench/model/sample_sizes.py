"""The real and effective row counts of nodes and rules, which differ from their sampling weight."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from workbench.base.arrays import FloatArray, IntArray
from workbench.model.routing import count_terminal_weights
from workbench.model.rules import Model, RuleList
from workbench.model.transforms import sum_subtrees
from workbench.model.tree import Tree
from workbench.table.dataset import Dataset

ModelType = TypeVar("ModelType", bound=Model)


def count_node_rows(model: Model, dataset: Dataset, rows: IntArray) -> FloatArray:
    """Return how many of `rows` reach each node or rule, whatever their weights."""
    return _sum_by_node(model, dataset, rows, np.ones(len(rows)))


def with_sample_sizes(model: ModelType, dataset: Dataset, rows: IntArray) -> ModelType:
    """Return `model` with the `sample_sizes` of its training `rows`, if `dataset` has sampling weights."""
    if not dataset.has_sampling_weights:
        return model
    weights = dataset.weights[rows]
    sums, squares = (_sum_by_node(model, dataset, rows, values) for values in (weights, np.square(weights)))
    effective_counts = np.square(sums) / np.where(squares > 0, squares, 1)
    sample_sizes = np.column_stack([count_node_rows(model, dataset, rows), effective_counts])
    return replace(model, sample_sizes=sample_sizes)


def _sum_by_node(model: Tree | RuleList, dataset: Dataset, rows: IntArray, values: FloatArray) -> FloatArray:
    if isinstance(model, RuleList):
        rule_indices = model.predict(dataset.features, rows).leaf_indices
        return np.bincount(rule_indices, values, len(model.rules)).astype(np.float64)
    labels = np.zeros(len(rows), np.int32)
    terminal_sums = count_terminal_weights(model.nodes, dataset.features, rows, labels, values, 1)
    return sum_subtrees(model.nodes, terminal_sums[:, 0])
