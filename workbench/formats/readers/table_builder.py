"""Build a typed table with default roles from the row batches of any reader."""

from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from workbench.base.arrays import Array
from workbench.base.errors import WorkbenchError
from workbench.base.location import Location
from workbench.base.progress import Progress
from workbench.base.threads import map_parallel
from workbench.formats.readers.delimited import open_delimited
from workbench.formats.readers.file_info import compute_fingerprint
from workbench.formats.readers.non_data_rows import iter_masked_batches
from workbench.formats.readers.null_tokens import detect_null_tokens, mask_null_tokens
from workbench.formats.readers.raw_table import RawTable, deduplicate_names, normalize_name
from workbench.formats.readers.registry import ReadRequest, open_raw_table, translate_read_errors
from workbench.formats.readers.text_source import TextSource
from workbench.formats.readers.workbook import concatenate_chunks
from workbench.table.column import ColumnSchema, ColumnType, Role, Table, is_missing
from workbench.table.limits import check_size
from workbench.table.parsing.column_batching import read_column_batches
from workbench.table.parsing.columns import infer_column, is_postcode_name, read_column
from workbench.table.parsing.context import ParseContext, ParsedColumn
from workbench.table.parsing.messages import append_cells, format_list, quote_text
from workbench.table.parsing.typed import as_text, has_long_integers
from workbench.table.roles import with_default_roles
from workbench.table.source import AmbiguousImportError, ImportOptions, Source

PASTED_SOURCE_NAME = "Pasted cells"
_READ_PROGRESS_FRACTION = 0.6
# Above this row count, freed memory is returned to the system at once. That lowers the peak, but takes time.
_RELEASE_MEMORY_ROW_COUNT = 2_000_000


def read_source(location: Location, options: ImportOptions, progress: Progress) -> Source:
    progress.report(0, f"Reading {location.name}")
    with translate_read_errors(location):
        with ThreadPoolExecutor(1) as pool:
            checksum = pool.submit(compute_fingerprint, location) if isinstance(location, Path) else None
            raw_table = open_raw_table(ReadRequest(location, options, progress))
        source = build_table(raw_table, format_source_name(location, raw_table), progress)
        fingerprint = checksum.result() if checksum else ""
        return replace(source.with_location(location), fingerprint=fingerprint, options=options)


def format_source_name(location: Location, raw_table: RawTable) -> str:
    """Return the name of the file or database, after that of the table in a database."""
    options = raw_table.detected_options
    prefix = "Query" if options.query is not None else options.table
    return f"{prefix} in {location.name}" if prefix else location.name


def read_text_source(text: str, options: ImportOptions, progress: Progress) -> Source:
    return replace(
        build_table(open_pasted_text(text, options), PASTED_SOURCE_NAME, progress), options=options
    )


def open_pasted_text(text: str, options: ImportOptions) -> RawTable:
    return open_delimited(TextSource(text.encode(errors="replace"), "utf-8"), options)


def build_table(raw_table: RawTable, title: str, progress: Progress, max_rows: int | None = None) -> Source:
    """Return the typed table with its reading notes and no location. Stop after about `max_rows` rows."""
    column_chunks, row_numbers = collect_batches(raw_table, title, progress, max_rows)
    names, name_notes = _resolve_column_names(raw_table, column_chunks)
    options = raw_table.detected_options
    for option in ("text_columns", "number_columns"):
        if unknown := [name for name in getattr(options, option) if name not in names.values()]:
            raise AmbiguousImportError(f"The table has no column {format_list(unknown)}.", option)

    empty_counts = {index: sum(chunk.null_count for chunk in column_chunks[index]) for index in names}
    parsed_columns, detected_options = _parse_columns(raw_table, names, column_chunks, row_numbers, progress)
    if raw_table.may_have_non_data_rows and (tokens := detect_null_tokens(parsed_columns, empty_counts)):
        detected_options = replace(detected_options, null_tokens=tokens)
        parsed_columns = {index: mask_null_tokens(parsed, tokens) for index, parsed in parsed_columns.items()}
    columns = []
    for index, parsed_column in parsed_columns.items():
        column = replace(parsed_column.column, role=raw_table.roles.get(index, Role.INPUT))
        if raw_table.names[index] or not any(raw_table.names) or is_missing(column.values).mean() < 0.5:
            columns.append(column)
        else:
            row = row_numbers[np.argmin(is_missing(column.values))]
            name_notes.append(
                f"Ignored as a side note: {quote_text(column.name)}, first filled in row {row:,}."
            )
            columns.append(replace(column, role=Role.IGNORED))
    notes = [*raw_table.notes, *name_notes]
    if detected_options.decimal_mark == "," and raw_table.detected_options.decimal_mark is None:
        notes.append("Numbers have a decimal comma.")
    notes += [note for parsed_column in parsed_columns.values() for note in parsed_column.collect_notes()]
    return Source(
        with_default_roles(Table(tuple(columns), tuple(dict.fromkeys(notes)))),
        title,
        detected_options=detected_options,
        raw_names=_map_raw_names(raw_table, names),
        text_number_columns=tuple(names[index] for index in names if parsed_columns[index].has_text_numbers),
        has_declared_target=Role.TARGET in raw_table.roles.values(),
        column_labels={names[index]: label for index, label in raw_table.column_labels.items()},
        value_labels={names[index]: labels for index, labels in raw_table.value_labels.items()},
    )


