"""The Qt adapter of the open `Session`: panels call it, and subscribe to its signals."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import Signal

from workbench.base.errors import WorkbenchError
from workbench.base.files import check_output_is_not_input, check_writable
from workbench.base.progress import Progress
from workbench.gui.loading import is_experiment, load_file, read_file_fingerprint
from workbench.gui.workspace_base import WorkspaceBase

if TYPE_CHECKING:
    from workbench.experiment.experiment import Experiment, Run
    from workbench.experiment.run_config import RunConfig
    from workbench.experiment.session import Session
    from workbench.table.column import Table
    from workbench.table.dataset import Dataset
    from workbench.table.source import ImportOptions, Source


class Workspace(WorkspaceBase):
    """Holds the open experiment. Signals are emitted in declaration order, once the state is consistent."""

    opened = Signal()  # Another experiment: forget what belonged to the last, and read view() again.
    table_changed = Signal()  # table, dataset or problem.
    run_changed = Signal()  # run, stale or run_dataset.
    changed = Signal()  # Anything.
    file_opened = Signal(object)
    import_options_requested = Signal(object)  # For this location or these cells.
    database_requested = Signal(object)  # To open a table at this location; None asks for the URL.

    def __init__(self) -> None:
        super().__init__()
        self.session: Session | None = None
        self._auto_run = True
        self._last_emitted_state: dict[str, Any] = {}

    @property
    def experiment(self) -> Experiment | None:
        return self.session.experiment if self.session else None

    @property
    def path(self) -> Path | None:
        return self.session.path if self.session else None

    @property
    def modified(self) -> bool:
        return bool(self.session and self.session.is_modified)

    @modified.setter
    def modified(self, is_modified: bool) -> None:
        if self.session:
            self.session.is_modified = is_modified

    @property
    def live(self) -> bool:
        """`Session.auto_run`, which each session inherits from the previous one."""
        return self.session.auto_run if self.session else self._auto_run

    @live.setter
    def live(self, enabled: bool) -> None:
        self._auto_run = enabled
        if self.session:
            self.session.auto_run = enabled

    @property
    def table(self) -> Table | None:
        """The table after the recipe. While `is_preparing`, it and `dataset` still reflect the previous
        recipe.
        """
        return self.session.prepared.table if self.session and self.session.prepared else None

    @property
    def dataset(self) -> Dataset | None:
        return self.session.prepared.dataset if self.session and self.session.prepared else None

    @property
    def error(self) -> WorkbenchError | None:
        """The error that prevented building `dataset`, if any."""
        return self.session.prepared.error if self.session and self.session.prepared else None

    @property
    def error_message(self) -> str:
        return str(self.error or "")

    @property
    def is_preparing(self) -> bool:
        return self.is_running("prepare")

    @property
    def run(self) -> Run | None:
        return self.experiment.run if self.experiment else None

    @property
    def column_labels(self) -> dict[str, str]:
        """The variable labels by current column name, without those that already serve as the name."""
        if self.experiment is None:
            return {}
        recipe, labels = self.experiment.config.recipe, self.experiment.source.column_labels
        return {
            final: label
            for name, label in labels.items()
            if label not in (final := recipe.get_final_name(name))
        }

    @property
    def target_candidates(self) -> list[str]:
        """The target candidates among the source columns, best first; empty unless one must be chosen."""
        return self.session.target_candidates if self.session else []

    @property
    def is_awaiting_target(self) -> bool:
        return bool(self.target_candidates)

    @property
    def is_stale(self) -> bool:
        return bool(self.session and self.session.is_stale)

    @property
    def run_failure(self) -> str:
        """The message of the error that prevented fitting or evaluating the current configuration."""
        return self.session.run_error_message if self.session else ""

    @property
    def run_dataset(self) -> Dataset | None:
        """The current run's training dataset; None in a copy without rows and during preparation."""
        return self.session.run_dataset if self.session else None

    def get_view_state(self, key: str, default: Any = None) -> Any:
        """Return the saved view state for `key`. It may come from a file, so callers must validate it."""
        return self.experiment.view.get(key, default) if self.experiment else default

    def set_view_state(self, key: str, value: Any) -> None:
        """Store view state in the experiment without an undo step, a modified flag or a signal."""
        if self.session:
            self.session.set_view_state(key, value)

    def open(self, path: Path, options: ImportOptions | None = None) -> None:
        """Open the table or experiment at `path`. On failure the current experiment stays open."""

        experiment_path = path if is_experiment(path) else None

        def read_file(progress: Progress) -> tuple[str | None, Experiment]:
            # The fingerprint comes first, so that a concurrent write is detected when saving.
            return read_file_fingerprint(path) if experiment_path else None, load_file(
                path, options, progress
            )

        def on_done(result: tuple[str | None, Experiment]) -> None:
            file_fingerprint, experiment = result
            self.open_experiment(experiment, experiment_path, file_fingerprint=file_fingerprint)
            self.file_opened.emit(path)

        def on_failure(error: Exception) -> None:
            from workbench.table.source import AmbiguousImportError

            if isinstance(error, AmbiguousImportError) and error.option == "table":
                self.database_requested.emit(path)
            else:
                self.handle_import_error(path, error)

        self.start_job("open", read_file, on_done, f"Opening {path.name}", on_failure)

    def handle_import_error(self, origin: Path | str, error: Exception) -> None:
        """Request the import dialog for `origin` if import options can resolve `error`; otherwise
        report it.
        """
        from workbench.table.source import AmbiguousImportError

        if isinstance(error, AmbiguousImportError):
            self.import_options_requested.emit(origin)
        else:
            self.report_error(error)

    def open_experiment(
        self,
        experiment: Experiment,
        path: Path | None = None,
        modified: bool = False,
        file_fingerprint: str | None = None,
    ) -> None:
        """Replace the session with a new one on `experiment`. See `Session` for the parameters."""
        from workbench.experiment.session import Session

        self.jobs.cancel_all()
        self.session = Session(experiment, _QtSessionHost(self), path, file_fingerprint, modified, self.live)
        self.session.activate()

    def replace_source(self, source: Source) -> None:
        """Replace the table with a re-read `source`, undoably. Keeps the configuration and notes; drops the
        runs.
        """
        assert self.session
        self.session.replace_source(source)

    def edit_config(self, label: str, **config_fields: Any) -> None:
        """Change fields of the run configuration, undoably. In Live mode a quick run starts automatically."""
        assert self.session
        self.session.edit_config(label, **config_fields)

    def restore_run(self, number: int) -> None:
        if self.session:
            self.session.restore_run(number)

    def set_config(self, label: str, config: RunConfig) -> None:
        assert self.session
        self.session.set_config(label, config)

    def update(self, undo_label: str | None = None, **experiment_fields: Any) -> None:
        assert self.session
        self.session.update_experiment(undo_label, **experiment_fields)

    def update_run(self, number: int, undo_label: str | None = None, **run_fields: Any) -> None:
        """Change fields of run `number`; do nothing if it has been deleted."""
        if self.session:
            self.session.update_run(number, undo_label, **run_fields)

    def delete_run(self, number: int) -> None:
        if self.session:
            self.session.delete_run(number)

    def start_run(self) -> None:
        if self.session:
            self.session.start_run()

    def set_live(self, live: bool) -> None:
        self._auto_run = live
        if self.session:
            self.session.set_auto_run(live)

    def undo(self) -> None:
        if self.session:
            self.session.undo()

    def redo(self) -> None:
        if self.session:
            self.session.redo()

    def start_export(
        self,
        path: Path,
        work: Callable[[Progress], Any],
        on_done: Callable[[Any], object] = lambda _: None,
        on_failure: Callable[[Exception], object] | None = None,
    ) -> None:
        """Start a job in which `work` writes `path`, refusing to overwrite the open table or experiment."""
        inputs = (self.path, self.experiment.source.path if self.experiment else None)

        def check_and_write(progress: Progress) -> Any:
            check_output_is_not_input(path, *inputs)
            check_writable(path)
            return work(progress)

        def on_written(result: Any) -> None:
            self.show_message(f"Saved {path.name}")
            on_done(result)

        self.start_job(
            f"write {path}", check_and_write, on_written, f"Writing {path.name}", on_failure, writes_file=True
        )

    def emit_changes(self) -> None:
        """Emit the signals for whatever has changed since the last call."""
        state: dict[str, object] = {"session": self.session, "table": self.table, "error": self.error}
        state |= {"run": self.run, "stale": self.is_stale, "dataset": self.run_dataset}
        state["model"] = self.run.model if self.run else None
        state["source"] = self.experiment.source if self.experiment else None
        changed_keys = {key for key, value in state.items() if value is not self._last_emitted_state.get(key)}
        self._last_emitted_state = state
        if "model" in changed_keys:
            self.selected_node = None
        if "session" in changed_keys:
            self.opened.emit()
        if changed_keys & {"session", "table", "error"}:
            self.table_changed.emit()
        if changed_keys & {"session", "run", "stale", "dataset"}:
            self.run_changed.emit()
        self.changed.emit()
        if changed_keys & {"session", "source"}:
            # The jobs on the previous table were cancelled without a signal.
            self.busy_changed.emit()


class _QtSessionHost:
    """Implements `SessionHost` with the worker threads and signals of `workspace`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def submit_job(
        self,
        channel: str,
        work: Callable[[Progress], Any],
        on_done: Callable[[Any], object],
        label: str,
        on_error: Callable[[Exception], object] | None = None,
        on_partial: Callable[[Any], object] | None = None,
        uncancellable: bool = False,
    ) -> None:
        self._workspace.start_job(channel, work, on_done, label, on_error, on_partial, uncancellable)

    def cancel_job(self, channel: str) -> None:
        self._workspace.stop_job(channel)

    def is_job_active(self, channel: str) -> bool:
        return self._workspace.is_running(channel)

    def cancel_source_jobs(self) -> None:
        self._workspace.jobs.cancel_all()

    def show_message(self, text: str) -> None:
        self._workspace.show_message(text)

    def emit_changes(self) -> None:
        self._workspace.emit_changes()
