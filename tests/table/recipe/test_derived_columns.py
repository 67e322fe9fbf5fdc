"""Formula columns as recipe steps, through the command line and the estimator."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from tests.support.cli_runner import run_cli
from workbench import TreeClassifier
from workbench.base.errors import WorkbenchError
from workbench.formats.experiment_file import load_experiment
from workbench.table.recipe.recipe import Recipe
from workbench.table.recipe.steps import DeriveColumn, RenameColumn

RATIO = "[debt ratio] = debt / [net income]"


def generate_loans(seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"debt": random.integers(1, 9, 200), "net income": random.integers(1, 9, 200)})
    frame["age"] = random.integers(20, 60, 200)
    return frame.assign(risk=np.where(frame.debt > frame["net income"], "bad", "good"))


@pytest.fixture
def paths(tmp_path):
    generate_loans(0).to_csv(tmp_path / "train.csv", index=False)
    generate_loans(1).to_csv(tmp_path / "new.csv", index=False)
    return tmp_path / "train.csv", tmp_path / "new.csv", tmp_path / "model.workbench"


def describe_roles(path, *arguments):
    result = run_cli("describe", path, *arguments, "--json").json
    return {column["name"]: column["role"] for column in result["columns"]}, result["notes"]


def test_command_line_learns_saves_and_scores_formula(paths, tmp_path):
    training_path, new_path, model_path = paths
    assert run_cli("learn", training_path, "--derive", RATIO, "--save", model_path).status == 0
    assert load_experiment(model_path).run.model.n_leaves == 2
    # A column of the same name in the scored table does not replace the formula.
    frame = generate_loans(1)
    frame.drop(columns="risk").assign(**{"debt ratio": 0}).to_csv(new_path, index=False)
    assert run_cli("predict", model_path, new_path, "-o", tmp_path / "out.csv").status == 0
    assert pd.read_csv(tmp_path / "out.csv").prediction.tolist() == frame.risk.tolist()
    frame.drop(columns="debt").to_csv(new_path, index=False)
    assert 'needs the column "debt"' in run_cli("predict", model_path, new_path, "-o", tmp_path / "2.csv").err


def test_derived_target_is_evaluated_on_scored_table(paths, tmp_path):
    training_path, new_path, model_path = paths
    arguments = ("--derive", "late = debt > [net income]", "--target", "late", "--save", model_path)
    assert run_cli("learn", training_path, *arguments).status == 0
    assert [feature.name for feature in load_experiment(model_path).run.model.schema.inputs] == [
        "age",
        "risk",
    ]
    result = run_cli("predict", model_path, new_path, "-o", tmp_path / "out.csv", "--json").json
    assert result["accuracy"]["mean"] == 1


def test_formula_is_replayed_on_test_table(paths):
    training_path, new_path, _ = paths
    arguments = ("evaluate", training_path, "--derive", RATIO, "--ignore", "debt", "--test", new_path)
    assert run_cli(*arguments, "--json").json["accuracy"]["mean"] == 1
    generate_loans(1).drop(columns="debt").to_csv(new_path, index=False)
    assert 'no column "debt", which the formula for "debt ratio" needs' in run_cli(*arguments).err


def test_formula_over_target_is_ignored_with_note_until_target_changes(paths):
    arguments = ("--derive", "a = risk = 'bad'", "--derive", "b = a + age")
    roles, notes = describe_roles(paths[0], *arguments)
    assert (roles["a"], roles["b"], roles["age"]) == ("ignored", "ignored", "input")
    assert '"b" is ignored because it is computed from the target "risk".' in notes
    roles, _ = describe_roles(paths[0], *arguments, "--target", "age")
    assert (roles["a"], roles["b"]) == ("input", "ignored")
    result = run_cli("learn", paths[0], *arguments, "--include", "a")
    assert '"a" is an input although' in result.out + result.err


def test_report_states_that_input_is_computed_from_target(paths, tmp_path, qapp):
    run_cli("learn", paths[0], "--derive", "a = risk = 'bad'", "--include", "a", "--save", paths[2])
    assert run_cli("report", paths[2], tmp_path / "report.html").status == 0
    assert "is an input although it is computed from the target" in (tmp_path / "report.html").read_text(
        "utf-8"
    )


def test_invalid_formula_is_reported_with_column_and_position(paths):
    result = run_cli("learn", paths[0], "--derive", "x = debt / incme")
    assert result.status != 0 and 'formula for "x", at character 8: There is no column "incme"' in result.err
    assert 'already a column "age"' in run_cli("learn", paths[0], "--derive", "age = 1").err


def test_removing_rename_step_rewrites_later_formula():
    recipe = Recipe((RenameColumn("net income", "pay"), DeriveColumn("x", "IF(kind = 'pay', pay, 0)")))
    assert recipe.without_step(0).steps == (DeriveColumn("x", "IF(kind = 'pay', [net income], 0)"),)


@pytest.mark.parametrize("derive", [RATIO, [RATIO], {"debt ratio": "debt / [net income]"}])
def test_estimator_computes_formula_from_columns_of_x(derive, tmp_path):
    training, new = generate_loans(0), generate_loans(1)
    estimator = clone(TreeClassifier(derive=derive)).fit(training.drop(columns="risk"), training.risk)
    assert estimator.get_n_leaves() == 2
    assert estimator.feature_names_in_.tolist() == ["debt", "net income", "age"]
    estimator.save(tmp_path / "model.workbench")
    loaded = TreeClassifier.load(tmp_path / "model.workbench")
    assert loaded.derive == [RATIO]
    for model in (estimator, loaded, pickle.loads(pickle.dumps(estimator))):
        for features in (new[["net income", "debt"]], new.iloc[:, :3].to_numpy()):
            assert model.predict(features).tolist() == new.risk.tolist()


@pytest.mark.parametrize(
    ("derive", "message"), [("x = risk = 'bad'", "not a column of X"), (5, "must be a list")]
)
def test_estimator_rejects_invalid_derive(derive, message):
    frame = generate_loans(0)
    with pytest.raises(WorkbenchError, match=message):
        TreeClassifier(derive=derive).fit(frame.drop(columns="risk"), frame.risk)
