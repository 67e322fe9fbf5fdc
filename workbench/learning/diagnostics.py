"""Explanations of why a model has no split."""

import numpy as np

from workbench.base.arrays import Array
from workbench.learning.goal import RANK
from workbench.learning.task import FitResult, Task
from workbench.model.formatting import format_number
from workbench.model.rules import RuleList
from workbench.model.tree import Tree
from workbench.objective.cost_matrix import is_zero_one_loss
from workbench.objective.cost_matrix_diagnostics import is_imbalanced
from workbench.table.column import is_missing


def explain_single_leaf(task: Task, result: FitResult, is_leaf_limited: bool) -> str:
    """Return the explanation. `is_leaf_limited` is True if `max_leaves` removed the last splits."""
    subject = (
        "There is only the default rule" if isinstance(result.model, RuleList) else "The tree is one leaf"
    )
    return f"{subject} because {_describe_cause(task, result, is_leaf_limited)}."


def _describe_cause(task: Task, result: FitResult, is_leaf_limited: bool) -> str:
    settings, classes = task.settings, task.dataset.schema.classes
    present_classes = np.flatnonzero(task.class_counts)
    if len(task.rows) == 1:
        return "there is only one row to learn from"
    if task.is_regression and task.is_pure:
        return f'"{task.dataset.schema.target}" is {format_number(task.targets[0])} in every training row'
    if task.is_pure and task.has_row_costs:
        decision = result.model.decision_names[result.model.decisions[0]]
        return f'under this matrix "{decision}" is the best decision for every training row'
    if task.is_pure:
        return f'every training row has the class "{classes[present_classes[0]]}"'
    if not task.dataset.features:
        return "there is no column to predict from"
    if settings["max_depth"] == 0:
        return "the limit on levels is 0"
    if settings["max_leaves"] == 1:
        return "the limit on leaves is 1"
    if task.goal == RANK and len(result.unpruned_tree.nodes) > 1:
        return f'no test reliably changes the rate of "{classes[task.positive_class]}"'
    if len(dominant_decisions := _find_dominant_decisions(task)):
        decision = result.model.decision_names[dominant_decisions[0]]
        return f'under this matrix "{decision}" is the best decision whatever the class'
    if len(result.unpruned_tree.nodes) == 1:
        return _explain_unsplit_root(task, result)
    if is_leaf_limited and isinstance(result.model, Tree):
        max_leaves, n_branches = settings["max_leaves"], result.model.nodes.n_children[0]
        if n_branches > max_leaves:
            return (
                f"its first split has {n_branches:,} branches and the limit on leaves is {max_leaves:,}. "
                "Raise the limit, or divide categories into two groups"
            )
        return f"no tree within the limit of {max_leaves:,} leaves does better than one decision"
    has_costs = task.has_row_costs or not (task.is_regression or is_zero_one_loss(task.loss))
    if not (task.is_regression or has_costs) and is_imbalanced(task.dataset):
        majority_class = classes[task.class_counts.argmax()]
        return f'nearly all rows are "{majority_class}" and all mistakes count alike. Say what each one costs'
    return (
        f"the pruning ({settings.get_strategy('pruning').label}) found no split that reliably lowers the "
        f"{'cost' if has_costs else 'error'}. "
        f'Choose "No pruning" to see the tests that were tried'
    )


def _find_dominant_decisions(task: Task) -> Array:
    """Return the decisions that have the least loss for every class in the training rows."""
    if task.is_regression or task.has_row_costs:
        return np.empty(0, int)
    losses = task.loss[task.class_counts > 0]
    return np.flatnonzero((losses <= losses.min(axis=1, keepdims=True)).all(axis=0))


def _explain_unsplit_root(task: Task, result: FitResult) -> str:
    min_leaf, size = task.settings["min_leaf"], result.unpruned_tree.total_weights[0]
    if task.dataset.has_sampling_weights:
        size = len(result.rows)
    if (
        not (task.is_regression or task.has_row_costs)
        and np.count_nonzero(result.unpruned_tree.counts[0]) == 1
    ):
        return "the rows that were not held out all have one class"
    if size < 2 * min_leaf:
        return f"{size:,.0f} rows cannot fill two leaves of at least {min_leaf:,}"
    for values in task.dataset.features:
        known = values[task.rows][~is_missing(values[task.rows])]
        if len(known) and known.min() < known.max():
            size_clause = f" into branches of at least {min_leaf:,} rows" if min_leaf > 1 else ""
            return f"no column divides the rows usefully{size_clause}"
    return "no column has two different values in the training rows"
