"""Layout of document blocks as line boxes: the lines, rows and figures between which a page may break."""

import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import singledispatch

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QImage, QPainter

from workbench.figures.charts.chart import render_chart_png
from workbench.figures.colours import LIGHT, blend_colours
from workbench.figures.document.blocks import (
    CONTENT_WIDTH,
    MAX_FIGURE_HEIGHT,
    SEVERITY_COLOURS,
    SHADE_COLOUR,
    Bullets,
    FigureBlock,
    Finding,
    KeyMetrics,
    Paragraph,
    ReportDocument,
    TableBlock,
)
from workbench.figures.tree.page_layout import TreePageLayout
from workbench.figures.tree.text_metrics import FontSpec, draw_text, measure_text_width, wrap_text

BODY_FONT, NOTE_FONT, CELL_FONT, HEADER_FONT = FontSpec(13), FontSpec(11), FontSpec(12), FontSpec(12, True)
_LEADING = 1.45
_GAP, _PADDING = 10, 7
_MAX_CELL_LINES = 22

PaintOperation = Callable[[QPainter], None]


@dataclass(frozen=True)
class LineBox:
    """`operations` paint relative to the top left corner. `header` is repeated if the box starts a page."""

    height: float
    operations: Sequence[PaintOperation] = ()
    space_above: float = 0
    keep_with_next: bool = False
    keep_with_previous: bool = False
    header: "LineBox | None" = None


@dataclass(frozen=True)
class TextOperation:
    """A paint operation that draws one line of text."""

    text: str
    font_spec: FontSpec
    left: float = 0
    top: float = 0
    colour: str = LIGHT.text

    def __call__(self, painter: QPainter) -> None:
        painter.setPen(QColor(self.colour))
        draw_text(
            painter, QPointF(self.left, self.top + self.font_spec.size * 1.08), self.text, self.font_spec
        )


def create_fill_operation(
    left: float, top: float, width: float, height: float, colour: str
) -> PaintOperation:
    return lambda painter: painter.fillRect(QRectF(left, top, width, height), QColor(colour))


def layout_document(document: ReportDocument) -> Iterator[LineBox]:
    yield from _layout_text(document.title, FontSpec(26, True))
    yield from _layout_text(document.subtitle, FontSpec(15), LIGHT.muted, space_above=0)
    yield from _layout_text(document.byline, CELL_FONT, LIGHT.muted, space_above=6)
    yield LineBox(2, [create_fill_operation(0, 0, CONTENT_WIDTH, 2, LIGHT.accent)], space_above=12)
    for section in document.sections:
        yield from (
            replace(line, keep_with_next=True)
            for line in _layout_text(section.title, FontSpec(17, True), space_above=24)
        )
        for block in section.blocks:
            yield from _layout_block(block)


def _wrap_paragraphs(text: str, font_spec: FontSpec, width: float) -> list[str]:
    # `wrap_text` takes one line of limited length.
    pieces = (piece for line in text.split("\n") for piece in textwrap.wrap(line, 1900) or [""])
    return [
        line for piece in pieces for line in wrap_text(piece.replace(" %", "\u00a0%"), font_spec, width, 1000)
    ]


def _wrap_cell(text: str, font_spec: FontSpec, width: float) -> list[str]:
    """Wrap `text`, truncated so that the cell fits one page."""
    lines = _wrap_paragraphs(text, font_spec, width - 2 * _PADDING)
    return lines if len(lines) <= _MAX_CELL_LINES else [*lines[:_MAX_CELL_LINES], "…"]


def _layout_text(
    text: str, font_spec: FontSpec, colour: str = LIGHT.text, left: float = 0, space_above: float = _GAP
) -> list[LineBox]:
    lines = _wrap_paragraphs(text, font_spec, CONTENT_WIDTH - left)
    return [
        LineBox(
            font_spec.size * _LEADING,
            [TextOperation(line, font_spec, left, 0, colour)],
            space_above if index == 0 else 0,
            keep_with_previous=index in (1, len(lines) - 1) and index > 0,
        )
        for index, line in enumerate(lines)
    ]


def _create_text_operations(
    lines: Sequence[str], font_spec: FontSpec, left: float, top: float, colour: str = LIGHT.text
) -> list[PaintOperation]:
    return [
        TextOperation(line, font_spec, left, top + index * font_spec.size * _LEADING, colour)
        for index, line in enumerate(lines)
    ]


@singledispatch
def _layout_block(block: object) -> Iterator[LineBox]:
    raise TypeError(block)


@_layout_block.register
def _layout_paragraph(block: Paragraph) -> Iterator[LineBox]:
    if block.style == "remark":
        lines = _layout_text(block.text, NOTE_FONT, LIGHT.muted, space_above=6)
        return (replace(line, keep_with_previous=True) for line in lines)
    return (
        replace(line, keep_with_next=block.style == "lead") for line in _layout_text(block.text, BODY_FONT)
    )


@_layout_block.register
def _layout_finding(block: Finding) -> Iterator[LineBox]:
    colour, lines = SEVERITY_COLOURS[block.tone], _wrap_cell(block.text, BODY_FONT, CONTENT_WIDTH - 16)
    height = len(lines) * BODY_FONT.size * _LEADING + 18
    background = [
        create_fill_operation(0, 0, CONTENT_WIDTH, height, blend_colours(LIGHT.background, colour, 0.08)),
        create_fill_operation(0, 0, 4, height, colour),
    ]
    yield LineBox(height, [*background, *_create_text_operations(lines, BODY_FONT, 16, 9)], _GAP)


