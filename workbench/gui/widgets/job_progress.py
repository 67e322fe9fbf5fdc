"""The progress of background jobs, with a Stop button."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QHBoxLayout, QProgressBar, QPushButton, QWidget

from workbench.gui.jobs import Job
from workbench.gui.widgets.text import Label
from workbench.gui.workspace import Workspace

_POLL_MS = 100
_PROGRESS_STEPS = 1000


class JobProgress(QWidget):
    """Shows the labelled job on `channel`, or all of them if that is None.

    A job is shown only from the first poll onwards, so that short jobs do not flicker.
    """

    def __init__(self, workspace: Workspace, channel: str | None = None) -> None:
        super().__init__()
        self._workspace, self._channel = workspace, channel
        self.activity = Label(tone="muted")
        self.bar = QProgressBar(maximum=_PROGRESS_STEPS, textVisible=False)
        self.bar.setFixedWidth(140)
        self.bar.setAccessibleName("Progress")
        self.stop_button = QPushButton("Stop", autoDefault=False)
        self.stop_button.clicked.connect(lambda: workspace.stop_job(channel))
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        for widget in (self.activity, self.bar, self.stop_button):
            row.addWidget(widget)
        self._timer = QTimer(self, interval=_POLL_MS)
        self._timer.timeout.connect(self._show_progress)
        workspace.busy_changed.connect(self._update_timer)
        self._show_progress()

    def _get_labelled_jobs(self) -> list[Job]:
        jobs = self._workspace.jobs.active.values()
        return [job for job in jobs if job.label and self._channel in (None, job.channel)]

    def _update_timer(self) -> None:
        if not self._get_labelled_jobs():
            self._timer.stop()
            self._show_progress()
        elif not self._timer.isActive():
            self._timer.start()

    def _show_progress(self) -> None:
        jobs = self._get_labelled_jobs()
        self.bar.setVisible(bool(jobs))
        self.stop_button.setVisible(any(job.is_stoppable for job in jobs))
        # The oldest is what the others wait for.
        fraction, text = jobs[0].status[0] if jobs else (0.0, "")
        self.bar.setValue(round(fraction * _PROGRESS_STEPS))
        self.activity.set_message(f"{text or jobs[0].label}…" if jobs else "")
