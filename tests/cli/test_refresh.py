import sqlite3
import zipfile
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from tests.support.cli_runner import run_cli
from tests.support.monthly_tables import TARGETS, learn_experiment, make_loans, write_csv
from workbench.formats.experiment_file import load_experiment, save_experiment
from workbench.model.formatting import format_model

SMALL_TREE = ("--preset", "cart", "--pruning", "none", "--max-leaves", "3")
with_both_tasks = pytest.mark.parametrize("task", TARGETS)


def run_refresh(model, frame, *options, name="new"):
    table = write_csv(frame, model.with_name(f"{name}.csv"))
    return run_cli("refresh", model, table, "-o", model.with_name(f"{name}.workbench"), "--json", *options)


def score_rows(model, table):
    output = model.with_name("scored.csv")
    assert run_cli("predict", model, table, "-o", output).status == 0
    return pd.read_csv(output)


@with_both_tasks
@pytest.mark.parametrize(("is_rule_changed", "expected"), [(False, "keep"), (True, "replace")])
def test_recommendation_follows_the_outcome_and_old_score_matches_predict(
    tmp_path, task, is_rule_changed, expected
):
    model = learn_experiment(make_loans(600, 1, task), tmp_path, *SMALL_TREE)
    frame = make_loans(500, 2, task, is_rule_changed=is_rule_changed)
    result = run_refresh(model, frame).json
    assert (result["recommendation"], result["compared_rows"]) == (expected, 500)
    assert result["summary"].startswith(f"{expected.capitalize()} the old tree")
    old, new = (
        score_rows(path, tmp_path / "new.csv")["prediction"] for path in (model, tmp_path / "new.workbench")
    )
    actual = frame[TARGETS[task]]
    expected_score = np.sqrt(((old - actual) ** 2).mean()) if task == "regression" else (old == actual).mean()
    assert result["old"]["mean"] == pytest.approx(expected_score, rel=1e-4)
    assert result["changed_rows"] == (old != new).sum()
    evaluation = run_cli("evaluate", tmp_path / "new.csv", *SMALL_TREE, "--json").json
    assert result["new"] == pytest.approx(evaluation[result["metric"]])


@with_both_tasks
def test_old_run_scores_exports_and_reports_without_its_table(tmp_path, task):
    model = learn_experiment(make_loans(300, 1, task), tmp_path, *SMALL_TREE, "--evaluate")
    run_refresh(model, make_loans(200, 2, task, is_rule_changed=True), "--select", "old")
    (tmp_path / "old.csv").unlink()
    refreshed, copy = tmp_path / "new.workbench", tmp_path / "copy.workbench"
    experiment = load_experiment(refreshed)
    assert ([run.number for run in experiment.runs], experiment.run.number) == ([1, 2], 1)
    assert experiment.run.evaluation.test == load_experiment(model).run.evaluation.test
    save_experiment(experiment, copy, with_rows=False)
    assert load_experiment(copy).run.archive.digests is None
    for path in (refreshed, copy):
        assert score_rows(path, tmp_path / "new.csv").equals(score_rows(model, tmp_path / "new.csv"))
    for path in (model, refreshed):
        assert run_cli("export", path, path.with_suffix(".sql")).status == 0
    assert model.with_suffix(".sql").read_text(encoding="utf-8") == refreshed.with_suffix(".sql").read_text(
        encoding="utf-8"
    )
    assert run_cli("report", refreshed, tmp_path / "report.html").status == 0
    assert "Decision tree report on old.csv" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_columns_are_matched_and_the_recipe_is_replayed(tmp_path):
    options = (*SMALL_TREE, "--derive", "ratio = income / age", "--ignore", "noise")
    model, frame = learn_experiment(make_loans(400, 1), tmp_path, *options), make_loans(400, 2)
    messy = frame.drop(columns="noise").iloc[:, ::-1].rename(columns=str.upper)
    result = run_refresh(model, messy.assign(REGION=messy["REGION"].str.upper(), paid=frame["default"])).json
    assert result["notes"] == [
        'Columns that only the old table had: "noise".',
        'New columns, which are ignored: "paid".',
    ]
    expected = run_cli("learn", write_csv(frame, tmp_path / "clean.csv"), *options).out
    assert expected.startswith(format_model(load_experiment(tmp_path / "new.workbench").run.model))


@pytest.mark.parametrize("columns", [["income", "age", "region", "default"], ["region", "default"]])
def test_rows_that_the_old_tree_learned_from_are_not_compared(tmp_path, columns):
    first, second, third = (make_loans(300, seed)[columns] for seed in (1, 2, 3))
    model = learn_experiment(first, tmp_path, "--preset", "id3")
    assert run_refresh(model, second, name="fresh").json["compared_rows"] == 300
    assert run_refresh(model, first, name="same").json["recommendation"] is None
    assert run_refresh(model, pd.concat([second, first]), "--select", "old").json["compared_rows"] == 300
    # The old tree is kept for another month, when its rows are no longer in the experiment.
    result = run_refresh(tmp_path / "new.workbench", pd.concat([first, second, third]), name="third").json
    assert (result["old_run"], result["new_run"], result["compared_rows"]) == (1, 3, 600)


def test_rolling_window_with_a_new_export_date_excludes_the_overlap(tmp_path):
    frame = make_loans(500, 1)
    frame.insert(0, "batch", "january")
    model = learn_experiment(frame[:300], tmp_path, "--preset", "id3", "--ignore", "batch")
    assert run_refresh(model, frame[100:].assign(batch="february")).json["compared_rows"] == 200


