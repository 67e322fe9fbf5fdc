"""Read the first rows of a table, to preview import options."""

from dataclasses import dataclass, replace

from workbench.base.location import Location
from workbench.base.progress import Progress
from workbench.formats.readers.raw_table import RawTable, deduplicate_names
from workbench.formats.readers.registry import ReadRequest, open_raw_table, translate_read_errors
from workbench.formats.readers.table_builder import PASTED_SOURCE_NAME, build_table, open_pasted_text
from workbench.table.column import ColumnSchema, ColumnType, Table
from workbench.table.source import AmbiguousImportError, ImportOptions

_PREVIEW_ROW_COUNT = 1000


@dataclass(frozen=True)
class ImportPreview:
    """The first rows of a table. If `ambiguity` is set, every column of `table` is read as text."""

    table: Table
    detected_options: ImportOptions
    sheet_names: tuple[str, ...]
    ambiguity: AmbiguousImportError | None = None


def read_preview(origin: Location | str, options: ImportOptions, progress: Progress) -> ImportPreview:
    """Read the first rows of `origin`, a location or pasted text."""
    if isinstance(origin, str):
        return _build_preview(open_pasted_text(origin, options), PASTED_SOURCE_NAME, progress)
    with translate_read_errors(origin):
        request = ReadRequest(origin, options, progress, max_rows=_PREVIEW_ROW_COUNT)
        return _build_preview(open_raw_table(request), origin.name, progress)


def _build_preview(raw_table: RawTable, title: str, progress: Progress) -> ImportPreview:
    try:
        source = build_table(raw_table, title, progress, _PREVIEW_ROW_COUNT)
        return ImportPreview(source.table, source.detected_options, raw_table.sheet_names)
    except AmbiguousImportError as question:
        text_schemas = {
            index: ColumnSchema(name, ColumnType.NOMINAL)
            for index, name in enumerate(deduplicate_names(raw_table.names))
        }
        text_table = replace(
            raw_table,
            declared_schemas=text_schemas,
            detected_options=replace(raw_table.detected_options, text_columns=(), number_columns=()),
        )
        source = build_table(text_table, title, progress, _PREVIEW_ROW_COUNT)
        return ImportPreview(
            Table(source.table.columns), source.detected_options, raw_table.sheet_names, question
        )
