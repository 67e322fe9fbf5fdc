"""Export a model as readable rules: as text, or as a table with one row per rule."""

from collections.abc import Iterator

import pyarrow as pa

from workbench.model.formatting import (
    format_class,
    format_decision,
    format_model,
    format_node_size,
    format_percentage,
    format_rule,
    format_target_value,
    get_weight_fraction,
    iter_leaf_conditions,
    merge_conditions,
)
from workbench.model.outputs import get_node_prediction, get_numeric_outputs
from workbench.model.rules import Model, RuleList
from workbench.model.split import ALL_BRANCHES, STOP
from workbench.objective.regression import RANGE_COVERAGE, RANGE_HIGH, RANGE_LOW
from workbench.table.recipe.recipe import Recipe


def build_rule_columns(model: Model) -> dict[str, pa.Array]:
    leaf_indices, conditions = map(list, zip(*_iter_rules(model), strict=True))
    classes = model.schema.classes
    columns = {
        "rule": model.leaf_numbers[leaf_indices].tolist(),
        "if": conditions,
        "then": [get_node_prediction(model, index) for index in leaf_indices],
        "rows": model.row_counts[leaf_indices],
    }
    if model.is_weighted:
        columns["share of weight"] = [get_weight_fraction(model, index) for index in leaf_indices]
    for name, index in get_numeric_outputs(model).items():
        title = name if model.schema.is_regression else f"P({classes[index]})"
        columns[title] = model.outputs[leaf_indices, index]
    return {name: pa.array(values) for name, values in columns.items()}


def render_rules(model: Model, recipe: Recipe | None = None, rate_class: int | None = None) -> str:
    """Render `model` as numbered rules, with the steps of `recipe` so that they apply to the
    original table. With `rate_class`, each rule gives the probability of that class.
    """
    parts = [f'Rules for "{model.schema.target}"']
    lines = []
    for leaf_index, conditions in _iter_rules(model):
        prefix = conditions if conditions == "otherwise" else f"if {conditions} then"
        lines.append(
            f"{model.leaf_numbers[leaf_index]}. {prefix} {_format_conclusion(model, leaf_index, rate_class)}"
        )
    parts += ["\n".join(lines), " ".join(_iter_usage_notes(model))]
    if not isinstance(model, RuleList):
        parts.append("As a tree:\n" + format_model(model, rate_class))
    if recipe and recipe.steps:
        parts.append(
            "How the table was prepared:\n"
            + "\n".join(f"- {step_text}" for step_text in recipe.describe_steps())
        )
    return "\n\n".join(parts) + "\n"


def _format_conclusion(model: Model, index: int, rate_class: int | None) -> str:
    decision, size = model.decisions[index], format_node_size(model, index)
    if model.schema.is_regression:
        low, high = (format_target_value(model, model.outputs[index, end]) for end in (RANGE_LOW, RANGE_HIGH))
        coverage = format_percentage(RANGE_COVERAGE)
        return f"{format_target_value(model, decision)} ({size}, {coverage} range {low} to {high})"
    label = decision if model.decides_classes else int(model.probabilities[index].argmax())
    label = label if rate_class is None else rate_class
    probability = format_percentage(model.probabilities[index, label])
    return f"{format_decision(model, decision)} ({size}, {probability} {format_class(model.schema, label)})"


def _iter_rules(model: Model) -> Iterator[tuple[int, str]]:
    if isinstance(model, RuleList):
        for number, rule in enumerate(model.rules):
            yield number, format_rule(model.schema, merge_conditions(rule)) if rule else "otherwise"
    else:
        for leaf, conditions in iter_leaf_conditions(model, explicit=True):
            yield leaf, format_rule(model.schema, conditions)


def _iter_usage_notes(model: Model) -> Iterator[str]:
    if isinstance(model, RuleList):
        yield "The first rule that matches a row decides."
        return
    yield "At most one rule matches a row."
    missing = model.nodes.missing[model.nodes.n_children > 0]
    if (missing == ALL_BRANCHES).any():
        yield "A row that lacks a tested value is shared among the branches, as the training rows were."
    if model.nodes.has_default_branches:
        yield "In the tree, a row that fits no branch takes the branch with the most training rows."
    elif model.nodes.n_values.any() or (missing == STOP).any():
        yield "A row that fits no branch is decided by the training rows of the last test that it reaches."
