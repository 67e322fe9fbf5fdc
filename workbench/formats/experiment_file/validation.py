"""Validate loaded objects. Kernels do no bounds checking, so every index is checked here.

The types do not validate themselves, since learning creates thousands of them that are valid by construction.
"""

import math
from functools import singledispatch

import numpy as np

from workbench.base.arrays import Array
from workbench.evaluation.results import NOT_TESTED, Evaluation
from workbench.experiment.experiment import Experiment, Run
from workbench.experiment.preparation import try_recipe
from workbench.learning.task import FitResult, PruningSteps
from workbench.model.nodes import ARRAY_FIELDS, LEAF, Nodes
from workbench.model.rules import Model, RuleList
from workbench.model.split import ALL_BRANCHES, Condition
from workbench.model.tree import Tree
from workbench.objective.cost_matrix import get_decision_names
from workbench.objective.regression import OUTPUT_COUNT, STATISTIC_COUNT, RegressionObjective
from workbench.objective.row_costs import RowCostObjective
from workbench.table.column import MISSING, UNSEEN, Column, ColumnSchema, Table
from workbench.table.dataset import MAX_CLASSES, Dataset, DatasetSchema
from workbench.table.recipe.recipe import Recipe

_TOLERANCE = 1e-6


@singledispatch
def validate_record(record: object) -> None:
    """Raise ValueError if `record` is invalid. Its nested records have been validated already."""


def _require_condition(condition: object, message: str) -> None:
    if not condition:
        raise ValueError(message)


def _is_within(array: Array, low: float, high: float) -> bool:
    """Return whether all of `array` is in [`low`, `high`]; False if it contains NaN."""
    return array.size == 0 or bool(low <= array.min() and array.max() <= high)


def _is_unique(names: tuple[str, ...] | list[str]) -> bool:
    return len(set(names)) == len(names)


@validate_record.register
def _validate_column_schema(column_schema: ColumnSchema) -> None:
    # A duplicate is harmless to the kernels, and hashing a million identifiers would block the window.
    _require_condition(_is_unique(column_schema.categories[:100_000]), "a column lists a value twice")


@validate_record.register
def _validate_column(column: Column) -> None:
    _require_condition(column.values.ndim == 1, "a column is not a list of cells")
    if column.schema.is_nominal:
        _require_condition(
            _is_within(column.values, UNSEEN, len(column.schema.categories) - 1), "a cell names no value"
        )


@validate_record.register
def _validate_table(table: Table) -> None:
    _require_condition(len({len(column.values) for column in table.columns}) <= 1, "columns differ in length")
    _require_condition(_is_unique([column.name for column in table.columns]), "two columns share a name")


@validate_record.register
def _validate_schema(schema: DatasetSchema) -> None:
    _require_condition(
        0 < len(schema.classes) <= MAX_CLASSES and _is_unique(schema.classes), "the classes are unusable"
    )
    _require_condition(
        _is_unique([column_schema.name for column_schema in schema.inputs]), "two inputs share a name"
    )


@validate_record.register
def _validate_nodes(nodes: Nodes) -> None:
    shapes = [getattr(nodes, name).shape for name in ARRAY_FIELDS]
    size, n_children = len(nodes), nodes.n_children
    _require_condition(
        size and _is_within(nodes.n_values, 0, math.inf)
        and shapes == [(size,)] * (len(shapes) - 2) + [(nodes.n_values.sum(dtype=np.int64),)] * 2,
        "a tree's arrays differ in length",
    )  # fmt: skip
    _require_condition(
        _is_within(n_children, 0, size) and n_children.sum(dtype=np.int64) == size - 1
        and np.all(nodes.first_child > np.arange(size)),
        "the nodes do not form a tree",
    )  # fmt: skip
    is_split, nominal = n_children > 0, nodes.n_values > 0
    _require_condition(
        np.all(np.where(is_split, nodes.column >= 0, (nodes.column == LEAF) & ~nominal)),
        "a leaf has a test, or a test has no column",
    )
    numeric = is_split & ~nominal
    _require_condition(
        np.all(n_children[numeric] == 2) and not np.isnan(nodes.threshold[numeric]).any(),
        "a numeric test lacks its threshold or its two branches",
    )
    node_of_category = np.repeat(np.arange(size), nodes.n_values)
    _require_condition(
        np.all((nodes.missing >= ALL_BRANCHES) & ((nodes.missing < n_children) | ~is_split))
        and np.all((nodes.value_branches >= 0) & (nodes.value_branches < n_children[node_of_category])),
        "a test leads to a branch that is not there",
    )
    is_increasing = (np.diff(nodes.value_codes.astype(np.int64)) > 0) | (np.diff(node_of_category) > 0)
    _require_condition(
        _is_within(nodes.value_codes, 0, math.inf) and is_increasing.all(), "a test's values are out of order"
    )
    _require_condition(
        _is_within(nodes.branch_fraction, 0, 1 + _TOLERANCE), "a branch's share is not between 0 and 1"
    )


