"""Conversion of the array-like arguments that scikit-learn accepts to pandas objects and dicts."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_array, column_or_1d

from workbench.base.errors import WorkbenchError


def parse_monotonic_signs(constraints: Any, column_names: list[str]) -> dict[str, int]:
    """Return the parameter `monotonic_cst` by column name. `column_names` are those of X."""
    if constraints is None:
        return {}
    if isinstance(constraints, Mapping | pd.Series):
        pairs = list(constraints.items())
    elif np.shape(constraints) == (len(column_names),):
        pairs = list(zip(column_names, constraints, strict=True))
    else:
        raise WorkbenchError(
            f"monotonic_cst must be a dict by column name, or have one entry for each of the "
            f"{len(column_names)} columns of X."
        )
    for name, sign in pairs:
        if sign not in (-1, 0, 1):
            raise WorkbenchError(f'monotonic_cst must be 1, -1 or 0 for "{name}", not {sign!r}.')
    return {str(name): int(sign) for name, sign in pairs}


def to_frame(data: Any, copy: bool) -> pd.DataFrame:
    """Convert `data` to a DataFrame. With `copy`, later changes to `data` do not affect the result."""
    if isinstance(data, pd.DataFrame):
        return data.copy(deep=False)
    if hasattr(data, "to_pandas"):
        return pd.DataFrame(data.to_pandas())
    array = check_array(
        _preserve_mixed_types(data),
        dtype=None,
        ensure_all_finite=False,
        order="F" if copy else None,
        copy=copy,
    )
    return pd.DataFrame(array, copy=False)


def to_series(values: Any) -> pd.Series:
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    return (
        values
        if isinstance(values, pd.Series)
        else pd.Series(column_or_1d(_preserve_mixed_types(values), warn=True))
    )


def _preserve_mixed_types(data: Any) -> Any:
    """Convert a list that contains text to an object array; numpy would turn its numbers and NaNs
    into text.
    """
    mixed = isinstance(data, list | tuple) and np.asarray(data).dtype.kind == "U"
    return np.array(data, object) if mixed else data
