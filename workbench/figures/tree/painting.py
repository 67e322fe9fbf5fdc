"""Painting of a TreeDrawing, with a level of detail that depends on the zoom."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen

from workbench.base.arrays import FloatArray
from workbench.figures.colours import (
    Palette,
    ValueScale,
    blend_colours,
    choose_text_colour,
    resolve_class_colours,
    resolve_decision_colours,
)
from workbench.figures.tree.display_tree import DisplayTree
from workbench.figures.tree.drawing import TreeDrawing, find_intersecting
from workbench.figures.tree.node_boxes import BoxRect
from workbench.figures.tree.text_metrics import FontSpec, draw_text, measure_text_width
from workbench.objective.regression import FIRST_QUANTILE, MEAN

RADIUS = 6
# Level of detail: below these zoom factors text is omitted, then a box is a plain rectangle.
TEXT_ZOOM, SHAPE_ZOOM = 0.36, 0.2
FULL_TINT = 0.62
_TARGET_TINT = 0.17
_MAX_EDGE_WIDTH = 9
_MIN_EDGES_TO_DEDUPLICATE = 16
_MARKER_FONT = FontSpec(9, True)

get_qcolor = lru_cache(maxsize=4096)(QColor)


def paint_tree(
    painter: QPainter, drawing: TreeDrawing, palette: Palette, window: QRectF, zoom: float = 1
) -> None:
    """Paint what lies in a window of the drawing. The painter is already scaled."""
    bounds = (window.left(), window.top(), window.right(), window.bottom())
    tolerance = _MAX_EDGE_WIDTH + 2 / zoom
    edges = [box for box in find_intersecting(drawing.edge_areas, bounds, tolerance) if box]
    boxes = find_intersecting(drawing.areas, bounds, tolerance)
    if zoom < SHAPE_ZOOM:
        paint_overview(painter, drawing, palette, edges, boxes)
        return
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    gap = drawing.style.level_gap
    edges = _deduplicate_edges(drawing, edges, window.adjusted(-gap, -gap, gap, gap))
    is_pruned_node, keys = drawing.display_tree.is_pruned_node, drawing.keys
    paint_edges(
        painter,
        drawing,
        (box for box in edges if is_pruned_node(keys[box])),
        blend_colours(palette.background, palette.edge, 0.7),
    )
    paint_edges(painter, drawing, (box for box in edges if not is_pruned_node(keys[box])), palette.edge)
    for box in boxes:
        paint_box(painter, drawing, box, palette, zoom)


def paint_edges(
    painter: QPainter, drawing: TreeDrawing, boxes: Iterable[int], colour: str, max_width: float = 99
) -> None:
    """Paint the edges into `boxes`, with widths proportional to their row fractions, up to `max_width`."""
    horizontal, gap = drawing.style.horizontal, drawing.style.level_gap
    painter.setBrush(Qt.BrushStyle.NoBrush)

    def to_point(side: float, front: float) -> QPointF:
        return QPointF(front, side) if horizontal else QPointF(side, front)

    for box in boxes:
        x0, y0, x1, y1 = drawing.edges[box].tolist()
        start, front, end, back = (y0, x0, y1, x1) if horizontal else (x0, y0, x1, y1)
        bend_position = float(drawing.bend_positions[box])
        bend = min(abs(end - start) / 2, gap / 2 - 3)
        turn = math.copysign(bend, end - start)
        path = QPainterPath(to_point(start, front))
        if bend < gap / 4:
            path.lineTo(to_point(start, bend_position - gap / 2))
            path.cubicTo(to_point(start, bend_position), to_point(end, bend_position), to_point(end, back))
        else:
            path.lineTo(to_point(start, bend_position - bend))
            path.quadTo(to_point(start, bend_position), to_point(start + turn, bend_position))
            path.lineTo(to_point(end - turn, bend_position))
            path.quadTo(to_point(end, bend_position), to_point(end, bend_position + bend))
            path.lineTo(to_point(end, back))
        thickness = min(1.2 + (_MAX_EDGE_WIDTH - 1.2) * float(drawing.row_fractions[box]), max_width)
        painter.setPen(QPen(get_qcolor(colour), thickness, c=Qt.PenCapStyle.FlatCap))
        painter.drawPath(path)


def get_box_rect(drawing: TreeDrawing, box: int) -> QRectF:
    left, top, right, bottom = drawing.areas[box].tolist()
    return QRectF(left, top, right - left, bottom - top)


def paint_box(painter: QPainter, drawing: TreeDrawing, box: int, palette: Palette, zoom: float) -> None:
    display_tree, key, node_box = drawing.display_tree, drawing.keys[box], drawing.get_node_box(box)
    is_pruned = display_tree.is_pruned_node(key)
    fill, band = _get_fill_colours(drawing, box, palette)
    frame = get_box_rect(drawing, box)
    x, y, extra_width = frame.x(), frame.y(), frame.width() - node_box.width
    border = QPen(get_qcolor(palette.border), 1, Qt.PenStyle.DashLine if is_pruned else Qt.PenStyle.SolidLine)
    if node_box.band and not (node_box.is_collapsed or is_pruned) and drawing.style.rate_class is None:
        border.setColor(get_qcolor(band))
    painter.setPen(border)
    painter.setBrush(get_qcolor(fill))
    if drawing.is_collapsed(box):
        painter.drawRoundedRect(frame.translated(3, 3), RADIUS, RADIUS)
    painter.drawRoundedRect(frame, RADIUS, RADIUS)
    if node_box.band:
        painter.fillPath(_create_band_path(node_box.band).translated(x + extra_width, y), get_qcolor(band))

    left, top, width, height = node_box.bar
    bar_area = QRectF(x + left, y + top, width + extra_width, height)
    _paint_distribution(painter, bar_area, display_tree, key, fill, palette)
    if zoom < TEXT_ZOOM:
        return
    muted = palette.muted if drawing.style.rate_class is None or is_pruned else palette.text
    text = palette.muted if is_pruned else palette.text
    pens = {
        "text": text,
        "faint": muted,
        "band": text if node_box.is_collapsed or is_pruned else choose_text_colour(band),
    }
    for run in node_box.runs:
        painter.setPen(get_qcolor(pens[run.colour_role]))
        draw_text(
            painter,
            QPointF(x + run.x + extra_width * run.is_right_anchored, y + run.y),
            run.text,
            run.font_spec,
        )
    if leaf_number := display_tree.get_leaf_number(key):
        paint_leaf_number(painter, QPointF(frame.right() + 3, y - 1), str(leaf_number), palette)


def _paint_distribution(
    painter: QPainter, area: QRectF, display_tree: DisplayTree, key: int, fill: str, palette: Palette
) -> None:
    """Paint the rows at `key` as a bar stacked by class, or as a box plot of a numeric target."""
    schema, counts = display_tree.tree.schema, display_tree.get_counts(key).tolist()
    size, strength = sum(counts), 0.4 if display_tree.is_pruned_node(key) else 1.0
    if schema.is_regression or not size:
        painter.fillRect(area, get_qcolor(blend_colours(fill, palette.border, 0.3 if size else 0.5)))
    if schema.is_regression and size:
        outputs, (colour_scale, axis) = display_tree.get_target_distribution(key), display_tree.target_scales
        quantiles = np.nan_to_num(outputs[FIRST_QUANTILE:], nan=outputs[MEAN]).tolist()
        colour = blend_colours(fill, colour_scale.get_colour(outputs[MEAN]), strength)
        paint_box_plot(painter, area, quantiles, axis, colour, blend_colours(fill, palette.text, strength))
        return
    left = area.left()
    for count, colour in zip(counts, resolve_class_colours(schema), strict=True):
        if count > 0:
            part = QRectF(left, area.top(), area.width() * count / size, area.height())
            painter.fillRect(part, get_qcolor(blend_colours(fill, colour, strength)))
            left += part.width()


def paint_box_plot(
    painter: QPainter,
    area: QRectF,
    quantiles: Sequence[float],
    axis: ValueScale,
    box_colour: str,
    line_colour: str,
) -> None:
    """Paint the five `quantiles` as whiskers, a box and a median line. `axis` spans the width of `area`."""
    low, box_left, median, box_right, high = (
        area.left() + axis.get_position(value) * area.width() for value in quantiles
    )
    painter.fillRect(QRectF(low, area.center().y() - 0.5, high - low, 1), get_qcolor(line_colour))
    box = QRectF(box_left, area.top() - 1, box_right - box_left, area.height() + 2)
    painter.fillRect(box, get_qcolor(box_colour))
    painter.fillRect(QRectF(median - 0.6, box.top() - 0.5, 1.2, box.height() + 1), get_qcolor(line_colour))


def paint_leaf_number(painter: QPainter, right_centre: QPointF, text: str, palette: Palette) -> None:
    """Paint `text` in a rounded badge whose right side is centred on `right_centre`."""
    text_width = measure_text_width(text, _MARKER_FONT)
    width = max(text_width + 7, 13)
    badge = QRectF(right_centre.x() - width, right_centre.y() - 6.5, width, 13)
    painter.setPen(QPen(get_qcolor(palette.border), 1))
    painter.setBrush(get_qcolor(palette.node_fill))
    painter.drawRoundedRect(badge, 6.5, 6.5)
    painter.setPen(get_qcolor(palette.muted))
    draw_text(painter, badge.center() + QPointF(-text_width / 2, 3.3), text, _MARKER_FONT)


def _deduplicate_edges(drawing: TreeDrawing, edges: list[int], window: QRectF) -> list[int]:
    """Siblings' edges that leave a window on one side run together in it, so the thickest stands for them."""
    if len(edges) < _MIN_EDGES_TO_DEDUPLICATE:
        return edges
    boxes = np.array(edges)[np.argsort(-drawing.row_fractions[edges], kind="stable")]
    horizontal = drawing.style.horizontal
    ends = drawing.edges[boxes, 3 if horizontal else 2]
    low, high = (window.top(), window.bottom()) if horizontal else (window.left(), window.right())
    runs = np.where((low <= ends) & (ends <= high), -boxes, 2 * drawing.parents[boxes] + (ends > high))
    distinct: list[int] = boxes[np.unique(runs, return_index=True)[1]].tolist()
    return distinct


