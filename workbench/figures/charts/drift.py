"""Paired bars of the training and the scored rows, for each shifted column."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from workbench.base.arrays import Array
from workbench.evaluation.drift import Drift, Shift
from workbench.figures.charts.chart import Chart, HoverPoint
from workbench.figures.charts.style import ChartTheme, configure_percent_axis, set_row_labels, truncate_label
from workbench.model.formatting import format_percentage
from workbench.text.drift_summaries import format_bin_labels

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MAX_BIN_COUNT = 12
_BAR_HEIGHT = 0.38


def create_drift_chart(drift: Drift, shifts: Sequence[Shift]) -> Chart:
    """Return one panel for each of `shifts`, side by side."""
    panels = [(shift, format_bin_labels(drift, shift), _select_bins(shift)) for shift in shifts]

    def draw(figure: Figure, theme: ChartTheme) -> list[HoverPoint]:
        hover_points = []
        for axes, (shift, labels, bins) in zip(
            figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True
        ):
            rows, before, after = (
                np.arange(len(bins)),
                shift.training_fractions[bins],
                shift.scored_fractions[bins],
            )
            training_colour = theme.blend_with_background(theme.palette.muted, 0.55)
            axes.barh(
                rows - _BAR_HEIGHT / 2, before, _BAR_HEIGHT, color=training_colour, label="Training rows"
            )
            axes.barh(
                rows + _BAR_HEIGHT / 2,
                after,
                _BAR_HEIGHT,
                color=theme.get_series_colour(0),
                label="Scored rows",
            )
            set_row_labels(axes, theme, [truncate_label(labels[index], 24) for index in bins])
            configure_percent_axis(axes.xaxis, "")
            axes.locator_params(axis="x", nbins=3)
            axes.set_title(
                f"{truncate_label(shift.training.name or 'Leaves', 20)}: PSI {shift.psi:.2f}", fontsize=10
            )
            for row, index in enumerate(bins):
                fractions = (
                    f"{format_percentage(after[row])} of the rows, "
                    f"{format_percentage(before[row])} in training"
                )
                hover_points.append(
                    HoverPoint(axes, after[row], row + _BAR_HEIGHT / 2, f"{labels[index]}: {fractions}")
                )
        figure.legend(
            *figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False
        )
        return hover_points

    records = [
        {
            "column": shift.training.name,
            "bin": labels[index],
            "training": shift.training_fractions[index],
            "scored": shift.scored_fractions[index],
        }
        for shift, labels, bins in panels
        for index in bins
    ]
    return Chart("Drift", draw, records)


def _select_bins(shift: Shift) -> Array:
    """Return the indices of the non-empty bins, limited to those whose fraction has changed most."""
    bins = np.flatnonzero(shift.training.counts + shift.counts)
    changes = np.abs(shift.scored_fractions - shift.training_fractions)[bins]
    return np.sort(bins[np.argsort(-changes, kind="stable")[:_MAX_BIN_COUNT]])
