"""Alignment of two trees by column name, so that they can come from different tables."""

from collections import Counter
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from workbench.model.split import Split
from workbench.model.tree import Tree


class SplitDifference(StrEnum):
    """How the split of a node differs from that of the node at the same position in another tree."""

    NONE = "none"
    BOUNDARY = "boundary"  # The same column, with another threshold or grouping.
    COLUMN = "column"
    NO_SPLIT = "no-split"  # The other node is a leaf.
    NO_NODE = "no-node"  # The other tree has no node at this position.


class AlignedNode(NamedTuple):
    other_node: int | None
    difference: SplitDifference


def align_trees(tree: Tree, other: Tree) -> dict[int, AlignedNode]:
    """Return, for each internal node of `tree`, its counterpart in `other` and how their splits differ.

    The roots correspond. Where both nodes split on one column, so do the branches with most values in common.
    """
    counterparts, alignment = {0: 0}, {}
    for node in np.flatnonzero(tree.nodes.n_children).tolist():
        other_node = counterparts.get(node)
        if other_node is None or not other.nodes.n_children[other_node]:
            difference = SplitDifference.NO_NODE if other_node is None else SplitDifference.NO_SPLIT
        else:
            difference, branch_pairs = _compare_splits(tree, node, other, other_node)
            first_child, other_first_child = tree.nodes.first_child[node], other.nodes.first_child[other_node]
            for branch, other_branch in branch_pairs:
                counterparts[int(first_child + branch)] = int(other_first_child + other_branch)
        alignment[node] = AlignedNode(other_node, difference)
    return alignment


def _compare_splits(
    tree: Tree, node: int, other: Tree, other_node: int
) -> tuple[SplitDifference, list[tuple[int, int]]]:
    """Return how the splits of `node` and `other_node` differ, and the pairs of corresponding branches."""
    split, other_split = tree.nodes.get_split(node), other.nodes.get_split(other_node)
    schema, other_schema = tree.schema.inputs[split.column], other.schema.inputs[other_split.column]
    if (schema.name, schema.column_type) != (other_schema.name, other_schema.column_type):
        return SplitDifference.COLUMN, []
    if not schema.is_nominal:
        bounds, other_bounds = (
            [node_split.threshold, node_split.upper] for node_split in (split, other_split)
        )
        is_same = np.array_equal(bounds, other_bounds, equal_nan=True) and _has_same_missing_branch(
            split, other_split, [(0, 0), (1, 1)]
        )
        # An interval or a split on missing values has other branches than a threshold.
        has_same_form = np.array_equal(np.isfinite(bounds), np.isfinite(other_bounds))
        return SplitDifference.NONE if is_same else SplitDifference.BOUNDARY, [(0, 0), (1, 1)] * has_same_form
    branches, other_branches = (
        _map_categories(split, schema.categories),
        _map_categories(other_split, other_schema.categories),
    )
    overlaps = Counter(
        (branch, other_branches[name]) for name, branch in branches.items() if name in other_branches
    )
    pairs: dict[int, int] = {}
    for (branch, other_branch), _ in overlaps.most_common():
        if branch not in pairs and other_branch not in pairs.values():
            pairs[branch] = other_branch
    is_same = len(overlaps) == len(
        pairs
    ) == split.n_branches == other_split.n_branches and _has_same_missing_branch(
        split, other_split, list(pairs.items())
    )
    return SplitDifference.NONE if is_same else SplitDifference.BOUNDARY, list(pairs.items())


def _map_categories(split: Split, categories: tuple[str, ...]) -> dict[str | None, int]:
    """Return the branch of each category by name. None stands for a branch that has only missing values."""
    branches: dict[str | None, int] = {
        categories[code]: branch for branch, codes in enumerate(split.groups) for code in codes
    }
    if () in split.groups:
        branches[None] = split.groups.index(())
    return branches


def _has_same_missing_branch(split: Split, other_split: Split, pairs: list[tuple[int, int]]) -> bool:
    """A split whose rows had no missing value assigns them no branch, and so does not differ."""
    return min(split.missing, other_split.missing) < 0 or (split.missing, other_split.missing) in pairs
