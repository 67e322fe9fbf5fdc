import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication, QDialog, QTableView

from tests.support.evaluation_data import TWO_CLASS_COSTS, make_signal_frame
from tests.support.gui import choose_menu_item, open_frame, open_sample, wait_until_idle
from tests.support.input_events import get_summary_metrics
from tests.support.table_files import read_sheet_rows
from workbench.evaluation.results import NOT_TESTED
from workbench.evaluation.validation_plan import ValidationMethod, ValidationPlan
from workbench.formats.experiment_file import load_experiment, save_experiment
from workbench.gui.runs.model import NAME
from workbench.gui.summary.panel import SummaryPanel
from workbench.learning.settings import Settings
from workbench.model.formatting import format_model

LEFT = Qt.MouseButton.LeftButton


@pytest.fixture
def show(window, workspace):
    """Opens a table, and gives a function that shows a tab's view once it is drawn."""
    open_frame(workspace, make_signal_frame(), settings=Settings("c45"), cost_matrix=TWO_CLASS_COSTS)

    def show_tab(name, view=None):
        tab = window.open_tab(name)
        if view:
            tab.views.buttons[view].click()
        for _ in range(3):
            wait_until_idle(workspace)
        return tab

    return show_tab


def select_combo_item(combo, text):
    combo.setCurrentIndex(combo.findText(text))
    combo.activated.emit(combo.currentIndex())
    combo.textActivated.emit(text)


def click_cell(qtbot, table, row, column):
    qtbot.mouseClick(table.viewport(), LEFT, pos=table.visualRect(table.model().index(row, column)).center())


def get_column_texts(table, column):
    return [table.model().index(row, column).data() for row in range(table.model().rowCount())]


def test_every_view_has_a_sentence_and_exports_its_numbers(show, workspace, answers, tmp_path):
    for view in show("Evaluation").views.buttons:
        answer = show("Evaluation", view).result_view
        assert answer.sentence.text().endswith(".")
        tables = [element for element in answer.findChildren(QTableView) if element.isVisible()]
        assert tables if view in ("Confusion", "Folds", "By group") else answer.canvas.rendered.hover_points
        answers.paths.append(tmp_path / f"{view}.csv")
        answer.export_button.click()
    wait_until_idle(workspace)
    assert not workspace.errors
    assert pd.read_csv(tmp_path / "Summary.csv")["cost"][0] == pytest.approx(
        workspace.run.evaluation.primary_estimate.mean
    )
    assert pd.read_csv(tmp_path / "Importance.csv")["column"][0] == "main"


@pytest.mark.parametrize("name", ["Evaluation", "Curves", "Compare"])
def test_every_view_exports_the_same_numbers_in_each_format(show, workspace, answers, tmp_path, name):
    workspace.edit_config("Method", settings=Settings("cart"))
    if name == "Compare":
        show(name).start_button.click()
    for view in show(name).views.buttons:
        paths = [tmp_path / f"{view}.{suffix}" for suffix in ("csv", "xlsx", "parquet")]
        answers.paths.extend(paths)
        for _ in paths:
            show(name, view).result_view.export_button.click()
        wait_until_idle(workspace)
        numbers = pd.read_parquet(paths[2]).select_dtypes("number")
        assert numbers.size, view
        names, *rows = read_sheet_rows(paths[1])
        for frame in (pd.read_csv(paths[0]), pd.DataFrame(rows, columns=names).replace("", np.nan)):
            np.testing.assert_allclose(frame[numbers.columns].astype(float), numbers, err_msg=view)


def test_the_class_of_a_ranking_can_be_chosen(show):
    tab = show("Evaluation", "Gain")
    assert '"yes"' in tab.result_view.sentence.text()
    select_combo_item(tab.label, "no")
    assert '"no"' in tab.result_view.sentence.text()


