import base64
import inspect
import pickle
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from tests.support.datasets import make_mixed_frame
from tests.support.model_factories import fit_preset, to_comparable
from workbench import TreeClassifier
from workbench.base.errors import WorkbenchError
from workbench.experiment.experiment import Experiment
from workbench.experiment.pipeline import run_experiment
from workbench.formats.experiment_file import load_experiment, save_experiment
from workbench.formats.readers import read_table
from workbench.learning.options import get_all_options
from workbench.learning.settings import Settings
from workbench.table.recipe.recipe import Recipe
from workbench.table.recipe.steps import RenameColumn, RenameValues

COSTS = pd.DataFrame([[0, 1], [5, 0]], index=["good", "bad"], columns=["good", "bad"])


@pytest.fixture
def loans():
    table = make_mixed_frame(0, 300, missing_rate=0.1)
    labels = table.pop("y").map({0: "good", 1: "bad"}).rename("outcome")
    return table.astype({"shape": "category"}), labels


@parametrize_with_checks([TreeClassifier()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_fitting_imports_no_qt():
    code = (
        "import sys, workbench; assert 'numpy' not in sys.modules;"
        "workbench.TreeClassifier('id3').fit([[0], [1]], [0, 1]); assert 'PySide6' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_every_option_is_a_documented_parameter():
    assert inspect.signature(TreeClassifier).parameters.keys() > get_all_options().keys()
    assert all(f"\n{key}: " in TreeClassifier.__doc__ for key in get_all_options())
    with pytest.raises(TypeError, match="min_samples_leaf"):
        TreeClassifier(min_samples_leaf=2)


def test_it_learns_what_the_other_front_ends_do(loans):
    X, y = loans
    model = TreeClassifier(preset="c45", pruning="mdl").fit(X, y)
    assert to_comparable(model.model_) == to_comparable(fit_preset(X.assign(y=y), "c45", pruning="mdl").model)
    assert model.get_n_leaves() > 1
    assert "Description length" in model.notes_[0]


def test_equivalent_matrices_decide_by_expected_cost(loans):
    X, y = loans
    model = TreeClassifier("c45", costs=COSTS).fit(X, y)
    assert model.classes_.tolist() == ["bad", "good"]
    assert np.array_equal(model.predict(X) == "bad", model.predict_proba(X)[:, 0] >= 1 / 6 - 1e-9)
    cash = pd.DataFrame({"bad": [0, 0], "good": [1, -5]}, index=["good", "bad"])
    for other in (TreeClassifier("c45", benefits=cash), TreeClassifier("c45", costs=[[0, 5], [1, 0]])):
        assert to_comparable(other.fit(X, y).model_) == to_comparable(model.model_)


def test_in_a_pipeline_and_a_grid_search(loans):
    X, y = loans
    chosen = ColumnTransformer([], remainder="passthrough").set_output(transform="pandas")
    search = GridSearchCV(
        make_pipeline(chosen, TreeClassifier("cart")),
        {"treeclassifier__max_depth": [0, 3]},
        cv=3,
    )
    search.fit(X, y, treeclassifier__sample_weight=np.full(300, 2))
    assert search.best_params_ == {"treeclassifier__max_depth": 3}
    assert search.best_estimator_[-1].model_.total_weights[0] == 600


def test_columns_are_matched_by_name_and_only_tested_ones_are_needed(loans):
    X, y = loans
    model = TreeClassifier("id3", max_depth=1).fit(X, y)
    for other in (X.iloc[:, ::-1], X[["smooth"]], X.to_numpy(), X.to_numpy().tolist()):
        assert np.array_equal(model.predict(other), model.predict(X))
    with pytest.raises(WorkbenchError, match='needs the column "smooth"'):
        model.predict(X.drop(columns="smooth"))
    with pytest.raises(WorkbenchError, match='"smooth" was numeric'):
        model.predict(X.assign(smooth="high"))


@pytest.mark.parametrize(
    "values",
    [
        pd.Series([True, False, None], dtype="boolean"),
        pd.Series([1, 2, None], dtype="Int64"),
        pd.Series([1, 2, None], dtype="category"),
        pd.Series(["a", 2, None], dtype=object),
        pd.Series(["a", "b", None], dtype="string[pyarrow]"),
        pd.to_datetime(pd.Series(["2020-01-01", "2021-01-01", None])),
    ],
    ids=lambda values: str(values.dtype),
)
def test_any_row_alone_is_decided_as_in_its_frame(values):
    X = pd.DataFrame({"x": values})
    model = TreeClassifier("id3").fit(X, [10, 9, -1])
    single_row_predictions = [model.predict(pd.DataFrame({"x": [cell]}))[0] for cell in values.tolist()]
    assert model.predict(X).tolist() == single_row_predictions == [10, 9, -1]


def test_a_repeated_column_name_is_refused():
    with pytest.raises(WorkbenchError, match='Two columns are called "x"'):
        TreeClassifier("id3").fit(pd.DataFrame([[1, 2]], columns=["x", "x"]), [0])


@pytest.mark.parametrize("kind", [None, "counts", "sampling"])
@pytest.mark.parametrize("weights", [[2.4, 0.6, 1], [0.024, 0.006, 0.01]])
def test_fractional_weights_give_the_weighted_rate(kind, weights):
    model = TreeClassifier("id3", sample_weight_kind=kind).fit([[0], [0], [0]], ["a", "b", "b"], weights)
    assert model.predict_proba([[0]])[0] == pytest.approx([0.6, 0.4])


def test_large_weights_of_unstated_kind_are_pointed_out():
    with pytest.warns(UserWarning, match="counts of 3,000 cases"):
        TreeClassifier("id3").fit([[0], [1]], ["a", "b"], sample_weight=[1000, 2000])


def test_rows_without_a_class_or_weight_are_left_out():
    model = TreeClassifier("id3").fit([[0], [1], [2], [3]], ["a", "b", None, "c"], sample_weight=[2, 0, 1, 2])
    assert model.predict_proba([[0], [3]]).tolist() == [[1, 0, 0], [0, 0, 1]]
    assert len(model.notes_) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pruning": "hard"}, "pruning must be one of .*mdl"),
        ({"costs": COSTS, "benefits": COSTS}, "not both"),
        ({"costs": COSTS.rename(columns={"bad": "poor"})}, "same classes"),
        ({"costs": pd.DataFrame([[0, 1], [5, 0]])}, 'no class "bad"'),
        ({"costs": np.eye(3)}, "each of: bad, good"),
        ({"column_costs": {"age": 1}}, '"age"'),
    ],
)
def test_bad_options_are_named(loans, options, message):
    with pytest.raises(WorkbenchError, match=message):
        TreeClassifier(**options).fit(*loans)


@pytest.mark.parametrize("pruning", ["reduced-error", "rules"])
@pytest.mark.parametrize("with_rows", [True, False])
def test_saved_and_loaded(loans, tmp_path, pruning, with_rows):
    X, y = loans
    model = TreeClassifier("c45", pruning=pruning, costs=COSTS)
    model.fit(X, y, sample_weight=np.arange(300) % 3 + 1, groups=np.arange(300) // 4)
    model.save(tmp_path / "loans.workbench", with_rows)
    loaded = TreeClassifier.load(tmp_path / "loans.workbench")
    assert np.array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert np.array_equal(loaded.predict(X), model.predict(X))
    assert to_comparable(clone(loaded).fit(X, y).model_) == to_comparable(clone(model).fit(X, y).model_)
    if with_rows:
        again = run_experiment(load_experiment(tmp_path / "loans.workbench"), with_evaluation=False)
        assert to_comparable(again.run.model) == to_comparable(model.model_)


@pytest.mark.parametrize("as_frame", [True, False])
def test_changing_the_data_afterwards_does_not_change_what_is_saved(tmp_path, as_frame):
    X = pd.DataFrame({"x": [1.0, 2.0]}) if as_frame else np.array([[1.0], [2.0]])
    model = TreeClassifier("id3").fit(X, [3, 10])
    (X.iloc if as_frame else X)[0, 0] = 99
    model.save(tmp_path / "m.workbench")
    assert load_experiment(tmp_path / "m.workbench").source.table.columns[0].values.tolist() == [1, 2]
    assert TreeClassifier.load(tmp_path / "m.workbench").predict([[1], [2]]).tolist() == [3, 10]


def test_a_loaded_model_reads_the_original_columns(tmp_path):
    lines = ["red,2020-01-01,a", "blue,2020-01-01,b", "?,2020-01-01,c", "red,2024-05-01,d"] * 3
    (tmp_path / "t.csv").write_text("\n".join(["colour,day,kind", *lines]))
    recipe = Recipe().append_steps(RenameColumn("colour", "hue"), RenameValues("hue", {"red": "warm"}))
    experiment = Experiment(read_table(tmp_path / "t.csv")).with_config(
        recipe=recipe, settings=Settings("id3")
    )
    save_experiment(run_experiment(experiment, with_evaluation=False), tmp_path / "t.workbench")
    table = pd.read_csv(tmp_path / "t.csv")
    assert TreeClassifier.load(tmp_path / "t.workbench").score(table, table.kind) == 1


def test_a_pickle_holds_no_training_rows():
    X = pd.DataFrame({"x": [0, 0, 1, 1], "name": ["secret one", "secret two"] * 2})
    stored = pickle.dumps(TreeClassifier("id3").fit(X, [0, 0, 1, 1]))
    assert b"secret" not in stored
    assert pickle.loads(stored).predict(X).tolist() == [0, 0, 1, 1]


def test_in_a_notebook_and_as_a_file(qapp, tmp_path):
    X, y = pd.DataFrame({"<b>": [1, 2] * 30}), ["<=50K", ">50K"] * 30
    model = TreeClassifier("id3")
    assert "TreeClassifier" in model._repr_mimebundle_()["text/html"]
    with pytest.raises(NotFittedError):
        model.to_text()
    image = base64.b64decode(model.fit(X, y)._repr_mimebundle_()["text/html"].split(",")[1].split('"')[0])
    assert "<=50K" in "".join(ElementTree.fromstring(image).itertext())
    model.export(tmp_path / "tree.sql")
    assert "'<=50K'" in (tmp_path / "tree.sql").read_text()
    assert "if &lt;b&gt;" in model.set_params(pruning="rules").fit(X, y)._repr_mimebundle_()["text/html"]
