import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.support.cli_runner import run_cli
from tests.support.monthly_tables import TARGETS, learn_experiment, make_loans, write_csv
from workbench.formats.experiment_file import load_experiment

SMALL_TREE = ("--preset", "cart", "--pruning", "none", "--max-leaves", "3")


def run_predict(model, frame, *options):
    table = write_csv(frame, model.with_name("new.csv"))
    return run_cli("predict", model, table, "-o", model.with_name("scored.csv"), *options)


def compute_psi(training, scored):
    first, second = (values.value_counts(normalize=True) for values in (training, scored))
    return ((first - second) * np.log(first / second)).sum()


@pytest.mark.parametrize("task", TARGETS)
@pytest.mark.parametrize("save_options", [(), ("--without-rows",)])
def test_psi_matches_its_definition_and_only_the_shifted_column_is_named(tmp_path, task, save_options):
    training, frame = make_loans(1000, 1, task), make_loans(1000, 2, task, income_factor=0.6)
    model = learn_experiment(training, tmp_path, *SMALL_TREE, *save_options)
    result = run_predict(model, frame.drop(columns=TARGETS[task]), "--json").json
    assert (list(result["drift"]), result["shifted"]) == (["income", "region"], ["income"])
    assert result["drift"]["region"] == pytest.approx(compute_psi(training["region"], frame["region"]))
    deciles = [-np.inf, *training["income"].quantile(np.arange(1, 10) / 10), np.inf]
    expected = compute_psi(*(pd.cut(table["income"], deciles) for table in (training, frame)))
    assert result["drift"]["income"] == pytest.approx(expected, rel=0.1)
    leaves = pd.read_csv(tmp_path / "scored.csv")["leaf"]
    run_predict(model, training)
    assert result["leaf_drift"] == pytest.approx(
        compute_psi(pd.read_csv(tmp_path / "scored.csv")["leaf"], leaves)
    )
    assert [note.split(" has shifted")[0] for note in result["notes"]] == [
        '"income"',
        "The share of rows by leaf",
    ]
    assert "leaves" not in result


def test_new_category_and_missing_cells_are_named(tmp_path):
    model, frame = learn_experiment(make_loans(500, 1), tmp_path, *SMALL_TREE), make_loans(200, 2)
    frame.loc[:79, "region"], frame.loc[150:, "income"] = "centre", np.nan
    notes = run_predict(model, frame).err
    assert "40 % of the rows are rare or new, against 0 % in training" in notes
    assert "25 % of the rows are missing, against 0 % in training" in notes


def test_counts_are_compared_as_cases(tmp_path):
    training = pd.DataFrame({"n": [900, 10, 20, 70], "region": list("aabb"), "y": ["no", "yes"] * 2})
    model = learn_experiment(training, tmp_path, "--preset", "id3", "--counts", "n")
    assert run_predict(model, training.drop(columns="y"), "--json").json["drift"] == {"region": 0}
    assert run_predict(model, training.assign(n=250), "--json").json["shifted"] == ["region"]


@pytest.mark.parametrize("task", TARGETS)
def test_expected_and_actual_by_leaf_match_the_scored_file(tmp_path, task):
    model = learn_experiment(make_loans(500, 1, task), tmp_path, *SMALL_TREE, "--without-rows")
    frame = make_loans(300, 2, task, is_rule_changed=True)
    leaves = run_predict(model, frame, "--json").json["leaves"]
    groups = pd.read_csv(tmp_path / "scored.csv").groupby("leaf")
    assert [leaf["leaf"] for leaf in leaves] == list(groups.groups) == [1, 2, 3]
    for leaf, (_, rows) in zip(leaves, groups, strict=True):
        if task == "regression":
            expected, actual = rows["prediction"], rows["loss"]
            interval = stats.ttest_1samp(actual, 0).confidence_interval()
        else:
            expected, actual = rows[f"probability_{leaf['class']}"], rows["default"] == leaf["class"]
            interval = stats.binomtest(int(actual.sum()), len(rows)).proportion_ci(method="wilson")
        assert (leaf["rows"], leaf["expected"]) == (len(rows), pytest.approx(expected.mean(), rel=1e-4))
        assert list(leaf["actual"].values()) == pytest.approx([actual.mean(), *interval])
    assert "Actual (95 % interval)" in run_predict(model, frame, "--by-leaf").out


@pytest.mark.parametrize("row_count", [40, 1000])
def test_saved_summaries_hold_no_cell(tmp_path, row_count):
    frame = make_loans(row_count, 1)
    frame.loc[0, "region"] = "atlantis"
    model = learn_experiment(frame, tmp_path, "--preset", "id3", "--without-rows")
    histograms = load_experiment(model).run.profile.columns
    assert any(len(histogram.edges) for histogram in histograms)
    for histogram in histograms:
        assert not np.isin(histogram.edges, frame[histogram.name]).any()
        assert "atlantis" not in histogram.categories
        assert histogram.categories or histogram.counts[:-1].min() >= 5
