import gc
import os
import weakref

import pytest
from PySide6.QtCore import QEvent, QObject
from PySide6.QtWidgets import QApplication

from tests.gui.main_window.random_analyst import RandomAnalyst
from tests.gui.main_window.random_user import RandomUser
from tests.support.gui import open_sample, wait_until_idle
from workbench.evaluation.validation_plan import ValidationPlan
from workbench.experiment import session


@pytest.mark.parametrize(("seed", "large"), [(1, False), (2, True)])
def test_no_stale_result_is_shown_as_current(window, workspace, answers, tmp_path, monkeypatch, seed, large):
    if large:
        # As with a large table: recipes are applied in the background, and trees arrive before their figures.
        monkeypatch.setattr(session, "MAX_SYNCHRONOUS_CELLS", 0)
        monkeypatch.setattr(session, "PARTIAL_RESULT_SECONDS", 0)
    open_sample(workspace, "vote")
    user = RandomUser(window, answers, tmp_path, seed)
    for _ in range(2):
        for _ in range(30):
            user.perform_random_action()
        wait_until_idle(workspace)
        user.check_invariants()
        user.check_against_fresh_runs()
    workspace.start_run()
    answers.choices.appendleft("Don't save")
    assert window.close() and workspace.jobs.wait(60)
    assert not workspace.errors


@pytest.mark.parametrize("seed", range(*map(int, os.environ.get("RANDOM_ACTION_SEEDS", "1:3").split(":"))))
def test_views_agree_under_every_control(window, workspace, answers, tmp_path, seed):
    """RANDOM_ACTION_SEEDS=START:STOP tries other seeds."""
    analyst = RandomAnalyst(window, answers, tmp_path, seed)
    for _ in range(sum(analyst.get_action_weights().values())):
        analyst.perform_random_action()
    wait_until_idle(workspace)
    analyst.check_invariants()
    analyst.check_against_fresh_runs()


def test_many_runs_leave_nothing_behind_but_the_kept_runs(window, workspace):
    """The window benchmark measures the memory itself, over 200 runs."""

    def count_qt_objects():
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        return len(window.findChildren(QObject))

    open_sample(workspace, "tennis", "id3")
    workspace.edit_config("Fewer folds", validation_plan=ValidationPlan(folds=2))
    numbers, models, before = window.main_layout.setup.matrix.numbers, [], None
    for cost in range(2, 32):
        numbers.setData(numbers.index(0, 1), cost)
        wait_until_idle(workspace)
        models.append(weakref.ref(workspace.run.model))
        before = before or count_qt_objects()
    assert len(workspace.experiment.runs) >= 30 and count_qt_objects() <= before + 5
    open_sample(workspace, "iris")
    gc.collect()
    assert sum(model() is not None for model in models) <= 2
