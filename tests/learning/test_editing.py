from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.support.frames import make_table
from workbench.base.errors import WorkbenchError
from workbench.learning.builder.candidates import rank_splits
from workbench.learning.editing import (
    compute_split_gain,
    grow_node,
    make_node_task,
    make_training_task,
    prune_node,
    split_node,
    with_missing_route,
)
from workbench.learning.fit import fit_model, make_task
from workbench.learning.registry import get_strategies
from workbench.learning.settings import Settings
from workbench.model.formatting import format_model
from workbench.model.split import Split
from workbench.model.transforms import sum_node_statistics
from workbench.objective.cost_matrix import CostMatrix
from workbench.table.dataset import make_dataset


def fit_sample_tree(missing_rate=0.0, matrix=None, **options):
    random = np.random.default_rng(2)
    frame = pd.DataFrame({"x": random.integers(0, 30, 150) * 1.0, "c": random.choice(list("abcd"), 150)})
    labels = np.where(frame.x + 10 * (frame.c == "a") + random.normal(0, 5, 150) > 18, "yes", "no")
    frame = frame.mask(random.random(frame.shape) < missing_rate).assign(y=labels)
    task = make_task(make_dataset(make_table(frame, "y")), Settings("id3", options), matrix)
    fit_result = fit_model(task)
    return fit_result.model, make_training_task(task, fit_result.rows)


def assert_children_add_up(tree):
    for node in np.flatnonzero(tree.nodes.n_children):
        assert tree.counts[tree.nodes.get_children(node)].sum(axis=0) == pytest.approx(tree.counts[node])


@pytest.mark.parametrize("missing", ["own-value", "fractional", "most-common", "drop"])
def test_growing_level_by_level_gives_the_grown_tree(missing):
    tree, task = fit_sample_tree(0.1, missing=missing, max_depth=3)
    reference = prune_node(tree, 0)
    for _ in range(3):
        reference = grow_node(reference, 0, task, 1)
    assert format_model(reference) == format_model(tree)


def test_growing_all_the_way_keeps_the_analysts_split():
    tree, task = fit_sample_tree()
    edited = grow_node(split_node(tree, 0, task, Split(0, threshold=3.0)), 0, task, None)
    assert edited.nodes.get_split(0) == Split(0, threshold=3.0)
    assert edited.n_leaves > 10
    assert np.array_equal(edited.counts, sum_node_statistics(edited, task.dataset, task.rows))
    with pytest.raises(WorkbenchError, match="Nothing here can grow"):
        grow_node(edited, 0, task, 1)


@pytest.mark.parametrize("missing", get_strategies("missing"))
@pytest.mark.parametrize("own", [Split(0, threshold=14.0), Split(1, ((0, 1), (2,), (3,)))])
def test_no_row_vanishes_in_an_own_split(missing, own):
    tree, task = fit_sample_tree(0.15, missing=missing, max_depth=2)
    bare = prune_node(tree, 0)
    edited = split_node(bare, 0, task, with_missing_route(make_node_task(task, bare, 0), own))
    assert edited.counts[0] == pytest.approx(tree.counts[0])
    assert_children_add_up(edited)
    assert_children_add_up(grow_node(tree, 0, task, 1))


@pytest.mark.parametrize("criterion", ["gain", "gini", "gain-ratio", "accuracy"])
@pytest.mark.parametrize("missing", ["own-value", "fractional"])
def test_an_own_split_is_scored_like_a_suggested_one(criterion, missing):
    _, task = fit_sample_tree(
        0.1, CostMatrix(("no", "yes"), ((0, 1), (3, 0))), criterion=criterion, missing=missing
    )
    candidates = rank_splits(task)
    assert candidates
    assert [compute_split_gain(task, element.split) for element in candidates] == pytest.approx(
        [element.gain for element in candidates]
    )


@pytest.mark.parametrize("missing", get_strategies("missing"))
def test_moving_a_threshold_keeps_the_tests_below_it(missing):
    tree, task = fit_sample_tree(0.1, missing=missing, max_depth=3)
    old = tree.nodes.get_split(0)
    edited = split_node(tree, 0, task, moved := replace(old, threshold=old.threshold + 2))
    assert edited.nodes.get_split(0) == moved
    assert edited.counts == pytest.approx(sum_node_statistics(edited, task.dataset, task.rows))
    assert edited.nodes.column[:3].tolist() == tree.nodes.column[:3].tolist() and edited.n_leaves > 4
    assert edited.counts[0] == pytest.approx(tree.counts[0])
    assert_children_add_up(edited)


def test_a_split_that_divides_nothing_is_refused():
    tree, task = fit_sample_tree()
    with pytest.raises(WorkbenchError, match="No row of this node has x > 99"):
        split_node(tree, 0, task, Split(0, threshold=99.0))
