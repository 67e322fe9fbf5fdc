"""The user's transformations of a table, as steps that can be replayed on another table."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from workbench.base.arrays import BoolArray, IntArray
from workbench.base.errors import WorkbenchError
from workbench.table.column import Column, ColumnType, Role, Table, TaskType
from workbench.table.formula.syntax import split_definition
from workbench.table.recipe.lineage import Lineage, exclude_target_leaks, trace_lineages
from workbench.table.recipe.row_filter import FilterRows, match_all_conditions
from workbench.table.recipe.steps import (
    ColumnStep,
    DeriveColumn,
    OrderValues,
    RenameColumn,
    RenameValues,
    SetMonotonicity,
    SetRole,
    as_column_type,
)

RecipeStep = ColumnStep | DeriveColumn | FilterRows

# A target of whole numbers is taken as class codes up to this many values.
MAX_CLASS_CODES = 30
_SINGLE_ROLES = (Role.TARGET, Role.WEIGHT, Role.COUNT, Role.GROUP, Role.TIME)


@dataclass(frozen=True)
class Recipe:
    """Each step refers to columns by the names that they have after the preceding steps.

    The source's columns keep their order, and derived columns follow them.
    """

    steps: tuple[RecipeStep, ...] = ()

    def append_steps(self, *steps: RecipeStep) -> "Recipe":
        return Recipe((*self.steps, *steps))

    def append_or_merge_step(self, step: RenameValues | OrderValues) -> "Recipe":
        """Append `step`, merging it with the last step if both rename, or both order, the same column's
        categories.
        """
        last = self.steps[-1] if self.steps else None
        if isinstance(last, RenameValues) and isinstance(step, RenameValues) and last.column == step.column:
            names = {old: step.names.get(new, new) for old, new in last.names.items()}
            added_names = {old: new for old, new in step.names.items() if old not in names}
            return Recipe(self.steps[:-1]).append_steps(RenameValues(step.column, names | added_names))
        if isinstance(last, OrderValues) and isinstance(step, OrderValues) and last.column == step.column:
            return Recipe(self.steps[:-1]).append_steps(step)
        return self.append_steps(step)

    def with_formulas(self, definitions: Iterable[str]) -> "Recipe":
        """Return a recipe that also derives a column for each "NAME = FORMULA" in `definitions`."""
        return self.append_steps(*(DeriveColumn(*split_definition(text)) for text in definitions))

    def with_role(self, name: str, role: Role) -> "Recipe":
        return self.append_steps(SetRole(name, role))

    def with_monotonic_signs(self, signs: Mapping[str, int], table: Table) -> "Recipe":
        """Return a recipe that constrains the inputs named in `signs`. `table` is the source table."""
        transformed = self.apply(table) if signs else table
        steps = []
        for name, sign in signs.items():
            column = transformed.get_column(name)
            if sign and column.role is not Role.INPUT:
                raise WorkbenchError(
                    f'"{name}" cannot have a monotonic constraint: its role is {column.role}, not input.'
                )
            if sign != column.schema.monotonic_sign:
                steps.append(SetMonotonicity(name, sign))
        return self.append_steps(*steps)

    def with_target(self, name: str, task: TaskType | None = None) -> "Recipe":
        """Return a recipe with `name` as the target. A final target step is replaced, so other columns keep
        their roles.
        """
        last = self.steps[-1] if self.steps else None
        replaces_target = isinstance(last, SetRole) and last.role is Role.TARGET
        return Recipe(self.steps[:-1] if replaces_target else self.steps).append_steps(
            SetRole(name, Role.TARGET, task)
        )

    @property
    def task(self) -> TaskType | None:
        """The task that was chosen with the current target, or None if its values decide."""
        target_steps = (
            step for step in self.steps[::-1] if isinstance(step, SetRole) and step.role is Role.TARGET
        )
        return next((step.task for step in target_steps), None)

    def without_step(self, index: int) -> "Recipe":
        """Return a recipe without step `index`.

        If it renamed a column, later steps get the old name. If it derived one, that column's steps go too.
        """
        removed, later = self.steps[index], list(self.steps[index + 1 :])
        if isinstance(removed, RenameColumn):
            for step_index, step in enumerate(later):
                later[step_index] = step.rename_input(removed.name, removed.column)
                if isinstance(step, RenameColumn) and step.column == removed.name:
                    break
        if isinstance(removed, DeriveColumn):
            later = _drop_column_steps(later, removed.column)
        return Recipe((*self.steps[:index], *later))

    def describe_steps(self) -> tuple[str, ...]:
        return tuple(step.describe() for step in self.steps)

    def get_final_name(self, original: str) -> str:
        name = original
        for step in self.steps:
            if isinstance(step, RenameColumn) and step.column == name:
                name = step.name
        return name

    def trace_lineage(self, name: str) -> Lineage:
        """Return the lineage of the column whose final name is `name`."""
        return self._lineages.get(name) or Lineage(name)

    def list_source_names(self, names: Iterable[str]) -> list[str]:
        """Return the distinct source columns that are needed to compute the columns `names`."""
        lineages = map(self.trace_lineage, names)
        return list(dict.fromkeys(name for lineage in lineages for name in lineage.list_source_names()))

    @cached_property
    def _lineages(self) -> dict[str, Lineage]:
        return trace_lineages(step for step in self.steps if not isinstance(step, FilterRows))

    def find_original_target(self, table: Table) -> str | None:
        """Return the name in `table` of the column that the target is, or is last computed from."""
        empty = Table(tuple(replace(column, values=column.values[:0]) for column in table.columns))
        targets = self.replay(empty).get_columns_by_role(Role.TARGET)
        return next(reversed(self.list_source_names(column.name for column in targets)), None)

    def apply(self, table: Table) -> Table:
        """Return the transformed `table`. Unless rows are filtered out, unchanged columns are the same
        objects.
        """
        table, row_mask = self._apply_steps(table)
        table = exclude_target_leaks(table, self._lineages)
        return _convert_target(table if row_mask is None else _filter_rows(table, row_mask), self.task)

    def apply_for_formula(self, table: Table) -> Table:
        """Return the rows that `apply` keeps, with the columns as a further formula would read them."""
        table, row_mask = self._apply_steps(table)
        return table if row_mask is None else _filter_rows(table, row_mask)

    def find_kept_rows(self, table: Table) -> IntArray:
        """Return the index in `table` of each row that `apply` keeps."""
        row_mask = (
            self._apply_steps(table)[1] if any(isinstance(step, FilterRows) for step in self.steps) else None
        )
        return (
            np.arange(table.n_rows, dtype=np.int32)
            if row_mask is None
            else np.flatnonzero(row_mask).astype(np.int32)
        )

    def replay(self, table: Table, is_regression: bool = False) -> Table:
        """Apply the steps for scoring: filters and steps on absent columns are skipped.

        The columns of `table` should have the types of the original table's. `is_regression` is as in the
        model's schema, since the target values of another table must not decide the task.
        """
        for step in self.steps:
            if isinstance(step, FilterRows):
                continue
            if not {column.name for column in table.columns}.issuperset(step.input_names):
                # The absent column still takes the role from the column that had it.
                table = replace(table, columns=tuple(_revoke_role(column, step) for column in table.columns))
                continue
            if isinstance(step, RenameColumn) and step.name != step.column:
                table = replace(
                    table, columns=tuple(column for column in table.columns if column.name != step.name)
                )
            table = _apply_column_step(table, step, check_values=False)
        return _convert_target(table, TaskType.REGRESSION if is_regression else TaskType.CLASSIFICATION)

    def _apply_steps(self, table: Table) -> tuple[Table, BoolArray | None]:
        row_mask: BoolArray | None = None
        for step in self.steps:
            if isinstance(step, FilterRows):
                step_mask = match_all_conditions(step.conditions, table) == step.keep
                row_mask = step_mask if row_mask is None else row_mask & step_mask
            else:
                table = _apply_column_step(table, step)
        return table, row_mask


def _drop_column_steps(steps: list[RecipeStep], name: str) -> list[RecipeStep]:
    """Return `steps` without those that transform the column `name`, which no other step may read."""
    kept: list[RecipeStep] = []
    for step in steps:
        if name not in step.input_names:
            kept.append(step)
        elif isinstance(step, DeriveColumn | FilterRows):
            raise WorkbenchError(
                f'"{name}" cannot be removed, because a later step reads it: {step.describe()}'
            )
        else:
            name = step.output_name
    return kept


def _apply_column_step(table: Table, step: ColumnStep | DeriveColumn, check_values: bool = True) -> Table:
    if isinstance(step, DeriveColumn):
        if any(column.name == step.column for column in table.columns):
            raise WorkbenchError(f'There is already a column "{step.column}".')
        return replace(table, columns=(*table.columns, step.compute_column(table, check_values)))
    old = table.get_column(step.column)
    new = step.apply(old)
    if old.schema.monotonic_sign and not isinstance(step, SetMonotonicity):
        new = SetMonotonicity(new.name, old.schema.monotonic_sign).apply(new)
    if new.name != old.name and any(column.name == new.name for column in table.columns):
        raise WorkbenchError(f'There is already a column "{new.name}".')
    return replace(table, columns=tuple(new if c is old else _revoke_role(c, step) for c in table.columns))


def _revoke_role(column: Column, step: RecipeStep) -> Column:
    """Take from `column` a role that only one column can have, if `step` assigns it to another."""
    if not (isinstance(step, SetRole) and step.role in _SINGLE_ROLES and column.role is step.role):
        return column
    # A former weight or group would leak into the tree as an input.
    return replace(column, role=Role.INPUT if column.role is Role.TARGET else Role.IGNORED)


def _filter_rows(table: Table, row_mask: BoolArray) -> Table:
    rows = np.flatnonzero(row_mask)
    if len(rows) == table.n_rows:
        return table
    if len(rows) == 0:
        raise WorkbenchError("The filters would leave no rows.")
    note = f"Rows left out by a filter: {table.n_rows - len(rows):,}."
    return Table(
        tuple(replace(column, values=column.values[rows]) for column in table.columns), (*table.notes, note)
    )


def _convert_target(table: Table, task: TaskType | None) -> Table:
    """Give the target the type that `task` needs. With no `task`, a target of class codes becomes nominal.

    This runs last, so that a column has its own type again once it is no longer the target.
    """

    def convert_column(column: Column) -> Column:
        if column.role is not Role.TARGET or column.schema.column_type is ColumnType.DATE:
            return column
        if task is TaskType.REGRESSION:
            return as_column_type(column, ColumnType.NUMERIC)
        is_nominal = task or column.schema.is_nominal or _has_class_codes(column)
        return as_column_type(column, ColumnType.NOMINAL) if is_nominal else column

    return replace(table, columns=tuple(map(convert_column, table.columns)))


def _has_class_codes(column: Column) -> bool:
    for sample in (column.values[:1000], column.values):
        values = np.unique(sample[~np.isnan(sample)])
        if len(values) > MAX_CLASS_CODES:
            return False
    return len(values) <= 2 or bool(np.all(values == np.round(values)))
