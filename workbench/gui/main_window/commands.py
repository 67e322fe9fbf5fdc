"""The menus and the toolbar."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, QSize, Qt
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import (
    QApplication,
    QCheckBox,
    QMainWindow,
    QMenu,
    QToolBar,
    QToolButton,
    QWidget,
)

from workbench.formats.samples import SAMPLES
from workbench.gui import preferences
from workbench.gui.help.about import show_about, show_log
from workbench.gui.help.manual import show_manual
from workbench.gui.lazy_imports import lazy_import
from workbench.gui.main_window.appearance import MODES, AppearanceController
from workbench.gui.main_window.document import DocumentController
from workbench.gui.main_window.lazy_pane import TABS
from workbench.gui.main_window.shortcuts import ShortcutGuard, commit_pending_edit
from workbench.gui.theme import get_theme_colours
from workbench.gui.widgets.icons import load_icon
from workbench.gui.widgets.text import escape_mnemonics, format_tooltip
from workbench.gui.workspace import Workspace
from workbench.services.launcher import IS_LAUNCHER_SUPPORTED, MENU_NAME, install_launcher

DialogOpener = Callable[[Workspace, QWidget], object]
Key = QKeySequence.StandardKey
_LIVE_HELP = "Run again by itself after every change, as long as runs are quick"


@lazy_import
def _import_image_dialog() -> DialogOpener:
    from workbench.gui.tree.export_dialog import export_image

    return export_image


@lazy_import
def _import_export_dialog() -> DialogOpener:
    from workbench.gui.export_dialog.dialog import export_model

    return export_model


@lazy_import
def _import_report_dialog() -> DialogOpener:
    from workbench.gui.report.dialog import write_report

    return write_report


@lazy_import
def _import_score_dialog() -> DialogOpener:
    from workbench.gui.scoring.dialog import score_table

    return score_table


@lazy_import
def _import_database_score_dialog() -> DialogOpener:
    from workbench.gui.scoring.dialog import score_database_table

    return score_database_table


@lazy_import
def _import_replacement_dialog() -> DialogOpener:
    from workbench.gui.changes.replacement import choose_replacement

    return choose_replacement


@lazy_import
def _import_database_replacement_dialog() -> DialogOpener:
    from workbench.gui.changes.replacement import choose_database_replacement

    return choose_database_replacement


@lazy_import
def import_changes_dialog() -> DialogOpener:
    from workbench.gui.changes.dialog import show_changes

    return show_changes


@lazy_import
def _import_stability_dialog() -> DialogOpener:
    from workbench.gui.changes.dialog import show_stability

    return show_stability


# Menu text, toolbar text, shortcut and importer of each dialog that takes the current model out.
_EXPORT_COMMANDS = {
    "image": ("Export the tree as an &image…", "Image", "Ctrl+E", _import_image_dialog),
    "export": ("&Export rules, SQL or code…", "Export", "Ctrl+Shift+E", _import_export_dialog),
    "report": ("Write a re&port…", "Report", "Ctrl+P", _import_report_dialog),
    "score": ("Score another &table…", "Score", "Ctrl+T", _import_score_dialog),
}


class WindowCommands(QObject):
    """The window's actions by key, such as `commands["save"]`. A toolbar action's icon is named after its
    key.
    """

    def __init__(
        self,
        window: QMainWindow,
        workspace: Workspace,
        document: DocumentController,
        appearance: AppearanceController,
        show_tab: Callable[[str], None],
        show_import_options: Callable[[], None],
    ) -> None:
        super().__init__(window)
        self._window, self._workspace = window, workspace
        self._document, self._appearance = document, appearance
        self._show_tab, self._show_import_options = show_tab, show_import_options
        self._actions: dict[str, QAction] = {}
        self._add_file_menu(window.menuBar().addMenu("&File"))
        self._add_edit_menu(window.menuBar().addMenu("&Edit"))
        self._add_run_menu(window.menuBar().addMenu("&Run"))
        self._add_view_menu(window.menuBar().addMenu("&View"))
        self._add_help_menu(window.menuBar().addMenu("&Help"))
        self.toolbar = self._build_toolbar()
        ShortcutGuard(window, [self[key] for key in ("undo", "redo", "image")])
        self._workspace.changed.connect(self._refresh)
        self._workspace.busy_changed.connect(self._refresh)
        self._workspace.theme_changed.connect(self._update_icons)
        self._update_icons()
        self._refresh()

    def __getitem__(self, key: str) -> QAction:
        return self._actions[key]

    def _add_action(
        self, menu: QMenu, key: str, text: str, callback: Callable[[], object], *keys: Key | str
    ) -> QAction:
        action = self._actions[key] = menu.addAction(text)
        action.setShortcuts([QKeySequence(shortcut) for shortcut in keys])
        action.setIconVisibleInMenu(False)
        action.triggered.connect(commit_pending_edit)
        action.triggered.connect(lambda: callback())
        return action

    def _add_file_menu(self, menu: QMenu) -> None:
        document = self._document
        self._add_action(menu, "open", "&Open…", document.choose_file, Key.Open)
        self._add_action(menu, "database", "Open a &database…", document.open_database)
        self.recent = menu.addMenu("Open &recent")
        self.recent.aboutToShow.connect(self._list_recent)
        samples = menu.addMenu("Open a sa&mple")
        for sample in SAMPLES:
            self._add_action(
                samples, sample.key, escape_mnemonics(sample.title), partial(document.open_sample, sample.key)
            )
        self._add_action(menu, "import", "Import optio&ns…", self._show_import_options)
        replacements = self._replacement_menu = menu.addMenu("Rep&lace the table")
        for key, text, import_dialog in (
            ("replace", "With a &file…", _import_replacement_dialog),
            ("replace with database", "With a table in a &database…", _import_database_replacement_dialog),
        ):
            self._add_action(replacements, key, text, partial(self._show_dialog, import_dialog))
        menu.addSeparator()
        self._add_action(menu, "save", "&Save", document.save, Key.Save)
        self._add_action(menu, "save as", "Save &as…", document.save_as, "Ctrl+Shift+S")
        self._add_action(menu, "save copy", "Save a copy &without rows…", document.save_without_rows)
        menu.addSeparator()
        for key, (text, toolbar_text, keys, import_dialog) in _EXPORT_COMMANDS.items():
            self._add_action(menu, key, text, partial(self._show_dialog, import_dialog), keys).setIconText(
                toolbar_text
            )
        score_database = partial(self._show_dialog, _import_database_score_dialog)
        self._add_action(menu, "score database", "Score a table in a data&base…", score_database)
        menu.addSeparator()
        self._add_action(menu, "quit", "&Quit", self._window.close, "Ctrl+Q").setMenuRole(
            QAction.MenuRole.QuitRole
        )

    def _add_edit_menu(self, menu: QMenu) -> None:
        self._add_action(menu, "undo", "&Undo", self._workspace.undo, Key.Undo).setIconText("Undo")
        self._add_action(menu, "redo", "&Redo", self._workspace.redo, "Ctrl+Shift+Z", "Ctrl+Y").setIconText(
            "Redo"
        )
        menu.addSeparator()
        self._add_action(menu, "paste", "&Paste cells as a new table", self._paste, Key.Paste)

    def _add_run_menu(self, menu: QMenu) -> None:
        self._add_action(menu, "run", "&Run", self._workspace.start_run, "Ctrl+R", "F5")
        self._add_action(menu, "stop", "&Stop", self._workspace.stop_job, "Ctrl+.")
        live = self._add_action(
            menu, "live", "&Live", lambda: self._workspace.set_live(live.isChecked()), "Ctrl+L"
        )
        live.setCheckable(True)
        live.setStatusTip(_LIVE_HELP)
        menu.addSeparator()
        for key, text, import_dialog, hint in (
            ("changes", "&What changed…", import_changes_dialog, "Two runs' trees side by side"),
            (
                "stability",
                "Split s&tability…",
                _import_stability_dialog,
                "How often the folds choose each split",
            ),
        ):
            self._add_action(menu, key, text, partial(self._show_dialog, import_dialog)).setStatusTip(hint)

    def _add_view_menu(self, menu: QMenu) -> None:
        for number, name in enumerate(TABS, 1):
            self._add_action(menu, name, name, partial(self._show_tab, name), f"Ctrl+{number}")
        menu.addSeparator()
        appearance, modes, group = self._appearance, menu.addMenu("&Appearance"), QActionGroup(self)
        for mode in MODES:
            action = group.addAction(self._add_action(modes, mode, mode, partial(appearance.set_mode, mode)))
            action.setCheckable(True)
            action.setChecked(mode == appearance.mode)

    def _add_help_menu(self, menu: QMenu) -> None:
        self._add_action(menu, "manual", "&Manual", partial(show_manual, self._window), "F1")
        self._add_action(menu, "log", "Error &log", partial(show_log, self._window))
        if IS_LAUNCHER_SUPPORTED:
            launcher = self._add_action(menu, "launcher", f"Add to &the {MENU_NAME}", self._install_launcher)
            launcher.setStatusTip("Add a launcher, and open .workbench files by double-click")
        about = self._add_action(menu, "about", "&About Tree Workbench", partial(show_about, self._window))
        about.setMenuRole(QAction.MenuRole.AboutRole)

    def _build_toolbar(self) -> QToolBar:
        toolbar = QToolBar("Toolbar", movable=False, iconSize=QSize(16, 16))
        toolbar.setObjectName("main")
        toolbar.addWidget(indent := QWidget())
        indent.setObjectName("indent")
        toolbar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        toolbar.toggleViewAction().setVisible(False)
        self.live = QCheckBox("Live")
        self.live.setToolTip(_LIVE_HELP)
        self.live.clicked.connect(self._workspace.set_live)
        toolbar.addActions([self["open"], self["save"]])
        toolbar.addSeparator()
        toolbar.addAction(self["run"])
        toolbar.addWidget(self.live)
        for keys in (("undo", "redo"), _EXPORT_COMMANDS):
            toolbar.addSeparator()
            toolbar.addActions([self[key] for key in keys])
        for action in toolbar.actions():
            if isinstance(button := toolbar.widgetForAction(action), QToolButton):
                button.setProperty("primary", action is self["run"])
                button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
                keys_text = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
                action.setToolTip(f"{action.text().replace('&', '').rstrip('…')} ({keys_text})")
        self["open"].setIconText("Open")
        return toolbar

    def _update_icons(self) -> None:
        for key in ("open", "save", "run", "undo", "redo", *_EXPORT_COMMANDS):
            self[key].setIcon(load_icon(key, get_theme_colours().on_accent if key == "run" else None))

    def _refresh(self) -> None:
        workspace, experiment = self._workspace, self._workspace.experiment
        for key in ("save", "save as", "save copy", "replace", "replace with database", *TABS):
            self[key].setEnabled(experiment is not None)
        for key in (*_EXPORT_COMMANDS, "score database"):
            self[key].setEnabled(workspace.run is not None)
        self["import"].setEnabled(bool(experiment and experiment.source.location))
        self._replacement_menu.setEnabled(experiment is not None)
        self["changes"].setEnabled(bool(experiment and experiment.run and len(experiment.runs) > 1))
        self["stability"].setEnabled(bool(experiment and experiment.run and experiment.has_run_rows))
        self["run"].setEnabled(workspace.dataset is not None)
        self["stop"].setEnabled(workspace.is_busy)
        self["live"].setChecked(workspace.live)
        self.live.setChecked(workspace.live)
        history = workspace.session.history if workspace.session else None
        stacks = (history.undo_stack, history.redo_stack) if history else ([], [])
        for key, changes in zip(("undo", "redo"), stacks, strict=True):
            text = key.capitalize() + (f": {changes[-1].label}" if changes else "")
            self[key].setEnabled(bool(changes))
            self[key].setText("&" + escape_mnemonics(text))
            self[key].setToolTip(format_tooltip(text))

    def _list_recent(self) -> None:
        self.recent.clear()
        for path in preferences.get_recent_files():
            action = self.recent.addAction(escape_mnemonics(path.name), partial(self._document.open, path))
            action.setStatusTip(str(path))
        if self.recent.isEmpty():
            self.recent.addAction("Nothing yet").setEnabled(False)

    def _install_launcher(self) -> None:
        self._workspace.start_job("launcher", lambda _: install_launcher(), self._workspace.show_message)

    def _paste(self) -> None:
        if contents := QApplication.clipboard().mimeData():
            self._document.open_mime_data(contents)

    def _show_dialog(self, import_dialog: Callable[[], DialogOpener]) -> None:
        self._workspace.start_job(
            "dialog",
            lambda _: import_dialog(),
            lambda _: import_dialog()(self._workspace, self._window),
        )
