"""Recipe steps that transform or derive one column.

Each output value depends only on the input values in its row, so a recipe can be replayed on other tables and
exported to SQL.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from workbench.base.errors import WorkbenchError
from workbench.table.column import (
    MISSING,
    Column,
    ColumnSchema,
    ColumnType,
    Role,
    Table,
    TaskType,
    is_missing,
)
from workbench.table.formula import parse_formula
from workbench.table.formula.evaluation import evaluate_formula
from workbench.table.formula.syntax import Formula, FormulaError, quote_name
from workbench.table.parsing.categories import recode_categories
from workbench.table.source import ImportOptions


@dataclass(frozen=True)
class _SingleInputStep:
    """A step that replaces `column` by its output."""

    column: str

    @property
    def input_names(self) -> tuple[str, ...]:
        return (self.column,)

    @property
    def output_name(self) -> str:
        return self.column

    def rename_input(self, old_name: str, new_name: str) -> Self:
        return replace(self, column=new_name) if self.column == old_name else self


@dataclass(frozen=True)
class SetRole(_SingleInputStep):
    """`task` applies to a target. None leaves the choice to its values."""

    role: Role
    task: TaskType | None = None

    def apply(self, column: Column) -> Column:
        return replace(column, role=self.role)

    def describe(self) -> str:
        if self.task:
            return (
                f'Predict "{self.column}" as {"a number" if self.task is TaskType.REGRESSION else "classes"}.'
            )
        templates = {
            Role.INPUT: 'Use "{}" as an input.',
            Role.TARGET: 'Predict "{}".',
            Role.IGNORED: 'Ignore "{}".',
            Role.WEIGHT: 'Weigh rows by "{}".',
            Role.COUNT: 'Repeat rows by the counts in "{}".',
            Role.GROUP: 'Group rows by "{}".',
            Role.TIME: 'Validate in the order of "{}".',
        }
        return templates[self.role].format(self.column)


@dataclass(frozen=True)
class SetColumnType(_SingleInputStep):
    """`percentages` is the scale for categories such as "12%", as in ImportOptions."""

    column_type: ColumnType
    percentages: str | None = None

    def apply(self, column: Column) -> Column:
        return as_column_type(column, self.column_type, self.percentages)

    def describe(self) -> str:
        return f'Read "{self.column}" as {self.column_type.plural}.'


@dataclass(frozen=True)
class SetMonotonicity(_SingleInputStep):
    """`sign` is the column's `monotonic_sign`. Later steps on the column keep it."""

    sign: int

    def __post_init__(self) -> None:
        if self.sign not in (-1, 0, 1):
            raise WorkbenchError(
                f'The monotonic constraint of "{self.column}" must be 1, -1 or 0, not {self.sign!r}.'
            )

    def apply(self, column: Column) -> Column:
        return replace(column, schema=replace(column.schema, monotonic_sign=self.sign))

    def describe(self) -> str:
        if not self.sign:
            return f'Remove the monotonic constraint from "{self.column}".'
        return f'Constrain the prediction to be {"in" if self.sign > 0 else "de"}creasing in "{self.column}".'


@dataclass(frozen=True)
class RenameColumn(_SingleInputStep):
    name: str

    def __post_init__(self) -> None:
        if not self.name.strip():
            raise WorkbenchError(f'The new name of the column "{self.column}" is empty.')

    @property
    def output_name(self) -> str:
        return self.name

    def apply(self, column: Column) -> Column:
        return replace(column, schema=replace(column.schema, name=self.name))

    def describe(self) -> str:
        return f'Rename "{self.column}" to "{self.name}".'


@dataclass(frozen=True)
class RenameValues(_SingleInputStep):
    """`names` maps old category names to new ones. Categories with the same new name are merged."""

    names: dict[str, str]

    def __post_init__(self) -> None:
        for old_name, name in self.names.items():
            if not name.strip():
                raise WorkbenchError(f'The new name of the value "{old_name}" of "{self.column}" is empty.')

    def apply(self, column: Column) -> Column:
        column = as_column_type(column, ColumnType.NOMINAL)
        names = [self.names.get(value, value) for value in column.schema.categories]
        return _replace_categories(column, names, list(dict.fromkeys(names)))

    def describe(self) -> str:
        old_names: dict[str, list[str]] = {}
        for old, new in self.names.items():
            old_names.setdefault(new, []).append(old)
        changes = "; ".join(
            f'{_format_categories(tuple(group))} → "{new}"' for new, group in old_names.items()
        )
        return f'In "{self.column}": {changes}.'


@dataclass(frozen=True)
class OrderValues(_SingleInputStep):
    """Categories not in `values` come last. An ordered column is split only between adjacent categories."""

    values: tuple[str, ...]
    ordered: bool = True

    def apply(self, column: Column) -> Column:
        column = as_column_type(column, ColumnType.NOMINAL)
        rank = {value: index for index, value in enumerate(self.values)}
        old = list(column.schema.categories)
        column = _replace_categories(
            column, old, sorted(old, key=lambda value: rank.get(value, len(self.values)))
        )
        return replace(column, schema=replace(column.schema, ordered=self.ordered))

    def describe(self) -> str:
        if self.ordered:
            return f'Order "{self.column}": {_format_categories(self.values, " < ")}.'
        return f'List the values of "{self.column}" as {_format_categories(self.values)}, with no order.'


