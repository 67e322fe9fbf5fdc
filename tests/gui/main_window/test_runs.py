from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from tests.support.gui import open_frame, open_sample, wait_until_idle
from tests.support.input_events import (
    choose_option,
    click_cell,
    click_tab,
    click_tool,
    click_widget,
    get_summary_metrics,
    select_combo_item,
)
from workbench.evaluation.validation_plan import ValidationPlan
from workbench.experiment import session
from workbench.formats.writers import write_table
from workbench.gui.runs.model import COLUMN_TITLES, DELETE, NAME
from workbench.gui.tree.canvas import TreeCanvas
from workbench.learning.options import get_all_options
from workbench.learning.settings import Settings
from workbench.table.column import Role


@pytest.fixture
def credit(window, workspace):
    open_sample(workspace, "credit-g")
    return window


def test_live_reruns_and_undo_finds_the_kept_run(credit, workspace):
    first = get_summary_metrics(credit)
    assert first['Always "bad"'] == "0.70"
    choose_option(credit, "pruning", "mdl")
    wait_until_idle(workspace)
    assert workspace.run.number == 2 and not workspace.is_stale and get_summary_metrics(credit) != first
    click_tool(credit, "undo")
    assert (workspace.run.number, len(workspace.experiment.runs), get_summary_metrics(credit)) == (
        1,
        2,
        first,
    )
    assert credit.main_layout.setup.options.fields["pruning"].widget.currentData() == "error-based"


def test_without_live_results_look_stale_until_run(credit, workspace):
    panel = credit.main_layout.summary_panel
    click_widget(credit.commands.live)
    choose_option(credit, "missing", "drop")
    wait_until_idle(workspace)
    assert panel.summary_label.text().startswith("Out of date") and not panel.metric_views[0].isEnabled()
    click_widget(panel.run_button)
    wait_until_idle(workspace)
    assert workspace.run.config.settings["missing"] == "drop" and panel.metric_views[0].isEnabled()


def test_run_takes_a_cell_that_is_still_being_typed(credit, workspace, qtbot):
    with qtbot.waitActive(credit):
        credit.activateWindow()
    grid = credit.main_layout.setup.matrix.grid
    click_cell(grid, 1, 0)
    QTest.keyClicks(grid, "3")
    click_tool(credit, "run")
    assert workspace.run.config.cost_matrix.values == ((0, 1), (3, 0)) and len(workspace.experiment.runs) == 2


def test_runs_are_restored_named_and_deleted(credit, workspace):
    choose_option(credit, "preset", "id3")
    wait_until_idle(workspace)
    runs = credit.main_layout.runs
    click_cell(runs.list, 1, NAME)
    assert workspace.run.number == 1 and workspace.experiment.config.settings == Settings("c45")
    runs.list.actions()[1].trigger()
    editor = runs.list.indexWidget(runs.model.index(1, NAME))
    QTest.keyClicks(editor, "R&D <b>")
    QTest.keyClick(editor, Qt.Key.Key_Return)
    wait_until_idle(workspace)
    assert runs.model.index(1, NAME).data() == workspace.run.name == "R&D <b>"
    click_cell(runs.list, 0, DELETE)
    assert [run.number for run in workspace.experiment.runs] == [1]
    workspace.undo()
    assert [run.number for run in workspace.experiment.runs] == [1, 2] and workspace.run.number == 1


def test_runs_are_named_by_the_recipe_steps_that_changed(credit, workspace):
    base = workspace.experiment.config.recipe
    without_age = base.with_role("age", Role.IGNORED)
    for recipe in (
        without_age,
        without_age.with_role("job", Role.IGNORED),
        base.with_role("job", Role.IGNORED),
    ):
        workspace.edit_config("Edit the recipe", recipe=recipe)
        wait_until_idle(workspace)
    model = credit.main_layout.runs.model
    assert [model.index(row, NAME).data() for row in range(4)] == [
        'C4.5 · removed: ignore "age" · ignore "job"',
        'C4.5 · ignore "job" · ignore "age"',
        'C4.5 · ignore "age"',
        "C4.5",
    ]


def test_the_mac_delete_key_prunes_and_deletes_runs(monkeypatch, request, workspace, qtbot):
    monkeypatch.setattr("workbench.gui.widgets.keys.sys", SimpleNamespace(platform="darwin"))
    window = request.getfixturevalue("credit")
    with qtbot.waitActive(window):
        window.activateWindow()
    canvas = click_tab(window, "Tree").findChild(TreeCanvas)
    workspace.select_node(0)
    canvas.setFocus()
    QTest.keyClick(canvas, Qt.Key.Key_Backspace)
    wait_until_idle(workspace)
    assert workspace.run.model.n_leaves == 1
    window.main_layout.runs.list.setFocus()
    QTest.keyClick(window.main_layout.runs.list, Qt.Key.Key_Backspace)
    assert not workspace.experiment.runs


def test_an_edited_tree_shows_only_training_figures(credit, workspace):
    before = get_summary_metrics(credit)
    workspace.update_run(1, "Edit the tree", edited_tree=workspace.run.fit_result.unpruned_tree)
    assert get_summary_metrics(credit)["Cost per case"] == "–"
    wait_until_idle(workspace)
    assert "Cost per case" not in get_summary_metrics(credit)
    assert float(get_summary_metrics(credit)["Training cost"]) < float(before["Cost per case"])
    assert credit.main_layout.runs.model.index(0, COLUMN_TITLES.index("Accuracy")).data() == "edited by hand"
    workspace.undo()
    assert get_summary_metrics(credit) == before


