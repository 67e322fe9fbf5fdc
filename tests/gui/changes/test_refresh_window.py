import pandas as pd
import pytest

from tests.support.gui import wait_until_idle
from tests.support.monthly_tables import TARGETS, make_loans, write_csv
from workbench.experiment.experiment import Experiment
from workbench.formats.experiment_file import load_experiment
from workbench.formats.readers import read_table
from workbench.gui.changes.dialog import ChangesDialog, StabilityDialog
from workbench.gui.charts.controls import SegmentedControl
from workbench.gui.main_window.lazy_pane import TABS
from workbench.gui.scoring.dialog import ScoringResultDialog
from workbench.gui.scoring.drift_page import DriftPage
from workbench.learning.settings import Settings

with_both_tasks = pytest.mark.parametrize("task", TARGETS)


def open_loans(workspace, directory, task="classification", max_leaves=3):
    source = read_table(write_csv(make_loans(500, 1, task), directory / "old.csv"))
    settings = Settings("cart", {"pruning": "none", "max_leaves": max_leaves})
    workspace.open_experiment(Experiment(source).with_config(settings=settings))
    wait_until_idle(workspace)


def trigger_command(window, key):
    assert window.commands[key].isEnabled()
    window.commands[key].trigger()
    wait_until_idle(window.workspace)


def replace_table(window, answers, frame, directory):
    answers.paths.append(write_csv(frame, directory / "new.csv"))
    trigger_command(window, "replace")


def get_state(workspace):
    experiment = workspace.experiment
    return experiment.source, experiment.config, experiment.runs, experiment.run, experiment.comparison


@with_both_tasks
def test_replacing_recommends_shows_the_changes_and_is_one_undo_step(
    window, workspace, answers, tmp_path, task
):
    open_loans(workspace, tmp_path, task)
    banner, initial_state = window.main_layout.summary_panel.refresh_banner, get_state(workspace)
    assert not banner.isVisible() and not window.commands["changes"].isEnabled()
    replace_table(window, answers, make_loans(400, 2, task, is_rule_changed=True), tmp_path)
    assert banner.label.text().startswith("Replace the old tree") and not banner.button.isVisible()
    assert (workspace.table.n_rows, workspace.run.number, workspace.modified) == (400, 2, True)
    banner.changes_button.click()
    wait_until_idle(workspace)
    dialog = window.findChild(ChangesDialog)
    old_root = "income" if task == "regression" else "region"
    assert [view.marks[0].text for view in dialog.tree_views] == ["now age", f"was {old_root}"]
    assert " of 400 rows " in dialog.summary_label.text()
    assert dialog.detail_label.text().endswith("2 removed, 2 added.")
    dialog.run_boxes[0].setCurrentIndex(1)
    wait_until_idle(workspace)
    assert dialog.detail_label.text() == "The trees have the same splits."
    assert "none of the 400 rows" in dialog.summary_label.text()
    workspace.start_run()
    wait_until_idle(workspace)
    refreshed_state = get_state(workspace)
    trigger_command(window, "undo")
    assert get_state(workspace) == initial_state
    assert not banner.isVisible() and not window.commands["undo"].isEnabled()
    trigger_command(window, "redo")
    assert get_state(workspace) == refreshed_state and len(workspace.experiment.runs) == 3


