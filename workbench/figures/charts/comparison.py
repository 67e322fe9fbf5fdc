"""Methods side by side: their intervals, and their results against their size."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from workbench.evaluation.comparison import Comparison, ComparisonEntry
from workbench.figures.charts import style
from workbench.figures.charts.chart import Chart, HoverPoint
from workbench.figures.charts.style import ChartTheme
from workbench.figures.colours import choose_text_colour
from workbench.text.summaries import format_comparison_status, format_leaf_count, format_metric

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D
    from matplotlib.text import Text
    from matplotlib.transforms import Transform

_MAX_UNSCROLLED_ROWS, _MAX_ROWS, _MAX_NUMBERED = 10, 60, 9
_LEGEND_LINE_HEIGHT = 14.25  # In points: the height that Chart.row_count allows for each line.


def create_interval_chart(comparison: Comparison, clickable: bool = False) -> Chart:
    """Plot each entry's interval. A hover point's key is the index in `comparison.runs`."""
    runs, best = comparison.runs[:_MAX_ROWS], comparison.runs[0].evaluation

    def draw_chart(figure: Figure, theme: ChartTheme) -> list[HoverPoint]:
        axes, entries = figure.add_subplot(), []
        for label, indices, marker_style in _group_by_status(comparison, theme):
            if rows := [index for index in indices if index < len(runs)]:
                estimates = [runs[row].evaluation.primary_estimate for row in rows]
                means = [estimate.mean for estimate in estimates]
                bars = axes.errorbar(
                    means, rows, xerr=style.compute_error_bars(estimates), elinewidth=1.6, **marker_style
                )
                entries.append((bars.lines[0], label))
        entries.append(_draw_baseline(axes, theme, comparison, vertical=True))
        style.set_row_labels(axes, theme, [style.truncate_label(run.name, 48) for run in runs])
        style.configure_metric_axis(axes.xaxis, best.measure)
        axes.locator_params(axis="x", nbins=6)
        # A long list scrolls, and its foot is then out of sight.
        axes.tick_params(labeltop=len(runs) > _MAX_UNSCROLLED_ROWS)
        style.add_legend(axes, entries, gap=14 * (len(runs) > _MAX_UNSCROLLED_ROWS))
        return [
            _create_hover_point(axes, run.evaluation.primary_estimate.mean, row, comparison, row, clickable)
            for row, run in enumerate(runs)
        ]

    subject = f"The best {len(runs)} methods" if len(runs) < len(comparison.runs) else "Methods"
    return Chart(
        f"{subject} by {best.method}, with 95 % intervals",
        draw_chart,
        build_comparison_records(comparison),
        len(runs),
    )


def create_tradeoff_chart(comparison: Comparison, clickable: bool = False) -> Chart:
    """Plot score against leaf count, with names beside the plot so that they cannot overlap.

    A hover point's key is the index in `comparison.runs`.
    """
    runs, best = comparison.runs, comparison.runs[0].evaluation
    leaves, means = (
        [run.evaluation.leaves for run in runs],
        [run.evaluation.primary_estimate.mean for run in runs],
    )
    numbered = sorted({runs.index(comparison.suggested), *range(min(len(runs), _MAX_NUMBERED))})

    def draw_chart(figure: Figure, theme: ChartTheme) -> list[HoverPoint]:
        axes, entries = figure.add_subplot(), []
        for label, indices, marker_style in _group_by_status(comparison, theme):
            bars = style.compute_error_bars([runs[index].evaluation.primary_estimate for index in indices])
            points = axes.errorbar(
                [leaves[index] for index in indices], [means[index] for index in indices], bars,
                elinewidth=1, ecolor=theme.blend_with_background(marker_style["color"], 0.35), **marker_style,
            )  # fmt: skip
            points.lines[2][0].set_zorder(2)
            entries.append((points.lines[0], label))
            for index in set(indices).intersection(numbered):
                _draw_rank_badge(axes, index, (leaves[index], means[index]), axes.transData, marker_style)
                _draw_legend_line(axes, theme, runs[index], index, numbered.index(index), marker_style)
        entries.append(_draw_baseline(axes, theme, comparison, vertical=False))
        style.configure_leaf_count_axis(axes, leaves)
        style.configure_metric_axis(axes.yaxis, best.measure)
        style.add_legend(axes, entries)
        return [
            _create_hover_point(axes, leaves[index], means[index], comparison, index, clickable)
            for index in range(len(runs))
        ]

    title = f"{best.measure.label} against tree size, by {best.method}"
    return Chart(title, draw_chart, build_comparison_records(comparison), len(numbered))


def build_comparison_records(comparison: Comparison) -> list[dict[str, Any]]:
    def build_record(run: ComparisonEntry) -> dict[str, Any]:
        line: dict[str, Any] = {"method": run.name} | {
            key: run.settings[key] for key in comparison.varied_options
        }
        for measure in run.evaluation.reported_metrics:
            line |= style.flatten_estimate(measure.value, run.evaluation.test.get_metric(measure))
        return line | {"leaves": run.evaluation.leaves, "standing": format_comparison_status(comparison, run)}

    return [build_record(run) for run in comparison.runs]


def _group_by_status(
    comparison: Comparison, theme: ChartTheme
) -> list[tuple[str, list[int], dict[str, Any]]]:
    """Shapes differ as well as colours, for print."""
    runs, suggested = comparison.runs, comparison.suggested
    tied = [index for index, run in enumerate(runs) if run.is_tied and run is not suggested]
    worse = [index for index, run in enumerate(runs) if not run.is_tied]
    groups = (
        (
            "Suggested",
            [runs.index(suggested)],
            {"color": theme.get_series_colour(1), "marker": "s", "ms": 6.5, "zorder": 5},
        ),
        ("Best or tied", tied, {"color": theme.get_series_colour(0), "marker": "o", "ms": 6, "zorder": 4}),
        ("Worse", worse, {"color": theme.palette.muted, "marker": "o", "mfc": theme.background, "zorder": 3}),
    )
    return [
        (label, indices, marker_style | {"linestyle": "none"})
        for label, indices, marker_style in groups
        if indices
    ]


def _draw_baseline(
    axes: Axes, theme: ChartTheme, comparison: Comparison, vertical: bool
) -> tuple[Line2D, str]:
    """Draw the baseline, or only its legend entry if it would compress the runs' axis range."""
    best = comparison.runs[0].evaluation
    low = min(run.evaluation.primary_estimate.low for run in comparison.runs)
    high = max(run.evaluation.primary_estimate.high for run in comparison.runs)
    value, margin = best.baseline.get_metric(best.measure), (high - low) / 2
    if low - margin <= value <= high + margin:
        return style.draw_baseline(axes, theme, best.baseline, best.measure, vertical)
    empty_line = axes.plot([], [], linestyle="none")[0]
    return (
        empty_line,
        f"No tree: {format_metric(value, best.measure, best.primary_estimate.margin)}, off the scale",
    )


