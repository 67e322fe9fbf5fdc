"""A pannable, zoomable view of a drawing."""

import math

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QInputDevice, QNativeGestureEvent, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QWidget

from workbench.figures.tree.drawing import TreeDrawing
from workbench.figures.tree.expansion import compute_fit_zoom
from workbench.figures.tree.painting import get_box_rect

MAX_ZOOM, MAX_FIT_ZOOM = 4.0, 1.2
_MARGIN = 14


class Viewport(QWidget):
    """A view in which `origin` is the widget position of the drawing's top-left corner."""

    moved = Signal()
    moved_by_user = Signal()
    resized = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.drawing: TreeDrawing | None = None
        self.zoom = 1.0
        self.origin = QPointF()

    def to_drawing(self, point: QPointF) -> QPointF:
        return (point - self.origin) / self.zoom

    def to_widget(self, area: QRectF) -> QRectF:
        return QRectF(area.topLeft() * self.zoom + self.origin, area.size() * self.zoom)

    def get_visible_rect(self) -> QRectF:
        """Return the visible part of the drawing, in drawing coordinates."""
        return QRectF(self.to_drawing(QPointF()), self.size().toSizeF() / self.zoom)

    def get_centre(self) -> QPointF:
        return QRectF(self.rect()).center()

    def position_view(self, drawing_point: QPointF, widget_point: QPointF, zoom: float | None = None) -> None:
        """Position `drawing_point` at `widget_point`, clamped so that part of the drawing stays visible."""
        if self.drawing is None:
            return
        if zoom is not None:
            self.zoom = min(max(zoom, min(self.compute_fit_zoom(), 0.25)), MAX_ZOOM)
        origin, centre = widget_point - drawing_point * self.zoom, self.get_centre()
        self.origin = QPointF(
            min(max(origin.x(), centre.x() / 2 - self.drawing.width * self.zoom), centre.x() * 1.5),
            min(max(origin.y(), centre.y() / 2 - self.drawing.height * self.zoom), centre.y() * 1.5),
        )
        self.update()
        self.moved.emit()

    def pan(self, step: QPointF) -> None:
        self.position_view(QPointF(), self.origin + step)

    def zoom_by(self, factor: float, widget_point: QPointF | None = None) -> None:
        widget_point = self.get_centre() if widget_point is None else widget_point
        self.position_view(self.to_drawing(widget_point), widget_point, self.zoom * factor)
        self.moved_by_user.emit()

    def compute_fit_zoom(self) -> float:
        assert self.drawing
        zoom = min(compute_fit_zoom(self.drawing, max(self.width(), 1), max(self.height(), 1)), MAX_FIT_ZOOM)
        # A size of text that has been drawn before is drawn much faster.
        return math.floor(zoom * 50 + 1e-9) / 50 if zoom > 0.5 else zoom

    def fit(self, min_zoom: float = 0) -> None:
        """Fit the whole drawing or, if that needs less than `min_zoom`, as much as possible from the root."""
        if self.drawing:
            whole = QRectF(0, 0, self.drawing.width, self.drawing.height)
            self.position_view(whole.center(), self.get_centre(), max(self.compute_fit_zoom(), min_zoom))
            self.scroll_into_view(
                get_box_rect(self.drawing, 0), 0 if self.zoom <= self.compute_fit_zoom() else _MARGIN
            )

    def scroll_into_view(self, area: QRectF, margin: float = _MARGIN) -> None:
        """Pan by the minimum that makes `area` visible.

        An area larger than the widget ends up covering it.
        """
        widget_rect = self.to_widget(area).adjusted(-margin, -margin, margin, margin)
        steps = (
            sorted((-start, length - end, 0))[1]
            for start, end, length in (
                (widget_rect.left(), widget_rect.right(), self.width()),
                (widget_rect.top(), widget_rect.bottom(), self.height()),
            )
        )
        self.pan(QPointF(*steps))

    def wheelEvent(self, event: QWheelEvent) -> None:
        """A wheel zooms, and two fingers pan. Ctrl always zooms, and Shift always pans."""
        angle_delta, modifiers = event.angleDelta(), event.modifiers()
        is_touchpad = event.deviceType() == QInputDevice.DeviceType.TouchPad
        if modifiers & Qt.KeyboardModifier.ShiftModifier:
            self.pan(QPointF((angle_delta.x() + angle_delta.y()) / 1.5, 0))
        elif (is_touchpad or angle_delta.x()) and not modifiers & Qt.KeyboardModifier.ControlModifier:
            self.pan(
                QPointF(angle_delta) / 1.5 if event.pixelDelta().isNull() else QPointF(event.pixelDelta())
            )
        else:
            self.zoom_by(1.2 ** (angle_delta.y() / 120), event.position())
        self.moved_by_user.emit()

    def event(self, event: QEvent) -> bool:
        if (
            isinstance(event, QNativeGestureEvent)
            and event.gestureType() == Qt.NativeGestureType.ZoomNativeGesture
        ):
            self.zoom_by(1 + event.value(), event.position())
            return True
        return super().event(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        if event.oldSize().isValid():
            growth = event.size() - event.oldSize()
            self.pan(QPointF(growth.width(), growth.height()) / 2)
        self.resized.emit()
