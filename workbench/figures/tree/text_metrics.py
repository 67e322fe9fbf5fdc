"""Fonts, and the measuring and wrapping of plain text. Sizes are pixels at 100 %."""

import atexit
import html
import re
import string
import sys
import threading
from functools import cache, lru_cache
from typing import NamedTuple

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QFont, QFontInfo, QFontMetricsF, QPaintEngine, QPainter, QTextLayout, QTextOption
from PySide6.QtWidgets import QApplication

from workbench.model.formatting import replace_unprintable

_ZERO_WIDTH_SPACE = "\u200b"
_application_lock = threading.Lock()
_thread_fonts = threading.local()


class FontSpec(NamedTuple):
    size: int
    bold: bool = False

    @property
    def line_height(self) -> int:
        return round(self.size * 1.3)


SMALL_FONT, REGULAR_FONT, BOLD_FONT, TITLE_FONT = (
    FontSpec(11),
    FontSpec(12),
    FontSpec(12, True),
    FontSpec(18, True),
)


def ensure_application() -> None:
    """Create the QApplication that fonts need, unless one exists. It needs no display."""
    with _application_lock:
        if QApplication.instance() is not None:
            return
        if threading.current_thread() is threading.main_thread():
            _create_application()
        else:
            _start_application_thread()


def _create_application() -> QApplication:
    return QApplication(["workbench", "-platform", "offscreen"] if sys.platform == "linux" else ["workbench"])


def _start_application_thread() -> None:
    """Create the QApplication on a thread that outlives the caller's, and destroy it there at exit.

    Qt crashes if the application is destroyed after the thread that created it has ended.
    """
    created, exiting = threading.Event(), threading.Event()

    def run_application() -> None:
        try:
            application = _create_application()
        finally:
            created.set()
        exiting.wait()
        application.shutdown()

    thread = threading.Thread(target=run_application, name="QApplication", daemon=True)
    thread.start()
    created.wait()
    # Exit handlers run in reverse order of registration.
    atexit.register(thread.join)
    atexit.register(exiting.set)


def get_font(font_spec: FontSpec) -> QFont:
    """Return the calling thread's font for `font_spec`. A QFont's engine belongs to one thread."""
    fonts: dict[FontSpec, QFont] = vars(_thread_fonts).setdefault("by_face", {})
    if font_spec not in fonts:
        fonts[font_spec] = _create_font(font_spec)
    return fonts[font_spec]


def _create_font(font_spec: FontSpec) -> QFont:
    ensure_application()
    new_font = QFont(QFontInfo(QApplication.font()).family())
    new_font.setPixelSize(font_spec.size)
    new_font.setBold(font_spec.bold)
    new_font.setFeature(QFont.Tag("tnum"), 1)
    # Unhinted text keeps its proportions at every zoom and resolution.
    new_font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    return new_font


def draw_text(painter: QPainter, start: QPointF, text: str, font_spec: FontSpec) -> None:
    """Draw `text`. Qt splits SVG text at script changes, so it is hex-encoded until `decode_svg_text`."""
    painter.setFont(get_font(font_spec))
    is_svg = painter.paintEngine().type() == QPaintEngine.Type.SVG
    painter.drawText(start, text.encode().hex() if is_svg else text)


def decode_svg_text(svg: str) -> str:
    return re.sub(
        r"(?<=>)[0-9a-f]+(?=</text>)", lambda code: html.escape(bytes.fromhex(code[0]).decode()), svg
    )


@lru_cache(maxsize=50_000)
def measure_text_width(text: str, font_spec: FontSpec) -> float:
    return QFontMetricsF(get_font(font_spec)).horizontalAdvance(text) if text else 0.0


@cache
def get_digit_translation() -> dict[int, int]:
    """Return a str.translate table from digits to "0", or an empty one if digit widths differ."""
    has_tabular_digits = all(
        len({measure_text_width(digit, font_spec) for digit in string.digits}) == 1
        for font_spec in (SMALL_FONT, BOLD_FONT)
    )
    return str.maketrans(string.digits, "0" * 10) if has_tabular_digits else {}


def elide_text(text: str, font_spec: FontSpec, width: float) -> str:
    text = replace_unprintable(text)
    if measure_text_width(text, font_spec) <= width:
        return text
    return QFontMetricsF(get_font(font_spec)).elidedText(text, Qt.TextElideMode.ElideRight, width)


@lru_cache(maxsize=20_000)
def wrap_text(text: str, font_spec: FontSpec, width: float, max_lines: int = 6) -> tuple[str, ...]:
    """Wrap `text` to `width`, eliding the last of at most `max_lines` lines."""
    text = replace_unprintable(text[:2000])
    if measure_text_width(text, font_spec) <= width:
        return (text,)
    text = re.sub(r"(?<=\w_)(?=\w)", _ZERO_WIDTH_SPACE, text)
    layout, option = QTextLayout(text, get_font(font_spec)), QTextOption()
    option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
    layout.setTextOption(option)
    layout.beginLayout()
    starts: list[int] = []
    while len(starts) < max_lines and (line := layout.createLine()).isValid():
        line.setLineWidth(width)
        starts.append(2 * line.textStart())
    layout.endLayout()
    units = text.encode("utf-16-le")
    pieces = (
        units[start:stop].decode("utf-16-le") for start, stop in zip(starts, [*starts[1:], None], strict=True)
    )
    *lines, last = (piece.replace(_ZERO_WIDTH_SPACE, "").rstrip() for piece in pieces)
    return (*lines, elide_text(last, font_spec, width))
