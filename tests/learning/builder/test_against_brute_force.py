from dataclasses import replace

import numpy as np
import pytest

from tests.learning.builder import brute_force
from tests.support.datasets import (
    build_unpruned_tree,
    is_same_tree,
    make_dataset_from_columns,
    make_mixed_frame,
    make_prepared_task,
)
from workbench.learning.builder import presort
from workbench.learning.builder.grow import grow_tree
from workbench.objective.cost_matrix import CostMatrix
from workbench.table.column import is_missing

MISSING_STRATEGIES = ["own-value", "node-most-common", "node-class-most-common", "fractional"]


@pytest.fixture(params=["counted", "sorted"])
def path(request, monkeypatch):
    """Forces numeric columns down each of the grower's two paths."""
    if request.param == "sorted":
        monkeypatch.setattr(presort, "_rank_few_values", lambda *_: -1)


def partition_by_split(samples, split, nominal, missing):
    def get_branch(cell):
        return int(split.assign_branches(np.array([cell]))[0])

    known = brute_force.partition_samples(
        samples, split.column, nominal, get_branch, split.n_branches, missing, split.missing
    )
    if missing != "fractional":
        return known, known
    fractions = np.array([brute_force.sum_weights(branch) for branch in known])
    unknown = [item for item in samples if item[0][split.column] is None]
    spread = [
        [(values, label, w * fraction) for values, label, w in unknown]
        for fraction in fractions / fractions.sum()
    ]
    return known, [own + extra for own, extra in zip(known, spread, strict=True)]


def check_every_node(task):
    growth_result, dataset, settings = grow_tree(task), task.dataset, task.settings
    nodes, nominal = (
        growth_result.tree.nodes,
        [column_schema.is_nominal for column_schema in dataset.schema.inputs],
    )
    columns = [np.where(is_missing(values), None, values) for values in dataset.features]
    rows = [[column[row] for column in columns] for row in task.rows]
    samples_by_node = {0: list(zip(rows, task.labels, task.weights, strict=True))}
    for node in range(len(nodes)):
        samples = samples_by_node.pop(node)
        counts = brute_force.compute_class_counts(samples)
        assert growth_result.tree.counts[node] == pytest.approx(
            [counts[label] for label in range(dataset.n_classes)]
        )
        gains = (
            brute_force.compute_best_gains(samples, nominal, settings, task.class_weights)
            if len(counts) > 1
            else []
        )
        best = max((gain for gain in gains if gain is not None), default=None)
        if nodes.n_children[node] == 0:
            assert best is None or (settings["criterion"] == "accuracy" and best < 1e-8)
            continue
        split = nodes.get_split(node)
        scored, children = partition_by_split(samples, split, nominal[split.column], settings["missing"])
        gain = brute_force.compute_gain(settings["criterion"], scored, samples, task.class_weights)
        assert gain == pytest.approx(growth_result.gains[node], abs=1e-8)
        assert gain == pytest.approx(gains[split.column], abs=1e-8)
        # Chi-square compares columns by significance instead.
        if settings["criterion"] != "chi-square":
            assert split.column == next(c for c, g in enumerate(gains) if g is not None and g > best - 1e-9)
        samples_by_node.update(zip(nodes.get_children(node), children, strict=True))
    assert len(nodes) > 1


@pytest.mark.parametrize("missing", MISSING_STRATEGIES)
@pytest.mark.parametrize("criterion", ["gain", "gini", "accuracy", "chi-square"])
def test_every_node_takes_the_best_split(path, criterion, missing):
    for seed in range(3):
        dataset = make_dataset_from_columns(make_mixed_frame(seed, 40, n_classes=2 + seed))
        check_every_node(make_prepared_task(dataset, criterion=criterion, missing=missing, min_leaf=1 + seed))


@pytest.mark.parametrize("missing", MISSING_STRATEGIES)
def test_two_groups_are_exact_for_two_classes(missing):
    for seed in range(3):
        dataset = make_dataset_from_columns(make_mixed_frame(seed, 50)[["colour", "shape", "y"]])
        # With fractions a side can weigh too little; the best permitted grouping may then be out of order.
        depth = 1 if missing == "fractional" else None
        task = make_prepared_task(dataset, splits="binary", missing=missing, max_depth=depth)
        if depth:
            samples = [
                ([c[r] if c[r] >= 0 else None for c in dataset.features], dataset.labels[r], 1)
                for r in task.rows
            ]
            best = max(
                brute_force.compute_best_gains(samples, [True, True], task.settings, task.class_weights)
            )
            assert grow_tree(task).gains[0] == pytest.approx(best)
        else:
            check_every_node(task)


@pytest.mark.parametrize("missing", ["own-value", "fractional"])
def test_intervals_costs_weights_and_a_subset_of_rows(path, missing):
    dataset = make_dataset_from_columns(make_mixed_frame(5, 45))
    dataset = replace(dataset, weights=np.random.default_rng(0).uniform(0.5, 3, 45))
    task = make_prepared_task(
        dataset, CostMatrix(("0", "1"), ((0, 1), (4, 0))), intervals=True, missing=missing, min_leaf=3
    )
    check_every_node(task.select_rows(np.arange(45) % 3 > 0))


@pytest.mark.parametrize("missing", [*MISSING_STRATEGIES, "most-common", "drop"])
@pytest.mark.parametrize("splits", ["multiway", "binary", "grouped"])
def test_weight_two_is_a_repeated_row(path, splits, missing):
    frame = make_mixed_frame(7, 120, n_classes=3)
    times = np.random.default_rng(1).integers(1, 3, len(frame))
    weighted = replace(make_dataset_from_columns(frame), weights=times)
    repeated = make_dataset_from_columns(frame.loc[frame.index.repeat(times)])
    options = {"splits": splits, "missing": missing, "min_leaf": 3, "criterion": "gain-ratio"}
    assert is_same_tree(build_unpruned_tree(weighted, **options), build_unpruned_tree(repeated, **options))


@pytest.mark.parametrize("missing", MISSING_STRATEGIES)
@pytest.mark.parametrize("criterion", ["gain", "gain-ratio", "gini", "accuracy", "chi-square"])
def test_skipping_thresholds_changes_nothing(monkeypatch, criterion, missing):
    """The counted path tries every threshold; the sorted one rules out runs and stretches."""
    frame = make_mixed_frame(3, 3000).drop(columns="tied").round(1)
    costs = CostMatrix(("0", "1"), ((0, 1), (3, 0)))
    options = {"criterion": criterion, "missing": missing, "min_leaf": 4, "matrix": costs}
    options["cautious_thresholds"] = criterion == "gain-ratio"
    counted = grow_tree(make_prepared_task(make_dataset_from_columns(frame), **options))
    monkeypatch.setattr(presort, "_rank_few_values", lambda *_: -1)
    skipping = grow_tree(make_prepared_task(make_dataset_from_columns(frame), **options))
    assert is_same_tree(counted.tree, skipping.tree)
    assert skipping.choice_bits == pytest.approx(counted.choice_bits)
