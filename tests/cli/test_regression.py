import pytest

from tests.support.cli_runner import run_cli
from tests.support.regression import make_regression_frame
from workbench.formats.experiment_file import load_experiment


@pytest.fixture
def table_path(tmp_path):
    make_regression_frame(0, 200).to_csv(path := tmp_path / "t.csv", index=False)
    return path


@pytest.mark.parametrize(
    "option",
    [
        "--criterion gain",
        "--criterion gini",
        "--preset c45",
        "--pruning error-based",
        "--pruning rules",
        "--missing node-class-most-common",
        "--smoothing 1",
        "--cautious-thresholds",
    ],
)
def test_an_option_that_needs_classes_is_refused_by_name(table_path, option):
    error = run_cli("learn", table_path, *option.split()).err
    assert error.startswith(option.split()[0]) and 'needs classes, but "y" is predicted as a number' in error


def test_a_cost_matrix_is_refused_by_name(table_path, tmp_path):
    (path := tmp_path / "costs.csv").write_text("actual,a,b\na,0,1\nb,5,0\n")
    assert run_cli("learn", table_path, "--costs", path).err.startswith("--costs needs classes")


def test_whole_numbers_are_classes_until_the_task_says_otherwise(tmp_path):
    (path := tmp_path / "t.csv").write_text("x,stars\n1,1\n1,2\n2,4\n2,5\n")
    assert "training_accuracy" in run_cli("learn", path, "--preset=id3", "--json").json
    saved_path = tmp_path / "t.workbench"
    output = run_cli("learn", path, "--preset=id3", "--task=regression", "--save", saved_path).out
    assert "x ≤ 1: 1.50 (2 rows)\nx ≥ 2: 4.50 (2 rows)" in output and "RMSE 0.50 and R² 0.900" in output
    assert load_experiment(saved_path).run.model.decisions.tolist() == [3, 1.5, 4.5]
    results = run_cli("learn", saved_path, "--json").json
    assert results["training_rmse"] == 0.5 and "criterion" not in results["settings"]


def test_regression_on_text_names_the_column():
    assert 'No value of "play" is a number' in run_cli("learn", "sample:tennis", "--task=regression").err
