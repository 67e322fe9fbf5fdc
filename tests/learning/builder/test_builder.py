import itertools
import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.support.datasets import (
    build_unpruned_tree,
    is_same_tree,
    make_dataset_from_columns,
    make_mixed_frame,
    make_prepared_task,
)
from workbench.base.errors import Cancelled, WorkbenchError
from workbench.base.progress import Progress
from workbench.formats.samples import read_sample_source
from workbench.learning.builder import thresholds
from workbench.learning.builder.candidates import rank_splits
from workbench.learning.builder.grow import grow_tree
from workbench.model.split import STOP
from workbench.model.transforms import sum_node_statistics
from workbench.table.dataset import make_dataset


def compute_accuracy(tree, dataset):
    return np.mean(tree.predict(dataset.features).decisions == dataset.labels)


def get_split_feature(tree, node=0):
    return tree.schema.inputs[tree.nodes.column[node]].name


get_split_feature.__test__ = False


def test_play_tennis_gives_the_textbook_gains_and_tree():
    dataset = make_dataset(read_sample_source("tennis").table)
    gains = {
        dataset.schema.inputs[c.split.column].name: round(c.gain, 3)
        for c in rank_splits(make_prepared_task(dataset))
    }
    assert list(gains.items()) == [
        ("outlook", 0.247),
        ("humidity", 0.152),
        ("wind", 0.048),
        ("temperature", 0.029),
    ]
    tree = build_unpruned_tree(dataset)
    assert tree.n_leaves == 5
    assert [get_split_feature(tree, node) for node in np.flatnonzero(tree.nodes.n_children)] == [
        "outlook",
        "wind",
        "humidity",
    ]


def test_gain_ratio_counts_unknown_rows_as_a_branch():
    dataset = make_dataset_from_columns({"x": [*"aaaaabbbccccc", None], "y": list("ppnnnppppppnnp")})
    (candidate,) = rank_splits(make_prepared_task(dataset, criterion="gain-ratio", missing="fractional"))
    assert candidate.gain == pytest.approx(0.19904, abs=1e-5)
    assert candidate.gain / candidate.score == pytest.approx(1.80920, abs=1e-5)


def test_chi_square_ranks_columns_as_their_p_values_do():
    rng = np.random.default_rng(3)
    y = rng.integers(2, size=400)
    columns = {
        f"c{v}": ((y * (rng.random(400) < 0.25) + rng.integers(v, size=400)) % (v + 1)) for v in range(2, 14)
    }
    dataset = make_dataset_from_columns(
        {name: values.astype(str) for name, values in columns.items()} | {"y": y}
    )
    p_values = [stats.chi2_contingency(pd.crosstab(c, y), correction=False).pvalue for c in columns.values()]
    ranked = [
        candidate.split.column
        for candidate in rank_splits(make_prepared_task(dataset, criterion="chi-square"))
    ]
    assert ranked == np.argsort(p_values).tolist()


def make_xor_columns():
    rows = list(itertools.product("01", repeat=3))
    noise, a, b = zip(*rows, strict=True)
    return {"noise": noise, "a": a, "b": b, "y": [row[1] != row[2] for row in rows]}


def test_xor_is_learned_at_zero_gain():
    dataset = make_dataset_from_columns(make_xor_columns())
    assert compute_accuracy(build_unpruned_tree(dataset), dataset) == 1


def test_accuracy_stalls_on_xor_until_it_looks_ahead():
    dataset = make_dataset_from_columns(make_xor_columns())
    assert build_unpruned_tree(dataset, criterion="accuracy").n_leaves == 1
    tree = build_unpruned_tree(dataset, criterion="accuracy", lookahead=True)
    assert (tree.n_leaves, compute_accuracy(tree, dataset)) == (4, 1)


def test_accuracy_stalls_on_a_middle_range_until_it_may_use_intervals():
    dataset = make_dataset_from_columns({"age": range(10, 100, 10), "y": list("nnnyyynnn")})
    assert build_unpruned_tree(dataset, criterion="accuracy").n_leaves == 1
    split = build_unpruned_tree(dataset, criterion="accuracy", intervals=True).nodes.get_split(0)
    assert (split.threshold, split.upper) == (30, 60)


def test_lookahead_finds_numeric_xor_among_noise():
    values = np.random.default_rng(0).uniform(-1, 1, (5, 2000))
    dataset = make_dataset_from_columns(
        dict(zip("abcde", values, strict=True)) | {"y": values[3] * values[4] > 0}
    )
    assert compute_accuracy(build_unpruned_tree(dataset, max_depth=2), dataset) < 0.7
    assert compute_accuracy(build_unpruned_tree(dataset, max_depth=2, lookahead=True), dataset) > 0.95


@pytest.mark.parametrize("criterion", ["gain", "gain-ratio", "gini"])
def test_values_that_behave_alike_are_merged(criterion):
    values = np.repeat(list("abcdef"), 30)
    dataset = make_dataset_from_columns(
        {"x": values, "y": pd.Series(values).map(dict(zip("abcdef", "pqrpqr", strict=True)))}
    )
    assert build_unpruned_tree(dataset, splits="grouped", criterion=criterion).nodes.get_split(0).groups == (
        (0, 3),
        (1, 4),
        (2, 5),
    )


@pytest.mark.parametrize("splits", ["binary", "grouped"])
def test_ordered_values_are_split_between_neighbours(splits):
    values = np.repeat(list("abdef"), 30)
    x = pd.Categorical(values, list("abcdef"), ordered=True)
    dataset = make_dataset_from_columns({"x": x, "y": np.isin(values, ["a", "b", "f"])})
    groups = build_unpruned_tree(dataset, splits=splits).nodes.get_split(0).groups
    assert groups == (((0, 1, 2), (3, 4, 5)) if splits == "binary" else ((0, 1, 2), (3, 4), (5,)))


