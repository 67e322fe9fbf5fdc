"""Missing and unseen cells in a scored or test table, over the columns that the model splits on."""

from collections import Counter
from collections.abc import Callable, Iterable

import numpy as np

from workbench.base.arrays import Array
from workbench.base.errors import WorkbenchError
from workbench.table.column import UNSEEN, ColumnSchema, is_missing
from workbench.table.dataset import Dataset
from workbench.table.parsing.messages import format_integer_count, format_list, quote_text

# Fewer rows never raise EmptyColumnError, so that single cases with a missing value can be scored.
_MIN_CHECKED_ROW_COUNT = 5
_SIGNIFICANCE_LEVEL = 1e-4
# For a copy without rows in format version 1, which stores no missing rates.
_ASSUMED_MISSING_RATE = 0.5


class EmptyColumnError(WorkbenchError):
    """Split columns have no value in any row. Each front end appends the option that allows it."""


class CellCounts:
    """Counts of missing and unseen cells by column name, summed over blocks of rows."""

    def __init__(self) -> None:
        self.missing: Counter[str] = Counter()
        self.unseen: Counter[str] = Counter()

    def add_values(self, column_schema: ColumnSchema, values: Array) -> None:
        """Count `values`, coded by `column_schema`. A column is listed only once its count is positive."""
        if missing_count := int(np.count_nonzero(is_missing(values))):
            self.missing[column_schema.name] += missing_count
        if column_schema.is_nominal and (unseen_count := int(np.count_nonzero(values == UNSEEN))):
            self.unseen[column_schema.name] += unseen_count

    def format_notes(self, unseen_examples: dict[str, str] | None = None) -> list[str]:
        """Return one sentence per count. unseen_examples gives, by column name, a cell to quote."""
        notes = [
            f"{quote_text(name)} has {format_integer_count(n, 'missing cell')}."
            for name, n in self.missing.items()
        ]
        for name, count in self.unseen.items():
            example = f", such as {unseen_examples[name]}" if unseen_examples else ""
            notes.append(
                f"{quote_text(name)} has {format_integer_count(count, 'cell')} with a value "
                f"unknown to the model{example}."
            )
        return notes

    def check_empty_columns(self, row_count: int, get_training_rates: Callable[[], dict[str, float]]) -> None:
        """Raise EmptyColumnError for columns in which row_count missing cells are improbable in training."""
        empty_names = [name for name, count in self.missing.items() if count == row_count]
        if row_count < _MIN_CHECKED_ROW_COUNT or not empty_names:
            return
        rates = get_training_rates()
        improbable_names = [
            name
            for name in empty_names
            if rates.get(name, _ASSUMED_MISSING_RATE) ** row_count < _SIGNIFICANCE_LEVEL
        ]
        if improbable_names:
            noun, verb = ("column", "is") if len(improbable_names) == 1 else ("columns", "are")
            raise EmptyColumnError(
                f"The model needs the {noun} {format_list(improbable_names)}, "
                f"which {verb} empty in all {row_count:,} rows."
            )


def estimate_missing_rates(dataset: Dataset, columns: Iterable[int]) -> dict[str, float]:
    """Return, by name, the fraction of missing cells in each of `columns`, with Laplace smoothing."""
    return {
        dataset.schema.inputs[column].name: (int(is_missing(dataset.features[column]).sum()) + 1)
        / (dataset.n_rows + 2)
        for column in columns
    }
