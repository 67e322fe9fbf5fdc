"""The gains table and its summary sentences, the same for the window, the command line and the report."""

import math
from collections.abc import Mapping
from dataclasses import asdict
from functools import cache, partial
from typing import Any

import numpy as np

from workbench.base.arrays import FloatArray
from workbench.evaluation.results import Estimate
from workbench.evaluation.segments import SegmentTable
from workbench.model.formatting import (
    format_condition,
    format_count,
    format_percentage,
    format_target_value,
    get_path_conditions,
    iter_leaf_conditions,
    replace_unprintable,
)
from workbench.model.rules import RuleList
from workbench.model.segments import count_selected_segments
from workbench.model.split import Condition
from workbench.text.result_tables import ResultColumn
from workbench.text.summaries import format_class_rows


def build_segment_columns(segments: SegmentTable) -> list[ResultColumn]:
    """Return the numeric columns of the gains table."""
    low, high = (ends.tolist() for ends in segments.rate_intervals)
    format_rate, is_regression = partial(_format_rate, segments), segments.model.schema.is_regression

    def format_interval(row: int) -> str:
        if math.isnan(low[row]):
            return ""
        separator = " to " if is_regression else "–"
        return f"({format_rate(low[row])}{separator}{format_rate(high[row])})".replace(" %", "")

    rate_name = "mean" if is_regression else "rate"
    scope = f"in this segment and those with a higher {rate_name}"
    columns = [
        ResultColumn("Rows", segments.row_counts.tolist()),
        ResultColumn(
            rate_name.capitalize(),
            segments.rates.tolist(),
            format_rate,
            format_detail=format_interval,
            help=f"The segment's {_format_rate_name(segments)}, and its 95 % interval.",
        ),
        ResultColumn(
            "Lift",
            segments.lifts.tolist(),
            _format_lift,
            help=f"The {rate_name} divided by that of all rows.",
        ),
        _create_fraction_column(
            "Cum.\nrows", segments.cumulative_row_fractions, f"The share of all rows {scope}."
        ),
        _create_fraction_column(
            "Cum.\ngain", segments.cumulative_gains, f"The share of {_format_gain_base(segments)} {scope}."
        ),
    ]
    if segments.validated_gains is not None:
        description = "The cross-validated gain at the same share of rows."
        columns.append(_create_fraction_column("Held-out\ngain", segments.validated_gains, description))
    if segments.benefits is not None:
        name = segments.model.decision_names[segments.positive_decision]
        description = f'What deciding "{name}" for the whole segment gains over the best other decision.'
        columns.append(_create_amount_column("Benefit", segments.benefits, description))
    if segments.total_column and segments.totals is not None:
        name = segments.total_column[0]
        columns.append(
            _create_amount_column(f"Total\n{name}", segments.totals, f'The sum of "{name}" in the segment.')
        )
    return columns


def describe_sample(segments: SegmentTable) -> str:
    """State which rows the statistics are from, and their base rate."""
    if segments.test_name:
        origin = f"Figures are from {segments.test_name}, in the order of the training rows."
    elif segments.validation_curve:
        origin = "Figures are from the training rows, except the held-out gain."
    else:
        origin = "Figures are from the training rows, so they flatter the tree."
    return (
        f"{origin} The overall {_format_rate_name(segments)} is {_format_rate(segments, segments.base_rate)}."
    )


def summarize_selection(segments: SegmentTable, budget: float) -> str:
    """State what the segments that `budget` selects contain."""
    count = count_selected_segments(segments.model, segments.leaf_indices, budget)
    row_fraction = segments.cumulative_row_fractions[count - 1]
    subject = "The top segment has" if count == 1 else f"The top {count:,} segments have"
    text = (
        f"{subject} {format_count(segments.row_counts[:count].sum(), 'row')} "
        f"({format_percentage(row_fraction)})"
    )
    gains = segments.cumulative_gains if segments.validated_gains is None else segments.validated_gains
    if not np.isnan(gains[count - 1]):
        basis = (
            "in training"
            if segments.validated_gains is None and not segments.test_name
            else "on held-out rows"
        )
        text += f" and, {basis}, {format_percentage(gains[count - 1])} of {_format_gain_base(segments)}"
    sentences = [f"{text}."]
    if segments.benefits is not None:
        benefit = _format_amount(segments.benefits[:count].sum(), segments.benefits)
        sentences.append(f"Benefit on the {segments.basis} rows: {benefit}.")
    if segments.total_column and segments.totals is not None:
        total = _format_amount(segments.totals[:count].sum(), segments.totals)
        sentences.append(f"Total {segments.total_column[0]}: {total}.")
    if row_fraction > budget + 1e-9:
        excess = segments.row_counts[:count].sum() * (1 - budget / row_fraction)
        sentences.insert(1, f"That is {format_count(math.ceil(excess - 1e-6), 'row')} over the budget.")
    return " ".join(sentences)


