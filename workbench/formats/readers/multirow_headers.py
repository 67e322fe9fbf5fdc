"""Headers of several rows: survey exports, and group names merged across the names below them."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from workbench.formats.readers.header_detection import TextRow, is_period_name
from workbench.table.parsing.columns import is_number_or_date
from workbench.table.parsing.missing_values import is_missing_token

_MAX_HEADER_ROW_COUNT = 4
_MAX_SURVEY_TITLE_ROW_COUNT = 10
# What SurveyMonkey writes below a question that has one column.
_SURVEY_MONKEY_LABELS = ("Response", "Open-Ended Response")
_QUALTRICS_IMPORT_ID = re.compile(r"""\{["']ImportId["']""")
_QUALTRICS_NAME_PAIRS = {("StartDate", "Start Date"), ("ResponseId", "Response ID"), ("V1", "ResponseID")}
_QUESTION_CODE = re.compile(r"Q(ID)?\d[\w.#]*")
_NAME_SEPARATOR = " - "

Rows = Mapping[int, list[str]]


@dataclass(frozen=True)
class MultirowHeader:
    """Column names that are made from the rows `first_index` to `last_index`."""

    names: list[str]
    first_index: int
    last_index: int


def find_survey_header(rows: Rows) -> MultirowHeader | None:
    """Return the header of a Qualtrics or SurveyMonkey export. `rows` holds the non-blank rows by index."""
    for index in list(rows)[:_MAX_SURVEY_TITLE_ROW_COUNT]:
        upper, lower = rows[index], rows.get(index + 1, [])
        if sum(map(bool, upper)) < 2:
            continue
        for last_index in (index + 2, index + 1):
            if any(map(_QUALTRICS_IMPORT_ID.match, rows.get(last_index, ()))):
                return MultirowHeader(upper, index, last_index)
        rows_below = _list_rows_below(rows, index + 1)
        has_known_names = _QUALTRICS_NAME_PAIRS.intersection(zip(upper, lower, strict=False))
        if has_known_names or _is_question_row(upper, lower, rows_below):
            # The legacy export numbers its first columns, and names them in the second row.
            names = [
                label if re.fullmatch(r"V\d+", name) else name for name, label in _pad_rows(upper, lower)
            ]
            return MultirowHeader(names, index, index + 1)
        if _is_survey_monkey_row(lower, rows_below):
            return MultirowHeader(_combine_names(upper, lower), index, index + 1)
        if any(map(is_number_or_date, lower)) and not any(map(is_number_or_date, upper)):
            break
    return None


def find_grouped_header(rows: Rows, header_index: int, may_start_above: bool) -> MultirowHeader | None:
    """Return the header that includes row `header_index`, if one row alone does not name the columns."""
    start_index = header_index - (_MAX_HEADER_ROW_COUNT - 1) * may_start_above
    for first_index in range(start_index, header_index + 1):
        if first_index not in rows or (first_index < header_index and not _is_group_row(rows[first_index])):
            continue
        names, last_index = rows[first_index], first_index
        while last_index + 1 in rows and last_index + 1 - first_index < _MAX_HEADER_ROW_COUNT:
            lower = rows[last_index + 1]
            if not _adds_names(names, lower):
                break
            if last_index >= header_index and not _is_name_row(lower, _list_rows_below(rows, last_index + 1)):
                break
            names, last_index = _combine_names(names, lower), last_index + 1
        is_better = _count_distinct_names(names) > _count_distinct_names(rows[header_index])
        if first_index < last_index >= header_index and is_better:
            return MultirowHeader(names, first_index, last_index)
    return None


def _list_rows_below(rows: Rows, index: int) -> list[list[str]]:
    return [row for row_index, row in rows.items() if row_index > index]


def _pad_rows(upper: TextRow, lower: TextRow) -> list[tuple[str, str]]:
    return list(zip_longest(upper, lower, fillvalue=""))


def _count_distinct_names(row: TextRow) -> int:
    return len(set(row) - {""})


def _is_survey_monkey_row(row: TextRow, rows_below: Sequence[TextRow]) -> bool:
    """Return whether `row` has SurveyMonkey's labels, and they are not values such as a class "Response"."""
    label_indices = [index for index, cell in enumerate(row) if cell in _SURVEY_MONKEY_LABELS]
    recurs = any(
        index < len(other) and other[index] == row[index] for index in label_indices for other in rows_below
    )
    is_typical = len(label_indices) > 1 or not any(row[:1]) or sum(map(bool, row)) == 1
    return bool(label_indices and rows_below) and not recurs and is_typical


def _is_question_row(names: TextRow, row: TextRow, rows_below: Sequence[TextRow]) -> bool:
    """Return whether `row` has, below `names` such as "Q1", sentences that are not among the answers."""
    is_question = []
    for index, (name, cell) in enumerate(zip(names, row, strict=False)):
        if _QUESTION_CODE.fullmatch(name):
            answers = [other[index] for other in rows_below if index < len(other)]
            # Free-text answers are sentences too, so such a column is no evidence.
            if len(set(answers)) < len(answers) / 2:
                is_question.append(" " in cell and cell not in answers)
    return len(is_question) > 1 and all(is_question)


def _is_group_row(row: TextRow) -> bool:
    """Return whether `row` could hold group names, unlike a title or "Exported, 2024-01-31"."""
    filled = [cell for cell in row if cell]
    is_title = len(filled) == 1 and bool(row[0])
    return not is_title and not any(
        cell.endswith(":") or cell.startswith("#") or (is_number_or_date(cell) and not is_period_name(cell))
        for cell in filled
    )


def _adds_names(upper: TextRow, lower: TextRow) -> bool:
    """Return whether `lower` names a column that `upper` leaves unnamed or names like another."""
    counts = Counter(upper)
    # The first column of a pandas index has no name, and is no part of a group.
    return any(label and (counts[name] > 1 or not name) for name, label in _pad_rows(upper, lower)[1:])


def _is_name_row(row: TextRow, rows_below: Sequence[TextRow]) -> bool:
    """Return whether `row`, below a row of names, is unlike the rows of data `rows_below`."""
    evidence_count = recurring_count = 0
    for index, cell in enumerate(row[:100]):
        values = [other[index] for other in rows_below if index < len(other) and other[index]]
        known = [value for value in values if not is_missing_token(value)]
        is_numeric = sum(map(is_number_or_date, known)) > len(known) / 2
        if not cell:
            # A name that is merged downward leaves a blank above a column that has no other.
            evidence_count += len(values) == len(rows_below) > 2
        elif is_missing_token(cell):
            recurring_count += 1
        elif is_numeric:
            is_name = not is_number_or_date(cell) or (
                is_period_name(cell) and sum(map(is_period_name, known)) <= len(known) / 4
            )
            if not is_name:
                return False
            evidence_count += values.count(cell) <= len(values) / 10
        elif cell in values:
            # A check box column holds only its own label.
            recurring_count += len(set(values)) > 1
        else:
            evidence_count += len(set(values)) < len(values) / 2
    return evidence_count >= 2 and evidence_count > 2 * recurring_count


def _combine_names(upper: TextRow, lower: TextRow) -> list[str]:
    """Name each column of a group "group - label". A column that is alone in its group keeps that name."""
    pairs = _pad_rows(upper, lower)
    groups, group = [], ""
    for name, label in pairs:
        groups.append(name or group)
        if name:
            group = name if label else ""
    counts = Counter(groups)
    names = []
    for group, (name, label) in zip(groups, pairs, strict=True):
        if not label or label in _SURVEY_MONKEY_LABELS or (name and counts[group] == 1):
            names.append(name)
        else:
            names.append(_NAME_SEPARATOR.join(filter(None, (group, label))))
    return names
