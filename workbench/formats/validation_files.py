"""Build a validation plan from a fold file or a separate test table."""

from pathlib import Path

import numpy as np

from workbench.base.errors import WorkbenchError
from workbench.base.location import Location
from workbench.base.progress import Progress
from workbench.evaluation.validation_plan import FoldFile, HeldOutTable, ValidationMethod, ValidationPlan
from workbench.formats.readers import read_table
from workbench.table.column import Column, ColumnType, Table
from workbench.table.recipe.recipe import Recipe
from workbench.table.source import ImportOptions, Source, get_error_cause
from workbench.table.type_conversion import convert_column_type

_MAX_FOLD_NUMBER = 10**9


def read_fold_file_plan(path: Path, source: Source) -> ValidationPlan:
    """Read one integer per row of `source`, from the file's only column or the one with "fold" in
    its name.
    """
    try:
        fold_numbers = convert_column_type(
            _find_fold_column(read_table(path).table), ColumnType.NUMERIC
        ).values
    except WorkbenchError as error:
        raise WorkbenchError(f"The fold file {path.name} cannot be used. {get_error_cause(error)}") from None
    is_valid = (
        (fold_numbers >= 0) & (fold_numbers < _MAX_FOLD_NUMBER) & (fold_numbers == np.floor(fold_numbers))
    )
    if not is_valid.all():
        raise WorkbenchError(
            f"Entry {np.argmin(is_valid) + 1:,} of {path.name} must be a fold number: "
            "a whole one, of 0 or more."
        )
    fold_file = FoldFile.from_numbers(path.name, fold_numbers.astype(np.int32))
    fold_file.check_length(source.table.n_rows)
    return ValidationPlan(ValidationMethod.FOLD_FILE, fold_file=fold_file)


def _find_fold_column(table: Table) -> Column:
    candidates = [column for column in table.columns if "fold" in column.name.lower()] or table.columns
    if len(candidates) > 1:
        raise WorkbenchError('It needs a single column of fold numbers, or just one with "fold" in its name.')
    return candidates[0]


def read_test_table_plan(
    location: Location,
    source: Source,
    progress: Progress | None = None,
    recipe: Recipe | None = None,
    options: ImportOptions | None = None,
) -> ValidationPlan:
    from workbench.formats.readers.column_mapping import read_table_like

    test = read_table_like(location, source, progress, recipe, options)
    return ValidationPlan(
        ValidationMethod.TEST_TABLE, test=HeldOutTable(test.name, test.fingerprint, test.table)
    )
