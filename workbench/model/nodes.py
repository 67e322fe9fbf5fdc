"""The splits of a tree as flat arrays.

Node 0 is the root. Nodes are numbered breadth-first, so a node's children are contiguous, in branch order,
and follow it: ascending index order is top-down, and descending order is bottom-up.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from workbench.base.arrays import Array, FloatArray, IntArray, as_read_only
from workbench.model.split import STOP, Split

LEAF = -1
_FLOAT_FIELDS = ("threshold", "upper", "branch_fraction")


@dataclass(frozen=True, eq=False)
class Nodes:
    """One entry per node, as in Split, except for value_codes and value_branches.

    Those list, node after node, the n_values codes that a nominal test knows, rising, and their branches.
    With has_default_branches, a value for which the split gives STOP takes the node's default_branch.
    """

    column: IntArray  # LEAF at a leaf
    n_children: IntArray
    threshold: FloatArray
    upper: FloatArray
    missing: IntArray
    branch_fraction: FloatArray  # This node's fraction of a row that its parent sends down all branches.
    n_values: IntArray
    value_codes: IntArray
    value_branches: IntArray
    has_default_branches: bool = False

    def __post_init__(self) -> None:
        for name in ARRAY_FIELDS:
            vars(self)[name] = as_read_only(
                vars(self)[name], np.float64 if name in _FLOAT_FIELDS else np.int32
            )

    def __len__(self) -> int:
        return len(self.column)

    @cached_property
    def first_child(self) -> IntArray:
        return as_read_only(compute_offsets(self.n_children) + 1, np.int32)

    @cached_property
    def first_value(self) -> IntArray:
        return as_read_only(compute_offsets(self.n_values), np.int32)

    @cached_property
    def parent(self) -> IntArray:
        """-1 at the root."""
        return as_read_only(np.append(-1, np.repeat(np.arange(len(self)), self.n_children)), np.int32)

    @cached_property
    def levels(self) -> tuple[slice, ...]:
        """The nodes of each depth."""
        levels = [slice(0, 1)]
        while (start := levels[-1].stop) < len(self):
            levels.append(slice(start, int(self.first_child[start - 1] + self.n_children[start - 1])))
        return tuple(levels)

    @cached_property
    def depth(self) -> IntArray:
        sizes = [level.stop - level.start for level in self.levels]
        return as_read_only(np.repeat(np.arange(len(sizes)), sizes), np.int32)

    @cached_property
    def split_columns(self) -> IntArray:
        """The distinct columns that are split on, ascending."""
        return as_read_only(np.flatnonzero(np.bincount(self.column + 1)[1:]), np.int32)

    @cached_property
    def default_branch(self) -> IntArray:
        """Per node, the branch with the largest share (the first in a tie), or STOP if there is no default.

        A nominal split's branch for missing values only is never the default: an unseen value is not missing.
        """
        branches = np.full(len(self), STOP)
        if self.has_default_branches:
            has_values = np.zeros(len(self), bool)
            has_values[np.repeat(self.first_child, self.n_values) + self.value_branches] = True
            children_by_share = np.lexsort((-self.branch_fraction[1:], ~has_values[1:], self.parent[1:])) + 1
            first_children = self.first_child[self.n_children > 0]
            branches[self.n_children > 0] = children_by_share[first_children - 1] - first_children
        return as_read_only(branches, np.int32)

    def route_cells(self, node: int, cells: Array) -> IntArray:
        """Return Split.branches for the node's split, with the default branch in place of STOP."""
        branches = self.get_split(node).assign_branches(cells)
        branches[branches == STOP] = self.default_branch[node]
        return branches

    def get_children(self, node: int) -> range:
        first = int(self.first_child[node])
        return range(first, first + int(self.n_children[node]))

    def get_path(self, node: int) -> list[int]:
        """Return the nodes from the root to `node`, inclusive."""
        path = [node]
        while path[-1] > 0:
            path.append(int(self.parent[path[-1]]))
        return path[::-1]

    def get_split(self, node: int) -> Split:
        """Return the split of the internal node `node`."""
        groups: tuple[tuple[int, ...], ...] = ()
        if n_values := self.n_values.item(node):
            codes: list[list[int]] = [[] for _ in range(self.n_children.item(node))]
            values = slice(first := self.first_value.item(node), first + n_values)
            for code, branch in zip(
                self.value_codes[values].tolist(), self.value_branches[values].tolist(), strict=True
            ):
                codes[branch].append(code)
            groups = tuple(map(tuple, codes))
        threshold, upper = _normalize_nan(self.threshold.item(node)), _normalize_nan(self.upper.item(node))
        return Split(self.column.item(node), groups, threshold, upper, self.missing.item(node))

    def reorder(self, order: Array, n_children: Array) -> "Nodes":
        """Return the nodes listed in `order`. Those with 0 in `n_children` become leaves."""
        is_internal = n_children > 0
        n_values = np.where(is_internal, self.n_values[order], 0)
        values = concatenate_ranges(self.first_value[order], n_values)
        return Nodes(
            column=np.where(is_internal, self.column[order], LEAF),
            n_children=n_children,
            threshold=np.where(is_internal, self.threshold[order], np.nan),
            upper=np.where(is_internal, self.upper[order], np.nan),
            missing=np.where(is_internal, self.missing[order], STOP),
            branch_fraction=np.append(1.0, self.branch_fraction[order[1:]]),
            n_values=n_values,
            value_codes=self.value_codes[values],
            value_branches=self.value_branches[values],
            has_default_branches=self.has_default_branches,
        )

    def with_branch_fractions(self, branch_fraction: FloatArray) -> "Nodes":
        return replace(self, branch_fraction=branch_fraction)


