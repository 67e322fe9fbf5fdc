"""Table size limits. The limit on classes is in dataset.py."""

from workbench.base.errors import WorkbenchError

MAX_ROWS = 50_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 500_000_000
MAX_LINE_LENGTH = 10_000_000


def check_size(n_rows: int, n_columns: int) -> None:
    for count, limit, unit in (
        (n_columns, MAX_COLUMNS, "columns"),
        (n_rows, MAX_ROWS, "rows"),
        (n_rows * n_columns, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise WorkbenchError(f"The table has more than {limit:,} {unit}, which is the limit.")
