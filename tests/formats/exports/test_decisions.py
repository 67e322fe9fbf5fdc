"""Every export that predicts is run, and must decide as the workbench does."""

import numpy as np
import pandas as pd
import pytest

from tests.support.export_engines import run_json_export, to_records
from tests.support.export_models import (
    as_text,
    list_outputs,
    make_customer_frame,
    make_experiment_from_splits,
    predict_class_names,
    predict_via_file,
    train_experiment,
)
from workbench.formats.exports import export_text
from workbench.learning.registry import get_strategies
from workbench.model.rules import RuleList
from workbench.model.split import ALL_BRANCHES, STOP, Split
from workbench.objective.cost_matrix import CostMatrix
from workbench.table.column import ColumnSchema, ColumnType
from workbench.table.dataset import DatasetSchema

COSTS = CostMatrix(("good", "late", "bad"), ((0, 1, 2), (2, 0, 1), (7, 3, 0)))
METHODS = [{"missing": key} for key in get_strategies("missing")] + [
    {"missing": "fractional", "matrix": COSTS, "intervals": True, "splits": "binary"},
    {"missing": "own-value", "matrix": COSTS, "intervals": True, "smoothing": 1},
    {"missing": "own-value", "pruning": "rules", "matrix": COSTS},
    {"missing": "fractional", "pruning": "rules", "intervals": True},
]


def make_numeric_columns(*names):
    return tuple(ColumnSchema(name, ColumnType.NUMERIC) for name in names)


def check_all_outputs(engine, directory, experiment, rows):
    expected = list_outputs(experiment.run.model, predict_via_file(directory, experiment, rows))
    assert engine(experiment, rows) == expected["prediction"]
    actual = engine(experiment, rows, with_probabilities=True)
    assert len(actual) >= len(expected) - 1
    for name, values in actual.items():
        is_float = isinstance(expected[name][0], float)
        assert values == (pytest.approx(expected[name], rel=1e-12) if is_float else expected[name]), name


@pytest.mark.parametrize("method", METHODS, ids=lambda method: "-".join(map(str, method.values()))[:24])
def test_learned_models(engine, tmp_path, method):
    experiment = train_experiment(tmp_path, make_customer_frame(240, 0), min_leaf=4, **method)
    assert isinstance(experiment.run.model, RuleList) == (method.get("pruning") == "rules")
    rows = pd.concat(
        [make_customer_frame(60, 0), make_customer_frame(120, 1, unseen=True)], ignore_index=True
    )
    expected = predict_class_names(tmp_path, experiment, rows)
    assert len(set(expected)) > 1
    assert engine(experiment, rows) == expected


def test_a_table_of_text_decides_as_a_typed_one(engine, tmp_path):
    experiment = train_experiment(tmp_path, make_customer_frame(240, 0), min_leaf=4, missing="fractional")
    rows = make_customer_frame(150, 2, unseen=True)
    assert engine(experiment, as_text(rows)) == predict_class_names(tmp_path, experiment, rows)


@pytest.mark.parametrize("seed", range(4))
def test_random_trees_with_every_kind_of_test_and_many_ties(engine, tmp_path, seed):
    random = np.random.default_rng(seed)
    values = ("red", "green", "blue", "grey")
    schema = DatasetSchema(
        (*make_numeric_columns("x", "y"), ColumnSchema("hue", ColumnType.NOMINAL, values)),
        "class",
        ("a", "b", "c"),
    )
    splits, total = [], 1
    while len(splits) < total:
        column, missing = (
            int(random.integers(3)),
            int(random.choice([STOP, ALL_BRANCHES, ALL_BRANCHES, 0, 1])),
        )
        low = float(random.integers(4))
        tests = [
            Split(column, threshold=low, missing=missing),
            Split(column, threshold=low, upper=low + 2, missing=missing),
            Split(column, threshold=np.inf, missing=1),
        ]
        if column == 2:
            order = random.permutation(4).tolist()
            groups = [((order[0],), tuple(sorted(order[1:3]))), tuple((code,) for code in order)]
            tests = [Split(2, element, missing=missing) for element in groups] + [
                Split(2, ((0, 1), ()), missing=1)
            ]
        leaf = total > 80 or (total - len(splits) > 1 and random.random() < 0.45)
        splits.append(None if leaf else tests[random.choice(3, p=[0.5, 0.4, 0.1])])
        total += 0 if leaf else splits[-1].n_branches
    experiment = make_experiment_from_splits(
        schema, splits, seed, COSTS.reindex_classes(COSTS.classes) / 7 if seed % 2 else None
    )
    cells = [[np.nan, *range(6)], [np.nan, *range(6)], [None, "pink", *values]]
    rows = pd.MultiIndex.from_product(cells, names=["x", "y", "hue"]).to_frame(index=False)
    check_all_outputs(engine, tmp_path, experiment, rows)
    expected = list_outputs(experiment.run.model, predict_via_file(tmp_path, experiment, rows))
    for name, values in run_json_export(experiment, to_records(rows)).items():
        assert values == (expected[name] if name == "prediction" else pytest.approx(expected[name])), name


