"""A ranking tree reads in rates, and a coded class with its target, in every output."""

import numpy as np
import pandas as pd
import pytest

from tests.support.cli_runner import run_cli
from workbench import TreeClassifier
from workbench.experiment.segments import TOTAL_COLUMN_KEY
from workbench.figures.tree.export import save_tree_image
from workbench.formats.experiment_file import load_experiment
from workbench.formats.exports import export_text
from workbench.services.report.segments_section import compute_reported_segments

TOP_LEAF_TEXT = "late = 1: 40 % BAD = 1 (100 rows, decides BAD = 0)"


@pytest.fixture(scope="module")
def saved_path(tmp_path_factory):
    """40 of 100 late payers are bad, and 12 of the other 300, so that every leaf decides 0."""
    directory, index = tmp_path_factory.mktemp("loans"), np.arange(400)
    is_late = index < 100
    is_bad = np.where(is_late, index % 5 < 2, index % 25 == 0)
    pd.DataFrame({"late": is_late * 1, "BAD": is_bad * 1}).to_csv(directory / "loans.csv", index=False)
    result = run_cli("learn", directory / "loans.csv", "--target", "BAD", "--save", directory / "a.workbench")
    assert TOP_LEAF_TEXT in result.out
    return directory / "a.workbench"


def test_text_and_image_give_rates(saved_path, tmp_path):
    experiment = load_experiment(saved_path)
    assert TOP_LEAF_TEXT in TreeClassifier.load(saved_path).to_text()
    rules_text = export_text(experiment, ".txt")
    assert TOP_LEAF_TEXT in rules_text and "% BAD = 0" not in rules_text
    save_tree_image(experiment.run, tmp_path / "tree.svg")
    assert "lift 3.1" in (tmp_path / "tree.svg").read_text(encoding="utf-8")


def test_evaluation_names_a_coded_class_with_its_target(saved_path):
    result = run_cli("evaluate", saved_path.with_name("loans.csv"), "--target", "BAD", "--goal", "decide")
    assert 'always "BAD = 0"' in result.out and '"0"' not in result.out


def test_report_sums_the_total_column_of_the_gains_table(saved_path):
    experiment = load_experiment(saved_path)
    experiment.view[TOTAL_COLUMN_KEY] = "late"
    name, totals = compute_reported_segments(experiment, experiment.run).total_column
    assert (name, totals.sum()) == ("late", 100)
    experiment.view[TOTAL_COLUMN_KEY] = "deleted column"
    assert compute_reported_segments(experiment, experiment.run).total_column is None