def test_a_confusion_cell_opens_its_rows(show, workspace, qtbot):
    opened = []
    workspace.rows_requested.connect(lambda rows, title: opened.append((rows, title)))
    table = show("Evaluation", "Confusion").confusion
    click_cell(qtbot, table, 1, 0)
    wait_until_idle(workspace)
    rows, title = opened[0]
    assert title == 'Actual "yes", predicted "no"' and set(make_signal_frame().y[rows]) == {"yes"}
    assert str(len(rows)) == get_column_texts(table, 0)[1]


def test_the_plan_reruns_and_can_be_undone(show, workspace):
    plan = show("Evaluation").plan
    plan.folds.setValue(4)
    plan.repeats.setValue(2)
    wait_until_idle(workspace)
    assert workspace.run.evaluation.method == "2 × 4-fold cross-validation"
    select_combo_item(plan.method, "Hold-out")
    wait_until_idle(workspace)
    assert workspace.run.evaluation.confusion.sum() == 90 and not plan.folds.isVisible()
    workspace.undo()
    assert (plan.method.currentText(), plan.folds.value()) == ("Cross-validation", 4)
    choose_menu_item(plan.dependence, "Group by", "second")
    wait_until_idle(workspace)
    assert workspace.run.evaluation.method == "leave-one-group-out cross-validation"


def test_a_column_that_was_tried_as_the_group_is_an_input_again(show, workspace):
    plan = show("Evaluation").plan
    for name in ("second", "second", "main", "None"):
        choose_menu_item(plan.dependence, "Group by", name)
        wait_until_idle(workspace)
    assert workspace.experiment.config.recipe.steps == ()


def test_nineteen_classes_fit_across_the_window(show, workspace):
    open_sample(workspace, "soybean")
    grid = show("Evaluation", "Confusion").confusion
    assert grid.model().columnCount() == 21 and grid.horizontalScrollBar().maximum() == 0


def test_a_chart_is_copied_in_the_shape_of_a_slide(show, workspace):
    show("Evaluation", "Gain").result_view.copy_button.click()
    wait_until_idle(workspace)
    assert QApplication.clipboard().image().size().toTuple() == (2400, 1350)
    QApplication.clipboard().clear()


def test_a_test_table_is_used_kept_and_its_rows_open(show, workspace, answers, qtbot, tmp_path):
    tab = show("Evaluation", "Confusion")
    answers.paths.append(None)
    select_combo_item(tab.plan.method, "Test table…")
    assert tab.plan.method.currentText() == "Cross-validation"
    make_signal_frame(70, seed=5).to_csv(tmp_path / "new.csv", index=False)
    answers.paths.append(tmp_path / "new.csv")
    select_combo_item(tab.plan.method, "Test table…")
    wait_until_idle(workspace)
    confusion = workspace.run.evaluation.confusion
    assert confusion.sum() == 70 and tab.plan.file.text() == "new.csv"
    click_cell(qtbot, tab.confusion, 1, 1)
    wait_until_idle(workspace)
    dialog = tab.findChild(QDialog)
    assert get_column_texts(dialog.findChild(QTableView), 4) == ["yes"] * int(confusion[1, 1])
    dialog.close()
    save_experiment(workspace.experiment, tmp_path / "x.workbench")
    assert load_experiment(tmp_path / "x.workbench").config == workspace.experiment.config


def test_a_wrong_fold_file_changes_nothing(show, workspace, answers, tmp_path):
    (tmp_path / "f.txt").write_text("0\n1\n")
    answers.paths.append(tmp_path / "f.txt")
    select_combo_item(show("Evaluation").plan.method, "Fold file…")
    wait_until_idle(workspace)
    assert (
        "2 fold numbers" in workspace.errors[0]
        and workspace.experiment.config.validation_plan.method is ValidationMethod.FOLDS
    )


