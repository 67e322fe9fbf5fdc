"""Conversion of pandas Series to columns, by dtype and without parsing text."""

from decimal import Decimal

import numpy as np
import pandas as pd
from pandas.api import types

from workbench.table.column import MISSING, Column, ColumnSchema, ColumnType


def format_category(value: object) -> str:
    """Return the category name of `value`. 1 and 1.0 agree, because pandas casts integers to float beside a
    NaN.
    """
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def make_nominal_column(name: str, series: pd.Series) -> Column:
    """Convert `series` to a nominal column.

    Categories are sorted, except that a categorical keeps its order.
    """
    ordered = False
    if isinstance(series.dtype, pd.CategoricalDtype):
        codes, uniques = series.cat.codes.to_numpy(), series.cat.categories
        ordered = bool(series.cat.ordered)
        texts = [format_category(value) for value in uniques]
        categories = list(dict.fromkeys(texts))
    else:
        codes, uniques = series.array.factorize()
        texts = [format_category(value) for value in uniques.tolist()]
        categories = sorted(set(texts), key=Decimal if series.dtype.kind in "iuf" else None)
    code_by_category = {value: code for code, value in enumerate(categories)}
    lookup = np.array([*(code_by_category[text] for text in texts), MISSING], np.int32)
    return Column(ColumnSchema(name, ColumnType.NOMINAL, tuple(categories), ordered), lookup.take(codes))


def convert_series(name: str, series: pd.Series) -> Column:
    if series.dtype == object:
        series = series.infer_objects()
        inferred_dtype = types.infer_dtype(series)
        if inferred_dtype in ("decimal", "integer", "floating", "mixed-integer-float"):
            series = pd.to_numeric(series)
        elif inferred_dtype in ("date", "datetime"):
            # Cells with different UTC offsets have no common dtype until they are converted.
            series = pd.to_datetime(series, utc=True)
    if series.dtype.kind == "m":
        series = series.dt.total_seconds()
    if series.dtype.kind == "M":
        index = pd.DatetimeIndex(series)
        timestamps = (index if index.tz is None else index.tz_convert(None)).to_numpy()
        return Column(
            ColumnSchema(name, ColumnType.DATE), (timestamps - np.datetime64(0, "s")) / np.timedelta64(1, "s")
        )
    if types.is_any_real_numeric_dtype(series.dtype):
        return Column(ColumnSchema(name, ColumnType.NUMERIC), series.to_numpy(np.float64))
    return make_nominal_column(name, series)
