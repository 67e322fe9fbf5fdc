"""Theme-coloured icons from resources/icons, and class colour swatches."""

from functools import lru_cache

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPixmap

from workbench.base.assets import get_asset_directory
from workbench.gui.theme import get_theme_colours


def load_icon(name: str, colour: str | None = None) -> QIcon:
    """Load the icon `name` in `colour`, by default the theme's text colour.

    Reload it when the theme changes.
    """
    svg_text = (get_asset_directory("resources") / "icons" / f"{name}.svg").read_text(encoding="utf-8")
    result = QIcon()
    for mode, mode_colour in (
        (QIcon.Mode.Normal, colour or get_theme_colours().text),
        (QIcon.Mode.Disabled, get_theme_colours().faint),
    ):
        pixmap = QPixmap()
        pixmap.loadFromData(svg_text.replace("currentColor", mode_colour).encode())
        result.addPixmap(pixmap, mode)
    return result


@lru_cache(maxsize=1024)
def make_swatch_icon(colour: str) -> QIcon:
    pixmap = QPixmap(40, 40)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(colour))
        painter.drawRoundedRect(pixmap.rect(), 10, 10)
    icon = QIcon(pixmap)
    icon.addPixmap(pixmap, QIcon.Mode.Selected)
    return icon


def load_application_icon() -> QIcon:
    return QIcon(str(get_asset_directory("resources") / "icon.svg"))