def _map_raw_names(body: RawTable, names: dict[int, str]) -> dict[str, str]:
    """Map each of `names` to its header cell, where that is unique and differs by normalization."""
    counts = Counter(body.raw_names)
    return {
        names[index]: raw_name
        for index, (name, raw_name) in enumerate(zip(body.names, body.raw_names, strict=False))
        if name and normalize_name(raw_name) == name and raw_name != names[index] and counts[raw_name] == 1
    }


def _parse_columns(
    raw_table: RawTable,
    names: dict[int, str],
    column_chunks: list[list[pa.Array]],
    row_numbers: Array,
    progress: Progress,
) -> tuple[dict[int, ParsedColumn], ImportOptions]:
    """Parse each column, and return the results with the detected options. Clears `column_chunks` to free
    memory.
    """

    def parse_at_index(index: int, options: ImportOptions) -> ParsedColumn:
        context = ParseContext(
            row_numbers,
            options,
            raw_table.default_decimal_mark if options is not raw_table.detected_options else None,
        )
        parsed_column = _parse_column(
            raw_table, index, names[index], concatenate_chunks(column_chunks[index]), context
        )
        column_chunks[index].clear()
        if len(row_numbers) > _RELEASE_MEMORY_ROW_COUNT:
            pa.default_memory_pool().release_unused()
        return parsed_column

    def parse_ambiguous(index: int, options: ImportOptions) -> ParsedColumn:
        try:
            return parse_at_index(index, options)
        except AmbiguousImportError as ambiguity:
            if ambiguity.option != "date_order":
                raise
            text_column = parse_at_index(index, replace(options, text_columns=(names[index],)))
            is_constant = len(np.unique(text_column.column.values)) == 1 < len(row_numbers)
            if not is_constant and raw_table.roles.get(index) is not Role.IGNORED:
                raise
            return text_column

    def parse_if_unambiguous(index: int) -> ParsedColumn | None:
        progress.raise_if_cancelled()
        try:
            return parse_at_index(index, raw_table.detected_options)
        except AmbiguousImportError:
            return None

    typed_names = {*raw_table.detected_options.text_columns, *raw_table.detected_options.number_columns}
    undeclared = {
        name: index
        for index, name in names.items()
        if index not in raw_table.declared_schemas and name not in typed_names and not is_postcode_name(name)
    }
    stacked = read_column_batches(
        undeclared,
        lambda name: concatenate_chunks(column_chunks[undeclared[name]]),
        ParseContext(row_numbers, raw_table.detected_options),
    )
    unambiguous: dict[int, ParsedColumn | None] = {
        undeclared[parsed_column.column.name]: parsed_column for parsed_column in stacked
    }
    remaining = [index for index in names if index not in unambiguous]
    # Largest columns first, to balance the load between threads.
    remaining.sort(key=lambda index: -sum(values.nbytes for values in column_chunks[index][:1]))
    for index, parsed_column in zip(remaining, map_parallel(parse_if_unambiguous, remaining), strict=True):
        unambiguous[index] = parsed_column
        progress.report(
            _READ_PROGRESS_FRACTION + (1 - _READ_PROGRESS_FRACTION) * len(unambiguous) / len(names),
            "Reading the columns",
        )
    # Ambiguous columns use the options detected in the unambiguous ones.
    detected_options = with_detected_options(
        raw_table.detected_options,
        (parsed_column.detected_options for parsed_column in unambiguous.values() if parsed_column),
    )
    return {
        index: unambiguous[index] or parse_ambiguous(index, detected_options) for index in names
    }, detected_options


