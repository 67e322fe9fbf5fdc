"""Colours, fonts and axis formatting shared by all charts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

from workbench.evaluation.results import Baseline, Estimate, Metric
from workbench.figures.colours import Palette, blend_colours, get_palette
from workbench.text.summaries import format_baseline_name, format_interval, format_metric

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.lines import Line2D

DPI = 96
DOTTED: dict[str, Any] = {"linewidth": 1.1, "linestyle": (0, (1, 2.2))}
# Fonts with Chinese, Japanese and Korean letters, on Linux, Windows and macOS.
_FALLBACK_FONTS = (
    "Noto Sans CJK JP", "Noto Sans CJK SC", "Droid Sans Fallback", "Microsoft YaHei", "Yu Gothic",
    "Malgun Gothic", "Hiragino Sans", "PingFang SC", "Arial Unicode MS",
)  # fmt: skip
_SERIES = {
    False: ("#c2410c", "#0f8a6c", "#9d4edd", "#a16207", "#db2777"),
    True: ("#fb9a5b", "#4fd1a5", "#c79bf5", "#e3c34f", "#f58bbd"),
}


@dataclass(frozen=True)
class ChartTheme:
    """`background_override` replaces the palette's background, to match the panel around the chart."""

    dark: bool = False
    background_override: str | None = None

    @property
    def palette(self) -> Palette:
        return get_palette(self.dark)

    @property
    def background(self) -> str:
        return self.background_override or self.palette.background

    def get_series_colour(self, index: int) -> str:
        """Return the colour of series `index`: 0 is the primary result, 1 its annotations."""
        colours = (self.palette.accent, *_SERIES[self.dark])
        return colours[index % len(colours)]

    def blend_with_background(self, colour: str, fraction: float) -> str:
        return blend_colours(self.background, colour, fraction)


def build_rc_params(theme: ChartTheme) -> dict[Any, Any]:
    text_colour, muted = theme.palette.text, theme.palette.muted
    return {
        # Users' text may hold dollar signs.
        "text.parse_math": False, "text.usetex": False, "text.color": text_colour,
        "font.family": _find_font_families(), "font.size": 9, "svg.hashsalt": "workbench",
        "figure.facecolor": theme.background, "figure.titlesize": 11.5, "figure.titleweight": "bold",
        "figure.constrained_layout.w_pad": 0.09, "figure.constrained_layout.h_pad": 0.06,
        "savefig.facecolor": theme.background, "savefig.bbox": "standard",
        "axes.facecolor": theme.background, "axes.edgecolor": theme.palette.border, "axes.labelcolor": muted,
        "axes.spines.top": False, "axes.spines.right": False, "axes.spines.left": False,
        "axes.grid": True, "axes.axisbelow": True, "axes.formatter.useoffset": False,
        "grid.color": theme.blend_with_background(theme.palette.border, 0.42), "grid.linewidth": 0.75,
        "xtick.labelcolor": muted, "ytick.labelcolor": muted, "xtick.major.size": 0, "ytick.major.size": 0,
        "xtick.major.pad": 5, "ytick.major.pad": 5, "xtick.labelsize": 8.5, "ytick.labelsize": 8.5,
        "lines.linewidth": 1.8, "lines.markersize": 5, "lines.solid_capstyle": "round",
        "legend.frameon": False, "legend.fontsize": 8.5, "legend.handlelength": 1.9,
        "legend.columnspacing": 1.4, "legend.handletextpad": 0.6, "legend.borderpad": 0,
    }  # fmt: skip


def truncate_label(text: str, max_length: int = 28) -> str:
    """Return `text` as one printable line of at most `max_length` characters."""
    line = "".join(character if character.isprintable() else " " for character in text)
    return line if len(line) <= max_length else line[: max_length - 1] + "…"


def configure_percent_axis(axis: Axis, label: str) -> None:
    axis.set_major_formatter(
        lambda value, _: f"{round(value * 100, 6):g} %" if -1e-9 < value < 1 + 1e-9 else ""
    )
    axis.set_label_text(label)


def configure_metric_axis(axis: Axis, measure: Metric) -> None:
    if measure is Metric.ACCURACY:
        configure_percent_axis(axis, measure.label)
    else:
        label = f"{measure.label} ({'higher' if measure.sign > 0 else 'lower'} is better)"
        configure_number_axis(axis, label)


