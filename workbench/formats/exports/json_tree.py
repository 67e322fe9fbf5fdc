"""Export a model as JSON: a tree as nested nodes, or a rule list as an array. See docs/exports.md."""

import json
import math
from collections.abc import Iterator
from functools import partial
from typing import Any

from workbench.formats.exports.predicates import MAX_FINITE
from workbench.model.branch_conditions import BranchConditions
from workbench.model.default_branches import get_explicit_split, get_missing_routing
from workbench.model.formatting import format_condition, merge_conditions
from workbench.model.outputs import get_node_prediction
from workbench.model.rules import Model, RuleList, get_used_columns
from workbench.model.split import Condition
from workbench.model.tree import Tree
from workbench.objective.regression import RANGE_HIGH, RANGE_LOW
from workbench.table.column import UNSEEN
from workbench.table.dataset import DatasetSchema
from workbench.table.recipe.recipe import Recipe

_FORMAT_VERSION = 1
# Deeper nodes are not indented further, or the size of a long chain would be quadratic.
_MAX_INDENT_DEPTH = 40
_encode_json = partial(json.dumps, ensure_ascii=False, allow_nan=False)


def render_json(model: Model, recipe: Recipe) -> str:
    schema = model.schema
    used_inputs = (schema.inputs[index] for index in get_used_columns(model))
    header = {
        "version": _FORMAT_VERSION,
        "task": "regression" if schema.is_regression else "classification",
        "target": schema.target,
        **({} if schema.is_regression else {"classes": schema.classes}),
        "columns": [{"name": column.name, "type": column.column_type.name.lower()} for column in used_inputs],
        "preparation": list(recipe.describe_steps()),
    }
    lines = ["{", *(f'  "{key}": {_encode_json(value)},' for key, value in header.items())]
    if isinstance(model, RuleList):
        lines += ['  "rules": [', ",\n".join(_iter_rule_lines(model)), "  ]"]
    else:
        lines += ['  "tree":', *_iter_tree_lines(model)]
    return "\n".join([*lines, "}\n"])


def _iter_rule_lines(model: RuleList) -> Iterator[str]:
    for index, rule in enumerate(model.rules):
        conditions = [_serialize_condition(model.schema, condition) for condition in merge_conditions(rule)]
        yield "    " + _encode_json({"conditions": conditions} | _serialize_outputs(model, index))


def _iter_tree_lines(tree: Tree) -> Iterator[str]:
    """Yield one line per node. `json.dumps` recurses, so it cannot encode a deep tree in one call."""
    nodes, conditions = tree.nodes, BranchConditions(tree.nodes, partial(get_explicit_split, tree))
    # An entry is a node with the separator that follows it, or the line that closes a list of children.
    stack: list[tuple[int, str] | str] = [(0, "")]
    while stack:
        if isinstance(entry := stack.pop(), str):
            yield entry
            continue
        node, separator = entry
        record: dict[str, Any] = {"id": node}
        if node:
            record["condition"] = _serialize_condition(tree.schema, conditions.get_condition(node))
            record["fraction"] = float(nodes.branch_fraction[node])
        record |= _serialize_outputs(tree, node)
        indent = "  " * (2 + min(int(nodes.depth[node]), _MAX_INDENT_DEPTH))
        if not (children := nodes.get_children(node)):
            yield indent + _encode_json(record) + separator
            continue
        record["column"] = tree.schema.inputs[nodes.column[node]].name
        record["missing"] = get_missing_routing(tree, node)
        yield indent + _encode_json(record).removesuffix("}") + ', "children": ['
        stack.append(indent + "]}" + separator)
        stack += [(child, "" if child == children[-1] else ",") for child in reversed(children)]


def _serialize_outputs(model: Model, index: int) -> dict[str, Any]:
    outputs = model.outputs[index].tolist()
    record = {
        "leaf": int(model.leaf_numbers[index]) or None,
        "rows": float(model.row_counts[index]),
        "weight": float(model.total_weights[index]),
        "prediction": get_node_prediction(model, index),
    }
    if model.schema.is_regression:
        return record | {"range": {"low": outputs[RANGE_LOW], "high": outputs[RANGE_HIGH]}}
    probabilities = model.probabilities[index].tolist()
    return record | {"probabilities": dict(zip(model.schema.classes, probabilities, strict=True))}


def _serialize_condition(schema: DatasetSchema, condition: Condition) -> dict[str, Any]:
    column = schema.inputs[condition.column]
    record: dict[str, Any] = {"column": column.name, "text": format_condition(schema, condition)}
    if condition.codes is None:
        record["intervals"] = list(_iter_intervals(condition))
    else:
        codes = set(condition.codes)
        if UNSEEN in codes:
            record["except"] = [name for code, name in enumerate(column.categories) if code not in codes]
        else:
            record["values"] = [column.categories[code] for code in sorted(codes)]
    return record | {"missing": condition.missing}


def _iter_intervals(condition: Condition) -> Iterator[dict[str, float | None]]:
    """Yield the intervals that `condition` matches. JSON has no infinity, so an open end is None."""
    low = -math.inf if condition.above is None else max(condition.above, -MAX_FINITE)
    high = math.inf if condition.up_to is None else max(condition.up_to, -MAX_FINITE)
    for above, up_to in [(-math.inf, low), (high, math.inf)] if condition.outside else [(low, high)]:
        if above < up_to:
            yield {
                "above": None if math.isinf(above) else above,
                "up_to": None if math.isinf(up_to) else up_to,
            }
