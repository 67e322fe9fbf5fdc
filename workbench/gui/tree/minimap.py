"""A thumbnail of the drawing, shown in a corner of the canvas while part of the drawing is out of view."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QPixmap, QTransform
from PySide6.QtWidgets import QWidget

from workbench.figures.colours import Palette, get_palette
from workbench.figures.tree.drawing import TreeDrawing
from workbench.figures.tree.painting import get_qcolor, paint_overview
from workbench.gui.theme import is_dark
from workbench.gui.tree.viewport import Viewport

_MAX_WIDTH, _MAX_HEIGHT, _MIN_SIDE, _INSET = 150, 100, 44, 5


class Minimap(QWidget):
    def __init__(self, viewport: Viewport) -> None:
        super().__init__(viewport)
        self._viewport = viewport
        self._pixmap = QPixmap()
        self._cache_key: tuple[TreeDrawing, Palette] | None = None
        self.setAccessibleName("Map of the tree")
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.hide()
        viewport.moved.connect(self._update_geometry)

    def _update_geometry(self) -> None:
        viewport, drawing = self._viewport, self._viewport.drawing
        if drawing is None or viewport.get_visible_rect().contains(
            QRectF(10, 10, drawing.width - 20, drawing.height - 20)
        ):
            self.hide()
            return
        scale = min(_MAX_WIDTH / drawing.width, _MAX_HEIGHT / drawing.height)
        # A very wide tree is stretched, or it would be a line.
        width, height = (max(round(side * scale), _MIN_SIDE) for side in (drawing.width, drawing.height))
        self.setGeometry(viewport.width() - width - 8, viewport.height() - height - 8, width, height)
        self.show()
        self.update()

    def _get_transform(self, drawing: TreeDrawing) -> QTransform:
        scales = (self.width() - 2 * _INSET) / drawing.width, (self.height() - 2 * _INSET) / drawing.height
        return QTransform.fromTranslate(_INSET, _INSET).scale(*scales)

    def paintEvent(self, event: QPaintEvent) -> None:
        drawing, colours = self._viewport.drawing, get_palette(is_dark())
        if drawing is None:
            return
        if self._cache_key != (drawing, colours):
            self._pixmap, self._cache_key = self._render_pixmap(drawing, colours), (drawing, colours)
        visible_rect = self._get_transform(drawing).mapRect(self._viewport.get_visible_rect())
        visible_rect = visible_rect.adjusted(-1, -1, 1, 1).intersected(
            QRectF(self.rect()).adjusted(1, 1, -1, -1)
        )
        tint = QColor(colours.accent)
        tint.setAlpha(30)
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._pixmap)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(get_qcolor(colours.accent), 1.2))
            painter.setBrush(tint)
            painter.drawRoundedRect(visible_rect, 3, 3)

    def _render_pixmap(self, drawing: TreeDrawing, colours: Palette) -> QPixmap:
        pixmap = QPixmap(self.size() * self.devicePixelRatio())
        pixmap.setDevicePixelRatio(self.devicePixelRatio())
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(get_qcolor(colours.border))
            painter.setBrush(get_qcolor(colours.node_fill))
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 5, 5)
            painter.setTransform(self._get_transform(drawing))
            boxes = list(range(len(drawing.keys)))
            paint_overview(painter, drawing, colours, boxes[1:], boxes)
        return pixmap

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        event.accept()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        event.accept()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if (drawing := self._viewport.drawing) and event.buttons():
            point: QPointF = self._get_transform(drawing).inverted()[0].map(event.position())
            self._viewport.position_view(point, self._viewport.get_centre())
            self._viewport.moved_by_user.emit()
