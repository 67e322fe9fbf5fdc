"""Heuristics that distinguish header, unit and remark rows from data rows."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from workbench.table.parsing.columns import is_number_or_date
from workbench.table.parsing.dates import match_date_format
from workbench.table.parsing.messages import format_list
from workbench.table.parsing.missing_values import is_missing_token
from workbench.table.parsing.patterns import get_digit_pattern
from workbench.table.source import AmbiguousImportError

MAX_ROWS_ABOVE_HEADER = 100
# This many columns are enough to tell a header from a row.
_MAX_SAMPLED_COLUMNS = 100
# A row that is less probable than this as data is classified as names or units.
_MIN_DATA_PROBABILITY = 0.01
_TARGET_NAMES = {"class", "label", "target", "outcome", "result", "decision", "category", "type"}
_OPPOSITES = ({"yes", "no"}, {"true", "false"}, {"good", "bad"}, {"male", "female"}, {"high", "low"})

_PERIOD_NAME = re.compile(r"(1[89]|2[01])\d\d(\s?[-/–]\s?(\d\d|\d{4}))?")
# Typical names of the column that labels the rows, beside columns that are named by years.
_LABEL_NAME = re.compile(
    r"(?i)(.*[\W_])?(name|country|region|state|county|district|city|area|entity|item|product|category|id|code)"
)

TextRow = Sequence[str]


def is_period_name(text: str) -> bool:
    """Return whether `text` is a year, or a range such as 2019-20 or 2015/2019."""
    return bool(_PERIOD_NAME.fullmatch(text))


class HeaderDetector:
    """Column statistics of a table's first rows, against which single rows are classified."""

    def __init__(self, rows: Sequence[TextRow]) -> None:
        sample_rows = rows[len(rows) // 3 :]
        self.column_count = Counter(len(row) for row in sample_rows).most_common(1)[0][0]
        self._rows = rows
        self._category_counts: dict[int, Counter[str]] = {}
        self._pattern_counts: dict[int, Counter[str]] = {}
        for index in range(min(self.column_count, _MAX_SAMPLED_COLUMNS)):
            cells = [
                row[index] for row in sample_rows if index < len(row) and not is_missing_token(row[index])
            ]
            if sum(map(is_number_or_date, cells)) > len(cells) / 2:
                self._pattern_counts[index] = Counter(
                    get_digit_pattern(row[index]) for row in rows if index < len(row)
                )
            elif cells:
                self._category_counts[index] = Counter(
                    row[index] for row in rows if index < len(row) and row[index]
                )
        self._median_filled_count = sorted(_count_filled(row) for row in sample_rows)[len(sample_rows) // 2]

    def find_header(self, rows: dict[int, list[str]]) -> int:
        """Return the index of the first row of names above the data that is about as full as any, or -1."""
        header_scores: dict[int, float] = {}
        for index, row in list(rows.items())[:MAX_ROWS_ABOVE_HEADER]:
            if self.is_remark(row):
                continue
            is_data = self._is_data(row) if self._pattern_counts else self._is_text_data(row)
            if is_data is None and not header_scores:
                raise AmbiguousImportError(
                    f"Row {index + 1} may hold the column names, or be a row of data: {format_list(row)}.",
                    "header_row",
                )
            if not is_data:
                header_scores[index] = _score_header(row)
            elif not self._pattern_counts or (
                _count_filled(row) >= self._median_filled_count
                and not (self.column_count <= 2 and self._has_names_below(rows, index))
            ):
                break
        min_score = 0.75 * max(header_scores.values(), default=0)
        candidates = [index for index, count in header_scores.items() if count > min_score]
        for index, next_index in pairwise(candidates):
            row = rows[index]
            is_preamble = index + 1 not in rows or row[0].startswith("#") or any(map(is_number_or_date, row))
            names = self._count_words(rows[next_index]) or self._is_outlier(rows[next_index])
            if next_index == index + 1 and self._has_period_names(row):
                # Below years, a cell such as "about 12" is an unparsed value, not a name.
                names = names and not any(map(str.isdigit, "".join(rows[next_index][1:])))
            if not (is_preamble and names and _count_filled(rows[next_index]) >= _count_filled(row)):
                return index
        return candidates[-1] if candidates else -1

    def _has_names_below(self, rows: dict[int, list[str]], index: int) -> bool:
        """Return whether row `index`, such as "Year, 2024", is followed by a blank row and a header."""
        blank_index = next(
            (later_index for later_index in range(index, index + 10) if later_index not in rows), None
        )
        below = rows.get(blank_index + 1) if blank_index else None
        return bool(below and _count_filled(below) == self.column_count and self._count_words(below))

    def is_remark(self, row: TextRow) -> bool:
        if row[0].startswith(("#", "//", "%")) and len(row) != self.column_count:
            return True
        if row[0].startswith("# ") and _count_filled(row) < self._median_filled_count:
            return True
        is_single_value = (
            _count_filled(row) == 1
            and self._median_filled_count > 1
            and (bool(row[0]) or self._median_filled_count > 2)
        )
        return is_single_value and not (
            len(row) == self.column_count and any(self._find_recurring_values(row).values())
        )

    def is_plausible_text_data(self, row: TextRow) -> bool:
        """Return whether the table has only text, and so few rows that the new values in `row` could
        be data.
        """
        return (
            not self._pattern_counts
            and row[-1].lower() not in _TARGET_NAMES
            and self._estimate_novelty_probability(row) > 0.1
        )

    def is_units_row(self, row: TextRow) -> bool:
        if all(re.fullmatch(r"[-=:+ ]{3,}|", cell) for cell in row):
            return True
        cells = [row[index] for index in self._pattern_counts if index < len(row) and row[index]]
        texts = {index: row[index] for index in self._category_counts if index < len(row) and row[index]}
        if not cells or any(map(is_number_or_date, cells)):
            return False
        if any(text in self._category_counts[index] for index, text in texts.items()):
            return False
        if all(map(is_missing_token, cells)):
            return not texts and bool(self._category_counts) and set(cells) == {"-"}
        if self._is_outlier(row, own_count=0):
            return True
        return len(cells) > 1 or all(text[0] in "([" or is_missing_token(text) for text in texts.values())

    def _count_words(self, row: TextRow) -> int:
        """Count the values in `row` that are text where other rows have numbers or dates, and not
        that text.
        """
        copy_count = self._rows.count(row)
        cells = [(counts, row[index]) for index, counts in self._pattern_counts.items() if index < len(row)]
        return sum(
            not is_missing_token(cell)
            and not is_number_or_date(cell)
            and counts[get_digit_pattern(cell)] <= copy_count
            for counts, cell in cells
        )

    def _is_outlier(self, row: TextRow, own_count: int = 1) -> bool:
        """Return whether `row` has no known category, and improbably many new values.

        `own_count` is 1 if `row` is in the sample.
        """
        repeating = [index for index, counts in self._category_counts.items() if _has_repeats(counts)]
        cells = [
            (self._category_counts[index], row[index])
            for index in repeating
            if index < len(row) and row[index]
        ]
        if not cells or any(counts[cell] > own_count for counts, cell in cells):
            return False
        cells += [
            (counts, get_digit_pattern(row[index]))
            for index, counts in self._pattern_counts.items()
            if index < len(row)
        ]
        probabilities = [
            _estimate_unseen_probability(counts, own_count)
            for counts, cell in cells
            if counts[cell] <= own_count
        ]
        return (
            len(probabilities) >= max(2, len(cells) / 2) and math.prod(probabilities) < _MIN_DATA_PROBABILITY
        )

    def _find_recurring_values(self, row: TextRow) -> dict[int, bool]:
        """Return, by column index, whether another row has the same text as `row`, or a similar one."""
        own_count = self._count_own_occurrences(row)
        return {
            index: counts[row[index]] > own_count or _has_similar_value(row[index], counts)
            for index, counts in self._category_counts.items()
            if index < len(row) and row[index]
        }

    def _count_own_occurrences(self, row: TextRow) -> int:
        """Count the occurrences of `row` to discount, so that a repeated header is not taken for data."""
        copy_count = self._rows.count(row)
        return (
            copy_count
            if copy_count <= 1 or self._count_words(row) or copy_count < len(self._rows) / 20
            else 1
        )

    def _estimate_novelty_probability(self, row: TextRow) -> float:
        """Estimate the probability that a data row has as many unique values as `row`."""
        new = (
            self._category_counts[index]
            for index, recurs in self._find_recurring_values(row).items()
            if not recurs
        )
        return math.prod(_estimate_unseen_probability(counts, 1) for counts in new)

    def _is_text_data(self, row: TextRow) -> bool | None:
        """Return whether `row` is data, in a table that has only text, or None if that is ambiguous."""
        recurring = self._find_recurring_values(row)
        if not any(recurring.values()):
            return False
        # Names may be values too, as in "milk, bread, class".
        last = max(recurring)
        if not recurring[last] and row[last].lower() in _TARGET_NAMES:
            return False
        evidence = [
            recurs
            for index, recurs in recurring.items()
            if recurs or _has_repeats(self._category_counts[index])
        ]
        if sum(evidence) > len(evidence) / 2 and recurring[last]:
            return True
        probability = self._estimate_novelty_probability(row)
        if probability < _MIN_DATA_PROBABILITY and sum(evidence) <= len(evidence) / 3:
            return False
        return True if probability > 0.1 and sum(evidence) >= len(evidence) / 2 else None

    def _has_period_names(self, row: TextRow) -> bool:
        """Return whether `row` has years or dates above columns that hold other numbers."""
        indices = [
            index for index in self._pattern_counts if index < len(row) and is_number_or_date(row[index])
        ]
        if not indices or len({row[index] for index in indices}) < len(indices):
            return False
        has_label_name = any(
            _LABEL_NAME.fullmatch(row[index])
            and not any(map(_LABEL_NAME.fullmatch, counts.keys() - {row[index]}))
            for index, counts in self._category_counts.items()
            if index < len(row)
        )
        outlier_count = 0
        for index in indices:
            values = [
                other[index]
                for other in self._rows
                if other is not row and index < len(other) and is_number_or_date(other[index])
            ]
            is_period = is_period_name if is_period_name(row[index]) else _is_date
            if not is_period(row[index]) or sum(map(is_period, values)) > len(values) / 4:
                return False
            outlier_count += len(values) > 3 and _is_unlike_values(row[index], values)
        return has_label_name or outlier_count > 0 or len(indices) > 2

    def _is_data(self, row: TextRow) -> bool:
        values = [
            row[index]
            for index in sorted(self._pattern_counts)
            if index < len(row) and is_number_or_date(row[index])
        ]
        n_words = self._count_words(row)
        own_count = self._count_own_occurrences(row)
        is_known = [
            counts[row[index]] > own_count
            for index, counts in self._category_counts.items()
            if _has_repeats(counts) and index < len(row) and row[index]
        ]
        # Names may well be values too, as in "a, b, class", but hardly many of them and the last.
        evidence = bool(values) or (sum(is_known) > 3 and is_known[-1])
        if sum(is_known) > len(is_known) * (0.5 if evidence else 0.9) and n_words <= len(values):
            return True
        if len(row) > 2 and list(row) == [str(index) for index in range(len(row))]:
            return False
        if self._is_outlier(row) or (not any(is_known) and self._has_period_names(row)):
            return False
        numbered = not any(is_known) and _is_numeric_header(values, bool(is_known))
        return bool(values) and not n_words and not numbered


def _is_date(text: str) -> bool:
    return match_date_format(get_digit_pattern(text)) is not None


def _is_unlike_values(period: str, values: Sequence[str]) -> bool:
    """Return whether `period` has another form than `values`, or another magnitude than most."""
    if not period.isdecimal():
        return True
    integers = [int(value) for value in values if re.fullmatch(r"-?[0-9]{1,15}", value)]
    if len(integers) < len(values) / 2:
        return all(get_digit_pattern(value) != "9999" for value in values)
    return sum(int(period) / 2 < integer < 2 * int(period) for integer in integers) < len(integers) / 10


def _is_numeric_header(values: list[str], has_text_name: bool) -> bool:
    """Return whether `values` are column names, as in "country, 2022, 2023", "0, 1, class" or wavelengths."""
    if len(values) < 2 or not all(re.fullmatch(r"[0-9]+(\.[0-9]+)?", value) for value in values):
        return False
    numbers = [float(value) for value in values]
    steps = {current - previous for previous, current in pairwise(numbers)}
    if min(steps) <= 0:
        return False
    if numbers[0] >= 1900 and numbers[-1] <= 2100:
        return all(number.is_integer() for number in numbers)
    return has_text_name and (
        len(numbers) > 4 or (len(steps) == 1 and (len(numbers) > 2 or numbers == [0, 1]))
    )


def _has_repeats(counts: Counter[str]) -> bool:
    return len(counts) < 0.75 * counts.total()


def _estimate_unseen_probability(counts: Counter[str], own_count: int) -> float:
    """Return the Good-Turing probability of an unseen value. `own_count` is 1 if `counts` includes that
    value.
    """
    return (list(counts.values()).count(1) + 1 - own_count) / counts.total()


def _has_similar_value(word: str, counts: Counter[str]) -> bool:
    """Return whether `counts` has a value related to `word`: "no" for "yes", or "A12" and "A14" for "A11"."""
    others = [other for other in counts if other != word]
    if any({word.lower(), other.lower()} in _OPPOSITES for other in others):
        return True
    return len(others) > 1 and all(get_digit_pattern(other) == get_digit_pattern(word) for other in others)


def _count_filled(row: TextRow) -> int:
    return sum(map(bool, row))


def _score_header(row: TextRow) -> float:
    """Count the names in `row`. Repeats, as in a row of group names, count half; an index column may be
    unnamed.
    """
    return (len(set(row) - {""}) + _count_filled(row)) / 2 + (not row[0] and all(row[1:]))