@validate_record.register
def _validate_tree(tree: Tree) -> None:
    nodes, inputs = tree.nodes, tree.schema.inputs
    _validate_model_arrays(tree, len(nodes))
    _require_condition(nodes.column.max() < len(inputs), "a test names no column")
    # Leaves index the extra last entry.
    nominal = np.array([*(column_schema.is_nominal for column_schema in inputs), False])[nodes.column]
    category_counts = np.array([*(len(column_schema.categories) for column_schema in inputs), 0])[
        nodes.column
    ]
    _require_condition(np.array_equal(nominal, nodes.n_values > 0), "a test does not suit its column")
    _require_condition(
        np.all(nodes.value_codes < np.repeat(category_counts, nodes.n_values)), "a test names no value"
    )


@validate_record.register
def _validate_rule_list(model: RuleList) -> None:
    _require_condition(model.rules and not model.rules[-1], "the last rule must have no conditions")
    _validate_model_arrays(model, len(model.rules))
    for rule in model.rules:
        for condition in rule:
            _validate_condition(condition, model.schema.inputs)


def _validate_condition(condition: Condition, inputs: tuple[ColumnSchema, ...]) -> None:
    _require_condition(0 <= condition.column < len(inputs), "a rule names no column")
    column_schema, bounds = inputs[condition.column], {condition.above, condition.up_to} - {None}
    _require_condition(
        not bounds
        if column_schema.is_nominal
        else condition.codes is None and not any(map(np.isnan, bounds)),  # type: ignore[arg-type]
        "a rule does not suit its column",
    )
    _require_condition(
        all(0 <= code < len(column_schema.categories) for code in condition.codes or ()),
        "a rule names no value",
    )


def _validate_model_arrays(model: Model, size: int) -> None:
    _require_condition(
        model.schema.is_regression == isinstance(model.objective, RegressionObjective),
        "a model's objective does not fit its target",
    )
    _require_condition(
        model.sample_sizes is None
        or (model.sample_sizes.shape == (size, 2) and _is_within(model.sample_sizes, 0, np.finfo(float).max)),
        "a model's row counts are out of range",
    )
    (_validate_regression_arrays if model.schema.is_regression else _validate_class_arrays)(model, size)


@validate_record.register
def _validate_regression_objective(objective: RegressionObjective) -> None:
    _require_condition(
        math.isfinite(objective.center) and 0 < objective.scale < math.inf,
        "a target's center or scale is out of range",
    )


@validate_record.register
def _validate_row_cost_objective(objective: RowCostObjective) -> None:
    _require_condition(0 < abs(objective.loss_unit) < math.inf, "the unit of the losses is out of range")


def _validate_regression_arrays(model: Model, size: int) -> None:
    _require_condition(
        isinstance(model, Tree)
        and len(model.schema.classes) == 1
        and model.statistics.shape == (size, STATISTIC_COUNT)
        and model.outputs.shape == (size, OUTPUT_COUNT),
        "a model's figures do not fit a numeric target",
    )
    _require_condition(
        np.isfinite(model.statistics).all()
        and np.isfinite(model.decisions).all()
        and not np.isinf(model.outputs).any()
        and _is_within(model.counts, -_TOLERANCE, math.inf),
        "a model's weights or predictions are out of range",
    )


