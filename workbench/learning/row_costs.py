"""The reduction of costs that differ by row to a weighted classification, which every learner accepts.

Each row is labelled with its best decision and weighted by its losses (Zadrozny, Langford and Abe 2003).
With two decisions, the reduced task gives every tree the same loss as the original. With more, the rows of
one label are also grouped by the proportions of their losses, and a group's mean proportions stand for them.
The learned splits are then recounted on the rows' own losses, which decide at each node.
"""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from workbench.base.arrays import FloatArray, IntArray
from workbench.learning.builder.encoding import share_encoding
from workbench.learning.goal import RANK
from workbench.learning.task import Task
from workbench.model.rules import RuleList
from workbench.model.transforms import sum_node_statistics, with_statistics
from workbench.model.tree import Tree
from workbench.objective.classification import ClassificationObjective
from workbench.objective.cost_matrix import normalize_regrets
from workbench.objective.row_costs import RowCostObjective

ModelType = TypeVar("ModelType", Tree, RuleList)

# The weight of a row on which all decisions are equal, relative to the mean. It still counts as a row.
_MIN_RELATIVE_WEIGHT = 1e-4
_MAX_EXTRA_GROUPS = 4
# Groups are divided while the variance of their root loss proportions exceeds this.
_MIN_GROUP_VARIANCE = 1e-4


def reduce_row_costs(task: Task) -> Task:
    """Return a task with a constant loss matrix and the same rows, features and decisions as `task`.

    It keeps the classes if they determine the losses, or if the goal is to rank one.
    """
    objective, dataset = task.objective, task.dataset
    assert isinstance(objective, RowCostObjective)
    losses = objective.compute_row_losses(dataset, task.rows)
    if task.goal == RANK or np.allclose(losses, objective.loss[task.labels], rtol=1e-7, atol=1e-9):
        reduced = share_encoding(dataset, replace(dataset, payoffs=None))
        return replace(
            task, dataset=reduced, objective=ClassificationObjective(objective.loss, objective.decisions)
        )
    # Single precision drops the rounding error by which equivalent matrices differ.
    losses = losses.astype(np.float32).astype(np.float64)
    magnitudes = losses.sum(axis=1)
    magnitudes = np.maximum(magnitudes, _MIN_RELATIVE_WEIGHT * (magnitudes.mean() or 1))
    groups = _group_rows(losses / magnitudes[:, None], task.weights * magnitudes)
    # A group's mean magnitude goes into the matrix, so that the weights vary no more than they must.
    group_weights = np.bincount(groups, task.weights)
    group_losses = np.array([np.bincount(groups, task.weights * column) for column in losses.T]).T
    factors = magnitudes / (np.bincount(groups, task.weights * magnitudes) / group_weights)[groups]
    # As for sampling weights, the total becomes Kish's effective sample size.
    factors *= (task.weights * factors).sum() / (task.weights * factors**2).sum()
    labels, weights = np.zeros(dataset.n_rows, np.int32), dataset.weights.copy()
    labels[task.rows] = groups
    weights[task.rows] *= factors
    reduced = replace(
        dataset,
        schema=replace(dataset.schema, classes=tuple(map(str, range(len(group_weights))))),
        labels=labels,
        weights=weights,
        has_sampling_weights=True,
        payoffs=None,
    )
    return replace(
        task,
        dataset=share_encoding(dataset, reduced),
        weights=task.weights * factors,
        objective=ClassificationObjective(
            normalize_regrets(group_losses / group_weights[:, None]),
            objective.decisions or dataset.schema.classes,
        ),
        positive_class=0,
        label_positive_rates=np.bincount(groups, task.weights * task.class_scores[task.labels])
        / group_weights,
    )


def restore_row_costs(model: ModelType, task: Task, rows: IntArray) -> ModelType:
    """Return `model`, learned on `rows` of the reduced `task`, with the statistics of `task` itself."""
    is_class_kept = model.schema is task.dataset.schema
    restored = replace(model, schema=task.dataset.schema, objective=task.objective)
    if len(rows) < len(task.rows):
        task = task.select_rows(np.isin(task.rows, rows))
    if isinstance(restored, Tree):
        statistics = sum_node_statistics(restored, task.dataset, task.rows, task.weights)
        outputs = with_statistics(restored, statistics, task.settings["smoothing"]).outputs.copy()
    else:
        statistics = _sum_rule_statistics(model, task)
        is_empty = ~statistics.any(axis=1, keepdims=True)
        outputs = task.objective.estimate_outputs(
            np.where(is_empty, task.statistics, statistics), task.settings["smoothing"]
        )
    if is_class_kept:
        outputs[:, : task.dataset.n_classes] = model.probabilities
    return replace(restored, statistics=statistics, outputs=outputs)


def _sum_rule_statistics(rules: Tree | RuleList, task: Task) -> FloatArray:
    rule_indices = rules.predict(task.dataset.features, task.rows).leaf_indices.astype(np.int64)

    def accumulate(columns: IntArray, amounts: FloatArray, column_count: int) -> FloatArray:
        sums = np.bincount(rule_indices * column_count + columns, amounts, rules.n_leaves * column_count)
        return sums.astype(np.float64).reshape(-1, column_count)

    return task.objective.sum_statistics(task.dataset, task.rows, task.weights, accumulate)


def _group_rows(proportions: FloatArray, weights: FloatArray) -> IntArray:
    """Return a group index for each row of loss `proportions`. A group's rows share their best decision.

    The group and decision with the largest weighted variance are divided at their mean, repeatedly.
    """
    groups = np.unique(proportions.argmin(axis=1), return_inverse=True)[1].astype(np.int32)
    # A small proportion matters as much as a large one when its class is common, so roots spread them out.
    roots = np.sqrt(proportions).T
    for _ in range(_MAX_EXTRA_GROUPS if len(roots) > 2 else 0):
        group_weights = np.bincount(groups, weights)
        deviations = np.array(
            [values - (np.bincount(groups, weights * values) / group_weights)[groups] for values in roots]
        )
        squares = np.array([np.bincount(groups, weights * values**2) for values in deviations])
        decision, group = np.unravel_index(squares.argmax(), squares.shape)
        if squares[decision, group] <= _MIN_GROUP_VARIANCE * weights.sum():
            break
        groups[(groups == group) & (deviations[decision] > 0)] = len(group_weights)
    return groups
