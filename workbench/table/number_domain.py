"""The set of numbers from which a column's training values come, which decides how its conditions read."""

from enum import StrEnum

import numpy as np

from workbench.base.arrays import BoolArray, FloatArray

# Most real-valued columns are recognized from this many leading values.
_PROBE_LENGTH = 32
# A column whose values are all integers in this range is taken to hold calendar years.
_MIN_YEAR, _MAX_YEAR = 1600, 2400


class NumberDomain(StrEnum):
    """These coarse classes stand in for a minimum and a maximum, which would disclose cell values."""

    REAL = "real"
    INTEGER = "integer"
    NON_NEGATIVE_INTEGER = "non-negative integer"
    BINARY = "binary"
    YEAR = "year"

    @property
    def minimum(self) -> float:
        return 0 if self in (NumberDomain.NON_NEGATIVE_INTEGER, NumberDomain.BINARY) else -np.inf

    @property
    def maximum(self) -> float:
        return 1 if self is NumberDomain.BINARY else np.inf

    def find_outliers(self, values: FloatArray) -> BoolArray:
        """Return a mask of the non-missing `values` that are not in the domain."""
        if self is NumberDomain.REAL:
            return np.zeros(len(values), bool)
        return (np.floor(values) < values) | (values < self.minimum) | (values > self.maximum)


def infer_number_domain(values: FloatArray) -> NumberDomain:
    """Return the narrowest domain that contains all non-missing `values`."""
    if not len(values) or any((np.floor(part) < part).any() for part in (values[:_PROBE_LENGTH], values)):
        return NumberDomain.REAL
    minimum, maximum = np.fmin.reduce(values), np.fmax.reduce(values)
    if minimum >= _MIN_YEAR and maximum <= _MAX_YEAR:
        return NumberDomain.YEAR
    if minimum >= 0:
        return NumberDomain.BINARY if maximum <= 1 else NumberDomain.NON_NEGATIVE_INTEGER
    return NumberDomain.INTEGER
