"""Small bar charts, stacked by class or coloured by a numeric target's mean, and their legend."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QRect, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from workbench.base.arrays import Array
from workbench.figures.colours import resolve_class_colours
from workbench.figures.tree.legend import create_scale_gradient, format_scale
from workbench.gui import theme
from workbench.gui.data.summaries import ColumnSummary, TargetColouring
from workbench.gui.widgets.text import format_tooltip


def paint_histogram(painter: QPainter, area: QRect, summary: ColumnSummary, faded: bool = False) -> None:
    painter.fillRect(
        QRect(area.left(), area.bottom() + 1, area.width(), 1), QColor(theme.get_theme_colours().line)
    )
    sizes = summary.bars.sum(axis=1)
    pitch = area.width() / max(1, len(sizes))
    gap = 1 if pitch < 12 else 3
    painter.setOpacity(0.35 if faded else 1)
    for bar in np.flatnonzero(sizes).tolist():
        # The minimum height keeps a single outlier, such as -999, visible.
        height = max(1.5, area.height() * sizes[bar] / sizes.max())
        left, right = round(bar * pitch), round((bar + 1) * pitch) - gap
        stack = QRectF(area.left() + left, area.bottom() + 1 - height, right - left, height)
        row = summary.bar_indices[bar]
        paint_stack(painter, stack, summary.counts[row], summary.get_colours(row))
    painter.setOpacity(1)


def paint_stack(painter: QPainter, area: QRectF, counts: Array, colours: Sequence[str]) -> None:
    """Paint `counts` as a stacked bar that fills `area` from the bottom up."""
    bottom, scale = area.bottom(), area.height() / counts.sum()
    for label in np.flatnonzero(counts).tolist():
        bottom -= (height := scale * counts[label])
        painter.fillRect(QRectF(area.left(), bottom, area.width(), height), QColor(colours[label]))


def paint_bar(
    painter: QPainter, area: QRect, counts: Array, max_total: float, colours: Sequence[str]
) -> None:
    left = float(area.left())
    for count, colour in zip(counts.tolist(), colours, strict=True):
        if count:
            width = max(1.0, area.width() * count / max_total)
            painter.fillRect(QRectF(left, area.top(), width, area.height()), QColor(colour))
            left += width


class BarLegend(QWidget):
    """Shows a numeric target's colour scale, or as many classes as fit. The tooltip lists the first fifty."""

    def __init__(self) -> None:
        super().__init__()
        self.classes: tuple[str, ...] = ()
        self.target: TargetColouring | None = None
        self.class_colours: dict[str, str] = {}
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.setAccessibleName("Bar colours")

    def set_summaries(self, summaries: Sequence[ColumnSummary]) -> None:
        self.classes = max((summary.classes for summary in summaries), key=len, default=())
        self.target = summaries[0].target if summaries else None
        self.setToolTip(format_tooltip(self._describe_scale() or ", ".join(self.classes[:50])))
        self.update()

    def _describe_scale(self) -> str:
        target = self.target
        return f"mean {target.name}: {format_scale(target.scale, target.format_value)}" if target else ""

    def sizeHint(self) -> QSize:
        return QSize(80, 16)

    def paintEvent(self, event: QPaintEvent) -> None:
        metrics, left, centred = self.fontMetrics(), 10, Qt.AlignmentFlag.AlignVCenter
        with QPainter(self) as painter:
            painter.setPen(QColor(theme.get_theme_colours().muted))
            if self.target:
                area = QRectF(left, self.height() // 2 - 4, 48, 9)
                painter.fillRect(area, create_scale_gradient(area))
                text_area = self.rect().adjusted(round(area.right()) + 5, 0, 0, 0)
                text = metrics.elidedText(
                    self._describe_scale(), Qt.TextElideMode.ElideLeft, text_area.width()
                )
                painter.drawText(text_area, centred, text)
            for index, colour in enumerate(resolve_class_colours(self)):
                name = metrics.elidedText(self.classes[index], Qt.TextElideMode.ElideRight, 120)
                width, remaining_count = metrics.horizontalAdvance(name) + 2, len(self.classes) - index
                if left + 13 + width > self.width() - (34 if remaining_count > 1 else 0):
                    painter.drawText(
                        QRect(left, 0, 34, self.height()), centred, f"+{remaining_count}" if index else ""
                    )
                    return
                painter.fillRect(QRect(left, self.height() // 2 - 4, 9, 9), QColor(colour))
                painter.drawText(QRect(left + 13, 0, width, self.height()), centred, name)
                left += width + 22
