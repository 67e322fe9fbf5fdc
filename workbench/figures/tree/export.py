"""A tree as PNG, SVG or PDF, with no display."""

import math
import re
import threading
from pathlib import Path

from PySide6.QtCore import QBuffer, QIODevice, QMarginsF, QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QImage, QImageWriter, QPageSize, QPainter, QPdfWriter
from PySide6.QtSvg import QSvgGenerator

from workbench.base.errors import WorkbenchError
from workbench.base.files import atomic_write
from workbench.base.progress import Progress
from workbench.experiment.experiment import Run
from workbench.figures.tree.display_tree import DisplayTree
from workbench.figures.tree.drawing import TreeDrawing, TreeStyle, create_run_style
from workbench.figures.tree.expansion import (
    MAX_BOXES,
    choose_best_layout,
    compute_fit_zoom,
    create_initial_drawing,
    expand_to_depth,
    expand_to_leaf_count,
)
from workbench.figures.tree.options import IMAGE_SUFFIXES, PAGES, ImageOptions, PageSize
from workbench.figures.tree.page_layout import PIXELS_PER_INCH, TreePageLayout
from workbench.figures.tree.text_metrics import decode_svg_text
from workbench.model.formatting import replace_unprintable
from workbench.model.tree import Tree

MAX_SIDE_PIXELS, MAX_PIXELS = 32_000, 200_000_000
_MAX_HIGH_DPI_PIXELS = 40_000_000
# PDF readers refuse or crop a page with a longer side.
MAX_INCHES = 200
_REDUCE_SIZE_HINT = "export only what is unfolded or one subtree, or prune the tree"
_FILL_CHUNK_HEIGHT = 64
_DEFAULTS = ImageOptions()
# The shape to aim at when a picture is as large as its tree.
_DEFAULT_PAGE = PageSize("", 16.3, 13, can_rotate=False)
# PySide initializes its types on first use, and deadlocks if two threads do so at once.
_render_lock = threading.Lock()


def save_tree_image(
    tree: Run | Tree | TreeDrawing,
    path: Path,
    options: ImageOptions = _DEFAULTS,
    progress: Progress | None = None,
) -> None:
    """Write `tree` in the format given by the suffix of `path`.

    A Run is drawn with its segment names and, under the rank goal, its rates. A TreeDrawing keeps its own
    style and nodes.
    """
    suffix = path.suffix.lower()
    if suffix not in IMAGE_SUFFIXES:
        raise WorkbenchError(f'Cannot draw a tree as "{path.name}". Use one of {", ".join(IMAGE_SUFFIXES)}.')
    with _render_lock:
        page_layout = create_page_layout(tree, options)
        check_size(page_layout, suffix)
        if suffix == ".pdf":
            content = _encode_pdf(page_layout, progress or Progress())
        else:
            content = _encode_svg(page_layout).encode() if suffix == ".svg" else _encode_png(page_layout)
    with atomic_write(path) as temporary_path:
        temporary_path.write_bytes(content)


def render_tree_svg(tree: Tree | TreeDrawing, options: ImageOptions = _DEFAULTS) -> str:
    return _encode_svg(create_page_layout(tree, options))


def render_tree_image(tree: Tree | TreeDrawing, options: ImageOptions = _DEFAULTS) -> QImage:
    page_layout = create_page_layout(tree, options)
    check_size(page_layout, ".png")
    return render_first_page(page_layout, choose_dpi(page_layout) / PIXELS_PER_INCH)


def create_page_layout(tree: Run | Tree | TreeDrawing, options: ImageOptions) -> TreePageLayout:
    if isinstance(tree, TreeDrawing):
        return TreePageLayout(tree, options)
    if isinstance(tree, Run):
        display_tree, style = (
            DisplayTree(tree.display_tree, is_model=tree.model is tree.display_tree),
            create_run_style(tree),
        )
    else:
        display_tree, style = DisplayTree(tree), TreeStyle()
    expanded = (
        expand_all(display_tree)
        if options.most_leaves is None
        else expand_to_leaf_count(display_tree, options.most_leaves, rate_class=style.rate_class)
    )
    return TreePageLayout(choose_page_drawing(display_tree, expanded, style, options), options)


