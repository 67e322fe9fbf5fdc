import csv

import numpy as np
import pytest

from workbench.experiment.experiment import Experiment
from workbench.experiment.pipeline import run_experiment
from workbench.experiment.run_config import RunConfig
from workbench.figures.tree.display_tree import DisplayTree
from workbench.figures.tree.node_boxes import build_node_text
from workbench.formats.experiment_file import load_experiment, save_experiment
from workbench.formats.readers import read_pasted_text
from workbench.learning.builder.thresholds import compute_midpoints
from workbench.learning.settings import Settings
from workbench.model.branch_conditions import BranchConditions
from workbench.model.formatting import format_condition, format_model
from workbench.model.node_search import find_nodes
from workbench.model.nodes import build_nodes
from workbench.model.split import Condition, Split
from workbench.services.scoring.scorer import score_file
from workbench.table.column import ColumnSchema, ColumnType
from workbench.table.dataset import DatasetSchema
from workbench.table.number_domain import NumberDomain, infer_number_domain


def fit_table(text, settings=None):
    config = RunConfig(settings=settings or Settings())
    return run_experiment(Experiment(read_pasted_text(text), config), with_evaluation=False)


def score_rules(experiment, directory, text):
    (directory / "new.csv").write_text(text)
    score_file(experiment, directory / "new.csv", directory / "out.csv")
    with (directory / "out.csv").open(encoding="utf-8-sig") as file:
        return [row["rule"] for row in csv.DictReader(file)]


def format_for_column(column_schema, condition):
    return format_condition(DatasetSchema((column_schema,), "y", ("no", "yes")), condition)


@pytest.mark.parametrize(
    ("values", "bounds", "expected"),
    [
        ([0, 1, np.nan], {"up_to": 0.5}, "x = 0"),
        ([0, 1], {"above": 0.5}, "x = 1"),
        ([0, 1, 7], {"above": 0.5}, "x ≥ 1"),
        ([0, 1, 7], {"up_to": 0}, "x = 0"),
        ([-1, 0, 1], {"up_to": 0.5}, "x ≤ 0"),
        ([-3, 0, 1], {"above": -2.5}, "x ≥ -2"),
        ([0, 9], {"above": 1.5, "up_to": 2.5}, "x = 2"),
        ([0, 9], {"above": 1.5, "up_to": 4.5, "outside": True}, "x (≤ 1 or ≥ 5)"),
        ([0, 90_000], {"above": 50_000}, "x > 50,000"),
        ([1990, 2020], {"above": 2014.5}, "x ≥ 2015"),
        ([334, 5642], {"up_to": 1820.5}, "x ≤ 1,820"),
        ([*range(99), 0.25], {"up_to": 0.5}, "x ≤ 0.5"),
    ],
)
def test_numeric_conditions(values, bounds, expected):
    column_schema = ColumnSchema("x", ColumnType.NUMERIC, domain=infer_number_domain(np.array(values, float)))
    assert format_for_column(column_schema, Condition(0, **bounds)) == expected


def test_ambiguous_categories_are_quoted():
    names = ("admin, clerical", "farm or fish", "doctor", 'a "b", c', "missing")
    text = format_for_column(ColumnSchema("job", ColumnType.NOMINAL, names), Condition(0, tuple(range(5))))
    assert text == 'job = "admin, clerical", "farm or fish", doctor, "a ""b"", c" or "missing"'


def test_branch_lists_only_reachable_values():
    root, child = Split(0, ((0, 1), (2, 3)), missing=0), Split(0, ((0, 1, 2), (3,)), missing=1)
    conditions = BranchConditions(build_nodes([root, None, child, None, None]))
    assert [conditions.get_condition(node) for node in (4, 3)] == [Condition(0, (3,)), Condition(0, (2,))]


@pytest.mark.parametrize(
    ("lower", "upper", "expected"),
    [
        (49_800, 50_900, 50_000),
        (44.05, 44.27, 44.2),
        (30, 30.1, 30),
        (2.4, 2.5, 2.45),
        (3, 4, 3.5),
        (-7, 90, 0),
    ],
)
def test_threshold_is_roundest_in_interval(lower, upper, expected):
    assert compute_midpoints(np.array([lower], float), np.array([upper], float), use_rounding=True) == [
        expected
    ]


def test_boxes_name_missing_values_and_coded_classes(tmp_path):
    experiment = fit_table("debts,BAD\n" + "0,0\n" * 6 + "1,1\n2,1\n?,1\n?,1\n", Settings("id3"))
    save_experiment(experiment, tmp_path / "saved.workbench")
    tree = load_experiment(tmp_path / "saved.workbench").run.model
    assert tree.schema.inputs[0].domain is NumberDomain.NON_NEGATIVE_INTEGER
    texts = [build_node_text(DisplayTree(tree), node, False, None) for node in (1, 2)]
    assert [(text.values, text.band_text) for text in texts] == [
        ("= 0", "BAD = 0"),
        ("≥ 1 or missing", "BAD = 1"),
    ]
    assert build_node_text(DisplayTree(tree), 1, False, rate_class=1).band_text == "0 % BAD = 1"
    assert find_nodes(tree, "debts = 1").tolist() == [1, 2]


def test_scored_rule_holds_for_numbers_that_training_lacked(tmp_path):
    experiment = fit_table("debts,y\n" + "0,no\n" * 9 + "1,yes\n2,yes\n" * 3)
    assert "missing" not in format_model(experiment.run.model)
    assert score_rules(experiment, tmp_path, "debts,id\n0,a\n,b\n0.7,c\n-1,d\n5,e\n") == [
        "debts = 0",
        "debts is missing (treated as 0)",
        "debts > 0.5",
        "debts ≤ 0.5",
        "debts ≥ 1",
    ]


def test_scored_rule_holds_for_categories_that_training_lacked(tmp_path):
    experiment = fit_table("town,y\n" + "a,no\nb,no\n" * 5 + "c,yes\n" * 5)
    assert score_rules(experiment, tmp_path, "town,id\nz,1\na,2\n,3\nc,4\n") == [
        "town has another value (treated as a or b)",
        "town = a or b",
        "town is missing (treated as a or b)",
        "town = c",
    ]
