"""Scoring and descriptive exports of a regression tree."""

import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from tests.support.cli_runner import run_cli
from tests.support.regression import make_regression_frame


def learn_model(directory, frame):
    frame.to_csv(directory / "train.csv", index=False)
    path = directory / "model.workbench"
    result = run_cli("learn", directory / "train.csv", "--target", "y", "--save", path)
    assert result.status == 0, result.err
    return path


@pytest.mark.parametrize("transform", [np.round, np.exp], ids=["whole", "skewed"])
def test_range_holds_about_80_percent_of_new_rows(tmp_path, transform):
    frame = make_regression_frame(0, 5000)
    frame["y"] = transform(frame.y * (10 if transform is np.round else 1))
    model_path = learn_model(tmp_path, frame[:1000])
    frame[1000:].to_csv(tmp_path / "new.csv", index=False)
    result = run_cli("predict", model_path, tmp_path / "new.csv", "-o", tmp_path / "out.csv", "--json")
    scored, content = pd.read_csv(tmp_path / "out.csv"), json.loads(result.out)
    assert list(scored)[frame.shape[1] :] == [
        "prediction",
        "prediction_low",
        "prediction_high",
        "rule",
        "leaf",
    ]
    coverage = scored.y.between(scored.prediction_low, scored.prediction_high).mean()
    assert 0.76 < coverage < 0.86
    assert content["range_coverage"] == pytest.approx(coverage, abs=1e-3)
    assert content["mean_prediction"] == pytest.approx(scored.prediction.mean())
    assert content["rmse"]["mean"] == pytest.approx(np.sqrt(((scored.y - scored.prediction) ** 2).mean()))
    assert not scored.rule.str.contains("mixed").any()


def test_rules_and_graphs_agree_with_the_scored_file(tmp_path):
    frame = make_regression_frame(1, 400)
    model_path = learn_model(tmp_path, frame)
    frame.drop(columns="y").to_csv(tmp_path / "new.csv", index=False)
    result = run_cli("predict", model_path, tmp_path / "new.csv", "-o", tmp_path / "out.csv")
    assert "the mean prediction is" in result.out and "range holds" not in result.out
    names = ["prediction", "prediction_low", "prediction_high"]
    expected = pd.read_csv(tmp_path / "out.csv").groupby("leaf")[names].first()
    for suffix in ("csv", "txt", "graphml", "dot"):
        assert run_cli("export", model_path, tmp_path / f"model.{suffix}").status == 0
    rules = pd.read_csv(tmp_path / "model.csv").set_index("rule").rename(columns={"then": "prediction"})
    nodes = pd.DataFrame(data for _, data in nx.read_graphml(tmp_path / "model.graphml").nodes(data=True))
    for table in (rules, nodes.rename(columns={"decision": "prediction"}).set_index("leaf")):
        assert np.allclose(table.loc[expected.index, names], expected)
    mean, low, high = expected.loc[1]
    text = (tmp_path / "model.txt").read_text(encoding="utf-8")
    assert f"then {mean:.2f} ({rules.rows[1]} rows, 80 % range {low:.2f} to {high:.2f})" in text
    assert f'"{mean:.2f}\\n" + "leaf 1: ' in (tmp_path / "model.dot").read_text(encoding="utf-8")
