"""The import options dialog, with a preview of the first rows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QHBoxLayout, QPlainTextEdit, QVBoxLayout, QWidget

from workbench.base.location import DatabaseUrl, Location
from workbench.base.progress import Progress
from workbench.experiment.experiment import Experiment
from workbench.formats.readers import read_table
from workbench.formats.readers.file_info import is_database
from workbench.gui import preferences
from workbench.gui.import_dialog.database_panel import ConnectionBar, TableSelector
from workbench.gui.import_dialog.form import ImportOptionsForm
from workbench.gui.import_dialog.table_preview import TablePreview, make_preview_column
from workbench.gui.loading import load_pasted, load_table
from workbench.gui.widgets.job_progress import JobProgress
from workbench.gui.widgets.notices import Banner
from workbench.gui.widgets.text import ElidedLabel, Label
from workbench.gui.workspace import Workspace
from workbench.table.column import Column, Role
from workbench.table.source import AmbiguousImportError, ImportOptions

if TYPE_CHECKING:
    from workbench.formats.readers.preview import ImportPreview

_CHANNEL = "import preview"
_PREVIEW_ROWS = 200


class ImportDialog(QDialog):
    """Edits the import options for `origin`: a location, pasted text, or None to ask for a database URL.

    On acceptance the options are passed to `on_accepted` if given; otherwise the table is opened with them.
    `ambiguity` is the error that stopped reading the whole table, which the preview rows may not reproduce,
    and `options` are those with which it did. The open table's own location is read again in place, unless
    `opens_new_experiment` is set.
    """

    def __init__(
        self,
        workspace: Workspace,
        origin: Location | str | None,
        parent: QWidget | None = None,
        on_accepted: Callable[[ImportOptions], object] | None = None,
        ambiguity: AmbiguousImportError | None = None,
        options: ImportOptions | None = None,
        opens_new_experiment: bool = False,
    ) -> None:
        super().__init__(parent)
        self._workspace, self._on_accepted, self.origin = workspace, on_accepted, origin
        self._ambiguity = None if ambiguity and ambiguity.option == "table" else ambiguity
        source = workspace.experiment.source if workspace.experiment else None
        may_read_again = not (on_accepted or opens_new_experiment)
        self._is_open = bool(
            source and may_read_again and isinstance(origin, Location) and source.has_location(origin)
        )
        # Not a method, since the dialog is deleted before a file has been read.
        self._use_experiment: Callable[[Experiment], None] = (
            (lambda experiment: workspace.replace_source(experiment.source))
            if self._is_open
            else workspace.open_experiment
        )
        self._initial_options = options or (source.options if source and self._is_open else ImportOptions())
        self.selector: TableSelector | None = None
        self.connection: ConnectionBar | None = None
        if origin is None or (isinstance(origin, Location) and is_database(origin)):
            self.selector = TableSelector(self._initial_options)
        if origin is None or (isinstance(origin, DatabaseUrl) and not on_accepted):
            url = origin.connection_text if origin else (source and source.url) or preferences.get_last_url()
            self.connection, self.origin = ConnectionBar(url), None
        self.setWindowTitle("Read from a database" if self.selector else "Import options")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.form = ImportOptionsForm(replace(self._initial_options, table=None, query=None))
        self.table_preview = TablePreview("Preview", missing="?")
        self.banner = Banner()
        self.notes = QPlainTextEdit(
            readOnly=True, tabChangesFocus=True, placeholderText="Nothing was assumed."
        )
        self.notes.setAccessibleName("What was assumed")
        self.progress = JobProgress(workspace, _CHANNEL)
        self._buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        action = "Read again" if self._is_open else "Use" if on_accepted else "Open"
        self.open_button = self._buttons.addButton(action, QDialogButtonBox.ButtonRole.AcceptRole)
        self._lay_out(origin.name if isinstance(origin, Location) else "Pasted cells")
        self.form.changed.connect(self._refresh)
        if self.selector:
            self.form.show_detected(ImportOptions(), ())
            self.selector.changed.connect(self._refresh)
            self.selector.query.textChanged.connect(self._enable_opening)
        if self.connection:
            self._clear_preview()
            self.connection.connect_button.clicked.connect(self._connect)
            for field in (self.connection.url, self.connection.password):
                field.textEdited.connect(self._disconnect)
            self.connection.connect_button.setDefault(True)
            (self.connection.password if self.connection.url.text() else self.connection.url).setFocus()
        elif self.selector:
            self._connect()
        else:
            self._refresh()

    def get_options(self) -> ImportOptions:
        options = self.form.get_options()
        return self.selector.apply_selection(options) if self.selector else options

    def accept(self) -> None:
        """Close the dialog. A database is read first, so that a failure or Stop does not lose the query."""
        location, options = self.origin, self.get_options()
        if not (self.selector and isinstance(location, Location)) or self._on_accepted:
            super().accept()
            return

        def on_done(experiment: Experiment) -> None:
            self.close()
            self._use_experiment(experiment)
            if isinstance(location, Path):
                self._workspace.file_opened.emit(location)

        read = self._create_read_job(location, options)
        self._workspace.start_job(_CHANNEL, read, on_done, "Reading", self._show_failure)

    def done(self, result: int) -> None:
        self._workspace.stop_job(_CHANNEL)
        options = self.get_options()
        super().done(result)
        if result == QDialog.DialogCode.Accepted:
            (self._on_accepted or self._open)(options)

    def _lay_out(self, title: str) -> None:
        self._buttons.accepted.connect(self.accept)
        self._buttons.rejected.connect(self.reject)
        left, right = QVBoxLayout(controls := QWidget()), QVBoxLayout()
        controls.setFixedWidth(360 if self.selector else 300)
        left.setContentsMargins(0, 0, 0, 0)
        if not self.connection:
            left.addWidget(ElidedLabel(title, "heading"))
        if self.selector:
            left.addWidget(self.selector, 1)
        left.addWidget(self.form)
        right.addWidget(Label("The first rows, as they will be read", "muted"))
        right.addWidget(self.table_preview, 5)
        notes_column = right if self.selector else left
        notes_column.addWidget(Label("What was assumed", "muted"))
        notes_column.addWidget(self.notes, 1)
        self.notes.setMinimumHeight(50)
        body, footer, column = QHBoxLayout(), QHBoxLayout(), QVBoxLayout(self)
        body.setSpacing(16)
        body.addWidget(controls)
        body.addLayout(right, 1)
        footer.addWidget(self.progress)
        footer.addWidget(self._buttons, 1)
        column.setContentsMargins(16, 14, 16, 14)
        for layout in (left, right, column):
            layout.setSpacing(8)
        if self.connection:
            column.addWidget(self.connection)
        column.addLayout(body, 1)
        column.addWidget(self.banner)
        column.addLayout(footer)
        self.resize(1000, 620 if self.selector else 560)

    def _connect(self) -> None:
        """List the tables of the database, and preview the selected one."""
        location, selector = self.connection.get_location() if self.connection else self.origin, self.selector
        assert selector and isinstance(location, Location)
        self._disconnect()

        def list_tables(progress: Progress) -> tuple[str, ...]:
            from workbench.formats.readers.database import list_table_names

            return list_table_names(location, progress)

        def on_done(names: tuple[str, ...]) -> None:
            self.origin = location
            if isinstance(location, DatabaseUrl):
                preferences.set_last_url(location)
            selector.set_tables(names)
            selector.setFocus()
            self.open_button.setDefault(True)
            self._refresh()

        self._workspace.start_job(_CHANNEL, list_tables, on_done, "Connecting", self._show_failure)

    def _disconnect(self) -> None:
        assert self.selector
        self._workspace.stop_job(_CHANNEL)
        self.origin = None
        self.selector.set_tables(())
        self._clear_preview()
        if self.connection:
            self.connection.connect_button.setDefault(True)

    def _enable_opening(self) -> None:
        self.open_button.setEnabled(bool(self.origin and self.selector and self.selector.has_selection))

    def _clear_preview(self) -> None:
        self.banner.set_message("")
        self.notes.clear()
        self.table_preview.show_columns((), 0)
        self.open_button.setEnabled(False)

    def _refresh(self) -> None:
        origin, options = self.origin, self.get_options()
        if origin is None:
            return
        if self.selector:
            self._workspace.stop_job(_CHANNEL)
            self._clear_preview()
            self._enable_opening()
            if not self.selector.has_selection:
                return

        def run_job(progress: Progress) -> ImportPreview:
            from workbench.formats.readers.preview import read_preview

            return read_preview(origin, options, progress)

        label = "Fetching the first rows" if self.selector else None
        self._workspace.start_job(_CHANNEL, run_job, self._show, label, self._show_failure)

    def _show(self, preview: ImportPreview) -> None:
        table = preview.table
        is_unmodified = self.get_options() == self._initial_options
        is_unresolved = self._ambiguity is not None and is_unmodified
        ambiguity = self._ambiguity if is_unresolved else preview.ambiguity
        experiment, notes = self._workspace.experiment, table.notes
        if self._is_open and experiment and is_unmodified:
            # Use the notes of the whole table, such as one on a trailing totals row.
            notes = experiment.source.table.notes
        self.form.show_detected(preview.detected_options, preview.sheet_names)
        self.form.set_columns([column.name for column in table.columns])
        self.banner.set_message(self.form.highlight_ambiguity(ambiguity), "warning")
        self.notes.setPlainText("\n\n".join(notes[:100]))
        columns = [
            make_preview_column(column, _format_column_title(column, is_typed=preview.ambiguity is None))
            for column in table.columns
        ]
        self.table_preview.show_columns(columns, min(table.n_rows, _PREVIEW_ROWS))
        # Rows beyond the preview may resolve the ambiguity.
        self.open_button.setEnabled(ambiguity is None or (table.n_rows > _PREVIEW_ROWS and not is_unresolved))

    def _show_failure(self, error: Exception) -> None:
        message = self.form.highlight_ambiguity(error if isinstance(error, AmbiguousImportError) else None)
        self._clear_preview()
        self.banner.set_message(message or str(error), "error")

    def _create_read_job(
        self, location: Location, options: ImportOptions
    ) -> Callable[[Progress], Experiment]:
        if self._is_open and not self._workspace.is_awaiting_target:
            return lambda progress: Experiment(read_table(location, options, progress))
        return partial(load_table, location, options)

    def _open(self, options: ImportOptions) -> None:
        workspace, origin = self._workspace, self.origin
        if isinstance(origin, str):
            read_cells = partial(load_pasted, origin, options)
            workspace.start_job("open", read_cells, workspace.open_experiment, "Pasting")
        elif origin and self._is_open:
            read = self._create_read_job(origin, options)
            workspace.start_job("open", read, self._use_experiment, f"Reading {origin.name}")
        elif isinstance(origin, Path):
            workspace.open(origin, options)


def _format_column_title(column: Column, is_typed: bool) -> str:
    role = "" if column.role is Role.INPUT else f", {column.role}"
    return f"{column.name}\n{column.schema.column_type.plural + role if is_typed else 'as written'}"