def with_detected_options(options: ImportOptions, evidence: Iterable[dict[str, str]]) -> ImportOptions:
    """Fill in each unset option on which all the columns that give `evidence` agree."""
    choices: dict[str, set[str]] = {}
    for detected in evidence:
        for option, choice in detected.items():
            choices.setdefault(option, set()).add(choice)
    agreed: dict[str, Any] = {
        option: found.pop()
        for option, found in choices.items()
        if len(found) == 1 and getattr(options, option) is None
    }
    return replace(options, **agreed)


def collect_batches(
    raw_table: RawTable, title: str, progress: Progress, max_rows: int | None
) -> tuple[list[list[pa.Array]], Array]:
    """Return each column's chunks, and the rows' numbers in the file."""
    column_chunks: list[list[pa.Array]] = [[] for _ in raw_table.names]
    row_numbers = []
    n_rows = 0
    for batch, data_mask in iter_masked_batches(raw_table):
        batch = batch if data_mask.all() else batch.take(np.flatnonzero(data_mask))
        for column, values in zip(column_chunks, batch.columns, strict=True):
            column.append(values)
        row_numbers.append(batch.row_numbers)
        n_rows += len(batch)
        if max_rows is not None and n_rows >= max_rows:
            break
        # Extrapolating from the fraction read rejects an oversized file early.
        check_size(max(n_rows, int(n_rows / max(batch.fraction_read, 1e-6) / 2)), len(column_chunks))
        progress.report(
            _READ_PROGRESS_FRACTION * min(batch.fraction_read, 1), f"Reading {title}: {n_rows:,} rows"
        )
    if not n_rows:
        raise WorkbenchError(f'"{title}" has column names, but no rows.')
    return column_chunks, np.concatenate(row_numbers)


def _resolve_column_names(
    raw_table: RawTable, column_chunks: list[list[pa.Array]]
) -> tuple[dict[int, str], list[str]]:
    """Return the column names by index, and notes. Omit empty unnamed columns, which trailing separators
    produce.
    """
    used_indices = [
        index
        for index, name in enumerate(raw_table.names)
        if name or any(_has_content(values) for values in column_chunks[index])
    ]
    names = deduplicate_names(raw_table.names)
    generated_names = [
        names[index]
        for index in used_indices
        if names[index] != raw_table.names[index] and any(raw_table.names)
    ]
    notes = (
        [f"Columns with no name or a repeated one are called {format_list(generated_names)}."]
        if generated_names
        else []
    )
    return {index: names[index] for index in used_indices}, notes


def _has_content(values: pa.Array) -> bool:
    return values.null_count < len(values) and any(
        str(value).strip() for value in values.drop_null().unique()[:9].to_pylist()
    )


def _parse_column(
    raw_table: RawTable, index: int, name: str, values: pa.ChunkedArray, context: ParseContext
) -> ParsedColumn:
    declared = raw_table.declared_schemas.get(index)
    if name in context.options.text_columns:
        return read_column(ColumnSchema(name, ColumnType.NOMINAL), values, context)
    if name in context.options.number_columns:
        parsed_column = read_column(ColumnSchema(name, ColumnType.NUMERIC), values, context)
        if parsed_column.unparsed_count and is_missing(parsed_column.column.values).all():
            example = parsed_column.unparsed_examples[0]
            raise AmbiguousImportError(
                f"{quote_text(name)} has no number, only cells like {example}.", "number_columns"
            )
        return parsed_column
    if declared is None:
        return infer_column(name, as_text(values) if has_long_integers(values) else values, context)
    parsed_column = read_column(replace(declared, name=name), values, context)
    if declared.categories and (
        undeclared_categories := parsed_column.column.schema.categories[len(declared.categories) :]
    ):
        row = context.rows[np.argmax(parsed_column.column.values >= len(declared.categories))]
        note = append_cells(
            f"{quote_text(name)} has values that were not declared, from row {row:,} on",
            undeclared_categories,
        )
        return replace(parsed_column, notes=(note,))
    return parsed_column