def _draw_rank_badge(
    axes: Axes, index: int, point: tuple[float, float], transform: Transform, marker_style: dict[str, Any]
) -> Text:
    """Draw a run's rank. Of two overlapping badges, the better run's is on top."""
    fill = marker_style.get("mfc", marker_style["color"])
    shape = "square,pad=0.3" if marker_style["marker"] == "s" else "circle,pad=0.22"
    badge = {"boxstyle": shape, "facecolor": fill, "edgecolor": marker_style["color"], "linewidth": 0.9}
    return axes.text(
        *point, str(index + 1), transform=transform, ha="center", va="center", fontsize=7.5,
        fontweight="bold",
        color=choose_text_colour(fill), bbox=badge, zorder=marker_style["zorder"] + 5 + 1 / (index + 2),
    )  # fmt: skip


def _draw_legend_line(
    axes: Axes, theme: ChartTheme, run: ComparisonEntry, index: int, line: int, marker_style: dict[str, Any]
) -> None:
    from matplotlib.transforms import offset_copy

    transform = offset_copy(
        axes.transAxes, axes.get_figure(root=True), 20, -6 - _LEGEND_LINE_HEIGHT * line, "points"
    )
    badge = _draw_rank_badge(axes, index, (1, 1), transform, marker_style)
    axes.annotate(
        style.truncate_label(run.name, 44), (0.5, 0.5), (11, 0), xycoords=badge, textcoords="offset points",
        va="center", fontsize=8, color=theme.palette.text if run.is_tied else theme.palette.muted,
        annotation_clip=False,
    )  # fmt: skip


def _create_hover_point(
    axes: Axes, x: float, y: float, comparison: Comparison, index: int, clickable: bool
) -> HoverPoint:
    run = comparison.runs[index]
    result = style.format_tooltip(run.evaluation.primary_estimate, run.evaluation.measure)
    lines = [
        run.name,
        result,
        f"{format_leaf_count(run.evaluation.leaves)}; {format_comparison_status(comparison, run).lower()}",
    ]
    return HoverPoint(axes, x, y, "\n".join(lines + ["Click to adopt it."] * clickable), index)
