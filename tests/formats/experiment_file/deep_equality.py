"""Recursive comparison of saved values, independent of the serializer."""

import dataclasses
import enum
import math

import numpy as np


def iter_nested_values(value, path="experiment"):
    """Yield (path, value) for `value` and everything nested in it."""
    yield path, value
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, dict | tuple | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from iter_nested_values(item, f"{path}.{key}")


def assert_deep_equal(first, second):
    for (path, one), (other_path, other) in zip(
        iter_nested_values(first), iter_nested_values(second), strict=True
    ):
        assert path == other_path
        if isinstance(one, np.ndarray):
            assert (one.dtype, one.shape, one.tobytes()) == (other.dtype, other.shape, other.tobytes()), path
        elif isinstance(one, float) and math.isnan(one):
            assert math.isnan(other), path
        elif dataclasses.is_dataclass(one) or isinstance(one, dict | tuple | list | enum.Enum | bool):
            assert type(one) is type(other), path
            assert not isinstance(one, enum.Enum | bool) or one == other, path
        else:
            assert one == other, path
