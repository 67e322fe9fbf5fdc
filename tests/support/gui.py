"""Helpers that open data in a Workspace and wait for its jobs."""

import time

from PySide6.QtWidgets import QApplication, QMenu

from tests.support.frames import make_table
from workbench.experiment.experiment import Experiment
from workbench.experiment.run_config import RunConfig
from workbench.formats.samples import load_sample
from workbench.learning.settings import Settings
from workbench.table.column import TaskType
from workbench.table.recipe.recipe import Recipe
from workbench.table.source import Source

# Long enough for the kernels to compile on a busy machine.
TIMEOUT_SECONDS = 300


def wait_until_idle(workspace):
    """Process events until no job is active and all results are delivered."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    idle_iterations = 0
    # A result leads to a layout, and that to a paint, which may start another job.
    while idle_iterations < 4:
        assert time.monotonic() < deadline, f"Still running: {list(workspace.jobs.active)}"
        QApplication.processEvents()
        idle_iterations = 0 if workspace.is_busy else idle_iterations + 1
        time.sleep(0.002 * workspace.is_busy)


def open_sample(workspace, key, preset="c45", **overrides):
    """With Live on, as it is at first, this ends with a run."""
    workspace.open_experiment(load_sample(key).with_config(settings=Settings(preset, overrides)))
    wait_until_idle(workspace)


def open_frame(workspace, frame, target=None, **config_fields):
    """The target is the last column unless named, and the method is ID3 unless settings are given."""
    source = Source(make_table(frame, target or frame.columns[-1]), "table")
    workspace.open_experiment(Experiment(source, RunConfig(**{"settings": Settings("id3")} | config_fields)))
    wait_until_idle(workspace)


def open_regression_frame(workspace, frame, recipe=None, **config_fields):
    """Like `open_frame`, with the last column as a numeric target."""
    recipe = (recipe or Recipe()).with_target(frame.columns[-1], TaskType.REGRESSION)
    config = RunConfig(**{"settings": Settings("id3"), "recipe": recipe} | config_fields)
    workspace.open_experiment(Experiment(Source(make_table(frame), "table"), config))
    wait_until_idle(workspace)


def choose_menu_item(button, *texts):
    """Trigger the action of the menu of `button` that `texts` lead to, through submenus."""
    menu = button.menu()
    menu.aboutToShow.emit()
    for text in texts:
        action = next(action for action in menu.actions() if action.text() == text)
        menu = QMenu.menuInAction(action)
    action.trigger()