def test_customers_that_the_old_tree_learned_from_are_not_compared(tmp_path):
    first, second = make_loans(300, 1), make_loans(300, 2)
    for frame, offset in ((first, 0), (second, 40)):
        frame.insert(0, "customer", [f"c{offset + row // 3}" for row in range(300)])
    model = learn_experiment(first, tmp_path, *SMALL_TREE, "--group", "customer")
    assert run_refresh(model, second).json["compared_rows"] == 120


@pytest.mark.parametrize("new_day_count", [1, 30])
def test_change_in_the_last_period_of_a_cumulative_table_is_learned(tmp_path, new_day_count):
    first, second = make_loans(600, 1), make_loans(900, 2, is_rule_changed=True)
    first.insert(0, "date", pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(600) // 2, "D"))
    second.insert(
        0, "date", pd.Timestamp("2025-01-01") + pd.to_timedelta(np.arange(900) % new_day_count, "D")
    )
    model = learn_experiment(first, tmp_path, *SMALL_TREE[:-1], "8", "--time", "date")
    assert run_refresh(model, pd.concat([first, second])).json["recommendation"] == "replace"


def test_class_that_no_longer_occurs_counts_as_an_error(tmp_path):
    first = make_loans(300, 1).assign(default=lambda frame: frame["default"].mask(frame["age"] > 60, "old"))
    model, frame = learn_experiment(first, tmp_path, "--preset", "c45"), make_loans(300, 2)
    result = run_refresh(model, frame).json
    expected = (score_rows(model, tmp_path / "new.csv")["prediction"] == frame["default"]).mean()
    assert result["old"]["mean"] == pytest.approx(expected)


def test_query_replaces_a_file(tmp_path):
    model = learn_experiment(make_loans(300, 1), tmp_path, *SMALL_TREE)
    frame = make_loans(300, 2)
    with closing(sqlite3.connect(tmp_path / "loans.sqlite")) as connection:
        frame.to_sql("loans", connection, index=False)
    query = ("--query", "SELECT * FROM loans WHERE age > 30")
    result = run_cli(
        "refresh", model, tmp_path / "loans.sqlite", *query, "-o", tmp_path / "new.workbench", "--json"
    )
    assert result.json["compared_rows"] == (frame["age"] > 30).sum()


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (pd.DataFrame({"a": [1, 2], "b": ["x", "y"]}), "has none of the columns"),
        (make_loans(50, 2).drop(columns="default"), 'lacks the column "default"'),
        (make_loans(50, 2).drop(columns="income"), 'lacks the column "income"'),
        (make_loans(50, 2).assign(income=["low", "high"] * 25), '"income" was numeric'),
        (make_loans(50, 2).assign(income=None), '"income", which is empty'),
        (make_loans(50, 2).assign(default=None), 'no row has a value of "default"'),
        (make_loans(50, 2).assign(default=["cat", "dog"] * 25), 'has "cat"'),
    ],
)
def test_wrong_table_is_refused_and_nothing_is_written(tmp_path, frame, message):
    result = run_refresh(learn_experiment(make_loans(200, 1), tmp_path, *SMALL_TREE), frame)
    assert result.status == 1
    assert message in result.err
    assert not (tmp_path / "new.workbench").exists()


def test_replaced_rows_are_not_saved(tmp_path):
    frame = make_loans(200, 1)
    frame.insert(0, "email", [f"person{row}@example.com" for row in range(200)])
    model = learn_experiment(frame, tmp_path, *SMALL_TREE, "--ignore", "email")
    run_refresh(model, make_loans(200, 2).assign(email=[f"new{row}@example.com" for row in range(200)]))
    with zipfile.ZipFile(tmp_path / "new.workbench") as archive:
        assert b"person7@" not in archive.read("experiment.json")


def test_automatic_goal_and_positive_class_survive_a_change_of_class_rates(tmp_path):
    model = learn_experiment(make_loans(1500, 1, income_factor=1.5), tmp_path)
    assert run_refresh(model, make_loans(600, 2, income_factor=0.6)).json["metric"] == "auc"
    runs = load_experiment(tmp_path / "new.workbench").runs
    assert [(run.goal, run.positive_class) for run in runs] == [("rank", "yes")] * 2


def test_numeric_target_with_few_new_values_stays_numeric(tmp_path):
    first, second = (make_loans(count, count, "regression").round({"loss": 0}) for count in (300, 25))
    result = run_refresh(learn_experiment(first, tmp_path, *SMALL_TREE), second).json
    assert (result["metric"], result["compared_rows"]) == ("rmse", 25)


def test_old_tree_is_scored_by_amounts_that_differ_by_row(tmp_path):
    (costs := tmp_path / "costs.csv").write_text("actual,no,yes\nno,0,0.1 * income\nyes,0.3 * income,0\n")
    model, frame = (
        learn_experiment(make_loans(400, 1), tmp_path, *SMALL_TREE, "--costs", costs),
        make_loans(300, 2),
    )
    result = run_refresh(model, frame).json
    is_wrong = score_rows(model, tmp_path / "new.csv")["prediction"] != frame["default"]
    expected = (is_wrong * frame["income"] * np.where(frame["default"] == "yes", 0.3, 0.1)).mean()
    assert result["old"]["mean"] == pytest.approx(expected)
    assert run_refresh(model, frame.assign(default="no"), name="one-class").json["recommendation"] is None
