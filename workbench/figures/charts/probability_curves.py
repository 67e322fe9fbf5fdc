"""ROC, gain, lift, calibration and threshold charts for one class."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from workbench.base.arrays import Array
from workbench.evaluation.probability_curves import (
    compute_base_rate,
    compute_calibration,
    compute_cumulative_counts,
    compute_decision_threshold,
    compute_gains,
    compute_threshold_scores,
    get_auc,
)
from workbench.evaluation.results import Evaluation, Metric, ProbabilityCurve
from workbench.evaluation.segments import SegmentTable
from workbench.figures.charts import style
from workbench.figures.charts.chart import Chart, HoverPoint
from workbench.figures.charts.style import ChartTheme
from workbench.figures.colours import resolve_class_colours
from workbench.model.formatting import format_class_name, format_count, format_percentage
from workbench.text.probability_summaries import list_headline_metrics
from workbench.text.summaries import format_metric

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def create_roc_chart(evaluation: Evaluation, curve: ProbabilityCurve) -> Chart:
    positives, negatives = compute_cumulative_counts(curve)
    recall, false_positive_rate, name = (
        positives / positives[-1],
        negatives / negatives[-1],
        style.truncate_label(format_class_name(evaluation.target, curve.label), 20),
    )

    def draw_chart(figure: Figure, theme: ChartTheme) -> list[HoverPoint]:
        axes = _create_unit_axes(figure, f'Other rows taken for "{name}"', f'"{name}" rows found')
        line = _draw_curve(
            axes, false_positive_rate, recall, _get_curve_colour(evaluation, curve), filled=True
        )
        style.add_legend(
            axes,
            [
                (line, f"Tree, AUC {get_auc(evaluation, curve):.3f}"),
                (_draw_diagonal(axes, theme), "Guessing"),
            ],
        )
        return _create_hover_points(
            axes,
            curve,
            false_positive_rate[1:],
            recall[1:],
            lambda x, y: f"finds {_format_percentage(y)}, with {_format_percentage(x)} false alarms",
        )

    records = _build_threshold_records(
        curve, {"false positive rate": false_positive_rate[1:], "true positive rate": recall[1:]}
    )
    return Chart(f'ROC curve for "{name}"', draw_chart, records)


def create_gain_chart(evaluation: Evaluation, curve: ProbabilityCurve) -> Chart:
    selected_fraction, recall = compute_gains(curve)
    name, base = (
        style.truncate_label(format_class_name(evaluation.target, curve.label), 20),
        compute_base_rate(curve),
    )

    def draw_chart(figure: Figure, theme: ChartTheme) -> list[HoverPoint]:
        axes = _create_unit_axes(figure, "Rows taken, likeliest first", f'"{name}" rows found')
        axes.set_xticks(np.linspace(0, 1, 11))
        line = _draw_curve(axes, selected_fraction, recall, _get_curve_colour(evaluation, curve), filled=True)
        (perfect,) = axes.plot(
            [0, base, 1], [0, 1, 1], color=theme.palette.muted, linewidth=1, linestyle="--"
        )
        style.add_legend(
            axes, [(line, "Tree"), (perfect, "Perfect"), (_draw_diagonal(axes, theme), "Guessing")]
        )
        # Without costs, the decisions are a poor measure of a ranking.
        if list_headline_metrics(evaluation) != [Metric.AUC]:
            _mark_decisions(axes, theme, evaluation, curve)
        return _create_hover_points(
            axes,
            curve,
            selected_fraction[1:],
            recall[1:],
            lambda x, y: f"{_format_percentage(x)} of rows hold {_format_percentage(y)} of the class",
        )

    records = _build_threshold_records(
        curve, {"share of rows": selected_fraction[1:], "share found": recall[1:]}
    )
    return Chart(f'Gain curve for "{name}"', draw_chart, records)


def create_segment_gain_chart(segments: SegmentTable) -> Chart:
    """Return the gain curve with a point per segment. The end hover points are (0, 0) and (1, 1)."""
    classes = segments.model.schema.classes
    name, colour = (
        style.truncate_label(
            format_class_name(segments.model.schema.target, classes[segments.positive_class]), 20
        ),
        resolve_class_colours(segments.model.schema)[segments.positive_class],
    )
    row_fractions, gains = segments.cumulative_row_fractions, np.nan_to_num(segments.cumulative_gains)
    # At most one segment for each half percent of the rows.
    indices = np.flatnonzero(np.diff(np.floor(row_fractions * 200), prepend=-1)).tolist()
    numbers = segments.model.leaf_numbers[segments.leaf_indices]

    def draw_chart(figure: Figure, theme: ChartTheme) -> list[HoverPoint]:
        order = "mean" if segments.model.schema.is_regression else "rate"
        axes = _create_unit_axes(figure, f"Rows taken, highest {order} first", "Gain")
        line = _draw_curve(axes, np.r_[0, row_fractions, 1], np.r_[0, gains, 1], colour, filled=True)
        axes.plot(row_fractions[indices], gains[indices], "o", ms=3.5, color=colour, zorder=3)
        entries = [(line, segments.basis.capitalize())]
        if segments.validation_curve:
            (held_out,) = axes.plot(
                *compute_gains(segments.validation_curve), color=theme.palette.text, linewidth=1, zorder=4
            )
            entries.append((held_out, "Held-out"))
        _draw_diagonal(axes, theme)
        axes.legend(*zip(*entries, strict=True), loc="lower right", borderaxespad=0.1).set_in_layout(False)
        points = [
            HoverPoint(
                axes,
                row_fractions[index],
                gains[index],
                f"Down to leaf {numbers[index]}: {_format_percentage(row_fractions[index])} of rows\n"
                f'hold {_format_percentage(gains[index])} of "{name}"',
            )
            for index in indices
        ]
        return [HoverPoint(axes, 0, 0, "No rows"), *points, HoverPoint(axes, 1, 1, "All rows")]

    records = _build_records(
        {"leaf": numbers[indices], "share of rows": row_fractions[indices], "share found": gains[indices]}
    )
    return Chart(f'Gain by segment for "{name}"', draw_chart, records)


def create_lift_chart(evaluation: Evaluation, curve: ProbabilityCurve) -> Chart:
    # Even steps, since lift is no straight line between two groups of rows that tie.
    selected_fraction = np.arange(1, 101) / 100
    lift, name = (
        np.interp(selected_fraction, *compute_gains(curve)) / selected_fraction,
        style.truncate_label(format_class_name(evaluation.target, curve.label), 20),
    )

    def draw_chart(figure: Figure, theme: ChartTheme) -> list[HoverPoint]:
        axes = figure.add_subplot()
        line = _draw_curve(axes, selected_fraction, lift, _get_curve_colour(evaluation, curve))
        chance_line = axes.axhline(1, color=theme.palette.text, **style.DOTTED)
        axes.set(xlim=(0, 1.01), ylim=(0, 1.08 * lift.max()), ylabel=f'Lift for "{name}"')
        axes.yaxis.set_major_formatter(lambda value, _: f"{round(value, 6):g} ×")
        style.configure_percent_axis(axes.xaxis, "Rows taken, likeliest first")
        style.add_legend(axes, [(line, "Tree"), (chance_line, "Guessing")])
        return [
            HoverPoint(axes, x, y, f"The likeliest {x * 100:.0f} % of rows: lift {y:.2f}")
            for x, y in zip(selected_fraction, lift, strict=True)
        ]

    return Chart(
        f'Lift curve for "{name}"',
        draw_chart,
        _build_records({"share of rows": selected_fraction, "lift": lift}),
    )


def create_calibration_chart(evaluation: Evaluation, curve: ProbabilityCurve) -> Chart:
    predicted, observed, weight = compute_calibration(curve)
    name = style.truncate_label(format_class_name(evaluation.target, curve.label), 20)

    def draw_chart(figure: Figure, theme: ChartTheme) -> list[HoverPoint]:
        axes = _create_unit_axes(figure, f'Predicted probability of "{name}"', f'Rows that are "{name}"')
        top = _compute_axis_limit(max(predicted.max(), observed.max()))
        axes.set(xlim=(-0.025 * top, 1.025 * top), ylim=(-0.05 * top, 1.05 * top))
        colour = _get_curve_colour(evaluation, curve)
        (line,) = axes.plot(predicted, observed, color=colour, linewidth=1.2, marker="o", markersize=3)
        areas = 14 + 260 * weight / weight.max()
        axes.scatter(predicted, observed, areas, color=colour, edgecolors=theme.background, zorder=3)
        style.add_legend(axes, [(line, "Tree (area shows rows)"), (_draw_diagonal(axes, theme), "Perfect")])
        return [
            HoverPoint(
                axes,
                x,
                y,
                f"{format_count(rows, 'row')}: predicted {_format_percentage(x)}, "
                f"observed {_format_percentage(y)}",
            )
            for x, y, rows in zip(predicted, observed, weight, strict=True)
        ]

    records = _build_records({"predicted": predicted, "observed": observed, "rows": weight})
    return Chart(f'Calibration for "{name}"', draw_chart, records)


def create_threshold_chart(evaluation: Evaluation, curve: ProbabilityCurve) -> Chart:
    """Return the chart of the result by decision threshold. Requires two classes."""
    results, measure = compute_threshold_scores(evaluation, curve), evaluation.decision_metric
    name, threshold = (
        style.truncate_label(format_class_name(evaluation.target, curve.label), 20),
        compute_decision_threshold(evaluation, curve),
    )

    def draw_chart(figure: Figure, theme: ChartTheme) -> list[HoverPoint]:
        axes = figure.add_subplot()
        edges, levels = np.concatenate([[1], curve.thresholds, [0]]), np.append(results, results[-1])
        (line,) = axes.step(edges, levels, where="post", color=_get_curve_colour(evaluation, curve))
        entries = [(line, "Tree"), style.draw_baseline(axes, theme, evaluation.baseline, measure)]
        if threshold is not None:
            entries.append(
                (
                    axes.axvline(threshold, color=theme.palette.accent, linewidth=1.2),
                    f"In use: {_format_percentage(threshold)}",
                )
            )
        top = _compute_axis_limit(max(curve.thresholds[0], threshold or 0))
        axes.set_xlim(-0.01 * top, 1.01 * top)
        style.configure_percent_axis(axes.xaxis, f'Decide "{name}" from this probability up')
        style.configure_metric_axis(axes.yaxis, measure)
        style.add_legend(axes, entries)
        return _create_hover_points(
            axes,
            curve,
            curve.thresholds,
            results[1:],
            lambda _, y: f"{measure.label.lower()} {format_metric(y, measure, np.ptp(results) / 100)}",
        )

    return Chart(
        f"{measure.label} against the decision threshold",
        draw_chart,
        _build_threshold_records(curve, {measure.value: results[1:]}),
    )


def _mark_decisions(axes: Axes, theme: ChartTheme, evaluation: Evaluation, curve: ProbabilityCurve) -> None:
    """On a gain chart, the rows for which the tree decides the class, if classes are decisions."""
    if evaluation.named_decisions:
        return
    label = evaluation.classes.index(curve.label)
    selected_fraction, recall = (
        evaluation.confusion[:, label].sum() / evaluation.confusion.sum(),
        evaluation.recall[label],
    )
    if 0 < selected_fraction < 1:
        axes.plot(
            selected_fraction,
            recall,
            "o",
            ms=7,
            color=theme.palette.text,
            mec=theme.background,
            zorder=4,
            clip_on=False,
        )
        text = (
            f'● Decides "{style.truncate_label(format_class_name(evaluation.target, curve.label), 20)}" for '
            f"{format_percentage(selected_fraction)} of rows,"
        )
        # In the corner below the chance diagonal, which no curve crosses.
        axes.text(0.99, 0.04, f"{text}\nand finds {format_percentage(recall)}", ha="right").set_in_layout(
            False
        )


def _compute_axis_limit(highest: float) -> float:
    """Where an axis of probabilities ends. A rare class's would otherwise all lie in one corner."""
    return 1 if highest > 0.5 else max(1.3 * highest, 1e-4)