@with_both_tasks
def test_old_run_is_viewed_scored_and_saved_after_a_reload(window, workspace, answers, tmp_path, task):
    open_loans(workspace, tmp_path, task)
    old_run, banner = workspace.run, window.main_layout.summary_panel.refresh_banner
    write_csv(make_loans(300, 2, task), tmp_path / "old.csv")
    window.source_watcher.check()
    wait_until_idle(workspace)
    window.messages.prompt_banner.button.click()
    wait_until_idle(workspace)
    assert banner.label.text().startswith("Keep the old tree")
    banner.button.click()
    assert workspace.run.model is old_run.model and "earlier rows" in banner.label.text()
    workspace.select_node(0)
    for name in TABS:
        tab = window.open_tab(name)
        wait_until_idle(workspace)
        for button in (
            button for switch in tab.findChildren(SegmentedControl) for button in switch.buttons.values()
        ):
            button.click()
            wait_until_idle(workspace)
    # Nothing may be computed for the old run from the new rows.
    assert (workspace.run.curve, workspace.run.importance, workspace.run.size_curve) == (None, None, None)
    assert not window.commands["stability"].isEnabled()
    answers.paths += [tmp_path / "old.csv", tmp_path / "scored.csv", tmp_path / "saved.workbench"]
    trigger_command(window, "score")
    dialog = window.findChild(ScoringResultDialog)
    assert [dialog.tabs.tabText(index) for index in range(dialog.tabs.count())] == ["Rows", "By leaf"]
    assert not dialog.drift_label.isVisible()
    dialog.close()
    trigger_command(window, "save")
    saved = load_experiment(tmp_path / "saved.workbench")
    assert (saved.run.number, saved.run.evaluation.test) == (1, old_run.evaluation.test)
    assert saved.get_run(2).refresh == workspace.experiment.get_run(2).refresh
    banner.button.click()
    wait_until_idle(workspace)
    assert (workspace.run.number, workspace.run.archive, workspace.errors) == (3, None, [])


def test_wrong_table_and_stopping_leave_the_experiment_unchanged(window, workspace, answers, tmp_path):
    open_loans(workspace, tmp_path)
    initial_state = get_state(workspace)
    for frame in (pd.DataFrame({"a": [1], "b": [2]}), make_loans(50, 2).drop(columns="income")):
        replace_table(window, answers, frame, tmp_path)
    assert len(workspace.errors) == 2 and 'lacks the column "income"' in workspace.errors[1]

    def stop_learning():
        if any(job.label and job.label.startswith("Replacing") for job in workspace.jobs.active.values()):
            stopped.append(True)
            window.commands["stop"].trigger()

    stopped = []
    workspace.busy_changed.connect(stop_learning)
    replace_table(window, answers, make_loans(400, 2), tmp_path)
    assert workspace.jobs.wait(60)
    wait_until_idle(workspace)
    assert stopped and get_state(workspace) == initial_state
    assert (
        not workspace.modified and not window.commands["undo"].isEnabled() and window.main_layout.isEnabled()
    )


@with_both_tasks
def test_stability_separates_the_true_splits_from_noise(window, workspace, tmp_path, task):
    open_loans(workspace, tmp_path, task, max_leaves=12)
    trigger_command(window, "stability")
    dialog = window.findChild(StabilityDialog)
    marks = dialog.tree_view.marks
    assert marks[0].text.endswith(" of 10 folds") and not marks[0].is_highlighted
    stable_count = sum(not mark.is_highlighted for mark in marks.values())
    assert 2 <= stable_count < len(marks)
    assert dialog.summary_label.text().startswith(f"{stable_count} of {len(marks)} splits are stable")
    dialog.close()


@with_both_tasks
def test_scoring_shows_the_shifted_column(window, workspace, answers, tmp_path, task):
    open_loans(workspace, tmp_path, task)
    frame = make_loans(300, 2, task, income_factor=0.5)
    answers.paths += [write_csv(frame, tmp_path / "new.csv"), tmp_path / "scored.csv"]
    trigger_command(window, "score")
    dialog = window.findChild(ScoringResultDialog)
    assert dialog.drift_label.text().startswith('"income" has shifted')
    canvas = dialog.findChild(DriftPage).canvas
    assert canvas.rendered and {record["column"] for record in canvas.chart.records} == {"income", ""}
    assert canvas.chart.records[0]["scored"] > 0.4 > 0.13 > canvas.chart.records[0]["training"]
    assert dialog.leaf_table.model().rowCount() == 3
    dialog.close()