def _deduplicate_by_pixel(painter: QPainter, positions: FloatArray, boxes: list[int]) -> list[int]:
    """Keep one of the `boxes` that start at each device pixel, since only one is visible."""
    scale = painter.transform()
    pixels = (positions[boxes, :2] * (scale.m11(), scale.m22())).astype(np.int64)
    firsts = np.unique(pixels[:, 0] << 32 | pixels[:, 1], return_index=True)[1]
    return [boxes[first] for first in firsts.tolist()]


def _get_fill_colours(drawing: TreeDrawing, box: int, palette: Palette) -> tuple[str, str]:
    """Return the colours of a box and of its band."""
    display_tree, key, rate_class = drawing.display_tree, drawing.keys[box], drawing.style.rate_class
    tree, node = display_tree.resolve_key(key)
    colours, is_pruned = resolve_class_colours(tree.schema), display_tree.is_pruned_node(key)
    fill = palette.background if is_pruned else palette.node_fill
    if rate_class is not None and not is_pruned:
        strength = float(drawing.compute_rate_strengths(display_tree.get_counts(key)[None])[0])
        fill = blend_colours(fill, colours[rate_class], round(FULL_TINT * strength, 2))
    if tree.schema.is_regression:
        colour = display_tree.target_scales.colour_scale.get_colour(tree.decisions[node])
        fill = fill if is_pruned else blend_colours(fill, colour, _TARGET_TINT)
    else:
        colour = resolve_decision_colours(tree)[tree.decisions[node]]
    if rate_class is not None or tree.nodes.n_children[node]:
        return fill, blend_colours(fill, palette.muted, 0.16)
    return fill, blend_colours(fill, colour, 0.2) if is_pruned else colour


