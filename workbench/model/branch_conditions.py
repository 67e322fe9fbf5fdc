"""The conditions of a tree's branches, restricted to the values that can reach them."""

from collections.abc import Callable
from dataclasses import replace

from workbench.model.nodes import Nodes
from workbench.model.split import Condition, Split


class BranchConditions:
    """Computes conditions lazily, one split at a time, and caches them. `get_split` overrides the splits."""

    def __init__(self, nodes: Nodes, get_split: Callable[[int], Split] | None = None) -> None:
        self._nodes, self._get_split = nodes, get_split or nodes.get_split
        self._conditions: dict[int, Condition] = {}
        self._nodes_without_missing: set[int] = set()

    def get_condition(self, node: int) -> Condition:
        """Return the condition of the branch into `node`, which must not be the root.

        It omits the categories, and the missing value, that an ancestor's split routes elsewhere.
        """
        pending: list[tuple[int, int]] = []
        branch = node
        while branch and branch not in self._conditions:
            parent = self._nodes.parent.item(branch)
            branch = self._find_restricting_branch(parent)
            pending.append((parent, branch))
        for parent, branch in reversed(pending):
            self._add_split(parent, branch)
        return self._conditions[node]

    def _find_restricting_branch(self, node: int) -> int:
        """Return the deepest of `node` and its ancestors whose parent splits on the same column, or 0."""
        nodes = self._nodes
        if not nodes.n_values.item(node) and self._get_split(node).missing < 0:
            return 0
        column = nodes.column.item(node)
        while node and nodes.column.item(parent := nodes.parent.item(node)) != column:
            node = parent
        return node

    def _add_split(self, node: int, restricting_branch: int) -> None:
        split = self._get_split(node)
        has_missing = restricting_branch not in self._nodes_without_missing
        reachable_codes = (
            set(self._conditions[restricting_branch].codes or ()) if restricting_branch else None
        )
        for branch, child in enumerate(self._nodes.get_children(node)):
            condition = split.get_condition(branch)
            if condition.missing and not has_missing:
                condition = replace(condition, missing=False)
            if reachable_codes and condition.codes:
                codes = tuple(code for code in condition.codes if code in reachable_codes)
                # A branch that no value reaches keeps its own codes, so that it still has a label.
                condition = replace(condition, codes=codes) if codes or condition.missing else condition
            self._conditions[child] = condition
            if not has_missing or 0 <= split.missing != branch:
                self._nodes_without_missing.add(child)
