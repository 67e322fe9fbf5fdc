"""Configuration of the train/test splits."""

import hashlib
from dataclasses import dataclass, field, replace
from enum import StrEnum

import numpy as np

from workbench.base.arrays import IntArray, as_read_only
from workbench.base.errors import WorkbenchError
from workbench.base.serialization import PER_ROW
from workbench.table.column import Role, Table
from workbench.table.recipe.recipe import Recipe
from workbench.table.recipe.steps import DeriveColumn

MAX_FOLDS = 1000
MAX_REPEATS = 100


class ValidationMethod(StrEnum):
    FOLDS = "folds"
    LEAVE_ONE_OUT = "leave-one-out"
    HOLDOUT = "share"
    FROM_DATE = "from-date"
    FOLD_FILE = "fold-file"
    TEST_TABLE = "test-table"


@dataclass(frozen=True)
class FoldFile:
    """A fold number for each row of the source table. Equality compares `fingerprint`, not `numbers`."""

    name: str
    fingerprint: str
    numbers: IntArray = field(compare=False, repr=False, metadata=PER_ROW)

    def __post_init__(self) -> None:
        object.__setattr__(self, "numbers", as_read_only(self.numbers, np.int32))
        if self.numbers.ndim != 1 or np.any(self.numbers < 0):
            raise WorkbenchError(f"{self.name} must hold one fold number of 0 or more for each row.")

    @classmethod
    def from_numbers(cls, name: str, numbers: IntArray) -> "FoldFile":
        return cls(name, hashlib.sha256(numbers.astype("<i4").tobytes()).hexdigest(), numbers)

    def check_length(self, n_rows: int) -> None:
        if len(self.numbers) != n_rows:
            raise WorkbenchError(
                f"{self.name} has {len(self.numbers):,} fold numbers, but the table has {n_rows:,} rows."
            )


@dataclass(frozen=True)
class HeldOutTable:
    """A separate test table. Equality compares `fingerprint`, not `table`."""

    name: str
    fingerprint: str
    table: Table = field(compare=False, repr=False)


@dataclass(frozen=True)
class ValidationPlan:
    """Fields that the method does not use are reset, so that plans that mean the same compare equal.

    The seed of the settings chooses the folds. In time order, folds are periods and the holdout is the latest
    rows. `detect_groups` and `detect_time` allow the automatic choice where no column has the role.
    `test_start` is a value of the time column.
    """

    method: ValidationMethod = ValidationMethod.FOLDS
    folds: int = 10
    repeats: int = 1
    holdout_fraction: float = 0.3
    fold_file: FoldFile | None = None
    test: HeldOutTable | None = None
    test_start: float | None = None
    allow_empty_columns: bool = False
    detect_groups: bool = True
    detect_time: bool = True

    def __post_init__(self) -> None:
        if not 2 <= self.folds <= MAX_FOLDS:
            raise WorkbenchError(f"The number of folds must be from 2 to {MAX_FOLDS:,}, not {self.folds}.")
        if not 1 <= self.repeats <= MAX_REPEATS:
            raise WorkbenchError(
                f"The number of repeats must be from 1 to {MAX_REPEATS}, not {self.repeats}."
            )
        if not 0 < self.holdout_fraction < 1:
            raise WorkbenchError(
                f"The share held out must be between 0 and 1, not {self.holdout_fraction:g}."
            )
        for name, method in _METHOD_BY_FIELD.items():
            if self.method is not method:
                object.__setattr__(self, name, getattr(ValidationPlan, name))
            elif getattr(self, name) is None:
                required = "start date" if name == "test_start" else method.replace("-", " ")
                raise WorkbenchError(f"The evaluation needs its {required}.")

    @property
    def supports_time_order(self) -> bool:
        """Whether the splits can follow a time column. Repeats would all have the same periods."""
        unordered_methods = (ValidationMethod.LEAVE_ONE_OUT, ValidationMethod.FOLD_FILE)
        return self.method not in unordered_methods and self.repeats == 1

    @property
    def holds_out_rows(self) -> bool:
        """Whether the final model learns from only some of the table's rows."""
        return self.method in (ValidationMethod.HOLDOUT, ValidationMethod.FROM_DATE)

    def with_detection_of(self, other: "ValidationPlan") -> "ValidationPlan":
        """Return this plan with the `detect_groups` and `detect_time` of `other`."""
        return replace(self, detect_groups=other.detect_groups, detect_time=other.detect_time)

    def apply_recipe(self, recipe: Recipe, source: Table) -> "ValidationPlan":
        """Return the plan for the table that `recipe` derives from `source`, as evaluation requires."""
        if self.test:
            _check_formula_inputs(self.test, recipe, source)
            targets = recipe.apply(source).get_columns_by_role(Role.TARGET)
            is_regression = any(not target.schema.is_nominal for target in targets)
            return replace(self, test=replace(self.test, table=recipe.replay(self.test.table, is_regression)))
        if self.fold_file is None:
            return self
        self.fold_file.check_length(source.n_rows)
        fold_numbers = self.fold_file.numbers[recipe.find_kept_rows(source)]
        return replace(self, fold_file=replace(self.fold_file, numbers=fold_numbers))


def _check_formula_inputs(test: HeldOutTable, recipe: Recipe, source: Table) -> None:
    """Name the source column that `test` lacks for a derived input or target, and not the derived one."""
    if not any(isinstance(step, DeriveColumn) for step in recipe.steps):
        return
    test_names = {column.name for column in test.table.columns}
    empty = Table(tuple(replace(column, values=column.values[:0]) for column in source.columns))
    for column in recipe.apply(empty).columns[len(source.columns) :]:
        absent_names = [name for name in recipe.list_source_names([column.name]) if name not in test_names]
        if absent_names and column.role in (Role.INPUT, Role.TARGET):
            raise WorkbenchError(
                f'The test table {test.name} has no column "{absent_names[0]}", '
                f'which the formula for "{column.name}" needs.'
            )


_METHOD_BY_FIELD = {
    "folds": ValidationMethod.FOLDS,
    "repeats": ValidationMethod.FOLDS,
    "holdout_fraction": ValidationMethod.HOLDOUT,
    "fold_file": ValidationMethod.FOLD_FILE,
    "test": ValidationMethod.TEST_TABLE,
    "allow_empty_columns": ValidationMethod.TEST_TABLE,
    "test_start": ValidationMethod.FROM_DATE,
}
