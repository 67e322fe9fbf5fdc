from dataclasses import replace

import numpy as np
import pytest

from tests.learning.builder import brute_force
from tests.learning.builder.test_against_brute_force import partition_by_split, path  # noqa: F401
from tests.support.datasets import build_unpruned_tree, is_same_tree, make_prepared_task
from tests.support.regression import make_regression_dataset, make_regression_frame
from workbench.learning.builder import presort
from workbench.learning.builder.candidates import rank_splits
from workbench.learning.builder.grow import grow_tree
from workbench.model.transforms import sum_node_statistics
from workbench.table.column import is_missing

pytestmark = pytest.mark.usefixtures("path")
MISSING_STRATEGIES = ["own-value", "node-most-common", "fractional"]


def check_every_node(task, max_depth=None):
    growth, dataset, settings = grow_tree(task), task.dataset, task.settings
    tree, nominal = growth.tree, [schema.is_nominal for schema in dataset.schema.inputs]
    columns = [np.where(is_missing(values), None, values) for values in dataset.features]
    rows = [[column[row] for column in columns] for row in task.rows]
    samples_by_node = {0: list(zip(rows, task.targets, task.weights, strict=True))}
    for node in range(len(tree.nodes)):
        samples = samples_by_node.pop(node)
        assert tree.total_weights[node] == pytest.approx(brute_force.sum_weights(samples))
        assert tree.decisions[node] == pytest.approx(brute_force.compute_mean(samples))
        loss = tree.objective.compute_losses(tree.statistics[[node]], tree.decisions[[node]])
        assert loss == pytest.approx(brute_force.compute_squared_error(samples), abs=1e-9)
        is_splittable = len({target for _, target, _ in samples}) > 1 and tree.nodes.depth[node] != max_depth
        oracle_settings = settings.to_dict() | {"criterion": "squared-error"}
        gains = (
            brute_force.compute_best_gains(samples, nominal, oracle_settings, None) if is_splittable else []
        )
        best = max((gain for gain in gains if gain is not None), default=None)
        if tree.nodes.n_children[node] == 0:
            assert best is None
            continue
        split = tree.nodes.get_split(node)
        scored, children = partition_by_split(samples, split, nominal[split.column], settings["missing"])
        assert brute_force.compute_gain("squared-error", scored, samples, None) == pytest.approx(
            best, abs=1e-8
        )
        assert growth.gains[node] == pytest.approx(best, abs=1e-8)
        assert split.column == next(c for c, g in enumerate(gains) if g is not None and g > best - 1e-9)
        samples_by_node.update(zip(tree.nodes.get_children(node), children, strict=True))
    assert len(tree.nodes) > 1


@pytest.mark.parametrize("missing", MISSING_STRATEGIES)
@pytest.mark.parametrize("seed", range(3))
def test_every_node_takes_the_split_of_least_squared_error(seed, missing):
    frame = make_regression_frame(seed, 45)
    # Rounding gives ties and constant nodes.
    dataset = make_regression_dataset(frame.assign(y=frame.y.round(seed)))
    check_every_node(make_prepared_task(dataset, missing=missing, min_leaf=1 + seed))


@pytest.mark.parametrize("missing", MISSING_STRATEGIES)
def test_binary_partitions_of_categories_are_exact(missing):
    for seed in range(3):
        dataset = make_regression_dataset(make_regression_frame(seed, 50)[["colour", "shape", "y"]])
        # Below the root, fractional weights can make a side too light, and the best valid one unordered.
        max_depth = 1 if missing == "fractional" else None
        task = make_prepared_task(dataset, splits="binary", missing=missing, max_depth=max_depth)
        check_every_node(task, max_depth)


@pytest.mark.parametrize("missing", ["own-value", "fractional"])
def test_intervals_weights_and_a_subset_of_rows(missing):
    dataset = make_regression_dataset(make_regression_frame(5, 45))
    dataset = replace(dataset, weights=np.random.default_rng(0).uniform(0.5, 3, 45))
    task = make_prepared_task(dataset, intervals=True, missing=missing, min_leaf=3)
    check_every_node(task.select_rows(np.arange(45) % 3 > 0))


