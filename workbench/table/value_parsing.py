"""Parsing of numbers and dates typed by the user."""

import numpy as np

from workbench.base.errors import WorkbenchError
from workbench.table.column import Column, ColumnSchema, ColumnType
from workbench.table.recipe.steps import as_column_type


def parse_typed_value(column_schema: ColumnSchema, text: str) -> float:
    """Parse `text` as a number or date of the column's type, in any format that the file readers accept."""
    kind = ColumnType.DATE if column_schema.column_type is ColumnType.DATE else ColumnType.NUMERIC
    text_column = Column(ColumnSchema(column_schema.name, ColumnType.NOMINAL, (text.strip(),)), np.zeros(1))
    try:
        number = float(as_column_type(text_column, kind).values[0])
    except WorkbenchError:
        number = np.nan
    if not np.isfinite(number):
        expected = "a date such as 2024-12-31" if kind is ColumnType.DATE else "a number"
        raise WorkbenchError(f"{column_schema.name} needs {expected}.")
    return number
