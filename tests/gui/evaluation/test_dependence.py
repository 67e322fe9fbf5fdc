"""The automatic groups and time order in the window."""

import numpy as np
from PySide6.QtCore import Qt

from tests.support.dependent_tables import generate_grouped, generate_independent, generate_time_ordered
from tests.support.gui import choose_menu_item, open_frame, wait_until_idle
from workbench.gui.data.columns_page import ROLE
from workbench.gui.summary.panel import SummaryPanel


def open_generated(workspace, generator):
    frame = generator(np.random.default_rng(1), 600, False)[0]
    open_frame(workspace, frame)
    return frame


def select_method(tab, text):
    tab.plan.method.setCurrentIndex(tab.plan.method.findText(text))
    tab.plan.method.activated.emit(tab.plan.method.currentIndex())
    wait_until_idle(tab.workspace)


def test_the_headline_states_the_choice_and_changes_it(window, workspace):
    open_generated(workspace, generate_independent)
    panel = window.findChild(SummaryPanel)
    assert not panel.dependence.isVisible()
    open_generated(workspace, generate_grouped)
    assert panel.dependence.isVisible() and panel.dependence.text().strip() == "Grouped by patient_id"
    assert "that identifier repeats" in panel.notes.toolTip() and not workspace.run.evaluation.beats_baseline
    data_tab = window.open_tab("Data")
    wait_until_idle(workspace)
    assert data_tab.columns.model.index(0, ROLE).data() == "Group"
    choose_menu_item(panel.dependence, "Treat rows as independent")
    wait_until_idle(workspace)
    assert panel.dependence.text().strip() == "Independent rows" and workspace.run.evaluation.beats_baseline
    select_method(window.open_tab("Evaluation"), "Hold-out")
    assert workspace.run.evaluation.scheme.group is None
    choose_menu_item(panel.dependence, "Choose automatically")
    wait_until_idle(workspace)
    assert workspace.run.evaluation.scheme.group == "patient_id"


def test_periods_and_the_test_from_a_date(window, workspace, qtbot):
    frame = open_generated(workspace, generate_time_ordered)
    tab = window.open_tab("Evaluation")
    wait_until_idle(workspace)
    tab.views.buttons["By period"].click()
    wait_until_idle(workspace)
    assert tab.plan.method.currentText() == "Later periods" and tab.views.current == "By period"
    select_method(tab, "Rows from a date")
    assert tab.plan.test_start.text() == "2022-01-18"
    for typed_text in ("2022-01-22", "soon"):
        tab.plan.test_start.selectAll()
        qtbot.keyClicks(tab.plan.test_start, typed_text)
        qtbot.keyClick(tab.plan.test_start, Qt.Key.Key_Return)
        wait_until_idle(workspace)
        assert tab.plan.test_start.text() == "2022-01-22"
        assert workspace.run.evaluation.confusion.sum() == (frame.date >= "2022-01-22").sum()
    choose_menu_item(tab.plan.dependence, "Time order", "None")
    wait_until_idle(workspace)
    assert tab.plan.method.currentText() == "Cross-validation" and tab.views.current == "Summary"
    assert not tab.views.buttons["By period"].isVisible()


def test_an_empty_column_of_a_test_table_can_be_allowed(window, workspace, answers, tmp_path):
    frame = open_generated(workspace, generate_independent)
    frame[:30].assign(a=None).to_csv(tmp_path / "test.csv", index=False)
    answers.paths.append(tmp_path / "test.csv")
    select_method(window.open_tab("Evaluation"), "Test table…")
    panel = window.findChild(SummaryPanel)
    assert "empty in all 30 rows" in panel.summary_label.text() and panel.allow_empty_button.isVisible()
    panel.allow_empty_button.click()
    wait_until_idle(workspace)
    assert workspace.run.evaluation.confusion.sum() == 30 and not panel.allow_empty_button.isVisible()
