"""Regression through `fit_model`: every pruning method, on ordinary and on extreme targets."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.support.datasets import is_same_tree, make_prepared_task
from tests.support.regression import fit_regression, make_regression_dataset, make_regression_frame
from workbench.base.errors import WorkbenchError
from workbench.learning import editing
from workbench.learning.builder.grow import grow_tree
from workbench.learning.completion import complete_node
from workbench.learning.fit import fit_model, make_task
from workbench.learning.pruning.chi_square import compute_f_test_p_values
from workbench.learning.registry import get_strategies
from workbench.learning.settings import Settings
from workbench.model.routing import select_node_rows
from workbench.model.split import Split
from workbench.model.transforms import sum_node_statistics
from workbench.objective import regression

METHODS = [key for key, strategy in get_strategies("pruning").items() if not strategy.needs_classes]
PRUNING_METHODS = [key for key in METHODS if key != "none"]
MISSING_STRATEGIES = [
    key for key, strategy in get_strategies("missing").items() if not strategy.needs_classes
]


def make_step_frame(seed, row_count, noise):
    """Return a frame whose target has four levels, plus `noise`, and the levels."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.uniform(size=(row_count, 4)).round(2), columns=list("abcd"))
    levels = np.where(frame.a < 0.5, 10.0 * (frame.b < 0.3), 30 + 20.0 * (frame.c < 0.6))
    return frame.assign(y=levels + rng.normal(0, noise, row_count)), levels


def predict_frame(tree, frame):
    return tree.predict(make_regression_dataset(frame).features)


@pytest.mark.parametrize("noise", [0, 0.01, 1])
@pytest.mark.parametrize("pruning", PRUNING_METHODS)
def test_pruning_recovers_a_step_function(pruning, noise):
    tree = fit_regression(make_step_frame(0, 1000, noise)[0], pruning=pruning).model
    test_frame, levels = make_step_frame(1, 1000, noise)
    errors = predict_frame(tree, test_frame).decisions - levels
    assert np.sqrt(np.mean(errors**2)) <= 0.4 * noise + 1e-12
    assert 4 <= tree.n_leaves <= (4 if noise == 0 else 60 if pruning == "reduced-error" else 6)


@pytest.mark.parametrize("pruning", ["auto", "chi-square", "mdl"])
def test_noise_gives_one_leaf(pruning):
    for seed in range(3):
        frame = make_regression_frame(seed, 400).assign(y=np.random.default_rng(seed + 50).normal(size=400))
        result = fit_regression(frame, pruning=pruning)
        assert result.model.n_leaves == 1 and result.notes[0].startswith("The tree is one leaf because")


@pytest.mark.parametrize(("offset", "factor"), [(1e9, 1), (0, 2.0**-40), (0, 2.0**60)])
@pytest.mark.parametrize("pruning", METHODS)
def test_the_offset_and_unit_of_the_target_do_not_change_the_pruned_tree(pruning, offset, factor):
    frame = make_regression_frame(3, 300)
    targets = 16 + (frame.y * 1024).round() / 1024
    expected = fit_regression(frame.assign(y=targets), pruning=pruning, max_leaves=12).model
    tree = fit_regression(frame.assign(y=offset + factor * targets), pruning=pruning, max_leaves=12).model
    assert is_same_tree(tree, expected) and tree.n_leaves > 2
    assert (tree.decisions - offset) / factor == pytest.approx(expected.decisions, abs=1e-5)
    spreads = tree.outputs[:, regression.STANDARD_DEVIATION] / factor
    assert spreads == pytest.approx(expected.outputs[:, regression.STANDARD_DEVIATION], rel=1e-6)


@pytest.mark.parametrize("pruning", METHODS)
def test_a_constant_target_gives_one_exact_leaf(pruning):
    result = fit_regression(make_regression_frame(0, 100).assign(y=0.1), pruning=pruning)
    assert result.model.outputs.tolist() == [[0.1, 0, *[0.1] * 7]]
    assert result.notes[0] == 'The tree is one leaf because "y" is 0.1 in every training row.'


