"""Replace the table of the open experiment with another file or query."""

from functools import partial

from PySide6.QtWidgets import QWidget

from workbench.base.location import Location
from workbench.experiment.session import REPLACEMENT_CHANNEL
from workbench.formats.readers.replacement import read_replacement_table
from workbench.gui.import_dialog.dialog import ImportDialog
from workbench.gui.import_dialog.table_choice import choose_database, choose_table
from workbench.gui.workspace import Workspace
from workbench.table.source import AmbiguousImportError, ImportOptions


def choose_replacement(workspace: Workspace, parent: QWidget | None) -> None:
    choose_table(workspace, parent, "Replace the table", partial(start_replacement, workspace, parent))


def choose_database_replacement(workspace: Workspace, parent: QWidget | None) -> None:
    choose_database(workspace, parent, partial(start_replacement, workspace, parent))


def start_replacement(
    workspace: Workspace, parent: QWidget | None, location: Location, options: ImportOptions
) -> None:
    """Read `location` with `options`, and refresh the experiment with it."""
    session = workspace.session
    if session is None:
        return

    def on_failure(error: Exception) -> None:
        if isinstance(error, AmbiguousImportError):
            retry = partial(start_replacement, workspace, parent, location)
            ImportDialog(workspace, location, parent, retry, error, options).open()
        else:
            workspace.report_error(error)

    experiment = session.experiment
    read = partial(read_replacement_table, location, experiment.source, experiment.config.recipe, options)
    workspace.start_job(
        REPLACEMENT_CHANNEL, read, session.refresh_source, f"Reading {location.name}", on_failure
    )
