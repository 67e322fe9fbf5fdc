"""Repair or refuse a zipped workbook that calamine cannot load: inconsistent headers, or distant cells.

calamine allocates a sheet's whole range, at 32 bytes a cell, and aborts the process if that fails.
"""

import io
import posixpath
import re
import shutil
import zipfile
from array import array
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from workbench.base.arrays import Array
from workbench.base.errors import WorkbenchError
from workbench.table.parsing.messages import quote_text

# A range with fewer cells is loaded as it is.
_SMALL_RANGE_CELL_COUNT = 200_000
# A larger range is refused if nearly all of it is empty.
_MAX_SPARSE_RANGE_CELL_COUNT = 10_000_000
_MIN_FILL_FRACTION = 0.02
# A few cells beyond this many empty rows or columns are not part of the table.
_MIN_ROW_GAP, _MIN_COLUMN_GAP, _MAX_DISTANT_CELL_COUNT = 1000, 20, 100
# The declared dimension of a sheet of more bytes is trusted if it is plausible, since a scan takes time.
_MAX_ALWAYS_SCANNED_BYTES = 1 << 21
_CHUNK_BYTES = 1 << 22
_LOCAL_TIME_OFFSET = 10
_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d+)"')
_CELL_START = rb"""<(?:\w+:)?c (?=[^>]*?\br=["']([A-Z]{1,3})(\d{1,9})["'])[^>]*(?<!/)>(?!</)"""
_CELL = re.compile(_CELL_START + rb".*?</(?:\w+:)?c>", re.DOTALL)
_ODS_ELEMENT = re.compile(rb"<table:(table|table-row|(?:covered-)?table-cell)([\s/][^>]*)?>")
_ODS_REPEAT_COUNT = re.compile(rb'number-(?:rows|columns)-repeated="(\d{1,9})"')
_ODS_SHEET_NAME = re.compile(rb'table:name="([^"]*)"')


@dataclass(frozen=True)
class TrimmedWorkbook:
    """The bytes of a workbook from which the cells `cell_names`, such as "XFD5000", were removed."""

    content: io.BytesIO
    cell_names: list[str]


def remove_distant_cells(path: Path, sheet_name: str) -> TrimmedWorkbook | None:
    """Return the workbook without the few cells that lie far from the table on the sheet `sheet_name`.

    Return None if there are none, or if `path` is not an .xlsx file. Raise WorkbenchError if the sheet's
    range is huge and nearly empty even without them.
    """
    if not zipfile.is_zipfile(path):
        return None
    with zipfile.ZipFile(path) as archive:
        member = _find_sheet_member(archive, sheet_name)
        if member is None or _has_plausible_dimension(archive, member):
            return None
        rows, columns = _scan_cell_positions(archive, member)
        if not len(rows) or _count_range_cells(rows, columns) <= _SMALL_RANGE_CELL_COUNT:
            return None
        is_distant = _find_beyond_gap(rows, _MIN_ROW_GAP) | _find_beyond_gap(columns, _MIN_COLUMN_GAP)
        if is_distant.sum() > min(_MAX_DISTANT_CELL_COUNT, len(rows) / 4):
            is_distant[:] = False
        _check_range(sheet_name, rows[~is_distant], columns[~is_distant])
        if not is_distant.any():
            return None
        names = list(map(_format_cell_name, rows[is_distant].tolist(), columns[is_distant].tolist()))
        xml = _CELL.sub(
            lambda cell: b"" if (cell[1] + cell[2]).decode() in names else cell[0], archive.read(member)
        )
    return TrimmedWorkbook(repack_archive(path, {member: xml}), names)


def check_ods_ranges(path: Path) -> None:
    """Raise WorkbenchError if `path` is an OpenDocument file with a sheet whose range is huge and nearly
    empty. calamine loads all its sheets at once.
    """
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if "content.xml" not in archive.namelist():
            return
        sheets: list[tuple[str, array[int]]] = []
        row = column = 0
        for xml in _iter_xml_chunks(archive, "content.xml"):
            for element, attributes in _ODS_ELEMENT.findall(xml):
                repeat_count = int(match[1]) if (match := _ODS_REPEAT_COUNT.search(attributes)) else 1
                if element == b"table":
                    name = _ODS_SHEET_NAME.search(attributes)
                    sheets.append((name[1].decode(errors="replace") if name else "", array("q")))
                    row = 0
                elif element == b"table-row":
                    row, column = row + repeat_count, 0
                else:
                    column += repeat_count
                    if sheets and b"value-type=" in attributes:
                        sheets[-1][1].extend((row, column))
    for sheet_name, positions in sheets:
        if positions:
            _check_range(sheet_name, np.array(positions[::2]), np.array(positions[1::2]))


