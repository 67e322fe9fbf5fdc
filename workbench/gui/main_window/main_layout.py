"""The splitters and tabs that arrange the panels while an experiment is open."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QFrame, QSplitter, QTabWidget, QVBoxLayout, QWidget

from workbench.base.arrays import IntArray
from workbench.gui.main_window.lazy_pane import TABS, LazyPane, import_inspector
from workbench.gui.rules.gains_mode import is_gains_mode
from workbench.gui.runs.panel import RunsPanel
from workbench.gui.setup.panel import SetupPanel
from workbench.gui.summary.panel import SummaryPanel
from workbench.gui.summary.target_chooser import TargetChooser
from workbench.gui.workspace import Workspace


class MainLayout(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.setup, self.summary_panel, self.runs = (
            SetupPanel(workspace),
            SummaryPanel(workspace),
            RunsPanel(workspace),
        )
        self.target_chooser = TargetChooser(workspace)
        self.panes = {name: LazyPane(workspace, import_tab) for name, import_tab in TABS.items()}
        self.inspector = LazyPane(workspace, import_inspector)
        self.tabs = QTabWidget()
        self.tabs.tabBar().setAccessibleName("Views")
        # Qt would reserve the widest tab's width even beside the inspector, which is hidden for that tab.
        self.tabs.setMinimumWidth(480)
        for name, pane in self.panes.items():
            self.tabs.addTab(pane, name)
        centre = _stack_vertically(self.tabs)
        centre.setObjectName("centre")
        self._results = _create_splitter(
            Qt.Orientation.Vertical, {centre: 480, self.runs: 50}, stretch_index=0
        )
        self._results.setCollapsible(1, True)
        self._views = _create_splitter(
            Qt.Orientation.Horizontal, {self._results: 676, self.inspector: 300}, stretch_index=0
        )
        right = _stack_vertically(self.target_chooser, self.summary_panel, self._views)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(
            _create_splitter(Qt.Orientation.Horizontal, {self.setup: 304, right: 976}, stretch_index=1)
        )

        self._awaiting_tree = self._runs_sized_by_user = False
        self._results.splitterMoved.connect(self._on_splitter_moved)
        self.runs.model.modelReset.connect(self._resize_runs_panel)
        self.tabs.tabBarClicked.connect(self._update_inspector_visibility)
        self.tabs.currentChanged.connect(self._on_tab_changed)
        workspace.opened.connect(self._choose_first_tab)
        workspace.changed.connect(self._follow_gains_mode)
        workspace.changed.connect(self._hide_results_without_target)
        workspace.busy_changed.connect(self._show_first_tree)
        workspace.rows_requested.connect(self._show_rows)
        workspace.row_selected.connect(self._forward_row_selection)
        self._choose_first_tab()
        self._hide_results_without_target()

    @property
    def current_tab(self) -> str:
        return list(TABS)[self.tabs.currentIndex()]

    def prebuild_panels(self) -> None:
        if any(self._build_panes(pane) for pane in (self.panes["Tree"], self.inspector, self.panes["Data"])):
            QTimer.singleShot(20, self, self.prebuild_panels)

    def show_tab(self, name: str) -> None:
        # Qt would pass the focus on to the new tab's first field, which then takes the next keys as text.
        if (focused := self.focusWidget()) and name != self.current_tab and self.tabs.isAncestorOf(focused):
            self.tabs.setFocus()
        self._update_inspector_visibility(list(TABS).index(name))
        self.tabs.setCurrentWidget(self.panes[name])

    def _choose_first_tab(self) -> None:
        workspace, saved = self._workspace, self._workspace.get_view_state("tab")
        has_tree = workspace.run is not None or workspace.is_running("run")
        self.show_tab(saved if saved in list(TABS) else "Tree" if has_tree else "Data")
        self._on_tab_changed()
        self._awaiting_tree = not has_tree

    def _hide_results_without_target(self) -> None:
        self.summary_panel.setHidden(self._workspace.is_awaiting_target)

    def _show_first_tree(self) -> None:
        if self._awaiting_tree and self._workspace.is_running("run"):
            self.show_tab("Tree")

    def _update_inspector_visibility(self, tab: int) -> None:
        """Show or hide the inspector for `tab`, if possible before the tab is shown, so that it is laid out
        once.
        """
        tab = tab if tab >= 0 else self.tabs.currentIndex()
        name = list(TABS)[tab]
        # The gains table needs the inspector's width.
        has_inspector = name == "Tree" or (name == "Rules" and not is_gains_mode(self._workspace))
        if not has_inspector and (focused := self.focusWidget()) and self.inspector.isAncestorOf(focused):
            self.tabs.setFocus()
        self.inspector.setVisible(has_inspector)
        self._views.refresh()

    def _follow_gains_mode(self) -> None:
        if self.current_tab == "Rules":
            self._update_inspector_visibility(self.tabs.currentIndex())

    def _resize_runs_panel(self) -> None:
        if not self._runs_sized_by_user:
            height = self.runs.sizeHint().height()
            self._results.setSizes([max(self._results.height() - height - 1, 1), height])

    def _on_splitter_moved(self) -> None:
        self._runs_sized_by_user = True

    def _on_tab_changed(self) -> None:
        self._awaiting_tree = False
        self._update_inspector_visibility(self.tabs.currentIndex())
        self._workspace.set_view_state("tab", self.current_tab)

    def _show_rows(self, table_rows: IntArray, title: str) -> None:
        missed_signal = self._build_panes(self.panes["Data"])
        self.show_tab("Data")
        if missed_signal:
            self._workspace.show_rows(table_rows, title)

    def _forward_row_selection(self, table_row: int | None) -> None:
        if table_row is not None and self._build_panes(self.panes["Tree"], self.inspector):
            self._workspace.select_row(table_row)

    @staticmethod
    def _build_panes(*panes: LazyPane) -> bool:
        """Build the unbuilt `panes`; return whether there were any, since they missed the signal being
        handled.
        """
        return bool([pane.get_panel() for pane in panes if pane.built_panel is None])


def _stack_vertically(*widgets: QWidget) -> QFrame:
    frame = QFrame()
    column = QVBoxLayout(frame)
    column.setContentsMargins(0, 0, 0, 0)
    column.setSpacing(0)
    for widget in widgets:
        column.addWidget(widget, int(widget is widgets[-1]))
    return frame


def _create_splitter(direction: Qt.Orientation, sizes: dict[QWidget, int], stretch_index: int) -> QSplitter:
    splitter = QSplitter(direction, handleWidth=1, childrenCollapsible=False)
    for widget in sizes:
        splitter.addWidget(widget)
    splitter.setStretchFactor(stretch_index, 1)
    splitter.setSizes(list(sizes.values()))
    return splitter
