"""The format-independent content blocks of a document. All text is plain text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from workbench.figures.charts.chart import Chart
from workbench.figures.tree.page_layout import TreePageLayout

# # The area available for a figure on A4 and US Letter, in pixels at 96 dpi.
CONTENT_WIDTH, MAX_FIGURE_HEIGHT = 666, 760

# The bar beside a finding, by its tone.
SEVERITY_COLOURS = {"good": "#15803d", "warning": "#b45309", "error": "#b91c1c"}
SHADE_COLOUR = "#f3f5f8"


@dataclass(frozen=True)
class Paragraph:
    """A lead introduces the block after it, and a remark comments on the one before."""

    text: str
    style: Literal["plain", "lead", "remark"] = "plain"


@dataclass(frozen=True)
class Finding:
    text: str
    tone: str  # A key of TONES.


@dataclass(frozen=True)
class Bullets:
    items: tuple[str, ...]


class KeyMetric(NamedTuple):
    label: str
    value: str
    remark: str = ""


@dataclass(frozen=True)
class KeyMetrics:
    metrics: tuple[KeyMetric, ...]


@dataclass(frozen=True)
class TableBlock:
    """A table. `align` has "<" or ">" for each column."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    align: str
    highlighted_row: int | None = None


@dataclass(frozen=True)
class FigureBlock:
    """A chart or tree. `caption` is also the alternative text; `height` is a chart's minimum height."""

    content: Chart | TreePageLayout
    caption: str
    height: int = 300


DocumentBlock = Paragraph | Finding | Bullets | KeyMetrics | TableBlock | FigureBlock


@dataclass(frozen=True)
class ReportSection:
    title: str
    blocks: tuple[DocumentBlock, ...]


@dataclass(frozen=True)
class ReportDocument:
    title: str
    subtitle: str
    author: str
    byline: str
    sections: tuple[ReportSection, ...]
