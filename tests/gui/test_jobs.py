import sys
import threading
import time

from tests.support.gui import wait_until_idle
from workbench.base.errors import WorkbenchError


def run_until_cancelled(progress):
    while True:
        progress.report(0.7, "Testing, fold 7 of 10")
        time.sleep(0.001)


def test_a_superseded_job_delivers_nothing_even_if_it_finished(workspace):
    results = []
    workspace.start_job("a", lambda _: "old", results.append)
    workspace.jobs.wait(5)
    workspace.start_job("a", lambda _: "new", results.append)
    wait_until_idle(workspace)
    assert results == ["new"]


def test_imports_on_worker_threads_are_not_inspected_by_pyside(workspace, tmp_path, monkeypatch):
    (tmp_path / "probed_module.py").write_text("names = []\n__getattr__ = names.append\n")
    monkeypatch.syspath_prepend(tmp_path)
    results = []
    workspace.start_job("import", lambda _: __import__("probed_module").names, results.append)
    wait_until_idle(workspace)
    assert "__wrapped__" not in results[0]


def test_partial_results_arrive_in_order_on_the_windows_thread(workspace):
    seen = []

    def record_event(value):
        seen.append((value, threading.current_thread() is threading.main_thread()))

    workspace.start_job("a", lambda _: iter([1, 2]), record_event, on_partial_result=record_event)
    wait_until_idle(workspace)
    assert seen == [(1, True), (2, True), (2, True)]


def test_the_status_bar_shows_progress_and_stop_ends_the_work(window, workspace, qtbot):
    workspace.start_job("a", run_until_cancelled, sys.exit, "Running")
    qtbot.waitUntil(lambda: window.status.progress.activity.text() == "Testing, fold 7 of 10…")
    assert window.status.progress.bar.value() == 700
    window.status.progress.stop_button.click()
    assert not workspace.is_busy and workspace.jobs.wait(5)
    assert not window.status.progress.bar.isVisible()


def test_closing_ends_the_work(window, workspace):
    workspace.start_job("a", run_until_cancelled, sys.exit, "Running")
    assert window.close()
    assert workspace.jobs.wait(5)


def test_bad_input_is_shown_as_it_is(window, workspace):
    def run_job(_):
        raise WorkbenchError("No class <=50K & <b>more")

    workspace.start_job("a", run_job, sys.exit)
    wait_until_idle(workspace)
    assert window.messages.error.label.text() == "No class <=50K & <b>more"
