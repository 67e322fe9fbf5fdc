"""Missing and unseen values that training never had take the heaviest branch, in every scorer."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from tests.support.export_models import make_experiment_from_splits, predict_class_names
from workbench import TreeClassifier
from workbench.experiment.experiment import Experiment
from workbench.experiment.pipeline import run_experiment
from workbench.experiment.preparation import resolve_config
from workbench.experiment.run_config import RunConfig
from workbench.formats.experiment_file import load_experiment, save_experiment
from workbench.formats.exports import export_model, export_text
from workbench.formats.readers import read_table
from workbench.learning.editing import grow_node, prune_node
from workbench.learning.settings import Settings
from workbench.model.default_branches import enable_default_branches
from workbench.model.node_search import trace_decision_path
from workbench.model.split import ALL_BRANCHES, STOP, Split
from workbench.table.column import MISSING, UNSEEN, ColumnSchema, ColumnType
from workbench.table.dataset import DatasetSchema

NEW_ROWS = pd.DataFrame({"region": [None, "abroad", None, "abroad"], "debt": [99, 99, 1, 1]})


def make_loans():
    """The root splits on region. Most rows are good, but outside the east a high debt is bad."""
    rows = [
        (region, debt, "bad" if region == "east" or debt > 90 else "good")
        for region in ("east", "north", "south", "west")
        for debt in range(100)
    ]
    return pd.DataFrame(rows, columns=["region", "debt", "outcome"])


def learn_loans(directory, preset="auto"):
    make_loans().to_csv(directory / "loans.csv", index=False)
    config = RunConfig(settings=Settings(preset))
    return run_experiment(Experiment(read_table(directory / "loans.csv"), config), with_evaluation=False)


def test_auto_uses_the_other_columns_of_a_row_with_a_missing_or_unseen_value(engine, tmp_path):
    experiment = learn_loans(tmp_path)
    assert experiment.run.model.nodes.column[0] == 0
    expected = ["bad", "bad", "good", "good"]
    assert predict_class_names(tmp_path, experiment, NEW_ROWS) == engine(experiment, NEW_ROWS) == expected


@pytest.mark.parametrize(("preset", "expected"), [("auto", "bad"), ("id3", "good"), ("cart", "good")])
def test_only_auto_has_default_branches_and_saving_keeps_the_routing(tmp_path, preset, expected):
    save_experiment(learn_loans(tmp_path, preset), tmp_path / "loans.workbench")
    assert (
        predict_class_names(tmp_path, load_experiment(tmp_path / "loans.workbench"), NEW_ROWS[:2])
        == [expected] * 2
    )
    assert TreeClassifier.load(tmp_path / "loans.workbench").predict(NEW_ROWS[1:2]).tolist() == [expected]


def test_an_edited_tree_keeps_its_default_branches(tmp_path):
    experiment = learn_loans(tmp_path)
    task = resolve_config(experiment.source, experiment.config).task
    tree = grow_node(prune_node(experiment.run.model, 0), 0, task, None)
    prediction = tree.predict([np.array([MISSING, UNSEEN], np.int32), np.array([99.0, 99.0])])
    assert [tree.schema.classes[decision] for decision in prediction.decisions] == ["bad", "bad"]
    assert max(trace_decision_path(tree, [MISSING, 99.0])) == prediction.leaf_indices[0]


def test_rules_and_graphs_state_the_default_branch(tmp_path):
    experiment = learn_loans(tmp_path)
    assert "if region ≠ east (or missing) and debt ≥ 91 then bad" in export_text(experiment, ".txt")
    export_model(experiment, tmp_path / "tree.graphml")
    graph = nx.read_graphml(tmp_path / "tree.graphml")
    assert graph.nodes["0"]["missing"] == "branch"
    labels = {label for _, _, label in graph.edges("0", data="label")}
    assert labels == {"region = east", "region ≠ east (or missing)"}


def test_an_unseen_value_does_not_take_the_branch_for_missing_values():
    schema = DatasetSchema((ColumnSchema("hue", ColumnType.NOMINAL, ("red",)),), "class", ("a", "b"))
    tree = make_experiment_from_splits(schema, [Split(0, ((0,), ()), missing=1), None, None]).run.model
    tree = enable_default_branches(replace(tree, statistics=np.array([[1, 9], [1, 0], [0, 9]])))
    assert tree.predict([np.array([UNSEEN, MISSING], np.int32)]).leaf_indices.tolist() == [1, 2]


@pytest.mark.parametrize("seed", range(3))
def test_exports_of_random_trees_with_default_branches(engine, tmp_path, seed):
    random = np.random.default_rng(seed)
    values = ("red", "green", "blue", "other", "grey")
    schema = DatasetSchema(
        (ColumnSchema("x", ColumnType.NUMERIC), ColumnSchema("hue", ColumnType.NOMINAL, values)),
        "class",
        tuple("abc"),
    )
    splits = []
    # Deeper than SQL nests, so that conditions of several levels are merged.
    for _ in range(10):
        missing, codes = (
            int(random.choice([STOP, STOP, ALL_BRANCHES if seed else 0, 1])),
            random.permutation(4),
        )
        candidates = [
            Split(0, threshold=float(random.integers(5)), missing=missing),
            Split(1, ((int(codes[0]),), tuple(sorted(codes[1:3].tolist()))), missing=missing),
        ]
        splits += (
            random.permutation([candidates[random.integers(2)], None]).tolist() if splits else [candidates[1]]
        )
    experiment = make_experiment_from_splits(schema, [*splits, None, None], seed)
    fit_result = experiment.run.fit_result
    tree = replace(fit_result.model, nodes=replace(fit_result.model.nodes, has_default_branches=True))
    experiment = replace(
        experiment, runs=(replace(experiment.run, fit_result=replace(fit_result, model=tree)),)
    )
    cells = [[np.nan, *range(6)], [None, "pink", *values]]
    rows = pd.MultiIndex.from_product(cells, names=["x", "hue"]).to_frame(index=False)
    assert engine(experiment, rows) == predict_class_names(tmp_path, experiment, rows)
