"""Segments of a numeric target, segment names under edits, and gains across folds."""

import numpy as np
import pytest
from scipy import stats

from tests.support.frames import make_churn_frame, make_table
from workbench.evaluation.probability_curves import compute_probability_curves, compute_top_gain
from workbench.experiment.experiment import Experiment
from workbench.experiment.pipeline import run_experiment
from workbench.experiment.preparation import prepare_dataset
from workbench.experiment.run_config import RunConfig
from workbench.experiment.segments import compute_segment_table
from workbench.learning.settings import Settings
from workbench.model.segments import find_segment_names, rename_segment
from workbench.model.transforms import collapse_nodes
from workbench.table.dataset import Dataset, DatasetSchema
from workbench.table.recipe.recipe import Recipe
from workbench.table.source import Source
from workbench.text.segment_tables import build_segment_columns, summarize_selection


def fit_experiment(frame, target):
    source = Source(make_table(frame.drop(columns="customer_id"), "churn"), "table")
    config = RunConfig(Recipe().with_target(target), Settings("cart", {"pruning": "none", "max_depth": 3}))
    return run_experiment(Experiment(source, config), with_evaluation=False)


@pytest.mark.parametrize("offset", [0, -70])
def test_a_numeric_target_orders_leaves_by_their_mean(offset):
    frame = make_churn_frame(400).fillna(1)
    frame["charges"] += offset
    experiment = fit_experiment(frame, "charges")
    _, dataset = prepare_dataset(experiment.source, experiment.config.recipe)
    segments = compute_segment_table(experiment.run, experiment.source, dataset)
    leaves = experiment.run.model.predict(dataset.features).leaf_indices
    groups = [frame.charges[leaves == leaf] for leaf in segments.leaf_indices]
    assert segments.rates == pytest.approx(sorted((group.mean() for group in groups), reverse=True))
    expected_intervals = [tuple(stats.ttest_1samp(group, 0).confidence_interval()) for group in groups]
    np.testing.assert_allclose(np.column_stack(segments.rate_intervals), expected_intervals)
    assert build_segment_columns(segments)[1].header == "Mean"
    if offset:
        assert np.isnan(segments.lifts).all() and "total" not in summarize_selection(segments, 0.3)
    else:
        expected_gains = np.cumsum([group.sum() for group in groups]) / frame.charges.sum()
        assert segments.cumulative_gains == pytest.approx(expected_gains)


def test_a_name_follows_its_leaf_when_another_branch_is_pruned():
    tree = fit_experiment(make_churn_frame(400), "churn").run.model
    first_leaf, last_leaf = tree.leaf_indices[[0, -1]].tolist()
    named = rename_segment(tree, rename_segment(tree, (), first_leaf, "first"), last_leaf, " last\nleaf ")
    assert find_segment_names(tree, named) == {first_leaf: "first", last_leaf: "last leaf"}
    pruned_tree, _ = collapse_nodes(tree, np.arange(len(tree.nodes)) == 1)
    assert find_segment_names(pruned_tree, named) == {pruned_tree.leaf_indices[-1]: "last leaf"}
    assert find_segment_names(tree, rename_segment(tree, named, first_leaf, " ")) == {last_leaf: "last leaf"}


def test_gains_are_ranked_within_folds():
    """Each fold's tree is one leaf, and the fold with the higher prediction has fewer positive rows."""
    labels = np.r_[np.arange(100) < 10, np.arange(100) < 60].astype(np.int32)
    rows, scores = np.arange(200), np.repeat([0.4, 0.1], 100)
    dataset = Dataset(DatasetSchema((), "churn", ("no", "yes")), (), labels, np.ones(200), rows)
    curves = compute_probability_curves(dataset, rows, np.column_stack([1 - scores, scores]), (100, 100))
    assert compute_top_gain(curves[1], 0.1) == pytest.approx(0.1)
    curves = compute_probability_curves(dataset, rows, np.eye(2)[labels], (100, 100))
    assert compute_top_gain(curves[1], 0.35) == pytest.approx((10 + 35) / 70)
