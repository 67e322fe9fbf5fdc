"""Row filters, for the recipe and the table view."""

import math
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from workbench.base.arrays import BoolArray
from workbench.base.errors import WorkbenchError
from workbench.table.column import SECONDS_PER_DAY, TIME_ONLY_EPOCH, Column, ColumnType, Table, is_missing
from workbench.table.recipe.steps import as_column_type


class FilterOperator(StrEnum):
    """A comparison operator. The enum value is its display text."""

    IS = "is"
    IS_NOT = "is not"
    CONTAINS = "contains"
    LESS = "<"
    LESS_EQUAL = "≤"
    GREATER = ">"
    GREATER_EQUAL = "≥"
    MISSING = "is missing"
    KNOWN = "is not missing"


COMPARISONS = {
    FilterOperator.IS: np.equal,
    FilterOperator.IS_NOT: np.not_equal,
    FilterOperator.LESS: np.less,
    FilterOperator.LESS_EQUAL: np.less_equal,
    FilterOperator.GREATER: np.greater,
    FilterOperator.GREATER_EQUAL: np.greater_equal,
}


@dataclass(frozen=True)
class RowCondition:
    """A nominal column is compared with `values`; any other with `number`, whose text is then in `values`.

    A missing value satisfies only "is missing" and "is not".
    """

    column: str
    operator: FilterOperator
    values: tuple[str, ...] = ()
    number: float | None = None

    def __post_init__(self) -> None:
        if self.number is not None and (math.isnan(self.number) or self.operator not in COMPARISONS):
            raise WorkbenchError(f'The filter on "{self.column}" cannot compare with {self.number}.')

    def evaluate(self, table: Table) -> BoolArray:
        column = table.get_column(self.column)
        if self.operator in (FilterOperator.MISSING, FilterOperator.KNOWN):
            return is_missing(column.values) ^ (self.operator is FilterOperator.KNOWN)
        if self.number is None:
            return self._match_categories(as_column_type(column, ColumnType.NOMINAL))
        if column.schema.is_nominal:
            column = as_column_type(column, ColumnType.NUMERIC)
        column_values = column.values
        if (
            column.schema.column_type is ColumnType.DATE
            and self.number % SECONDS_PER_DAY == 0
            and self.number != TIME_ONLY_EPOCH
        ):
            # A day given with no time stands for the whole of that day.
            column_values = np.floor(column_values / SECONDS_PER_DAY) * SECONDS_PER_DAY
        mask: BoolArray = COMPARISONS[self.operator](column_values, self.number)
        return mask

    def describe(self) -> str:
        values = " or ".join(f'"{value}"' if self.number is None else value for value in self.values)
        return f'"{self.column}" {self.operator} {values}'.rstrip()

    def _match_categories(self, column: Column) -> BoolArray:
        if self.operator is FilterOperator.CONTAINS:
            parts = [part.casefold() for part in self.values]
            category_matches = [
                any(part in value.casefold() for part in parts) for value in column.schema.categories
            ]
        else:
            requested = set(self.values)
            category_matches = [value in requested for value in column.schema.categories]
        mask: BoolArray = (np.array([*category_matches, False]) ^ (self.operator is FilterOperator.IS_NOT))[
            column.values
        ]
        return mask


@dataclass(frozen=True)
class FilterRows:
    """A step that drops the rows that satisfy all `conditions` or, with `keep`, all other rows."""

    conditions: tuple[RowCondition, ...]
    keep: bool = False

    def __post_init__(self) -> None:
        if not self.conditions:
            raise WorkbenchError("A filter needs a condition.")

    @property
    def input_names(self) -> tuple[str, ...]:
        return tuple(condition.column for condition in self.conditions)

    def rename_input(self, old_name: str, new_name: str) -> "FilterRows":
        conditions = (
            replace(condition, column=new_name) if condition.column == old_name else condition
            for condition in self.conditions
        )
        return replace(self, conditions=tuple(conditions))

    def describe(self) -> str:
        where = " and ".join(condition.describe() for condition in self.conditions)
        return f"{'Keep only' if self.keep else 'Leave out'} the rows where {where}."


def match_all_conditions(conditions: tuple[RowCondition, ...], table: Table) -> BoolArray:
    mask = np.ones(table.n_rows, bool)
    for condition in conditions:
        mask &= condition.evaluate(table)
    return mask
