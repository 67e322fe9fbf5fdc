"""Encoding of a separate test table with the training schema."""

from dataclasses import replace

import numpy as np

from workbench.base.arrays import IntArray
from workbench.base.errors import WorkbenchError
from workbench.evaluation.validation_plan import HeldOutTable
from workbench.model.rules import Model, get_used_columns
from workbench.objective.cost_matrix import CostMatrix
from workbench.objective.row_costs import attach_payoffs
from workbench.table.cell_counts import CellCounts, estimate_missing_rates
from workbench.table.column import Role, Table
from workbench.table.dataset import Dataset, DatasetSchema, make_dataset, mask_inputs, recode_column
from workbench.table.duplicates import find_copied_rows


def prepare_test_dataset(
    test: HeldOutTable, training: Dataset, drop_copies: bool, matrix: CostMatrix | None = None
) -> tuple[Dataset, IntArray]:
    """Return `test` encoded like `training`, and its rows to score: with `drop_copies`, only new ones."""
    dependence = training.dependence
    roles = {
        dependence.group_name: Role.GROUP,
        dependence.time_schema and dependence.time_schema.name: Role.TIME,
    }
    columns = tuple(
        replace(column, role=roles.get(column.name, column.role)) for column in test.table.columns
    )
    dataset = encode_test_table(replace(test, table=Table(columns)), training.schema, matrix)
    dataset = mask_inputs(dataset, dependence.masked_inputs)
    rows = dataset.get_usable_rows()
    if not drop_copies:
        return dataset, rows
    is_copy = find_copied_rows(dataset.features, dataset.row_digests, training.features, training.row_digests)
    if is_copy[rows].all():
        raise WorkbenchError(
            f"All {dataset.n_rows:,} rows of the test table {test.name} are training rows, so they cannot "
            "show how the tree does on new ones. To test on them anyway, choose no groups (--group none)."
        )
    return dataset, rows[~is_copy[rows]]


def check_test_cells(
    model: Model, training: Dataset, test_dataset: Dataset, rows: IntArray, allow_empty_columns: bool
) -> tuple[str, ...]:
    """Return notes on the missing and unseen cells of `rows` in the columns that `model` splits on.

    Unless `allow_empty_columns`, raise EmptyColumnError for such a column that is empty beyond chance.
    """
    columns, cell_counts = get_used_columns(model), CellCounts()
    for column in columns:
        cell_counts.add_values(training.schema.inputs[column], test_dataset.features[column][rows])
    if not allow_empty_columns:
        cell_counts.check_empty_columns(len(rows), lambda: estimate_missing_rates(training, columns))
    return tuple(f"In the test table, {note}" for note in cell_counts.format_notes())


def encode_test_table(test: HeldOutTable, schema: DatasetSchema, matrix: CostMatrix | None = None) -> Dataset:
    """Encode `test` with `schema`. Unseen classes are appended, so their rows always count as errors.

    The formulas of `matrix` are evaluated on its columns.
    """
    columns = {column.name: column for column in test.table.columns}
    for name in (schema.target, *(column_schema.name for column_schema in schema.inputs)):
        if name not in columns:
            raise WorkbenchError(f'The test table {test.name} has no column "{name}".')
    auxiliary_columns = [
        column
        for column in test.table.columns
        if column.role in (Role.WEIGHT, Role.COUNT, Role.GROUP, Role.TIME)
    ]
    try:
        dataset = make_dataset(Table((replace(columns[schema.target], role=Role.TARGET), *auxiliary_columns)))
        features = tuple(
            recode_column(columns[column_schema.name], column_schema)[dataset.table_rows]
            for column_schema in schema.inputs
        )
    except WorkbenchError as error:
        raise WorkbenchError(f"The test table {test.name} cannot be used. {error}") from None
    if dataset.schema.is_regression != schema.is_regression:
        expected = "numbers" if schema.is_regression else "classes"
        raise WorkbenchError(
            f'In the test table {test.name}, "{schema.target}" must hold {expected}, as in training.'
        )
    unseen_classes = [name for name in dataset.schema.classes if name not in schema.classes]
    if len(unseen_classes) == dataset.n_classes:
        raise WorkbenchError(
            f'No class of the test table {test.name} was learned: it has "{unseen_classes[0]}", '
            f'where the training table has "{schema.classes[0]}".'
        )
    classes = (*schema.classes, *unseen_classes)
    notes = [f"In the test table: {note[0].lower()}{note[1:]}" for note in dataset.notes]
    notes += [f"Classes that only the test table has: {', '.join(unseen_classes)}."] * bool(unseen_classes)
    codes = np.array([classes.index(name) for name in dataset.schema.classes])
    schema = replace(schema, classes=classes)
    dataset = replace(
        dataset, schema=schema, features=features, labels=codes[dataset.labels], notes=tuple(notes)
    )
    try:
        return attach_payoffs(dataset, test.table, matrix)
    except WorkbenchError as error:
        raise WorkbenchError(f"The test table {test.name} cannot be used. {error}") from None
