"""Node search by text, and the decision path of one row."""

import contextlib
import heapq
from collections.abc import Sequence

import numpy as np

from workbench.base.arrays import BoolArray, IntArray
from workbench.model.formatting import format_target_value, format_value
from workbench.model.split import ALL_BRANCHES, STOP
from workbench.model.tree import Tree
from workbench.table.column import ColumnType
from workbench.table.number_domain import NumberDomain

_MAX_FRACTIONAL_SPLITS = 100


def find_nodes(tree: Tree, query: str) -> IntArray:
    """Return the nodes, top-down, whose condition has `query` in its column name, category or threshold, and
    the leaves whose class has it or whose predicted number, as displayed, equals it.

    "column = value" requires both to match. Matching is case-insensitive.
    """
    query = query.strip().casefold()
    if not query:
        return np.empty(0, np.int32)
    is_match = _match_column_name(tree, query) | _match_value(tree, query)
    column, _, value = (part.strip() for part in query.partition("="))
    if column and value:
        is_match |= _match_column_name(tree, column) & _match_value(tree, value)
    is_match |= _match_prediction(tree, query) & (tree.nodes.n_children == 0)
    return np.flatnonzero(is_match).astype(np.int32)


def _match_prediction(tree: Tree, text: str) -> BoolArray:
    if not tree.schema.is_regression:
        return np.array([text in name.casefold() for name in tree.decision_names]).take(tree.decisions)
    is_match = np.zeros(len(tree.nodes), bool)
    with contextlib.suppress(ValueError):
        displayed_text = format_target_value(tree, number := float(text.replace(",", "")))
        # Formatting every node of a large tree would be slow. The last displayed digit is worth at most this.
        tolerance = min(1, 0.03 * tree.objective.loss_scale**0.5)
        for node in np.flatnonzero(np.abs(tree.decisions - number) <= tolerance):
            is_match[node] = format_target_value(tree, tree.decisions[node]) == displayed_text
    return is_match


def _match_column_name(tree: Tree, text: str) -> BoolArray:
    name_matches = np.array(
        [text in column_schema.name.casefold() for column_schema in tree.schema.inputs], bool
    )
    return np.append(False, name_matches[tree.nodes.column[tree.nodes.parent[1:]]])


def _match_value(tree: Tree, text: str) -> BoolArray:
    nodes = tree.nodes
    is_match, threshold_matches = np.zeros(len(nodes), bool), np.zeros(len(nodes), bool)
    value_nodes = np.repeat(np.arange(len(nodes)), nodes.n_values)
    for column in np.unique(nodes.column[nodes.n_children > 0]):
        column_schema = tree.schema.inputs[column]
        if column_schema.is_nominal:
            codes = [code for code, value in enumerate(column_schema.categories) if text in value.casefold()]
            hits = (nodes.column[value_nodes] == column) & np.isin(nodes.value_codes, codes)
            is_match[nodes.first_child[value_nodes[hits]] + nodes.value_branches[hits]] = True
        elif column_schema.column_type is ColumnType.DATE and text[0].isdigit():
            split_nodes = np.flatnonzero(nodes.column == column)
            threshold_matches[split_nodes] = [
                format_value(column_schema, bound).startswith(text) for bound in nodes.threshold[split_nodes]
            ]
    with contextlib.suppress(ValueError):
        number = float(text.replace(",", ""))
        is_integer = np.array(
            [*(column_schema.domain is not NumberDomain.REAL for column_schema in tree.schema.inputs), False]
        )
        for bounds in (nodes.threshold, nodes.upper):
            # An integer column's threshold of 3.5 is shown as 3 and 4.
            is_shown = (np.floor(bounds) == number) | (np.ceil(bounds) == number)
            threshold_matches |= (bounds == number) | (is_shown & is_integer[nodes.column])
    is_match[1:] |= threshold_matches[nodes.parent[1:]]
    return is_match


def trace_decision_path(tree: Tree, row_values: Sequence[float]) -> dict[int, float]:
    """Map each node that the row `row_values` visits to the fraction of the row that reaches it.

    A row with many missing values can reach the whole tree, so only its largest fractions are followed.
    """
    nodes, fractions, heap, n_fractional_splits = tree.nodes, {0: 1.0}, [(-1.0, 0)], 0
    while heap and n_fractional_splits < _MAX_FRACTIONAL_SPLITS:
        if children := nodes.get_children(node := heapq.heappop(heap)[1]):
            branch = int(nodes.route_cells(node, np.array([row_values[nodes.column[node]]]))[0])
            n_fractional_splits += branch == ALL_BRANCHES
            for child in (
                children if branch == ALL_BRANCHES else () if branch == STOP else (children[branch],)
            ):
                fractions[child] = fractions[node] * (
                    float(nodes.branch_fraction[child]) if branch == ALL_BRANCHES else 1
                )
                heapq.heappush(heap, (-fractions[child], child))
    return fractions
