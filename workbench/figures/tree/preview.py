"""A thumbnail and size description of an image before it is exported."""

from typing import NamedTuple

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QBrush, QImage, QPainter

from workbench.base.errors import WorkbenchError
from workbench.figures.colours import LIGHT
from workbench.figures.tree.drawing import TreeDrawing
from workbench.figures.tree.export import check_size, choose_dpi, compute_pixel_size, render_first_page
from workbench.figures.tree.options import ImageOptions
from workbench.figures.tree.page_layout import PIXELS_PER_INCH, TreePageLayout
from workbench.figures.tree.painting import get_qcolor
from workbench.figures.tree.text_metrics import SMALL_FONT
from workbench.model.formatting import format_count

_MIN_FONT_POINTS = 6
_MAX_DETAILED_BOXES = 400


class ImagePreview(NamedTuple):
    """A non-empty `error_message` means that the image cannot be exported."""

    image: QImage
    description: str
    error_message: str
    is_text_too_small: bool


def render_preview(
    drawing: TreeDrawing, options: ImageOptions, suffix: str, width: int, height: int
) -> ImagePreview:
    page_layout, error_message = TreePageLayout(drawing, options), ""
    try:
        check_size(page_layout, suffix)
    except WorkbenchError as error:
        error_message = str(error)
    if suffix == ".png":
        pixels = compute_pixel_size(page_layout, choose_dpi(page_layout) / PIXELS_PER_INCH)
        description = f"{pixels.width():,} × {pixels.height():,} pixels."
    else:
        centimetres = page_layout.size * 2.54 / PIXELS_PER_INCH
        description = f"{centimetres.width():,.1f} × {centimetres.height():,.1f} cm."
    if len(page_layout.tiles) > 1:
        description = f"The first of {format_count(len(page_layout.tiles), 'page')}, each {description}"
    points = SMALL_FONT.size * page_layout.zoom * 72 / PIXELS_PER_INCH
    if is_text_too_small := points < _MIN_FONT_POINTS:
        description += f" The text is only {points:.1g} pt. Show less of the tree, or tile a PDF over pages."
    scale = min(width / page_layout.size.width(), height / page_layout.size.height())
    return ImagePreview(
        _add_frame(render_first_page(page_layout, scale, low_detail=len(drawing.keys) > _MAX_DETAILED_BOXES)),
        description,
        error_message,
        is_text_too_small,
    )


def _add_frame(image: QImage) -> QImage:
    """Frame the image, over a pattern that shows where it is transparent."""
    framed = QImage(image.width() + 2, image.height() + 2, QImage.Format.Format_RGB32)
    framed.fill(get_qcolor(LIGHT.background))
    with QPainter(framed) as painter:
        painter.setPen(get_qcolor(LIGHT.border))
        painter.setBrush(QBrush(get_qcolor(LIGHT.border), Qt.BrushStyle.Dense6Pattern))
        painter.drawRect(QRect(0, 0, image.width() + 1, image.height() + 1))
        painter.drawImage(QRect(1, 1, image.width(), image.height()), image)
    return framed
