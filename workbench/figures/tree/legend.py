"""The legend of a tree drawing."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QLinearGradient, QPainter, QPen

from workbench.figures.colours import (
    SCALE_COLOURS,
    Palette,
    ValueScale,
    blend_colours,
    resolve_class_colours,
    resolve_decision_colours,
)
from workbench.figures.tree.drawing import TreeDrawing
from workbench.figures.tree.painting import FULL_TINT, get_qcolor, paint_box_plot
from workbench.figures.tree.text_metrics import SMALL_FONT, draw_text, elide_text, measure_text_width
from workbench.model.formatting import format_class, format_target_value
from workbench.model.split import ALL_BRANCHES

LEGEND_LINE_HEIGHT = 18
_SYMBOL_WIDTHS = {"class": 14, "rate": 46, "scale": 64, "box plot": 36, "pruned": 20, "": 0}
_SPACE = 14
_MAX_CLASSES = 60


class LegendEntry(NamedTuple):
    text: str
    symbol: str = ""
    colour: str = ""


def build_class_entries(drawing: TreeDrawing) -> list[LegendEntry]:
    schema = drawing.display_tree.tree.schema
    if schema.is_regression:
        return []
    return [
        LegendEntry(format_class(schema, label), "class", colour)
        for label, colour in enumerate(resolve_class_colours(schema))
    ]


def build_annotation_entries(drawing: TreeDrawing) -> list[LegendEntry]:
    display_tree, entries = drawing.display_tree, []
    tree = display_tree.tree
    if tree.schema.is_regression:
        colour_range, axis_range = (
            format_scale(scale, partial(format_target_value, tree)) for scale in display_tree.target_scales
        )
        entries.append(LegendEntry(f"predicted {tree.schema.target}: {colour_range}", "scale"))
        entries.append(LegendEntry(f"middle 50 % and 80 % of rows, axis {axis_range}", "box plot"))
    elif not tree.decides_classes and drawing.style.rate_class is None:
        decisions = list(zip(tree.decision_names, resolve_decision_colours(tree), strict=True))
        entries += [
            LegendEntry(f"decision: {name}", "class", colour)
            for name, colour in decisions[:_MAX_CLASSES]
            if name not in tree.schema.classes
        ]
    if drawing.style.rate_class is not None:
        name, _, colour = build_class_entries(drawing)[drawing.style.rate_class]
        entries.append(LegendEntry(f"share of {name}, 0 to {drawing.max_rate * 100:.0f} %", "rate", colour))
    if display_tree.is_weighted:
        entries.append(LegendEntry(f"{'means' if tree.schema.is_regression else 'rates'} are weighted"))
    if display_tree.has_test_counts:
        entries.append(LegendEntry("counts are test rows"))
    if display_tree.unpruned_tree is not display_tree.tree:
        entries.append(
            LegendEntry(f"pruned ({display_tree.unpruned_tree.n_leaves:,} leaves as grown)", "pruned")
        )
    if np.any(display_tree.tree.nodes.missing == ALL_BRANCHES):
        entries.append(LegendEntry("missing values are shared among branches"))
    return entries


def format_scale(scale: ValueScale, format_value: Callable[[float], str]) -> str:
    limits = " to ".join(dict.fromkeys(map(format_value, (scale.low, scale.high))))
    return f"{limits} (outliers clipped)" if scale.is_clipped else limits


def create_scale_gradient(area: QRectF) -> QLinearGradient:
    """Return the colour scale of a numeric target, from the left of `area` to its right."""
    gradient = QLinearGradient(area.topLeft(), area.topRight())
    for index, colour in enumerate(SCALE_COLOURS):
        gradient.setColorAt(index / (len(SCALE_COLOURS) - 1), get_qcolor(colour))
    return gradient


class Legend:
    """Entries flowed into lines. The rarest classes are only counted, if the lines cannot hold all."""

    def __init__(self, drawing: TreeDrawing, width: float, max_lines: int = 1000) -> None:
        classes, annotations = build_class_entries(drawing), build_annotation_entries(drawing)
        labels_by_frequency = np.argsort(-drawing.display_tree.get_counts(drawing.keys[0]), kind="stable")
        for class_count in range(min(len(classes), _MAX_CLASSES), -1, -1):
            rest = (
                [LegendEntry(f"and {len(classes) - class_count:,} more")]
                if class_count < len(classes)
                else []
            )
            self._layout_entries(
                [classes[label] for label in np.sort(labels_by_frequency[:class_count])] + rest + annotations,
                width,
            )
            if self.height <= max_lines * LEGEND_LINE_HEIGHT:
                break

    def _layout_entries(self, entries: list[LegendEntry], width: float) -> None:
        self.positioned_entries: list[tuple[float, float, LegendEntry]] = []
        x = y = 0.0
        for entry in entries:
            entry = entry._replace(
                text=elide_text(entry.text, SMALL_FONT, width - _SYMBOL_WIDTHS[entry.symbol])
            )
            needed = _SYMBOL_WIDTHS[entry.symbol] + measure_text_width(entry.text, SMALL_FONT)
            if x and x + needed > width:
                x, y = 0, y + LEGEND_LINE_HEIGHT
            self.positioned_entries.append((x, y, entry))
            x += needed + _SPACE
        self.height = y + LEGEND_LINE_HEIGHT

    def paint(self, painter: QPainter, corner: QPointF, palette: Palette) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for x, y, entry in self.positioned_entries:
            symbol_width = _SYMBOL_WIDTHS[entry.symbol]
            _paint_symbol(
                painter, QRectF(corner.x() + x, corner.y() + y + 4, symbol_width - 4, 10), entry, palette
            )
            painter.setPen(get_qcolor(palette.text if entry.symbol in ("class", "scale") else palette.muted))
            draw_text(painter, corner + QPointF(x + symbol_width, y + 13), entry.text, SMALL_FONT)


def _paint_symbol(painter: QPainter, area: QRectF, entry: LegendEntry, palette: Palette) -> None:
    if entry.symbol == "class":
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(get_qcolor(entry.colour))
    elif entry.symbol == "rate":
        gradient = QLinearGradient(area.topLeft(), area.topRight())
        gradient.setColorAt(0, get_qcolor(palette.node_fill))
        gradient.setColorAt(1, get_qcolor(blend_colours(palette.node_fill, entry.colour, FULL_TINT)))
        painter.setPen(get_qcolor(palette.border))
        painter.setBrush(gradient)
    elif entry.symbol == "scale":
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(create_scale_gradient(area))
    elif entry.symbol == "box plot":
        plot_area = area.adjusted(0, 2.5, 0, -2.5)
        paint_box_plot(painter, plot_area, range(5), ValueScale(0, 4), palette.border, palette.text)
        return
    elif entry.symbol == "pruned":
        painter.setPen(QPen(get_qcolor(palette.muted), 1, Qt.PenStyle.DotLine))
        painter.setBrush(Qt.BrushStyle.NoBrush)
    else:
        return
    painter.drawRoundedRect(area, 2.5, 2.5)
