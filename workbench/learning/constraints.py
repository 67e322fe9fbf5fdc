"""Monotonic constraints in learning: where they apply, their effect on a fit, and manual splits."""

from dataclasses import replace

import numpy as np

from workbench.base.errors import WorkbenchError
from workbench.learning.task import Task
from workbench.model.formatting import format_class
from workbench.model.monotonicity import enforce_and_collapse, get_constrained_outputs
from workbench.model.split import Split
from workbench.model.tree import Tree
from workbench.table.column import ColumnSchema
from workbench.table.dataset import DatasetSchema

MONOTONIC_SIGN_LABELS = {0: "None", 1: "Increasing", -1: "Decreasing"}
POOLING_NOTE = "To obey the monotonic constraints, leaves that were out of order share one estimate."


def list_constrained_columns(schema: DatasetSchema) -> list[ColumnSchema]:
    return [column for column in schema.inputs if column.monotonic_sign]


def validate_constraints(schema: DatasetSchema) -> None:
    """Raise WorkbenchError if a constrained input has no order, or the target has more than two classes."""
    for column in list_constrained_columns(schema):
        if len(schema.classes) > 2:
            raise WorkbenchError(
                f'The monotonic constraint on "{column.name}" needs two classes or a numeric target, but '
                f'"{schema.target}" has {len(schema.classes):,} classes. Merge them, or remove it.'
            )
        if not column.has_order:
            raise WorkbenchError(
                f'A monotonic constraint needs numbers, dates or ordered categories, but "{column.name}" has '
                "unordered categories. Order its values, or remove the constraint."
            )


def format_constrained_output(schema: DatasetSchema, positive_class: int) -> str:
    if schema.is_regression:
        return f'the predicted "{schema.target}"'
    return f'the probability of "{format_class(schema, positive_class)}"'


def describe_constraint(schema: DatasetSchema, column: ColumnSchema, positive_class: int) -> str:
    """Return a clause such as 'the probability of "bad" never falls as "debt" rises'."""
    verb = "falls" if column.monotonic_sign > 0 else "rises"
    return f'{format_constrained_output(schema, positive_class)} never {verb} as "{column.name}" rises'


def apply_constraints(tree: Tree, task: Task) -> tuple[Tree, tuple[str, ...]]:
    """Return the fitted `tree` with its constraints enforced, and notes that state them."""
    schema, positive_class = tree.schema, task.positive_class
    if not (columns := list_constrained_columns(schema)):
        return tree, ()
    directions = [
        f'{MONOTONIC_SIGN_LABELS[column.monotonic_sign].lower()} in "{column.name}"' for column in columns
    ]
    note = f"By constraint, {format_constrained_output(schema, positive_class)} is {', '.join(directions)}."
    enforced = enforce_and_collapse(tree, positive_class, task.progress)
    return enforced, (note,) if enforced is tree else (note, POOLING_NOTE)


def normalize_manual_split(split: Split, task: Task) -> Split:
    """Return `split` with each unlisted category of a constrained column in its predecessor's branch.

    Raises WorkbenchError unless each branch is one range of that column.
    """
    column = task.dataset.schema.inputs[split.column]
    if not column.monotonic_sign:
        return split
    has_divided_branch = not np.isnan(split.upper)
    if split.groups:
        branch_by_code = {code: branch for branch, group in enumerate(split.groups) for code in group}
        groups: list[list[int]] = [[] for _ in split.groups]
        branch = branch_by_code[min(branch_by_code)]
        for code in range(len(column.categories)):
            groups[branch := branch_by_code.get(code, branch)].append(code)
        has_divided_branch = any(group[-1] - group[0] >= len(group) for group in groups if group)
        split = replace(split, groups=tuple(map(tuple, groups)))
    if has_divided_branch:
        raise _create_violation_error(task, column, "one branch has values on both sides of another")
    return split


def check_branch_order(stump: Tree, task: Task) -> None:
    """Raise WorkbenchError if the branches of the root of `stump` oppose its column's constraint."""
    split = stump.nodes.get_split(0)
    column = stump.schema.inputs[split.column]
    if not column.monotonic_sign or split.threshold == np.inf:
        return
    branches = [
        branch for _, branch in sorted((group[0], i) for i, group in enumerate(split.groups) if group)
    ]
    values = get_constrained_outputs(stump, task.positive_class)[1:][branches or [0, 1]]
    if len(reversals := np.flatnonzero(column.monotonic_sign * np.diff(values) < -1e-12 * abs(values).max())):
        first, second = values[reversals[0] : reversals[0] + 2]
        raise _create_violation_error(task, column, f"it would go from {first:.4g} to {second:.4g}")


def _create_violation_error(task: Task, column: ColumnSchema, reason: str) -> WorkbenchError:
    constraint = describe_constraint(task.dataset.schema, column, task.positive_class)
    return WorkbenchError(
        f"That split would break the constraint that {constraint}: {reason}. "
        "Choose another split, or remove the constraint in the Data tab."
    )