def _validate_class_arrays(model: Model, size: int) -> None:
    n_classes = len(model.schema.classes)
    _require_condition(
        model.loss.shape == (n_classes, len(model.decision_names))
        and _is_unique(model.decision_names)
        and model.statistics.shape == model.outputs.shape == (size, len(model.output_losses)),
        "a model's figures do not fit its classes",
    )
    _require_condition(
        _is_within(model.counts, -_TOLERANCE, np.finfo(float).max) and _is_within(model.loss, 0, 1)
        and np.isfinite(model.statistics).all() and np.isfinite(model.outputs).all()
        and _is_within(model.probabilities, -_TOLERANCE, 1 + _TOLERANCE)
        and _is_within(model.probabilities.sum(axis=1), 1 - _TOLERANCE, 1 + _TOLERANCE),
        "a model's counts, probabilities or losses are out of range",
    )  # fmt: skip


@validate_record.register
def _validate_pruning_steps(steps: PruningSteps) -> None:
    shapes = {steps.leaf_counts.shape, *(scores.shape for scores in steps.series.values())}
    _require_condition(shapes == {(steps.leaf_counts.size,)}, "the pruning steps differ in length")


@validate_record.register
def _validate_fit_result(fit_result: FitResult) -> None:
    _require_condition(
        fit_result.model.schema == fit_result.unpruned_tree.schema,
        "a model and its unpruned tree differ in columns",
    )
    rows = fit_result.rows
    _require_condition(
        rows.ndim == 1 and _is_within(rows, 0, math.inf), "the training rows are not row numbers"
    )


@validate_record.register
def _validate_evaluation(evaluation: Evaluation) -> None:
    if (decisions := evaluation.decisions) is not None:
        _require_condition(
            decisions.ndim == 1 and decisions.dtype.kind == "i"
            and _is_within(decisions, NOT_TESTED, len(evaluation.decision_names) - 1),
            "a decision names no class",
        )  # fmt: skip
    _require_condition(
        _is_within(evaluation.confusion, 0, np.finfo(float).max), "a count of decisions is out of range"
    )


@validate_record.register
def _validate_run(run: Run) -> None:
    _require_condition(
        not run.archive or (run.archive.source.table.columns and not run.archive.source.table.n_rows),
        "a replaced table has rows, or no columns",
    )
    _require_condition(
        run.model.schema == run.fit_result.model.schema, "an edited tree has other columns than its run"
    )
    _require_condition(
        all(0 <= node < len(run.display_tree.nodes) for node in run.learned_nodes or ()),
        "a learned node is not in the edited tree",
    )
    matrix = run.config.cost_matrix
    if matrix:
        matrix.select_cells(run.model.schema.classes)
    _require_condition(
        get_decision_names(matrix, run.model.schema.classes) == run.model.decision_names
        and bool(matrix and matrix.has_formulas) == isinstance(run.model.objective, RowCostObjective),
        "a model does not fit its matrix",
    )


@validate_record.register
def _validate_experiment(experiment: Experiment) -> None:
    table = experiment.source.table
    _require_condition(table.columns, "the table has no columns")
    for column in table.columns:
        _require_condition(
            not column.schema.is_nominal or _is_within(column.values, MISSING, math.inf),
            "a cell names no value",
        )
    if not experiment.has_rows:
        return
    checked: list[Recipe] = []
    own_runs = [run for run in experiment.runs if not run.archive]
    for recipe in (run.config.recipe for run in own_runs):
        if recipe not in checked:
            checked.append(recipe)
            runs = [run for run in own_runs if run.config.recipe == recipe]
            _validate_runs(runs, try_recipe(experiment.source, recipe).dataset)


def _validate_runs(runs: list[Run], dataset: Dataset | None) -> None:
    """Check that `runs` match `dataset`, because inspecting and editing a tree route its rows."""
    for run in runs:
        _require_condition(
            dataset
            and dataset.schema == run.model.schema
            and _is_within(run.fit_result.rows, 0, dataset.n_rows - 1),
            f"run {run.number} does not fit the table",
        )
