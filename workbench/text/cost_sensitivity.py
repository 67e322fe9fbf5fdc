"""Sentences on the sensitivity of a model to a cell of the cost matrix."""

import math

from workbench.evaluation.cost_sensitivity import CellSensitivity, Range

FIXED_MODEL_NOTE = "The tree keeps its splits and decisions here. Learned for another value, it may differ."


def format_cell_name(cell: CellSensitivity) -> str:
    return f'actual "{cell.actual}", decided "{cell.decision}"'


def format_parameter(cell: CellSensitivity, value: float, digits: int = 3) -> str:
    """Format `value` to `digits` significant digits, or more if it would equal the current value."""
    while digits < 12 and value != cell.current and f"{value:.{digits}g}" == f"{cell.current:.{digits}g}":
        digits += 1
    text = f"{float(f'{value:.{digits}g}') + 0.0:,.12g}".replace("-", "−")
    return f"{text}×" if cell.formula else text


def format_current_value(cell: CellSensitivity) -> str:
    return cell.formula or format_parameter(cell, cell.current, 12)


def format_range(cell: CellSensitivity, bounds: Range | None) -> str:
    if bounds is None:
        return "at no value"
    low, high = (format_parameter(cell, bound) if math.isfinite(bound) else "" for bound in bounds)
    if low and high:
        return f"only at {low}" if low == high else f"from {low} to {high}"
    return f"from {low} up" if low else f"up to {high}" if high else "at every value"


def summarize_cost_sensitivity(cell: CellSensitivity) -> str:
    return (
        f"The {cell.metric.noun} of {format_cell_name(cell)} is {format_current_value(cell)}. "
        f"The tree's decisions stay the same {format_range(cell, cell.stable_range)}, "
        f"and it beats the best single decision {format_range(cell, cell.winning_range)}."
    )
