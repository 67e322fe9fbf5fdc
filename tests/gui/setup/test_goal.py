"""The goal and the positive class in the window, on the command line, in Python and in saved files."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.support.cli_runner import run_cli
from tests.support.gui import open_frame, open_sample, wait_until_idle
from tests.support.input_events import choose_option, click_widget
from workbench import TreeClassifier
from workbench.formats.experiment_file import load_experiment
from workbench.learning.settings import Settings

VERSION_1_DIRECTORY = Path(__file__).parents[2] / "formats" / "experiment_file" / "released" / "version-1"


@pytest.fixture
def frame():
    rng = np.random.default_rng(1)
    plans, ages = rng.choice(list("ABC"), 800), rng.integers(20, 70, 800)
    has_left = rng.random(800) < np.where(plans == "A", 0.35, 0.05)
    return pd.DataFrame({"age": ages, "plan": plans, "left": has_left.astype(int)})


def get_field(window, key):
    return window.main_layout.setup.options.fields[key].widget


def test_goal_control_shows_and_overrides_the_automatic_choice(window, workspace, frame):
    open_frame(workspace, frame, settings=Settings())
    assert get_field(window, "goal").isVisible()
    assert get_field(window, "goal").currentText() == "Automatic: rank"
    choose_option(window, "goal", "decide")
    wait_until_idle(workspace)
    assert (workspace.run.goal, workspace.run.model.n_leaves) == ("decide", 1)


def test_goal_control_is_hidden_for_play_tennis(window, workspace):
    open_sample(workspace, "tennis", "auto")
    assert not get_field(window, "goal").isVisible()


def test_positive_class_is_reset_when_the_target_changes(window, workspace, frame):
    open_frame(workspace, frame, settings=Settings())
    click_widget(window.main_layout.setup.options.more.button)
    choose_option(window, "positive_class", "0")
    wait_until_idle(workspace)
    assert workspace.run.positive_class == "0"
    workspace.edit_config("Predict plan", recipe=workspace.experiment.config.recipe.with_target("plan"))
    wait_until_idle(workspace)
    assert workspace.run.model.schema.target == "plan"
    assert get_field(window, "positive_class").currentText().startswith("Rarest")


def test_front_ends_fit_the_same_ranking_tree(workspace, frame, tmp_path):
    open_frame(workspace, frame, settings=Settings())
    frame.to_csv(table_path := tmp_path / "churn.csv", index=False)
    run_cli(
        "learn", table_path, "--positive-class", "0", "--save", output_path := tmp_path / "churn.workbench"
    )
    cli_run = load_experiment(output_path).run
    estimator = TreeClassifier(positive_class=0).fit(frame[["age", "plan"]], frame["left"])
    assert (cli_run.goal, cli_run.positive_class) == ("rank", "0")
    assert workspace.run.model.n_leaves > 1
    for model in (cli_run.model, estimator.model_):
        np.testing.assert_array_equal(model.probabilities, workspace.run.model.probabilities)


def test_version_1_experiments_keep_the_goal_decide():
    runs = [run for path in VERSION_1_DIRECTORY.glob("*.workbench") for run in load_experiment(path).runs]
    auto_runs = [run for run in runs if run.config.settings["pruning"] == "auto"]
    assert {(run.goal, run.config.settings["goal"]) for run in auto_runs} == {("decide", "decide")}
