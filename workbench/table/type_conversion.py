"""Conversion of a column to another type."""

from dataclasses import replace

import numpy as np

from workbench.base.arrays import Array
from workbench.base.errors import WorkbenchError
from workbench.table.column import (
    MISSING,
    SECONDS_PER_DAY,
    TIME_ONLY_DATE,
    TIME_ONLY_EPOCH,
    Column,
    ColumnSchema,
    ColumnType,
)
from workbench.table.source import ImportOptions


def convert_column_type(
    column: Column, column_type: ColumnType, options: ImportOptions | None = None
) -> Column:
    """Convert `column`; values that do not parse become missing. `options` disambiguate 1,234 and 01/02/2024.

    A number converts to a date if it is a year, has the form 20240131, or is a spreadsheet serial day.
    """
    if column.schema.column_type is column_type:
        return column
    if column.schema.is_nominal:
        return _parse_categories(column, column_type, options or ImportOptions())
    if column_type is ColumnType.NOMINAL:
        known = ~np.isnan(column.values)
        distinct = np.unique(column.values[known])
        codes = np.where(known, np.searchsorted(distinct, column.values), MISSING)
        values = format_values(distinct, column.schema.column_type)
        return Column(ColumnSchema(column.name, column_type, tuple(values)), codes, column.role)
    if column_type is ColumnType.NUMERIC:
        return Column(ColumnSchema(column.name, column_type), to_serial_days(column.values), column.role)
    return Column(
        ColumnSchema(column.name, column_type), _convert_numbers_to_dates(column.values), column.role
    )


def to_serial_days(seconds: Array) -> Array:
    """Convert seconds since 1970 to spreadsheet serial days."""
    days: Array = seconds / SECONDS_PER_DAY - TIME_ONLY_EPOCH / SECONDS_PER_DAY
    return days


def format_values(values: Array, column_type: ColumnType) -> list[str]:
    """Format non-missing numbers or dates. Each text depends only on its value, so two tables agree."""
    if column_type is ColumnType.NUMERIC:
        return [repr(number + 0.0).removesuffix(".0") for number in values.tolist()]
    timestamps = np.datetime_as_string(np.round(values * 1e6).astype("datetime64[us]")).tolist()
    texts = (text.removesuffix(".000000").removeprefix(f"{TIME_ONLY_DATE}T") for text in timestamps)
    return [text.removesuffix("T00:00:00").replace("T", " ") for text in texts]


def _parse_categories(column: Column, column_type: ColumnType, options: ImportOptions) -> Column:
    import pyarrow as pa

    from workbench.table.parsing.columns import read_column
    from workbench.table.parsing.context import ParseContext

    names = column.schema.categories
    # In slices, because the conversion holds the GIL.
    texts = pa.chunked_array(
        [names[start : start + 20_000] for start in range(0, len(names), 20_000)], pa.string()
    )
    context = ParseContext(np.arange(len(texts)), options, default_decimal_mark=".")
    parsed = read_column(ColumnSchema(column.name, column_type), texts, context).column
    if len(texts) and np.isnan(parsed.values).all():
        expected = "a number" if column_type is ColumnType.NUMERIC else "a date"
        raise WorkbenchError(f'No value of "{column.name}" is {expected}.')
    # The two entries at the end serve the negative codes.
    return replace(parsed, values=np.append(parsed.values, [np.nan, np.nan])[column.values], role=column.role)


def _convert_numbers_to_dates(values: Array) -> Array:
    from workbench.table.parsing.dates import compute_epoch_seconds

    serial = (values > 0) & (values < 200_000)
    seconds: Array = np.where(serial, values, np.nan) * SECONDS_PER_DAY + TIME_ONLY_EPOCH
    years = (values >= 1500) & (values < 2500)
    digits = np.where(years, values, 0) * 10_000 + 101
    digits = np.where((values > 1e7) & (values < 3e7), values, digits).astype(np.int64)
    calendar_seconds = compute_epoch_seconds(digits // 10_000, digits // 100 % 100, digits % 100)
    return np.where(digits > 1e7, calendar_seconds, np.round(seconds))
