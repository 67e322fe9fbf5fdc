"""Charts that render at any size and in either theme, to pixels or to a file."""

from __future__ import annotations

import io
import logging
import textwrap
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from workbench.base.arrays import Array, FloatArray
from workbench.base.errors import WorkbenchError
from workbench.base.files import atomic_write
from workbench.figures.charts.style import DPI, ChartTheme, build_rc_params

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

IMAGE_SUFFIXES = (".png", ".svg", ".pdf")
FRAME_HEIGHT, LINE_HEIGHT = 80, 19
# matplotlib's settings are global, and ticks read them as late as drawing.
_RENDER_LOCK = threading.Lock()


@dataclass(frozen=True, eq=False)
class HoverPoint:
    """A data point with tooltip `text`. `key`, if set, identifies what a click selects."""

    axes: Axes
    x: float
    y: float
    text: str
    key: int | None = None


@dataclass(frozen=True, eq=False)
class Chart:
    """`records` is the plotted data. `row_count` is the number of labelled rows, which sets `min_height`."""

    title: str
    draw: Callable[[Figure, ChartTheme], list[HoverPoint]]
    records: list[dict[str, Any]]
    row_count: int = 0

    @property
    def min_height(self) -> int:
        return FRAME_HEIGHT + LINE_HEIGHT * self.row_count


@dataclass(frozen=True, eq=False)
class RenderedChart:
    """`pixels` is RGBA. `positions` has each hover point's unscaled offset from the top left corner."""

    figure: Figure
    pixels: Array
    hover_points: list[HoverPoint]
    positions: FloatArray


def render_chart(chart: Chart, width: int, height: int, scale: float, theme: ChartTheme) -> RenderedChart:
    with _open_figure(chart, width, height, scale, theme) as (figure, hover_points):
        from matplotlib.backends.backend_agg import FigureCanvasAgg

        canvas: Any = FigureCanvasAgg(figure)
        canvas.draw()
        positions = np.array(
            [point.axes.transData.transform((point.x, point.y)) for point in hover_points]
        ).reshape(-1, 2)
        return RenderedChart(
            figure, np.asarray(canvas.buffer_rgba()), hover_points, positions / (scale, -scale) + (0, height)
        )


def save_chart(chart: Chart, path: Path) -> None:
    """Write `chart` in the format given by the suffix of `path`."""
    check_image_path(path)
    content = render_titled_image(chart, path.suffix.lower()[1:])
    with atomic_write(path) as temporary_path:
        temporary_path.write_bytes(content)


def render_titled_image(chart: Chart, image_format: str) -> bytes:
    """Render `chart` with its title, in the light theme, at a 16:9 aspect ratio."""
    return _encode_chart(chart, image_format, 800, 450, titled=True)


def check_image_path(path: Path) -> None:
    if path.suffix.lower() not in IMAGE_SUFFIXES:
        raise WorkbenchError(f'A chart is saved as .png, .svg or .pdf, not as "{path.name}".')


def render_chart_svg(chart: Chart, width: int, height: int) -> str:
    """Return `chart` as SVG without its title, for a page that has its own headings."""
    return _encode_chart(chart, "svg", width, height).decode()


def render_chart_png(chart: Chart, width: int, height: int) -> bytes:
    """Render `chart` without a title at three times the given size."""
    return _encode_chart(chart, "png", width, height)


def _encode_chart(chart: Chart, image_format: str, width: int, height: int, titled: bool = False) -> bytes:
    content = io.BytesIO()
    height = max(height, chart.min_height + 30 * titled)
    with _open_figure(chart, width, height, 3 if image_format == "png" else 1, ChartTheme()) as (figure, _):
        if titled:
            figure.suptitle(textwrap.shorten(chart.title, 90, placeholder="…"), x=0.015, ha="left")
        figure.savefig(
            content,
            format=image_format,
            dpi="figure",
            metadata={"Date": None} if image_format == "svg" else None,
        )
    return content.getvalue()


@contextmanager
def _open_figure(
    chart: Chart, width: int, height: int, scale: float, theme: ChartTheme
) -> Iterator[tuple[Figure, list[HoverPoint]]]:
    with _RENDER_LOCK:
        import matplotlib
        from matplotlib.figure import Figure

        # A letter that no font has shows as a box, and a cramped chart as cramped: neither needs words too.
        warnings.filterwarnings("ignore", "Glyph .* missing from|constrained_layout not applied", UserWarning)
        logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)
        with matplotlib.rc_context(build_rc_params(theme)):
            figure = Figure((width / DPI, height / DPI), DPI * scale, layout="constrained")
            yield figure, chart.draw(figure, theme)