@lru_cache(maxsize=1024)
def _create_band_path(area: BoxRect) -> QPainterPath:
    """Return the outline of a box's band, which follows its rounded corners."""
    left, top, width, height = area
    right, bottom, size = left + width, top + height, 2 * RADIUS
    path = QPainterPath(QPointF(right, top))
    path.arcTo(right - size, bottom - size, size, size, 0, -90)
    if left == 0:
        path.arcTo(left, bottom - size, size, size, 270, -90)
        path.lineTo(left, top)
    else:
        path.lineTo(left, bottom)
        path.arcTo(left, top, size, size, 180, -90)
    path.closeSubpath()
    return path


def paint_overview(
    painter: QPainter, drawing: TreeDrawing, palette: Palette, edges: list[int], boxes: list[int]
) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    edges, boxes = (_deduplicate_by_pixel(painter, drawing.areas, indices) for indices in (edges, boxes))
    painter.setPen(QPen(get_qcolor(palette.edge), 0))
    painter.drawLines([QLineF(*edge) for edge in drawing.edges[edges].tolist()])
    blocks, shades = defaultdict(list), drawing.overview_colours
    min_width, min_height = 1.5 / painter.transform().m11(), 1.5 / painter.transform().m22()
    for box, (left, top, right, bottom) in zip(boxes, drawing.areas[boxes].tolist(), strict=True):
        blocks[shades[box]].append(
            QRectF(left, top, max(right - left, min_width), max(bottom - top, min_height))
        )
    painter.setPen(Qt.PenStyle.NoPen)
    for (colour, strength), areas in sorted(blocks.items()):
        painter.setBrush(get_qcolor(blend_colours(palette.border, colour, strength)))
        painter.drawRects(areas)
