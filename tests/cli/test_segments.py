"""`workbench segments`, against pandas and SciPy on the leaves of a scored file, and against SQLite."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.support.cli_runner import run_cli
from tests.support.frames import make_churn_frame
from workbench.experiment.segments import select_segments
from workbench.formats.experiment_file import load_experiment, save_experiment
from workbench.model.segments import rename_segment


@pytest.fixture(scope="module")
def churn_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("segments") / "churn.csv"
    make_churn_frame(1500).to_csv(path, index=False)
    return path


def score_table(tmp_path, training_path, scored_path, *options, predict_options=()):
    """Learn from `training_path` with `options`, and return the scored rows of `scored_path`."""
    model_path, output_path = tmp_path / "model.workbench", tmp_path / "scored.csv"
    assert run_cli("learn", training_path, *options, "--save", model_path).status == 0
    assert run_cli("predict", model_path, scored_path, "-o", output_path, *predict_options).status == 0
    return pd.read_csv(output_path)


def check_segments(segments, scored):
    """Check every figure of `segments` against the rows of `scored`."""
    is_positive = scored.churn == "yes"
    for position, segment in enumerate(segments, 1):
        in_leaf = scored.leaf == segment["leaf"]
        in_prefix = scored.leaf.isin([other["leaf"] for other in segments[:position]])
        interval = stats.binomtest(is_positive[in_leaf].sum(), in_leaf.sum()).proportion_ci(method="wilson")
        rate = is_positive[in_leaf].mean()
        assert segment["rows"] == in_leaf.sum()
        assert segment["rate"] == pytest.approx({"mean": rate, "low": interval.low, "high": interval.high})
        assert segment["lift"] == pytest.approx(rate / is_positive.mean())
        assert segment["cumulative_rows"] == pytest.approx(in_prefix.mean())
        assert segment["cumulative_gain"] == pytest.approx(in_prefix[is_positive].mean())
        assert segment["total"] == pytest.approx(scored.charges[in_leaf].sum())


def test_training_figures_match_the_scored_rows(churn_path, tmp_path):
    result = run_cli("segments", churn_path, "--total", "charges", "--json").json
    rates = [segment["rate"]["mean"] for segment in result["segments"]]
    assert (result["figures"], result["positive_class"]) == ("training", "yes")
    assert len(rates) > 3 and rates == sorted(rates, reverse=True)
    assert not any(segment["selected"] for segment in result["segments"])
    check_segments(result["segments"], score_table(tmp_path, churn_path, churn_path))


def test_a_test_table_gives_held_out_figures_in_training_order(churn_path, tmp_path):
    make_churn_frame(2000, seed=1).to_csv(test_path := tmp_path / "test.csv", index=False)
    result = run_cli("segments", churn_path, "--test", test_path, "--total", "charges", "--json").json
    training = run_cli("segments", churn_path, "--folds", 2, "--json").json
    assert result["figures"] == "held-out"
    assert [segment["leaf"] for segment in result["segments"]] == [
        segment["leaf"] for segment in training["segments"]
    ]
    check_segments(result["segments"], score_table(tmp_path, churn_path, test_path))


def test_the_held_out_gain_exposes_an_overfitted_tree(churn_path):
    segments = run_cli("segments", churn_path, "--preset", "id3", "--top", 0.2, "--json").json["segments"]
    last_selected = [segment for segment in segments if segment["selected"]][-1]
    assert last_selected["cumulative_gain"] > 0.8 and last_selected["held_out_gain"] < 0.5


@pytest.mark.parametrize("budget", [0.001, 0.1, 0.37, 1])
def test_the_selected_segments_come_closest_to_the_budget(churn_path, budget):
    segments = run_cli("segments", churn_path, "--folds", 2, "--top", budget, "--json").json["segments"]
    expected_count = 1 + np.argmin([abs(segment["cumulative_rows"] - budget) for segment in segments])
    assert [segment["selected"] for segment in segments] == [
        index < expected_count for index in range(len(segments))
    ]


@pytest.mark.parametrize(
    ("options", "budget"),
    [((), 0.25), ((), 1), (("--preset", "c45"), 0.25), (("--preset", "cart", "--pruning", "rules"), 0.2)],
)
def test_rows_query_and_flag_select_the_same_rows(churn_path, tmp_path, options, budget):
    for name in ("rows.csv", "filter.sql"):
        result = run_cli(
            "segments", churn_path, *options, "--folds", 2, "--top", budget, "-o", tmp_path / name
        )
        assert result.status == 0, result.err
    scored = score_table(tmp_path, churn_path, churn_path, *options, predict_options=("--top", budget))
    expected_ids = scored.customer_id[scored.selected == 1].tolist()
    assert len(expected_ids) == pytest.approx(budget * 1500, abs=200)
    assert list(scored.columns[-2:]) == ["selected", "leaf"]
    assert sorted(pd.read_csv(tmp_path / "rows.csv").customer_id) == sorted(expected_ids)
    with closing(sqlite3.connect(":memory:")) as database:
        pd.read_csv(churn_path).to_sql("data", database, index=False)
        queried = pd.read_sql((tmp_path / "filter.sql").read_text(encoding="utf-8"), database)
    assert queried.customer_id.tolist() == expected_ids


def test_benefit_is_the_gain_from_acting_on_a_segment(churn_path, tmp_path):
    (tmp_path / "benefits.csv").write_text("actual,no,yes\nno,0,-10\nyes,-5,40\n")
    options = ("--goal", "rank", "--benefits", tmp_path / "benefits.csv", "--folds", 2)
    for segment in run_cli("segments", churn_path, *options, "--json").json["segments"]:
        rate = segment["rate"]["mean"]
        assert segment["benefit"] == pytest.approx(segment["rows"] * (45 * rate - 10 * (1 - rate)))


def test_the_positive_class_sets_the_order(churn_path):
    result = run_cli("segments", churn_path, "--positive-class", "no", "--folds", 5, "--json").json
    assert result["segments"][0]["rate"]["mean"] > 0.9 and '"churn = no"' in result["verdict"]


def test_evaluate_leads_with_the_gain_and_auc_under_rank(churn_path):
    result = run_cli("evaluate", churn_path, "--folds", 3, "--json").json
    assert result["metric"] == "auc" and result["beats_baseline"]
    assert result["advantage"] == pytest.approx({key: value - 0.5 for key, value in result["auc"].items()})
    assert result["verdict"].startswith("The top 10 % of rows hold")
    assert f"AUC {result['auc']['mean']:.3f}" in result["verdict"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--top", 10), "at most 1, such as 0.1, not 10"),
        (("--top", 0), "above 0"),
        (("--top", "nan"), "above 0"),
        (("--total", "contract"), "holds categories"),
        (("--total", "absent"), 'no column "absent"'),
        (("-o", "rows.csv"), "needs --top"),
    ],
)
def test_invalid_options_are_refused(churn_path, options, message):
    result = run_cli("segments", churn_path, "--folds", 2, *options)
    assert result.status != 0 and message in result.err


def test_a_saved_name_and_budget_reach_every_output(churn_path, tmp_path, qapp):
    model_path, name = tmp_path / "model.workbench", "<b>New'); --\\"
    assert run_cli("learn", churn_path, "--save", model_path).status == 0
    experiment = load_experiment(model_path)
    run = experiment.run
    top_leaf = int(select_segments(run, 0.001)[0])
    run = replace(run, named_segments=rename_segment(run.model, (), top_leaf, name))
    save_experiment(replace(experiment.with_run(run), segment_budget=0.001), model_path)

    top = run_cli("segments", model_path, "-o", tmp_path / "filter.sql", "--json").json["segments"][0]
    assert (top["name"], top["selected"]) == (name, True)
    assert run_cli("predict", model_path, churn_path, "-o", tmp_path / "scored.csv").status == 0
    scored = pd.read_csv(tmp_path / "scored.csv")
    assert (
        (scored.segment == name).tolist()
        == (scored.selected == 1).tolist()
        == (scored.leaf == top["leaf"]).tolist()
    )
    with closing(sqlite3.connect(":memory:")) as database:
        pd.read_csv(churn_path).to_sql("data", database, index=False)
        assert (
            len(pd.read_sql((tmp_path / "filter.sql").read_text(encoding="utf-8"), database)) == top["rows"]
        )

    assert run_cli("report", model_path, tmp_path / "report.html").status == 0
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Gain in the top 10" in page and "Column importance" in page
    assert "&lt;b&gt;New" in page and "<b>New" not in page and "The rules" not in page
    assert page.index("How well it ranks") < page.index("The segments")
    assert run_cli("export", model_path, tmp_path / "tree.svg").status == 0
    assert "share of yes" in (tmp_path / "tree.svg").read_text(encoding="utf-8")


def test_a_numeric_target_is_listed_by_its_mean(churn_path):
    result = run_cli("segments", churn_path, "--target", "charges", "--json").json
    means, rows = zip(
        *((segment["rate"]["mean"], segment["rows"]) for segment in result["segments"]), strict=True
    )
    assert len(means) > 1 and list(means) == sorted(means, reverse=True)
    assert np.average(means, weights=rows) == pytest.approx(pd.read_csv(churn_path).charges.mean())
