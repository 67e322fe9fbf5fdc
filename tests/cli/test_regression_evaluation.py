"""`evaluate`, `curve` and `compare` for a numeric target, against pandas and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from tests.support.cli_runner import run_cli

STUMP = ("--preset", "id3", "--max-depth", 1)


def make_frame(seed, row_count=200, noise=1.0):
    """A stump splits on "kind", which adds 5 to the target. "x" is noise."""
    generator = np.random.default_rng(seed)
    frame = pd.DataFrame({"kind": generator.choice(["a", "b"], row_count), "x": generator.random(row_count)})
    return frame.assign(y=5 * (frame.kind == "b") + noise * generator.normal(size=row_count))


@pytest.fixture
def write_table(tmp_path):
    def write_table(frame, name="table.csv"):
        frame.to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return write_table


def predict_stump(training, test):
    """Return the stump's and the baseline's predictions. The column "w" holds optional weights."""

    def compute_mean(frame):
        return np.average(frame.y, weights=frame.get("w"))

    means = {kind: compute_mean(rows) for kind, rows in training.groupby("kind")}
    return test.assign(tree=test.kind.map(means), baseline=compute_mean(training))


def compute_scores(frame, column):
    pair, options = (frame.y, frame[column]), {"sample_weight": frame.get("w")}
    return {
        "rmse": metrics.mean_squared_error(*pair, **options) ** 0.5,
        "mae": metrics.mean_absolute_error(*pair, **options),
        "r2": metrics.r2_score(*pair, **options),
    }


def assert_scores_match(result, predicted):
    expected = compute_scores(predicted, "tree")
    assert {name: result[name]["mean"] for name in expected} == pytest.approx(expected)
    assert all(result[name]["low"] < expected[name] < result[name]["high"] for name in expected)
    assert result["baseline"] == pytest.approx(compute_scores(predicted, "baseline"))


@pytest.mark.parametrize("role", [None, "--weights", "--counts"])
def test_folds_and_groups_match_scikit_learn(role, write_table):
    frame, folds = make_frame(0), np.arange(200) % 7
    if role:
        frame.insert(0, "w", np.random.default_rng(1).integers(1, 5, 200))
    fold_path = write_table(pd.DataFrame({"fold": folds}), "folds.csv")
    options = ("--fold-file", fold_path, "--by", "kind", *((role, "w") if role else ()))
    result = run_cli("evaluate", write_table(frame), *STUMP, *options, "--json").json
    by_fold = [predict_stump(frame[folds != fold], frame[folds == fold]) for fold in range(7)]
    predicted = pd.concat(by_fold)
    assert_scores_match(result, predicted)
    assert result["advantage"]["mean"] == pytest.approx(result["baseline"]["rmse"] - result["rmse"]["mean"])
    assert result["beats_baseline"] and "confusion" not in result
    for fold_result, rows in zip(result["folds"], by_fold, strict=True):
        assert fold_result["r2"] == pytest.approx(compute_scores(rows, "tree")["r2"])
    for group, (_, rows) in zip(result["by"]["groups"], predicted.groupby("kind"), strict=True):
        assert_scores_match(group, rows)
        assert group["bias"]["mean"] == pytest.approx(np.average(rows.y - rows.tree, weights=rows.get("w")))


def test_a_test_table_of_few_whole_numbers_stays_numeric(write_table):
    training, test = make_frame(0), make_frame(1, 60).round({"y": 0})
    result = run_cli(
        "evaluate", write_table(training), *STUMP, "--test", write_table(test, "test.csv"), "--json"
    )
    assert_scores_match(result.json, predict_stump(training, test))


def test_the_baseline_of_later_rows_is_the_mean_of_earlier_rows(write_table):
    frame = make_frame(0).assign(day=pd.date_range("2024-01-01", periods=200))
    frame["y"] += np.arange(200) / 40
    arguments = ("evaluate", write_table(frame), "--target", "y", *STUMP, "--json")
    validation = run_cli(*arguments).json["validation"]
    assert (validation["method"], validation["time"]) == ("forward-chaining", "day")
    result = run_cli(*arguments, "--test-from", frame.day[150].date()).json
    assert_scores_match(result, predict_stump(frame[:150], frame[150:]))


def test_a_repeated_identifier_does_not_inflate_r2(write_table):
    generator, patients = np.random.default_rng(0), np.repeat(np.arange(60), 8)
    frame = pd.DataFrame({"patient_id": [f"P{index:03}" for index in patients]})
    frame["age"] = generator.uniform(20, 80, 60)[patients]
    frame["dose"] = generator.random(480)
    frame["y"] = generator.normal(size=60)[patients] + 0.1 * generator.normal(size=480)
    arguments = ("evaluate", write_table(frame), "--preset", "id3", "--json")
    result = run_cli(*arguments).json
    assert result["validation"]["group"] == "patient_id" and not result["beats_baseline"]
    assert run_cli(*arguments, "--group", "none").json["r2"]["mean"] > 0.8


@pytest.mark.parametrize("plan", [(), ("--hold-out", 0.3), ("--folds", "loo"), ("--repeats", 2)])
def test_an_offset_of_1e9_changes_no_result(plan, write_table):
    frame = make_frame(0, 60)
    frame["y"] = (frame.y * 16).round() / 1024
    expected, actual = (
        run_cli("evaluate", write_table(frame.assign(y=frame.y + offset)), *STUMP, *plan, "--json").json
        for offset in (0, 1e9)
    )
    for name in ("rmse", "mae", "r2", "baseline", "advantage"):
        assert actual[name] == pytest.approx(expected[name], rel=1e-3, abs=1e-5)


@pytest.mark.parametrize("offset", [0, 1e9])
def test_a_single_leaf_ties_with_the_baseline(offset, write_table):
    frame = make_frame(0).assign(kind="a", x=1)
    result = run_cli("evaluate", write_table(frame.assign(y=frame.y + offset)), *STUMP, "--json").json
    assert result["advantage"] == {"mean": 0, "low": 0, "high": 0}
    assert result["verdict"].startswith("No better than no tree")


def test_a_constant_target_has_no_error_and_a_note(write_table):
    arguments = (write_table(make_frame(0).assign(y=0.1)), "--target", "y", "--task", "regression", "--json")
    result = run_cli("evaluate", *arguments, "--importance", "--by", "kind").json
    assert result["rmse"] == result["mae"] == result["r2"] == {"mean": 0, "low": 0, "high": 0}
    assert not result["beats_baseline"] and not result["leaks"]
    assert any("R² is undefined" in note for note in result["notes"])


def test_one_huge_outlier_gives_finite_intervals_and_a_note(write_table):
    frame = make_frame(0)
    frame.loc[7, "y"] = 1e50
    result = run_cli("evaluate", write_table(frame), *STUMP, "--json").json
    assert result["rmse"]["mean"] == pytest.approx(1e50 / 200**0.5, rel=0.1)
    assert all(result[name]["low"] < result[name]["high"] for name in ("rmse", "mae", "r2"))
    assert not result["beats_baseline"] and any("in row 8" in note for note in result["notes"])


def test_importance_and_the_leak_warning_name_the_right_columns(write_table):
    frame = make_frame(0, 400)
    result = run_cli("evaluate", write_table(frame), *STUMP, "--importance", "--json").json
    (column,) = result["importance"]
    # Shuffling "kind" adds an error of 5 to half of the rows.
    assert column["name"] == "kind" and not result["leaks"]
    assert column["loss"]["mean"] == pytest.approx((1 + 25 / 2) ** 0.5 - 1, abs=0.15)
    frame["y"] = np.exp(frame.y / 2)
    frame.insert(0, "with_tax", 1.2 * frame.y)
    assert run_cli("evaluate", write_table(frame), "--preset", "id3", "--json").json["leaks"] == ["with_tax"]


def test_curves_agree_with_the_evaluation(write_table):
    arguments = (write_table(make_frame(0)), "--preset", "id3", "--json")
    evaluation = run_cli("evaluate", *arguments).json
    learning, by_size = (
        run_cli("curve", *arguments, *options).json for options in (("--points", 3), ("--size",))
    )
    for curve in (learning, by_size):
        assert curve["points"][-1]["rmse"] == pytest.approx(evaluation["rmse"])
        assert curve["baseline"] == pytest.approx(evaluation["baseline"])
    assert by_size["points"][0]["rmse"]["mean"] == pytest.approx(evaluation["baseline"]["rmse"])
    assert by_size["verdict"].startswith("Large trees overfit: new rows do best with about 2 leaves")


@pytest.mark.parametrize(("metric", "sign"), [("rmse", 1), ("mae", 1), ("r2", -1)])
def test_compare_ranks_the_methods_that_apply(metric, sign, write_table):
    path = write_table(make_frame(0, 40))
    runs = run_cli("compare", path, "--preset", "id3", "--folds", 4, "--metric", metric, "--json").json[
        "runs"
    ]
    losses = [round(sign * run[metric]["mean"], 9) for run in runs]
    assert losses == sorted(losses) and runs[-1]["settings"]["pruning"] == "none"
    assert runs[-1]["shortfall"]["mean"] == pytest.approx(losses[-1] - losses[0])
    assert {"error-based", "rules"}.isdisjoint(run["settings"]["pruning"] for run in runs)


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ("--vary criterion", "--criterion"),
        ("--vary pruning=rules", "--pruning"),
        ("--metric auc", "--metric"),
    ],
)
def test_compare_refuses_choices_that_need_classes(options, name, write_table):
    error = run_cli("compare", write_table(make_frame(0)), *options.split()).err
    assert error.startswith(name) and "needs classes" in error


def test_json_settings_omit_the_options_that_need_classes(write_table):
    path = write_table(make_frame(0))
    expected = run_cli("learn", path, "--json").json["settings"]
    assert not expected.keys() & {"criterion", "goal", "positive_class", "smoothing"}
    assert run_cli("evaluate", path, "--folds", 2, "--json").json["settings"] == expected
    runs = run_cli("compare", path, "--vary", "max-depth=1,2", "--folds", 2, "--json").json["runs"]
    assert [run["settings"].keys() for run in runs] == [expected.keys()] * 2
