"""A model's leaves as segments: their order by rate, their selection for a budget, and their names."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from workbench.base.arrays import FloatArray, IntArray
from workbench.base.errors import WorkbenchError
from workbench.model.rules import Model, RuleList
from workbench.model.split import Condition
from workbench.model.transforms import collapse_nodes, sum_subtrees
from workbench.model.tree import Tree
from workbench.objective.classification import ClassificationObjective
from workbench.objective.regression import MEAN
from workbench.table.dataset import DatasetSchema

# The classes of a selection model.
SELECTION_CLASSES = ("other", "selected")


def compute_rates(
    model: Model, statistics: FloatArray, weights: FloatArray, positive_class: int
) -> FloatArray:
    """Return, for each row of `statistics`, the observed rate of `positive_class` or a numeric target's mean.

    It is NaN where `weights` is 0.
    """
    if model.schema.is_regression:
        return np.where(weights > 0, model.objective.estimate_outputs(statistics)[:, MEAN], np.nan)
    rates: FloatArray = statistics[:, positive_class] / np.where(weights > 0, weights, np.nan)
    return rates


def order_segments(model: Model, positive_class: int) -> IntArray:
    """Return the leaves or rules that have training rows, by descending training rate, then weight."""
    leaves = model.leaf_indices[model.total_weights[model.leaf_indices] > 0]
    weights = model.total_weights[leaves]
    rates = compute_rates(model, model.statistics[leaves], weights, positive_class)
    ordered_leaves: IntArray = leaves[np.lexsort((-weights, -rates))]
    return ordered_leaves


def check_budget(budget: float | None) -> None:
    if budget is not None and not 0 < budget <= 1:
        raise WorkbenchError(
            f"The budget must be a share above 0 and at most 1, such as 0.1, not {budget:g}."
        )


def count_selected_segments(model: Model, ordered_leaves: IntArray, budget: float | None) -> int:
    """Return how many of `ordered_leaves` come closest to the fraction `budget` of the training weight.

    The count is at least 1, and the smaller in a tie. A `budget` of None selects nothing.
    """
    if budget is None:
        return 0
    cumulative_weights = np.cumsum(model.total_weights[ordered_leaves])
    return 1 + int(np.abs(cumulative_weights / cumulative_weights[-1] - budget).round(12).argmin())


def build_selection_model(model: Model, selected_leaves: IntArray) -> Model:
    """Return a classifier of SELECTION_CLASSES that predicts 1 for the rows of `selected_leaves`.

    A node without training rows follows its parent, and a row that stops at an internal node is selected if
    all rows below it are. A row that is routed fractionally is selected if more than half of it is.
    """
    schema = DatasetSchema(model.schema.inputs, model.schema.target, SELECTION_CLASSES)
    objective = ClassificationObjective(1 - np.eye(2))
    labels = np.zeros(len(model.statistics), np.intp)
    labels[selected_leaves] = 1
    statistics = np.zeros((len(labels), 2))
    statistics[model.leaf_indices, labels[model.leaf_indices]] = model.total_weights[model.leaf_indices]
    if isinstance(model, RuleList):
        return RuleList(schema, model.rules, statistics, np.eye(2)[labels], objective)
    statistics = sum_subtrees(model.nodes, statistics)
    is_selected = (statistics[:, 0] == 0) & (statistics[:, 1] > 0)
    tree = Tree(schema, model.nodes, statistics, np.eye(2)[is_selected.astype(np.intp)], objective)
    return collapse_nodes(tree, statistics.min(axis=1) == 0)[0]


@dataclass(frozen=True)
class NamedSegment:
    """The `name` of the node or rule with the unmerged `conditions`, which outlast edits elsewhere in
    a tree.
    """

    name: str
    conditions: tuple[Condition, ...]


def find_segment_names(model: Model, named_segments: Iterable[NamedSegment]) -> dict[int, str]:
    """Return the names by node or rule index. Segments that `model` does not have are left out."""
    located = ((_find_node(model, segment.conditions), segment.name) for segment in named_segments)
    return {node: name for node, name in located if node is not None}


def create_named_segments(model: Model, names: Mapping[int, str]) -> tuple[NamedSegment, ...]:
    """Return the inverse of `find_segment_names`."""
    return tuple(NamedSegment(name, _get_conditions(model, node)) for node, name in names.items())


def rename_segment(
    model: Model, named_segments: Iterable[NamedSegment], node: int, name: str
) -> tuple[NamedSegment, ...]:
    """Return `named_segments` with `name` for `node`. A blank `name` removes the entry."""
    renamed = NamedSegment(" ".join(name.split()), _get_conditions(model, node))
    others = tuple(segment for segment in named_segments if segment.conditions != renamed.conditions)
    return (*others, renamed) if renamed.name else others


def _get_conditions(model: Model, node: int) -> tuple[Condition, ...]:
    if isinstance(model, RuleList):
        return model.rules[node]
    return tuple(model.get_condition(path_node) for path_node in model.nodes.get_path(node)[1:])


def _find_node(model: Model, conditions: tuple[Condition, ...]) -> int | None:
    if isinstance(model, RuleList):
        return model.rules.index(conditions) if conditions in model.rules else None
    node = 0
    for condition in conditions:
        children = model.nodes.get_children(node)
        split = model.nodes.get_split(node) if children else None
        branches = [split.get_condition(branch) for branch in range(len(children))] if split else []
        if condition not in branches:
            return None
        node = children[branches.index(condition)]
    return node
