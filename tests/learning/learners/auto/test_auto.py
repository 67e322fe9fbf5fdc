"""Auto as the default preset: what it finds, and what it promises of any tree."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.support.datasets import make_dataset_from_columns, make_mixed_frame
from tests.support.model_factories import assert_weight_conserved, fit_preset, get_leaves, to_comparable
from workbench.base.errors import Cancelled
from workbench.base.progress import Progress
from workbench.formats.samples import read_sample_source
from workbench.learning.fit import fit_model, make_task
from workbench.learning.presets import PRESETS
from workbench.learning.registry import get_strategies
from workbench.learning.settings import Settings
from workbench.model.split import ALL_BRANCHES
from workbench.model.transforms import sum_node_statistics
from workbench.objective.cost_matrix import CostMatrix
from workbench.table.dataset import make_dataset

COSTS = CostMatrix.from_array(("0", "1", "2"), np.array([[0, 1, 3], [2, 0, 1], [5, 2, 0]]))


@pytest.fixture(scope="module")
def dataset():
    return make_dataset_from_columns(make_mixed_frame(3, 400, n_classes=3, missing_rate=0.08))


def fit_auto(data, **options):
    return fit_preset(data, "auto", **options)


def make_normal_columns(seed, n_rows):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(n_rows, 6)), columns=list("abcdef")), rng


def evaluate_on_holdout(frame, settings):
    """The tree from the first half of the rows, and its accuracy on the second."""
    data = make_dataset_from_columns(frame)
    training, held = np.array_split(data.get_all_rows(), 2)
    tree = fit_model(make_task(data, settings, rows=training)).model
    return tree, np.mean(tree.predict(data.features, held).decisions == data.labels[held])


def test_it_is_the_default_and_comes_first():
    assert Settings().preset == next(iter(PRESETS)) == Settings()["pruning"] == "auto"


@pytest.mark.parametrize("missing", get_strategies("missing"))
@pytest.mark.parametrize("matrix", [None, COSTS])
def test_the_tree_shows_real_rows_and_decides_by_them(dataset, missing, matrix):
    result = fit_auto(dataset, missing=missing, matrix=matrix, min_leaf=4, detail=7)
    tree = result.model
    assert 2 < tree.n_leaves <= result.unpruned_tree.n_leaves
    assert_weight_conserved(result, dataset)
    assert tree.total_weights.min() >= 4 - 1e-6
    np.testing.assert_allclose(tree.counts, sum_node_statistics(tree, dataset, result.rows), atol=1e-9)
    count_losses = tree.counts @ tree.loss
    np.testing.assert_allclose(
        count_losses[np.arange(len(tree.nodes)), tree.decisions], count_losses.min(axis=1)
    )
    assert ((tree.probabilities > 0) & (tree.probabilities < 1)).all()
    assert (tree.nodes.missing[0] == ALL_BRANCHES) == (missing == "fractional")


def test_no_test_ends_in_two_leaves_that_decide_alike(dataset):
    tree = fit_auto(dataset, detail=9).model
    leaves = get_leaves(tree)
    duplicates = leaves[:-1][np.diff(tree.nodes.parent[leaves]) == 0]
    assert len(duplicates) > 3
    assert (tree.decisions[duplicates] != tree.decisions[duplicates + 1]).all()


def test_it_is_smaller_and_more_accurate_than_c45():
    def compute_means(preset):
        results = [evaluate_on_holdout(make_mixed_frame(seed, 1200), Settings(preset)) for seed in range(20)]
        return np.mean([(tree.n_leaves, accuracy) for tree, accuracy in results], axis=0)

    (leaves, accuracy), (c45_leaves, c45_accuracy) = compute_means("auto"), compute_means("c45")
    assert leaves < c45_leaves
    assert accuracy > c45_accuracy


def test_detail_runs_from_simple_to_close_fitting(dataset):
    trees = [fit_auto(dataset, detail=detail).model for detail in (1, 3, 5, 7, 9)]
    leaves = [tree.n_leaves for tree in trees]
    assert leaves == sorted(leaves)
    assert leaves[0] < leaves[2] < leaves[4]


def test_other_options_override_it(dataset):
    assert fit_auto(dataset, max_depth=2, detail=9).model.nodes.depth.max() == 2
    assert fit_auto(dataset, max_leaves=3).model.n_leaves <= 3
    assert fit_auto(dataset, splits="multiway", detail=9).model.nodes.n_children.max() > 2
    assert to_comparable(fit_auto(dataset, criterion="gini").unpruned_tree) != to_comparable(
        fit_auto(dataset).unpruned_tree
    )
    assert to_comparable(fit_auto(dataset, seed=2).unpruned_tree) != to_comparable(
        fit_auto(dataset).unpruned_tree
    )
    assert to_comparable(fit_auto(dataset, pruning="mdl").model) == to_comparable(
        fit_preset(dataset, splits="binary", pruning="mdl").model
    )


def test_it_avoids_a_costly_copy_of_a_free_column():
    frame = make_mixed_frame(1, 400, missing_rate=0)
    data = make_dataset_from_columns(frame.assign(copy=frame["smooth"]))
    for costly, free in ("smooth", "copy"), ("copy", "smooth"):
        tree = fit_model(make_task(data, Settings(), column_costs={costly: 100})).model
        tested = {data.schema.inputs[column].name for column in tree.nodes.column if column >= 0}
        assert tested & {costly, free} == {free}


def test_play_tennis_gives_a_tree():
    tree = fit_auto(make_dataset(read_sample_source("tennis").table)).model
    assert tree.schema.inputs[tree.nodes.column[0]].name == "outlook"
    assert tree.n_leaves >= 3


@pytest.mark.parametrize("n_rows", [60, 300, 3000])
def test_noise_gives_one_leaf(n_rows):
    frame, rng = make_normal_columns(n_rows, n_rows)
    result = fit_auto(frame.assign(y=rng.integers(2, size=n_rows)))
    assert result.model.n_leaves == 1
    assert "chance" in result.notes[-1]


def test_an_exact_rule_is_found_exactly():
    frame, _ = make_normal_columns(1, 500)
    tree = fit_auto(frame.assign(y=(frame["a"] > 0) & (frame["b"] > 0))).model
    assert tree.n_leaves == 3
    assert (np.count_nonzero(tree.counts[get_leaves(tree)], axis=1) == 1).all()


def test_costs_bring_out_a_rare_class():
    frame, rng = make_normal_columns(1, 2000)
    frame["y"] = (rng.random(2000) < np.where(frame["a"] > 1, 0.15, 0.005)).astype(int)
    tree = fit_auto(frame, matrix=CostMatrix.from_array(("0", "1"), np.array([[0, 1], [30, 0]]))).model
    assert tree.nodes.column[0] == 0
    assert tree.nodes.threshold[0] == pytest.approx(1, abs=0.3)
    assert tree.n_leaves <= 4


@pytest.mark.parametrize("n_values", [300, 100_000])
def test_a_useless_column_with_many_values_is_left_out(n_values):
    frame = make_mixed_frame(1, 1000)
    frame.insert(0, "code", np.random.default_rng(1).integers(n_values, size=1000).astype(str))
    tree = fit_auto(frame).model
    assert tree.n_leaves > 1
    assert 0 not in tree.nodes.column


def test_a_hundred_classes():
    frame, _ = make_normal_columns(1, 4000)
    frame["y"] = 10 * pd.qcut(frame["a"], 10, labels=False) + pd.qcut(frame["b"], 10, labels=False)
    frame.loc[::50, "y"] = 0
    tree, accuracy = evaluate_on_holdout(frame, Settings())
    assert accuracy > 0.85
    assert tree.n_leaves < 200


def test_a_short_tally_gives_the_tree_of_its_repeated_rows():
    frame, repeats = make_mixed_frame(2, 15), np.random.default_rng(1).integers(2, 4, 15)
    totals = replace(make_dataset_from_columns(frame), weights=repeats)
    assert to_comparable(fit_auto(totals).model) == to_comparable(
        fit_auto(frame.loc[frame.index.repeat(repeats)]).model
    )


def test_extreme_numbers_and_empty_columns_are_no_trouble():
    frame = make_mixed_frame(1, 300).assign(empty=np.nan, same=1.0)
    frame["smooth"] = np.clip(frame["smooth"], -1.7, 1.7) * 1e308
    frame.loc[:9, "tied"] = [np.inf, -np.inf] * 5
    assert fit_auto(frame).model.nodes.column[0] == 0


@pytest.mark.parametrize("matrix", [None, COSTS])
def test_a_seed_repeats_with_any_number_of_threads(monkeypatch, matrix):
    data = make_dataset_from_columns(make_mixed_frame(1, 7000, n_classes=3))
    built_trees = []
    for threads in "13":
        monkeypatch.setenv("WORKBENCH_THREADS", threads)
        built_trees.append(to_comparable(fit_auto(data, matrix=matrix).unpruned_tree))
    assert built_trees[0] == built_trees[1]


def test_nothing_is_learned_from_other_rows():
    table, other = make_mixed_frame(1, 300), make_mixed_frame(2, 300)
    other.iloc[100:] = table.iloc[100:]
    first, second = (
        fit_model(make_task(make_dataset_from_columns(element), Settings(), rows=np.arange(100, 300)))
        for element in (table, other)
    )
    assert to_comparable(first.unpruned_tree) == to_comparable(second.unpruned_tree)


@pytest.mark.parametrize("fraction", [0, 0.1, 0.5, 0.7])
def test_a_stop_at_any_stage_ends_the_work(dataset, fraction):
    progress = Progress(lambda done, _: progress.cancel() if done >= fraction else None)
    with pytest.raises(Cancelled):
        fit_auto(dataset, progress=progress)
