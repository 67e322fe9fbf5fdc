"""The main window, which assembles the menus, status bar, welcome page and main layout."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QByteArray, QEvent, QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow, QStackedWidget, QVBoxLayout, QWidget

from workbench.base.location import Location
from workbench.gui import preferences
from workbench.gui.lazy_imports import lazy_import
from workbench.gui.main_window.appearance import AppearanceController
from workbench.gui.main_window.autosave import Autosave
from workbench.gui.main_window.commands import WindowCommands
from workbench.gui.main_window.document import DocumentController
from workbench.gui.main_window.messages import MessageBar
from workbench.gui.main_window.shortcuts import commit_pending_edit
from workbench.gui.main_window.source_watcher import SourceWatcher
from workbench.gui.main_window.status_bar import StatusBar
from workbench.gui.welcome.page import WelcomePage
from workbench.gui.widgets import dialogs
from workbench.gui.workspace import Workspace

if TYPE_CHECKING:
    from workbench.gui.import_dialog.dialog import ImportDialog
    from workbench.gui.main_window.main_layout import MainLayout


_DEFAULT_SIZE = QSize(1400, 860)


@lazy_import
def import_main_layout() -> type[MainLayout]:
    from workbench.gui.main_window.main_layout import MainLayout

    return MainLayout


@lazy_import
def _import_options_dialog() -> type[ImportDialog]:
    from workbench.gui.import_dialog.dialog import ImportDialog

    return ImportDialog


class MainWindow(QMainWindow):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace
        self.appearance = AppearanceController(workspace, self)
        self.messages = MessageBar(workspace)
        self.document = DocumentController(workspace, self.messages, self)
        self.autosave = Autosave(workspace, self.document, self.messages)
        self.source_watcher = SourceWatcher(workspace, self.messages)
        self.commands = WindowCommands(
            self, workspace, self.document, self.appearance, self.show_tab, self.show_import_options
        )
        self.status = StatusBar(workspace)
        self.welcome = WelcomePage(self.document)
        self._main_layout: MainLayout | None = None
        self._can_close = False

        self._pages = QStackedWidget()
        self._pages.addWidget(self.welcome)
        column = QVBoxLayout(centre := QWidget())
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self.messages)
        column.addWidget(self._pages, 1)
        self.setCentralWidget(centre)
        self.addToolBar(self.commands.toolbar)
        self.setStatusBar(self.status)
        self.setAcceptDrops(True)
        self.resize(self.screen().availableSize().boundedTo(_DEFAULT_SIZE))
        if isinstance(geometry := preferences.get_settings().value("geometry"), QByteArray):
            self.restoreGeometry(geometry)

        workspace.changed.connect(self._refresh)
        workspace.busy_changed.connect(self._disable_while_opening)
        workspace.import_options_requested.connect(self.show_import_options)
        workspace.database_requested.connect(partial(self._show_import_dialog, opens_new_experiment=True))
        self._refresh()
        self.welcome.open_button.setFocus()
        self.autosave.offer_recovery()

    @property
    def main_layout(self) -> MainLayout:
        if self._main_layout is None:
            self._main_layout = import_main_layout()(self.workspace)
            self._pages.addWidget(self._main_layout)
        return self._main_layout

    def prebuild_panels(self) -> None:
        """Build panels while the welcome page is shown, one per timer event so that the window stays
        responsive.
        """
        QTimer.singleShot(0, self.main_layout, self.main_layout.prebuild_panels)

    def show_tab(self, name: str) -> None:
        self.main_layout.show_tab(name)

    def open_tab(self, name: str) -> QWidget:
        """Show the tab `name` and return its panel."""
        self.show_tab(name)
        return self.main_layout.panes[name].get_panel()

    def show_import_options(self, origin: Location | str | None = None) -> None:
        """Open the import dialog for `origin`, a location or pasted text; by default the open table's."""
        if origin is None and self.workspace.experiment:
            origin = self.workspace.experiment.source.location
        if origin is not None:
            self._show_import_dialog(origin)

    def _show_import_dialog(self, origin: Location | str | None, opens_new_experiment: bool = False) -> None:
        def show_result(dialog_class: type[ImportDialog]) -> None:
            dialog = dialog_class(self.workspace, origin, self, opens_new_experiment=opens_new_experiment)
            dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            dialog.open()

        self.workspace.start_job("dialog", lambda _: _import_options_dialog(), show_result)

    def _refresh(self) -> None:
        if self.workspace.experiment and self._pages.currentWidget() is self.welcome:
            self._pages.setCurrentWidget(self.main_layout)
            self._pages.removeWidget(self.welcome)
            self.main_layout.tabs.setFocus()
        # Doubling escapes Qt's "[*]" placeholder.
        name = self.document.name.replace("[*]", "[*][*]")
        self.setWindowTitle(f"{name}[*] – Tree Workbench" if name else "Tree Workbench[*]")
        self.setWindowModified(self.workspace.modified)

    def _disable_while_opening(self) -> None:
        """Disable the panels while a file opens, because edits made meanwhile would be discarded without a
        prompt.
        """
        if self._main_layout and self._main_layout.isEnabled() == (
            opening := self.workspace.is_running("open")
        ):
            self._main_layout.setEnabled(not opening)
            self._main_layout.tabs.setFocus()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if event.source() is None and (event.mimeData().hasUrls() or event.mimeData().hasText()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        event.acceptProposedAction()
        self.document.open_mime_data(event.mimeData())

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.ActivationChange and self.isActiveWindow():
            self.source_watcher.check()

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._can_close and self._confirm_cancel_exports():
            commit_pending_edit()
            self.document.confirm_discard_then(self._allow_closing)
        if not self._can_close:
            event.ignore()
            return
        preferences.get_settings().setValue("geometry", self.saveGeometry())
        self.workspace.jobs.cancel_all(include_uncancellable=True)
        self.autosave.close()

    def _confirm_cancel_exports(self) -> bool:
        labels = [job.label for job in self.workspace.jobs.active.values() if job.writes_file]
        if not labels:
            return True
        text, close = f"{labels[0]} is still under way. Closing now loses that file.", "Close anyway"
        return dialogs.ask_choice(self, "Unfinished export", text, [close, "Wait"]) == close

    def _allow_closing(self) -> None:
        self._can_close = True
        # After a save, the close event that asked for it is long over.
        QTimer.singleShot(0, self, self.close)
