"""Conversion of typed Arrow columns, from Parquet or a workbook."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.table.column import Column, ColumnSchema, ColumnType

_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_MAX_EXACT_INTEGER = 10**15 - 1


def is_text(values: pa.Array | pa.ChunkedArray) -> bool:
    return bool(pa.types.is_string(values.type) or pa.types.is_large_string(values.type))


def has_long_integers(values: pa.ChunkedArray) -> bool:
    """Return whether `values` are whole numbers, such as keys, that a float64 would not keep distinct."""
    if not (
        pa.types.is_integer(values.type) or (pa.types.is_decimal(values.type) and values.type.scale == 0)
    ):
        return False
    return any(abs(bound or 0) > _MAX_EXACT_INTEGER for bound in pc.min_max(values).as_py().values())


def convert_typed_column(name: str, values: pa.ChunkedArray) -> Column | None:
    """Return a numeric or date column, or None for any other Arrow type. A duration becomes seconds."""
    arrow_type = values.type
    if pa.types.is_date(arrow_type):
        values = values.cast(pa.timestamp("s"), safe=False)
    if pa.types.is_timestamp(values.type) or pa.types.is_duration(arrow_type):
        ticks = values.cast(pa.int64()).cast(pa.float64(), safe=False).to_numpy()
        column_schema = ColumnSchema(
            name, ColumnType.NUMERIC if pa.types.is_duration(arrow_type) else ColumnType.DATE
        )
        return Column(column_schema, ticks / _TICKS_PER_SECOND[values.type.unit])
    if pa.types.is_float32(arrow_type) or pa.types.is_decimal(arrow_type):
        # Through text, so that 0.1 stays 0.1.
        values = values.cast(pa.string())
    elif not (pa.types.is_integer(arrow_type) or pa.types.is_floating(arrow_type)):
        return None
    # A copy, so that the table does not keep Arrow's memory pool alive.
    return Column(
        ColumnSchema(name, ColumnType.NUMERIC), np.array(values.cast(pa.float64(), safe=False).to_numpy())
    )


def as_text(values: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Cast `values` to text. Timestamps lose a zero time or fraction, and NaN becomes null."""
    if is_text(values):
        return values
    try:
        texts = values.cast(pa.string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
        nested_values = values.cast(_replace_date_types(values.type)).to_pylist()
        texts = pa.array([None if value is None else str(value) for value in nested_values], pa.string())
        return pa.chunked_array([texts]) if isinstance(values, pa.ChunkedArray) else texts
    if pa.types.is_timestamp(values.type) or pa.types.is_time(values.type):
        return pc.replace_substring_regex(texts, r"( 00:00:00)?(\.0+)?$", "", max_replacements=1)
    if pa.types.is_floating(values.type):
        # Arrow would write an account number as 1.2345678901e+10.
        large = pc.and_(pc.greater_equal(pc.abs(values), 1e9), pc.less(pc.abs(values), 1e16))
        if pc.any(large := pc.and_(large, pc.equal(pc.floor(values), values))).as_py():
            texts = pc.if_else(large, values.cast(pa.int64(), safe=False).cast(pa.string()), texts)
        return pc.if_else(pc.is_nan(values), pa.scalar(None, pa.string()), texts)
    return texts


def _replace_date_types(arrow_type: pa.DataType) -> pa.DataType:
    """Replace the dates nested in `arrow_type` by text, since Python's datetime ends with the year 9999."""
    if pa.types.is_struct(arrow_type):
        return pa.struct([field.with_type(_replace_date_types(field.type)) for field in arrow_type])
    if pa.types.is_map(arrow_type):
        return pa.map_(_replace_date_types(arrow_type.key_type), _replace_date_types(arrow_type.item_type))
    if isinstance(arrow_type, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        return pa.large_list(_replace_date_types(arrow_type.value_type))
    return pa.string() if pa.types.is_timestamp(arrow_type) or pa.types.is_date(arrow_type) else arrow_type
