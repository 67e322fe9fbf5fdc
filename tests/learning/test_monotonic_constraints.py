from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import isotonic_regression

from workbench.base.errors import WorkbenchError
from workbench.base.progress import Progress
from workbench.experiment.edits import make_editing_task
from workbench.experiment.experiment import Experiment
from workbench.experiment.pipeline import run_experiment
from workbench.experiment.preparation import prepare_dataset
from workbench.experiment.run_config import RunConfig
from workbench.experiment.tree_edits import complete_tree, record_edit
from workbench.figures.tree.display_tree import DisplayTree
from workbench.figures.tree.node_boxes import build_node_text
from workbench.formats.experiment_file import load_experiment, save_experiment
from workbench.formats.readers import read_pasted_text
from workbench.learning.editing import grow_node, prune_node, split_node
from workbench.learning.registry import get_strategies
from workbench.learning.settings import Settings
from workbench.model.monotonicity import enforce_monotonicity
from workbench.model.split import Split
from workbench.objective.cost_matrix import CostMatrix
from workbench.services.report.method_section import build_method_section
from workbench.table.column import MISSING, UNSEEN, ColumnType
from workbench.table.recipe.recipe import Recipe
from workbench.table.recipe.steps import Discretize, OrderValues, RenameColumn, SetColumnType, SetMonotonicity

SIGNS = {"debt": 1, "tenure": -1, "grade": 1}
GRADES = ("low", "fair", "medium", "high", "top")
ORDER_GRADES = OrderValues("grade", GRADES)


def make_frame(seed, is_regression=False, row_count=400):
    """Return rows whose target oscillates in the constrained columns, so that free trees violate SIGNS."""
    rng = np.random.default_rng(seed)
    debt, tenure, grade = (
        rng.random(row_count),
        rng.integers(12, size=row_count),
        rng.integers(5, size=row_count),
    )
    other, region = rng.normal(size=row_count), rng.integers(4, size=row_count)
    score = 2 * debt + np.sin(9 * debt) - tenure / 6 + np.cos(tenure) + grade / 3 - (grade == 3)
    score += np.where(region == 1, -2 * debt, other) + rng.normal(0, 0.5, row_count)
    frame = pd.DataFrame(
        {
            "debt": debt.round(3),
            "tenure": tenure,
            "grade": np.array(GRADES)[grade],
            "other": other.round(2),
            "region": np.array(list("abcd"))[region],
        }
    )
    frame = frame.mask(rng.random(frame.shape) < 0.06)
    frame["y"] = (
        score.round(3) if is_regression else np.where(score > np.quantile(score, 0.65), "bad", "good")
    )
    return frame


def fit_experiment(frame, settings=None, signs=SIGNS, steps=(ORDER_GRADES,), matrix=None):
    source = read_pasted_text(frame.to_csv(index=False))
    recipe = Recipe(steps).with_monotonic_signs(signs, source.table)
    config = RunConfig(recipe, settings or Settings(), matrix)
    return run_experiment(Experiment(source, config), with_evaluation=False)


def find_largest_violation(run, signs=SIGNS, probe_count=250):
    """Sweep each constrained column over all of its cells in random rows, with missing and unseen values."""
    model, rng, largest = run.model, np.random.default_rng(0), 0.0
    grids = []
    for index, column in enumerate(model.schema.inputs):
        thresholds = model.nodes.threshold[model.nodes.column == index]
        cells = np.unique([-1e6, *thresholds[np.isfinite(thresholds)], 1e6])
        grids.append(np.arange(len(column.categories), dtype=np.int32) if column.is_nominal else cells)
    probes = [
        np.where(
            rng.random(probe_count) < 0.15,
            rng.choice([MISSING, UNSEEN], probe_count) if grid.dtype.kind == "i" else np.nan,
            rng.choice(grid, probe_count),
        ).astype(grid.dtype)
        for grid in grids
    ]
    for index, column in enumerate(model.schema.inputs):
        if sign := signs.get(column.name):
            features = [values.repeat(len(grids[index])) for values in probes]
            features[index] = np.tile(grids[index], probe_count)
            prediction = model.predict(features)
            outputs = (
                prediction.decisions
                if model.schema.is_regression
                else prediction.probabilities[:, run.positive_class_index]
            )
            largest = max(largest, (-sign * np.diff(outputs.reshape(probe_count, -1))).max())
    return largest


