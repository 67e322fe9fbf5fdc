"""Censored numbers such as <5 and >100, represented by the adjacent float beyond the limit."""

from typing import TypeVar

from workbench.base.arrays import FloatArray

Limits = TypeVar("Limits", float, FloatArray)

BOUND_DIRECTIONS = {"<=": 0, ">=": 0, "≤": 0, "≥": 0, "<": -1, ">": 1}
# Adding |x| * RELATIVE_OFFSET rounds to the adjacent float. SQL and PMML have no nextafter, but can do this.
RELATIVE_OFFSET = 1.2e-16
# The offset for a limit of 0. It is a normal float, because databases differ on subnormal ones.
ABSOLUTE_OFFSET = 1e-300


def offset_limits(limits: Limits, direction: int) -> Limits:
    """Return the values just below (`direction` -1) or just above (1) the finite `limits`."""
    return limits + direction * (abs(limits) * RELATIVE_OFFSET + ABSOLUTE_OFFSET)


def find_exclusive_limit(threshold: float) -> float | None:
    """Return 5 if `threshold` is the value of <5, so that "≤ threshold" can be shown as "< 5"."""
    limit = 0.0 if threshold == -ABSOLUTE_OFFSET else float(f"{threshold:.12g}")
    return limit if limit != threshold and offset_limits(limit, -1) == threshold else None
