"""Counts equal repeated rows, and sampling weights have no scale."""

import numpy as np
import pandas as pd
import pytest

from tests.support.cli_runner import run_cli
from tests.support.dependent_tables import GENERATORS
from workbench import TreeClassifier
from workbench.formats.experiment_file import load_experiment

PRESETS = ["auto", "id3", "c45", "cart"]


def make_frame(row_count=120):
    generator = np.random.default_rng(3)
    frame = pd.DataFrame(
        {"x": generator.integers(0, 8, row_count), "colour": generator.choice(list("rgb"), row_count)}
    )
    frame["w"] = generator.integers(0, 12, row_count)
    frame["y"] = np.where(generator.random(row_count) < 0.1 + 0.8 * (frame.x > 3), "yes", "no")
    return frame


@pytest.fixture
def write_table(tmp_path):
    def write_frame(frame, name="table"):
        frame.to_csv(path := tmp_path / f"{name}.csv", index=False)
        return path

    return write_frame


def get_results(*arguments):
    return {key: value for key, value in run_cli(*arguments, "--json").json.items() if key != "notes"}


@pytest.mark.parametrize("preset", PRESETS)
def test_counts_give_the_results_of_repeated_rows(preset, write_table):
    frame = make_frame()
    counted = (write_table(frame), "--counts", "w", "--preset", preset)
    repeated_frame = frame.loc[frame.index.repeat(frame.w)].drop(columns="w")
    repeated = (write_table(repeated_frame, "repeated"), "--preset", preset)
    assert run_cli("learn", *counted).out == run_cli("learn", *repeated).out
    assert get_results("evaluate", *counted, "--folds", 3) == get_results("evaluate", *repeated, "--folds", 3)


@pytest.mark.parametrize("preset", PRESETS)
def test_scaling_sampling_weights_changes_nothing(preset, write_table):
    frame, options = make_frame(), ("--weights", "w", "--preset", preset)
    paths = [write_table(frame.assign(w=frame.w * scale), str(scale)) for scale in (1, 0.0013, 7777)]
    assert len({run_cli("learn", path, *options).out for path in paths}) == 1
    first, *others = (get_results("evaluate", path, *options, "--folds", 3) for path in paths)
    assert others == [first, first]


def test_equal_sampling_weights_give_the_unweighted_tree(write_table):
    path = write_table(make_frame().assign(w=0.37))
    assert run_cli("learn", path, "--weights", "w").out == run_cli("learn", path, "--ignore", "w").out


@pytest.mark.parametrize("pruning", ["none", "error-based", "rules"])
def test_a_saved_model_has_real_and_effective_row_counts(pruning, write_table, tmp_path):
    frame, path = make_frame().query("w > 0"), tmp_path / "saved.workbench"
    options = ("--weights", "w", "--preset", "cart", "--pruning", pruning, "--ignore", "colour")
    run_cli("learn", write_table(frame), *options, "--save", path, "--without-rows")
    model = load_experiment(path).run.model
    by_leaf = frame.w.groupby(model.predict([frame.x.to_numpy(float)]).leaf_indices)
    leaves = by_leaf.size().index
    assert len(leaves) > 1 and model.row_counts[leaves].tolist() == by_leaf.size().tolist()
    expected = by_leaf.apply(lambda weights: weights.sum() ** 2 / (weights**2).sum())
    assert model.effective_row_counts[leaves] == pytest.approx(expected.to_numpy())


@pytest.mark.parametrize(
    ("count", "message"),
    [
        (1.5, "row 1 has 1.5"),
        (-1, "0 or more in row 1"),
        (1e9, "50,000,000 cases"),
        (0, "every count is zero"),
    ],
)
def test_invalid_counts_are_refused_with_the_cause(count, message, write_table):
    result = run_cli("learn", write_table(make_frame().assign(w=count)), "--counts", "w")
    assert result.status != 0 and message in result.err


