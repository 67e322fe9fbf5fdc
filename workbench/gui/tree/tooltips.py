"""Node descriptions for tooltips, screen readers and the inspector."""

import math
from dataclasses import replace

import numpy as np

from workbench.figures.tree.display_tree import DisplayTree
from workbench.model.formatting import (
    format_class,
    format_condition,
    format_count,
    format_decision,
    format_percentage,
    format_target_value,
    format_weight,
    get_decision_verb,
)
from workbench.model.split import ALL_BRANCHES, STOP
from workbench.model.tree import Tree
from workbench.objective.regression import FIRST_QUANTILE, MEAN, MEDIAN, STANDARD_DEVIATION

_MAX_VALUES, _MAX_CLASSES = 200, 8


def format_node_tooltip(display_tree: DisplayTree, key: int) -> str:
    tree, node = display_tree.resolve_key(key)
    schema = tree.schema
    lines = [format_condition(schema, display_tree.get_condition(key), _MAX_VALUES) if key else "All rows"]
    if display_tree.is_pruned_node(key):
        lines.append("Pruned away. Its counts are those of the tree as it was grown.")
    lines.append(display_tree.format_size(key, "test row" if display_tree.has_test_counts else "row"))
    format_lines = _format_target_lines if schema.is_regression else _format_class_lines
    lines += format_lines(display_tree, key)
    if tree.nodes.n_children[node]:
        lines.append(
            f"Splits on {schema.inputs[tree.nodes.column[node]].name}. {describe_missing_routing(tree, node)}"
        )
    else:
        lines.append(f"{describe_leaf(tree, node, display_tree.get_leaf_number(key))}.")
    return "\n".join(lines)


def describe_leaf(tree: Tree, node: int, leaf_number: int) -> str:
    """Return "Leaf 3 decides yes" or "Leaf 3 predicts 4.2"; a `leaf_number` of 0 is omitted."""
    verb = get_decision_verb(tree.schema)
    prefix = f"Leaf {leaf_number} {verb}" if leaf_number else verb.capitalize()
    return f"{prefix} {format_decision(tree, tree.decisions[node])}"


def _format_target_lines(display_tree: DisplayTree, key: int) -> list[str]:
    if not display_tree.get_counts(key).any():
        return []
    outputs = display_tree.get_target_distribution(key)
    texts = [format_target_value(display_tree.tree, value) for value in np.nan_to_num(outputs)]
    lines = [f"    Mean {display_tree.tree.schema.target}: {texts[MEAN]}"]
    if not math.isnan(outputs[MEDIAN]):
        low, lower_quartile, median, upper_quartile, high = texts[FIRST_QUANTILE:]
        lines += [
            f"    Median: {median}",
            f"    Standard deviation: {texts[STANDARD_DEVIATION]}",
            f"    Middle 50 %: {lower_quartile} to {upper_quartile}",
            f"    Middle 80 %: {low} to {high}",
        ]
    return lines


def _format_class_lines(display_tree: DisplayTree, key: int) -> list[str]:
    schema, counts = display_tree.tree.schema, display_tree.get_counts(key)
    size, lines = float(counts.sum()), []
    present = [label for label in np.argsort(-counts, kind="stable") if counts[label] > 0]
    for label in present[:_MAX_CLASSES]:
        percentage = format_percentage(counts[label] / size)
        amount = (
            f"{percentage} by weight"
            if display_tree.is_weighted
            else f"{format_weight(counts[label])} ({percentage})"
        )
        lines.append(f"    {format_class(schema, label)}: {amount}")
    if len(present) > _MAX_CLASSES:
        lines.append(f"    and {format_count(len(present) - _MAX_CLASSES, 'more class', 'more classes')}")
    return lines


def describe_missing_routing(tree: Tree, node: int) -> str:
    """Describe how the split at `node` routes a row whose feature value is missing."""
    split = tree.nodes.get_split(node)
    missing_branch = int(tree.nodes.default_branch[node]) if split.missing == STOP else split.missing
    prefix = f"If {tree.schema.inputs[split.column].name} is missing,"
    if split.missing == ALL_BRANCHES:
        return f"{prefix} the row is shared among the branches."
    if missing_branch == STOP:
        prediction = format_decision(tree, tree.decisions[node])
        outcome = f"predicts {prediction}" if tree.schema.is_regression else f'decides "{prediction}"'
        return f"{prefix} the tree {outcome}."
    known = replace(split.get_condition(missing_branch), missing=False)
    if known.codes == () or split.threshold == np.inf:
        return f"{prefix} the row has its own branch." if known.codes == () or known.outside else ""
    return f"{prefix} the row goes with {format_condition(tree.schema, known, 3)}."
