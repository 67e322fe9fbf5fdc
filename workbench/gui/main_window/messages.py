"""Two non-modal banners below the toolbar: one for errors, one for suggested actions."""

from collections.abc import Callable

from PySide6.QtWidgets import QPushButton, QVBoxLayout, QWidget

from workbench.gui.widgets.notices import Banner
from workbench.gui.workspace import Workspace

_MAX_MESSAGE_LENGTH = 600


class MessageBar(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.error, self.prompt_banner = Banner(), Banner()
        self.dismiss_error, self.decline = QPushButton("Dismiss"), QPushButton()
        self._on_declined: Callable[[], object] | None = None
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        for banner, button in ((self.error, self.dismiss_error), (self.prompt_banner, self.decline)):
            banner.setObjectName("strip")
            banner.row.addWidget(button)
            column.addWidget(banner)
        self.dismiss_error.clicked.connect(self.clear_error)
        self.decline.clicked.connect(self._on_decline_clicked)
        workspace.error_shown.connect(self._show_error)
        workspace.opened.connect(self._clear)

    def show_prompt(
        self,
        text: str,
        button: str,
        on_accepted: Callable[[], object],
        decline_text: str = "Dismiss",
        on_declined: Callable[[], object] | None = None,
    ) -> None:
        def on_accept_clicked() -> None:
            self.prompt_banner.set_message("")
            on_accepted()

        self._on_declined = on_declined
        self.decline.setText(decline_text)
        self.prompt_banner.set_message(text, "info", button, on_accept_clicked)

    def clear_error(self) -> None:
        self.error.set_message("")

    def _show_error(self, text: str) -> None:
        self.error.set_message(
            text if len(text) <= _MAX_MESSAGE_LENGTH else text[:_MAX_MESSAGE_LENGTH] + "…", "error"
        )

    def _on_decline_clicked(self) -> None:
        self.prompt_banner.set_message("")
        if self._on_declined:
            self._on_declined()

    def _clear(self) -> None:
        self.clear_error()
        self.prompt_banner.set_message("")
