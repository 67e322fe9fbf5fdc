"""Remapping of a cost matrix when a recipe renames or merges classes, or renames columns."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from statistics import fmean

import numpy as np

from workbench.objective.cost_matrix import Cell, CostMatrix, format_cell
from workbench.table.column import Role, Table
from workbench.table.formula import parse_formula


def remap_cost_matrix(matrix: CostMatrix, old: Table, new: Table) -> CostMatrix:
    """Return `matrix` for the classes of table `new`; merged classes get the mean of their values.

    It is unchanged unless the classes of `old` were only renamed or merged.
    """
    names = _map_class_names(old, new)
    if all(before == after for before, after in names.items()) or not names.keys() <= set(matrix.classes):
        return matrix
    members: dict[str, list[int]] = {}
    for index, name in enumerate(matrix.classes):
        if name in names:
            members.setdefault(names[name], []).append(index)
    groups = list(members.values())
    if matrix.decisions:
        values = tuple(
            tuple(_average_cells(column) for column in zip(*(matrix.values[i] for i in group), strict=True))
            for group in groups
        )
        return CostMatrix(tuple(members), values, matrix.benefits, matrix.decisions)

    def merge_cells(rows: list[int], columns: list[int]) -> Cell:
        # Taking one member of a class for another is no longer a mistake.
        pairs = zip(rows, rows, strict=True) if rows is columns else product(rows, columns)
        return _average_cells([matrix.values[row][column] for row, column in pairs])

    values = tuple(tuple(merge_cells(rows, columns) for columns in groups) for rows in groups)
    return CostMatrix(tuple(members), values, matrix.benefits)


def rename_formula_columns(matrix: CostMatrix, new_names: Mapping[str, str]) -> CostMatrix:
    """Return `matrix` with the columns that its formulas read renamed by `new_names`, all at once."""

    def rename_columns(cell: Cell) -> Cell:
        return parse_formula(cell).rename_columns(new_names) if isinstance(cell, str) else cell

    if not matrix.has_formulas:
        return matrix
    return replace(matrix, values=tuple(tuple(map(rename_columns, row)) for row in matrix.values))


def _average_cells(cells: Sequence[Cell]) -> Cell:
    if len(set(cells)) == 1:
        return cells[0]
    numbers = [cell for cell in cells if not isinstance(cell, str)]
    if len(numbers) == len(cells):
        return fmean(numbers)
    return f"({' + '.join(f'({format_cell(cell)})' for cell in cells)}) / {len(cells)}"


def _map_class_names(old: Table, new: Table) -> dict[str, str]:
    """Map old class names to new ones by comparing rows, so that the result is independent of the steps."""
    for before, after in zip(old.columns, new.columns, strict=False):
        column_pair = (before, after)
        if old.n_rows == new.n_rows and all(
            column.role is Role.TARGET and column.schema.is_nominal for column in column_pair
        ):
            new_codes = np.full(len(before.schema.categories) + 1, -1, np.int32)
            new_codes[before.values] = after.values
            if np.array_equal(new_codes[before.values], after.values):
                pairs = zip(before.schema.categories, new_codes.tolist(), strict=False)
                return {name: after.schema.categories[code] for name, code in pairs if code >= 0}
    return {}
