"""Drift and the outcomes by leaf, as sentences and tables."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from workbench.evaluation.drift import Drift, Shift
from workbench.evaluation.leaf_outcomes import LeafOutcome
from workbench.model.formatting import (
    format_class_name,
    format_condition_parts,
    format_node_rule,
    format_percentage,
    format_target_value,
)
from workbench.model.rules import Model
from workbench.model.split import Condition
from workbench.table.parsing.messages import format_list, quote_text
from workbench.text.result_tables import ResultColumn, ResultTable

_MAX_NAMED_SHIFTS = 5
_MAX_RULE_CATEGORIES = 3


def format_bin_labels(drift: Drift, shift: Shift) -> list[str]:
    """Return a label for each bin of `shift`, such as "≤ 30", "north", "leaves 3 to 5" or "missing"."""
    schema, histogram = drift.model.schema, shift.training
    edges: list[float] = histogram.edges.tolist()
    if shift is drift.leaves:
        bounds = [0, *map(int, edges), len(drift.model.leaf_indices)]
        return [
            *(
                f"leaf {last}" if last == previous + 1 else f"leaves {previous + 1} to {last}"
                for previous, last in pairwise(bounds)
            ),
            "missing",
        ]
    column = [column_schema.name for column_schema in schema.inputs].index(histogram.name)
    if schema.inputs[column].is_nominal:
        return [*histogram.categories, "rare or new", "missing"]
    conditions = (Condition(column, above=low, up_to=high) for low, high in pairwise([None, *edges, None]))
    predicates = (format_condition_parts(schema, condition)[1] for condition in conditions)
    return [
        *(predicate.strip().removeprefix("is ").removeprefix("= ") for predicate in predicates),
        "missing",
    ]


def describe_shift(drift: Drift, shift: Shift) -> str:
    """Name `shift`, and the bin whose fraction has increased most."""
    index = int(np.argmax(shift.scored_fractions - shift.training_fractions))
    label = format_bin_labels(drift, shift)[index]
    scored_percentage, training_percentage = (
        format_percentage(fractions[index])
        for fractions in (shift.scored_fractions, shift.training_fractions)
    )
    if shift is drift.leaves:
        subject, predicate = "The share of rows by leaf", f"reach {label}"
    else:
        subject = quote_text(shift.training.name)
        predicate = f"are {quote_text(label) if index < len(shift.training.categories) else label}"
    return (
        f"{subject} has shifted (PSI {shift.psi:.2f}): {scored_percentage} of the rows {predicate}, "
        f"against {training_percentage} in training."
    )


def describe_drift(drift: Drift | None) -> list[str]:
    """Return a sentence for each large shift; none if the rows resemble the training rows."""
    if drift is None:
        return []
    shifts = [shift for shift in drift.columns if shift.is_large]
    sentences = [describe_shift(drift, shift) for shift in shifts[:_MAX_NAMED_SHIFTS]]
    if other_names := [shift.training.name for shift in shifts[_MAX_NAMED_SHIFTS:]]:
        sentences.append(f"Also shifted: {format_list(other_names)}.")
    return [*sentences, describe_shift(drift, drift.leaves)] if drift.leaves.is_large else sentences


def build_leaf_outcome_table(model: Model, outcomes: Sequence[LeafOutcome], with_rules: bool) -> ResultTable:
    """Return each leaf's expected and actual rate or mean. `outcomes` must not be empty."""
    format_outcome = partial(format_target_value, model) if model.schema.is_regression else format_percentage
    class_names = [format_class_name(model.schema.target, outcome.class_name or "") for outcome in outcomes]
    has_one_class = len(set(class_names)) == 1
    suffix = " mean" if model.schema.is_regression else f" {quote_text(class_names[0])}" * has_one_class

    def format_interval(row: int) -> str:
        actual = outcomes[row].actual
        return (
            ""
            if math.isnan(actual.low)
            else f"({format_outcome(actual.low)} to {format_outcome(actual.high)})"
        )

    columns = [
        ResultColumn("Leaf", [outcome.leaf for outcome in outcomes]),
        ResultColumn("Rows", [outcome.row_count for outcome in outcomes]),
        *[ResultColumn("Class", class_names)] * (not has_one_class),
        ResultColumn(f"Expected{suffix}", [outcome.expected for outcome in outcomes], format_outcome),
        ResultColumn(
            "Actual (95 % interval)",
            [outcome.actual.mean for outcome in outcomes],
            format_outcome,
            format_detail=format_interval,
        ),
    ]
    if with_rules:
        nodes = (int(model.leaf_indices[outcome.leaf - 1]) for outcome in outcomes)
        columns.append(
            ResultColumn("Rule", [format_node_rule(model, node, _MAX_RULE_CATEGORIES) for node in nodes])
        )
    return ResultTable(columns)
