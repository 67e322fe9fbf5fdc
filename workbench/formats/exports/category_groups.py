"""Groups of categories that a model treats alike, which exported code maps to one value.

Engines test the cases of a list one by one, but look a value up in a set. With groups, the time per row
depends on the number of groups, not of categories.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator

import numpy as np

from workbench.model.rules import Model, RuleList
from workbench.model.split import ALL_BRANCHES

# Up to this many categories keep their own names, which are easier to read.
_MAX_UNGROUPED_CATEGORIES = 100


def name_categories(
    model: Model, column: int, codes: Collection[int], predictions_only: bool
) -> dict[int, str]:
    """Return the value of the exported variable for each of `codes`, the codes of `column` in `model`.

    With `predictions_only`, sibling leaves with equal predictions count as one.
    """
    if len(codes) <= _MAX_UNGROUPED_CATEGORIES:
        return {code: model.schema.inputs[column].categories[code] for code in codes}
    routes_by_code: defaultdict[int, list[Hashable]] = defaultdict(list)
    for code, route in _iter_routes(model, column, predictions_only):
        routes_by_code[code].append(route)
    group_numbers: dict[tuple[Hashable, ...], int] = {}
    return {
        code: f"group {group_numbers.setdefault(tuple(routes_by_code[code]), len(group_numbers) + 1)}"
        for code in sorted(codes)
    }


def _iter_routes(model: Model, column: int, predictions_only: bool) -> Iterator[tuple[int, Hashable]]:
    """Yield each code that a split or condition on `column` lists, with a key for where it leads."""
    if isinstance(model, RuleList):
        conditions = (condition for rule in model.rules for condition in rule if condition.column == column)
        for index, condition in enumerate(conditions):
            yield from ((code, index) for code in condition.codes or ())
        return
    nodes = model.nodes
    # A fractionally routed row mixes the outputs of several leaves, so their predictions do not suffice.
    merges_leaves = predictions_only and not (nodes.missing[nodes.n_children > 0] == ALL_BRANCHES).any()
    parents = np.repeat(np.arange(len(nodes)), nodes.n_values)
    children, is_in_column = (
        nodes.first_child[parents] + nodes.value_branches,
        nodes.column[parents] == column,
    )
    for code, child in zip(
        nodes.value_codes[is_in_column].tolist(), children[is_in_column].tolist(), strict=True
    ):
        is_merged = merges_leaves and not nodes.n_children.item(child)
        yield code, (nodes.parent.item(child), model.decisions.item(child)) if is_merged else child
