"""Locate a cost matrix in a grid of cells by its class names."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from workbench.base.errors import WorkbenchError
from workbench.objective.cost_matrix import CostMatrix, parse_cell_formula
from workbench.table.column import Table
from workbench.table.parsing.categories import normalize_spelling
from workbench.table.parsing.context import ParseContext
from workbench.table.parsing.messages import format_list, quote_text
from workbench.table.parsing.missing_values import trim_text
from workbench.table.parsing.numbers import match_number_formats, read_numbers
from workbench.table.parsing.patterns import DigitPatterns
from workbench.table.source import AmbiguousImportError, ImportOptions

_ACTUAL = r"(?:actual(?:ly)?|true|truth|real|observed)"
_PREDICTED = r"(?:predict(?:ed|ion)?|pred|decision|decided?|classified(?: as)?)"
_PREFIX = re.compile(rf"^(?:{_ACTUAL}|{_PREDICTED})[\s:_=]+", re.IGNORECASE)
# Headings of columns that are not decisions.
_ANNOTATION = re.compile(
    r"(?:grand |row )?(?:totals?|sums?)|notes?|comments?|remarks?|descriptions?", re.IGNORECASE
)
_MAX_HEADER_ROWS = 30

TextGrid = list[list[str]]
MatrixEntries = Mapping[tuple[int, ...], str]


class ClassNameIndex:
    """Maps a cell's text to a class index, allowing spelling variants and prefixes as in "predicted good"."""

    def __init__(self, classes: Sequence[str]) -> None:
        self.classes = classes
        self._exact = {name: position for position, name in enumerate(classes)}
        self._normalized: dict[str, int | None] = {}
        for position, name in enumerate(classes):
            self._normalized[_normalize_class_name(name)] = (
                None if _normalize_class_name(name) in self._normalized else position
            )

    def find(self, cell: str) -> int | None:
        # An apostrophe keeps a spreadsheet from running a name as a formula.
        for text in (cell, cell.removeprefix("'"), _PREFIX.sub("", cell)):
            if (
                position := self._exact.get(text, self._normalized.get(_normalize_class_name(text)))
            ) is not None:
                return position
        return None

    def require_index(self, cell: str) -> int:
        if (position := self.find(cell)) is None:
            raise WorkbenchError(
                f"{quote_text(cell)} is not a class. The classes are {format_list(self.classes)}."
            )
        return position

    def resolve_decision(self, cell: str) -> str:
        """Return the class that `cell` names, or else the name of a decision."""
        position = self.find(cell)
        return _PREFIX.sub("", cell.removeprefix("'")) if position is None else self.classes[position]

    def locate_classes(self, cells: Sequence[str], axis_name: str) -> list[int]:
        """Return the position of each class in `cells`.

        `axis_name` is "row" or "column", for error messages.
        """
        position_by_class: dict[int, int] = {}
        for position, cell in enumerate(cells):
            if (class_index := self.find(cell)) is not None and position_by_class.setdefault(
                class_index, position
            ) != position:
                raise WorkbenchError(
                    f"It has more than one {axis_name} for {quote_text(self.classes[class_index])}."
                )
        if absent := [
            name for position, name in enumerate(self.classes) if position not in position_by_class
        ]:
            cell_list = format_list([cell for cell in cells if cell]) or "blank cells"
            raise WorkbenchError(
                f"It has no {axis_name} for the class {format_list(absent)}, only {cell_list}."
            )
        return [position_by_class[position] for position in range(len(self.classes))]

    def count_classes(self, cells: Sequence[str]) -> int:
        return len({self.find(cell) for cell in cells} - {None})