def prune_first_branch(window):
    tab = click_tab(window, "Tree")
    window.workspace.select_node(int(np.flatnonzero(window.workspace.run.model.nodes.n_children)[1]))
    tab.node_actions.prune.trigger()
    wait_until_idle(window.workspace)
    assert window.workspace.run.edited_tree
    return window.workspace.run.edited_tree


def choose_validation_method(window, label):
    select_combo_item(click_tab(window, "Evaluation").plan.method, label)
    wait_until_idle(window.workspace)


@pytest.mark.parametrize("testing", ["Cross-validation", "Hold-out"])
def test_edits_follow_to_a_test_table(credit, workspace, answers, tmp_path, testing):
    # The test table is cut from the training rows.
    workspace.edit_config("Keep copies", validation_plan=ValidationPlan(detect_groups=False))
    choose_validation_method(credit, testing)
    edited = prune_first_branch(credit)
    write_table(tmp_path / "new.csv", workspace.table, np.arange(200))
    answers.paths.append(tmp_path / "new.csv")
    choose_validation_method(credit, "Test table…")
    transferred_tree = workspace.run.edited_tree
    assert workspace.run.config.validation_plan.test and transferred_tree.total_weights[0] == pytest.approx(
        1000
    )
    assert np.array_equal(
        *(tree.nodes.column[tree.nodes.n_children > 0] for tree in (transferred_tree, edited))
    )
    dataset, rows = workspace.dataset, np.arange(200, dtype=np.int32)
    costs = np.array([[0, 1], [5, 0]])[
        dataset.labels[rows], transferred_tree.predict(dataset.features, rows).decisions
    ]
    assert float(get_summary_metrics(credit)["Cost per case"]) == pytest.approx(costs.mean(), abs=0.0051)


def test_edits_are_never_tested_on_rows_that_were_in_sight(credit, workspace):
    edited = prune_first_branch(credit)
    choose_validation_method(credit, "Hold-out")
    assert workspace.run.edited_tree is None and workspace.experiment.runs[0].edited_tree is edited


def test_a_field_with_the_focus_leaves_undo_to_the_window(credit, workspace, qtbot):
    with qtbot.waitActive(credit):
        credit.activateWindow()
    limit = credit.main_layout.setup.options.fields["max_leaves"].widget
    limit.setFocus()
    wait_until_idle(workspace)
    QTest.keyClicks(limit, "4\r")
    wait_until_idle(workspace)
    assert workspace.run.model.n_leaves <= 4
    QTest.keyClick(limit, Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    assert workspace.run.number == 1 and limit.text() == "No limit"


def test_the_form_has_every_option_and_shows_those_in_force(credit, workspace):
    form = credit.main_layout.setup.options
    click_widget(form.more.button)
    assert form.fields.keys() == {"preset", *get_all_options()}
    for pruning in get_all_options()["pruning"].choices:
        workspace.live = False
        choose_option(credit, "pruning", pruning.key)
        displayed = {key for key, field in form.fields.items() if field.widget.isVisible()}
        assert displayed == workspace.experiment.config.settings.to_dict().keys()


def test_a_limit_outlasts_a_change_of_method_and_can_be_lifted(credit, workspace):
    box = credit.main_layout.setup.options.fields["max_leaves"].widget
    assert box.text() == "No limit"
    box.setValue(8)
    choose_option(credit, "preset", "id3")
    wait_until_idle(workspace)
    assert workspace.run.config.settings == Settings("id3", {"max_leaves": 8})
    box.setValue(box.minimum())
    assert workspace.experiment.config.settings == Settings("id3")


@pytest.mark.parametrize(
    "small_cells", [session.MAX_SYNCHRONOUS_CELLS, 0], ids=["at once", "in the background"]
)
def test_another_target_drops_the_matrix_and_undo_brings_it_back(credit, workspace, monkeypatch, small_cells):
    monkeypatch.setattr(session, "MAX_SYNCHRONOUS_CELLS", small_cells)
    monkeypatch.setattr(session, "MAX_AUTO_RUN_SECONDS", 1e9)
    select_combo_item(credit.main_layout.setup.table.target, "housing")
    assert workspace.is_preparing == (small_cells == 0)
    wait_until_idle(workspace)
    assert workspace.run.model.schema.target == "housing" and not workspace.is_stale
    assert credit.main_layout.setup.matrix.numbers.values.tolist() == (1 - np.eye(3)).tolist()
    click_tool(credit, "undo")
    assert workspace.run.number == 1 and workspace.run_dataset.schema.target == "class"
    assert credit.main_layout.setup.matrix.numbers.values.tolist() == [[0, 1], [5, 0]]


def test_continuous_target_selects_regression(credit, workspace):
    table = credit.main_layout.setup.table
    select_combo_item(table.target, "credit_amount")
    wait_until_idle(workspace)
    assert workspace.dataset.schema.is_regression and table.task.currentText() == "A number"
    assert workspace.experiment.config.settings.preset == "auto"


def test_a_large_table_waits_on_the_data_tab(window, workspace, monkeypatch):
    monkeypatch.setattr(session, "MAX_SYNCHRONOUS_CELLS", 0)
    monkeypatch.setattr(session, "MAX_AUTO_RUN_CELLS", 0)
    open_sample(workspace, "iris")
    assert workspace.run is None and window.main_layout.current_tab == "Data"
    click_tool(window, "run")
    assert workspace.run.evaluation and window.main_layout.current_tab == "Tree"


def test_a_tree_that_cannot_be_tested_is_kept_with_the_reason(window, workspace):
    open_frame(workspace, pd.DataFrame({"x": [1.0], "y": ["a"]}))
    assert workspace.run.model.n_leaves == 1 and workspace.run.evaluation is None
    assert window.main_layout.summary_panel.summary_label.text() == workspace.run_failure != ""
