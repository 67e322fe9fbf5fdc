"""The status bar: temporary messages and the progress of background jobs."""

from PySide6.QtWidgets import QStatusBar

from workbench.gui.widgets.job_progress import JobProgress
from workbench.gui.workspace import Workspace

_MESSAGE_TIMEOUT_MS = 8000


class StatusBar(QStatusBar):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.progress = JobProgress(workspace)
        self.addPermanentWidget(self.progress)
        self.setSizeGripEnabled(False)
        self.setContentsMargins(8, 0, 8, 0)
        self.setFixedHeight(self.fontMetrics().height() + 12)
        workspace.message_shown.connect(self._show_message)

    def _show_message(self, text: str) -> None:
        self.showMessage(text, _MESSAGE_TIMEOUT_MS)
