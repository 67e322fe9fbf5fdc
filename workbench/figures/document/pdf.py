"""Pagination and PDF rendering of a document.

QTextDocument is not used: it has no keep-with-next, so it separates headings from their charts at page
breaks.
"""

from collections.abc import Iterable, Iterator

from PySide6.QtCore import QBuffer, QIODevice, QLocale, QMarginsF
from PySide6.QtGui import QPageSize, QPainter, QPdfWriter

from workbench.base.progress import Progress
from workbench.figures.colours import LIGHT
from workbench.figures.document.blocks import CONTENT_WIDTH, ReportDocument
from workbench.figures.document.line_boxes import (
    NOTE_FONT,
    LineBox,
    PaintOperation,
    TextOperation,
    layout_document,
)
from workbench.figures.tree.page_layout import PIXELS_PER_INCH
from workbench.figures.tree.text_metrics import elide_text, ensure_application, measure_text_width

_TOP_MARGIN, _BOTTOM_MARGIN = 60, 72

PageContent = list[tuple[float, LineBox]]


def render_document_pdf(document: ReportDocument, progress: Progress) -> bytes:
    """On US Letter where the locale measures in inches, and otherwise on A4."""
    ensure_application()
    uses_letter_size = QLocale.system().measurementSystem() == QLocale.MeasurementSystem.ImperialUSSystem
    buffer = QBuffer()
    buffer.open(QIODevice.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setTitle(document.title)
    writer.setAuthor(document.author)
    writer.setCreator("Tree Workbench")
    writer.setResolution(PIXELS_PER_INCH)
    writer.setPageSize(
        QPageSize(QPageSize.PageSizeId.Letter if uses_letter_size else QPageSize.PageSizeId.A4)
    )
    writer.setPageMargins(QMarginsF())
    pages = paginate_boxes(layout_document(document), writer.height() - _TOP_MARGIN - _BOTTOM_MARGIN)
    left = (writer.width() - CONTENT_WIDTH) / 2
    with QPainter(writer) as painter:
        painter.setRenderHint(QPainter.RenderHint.LosslessImageRendering)
        for number, page in enumerate(pages, 1):
            progress.report(number / len(pages), f"Setting page {number} of {len(pages)}")
            if number > 1:
                writer.newPage()
            for top, box in page:
                _paint_operations(painter, box.operations, left, _TOP_MARGIN + top)
            _paint_operations(
                painter,
                _create_footer(document, f"Page {number} of {len(pages)}"),
                left,
                writer.height() - 50,
            )
    return bytes(buffer.data().data())


def paginate_boxes(boxes: Iterable[LineBox], page_height: float) -> list[PageContent]:
    """Assign each box a page and a top offset. A keep-together group is split only if it exceeds a page."""
    pages: list[PageContent] = [[]]
    used = 0.0
    for group in _group_unbreakable_boxes(boxes):
        group_height = sum(box.space_above + box.height for box in group)
        for number, box in enumerate(group):
            needed = (
                group_height if number == 0 and group_height <= page_height else box.space_above + box.height
            )
            if pages[-1] and used + needed > page_height:
                pages.append([(0, box.header)] if box.header else [])
                used = box.header.height if box.header else -box.space_above
            pages[-1].append((used + box.space_above, box))
            used += box.space_above + box.height
    return pages


def _group_unbreakable_boxes(boxes: Iterable[LineBox]) -> Iterator[list[LineBox]]:
    group: list[LineBox] = []
    for box in boxes:
        if group and not (group[-1].keep_with_next or box.keep_with_previous):
            yield group
            group = []
        group.append(box)
    yield group


def _create_footer(document: ReportDocument, page_label: str) -> list[PaintOperation]:
    title = elide_text(f"{document.title}  ·  {document.subtitle}", NOTE_FONT, CONTENT_WIDTH - 120)
    return [
        TextOperation(title, NOTE_FONT, 0, 0, LIGHT.muted),
        TextOperation(
            page_label, NOTE_FONT, CONTENT_WIDTH - measure_text_width(page_label, NOTE_FONT), 0, LIGHT.muted
        ),
    ]


def _paint_operations(
    painter: QPainter, operations: Iterable[PaintOperation], left: float, top: float
) -> None:
    painter.save()
    painter.translate(left, top)
    for operation in operations:
        operation(painter)
    painter.restore()
