"""Simulated mouse and keyboard input."""

from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.support.gui import wait_until_idle
from workbench.gui.main_window.lazy_pane import TABS

LEFT_BUTTON = Qt.MouseButton.LeftButton


def click_widget(widget):
    assert widget.isVisible() and widget.isEnabled()
    # Check boxes only take clicks on their left part.
    QTest.mouseClick(widget, LEFT_BUTTON, pos=QPoint(8, widget.height() // 2))


def click_cell(view, row, column):
    index = view.model().index(row, column)
    view.scrollTo(index)
    QTest.mouseClick(view.viewport(), LEFT_BUTTON, pos=view.visualRect(index).center())


def click_tool(window, key):
    click_widget(window.commands.toolbar.widgetForAction(window.commands[key]))
    wait_until_idle(window.workspace)


def click_tab(window, name):
    bar = window.main_layout.tabs.tabBar()
    QTest.mouseClick(bar, LEFT_BUTTON, pos=bar.tabRect(list(TABS).index(name)).center())
    wait_until_idle(window.workspace)
    return window.main_layout.panes[name].built_panel


def type_in_cell(grid, row, column, text):
    click_cell(grid, row, column)
    QTest.keyClicks(grid, text[0])
    editor = grid.indexWidget(grid.model().index(row, column))
    QTest.keyClicks(editor, text[1:])
    QTest.keyClick(editor, Qt.Key.Key_Return)
    QApplication.processEvents()


def select_combo_item(box, key):
    """Select the item of `box` whose data, or else whose text, equals `key`."""
    index = box.findData(key) if box.findData(key) >= 0 else box.findText(key)
    assert box.isVisible() and index >= 0
    box.showPopup()
    box.view().setCurrentIndex(box.model().index(index, 0))
    QTest.keyClick(box.view(), Qt.Key.Key_Return)


def choose_option(window, key, value):
    select_combo_item(window.main_layout.setup.options.fields[key].widget, value)


def get_summary_metrics(window):
    """Return the text of each visible summary metric, keyed by caption."""
    return {
        view.caption.text(): view.value.text()
        for view in window.main_layout.summary_panel.metric_views
        if view.isVisible()
    }
