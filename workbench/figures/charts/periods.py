"""The chart of held-out results and class rates by period."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from workbench.base.arrays import FloatArray
from workbench.evaluation.results import Evaluation, PeriodScores
from workbench.figures.charts import style
from workbench.figures.charts.chart import Chart, HoverPoint
from workbench.figures.charts.style import ChartTheme
from workbench.figures.colours import resolve_class_colours
from workbench.model.formatting import format_count, format_percentage
from workbench.text.period_summaries import format_period_mean, select_plotted_classes
from workbench.text.summaries import format_baseline_name, format_metric

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MAX_TICK_COUNT = 5


def create_period_chart(evaluation: Evaluation, periods: PeriodScores) -> Chart:
    """Return two panels on one time axis: the results, and the class rates or the target's mean."""
    labels = select_plotted_classes(periods)

    def draw_chart(figure: Figure, theme: ChartTheme) -> list[HoverPoint]:
        score_axes, rate_axes = figure.subplots(2, 1, sharex=True)
        ticks = range(0, len(periods.test), -(-len(periods.test) // _MAX_TICK_COUNT))
        rate_axes.set_xticks(ticks, [style.truncate_label(periods.start_labels[tick], 19) for tick in ticks])
        rate_axes.set_xlim(-0.5, len(periods.test) - 0.5)
        time_name = style.truncate_label((evaluation.scheme and evaluation.scheme.time) or "time")
        rate_axes.set_xlabel(f'Periods of about equal size, by their first "{time_name}"')
        hover_points = _draw_scores(score_axes, theme, evaluation, periods)
        if periods.target_means is None:
            return hover_points + _draw_rates(rate_axes, evaluation, periods, labels)
        return hover_points + _draw_means(rate_axes, theme, evaluation, periods, periods.target_means)

    prefix, subject = ("mean", "the target's mean") if evaluation.is_regression else ("rate", "class rates")
    target_series = periods.class_rates if periods.target_means is None else periods.target_means[:, None]
    records: list[dict[str, Any]] = [
        {"from": start, "rows": int(periods.row_counts[index])}
        | {
            name: None if np.isnan(series[index]) else float(series[index])
            for name, series in ((periods.metric.value, periods.test), ("no tree", periods.baseline))
        }
        | {f"{prefix} of {name}": float(rate) for name, rate in zip(evaluation.classes, rates, strict=True)}
        for index, (start, rates) in enumerate(zip(periods.start_labels, target_series, strict=True))
    ]
    return Chart(f"Results and {subject} by period", draw_chart, records)


def _draw_scores(
    axes: Axes, theme: ChartTheme, evaluation: Evaluation, periods: PeriodScores
) -> list[HoverPoint]:
    tested_indices, metric = np.flatnonzero(~np.isnan(periods.baseline)), periods.metric
    (tree_line,) = axes.plot(periods.test, "o-", color=theme.get_series_colour(0), zorder=3)
    (baseline_line,) = axes.plot(periods.baseline, color=theme.palette.text, **style.DOTTED)
    if tested_indices[0] > 0:
        axes.axvspan(-0.5, tested_indices[0] - 0.5, color=theme.palette.border, alpha=0.25, linewidth=0)
        axes.text(
            (tested_indices[0] - 1) / 2, 0.5, "Training only", transform=axes.get_xaxis_transform(),
            ha="center", va="center", color=theme.palette.muted,
        )  # fmt: skip
    style.configure_metric_axis(axes.yaxis, metric)
    axes.set_ylabel(metric.label)
    baseline_name = style.truncate_label(format_baseline_name(evaluation.baseline, metric))
    style.add_legend(axes, [(tree_line, "Tree, on later rows"), (baseline_line, f"No tree: {baseline_name}")])
    return [
        HoverPoint(
            axes,
            index,
            periods.test[index],
            f"{_format_period(periods, index)}\n{metric.label} {format_metric(periods.test[index], metric)}\n"
            f"No tree {format_metric(periods.baseline[index], metric)}",
        )
        for index in np.flatnonzero(~np.isnan(periods.test)).tolist()
    ]


def _draw_rates(
    axes: Axes, evaluation: Evaluation, periods: PeriodScores, labels: list[int]
) -> list[HoverPoint]:
    colours, entries, hover_points = resolve_class_colours(evaluation), [], []
    for label in labels:
        rates, name = periods.class_rates[:, label], style.truncate_label(evaluation.classes[label])
        entries.append((axes.plot(rates, "o-", color=colours[label])[0], f'Rate of "{name}"'))
        hover_points += [
            HoverPoint(
                axes, index, rate, f'{_format_period(periods, index)}\n"{name}" {format_percentage(rate)}'
            )
            for index, rate in enumerate(rates.tolist())
        ]
    axes.set_ylim(bottom=-0.03 * axes.get_ylim()[1])
    style.configure_percent_axis(axes.yaxis, "Class rate")
    style.add_legend(axes, entries)
    return hover_points


def _draw_means(
    axes: Axes, theme: ChartTheme, evaluation: Evaluation, periods: PeriodScores, means: FloatArray
) -> list[HoverPoint]:
    (line,) = axes.plot(means, "o-", color=theme.get_series_colour(2))
    style.configure_number_axis(axes.yaxis, "Actual mean")
    style.add_legend(axes, [(line, f'Mean of "{style.truncate_label(evaluation.target)}"')])
    return [
        HoverPoint(
            axes, index, mean, f"{_format_period(periods, index)}\nMean {format_period_mean(periods, mean)}"
        )
        for index, mean in enumerate(means.tolist())
    ]


def _format_period(periods: PeriodScores, index: int) -> str:
    return f"From {periods.start_labels[index]}: {format_count(periods.row_counts[index], 'row')}"