@_layout_block.register
def _layout_bullets(block: Bullets) -> Iterator[LineBox]:
    for index, item in enumerate(block.items):
        first, *rest = _layout_text(item, BODY_FONT, left=18, space_above=3 if index else 6)
        yield replace(first, operations=[TextOperation("•", BODY_FONT, 4, 0, LIGHT.muted), *first.operations])
        yield from rest


@_layout_block.register
def _layout_key_metrics(block: KeyMetrics) -> Iterator[LineBox]:
    step = (CONTENT_WIDTH + _GAP) / len(block.metrics)
    available_width = step - _GAP - 24
    remarks = [wrap_text(metric.remark, NOTE_FONT, available_width, 3) for metric in block.metrics]
    height = 68 + max(map(len, remarks)) * NOTE_FONT.size * _LEADING
    widest = max(measure_text_width(metric.value, FontSpec(22, True)) for metric in block.metrics)
    large = FontSpec(min(22, int(22 * available_width / widest)), True)
    operations: list[PaintOperation] = []
    for index, (metric, remark) in enumerate(zip(block.metrics, remarks, strict=True)):
        left = index * step
        operations += [
            create_fill_operation(left, 0, step - _GAP, height, SHADE_COLOUR),
            TextOperation(metric.label, NOTE_FONT, left + 12, 10, LIGHT.muted),
            TextOperation(metric.value, large, left + 12, 27),
            *_create_text_operations(remark, NOTE_FONT, left + 12, 59, LIGHT.muted),
        ]
    yield LineBox(height, operations, _GAP)


@_layout_block.register
def _layout_table(block: TableBlock) -> Iterator[LineBox]:
    widths = _compute_column_widths(block)

    def layout_row(cells: Sequence[str], font_spec: FontSpec, background: str | None) -> LineBox:
        texts = [_wrap_cell(cell, font_spec, width) for cell, width in zip(cells, widths, strict=True)]
        height = max(map(len, texts)) * font_spec.size * _LEADING + 8
        operations = [create_fill_operation(0, 0, sum(widths), height, background)] if background else []
        operations.append(create_fill_operation(0, height - 0.6, sum(widths), 0.6, LIGHT.border))
        left = 0.0
        for lines, width, side in zip(texts, widths, block.align, strict=True):
            for index, line in enumerate(lines):
                indent = _PADDING if side == "<" else width - _PADDING - measure_text_width(line, font_spec)
                operations.append(
                    TextOperation(line, font_spec, left + indent, 4 + index * font_spec.size * _LEADING)
                )
            left += width
        return LineBox(height, operations)

    header = replace(
        layout_row(block.header, HEADER_FONT, SHADE_COLOUR), space_above=_GAP, keep_with_next=True
    )
    yield header
    for index, row in enumerate(block.rows):
        background = (
            blend_colours(LIGHT.background, LIGHT.accent, 0.1) if index == block.highlighted_row else None
        )
        # A short grid stays whole, and a long one leaves no lone row at either end.
        keep_with_previous = len(block.rows) <= 6 or index in (1, len(block.rows) - 1)
        yield replace(
            layout_row(row, CELL_FONT, background), header=header, keep_with_previous=keep_with_previous
        )


def _measure_widest_line(text: str, font_spec: FontSpec) -> float:
    return max(measure_text_width(line, font_spec) for line in text.split("\n"))


def _compute_column_widths(table: TableBlock) -> list[float]:
    """Give narrow columns their preferred width and divide the remainder among the others."""
    preferred_widths = [
        max(
            [
                _measure_widest_line(title, HEADER_FONT),
                *(_measure_widest_line(cell, CELL_FONT) for cell in cells),
            ]
        )
        + 2 * _PADDING
        + 1
        for title, *cells in zip(table.header, *table.rows, strict=True)
    ]
    if sum(preferred_widths) <= CONTENT_WIDTH:
        extra_width = (CONTENT_WIDTH - sum(preferred_widths)) / len(preferred_widths)
        return [
            width + (extra_width if sum(preferred_widths) > CONTENT_WIDTH / 2 else 24)
            for width in preferred_widths
        ]
    widths, left = list(preferred_widths), float(CONTENT_WIDTH)
    for done, column in enumerate(sorted(range(len(preferred_widths)), key=preferred_widths.__getitem__)):
        widths[column] = min(preferred_widths[column], left / (len(preferred_widths) - done))
        left -= widths[column]
    return widths


@_layout_block.register
def _layout_figure(block: FigureBlock) -> Iterator[LineBox]:
    content = block.content
    if isinstance(content, TreePageLayout):
        scale = min(1, CONTENT_WIDTH / content.size.width(), MAX_FIGURE_HEIGHT / content.size.height())

        def paint_figure(painter: QPainter) -> None:
            painter.translate((CONTENT_WIDTH - content.size.width() * scale) / 2, 0)
            content.paint(painter, content.tiles[0], scale)

        yield LineBox(content.size.height() * scale, [paint_figure], _GAP)
    else:
        image = QImage.fromData(render_chart_png(content, CONTENT_WIDTH, block.height))
        image.convertTo(QImage.Format.Format_RGB32)
        area = QRectF(0, 0, CONTENT_WIDTH, CONTENT_WIDTH * image.height() / image.width())
        yield LineBox(area.height(), [lambda painter: painter.drawImage(area, image)], _GAP)
    yield from _layout_block(Paragraph(block.caption, "remark"))