def draw_settings(rng, pruning, missing, is_regression):
    options = {
        "pruning": pruning,
        "missing": missing,
        "splits": "binary" if pruning == "auto" else str(rng.choice(["multiway", "binary", "grouped"])),
        "intervals": bool(rng.integers(2)),
        "max_leaves": [None, None, 9][rng.integers(3)],
        "min_leaf": int(rng.choice([1, 4])),
    }
    if not is_regression:
        options |= {
            "criterion": str(rng.choice(["gain", "gain-ratio", "gini"])),
            "smoothing": float(rng.choice([0, 0, 1])),
            "positive_class": str(rng.choice(["bad", "good"])),
            "goal": str(rng.choice(["decide", "rank"])),
        }
    return Settings(str(rng.choice(["auto", "id3"])), options)


@pytest.mark.parametrize("is_regression", [False, True])
def test_no_method_violates_a_constraint(is_regression):
    rng, leaf_counts = np.random.default_rng(1), []
    learners, strategies = (
        [
            key
            for key, strategy in get_strategies(family).items()
            if not (is_regression and strategy.needs_classes)
        ]
        for family in ("pruning", "missing")
    )
    for pruning in sorted(set(learners) - {"rules"}):
        for missing in strategies:
            frame = make_frame(int(rng.integers(1000)), is_regression)
            settings = draw_settings(rng, pruning, missing, is_regression)
            run = fit_experiment(frame, settings).run
            assert find_largest_violation(run) < 1e-12, settings
            leaf_counts.append(run.model.n_leaves)
    assert np.median(leaf_counts) >= 5


@pytest.mark.parametrize("is_regression", [False, True])
def test_the_sweep_detects_violations_in_an_unconstrained_tree(is_regression):
    assert find_largest_violation(fit_experiment(make_frame(0, is_regression), signs={}).run) > 0.05


@pytest.mark.parametrize(
    "matrix",
    [
        None,
        CostMatrix(("bad", "good"), ((5, 1.5, 0), (0, 0.4, 2)), decisions=("accept", "refer", "reject")),
        CostMatrix(("bad", "good"), ((0, "2 + amount"), ("amount", 0))),
    ],
)
@pytest.mark.parametrize("goal", ["decide", "rank"])
def test_auto_obeys_constraints_and_still_uses_the_columns(goal, matrix):
    frame = make_frame(3, row_count=900)
    frame.insert(5, "amount", np.random.default_rng(0).uniform(1, 3, len(frame)).round(2))
    run = fit_experiment(frame, Settings("auto", {"goal": goal}), matrix=matrix).run
    assert find_largest_violation(run) < 1e-12
    assert {0, 1} <= set(run.model.nodes.split_columns.tolist())


def test_a_ranking_tree_draws_the_constrained_estimates():
    run = fit_experiment(make_frame(3), Settings("auto", {"goal": "rank"})).run
    display_tree, label = DisplayTree(run.model), run.ranked_class
    for leaf in run.model.leaf_indices.tolist():
        word, number, _ = build_node_text(display_tree, leaf, False, label).annotation.split()
        expected = 100 * run.model.probabilities[leaf, label]
        assert (word, float(number)) == ("estimate", pytest.approx(expected, abs=0.5))


def test_pooling_on_one_column_equals_isotonic_regression():
    frame = make_frame(0, is_regression=True, row_count=200)[["debt", "y"]].dropna()
    tree = fit_experiment(frame, Settings("id3", {"missing": "most-common"}), {}, ()).run.model
    inputs = (replace(tree.schema.inputs[0], monotonic_sign=1),)
    pooled = enforce_monotonicity(replace(tree, schema=replace(tree.schema, inputs=inputs)), 0)
    groups = frame.groupby("debt").y
    expected = isotonic_regression(groups.mean(), weights=groups.size()).x
    assert pooled.predict([groups.mean().index.to_numpy()]).decisions == pytest.approx(expected)


def test_leaves_that_no_change_in_the_column_connects_are_not_pooled():
    grid = pd.DataFrame([(x, z) for x in (0, 1) for z in (0, 1)] * 5, columns=["x", "z"])
    # Both levels of z rise with x, but the low-x, high-z cell exceeds the high-x, low-z cell.
    frame = grid.assign(y=3.5 * grid.x + 10 * grid.z)
    experiment = fit_experiment(frame, Settings("id3", {"missing": "most-common"}), {"x": 1}, ())
    run, task = experiment.run, make_task(experiment)
    tree = grow_node(split_node(run.model, 0, task, Split(0, threshold=0.5, missing=0)), 0, task, None)
    assert enforce_monotonicity(tree, 0) is tree
    assert tree.predict(task.dataset.features).decisions == pytest.approx(frame.y)


