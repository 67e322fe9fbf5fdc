"""The charts of a regression model's held-out rows: actual against predicted values, and residuals."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from workbench.evaluation.results import Evaluation, ResidualSummary
from workbench.figures.charts import style
from workbench.figures.charts.chart import Chart, HoverPoint
from workbench.figures.charts.style import ChartTheme
from workbench.model.formatting import format_count, format_percentage
from workbench.text.residual_summaries import format_target_amount

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Points farther from the middle 98 % than this multiple of its span are drawn at the edge of the plot.
_MAX_SPAN_MULTIPLE = 3


def create_prediction_chart(evaluation: Evaluation, residuals: ResidualSummary) -> Chart:
    def draw_chart(figure: Figure, theme: ChartTheme) -> list[HoverPoint]:
        return _draw_against_predictions(
            figure.add_subplot(), theme, evaluation, residuals, shows_actual=True
        )

    title = f"Actual against predicted values, by {evaluation.method}"
    return Chart(title, draw_chart, _build_records(residuals))


def create_residual_chart(evaluation: Evaluation, residuals: ResidualSummary) -> Chart:
    def draw_chart(figure: Figure, theme: ChartTheme) -> list[HoverPoint]:
        axes, histogram_axes = figure.subplots(1, 2, sharey=True, width_ratios=(4, 1))
        hover_points = _draw_against_predictions(axes, theme, evaluation, residuals, shows_actual=False)
        return hover_points + _draw_histogram(histogram_axes, theme, evaluation, residuals)

    return Chart(f"Residuals, by {evaluation.method}", draw_chart, _build_records(residuals))


def _draw_against_predictions(
    axes: Axes, theme: ChartTheme, evaluation: Evaluation, residuals: ResidualSummary, shows_actual: bool
) -> list[HoverPoint]:
    """Draw the bins and the sampled rows: their actual values if `shows_actual`, else their residuals."""
    predictions, colour = residuals.mean_predictions, theme.get_series_colour(1)
    offsets = predictions * shows_actual
    means, lows, highs = (
        offsets + values
        for values in (residuals.mean_residuals, residuals.low_residuals, residuals.high_residuals)
    )
    entries: list[tuple[Any, str]] = []
    if residuals.sample is not None:
        entries += _draw_sample(axes, theme, residuals, shows_actual)
    bars = axes.vlines(predictions, lows, highs, color=colour, linewidth=1.3, zorder=3)
    (mean_line,) = axes.plot(predictions, means, "o", color=colour, mec=theme.background, ms=6.5, zorder=4)
    axes.margins(0.05)
    start = float(predictions[0])
    limits = axes.get_xlim(), axes.get_ylim()
    reference = axes.axline(
        (start, start * shows_actual), slope=float(shows_actual), color=theme.palette.text, **style.DOTTED
    )
    axes.set(xlim=limits[0], ylim=limits[1])
    target = style.truncate_label(evaluation.target)
    style.configure_number_axis(axes.xaxis, f'Predicted "{target}"')
    style.configure_number_axis(axes.yaxis, f'Actual "{target}"' if shows_actual else "Actual − predicted")
    axes.locator_params(axis="x", nbins=5)
    entries += [(mean_line, "Mean"), (bars, "Middle 80 %"), (reference, "No error")]
    style.add_legend(axes, entries)
    return [
        HoverPoint(axes, predictions[index], means[index], _format_bin(evaluation, record))
        for index, record in enumerate(_build_records(residuals))
    ]


def _draw_sample(
    axes: Axes, theme: ChartTheme, residuals: ResidualSummary, shows_actual: bool
) -> list[tuple[Any, str]]:
    assert residuals.sample is not None
    predicted, actual = residuals.sample.T
    values = actual if shows_actual else actual - predicted
    low, high = np.quantile(values, (0.01, 0.99), method="nearest")
    padding = _MAX_SPAN_MULTIPLE * (high - low) or np.inf
    clipped = np.clip(values, low - padding, high + padding)
    is_clipped, colour, row_count = clipped != values, theme.get_series_colour(0), residuals.row_counts.sum()
    opacity = float(np.clip(12 / np.sqrt(len(values)), 0.25, 0.7))
    (points,) = axes.plot(
        predicted[~is_clipped], values[~is_clipped], "o", color=colour, ms=3.5, mew=0, alpha=opacity
    )
    label = f"{len(values):,} of " * bool(len(values) < row_count) + format_count(row_count, "row")
    entries = [(points, label)]
    if is_clipped.any():
        entries.append(
            (axes.plot(predicted[is_clipped], clipped[is_clipped], "x", color=colour)[0], "Off the scale")
        )
    return list(entries)


def _draw_histogram(
    axes: Axes, theme: ChartTheme, evaluation: Evaluation, residuals: ResidualSummary
) -> list[HoverPoint]:
    edges, fractions = residuals.histogram_edges, residuals.histogram
    colour = theme.blend_with_background(theme.get_series_colour(0), 0.55)
    axes.stairs(fractions, edges, orientation="horizontal", fill=True, color=colour)
    axes.axhline(0, color=theme.palette.text, **style.DOTTED)
    low, high = axes.get_ylim()
    axes.set_ylim(min(low, edges[0]), max(high, edges[-1]))
    style.configure_percent_axis(axes.xaxis, "Share of rows")
    axes.locator_params(axis="x", nbins=2)
    edge_texts = [format_target_amount(evaluation, edge) for edge in edges.tolist()]
    return [
        HoverPoint(
            axes,
            fraction,
            (edges[index] + edges[index + 1]) / 2,
            f"{edge_texts[index]} to {edge_texts[index + 1]}: {format_percentage(fraction)} of rows",
        )
        for index, fraction in enumerate(fractions.tolist())
    ]


def _build_records(residuals: ResidualSummary) -> list[dict[str, Any]]:
    return [
        {
            "rows": int(residuals.row_counts[index]),
            "mean predicted": prediction,
            "mean actual": prediction + float(residuals.mean_residuals[index]),
            "mean residual": float(residuals.mean_residuals[index]),
            "residual 10 %": float(residuals.low_residuals[index]),
            "residual 90 %": float(residuals.high_residuals[index]),
        }
        for index, prediction in enumerate(residuals.mean_predictions.tolist())
    ]


def _format_bin(evaluation: Evaluation, record: dict[str, Any]) -> str:
    texts = {key: format_target_amount(evaluation, value) for key, value in record.items()}
    return (
        f"{format_count(record['rows'], 'row')} with similar predictions\n"
        f"Predicted {texts['mean predicted']}, actual {texts['mean actual']} on average\n"
        f"80 % of their residuals are from {texts['residual 10 %']} to {texts['residual 90 %']}"
    )