@pytest.mark.parametrize("row_count", [1, 2, 3, 7])
@pytest.mark.parametrize("pruning", METHODS)
def test_a_tiny_table_gives_finite_outputs(pruning, row_count):
    frame = pd.DataFrame({"x": range(row_count), "y": np.arange(row_count) ** 2 / 2})
    tree = fit_regression(frame, pruning=pruning).model
    assert np.isfinite(tree.outputs).all() and tree.decisions[0] == pytest.approx(frame.y.mean())


@pytest.mark.parametrize("pruning", ["none", "chi-square"])
def test_a_huge_outlier_is_named_and_leaves_the_other_rows_exact(pruning):
    frame = make_step_frame(0, 400, 0)[0]
    frame.loc[17, ["d", "y"]] = 2, 1e15
    assert '"y" is 1e+15 in row 18' in make_regression_dataset(frame).notes[0]
    tree = fit_regression(frame, pruning=pruning).model
    assert tree.n_leaves == 5 and np.array_equal(predict_frame(tree, frame).decisions, frame.y)


@pytest.mark.parametrize("value", [np.inf, -np.inf, 1e200])
def test_an_infinite_target_is_refused_with_its_row(value):
    with pytest.raises(WorkbenchError, match=r'The target "y" is \S+ in row 3\. Regression needs finite'):
        make_regression_dataset({"x": [1, 2, 3], "y": [np.nan, 2.5, value]})


def test_rows_with_a_missing_target_are_left_out():
    dataset = make_regression_dataset({"x": [1, 2, 3], "y": [1.5, np.nan, 4.0]})
    assert dataset.targets.tolist() == [1.5, 4] and dataset.table_rows.tolist() == [0, 2]
    assert dataset.notes == ('Rows left out because "y" is missing: 1.',)


