"""Adding, editing and removing a formula column through the Data tab."""

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import Qt

from tests.support.gui import open_frame, wait_until_idle
from workbench.gui.data.column_menu import ColumnMenu
from workbench.gui.data.formula_dialog import FormulaDialog
from workbench.gui.data.rows_model import RowOrder
from workbench.gui.data.tab import DataTab
from workbench.table.column import Role
from workbench.table.recipe.steps import DeriveColumn, RenameColumn

FRAME = pd.DataFrame({"Loan amount": [10, 30, 8, 5], "income": [4, 0, 2, 1], "risk": [1, 2, 1, 2]})


@pytest.fixture
def tab(workspace, qtbot):
    tab = DataTab(workspace)
    qtbot.addWidget(tab)
    tab.show()
    workspace.live = False
    open_frame(workspace, FRAME, column_costs={"income": 2.0})
    return tab


def find_dialog(tab):
    wait_until_idle(tab.workspace)
    return next(dialog for dialog in tab.findChildren(FormulaDialog) if dialog.isVisible())


def open_dialog(tab, name):
    tab.new_column.click()
    dialog = find_dialog(tab)
    dialog.name.setText(name)
    return dialog


def add_column(tab, name, text):
    dialog = open_dialog(tab, name)
    dialog.editor.setPlainText(text)
    dialog.confirm.click()
    wait_until_idle(tab.workspace)


def list_column_names(tab):
    wait_until_idle(tab.workspace)
    return [column.name for column in tab.workspace.table.columns]


def test_typing_with_completion_previews_adds_and_undoes(tab, qtbot):
    dialog = open_dialog(tab, "ratio")
    editor = dialog.editor
    for typed, key in (("ab", Qt.Key.Key_Tab), ("amo", Qt.Key.Key_Return), (") / inc", Qt.Key.Key_Return)):
        qtbot.keyClicks(editor, typed)
        assert editor.popup.isVisible()
        qtbot.keyClick(editor.popup, key)
    assert editor.toPlainText() == "ABS([Loan amount]) / income"
    qtbot.waitUntil(lambda: dialog.status.text() == "Number. Missing in 1 of 4 rows.")
    assert dialog.model.titles == ["ratio", "Loan amount", "income"]
    assert [dialog.model.index(row, 0).data() for row in range(4)] == ["2.5", "missing", "4", "5"]
    qtbot.keyClick(editor, Qt.Key.Key_Return)
    assert list_column_names(tab) == [*FRAME, "ratio"]
    np.testing.assert_array_equal(tab.workspace.table.get_column("ratio").values, [2.5, np.nan, 4, 5])
    assert tab.workspace.experiment.config.column_costs == {"income": 2.0}
    tab.workspace.undo()
    assert list_column_names(tab) == list(FRAME)


def test_error_is_marked_in_place_and_keeps_dialog_open(tab, qtbot):
    dialog = open_dialog(tab, "x")
    dialog.editor.setPlainText("IF('😀' = 'a', incme, 1)")
    qtbot.waitUntil(lambda: "Did you mean income?" in dialog.status.text())
    (selection,) = dialog.editor.extraSelections()
    assert selection.cursor.selectedText() == "incme"
    dialog.confirm.click()
    assert dialog.isVisible() and list_column_names(tab) == list(FRAME)
    dialog.editor.setPlainText("income")
    dialog.name.setText("risk")
    dialog.confirm.click()
    assert dialog.status.text() == 'There is already a column "risk".'
    assert not dialog.editor.extraSelections()
    dialog.reject()


def test_formula_over_target_is_announced_and_ignored(tab, qtbot):
    dialog = open_dialog(tab, "leak")
    dialog.editor.setPlainText("risk = '1'")
    qtbot.waitUntil(lambda: "will not be an input" in dialog.status.text())
    dialog.confirm.click()
    wait_until_idle(tab.workspace)
    assert tab.workspace.table.get_column("leak").role is Role.IGNORED


def test_new_column_is_scrolled_into_view_and_can_be_undone_while_selected(tab):
    tab.resize(600, 400)
    for number in range(5):
        add_column(tab, f"multiple {number} of the income", f"income * {number}")
    view, last_index = tab.rows.view, len(FRAME.columns) + 4
    assert view.horizontalScrollBar().value() > 0
    assert view.columnViewportPosition(last_index) + view.columnWidth(last_index) <= view.viewport().width()
    tab.rows.sort(RowOrder(last_index, descending=True))
    tab.columns.select_column(last_index)
    tab.workspace.undo()
    assert len(list_column_names(tab)) == tab.rows.model.columnCount() == last_index
    assert tab.workspace.errors == []


def test_formula_is_edited_in_place_and_removed_with_its_steps(tab):
    workspace = tab.workspace
    add_column(tab, "double", "income * 2")
    workspace.edit_config(
        "Rename", recipe=workspace.experiment.config.recipe.append_steps(RenameColumn("double", "d"))
    )
    wait_until_idle(workspace)
    add_column(tab, "next", "d + 1")
    menu = ColumnMenu(workspace, 3, tab)
    next(action for action in menu.actions() if action.text() == "Edit formula…").trigger()
    dialog = find_dialog(tab)
    dialog.editor.setPlainText("'text'")
    dialog.confirm.click()
    assert dialog.isVisible() and 'In the formula for "next"' in dialog.status.text()
    dialog.editor.setPlainText("income * 3")
    dialog.confirm.click()
    wait_until_idle(workspace)
    assert workspace.experiment.config.recipe.steps[0] == DeriveColumn("double", "income * 3")
    assert workspace.table.get_column("next").values.tolist() == [13, 1, 7, 4]

    for step_index, expected_names in ((0, ["d", "next"]), (2, ["d"]), (0, [])):
        tab.steps.list.setCurrentRow(step_index)
        tab.steps.remove.click()
        assert list_column_names(tab) == [*FRAME, *expected_names]
    assert len(workspace.errors) == 1 and '"d" cannot be removed' in workspace.errors[0]
    assert workspace.experiment.config.recipe.steps == ()