def parse_matrix_grid(
    cells: TextGrid,
    classes: Sequence[str],
    default_decimal_mark: str | None,
    require_names: bool,
    table: Table | None = None,
) -> CostMatrix:
    """Return the costs in `cells`, which may be formulas over the columns of `table`.

    Rows that name none of `classes` are skipped, and so are the columns of the same names.
    """
    rows = [row for row in ([trim_text(cell) for cell in row] for row in cells) if any(row)]
    if not rows:
        raise WorkbenchError("It is empty.")
    names = ClassNameIndex(classes)
    size = len(classes)
    filled = [[cell for cell in row if cell] for row in rows]
    if len(rows) == size and all(len(row) == size for row in filled):
        if require_names:
            raise WorkbenchError(f"Its first row and column must name the classes: {format_list(classes)}.")
        entries: MatrixEntries = dict(np.ndenumerate(np.array(filled, object)))
        return parse_matrix_entries(entries, classes, default_decimal_mark, table=table)
    entries, decisions = _extract_long_entries(rows, names) or _extract_grid_entries(rows, names)
    return parse_matrix_entries(entries, classes, default_decimal_mark, decisions, table)


def parse_matrix_entries(
    entries: MatrixEntries,
    classes: Sequence[str],
    default_decimal_mark: str | None,
    decisions: Sequence[str] = (),
    table: Table | None = None,
) -> CostMatrix:
    """Parse the text of each (actual, decision) entry. A blank entry for deciding the actual class is 0.

    `decisions` defaults to `classes`. With a `table`, an entry may be a formula over its columns.
    """
    decisions = decisions or classes
    positions = list(np.ndindex(len(classes), len(decisions)))
    texts = [entries.get(position, "") for position in positions]
    texts = [
        "0" if classes[a] == decisions[d] and text in ("", "-", "–", "—") else text
        for (a, d), text in zip(positions, texts, strict=True)
    ]

    def describe_entry(index: int) -> str:
        actual, decision = classes[positions[index][0]], decisions[positions[index][1]]
        role = "predicted" if decision in classes else "decision"
        return f"actual {quote_text(actual)}, {role} {quote_text(decision)}"

    patterns = DigitPatterns(pa.chunked_array([pa.array(texts, pa.string())]))
    forms = match_number_formats(patterns)
    try:
        values = read_numbers(
            "", patterns, forms, ParseContext(np.arange(len(texts)), ImportOptions(), default_decimal_mark)
        ).values
    except AmbiguousImportError:
        index = next(
            patterns.get_first_row(pattern) for pattern, form in forms.items() if len(form.decimal_marks) == 2
        )
        raise WorkbenchError(
            f"{quote_text(texts[index])} for {describe_entry(index)} may have a decimal "
            "mark or a thousands separator. "
            "Write it with no thousands separator, or with other than three decimals."
        ) from None
    parsed = (values + 0.0).astype(object)
    for index in np.flatnonzero(~np.isfinite(values)).tolist():
        found = f", not {quote_text(texts[index])}" if texts[index] else ""
        message = f"It needs a number for {describe_entry(index)}{found}."
        if table is None or not texts[index]:
            raise WorkbenchError(message)
        try:
            parsed[index] = parse_cell_formula(texts[index].removeprefix("'"), table)
        except WorkbenchError as error:
            raise WorkbenchError(f"{message} As a formula: {error}") from None
    return CostMatrix.from_array(classes, parsed.reshape(len(classes), -1), decisions=decisions)


def _normalize_class_name(name: str) -> str:
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", normalize_spelling(name.replace("_", " ")))


def _search_keyword(cell: str, keyword: str) -> re.Match[str] | None:
    return re.search(rf"(?<![a-z]){keyword}(?![a-z])", cell, re.IGNORECASE)


