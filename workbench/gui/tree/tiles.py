"""A cache of square rendered tiles, so that panning only copies pixels."""

import math

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter, QPixmap

from workbench.figures.colours import Palette
from workbench.figures.tree.drawing import TreeDrawing
from workbench.figures.tree.painting import get_qcolor, paint_tree

_TILE_SIZE = 256  # In the device's pixels.
_MAX_TILES = 400


class TileCache:
    def __init__(self) -> None:
        self._tiles: dict[tuple[int, int], QPixmap] = {}
        self._cache_key: tuple[TreeDrawing, Palette, float, float] | None = None

    def paint(
        self, painter: QPainter, drawing: TreeDrawing, palette: Palette, zoom: float, origin: QPointF
    ) -> None:
        """Fill the painter's widget, with the drawing's corner at the origin."""
        device = painter.device()
        ratio = device.devicePixelRatio()
        if self._cache_key != (drawing, palette, zoom, ratio) or len(self._tiles) > _MAX_TILES:
            self._tiles, self._cache_key = {}, (drawing, palette, zoom, ratio)
        left, top = round(origin.x() * ratio), round(origin.y() * ratio)
        columns = range(-left // _TILE_SIZE, math.ceil((device.width() * ratio - left) / _TILE_SIZE))
        rows = range(-top // _TILE_SIZE, math.ceil((device.height() * ratio - top) / _TILE_SIZE))
        for row in rows:
            for column in columns:
                if (column, row) not in self._tiles:
                    self._tiles[column, row] = _render_tile(drawing, palette, zoom, ratio, column, row)
                corner = QPointF(left + column * _TILE_SIZE, top + row * _TILE_SIZE) / ratio
                painter.drawPixmap(corner, self._tiles[column, row])


def _render_tile(
    drawing: TreeDrawing, palette: Palette, zoom: float, ratio: float, column: int, row: int
) -> QPixmap:
    tile, side = QPixmap(_TILE_SIZE, _TILE_SIZE), _TILE_SIZE / (zoom * ratio)
    tile.fill(get_qcolor(palette.background))
    with QPainter(tile) as painter:
        painter.translate(-column * _TILE_SIZE, -row * _TILE_SIZE)
        painter.scale(zoom * ratio, zoom * ratio)
        paint_tree(painter, drawing, palette, QRectF(column * side, row * side, side, side), zoom)
    tile.setDevicePixelRatio(ratio)
    return tile
