from PySide6.QtCore import Qt

from tests.support.gui import open_frame, wait_until_idle
from tests.support.lending import THREE_DECISIONS, generate_loans
from workbench.gui.curves.tab import CurvesTab
from workbench.learning.settings import Settings
from workbench.objective.cost_matrix import CostMatrix

FRAME = generate_loans(300, log_odds=-1.0)[0]
SETTINGS = Settings("id3", {"max_depth": 2})


def test_the_costs_view_follows_the_matrix_the_cell_and_the_range(workspace, qtbot):
    qtbot.addWidget(tab := CurvesTab(workspace))
    tab.show()
    view, controls, button = tab.result_view, tab.costs, tab.views.buttons["Costs"]

    def get_plotted_range(key):
        wait_until_idle(workspace)
        return view.canvas.chart.records[0][key], view.canvas.chart.records[-1][key]

    open_frame(workspace, FRAME, settings=SETTINGS, cost_matrix=CostMatrix(("good", "bad"), ((0, 1), (5, 0))))
    button.click()
    assert get_plotted_range("cell value") == (0, 10)
    assert view.sentence.text().startswith('The cost of actual "bad", decided "good" is 5.')
    qtbot.keyClicks(controls.high_field, "40\r")
    assert get_plotted_range("cell value") == (0, 40)
    qtbot.keyClicks(controls.low_field, "50\r")
    assert get_plotted_range("cell value") == (0, 10)
    assert "smaller first" in view.note_label.text()
    qtbot.keyClick(controls.cell_box, Qt.Key.Key_Down)
    assert get_plotted_range("cell value") == (0, 2)

    open_frame(workspace, FRAME, settings=SETTINGS, cost_matrix=THREE_DECISIONS)
    button.click()
    assert get_plotted_range("multiplier") == (0, 2)
    assert controls.cell_box.count() == 6

    workspace.edit_config("Remove the matrix", cost_matrix=None)
    wait_until_idle(workspace)
    assert not button.isVisible() and not controls.isVisible()
    assert tab.views.current == "Learning curve"
