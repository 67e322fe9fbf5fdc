"""Detect the rows that structure a report: totals and subtotals, subheadings, and a block of footnotes.

A row with numbers is excluded only if they are the sums of other rows.
"""

import re
from contextlib import suppress
from functools import cached_property
from itertools import compress, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.base.arrays import Array, BoolArray, FloatArray
from workbench.formats.readers.raw_table import RowBatch
from workbench.formats.readers.totals import TOTAL_WORDS
from workbench.table.column import ColumnSchema, ColumnType
from workbench.table.parsing.columns import is_number_or_date, read_column
from workbench.table.parsing.context import ParseContext
from workbench.table.parsing.messages import quote_text
from workbench.table.parsing.missing_values import clean_texts, is_missing_token
from workbench.table.parsing.patterns import get_digit_pattern
from workbench.table.parsing.typed import as_text, is_text
from workbench.table.source import AmbiguousImportError, ImportOptions

_TOTAL_LABEL = rf"(?i)(^|[^a-z])({TOTAL_WORDS}|sum|overall)($|[^a-z])|^all($| )"
# Unlike "Total Recall" or "All Saints", such a label names nothing but a total.
_PLAIN_TOTAL_LABEL = rf"(?i)^({TOTAL_WORDS}):?$|\(total\)$"
_FOOTNOTE_HEADING = (
    r"(?i)^((foot|end|(general|explanatory|technical|table) )?notes?"
    r"|(data )?sources?|key|legend|remarks|definitions|anmerkungen|quellen?)"
    r"(\s*\d*\s*[:.]|$| (to|on|for) )"
)
_DECIMAL_COMMA_NUMBER = r"\d,\d\d?($|[^\d,])"
_MAX_CHECKED_COLUMNS, _MAX_LABEL_COLUMNS = 30, 3
_MAX_CANDIDATE_COUNT = 500
_SAMPLE_ROW_COUNT = 50
# A total may span this many subtotals.
_MAX_NESTED_SECTIONS = 50
_MAX_FOOTNOTE_ROWS = 100
# Smaller sums match too often by chance to count as evidence alone.
_MIN_SPECIFIC_SUM = 50
_LABELLED_TOLERANCE, _UNLABELLED_TOLERANCE = 1e-3, 1e-7


def find_report_rows(batch: RowBatch, data_mask: BoolArray, is_first: bool, is_last: bool) -> dict[int, str]:
    """Return the reason to exclude each such row, by its index in `batch`.

    `is_first` and `is_last` indicate whether `batch` starts and ends the table.
    """
    indices = np.flatnonzero(data_mask)
    if len(indices) < 4 or not (is_first or is_last):
        return {}
    report = _Report(batch if len(indices) == len(batch) else batch.take(indices))
    reasons = report.find_footnotes() if is_last else {}
    if is_first and is_last:
        reasons |= report.find_totals(reasons)
        reasons |= report.find_subheadings(reasons)
    elif is_first:
        reasons |= report.find_leading_total()
    return {int(indices[row]): reason for row, reason in reasons.items()}