def expand_all(display_tree: DisplayTree, root: int = 0) -> set[int]:
    expanded, complete = expand_to_depth(display_tree, root=root)
    if not complete:
        raise WorkbenchError(
            f"An image holds at most {MAX_BOXES:,} nodes. Export it as text, {_REDUCE_SIZE_HINT}."
        )
    return expanded


def choose_page_drawing(
    display_tree: DisplayTree, expanded: set[int], style: TreeStyle, options: ImageOptions
) -> TreeDrawing:
    """Return the drawing whose layout gives the largest text on the page."""
    page = PAGES[options.page] if options.page else _DEFAULT_PAGE
    content_size = _get_content_size(page)

    def compute_zoom(drawing: TreeDrawing) -> float:
        return max(
            compute_fit_zoom(drawing, *content_size),
            compute_fit_zoom(drawing, *content_size[::-1]) * page.can_rotate,
        )

    return choose_best_layout(display_tree, expanded, style, options.across, compute_zoom)


def _get_content_size(page: PageSize) -> tuple[float, float]:
    """Return the page's size in pixels, excluding its margins and title."""
    return (page.width - 0.7) * PIXELS_PER_INCH, (page.height - 1.3) * PIXELS_PER_INCH


def fit_drawing_to_page(
    display_tree: DisplayTree, style: TreeStyle, page: PageSize, horizontal: bool | None
) -> TreeDrawing:
    """Expand as much as is legible on `page`. If `horizontal` is None, use the orientation showing more."""
    orientations = (orientation for orientation in (False, True) if horizontal in (None, orientation))
    drawings = (
        create_initial_drawing(display_tree, style, orientation, *_get_content_size(page))
        for orientation in orientations
    )
    return max(drawings, key=lambda drawing: len(drawing.keys))


def choose_dpi(page_layout: TreePageLayout) -> int:
    return page_layout.options.dpi or (
        192 if _is_within_pixel_limits(page_layout, 192, _MAX_HIGH_DPI_PIXELS) else PIXELS_PER_INCH
    )


def compute_pixel_size(page_layout: TreePageLayout, scale: float) -> QSize:
    return QSize(
        *(math.ceil(side * scale - 1e-6) for side in (page_layout.size.width(), page_layout.size.height()))
    )


def check_size(page_layout: TreePageLayout, suffix: str) -> None:
    if page_layout.options.tiled and suffix != ".pdf":
        raise WorkbenchError(f"Only a PDF can be tiled over pages, not a {suffix} file.")
    if suffix == ".png" and not _is_within_pixel_limits(page_layout, choose_dpi(page_layout)):
        size = compute_pixel_size(page_layout, choose_dpi(page_layout) / PIXELS_PER_INCH)
        lower = next(
            (
                f"choose {dpi} dpi, "
                for dpi in (300, 192, 150, 96)
                if _is_within_pixel_limits(page_layout, dpi)
            ),
            "",
        )
        raise WorkbenchError(
            f"This image would be {size.width():,} × {size.height():,} pixels, and a PNG may have "
            f"{MAX_SIDE_PIXELS:,} on a side and {MAX_PIXELS // 10**6} million in all. Instead, {lower}"
            f"export SVG or a tiled PDF, {_REDUCE_SIZE_HINT}."
        )
    inches = max(page_layout.size.width(), page_layout.size.height()) / PIXELS_PER_INCH
    if suffix == ".pdf" and inches > MAX_INCHES:
        raise WorkbenchError(
            f"This page would be {inches:,.0f} inches long, and PDF readers show at most {MAX_INCHES}. "
            f"Instead, tile it over pages, export SVG, {_REDUCE_SIZE_HINT}."
        )


