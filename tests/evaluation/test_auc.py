"""AUC and its interval, against scikit-learn and a direct implementation of DeLong's variance."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from tests.support.cli_runner import run_cli
from workbench import TreeClassifier
from workbench.evaluation.auc import compute_auc


@pytest.mark.parametrize("seed", range(5))
def test_auc_matches_scikit_learn_with_ties_and_weights(seed):
    random = np.random.default_rng(seed)
    labels = (random.random(300) < 0.2).astype(np.int32)
    ranks, weights = random.integers(0, 6, 300) + 2 * labels, random.random(300) + 0.1
    expected = roc_auc_score(labels, ranks, sample_weight=weights)
    assert compute_auc(ranks, labels, weights, None) == pytest.approx([expected])
    parts = np.arange(300) % 50
    by_partition = compute_auc(ranks, labels, weights, parts)
    assert np.average(by_partition, weights=np.bincount(parts, weights)) == pytest.approx(expected)


def test_pseudo_values_have_delongs_variance():
    random = np.random.default_rng(0)
    labels = (random.random(400) < 0.25).astype(np.int32)
    ranks = random.integers(0, 8, 400) + 2 * labels
    pairs = (np.sign(ranks[labels == 1, None] - ranks[labels == 0]) + 1) / 2
    expected = pairs.mean(axis=1).var() / pairs.shape[0] + pairs.mean(axis=0).var() / pairs.shape[1]
    assert compute_auc(ranks, labels, np.ones(400), np.arange(400)).var() / 400 == pytest.approx(expected)


def test_auc_of_one_class_is_nan():
    assert np.isnan(compute_auc(np.arange(4), np.zeros(4, np.int32), np.ones(4), None)).all()


@pytest.fixture
def churn_path(tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.integers(0, 10, (600, 2)), columns=["tenure", "calls"])
    frame["churn"] = np.where(random.random(600) < 0.45 - 0.045 * frame["tenure"], "yes", "no")
    frame.to_csv(tmp_path / "churn.csv", index=False)
    return tmp_path / "churn.csv"


STUMP = ("--preset", "id3", "--max-depth", 1)


def test_evaluate_reports_the_mean_auc_of_the_folds(churn_path, tmp_path):
    frame, folds = pd.read_csv(churn_path), np.arange(600) % 5
    np.savetxt(tmp_path / "folds.txt", folds, "%d")
    features, expected = frame[["tenure", "calls"]], []
    for fold in range(5):
        model = TreeClassifier(preset="id3", max_depth=1).fit(
            features[folds != fold], frame.churn[folds != fold]
        )
        expected.append(
            roc_auc_score(frame.churn[folds == fold], model.predict_proba(features[folds == fold])[:, 1])
        )
    result = run_cli("evaluate", churn_path, *STUMP, "--fold-file", tmp_path / "folds.txt", "--json").json
    assert result["auc"]["mean"] == pytest.approx(np.mean(expected))
    assert 0.5 < result["auc"]["low"] < result["auc"]["mean"] - 0.03
    assert result["baseline"]["auc"] == 0.5


@pytest.mark.parametrize("validation", [("--folds", 600), ("--hold-out", 0.3), ("--folds", 200)])
def test_every_validation_method_gives_an_auc_interval(churn_path, validation):
    auc = run_cli("evaluate", churn_path, *STUMP, *validation, "--json").json["auc"]
    assert 0 < auc["low"] < auc["mean"] < auc["high"] < 1


def test_compare_and_curve_can_use_auc(churn_path):
    arguments = (churn_path, *STUMP, "--metric", "auc", "--json")
    runs = run_cli("compare", *arguments, "--vary", "max-depth=1,2,12").json["runs"]
    means = [run["auc"]["mean"] for run in runs]
    assert means == sorted(means, reverse=True)
    assert runs[-1]["shortfall"]["mean"] == pytest.approx(means[0] - means[-1])
    stump_auc = next(run["auc"] for run in runs if run["settings"]["max_depth"] == 1)
    assert run_cli("curve", *arguments).json["points"][-1]["auc"] == pytest.approx(stump_auc)


def test_an_unavailable_metric_is_refused(churn_path):
    assert "contain both" in run_cli("curve", churn_path, *STUMP, "--metric", "auc", "--folds", 600).err
    assert "needs a cost matrix" in run_cli("curve", churn_path, *STUMP, "--metric", "cost").err


def test_the_auc_size_curve_keeps_splits_that_change_no_decision(churn_path):
    points = run_cli("curve", churn_path, "--size", "--metric", "auc", "--json").json["points"]
    stump_auc = run_cli("evaluate", churn_path, *STUMP, "--json").json["auc"]
    assert points[1]["leaves"] == 2 and points[1]["auc"] == pytest.approx(stump_auc)
