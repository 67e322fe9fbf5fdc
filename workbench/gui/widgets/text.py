"""Labels and escaping for user text, which Qt would otherwise interpret as HTML or as & mnemonics."""

import html
from typing import Literal, TypeVar

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QLabel, QWidget

# The style sheet gives each tone its font and colour.
Tone = Literal["plain", "muted", "strong", "heading", "title", "figure", "good", "warning", "error"]
Control = TypeVar("Control", bound=QWidget)


def format_tooltip(text: str, wrap: bool = True) -> str:
    """Escape `text` as HTML for setToolTip and ToolTipRole."""
    spacing = "pre-wrap" if wrap else "pre"
    return f'<p style="white-space: {spacing}">{html.escape(text)}</p>' if text else ""


def describe_control(control: Control, name: str = "", hint: str = "") -> Control:
    """Set the accessible `name` and the tooltip `hint` of `control`, and return it.

    A control that displays its own text needs no `name`.
    """
    control.setAccessibleName(name)
    control.setToolTip(format_tooltip(hint))
    return control


def escape_mnemonics(text: str) -> str:
    """Escape & in `text` for buttons, tabs and menu items."""
    return text.replace("&", "&&")


def set_tone(widget: QWidget, tone: str) -> None:
    if widget.property("tone") != tone:
        widget.setProperty("tone", tone)
        widget.style().unpolish(widget)
        widget.style().polish(widget)


class Label(QLabel):
    def __init__(self, text: str = "", tone: Tone = "plain", wrap: bool = False) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("tone", tone)
        self.setWordWrap(wrap)
        self.setText(text)

    def set_message(self, text: str, tone: Tone | None = None) -> None:
        """Show `text`, or hide the label if it is empty."""
        self.setText(text)
        self.setVisible(bool(text))
        if tone:
            set_tone(self, tone)


class ElidedLabel(Label):
    """One line that never widens its panel. The tooltip has the whole text."""

    def setText(self, text: str) -> None:
        super().setText(text)
        self.setToolTip(format_tooltip(text))

    def minimumSizeHint(self) -> QSize:
        return QSize(20, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        area = self.contentsRect()
        line = " ".join(self.text().splitlines())
        elided = self.fontMetrics().elidedText(line, Qt.TextElideMode.ElideRight, area.width() + 1)
        with QPainter(self) as painter:
            painter.drawText(area, self.alignment(), elided)