def has_inconsistent_headers(path: Path) -> bool:
    """Return whether a member of the zip archive `path` has two modification times, which calamine rejects.

    Some programs write the local header and the central directory at different moments.
    """
    if not zipfile.is_zipfile(path):
        return False
    with path.open("rb") as file, zipfile.ZipFile(file) as archive:
        for member in archive.infolist():
            file.seek(member.header_offset + _LOCAL_TIME_OFFSET)
            year, month, day, hour, minute, second = member.date_time
            dos_time = (year - 1980) << 25 | month << 21 | day << 16 | hour << 11 | minute << 5 | second // 2
            if int.from_bytes(file.read(4), "little") != dos_time:
                return True
    return False


def repack_archive(path: Path, replacements: Mapping[str, bytes]) -> io.BytesIO:
    """Return a copy of the zip archive `path` with new headers, and with `replacements` by member name."""
    content = io.BytesIO()
    with (
        zipfile.ZipFile(path) as archive,
        zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as copy,
    ):
        for name in dict.fromkeys(archive.namelist()):
            with archive.open(name) as source, copy.open(name, "w") as destination:
                shutil.copyfileobj(
                    io.BytesIO(replacements[name]) if name in replacements else source, destination
                )
    content.seek(0)
    return content


def _find_sheet_member(archive: zipfile.ZipFile, sheet_name: str) -> str | None:
    try:
        workbook = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        relationships = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    except (KeyError, ElementTree.ParseError):
        return None
    targets = {element.get("Id"): element.get("Target", "") for element in relationships}
    for sheet in workbook.iterfind(".//{*}sheet"):
        if sheet.get("name") == sheet_name:
            identifier = next((value for key, value in sheet.items() if key.endswith("}id")), None)
            member = posixpath.normpath(posixpath.join("/xl", targets.get(identifier, ""))).lstrip("/")
            return member if member in archive.namelist() else None
    return None


def _has_plausible_dimension(archive: zipfile.ZipFile, member: str) -> bool:
    """Return whether the sheet is large, and declares a range of fewer cells than its XML could hold."""
    byte_count = archive.getinfo(member).file_size
    with archive.open(member) as stream:
        dimension = _DIMENSION.search(stream.read(4096))
    if dimension is None or byte_count <= _MAX_ALWAYS_SCANNED_BYTES:
        return False
    return _parse_column_letters(dimension[1]) * int(dimension[2]) <= byte_count / 8


def _scan_cell_positions(archive: zipfile.ZipFile, member: str) -> tuple[Array, Array]:
    """Return the row and column numbers, from 1, of the cells that have content."""
    chunks = [
        np.array(
            [(int(row), _parse_column_letters(letters)) for letters, row in re.findall(_CELL_START, xml)],
            np.int32,
        ).reshape(-1, 2)
        for xml in _iter_xml_chunks(archive, member)
    ]
    positions = np.concatenate(chunks)
    return positions[:, 0], positions[:, 1]


def _iter_xml_chunks(archive: zipfile.ZipFile, member: str) -> Iterator[bytes]:
    """Yield the XML of `member` in chunks that end between tags."""
    remainder = b""
    with archive.open(member) as stream:
        while chunk := stream.read(_CHUNK_BYTES):
            xml, bracket, tail = (remainder + chunk).rpartition(b"<")
            remainder = bracket + tail[:_CHUNK_BYTES]
            yield xml
    yield remainder


def _find_beyond_gap(numbers: Array, min_gap: int) -> Array:
    """Return a mask of the `numbers` after the first gap of over `min_gap` that follows their median."""
    distinct = np.unique(numbers)
    gap_starts = distinct[:-1][(np.diff(distinct) > min_gap) & (distinct[:-1] >= np.median(numbers))]
    mask: Array = numbers > (gap_starts[0] if len(gap_starts) else distinct[-1])
    return mask


def _count_range_cells(rows: Array, columns: Array) -> int:
    return (int(np.ptp(rows)) + 1) * (int(np.ptp(columns)) + 1)


def _check_range(sheet_name: str, rows: Array, columns: Array) -> None:
    if _count_range_cells(rows, columns) > max(_MAX_SPARSE_RANGE_CELL_COUNT, len(rows) / _MIN_FILL_FRACTION):
        farthest = int(np.argmax(rows / np.median(rows) + columns / np.median(columns)))
        raise WorkbenchError(
            f"The sheet {quote_text(sheet_name)} is nearly empty, but has cells as far away as "
            f"{_format_cell_name(int(rows[farthest]), int(columns[farthest]))}. "
            "Delete the cells outside the table, or copy the table to a new workbook."
        )


@lru_cache(maxsize=1 << 15)
def _parse_column_letters(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))


def _format_cell_name(row: int, column: int) -> str:
    letters = ""
    while column:
        column, remainder = divmod(column - 1, 26)
        letters = chr(ord("A") + remainder) + letters
    return f"{letters}{row}"