ARRAY_FIELDS = tuple(field.name for field in fields(Nodes) if field.name != "has_default_branches")


def _normalize_nan(value: float) -> float:
    """Replace any NaN by one shared NaN object, so that equal splits compare equal."""
    return Split.threshold if math.isnan(value) else value


def build_nodes(splits: Sequence[Split | None], branch_fractions: Sequence[float] | None = None) -> Nodes:
    """Build nodes from `splits` in breadth-first order, with None for a leaf. Branch fractions default to
    uniform.
    """
    node_splits = [split or Split(LEAF) for split in splits]
    n_children = np.array([split.n_branches if split else 0 for split in splits])
    values = [
        sorted((code, b) for b, group in enumerate(node_split.groups) for code in group)
        for node_split in node_splits
    ]
    pairs = np.array([pair for node_values in values for pair in node_values], np.int32).reshape(-1, 2)
    return Nodes(
        column=np.array([node_split.column for node_split in node_splits]),
        n_children=n_children,
        threshold=np.array([node_split.threshold for node_split in node_splits]),
        upper=np.array([node_split.upper for node_split in node_splits]),
        missing=np.array([node_split.missing for node_split in node_splits]),
        branch_fraction=np.append(1.0, 1 / np.repeat(n_children, n_children))
        if branch_fractions is None
        else np.array(branch_fractions),
        n_values=np.array([len(node_values) for node_values in values]),
        value_codes=pairs[:, 0],
        value_branches=pairs[:, 1],
    )


def concatenate_nodes(node_sets: Sequence[Nodes]) -> Nodes:
    """Several trees' nodes end to end: not a tree until rearranged. The first part sets the routing."""
    arrays = {name: np.concatenate([getattr(nodes, name) for nodes in node_sets]) for name in ARRAY_FIELDS}
    return Nodes(**arrays, has_default_branches=node_sets[0].has_default_branches)


def compute_offsets(lengths: Array) -> Array:
    """Return the start offset of each of consecutive segments with these `lengths`."""
    result: Array = lengths.cumsum() - lengths
    return result


def concatenate_ranges(starts: Array, lengths: Array) -> Array:
    """Concatenate `range(start, start + length)` for each pair of `starts` and `lengths`."""
    result: Array = (starts - compute_offsets(lengths)).repeat(lengths) + np.arange(lengths.sum())
    return result
