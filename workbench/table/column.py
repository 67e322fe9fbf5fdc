"""Typed columns and the table that holds them."""

from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from workbench.base.arrays import Array, BoolArray, as_read_only
from workbench.base.errors import WorkbenchError
from workbench.table.number_domain import NumberDomain
from workbench.table.parsing.messages import CellNote

# Codes in a nominal column. Only a table that is being scored has unseen values.
MISSING = -1
UNSEEN = -2
# A time of day is a date on this day, as in a spreadsheet, and is shown without it.
TIME_ONLY_DATE = "1899-12-30"
TIME_ONLY_EPOCH = float(np.datetime64(TIME_ONLY_DATE, "s").astype(np.int64))
SECONDS_PER_DAY = 86_400


class ColumnType(StrEnum):
    NUMERIC = "numeric"
    NOMINAL = "nominal"
    DATE = "date"

    @property
    def plural(self) -> str:
        return {ColumnType.NUMERIC: "numbers", ColumnType.NOMINAL: "categories", ColumnType.DATE: "dates"}[
            self
        ]


class Role(StrEnum):
    INPUT = "input"
    TARGET = "target"
    IGNORED = "ignored"
    WEIGHT = "weight"
    COUNT = "count"
    GROUP = "group"
    TIME = "time"


class TaskType(StrEnum):
    """Whether the target's values are classes or quantities."""

    CLASSIFICATION = "classification"
    REGRESSION = "regression"


@dataclass(frozen=True)
class ColumnSchema:
    """A column's name, type and categories: all that a model needs to know about it."""

    name: str
    column_type: ColumnType
    categories: tuple[str, ...] = ()
    ordered: bool = False
    # Set for a data set's numeric inputs. It affects wording only, so a model still matches other tables.
    domain: NumberDomain = field(default=NumberDomain.REAL, compare=False)
    # 1 if the model's output must not fall as this input rises, -1 if it must not rise, else 0.
    monotonic_sign: int = field(default=0, compare=False)

    @property
    def is_nominal(self) -> bool:
        return self.column_type is ColumnType.NOMINAL

    @property
    def has_order(self) -> bool:
        return self.ordered or not self.is_nominal


@dataclass(frozen=True, eq=False)
class Column:
    """Nominal `values` are int32 indices into `schema.categories`, or MISSING.

    Other values are float64, NaN if missing; a date is seconds since 1970-01-01, with no time zone.
    """

    schema: ColumnSchema
    values: Array
    role: Role = Role.INPUT

    def __post_init__(self) -> None:
        dtype = np.int32 if self.schema.is_nominal else np.float64
        object.__setattr__(self, "values", as_read_only(self.values, dtype))

    @property
    def name(self) -> str:
        return self.schema.name


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of equal length and distinct names. `notes` are sentences on what was assumed or changed."""

    columns: tuple[Column, ...]
    notes: tuple[CellNote | str, ...] = ()

    @property
    def n_rows(self) -> int:
        return len(self.columns[0].values) if self.columns else 0

    def get_column(self, name: str) -> Column:
        for column in self.columns:
            if column.name == name:
                return column
        names = ", ".join(column.name for column in self.columns[:30])
        ellipsis = ", …" if len(self.columns) > 30 else ""
        raise WorkbenchError(f'The table has no column "{name}". Its columns are: {names}{ellipsis}')

    def get_columns_by_role(self, role: Role) -> tuple[Column, ...]:
        return tuple(column for column in self.columns if column.role is role)


def is_time_of_day(seconds: Array) -> bool:
    """Return whether `seconds` has a non-missing value and all such values lie on TIME_ONLY_DATE."""
    known = seconds[~np.isnan(seconds)]
    return bool(
        len(known) and known.min() >= TIME_ONLY_EPOCH and known.max() <= TIME_ONLY_EPOCH + SECONDS_PER_DAY
    )


def is_missing(values: Array) -> BoolArray:
    missing: BoolArray = np.isnan(values) if values.dtype.kind == "f" else values == MISSING
    return missing