@pytest.mark.parametrize(
    "method",
    [{"splits": "binary"}, {"max_depth": 1}, {"missing": "fractional"}, {"pruning": "rules"}],
    ids=["binary", "multiway", "fractional", "rules"],
)
def test_many_categories_are_grouped(engine, tmp_path, method):
    random = np.random.default_rng(0)
    codes = random.integers(0, 130, 1500)
    names = np.array(["other", "group 1", *(f"Shop {index}" for index in range(128))])
    frame = pd.DataFrame({"shop": names[codes], "x": random.integers(0, 3, len(codes))})
    labels = np.where((codes % 3 == 0) ^ ((codes % 7 == 0) & (frame.x == 1)), "a", "b")
    frame = frame.mask(random.random(frame.shape) < 0.03).assign(y=labels)
    experiment = train_experiment(tmp_path, frame, **method)
    rows = pd.DataFrame({"shop": [*names, "SHOP 5", "group 2", None], "x": np.resize([0, 1, None], 133)})
    check_all_outputs(engine, tmp_path, experiment, rows)
    if method in ({"splits": "binary"}, {"max_depth": 1}):
        assert 2 <= export_text(experiment, ".sql").count("THEN 'group") < 20


def test_a_spread_row_that_ties_gets_the_first_class(engine, tmp_path):
    schema = DatasetSchema(make_numeric_columns("x"), "class", ("first", "second"))
    experiment = make_experiment_from_splits(
        schema, [Split(0, threshold=0, missing=ALL_BRANCHES), None, None]
    )
    tree = experiment.run.model
    object.__setattr__(tree, "nodes", tree.nodes.with_branch_fractions(np.array([1, 0.5, 0.5])))
    object.__setattr__(tree, "outputs", np.array([[0, 1], [0.3 - 1e-12, 0.7 + 1e-12], [0.7, 0.3]]))
    rows = pd.DataFrame({"x": [np.nan, -1, 1]})
    assert (
        engine(experiment, rows)
        == predict_class_names(tmp_path, experiment, rows)
        == ["first", "second", "first"]
    )


@pytest.mark.parametrize(("missing", "depth"), [(STOP, 1100), (ALL_BRANCHES, 150)])
def test_a_chain_deeper_than_any_language_nests(engine, tmp_path, missing, depth):
    splits = [Split(0, threshold=0, missing=missing)]
    for level in range(1, depth):
        splits += [None, Split(level % 2, threshold=level, missing=missing)]
    experiment = make_experiment_from_splits(
        DatasetSchema(make_numeric_columns("x", "y"), "class", ("a", "b", "c")), [*splits, None, None]
    )
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.integers(0, depth * 1.2, (40, 2)), columns=["x", "y"]).mask(
        random.random((40, 2)) < 0.2
    )
    check_all_outputs(engine, tmp_path, experiment, rows)


def test_cells_at_and_beside_awkward_thresholds(engine, tmp_path):
    random = np.random.default_rng(3)
    thresholds = np.sort([0.1 + 0.2, -1e-30, 0.0, 1e22, 2.0**53, *random.normal(0, 1e3, 60)])
    splits = [element for threshold in thresholds for element in (None, Split(0, threshold=threshold))]
    experiment = make_experiment_from_splits(
        DatasetSchema(make_numeric_columns("x"), "class", tuple("abcdefg")), [*splits[1:], None, None]
    )
    rows = pd.DataFrame({"x": [*thresholds, *np.nextafter(thresholds, np.inf)]})
    assert engine(experiment, rows) == predict_class_names(tmp_path, experiment, rows)


