"""A strip that shows which decision is best at each probability of one of two classes."""

from collections.abc import Sequence

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from workbench.figures.colours import choose_text_colour
from workbench.gui.theme import get_theme_colours
from workbench.gui.widgets.text import format_tooltip
from workbench.objective.cost_matrix import CostMatrix
from workbench.objective.cost_matrix_diagnostics import (
    DecisionRange,
    compute_decision_ranges,
    describe_decision_threshold,
)

_MIN_SEGMENT_WIDTH = 3


class DecisionStrip(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.ranges: list[DecisionRange] = []
        self._names: Sequence[str] = ()
        self._colours: Sequence[str] = ()
        self._axis_label = ""
        self.setAccessibleName("Best decision by probability")
        self.setFixedHeight(2 * self.fontMetrics().height() + 8)
        self.hide()

    def set_matrix(self, matrix: CostMatrix | None, colours: Sequence[str] = ()) -> None:
        """Show the ranges of the constant two-class `matrix` in its decisions' `colours`. None hides them."""
        self.ranges = []
        if matrix:
            class_name, self.ranges = compute_decision_ranges(matrix)
            self._names, self._colours = matrix.column_names, colours
            self._axis_label = f'probability of "{class_name}"'
            self.setAccessibleDescription(description := describe_decision_threshold(matrix))
            self.setToolTip(format_tooltip(description))
        self.setVisible(bool(self.ranges))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        metrics, width = self.fontMetrics(), self.width()
        bar_height, alignment = metrics.height() + 6, Qt.AlignmentFlag
        with QPainter(self) as painter:
            left = 0.0
            for index, (decision, _, high) in enumerate(self.ranges):
                max_right = width - _MIN_SEGMENT_WIDTH * (len(self.ranges) - 1 - index)
                right = min(max(high * width, left + _MIN_SEGMENT_WIDTH), max_right)
                area, name = QRectF(left, 0, right - left, bar_height), self._names[decision]
                painter.fillRect(area, QColor(self._colours[decision]))
                if metrics.horizontalAdvance(name) + 4 <= area.width():
                    painter.setPen(QColor(choose_text_colour(self._colours[decision])))
                    painter.drawText(area, alignment.AlignCenter, name)
                left = right
            axis = QRectF(0, bar_height + 2, width, metrics.height())
            label_width = width - 2 * metrics.horizontalAdvance("100 %  ")
            painter.setPen(QColor(get_theme_colours().muted))
            painter.drawText(axis, alignment.AlignLeft, "0")
            painter.drawText(axis, alignment.AlignRight, "100 %")
            label = metrics.elidedText(self._axis_label, Qt.TextElideMode.ElideRight, label_width)
            painter.drawText(axis, alignment.AlignHCenter, label)