class _Report:
    """The non-blank rows of a batch. The labels are in the first column that has values or, if that is
    numeric, in the first text column if its values differ.
    """

    def __init__(self, batch: RowBatch) -> None:
        self._row_count, self._row_numbers = len(batch), batch.row_numbers
        self._columns = [values for values in batch.columns if values.null_count < len(batch)]
        self._columns = self._columns[:_MAX_CHECKED_COLUMNS]
        self._is_numeric = [_is_numeric_column(values) for values in self._columns]
        if self._is_numeric[0] and not all(self._is_numeric):
            text_index = self._is_numeric.index(False)
            sample = self._columns[text_index][:_SAMPLE_ROW_COUNT].drop_null()
            if is_text(sample) and len(sample.unique()) > 0.8 * min(_SAMPLE_ROW_COUNT, self._row_count):
                self._columns.insert(0, self._columns.pop(text_index))
                self._is_numeric.insert(0, self._is_numeric.pop(text_index))
        self._labels = clean_texts(as_text(self._columns[0]))
        self._is_filled = np.array([_find_filled_cells(values) for values in self._columns])
        # Rows that hold nothing but a label.
        self._is_bare = self._is_filled[0] & ~self._is_filled[1:].any(axis=0) & (len(self._columns) > 1)

    def find_footnotes(self) -> dict[int, str]:
        """Return the rows from a heading such as "Notes" on, if none of them has numbers."""
        start = max(3, self._row_count - _MAX_FOOTNOTE_ROWS)
        for heading in (
            np.flatnonzero(_match_texts(self._labels[start:], _FOOTNOTE_HEADING)) + start
        ).tolist():
            filled_counts = self._is_filled[:, heading:].sum(axis=0)
            has_numbers = any(
                is_number_or_date(text or "")
                for values in self._columns[1:]
                for text in as_text(values[heading:]).to_pylist()
            )
            # A footnote's number and its text may stand in two cells.
            max_filled_count = 2 if len(self._columns) > 2 or any(self._is_numeric[1:]) else 1
            is_value = self._get_label(heading) in self._labels[:heading].to_pylist()
            if (
                len(self._columns) > 1
                and filled_counts.max() <= max_filled_count
                and not (has_numbers or is_value)
            ):
                return {
                    row: self._describe(row, "below the table") for row in range(heading, self._row_count)
                }
        return {}

    def find_totals(self, excluded: dict[int, str]) -> dict[int, str]:
        """Return the rows that sum the rows above or below them, or all others."""
        if not any(self._is_numeric):
            return {}
        is_available = ~self._is_bare
        is_available[list(excluded)] = False
        if is_available.sum() < 4:
            return {}
        is_labelled = self._find_total_labels() & is_available
        is_unlabelled = ~self._is_filled[0] & is_available & ~is_labelled
        if is_unlabelled.sum() > min(_MAX_CANDIDATE_COUNT, self._row_count / 3):
            is_unlabelled[:] = False
        if is_labelled.sum() > _MAX_CANDIDATE_COUNT:
            is_labelled[:] = False
        is_total = self._verify_totals(is_labelled | is_unlabelled, is_labelled, is_available)
        if is_total.any():
            # A real row such as "Total Recall" belongs to the sums, so check the others again.
            is_total |= self._verify_totals(is_total, is_labelled, is_available, is_labelled | is_unlabelled)
        for is_candidate in (is_labelled, is_unlabelled):
            # Among many real rows that look like totals, a few match by chance.
            if np.count_nonzero(is_total & is_candidate) <= is_candidate.sum() / 2:
                is_total &= ~is_candidate
        if np.count_nonzero(is_total & is_labelled) > 1:
            # Rounded or suppressed numbers keep some subtotals from matching.
            is_total |= is_labelled & _match_texts(self._labels, _PLAIN_TOTAL_LABEL)
        is_total[0] |= self._has_leading_total(is_available & ~is_total & ~is_labelled)
        detail_rows = np.flatnonzero(is_available & ~is_total)
        for row in detail_rows[[0, -1]].tolist() if len(detail_rows) > 5 else ():
            is_total[row] = self._is_grand_total(row, detail_rows[detail_rows != row])
        return {row: self._describe(row, "a totals row") for row in np.flatnonzero(is_total).tolist()}

    def find_leading_total(self) -> dict[int, str]:
        """Return the first row, if it is the total of a table of which this is only the start."""
        is_total = self._has_leading_total(np.arange(self._row_count) > 0)
        return {0: self._describe(0, "a totals row")} if is_total else {}

    def _has_leading_total(self, is_detail: BoolArray) -> bool:
        """Return whether the first row is labelled "Total", and has about the sums of `is_detail` or more."""
        if is_detail.sum() < 5 or not _match_texts(self._labels[:1], _PLAIN_TOTAL_LABEL)[0]:
            return False
        sums = np.abs(self._numbers[:, is_detail].sum(axis=1))
        is_large = (np.abs(self._numbers[:, 0]) > 0.9 * sums) & (sums > 0)
        return bool(is_large.sum() >= max(1, len(sums) / 3))

    def find_subheadings(self, excluded: dict[int, str]) -> dict[int, str]:
        """Return the rows that have only a label and head a section, unlike a real row with no values."""
        is_detail = ~self._is_bare
        is_detail[list(excluded)] = False
        last_detail_row = np.flatnonzero(is_detail).max(initial=0)
        bare_rows = [
            row for row in np.flatnonzero(self._is_bare[:last_detail_row]).tolist() if row not in excluded
        ]
        if not 0 < len(bare_rows) <= min(_MAX_CANDIDATE_COUNT, is_detail.sum()):
            return {}
        labels = [label or "" for label in self._labels.filter(is_detail).to_pylist()]
        label_patterns = set(map(get_digit_pattern, labels))
        rows = [
            row
            for row in bare_rows
            if get_digit_pattern(label := self._get_label(row)) not in label_patterns
            and not (is_missing_token(label) or (self._is_numeric[0] and is_number_or_date(label)))
        ]
        has_plain_labels = sum(label.isupper() or label.endswith(":") for label in labels) < len(labels) / 10
        follows_blank = np.append(False, np.diff(self._row_numbers) > 1)
        are_blanks_structural = np.count_nonzero(follows_blank & is_detail) <= len(rows) / 2
        # One label in capitals may be an acronym.
        has_capital_headings = sum(self._get_label(row).isupper() for row in rows) > 1
        headings = [
            row
            for row in rows
            if (self._is_numeric[0] and len(self._columns) > 2)
            or (has_plain_labels and self._get_label(row).endswith(":"))
            or (has_plain_labels and has_capital_headings and self._get_label(row).isupper())
            or row - 1 in excluded
            or (follows_blank[row] and are_blanks_structural)
        ]
        if rows and rows[0] == 0 and headings != rows:
            has_sections = len(headings) > len(rows) / 3 or any(
                row > 0 for row in excluded if row < last_detail_row
            )
            if self._are_sections(rows, bare_rows, is_detail, labels):
                headings = rows
            elif has_sections:
                headings = [0, *headings]
        return {row: self._describe(row, "a subheading") for row in headings}

    def _are_sections(
        self, rows: list[int], bare_rows: list[int], is_detail: BoolArray, labels: list[str]
    ) -> bool:
        """Return whether `rows` divide a complete table into sections, and are out of its order of labels."""
        if len(rows) < 2 or rows != bare_rows or len(self._columns) < 3 - any(self._is_numeric[1:]):
            return False
        section_sizes = np.add.reduceat(is_detail.astype(int), rows)
        all_labels = [(label or "").casefold() for label in self._labels.to_pylist()]
        is_in_order = [all_labels[max(row - 1, 0)] <= all_labels[row] <= all_labels[row + 1] for row in rows]
        is_sorted = (
            np.mean([first.casefold() <= second.casefold() for first, second in pairwise(labels)]) > 0.9
        )
        has_missing_values = (~self._is_filled[1:, is_detail]).any(axis=0).mean() > 0.1
        return bool(
            section_sizes.min() >= 2 and not (is_sorted and all(is_in_order)) and not has_missing_values
        )

    @cached_property
    def _numbers(self) -> FloatArray:
        """The numeric columns as a (columns, rows) matrix, with 0 for other cells."""
        has_decimal_commas = any(
            is_text(values) and _match_texts(values[:_SAMPLE_ROW_COUNT], _DECIMAL_COMMA_NUMBER).any()
            for values in compress(self._columns, self._is_numeric)
        )
        options = ImportOptions(percentages="points")
        context = ParseContext(self._row_numbers, options, "," if has_decimal_commas else ".")
        schema = ColumnSchema("", ColumnType.NUMERIC)
        numbers = np.zeros((sum(self._is_numeric), self._row_count))
        for index, values in enumerate(compress(self._columns, self._is_numeric)):
            with suppress(AmbiguousImportError):
                numbers[index] = read_column(schema, pa.chunked_array([values]), context).column.values
        return np.nan_to_num(numbers, posinf=0, neginf=0)

    def _find_total_labels(self) -> BoolArray:
        """Return a mask of the rows with a word like "Total", unless that is a category of a long table."""
        text_indices = [index for index, is_numeric in enumerate(self._is_numeric) if not is_numeric]
        is_labelled = np.zeros(self._row_count, bool)
        for index in dict.fromkeys([0, *text_indices[:_MAX_LABEL_COLUMNS]]):
            if not is_text(values := self._columns[index]):
                continue
            encoded = values.dictionary_encode()
            codes = pc.fill_null(encoded.indices, -1).to_numpy()
            texts = clean_texts(encoded.dictionary)
            is_match = np.append(_match_texts(texts, _TOTAL_LABEL), False)
            if is_match.any() and set(text_indices) - {index}:
                is_complete = self._is_filled[text_indices].all(axis=0) & (codes >= 0)
                recurs = np.bincount(codes[is_complete], minlength=len(is_match)) > 1
                is_match &= ~recurs | np.append(_match_texts(texts, "(?i)sub|zwischen"), False)
            is_labelled |= is_match[codes]
        return is_labelled

    def _verify_totals(
        self,
        is_boundary: BoolArray,
        is_labelled: BoolArray,
        is_available: BoolArray,
        is_candidate: BoolArray | None = None,
    ) -> BoolArray:
        """Return a mask of the candidates that sum the detail rows up to an earlier or a later boundary.

        Without `is_candidate`, the boundaries are the candidates.
        """
        is_total = np.zeros(self._row_count, bool)
        candidates = np.flatnonzero(is_boundary if is_candidate is None else is_candidate & ~is_boundary)
        if not len(candidates):
            return is_total
        details = self._numbers * (is_available & ~is_boundary)
        sums = np.pad(np.cumsum(details, axis=1), ((0, 0), (1, 0)))
        counts = np.pad(np.cumsum(details != 0, axis=1), ((0, 0), (1, 0)))
        boundaries = np.flatnonzero(is_boundary | self._is_bare)
        for row in candidates.tolist():
            position = np.searchsorted(boundaries, row)
            nearby = boundaries[max(0, position - _MAX_NESTED_SECTIONS) : position + _MAX_NESTED_SECTIONS]
            ends = np.concatenate([[0, self._row_count], nearby])
            starts, stops = np.where(ends <= row, ends, row + 1), np.where(ends <= row, row, ends)
            is_total[row] = _matches_sums(
                self._numbers[:, row],
                sums[:, stops] - sums[:, starts],
                counts[:, stops] - counts[:, starts],
                bool(is_labelled[row]),
            )
        return is_total

    def _is_grand_total(self, row: int, other_rows: Array) -> bool:
        """Return whether `row`, with any label or none, holds the sums of `other_rows`."""
        if not self._exceeds_sample(row, other_rows[:_SAMPLE_ROW_COUNT].tolist()):
            return False
        others = self._numbers[:, other_rows]
        counts = np.count_nonzero(others, axis=1)[:, None]
        return _matches_sums(self._numbers[:, row], others.sum(axis=1)[:, None], counts * (counts > 3), False)

    def _exceeds_sample(self, row: int, sample_rows: list[int]) -> bool:
        """Return whether a number of `row` exceeds those of `sample_rows`, without parsing a column."""
        for values in compress(self._columns, self._is_numeric):
            magnitude = _estimate_magnitude(values[row].as_py())
            if all(magnitude > _estimate_magnitude(values[other].as_py()) for other in sample_rows):
                return True
        return False

    def _get_label(self, row: int) -> str:
        return str(self._labels[row].as_py() or "")

    def _describe(self, row: int, reason: str) -> str:
        label = self._get_label(row)
        return f"{reason} ({quote_text(label)})" if label else reason


