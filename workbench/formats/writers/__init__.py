"""Write tables as CSV, xlsx or Parquet, whole or in batches. Text is never written as a formula."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from workbench.base.arrays import Array
from workbench.base.errors import WorkbenchError
from workbench.base.files import atomic_write
from workbench.formats.writers.delimited import write_delimited
from workbench.formats.writers.workbook import write_sheet
from workbench.table.column import Column, ColumnType, Table, is_time_of_day

OUTPUT_SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet")

ArrowColumns = Sequence[pa.Array]
_ROWS_PER_BATCH = 50_000


def write_table(path: Path, table: Table, rows: Array | None = None) -> None:
    columns = [to_arrow_array(column, rows) for column in table.columns]
    write_columns(path, [column.name for column in table.columns], columns)


def write_columns(path: Path, names: list[str], columns: Sequence[pa.Array]) -> None:
    starts = range(0, len(columns[0]) or 1, _ROWS_PER_BATCH)
    batches = ([values[start : start + _ROWS_PER_BATCH] for values in columns] for start in starts)
    write_batches(path, names, batches)


def write_records(path: Path, records: Sequence[dict[str, Any]]) -> None:
    """Write one row per record. A field that is absent or NaN is left empty."""
    names = list(dict.fromkeys(chain.from_iterable(records)))
    columns = [pa.array([record.get(name) for record in records], from_pandas=True) for name in names]
    write_batches(path, names, [columns])


def to_arrow_array(column: Column, rows: Array | None = None) -> pa.Array:
    schema, data = column.schema, column.values if rows is None else column.values[rows]
    if schema.is_nominal:
        categories = pa.array(schema.categories, pa.string())
        return pa.DictionaryArray.from_arrays(data, categories, mask=data < 0, ordered=schema.ordered)
    if schema.column_type is ColumnType.DATE:
        timestamps = pa.array(np.round(data * 1e6).astype("datetime64[us]"), from_pandas=True)
        return timestamps.cast(pa.time64("us")) if is_time_of_day(data) else timestamps
    return pa.array(data, from_pandas=True)


def write_batches(path: Path, names: Sequence[str], batches: Iterable[ArrowColumns]) -> None:
    """Write `batches`, of which there must be at least one, to `path` atomically."""
    suffix = path.suffix.lower()
    if suffix not in OUTPUT_SUFFIXES:
        raise WorkbenchError(f'The name "{path.name}" must end in {", ".join(OUTPUT_SUFFIXES)}.')
    with atomic_write(path) as temporary_path:
        if suffix == ".xlsx":
            write_sheet(temporary_path, names, batches)
        elif suffix == ".parquet":
            _write_parquet(temporary_path, names, iter(batches))
        else:
            write_delimited(temporary_path, names, batches, "\t" if suffix == ".tsv" else ",")


def _write_parquet(path: Path, names: Sequence[str], batches: Iterator[ArrowColumns]) -> None:
    import pyarrow.parquet as pq

    first_batch = next(batches)
    types = [pa.string() if pa.types.is_null(values.type) else values.type for values in first_batch]
    schema = pa.schema(zip(names, types, strict=True))
    with pq.ParquetWriter(path, schema) as writer:
        for columns in chain([first_batch], batches):
            writer.write_table(pa.Table.from_arrays(list(columns), schema=schema))
