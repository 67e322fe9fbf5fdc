"""Writer for single-sheet workbooks. Text is always written as a text cell, never as a formula or a link."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.base.arrays import Array
from workbench.base.errors import WorkbenchError
from workbench.table.parsing.typed import as_text, convert_typed_column
from workbench.table.type_conversion import to_serial_days

_MAX_ROWS, _MAX_COLUMNS, _MAX_TEXT_LENGTH = 1_048_576, 16_384, 32_767
# Python builds this many cells at a time, so that no step holds the GIL for long.
_BATCH_CELLS = 50_000
# Codes such as 007 are not plain, and a spreadsheet keeps only 15 digits.
_PLAIN_NUMBER, _MAX_NUMBER_LENGTH = r"^-?(0|[1-9]\d*)(\.\d+)?$", 15
# Spreadsheets disagree on the days before 1900-03-01, and know none after 9999.
_MIN_SERIAL_DAY, _END_SERIAL_DAY = 61, 2_958_466


class _IdentityKey(str):
    """A string hashed by identity, so that columns with equal names remain distinct keys."""

    __hash__ = object.__hash__


def write_sheet(path: Path, names: Sequence[str], batches: Iterable[Sequence[pa.Array]]) -> None:
    from rustpy_xlsxwriter import Format, write_worksheet

    remaining = iter(batches)
    first_batch = next(remaining)
    patterns = [_choose_number_format(values) for values in first_batch]
    widths = (max(len(name), len(pattern)) + 2 for name, pattern in zip(names, patterns, strict=True))
    keys = list(map(_IdentityKey, names))
    rows = _iter_rows(chain([first_batch], remaining), len(names))
    try:
        with path.open("wb") as file:
            write_worksheet(
                (dict(zip(keys, row, strict=True)) for row in rows),
                file,
                freeze_row=1,
                bold_headers=True,
                inf_value="inf",
                column_widths=[min(max(column_width, 11), 40) for column_width in widths],
                column_formats=[Format().set_num_format(pattern) for pattern in patterns],
            )
    except BaseException as error:
        # The library panics, with a class that cannot be imported, if it cannot write its temporary file.
        if type(error).__name__ == "PanicException":
            raise OSError("The temporary directory is full or not writable") from None
        raise


def _iter_rows(batches: Iterable[Sequence[pa.Array]], column_count: int) -> Iterator[Sequence[Any]]:
    n_rows, batch_row_count = 0, _BATCH_CELLS // column_count + 1
    for columns in batches:
        n_rows += len(columns[0])
        if n_rows >= _MAX_ROWS or column_count > _MAX_COLUMNS:
            raise WorkbenchError(
                f"The table is too large for a worksheet, which holds {_MAX_ROWS - 1:,} rows and "
                f"{_MAX_COLUMNS:,} columns. Write CSV or Parquet."
            )
        for start in range(0, len(columns[0]), batch_row_count):
            yield from _to_cell_rows([values.slice(start, batch_row_count) for values in columns])
    if not n_rows:
        # The names are written with the first row.
        yield [None] * column_count


def _to_cell_rows(columns: Sequence[pa.Array]) -> Iterator[Sequence[Any]]:
    """Convert the columns of each type in one call, since a wide batch has only a few rows."""
    indices_by_type: defaultdict[object, list[int]] = defaultdict(list)
    for index, values in enumerate(columns):
        # Concatenation would have to unify the dictionaries.
        indices_by_type[index if isinstance(values, pa.DictionaryArray) else values.type].append(index)
    row_count, cells_by_column = len(columns[0]), {}
    for indices in indices_by_type.values():
        cells = _to_cell_values(pa.concat_arrays([columns[index] for index in indices]))
        for start, index in zip(range(0, len(cells), row_count), indices, strict=True):
            cells_by_column[index] = cells[start : start + row_count]
    return zip(*(cells_by_column[index] for index in range(len(columns))), strict=True)


def _choose_number_format(values: pa.Array) -> str:
    if not _is_date_array(values):
        return "General"
    has_time = pa.types.is_timestamp(values.type) and np.nansum(_to_serial_days(values) % 1) > 0
    return "yyyy-mm-dd hh:mm:ss" if has_time else "yyyy-mm-dd"


def _to_cell_values(values: pa.Array) -> list[Any]:
    """Convert `values` for a worksheet: dates to serial days, and plainly numeric text to numbers."""
    if pa.types.is_floating(values.type) or pa.types.is_boolean(values.type):
        return list(values.to_pylist())
    texts = as_text(values)
    if _is_date_array(values):
        numbers = _to_serial_days(values)
        numeric = (numbers >= _MIN_SERIAL_DAY) & (numbers < _END_SERIAL_DAY)
    else:
        lengths = pc.utf8_length(texts)
        if (max_length := pc.max(lengths).as_py() or 0) > _MAX_TEXT_LENGTH:
            raise WorkbenchError(
                f"A text of {max_length:,} characters is too long for a worksheet, whose cells hold "
                f"{_MAX_TEXT_LENGTH:,}. Write CSV or Parquet."
            )
        plain = pc.and_(
            pc.match_substring_regex(texts, _PLAIN_NUMBER), pc.less_equal(lengths, _MAX_NUMBER_LENGTH)
        )
        numeric = plain.fill_null(False).to_numpy(zero_copy_only=False)
        numbers = pc.if_else(plain, texts, None).cast(pa.float64()).to_numpy(zero_copy_only=False)
    others = pc.if_else(numeric, None, texts).to_numpy(zero_copy_only=False)
    return list(np.where(numeric, numbers, others))


def _is_date_array(values: pa.Array) -> bool:
    return bool(pa.types.is_date(values.type) or pa.types.is_timestamp(values.type))


def _to_serial_days(values: pa.Array) -> Array:
    """Convert timestamps to serial days, in local time if they have a time zone."""
    local = pc.local_timestamp(values) if getattr(values.type, "tz", None) else values
    column = convert_typed_column("", pa.chunked_array([local]))
    assert column
    return to_serial_days(column.values)
