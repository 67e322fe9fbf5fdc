"""Results by group, the leak warning's buttons, and changing several columns at once."""

import numpy as np
import pandas as pd
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMenu

from tests.support.gui import open_frame, wait_until_idle
from tests.support.input_events import click_cell, click_widget, select_combo_item
from workbench.gui.data.tab import COLUMNS
from workbench.gui.summary.leak_banner import LeakBanner
from workbench.table.column import ColumnType, Role

IS_POSITIVE = np.arange(200) % 5 < 2
FRAME = pd.DataFrame(
    {
        "refund": IS_POSITIVE * 3.0,
        "P&L": IS_POSITIVE * -1.0,
        "closed": np.where(IS_POSITIVE, "y", "n"),
        "region": np.where(np.arange(200) < 150, "north", "south"),
        "outcome": np.where(IS_POSITIVE, "bad", "good"),
    }
)


def get_ignored_names(workspace):
    wait_until_idle(workspace)
    return [column.name for column in workspace.table.get_columns_by_role(Role.IGNORED)]


def test_each_leaking_column_has_an_ignore_button(window, workspace):
    open_frame(workspace, FRAME)
    banner = window.findChild(LeakBanner)
    expected = ["Ignore all 3", "Ignore refund", "Ignore P&&L", "Ignore closed"]
    assert [button.text() for button in banner.buttons] == expected
    click_widget(banner.buttons[2])
    assert get_ignored_names(workspace) == ["P&L"]
    click_widget(banner.buttons[0])
    assert get_ignored_names(workspace) == ["refund", "P&L", "closed"] and not banner.isVisible()


def test_results_by_group_follow_the_chosen_column(window, workspace):
    open_frame(workspace, FRAME)
    tab = window.open_tab("Evaluation")
    click_widget(tab.views.buttons["By group"])
    wait_until_idle(workspace)
    tab.groups.column_box.textActivated.emit("region")
    wait_until_idle(workspace)
    model = tab.groups.model()
    cells = [[model.index(row, column).data()[:6] for column in range(5)] for row in range(2)]
    assert tab.groups.isVisible() and tab.groups.column_box.currentText() == "region"
    assert cells == [
        ["north", "150", "100.0 ", "60.0 %", "40.0 %"],
        ["south", "50", "100.0 ", "60.0 %", "40.0 %"],
    ]


def test_selected_columns_change_together_in_one_undo_step(window, workspace, qtbot):
    open_frame(workspace, FRAME)
    tab = window.open_tab("Data")
    tab.show_page(COLUMNS)
    page = tab.columns
    click_cell(page.grid, 0, 1)
    qtbot.keyClick(page.grid, Qt.Key.Key_Down, Qt.KeyboardModifier.ShiftModifier)
    assert page.editor.title.text() == "2 columns" and page.editor.role.count() == 2
    select_combo_item(page.editor.role, "Ignored")
    assert get_ignored_names(workspace) == ["refund", "P&L"]
    window.commands["undo"].trigger()
    assert get_ignored_names(workspace) == []

    page.grid.customContextMenuRequested.emit(page.grid.rect().center())
    menu = tab.findChild(QMenu)
    next(action for action in menu.actions()[1].menu().actions() if action.text() == "Category").trigger()
    menu.close()
    wait_until_idle(workspace)
    assert {column.schema.column_type for column in workspace.table.columns} == {ColumnType.NOMINAL}
