"""Default branches: where a split sends a missing or unseen value that no training row had at that node."""

from dataclasses import replace

import numpy as np

from workbench.model.split import ALL_BRANCHES, STOP, Split
from workbench.model.tree import Tree
from workbench.table.column import UNSEEN


def enable_default_branches(tree: Tree) -> Tree:
    """Return the tree with the branch of most training weight as each split's default branch."""
    nodes = tree.nodes
    parents = nodes.parent[1:]
    weight_fractions = (
        tree.total_weights[1:] / np.where(tree.total_weights > 0, tree.total_weights, 1)[parents]
    )
    # Default branches are derived from `branch_fraction`, in which the builder ignores missing values.
    fractions = np.where(nodes.missing[parents] == ALL_BRANCHES, nodes.branch_fraction[1:], weight_fractions)
    return replace(
        tree, nodes=replace(nodes, branch_fraction=np.append(1.0, fractions), has_default_branches=True)
    )


def get_missing_routing(tree: Tree, node: int) -> str:
    """Return where the node's split routes a missing value: "branch", "shared" (all branches) or "stop"."""
    missing = int(tree.nodes.missing[node])
    if missing == ALL_BRANCHES:
        return "shared"
    return "stop" if missing == tree.nodes.default_branch[node] == STOP else "branch"


def get_explicit_split(tree: Tree, node: int) -> Split:
    """Return the node's split, with the values that take the default branch listed in that branch.

    For a nominal split they include the code UNSEEN.
    """
    split, default_branch = tree.nodes.get_split(node), int(tree.nodes.default_branch[node])
    if default_branch == STOP:
        return split
    groups = list(split.groups)
    if groups:
        groups[default_branch] = ()
        all_codes = {UNSEEN, *range(len(tree.schema.inputs[split.column].categories))}
        groups[default_branch] = tuple(sorted(all_codes.difference(*groups)))
    missing_branch = default_branch if split.missing == STOP else split.missing
    return replace(split, groups=tuple(groups), missing=missing_branch)
