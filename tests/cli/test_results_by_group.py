"""`evaluate --by`, and the columns that the leak warning names."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

from tests.support.cli_runner import run_cli
from workbench import TreeClassifier


def make_frame(seed, row_count=600):
    """The class follows x in the north, and is noise in the south."""
    generator = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "x": generator.integers(0, 10, row_count),
            "region": generator.choice(["north", "south", ""], row_count, p=[0.6, 0.3, 0.1]),
            "age": generator.integers(18, 80, row_count),
            "w": generator.integers(1, 9, row_count),
        }
    )
    is_positive = np.where(frame.region == "south", generator.random(row_count) < 0.5, frame.x > 4)
    return frame.assign(y=np.where(is_positive, "yes", "no"))


@pytest.fixture
def arguments(tmp_path):
    make_frame(0).to_csv(path := tmp_path / "table.csv", index=False)
    return ("evaluate", path, "--preset", "id3", "--max-depth", 1, "--ignore", "region", "--ignore", "age")


@pytest.mark.parametrize("role", ["--ignore", "--weights", "--counts"])
def test_groups_of_a_test_table_agree_with_pandas(role, arguments, tmp_path):
    test = make_frame(1)
    test.to_csv(path := tmp_path / "test.csv", index=False)
    groups = run_cli(*arguments, role, "w", "--test", path, "--by", "region", "--json").json["by"]["groups"]
    assert [group["value"] for group in groups] == ["north", "south", "(missing)"]
    training = make_frame(0)
    model = TreeClassifier("id3", max_depth=1).fit(training[["x"]], training.y)
    for group in groups:
        rows = test[test.region == group["value"].replace("(missing)", "")]
        weights, predicted = None if role == "--ignore" else rows.w, model.predict(rows[["x"]])
        assert group["rows"] == (rows.w.sum() if role == "--counts" else len(rows))
        assert group["accuracy"]["mean"] == pytest.approx(np.average(predicted == rows.y, weights=weights))
        rate = group["decisions"]["yes"]
        assert rate["mean"] == pytest.approx(np.average(predicted == "yes", weights=weights))
        assert group["auc"]["mean"] == pytest.approx(roc_auc_score(rows.y, rows.x > 4, sample_weight=weights))
        if role == "--ignore":
            wilson = binomtest(int((predicted == "yes").sum()), len(rows)).proportion_ci(method="wilson")
            assert rate["low"] <= wilson.low + 1e-9 and rate["high"] >= wilson.high - 1e-9


def test_bands_of_a_number_add_up_to_the_overall_result(arguments):
    result = run_cli(*arguments, "--by", "age", "--json").json
    groups = result["by"]["groups"]
    assert len(groups) == 5 and groups[0]["value"].startswith("up to")
    limit = float(groups[0]["value"].removeprefix("up to"))
    assert groups[0]["rows"] == (make_frame(0).age <= limit).sum()
    correct_count = sum(group["rows"] * group["accuracy"]["mean"] for group in groups)
    assert correct_count == pytest.approx(600 * result["accuracy"]["mean"])


def test_a_single_group_has_the_overall_estimates(tmp_path):
    make_frame(0).assign(country="NZ").to_csv(path := tmp_path / "table.csv", index=False)
    result = run_cli("evaluate", path, "--target", "y", "--preset", "c45", "--by", "country", "--json").json
    (group,) = result["by"]["groups"]
    assert group["accuracy"] == pytest.approx(result["accuracy"])
    assert group["auc"] == pytest.approx({key: result["auc"][key] for key in group["auc"]}, abs=1e-3)


def test_the_text_names_the_worst_group_only_if_it_clearly_differs(arguments):
    assert 'for "south", against 100.0 %' in run_cli(*arguments, "--by", "region").out
    assert "does not clearly differ" in run_cli(*arguments, "--by", "age").out
    assert 'no column "sex"' in run_cli(*arguments, "--by", "sex").err


def test_one_run_names_every_leaking_column(tmp_path):
    frame = make_frame(0)
    leaks = {f"leak {number}": (frame.y == "yes") * (frame.age + number) for number in range(7)}
    pd.concat([pd.DataFrame(leaks), frame], axis=1).to_csv(path := tmp_path / "leaks.csv", index=False)
    result = run_cli("evaluate", path, "--folds", 3, "--json").json
    assert result["leaks"] == list(leaks) and all(f'"{name}"' in result["notes"][-1] for name in leaks)