def test_opening_curves_draws_the_learning_curve_and_runs_overlay(show, workspace, answers, qtbot, tmp_path):
    assert workspace.run.curve is None
    canvas = show("Curves").result_view.canvas
    assert workspace.run.curve.points[-1].test == workspace.run.evaluation.test
    qtbot.keyClick(canvas, Qt.Key.Key_Left)
    assert "95 %" in canvas.accessibleDescription()
    workspace.edit_config("Method", settings=Settings("id3"))
    show("Curves").overlay.boxes["1"].click()
    tab = show("Curves")
    assert {record["run"] for record in canvas.chart.records} == {"Run 1: C4.5", "Run 2: ID3"}
    select_combo_item(tab.measure, "Accuracy")
    assert show("Curves").result_view.canvas.rendered.figure.axes[0].get_ylabel() == "Accuracy"
    answers.paths.append(tmp_path / "curve.pdf")
    tab.result_view.export_button.click()
    wait_until_idle(workspace)
    assert (tmp_path / "curve.pdf").read_bytes().startswith(b"%PDF")


def test_a_stopped_curve_waits_to_be_started_again(show, window, workspace):
    tab = window.open_tab("Curves")
    workspace.stop_job()
    wait_until_idle(workspace)
    assert workspace.run.curve is None and "stopped" in tab.result_view.empty.label.text()
    tab.result_view.empty.button.click()
    assert show("Curves").result_view.canvas.rendered


def test_clicking_the_overfitting_curve_shows_that_tree(show, window, workspace, qtbot):
    canvas = show("Curves", "Overfitting curve").result_view.canvas
    qtbot.mouseClick(canvas, LEFT, pos=QPoint(*canvas.rendered.positions[0].astype(int)))
    wait_until_idle(workspace)
    assert workspace.run.model.n_leaves == 1 and window.main_layout.current_tab == "Tree"
    workspace.undo()
    assert workspace.run.edited_tree is None


def test_the_steps_of_pruning_show_both_terms_of_mdl(show, workspace):
    assert "no steps" in show("Curves", "Pruning steps").result_view.empty.label.text()
    workspace.edit_config("Method", settings=Settings("id3", {"pruning": "mdl"}))
    numbers = pd.DataFrame(show("Curves").result_view.canvas.chart.records)
    assert np.allclose(numbers["Total"], numbers["Tree"] + numbers["Mistakes"])
    assert numbers["leaves"][numbers["Total"].idxmin()] == workspace.run.model.n_leaves


def test_a_held_out_share_is_kept_from_the_tree_and_judges_its_edits(show, window, workspace):
    workspace.edit_config(
        "Test", validation_plan=ValidationPlan(ValidationMethod.HOLDOUT), settings=Settings("id3")
    )
    tab, run, dataset = show("Tree"), workspace.run, workspace.run_dataset
    held_out = np.flatnonzero(run.evaluation.decisions != NOT_TESTED).astype(np.int32)
    assert sorted([*held_out, *run.fit_result.rows]) == list(range(dataset.n_rows))
    assert np.array_equal(
        run.model.predict(dataset.features, held_out).decisions, run.evaluation.decisions[held_out]
    )
    runs = window.main_layout.runs
    assert (
        "30 % held out" in runs.model.index(0, NAME).data() and "10 folds" in runs.model.index(1, NAME).data()
    )
    tab.controls.test_rows.trigger()
    tab.node_actions.reset_to_root.trigger()
    wait_until_idle(workspace)
    assert tab.explorer.drawing.node_texts[0].rows == f"{len(held_out)} rows"
    right = np.mean(dataset.labels[held_out] == workspace.run.model.decisions[0])
    assert get_summary_metrics(window)["Accuracy"] == f"{right * 100:.1f} %"
    tab.node_actions.complete.trigger()
    wait_until_idle(workspace)
    assert format_model(workspace.run.edited_tree) == format_model(run.model)


def test_edited_tree_has_confusion_matrix_and_curves_on_held_out_rows(show, window, workspace):
    workspace.session.edit_config("Hold out", validation_plan=ValidationPlan(ValidationMethod.HOLDOUT))
    wait_until_idle(workspace)
    show("Tree").node_actions.reset_to_root.trigger()
    wait_until_idle(workspace)
    tab, run = show("Evaluation"), workspace.run
    confusion = run.model_evaluation.confusion
    assert confusion[:, run.model.decisions[0]].sum() == confusion.sum() == run.evaluation.confusion.sum()
    for view in ("Confusion", "ROC", "Gain", "Folds"):
        workspace.set_view_state("evaluation.view", view)
        tab.refresh()
        wait_until_idle(workspace)
    assert tab.confusion.model()._evaluation is run.edited_evaluation
    workspace.undo()
    assert workspace.run.model_evaluation is run.evaluation


