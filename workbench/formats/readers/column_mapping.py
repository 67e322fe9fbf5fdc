"""Read a table with the column names and types of a training table."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.base.arrays import Array
from workbench.base.errors import WorkbenchError
from workbench.base.location import Location, parse_location
from workbench.base.progress import Progress
from workbench.formats.readers import compute_fingerprint
from workbench.formats.readers.non_data_rows import iter_masked_batches
from workbench.formats.readers.raw_table import compute_name_key, deduplicate_names
from workbench.formats.readers.registry import ReadRequest, open_raw_table, translate_read_errors
from workbench.formats.readers.table_builder import collect_batches, format_source_name, with_detected_options
from workbench.formats.readers.workbook import concatenate_chunks
from workbench.table.column import Column, ColumnSchema, ColumnType, Role, Table
from workbench.table.parsing.columns import infer_column, read_column
from workbench.table.parsing.context import ParseContext, ParsedColumn
from workbench.table.parsing.messages import format_list, quote_text
from workbench.table.parsing.typed import as_text
from workbench.table.recipe.recipe import Recipe
from workbench.table.source import AmbiguousImportError, ImportOptions, Source


def read_table_like(
    location: Location | str,
    source: Source,
    progress: Progress | None = None,
    recipe: Recipe | None = None,
    options: ImportOptions | None = None,
) -> Source:
    """Read the columns of `source` that `location` has, with their names, types and roles in `source`."""
    location, progress, options = parse_location(location), progress or Progress(), options or ImportOptions()
    with translate_read_errors(location):
        return ColumnMapping(location, source, recipe or Recipe(), options, progress).read_source()


class ColumnMapping:
    """Maps a file's columns to those of a training source, and parses its rows, at once or in batches.

    `column_indices` gives the index in the file of each source column that it has, by name. A column may have
    its original name, or the one that the recipe gives it.
    """

    def __init__(
        self, location: Location, source: Source, recipe: Recipe, options: ImportOptions, progress: Progress
    ) -> None:
        self._source, self._progress = source, progress
        self._location, self._options = location, options
        self._columns = {column.name: column for column in source.table.columns}
        options = replace(options, missing=(*source.options.missing, *options.missing))
        options = replace(options, null_tokens=source.detected_options.null_tokens)
        options = replace(options, reads_bounds=source.detected_options.reads_bounds)
        options = replace(options, percentages=options.percentages or source.detected_options.percentages)
        if options.date_order is None and source.detected_options.date_order == "year-first":
            # 24/01/31 would otherwise pass for a plain day-first date.
            options = replace(options, date_order="year-first")
        self._recipe = recipe
        self._original_names = {recipe.get_final_name(name): name for name in self._columns}
        expected_types = {
            name: self._columns[original_name].schema.column_type
            for name, original_name in ({name: name for name in self._columns} | self._original_names).items()
        }
        self.raw_table = open_raw_table(ReadRequest(location, options, progress, expected_types))
        self.column_indices = self._map_columns()
        guessed_header = (
            source.detected_options.header_row == 0 and options.header_row is None and not self.column_indices
        )
        if guessed_header and self._is_plausible_data_row(self.raw_table.names):
            self.raw_table = open_raw_table(ReadRequest(location, replace(options, header_row=0), progress))
            self.column_indices = self._map_columns()
        self._check_mapping(location)
        self._parsed_columns: dict[str, ParsedColumn] = {}
        self._has_values: set[str] = set()
        self._detected_options: dict[str, dict[str, str]] | None = None

    def read_source(self, with_unmapped_columns: bool = False) -> Source:
        """Read all rows. `with_unmapped_columns` appends the file's other named columns, as ignored."""
        location, raw_table = self._location, self.raw_table
        name = format_source_name(location, raw_table)
        column_chunks, row_numbers = collect_batches(raw_table, name, self._progress, None)
        values = [concatenate_chunks(chunks) for chunks in column_chunks]
        columns = list(self.parse_table(values, row_numbers, list(self.column_indices)).columns)
        if with_unmapped_columns:
            mapped_indices = set(self.column_indices.values())
            context = ParseContext(row_numbers, raw_table.detected_options)
            columns += [
                _infer_ignored_column(column_name, values[index], context)
                for index, column_name in enumerate(deduplicate_names(raw_table.names))
                if index not in mapped_indices and raw_table.names[index]
            ]
        training_options = self._source.detected_options
        detected_options = with_detected_options(
            raw_table.detected_options, (parsed.detected_options for parsed in self._parsed_columns.values())
        )
        detected_options = replace(
            detected_options,
            date_order=detected_options.date_order or training_options.date_order,
            decimal_mark=detected_options.decimal_mark
            or (
                training_options.decimal_mark
                if training_options.separator == detected_options.separator
                else None
            ),
        )
        return Source(
            Table(tuple(columns), self.collect_notes()),
            name,
            fingerprint=compute_fingerprint(location) if isinstance(location, Path) else "",
            options=self._options,
            detected_options=detected_options,
            text_number_columns=tuple(
                key for key, parsed in self._parsed_columns.items() if parsed.has_text_numbers
            ),
        ).with_location(location)

    def parse_table(
        self, values: Sequence[pa.ChunkedArray], row_numbers: Array, names: Sequence[str]
    ) -> Table:
        """Parse the source columns `names` from `values`, which holds some rows of all the file's columns."""
        return Table(
            tuple(
                self._parse_column(name, values[self.column_indices[name]], row_numbers, names)
                for name in names
            )
        )

    def collect_notes(self) -> tuple[str, ...]:
        """Return the notes on all rows parsed so far."""
        notes = list(self.raw_table.notes)
        for parsed in self._parsed_columns.values():
            notes += parsed.collect_notes()
        return tuple(dict.fromkeys(notes))

    def check_parsable(self, names: Sequence[str]) -> None:
        """Raise WorkbenchError if one of `names` was numeric or a date in training, but holds only
        text here.
        """
        for name in names:
            parsed = self._parsed_columns.get(name)
            if parsed and parsed.unparsed_count > 1 and name not in self._has_values:
                raise WorkbenchError(
                    f"The column {quote_text(name)} was {parsed.column.schema.column_type} in training, "
                    f"but here it has only cells like {parsed.unparsed_examples[0]}."
                )

    def get_header(self) -> list[str]:
        """Return the file's column names or, if it has none, those of the columns that they were
        mapped to.
        """
        if any(self.raw_table.names):
            return list(self.raw_table.names)
        names = {
            self.column_indices[old]: new
            for new, old in self._original_names.items()
            if old in self.column_indices
        }
        return [names.get(index, name) for index, name in enumerate(deduplicate_names(self.raw_table.names))]

    def _map_columns(self) -> dict[str, int]:
        if self._source.detected_options.header_row == 0 and not any(self.raw_table.names):
            names = self._get_positional_names(len(self.raw_table.names))
            return {name: index for index, name in enumerate(names)}
        return match_column_names(deduplicate_names(self.raw_table.names), list(self._columns), self._recipe)

    def _get_positional_names(self, column_count: int) -> list[str]:
        """Return the source columns of a file with no header. If it is one short, it lacks the target."""
        names = list(self._columns)
        if column_count == len(names) - 1:
            names.remove(self._recipe.find_original_target(self._source.table) or names[-1])
        return names[:column_count]

    def _is_plausible_data_row(self, names: Sequence[str]) -> bool:
        """Return whether `names` could be data. A header with other names must not be scored or mapped by
        position.
        """
        columns = (self._columns[name] for name in self._get_positional_names(len(names)))
        return any(
            name in column.schema.categories if column.schema.is_nominal else not any(map(str.isalpha, name))
            for name, column in zip(names, columns, strict=False)
        )

    def _check_mapping(self, location: Location) -> None:
        if not any(self.raw_table.names) and self._source.detected_options.header_row == 0:
            column_count, expected_count = len(self.raw_table.names), len(self._columns)
            if not expected_count - 1 <= column_count <= expected_count:
                raise WorkbenchError(
                    f'"{location.name}" has no header and {column_count} columns, '
                    f"but the training table had {expected_count}."
                )
        elif not self.column_indices:
            file_names = format_list(self.raw_table.names) if any(self.raw_table.names) else "no header"
            raise WorkbenchError(
                f'"{location.name}" has none of the columns {format_list(list(self._original_names))}. '
                f"It has {file_names}."
            )

    def _parse_column(
        self, name: str, values: pa.ChunkedArray, row_numbers: Array, names: Sequence[str]
    ) -> Column:
        column = self._columns[name]
        if value_labels := self._source.value_labels.get(name):
            values = _apply_value_labels(values, value_labels, column.schema)
        try:
            parsed = read_column(
                column.schema, values, ParseContext(row_numbers, self.raw_table.detected_options)
            )
        except AmbiguousImportError:
            parsed = read_column(column.schema, values, self._resolve_context(name, row_numbers, names))
        if parsed.unparsed_count < len(values) and not np.isnan(parsed.column.values).all():
            self._has_values.add(name)
        previous = self._parsed_columns.get(name, ParsedColumn(column))
        self._parsed_columns[name] = ParsedColumn(
            column,
            previous.notes or parsed.notes,
            previous.detected_options | parsed.detected_options,
            has_text_numbers=previous.has_text_numbers or parsed.has_text_numbers,
            unparsed_count=previous.unparsed_count + parsed.unparsed_count,
            unparsed_examples=(*previous.unparsed_examples, *parsed.unparsed_examples)[:3],
        )
        return replace(parsed.column, role=column.role)

    def _resolve_context(self, name: str, row_numbers: Array, names: Sequence[str]) -> ParseContext:
        """Resolve ambiguous values such as 1,234. The precedence is user option, column, file, training
        table.
        """
        if self._detected_options is None:
            self._detected_options = self._detect_column_options(names)
        training_options = self._source.detected_options
        options = with_detected_options(
            self.raw_table.detected_options, [self._detected_options.get(name, {})]
        )
        options = with_detected_options(options, self._detected_options.values())
        options = replace(options, date_order=options.date_order or training_options.date_order)
        decimal_marks = (training_options.decimal_mark, self.raw_table.default_decimal_mark)
        first, second = (
            decimal_marks if training_options.separator == options.separator else decimal_marks[::-1]
        )
        return ParseContext(row_numbers, options, first or second)

    def _detect_column_options(self, names: Sequence[str]) -> dict[str, dict[str, str]]:
        """Detect each column's options from the whole file, so that all batches are parsed consistently."""
        detected: dict[str, dict[str, str]] = {}
        options = ImportOptions(missing=self.raw_table.detected_options.missing)
        for batch, data_mask in iter_masked_batches(self.raw_table):
            self._progress.raise_if_cancelled()
            data = batch.take(np.flatnonzero(data_mask))
            for name in names:
                schema = self._columns[name].schema
                if not schema.is_nominal and not detected.get(name):
                    values = concatenate_chunks([data.columns[self.column_indices[name]]])
                    with suppress(AmbiguousImportError):
                        detected[name] = read_column(
                            schema, values, ParseContext(data.row_numbers, options)
                        ).detected_options
        return detected