def test_a_costly_column_is_avoided_but_paid_for_once():
    x = np.arange(90)
    dataset = make_dataset_from_columns({"dear": x, "free": np.where(x % 10 == 0, 89 - x, x), "y": x >= 45})
    assert get_split_feature(build_unpruned_tree(dataset)) == "dear"
    assert get_split_feature(build_unpruned_tree(dataset, column_costs={"dear": 9})) == "free"
    # The root needs "second" for the third class; below it "second" is paid for, and so beats its twin.
    dataset = make_dataset_from_columns(
        {"first": np.maximum(x, 50), "second": x, "y": np.digitize(x, [45, 70])}
    )
    tree = build_unpruned_tree(dataset, column_costs={"first": 1, "second": 1})
    assert [get_split_feature(tree, node) for node in np.flatnonzero(tree.nodes.n_children)] == [
        "second",
        "second",
    ]


def test_most_common_equals_filling_the_table_first():
    frame = make_mixed_frame(2, 201)
    fills = {
        name: values.quantile(0.5, "lower") if values.dtype == float else values.mode()[0]
        for name, values in frame.drop(columns="y").items()
    }
    with_missing, filled = make_dataset_from_columns(frame), make_dataset_from_columns(frame.fillna(fills))
    tree, reference = build_unpruned_tree(with_missing, missing="most-common"), build_unpruned_tree(filled)
    assert np.array_equal(
        tree.predict(with_missing.features).leaf_indices, reference.predict(filled.features).leaf_indices
    )


def test_dropped_rows_are_counted_and_new_gaps_stop():
    dataset = make_dataset_from_columns(
        {"x": [1, 2, 3, 4, None], "empty": [math.nan] * 5, "y": list("aabbb")}
    )
    task = make_prepared_task(dataset, missing="drop")
    assert "1 of 5" in task.notes[0]
    assert grow_tree(task).tree.nodes.get_split(0).missing == STOP
    with pytest.raises(WorkbenchError, match="Every row has a missing cell"):
        make_prepared_task(
            make_dataset_from_columns({"a": [1, None], "b": [None, 1], "y": list("ab")}), missing="drop"
        )


@pytest.mark.parametrize("missing", ["own-value", "most-common", "node-most-common", "fractional"])
@pytest.mark.parametrize("splits", ["multiway", "binary", "grouped"])
def test_prediction_sends_training_rows_where_growing_did(splits, missing):
    dataset = make_dataset_from_columns(make_mixed_frame(4, 600, n_classes=3))
    tree = build_unpruned_tree(dataset, splits=splits, missing=missing, intervals=True)
    assert sum_node_statistics(tree, dataset, dataset.get_all_rows()) == pytest.approx(tree.counts)


@pytest.mark.parametrize("missing", ["own-value", "fractional"])
def test_threads_change_nothing(monkeypatch, missing):
    dataset = make_dataset_from_columns(make_mixed_frame(1, 40_000))
    trees = []
    for threads in "14":
        monkeypatch.setenv("WORKBENCH_THREADS", threads)
        trees.append(build_unpruned_tree(dataset, missing=missing, min_leaf=20, column_costs={"smooth": 1}))
    assert is_same_tree(*trees)


def test_rows_spread_over_many_branches_are_grown_in_batches():
    rng = np.random.default_rng(0)
    code, x = rng.integers(40, size=3000), rng.normal(size=3000)
    names = pd.Series(code.astype(str)).mask(rng.random(3000) < 0.6)
    dataset = make_dataset_from_columns({"code": names, "x": x, "y": (code % 2 == 0) ^ (x > 1.5)})
    tree = build_unpruned_tree(dataset, missing="fractional", min_leaf=5)
    assert tree.nodes.n_children[0] == 40
    assert tree.nodes.n_children[1:41].all()
    assert sum_node_statistics(tree, dataset, dataset.get_all_rows()) == pytest.approx(tree.counts)


def test_a_stop_ends_growing():
    progress = Progress(lambda fraction, text: progress.cancel())
    with pytest.raises(Cancelled):
        grow_tree(
            replace(
                make_prepared_task(make_dataset_from_columns(make_mixed_frame(1, 40_000))), progress=progress
            )
        )


def test_thresholds_are_short_and_stay_in_their_gap():
    below, above = np.array([70, 2, 0.1, 0.12345678, -1]), np.array([85, 3, 0.2, 0.12987654, 1])
    assert thresholds.compute_midpoints(below, above, use_rounding=True).tolist() == [
        80,
        2.5,
        0.15,
        0.127,
        0,
    ]
    rng = np.random.default_rng(0)
    values = rng.normal(size=3000) * 10.0 ** rng.integers(-300, 300, 3000)
    values = np.unique([*values, *np.nextafter(values, 0), *rng.normal(size=999), -np.inf, np.inf])
    found = thresholds.compute_midpoints(values[:-1], values[1:], use_rounding=True)
    assert np.all((values[:-1] <= found) & (found < values[1:]))


def test_a_charge_for_choice_keeps_many_valued_noise_from_the_root():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=900)
    hint = np.where(rng.random(900) < 0.3, 1 - y, y)
    task = make_prepared_task(
        make_dataset_from_columns({"noise": rng.integers(300, size=900).astype(str), "hint": hint, "y": y}),
        splits="binary",
    )
    assert get_split_feature(grow_tree(task).tree) == "noise"
    assert get_split_feature(grow_tree(task, cardinality_penalty=1).tree) == "hint"
