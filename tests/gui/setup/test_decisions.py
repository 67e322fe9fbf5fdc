import pandas as pd
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.support.gui import choose_menu_item, open_frame, open_sample, wait_until_idle
from tests.support.input_events import click_cell, type_in_cell
from tests.support.lending import CONSTANT_DECISIONS, THREE_DECISIONS, generate_loans
from workbench.gui.data.recipe_editing import change_recipe
from workbench.gui.setup.matrix_editor import MatrixEditor
from workbench.objective.cost_matrix import CostMatrix
from workbench.table.recipe.steps import RenameColumn


@pytest.fixture
def editor(workspace, qtbot):
    workspace.live = False
    open_sample(workspace, "credit-g")
    qtbot.addWidget(editor := MatrixEditor(workspace))
    editor.resize(280, 400)
    editor.show()
    return editor


def get_matrix(workspace):
    return workspace.experiment.config.cost_matrix


def type_name(editor, name, key=Qt.Key.Key_Return):
    name_editor = editor.decision_columns.name_editor
    assert name_editor.isVisible()
    QTest.keyClicks(name_editor, name)
    QTest.keyClick(name_editor, key)


def test_two_class_grid_shows_no_decision_controls(editor):
    hidden_widgets = (editor.strip, editor.enlarge, editor.decision_columns.name_editor)
    assert not any(widget.isVisible() for widget in hidden_widgets)
    assert editor.column_axis.text() == "predicted" and editor.numbers.values.shape == (2, 2)


def test_add_rename_and_remove_a_decision(workspace, editor):
    original = get_matrix(workspace)
    choose_menu_item(editor.more, "Add a decision")
    type_name(editor, "refer")
    assert get_matrix(workspace).decisions == ("good", "bad", "refer")
    assert editor.warning.text().startswith('"refer" can never be the best')
    type_in_cell(editor.grid, 0, 2, "0.25")
    type_in_cell(editor.grid, 1, 2, "0.25")
    assert not editor.warning.isVisible() and editor.strip.isVisible()
    assert [decision_range.decision for decision_range in editor.strip.ranges] == [0, 2, 1]
    assert [decision_range.high for decision_range in editor.strip.ranges] == pytest.approx([0.05, 0.75, 1])

    for name, key in (("bad", Qt.Key.Key_Return), ("other", Qt.Key.Key_Escape)):
        choose_menu_item(editor.more, 'Rename the decision "refer"')
        type_name(editor, name, key)
    assert 'names a decision twice: "' in editor.error_label.text()
    click_cell(editor.grid, 0, 2)
    choose_menu_item(editor.more, 'Remove the decision "refer"')
    assert get_matrix(workspace) == original and not editor.strip.isVisible()
    workspace.undo()
    assert editor.numbers.columns == ("good", "bad", "refer")


def test_formula_is_checked_when_typed_and_follows_a_renamed_column(workspace, editor):
    type_in_cell(editor.grid, 1, 0, "0.6 * amount")
    assert "not a number or a formula" in editor.error_label.text() and not get_matrix(workspace).has_formulas
    type_in_cell(editor.grid, 1, 0, "=0.6 * credit_amount")
    wait_until_idle(workspace)
    assert editor.threshold_label.text().startswith("At average amounts")
    change_recipe(
        workspace, "Rename", lambda recipe: recipe.append_steps(RenameColumn("credit_amount", "Loan size"))
    )
    assert get_matrix(workspace) == CostMatrix(("good", "bad"), ((0, 1), ("0.6 * [Loan size]", 0)))


@pytest.mark.parametrize("matrix", [THREE_DECISIONS, CONSTANT_DECISIONS])
def test_copied_matrix_pastes_back(workspace, editor, matrix):
    open_frame(workspace, generate_loans(100)[0], cost_matrix=matrix)
    copied_matrix = CostMatrix.from_array(
        editor.classes, matrix.select_cells(editor.classes), True, matrix.decisions
    )
    editor.copy_all()
    type_in_cell(editor.grid, 0, 0, "7")
    editor.grid.try_paste()
    assert get_matrix(workspace) == copied_matrix


def test_ten_classes_have_readable_headings(workspace, editor):
    open_frame(workspace, pd.DataFrame({"x": range(20), "y": [f"disease {n % 10}" for n in range(20)]}))
    QApplication.processEvents()
    assert editor.numbers.headerData(9, Qt.Orientation.Horizontal) == "10"
    assert editor.numbers.headerData(9, Qt.Orientation.Vertical) == "10  disease 9"
    assert editor.grid.columnWidth(9) > editor.fontMetrics().horizontalAdvance("10")
    assert editor.grid.verticalScrollBar().maximum() == 0
    editor.resize(1100, 620)
    QApplication.processEvents()
    assert editor.numbers.headerData(9, Qt.Orientation.Horizontal) == "disease 9"
    assert editor.grid.horizontalScrollBar().maximum() == 0