def _extract_long_entries(rows: TextGrid, names: ClassNameIndex) -> tuple[MatrixEntries, list[str]] | None:
    """Extract the entries and decisions of a long format, such as "actual, predicted, cost" with a row per
    pair, or return None.
    """
    for header_index, header in enumerate(rows[:20]):
        used = [position for position, cell in enumerate(header) if cell and names.find(cell) is None]
        actual, predicted = (
            [p for p in used if _search_keyword(header[p], keyword)] for keyword in (_ACTUAL, _PREDICTED)
        )
        if len(used) == 3 and len(actual) == len(predicted) == 1 and actual != predicted:
            value_column = next(position for position in used if position not in actual + predicted)
            entries: dict[tuple[int, ...], str] = {}
            decisions: dict[str, int] = {}
            for row in rows[header_index + 1 :]:
                row = row + [""] * len(header)
                decision = decisions.setdefault(names.resolve_decision(row[predicted[0]]), len(decisions))
                pair = names.require_index(row[actual[0]]), decision
                if entries.setdefault(pair, row[value_column]) != row[value_column]:
                    raise WorkbenchError(
                        f"It has two figures for {format_list([row[actual[0]], row[predicted[0]]])}."
                    )
            # A class whose entries are all blank is still a decision, unless all decisions are named.
            has_classes = not decisions.keys().isdisjoint(names.classes)
            return entries, list(dict.fromkeys([*decisions, *(names.classes if has_classes else ())]))
    return None


def _extract_grid_entries(rows: TextGrid, names: ClassNameIndex) -> tuple[MatrixEntries, list[str]]:
    """Return the entries and the decisions of a grid that has the classes as rows or as columns."""
    header_index = _find_header(rows, names)
    header, body = rows[header_index], rows[header_index + 1 :]
    width = max(len(row) for row in [header, *body])
    is_corner_omitted = len(header) == width - 1 and (
        names.find(header[0]) is not None
        or (all(len(row) == width for row in body) and header[0] != "" and not _is_corner(header[0]))
    )
    if is_corner_omitted:
        # R writes no cell in the corner.
        header = ["", *header]
    header_length = len(header)
    header, *body = (row + [""] * (width - len(row)) for row in [header, *body])
    others = [position for position in range(width) if names.find(header[position]) is None]
    label_column = max(
        others,
        key=lambda position: names.count_classes([row[position] for row in body]),
        default=None,
    )
    if label_column is None or not body:
        raise WorkbenchError("Each of its rows must start with the name of an actual class.")
    for line in body:
        if names.find(line[label_column]) is not None and any(line[header_length:]):
            raise WorkbenchError(
                f"The row for {quote_text(line[label_column])} has more cells than the header."
            )
    row_labels = [row[label_column] for row in body]
    top_labels = [
        cell for row in rows[max(0, header_index - 1) : header_index] for cell in row if len(cell) < 20
    ]
    top_labels += [cell for cell in header if names.find(cell) is not None]
    left_labels = [cell for row in body for cell in row[: label_column + 1]]
    has_class_rows, has_class_columns = (
        names.count_classes(labels) == len(names.classes) for labels in (row_labels, header)
    )
    if has_class_rows == has_class_columns:
        is_transposed = has_class_rows and _is_transposed(
            header[label_column], top_labels, left_labels, names
        )
    else:
        # Only a class missing from the rows can be a mistake, so keywords may overrule the columns.
        is_transposed = has_class_columns and (
            not names.count_classes(row_labels)
            or _is_transposed(header[label_column], top_labels, left_labels, names)
        )
    # Left of the labels of a class-by-class grid, other columns are annotations.
    columns = [
        index
        for index in range(width)
        if index > label_column
        or names.find(header[index]) is not None
        or (index < label_column and not has_class_columns)
    ]
    column_labels, cells = [header[i] for i in columns], [[row[i] for i in columns] for row in body]
    if is_transposed:
        transposed = [list(column) for column in zip(*cells, strict=True)]
        return _select_entries(transposed, column_labels, row_labels, names, ("column", "row"))
    return _select_entries(cells, row_labels, column_labels, names, ("row", "column"))