def make_weighted_frame(seed, row_count=300):
    generator = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "sorted": generator.random(row_count),
            "binned": generator.integers(0, 15, row_count).astype(float),
            "nominal": generator.choice(list("abcdefghijkl"), row_count),
        }
    )
    weights = generator.lognormal(0, 2, row_count)
    return frame, generator.integers(0, 2, row_count), weights


def test_id3_reproduces_rows_of_any_weight():
    frame, labels, weights = make_weighted_frame(0)
    assert (
        TreeClassifier("id3", sample_weight_kind="sampling").fit(frame, labels, weights).predict(frame)
        == labels
    ).all()


@pytest.mark.parametrize("missing", ["own-value", "node-most-common"])
@pytest.mark.parametrize("options", [{"splits": "binary"}, {"splits": "grouped", "intervals": True}, {}])
def test_min_leaf_counts_real_rows(options, missing):
    frame, labels, weights = make_weighted_frame(1)
    frame = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.1)
    tree = (
        TreeClassifier("id3", min_leaf=8, sample_weight_kind="sampling", missing=missing, **options)
        .fit(frame, labels, weights)
        .model_
    )
    split_nodes = np.flatnonzero(tree.nodes.n_children)
    second_largest = [sorted(tree.row_counts[tree.nodes.get_children(node)])[-2] for node in split_nodes]
    assert len(split_nodes) > 3 and min(second_largest) >= 8


@pytest.mark.parametrize("column", ["sorted", "binned"])
@pytest.mark.parametrize("seed", range(5))
def test_the_best_threshold_with_enough_rows_is_chosen(column, seed):
    frame, labels, weights = make_weighted_frame(seed)
    values = frame[column].to_numpy()

    def compute_impurity(is_left):
        sums = [np.bincount(labels[side], weights[side], 2) for side in (is_left, ~is_left)]
        return sum(side_sums.prod() / side_sums.sum() for side_sums in sums)

    masks = [mask for value in np.unique(values) if 40 <= (mask := values <= value).sum() <= 260]
    model = TreeClassifier("id3", criterion="gini", min_leaf=40, max_depth=1, sample_weight_kind="sampling")
    assert (
        model.fit(frame[[column]], labels, weights).model_.row_counts[1]
        == min(masks, key=compute_impurity).sum()
    )


def test_text_shows_real_rows_with_the_weight_labelled(write_table):
    frame = pd.DataFrame({"plan": ["a"] * 10 + ["b"] * 90, "w": [27] * 10 + [1] * 90})
    frame["y"] = ["yes"] * 8 + ["no"] * 92
    output = run_cli("learn", write_table(frame), "--weights", "w", "--preset", "id3").out
    assert "yes (10 rows, 75 % of weight, 20 % wrong)" in output and "no (90 rows, 25 % of weight)" in output


@pytest.mark.parametrize("goal", ["decide", "rank"])
def test_auto_keeps_min_leaf_real_rows_in_each_leaf(goal):
    frame, _, weights = make_weighted_frame(2, 600)
    # The 30 heavy rows alone would be a pure leaf.
    weights = np.where(frame["sorted"] < 0.05, 8, 1)
    labels = (frame["sorted"] < 0.05) | (np.random.default_rng(0).random(600) < 0.1)
    tree = (
        TreeClassifier(min_leaf=50, goal=goal, sample_weight_kind="sampling")
        .fit(frame, labels, weights)
        .model_
    )
    assert tree.n_leaves > 1 and tree.row_counts.min() >= 50


@pytest.mark.parametrize("kind", ["duplicated", "grouped", "time-ordered"])
def test_counts_get_the_validation_of_repeated_rows(kind, write_table):
    frame = GENERATORS[kind](np.random.default_rng(0), 240, True)[0]
    counts = np.arange(len(frame)) % 3 + 1
    options = ("--target", "y", "--preset", "c45")
    counted = get_results("evaluate", write_table(frame.assign(w=counts)), "--counts", "w", *options)
    assert counted == get_results("evaluate", write_table(frame.loc[frame.index.repeat(counts)]), *options)
