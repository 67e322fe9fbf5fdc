"""Detect rows inside a table that are not data: blank rows, totals, footnotes and repeated headers."""

import re
from collections.abc import Iterator
from functools import reduce

import numpy as np
import pyarrow.compute as pc

from workbench.base.arrays import BoolArray
from workbench.formats.readers.raw_table import RawTable, RowBatch
from workbench.formats.readers.report_rows import find_report_rows
from workbench.formats.readers.table_region import is_comment
from workbench.formats.readers.totals import TOTAL_WORDS, is_sum_row, is_typical_row
from workbench.table.parsing.columns import is_number_or_date
from workbench.table.parsing.messages import CellNote, quote_text
from workbench.table.parsing.missing_values import is_missing_token, trim_text
from workbench.table.parsing.typed import as_text, is_text

_TOTAL_LABEL = re.compile(rf"({TOTAL_WORDS})\b.{{0,30}}|.{{1,30}} total", re.IGNORECASE)
_SUMMARY_LABEL = re.compile(r"(sum|average|avg|mean|median|count|min|max|all|overall):?", re.IGNORECASE)
_PROSE = re.compile(r"^[(*`©]|: |(\S+ ){3}")
_MAX_FOOTER_ROWS = 12
_MAX_REPORTED_ROWS = 5


def iter_masked_batches(raw_table: RawTable) -> Iterator[tuple[RowBatch, BoolArray]]:
    """Yield each batch with a mask of its data rows, and add a note on the excluded rows to
    `raw_table.notes`.
    """
    detector = _NonDataRowDetector(raw_table)
    batches = raw_table.iter_batches()
    batch = next(batches, None)
    while batch is not None:
        next_batch = next(batches, None)
        yield (
            batch,
            detector.compute_data_mask(batch, next_batch is None)
            if raw_table.may_have_non_data_rows
            else np.ones(len(batch), bool),
        )
        batch = next_batch
    excluded_rows = sorted(detector.excluded_rows)
    for row, reason in excluded_rows[:_MAX_REPORTED_ROWS]:
        # `what` ends with the quoted cells in parentheses, if it has any.
        fact = f"Row {row:,} is left out, as it is"
        raw_table.notes.append(CellNote(f"{fact} {reason}.", f"{fact} {reason.partition(' (')[0]}."))
    if len(excluded_rows) > _MAX_REPORTED_ROWS:
        raw_table.notes.append(
            f"{len(excluded_rows) - _MAX_REPORTED_ROWS:,} more rows like those are left out."
        )


