"""Text formatting of numbers, conditions, rules and whole models."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np

from workbench.model.branch_conditions import BranchConditions
from workbench.model.default_branches import get_explicit_split
from workbench.model.rules import Model, RuleList
from workbench.model.split import ALL_BRANCHES, Condition
from workbench.model.tree import Tree
from workbench.table.bounds import find_exclusive_limit
from workbench.table.column import UNSEEN, ColumnSchema, ColumnType
from workbench.table.dataset import DatasetSchema
from workbench.table.number_domain import NumberDomain

EPOCH = datetime(1970, 1, 1)
# Deeper lines state their depth instead, or the text of a long chain would grow with its square.
_MAX_INDENT_DEPTH = 40
_CODED_CLASS = re.compile(r"[-+]?\d+(\.\d+)?|true|false", re.IGNORECASE)
# Category names that could be read as several values, or as the wording around them.
_AMBIGUOUS_CATEGORY = re.compile(r',|\s(or|and)\s|^["\s]|\s$|^missing$', re.IGNORECASE)
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]")


def replace_unprintable(text: str) -> str:
    """Replace control characters and line breaks with spaces, giving one line that is valid in XML."""
    return _UNPRINTABLE.sub(" ", text)


def format_number(value: float) -> str:
    """Return the shortest text that parses back to exactly `value`."""
    return repr(float(value) + 0.0).removesuffix(".0")


def format_weight(weight: float) -> str:
    """Format a row weight. Only small weights show the decimals that sample weights and fractional rows
    produce.
    """
    if 0 < weight < 0.05:
        return "<0.1"
    return f"{weight:,.0f}" if weight >= 100 else f"{weight:.1f}".removesuffix(".0")


def format_count(weight: float, noun: str, plural: str | None = None) -> str:
    """Format `weight` with a singular or plural noun, such as "1 row" or "37 leaves"."""
    text = format_weight(weight)
    return f"{text} {noun if text == '1' else plural or noun + 's'}"


def format_percentage(fraction: float) -> str:
    """Format `fraction` as a percentage that is never rounded to 0 or 100. Below 10 % it has one decimal."""
    if 1e-9 < fraction < 0.0995:
        return f"{fraction * 100:.1f} %" if fraction >= 0.0005 else "<0.1 %"
    return ">99 %" if 0.995 <= fraction < 1 - 1e-9 else f"{fraction * 100:.0f} %"


def format_size(row_count: float, weight_fraction: float | None, noun: str = "row") -> str:
    """Format as "10 rows" or, given a fraction of the sampling weight, as "10 rows, 4.2 % of weight"."""
    text = format_count(row_count, noun)
    return text if weight_fraction is None else f"{text}, {format_percentage(weight_fraction)} of weight"


def format_node_size(model: Model, index: int) -> str:
    """Format the training rows of a node or rule, with its fraction of any sampling weights."""
    return format_size(
        model.row_counts[index], get_weight_fraction(model, index) if model.is_weighted else None
    )


def get_weight_fraction(model: Model, index: int) -> float:
    weights = model.total_weights
    return float(weights[index] / ((weights[0] if isinstance(model, Tree) else weights.sum()) or 1))


def format_value(column_schema: ColumnSchema, value: float) -> str:
    """Format a threshold or non-missing `value` as a category name, a date or a number."""
    if column_schema.is_nominal:
        return column_schema.categories[int(value)]
    if column_schema.column_type is ColumnType.DATE and -6e10 < value < 2.5e11:
        timestamp = (EPOCH + timedelta(seconds=float(value))).isoformat(" ")
        return timestamp.removesuffix(" 00:00:00").removesuffix(":00")
    return format_number(value)


def format_class(schema: DatasetSchema, label: int) -> str:
    return format_class_name(schema.target, schema.classes[label])


def format_decision(model: Model, decision: float) -> str:
    """Format an entry of `model.decisions`: a decision index, or a value of a numeric target."""
    if model.schema.is_regression:
        return format_target_value(model, decision)
    name = model.decision_names[int(decision)]
    return format_class_name(model.schema.target, name) if name in model.schema.classes else name


def get_decision_verb(schema: DatasetSchema) -> str:
    return "predicts" if schema.is_regression else "decides"


def format_class_name(target: str, name: str) -> str:
    """Format a class name. Numbers and truth values mean nothing alone, so they read "BAD = 1"."""
    return f"{target} = {name}" if target and _CODED_CLASS.fullmatch(name) else name


def format_target_value(model: Model, value: float) -> str:
    """Format a value of a numeric target, with the same decimals throughout `model`."""
    return format_scaled_value(value, math.sqrt(model.objective.loss_scale))


def format_scaled_value(value: float, scale: float) -> str:
    """Format `value` with decimals that resolve a hundredth of `scale`, its typical deviation."""
    if scale < 1e-5 or abs(value) >= 1e15:
        return f"{value:.{min(17, 3 + max(0, math.ceil(math.log10(abs(value) / scale or 1))))}g}"
    return f"{value:z,.{max(0, 2 - math.floor(math.log10(scale * 3)))}f}"


def format_condition(schema: DatasetSchema, condition: Condition, max_categories: int | None = None) -> str:
    """Format as "outlook = sunny" or "age ≤ 30 (or missing)". Lists longer than `max_categories` are
    truncated.
    """
    return "".join(format_condition_parts(schema, condition, max_categories))


def format_condition_parts(
    schema: DatasetSchema, condition: Condition, max_categories: int | None = None, use_domain: bool = True
) -> tuple[str, str]:
    """Return the condition's text as the column name and the predicate.

    With `use_domain`, a range of an integer column names the integers in it instead of its thresholds.
    """
    column_schema = schema.inputs[condition.column]
    unbounded = condition.codes is None and condition.above is None and condition.up_to is None
    if condition.codes == () or (unbounded and condition.outside):
        return column_schema.name, " is missing" if condition.missing else " has no value seen in training"
    if unbounded:
        return column_schema.name, " is anything" if condition.missing else " is known"
    if condition.codes is None:
        predicate = _format_range(
            column_schema, condition, column_schema.domain if use_domain else NumberDomain.REAL
        )
    else:
        predicate = _format_categories(column_schema, condition.codes, max_categories)
    return column_schema.name, f" {predicate} (or missing)" if condition.missing else f" {predicate}"


def merge_conditions(conditions: Iterable[Condition]) -> tuple[Condition, ...]:
    """Return equivalent conditions, with those on the same column intersected where one condition can express
    that.
    """
    merged: dict[tuple[int, int], Condition] = {}
    for index, condition in enumerate(conditions):
        key = get_merge_key(condition, index)
        merged[key] = intersect_conditions(merged[key], condition) if key in merged else condition
    return tuple(merged.values())


def get_merge_key(condition: Condition, unique_index: int) -> tuple[int, int]:
    """Return a key that is equal for conditions that `intersect_conditions` can combine."""
    excludes_interval = condition.outside and (condition.above, condition.up_to) != (None, None)
    return condition.column, unique_index if excludes_interval else -1


def get_path_conditions(tree: Tree, node: int) -> tuple[Condition, ...]:
    """Return the merged conditions on the path from the root to `node`."""
    return merge_conditions(tree.get_condition(path_node) for path_node in tree.nodes.get_path(node)[1:])


def iter_leaf_conditions(tree: Tree, explicit: bool = False) -> Iterator[tuple[int, tuple[Condition, ...]]]:
    """Yield each leaf, from left to right, with its merged conditions.

    With explicit=True, the conditions also cover the values that take a default branch.
    """
    stack: list[tuple[int, tuple[Condition, ...]]] = [(0, ())]
    while stack:
        node, conditions = stack.pop()
        if not tree.nodes.n_children[node]:
            yield node, conditions
            continue
        split = get_explicit_split(tree, node) if explicit else tree.nodes.get_split(node)
        for branch, child in reversed(list(enumerate(tree.nodes.get_children(node)))):
            stack.append((child, merge_conditions((*conditions, split.get_condition(branch)))))


def format_rule(
    schema: DatasetSchema, conditions: Sequence[Condition], max_categories: int | None = None
) -> str:
    """Join `conditions` with "and", or return "all rows" if there are none."""
    return (
        " and ".join(format_condition(schema, condition, max_categories) for condition in conditions)
        or "all rows"
    )


def format_node_rule(model: Model, leaf_index: int, max_categories: int | None = None) -> str:
    """Format the rule of `leaf_index`, a node or rule index as in `Prediction.leaf_indices`."""
    if isinstance(model, Tree):
        return format_rule(model.schema, get_path_conditions(model, leaf_index), max_categories)
    return (
        format_rule(model.schema, model.rules[leaf_index], max_categories)
        if model.rules[leaf_index]
        else "otherwise"
    )


def format_model(model: Model, rate_class: int | None = None) -> str:
    return "\n".join(iter_model_lines(model, rate_class))


def iter_model_lines(model: Model, rate_class: int | None = None) -> Iterator[str]:
    """Yield a tree as indented lines, or a rule list as numbered lines.

    With `rate_class`, each leaf leads with that class's training rate instead of its decision.
    """
    if isinstance(model, RuleList):
        return _iter_rule_lines(model, rate_class)
    return _iter_tree_lines(model, rate_class)


def _iter_tree_lines(tree: Tree, rate_class: int | None) -> Iterator[str]:
    nodes, conditions = tree.nodes, BranchConditions(tree.nodes)
    stack = [(0, "all rows")]
    while stack:
        node, text = stack.pop()
        depth = int(nodes.depth[node]) - 1
        indent = "|   " * min(depth, _MAX_INDENT_DEPTH) + (
            f"[{depth + 1}] " if depth > _MAX_INDENT_DEPTH else ""
        )
        if not nodes.n_children[node]:
            yield f"{indent}{text}: {_format_outcome(tree, node, rate_class)}"
            continue
        if node:
            yield indent + text
        for child in reversed(nodes.get_children(node)):
            stack.append((child, format_condition(tree.schema, conditions.get_condition(child))))
    if (nodes.missing[nodes.n_children > 0] == ALL_BRANCHES).any() and (
        np.abs(tree.row_counts - tree.row_counts.round()) > 1e-6
    ).any():
        yield "\nA row whose tested value is missing is shared among the branches."


def _iter_rule_lines(model: RuleList, rate_class: int | None) -> Iterator[str]:
    for number, rule in enumerate(model.rules):
        outcome = _format_outcome(model, number, rate_class)
        prefix = f"if {format_rule(model.schema, merge_conditions(rule))} then" if rule else "otherwise"
        yield f"{number + 1}. {prefix} {outcome}"


def _format_outcome(model: Model, index: int, rate_class: int | None) -> str:
    schema, counts, decision = model.schema, model.counts[index], model.decisions[index]
    if schema.is_regression:
        return f"{format_target_value(model, decision)} ({format_node_size(model, index)})"
    if rate_class is not None and counts.sum():
        rate_text = (
            f"{format_percentage(counts[rate_class] / counts.sum())} {format_class(schema, rate_class)}"
        )
        return f"{rate_text} ({format_node_size(model, index)}, decides {format_decision(model, decision)})"
    error_weight = float(counts.sum() - counts[decision]) if model.decides_classes else 0.0
    error_text = ""
    if error_weight > 1e-9:
        error_fraction = error_weight / counts.sum()
        amount = format_percentage(error_fraction) if model.is_weighted else format_weight(error_weight)
        error_text = f", {amount} wrong"
    return f"{format_decision(model, decision)} ({format_node_size(model, index)}{error_text})"


def _format_range(column_schema: ColumnSchema, condition: Condition, domain: NumberDomain) -> str:
    if domain is not NumberDomain.REAL and not condition.outside:
        minimum = domain.minimum if condition.above is None else np.floor(condition.above) + 1
        maximum = domain.maximum if condition.up_to is None else np.floor(condition.up_to)
        if minimum == maximum and math.isfinite(minimum):
            return f"= {_format_threshold(column_schema, minimum)}"
    sides = ((condition.above, not condition.outside), (condition.up_to, condition.outside))
    parts = [
        _format_comparison(column_schema, threshold, is_above, domain)
        for threshold, is_above in sides
        if threshold is not None
    ]
    return f"({' or '.join(parts)})" if condition.outside and len(parts) == 2 else " and ".join(parts)


def _format_comparison(
    column_schema: ColumnSchema, threshold: float, is_above: bool, domain: NumberDomain
) -> str:
    operator = ">" if is_above else "≤"
    if column_schema.column_type is not ColumnType.NUMERIC:
        return f"{operator} {format_value(column_schema, threshold)}"
    if (limit := find_exclusive_limit(threshold)) is not None:
        return f"{'≥' if is_above else '<'} {_format_threshold(column_schema, limit)}"
    if domain is not NumberDomain.REAL and math.isfinite(threshold) and threshold % 1:
        operator, threshold = ("≥", math.ceil(threshold)) if is_above else ("≤", math.floor(threshold))
    return f"{operator} {_format_threshold(column_schema, threshold)}"


def _format_threshold(column_schema: ColumnSchema, value: float) -> str:
    """Format `value` exactly, with thousands separators unless the column holds years."""
    if column_schema.domain is NumberDomain.YEAR:
        return format_number(value)
    return f"{float(value) + 0.0:,}".removesuffix(".0")


def _format_categories(column_schema: ColumnSchema, codes: Sequence[int], max_categories: int | None) -> str:
    categories = column_schema.categories

    def format_names(listed_codes: Iterable[int]) -> str:
        return ", ".join(_quote_category(categories[code]) for code in listed_codes)

    if UNSEEN in codes:
        excluded_codes = sorted(set(range(len(categories))) - set(codes))
        if len(excluded_codes) > 1:
            return f"is none of {format_names(excluded_codes)}"
        return f"≠ {format_names(excluded_codes)}" if excluded_codes else "is known"
    codes = sorted(codes)
    if len(codes) == 1:
        return f"= {format_names(codes)}"
    if column_schema.ordered and len(codes) > 2 and codes[-1] - codes[0] == len(codes) - 1:
        ends = (categories[codes[0]], categories[codes[-1]])
        return "= " + " to ".join(_quote_category(name, always=" to " in name) for name in ends)
    if max_categories is not None and len(codes) > max_categories + 1:
        return f"= {format_names(codes[:max_categories])} or {len(codes) - max_categories:,} others"
    return f"= {format_names(codes[:-1])} or {format_names(codes[-1:])}"


def _quote_category(name: str, always: bool = False) -> str:
    """Return `name`, in double quotes if it is ambiguous. Quotes within it are then doubled, as in CSV."""
    return '"' + name.replace('"', '""') + '"' if always or _AMBIGUOUS_CATEGORY.search(name) else name


def intersect_conditions(first: Condition, second: Condition) -> Condition:
    missing = first.missing and second.missing
    if first.codes is not None:
        allowed = set(second.codes or ())
        return replace(first, codes=tuple(code for code in first.codes if code in allowed), missing=missing)
    if first.outside or second.outside:
        return Condition(first.column, outside=True, missing=missing)
    above = max(
        (condition.above for condition in (first, second) if condition.above is not None), default=None
    )
    up_to = min(
        (condition.up_to for condition in (first, second) if condition.up_to is not None), default=None
    )
    return Condition(first.column, None, above, up_to, missing=missing)
