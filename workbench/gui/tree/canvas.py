"""The tree widget: painting, highlights and hit testing."""

from collections.abc import Collection

from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QHelpEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QApplication, QToolTip

from workbench.figures.colours import Palette, get_palette
from workbench.figures.tree.drawing import TreeDrawing, find_intersecting
from workbench.figures.tree.painting import (
    RADIUS,
    TEXT_ZOOM,
    get_box_rect,
    get_qcolor,
    paint_box,
    paint_edges,
)
from workbench.gui.theme import is_dark
from workbench.gui.tree.minimap import Minimap
from workbench.gui.tree.tiles import TileCache
from workbench.gui.tree.tooltips import format_node_tooltip
from workbench.gui.tree.viewport import Viewport
from workbench.gui.widgets.text import format_tooltip

_HANDLE_RADIUS = 7
# More highlights than this in view are indistinguishable, and would slow panning.
_MAX_HIGHLIGHTS = 300


class TreeCanvas(Viewport):
    """Paints a tree drawing. `selected`, `search_matches`, `decision_path` and the signals use display tree
    keys.
    """

    clicked = Signal(object)  # None for the background.
    toggled = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.selected: int | None = None
        self.search_matches: Collection[int] = ()
        self.match_ancestors: Collection[int] = ()  # Marked too while they are folded.
        self.decision_path: Collection[int] = ()
        self.minimap = Minimap(self)
        self._tiles = TileCache()
        self._hovered: int | None = None
        self._drag_position: QPointF | None = None
        self._dragged = self._just_toggled = False
        self.setAccessibleName("Tree")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMouseTracking(True)
        self.setMinimumSize(120, 80)

    def get_node_rect(self, key: int) -> QRectF:
        """Return the rectangle of the drawn node `key`, in drawing coordinates."""
        assert self.drawing
        return get_box_rect(self.drawing, self.drawing.box_by_key[key])

    def get_key_at(self, point: QPointF) -> int | None:
        drawing_point = self.to_drawing(point)
        box = self.drawing.find_box_at(drawing_point.x(), drawing_point.y()) if self.drawing else None
        return None if box is None or not self.drawing else self.drawing.keys[box]

    def get_toggle_rect(self, key: int | None) -> QRectF:
        """Return the rectangle of the expand/collapse handle of `key` in drawing coordinates; empty for a
        leaf.
        """
        drawing = self.drawing
        if drawing is None or key not in drawing.box_by_key or not drawing.display_tree.get_children(key):
            return QRectF()
        frame = self.get_node_rect(key)
        if drawing.style.horizontal:
            middle = QPointF(frame.right() + _HANDLE_RADIUS - 3, frame.center().y())
        else:
            middle = QPointF(frame.center().x(), frame.bottom() + _HANDLE_RADIUS - 3)
        return QRectF(
            middle.x() - _HANDLE_RADIUS, middle.y() - _HANDLE_RADIUS, 2 * _HANDLE_RADIUS, 2 * _HANDLE_RADIUS
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        drawing, colours = self.drawing, get_palette(is_dark())
        with QPainter(self) as painter:
            if drawing is None:
                painter.fillRect(self.rect(), get_qcolor(colours.background))
                return
            self._tiles.paint(painter, drawing, colours, self.zoom, self.origin)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.translate(self.origin)
            painter.scale(self.zoom, self.zoom)
            if self.decision_path:
                self._paint_decision_path(painter, drawing, colours)
            elif self.selected in drawing.box_by_key:
                path = self._get_visible_boxes(
                    drawing, drawing.display_tree.get_path(self.selected)[1:], edges=True
                )
                paint_edges(painter, drawing, path, colours.accent, 2)
            for box in self.get_marked_boxes():
                if drawing.keys[box] != self.selected:
                    self._paint_ring(painter, get_box_rect(drawing, box), colours.search_highlight, 2.5)
            for key, colour, thickness in (
                (self._hovered, colours.muted, 1),
                (self.selected, colours.accent, 2),
            ):
                if key in drawing.box_by_key:
                    self._paint_ring(painter, self.get_node_rect(key), colour, thickness)
            if self._hovered in drawing.box_by_key and self.zoom >= TEXT_ZOOM:
                collapsed = drawing.is_collapsed(drawing.box_by_key[self._hovered])
                _paint_handle(painter, self.get_toggle_rect(self._hovered), collapsed, colours)

    def get_marked_boxes(self) -> list[int]:
        """Return the visible boxes that match the search or are collapsed above a match."""
        assert self.drawing
        drawing = self.drawing
        boxes = self._get_visible_boxes(drawing, self.match_ancestors)
        return [box for box in boxes if drawing.keys[box] in self.search_matches or drawing.is_collapsed(box)]

    def _get_visible_boxes(
        self, drawing: TreeDrawing, keys: Collection[int], edges: bool = False
    ) -> list[int]:
        if not keys:
            return []
        visible_rect = self.get_visible_rect()
        bounds = (visible_rect.left(), visible_rect.top(), visible_rect.right(), visible_rect.bottom())
        boxes = find_intersecting(drawing.edge_areas if edges else drawing.areas, bounds, 10)
        key_set = set(keys) if isinstance(keys, list) else keys
        return [box for box in boxes if drawing.keys[box] in key_set and (box or not edges)][:_MAX_HIGHLIGHTS]

    def _paint_decision_path(self, painter: QPainter, drawing: TreeDrawing, colours: Palette) -> None:
        overlay_colour = QColor(colours.background)
        overlay_colour.setAlpha(165)
        painter.fillRect(self.get_visible_rect(), overlay_colour)
        paint_edges(
            painter, drawing, self._get_visible_boxes(drawing, self.decision_path, edges=True), colours.accent
        )
        for box in self._get_visible_boxes(drawing, self.decision_path):
            paint_box(painter, drawing, box, colours, self.zoom)

    def _paint_ring(self, painter: QPainter, frame: QRectF, colour: str, thickness: float) -> None:
        thickness /= min(self.zoom, 1)
        margin = 1.5 + thickness / 2
        painter.setPen(QPen(get_qcolor(colour), thickness))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawRoundedRect(
            frame.adjusted(-margin, -margin, margin, margin), RADIUS + margin, RADIUS + margin
        )

    def _find_toggle_target(self, point: QPointF) -> int | None:
        """Return the key of the node whose handle or stub contains `point`."""
        drawing_point, key = self.to_drawing(point), self.get_key_at(point)
        if self.get_toggle_rect(self._hovered).contains(drawing_point):
            return self._hovered
        if key is None or self.drawing is None:
            return None
        node_box, frame = self.drawing.get_node_box(self.drawing.box_by_key[key]), self.get_node_rect(key)
        if node_box.is_collapsed and node_box.band:
            stub = QRectF(*node_box.band).translated(frame.right() - node_box.width, frame.top())
            return key if stub.contains(drawing_point) else None
        return None

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.RightButton:
            self._drag_position, self._dragged = event.position(), False

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point = event.position()
        if self._drag_position is None:
            target = self._find_toggle_target(point)
            self._set_hovered(self.get_key_at(point) if target is None else target)
            self.setCursor(
                Qt.CursorShape.ArrowCursor if target is None else Qt.CursorShape.PointingHandCursor
            )
        elif (
            self._dragged
            or (point - self._drag_position).manhattanLength() >= QApplication.startDragDistance()
        ):
            self.setCursor(Qt.CursorShape.ClosedHandCursor)
            self.pan(point - self._drag_position)
            self._drag_position, self._dragged = point, True
            self.moved_by_user.emit()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        was_click, self._drag_position = self._drag_position is not None and not self._dragged, None
        self.unsetCursor()
        if was_click and event.button() == Qt.MouseButton.LeftButton:
            target = self._find_toggle_target(event.position())
            self._just_toggled = target is not None
            if target is None:
                self.clicked.emit(self.get_key_at(event.position()))
            else:
                self.toggled.emit(target)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        # On a stub or a handle, the first click has toggled already.
        key = self.get_key_at(event.position())
        if key is not None and key == self.selected and not self._just_toggled:
            self.toggled.emit(key)

    def leaveEvent(self, event: QEvent) -> None:
        self._set_hovered(None)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            key = self.get_key_at(QPointF(event.pos()))
            hint = (
                ""
                if key is None or self.drawing is None
                else format_node_tooltip(self.drawing.display_tree, key)
            )
            QToolTip.showText(event.globalPos(), format_tooltip(hint), self)
            return True
        return super().event(event)

    def _set_hovered(self, key: int | None) -> None:
        if key != self._hovered:
            self._hovered = key
            self.update()


def _paint_handle(painter: QPainter, area: QRectF, collapsed: bool, colours: Palette) -> None:
    if area.isEmpty():
        return
    painter.setPen(QPen(get_qcolor(colours.accent), 1.3))
    painter.setBrush(get_qcolor(colours.node_fill))
    painter.drawEllipse(area)
    for arm in (QPointF(3.5, 0), QPointF(0, 3.5))[: 1 + collapsed]:
        painter.drawLine(QLineF(area.center() - arm, area.center() + arm))
