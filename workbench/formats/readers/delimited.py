"""Reader for CSV and other delimited text.

Arrow parses each chunk in which every line is one full row. The csv module parses the others, where rows are
blank, ragged, padded before a quote, or span several lines.
"""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from workbench.base.errors import WorkbenchError
from workbench.formats.readers.raw_table import NumberedRow, RawTable, RowBatch, iter_text_batches
from workbench.formats.readers.separators import detect_separator
from workbench.formats.readers.table_region import find_table_region, is_comment
from workbench.formats.readers.text_source import LineReader, TextSource
from workbench.formats.streaming import map_streaming
from workbench.table.limits import MAX_LINE_LENGTH
from workbench.table.parsing.columns import is_number_or_date
from workbench.table.parsing.messages import format_integer_count, quote_text
from workbench.table.source import SEPARATOR_NAMES, AmbiguousImportError, ImportOptions

_SAMPLE_SIZE = 12_000
_CHUNK_SIZE = 1 << 21
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*$', re.IGNORECASE)
_OTHER_FORMATS = {
    "a web page or XML": re.compile(r"\s*<(\?xml|!doctype|html|table)", re.IGNORECASE),
    "JSON": re.compile(r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:'),
    "an ARFF file; rename it to end in .arff": re.compile(r"(\s*%.*\n)*\s*@relation\s", re.IGNORECASE),
}

csv.field_size_limit(MAX_LINE_LENGTH)


def open_delimited(text: TextSource, options: ImportOptions, expected_names: Sequence[str] = ()) -> RawTable:
    is_tab_file = isinstance(text.origin, Path) and ".tab" in map(str.lower, text.origin.suffixes)
    with text.open() as lines:
        separator, rows = read_rows(lines, options.separator)
        head = list(islice(rows, 20))
        region = find_table_region(chain(head, rows), options.header_row, expected_names, is_tab_file)
    notes = text.notes + region.notes
    if options.separator is None and separator != "," and len(region.names) > 1:
        notes.insert(0, f"Cells are separated by {SEPARATOR_NAMES.get(separator, quote_text(separator))}s.")

    def iter_batches() -> Iterator[RowBatch]:
        with text.open() as lines:
            yield from _DelimitedParser(lines, separator, len(region.names), notes).iter_batches(
                region.skip_row_count
            )

    detected_options = replace(
        options, separator=separator, header_row=region.header_row, code_page=text.encoding
    )
    # Semicolons suggest decimal commas but do not prove them, and only commas between cells rule them out.
    has_decimal_commas = separator != "," and any(re.search(r"\d,\d", field) for row in head for field in row)
    decimal_mark = None if separator == ";" or has_decimal_commas else "."
    raw_names = _read_raw_header(text, separator, region.header_row) if region.header_row else []
    return RawTable(
        region.names,
        iter_batches,
        detected_options,
        notes,
        region.declared_schemas,
        region.roles,
        decimal_mark,
        may_have_non_data_rows=True,
        raw_names=raw_names,
    )


def _read_raw_header(text: TextSource, separator: str, header_row: int) -> list[str]:
    """Return the cells of `header_row` with their leading spaces, as pandas and databases import them."""
    with text.open() as lines:
        _, header_lines = next(islice(_iter_records(iter(lines), separator, True, 1), header_row - 1, None))
    return next(csv.reader(header_lines, delimiter=separator))


def read_rows(lines: LineReader, separator: str | None) -> tuple[str, Iterator[list[str]]]:
    """Return the separator, detected if `separator` is None, and an iterator over the unprocessed rows."""
    sample = lines.read_chunk(_SAMPLE_SIZE)
    for name, start in _OTHER_FORMATS.items():
        if start.match(sample):
            raise WorkbenchError(f"This is not delimited text. It looks like {name}.")
    hint = _EXCEL_HINT.match(re.split("[\r\n]", sample, maxsplit=1)[0])
    separator = separator or (hint[1] if hint else detect_separator(sample[:_SAMPLE_SIZE]))
    records = _iter_records(chain(io.StringIO(sample, newline=""), lines), separator, True, 1)
    return separator, ([] if hint and not index else fields for index, (fields, _) in enumerate(records))


def _iter_records(
    lines: Iterator[str], separator: str, is_padded: bool, first_row_number: int
) -> Iterator[tuple[list[str], list[str]]]:
    """Yield each row's fields, and the lines that it was parsed from."""
    consumed_lines: list[str] = []

    def iter_recorded_lines() -> Iterator[str]:
        for line in lines:
            consumed_lines.append(line)
            yield line
        if consumed_lines:
            consumed_lines.append("")

    row_number = first_row_number
    try:
        for fields in csv.reader(iter_recorded_lines(), delimiter=separator, skipinitialspace=is_padded):
            if len(consumed_lines) > 1:
                # An unmatched quotation mark would consume the following rows.
                list(csv.reader(consumed_lines, delimiter=separator, skipinitialspace=is_padded, strict=True))
            yield fields, consumed_lines.copy()
            consumed_lines.clear()
            row_number += 1
    except csv.Error:
        raise WorkbenchError(
            f"A quotation mark in row {row_number:,} is never closed: the file is damaged or cut off."
        ) from None


class _DelimitedParser:
    def __init__(self, lines: LineReader, separator: str, column_count: int, notes: list[str]) -> None:
        self._lines, self._separator, self._column_count, self._notes = lines, separator, column_count, notes
        self._padding = re.compile(re.escape(separator) + ' +"')
        self._empty_row = '""' + separator * (column_count - 1) + "\n"
        self._read_row_count = 0
        self._short_row_count = self._first_short_row = 0

    def iter_batches(self, skip_row_count: int) -> Iterator[RowBatch]:
        self._read_row_count = len(
            list(islice(_iter_records(iter(self._lines), self._separator, True, 1), skip_row_count))
        )
        parsed = map_streaming(lambda chunk: (chunk, self._parse_with_arrow(chunk)), self._iter_chunks())
        for chunk, columns in parsed:
            if columns is None:
                rows = self._parse_with_csv(chunk, (later_chunk for later_chunk, _ in parsed))
                yield from iter_text_batches(rows, self._column_count, self._lines.get_fraction_read)
            else:
                first, self._read_row_count = self._read_row_count + 1, self._read_row_count + len(columns[0])
                yield RowBatch(
                    columns,
                    np.arange(first, self._read_row_count + 1, dtype=np.int32),
                    self._lines.get_fraction_read(),
                )
        if self._short_row_count:
            self._notes.append(
                "The last cells are absent, and read as missing, "
                f"in {format_integer_count(self._short_row_count, 'row')}; "
                f"the first is row {self._first_short_row:,}."
            )

    def _iter_chunks(self) -> Iterator[str]:
        while chunk := self._lines.read_chunk(max(_CHUNK_SIZE, 2000 * self._column_count)):
            if not chunk.endswith(("\n", "\r")):
                self._check_last_field(chunk)
            yield chunk

    def _check_last_field(self, chunk: str) -> None:
        """Raise WorkbenchError if the file seems truncated in its last field, which would create a spurious
        class.
        """
        *words, last = (line.rpartition(self._separator)[2].strip() for line in chunk.splitlines())
        longer = [word for word in words if word.startswith(last)]
        if (
            last
            and not is_number_or_date(last)
            and last not in longer
            and len(longer) > 1 == len(set(longer))
        ):
            raise WorkbenchError(
                f"The file seems cut off: it ends in {quote_text(last)}, where other rows have "
                f"{quote_text(longer[0])}. If it is whole, add a line end after its last row."
            )

    def _is_padded(self, chunk: str) -> bool:
        if self._separator == " ":
            return "  " in chunk or "\n " in chunk or chunk[0] == " "
        return '"' in chunk and ' "' in chunk and bool(self._padding.search(chunk))

    def _parse_with_arrow(self, chunk: str) -> list[pa.Array] | None:
        if self._is_padded(chunk):
            return None
        names = [str(index) for index in range(self._column_count)]
        # This empty sentinel row detects an unclosed quotation mark on the last line.
        data = (chunk + ("\n" * (chunk[-1] != "\n") + self._empty_row)).encode()
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
                pyarrow.csv.ParseOptions(delimiter=self._separator),
                pyarrow.csv.ConvertOptions(
                    check_utf8=False,
                    column_types=dict.fromkeys(names, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
        except pa.ArrowInvalid:
            return None
        if table.num_rows != np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")):
            return None
        return [column.chunk(0)[:-1] for column in table.columns]

    def _parse_with_csv(self, chunk: str, later_chunks: Iterator[str]) -> Iterator[NumberedRow]:
        """Yield the rows of `chunk`, and of any later chunk into which its last row continues."""
        remaining = 0

        def iter_lines() -> Iterator[str]:
            nonlocal remaining
            for text in chain([chunk], later_chunks):
                remaining += len(text)
                yield from io.StringIO(text, newline="")

        is_padded = self._separator == " " or self._is_padded(chunk)
        for fields, consumed_lines in _iter_records(
            iter_lines(), self._separator, is_padded, self._read_row_count + 1
        ):
            self._read_row_count += 1
            if fields:
                yield (
                    self._read_row_count,
                    fields
                    if len(fields) == self._column_count
                    else self._fit_to_column_count(fields, consumed_lines[-1]),
                )
            remaining -= sum(map(len, consumed_lines))
            if remaining <= 0:
                return

    def _fit_to_column_count(self, fields: list[str], line: str) -> list[str]:
        if is_comment(fields[0]):
            fields = [line.strip()]
        elif "".join(fields[self._column_count :]).strip():
            raise AmbiguousImportError(
                f"Row {self._read_row_count:,} has {len(fields)} cells, "
                f"but the table has {self._column_count} columns: "
                f"{quote_text(line)}. A cell that holds the separator needs quotation marks around it.",
                "separator",
            )
        elif 1 < len(fields) < self._column_count and "".join(fields).strip():
            if not line.endswith(("\n", "\r")) and not self._short_row_count:
                raise WorkbenchError(
                    f"The file seems cut off: its last row, {self._read_row_count:,}, "
                    f"has only {len(fields)} of "
                    f"{self._column_count} cells."
                )
            self._short_row_count += 1
            self._first_short_row = self._first_short_row or self._read_row_count
        return fields[: self._column_count] + [""] * (self._column_count - len(fields))
