"""Reader for Parquet files."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from workbench.formats.readers.raw_table import RawTable, RowBatch, normalize_name
from workbench.table.column import ColumnSchema, ColumnType
from workbench.table.limits import check_size
from workbench.table.parsing.missing_values import clean_texts
from workbench.table.parsing.typed import as_text
from workbench.table.source import ImportOptions


def open_parquet(path: Path, options: ImportOptions) -> RawTable:
    with _open_file(path) as file:
        schema, n_rows = file.schema_arrow, file.metadata.num_rows
        check_size(n_rows, len(schema))
        # pandas stores its index last, where it would be taken for the target.
        index_columns = (schema.pandas_metadata or {}).get("index_columns", [])
        order = sorted(range(len(schema)), key=lambda position: schema.names[position] not in index_columns)
        first_batch = next(file.iter_batches(1), None)
    declared = {}
    for position, stored_index in enumerate(order):
        arrow_type = schema.types[stored_index]
        if first_batch is not None and pa.types.is_dictionary(arrow_type):
            values = clean_texts(
                as_text(first_batch.column(stored_index).dictionary), options.missing
            ).drop_null()
            names = tuple(dict.fromkeys(values.to_pylist()))
            declared[position] = ColumnSchema(
                schema.names[stored_index], ColumnType.NOMINAL, names, arrow_type.ordered
            )

    def iter_batches() -> Iterator[RowBatch]:
        n_read = 0
        with _open_file(path) as file:
            for batch in file.iter_batches(max(1000, 1_000_000 // len(order))):
                row_numbers = np.arange(n_read + 1, n_read + len(batch) + 1, dtype=np.int32)
                n_read += len(batch)
                yield RowBatch(
                    [_decode_dictionary(batch.column(stored_index)) for stored_index in order],
                    row_numbers,
                    n_read / n_rows,
                )

    raw_names = [schema.names[stored_index] for stored_index in order]
    return RawTable(
        list(map(normalize_name, raw_names)),
        iter_batches,
        options,
        declared_schemas=declared,
        raw_names=raw_names,
    )


def _open_file(path: Path) -> pq.ParquetFile:
    # In nanoseconds, Arrow's default for Spark's INT96 timestamps, dates after 2262 overflow.
    return pq.ParquetFile(path, coerce_int96_timestamp_unit="us")


def _decode_dictionary(values: pa.Array) -> pa.Array:
    return values.dictionary_decode() if pa.types.is_dictionary(values.type) else values
