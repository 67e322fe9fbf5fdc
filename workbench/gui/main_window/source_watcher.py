"""Detection of changes to the open table's source file."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from workbench.base.progress import Progress
from workbench.gui.lazy_imports import IMPORT_LOCK, lazy_import
from workbench.gui.main_window.messages import MessageBar
from workbench.gui.workspace import Workspace

if TYPE_CHECKING:
    from workbench.table.source import ImportOptions


class SourceWatcher(QObject):
    """Offers to reload a changed file. `check` runs when an experiment opens and when the window is
    activated.
    """

    def __init__(self, workspace: Workspace, messages: MessageBar) -> None:
        super().__init__(messages)
        self._workspace, self._messages = workspace, messages
        self._checked_mtime: object = None
        workspace.opened.connect(self._reset_and_check)

    def check(self) -> None:
        experiment, checked_mtime = self._workspace.experiment, self._checked_mtime
        if experiment is None or not experiment.source.path or not experiment.has_rows:
            return
        source, path = experiment.source, Path(experiment.source.path)

        def run_job(_: Progress) -> tuple[object, bool]:
            try:
                mtime = path.stat().st_mtime_ns
            except (OSError, ValueError):
                return None, False
            with IMPORT_LOCK:
                from workbench.formats.experiment_file import has_source_changed
            return mtime, mtime != checked_mtime and has_source_changed(source)

        def on_done(result: tuple[object, bool]) -> None:
            self._checked_mtime, changed = result
            if changed:
                text = (
                    f"{path.name} has changed. Reloading it keeps the settings and the runs, "
                    "and learns again."
                )
                self._messages.show_prompt(text, "Reload", self.reload, "Keep these rows")

        self._workspace.start_job("source", run_job, on_done)

    def reload(self) -> None:
        if experiment := self._workspace.experiment:
            path, options = Path(experiment.source.path), experiment.source.options
            self._workspace.start_job(
                "dialog",
                lambda _: _import_replacement(),
                lambda _: _import_replacement()(self._workspace, self._messages.window(), path, options),
            )

    def _reset_and_check(self) -> None:
        self._checked_mtime = None
        # A table that was just read is up to date.
        if self._workspace.path:
            self.check()


@lazy_import
def _import_replacement() -> Callable[[Workspace, QWidget, Path, ImportOptions], None]:
    from workbench.gui.changes.replacement import start_replacement

    return start_replacement
