import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_predict

from tests.support.cli_runner import run_cli
from tests.support.lending import (
    CLASSES,
    DECISIONS,
    REFERRAL_FEE,
    compute_cash_flows,
    generate_loans,
    sum_chosen_flows,
)
from workbench import TreeClassifier
from workbench.base.errors import WorkbenchError

FRAME, _ = generate_loans(600)
FRAME.insert(4, "loss", np.where(FRAME["status"] == "bad", 0.6 * FRAME["amount"], np.nan))
X, Y = FRAME.drop(columns="status"), FRAME["status"]
BENEFITS = pd.DataFrame(
    [["rate * amount", f"rate * amount - {REFERRAL_FEE}", 0], ["-loss", -REFERRAL_FEE, 0]], CLASSES, DECISIONS
)


def make_classifier(**parameters):
    return TreeClassifier("cart", pruning="mdl", **{"benefits": BENEFITS, "ignore": ["loss"]} | parameters)


def test_decisions_need_no_amount_that_is_only_known_afterwards(tmp_path):
    classifier = make_classifier().fit(X, Y)
    decisions = classifier.predict(X.drop(columns="loss"))
    assert len(set(decisions)) > 1 and set(decisions) <= set(DECISIONS)
    assert classifier.predict_proba(X).shape == (len(X), 2)
    expected_total = sum_chosen_flows(compute_cash_flows(FRAME, Y == "bad"), decisions)
    classifier.save(tmp_path / "loans.workbench")
    loaded = TreeClassifier.load(tmp_path / "loans.workbench")
    assert loaded.benefits.loc["bad", "accept"] == "-loss"
    for copy in (classifier, loaded, pickle.loads(pickle.dumps(classifier))):
        assert copy.score(X, Y) == pytest.approx(expected_total / len(X))


def test_command_line_learns_the_same_tree_and_totals_a_scored_file(tmp_path):
    table, matrix, saved = (tmp_path / name for name in ("loans.csv", "flows.csv", "loans.workbench"))
    FRAME.to_csv(table, index=False)
    BENEFITS.to_csv(matrix, index_label="actual")
    options = ("--benefits", matrix, "--ignore", "loss", "--preset", "cart", "--pruning", "mdl", "--json")
    classifier = make_classifier().fit(X, Y)
    learned = run_cli("learn", table, *options, "--save", saved).json
    assert learned["training_benefit"] == pytest.approx(classifier.score(X, Y))
    evaluated = run_cli("evaluate", table, *options, "--by", "region").json
    assert evaluated["total"]["mean"] == pytest.approx(evaluated["benefit"]["mean"] * len(X))
    assert list(evaluated["confusion"]["bad"]) == list(DECISIONS) and "accuracy" not in evaluated
    scored = run_cli("predict", saved, table, "-o", tmp_path / "scored.csv", "--json").json
    assert scored["benefit"]["mean"] == pytest.approx(learned["training_benefit"])
    assert list(scored["confusion"]["bad"]) == list(DECISIONS)
    output = pd.read_csv(tmp_path / "scored.csv")
    assert list(output["prediction"]) == list(classifier.predict(X))
    assert output["expected_benefit"].sum() == pytest.approx(scored["total"]["mean"])
    FRAME.drop(columns="loss").to_csv(table, index=False)
    unevaluated = run_cli("predict", saved, table, "-o", tmp_path / "again.csv", "--json").json
    assert unevaluated["decisions"] == scored["decisions"] and "benefit" not in unevaluated


def test_cross_val_predict_matches_the_matrix_to_encoded_classes():
    probabilities = cross_val_predict(make_classifier(), X, Y, cv=2, method="predict_proba")
    assert probabilities[:, 0].mean() == pytest.approx((Y == "bad").mean(), abs=0.03)


def test_unknown_ignored_column_is_refused():
    with pytest.raises(WorkbenchError, match="lost"):
        make_classifier(ignore="lost").fit(X, Y)
