"""The panel beside the tree and the rules."""

from PySide6.QtWidgets import QStackedLayout, QTabWidget, QWidget

from workbench.gui.inspector.node_page import NodePage
from workbench.gui.inspector.what_if import WhatIfPage
from workbench.gui.tree.selection import TreeSelection
from workbench.gui.widgets.notices import EmptyState
from workbench.gui.workspace import Workspace


class NodePanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._selection = TreeSelection.get_instance(workspace)
        self.node_page, self.what_if = NodePage(workspace), WhatIfPage(workspace)
        self.tabs = QTabWidget()
        self.tabs.addTab(self.node_page, "Node")
        self.tabs.addTab(self.what_if, "What if")
        self.tabs.tabBar().setAccessibleName("Node or case")
        self._pages = QStackedLayout(self)
        self._pages.addWidget(EmptyState("Once there is a tree, click a node to see it here."))
        self._pages.addWidget(self.tabs)
        self._selection.tree_changed.connect(self._update_page)
        self._update_page()

    def _update_page(self) -> None:
        self._pages.setCurrentIndex(self._selection.tree is not None)
