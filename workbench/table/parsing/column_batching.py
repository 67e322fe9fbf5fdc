"""Parsing of many short columns as one concatenated column, because per-column overhead dominates in wide
tables.
"""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.table.column import MISSING, Column, ColumnSchema, ColumnType
from workbench.table.parsing.categories import read_categories
from workbench.table.parsing.columns import is_number_or_date, parse_plain_numbers, sample_patterns
from workbench.table.parsing.context import ParseContext, ParsedColumn
from workbench.table.parsing.missing_values import is_missing_token
from workbench.table.parsing.typed import is_text

_MIN_COLUMNS, _MAX_ROWS, _BATCH_SIZE = 200, 5000, 100
_MAX_CATEGORIES = 100
# Beside another column's decimals, these would pass for numbers.
_CODE = r"^(0[0-9]+|[0-9]{16,})$"


def read_column_batches(
    columns: Collection[str], get_values: Callable[[str], pa.ChunkedArray], context: ParseContext
) -> Iterator[ParsedColumn]:
    """Yield the columns of a wide table that hold only plain numbers or only plain words, as if parsed
    separately.
    """
    if len(columns) < _MIN_COLUMNS or len(context.rows) > _MAX_ROWS:
        return
    texts = {name: get_values(name) for name in columns}
    names_by_type: dict[bool, list[str]] = {}
    for name, column_values in texts.items():
        if is_text(column_values) and column_values.null_count < len(column_values):
            first = next(text for scalar in column_values if (text := scalar.as_py()))
            names_by_type.setdefault(first[-1].isdigit() or is_missing_token(first), []).append(name)
    for numeric, names in names_by_type.items():
        for start in range(0, len(names), _BATCH_SIZE):
            batch = names[start : start + _BATCH_SIZE]
            concatenated = pa.chunked_array([chunk for name in batch for chunk in texts[name].chunks])
            concatenated = pa.chunked_array([concatenated.combine_chunks()])
            yield from (_read_numeric_batch if numeric else _read_nominal_batch)(batch, concatenated, context)


def _read_numeric_batch(
    names: list[str], concatenated: pa.ChunkedArray, context: ParseContext
) -> Iterator[ParsedColumn]:
    column_schema = ColumnSchema(f"{names[0]} … {names[-1]}", ColumnType.NUMERIC)
    parsed = parse_plain_numbers(column_schema, concatenated, sample_patterns(concatenated, context), context)
    if parsed and not pc.any(pc.match_substring_regex(concatenated, _CODE)).as_py():
        for name, column_values in zip(names, parsed.column.values.reshape(len(names), -1), strict=True):
            yield replace(parsed, column=Column(ColumnSchema(name, ColumnType.NUMERIC), column_values))


def _read_nominal_batch(
    names: list[str], concatenated: pa.ChunkedArray, context: ParseContext
) -> Iterator[ParsedColumn]:
    if len(concatenated.unique()) > _MAX_CATEGORIES:
        return
    parsed = read_categories("", concatenated, context)
    values = parsed.column.schema.categories
    if parsed.notes or any(is_missing_token(text) or is_number_or_date(text) for text in values):
        return
    for name, codes in zip(names, parsed.column.values.reshape(len(names), -1), strict=True):
        used = np.flatnonzero(np.bincount(codes + 1)[1:])
        column_schema = ColumnSchema(name, ColumnType.NOMINAL, tuple(values[code] for code in used))
        yield ParsedColumn(
            Column(column_schema, np.where(codes == MISSING, MISSING, np.searchsorted(used, codes)))
        )
