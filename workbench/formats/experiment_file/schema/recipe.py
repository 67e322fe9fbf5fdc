"""Records for the recipe and its steps."""

from pydantic import Field

from workbench.formats.experiment_file.records import Float, Int, Record
from workbench.table.column import ColumnType, Role, TaskType
from workbench.table.recipe.recipe import Recipe
from workbench.table.recipe.row_filter import FilterOperator, FilterRows, RowCondition
from workbench.table.recipe.steps import (
    DeclareMissing,
    DeriveColumn,
    Discretize,
    OrderValues,
    RenameColumn,
    RenameValues,
    SetColumnType,
    SetMonotonicity,
    SetRole,
)


class SetRoleRecord(Record, tag="SetRole", domain=SetRole):
    column: str
    role: Role
    task: TaskType | None = None


class SetColumnTypeRecord(Record, tag="SetKind", domain=SetColumnType):
    column: str
    column_type: ColumnType = Field(alias="kind")
    percentages: str | None = "points"  # Version 1 read "12%" as 12.


class SetMonotonicityRecord(Record, tag="SetMonotonicity", domain=SetMonotonicity):
    column: str
    sign: Int


class RenameColumnRecord(Record, tag="RenameColumn", domain=RenameColumn):
    column: str
    name: str


class RenameValuesRecord(Record, tag="RenameValues", domain=RenameValues):
    column: str
    names: dict[str, str]


class OrderValuesRecord(Record, tag="OrderValues", domain=OrderValues):
    column: str
    values: tuple[str, ...]
    ordered: bool = True


class DeclareMissingRecord(Record, tag="DeclareMissing", domain=DeclareMissing):
    column: str
    values: tuple[str, ...]
    numbers: tuple[Float, ...] = ()


class DiscretizeRecord(Record, tag="Cut", domain=Discretize):
    column: str
    thresholds: tuple[Float, ...] = Field(alias="cuts")
    names: tuple[str, ...]
    percentages: str | None = "points"  # Version 1 read "12%" as 12.


class DeriveColumnRecord(Record, tag="DeriveColumn", domain=DeriveColumn):
    column: str
    formula: str


class RowConditionRecord(Record, tag="RowTest", domain=RowCondition):
    column: str
    operator: FilterOperator = Field(alias="relation")
    values: tuple[str, ...] = ()
    number: Float | None = None


class FilterRowsRecord(Record, tag="FilterRows", domain=FilterRows):
    conditions: tuple[RowConditionRecord, ...] = Field(alias="tests")
    keep: bool = False


StepRecord = (
    SetRoleRecord
    | SetColumnTypeRecord
    | SetMonotonicityRecord
    | RenameColumnRecord
    | RenameValuesRecord
    | OrderValuesRecord
    | DeclareMissingRecord
    | DiscretizeRecord
    | DeriveColumnRecord
    | FilterRowsRecord
)


class RecipeRecord(Record, tag="Recipe", domain=Recipe):
    steps: tuple[StepRecord, ...] = ()
