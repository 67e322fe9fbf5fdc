"""A matplotlib chart widget with hover tooltips.

Rendering would block the GUI thread too long, so a worker thread renders and the widget displays the image.
"""

from functools import partial
from typing import NamedTuple

import matplotlib.figure  # noqa: F401 (preloaded with the tab modules, to keep the first render fast)
import numpy as np
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QToolTip, QWidget

from workbench.base.progress import Progress
from workbench.figures.charts.chart import Chart, RenderedChart, render_chart
from workbench.figures.charts.style import ChartTheme
from workbench.gui.theme import get_theme_colours, is_dark
from workbench.gui.widgets.text import format_tooltip
from workbench.gui.workspace import Workspace

_HOVER_RADIUS = 60
_CLICK_RADIUS = 14
_INDEX_OFFSETS_BY_KEY = {Qt.Key.Key_Right: 1, Qt.Key.Key_Down: 1, Qt.Key.Key_Left: -1, Qt.Key.Key_Up: -1}


class _RenderRequest(NamedTuple):
    """The arguments of `render_chart`."""

    chart: Chart
    width: int
    height: int
    pixel_ratio: float
    theme: ChartTheme


class ChartCanvas(QWidget):
    """Displays a chart. The arrow keys move between data points, and Enter activates one."""

    point_activated = Signal(int)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._channel = workspace, f"chart {id(self)}"
        self.chart: Chart | None = None
        self.rendered: RenderedChart | None = None
        self._image = QImage()
        self._rendered_request: _RenderRequest | None = None
        self._hovered_index: int | None = None
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        workspace.theme_changed.connect(self.update)
        # Stop also cancels rendering, which must then restart.
        workspace.busy_changed.connect(self._repaint_if_outdated)

    def show_chart(self, chart: Chart | None) -> None:
        """Show `chart`, keeping the previous image until it is rendered. None clears the image at once."""
        self.chart, self._hovered_index = chart, None
        if chart is None:
            self.rendered, self._image, self._rendered_request = None, QImage(), None
        self.setMinimumSize(260, max(170, chart.min_height if chart else 0))
        self.setAccessibleName(chart.title if chart else "")
        self.update()

    def _get_pending_request(self) -> _RenderRequest | None:
        if self.chart is None or not self.isVisible() or self._workspace.is_running(self._channel):
            return None
        chart_theme = ChartTheme(is_dark(), get_theme_colours().surface)
        request = _RenderRequest(
            self.chart, self.width(), self.height(), self.devicePixelRatioF(), chart_theme
        )
        return None if request == self._rendered_request else request

    def _repaint_if_outdated(self) -> None:
        if self._get_pending_request():
            self.update()

    def _start_render(self, request: _RenderRequest) -> None:
        def run_job(_: Progress) -> RenderedChart | Exception:
            try:
                return render_chart(*request)
            except Exception as error:
                # Returned as a result, so that a failing render is not retried indefinitely.
                return error

        self._workspace.start_job(self._channel, run_job, partial(self._on_rendered, request))

    def _on_rendered(self, request: _RenderRequest, result: RenderedChart | Exception) -> None:
        if self.chart is None:
            return
        self._rendered_request, self._hovered_index = request, None
        if isinstance(result, Exception):
            self.rendered, self._image = None, QImage()
            self._workspace.report_error(result)
        else:
            height, width, _ = result.pixels.shape
            self.rendered = result
            self._image = QImage(result.pixels.data, width, height, QImage.Format.Format_RGBA8888).copy()
            self._image.setDevicePixelRatio(request.pixel_ratio)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.drawImage(0, 0, self._image)
            if self.rendered and self._hovered_index is not None:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.setPen(QPen(QColor(get_theme_colours().text), 1.5))
                painter.drawEllipse(QPointF(*self.rendered.positions[self._hovered_index]), 7, 7)
        if request := self._get_pending_request():
            self._start_render(request)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._set_hovered(self._find_nearest_point(event.position(), _HOVER_RADIUS))
        is_clickable = (
            self._get_point_key(self._find_nearest_point(event.position(), _CLICK_RADIUS)) is not None
        )
        self.setCursor(Qt.CursorShape.PointingHandCursor if is_clickable else Qt.CursorShape.ArrowCursor)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._activate_point(self._find_nearest_point(event.position(), _CLICK_RADIUS))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        if key in _INDEX_OFFSETS_BY_KEY and self.rendered and self.rendered.hover_points:
            self._set_hovered(
                0
                if self._hovered_index is None
                else (self._hovered_index + _INDEX_OFFSETS_BY_KEY[key]) % len(self.rendered.hover_points)
            )
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._activate_point(self._hovered_index)
        else:
            super().keyPressEvent(event)

    def leaveEvent(self, event: QEvent) -> None:
        self._set_hovered(None)

    def _find_nearest_point(self, position: QPointF, radius: float) -> int | None:
        if (
            not self.rendered
            or not self.rendered.hover_points
            or not self._rendered_request
            or self._rendered_request.chart is not self.chart
        ):
            return None
        distances = np.hypot(*(self.rendered.positions - (position.x(), position.y())).T)
        return int(distances.argmin()) if distances.min() <= radius else None

    def _get_point_key(self, point_index: int | None) -> int | None:
        return (
            self.rendered.hover_points[point_index].key if self.rendered and point_index is not None else None
        )

    def _activate_point(self, point_index: int | None) -> None:
        if (key := self._get_point_key(point_index)) is not None:
            self._set_hovered(None)
            self.point_activated.emit(key)

    def _set_hovered(self, point_index: int | None) -> None:
        if point_index == self._hovered_index:
            return
        self._hovered_index = point_index
        if self.rendered and point_index is not None:
            text, (x, y) = self.rendered.hover_points[point_index].text, self.rendered.positions[point_index]
            self.setAccessibleDescription(text)
            QToolTip.showText(
                self.mapToGlobal(QPoint(int(x) + 6, int(y))), format_tooltip(text, wrap=False), self
            )
        else:
            QToolTip.hideText()
        self.update()
