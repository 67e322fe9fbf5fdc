"""Count columns, which repeat rows, and sampling weights, which set the rows' relative importance."""

import numpy as np

from workbench.base.arrays import FloatArray, IntArray
from workbench.base.errors import WorkbenchError
from workbench.table.column import Role, Table
from workbench.table.limits import MAX_CELLS, MAX_ROWS


def get_role_values(table: Table, role: Role) -> FloatArray | None:
    """Return the validated values of the column with `role`, Role.COUNT or Role.WEIGHT, if there is one."""
    for column in table.get_columns_by_role(role):
        if column.schema.is_nominal:
            raise WorkbenchError(f'The {role} column "{column.name}" must hold numbers.')
        values = column.values
        if len(invalid_rows := np.flatnonzero(~(np.isfinite(values) & (values >= 0)))):
            raise WorkbenchError(
                f'The {role} column "{column.name}" needs a number of 0 or more in '
                f"row {invalid_rows[0] + 1:,}."
            )
        if role is Role.COUNT and len(invalid_rows := np.flatnonzero(values % 1)):
            raise WorkbenchError(
                f'The count column "{column.name}" needs whole numbers, but row {invalid_rows[0] + 1:,} has '
                f"{values[invalid_rows[0]]:g}. If the values are relative, use the column as a weight."
            )
        return values
    return None


def repeat_rows(rows: IntArray, counts: FloatArray, input_count: int) -> IntArray:
    """Repeat each of `rows` by its entry in `counts`, within the size limits for `input_count` columns."""
    max_case_count = min(MAX_ROWS, MAX_CELLS // (input_count + 1))
    if counts.max() > max_case_count or counts.sum() > max_case_count:
        raise WorkbenchError(
            f"The counts add up to more than {max_case_count:,} cases, which is the limit. "
            "Divide them by a common factor, or use the column as a weight."
        )
    return np.repeat(rows, counts.astype(np.intp))


def normalize_sampling_weights(weights: FloatArray) -> FloatArray:
    """Rescale positive `weights` so that they sum to Kish's effective sample size, (Σw)² / Σw².

    A weight of 1 then has the variance of one observation, as significance tests and penalties assume.
    """
    # Rounding to single precision removes the rounding error that depends on the scale of `weights`.
    rounded = np.maximum((weights / weights.max()).astype(np.float32), np.finfo(np.float32).tiny)
    relative_weights: FloatArray = rounded.astype(np.float64)
    relative_weights *= relative_weights.sum() / np.square(relative_weights).sum()
    return relative_weights
