"""Periodic private copies of unsaved work, and recovery after a crash.

Each window holds a lock on its own autosave file. An unlocked file was left by a window that did not close
normally.
"""

from __future__ import annotations

import time
import uuid
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QLockFile, QObject, QTimer

from workbench.base.progress import Progress
from workbench.gui import loading, preferences
from workbench.gui.lazy_imports import import_experiment_archive
from workbench.gui.main_window.document import DocumentController
from workbench.gui.main_window.messages import MessageBar
from workbench.gui.workspace import Workspace

if TYPE_CHECKING:
    from workbench.experiment.experiment import Experiment

_MIN_INTERVAL_MS = 5000
# A large table is saved less often, so that saving takes at most this fraction of the time.
_MAX_TIME_FRACTION = 0.05
_ORIGINAL_PATH_KEY = "autosaved from"
_FINGERPRINT_KEY = "autosaved from fingerprint"


class Autosave(QObject):
    def __init__(self, workspace: Workspace, document: DocumentController, messages: MessageBar) -> None:
        super().__init__(document)
        self._workspace, self._document, self._messages = workspace, document, messages
        self._directory = preferences.get_state_directory() / "autosave"
        self._directory.mkdir(mode=0o700, exist_ok=True)
        self.path = self._directory / f"{uuid.uuid4().hex}{loading.EXPERIMENT_FILE_SUFFIX}"
        self._lock = _create_lock(self.path)
        self._lock.tryLock(0)
        self._saved: Experiment | None = None
        self.timer = QTimer(self, singleShot=True, interval=_MIN_INTERVAL_MS)
        self.timer.timeout.connect(self.save)
        workspace.changed.connect(self._update_timer)
        workspace.opened.connect(self.offer_recovery)

    def save(self) -> None:
        workspace, experiment, path = self._workspace, self._workspace.experiment, self.path
        if experiment is None or not workspace.modified or workspace.is_running("autosave"):
            return
        assert workspace.session
        origin = {
            _ORIGINAL_PATH_KEY: str(workspace.path or ""),
            _FINGERPRINT_KEY: workspace.session.file_fingerprint,
        }
        marked = replace(experiment, view=experiment.view | origin)
        start_time = time.monotonic()

        def run_job(progress: Progress) -> None:
            import_experiment_archive()
            from workbench.formats.experiment_file import save_experiment

            save_experiment(marked, path, private=True, progress=progress)

        def on_done(_: None) -> None:
            self._saved = experiment
            self.timer.setInterval(
                max(_MIN_INTERVAL_MS, int(1000 * (time.monotonic() - start_time) / _MAX_TIME_FRACTION))
            )
            self._update_timer()

        def on_failure(error: Exception) -> None:
            workspace.show_message(f"Autosave failed. {error}")

        workspace.start_job("autosave", run_job, on_done, on_failure=on_failure, uncancellable=True)

    def offer_recovery(self) -> None:
        abandoned_paths = filter(
            _is_abandoned, self._directory.glob(f"[!.]*{loading.EXPERIMENT_FILE_SUFFIX}")
        )
        if autosave_path := max(
            abandoned_paths, key=lambda file_path: file_path.stat().st_mtime, default=None
        ):
            modified_time = datetime.fromtimestamp(autosave_path.stat().st_mtime)
            text = (
                "The workbench did not close properly. "
                f"It kept your unsaved work of {modified_time:%d %B, %H:%M}."
            )
            self._messages.show_prompt(
                text,
                "Restore",
                lambda: self._restore(autosave_path),
                "Discard",
                lambda: self._discard(autosave_path),
            )

    def close(self) -> None:
        self.timer.stop()
        self._workspace.stop_job("autosave")
        self._workspace.jobs.wait(5, "autosave")
        self.path.unlink(missing_ok=True)
        self._lock.unlock()

    def _update_timer(self) -> None:
        if not self._workspace.modified:
            self._saved = None
            self.timer.stop()
            self.path.unlink(missing_ok=True)
        elif self._workspace.experiment is not self._saved and not self.timer.isActive():
            self.timer.start()

    def _restore(self, autosave_path: Path) -> None:
        workspace = self._workspace

        def on_done(experiment: Experiment) -> None:
            view = dict(experiment.view)
            original_path, file_fingerprint = (
                view.pop(_ORIGINAL_PATH_KEY, ""),
                view.pop(_FINGERPRINT_KEY, None),
            )
            autosave_path.replace(self.path)
            workspace.open_experiment(
                replace(experiment, view=view),
                Path(original_path) if original_path else None,
                True,
                file_fingerprint,
            )

        def start_job() -> None:
            workspace.start_job(
                "open",
                lambda progress: loading.load_file(autosave_path, None, progress),
                on_done,
                "Restoring",
            )

        self._document.confirm_discard_then(start_job)

    def _discard(self, autosave_path: Path) -> None:
        autosave_path.unlink(missing_ok=True)
        self.offer_recovery()


def _create_lock(file_path: Path) -> QLockFile:
    lock = QLockFile(str(file_path.with_suffix(".lock")))
    # A lock becomes stale only when its process ends, never by age.
    lock.setStaleLockTime(0)
    return lock


def _is_abandoned(file_path: Path) -> bool:
    lock = _create_lock(file_path)
    free = lock.tryLock(0)
    lock.unlock()
    return free
