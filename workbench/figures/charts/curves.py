"""The learning curve, the overfitting curve, and the steps of pruning."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from workbench.evaluation.complexity_curve import ComplexityCurve
from workbench.evaluation.learning_curve import CurvePoint, LearningCurve
from workbench.evaluation.results import Metric
from workbench.figures.charts import style
from workbench.figures.charts.chart import Chart, HoverPoint
from workbench.figures.charts.style import ChartTheme
from workbench.text.summaries import format_leaf_count

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from workbench.learning.task import PruningSteps

_MAX_MARKERS, _MAX_HOVER_POINTS = 60, 500


def create_learning_chart(
    curves: Sequence[tuple[str, LearningCurve]], measure: Metric | None = None
) -> Chart:
    """Named curves. The first also gives its training results and the baseline."""
    main = curves[0][1]
    displayed_metric = measure or main.measure

    def draw_chart(figure: Figure, theme: ChartTheme) -> list[HoverPoint]:
        axes = figure.add_subplot()
        entries, hover_points, dips = [], [], []
        for number, (name, curve) in enumerate(curves):
            rows = [point.rows for point in curve.points]
            label = "New rows" if len(curves) == 1 else style.truncate_label(name, 32)
            line = _draw_series(
                axes,
                rows,
                curve.points,
                displayed_metric,
                theme.get_series_colour(number),
                theme,
                fill_interval=number == 0,
            )
            line.set_zorder(5 if number == 0 else 4)
            entries.append((line, label))
            for index, point in enumerate(curve.points):
                is_dip = index in curve.dip_indices and displayed_metric is curve.measure
                title = (
                    f"{name}\n{point.rows:,} rows, {format_leaf_count(point.leaves)}"
                    + ", a significant dip" * is_dip
                )
                hover_points += _create_hover_points(
                    axes, point.rows, point, displayed_metric, title, training=number == 0
                )
                dips += [(point.rows, point.test.get_metric(displayed_metric).mean)] * is_dip
        rows = [point.rows for point in main.points]
        training = _draw_series(
            axes, rows, main.points, displayed_metric, theme.palette.muted, theme, training=True
        )
        entries.insert(1, (training, "Training rows" if len(curves) == 1 else "Its training rows"))
        entries.append(style.draw_baseline(axes, theme, main.baseline, displayed_metric))
        if dips:
            ring = axes.plot(
                *zip(*dips, strict=True), "o", ms=13, mfc="none", mew=1.6, color=theme.get_series_colour(1)
            )
            entries.append((ring[0], "Significant dip"))
        axes.set_xlim(left=0)
        axes.locator_params(axis="x", integer=True, nbins=7)
        axes.xaxis.set_major_formatter(lambda value, _: f"{value:,.0f}")
        axes.set_xlabel("Rows learned from")
        style.configure_metric_axis(axes.yaxis, displayed_metric)
        style.add_legend(axes, entries)
        return hover_points

    records = [
        {"run": name} | _build_record(point, curve.scored_metrics)
        for name, curve in curves
        for point in curve.points
    ]
    return Chart(f"Learning curve, by {main.method}, with 95 % intervals", draw_chart, records)


def create_complexity_chart(
    curve: ComplexityCurve, chosen_leaves: int, measure: Metric | None = None, clickable: bool = False
) -> Chart:
    """Plot score against leaf count. A hover point's key is the index in `curve.points`."""
    displayed_metric = measure or curve.measure

    def draw_chart(figure: Figure, theme: ChartTheme) -> list[HoverPoint]:
        axes = figure.add_subplot()
        leaves = [point.leaves for point in curve.points]
        test = _draw_series(
            axes,
            leaves,
            curve.points,
            displayed_metric,
            theme.get_series_colour(0),
            theme,
            fill_interval=True,
        )
        training = _draw_series(
            axes, leaves, curve.points, displayed_metric, theme.palette.muted, theme, training=True
        )
        chosen = _mark_chosen(axes, theme, leaves, chosen_leaves)
        style.configure_metric_axis(axes.yaxis, displayed_metric)
        baseline = style.draw_baseline(axes, theme, curve.baseline, displayed_metric)
        style.add_legend(axes, [(test, "New rows"), (training, "Training rows"), baseline, chosen])
        hover_points = []
        for index, point in enumerate(curve.points):
            title = f"About {format_leaf_count(point.leaves)}" + " (click to see this tree)" * clickable
            hover_points += _create_hover_points(
                axes, point.leaves, point, displayed_metric, title, training=True, key=index
            )
        return hover_points

    records = [_build_record(point, curve.scored_metrics) for point in curve.points]
    return Chart(f"Results against tree size, by {curve.method}, with 95 % intervals", draw_chart, records)