def test_moments_with_fractions_and_zones(engine, tmp_path):
    noon = pd.Timestamp("1968-02-29 12:00:00").timestamp()
    schema = DatasetSchema((ColumnSchema("at", ColumnType.DATE),), "class", tuple("abcdefg"))
    splits = [Split(0, threshold=noon), None, Split(0, threshold=noon + 0.9996), None, None]
    experiment = make_experiment_from_splits(schema, splits)
    object.__setattr__(experiment.run.model, "outputs", np.eye(7)[:5])
    clocks = [" 12:00:00", "T12:00:00.001", " 12:00:00.9996", " 12:00:01", "T13:30:00+01:30", "T11:01-01:00"]
    rows = pd.DataFrame(
        {"at": ["1968-02-29" + clock for clock in ["", "T12:00:00Z", *clocks]] + ["1968-03-01"]}
    )
    expected = predict_class_names(tmp_path, experiment, rows)
    assert len(set(expected)) == 3
    assert engine(experiment, rows) == expected


def test_a_single_leaf(engine, tmp_path):
    rows = pd.DataFrame({"x": [1, 1, 1], "class": ["it's", "it's", "no"]})
    assert engine(train_experiment(tmp_path, rows), rows) == ["it's"] * 3
    outputs = engine(train_experiment(tmp_path, rows), rows, with_probabilities=True)
    assert outputs["probability_it's"] == [2 / 3] * 3


@pytest.mark.parametrize("missing", ["fractional", "own-value"])
def test_regression_near_1e9_keeps_its_digits(engine, tmp_path, missing):
    frame = make_customer_frame(300, 0)
    frame["outcome"] = 1e9 + frame.debt.fillna(0) / 7 + (frame.region == "east")
    experiment = train_experiment(tmp_path, frame, missing=missing, min_leaf=20)
    rows = make_customer_frame(60, 1, unseen=True).drop(columns="outcome")
    expected = list_outputs(experiment.run.model, predict_via_file(tmp_path, experiment, rows))
    assert experiment.run.model.schema.is_regression and len(set(expected["prediction"])) > 4
    for name, values in engine(experiment, rows, with_probabilities=True).items():
        assert (
            values == pytest.approx(expected[name], abs=1e-6, rel=0)
            if name != "leaf"
            else values == expected[name]
        )


@pytest.mark.parametrize("engine", ["sqlite", "postgresql"], indirect=True)
def test_sql_outputs_with_many_classes_and_conflicting_names(engine, tmp_path):
    classes = ("Aa", "AA", 'é"; --', *(f"c{index}" for index in range(140)))
    schema = DatasetSchema(make_numeric_columns("Leaf"), "class", classes)
    experiment = make_experiment_from_splits(schema, [Split(0, threshold=0), None, None])
    outputs = engine(experiment, pd.DataFrame({"Leaf": ["-1", "1", None, "(12)"]}), with_probabilities=True)
    assert outputs.pop("tree_leaf") == [1, 2, None, None]
    assert outputs.pop("prediction")[3] is None
    assert list(outputs)[:3] == ["probability_Aa", "tree_probability_AA", 'probability_é"; --']
    probabilities = np.array(list(outputs.values()), float).T
    assert np.array_equal(probabilities[:3], experiment.run.model.probabilities[[1, 2, 0]])
    assert np.isnan(probabilities[3]).all()


@pytest.mark.parametrize("missing", ["fractional", "own-value"])
def test_pmml_gives_the_probabilities(pmml, tmp_path, missing):
    experiment = train_experiment(
        tmp_path, make_customer_frame(240, 0), min_leaf=8, missing=missing, matrix=COSTS
    )
    rows, classes = make_customer_frame(50, 3), experiment.run.model.schema.classes
    found = [
        [row[f"probability({name})"] for name in classes] for row in pmml.compute_outputs(experiment, rows)
    ]
    assert np.allclose(found, predict_via_file(tmp_path, experiment, rows).probabilities)
