"""A collapsible section with a toggle button."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QToolButton, QVBoxLayout, QWidget

from workbench.gui.widgets.icons import load_icon


class Disclosure(QWidget):
    def __init__(self, title: str, content: QWidget) -> None:
        super().__init__()
        self._content = content
        self.button = QToolButton()
        self.button.setText(title)
        self.button.setCheckable(True)
        self.button.setIconSize(QSize(11, 11))
        self.button.setObjectName("disclosure")
        self.button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.button.toggled.connect(self._set_expanded)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(5)
        column.addWidget(self.button)
        column.addWidget(content)
        self._set_expanded(False)

    def _set_expanded(self, expanded: bool) -> None:
        self.button.setIcon(load_icon("down" if expanded else "right"))
        self._content.setVisible(expanded)
