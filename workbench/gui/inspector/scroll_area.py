"""The scroll area of the inspector's pages."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QScrollArea, QSizePolicy, QWidget


def create_scroll_area(body: QWidget) -> QScrollArea:
    """Wrap `body` in a vertical-only scroll area, so that long names never widen the panel."""
    area = QScrollArea(widgetResizable=True)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    set_scroll_content(area, body)
    return area


def set_scroll_content(area: QScrollArea, body: QWidget) -> None:
    body.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    area.setWidget(body)
