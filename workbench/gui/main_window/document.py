"""Opening and saving, with confirmation before unsaved changes are discarded."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QMimeData, QObject
from PySide6.QtWidgets import QWidget

from workbench.base.errors import WorkbenchError
from workbench.base.files import check_output_is_not_input
from workbench.base.location import Location, is_database_url, parse_location
from workbench.base.progress import Progress
from workbench.gui import loading, preferences
from workbench.gui.lazy_imports import IMPORT_LOCK, import_experiment_archive
from workbench.gui.main_window.messages import MessageBar
from workbench.gui.widgets import dialogs
from workbench.gui.workspace import Workspace

if TYPE_CHECKING:
    from workbench.experiment.experiment import Experiment

_EXPERIMENT_FILE_TYPES: dialogs.FileTypes = {"Experiment": (loading.EXPERIMENT_FILE_SUFFIX,)}


class _SaveConflictError(WorkbenchError):
    """The file at `path` now has `file_fingerprint`, which the session has neither read nor written."""

    def __init__(self, path: Path, file_fingerprint: str) -> None:
        super().__init__(f'Another program or window has changed "{path.name}" since you opened or saved it.')
        self.path, self.file_fingerprint = path, file_fingerprint


class DocumentController(QObject):
    def __init__(self, workspace: Workspace, messages: MessageBar, window: QWidget) -> None:
        super().__init__(window)
        self._workspace, self._messages, self._window = workspace, messages, window
        self._after_saving: Callable[[], object] | None = None
        workspace.file_opened.connect(preferences.add_recent_file)

    @property
    def name(self) -> str:
        experiment, path = self._workspace.experiment, self._workspace.path
        return path.name if path else experiment.source.name if experiment else ""

    def confirm_discard_then(self, callback: Callable[[], object]) -> None:
        """Call `callback`, which closes the experiment, once changes are saved or the user agrees to discard
        them.
        """
        if self._workspace.is_running("save"):
            self._after_saving = lambda: self.confirm_discard_then(callback)
            return
        answer = "Don't save"
        if self._workspace.modified:
            question = f'Save the changes to "{self.name}"?'
            answer = dialogs.ask_choice(self._window, "Unsaved changes", question, ["Save", answer, "Cancel"])
        if answer == "Save":
            self.save()
            self._after_saving = callback if self._workspace.is_running("save") else None
        elif answer != "Cancel":
            callback()

    def choose_file(self) -> None:
        def ask_for_path(suffixes: tuple[str, ...]) -> None:
            types: dialogs.FileTypes = {"Tables and experiments": (loading.EXPERIMENT_FILE_SUFFIX, *suffixes)}
            if path := dialogs.ask_open_path(self._window, "Open", types):
                self.open(path)

        def get_table_suffixes(_: Progress) -> tuple[str, ...]:
            with IMPORT_LOCK:
                from workbench.formats.readers import TABLE_SUFFIXES
            return TABLE_SUFFIXES

        self._workspace.start_job("dialog", get_table_suffixes, ask_for_path)

    def open(self, path: Path) -> None:
        self.confirm_discard_then(lambda: self._workspace.open(path))

    def open_database(self, location: Location | None = None) -> None:
        """Open the dialog that connects to a database, with `location` filled in."""
        self.confirm_discard_then(lambda: self._workspace.database_requested.emit(location))

    def open_sample(self, key: str) -> None:
        self._open_with(lambda _: loading.load_sample(key), "Opening the sample")

    def open_mime_data(self, mime_data: QMimeData) -> None:
        """Open a dropped or pasted file or block of spreadsheet cells."""
        text = mime_data.text()
        if files := [url.toLocalFile() for url in mime_data.urls() if url.isLocalFile()]:
            self.open(Path(files[0]))
        elif len(text.split()) == 1 and is_database_url(text.strip()):
            self.open_database(parse_location(text.strip()))
        elif text.strip():
            self._open_with(partial(loading.load_pasted, text, None), "Reading the cells", text)
        else:
            self._workspace.show_error(
                "There is no table to paste. Copy some cells, with their header, first."
            )

    def save(self) -> None:
        if self._workspace.is_running("save"):
            # The active save may change the path.
            self._after_saving = self.save
        elif self._workspace.path:
            self._write(self._workspace.path, with_rows=True)
        else:
            self.save_as()

    def save_as(self) -> None:
        name = Path(self.name).stem + loading.EXPERIMENT_FILE_SUFFIX
        if path := dialogs.ask_save_path(
            self._window, "Save, with the rows inside", name, _EXPERIMENT_FILE_TYPES
        ):
            self._write(path, with_rows=True)

    def save_without_rows(self) -> None:
        name = f"{Path(self.name).stem} (no rows){loading.EXPERIMENT_FILE_SUFFIX}"
        if path := dialogs.ask_save_path(
            self._window, "Save a copy without the rows", name, _EXPERIMENT_FILE_TYPES
        ):
            self._write(path, with_rows=False)

    def _open_with(self, load: Callable[[Progress], Experiment], label: str, pasted_text: str = "") -> None:
        workspace, failed = self._workspace, partial(self._workspace.handle_import_error, pasted_text)
        self.confirm_discard_then(
            lambda: workspace.start_job("open", load, workspace.open_experiment, label, failed)
        )

    def _write(self, path: Path, with_rows: bool, confirmed_fingerprint: str | None = None) -> None:
        """Save to `path`. If that is the session's file and another writer has changed it, ask first.

        `confirmed_fingerprint` identifies a version of that file which the user agreed to overwrite.
        """
        workspace, session = self._workspace, self._workspace.session
        if session is None:
            return
        experiment, current_path = session.experiment, session.path
        expected_fingerprint = confirmed_fingerprint or session.file_fingerprint
        if workspace.is_running("save"):
            self._after_saving = lambda: self._write(path, with_rows)
            return

        def run_job(progress: Progress) -> str | None:
            protected_paths = [experiment.source.path, None if with_rows else current_path]
            check_output_is_not_input(
                path, *(Path(protected_path) for protected_path in protected_paths if protected_path)
            )
            if current_path and os.path.realpath(path) == os.path.realpath(current_path):
                actual_fingerprint = loading.read_file_fingerprint(path)
                if actual_fingerprint and actual_fingerprint != expected_fingerprint:
                    raise _SaveConflictError(path, actual_fingerprint)
            import_experiment_archive()
            from workbench.formats.experiment_file import save_experiment

            save_experiment(experiment, path, with_rows, progress=progress)
            return loading.read_file_fingerprint(path)

        def on_done(file_fingerprint: str | None) -> None:
            preferences.add_recent_file(path)
            workspace.show_message(f"Saved {path.name}" + ("" if with_rows else ", without the rows"))
            if with_rows:
                session.mark_saved(path, experiment, file_fingerprint)
            if with_rows and path != current_path and experiment.has_rows:
                rows = experiment.source.table.n_rows
                text = f"Saved {path.name}. Whoever gets this file also gets all {rows:,} rows of the table."
                self._messages.show_prompt(text, "Save a copy without rows…", self.save_without_rows)
            callback, self._after_saving = self._after_saving, None
            if callback:
                callback()

        def on_failure(error: Exception) -> None:
            pending_action, self._after_saving = self._after_saving, None
            if isinstance(error, _SaveConflictError):
                self._resolve_conflict(error)
                self._after_saving = pending_action if workspace.is_running("save") else None
            else:
                workspace.report_error(error)

        self._after_saving = None
        workspace.start_job("save", run_job, on_done, f"Saving {path.name}", on_failure, uncancellable=True)

    def _resolve_conflict(self, conflict: _SaveConflictError) -> None:
        """Ask whether to save under another name, overwrite the changed file, or cancel."""
        text = f"{conflict} Overwriting it discards those changes."
        answer = dialogs.ask_choice(self._window, "File changed", text, ["Save as…", "Overwrite", "Cancel"])
        if answer == "Save as…":
            self.save_as()
        elif answer == "Overwrite":
            self._write(conflict.path, True, conflict.file_fingerprint)