def _create_unit_axes(figure: Figure, x_label: str, y_label: str) -> Axes:
    axes = figure.add_subplot()
    axes.set(xlim=(-0.006, 1.006), ylim=(-0.012, 1.012))
    style.configure_percent_axis(axes.xaxis, x_label)
    style.configure_percent_axis(axes.yaxis, y_label)
    return axes


def _draw_curve(axes: Axes, x_values: Array, y_values: Array, colour: str, filled: bool = False) -> Any:
    if filled:
        axes.fill_between(x_values, x_values, y_values, color=colour, alpha=0.11, linewidth=0)
    return axes.plot(x_values, y_values, color=colour, linewidth=2, zorder=3)[0]


def _draw_diagonal(axes: Axes, theme: ChartTheme) -> Any:
    return axes.plot([0, 1], [0, 1], color=theme.palette.text, **style.DOTTED)[0]


def _create_hover_points(
    axes: Axes,
    curve: ProbabilityCurve,
    x_values: Array,
    y_values: Array,
    format_point: Callable[[float, float], str],
) -> list[HoverPoint]:
    steps = zip(curve.thresholds, x_values, y_values, strict=True)
    return [
        HoverPoint(
            axes, x, y, f"From a probability of {_format_percentage(lowest)} up:\n{format_point(x, y)}"
        )
        for lowest, x, y in steps
    ]


def _get_curve_colour(evaluation: Evaluation, curve: ProbabilityCurve) -> str:
    return resolve_class_colours(evaluation)[evaluation.classes.index(curve.label)]


def _format_percentage(fraction: float) -> str:
    return f"{fraction * 100:.1f} %"


def _build_threshold_records(curve: ProbabilityCurve, series: dict[str, Array]) -> list[dict[str, Any]]:
    return _build_records({"threshold": curve.thresholds.round(7)} | series)


def _build_records(series: dict[str, Array]) -> list[dict[str, Any]]:
    return [dict(zip(series, line, strict=True)) for line in np.column_stack(list(series.values())).tolist()]
