"""Fitting a model from a dataset and settings."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from workbench.base.allocator import tune_allocator
from workbench.base.arrays import IntArray
from workbench.base.errors import WorkbenchError
from workbench.base.progress import Progress
from workbench.jit.compile_progress import report_compilation
from workbench.learning.completion import fit_below_fixed_splits
from workbench.learning.constraints import apply_constraints, validate_constraints
from workbench.learning.diagnostics import explain_single_leaf
from workbench.learning.learners.auto.shrinkage import shrink_toward_parents
from workbench.learning.pruning.max_leaves import limit_leaves
from workbench.learning.row_costs import reduce_row_costs, restore_row_costs
from workbench.learning.settings import Settings
from workbench.learning.strategy import Learner
from workbench.learning.task import FitResult, Task
from workbench.model.default_branches import enable_default_branches
from workbench.model.distributions import describe_distributions
from workbench.model.rules import RuleList
from workbench.model.sample_sizes import with_sample_sizes
from workbench.model.tree import Tree
from workbench.objective.classification import ClassificationObjective
from workbench.objective.cost_matrix import CostMatrix, normalize_costs
from workbench.objective.objective import Objective
from workbench.objective.regression import make_regression_objective
from workbench.objective.row_costs import make_row_cost_objective
from workbench.table.dataset import Dataset


def make_task(
    dataset: Dataset,
    settings: Settings,
    cost_matrix: CostMatrix | None = None,
    column_costs: Mapping[str, float] | None = None,
    rows: IntArray | None = None,
    progress: Progress | None = None,
) -> Task:
    rows = dataset.get_usable_rows() if rows is None else rows.astype(np.int32, copy=False)
    validate_constraints(dataset.schema)
    costs = [(column_costs or {}).get(column_schema.name, 0) for column_schema in dataset.schema.inputs]
    for column_schema, cost in zip(dataset.schema.inputs, costs, strict=True):
        if not 0 <= cost < np.inf:
            raise WorkbenchError(
                f'The cost of measuring "{column_schema.name}" must be a number of 0 or more, not {cost:g}.'
            )
    return Task(
        dataset,
        rows,
        dataset.weights.take(rows),
        settings,
        _make_objective(dataset, cost_matrix),
        np.array(costs, float),
        progress or Progress(),
        cost_matrix=cost_matrix,
    )


def _make_objective(dataset: Dataset, matrix: CostMatrix | None) -> Objective:
    if dataset.schema.is_regression:
        return make_regression_objective(dataset.targets)
    if matrix and matrix.has_formulas:
        return make_row_cost_objective(dataset, matrix)
    return ClassificationObjective(
        normalize_costs(matrix, dataset.schema.classes), matrix.decisions if matrix else ()
    )


def _learn_with_row_costs(learner: Learner, task: Task) -> FitResult:
    reduced_task = reduce_row_costs(task)
    result = learner.learn(reduced_task)
    model = unpruned_tree = restore_row_costs(result.unpruned_tree, task, result.rows)
    if isinstance(result.model, RuleList):
        rules = restore_row_costs(result.model, task, result.rows)
        return replace(result, model=rules, unpruned_tree=unpruned_tree)
    if result.model is not result.unpruned_tree:
        model = restore_row_costs(result.model, task, result.rows)
    is_relabelled = reduced_task.dataset.schema is not task.dataset.schema
    if is_relabelled and learner.key == "auto" and not task.settings["smoothing"]:
        model = replace(model, outputs=shrink_toward_parents(model))
    return replace(result, model=model, unpruned_tree=unpruned_tree)


def fit_model(task: Task) -> FitResult:
    tune_allocator()
    with report_compilation(task.progress):
        return _learn_and_finish_model(task)


def _learn_and_finish_model(task: Task) -> FitResult:
    if task.fixed_splits:
        return fit_below_fixed_splits(task, fit_model)
    task = task.settings.get_strategy("missing").prepare(task)
    learner: Learner = task.settings.get_strategy("pruning")
    result = _learn_with_row_costs(learner, task) if task.has_row_costs else learner.learn(task)
    model, notes, max_leaves = result.model, task.notes + result.notes, task.settings["max_leaves"]
    # A rule list applies max_leaves during its construction.
    if isinstance(model, Tree) and max_leaves is not None and model.n_leaves > max_leaves:
        notes += (f"The limit on leaves then cut the tree down from {model.n_leaves:,}.",)
        model = limit_leaves(model, max_leaves, task.progress)
    if model.n_leaves == 1:
        notes = (explain_single_leaf(task, result, is_leaf_limited=model is not result.model), *notes)
    unpruned_tree, is_unpruned = result.unpruned_tree, model is result.unpruned_tree
    if isinstance(model, Tree):
        model = describe_distributions(model, task.dataset, result.rows, task.dataset.weights[result.rows])
        unpruned_tree = model if is_unpruned else unpruned_tree
    if isinstance(model, Tree) and "auto" in (task.settings.preset, task.settings["pruning"]):
        unpruned_tree = enable_default_branches(unpruned_tree)
        model = unpruned_tree if is_unpruned else enable_default_branches(model)
    unpruned_tree = with_sample_sizes(unpruned_tree, task.dataset, result.rows)
    model = unpruned_tree if is_unpruned else with_sample_sizes(model, task.dataset, result.rows)
    if isinstance(model, Tree):
        model, constraint_notes = apply_constraints(model, task)
        notes += constraint_notes
    return FitResult(model, unpruned_tree, result.rows, notes, result.pruning_steps)
