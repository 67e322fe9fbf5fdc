"""Results that appear while their job runs, and the notice that Live has paused."""

import numpy as np
import pytest

from tests.support.evaluation_data import make_signal_frame
from tests.support.gui import open_frame, wait_until_idle
from workbench.experiment import session
from workbench.gui import jobs
from workbench.gui.summary.panel import SummaryPanel
from workbench.learning.settings import Settings


@pytest.fixture(autouse=True)
def _deliver_every_result(monkeypatch):
    monkeypatch.setattr(jobs, "PROVISIONAL_INTERVAL_SECONDS", 0)
    monkeypatch.setattr(session, "PARTIAL_RESULT_SECONDS", 0)


def test_headline_shows_the_mean_of_the_finished_folds(window, workspace):
    open_frame(workspace, make_signal_frame(), settings=Settings("id3"))
    panel, displayed = window.findChild(SummaryPanel), {}

    def record_headline():
        panel.refresh()
        if (view := panel.metric_views[0]).margin.text() == "provisional":
            displayed[panel.summary_label.text()] = view.value.text()

    workspace.busy_changed.connect(record_headline)
    workspace.edit_config("Method", settings=Settings("c45"))
    wait_until_idle(workspace)
    folds = workspace.run.evaluation.folds
    expected = np.average(folds.accuracy[:3], weights=folds.weight[:3])
    assert displayed["Provisional, from 3 of 10 folds…"] == f"{100 * expected:.1f} %"
    assert panel.metric_views[0].margin.text().startswith("±")


def test_learning_curve_is_drawn_point_by_point(window, workspace):
    open_frame(workspace, make_signal_frame(), settings=Settings("c45"))
    tab, displayed = window.open_tab("Curves"), []

    def record_chart():
        tab.refresh()
        if tab.result_view.sentence.text().startswith("Provisional"):
            displayed.append(tab.result_view.canvas.chart.records)

    workspace.busy_changed.connect(record_chart)
    for _ in range(3):
        wait_until_idle(workspace)
    final_records = tab.result_view.canvas.chart.records
    assert {1, 5, 9} <= set(map(len, displayed))
    assert all(records == final_records[: len(records)] for records in displayed)
    assert not tab.result_view.sentence.text().startswith("Provisional")


def test_summary_says_when_live_has_paused(window, workspace, monkeypatch):
    open_frame(workspace, make_signal_frame(), settings=Settings("c45"))
    monkeypatch.setattr(session, "MAX_SYNCHRONOUS_CELLS", 0)
    monkeypatch.setattr(session, "MAX_AUTO_RUN_SECONDS", 0)
    workspace.edit_config("Method", settings=Settings("id3"))
    wait_until_idle(workspace)
    label = window.findChild(SummaryPanel).summary_label
    assert "Live has paused" in label.text()
    workspace.set_live(False)
    wait_until_idle(workspace)
    assert label.text() == "Out of date: the settings have changed since run 1."