def _infer_ignored_column(name: str, values: pa.ChunkedArray, context: ParseContext) -> Column:
    """Parse `values` with an inferred type or, if that is ambiguous, as text."""
    try:
        parsed = infer_column(name, values, context)
    except AmbiguousImportError:
        parsed = read_column(ColumnSchema(name, ColumnType.NOMINAL), values, context)
    return replace(parsed.column, role=Role.IGNORED)


def _apply_value_labels(
    values: pa.ChunkedArray, value_labels: dict[str, str], schema: ColumnSchema
) -> pa.ChunkedArray:
    """Replace the codes in `values` by their `value_labels`, unless a code is also a category of `schema`."""
    categories = set(schema.categories)
    labels = {code: label or None for code, label in value_labels.items() if code not in categories}
    texts = as_text(values).cast(pa.string())
    codes = pc.replace_substring_regex(pc.utf8_trim_whitespace(texts), r"^(-?\d+)[.,]0+$", r"\1")
    indices = pc.index_in(codes, pa.array(list(labels), pa.string()))
    if not schema.is_nominal:
        return pc.if_else(pc.is_null(indices), values, None)
    return pc.if_else(pc.is_null(indices), texts, pc.take(pa.array(labels.values(), pa.string()), indices))


def match_column_names(header: list[str], original_names: list[str], recipe: Recipe) -> dict[str, int]:
    """Map each of `original_names` to its index in `header`, which may use the recipe's names instead."""
    indices = _match_names(header, original_names)
    used_indices = set(indices.values())
    unmatched = {recipe.get_final_name(name): name for name in original_names if name not in indices}
    renamed = _match_names(header, list(unmatched))
    return indices | {unmatched[name]: index for name, index in renamed.items() if index not in used_indices}


def _match_names(file_names: list[str], expected_names: list[str]) -> dict[str, int]:
    """Map `expected_names` to indices in `file_names`, by exact name, or else by a unique normalized name."""
    exact = {name: index for index, name in enumerate(file_names)}
    unmatched: dict[str, list[int]] = {}
    for name in exact.keys() - set(expected_names):
        unmatched.setdefault(compute_name_key(name), []).append(exact[name])
    keys = [compute_name_key(name) for name in expected_names if name not in exact]
    indices = {}
    for name in expected_names:
        if name in exact:
            indices[name] = exact[name]
        elif (
            len(candidates := unmatched.get(compute_name_key(name), [])) == 1
            and keys.count(compute_name_key(name)) == 1
        ):
            indices[name] = candidates[0]
    return indices
