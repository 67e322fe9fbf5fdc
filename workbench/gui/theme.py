"""The light and dark colour themes, and the style sheet generated from them."""

from dataclasses import asdict, dataclass
from string import Template

from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

from workbench.base.assets import get_asset_directory


@dataclass(frozen=True)
class ThemeColours:
    window: str  # Behind the side panels.
    surface: str  # Behind tables, charts and the tree.
    stripe: str
    hover: str
    line: str
    outline: str  # Of controls.
    text: str
    muted: str
    faint: str
    accent: str
    on_accent: str
    accent_tint: str
    good: str
    warning: str
    warning_tint: str
    error: str
    error_tint: str


LIGHT = ThemeColours(
    window="#f4f5f7", surface="#ffffff", stripe="#f8f9fb", hover="#e8ebf0", line="#e0e3e9", outline="#c9ced8",
    text="#1d2430", muted="#5d6778", faint="#9aa2b1", accent="#2563c9", on_accent="#ffffff",
    accent_tint="#e2ecfb", good="#17754a", warning="#8f5a00", warning_tint="#fdf3dc", error="#b9302a",
    error_tint="#fce7e5",
)  # fmt: skip
DARK = ThemeColours(
    window="#22252b", surface="#191b20", stripe="#1e2026", hover="#31353e", line="#343842", outline="#484e5a",
    text="#e5e8ee", muted="#a1a9b8", faint="#6b7382", accent="#6ea4f7", on_accent="#10141b",
    accent_tint="#253752", good="#62cb98", warning="#e9b856", warning_tint="#3b3220", error="#f58a82",
    error_tint="#452726",
)  # fmt: skip


def is_dark() -> bool:
    return QApplication.palette().color(QPalette.ColorRole.Window).lightness() < 128


def get_theme_colours() -> ThemeColours:
    return DARK if is_dark() else LIGHT


def apply_theme(dark: bool) -> None:
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    if application.styleSheet() and dark == is_dark():
        return
    if not application.styleSheet():
        application.setStyle("Fusion")
    theme_colours = DARK if dark else LIGHT
    resources = get_asset_directory("resources")
    application.setPalette(_build_palette(theme_colours))
    template = Template((resources / "window.qss").read_text(encoding="utf-8"))
    application.setStyleSheet(
        template.substitute(asdict(theme_colours), icons=(resources / "icons").as_posix())
    )


def _build_palette(theme_colours: ThemeColours) -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(QColor(theme_colours.window))
    text_roles = (role.WindowText, role.Text, role.ButtonText, role.ToolTipText)
    for roles, colour in (
        ((role.Window, role.Button), theme_colours.window),
        ((role.Base, role.ToolTipBase), theme_colours.surface),
        ((role.AlternateBase,), theme_colours.stripe),
        (text_roles, theme_colours.text),
        ((role.PlaceholderText,), theme_colours.muted),
        ((role.Highlight, role.Link, role.LinkVisited, role.Accent), theme_colours.accent),
        ((role.HighlightedText,), theme_colours.on_accent),
        ((role.Midlight,), theme_colours.line),
        ((role.Mid,), theme_colours.outline),
    ):
        for colour_role in roles:
            palette.setColor(colour_role, QColor(colour))
    for colour_role in text_roles:
        palette.setColor(QPalette.ColorGroup.Disabled, colour_role, QColor(theme_colours.faint))
    return palette
