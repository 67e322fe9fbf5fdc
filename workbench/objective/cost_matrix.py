"""The cost or benefit of each decision. Rows are always actual classes, and columns are decisions."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from workbench.base.arrays import Array, FloatArray
from workbench.base.errors import WorkbenchError
from workbench.table.column import Column, ColumnSchema, ColumnType, Table
from workbench.table.dataset import MAX_CLASSES
from workbench.table.formula import parse_formula
from workbench.table.formula.evaluation import evaluate_numbers

# A number, or the text of a formula that reads at least one column.
Cell = float | str


@dataclass(frozen=True)
class CostMatrix:
    """The values as the user entered them, kept for reporting. With `benefits`, higher is better.

    `decisions` names the columns. It is empty if they are the classes, in the same order.
    """

    classes: tuple[str, ...]
    values: tuple[tuple[Cell, ...], ...]
    benefits: bool = False
    decisions: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for noun, names in (("class", self.classes), ("decision", self.decisions)):
            if len(set(names)) != len(names):
                repeated_name, _ = Counter(names).most_common(1)[0]
                raise WorkbenchError(f'The matrix names a {noun} twice: "{repeated_name}".')
        is_named = bool(self.decisions) and set(self.decisions) != set(self.classes)
        if is_named and not (2 <= len(self.decisions) <= MAX_CLASSES and all(self.decisions)):
            raise WorkbenchError(f"The matrix needs from 2 to {MAX_CLASSES:,} decisions, each with a name.")
        if [len(row) for row in self.values] != [len(self.column_names)] * len(self.classes):
            raise WorkbenchError(
                "The matrix needs one row for each class and one column for each decision: "
                f"{len(self.classes)} × {len(self.column_names)} values."
            )
        if set(self.decisions) == set(self.classes):
            order = [self.decisions.index(name) for name in self.classes]
            object.__setattr__(self, "values", tuple(tuple(row[i] for i in order) for row in self.values))
            object.__setattr__(self, "decisions", ())
        rows = (
            tuple(map(self._validate_cell, row, [actual] * len(row), self.column_names))
            for actual, row in zip(self.classes, self.values, strict=True)
        )
        object.__setattr__(self, "values", tuple(rows))

    def _validate_cell(self, cell: Cell, actual: str, decision: str) -> Cell:
        try:
            cell = parse_cell_formula(cell) if isinstance(cell, str) else float(cell)
        except WorkbenchError as error:
            raise WorkbenchError(f"In the matrix, {self.describe_cell(actual, decision)}: {error}") from None
        if not isinstance(cell, str) and not math.isfinite(cell):
            raise WorkbenchError(f"The matrix needs a number for {self.describe_cell(actual, decision)}.")
        return cell

    @classmethod
    def from_array(
        cls, classes: Sequence[str], values: Array, benefits: bool = False, decisions: Sequence[str] = ()
    ) -> "CostMatrix":
        """`values` has a numeric dtype or, to hold formulas, the dtype object."""
        return cls(tuple(classes), tuple(map(tuple, np.asarray(values).tolist())), benefits, tuple(decisions))

    @property
    def column_names(self) -> tuple[str, ...]:
        return self.decisions or self.classes

    @cached_property
    def has_formulas(self) -> bool:
        return any(isinstance(cell, str) for row in self.values for cell in row)

    @property
    def formula_columns(self) -> tuple[str, ...]:
        """The table columns that the formulas read."""
        formulas = (parse_formula(cell) for row in self.values for cell in row if isinstance(cell, str))
        return tuple(dict.fromkeys(name for formula in formulas for name in formula.column_names))

    def describe_cell(self, actual: str, decision: str) -> str:
        return f'actual "{actual}", {"decision" if self.decisions else "predicted"} "{decision}"'

    def select_cells(self, classes: Sequence[str]) -> Array:
        """Return the cells with rows in the order of `classes`, and also columns if they are classes."""
        index_by_class = {name: index for index, name in enumerate(self.classes)}
        if absent := [name for name in classes if name not in index_by_class]:
            raise WorkbenchError(f'The matrix has no class "{absent[0]}". It has: {", ".join(self.classes)}.')
        order = [index_by_class[name] for name in classes]
        cells = np.array(self.values, object if self.has_formulas else float)
        return cells[np.ix_(order, range(len(self.decisions)) if self.decisions else order)]

    def reindex_classes(self, classes: Sequence[str]) -> FloatArray:
        """Return `select_cells(classes)` as numbers. The matrix must have no formulas."""
        if self.has_formulas:
            raise TypeError("A matrix with formulas has no fixed values. Read Dataset.payoffs.")
        return self.select_cells(classes)


def parse_cell_formula(text: str, table: Table | None = None) -> Cell:
    """Return the value of the formula `text` if it reads no column, and otherwise its trimmed text.

    With a `table`, raise FormulaError unless the formula gives numbers for its columns.
    """
    formula = parse_formula(text.strip().removeprefix("=").strip())
    if formula.column_names:
        if table is not None:
            columns = (replace(column, values=column.values[:0]) for column in table.columns)
            evaluate_numbers(formula, Table(tuple(columns)))
        return formula.text
    one_row = Table((Column(ColumnSchema("", ColumnType.NUMERIC), np.zeros(1)),))
    return float(evaluate_numbers(formula, one_row)[0])


def format_cell(cell: Cell) -> str:
    return cell if isinstance(cell, str) else f"{cell:.15g}"


def get_decision_names(matrix: CostMatrix | None, classes: Iterable[str]) -> tuple[str, ...]:
    return (matrix.decisions if matrix else ()) or tuple(classes)


def make_zero_one_loss(class_count: int) -> FloatArray:
    """Return the default loss matrix, in which every mistake costs 1."""
    return 1 - np.eye(class_count)


def is_zero_one_loss(loss: FloatArray) -> bool:
    return bool(np.array_equal(loss, make_zero_one_loss(len(loss))))


def get_payoffs(matrix: CostMatrix | None, classes: Sequence[str]) -> FloatArray:
    """Return the entries of `matrix` in the order of `classes`, or the 0/1 loss if it is None."""
    return make_zero_one_loss(len(classes)) if matrix is None else matrix.reindex_classes(classes)


def compute_regrets(costs: FloatArray) -> FloatArray:
    """Subtract from each row of `costs` its minimum, which changes no decision."""
    regrets: FloatArray = costs - costs.min(axis=1, keepdims=True)
    return regrets


def normalize_regrets(regrets: FloatArray) -> FloatArray:
    """Scale `regrets` to a maximum of 1, unless all are 0."""
    # Rounding to 40 bits drops the last-digit noise by which equivalent matrices differ.
    mantissas, exponents = np.frexp(regrets / (regrets.max() or 1))
    rounded: FloatArray = np.ldexp(np.round(mantissas * 2.0**40), exponents - 40)
    return rounded


def normalize_costs(matrix: CostMatrix | None, classes: Sequence[str]) -> FloatArray:
    """Return the loss matrix that all equivalent matrices share: each row's minimum is 0 and the overall
    maximum 1.

    If `matrix` is None, return the zero-one loss.
    """
    if matrix is None:
        return make_zero_one_loss(len(classes))
    regrets = compute_regrets(matrix.reindex_classes(classes) * (-1 if matrix.benefits else 1))
    if regrets.max() == 0 and not matrix.decisions:
        return make_zero_one_loss(len(classes))
    return normalize_regrets(regrets)
