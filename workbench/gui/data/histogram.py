"""A histogram of a numeric or date column, with counts in tooltips."""

import math
from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QEvent, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QHelpEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QToolTip, QWidget

from workbench.gui import theme
from workbench.gui.data.bars import paint_histogram
from workbench.gui.data.formatting import format_display_value
from workbench.gui.data.summaries import ColumnSummary
from workbench.gui.widgets.text import format_tooltip
from workbench.table.column import ColumnSchema, ColumnType

_ALIGN = Qt.AlignmentFlag
_SECONDS_PER_DAY = 86_400


class ColumnHistogram(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._column_schema = ColumnSchema("", ColumnType.NUMERIC)
        self._summary: ColumnSummary | None = None
        self._marks: Sequence[float] = ()
        self.setMinimumHeight(76)
        self.setAccessibleName("Histogram")

    def draw(
        self, column_schema: ColumnSchema, summary: ColumnSummary | None, marks: Sequence[float] = ()
    ) -> None:
        self._column_schema, self._summary, self._marks = column_schema, summary, marks
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        summary, palette = self._summary, theme.get_theme_colours()
        if summary is None or (bins := summary.bins) is None:
            return
        baseline_y = self.height() - self.fontMetrics().height() - 4
        labels = {
            _ALIGN.AlignLeft: self._format_value(summary.low),
            _ALIGN.AlignRight: self._format_value(summary.high),
        }
        with QPainter(self) as painter:
            paint_histogram(painter, QRect(0, 2, self.width(), baseline_y - 2), summary)
            for mark in self._marks:
                painter.fillRect(
                    QRectF(bins.get_position(mark) * self.width(), 0, 1, baseline_y), QColor(palette.text)
                )
            if bins.is_nonlinear:
                # Label the midpoint, which on a non-linear axis cannot be inferred from the ends.
                middle = np.interp(len(bins) / 2, range(len(bins.edges)), bins.edges)
                labels[_ALIGN.AlignHCenter] = self._format_value(float(middle), len(bins) // 2)
                painter.fillRect(self.width() // 2, baseline_y, 1, 4, QColor(palette.muted))
            painter.setPen(QColor(palette.muted))
            for side, text in labels.items():
                painter.drawText(self.rect(), side | _ALIGN.AlignBottom, text)

    def event(self, event: QEvent) -> bool:
        if not (isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip):
            return super().event(event)
        if (summary := self._summary) and (bins := summary.bins):
            bar = min(event.x() * len(bins) // self.width(), len(bins) - 1)
            # Integer values lie 0.5 inside their bin edges.
            bounds = np.clip(
                bins.edges[bar : bar + 2] + np.array([0.5, -0.5]) * bins.is_integer, None, summary.high
            )
            span = " to ".join(dict.fromkeys(self._format_value(end, bar) for end in bounds.tolist()))
            text = f"{span}\n{summary.describe_row(bar)}"
            QToolTip.showText(event.globalPos(), format_tooltip(text, wrap=False), self)
        return True

    def _format_value(self, value: float, bar: int | None = None) -> str:
        """Format `value`; if `bar` is given, round it to the precision of that bin's width."""
        assert self._summary and self._summary.bins
        bins = self._summary.bins
        if self._column_schema.column_type is ColumnType.DATE:
            long = self._summary.high - self._summary.low > len(bins) * _SECONDS_PER_DAY
            return format_display_value(
                self._column_schema, value // _SECONDS_PER_DAY * _SECONDS_PER_DAY if long else round(value)
            )
        if bar is not None and (width := float(bins.edges[bar + 1] - bins.edges[bar])) > 0:
            value = round(value, 0 if bins.is_integer else 1 - math.floor(math.log10(width)))
        return f"{value + 0.0:,.10g}"
