import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold, cross_val_predict

from workbench import TreeClassifier


def make_problem(labels):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(200, 3)), columns=list("abc"))
    y = np.where(X["a"] + random.normal(size=200) > 0.5, labels[1], labels[0])
    costs = pd.DataFrame([[0, 1], [9, 0]], index=labels, columns=labels)
    return TreeClassifier("cart", costs=costs), X, y


@pytest.mark.parametrize("labels", [["good", "bad"], [10, 2], [1, 2], [1, 0], [True, False]])
def test_probabilities_with_labelled_costs_equal_those_of_a_manual_loop(labels):
    model, X, y = make_problem(labels)
    expected = [
        model.fit(X.iloc[train], y[train]).predict_proba(X.iloc[test]) for train, test in KFold(3).split(X)
    ]
    actual = cross_val_predict(model, X, y, cv=KFold(3), method="predict_proba")
    np.testing.assert_allclose(actual, np.vstack(expected))


def test_user_codes_are_not_matched_to_other_labels():
    model, X, y = make_problem(["good", "bad"])
    with pytest.raises(ValueError, match='no class "0"'):
        model.fit(X, (y == "bad").astype(int))


def test_labels_with_an_ambiguous_order_are_refused():
    model, X, y = make_problem(["10", "2"])
    with pytest.raises(ValueError, match="as an array over the 2 classes"):
        cross_val_predict(model, X, y, method="predict_proba")
