"""The chart of a model's test score, training score and two baselines."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from workbench.evaluation.results import Evaluation, Metric, Score
from workbench.figures.charts import style
from workbench.figures.charts.chart import Chart, HoverPoint
from workbench.figures.charts.style import ChartTheme
from workbench.text.summaries import format_baseline_name, format_estimate, format_metric

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_TEST_LABEL = "Tree, on new rows"
# In pixels.
_CHARACTER_WIDTH, _ROW_LABEL_WIDTH = 7.5, 190


def create_score_chart(evaluation: Evaluation) -> Chart:
    measures = evaluation.reported_metrics
    baseline_name = format_baseline_name(evaluation.baseline, evaluation.decision_metric)
    baseline_label = f"No tree: {style.truncate_label(baseline_name, 22)}"
    others = [
        ("Tree, on training rows", evaluation.training, "How well it fits the rows that it learned from."),
        (
            baseline_label,
            evaluation.baseline,
            "The mean of the training rows." if evaluation.is_regression else "The best single decision.",
        ),
        (
            "Rote learning",
            evaluation.lookup_baseline,
            "Copies identical training rows; with none, acts as no tree.",
        ),
    ]
    scores = [(name, score, description) for name, score, description in others if score]

    def draw_chart(figure: Figure, theme: ChartTheme) -> list[HoverPoint]:
        hover_points = []
        panels = figure.subplots(1, len(measures), squeeze=False, gridspec_kw={"wspace": 0.06})[0]
        for axes, measure in zip(panels, measures, strict=True):
            hover_points += _draw_panel(axes, theme, evaluation, measure, scores)
            labels = [_TEST_LABEL, *(name for name, _, _ in scores)]
            style.set_row_labels(axes, theme, labels if measure is measures[0] else [""] * len(labels))
            axes.grid(True, axis="y")
            if evaluation.is_regression:
                axes.set_ylim(top=-0.9)
        return hover_points

    tree: dict[str, Any] = {"decider": _TEST_LABEL}
    for measure in measures:
        tree |= style.flatten_estimate(measure.value, evaluation.test.get_metric(measure))
    records = [
        {"decider": name} | {metric.value: score.get_metric(metric) for metric in measures}
        for name, score, _ in scores
    ]
    return Chart(f"Results of {evaluation.method}, with 95 % intervals", draw_chart, [tree, *records])


def _draw_panel(
    axes: Axes,
    theme: ChartTheme,
    evaluation: Evaluation,
    measure: Metric,
    scores: list[tuple[str, Score, str]],
) -> list[HoverPoint]:
    test, accent = evaluation.test.get_metric(measure), theme.get_series_colour(0)
    values = [test.mean, *(score.get_metric(measure) for _, score, _ in scores)]
    # Points, not bars, so that the axis need not start at zero and a narrow interval still shows.
    axes.errorbar(
        test.mean, 0, xerr=style.compute_error_bars([test]), fmt="o", ms=7, color=accent, capsize=5, zorder=3
    )
    for row, (_, score, _) in enumerate(scores, 1):
        colour, fill = (
            (accent, theme.background) if score is evaluation.training else (theme.palette.muted,) * 2
        )
        axes.plot(values[row], row, "o", ms=7, color=colour, mfc=fill, mew=1.5, zorder=3)
    style.draw_baseline(axes, theme, evaluation.baseline, measure, vertical=True)

    texts = [
        format_estimate(test, measure),
        *(format_metric(value, measure, test.margin) for value in values[1:]),
    ]
    style.configure_metric_axis(axes.xaxis, measure)
    axes.margins(x=0.1)
    labels = list(texts)
    if evaluation.is_regression and len(labels[0]) * _CHARACTER_WIDTH > _estimate_panel_width(axes):
        labels[0] = format_metric(test.mean, measure, test.margin)
    for row, text in enumerate(labels):
        _draw_value(axes, theme, text, values[row], row, is_inside=evaluation.is_regression)
    axes.locator_params(axis="x", nbins=3 if len(evaluation.reported_metrics) > 1 else 6)
    hover_points = [HoverPoint(axes, test.mean, 0, f"{_TEST_LABEL}\n{style.format_tooltip(test, measure)}")]
    for row, (name, _, description) in enumerate(scores, 1):
        hover_points.append(
            HoverPoint(axes, values[row], row, f"{name}\n{measure.label} {texts[row]}\n{description}")
        )
    return hover_points


def _estimate_panel_width(axes: Axes) -> float:
    """Return the approximate width of `axes` in pixels, before the layout has run."""
    figure = axes.get_figure(root=True)
    assert figure
    return (figure.get_figwidth() * style.DPI - _ROW_LABEL_WIDTH) / len(figure.axes)


def _draw_value(axes: Axes, theme: ChartTheme, text: str, value: float, row: int, is_inside: bool) -> None:
    """Write `text` right of the panel or, if `is_inside`, above its point, which takes no width."""
    options: dict[str, Any] = {"textcoords": "offset points", "fontweight": "bold" if row == 0 else "normal"}
    if not is_inside:
        axes.annotate(text, (1, row), (7, 0), xycoords=axes.get_yaxis_transform(), va="center", **options)
        return
    low, high = axes.get_xlim()
    third = min(2, int(3 * (value - low) / (high - low)))
    # The test estimate is the longest text, so it is aligned with the panel and not with its point.
    position = third / 2 if row == 0 else (value - low) / (high - low)
    background = {"facecolor": theme.background, "linewidth": 0, "pad": 0.5}
    axes.annotate(
        text, (position, row), (0, 6), xycoords=axes.get_yaxis_transform(),
        ha=("left", "center", "right")[third], va="bottom", fontsize=8.5, bbox=background, **options,
    ).set_in_layout(False)  # fmt: skip