def render_first_page(page_layout: TreePageLayout, scale: float, low_detail: bool = False) -> QImage:
    image_format = (
        QImage.Format.Format_ARGB32_Premultiplied
        if page_layout.options.transparent
        else QImage.Format.Format_RGB32
    )
    image = QImage(compute_pixel_size(page_layout, scale), image_format)
    if image.isNull():
        raise WorkbenchError("There is not enough memory for this image. Choose a lower resolution, or SVG.")
    background = Qt.GlobalColor.transparent if page_layout.options.transparent else Qt.GlobalColor.white
    with QPainter(image) as painter:
        # In strips, because no other thread runs during one call.
        painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_Source)
        for top in range(0, image.height(), _FILL_CHUNK_HEIGHT):
            painter.fillRect(0, top, image.width(), _FILL_CHUNK_HEIGHT, background)
        painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_SourceOver)
        page_layout.paint(painter, page_layout.tiles[0], scale, low_detail)
    image.setDotsPerMeterX(round(scale * PIXELS_PER_INCH / 0.0254))
    image.setDotsPerMeterY(image.dotsPerMeterX())
    return image


def _is_within_pixel_limits(page_layout: TreePageLayout, dpi: int, max_pixels: int = MAX_PIXELS) -> bool:
    width, height = (
        page_layout.size.width() * dpi / PIXELS_PER_INCH,
        page_layout.size.height() * dpi / PIXELS_PER_INCH,
    )
    return max(width, height) <= MAX_SIDE_PIXELS and width * height <= max_pixels


def _open_buffer() -> QBuffer:
    """Qt's writers ignore a full disk, so they write to memory, and Python writes the file."""
    buffer = QBuffer()
    buffer.open(QIODevice.OpenModeFlag.WriteOnly)
    return buffer


def _encode_png(page_layout: TreePageLayout) -> bytes:
    buffer = _open_buffer()
    writer = QImageWriter(buffer, b"png")
    # Light compression: a fifth more bytes than by default, in little over half the time.
    writer.setQuality(80)
    if not writer.write(render_first_page(page_layout, choose_dpi(page_layout) / PIXELS_PER_INCH)):
        raise WorkbenchError("The image could not be made. Choose a lower resolution, or SVG.")
    return bytes(buffer.data().data())


def _encode_svg(page_layout: TreePageLayout) -> str:
    buffer, generator = _open_buffer(), QSvgGenerator()
    generator.setOutputDevice(buffer)
    generator.setResolution(PIXELS_PER_INCH)
    generator.setSize(compute_pixel_size(page_layout, 1))
    generator.setViewBox(QRectF(QPointF(), compute_pixel_size(page_layout, 1)))
    generator.setTitle(replace_unprintable(page_layout.options.title) or "Decision tree")
    generator.setDescription(
        "A decision tree for " + replace_unprintable(page_layout.drawing.display_tree.tree.schema.target)
    )
    with QPainter(generator) as painter:
        page_layout.paint_background(painter)
        page_layout.paint(painter, page_layout.tiles[0])
    text = decode_svg_text(bytes(buffer.data().data()).decode())
    # Qt opens a group for each change of pen, used or not, and names no font for machines that lack the
    # bundled one.
    text = re.sub(r"<g [^>]*>\s*</g>\s*", "", text)
    return re.sub(r'font-family="([^"]*)"', r"""font-family="'\1', Arial, sans-serif" """, text)


def _encode_pdf(page_layout: TreePageLayout, progress: Progress) -> bytes:
    buffer = _open_buffer()
    writer = QPdfWriter(buffer)
    writer.setTitle(page_layout.options.title)
    writer.setCreator("Tree Workbench")
    writer.setResolution(PIXELS_PER_INCH)
    exact = QPageSize.SizeMatchPolicy.ExactMatch
    writer.setPageSize(QPageSize(page_layout.size / PIXELS_PER_INCH, QPageSize.Unit.Inch, "", exact))
    writer.setPageMargins(QMarginsF())
    with QPainter(writer) as painter:
        for number, tile in enumerate(page_layout.tiles):
            progress.report(
                number / len(page_layout.tiles), f"Drawing page {number + 1} of {len(page_layout.tiles)}"
            )
            if number:
                writer.newPage()
            page_layout.paint_background(painter)
            page_layout.paint(painter, tile)
    return bytes(buffer.data().data())