def _find_header(rows: TextGrid, names: ClassNameIndex) -> int:
    """Return the index of the row that names the classes, or else of the row of named decisions."""
    class_counts = [names.count_classes(row) for row in rows[:_MAX_HEADER_ROWS]]
    if not any(class_counts):
        raise WorkbenchError(f"No row of it names the classes, which are {format_list(names.classes)}.")
    best = class_counts.index(max(class_counts))
    # A row that starts with a class and continues with numbers is data, even if classes are numbered.
    first = next(index for index, count in enumerate(class_counts) if count)
    starts_with_class = names.find(next(cell for cell in rows[first] if cell)) is not None
    if max(class_counts) > 1 and not (starts_with_class and _is_number(rows[first][0])):
        return best
    is_data_row = starts_with_class or any(
        _is_number(cell) and names.find(cell) is None for cell in rows[first]
    )
    for index in reversed(range(first if is_data_row else 0)):
        labels = [cell for cell in rows[index] if cell]
        if len(labels) >= 2 and not any(map(_is_number, labels[1:])):
            return index
    return best


def _select_entries(
    cells: TextGrid,
    actual_labels: list[str],
    decision_labels: list[str],
    names: ClassNameIndex,
    axis_names: tuple[str, str],
) -> tuple[MatrixEntries, list[str]]:
    """Return the entries and decisions of `cells`, which is by actual class and decision.

    `axis_names` say what those two are in the file: "row" or "column".
    """
    other_classes = ClassNameIndex(
        [names.resolve_decision(label) for label in actual_labels if label and names.find(label) is None]
    )
    if names.count_classes(decision_labels) and not (set(decision_labels) - set(actual_labels) - {""}):
        # Every column is a row too, so the matrix is square and must be complete.
        names.locate_classes(decision_labels, axis_names[1])
    lines = [cells[position] for position in names.locate_classes(actual_labels, axis_names[0])]
    positions: dict[str, int] = {}
    for position, label in enumerate(decision_labels):
        is_decision = names.find(label) is not None or (
            label != ""
            and other_classes.find(label) is None
            and not _ANNOTATION.fullmatch(label)
            and not _is_prose([line[position] for line in lines])
        )
        if is_decision and positions.setdefault(names.resolve_decision(label), position) != position:
            raise WorkbenchError(f"It has more than one {axis_names[1]} for {quote_text(label)}.")
    if len(positions) < 2 and list(positions) != list(names.classes):
        names.locate_classes(decision_labels, axis_names[1])
    entries: MatrixEntries = {
        (actual, decision): line[position]
        for actual, line in enumerate(lines)
        for decision, position in enumerate(positions.values())
    }
    return entries, list(positions)


def _is_corner(cell: str) -> bool:
    return bool(_search_keyword(cell, _ACTUAL) or _search_keyword(cell, _PREDICTED))


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[\W\d]*\d[\W\d]*", cell))


def _is_prose(cells: list[str]) -> bool:
    """Return whether `cells` have text, none of which can be a number or a formula."""
    texts = [cell for cell in cells if cell]
    return bool(texts) and all(" " in text and not re.search(r"[\d*/+\[(]|^'?[-=]", text) for text in texts)


def _is_transposed(corner: str, top_labels: list[str], left_labels: list[str], names: ClassNameIndex) -> bool:
    """Return whether the labels say that the rows are decisions."""

    def has_keyword(cells: list[str], keyword: str) -> bool:
        return any(
            _search_keyword(cell, keyword)
            for cell in cells
            if _normalize_class_name(cell) not in map(_normalize_class_name, names.classes)
        )

    actual, predicted = _search_keyword(corner, _ACTUAL), _search_keyword(corner, _PREDICTED)
    if actual and predicted:
        return predicted.start() < actual.start()
    if actual or has_keyword(left_labels, _ACTUAL) or has_keyword(top_labels, _PREDICTED):
        return False
    if has_keyword(left_labels, _PREDICTED) or has_keyword(top_labels, _ACTUAL):
        return True
    if predicted:
        raise WorkbenchError(
            f"Its corner says {quote_text(corner)}, which may mean the rows or the columns. "
            'Write "actual \\ predicted" there if the rows are actual classes, else "predicted \\ actual".'
        )
    return False
