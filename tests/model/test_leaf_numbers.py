import csv

import pytest

from workbench.experiment.experiment import Experiment
from workbench.experiment.pipeline import run_experiment
from workbench.experiment.run_config import RunConfig
from workbench.formats.exports.graphs import build_tree_graph
from workbench.formats.exports.rules import build_rule_columns
from workbench.formats.readers import read_pasted_text
from workbench.learning.settings import Settings
from workbench.services.report.model_sections import build_rules_section
from workbench.services.scoring.scorer import score_file

TABLE = "a,b,y\n" + "p,u,no\np,v,yes\nq,u,no\nq,v,no\nq,v,no\nq,v,no\nr,u,yes\nr,u,yes\nr,v,no\n"
EXPECTED = {
    1: "a = p and b = u",
    2: "a = p and b = v",
    3: "a = q",
    4: "a = r and b = u",
    5: "a = r and b = v",
}


@pytest.fixture
def experiment():
    config = RunConfig(settings=Settings("id3"))
    return run_experiment(Experiment(read_pasted_text(TABLE), config), with_evaluation=False)


def test_leaves_are_numbered_left_to_right(experiment):
    tree = experiment.run.model
    assert tree.leaf_numbers.tolist() == [0, 0, 3, 0, 1, 2, 4, 5]
    assert tree.leaf_indices.tolist() == [4, 5, 2, 6, 7]
    assert dict(build_tree_graph(tree).nodes(data="leaf", default=0)) == dict(enumerate(tree.leaf_numbers))


def test_report_and_rule_export_use_leaf_numbers(experiment):
    columns = build_rule_columns(experiment.run.model)
    assert dict(zip(columns["rule"].to_pylist(), columns["if"].to_pylist(), strict=True)) == EXPECTED
    (table,) = (block for block in build_rules_section(experiment.run) if hasattr(block, "rows"))
    assert {int(row[0]): row[1].replace("\n", " ") for row in table.rows} == EXPECTED


def test_scored_leaf_is_blank_for_row_that_stops_at_internal_node(experiment, tmp_path):
    (tmp_path / "new.csv").write_text("a,b\nr,v\nq,u\np,w\np,u\n")
    score_file(experiment, tmp_path / "new.csv", tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        assert [row[-1] for row in csv.reader(file)] == ["leaf", "5", "3", "", "1"]
