"""Locate the header and the first data row in the first rows of a file or sheet."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from workbench.base.errors import WorkbenchError
from workbench.formats.readers.header_detection import MAX_ROWS_ABOVE_HEADER, HeaderDetector, TextRow
from workbench.formats.readers.multirow_headers import MultirowHeader, find_grouped_header, find_survey_header
from workbench.formats.readers.orange import parse_orange_header
from workbench.formats.readers.raw_table import compute_name_key, normalize_name
from workbench.table.column import ColumnSchema, Role
from workbench.table.limits import check_size
from workbench.table.parsing.messages import CellNote, append_cells, format_integer_count, format_list
from workbench.table.parsing.missing_values import PADDING
from workbench.table.source import AmbiguousImportError

_HEAD_ROWS, _HEAD_CELLS, _MIN_HEAD_ROWS = 200, 100_000, 12


@dataclass(frozen=True)
class TableRegion:
    """The position of a table in a file.

    `header_row` counts from 1, and is 0 if there is no header. `skip_row_count` rows precede the first data
    row.
    """

    names: list[str]
    header_row: int
    skip_row_count: int
    notes: list[str]
    declared_schemas: dict[int, ColumnSchema] = field(default_factory=dict)
    roles: dict[int, Role] = field(default_factory=dict)


def is_comment(text: str) -> bool:
    """Return whether `text` is a "#" comment. "#1042" and "#N/A" are not."""
    return text.startswith("#") and (" " in text or not text.strip("#"))


def find_table_region(
    source: Iterable[TextRow],
    header_row: int | None,
    expected_names: Sequence[str] = (),
    is_tab_file: bool = False,
) -> TableRegion:
    """Locate the table in `source`.

    `expected_names` lists column names that the header is likely to contain. `is_tab_file` tells that
    the file has Orange's suffix.
    """
    rows = _read_head(source, header_row or 0)
    if not rows:
        raise WorkbenchError("There is no table here: it is empty.")
    if header_row and header_row - 1 not in rows:
        raise AmbiguousImportError(f"Row {header_row:,} is empty, so it cannot be the header.", "header_row")
    if header_row in (None, 1) and (orange := parse_orange_header(rows, is_tab_file)):
        check_size(0, len(orange.names))
        note = "The columns' types and roles are taken from the header, which is written as in Orange."
        return TableRegion(orange.names, 1, orange.n_rows, [note], orange.declared_schemas, orange.roles)
    survey_header = find_survey_header(rows)
    if survey_header and header_row in (None, survey_header.first_index + 1):
        return _create_multirow_region(survey_header, rows)
    is_row_given = header_row is not None
    if header_row is None and expected_names:
        header_row = _find_row_with_names(expected_names, rows)
    sample_rows = [row for index, row in rows.items() if index >= (header_row or 0)] or list(rows.values())
    detector = HeaderDetector(sample_rows)
    check_size(0, detector.column_count)
    header = detector.find_header(rows) if header_row is None else header_row - 1
    if header < 0:
        first = next((index for index, row in rows.items() if not detector.is_remark(row)), min(rows))
        notes = _describe_skipped_rows(rows, first) + (
            ["No row holds column names."] if header_row is None else []
        )
        return TableRegion([""] * detector.column_count, 0, first, notes)
    grouped_header = find_grouped_header(rows, header, may_start_above=not is_row_given)
    if grouped_header and _count_matches(expected_names, grouped_header.names) >= _count_matches(
        expected_names, rows[header]
    ):
        return _create_multirow_region(grouped_header, rows)
    names = [normalize_name(name) for name in rows[header]]
    while len(names) > detector.column_count and not names[-1]:
        names.pop()
    check_size(0, len(names))
    notes = _describe_skipped_rows(rows, header)
    if header_row is None and detector.is_plausible_text_data(rows[header]):
        notes.append(f"Row {header + 1} is taken for the column names, though it could be a row of data.")
    rows_below = [(index, row) for index, row in rows.items() if index > header]
    if len(names) == detector.column_count - 1 and _has_row_names(
        [row for _, row in rows_below], detector.column_count
    ):
        names.insert(0, "")
        notes.append("The header is one name short, so the first column is taken to name the rows.")
    elif (
        len(names) < detector.column_count
        and sum(len(row) == len(names) for _, row in rows_below) > len(rows_below) / 10
    ):
        # The longer rows contain an unquoted separator, which the parser will report.
        detector.column_count = len(names)
    skip_row_count = header + 1
    if len(rows_below) > 2 and HeaderDetector([row for _, row in rows_below[1:]]).is_units_row(
        rows_below[0][1]
    ):
        skip_row_count = rows_below[0][0] + 1
        units = [cell for cell in rows_below[0][1] if cell]
        notes.append(
            append_cells(f"Row {skip_row_count} is left out, as it holds units or remarks, not values", units)
        )
    return TableRegion(names + [""] * (detector.column_count - len(names)), header + 1, skip_row_count, notes)


def _create_multirow_region(header: MultirowHeader, rows: dict[int, list[str]]) -> TableRegion:
    names = list(map(normalize_name, header.names))
    check_size(0, len(names))
    notes = _describe_skipped_rows(rows, header.first_index)
    notes.append(f"The header takes rows {header.first_index + 1} to {header.last_index + 1}.")
    return TableRegion(names, header.first_index + 1, header.last_index + 1, notes)


def _count_matches(names: Sequence[str], row: TextRow) -> int:
    return len(set(map(compute_name_key, names)).intersection(map(compute_name_key, row))) if names else 0


def _read_head(source: Iterable[TextRow], skip_row_count: int) -> dict[int, list[str]]:
    """Return the first non-blank rows by index; fewer of them if they are very wide."""
    rows: dict[int, list[str]] = {}
    n_rows = n_cells = 0
    for index, row in enumerate(source):
        if any(cells := [cell.strip(PADDING) for cell in row]):
            rows[index] = cells
            n_rows, n_cells = n_rows + (index >= skip_row_count), n_cells + len(cells)
        if n_rows >= (_HEAD_ROWS if n_cells < _HEAD_CELLS else _MIN_HEAD_ROWS):
            break
    return rows


def _find_row_with_names(names: Sequence[str], rows: dict[int, list[str]]) -> int | None:
    keys = set(map(compute_name_key, names))
    match_counts = {
        index: len(keys.intersection(map(compute_name_key, row)))
        for index, row in list(rows.items())[:MAX_ROWS_ABOVE_HEADER]
    }
    best = max(match_counts, key=match_counts.__getitem__)
    return best + 1 if match_counts[best] >= min(2, len(rows[best])) else None


def _has_row_names(rows: Sequence[TextRow], width: int) -> bool:
    full_rows = [row for row in rows if len(row) == width]
    return any(row[-1] for row in full_rows) and len({row[0] for row in full_rows}) == len(full_rows)


def _describe_skipped_rows(rows: dict[int, list[str]], start: int) -> list[str]:
    skipped_rows = [" ".join(row) for index, row in rows.items() if index < start]
    fact = f"Skipped above the table: {format_integer_count(len(skipped_rows), 'row')}"
    return [CellNote(f"{fact}, {format_list(skipped_rows[:2])}.", f"{fact}.")] if skipped_rows else []
