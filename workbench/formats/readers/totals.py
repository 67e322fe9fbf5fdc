"""Distinguish a totals row from a data row by its numbers."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from workbench.base.arrays import BoolArray, FloatArray
from workbench.formats.readers.raw_table import RowBatch
from workbench.table.parsing.missing_values import clean_texts
from workbench.table.parsing.typed import as_text

TOTAL_WORDS = (
    r"(grand |sub-?|sub )?totals?|gesamt(summe|ergebnis)?|(zwischen)?summe|insgesamt|totale?|totaal|合計|合计"
)
_PLAIN_NUMBER = r"^-?[0-9]+(\.[0-9]+)?$"


def is_sum_row(batch: RowBatch, data_mask: BoolArray, index: int, has_label: bool) -> bool:
    """Return whether row `index` has a label or missing values, and holds the sums of the data rows
    above it.
    """
    if not (has_label or _has_missing_value(batch, index)):
        return False
    is_sum = [
        np.count_nonzero(numbers_above) > 3
        and np.isclose(numbers_above.sum(), number, rtol=1e-6)
        and number not in numbers_above
        for number, numbers_above in _iter_numbers_above(batch, data_mask, index)
        if number
    ]
    return bool(sum(is_sum) > len(is_sum) / 2)


def is_typical_row(batch: RowBatch, data_mask: BoolArray, index: int) -> bool:
    """Return whether row `index` is complete, and its numbers can be neither sums nor means of
    those above.
    """
    is_typical = [
        len(numbers_above) > 3
        and number < numbers_above.sum() / 2
        and not np.isclose(number, numbers_above.mean(), atol=0.01)
        for number, numbers_above in _iter_numbers_above(batch, data_mask, index)
    ]
    return bool(is_typical) and all(is_typical) and not _has_missing_value(batch, index)


def _has_missing_value(batch: RowBatch, index: int) -> bool:
    pairs = zip(batch.get_row_texts(index), batch.columns, strict=True)
    return any(not text and column.null_count < len(batch) / 2 for text, column in pairs)


def _iter_numbers_above(
    batch: RowBatch, data_mask: BoolArray, index: int
) -> Iterator[tuple[float, FloatArray]]:
    """Yield each plain number in row `index`, with the numbers above it in its column."""
    above = np.flatnonzero(data_mask[:index])
    for text, column in zip(batch.get_row_texts(index), batch.columns, strict=True):
        if re.fullmatch(_PLAIN_NUMBER, text):
            texts = clean_texts(as_text(column.take(above))).drop_null()
            yield (
                float(text),
                texts.filter(pc.match_substring_regex(texts, _PLAIN_NUMBER)).cast("float64").to_numpy(),
            )