class _NonDataRowDetector:
    def __init__(self, raw_table: RawTable) -> None:
        self._names = raw_table.names
        self.excluded_rows: list[tuple[int, str]] = []
        # Indices of the text and numeric columns, and of the first and last non-empty ones.
        self._text_columns: list[int] = []
        self._numeric_columns: list[int] = []
        self._first_column = self._last_column = -1

    def compute_data_mask(self, batch: RowBatch, is_last_batch: bool) -> BoolArray:
        data_mask = ~_find_blank_rows(batch)
        if not data_mask.any():
            return data_mask
        filled_mask = data_mask.copy()
        is_first_batch = self._first_column < 0
        if is_first_batch:
            self._classify_columns(batch.take(np.flatnonzero(data_mask)[:100]))
        for index in np.flatnonzero(data_mask & self._find_candidates(batch)).tolist():
            self._exclude_row(
                batch, data_mask, index, _classify_inner_row(batch.get_row_texts(index), self._names)
            )
        for index, report_reason in find_report_rows(
            batch, filled_mask, is_first_batch, is_last_batch
        ).items():
            if data_mask[index]:
                self._exclude_row(batch, data_mask, index, report_reason)
        if is_last_batch and data_mask.any():
            self._exclude_appendix(batch, data_mask)
            for index in np.flatnonzero(data_mask)[: -_MAX_FOOTER_ROWS - 1 : -1]:
                reason = self._classify_footer(batch, data_mask, index) if data_mask.sum() > 2 else None
                if not self._exclude_row(batch, data_mask, index, reason):
                    break
        return data_mask

    def _exclude_appendix(self, batch: RowBatch, data_mask: BoolArray) -> None:
        """Exclude a few final rows after a blank row, if they are prose or another table."""
        indices = np.flatnonzero(data_mask)
        section_starts = np.flatnonzero(np.diff(batch.row_numbers[indices]) > 1) + 1
        if not len(section_starts) or len(indices) - section_starts[-1] > min(
            _MAX_FOOTER_ROWS, section_starts[-1]
        ):
            return
        rows = [batch.get_row_texts(index) for index in indices[section_starts[-1] :]]
        prose = self._is_prose(rows[0][self._first_column]) and not any(
            row[self._last_column] for row in rows
        )
        has_type_mismatch = len(rows) > 1 and all(
            _filter_words([row[column] for column in self._numeric_columns]) or self._has_numeric_class(row)
            for row in rows
        )
        if self._last_column > self._first_column and (prose or has_type_mismatch):
            for index, row in zip(indices[section_starts[-1] :], rows, strict=True):
                self._exclude_row(batch, data_mask, index, f"below the table ({quote_text(' '.join(row))})")

    def _has_numeric_class(self, row: list[str]) -> bool:
        return self._last_column in self._text_columns and is_number_or_date(row[self._last_column])

    def _is_prose(self, text: str) -> bool:
        """Return whether `text`, in the first column, cannot be one of that column's values."""
        if not _filter_words([text]):
            return False
        return self._first_column not in self._text_columns or bool(_PROSE.search(text))

    def _exclude_row(self, batch: RowBatch, data_mask: BoolArray, index: int, reason: str | None) -> bool:
        if reason:
            data_mask[index] = False
            self.excluded_rows.append((int(batch.row_numbers[index]), reason))
        return bool(reason)

    def _classify_columns(self, sample: RowBatch) -> None:
        filled = [index for index, values in enumerate(sample.columns) if values.null_count < len(sample)]
        dense_columns = [
            index for index in filled if sample.columns[index].null_count <= len(sample) / 2
        ] or filled
        self._first_column, self._last_column = filled[0], dense_columns[-1]
        for index in filled[:50] + filled[50:][-1:]:
            values = [trim_text(value or "") for value in as_text(sample.columns[index]).to_pylist()]
            n_values = sum(map(is_number_or_date, values))
            if n_values > 0.7 * len(values):
                self._numeric_columns.append(index)
            elif is_text(sample.columns[index]) and sum(map(bool, values)) - n_values > 0.7 * len(values):
                self._text_columns.append(index)

    def _find_candidates(self, batch: RowBatch) -> BoolArray:
        first = batch.columns[self._first_column]
        if not is_text(first):
            return np.zeros(len(batch), bool)
        is_candidate = pc.and_(pc.starts_with(first, "#"), batch.columns[self._last_column].is_null())
        if is_text(last := batch.columns[self._last_column]):
            named = pc.and_(
                pc.equal(first, self._names[self._first_column]),
                pc.equal(last, self._names[self._last_column]),
            )
            is_candidate = pc.or_kleene(is_candidate, named)
        others = [batch.columns[index] for index in self._text_columns if index != self._first_column]
        if others and all(values.null_count for values in others):
            has_no_other_text = reduce(pc.and_, (values.is_null() for values in others))
            # A word like "Total" is a category if it also occurs in a row with other text values.
            rare = pc.invert(pc.is_in(first, first.filter(pc.invert(has_no_other_text))))
            labelled = pc.match_substring_regex(first, TOTAL_WORDS, ignore_case=True)
            is_candidate = pc.or_kleene(is_candidate, pc.and_(labelled, pc.and_(has_no_other_text, rare)))
        mask: BoolArray = pc.fill_null(is_candidate, False).to_numpy(zero_copy_only=False)
        return mask

    def _classify_footer(self, batch: RowBatch, data_mask: BoolArray, index: int) -> str | None:
        values = batch.get_row_texts(index)
        words = _filter_words(values)
        if not words:
            return "a totals row" if is_sum_row(batch, data_mask, index, False) else None
        column = values.index(words[0])
        if pc.sum(pc.equal(pc.utf8_trim_whitespace(as_text(batch.columns[column])), words[0])).as_py() != 1:
            return None
        others = [values[other] for other in self._text_columns if other != column]
        is_unusual_position = bool(others) or column not in self._text_columns
        labelled = bool(_TOTAL_LABEL.fullmatch(words[0]))
        is_label_position = is_unusual_position or (
            column == self._first_column and not is_typical_row(batch, data_mask, index)
        )
        if (labelled and len(words) == 1 and is_label_position) or is_sum_row(
            batch, data_mask, index, labelled
        ):
            return f"a totals row ({quote_text(words[0])})"
        if len(words) == 1 and _SUMMARY_LABEL.fullmatch(words[0]) and is_unusual_position:
            return f"a summary row ({quote_text(words[0])})"
        is_only_value = column == self._first_column < self._last_column and not any(values[column + 1 :])
        return f"a remark ({quote_text(words[0])})" if is_only_value and self._is_prose(words[0]) else None


def _classify_inner_row(values: list[str], names: list[str]) -> str | None:
    filled, words = [value for value in values if value], _filter_words(values)
    if len(filled) > 1 and values == names:
        return "the header again"
    if len(filled) == 1 < len(values) and is_comment(filled[0]):
        return f"a comment ({quote_text(filled[0])})"
    if len(words) == 1 and _TOTAL_LABEL.fullmatch(words[0]):
        return f"a totals row ({quote_text(words[0])})"
    return None


def _find_blank_rows(batch: RowBatch) -> BoolArray:
    indices = np.arange(len(batch))
    for values in batch.columns:
        if is_text(values):
            values = values if len(indices) == len(batch) else values.take(indices)
            blank = pc.fill_null(pc.or_(pc.utf8_is_space(values), pc.equal(values, "\x1a")), True)
        else:
            blank = values.is_null().take(indices)
        indices = indices[blank.to_numpy(zero_copy_only=False)]
        if not len(indices):
            break
    mask = np.zeros(len(batch), bool)
    mask[indices] = True
    return mask


def _filter_words(values: list[str]) -> list[str]:
    return [
        value
        for value in values
        if not is_missing_token(value) and (not is_number_or_date(value) or "rows" in value)
    ]
