"""Listwise deletion of rows with a missing value."""

from dataclasses import replace

import numpy as np

from workbench.base.errors import WorkbenchError
from workbench.learning.strategy import MissingRouting, MissingStrategy
from workbench.learning.task import Task
from workbench.table.column import is_missing


def _drop_incomplete_rows(task: Task) -> Task:
    is_incomplete = np.zeros(len(task.rows), bool)
    sparsest_column, max_missing_count = "", 0
    for column_schema, values in zip(task.dataset.schema.inputs, task.dataset.features, strict=True):
        missing_mask = is_missing(values[task.rows])
        missing_count = int(np.count_nonzero(missing_mask))
        # An entirely missing column is never split on, so it excludes no rows.
        if missing_count < len(missing_mask):
            is_incomplete |= missing_mask
            if missing_count > max_missing_count:
                sparsest_column, max_missing_count = column_schema.name, missing_count
    if is_incomplete.all():
        raise WorkbenchError(
            "Every row has a missing cell, "
            f'so dropping them leaves nothing ("{sparsest_column}" has the most). '
            "Choose another way to treat missing values, or ignore some columns."
        )
    if not is_incomplete.any():
        return task
    note = f"Rows dropped because a cell is missing: {is_incomplete.sum():,} of {len(is_incomplete):,}."
    return replace(task.select_rows(~is_incomplete), notes=(*task.notes, note))


STRATEGY = MissingStrategy(
    key="drop",
    label="Drop the row",
    help="Learn only from complete rows. A new row with a gap is decided where it stops.",
    position=10,
    routing=MissingRouting.SEPARATE_CATEGORY,
    prepare=_drop_incomplete_rows,
)
