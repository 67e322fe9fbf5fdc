"""Page layout of a drawing with its title and legend. Sizes are pixels at 96 dpi."""

import math
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF, QSizeF
from PySide6.QtGui import QPainter

from workbench.base.errors import WorkbenchError
from workbench.figures.colours import LIGHT
from workbench.figures.tree.drawing import MARGIN, TreeDrawing, find_intersecting
from workbench.figures.tree.legend import Legend
from workbench.figures.tree.options import PAGES, ImageOptions
from workbench.figures.tree.painting import get_qcolor, paint_tree
from workbench.figures.tree.text_metrics import (
    SMALL_FONT,
    TITLE_FONT,
    draw_text,
    measure_text_width,
    wrap_text,
)

PIXELS_PER_INCH = 96
MAX_PAGES = 500
_BORDER, _PAGE_BORDER = 20, 40
_MIN_WIDTH = 340
_TILE_ZOOM, _MAX_ZOOM = 0.8, 1.8


class PageTile(NamedTuple):
    """The part of the drawing that one page shows."""

    window: QRectF
    label: str = ""


class TreePageLayout:
    def __init__(self, drawing: TreeDrawing, options: ImageOptions) -> None:
        self.drawing, self.options = drawing, options
        page = PAGES[options.page or "a4"] if options.page or options.tiled else None
        self._border = _PAGE_BORDER if page else _BORDER
        if page:
            sides = [page.width * PIXELS_PER_INCH, page.height * PIXELS_PER_INCH]
            width, height = sides[::-1] if page.can_rotate and drawing.height > drawing.width else sides
        else:
            width, height = max(drawing.width - 2 * MARGIN, _MIN_WIDTH) + 2 * _BORDER, 0
        inner = width - 2 * self._border
        self._title = wrap_text(options.title, TITLE_FONT, inner, 4) if options.title else ()
        self._legend = Legend(drawing, inner, 6 if page else 1000) if options.legend else None
        top = (
            self._border
            + len(self._title) * TITLE_FONT.line_height
            + (self._legend.height if self._legend else 0)
        )
        top += 6 if top > self._border else -MARGIN
        height = height or top + drawing.height + _BORDER - MARGIN
        self.size = QSizeF(width, height)
        side = self._border - MARGIN
        self._content_rect = QRectF(side, top, width - 2 * side, height - top - side)
        fit_zoom = min(
            self._content_rect.width() / drawing.width, self._content_rect.height() / drawing.height
        )
        self.zoom = min(fit_zoom, _MAX_ZOOM) if page else 1.0
        self.tiles = [PageTile(QRectF(0, 0, drawing.width, drawing.height))]
        if options.tiled and self.zoom < _TILE_ZOOM:
            self.zoom = _TILE_ZOOM
            self.tiles = self._compute_tiles()

    def paint_background(self, painter: QPainter) -> None:
        if not self.options.transparent:
            painter.fillRect(
                QRectF(0, 0, self.size.width() + 1, self.size.height() + 1), get_qcolor(LIGHT.background)
            )

    def paint(self, painter: QPainter, tile: PageTile, scale: float = 1, low_detail: bool = False) -> None:
        """Paint `tile`, always in the light palette. `low_detail` omits what is too small to see."""
        painter.save()
        painter.scale(scale, scale)
        self._paint_heading(painter, tile.label)
        if tile.label:
            painter.setClipRect(self._content_rect)
        painter.translate(self._content_rect.center())
        painter.scale(self.zoom, self.zoom)
        painter.translate(-tile.window.center())
        paint_tree(painter, self.drawing, LIGHT, tile.window, scale * self.zoom if low_detail else 1)
        painter.restore()

    def _paint_heading(self, painter: QPainter, label: str) -> None:
        top = self._border
        painter.setPen(get_qcolor(LIGHT.text))
        for line in self._title:
            draw_text(painter, QPointF(self._border, top + TITLE_FONT.size - 3), line, TITLE_FONT)
            top += TITLE_FONT.line_height
        if self._legend:
            self._legend.paint(painter, QPointF(self._border, top), LIGHT)
        if label:
            painter.setPen(get_qcolor(LIGHT.muted))
            draw_text(
                painter,
                QPointF(
                    self._content_rect.right() - measure_text_width(label, SMALL_FONT), self._border - 12
                ),
                label,
                SMALL_FONT,
            )

    def _compute_tiles(self) -> list[PageTile]:
        """Pages overlap by the largest box, so each box is whole on one of them. Blank ones are left out."""
        drawing, tile_size = self.drawing, self._content_rect.size() / self.zoom
        widest, tallest = (drawing.areas[:, 2:] - drawing.areas[:, :2]).max(axis=0) + MARGIN
        lefts = _compute_tile_offsets(drawing.width, tile_size.width(), widest)
        tops = _compute_tile_offsets(drawing.height, tile_size.height(), tallest)
        tiles = []
        for row, top in enumerate(tops, 1):
            for column, left in enumerate(lefts, 1):
                bounds = (left, top, left + tile_size.width(), top + tile_size.height())
                if find_intersecting(drawing.areas, bounds) or find_intersecting(
                    drawing.edge_areas[1:], bounds
                ):
                    label = f"Row {row} of {len(tops)}, column {column} of {len(lefts)}"
                    tiles.append(PageTile(QRectF(QPointF(left, top), tile_size), label))
                if len(tiles) > MAX_PAGES:
                    raise WorkbenchError(
                        f"This tree needs more than {MAX_PAGES} pages. Export it as SVG, or export only "
                        "what is unfolded or one subtree."
                    )
        return tiles


def _compute_tile_offsets(length: float, tile_size: float, overlap: float) -> list[float]:
    if length <= tile_size:
        return [(length - tile_size) / 2]
    steps = math.ceil((length - tile_size) / max(tile_size - overlap, tile_size / 4))
    return [(length - tile_size) * step / steps for step in range(steps + 1)]
