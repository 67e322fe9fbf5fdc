"""Render a document as one self-contained HTML file, with no scripts or external resources."""

import base64

import jinja2

from workbench.base.assets import get_asset_directory
from workbench.base.progress import Progress
from workbench.figures.charts.chart import render_chart_svg
from workbench.figures.colours import LIGHT
from workbench.figures.document.blocks import (
    CONTENT_WIDTH,
    SEVERITY_COLOURS,
    SHADE_COLOUR,
    FigureBlock,
    ReportDocument,
)
from workbench.figures.tree.export import render_tree_svg
from workbench.figures.tree.page_layout import TreePageLayout


def render_html(document: ReportDocument, progress: Progress) -> bytes:
    def to_data_url(picture: FigureBlock) -> str:
        progress.raise_if_cancelled()
        content = picture.content
        if isinstance(content, TreePageLayout):
            svg = render_tree_svg(content.drawing, content.options)
        else:
            svg = render_chart_svg(content, CONTENT_WIDTH, picture.height)
        return "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()

    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    template = environment.from_string((get_asset_directory("resources") / "report.html").read_text("utf-8"))
    page = template.render(
        document=document, address=to_data_url, kind=lambda block: type(block).__name__,
        palette=LIGHT, severity_colours=SEVERITY_COLOURS, shade_colour=SHADE_COLOUR,
    )  # fmt: skip
    return page.encode(errors="replace")
