"""A split on one column, and the condition of each of its branches."""

import math
from dataclasses import dataclass, fields

import numpy as np

from workbench.base.arrays import Array, BoolArray, IntArray
from workbench.table.column import is_missing

# Routing outcomes other than a single branch.
STOP = -1  # It takes the decision of this node.
ALL_BRANCHES = -2  # It enters every branch, with that branch's fraction of its weight.


@dataclass(frozen=True)
class Condition:
    """Nominal: the value is in `codes`. Otherwise: above < value <= up_to, negated if `outside`.

    None means unbounded, so without bounds every non-missing value matches, or none if `outside`. A missing
    value matches only if `missing`; an unseen category never does.
    """

    column: int
    codes: tuple[int, ...] | None = None
    above: float | None = None
    up_to: float | None = None
    outside: bool = False
    missing: bool = False

    def matches(self, values: Array) -> BoolArray:
        if self.codes is not None:
            satisfied = np.isin(values, self.codes)
        else:
            satisfied = np.ones(len(values), bool)
            if self.above is not None:
                satisfied &= values > self.above
            if self.up_to is not None:
                satisfied &= values <= self.up_to
            satisfied ^= self.outside
        return np.where(is_missing(values), self.missing, satisfied)


@dataclass(frozen=True, eq=False)
class Split:
    """A nominal split has one group of codes per branch; a category in no group stops at the node.

    A numeric split has two branches. The first takes values up to `threshold` or, if `upper` is set, those
    with threshold < value <= upper. A threshold of +inf, like an empty group, reserves a branch for missing
    values. `missing` is a branch index, STOP or ALL_BRANCHES.
    """

    column: int
    groups: tuple[tuple[int, ...], ...] = ()
    threshold: float = math.nan
    upper: float = math.nan
    missing: int = STOP

    def __eq__(self, other: object) -> bool:
        return self._get_key() == other._get_key() if isinstance(other, Split) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._get_key())

    def _get_key(self) -> tuple[object, ...]:
        """Return the field values with None for NaN, which marks an unused bound and is unequal to itself."""
        values = (getattr(self, field.name) for field in fields(self))
        return tuple(None if value != value else value for value in values)

    @property
    def n_branches(self) -> int:
        return len(self.groups) or 2

    def get_condition(self, branch: int) -> Condition:
        missing = self.missing == branch
        if self.groups:
            return Condition(self.column, self.groups[branch], missing=missing)
        if not math.isnan(self.upper):
            return Condition(self.column, None, self.threshold, self.upper, branch == 1, missing)
        if self.threshold == math.inf:
            return Condition(self.column, outside=branch == 1, missing=missing)
        if branch == 0:
            return Condition(self.column, up_to=self.threshold, missing=missing)
        return Condition(self.column, above=self.threshold, missing=missing)

    def assign_branches(self, values: Array) -> IntArray:
        """Return the branch index of each of `values`, or STOP or ALL_BRANCHES."""
        if self.groups:
            # The extra entries at the end serve larger codes and the negative ones.
            size = max(max(group, default=0) for group in self.groups) + 4
            lookup = np.full(size, STOP, np.int32)
            for branch, group in enumerate(self.groups):
                lookup[list(group)] = branch
            branches = lookup[np.minimum(values, size - 1)]
        else:
            branches = np.where(self.get_condition(0).matches(values), 0, 1)
        return np.where(is_missing(values), self.missing, branches).astype(np.int32)