def _matches_sums(numbers: FloatArray, sums: FloatArray, term_counts: Array, is_labelled: bool) -> bool:
    """Return whether `numbers`, one per column, are one of the (columns, ranges) `sums`, beyond chance.

    Columns of rates and means do not add up, so not all need to match.
    """
    numbers = numbers[:, None]
    tolerance = _LABELLED_TOLERANCE if is_labelled else _UNLABELLED_TOLERANCE
    is_match = (np.abs(sums - numbers) <= tolerance * np.abs(numbers)) & (numbers != 0) & (term_counts > 1)
    match_counts = is_match.sum(axis=0)
    is_specific = (np.abs(numbers) >= _MIN_SPECIFIC_SUM) | (numbers != np.round(numbers))
    specific_counts = (is_match & is_specific).sum(axis=0)
    match_fractions = match_counts / max(1, np.count_nonzero(numbers))
    if is_labelled:
        has_several_terms = (is_match & is_specific & (term_counts > 2)).any(axis=0)
        is_complete = (match_fractions == 1) | ((match_fractions > 0.5) & (term_counts > 3).any(axis=0))
        return bool((is_complete | has_several_terms | (specific_counts > 1)).any())
    has_many_terms = (is_match & is_specific & (term_counts > 4)).any(axis=0)
    has_majority = (match_fractions > 0.5) & (match_counts > 2 - (specific_counts > 0))
    return bool(((specific_counts > 1) | has_majority | (has_many_terms & (match_fractions >= 0.5))).any())


def _estimate_magnitude(cell: str | float | None) -> float:
    """Return the absolute value of `cell`. Of a formatted number such as "$1,234", only the digits count."""
    try:
        return abs(float(cell or 0))
    except ValueError:
        return float("0" + re.sub(r"[^0-9]", "", str(cell)))


def _find_filled_cells(values: pa.Array) -> BoolArray:
    is_filled = (
        pc.fill_null(pc.invert(pc.utf8_is_space(values)), False) if is_text(values) else values.is_valid()
    )
    mask: BoolArray = is_filled.to_numpy(zero_copy_only=False)
    return mask


def _is_numeric_column(values: pa.Array) -> bool:
    if not is_text(values):
        return bool(pa.types.is_floating(values.type))
    texts = [
        text
        for text in clean_texts(values[:_SAMPLE_ROW_COUNT]).drop_null().to_pylist()
        if not is_missing_token(text)
    ]
    return sum(map(is_number_or_date, texts)) > 0.6 * len(texts)


def _match_texts(texts: pa.Array, regex: str) -> BoolArray:
    mask: BoolArray = pc.fill_null(pc.match_substring_regex(texts, regex), False).to_numpy(
        zero_copy_only=False
    )
    return mask
