import numpy as np
import pandas as pd
import pyreadstat
import pytest
from PySide6.QtCore import Qt

from tests.gui.import_dialog.test_databases import click, get_dialog
from tests.support.gui import wait_until_idle
from workbench.formats.experiment_file import save_experiment
from workbench.formats.samples import SAMPLES
from workbench.gui.data.rename_dialog import RenameDialog


@pytest.fixture
def chooser(window, workspace, tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({f"score {index}": rng.normal(size=120).round(2) for index in range(10)})
    frame.insert(3, "Attrition", np.where(np.arange(120) % 4, "No", "Yes"))
    frame["<b>Years & days"] = rng.integers(0, 18, 120)
    frame.to_csv(tmp_path / "staff.csv", index=False)
    window.document.open(tmp_path / "staff.csv")
    wait_until_idle(workspace)
    return window.main_layout.target_chooser


def test_one_click_on_the_likeliest_column_starts_the_run(qtbot, window, workspace, chooser):
    assert chooser.isVisible() and workspace.run is None and not workspace.modified
    assert window.main_layout.setup.table.target.currentText() == ""
    card = next(iter(chooser.cards.values()))
    assert card.accessibleDescription() == "No (75 %), Yes (25 %)"
    workspace.set_live(False)
    qtbot.mouseClick(card, Qt.MouseButton.LeftButton)
    wait_until_idle(workspace)
    assert [run.model.schema.target for run in workspace.experiment.runs] == ["Attrition"]
    assert not chooser.isVisible() and window.main_layout.current_tab == "Tree"
    workspace.set_live(True)
    workspace.undo()
    wait_until_idle(workspace)
    assert chooser.isVisible() and len(workspace.experiment.runs) == 1


def test_numeric_target_is_chosen_by_keyboard(qtbot, workspace, chooser):
    qtbot.keyClicks(chooser.filter, "SCORE 7")
    qtbot.keyClick(chooser.filter, Qt.Key.Key_Return)
    wait_until_idle(workspace)
    assert workspace.dataset.schema.target == "score 7" and workspace.run.model.schema.is_regression


def test_question_is_still_open_after_reading_again(window, workspace, chooser):
    assert not window.commands["run"].isEnabled()
    source = workspace.experiment.source
    window.commands["import"].trigger()
    click(workspace, get_dialog(window).open_button)
    assert workspace.experiment.source is not source
    assert chooser.isVisible() and workspace.run is None


def test_question_is_still_open_after_saving(window, workspace, chooser, tmp_path):
    save_experiment(workspace.experiment, tmp_path / "a.workbench")
    window.document.open(tmp_path / "a.workbench")
    wait_until_idle(workspace)
    assert chooser.isVisible() and workspace.run is None


def test_samples_and_declared_targets_are_not_asked_about(window, workspace, tmp_path):
    workspace.set_live(False)
    (tmp_path / "a.tab").write_text("cD#kind\tchurn\tC#size\n" + "a\tyes\t1\nb\tno\t2\n" * 5)
    window.document.open(tmp_path / "a.tab")
    wait_until_idle(workspace)
    assert workspace.dataset.schema.target == "kind" and not workspace.is_awaiting_target
    for sample in SAMPLES:
        window.document.open_sample(sample.key)
        wait_until_idle(workspace)
        assert not window.main_layout.target_chooser.isVisible()


def test_variable_labels_are_shown_and_can_become_names(window, workspace, tmp_path):
    frame = pd.DataFrame({"q1": [0, 1] * 60, "q2": np.arange(120) / 7, "q3": np.arange(120) % 17})
    pyreadstat.write_sav(frame, tmp_path / "a.sav", column_labels=["Would return", "Hours", "Hours"])
    window.document.open(tmp_path / "a.sav")
    wait_until_idle(workspace)
    chooser = window.main_layout.target_chooser
    assert "q1: Would return" in chooser.cards["q1"].toolTip()
    dialog = RenameDialog(workspace, workspace.table, window)
    dialog.labels_button.click()
    dialog.rename.click()
    wait_until_idle(workspace)
    assert list(chooser.cards) == ["Would return", "Hours (q3)", "Hours (q2)"]