@pytest.mark.parametrize("missing", [*MISSING_STRATEGIES, "most-common", "drop"])
@pytest.mark.parametrize("splits", ["multiway", "binary", "grouped"])
def test_weight_two_equals_a_repeated_row(splits, missing):
    frame = make_regression_frame(7, 120)
    repeats = np.random.default_rng(1).integers(1, 3, len(frame))
    options = {"splits": splits, "missing": missing, "min_leaf": 3}
    weighted = build_unpruned_tree(replace(make_regression_dataset(frame), weights=repeats), **options)
    repeated = build_unpruned_tree(make_regression_dataset(frame.loc[frame.index.repeat(repeats)]), **options)
    assert is_same_tree(weighted, repeated)
    assert weighted.decisions == pytest.approx(repeated.decisions)


@pytest.mark.parametrize("missing", MISSING_STRATEGIES)
def test_statistics_equal_those_of_the_routed_rows(missing):
    dataset = make_regression_dataset(make_regression_frame(2, 600))
    tree = build_unpruned_tree(dataset, missing=missing, min_leaf=5)
    assert tree.statistics == pytest.approx(sum_node_statistics(tree, dataset, dataset.get_all_rows()))


@pytest.mark.parametrize(("offset", "factor"), [(1e9, 1), (0, 2.0**-60), (-1e15, 2.0**20)])
def test_the_offset_and_unit_of_the_target_do_not_change_the_tree(offset, factor):
    frame = make_regression_frame(4, 300)
    targets = (frame.y * 1024).round() / 1024
    expected = build_unpruned_tree(make_regression_dataset(frame.assign(y=targets)))
    tree = build_unpruned_tree(make_regression_dataset(frame.assign(y=offset + factor * targets)))
    assert is_same_tree(tree, expected)
    assert (tree.decisions - offset) / factor == pytest.approx(expected.decisions, abs=1e-6)


def test_lookahead_finds_an_interaction_without_main_effects():
    values = np.random.default_rng(0).integers(2, size=(5, 400))
    columns = {f"x{index}": column for index, column in enumerate(values)}
    dataset = make_regression_dataset(columns | {"y": 7.5 * (values[3] != values[4])})
    assert build_unpruned_tree(dataset, lookahead=True).n_leaves == 4


def test_ranked_splits_give_the_explained_fraction_of_variance():
    frame = make_regression_frame(1, 200, missing_rate=0)
    candidates = rank_splits(make_prepared_task(make_regression_dataset(frame)))
    (candidate,) = (c for c in candidates if frame.columns[c.split.column] == "colour")
    assert candidate.gain == pytest.approx(frame.groupby("colour").y.transform("mean").var() / frame.y.var())


@pytest.mark.parametrize("missing", MISSING_STRATEGIES)
@pytest.mark.parametrize("has_sampling_weights", [False, True])
def test_skipping_thresholds_changes_nothing(monkeypatch, missing, has_sampling_weights):
    """The histogram path evaluates every threshold; the sorted one only those that can win."""
    frame = make_regression_frame(3, 1500).drop(columns="tied").round({"smooth": 1})
    weights = np.random.default_rng(0).uniform(0.2, 1.5, len(frame))

    def grow():
        dataset = replace(
            make_regression_dataset(frame), weights=weights, has_sampling_weights=has_sampling_weights
        )
        return grow_tree(make_prepared_task(dataset, missing=missing, min_leaf=4))

    # Without the module's `path` fixture, few distinct values take the histogram path.
    monkeypatch.undo()
    expected = grow()
    monkeypatch.setattr(presort, "_rank_few_values", lambda *_: -1)
    growth = grow()
    assert is_same_tree(growth.tree, expected.tree)
    assert has_sampling_weights or growth.choice_bits == pytest.approx(expected.choice_bits)
