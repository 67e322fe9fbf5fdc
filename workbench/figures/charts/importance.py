"""The chart of permutation importance and split depth per column."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from workbench.evaluation.importance import ColumnImportance, Importance
from workbench.evaluation.results import Metric
from workbench.figures.charts import style
from workbench.figures.charts.chart import FRAME_HEIGHT, LINE_HEIGHT, Chart, HoverPoint
from workbench.figures.charts.style import ChartTheme
from workbench.model.formatting import format_percentage
from workbench.text.summaries import format_interval, format_metric

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MIN_ROWS = 6
_DEPTH_LABELS = ("first", "second", "third")


def _format_loss_label(measure: Metric) -> str:
    return f"{measure.noun[0].upper()}{measure.noun[1:]} {'lost' if measure.sign > 0 else 'added'}"


def create_importance_chart(importance: Importance) -> Chart:
    """Plot as many of the most important columns as fit the figure's height."""
    measure = importance.measure

    def draw_chart(figure: Figure, theme: ChartTheme) -> list[HoverPoint]:
        row_capacity = int((figure.get_figheight() * style.DPI - FRAME_HEIGHT) // LINE_HEIGHT)
        columns = importance.columns[: max(row_capacity, _MIN_ROWS)]
        axes, grid = figure.subplots(1, 2, width_ratios=(2.1, 1))
        rows, losses = range(len(columns)), [column.loss for column in columns]
        base_colours = [
            theme.get_series_colour(1 if column.name in importance.leaks else 0) for column in columns
        ]
        colours = [
            theme.blend_with_background(colour, 0.7 if loss.low > 0 else 0.28)
            for colour, loss in zip(base_colours, losses, strict=True)
        ]
        means = [loss.mean for loss in losses]
        axes.barh(rows, means, height=0.6, color=colours, linewidth=0)
        axes.errorbar(
            means,
            rows,
            xerr=style.compute_error_bars(losses),
            fmt="none",
            color=theme.palette.text,
            linewidth=0.9,
            capsize=2,
        )
        axes.axvline(0, color=theme.palette.edge, linewidth=1)
        part = f" (top {len(columns)} of {len(importance.columns):,})" * (columns != importance.columns)
        axes.set_xlabel(f"{_format_loss_label(measure)} when shuffled{part}")
        axes.locator_params(axis="x", nbins=5)
        axes.use_sticky_edges = False
        if measure is Metric.ACCURACY:
            axes.xaxis.set_major_formatter(lambda value, _: f"{round(value * 100, 6):g} %".replace("-", "−"))
        _draw_depth_heatmap(grid, theme, columns)
        style.set_row_labels(axes, theme, [style.truncate_label(column.name, 24) for column in columns])
        for panel in (axes, grid):
            # A few columns must not make a few fat bars.
            panel.set_ylim(max(len(columns), min(row_capacity, _MIN_ROWS)) - 0.4, -0.6)
        texts = [_format_tooltip(column, measure) for column in columns]
        hover_points = [HoverPoint(axes, means[row], row, texts[row]) for row in rows]
        return hover_points + [
            HoverPoint(grid, depth, row, texts[row]) for row in rows for depth in range(len(_DEPTH_LABELS))
        ]

    def build_record(column: ColumnImportance) -> dict[str, Any]:
        depth_fractions = {
            f"{name} split": fraction
            for name, fraction in zip(_DEPTH_LABELS, column.depth_fractions, strict=True)
        }
        return (
            {"column": column.name}
            | style.flatten_estimate(_format_loss_label(measure).lower(), column.loss)
            | depth_fractions
        )

    records = [build_record(column) for column in importance.columns]
    return Chart("Importance of columns on new rows, with 95 % intervals", draw_chart, records, _MIN_ROWS)


def _draw_depth_heatmap(axes: Axes, theme: ChartTheme, columns: tuple[ColumnImportance, ...]) -> None:
    cells = [
        (depth, row, fraction)
        for row, column in enumerate(columns)
        for depth, fraction in enumerate(column.depth_fractions)
    ]
    visible_cells = [cell for cell in cells if cell[2] >= 0.005]
    colours = [
        theme.blend_with_background(theme.get_series_colour(0), 0.08 + 0.5 * min(fraction, 1))
        for _, _, fraction in visible_cells
    ]
    lefts = [depth - 0.47 for depth, _, _ in visible_cells]
    axes.barh([row for _, row, _ in visible_cells], 0.94, height=0.86, left=lefts, color=colours, linewidth=0)
    for depth, row, fraction in visible_cells:
        axes.text(
            depth, row, format_percentage(fraction), ha="center", va="center_baseline", fontsize=8
        ).set_in_layout(False)
    axes.set(xlim=(-0.5, 2.5), yticks=[], xlabel="How often it is that split")
    axes.set_xticks(range(len(_DEPTH_LABELS)), _DEPTH_LABELS)
    axes.xaxis.tick_top()
    axes.grid(False)


def _format_tooltip(column: ColumnImportance, measure: Metric) -> str:
    mean_text = format_metric(column.loss.mean, measure, column.loss.margin)
    depth_fractions = ", ".join(
        f"{name} for {format_percentage(fraction)}"
        for name, fraction in zip(_DEPTH_LABELS, column.depth_fractions, strict=True)
    )
    loss = f"{_format_loss_label(measure)}: {mean_text} (95 %: {format_interval(column.loss, measure)})"
    return f"{column.name}\n{loss}\nTested {depth_fractions} of rows"