def test_fixed_splits_are_cross_validated_on_request(show, window, workspace):
    tab, summary = show("Tree"), window.findChild(SummaryPanel)
    actions = tab.node_actions
    assert not summary.cross_validate_button.isVisible()
    for action in (actions.reset_to_root, actions.grow_level, actions.complete):
        action.trigger()
        wait_until_idle(workspace)
    assert "Training accuracy" in get_summary_metrics(window)
    summary.cross_validate_button.click()
    wait_until_idle(workspace)
    assert "Accuracy" in get_summary_metrics(window)
    assert "1 fixed split and the rest learned in each fold" in summary.notes.toolTip()
    actions.reset_to_root.trigger()
    wait_until_idle(workspace)
    assert workspace.run.model_evaluation is None


def test_no_tab_widens_the_window(show, window):
    for name in ("Evaluation", "Compare", "Data", "Rules"):
        show(name)
    assert window.minimumSizeHint().width() <= 1100


def test_names_keep_their_room_in_a_narrow_window(show, window, workspace):
    window.resize(980, 600)
    show("Tree")
    assert window.main_layout.runs.list.columnWidth(NAME) >= 120
    assert window.main_layout.inspector.get_panel().node_page.classes.columnWidth(0) >= 56


def test_all_and_none_tick_a_whole_menu(show):
    tab = show("Compare")
    tab.menus["pruning"].none_button.click()
    tab.menus["missing"].all_button.click()
    assert tab.start_button.text() == f"Compare {len(tab.menus['missing'].boxes)} methods"


def test_comparing_sorting_and_adopting(show, workspace, qtbot):
    tab = show("Compare")
    tab.menus["criterion"].boxes["gini"].click()
    assert tab.start_button.text() == "Compare 14 methods"
    tab.start_button.click()
    table, comparison = show("Compare").table, workspace.experiment.comparison
    assert len(comparison.runs) == 14 and "flattered" in tab.result_view.note_label.text()
    table.sortByColumn(4, Qt.SortOrder.DescendingOrder)
    assert np.all(np.diff([float(text) for text in get_column_texts(table, 4)]) <= 0)
    click_cell(qtbot, table, 0, 6)
    wait_until_idle(workspace)
    largest = max(comparison.runs, key=lambda run: run.evaluation.leaves)
    assert (
        workspace.run.evaluation.test == largest.evaluation.test and get_column_texts(table, 6)[0] == "In use"
    )
    tab.adopt_button.click()
    wait_until_idle(workspace)
    assert workspace.run.config.settings == comparison.suggested.settings
    assert not tab.result_view.banner.isVisible()
    workspace.edit_config("Costs", cost_matrix=None)
    assert "have changed" in tab.result_view.banner.label.text()
    tab.result_view.banner.button.click()
    assert not table.isVisible() and tab.result_view.empty.label.text() == "Comparing…"
    assert show("Compare").table.isVisible() and not tab.result_view.banner.isVisible()


@pytest.mark.parametrize("with_rows", [True, False])
def test_results_reopen_without_being_worked_out_again(show, workspace, tmp_path, with_rows):
    views = [("Curves", "Overfitting curve"), ("Curves", "Learning curve"), ("Evaluation", "Importance")]
    show("Compare").start_button.click()
    views.append(("Compare", "Intervals"))
    before = [show(*view).result_view.canvas.chart.records for view in views]
    save_experiment(workspace.experiment, tmp_path / "x.workbench", with_rows)
    workspace.open_experiment(load_experiment(tmp_path / "x.workbench"))
    assert [show(*view).result_view.canvas.chart.records for view in views] == before
    assert not workspace.modified and not show("Compare").result_view.banner.isVisible()
