"""The report's summary, tree, rules and method for a numeric target."""

import numpy as np
import pandas as pd
import pytest

from tests.support.frames import make_table
from workbench.experiment.experiment import Experiment
from workbench.experiment.pipeline import run_experiment
from workbench.experiment.run_config import RunConfig
from workbench.formats.experiment_file.redaction import redact_rows
from workbench.learning.settings import Settings
from workbench.services.report.document import build_report_document
from workbench.table.recipe.recipe import Recipe
from workbench.table.source import Source

pytestmark = pytest.mark.usefixtures("qapp")


def run_regression(max_depth):
    x = np.arange(200.0)
    frame = pd.DataFrame({"x": x, "price": np.where(x < 120, 1000, 5000) + x % 40 * 10})
    config = RunConfig(Recipe().with_target("price"), settings=Settings("id3", {"max_depth": max_depth}))
    return run_experiment(Experiment(Source(make_table(frame), "table"), config))


def build_sections(experiment):
    return {section.title: section.blocks for section in build_report_document(experiment).sections}


@pytest.mark.parametrize("has_rows", [True, False])
def test_summary_and_rules_give_predictions(has_rows):
    experiment = run_regression(max_depth=1)
    sections = build_sections(experiment if has_rows else redact_rows(experiment))
    assert sections["Summary"][0].text == (
        'A decision tree of 2 leaves predicts "price", using 1 column of the 1 available. '
        "Its predictions run from 1,195 to 5,195, around a mean of 2,795."
    )
    assert sections["The rules"][1].rows == (
        ("1", "x ≤ 119", "1,195", "120", "1,030 to 1,360"),
        ("2", "x ≥ 120", "5,195", "80", "5,030 to 5,360"),
    )
    method = sections["The method"]
    assert "squared error" in method[0].text and "Information gain" not in str(method[-1].rows)


def test_single_leaf_predicts_the_mean():
    paragraph = build_sections(run_regression(max_depth=0))["The tree"][0]
    assert paragraph.text == "The tree has no split: it predicts 2,795 for every row."
