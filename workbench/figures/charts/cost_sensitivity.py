"""The chart of the held-out result against one cell of the cost matrix."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from workbench.evaluation.cost_sensitivity import CellSensitivity, Range
from workbench.figures.charts import style
from workbench.figures.charts.chart import Chart, HoverPoint
from workbench.figures.charts.style import ChartTheme
from workbench.text.cost_sensitivity import format_cell_name, format_parameter
from workbench.text.summaries import format_metric

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_POINT_COUNT = 201
_HOVER_POINT_STEP = 5


def create_cost_sensitivity_chart(cell: CellSensitivity, bounds: Range | None = None) -> Chart:
    """Plot the model and the best single decision over `bounds`, by default the cell's `default_range`."""
    low, high = bounds or cell.default_range
    parameters, metric = np.linspace(low, high, _POINT_COUNT), cell.metric
    model_values, (decisions, single_values) = (
        cell.compute_model_values(parameters),
        cell.compute_best_single(parameters),
    )
    names = [cell.decision_names[decision] for decision in decisions]
    cell_name = style.truncate_label(format_cell_name(cell), 60)

    def format_tooltip(index: int) -> str:
        model_text, single_text = (
            format_metric(values[index], metric, cell.estimate.margin)
            for values in (model_values, single_values)
        )
        return (
            f"At {format_parameter(cell, parameters[index])}\nTree {model_text}\n"
            f'Always "{style.truncate_label(names[index])}" {single_text}'
        )

    def draw_chart(figure: Figure, theme: ChartTheme) -> list[HoverPoint]:
        axes, colour = figure.add_subplot(), theme.get_series_colour(0)
        entries: list[tuple[Any, str]] = [
            (axes.plot(parameters, model_values, color=colour, zorder=3)[0], "This tree"),
            (
                axes.plot(parameters, single_values, color=theme.palette.text, **style.DOTTED)[0],
                "Best single decision",
            ),
        ]
        for decision in np.unique(decisions).tolist():
            # Of three positions along this decision's segment, the farthest from the tree's line.
            indices = np.quantile(np.flatnonzero(decisions == decision), (0.5, 0.3, 0.7)).astype(int)
            index = int(indices[np.abs(model_values - single_values)[indices].argmax()])
            axes.annotate(
                f'always "{style.truncate_label(names[index], 18)}"',
                (parameters[index], single_values[index]),
                (0, -9 * metric.sign), textcoords="offset points", ha="center", va="center",
                color=theme.palette.muted, fontsize=8.5, zorder=2.5,
                bbox={"facecolor": theme.background, "alpha": 0.7, "linewidth": 0, "pad": 1},
            )  # fmt: skip
        stable_low, stable_high = max(cell.stable_range[0], low), min(cell.stable_range[1], high)
        if stable_low <= stable_high:
            band = axes.axvspan(stable_low, stable_high, color=colour, alpha=0.13, linewidth=0)
            entries.append((band, "Same decisions"))
        if low <= cell.current <= high:
            error_bars = style.compute_error_bars([cell.estimate])
            marker = axes.errorbar(
                cell.current, cell.estimate.mean, error_bars, fmt="o", color=colour, capsize=3
            )
            entries.append((marker[0], "Now, with 95 % interval"))
        axes.set_xlim(low, high)
        axes.margins(y=0.1)
        subject = (
            f"Multiplier of {style.truncate_label(cell.formula)}:"
            if cell.formula
            else f"{metric.noun.capitalize()} of"
        )
        style.configure_number_axis(axes.xaxis, f"{subject} {cell_name}")
        style.configure_metric_axis(axes.yaxis, metric)
        style.add_legend(axes, entries)
        return [
            HoverPoint(axes, parameters[index], values[index], format_tooltip(index))
            for index in range(0, _POINT_COUNT, _HOVER_POINT_STEP)
            for values in (model_values, single_values)
        ]

    records: list[dict[str, Any]] = [
        {
            "multiplier" if cell.formula else "cell value": float(parameters[index]),
            "tree": float(model_values[index]),
            "best single decision": names[index],
            "no tree": float(single_values[index]),
            "same decisions": bool(cell.stable_range[0] <= parameters[index] <= cell.stable_range[1]),
        }
        for index in range(_POINT_COUNT)
    ]
    return Chart(f"{metric.label} as one cell varies: {cell_name}", draw_chart, records)
