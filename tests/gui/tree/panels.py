"""A widget that holds the tree tab, inspector and rules tab without the main window."""

from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QHBoxLayout, QWidget

from tests.support.gui import wait_until_idle
from workbench.gui.inspector.panel import NodePanel
from workbench.gui.rules.tab import RulesTab
from workbench.gui.tree.tab import TreeTab


class ViewerPanels(QWidget):
    def __init__(self, workspace):
        super().__init__()
        self.workspace = workspace
        self.tab, self.inspector, self.rules = TreeTab(workspace), NodePanel(workspace), RulesTab(workspace)
        self.explorer, self.controls, self.page = (
            self.tab.explorer,
            self.tab.controls,
            self.inspector.node_page,
        )
        row = QHBoxLayout(self)
        for panel, width in ((self.tab, 700), (self.inspector, 290), (self.rules, 700)):
            panel.setFixedSize(width, 460)
            row.addWidget(panel)
        self.show()

    @property
    def tree(self):
        return self.explorer.display_tree.tree

    def get_node_rect(self, key):
        return self.explorer.to_widget(self.explorer.get_node_rect(key))

    def is_node_visible(self, key):
        return self.explorer.rect().toRectF().contains(self.get_node_rect(key))

    def click(self, widget, point=None):
        QTest.mouseClick(widget, Qt.MouseButton.LeftButton, pos=point or QPoint())
        wait_until_idle(self.workspace)

    def click_node(self, key):
        self.click(self.explorer, self.get_node_rect(key).center().toPoint())

    def click_row(self, table, row):
        table.scrollTo(table.model().index(row, 1))
        self.click(table.viewport(), table.visualRect(table.model().index(row, 1)).center())

    def press(self, key, widget=None):
        QTest.keyClick(widget or self.explorer, key)
        wait_until_idle(self.workspace)

    def type(self, field, text):
        field.selectAll()
        QTest.keyClicks(field, text)
        wait_until_idle(self.workspace)

    def trigger(self, action):
        assert action.isEnabled()
        action.trigger()
        wait_until_idle(self.workspace)


def get_table_texts(table):
    model = table.model()
    return [
        [model.index(row, element).data() for element in range(model.columnCount())]
        for row in range(model.rowCount())
    ]