def configure_number_axis(axis: Axis, label: str) -> None:
    """Label the ticks of `axis` with thousands separators, and as many decimals as their spacing needs."""

    def format_tick(value: float, _position: float) -> str:
        ticks = axis.get_majorticklocs()
        step = abs(ticks[1] - ticks[0]) if len(ticks) > 1 else 1.0
        divisor, suffix = (1e6, "M") if step >= 5e5 else (1e3, "k") if step >= 5e3 else (1, "")
        if step >= 1e11:
            return f"{value:.4g}".replace("-", "−")
        value, step = value / divisor, step / divisor
        decimals = next((count for count in range(8) if abs(round(step, count) - step) < step / 100), None)
        text = f"{value:.4g}" if decimals is None else f"{value:z,.{decimals}f}"
        return text.replace("-", "−") + suffix * bool(value)

    axis.set_major_formatter(format_tick)
    axis.set_label_text(label)


def configure_leaf_count_axis(axes: Axes, leaves: Sequence[float]) -> None:
    from matplotlib.ticker import LogLocator, NullLocator

    axes.set_xscale("log")
    min_leaves, max_leaves = min(leaves), max(leaves)
    axes.set_xlim(min_leaves / 1.35, max_leaves * 1.35)
    steps = (
        (1,)
        if max_leaves > 3000 * min_leaves
        else (1, 2, 5)
        if max_leaves > 5 * min_leaves
        else (1, 1.5, 2, 3, 4, 5, 7)
    )
    axes.xaxis.set_major_locator(LogLocator(subs=steps, numticks=20))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter(
        lambda value, _: f"{value:,.0f}" if abs(value - round(value)) < 1e-6 else ""
    )
    axes.set_xlabel("Leaves")


def set_row_labels(axes: Axes, theme: ChartTheme, labels: Sequence[str]) -> None:
    """Rows 0, 1, 2 … from the top."""
    axes.set_yticks(range(len(labels)), labels)
    axes.tick_params(axis="y", labelcolor=theme.palette.text, labelsize=9)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.grid(False, axis="y")


def draw_baseline(
    axes: Axes, theme: ChartTheme, baseline: Baseline, measure: Metric, vertical: bool = False
) -> tuple[Line2D, str]:
    draw = axes.axvline if vertical else axes.axhline
    line = draw(baseline.get_metric(measure), color=theme.palette.text, **DOTTED)
    return line, f"No tree: {truncate_label(format_baseline_name(baseline, measure))}"


def add_legend(axes: Axes, entries: Sequence[tuple[Any, str]], gap: float = 0) -> None:
    """Add a legend `gap` points above the plot, in as many columns as the figure's width allows."""
    from matplotlib.transforms import offset_copy

    handles, labels = zip(*entries, strict=True)
    figure = axes.get_figure(root=True)
    assert figure
    available_width = figure.get_figwidth() * DPI - 70
    widths = [48 + 6.2 * len(label) for label in labels]
    columns = len(labels) if sum(widths) <= available_width else max(1, int(available_width // max(widths)))
    # Its width must not count in the layout, so a blank title keeps its lines free.
    lines = -(-len(labels) // columns)
    axes.set_title(" ", y=1, pad=gap + 12.5 * lines - 4, fontsize=8)
    left = 0 if axes.yaxis.get_label_text() else 1
    raised = offset_copy(axes.transAxes, figure, y=gap, units="points")
    placement: dict[str, Any] = {
        "loc": "lower right" if left else "lower left",
        "bbox_to_anchor": (left, 1),
        "bbox_transform": raised,
    }
    axes.legend(handles, labels, ncols=columns, borderaxespad=0.5, **placement).set_in_layout(False)


def format_tooltip(estimate: Estimate, measure: Metric) -> str:
    mean = format_metric(estimate.mean, measure, estimate.margin)
    return f"{measure.label} {mean} (95 %: {format_interval(estimate, measure)})"


def flatten_estimate(name: str, estimate: Estimate) -> dict[str, float]:
    return {name: estimate.mean, f"{name} low": estimate.low, f"{name} high": estimate.high}


def compute_error_bars(estimates: Sequence[Estimate]) -> list[list[float]]:
    return [
        [estimate.mean - estimate.low for estimate in estimates],
        [estimate.high - estimate.mean for estimate in estimates],
    ]


@cache
def _find_font_families() -> list[str]:
    from matplotlib.font_manager import fontManager

    installed = {font.name for font in fontManager.ttflist}
    return ["DejaVu Sans", *[name for name in _FALLBACK_FONTS if name in installed][:3]]
