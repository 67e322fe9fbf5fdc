"""Banners shown above a panel's content, and placeholders shown instead of it."""

from collections.abc import Callable
from typing import Literal

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QHBoxLayout, QPushButton, QVBoxLayout, QWidget

from workbench.gui.widgets.text import Label, escape_mnemonics, set_tone


class _Notice(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.label = Label(wrap=True)
        self.button = QPushButton()
        self.button.clicked.connect(self._trigger_action)
        self._action: Callable[[], object] | None = None

    def _set_content(self, text: str, button: str, action: Callable[[], object] | None) -> None:
        self.label.setText(text)
        self.button.setText(escape_mnemonics(button))
        self.button.setVisible(bool(button))
        self._action = action

    def _trigger_action(self) -> None:
        if self._action:
            self._action()


class Banner(_Notice):
    """A tinted strip with one sentence and perhaps a button. With no text it is hidden."""

    def __init__(self) -> None:
        super().__init__()
        self.row = QHBoxLayout(self)
        self.row.setContentsMargins(10, 5, 6, 5)
        self.row.addWidget(self.label, 1)
        self.row.addWidget(self.button)
        self.hide()

    def set_message(
        self,
        text: str,
        tone: Literal["info", "warning", "error"] = "info",
        button: str = "",
        action: Callable[[], object] | None = None,
    ) -> None:
        self._set_content(text, button, action)
        set_tone(self, tone)
        self.setVisible(bool(text))


class EmptyState(_Notice):
    """A centred message that explains why a panel is empty, with an optional action button."""

    def __init__(self, text: str = "", parent: QWidget | None = None) -> None:
        super().__init__()
        self.setParent(parent)
        set_tone(self.label, "muted")
        self.label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.button.setProperty("primary", True)
        column = QVBoxLayout(self)
        column.setContentsMargins(24, 12, 24, 12)
        column.setSpacing(12)
        column.addStretch()
        column.addWidget(self.label)
        column.addWidget(self.button, alignment=Qt.AlignmentFlag.AlignHCenter)
        column.addStretch()
        self.set_message(text)

    def set_message(self, text: str, button: str = "", action: Callable[[], object] | None = None) -> None:
        self._set_content(text, button, action)
