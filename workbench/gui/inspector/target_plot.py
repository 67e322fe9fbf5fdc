"""Markers for the mean and standard deviation of a numeric target in groups of a node's rows."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter

from workbench.base.arrays import FloatArray
from workbench.figures.colours import ValueScale, blend_colours
from workbench.figures.tree.target_scales import compute_target_scales
from workbench.gui import theme
from workbench.model.formatting import format_target_value
from workbench.model.tree import Tree
from workbench.objective.regression import MEAN, WEIGHT

_MARKER_RADIUS = 3


@dataclass(frozen=True, eq=False)
class TargetPlot:
    """Plots rows of regression statistics along `axis`, in the colours and digits of `tree`."""

    tree: Tree
    colour_scale: ValueScale
    axis: ValueScale

    def format_mean(self, statistics: FloatArray) -> str:
        mean = _compute_moments(self.tree, statistics)[0]
        return format_target_value(self.tree, mean) if statistics[WEIGHT] > 0 else "–"

    def describe_moments(self, statistics: FloatArray) -> str:
        deviation = format_target_value(self.tree, _compute_moments(self.tree, statistics)[1])
        return (
            f"Mean {self.tree.schema.target}: {self.format_mean(statistics)}\nStandard deviation: {deviation}"
        )

    def paint_marker(
        self, painter: QPainter, area: QRectF, statistics: FloatArray, is_vertical: bool = False
    ) -> None:
        """Paint a dot at the mean, on a band of one standard deviation to each side. `axis` spans `area`."""
        if statistics[WEIGHT] <= 0:
            return
        (mean, deviation), palette = _compute_moments(self.tree, statistics), theme.get_theme_colours()
        low, middle, high = map(self.axis.get_position, (mean - deviation, mean, mean + deviation))
        left, top, width, height = area.x(), area.y(), area.width(), area.height()
        if is_vertical:
            band = QRectF(left, top + (1 - high) * height, width, (high - low) * height)
            centre = QPointF(area.center().x(), top + (1 - middle) * height)
        else:
            band = QRectF(left + low * width, top, (high - low) * width, height)
            centre = QPointF(left + middle * width, area.center().y())
        colour = self.colour_scale.get_colour(mean)
        painter.save()
        painter.fillRect(band, QColor(blend_colours(palette.window, colour, 0.4)))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QColor(palette.text))
        painter.setBrush(QColor(colour))
        painter.drawEllipse(centre, _MARKER_RADIUS, _MARKER_RADIUS)
        painter.restore()


def create_target_plot(tree: Tree, statistics: FloatArray, targets: FloatArray) -> TargetPlot:
    """Return a plot whose axis spans the means of all rows of `statistics`, within the range of `targets`."""
    axis = ValueScale(0, 0)
    if len(targets):
        means, deviations = _compute_moments(tree, statistics[statistics[:, WEIGHT] > 0])
        # Bands are clipped where they would dwarf the differences of the means, as for rare large claims.
        margin = max(np.ptp(means) / 2, np.median(deviations) / 4)
        low = max((means - deviations).min(), means.min() - margin, targets.min())
        high = min((means + deviations).max(), means.max() + margin, targets.max())
        axis = ValueScale(float(low), float(high))
    # A tree of one leaf has a colour scale with no extent.
    return TargetPlot(tree, compute_target_scales(tree).colour_scale if tree.n_leaves > 1 else axis, axis)


def _compute_moments(tree: Tree, statistics: FloatArray) -> FloatArray:
    """Return the means and the population standard deviations of `statistics`: one row, or several."""
    rows = np.atleast_2d(statistics)
    means = tree.objective.estimate_outputs(rows)[:, MEAN]
    variances = tree.objective.compute_losses(rows, means) / np.where(rows[:, WEIGHT] > 0, rows[:, WEIGHT], 1)
    return np.array([means, np.sqrt(variances)]).reshape(2, *statistics.shape[:-1])
