"""The gains table, its budget and its names, through the main window."""

import pandas as pd
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication, QLineEdit

from tests.support.frames import make_churn_frame
from tests.support.gui import open_frame, open_sample, wait_until_idle
from workbench.evaluation.results import Metric
from workbench.formats.experiment_file import load_experiment, save_experiment
from workbench.gui.rules.table import NUMBER, ROWS, RULE
from workbench.learning.settings import Settings
from workbench.model.segments import find_segment_names


@pytest.fixture
def tab(window, workspace):
    open_frame(workspace, make_churn_frame(1200).drop(columns="customer_id"), settings=Settings())
    tab = window.open_tab("Rules")
    wait_until_idle(workspace)
    return tab


def get_column_texts(tab, column):
    return [tab.table.rules.index(row, column).data() for row in range(tab.table.rules.n_rows)]


def count_marked_rows(tab):
    cells = zip(get_column_texts(tab, NUMBER), get_column_texts(tab, ROWS), strict=True)
    return sum(int(rows) for number, rows in cells if number.startswith("✓"))


def test_a_ranking_run_leads_with_its_gain_and_lists_leaves_by_rate(tab, window, workspace):
    captions = [view.caption.text() for view in window.main_layout.summary_panel.metric_views[:2]]
    assert captions == ["Gain, top 10 %", "AUC"]
    rates = [float(text.split()[0]) for text in get_column_texts(tab, ROWS + 1)]
    assert len(rates) > 3 and rates == sorted(rates, reverse=True)
    assert "Held-out\ngain" in tab.table.rules.titles and "training rows" in tab.summary.text()
    tab.table.setCurrentIndex(tab.table.rules.index(0, RULE))
    assert str(workspace.run.model.leaf_numbers[workspace.selected_node]) == get_column_texts(tab, NUMBER)[0]
    assert not window.main_layout.inspector.isVisible()
    tab.gains.click()
    wait_until_idle(workspace)
    assert "Accuracy" in tab.table.rules.titles and window.main_layout.inspector.isVisible()


def test_a_typed_budget_gives_rows_a_file_and_a_query(tab, workspace, qtbot, answers, tmp_path):
    panel = tab.budget_panel
    assert not panel.show_rows.isEnabled()
    panel.budget.selectAll()
    qtbot.keyClicks(panel.budget, "25\r")
    assert workspace.experiment.segment_budget == 0.25
    row_count = count_marked_rows(tab)
    assert row_count == pytest.approx(300, abs=100) and f"{row_count} rows" in panel.summary.text()
    answers.paths.extend([tmp_path / "rows.csv", tmp_path / "gains.csv"])
    for action in (panel.save_rows, panel.save_table, panel.copy_sql["sqlite"]):
        action.trigger()
    wait_until_idle(workspace)
    gains = pd.read_csv(tmp_path / "gains.csv")
    rows, selected = pd.read_csv(tmp_path / "rows.csv"), gains[gains.selected]
    assert len(rows) == row_count and rows.iloc[:, -2].is_monotonic_decreasing
    assert rows.leaf.value_counts().to_dict() == dict(zip(selected.leaf, selected.rows, strict=True))
    assert f"Leaf {gains.leaf[0]}:" in QApplication.clipboard().text()
    with qtbot.waitSignal(workspace.rows_requested) as blocker:
        panel.show_rows.click()
    assert len(blocker.args[0]) == row_count


def test_dragging_across_the_chart_sets_the_budget_in_one_undo_step(tab, workspace, qtbot):
    canvas = tab.budget_panel.canvas
    area = canvas.get_plot_area()
    start, end = (QPoint(round(area.left() + x * area.width()), round(area.center().y())) for x in (0.1, 0.4))
    qtbot.mousePress(canvas, Qt.MouseButton.LeftButton, pos=start)
    qtbot.mouseMove(canvas, end)
    assert count_marked_rows(tab) > 300 and workspace.experiment.segment_budget is None
    qtbot.mouseRelease(canvas, Qt.MouseButton.LeftButton, pos=end)
    assert (workspace.experiment.segment_budget, tab.budget_panel.budget.value()) == (0.4, 40)
    workspace.undo()
    assert (workspace.experiment.segment_budget, count_marked_rows(tab)) == (None, 0)


def test_a_chosen_column_is_totalled(tab, workspace, qtbot):
    qtbot.keyClicks(tab.total, "charges")
    wait_until_idle(workspace)
    totals = [float(text.replace(",", "")) for text in get_column_texts(tab, len(tab.table.rules.titles) - 1)]
    assert sum(totals) == pytest.approx(make_churn_frame(1200).charges.sum(), abs=len(totals))


@pytest.mark.parametrize("with_rows", [True, False])
def test_names_and_the_budget_are_saved(tab, workspace, qtbot, tmp_path, with_rows):
    tab.table.setCurrentIndex(tab.table.rules.index(0, RULE))
    qtbot.keyClick(tab.table, Qt.Key.Key_F2)
    qtbot.keyClicks(tab.table.findChild(QLineEdit), "Flight risk\r")
    tab.budget_panel.budget.setValue(10)
    expected_cells = get_column_texts(tab, ROWS + 1)
    save_experiment(workspace.experiment, tmp_path / "saved.workbench", with_rows)
    experiment = load_experiment(tmp_path / "saved.workbench")
    assert list(find_segment_names(experiment.run.model, experiment.run.named_segments).values()) == [
        "Flight risk"
    ]
    workspace.open_experiment(experiment)
    wait_until_idle(workspace)
    assert get_column_texts(tab, RULE)[0].startswith("Flight risk:\n")
    assert (tab.budget_panel.budget.value(), get_column_texts(tab, ROWS + 1)) == (10, expected_cells)


def test_compare_can_judge_a_deciding_method_by_auc(window, workspace):
    open_sample(workspace, "credit-g", "c45")
    tab = window.open_tab("Compare")
    wait_until_idle(workspace)
    tab.menus["pruning"].none_button.click()
    tab.by_auc.click()
    tab.start_button.click()
    wait_until_idle(workspace)
    assert workspace.experiment.comparison.runs[0].evaluation.measure is Metric.AUC


def test_the_tree_shows_rates_and_names_until_another_colouring_is_chosen(tab, window, workspace, qtbot):
    tree_tab = window.open_tab("Tree")
    wait_until_idle(workspace)
    window.open_tab("Rules")
    tab.table.rules.setData(tab.table.rules.index(0, RULE), "Flight risk")
    top_rate = get_column_texts(tab, ROWS + 1)[0].split("\n")[0]
    window.open_tab("Tree")
    wait_until_idle(workspace)
    tree_tab.controls.expand_all.trigger()
    texts = [(text.annotation, text.band_text) for text in tree_tab.explorer.drawing.node_texts]
    assert ("Flight risk", f"{top_rate} yes") in texts
    qtbot.keyClick(tree_tab.controls.colour, Qt.Key.Key_Home)
    workspace.edit_config("Limit the leaves", settings=Settings("auto", {"max_leaves": 4}))
    wait_until_idle(workspace)
    assert workspace.run.model.n_leaves <= 4 and tree_tab.explorer.drawing.style.rate_class is None
