"""Reader for Excel and OpenDocument workbooks."""

import datetime
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pyarrow as pa
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from workbench.base.errors import WorkbenchError
from workbench.formats.readers.raw_table import RawTable, RowBatch
from workbench.formats.readers.table_region import find_table_region
from workbench.formats.readers.workbook_archive import (
    check_ods_ranges,
    has_inconsistent_headers,
    remove_distant_cells,
    repack_archive,
)
from workbench.table.limits import check_size
from workbench.table.parsing.messages import CellNote, format_list, quote_text
from workbench.table.source import AmbiguousImportError, ImportOptions

# A sheet with this many rows is not a cover sheet, so later sheets need not be loaded.
_DATA_SHEET_ROW_COUNT = 100
_AMBIGUOUS_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


def open_workbook(path: Path, options: ImportOptions, expected_names: Sequence[str] = ()) -> RawTable:
    loaded = load_sheet(path, options.sheet)
    sheet, sheet_names = loaded.sheet, loaded.sheet_names
    check_size(sheet.height, sheet.width)
    region = find_table_region(iter_text_rows(sheet), options.header_row, expected_names)
    notes = region.notes
    if cell_names := loaded.distant_cell_names:
        suffix = f" and {len(cell_names) - 3} more." if len(cell_names) > 3 else "."
        notes.append(f"Left out as far from the table: cell {', '.join(cell_names[:3])}{suffix}")
    if options.sheet is None and len(sheet_names) > 1:
        others = format_list([name for name in sheet_names if name != sheet.name])
        fact = f"The sheet {quote_text(sheet.name)} is read."
        notes.insert(0, CellNote(f"{fact} The workbook also has {others}.", fact))

    def iter_batches() -> Iterator[RowBatch]:
        rows = _iter_unmerged_rows(sheet, region.skip_row_count)
        n_read = region.skip_row_count
        while batch := list(islice(rows, max(200, 100_000 // sheet.width))):
            row_numbers = np.arange(n_read + 1, n_read + len(batch) + 1, dtype=np.int32)
            n_read += len(batch)
            columns = [_to_arrow_array(cells) for cells in zip(*batch, strict=True)]
            yield RowBatch(columns, row_numbers, n_read / (sheet.total_height + 1))

    detected_options = replace(options, sheet=sheet.name, header_row=region.header_row)
    return RawTable(
        region.names,
        iter_batches,
        detected_options,
        notes,
        region.declared_schemas,
        region.roles,
        None,
        may_have_non_data_rows=True,
        sheet_names=sheet_names,
        raw_names=next(islice(iter_text_rows(sheet), region.header_row - 1, None))
        if region.header_row
        else (),
    )


@dataclass(frozen=True)
class LoadedSheet:
    """`sheet_names` lists all worksheets. `distant_cell_names` lists the cells that were left out."""

    sheet: CalamineSheet
    sheet_names: tuple[str, ...]
    distant_cell_names: Sequence[str] = ()


def load_sheet(path: Path, name: str | None) -> LoadedSheet:
    """Load the sheet called `name` or, if that is None, the first visible one that is not much smaller than
    the others.
    """
    try:
        with _open_calamine_workbook(path) as workbook:
            worksheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
            names = tuple(sheet.name for sheet in worksheets)
            if name is not None:
                if name not in names:
                    raise AmbiguousImportError(
                        f"There is no sheet {quote_text(name)}, only {format_list(names)}.", "sheet"
                    )
                return _load_named_sheet(path, workbook, name, names)
            candidates = []
            for visible in (sheet for sheet in worksheets if sheet.visible == SheetVisibleEnum.Visible):
                candidates.append(_load_named_sheet(path, workbook, visible.name, names))
                if candidates[-1].sheet.height >= _DATA_SHEET_ROW_COUNT and candidates[-1].sheet.width > 1:
                    break
    except (CalamineError, BadZipFile) as error:
        raise WorkbenchError(
            f'"{path.name}" cannot be read as a workbook. It may be damaged, cut off or locked ({error}).'
        ) from None
    sizes = [_count_filled_cells(candidate.sheet) for candidate in candidates]
    if not sizes:
        raise AmbiguousImportError(f'"{path.name}" has no visible sheet.', "sheet")
    return next(loaded for loaded, size in zip(candidates, sizes, strict=True) if size >= max(sizes) / 2)


def _open_calamine_workbook(path: Path) -> CalamineWorkbook:
    check_ods_ranges(path)
    # Detect the format from the content, since workbooks often have the wrong suffix.
    with path.open("rb") as file:
        return CalamineWorkbook.from_filelike(
            repack_archive(path, {}) if has_inconsistent_headers(path) else file
        )


def _load_named_sheet(
    path: Path, workbook: CalamineWorkbook, name: str, sheet_names: tuple[str, ...]
) -> LoadedSheet:
    if trimmed := remove_distant_cells(path, name):
        with CalamineWorkbook.from_filelike(trimmed.content) as copy:
            return LoadedSheet(
                copy.get_sheet_by_name(name, load_merged_cells=True), sheet_names, trimmed.cell_names
            )
    # The library cannot read merged cells from OpenDocument files.
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=path.suffix.lower() != ".ods")
    return LoadedSheet(sheet, sheet_names)


def iter_text_rows(sheet: CalamineSheet) -> Iterator[list[str]]:
    """Yield the rows as text, starting at the sheet's row 1 and its first used column."""
    return ([_format_cell(cell) for cell in row] for row in (sheet.iter_rows() if sheet.start else ()))


def _iter_unmerged_rows(sheet: CalamineSheet, skip_row_count: int) -> Iterator[list[Any]]:
    """Yield the rows after the first `skip_row_count`, repeating a vertically merged cell's value in each
    row.
    """
    merges_by_row: dict[int, list[tuple[int, int]]] = {}
    with suppress(MergedCellsNotSupported):
        for (top, left), (bottom, _) in sheet.merged_cell_ranges:
            if sheet.start and 0 <= left - sheet.start[1] < sheet.width:
                merges_by_row.setdefault(top, []).append((left - sheet.start[1], bottom))
    active_merges: list[tuple[int, int, object]] = []
    for row_index, row in enumerate(islice(sheet.iter_rows(), skip_row_count, None), skip_row_count):
        cells: list[Any] = row
        if active_merges or row_index in merges_by_row:
            active_merges += [
                (index, bottom, cells[index]) for index, bottom in merges_by_row.get(row_index, ())
            ]
            for index, _, value in active_merges:
                cells[index] = value
            active_merges = [merge for merge in active_merges if merge[1] > row_index]
        yield cells


def _count_filled_cells(sheet: CalamineSheet) -> int:
    """Count the filled cells near the top, except each row's first, so that lines of prose count as zero."""
    rows = islice(filter(any, iter_text_rows(sheet)), _DATA_SHEET_ROW_COUNT)
    return sum(sum(map(bool, row)) - 1 for row in rows)


def _to_arrow_array(cells: Sequence[object]) -> pa.Array:
    values = [None if cell == "" else cell for cell in cells]
    types = set(map(type, values)) - {type(None)}
    if not types:
        return pa.nulls(len(cells))
    if types <= {int, float}:
        return pa.array(values, pa.float64())
    if types <= {datetime.date, datetime.datetime}:
        return pa.array(np.array(values, "datetime64[ms]"), from_pandas=True)
    if datetime.timedelta in types and types <= {datetime.timedelta, datetime.time}:
        return pa.array([_to_duration(cell) for cell in values], pa.duration("us"))
    return pa.array([None if cell is None else _format_cell(cell) for cell in values], pa.string())


def _to_duration(cell: object) -> object:
    """Convert a time of day, which is how a duration under 24 hours may be formatted, to a duration."""
    if isinstance(cell, datetime.time):
        return datetime.datetime.combine(datetime.date.min, cell) - datetime.datetime.min
    return cell


def _format_cell(cell: object) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        # A further 0 shows that the point does not separate thousands.
        return text + "0" if _AMBIGUOUS_THOUSANDS.fullmatch(text) else text
    return str(cell)


def concatenate_chunks(chunks: list[pa.Array]) -> pa.ChunkedArray:
    """Concatenate a column's `chunks`, converting them to text if their types differ."""
    types = {chunk.type for chunk in chunks} - {pa.null()}
    if len(types) > 1:
        chunks = [
            chunk
            if chunk.type == pa.string()
            else pa.array(
                [None if cell is None else _format_cell(cell) for cell in chunk.to_pylist()], pa.string()
            )
            for chunk in chunks
        ]
    arrow_type = types.pop() if len(types) == 1 else pa.string()
    return pa.chunked_array(
        [chunk if chunk.type == arrow_type else chunk.cast(arrow_type) for chunk in chunks], arrow_type
    )