@pytest.mark.parametrize("is_regression", [False, True])
@pytest.mark.parametrize("distinct_count", [20, 1000])
def test_growth_takes_the_best_threshold_in_the_allowed_direction(is_regression, distinct_count):
    rng = np.random.default_rng(distinct_count)
    x = rng.integers(distinct_count, size=600) / distinct_count
    y = (rng.random(600) < np.select([x < 0.3, x < 0.8], [0.95, 0.1], 0.7)).astype(int)
    frame = pd.DataFrame({"x": x, "y": y + 0.5 if is_regression else y})
    options = {"pruning": "none", "max_depth": 1}
    steps, y = (), y.astype(float)
    if is_regression:
        frame["y"] = y = y + rng.normal(0, 0.01, 600)
    else:
        options["positive_class"] = "1"
    tree = fit_experiment(frame, Settings("cart", options), {"x": 1}, steps).run.model
    # For two classes, the Gini gain is proportional to the reduction in squared error.
    gains = {
        cut: np.mean(x <= cut) * np.mean(x > cut) * max(y[x > cut].mean() - y[x <= cut].mean(), 0) ** 2
        for cut in np.unique(x)[:-1]
    }
    assert x[x <= tree.nodes.threshold[0]].max() == max(gains, key=gains.get)


def make_task(experiment):
    dataset = prepare_dataset(experiment.source, experiment.config.recipe)[1]
    return make_editing_task(experiment.run, experiment.source, dataset, Progress())


@pytest.mark.parametrize("is_regression", [False, True])
def test_edited_trees_obey_constraints(is_regression):
    experiment = fit_experiment(make_frame(5, is_regression), Settings("cart"))
    run, task, rng = experiment.run, make_task(experiment), np.random.default_rng(0)
    run = replace(
        run, **record_edit(run, 0, split_node(run.model, 0, task, Split(2, ((3, 4), (1,)))))._asdict()
    )
    assert run.model.nodes.get_split(0).groups == ((3, 4), (0, 1, 2))
    run = replace(run, **complete_tree(run, 0, task)._asdict())
    for step in range(8):
        assert find_largest_violation(run) < 1e-12
        node = int(rng.choice(np.flatnonzero(run.model.nodes.n_children)[1:]))
        tree = prune_node(run.model, node) if step % 2 else grow_node(run.model, 0, task, 2)
        run = replace(run, **record_edit(run, node, tree)._asdict())


@pytest.mark.parametrize(
    ("split", "reason"),
    [
        (Split(1, threshold=5.5), r'"bad" never falls as "tenure" rises: it would go from 0\.\d+ to 0\.\d+'),
        (Split(0, threshold=0.2, upper=0.6), "both sides"),
        (Split(2, ((0, 4), (1, 2, 3))), "both sides"),
    ],
)
def test_a_manual_split_that_breaks_a_constraint_is_refused(split, reason):
    experiment = fit_experiment(make_frame(0), Settings("cart"), dict.fromkeys(SIGNS, 1))
    with pytest.raises(WorkbenchError, match=f"would break the constraint.*{reason}"):
        split_node(experiment.run.model, 0, make_task(experiment), split)


def test_inapplicable_constraints_are_refused_by_name():
    frame = make_frame(0)
    with pytest.raises(WorkbenchError, match=r'--pruning rules.*"debt"'):
        fit_experiment(frame, Settings("id3", {"pruning": "rules"}))
    with pytest.raises(WorkbenchError, match='"region" has unordered categories'):
        fit_experiment(frame, signs={"region": 1})
    with pytest.raises(WorkbenchError, match='"tenure" has unordered categories'):
        fit_experiment(
            frame, None, {}, (SetMonotonicity("tenure", 1), SetColumnType("tenure", ColumnType.NOMINAL))
        )
    with pytest.raises(WorkbenchError, match='"y" cannot have a monotonic constraint'):
        fit_experiment(frame, signs={"y": 1})
    with pytest.raises(WorkbenchError, match='"y" has 4 classes'):
        fit_experiment(frame.assign(y=frame.region).drop(columns="region"))


def test_constraints_follow_renaming_and_binning_into_the_file_and_the_report(tmp_path):
    steps = (
        SetMonotonicity("debt", 1),
        SetMonotonicity("tenure", -1),
        RenameColumn("debt", "ratio"),
        Discretize("tenure", (3.0, 7.0), ("new", "settled", "old")),
    )
    save_experiment(fit_experiment(make_frame(0), None, {}, steps), path := tmp_path / "saved.workbench")
    loaded = load_experiment(path)
    assert loaded.config.recipe.steps == steps
    table = next(block for block in build_method_section(loaded.run) if hasattr(block, "rows"))
    assert table.rows == (
        ("ratio", "Increasing", 'The probability of "bad" never falls as "ratio" rises.'),
        ("tenure", "Decreasing", 'The probability of "bad" never rises as "tenure" rises.'),
    )
