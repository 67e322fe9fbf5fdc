"""Mapping of nodes between two trees on the same columns, after pruning, an edit or a refit."""

from collections.abc import Iterable
from dataclasses import replace

from workbench.model.split import Condition
from workbench.model.tree import Tree


def get_branch_conditions(tree: Tree, node: int) -> list[Condition]:
    if not tree.nodes.n_children[node]:
        return []
    split = tree.nodes.get_split(node)
    return [split.get_condition(branch) for branch in range(split.n_branches)]


def map_children(tree: Tree, node: int, other: Tree, other_node: int) -> dict[int, int]:
    """Map each child of `node` to the child of `other_node` that takes the same non-missing values."""
    if tree.nodes.column[node] != other.nodes.column[other_node]:
        return {}
    other_children = dict(
        zip(_get_non_missing_conditions(other, other_node), other.nodes.get_children(other_node), strict=True)
    )
    children = zip(_get_non_missing_conditions(tree, node), tree.nodes.get_children(node), strict=True)
    return {child: other_children[condition] for condition, child in children if condition in other_children}


def map_nodes(tree: Tree, other: Tree, nodes: Iterable[int]) -> dict[int, int]:
    """Map `nodes` and their ancestors to their indices in `other`, omitting those that it lacks."""
    mapping = {0: 0}
    if tree.schema.inputs != other.schema.inputs:
        return mapping
    ancestors: set[int] = set()
    for node in nodes:
        while node > 0 and (node := int(tree.nodes.parent[node])) not in ancestors:
            ancestors.add(node)
    for node in sorted(ancestors):
        if node in mapping:
            mapping |= map_children(tree, node, other, mapping[node])
    return mapping


def map_nearest_node(tree: Tree, other: Tree, node: int) -> int:
    """Return the index in `other` of `node`, or of its deepest ancestor that both trees have."""
    mapping = map_nodes(tree, other, [node])
    return next(mapping[ancestor] for ancestor in reversed(tree.nodes.get_path(node)) if ancestor in mapping)


def _get_non_missing_conditions(tree: Tree, node: int) -> list[Condition]:
    return [replace(condition, missing=False) for condition in get_branch_conditions(tree, node)]
