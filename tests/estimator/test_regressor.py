import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

from tests.support.cli_runner import run_cli
from tests.support.regression import make_regression_frame
from workbench import TreeClassifier, TreeRegressor
from workbench.base.errors import WorkbenchError

pytestmark = pytest.mark.filterwarnings("ignore::workbench.estimator.base.MissingValuesWarning")


@pytest.fixture
def sample():
    frame = make_regression_frame(0, 300)
    return frame.drop(columns="y"), frame.y


@parametrize_with_checks([TreeRegressor()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_a_greedy_tree_predicts_as_scikit_learns_does():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 5)).astype(np.float32)
    y = X[:, 0] * X[:, 1] + np.abs(X[:, 2]) + rng.normal(size=2000)
    expected = DecisionTreeRegressor(min_samples_leaf=10).fit(X, y).predict(X)
    assert TreeRegressor(pruning="none", min_leaf=10).fit(X, y).predict(X) == pytest.approx(expected)


def test_the_command_line_learns_the_same_tree(sample, tmp_path):
    X, y = sample
    X.assign(y=y).to_csv(path := tmp_path / "t.csv", index=False)
    assert TreeRegressor().fit(X, y).to_text() in run_cli("learn", path).out


@pytest.mark.parametrize("with_rows", [True, False])
def test_a_saved_model_keeps_its_predictions_and_ranges(sample, tmp_path, with_rows):
    X, y = sample
    model = TreeRegressor(min_leaf=4).fit(X, y.round())
    model.save(path := tmp_path / "t.workbench", with_rows)
    for copy in (TreeRegressor.load(path), pickle.loads(pickle.dumps(model))):
        assert copy.min_leaf == 4
        assert np.array_equal(copy.predict(X), model.predict(X))
        assert np.array_equal(copy.predict_range(X), model.predict_range(X))
    with pytest.raises(WorkbenchError, match="Load it with TreeRegressor"):
        TreeClassifier.load(path)


def test_options_that_need_classes_are_refused_by_name(sample):
    assert (
        not {"criterion", "costs", "smoothing", "goal"} & inspect.signature(TreeRegressor).parameters.keys()
    )
    with pytest.raises(TypeError, match="TreeRegressor has no parameter 'costs'"):
        TreeRegressor(costs=np.eye(2))
    with pytest.raises(WorkbenchError, match="pruning rules needs classes"):
        TreeRegressor(pruning="rules").fit(*sample)


def test_a_text_target_is_refused(sample):
    with pytest.raises(WorkbenchError, match="needs numbers in y, which holds categories"):
        TreeRegressor().fit(sample[0], pd.Series(["low", "high"] * 150))
