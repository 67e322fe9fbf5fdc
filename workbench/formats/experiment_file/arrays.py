"""An experiment's arrays as Parquet: the table in one file, and all others end to end in a file per type.

So the number of files does not grow with the number of runs.
"""

import math
from collections import defaultdict
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from workbench.base.arrays import Array
from workbench.table.column import Table

TABLE_FILE = "table.parquet"


class ArrayStore:
    """Collects arrays and returns a reference to the location of each in the archive."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._pools: dict[str, list[Array]] = defaultdict(list)
        self._sizes: dict[str, int] = defaultdict(int)
        self._locations = {
            id(column.values): _make_location(TABLE_FILE, index, 0, column.values)
            for index, column in enumerate(table.columns)
        }

    def store(self, array: Array) -> dict[str, Any]:
        if id(array) not in self._locations:
            file = f"arrays/{array.dtype.name}.parquet"
            self._locations[id(array)] = _make_location(file, 0, self._sizes[file], array)
            self._pools[file].append(array)
            self._sizes[file] += array.size
        return self._locations[id(array)]

    def build_tables(self) -> dict[str, pa.Table]:
        columns = {column.name: _to_arrow(column.values) for column in self._table.columns}
        pools = {
            file: pa.table({"values": pa.chunked_array([_to_arrow(array) for array in arrays])})
            for file, arrays in self._pools.items()
        }
        return {TABLE_FILE: pa.table(columns), **pools}


def _make_location(file: str, column: int, start: int, array: Array) -> dict[str, Any]:
    return {"file": file, "column": column, "start": start, "shape": array.shape}


def _to_arrow(array: Array) -> pa.Array:
    # pa.array would import pandas.
    flat = np.ascontiguousarray(array).reshape(-1)
    buffer = np.packbits(flat, bitorder="little") if flat.dtype == bool else flat
    return pa.Array.from_buffers(pa.from_numpy_dtype(flat.dtype), len(flat), [None, pa.py_buffer(buffer)])


def write_parquet(content: pa.Table, file: IO[bytes]) -> None:
    # One row group lets a column be read back without a copy.
    rows = max(1, content.num_rows)
    pq.write_table(content, file, row_group_size=rows, write_statistics=False, store_schema=False)


def open_parquet(data: bytes) -> tuple[pq.ParquetFile, int]:
    """Return the Parquet file and its declared value count, without reading its data."""
    file = pq.ParquetFile(pa.BufferReader(data))
    numeric = (pa.types.is_floating, pa.types.is_integer, pa.types.is_boolean)
    if not all(any(predicate(field.type) for predicate in numeric) for field in file.schema_arrow):
        raise ValueError("a Parquet column holds something other than numbers")
    groups = [file.metadata.row_group(index).num_rows for index in range(file.num_row_groups)]
    return file, sum(map(abs, groups)) * file.metadata.num_columns


def read_columns(file: pq.ParquetFile) -> list[Array]:
    return [_to_numpy(column) for column in file.read().columns]


def _to_numpy(column: pa.ChunkedArray) -> Array:
    if column.null_count:
        raise ValueError("a Parquet column has null values")
    contiguous = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    is_boolean = pa.types.is_boolean(contiguous.type)
    # Array.to_numpy would import pandas.
    array: Array = np.from_dlpack(contiguous.cast(pa.uint8()) if is_boolean else contiguous)
    return array.view(bool) if is_boolean else array


def fetch_array(files: dict[str, list[Array]], file: str, column: int, start: int, shape: list[int]) -> Array:
    size = math.prod(shape)
    if file not in files or column >= len(files[file]) or start + size > len(files[file][column]):
        raise ValueError("an array is not where it should be")
    return files[file][column][start : start + size].reshape(shape)