def create_pruning_chart(steps: PruningSteps, chosen_leaves: int) -> Chart:
    """Return the chart of a pruning method's scores by tree size. It minimises the first series."""
    leaves = steps.leaf_counts.tolist()
    records = [
        {"leaves": size} | {name: float(values[index]) for name, values in steps.series.items()}
        for index, size in enumerate(leaves)
    ]

    def draw_chart(figure: Figure, theme: ChartTheme) -> list[HoverPoint]:
        axes = figure.add_subplot()
        entries: list[tuple[Any, str]] = []
        colours = itertools.cycle(
            (theme.get_series_colour(0), theme.palette.muted, theme.get_series_colour(2))
        )
        for (name, values), colour in zip(steps.series.items(), colours, strict=False):
            weight: dict[str, Any] = {"linestyle": "--", "linewidth": 1.3} if entries else {"zorder": 3}
            marker = "o" if len(leaves) <= _MAX_MARKERS else ""
            entries.append((axes.plot(leaves, values, color=colour, marker=marker, ms=4, **weight)[0], name))
        axes.set_ylabel(steps.metric_name)
        style.add_legend(axes, [*entries, _mark_chosen(axes, theme, leaves, chosen_leaves)])
        axes.set_ylim(bottom=0)
        hover_points = []
        for record in records[:: 1 + len(records) // _MAX_HOVER_POINTS]:
            lines = [f"{name}: {record[name]:,.{1 if record[name] >= 10 else 3}f}" for name in steps.series]
            text = "\n".join([format_leaf_count(record["leaves"]), *lines])
            hover_points += [HoverPoint(axes, record["leaves"], record[name], text) for name in steps.series]
        return hover_points

    return Chart("The sizes that pruning chose among", draw_chart, records)


def _mark_chosen(axes: Axes, theme: ChartTheme, leaves: Sequence[float], chosen: int) -> tuple[Any, str]:
    style.configure_leaf_count_axis(axes, [*leaves, chosen])
    line = axes.axvline(chosen, color=theme.get_series_colour(1), linewidth=1.4, zorder=1.8)
    return line, f"Chosen: {format_leaf_count(chosen)}"


def _draw_series(
    axes: Axes,
    x_values: Sequence[float],
    points: Sequence[CurvePoint],
    measure: Metric,
    colour: str,
    theme: ChartTheme,
    training: bool = False,
    fill_interval: bool = False,
) -> Any:
    estimates = [(point.training if training else point.test).get_metric(measure) for point in points]
    means = [estimate.mean for estimate in estimates]
    if fill_interval:
        lows, highs = [estimate.low for estimate in estimates], [estimate.high for estimate in estimates]
        axes.fill_between(x_values, lows, highs, color=colour, alpha=0.08, linewidth=0)
    line: dict[str, Any] = (
        {"linestyle": "--", "linewidth": 1.3, "mfc": theme.background, "ms": 4.5} if training else {}
    )
    bars = axes.errorbar(
        x_values, means, style.compute_error_bars(estimates), marker="o", color=colour, elinewidth=1,
        capsize=2.5,
        ecolor=theme.blend_with_background(colour, 0.65), zorder=2 if training else 3, **line,
    )  # fmt: skip
    return bars.lines[0]


def _create_hover_points(
    axes: Axes,
    x: float,
    point: CurvePoint,
    measure: Metric,
    title: str,
    training: bool,
    key: int | None = None,
) -> list[HoverPoint]:
    series = [("New rows", point.test), ("Training rows", point.training)][: 1 + training]
    text = "\n".join(
        [
            title,
            *(
                f"{name}: {style.format_tooltip(estimates.get_metric(measure), measure)}"
                for name, estimates in series
            ),
        ]
    )
    return [HoverPoint(axes, x, estimates.get_metric(measure).mean, text, key) for _, estimates in series]


def _build_record(point: CurvePoint, metrics: Sequence[Metric]) -> dict[str, Any]:
    record: dict[str, Any] = {"rows": point.rows, "leaves": point.leaves}
    for metric in metrics:
        record |= style.flatten_estimate(metric.value, point.test.get_metric(metric))
        record |= style.flatten_estimate(f"training {metric}", point.training.get_metric(metric))
    return record
