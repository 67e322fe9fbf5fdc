"""The common output of all readers: column names, and batches of untyped rows."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import pyarrow as pa

from workbench.base.arrays import Array
from workbench.table.column import ColumnSchema, Role
from workbench.table.parsing.categories import normalize_spelling
from workbench.table.parsing.missing_values import trim_text
from workbench.table.parsing.typed import as_text
from workbench.table.source import ImportOptions

# Batches built in Python are this small so that no step holds the GIL for long.
_VALUES_PER_BATCH = 100_000
_VALUES_PER_ARRAY_BATCH = 1_000_000

NumberedRow = tuple[int, Sequence[str]]


@dataclass(frozen=True)
class RowBatch:
    """Consecutive rows, with empty values as null. `row_numbers` are their numbers in the file."""

    columns: list[pa.Array]
    row_numbers: Array
    fraction_read: float = 0.0

    def __len__(self) -> int:
        return len(self.row_numbers)

    def get_row_texts(self, index: int) -> list[str]:
        """Return the trimmed text of each value in row `index`."""
        return [trim_text(as_text(values[index : index + 1])[0].as_py() or "") for values in self.columns]

    def take(self, indices: Array) -> "RowBatch":
        return RowBatch(
            [column.take(indices) for column in self.columns], self.row_numbers[indices], self.fraction_read
        )


@dataclass
class RawTable:
    """An opened table. `iter_batches` reads the file from its start each time, and may add to the notes as it
    goes.

    A name is empty where the file gives none. `declared_schemas` and `roles` hold the format's column
    metadata.
    `may_have_non_data_rows` is true if the rows may include totals and footnotes.
    `raw_names` holds the header's cells as the file has them, before their whitespace is normalized.
    `column_labels` and `value_labels` are those of Source, by column index.
    """

    names: list[str]
    iter_batches: Callable[[], Iterator[RowBatch]]
    detected_options: ImportOptions
    notes: list[str] = field(default_factory=list)
    declared_schemas: dict[int, ColumnSchema] = field(default_factory=dict)
    roles: dict[int, Role] = field(default_factory=dict)
    default_decimal_mark: str | None = "."
    may_have_non_data_rows: bool = False
    sheet_names: tuple[str, ...] = ()
    raw_names: Sequence[str] = ()
    column_labels: dict[int, str] = field(default_factory=dict)
    value_labels: dict[int, dict[str, str]] = field(default_factory=dict)


def iter_array_batches(columns: Sequence[pa.ChunkedArray]) -> Iterator[RowBatch]:
    """Slice `columns`, which are already in memory, into batches whose rows are numbered from 1."""
    row_count, batch_size = len(columns[0]), max(1000, _VALUES_PER_ARRAY_BATCH // len(columns))
    for start in range(0, row_count, batch_size):
        end = min(start + batch_size, row_count)
        slices = [column[start:end] for column in columns]
        arrays = [values.chunk(0) if values.num_chunks == 1 else values.combine_chunks() for values in slices]
        yield RowBatch(arrays, np.arange(start + 1, end + 1, dtype=np.int32), end / row_count)


def iter_text_batches(
    rows: Iterable[NumberedRow], column_count: int, get_fraction_read: Callable[[], float]
) -> Iterator[RowBatch]:
    """Group `rows`, each of `column_count` values, into batches."""
    remaining = iter(rows)
    while batch := list(islice(remaining, max(100, _VALUES_PER_BATCH // column_count))):
        columns = zip(*(values for _, values in batch), strict=True)
        arrays = [pa.array([value or None for value in column], pa.string()) for column in columns]
        yield RowBatch(arrays, np.array([number for number, _ in batch], np.int32), get_fraction_read())


def deduplicate_names(names: Sequence[str]) -> list[str]:
    """Return a unique, non-empty name for every column."""
    used_names = set(names)
    last_suffix: dict[str, int] = {}
    result = []
    for index, original_name in enumerate(names, 1):
        name = stem = original_name or f"column {index}"
        if not original_name or original_name in last_suffix:
            while name in used_names:
                last_suffix[stem] = last_suffix.get(stem, 1) + 1
                name = f"{stem} ({last_suffix[stem]})"
            used_names.add(name)
        last_suffix.setdefault(stem, 1)
        result.append(name)
    return result


def normalize_name(name: str) -> str:
    """Trim `name`, collapse its whitespace to single spaces, and compose its accents."""
    return unicodedata.normalize("NFC", " ".join(trim_text(name).split()))


def compute_name_key(name: str) -> str:
    """Return a key that is equal for "Loan amount", "loan_amount" and "LoanAmount"."""
    return re.sub(r"[\s_.-]+", "", normalize_spelling(name))