def format_segment_rule(
    segments: SegmentTable, index: int, max_categories: int | None = None, separator: str = " "
) -> str:
    """Format the conditions of the segment at `index`, with `separator` before each "and"."""
    model, leaf_index = segments.model, int(segments.leaf_indices[index])
    conditions = (
        model.rules[leaf_index] if isinstance(model, RuleList) else get_path_conditions(model, leaf_index)
    )
    texts = [
        replace_unprintable(format_condition(model.schema, condition, max_categories))
        for condition in conditions
    ]
    if isinstance(model, RuleList) and leaf_index:
        texts.append("no earlier rule applies")
    return f"{separator}and ".join(texts) or "all rows"


def format_segment_rules(segments: SegmentTable, max_categories: int | None = None) -> list[str]:
    """Return `format_segment_rule` for every segment. A tree's leaves share the work on their common path."""
    model, leaf_indices = segments.model, segments.leaf_indices.tolist()
    if isinstance(model, RuleList):
        return [format_segment_rule(segments, index, max_categories) for index in range(len(leaf_indices))]

    @cache
    def format_text(condition: Condition) -> str:
        return replace_unprintable(format_condition(model.schema, condition, max_categories))

    rules = {
        leaf_index: " and ".join(map(format_text, conditions)) or "all rows"
        for leaf_index, conditions in iter_leaf_conditions(model)
    }
    return [rules[leaf_index] for leaf_index in leaf_indices]


def build_segment_records(
    segments: SegmentTable, names: Mapping[int, str], budget: float | None
) -> list[dict[str, Any]]:
    """Return one record per segment. `names` is keyed by node or rule index."""
    selected_count = count_selected_segments(segments.model, segments.leaf_indices, budget)
    low, high = segments.rate_intervals
    rules = format_segment_rules(segments)
    series = {
        "lift": segments.lifts,
        "cumulative_rows": segments.cumulative_row_fractions,
        "cumulative_gain": segments.cumulative_gains,
        "held_out_gain": segments.validated_gains,
        "benefit": segments.benefits,
        "total": segments.totals,
    }
    return [
        {
            "leaf": int(segments.model.leaf_numbers[leaf_index]),
            "name": names.get(leaf_index),
            "rule": rules[index],
            "rows": int(row_count) if row_count.is_integer() else row_count,
            "rate": asdict(Estimate(float(segments.rates[index]), float(low[index]), float(high[index]))),
            **{key: float(values[index]) for key, values in series.items() if values is not None},
            "selected": index < selected_count,
        }
        for index, (leaf_index, row_count) in enumerate(
            zip(segments.leaf_indices.tolist(), segments.row_counts.tolist(), strict=True)
        )
    ]


def _format_rate_name(segments: SegmentTable) -> str:
    schema = segments.model.schema
    if schema.is_regression:
        return f'mean of "{schema.target}"'
    return f'rate of "{schema.target} = {schema.classes[segments.positive_class]}"'


def _format_gain_base(segments: SegmentTable) -> str:
    """Name the total of which a gain is a fraction."""
    schema = segments.model.schema
    if schema.is_regression:
        return f'the total "{schema.target}"'
    return f"all {format_class_rows(schema.target, schema.classes[segments.positive_class])}"


def _format_rate(segments: SegmentTable, rate: float) -> str:
    return (
        format_target_value(segments.model, rate)
        if segments.model.schema.is_regression
        else format_percentage(rate)
    )


def _create_fraction_column(header: str, fractions: FloatArray, description: str) -> ResultColumn:
    return ResultColumn(header, fractions.tolist(), format_percentage, help=description)


def _format_lift(lift: float) -> str:
    return f"{lift:.{2 if lift < 0.095 else 1}f}"


def _create_amount_column(header: str, amounts: FloatArray, description: str) -> ResultColumn:
    decimals = _choose_decimals(amounts)
    return ResultColumn(
        header, amounts.tolist(), lambda amount: _format_decimal(amount, decimals), help=description
    )


def _format_amount(amount: float, amounts: FloatArray) -> str:
    return _format_decimal(amount, _choose_decimals(amounts))


def _choose_decimals(amounts: FloatArray) -> int:
    return 2 if np.abs(amounts).max() < 100 and (amounts % 1).any() else 0


def _format_decimal(amount: float, decimals: int) -> str:
    return f"{round(amount, decimals) + 0.0:,.{decimals}f}".replace("-", "−")