@pytest.mark.parametrize("missing", MISSING_STRATEGIES)
@pytest.mark.parametrize("pruning", METHODS)
def test_statistics_are_those_of_the_training_rows(pruning, missing):
    frame = make_regression_frame(1, 300, missing_rate=0.05)
    frame["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(frame.y.round().clip(-1, 2), "D")
    frame["shape"] = pd.Categorical(frame["shape"], list("zxy"), ordered=True)
    dataset = make_regression_dataset(frame)
    result = fit_model(make_task(dataset, Settings("cart", {"pruning": pruning, "missing": missing})))
    tree = result.model
    assert tree.statistics == pytest.approx(sum_node_statistics(tree, dataset, result.rows))
    assert tree.n_leaves > 2 and np.isfinite(tree.predict(dataset.features).probabilities).all()


def test_the_f_test_agrees_with_scipy():
    frame = make_regression_frame(2, 60, missing_rate=0, noise=3)[["colour", "y"]]
    tree = grow_tree(make_prepared_task(make_regression_dataset(frame))).tree
    expected = stats.f_oneway(*(group for _, group in frame.y.groupby(frame.colour))).pvalue
    assert compute_f_test_p_values(tree)[0] == pytest.approx(expected)


def test_squared_losses_equal_those_of_the_rows():
    dataset = make_regression_dataset(make_regression_frame(2, 80))
    tree = grow_tree(make_prepared_task(dataset, max_depth=0)).tree
    statistics = sum_node_statistics(tree, dataset, dataset.get_all_rows(), power=2)
    losses = tree.objective.compute_losses(statistics, np.array([0.7]), power=2)
    assert losses == pytest.approx([np.sum((dataset.targets - 0.7) ** 4)])


def check_node_distributions(tree, dataset):
    for node in range(len(tree.nodes)):
        rows, weights = select_node_rows(
            tree.nodes, node, dataset.features, dataset.get_all_rows(), dataset.weights
        )
        targets, outputs = np.repeat(dataset.targets[rows], weights.astype(int)), tree.outputs[node]
        assert outputs[regression.MEAN] == pytest.approx(targets.mean())
        expected = np.quantile(targets, regression.QUANTILE_LEVELS, method="averaged_inverted_cdf")
        assert outputs[regression.FIRST_QUANTILE :] == pytest.approx(expected)
        if len(rows) == len(targets) > 1:
            assert outputs[regression.STANDARD_DEVIATION] == pytest.approx(targets.std(ddof=1))


@pytest.mark.parametrize("max_weight", [1, 3])
def test_each_node_describes_its_rows(max_weight):
    dataset = make_regression_dataset(make_regression_frame(5, 200))
    dataset = replace(dataset, weights=np.random.default_rng(0).integers(max_weight, size=200) + 1)
    check_node_distributions(fit_model(make_task(dataset, Settings("id3"))).model, dataset)


@pytest.mark.parametrize("pruning", METHODS)
def test_the_range_holds_about_four_fifths_of_new_rows(pruning):
    frame = make_regression_frame(6, 6000, noise=0.5)
    frame["y"] = np.exp(frame.y / 2)
    tree = fit_regression(frame[:2000], pruning=pruning).model
    outputs, targets = predict_frame(tree, frame[2000:]).probabilities, frame.y[2000:]
    is_covered = targets.between(outputs[:, regression.RANGE_LOW], outputs[:, regression.RANGE_HIGH])
    assert 0.75 < is_covered.mean() < 0.85


def test_manual_edits_keep_means_and_distributions():
    frame = make_regression_frame(4, 150, missing_rate=0)
    task = make_prepared_task(make_regression_dataset(frame))
    tree = editing.prune_node(fit_model(task).model, 0)
    split = Split(0, threshold=0.25)
    explained = frame.y.groupby(frame.smooth > 0.25).transform("mean").var() / frame.y.var()
    assert editing.compute_split_gain(task, split) == pytest.approx(explained)
    tree = editing.grow_node(editing.split_node(tree, 0, task, split), 1, task, max_depth=2)
    assert tree.nodes.depth.max() == 3
    check_node_distributions(tree, task.dataset)
    check_node_distributions(editing.split_node(tree, 0, task, Split(0, threshold=0.0)), task.dataset)


def test_auto_ignores_the_order_of_rows():
    frame = make_regression_frame(8, 300)
    first, second = (fit_regression(variant, "auto").model for variant in (frame, frame[::-1]))
    assert is_same_tree(first, second) and first.decisions == pytest.approx(second.decisions)


def test_auto_respects_min_leaf_and_max_leaves():
    tree = fit_regression(make_regression_frame(8, 600), "auto", min_leaf=40, max_leaves=6).model
    assert tree.n_leaves == 6 and tree.total_weights.min() >= 40


def test_auto_is_no_worse_than_the_mean_on_rare_and_skewed_claims():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(4000, 6)), columns=list("abcdef"))
    rates = 1 / (1 + np.exp(2.7 - 0.6 * frame.a))
    frame["y"] = (rng.random(4000) < rates) * rng.lognormal(7, 1.3, 4000)
    expected = rates * np.exp(7 + 1.3**2 / 2)
    predictions = predict_frame(fit_regression(frame, "auto").model, frame).decisions
    assert np.mean((predictions - expected) ** 2) < np.mean((frame.y.mean() - expected) ** 2)


def test_auto_completes_a_tree_below_a_fixed_split():
    frame = make_step_frame(0, 600, 1)[0]
    task = make_task(make_regression_dataset(frame), Settings())
    stump = editing.split_node(editing.prune_node(fit_model(task).model, 0), 0, task, Split(3, threshold=0.5))
    tree, _ = complete_node(stump, 0, (), task, fit_model)
    assert tree.nodes.column[0] == 3 and 8 <= tree.n_leaves <= 12 and np.isfinite(tree.outputs).all()
    test_frame, levels = make_step_frame(1, 600, 1)
    assert np.median(np.abs(predict_frame(tree, test_frame).decisions - levels)) < 0.3


def test_auto_finds_a_rare_segment_with_a_large_effect():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(5000, 5)), columns=list("abcdy"))
    is_rare = np.arange(5000) % 250 == 0
    frame = frame.assign(plan=np.where(is_rare, "enterprise", "basic"), y=frame.y + 20 * is_rare)
    predictions = predict_frame(fit_regression(frame, "auto").model, frame).decisions
    assert predictions[is_rare] == pytest.approx(20, abs=1)
