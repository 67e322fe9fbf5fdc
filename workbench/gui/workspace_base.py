"""The experiment-independent part of the workspace: background jobs, messages and selections."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Signal

from workbench.base.arrays import IntArray
from workbench.base.errors import WorkbenchError
from workbench.base.progress import Progress
from workbench.gui.jobs import Job, JobManager

T = TypeVar("T")
LOG = logging.getLogger("workbench")


class WorkspaceBase(QObject):
    busy_changed = Signal()
    theme_changed = Signal()
    error_shown = Signal(str)
    message_shown = Signal(str)
    node_selected = Signal(object)
    rows_requested = Signal(object, str)
    row_selected = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.jobs = JobManager(self)
        self.jobs.changed.connect(self.busy_changed)
        self.selected_node: int | None = None

    def start_job(
        self,
        channel: str,
        work: Callable[[Progress], Any],
        on_done: Callable[[T], object],
        label: str | None = None,
        on_failure: Callable[[Exception], object] | None = None,
        on_partial_result: Callable[[T], object] | None = None,
        uncancellable: bool = False,
        writes_file: bool = False,
    ) -> None:
        """Run `work` on a worker thread, superseding any job on `channel`. `Job` describes the arguments.

        A WorkbenchError goes to `on_failure` if that is given. All other errors go to the message bar.
        """

        def handle_error(error: Exception) -> None:
            (on_failure if on_failure and isinstance(error, WorkbenchError) else self.report_error)(error)

        self.jobs.start(
            Job(channel, work, on_done, handle_error, label, on_partial_result, uncancellable, writes_file)
        )

    def stop_job(self, channel: str | None = None) -> None:
        self.jobs.stop(channel)

    def is_running(self, channel: str) -> bool:
        return channel in self.jobs.active

    def get_provisional_result(self, channel: str) -> object:
        """Return the latest provisional result of the job on `channel`, or None."""
        job = self.jobs.active.get(channel)
        return job.provisional_result if job else None

    @property
    def is_busy(self) -> bool:
        return bool(self.jobs.active)

    def report_error(self, error: BaseException) -> None:
        if isinstance(error, WorkbenchError):
            self.show_error(str(error))
            return
        LOG.error("Unexpected error", exc_info=error)
        cause = "There is not enough memory" if isinstance(error, MemoryError) else "Something went wrong"
        self.show_error(
            f"{cause} ({type(error).__name__}: {error}). Your work is still open; Help has the log."
        )

    def show_error(self, text: str) -> None:
        self.error_shown.emit(text)

    def show_message(self, text: str) -> None:
        """Show a temporary message in the status bar, such as "Saved tree.png"."""
        self.message_shown.emit(text)

    def select_node(self, node: int | None) -> None:
        """Select a node of the current run's tree, or clear the selection if `node` is None."""
        if node != self.selected_node:
            self.selected_node = node
            self.node_selected.emit(node)

    def show_rows(self, table_rows: IntArray, title: str) -> None:
        self.rows_requested.emit(table_rows, title)

    def select_row(self, table_row: int | None) -> None:
        self.row_selected.emit(table_row)
