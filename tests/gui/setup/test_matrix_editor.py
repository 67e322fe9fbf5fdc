import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.support.gui import open_frame, open_sample, wait_until_idle
from tests.support.input_events import click_cell, click_widget, type_in_cell
from workbench.base.errors import WorkbenchError
from workbench.gui.setup.feature_costs import FeatureCostsEditor
from workbench.gui.setup.matrix_editor import MatrixEditor
from workbench.gui.setup.number_grid import parse_grid_number
from workbench.learning.settings import Settings


@pytest.fixture
def editor(workspace, qtbot):
    workspace.live = False
    open_sample(workspace, "credit-g")
    qtbot.addWidget(editor := MatrixEditor(workspace))
    editor.show()
    return editor


def get_matrix_values(workspace):
    return workspace.experiment.config.cost_matrix.reindex_classes(workspace.dataset.schema.classes).tolist()


def paste_text(grid, text):
    QApplication.clipboard().setText(text)
    QTest.keySequence(grid, QKeySequence.StandardKey.Paste)


@pytest.mark.parametrize(
    ("text", "number"), [("2,5", 2.5), ("−3", -3), ("$ 1,200.50", 1200.5), ("1e3", 1000), ("0,125", 0.125)]
)
def test_numbers_as_people_type_them(text, number):
    assert parse_grid_number(text) == number


@pytest.mark.parametrize("text", ["", "five", "nan", "inf", "1,000", "1.2.3"])
def test_what_is_no_clear_number_is_refused(text):
    with pytest.raises(WorkbenchError):
        parse_grid_number(text)


def test_a_cell_changes_the_matrix_and_the_flip_point_and_is_undone(workspace, editor):
    assert "above 16.7" in editor.threshold_label.text()
    type_in_cell(editor.grid, 1, 0, "9")
    assert get_matrix_values(workspace) == [[0, 1], [9, 0]]
    assert "above 10\xa0%" in editor.threshold_label.text()
    workspace.undo()
    assert editor.numbers.index(1, 0).data() == "5"


def test_a_bad_cell_is_marked_in_place_and_loses_nothing_else(workspace, editor):
    type_in_cell(editor.grid, 1, 0, "<b>lots")
    type_in_cell(editor.grid, 0, 1, "2")
    cell = editor.numbers.index(1, 0)
    assert cell.data() == "<b>lots" and cell.data(Qt.ItemDataRole.BackgroundRole)
    assert '"<b>lots" is not a number' in editor.error_label.text()
    assert get_matrix_values(workspace) == [[0, 2], [5, 0]]
    type_in_cell(editor.grid, 1, 0, "5")
    assert not editor.error_label.isVisible()


def test_copy_and_paste_with_a_spreadsheet(workspace, editor):
    click_cell(editor.grid, 1, 1)
    paste_text(editor.grid, "1\t2\r\n30\t4\r\n")
    assert get_matrix_values(workspace) == [[1, 2], [30, 4]]
    paste_text(editor.grid, "\tbad\tgood\nbad\t0\t7\ngood\t3\t0\n")
    assert get_matrix_values(workspace) == [[0, 3], [7, 0]]
    editor.grid.selectAll()
    QTest.keySequence(editor.grid, QKeySequence.StandardKey.Copy)
    assert QApplication.clipboard().text() == "0\t3\n7\t0"
    editor.copy_all()
    assert QApplication.clipboard().text() == "actual\tgood\tbad\ngood\t0\t3\nbad\t7\t0"
    paste_text(editor.grid, "1\t2\t3")
    assert "do not fit" in editor.error_label.text()
    assert get_matrix_values(workspace) == [[0, 3], [7, 0]]


@pytest.mark.parametrize("suffix", [".csv", ".cost", ".costs"])
def test_matrix_files(workspace, editor, answers, tmp_path, suffix):
    answers.paths.extend([tmp_path / f"matrix{suffix}"] * 2)
    editor.save_file()
    wait_until_idle(workspace)
    type_in_cell(editor.grid, 1, 0, "8")
    editor.open_file()
    assert get_matrix_values(workspace) == [[0, 1], [5, 0]]


def test_costs_change_sign_as_benefits_but_cash_flows_typed_ahead_stay(workspace, editor):
    click_widget(editor.benefits)
    assert (get_matrix_values(workspace), workspace.experiment.config.cost_matrix.benefits) == (
        [[0, -1], [-5, 0]],
        True,
    )
    workspace.undo()
    assert editor.costs.isChecked() and editor.note_label.isVisible()
    paste_text(editor.grid, "1\t0\n-5\t0")
    assert "Are these benefits?" in editor.warning.text()
    click_widget(editor.benefits)
    assert get_matrix_values(workspace) == [[1, 0], [-5, 0]]
    assert not editor.warning.isVisible() and not editor.note_label.isVisible()


def test_many_classes_and_a_decision_that_is_never_best(workspace, editor):
    open_frame(workspace, pd.DataFrame({"x": range(60), "y": [f"c{n % 30:02}" for n in range(60)]}))
    assert editor.numbers.values.shape == (30, 30)
    type_in_cell(editor.grid, 29, 29, "2")
    wait_until_idle(workspace)
    assert editor.warning.text().startswith('"c29" can never')


def test_the_grid_makes_room_for_longer_class_names(workspace, editor):
    for classes in (["1", "2"], ["granted", "refused"]):
        open_frame(workspace, pd.DataFrame({"x": [1, 2], "y": classes}))
    assert editor.grid.verticalHeader().width() > editor.fontMetrics().horizontalAdvance("granted") + 12


def test_costs_of_measuring_columns(workspace, editor, qtbot):
    qtbot.addWidget(costs := FeatureCostsEditor(workspace))
    costs.show()
    type_in_cell(costs.grid, 1, 0, "12.5")
    type_in_cell(costs.grid, 2, 0, "-1")
    assert workspace.experiment.config.column_costs == {"duration": 12.5}
    assert "less than 0" in costs.error_label.text()


def make_mailing_frame(rates):
    rng = np.random.default_rng(0)
    recent = rng.random(4000) < 0.2
    replied = rng.random(4000) < np.where(recent, *rates)
    return pd.DataFrame({"recent": np.where(recent, "y", "n"), "replied": np.where(replied, "yes", "no")})


def test_a_rare_class_is_ranked_and_gets_no_costs(workspace):
    workspace.live = True
    open_frame(workspace, make_mailing_frame((0.1, 0.01)), settings=Settings())
    assert (workspace.run.goal, workspace.run.positive_class) == ("rank", "yes")
    assert workspace.experiment.config.cost_matrix is None and workspace.run.model.n_leaves == 2
