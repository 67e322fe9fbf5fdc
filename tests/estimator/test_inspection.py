"""`apply`, `feature_importances_` and `to_networkx` of both estimators."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from workbench import TreeClassifier, TreeRegressor


def make_inputs():
    return pd.DataFrame(np.random.default_rng(0).integers(1, 60, (400, 4)), columns=list("abcd")).astype(
        float
    )


@pytest.mark.parametrize("is_regression", [False, True])
def test_importances_and_leaves_match_scikit_learn(is_regression):
    X = make_inputs()
    y = X.a + X.b / 2 + 20 * (X.d > 30) + np.random.default_rng(1).normal(0, 5, len(X))
    y = y if is_regression else np.digitize(y, [45, 65])
    estimator_class = TreeRegressor if is_regression else TreeClassifier
    oracle_class = DecisionTreeRegressor if is_regression else DecisionTreeClassifier
    estimator = estimator_class("cart", pruning="none", max_depth=2).fit(X, y)
    oracle = oracle_class(max_depth=2, random_state=0).fit(X, y)
    assert estimator.feature_importances_ == pytest.approx(oracle.feature_importances_)
    assert estimator.apply(X).tolist() == (np.unique(oracle.apply(X), return_inverse=True)[1] + 1).tolist()

    graph = estimator.to_networkx()
    assert nx.is_arborescence(graph)
    leaves = {data["leaf"]: data for _, data in graph.nodes(data=True) if "leaf" in data}
    assert [leaves[leaf]["rows"] for leaf in sorted(leaves)] == np.bincount(estimator.apply(X))[1:].tolist()
    assert [float(leaves[leaf]["decision"]) for leaf in estimator.apply(X)] == estimator.predict(X).tolist()


def test_derived_input_shares_its_importance_among_its_source_columns():
    X = make_inputs()
    estimator = TreeClassifier("id3", derive=["ratio = b / d"], group="a").fit(X, X.b / X.d > 1.3)
    assert estimator.feature_importances_.tolist() == [0, 0.5, 0, 0.5]


def test_rule_list_has_importances_and_a_single_leaf_has_none():
    X = make_inputs()
    estimator = TreeClassifier("id3", pruning="rules").fit(X, X.c > 20)
    assert estimator.feature_importances_.tolist() == [0, 0, 1, 0]
    assert set(estimator.apply(X)) == {1, 2}
    assert TreeRegressor().fit(X, np.ones(len(X))).feature_importances_.tolist() == [0] * 4
    assert not hasattr(TreeRegressor(), "feature_importances_")
