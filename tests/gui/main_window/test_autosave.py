import stat
import subprocess
import sys
import threading

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QApplication, QDialog

from tests.support.gui import open_sample, wait_until_idle
from tests.support.input_events import choose_option, click_tab, click_tool, click_widget, get_summary_metrics
from workbench.formats.experiment_file import load_experiment
from workbench.gui import preferences
from workbench.gui.main_window.lazy_pane import TABS

ROWS = "wind,play\n" + "weak,yes\nstrong,no\n" * 10


@pytest.fixture
def changed(window, workspace):
    open_sample(workspace, "tennis", "id3")
    assert not window.isWindowModified()
    choose_option(window, "preset", "c45")
    wait_until_idle(workspace)
    assert window.isWindowModified()
    return window


@pytest.fixture
def table(tmp_path):
    (path := tmp_path / "wind.csv").write_text(ROWS)
    return path


def run_window_subprocess(script):
    start = "from workbench.gui.app import *\nfrom tests.support.gui import *\napp = QApplication([])\n"
    start += "install_exception_hook(workspace := Workspace())\nwindow = MainWindow(workspace)\n"
    return subprocess.run([sys.executable, "-c", start + script], capture_output=True, text=True, timeout=600)


def test_closing_asks_and_cancel_keeps_the_window(changed, answers):
    answers.choices.extend(["Cancel", "Save", "Don't save"])
    answers.paths.append(None)
    assert not changed.close() and not changed.close()
    assert changed.close()


def test_closing_waits_for_the_save(changed, workspace, answers, tmp_path):
    answers.choices.append("Save")
    answers.paths.append(path := tmp_path / "kept.workbench")
    assert not changed.close()
    wait_until_idle(workspace)
    assert not changed.isVisible()
    assert len(load_experiment(path).runs) == 2


def test_a_failed_save_keeps_the_window_and_the_changes(changed, workspace, answers, tmp_path):
    answers.choices.append("Save")
    answers.paths.append(tmp_path / "absent" / "kept.workbench")
    changed.close()
    wait_until_idle(workspace)
    assert changed.isVisible() and changed.isWindowModified() and "kept.workbench" in workspace.errors[0]


def test_a_change_during_a_save_still_counts_as_unsaved(changed, workspace, answers, tmp_path):
    answers.paths.append(tmp_path / "kept.workbench")
    changed.document.save()
    workspace.update_run(1, "Name", name="first")
    wait_until_idle(workspace)
    assert changed.isWindowModified() and changed.windowTitle().startswith("kept.workbench")


def test_opening_asks_first_and_a_bad_file_leaves_the_work_open(changed, workspace, answers, tmp_path):
    (path := tmp_path / "damaged.workbench").write_text("not an experiment")
    answers.choices.extend(["Cancel", "Don't save"])
    for _ in range(2):
        changed.document.open(path)
        wait_until_idle(workspace)
    assert len(workspace.errors) == 1 and changed.messages.error.isVisible()
    assert len(workspace.experiment.runs) == 2 and changed.isWindowModified()


def test_saving_says_that_rows_are_inside_and_the_copy_without_them_can_be_viewed(
    changed, workspace, answers, tmp_path
):
    answers.paths.extend([tmp_path / "whole.workbench", copy := tmp_path / "copy.workbench"])
    figures = get_summary_metrics(changed)
    click_tool(changed, "save")
    assert "all 14 rows" in changed.messages.prompt_banner.label.text() and not changed.isWindowModified()
    click_widget(changed.messages.prompt_banner.button)
    wait_until_idle(workspace)
    assert workspace.path.name == "whole.workbench"
    changed.document.open(copy)
    wait_until_idle(workspace)
    assert workspace.table.n_rows == 0 and get_summary_metrics(changed) == figures and not workspace.is_stale
    assert all(click_tab(changed, name) for name in TABS)
    assert not changed.commands["run"].isEnabled() and changed.commands["image"].isEnabled()
    assert not workspace.errors


def test_the_copy_without_rows_never_replaces_the_experiment(changed, workspace, answers, tmp_path):
    answers.paths.extend([path := tmp_path / "whole.workbench"] * 2)
    click_tool(changed, "save")
    changed.document.save_without_rows()
    wait_until_idle(workspace)
    assert workspace.errors and load_experiment(path).has_rows