@dataclass(frozen=True)
class DeclareMissing(_SingleInputStep):
    """`values` are categories. For a numeric or date column they are only the display text of `numbers`."""

    values: tuple[str, ...]
    numbers: tuple[float, ...] = ()

    def apply(self, column: Column) -> Column:
        if self.numbers and not column.schema.is_nominal:
            return replace(
                column, values=np.where(np.isin(column.values, self.numbers), np.nan, column.values)
            )
        column = as_column_type(column, ColumnType.NOMINAL)
        old, missing_categories = list(column.schema.categories), set(self.values)
        return _replace_categories(column, old, [value for value in old if value not in missing_categories])

    def describe(self) -> str:
        return f'In "{self.column}", treat {_format_categories(self.values)} as missing.'


@dataclass(frozen=True)
class Discretize(_SingleInputStep):
    """Each class takes the cells above the cut before it, up to and including its own.

    `percentages` is the scale for categories such as "12%", as in ImportOptions.
    """

    thresholds: tuple[float, ...]
    names: tuple[str, ...]
    percentages: str | None = None

    def __post_init__(self) -> None:
        if not self.thresholds or not all(
            low < high for low, high in pairwise((-math.inf, *self.thresholds, math.inf))
        ):
            listed = ", ".join(f"{threshold:g}" for threshold in self.thresholds) or "none"
            raise WorkbenchError(
                f'"{self.column}" needs one or more cuts, each larger than the one before (given: {listed}).'
            )
        if not len(self.names) == len(set(self.names)) == len(self.thresholds) + 1 or not all(self.names):
            raise WorkbenchError(
                f'Each of the {len(self.thresholds) + 1} classes of "{self.column}" needs a name of its own '
                f"(given: {', '.join(map(repr, self.names))})."
            )

    def apply(self, column: Column) -> Column:
        if column.schema.is_nominal:
            column = as_column_type(column, ColumnType.NUMERIC, self.percentages)
        codes = np.where(is_missing(column.values), MISSING, np.searchsorted(self.thresholds, column.values))
        return Column(
            ColumnSchema(column.name, ColumnType.NOMINAL, self.names, ordered=True), codes, column.role
        )

    def describe(self) -> str:
        thresholds_text = ", ".join(f"{threshold:.12g}" for threshold in self.thresholds)
        at_clause = (
            "" if all(any(map(str.isdigit, name)) for name in self.names) else f" at {thresholds_text}"
        )
        return f'Cut "{self.column}"{at_clause} into {_format_categories(self.names)}.'


@dataclass(frozen=True)
class DeriveColumn:
    """Appends the column `column`, which `formula` computes from the columns that precede this step."""

    column: str
    formula: str

    def __post_init__(self) -> None:
        if not self.column.strip():
            raise WorkbenchError(f'The column with the formula "{self.formula}" needs a name.')
        with self._locate_errors():
            parse_formula(self.formula)

    @property
    def parsed_formula(self) -> Formula:
        return parse_formula(self.formula)

    @property
    def input_names(self) -> tuple[str, ...]:
        return self.parsed_formula.column_names

    @property
    def output_name(self) -> str:
        return self.column

    def rename_input(self, old_name: str, new_name: str) -> Self:
        return replace(self, formula=self.parsed_formula.rename_column(old_name, new_name))

    def compute_column(self, table: Table, check_values: bool) -> Column:
        with self._locate_errors():
            return evaluate_formula(self.parsed_formula, table, self.column, check_values)

    def format_definition(self) -> str:
        return f"{quote_name(self.column)} = {self.formula}"

    def describe(self) -> str:
        return f'Compute "{self.column}" as {self.formula}.'

    @contextmanager
    def _locate_errors(self) -> Iterator[None]:
        try:
            yield
        except FormulaError as error:
            location = f'In the formula for "{self.column}", at character {error.span[0] + 1}'
            raise WorkbenchError(f"{location}: {error}") from None


ColumnStep = (
    SetRole
    | SetColumnType
    | SetMonotonicity
    | RenameColumn
    | RenameValues
    | OrderValues
    | DeclareMissing
    | Discretize
)


def list_step_categories(step: ColumnStep) -> tuple[str, ...]:
    """Return the categories that `step` names."""
    if isinstance(step, RenameValues):
        return (*step.names, *step.names.values())
    return step.values if isinstance(step, DeclareMissing | OrderValues) else ()


def as_column_type(column: Column, column_type: ColumnType, percentages: str | None = None) -> Column:
    if column.schema.column_type is column_type:
        return column
    # Parsing needs pyarrow, which is kept off the start-up path.
    from workbench.table.type_conversion import convert_column_type

    return replace(
        convert_column_type(column, column_type, ImportOptions(percentages=percentages or "fraction")),
        role=column.role,
    )


def _replace_categories(column: Column, names: list[str], values: list[str]) -> Column:
    """`names` has one entry per old code. A name that is not among the new values becomes missing."""
    column_schema = replace(column.schema, categories=tuple(values))
    if names == values:
        return replace(column, schema=column_schema)
    return replace(recode_categories(column_schema, names, column.values), role=column.role)


def _format_categories(values: tuple[str, ...], separator: str = ", ") -> str:
    suffix = f" and {len(values) - 20:,} more" if len(values) > 20 else ""
    return separator.join(f'"{value}"' for value in values[:20]) + suffix
