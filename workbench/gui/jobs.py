"""Background jobs that run on worker threads and deliver their results on the GUI thread."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal

from workbench.base.errors import Cancelled
from workbench.base.progress import Progress, ProvisionalListener
from workbench.gui.lazy_imports import remove_feature_import_hook

# The least time before and between a job's provisional results, so that a short job does not flicker.
PROVISIONAL_INTERVAL_SECONDS = 0.3


@dataclass(eq=False)
class Job:
    """A unit of background work and its callbacks.

    If `on_partial_result` is set, `work` is a generator: each value goes to that callback, and the last also
    to `on_done`. A job without a `label` is not shown in the status bar. The user cannot stop an
    `uncancellable` job, such as saving. A job with `writes_file` can be stopped, but continues when another
    experiment is opened.
    """

    channel: str
    work: Callable[[Progress], Any]
    on_done: Callable[[Any], object]
    on_failure: Callable[[Exception], object]
    label: str | None = None
    on_partial_result: Callable[[Any], object] | None = None
    uncancellable: bool = False
    writes_file: bool = False
    # Written by the worker and polled by the status bar, so that frequent reports cost nothing.
    status: list[tuple[float, str]] = field(default_factory=lambda: [(0.0, "")])
    provisional_result: object = None

    def __post_init__(self) -> None:
        status = self.status
        self.progress = Progress(lambda fraction, text: status.__setitem__(0, (fraction, text)))

    @property
    def is_stoppable(self) -> bool:
        return bool(self.label) and not self.uncancellable


class JobManager(QObject):
    """Runs at most one job per channel, and discards the results of cancelled or superseded jobs."""

    changed = Signal()
    _result_ready = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        remove_feature_import_hook()
        self.active: dict[str, Job] = {}
        self._threads: list[threading.Thread] = []
        self._result_ready.connect(self._dispatch_result, Qt.ConnectionType.QueuedConnection)

    def start(self, job: Job) -> None:
        self._cancel_job(job.channel)
        self.active[job.channel] = job
        # A daemon, because compiling cannot be interrupted and must not keep the program from ending.
        thread = threading.Thread(target=self._run_job, args=(job,), name=job.channel, daemon=True)
        self._threads = [*(other_thread for other_thread in self._threads if other_thread.is_alive()), thread]
        thread.start()
        self.changed.emit()

    def stop(self, channel: str | None = None) -> None:
        """Stop one channel, or every job that the status bar offers to stop."""
        channels = [channel] if channel else [name for name, job in self.active.items() if job.is_stoppable]
        dropped = [name for name in channels if self._cancel_job(name)]
        if dropped:
            self.changed.emit()

    def cancel_all(self, include_uncancellable: bool = False) -> None:
        """Cancel the jobs of an experiment that is being closed.

        Emits no signal, because panels would react by starting more jobs on that experiment.
        """
        for name, job in list(self.active.items()):
            if include_uncancellable or not (job.uncancellable or job.writes_file):
                self._cancel_job(name)

    def wait(self, timeout_seconds: float, channel: str | None = None) -> bool:
        """Wait up to `timeout_seconds` for all worker threads, or those of `channel`; return whether they
        ended.
        """
        deadline = time.monotonic() + timeout_seconds
        threads = [thread for thread in self._threads if channel in (None, thread.name)]
        for thread in threads:
            thread.join(max(0, deadline - time.monotonic()))
        return not any(thread.is_alive() for thread in threads)

    def _cancel_job(self, channel: str) -> bool:
        job = self.active.pop(channel, None)
        if job:
            job.progress.cancel()
        return job is not None

    def _create_provisional_listener(self, job: Job) -> ProvisionalListener:
        next_time = time.monotonic() + PROVISIONAL_INTERVAL_SECONDS

        def store_result(result: object) -> None:
            job.provisional_result = result
            self.changed.emit()

        def deliver_result(compute_result: Callable[[], object]) -> None:
            nonlocal next_time
            if time.monotonic() >= next_time:
                self._result_ready.emit((job, store_result, compute_result(), False))
                next_time = time.monotonic() + PROVISIONAL_INTERVAL_SECONDS

        return deliver_result

    def _run_job(self, job: Job) -> None:
        try:
            result = job.work(job.progress.with_provisional_listener(self._create_provisional_listener(job)))
            if job.on_partial_result:
                values, result = result, None
                for result in values:
                    job.progress.raise_if_cancelled()
                    self._result_ready.emit((job, job.on_partial_result, result, False))
        except Cancelled:
            self._result_ready.emit((job, None, None, True))
        except Exception as error:
            self._result_ready.emit((job, job.on_failure, error, True))
        else:
            self._result_ready.emit((job, job.on_done, result, True))

    def _dispatch_result(self, delivery: tuple[Job, Callable[[Any], object] | None, Any, bool]) -> None:
        job, callback, value, is_final = delivery
        if self.active.get(job.channel) is not job:
            return
        if is_final:
            del self.active[job.channel]
        try:
            if callback:
                callback(value)
        finally:
            if is_final:
                self.changed.emit()
