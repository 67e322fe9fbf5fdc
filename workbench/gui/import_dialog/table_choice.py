"""Ask for another table, in a file or a database, beside the one that is open."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from workbench.base.location import Location
from workbench.formats.readers import TABLE_SUFFIXES
from workbench.formats.readers.file_info import is_database
from workbench.gui.import_dialog.dialog import ImportDialog
from workbench.gui.widgets import dialogs
from workbench.gui.workspace import Workspace
from workbench.table.source import ImportOptions

TableCallback = Callable[[Location, ImportOptions], object]
_DATABASE, _FILE = "In a database…", "In a file…"


def choose_table(workspace: Workspace, parent: QWidget | None, title: str, on_chosen: TableCallback) -> None:
    """Ask for a file and call `on_chosen`. If the open table is from a URL, a database is offered too."""
    answer = _FILE
    if workspace.experiment and workspace.experiment.source.url:
        answer = dialogs.ask_choice(parent, title, "Where is the table?", [_DATABASE, _FILE, "Cancel"])
    if answer == _DATABASE:
        choose_database(workspace, parent, on_chosen)
    elif answer == _FILE and (path := dialogs.ask_open_path(parent, title, {"Tables": TABLE_SUFFIXES})):
        if is_database(path):
            ImportDialog(workspace, path, parent, lambda options: on_chosen(path, options)).open()
        else:
            on_chosen(path, ImportOptions())


def choose_database(workspace: Workspace, parent: QWidget | None, on_chosen: TableCallback) -> None:
    """Ask for a URL, its password and a table or query, and call `on_chosen`."""

    def on_accepted(options: ImportOptions) -> None:
        assert isinstance(dialog.origin, Location)
        on_chosen(dialog.origin, options)

    dialog = ImportDialog(workspace, None, parent, on_accepted)
    dialog.open()