def test_a_changed_source_is_offered_for_reloading(window, workspace, answers, table, tmp_path):
    answers.paths.extend([table, saved := tmp_path / "wind.workbench"])
    click_tool(window, "open")
    choose_option(window, "preset", "id3")
    wait_until_idle(workspace)
    click_tool(window, "save")
    table.write_text(ROWS + "weak,no\n")
    window.document.open(saved)
    wait_until_idle(workspace)
    assert (
        workspace.table.n_rows == 20 and "wind.csv has changed" in window.messages.prompt_banner.label.text()
    )
    click_widget(window.messages.prompt_banner.button)
    wait_until_idle(workspace)
    assert workspace.run.evaluation.confusion.sum() == 21 and workspace.run.config.settings.preset == "id3"
    workspace.undo()
    assert workspace.table.n_rows == 20 and workspace.run.evaluation.confusion.sum() == 20


def test_opening_by_drop_paste_and_the_recent_list(window, workspace, table):
    (contents := QMimeData()).setUrls([QUrl.fromLocalFile(table)])
    buttons = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    window.dropEvent(QDropEvent(QPointF(9, 9), Qt.DropAction.CopyAction, contents, *buttons))
    wait_until_idle(workspace)
    assert workspace.table.n_rows == 20 and workspace.run.evaluation
    QApplication.clipboard().setText("size\tok\n1\tyes\n2\tno\n3\tno\n")
    window.commands["paste"].trigger()
    wait_until_idle(workspace)
    assert [column.name for column in workspace.table.columns] == ["size", "ok"]
    window.commands.recent.aboutToShow.emit()
    window.commands.recent.actions()[0].trigger()
    wait_until_idle(workspace)
    assert workspace.experiment.source.name == "wind.csv"


def test_the_notes_lead_to_the_import_options(window, workspace, table):
    table.write_text("Wind in May\n\n" + ROWS)
    workspace.open(table)
    wait_until_idle(workspace)
    summary = window.main_layout.setup.table
    assert summary.notes.text() == " ".join(workspace.table.notes) != ""
    click_widget(summary.details)
    wait_until_idle(workspace)
    dialog = window.findChild(QDialog)
    assert type(dialog).__name__ == "ImportDialog" and dialog.isVisible()
    dialog.reject()


def test_autosave_is_private_and_goes_with_a_clean_close(changed, workspace, answers):
    assert changed.autosave.timer.isActive()
    changed.autosave.save()
    wait_until_idle(workspace)
    if sys.platform != "win32":
        assert stat.S_IMODE(changed.autosave.path.stat().st_mode) == 0o600
    changed.autosave.offer_recovery()
    assert not changed.messages.prompt_banner.isVisible()
    answers.choices.append("Don't save")
    changed.close()
    assert not list(changed.autosave.path.parent.iterdir())


def test_an_unexpected_error_is_logged_and_work_comes_back_after_a_crash(request, workspace):
    crashed = run_window_subprocess(
        "workspace.live = False; open_sample(workspace, 'tennis')\n"
        "workspace.edit_config('Price', column_costs={'wind': 7.0})\n"
        "QTimer.singleShot(0, lambda: 1 / 0)\n"
        "window.autosave.save(); wait_until_idle(workspace)\n"
        "print(window.messages.error.label.text(), flush=True)\n"
        "os._exit(9)"
    )
    assert crashed.returncode == 9, crashed.stderr
    assert "ZeroDivisionError" in crashed.stdout and "Traceback" in preferences.get_log_path().read_text()
    window = request.getfixturevalue("window")
    click_widget(window.messages.prompt_banner.button)
    wait_until_idle(workspace)
    assert workspace.experiment.config.column_costs == {"wind": 7} and window.isWindowModified()
    assert not window.messages.prompt_banner.isVisible()


def test_an_export_outlives_its_experiment_and_closing_asks_about_it(window, workspace, answers, tmp_path):
    open_sample(workspace, "tennis", "id3")
    resume_event, path = threading.Event(), tmp_path / "slow.txt"
    workspace.start_export(
        path,
        lambda progress: (resume_event.wait(60), progress.raise_if_cancelled(), path.write_text("whole")),
    )
    workspace.open_experiment(workspace.experiment)
    answers.choices.append("Wait")
    assert not window.close() and "slow.txt" in answers.questions[-1]
    resume_event.set()
    wait_until_idle(workspace)
    assert path.read_text() == "whole"
