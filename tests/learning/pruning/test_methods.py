from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency

from tests.support.datasets import make_dataset_from_columns, make_mixed_frame, make_prepared_task
from tests.support.model_factories import (
    assert_weight_conserved,
    fit_preset,
    make_nested_tree,
    make_repeated_frame,
)
from tests.support.weka_oracle import load_dataset
from workbench.learning.builder.grow import grow_tree
from workbench.learning.pruning import chi_square, error_based
from workbench.learning.pruning.cost_complexity import select_step
from workbench.learning.pruning.error_bound import estimate_leaf_loss, make_error_bound_params
from workbench.learning.pruning.pruning_path import compute_pruning_path, prune_at_alpha
from workbench.learning.pruning.refit import refit_node_counts
from workbench.learning.splitters import assign_stratified_folds, split_holdout
from workbench.model.formatting import format_model
from workbench.model.transforms import sum_node_statistics
from workbench.objective.cost_matrix import CostMatrix

METHODS = ("chi-square", "mdl", "reduced-error", "rules", "error-based", "cost-complexity")
CREDIT_COSTS = CostMatrix(("good", "bad"), ((0, 1), (5, 0)))


def estimate_loss(loss, counts):
    # The helper has no entry from Python, so its source is run.
    return estimate_leaf_loss.py_func(
        make_error_bound_params(0.25, loss, np.ones(2)), np.array(counts, float)
    )


def test_chi_square_worked_example():
    # 10 rows are expected in each cell, so the statistic is 4 * 5² / 10 = 10, and p = 0.0016.
    tree = make_nested_tree([(15, 5), (5, 15)])
    assert chi_square.compute_p_values(tree)[0] == pytest.approx(0.001565, abs=1e-6)
    assert chi_square.prune_tree(tree, np.log2([31, 1, 1]), 0.05).n_leaves == 2
    assert chi_square.prune_tree(tree, np.log2([32, 1, 1]), 0.05).n_leaves == 1


def test_chi_square_stops_above_a_good_test():
    assert (
        chi_square.prune_tree(make_nested_tree([[(50, 0), (0, 50)], (50, 50)]), np.zeros(5), 0.05).n_leaves
        == 1
    )


@pytest.mark.parametrize(
    "table", [[(9, 2, 4), (1, 7, 3), (2, 2, 8)], [(500, 1), (9, 1)], [(1, 0), (0, 1), (2, 0)]]
)
def test_chi_square_takes_the_more_cautious_statistic(table):
    tests = [chi2_contingency(table, correction=False, lambda_=power).pvalue for power in (0, 1)]
    assert chi_square.compute_p_values(make_nested_tree(table))[0] == pytest.approx(max(tests))


@pytest.mark.parametrize("pruning", ["chi-square", "mdl"])
@pytest.mark.parametrize("splits", ["multiway", "binary", "grouped"])
@pytest.mark.parametrize(
    ("fractions", "matrix"),
    [
        ((0.5, 0.5), None),
        ((0.97, 0.03), None),
        ((0.2,) * 5, None),
        ((5 / 6, 1 / 6), CostMatrix(("0", "1"), ((0, 1), (5, 0)))),
    ],
)
def test_pure_noise_gives_one_leaf_or_nearly(pruning, splits, fractions, matrix):
    leaves = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        columns = {f"number{index}": rng.normal(size=400) for index in range(4)}
        columns |= {f"kind{size}": rng.integers(size, size=400).astype(str) for size in (2, 5, 12, 40)}
        columns["y"] = rng.choice(len(fractions), 400, p=fractions)
        leaves.append(fit_preset(columns, matrix=matrix, pruning=pruning, splits=splits).model.n_leaves)
    assert sum(size > 1 for size in leaves) <= 1


@pytest.mark.parametrize(
    ("size", "errors", "estimate"),
    [(1, 0, 0.75), (6, 0, 1.2378), (16, 1, 2.4757), (14, 5, 6.7611), (5, 0.5, 1.7305)],
)
def test_pessimistic_estimates(size, errors, estimate):
    assert estimate_loss(1 - np.eye(2), [size - errors, errors]) == pytest.approx(estimate, abs=5e-5)


def test_a_pessimistic_estimate_prices_the_mistakes_of_its_decision():
    # Choosing the second class costs 9 × 0.2, which beats 5. Its 9 errors in 14 are estimated at 10.58.
    assert estimate_loss(np.array([[0, 0.2], [1, 0]]), [9, 5]) == pytest.approx(0.2 * 10.5839, abs=1e-3)


def test_error_based_worked_example():
    # Leaves of 6, 9 and 1 rows are estimated at 1.24 + 1.28 + 0.75 errors; one of 16 with 1 error, at 2.48.
    table = make_repeated_frame("vote y", [("n", "D", 6), ("y", "D", 9), ("u", "R", 1)])
    assert fit_preset(table).model.n_leaves == 3
    assert fit_preset(table, pruning="error-based").model.n_leaves == 1


def test_a_raised_subtree_takes_all_rows_and_gains_a_leaf_for_a_new_value():
    rows = [
        ("big", "a", "yes", 20),
        ("big", "b", "no", 20),
        ("small", "a", "yes", 2),
        ("small", "b", "no", 2),
    ]
    task = make_prepared_task(
        make_dataset_from_columns(make_repeated_frame("size kind y", [*rows, ("small", "c", "no", 3)])),
        pruning="error-based",
    )
    # A dear column is tested last.
    tree = grow_tree(replace(task, column_costs=np.array([0, 1e6]))).tree
    assert (tree.nodes.column[0], tree.n_leaves) == (0, 5)
    assert format_model(error_based.prune_tree(tree, task)).splitlines() == [
        "kind = a: yes (22 rows)",
        "kind = b: no (22 rows)",
        "kind = c: no (3 rows)",
    ]


def test_cost_complexity_worked_example():
    losses = np.array([0.30, 0.25, 0.25, 0.27, 0.40])
    assert (select_step(losses, 0), select_step(losses, 0.03)) == (2, 3)


@pytest.mark.parametrize("one_error", [False, True])
def test_cost_complexity_cross_validates_every_subtree(one_error):
    dataset, options = (
        make_dataset_from_columns(make_mixed_frame(3, 150)),
        {"inner_folds": 4, "one_standard_error": one_error},
    )
    task = make_prepared_task(dataset, **options)
    links, folds = (
        compute_pruning_path(grow_tree(task).tree),
        assign_stratified_folds(task.labels, 4, task.settings["seed"]),
    )
    prices, errors = [*np.sqrt(links.alphas[1:] * links.alphas[:-1]), 1e9], np.zeros(len(links.alphas))
    for fold in range(4):
        inner, held = grow_tree(task.select_rows(folds != fold)).tree, task.rows[folds == fold]
        for step, penalty in enumerate(prices):
            found = prune_at_alpha(inner, penalty * np.mean(folds != fold)).predict(dataset.features, held)
            errors[step] += np.sum(found.decisions != dataset.labels[held]) / 150
    allowed = errors.min() + one_error * np.sqrt(errors.min() * (1 - errors.min()) / 150) + 1e-9
    result = fit_preset(dataset, pruning="cost-complexity", **options)
    assert result.pruning_steps.series["Cross-validated"] == pytest.approx(errors)
    assert result.model.n_leaves == result.pruning_steps.leaf_counts[errors <= allowed].min() > 1


@pytest.mark.parametrize("pruning", METHODS)
def test_a_test_that_only_saves_cost_is_kept_only_with_costs(pruning):
    table = make_repeated_frame(
        "risk y", [("low", "good", 294), ("low", "bad", 6), ("high", "good", 195), ("high", "bad", 105)]
    )
    dataset = make_dataset_from_columns(table)
    decisions = (
        fit_preset(dataset, matrix=CREDIT_COSTS, pruning=pruning).model.predict(dataset.features).decisions
    )
    assert (np.array(dataset.schema.classes)[decisions] == "bad").tolist() == (table.risk == "high").tolist()
    if pruning not in ("chi-square", "mdl"):
        assert fit_preset(dataset, pruning=pruning).model.n_leaves == 1


def test_reduced_error_on_german_credit_costs_less_than_refusing_everyone():
    dataset, costs = load_dataset("credit-g"), []
    for seed in range(1, 6):
        folds, task = (
            assign_stratified_folds(dataset.labels, 10, seed),
            make_prepared_task(dataset, CREDIT_COSTS, seed=seed),
        )
        cost = 0
        for fold in range(10):
            learned = (
                task.settings.with_overrides(pruning="reduced-error")
                .get_strategy("pruning")
                .learn(task.select_rows(folds != fold))
            )
            held = task.rows[folds == fold]
            decisions = learned.model.predict(dataset.features, held).decisions
            cost += CREDIT_COSTS.reindex_classes(dataset.schema.classes)[
                dataset.labels[held], decisions
            ].sum()
        costs.append(cost / 1000)
        assert fit_preset(dataset, matrix=CREDIT_COSTS, pruning="reduced-error", seed=seed).model.n_leaves > 1
    assert max(costs) < 0.7


@pytest.mark.parametrize("splits", ["multiway", "binary"])
@pytest.mark.parametrize("missing", ["own-value", "fractional", "node-most-common"])
def test_refilled_counts_are_where_prediction_sends_the_rows(splits, missing):
    dataset = make_dataset_from_columns(make_mixed_frame(5, 300, n_classes=3))
    task = make_prepared_task(dataset, splits=splits, missing=missing)
    tree = refit_node_counts(grow_tree(task.select_rows(np.arange(60))).tree, task)
    np.testing.assert_allclose(tree.counts, sum_node_statistics(tree, dataset, task.rows))
    assert not tree.nodes.n_children[tree.predict(dataset.features).leaf_indices].any()
    assert splits == "multiway" or tree.nodes.n_children.max() == 2


@pytest.mark.parametrize("pruning", ["none", *METHODS])
def test_the_limit_on_leaves_holds_for_every_method(pruning):
    dataset = load_dataset("soybean")
    result = fit_preset(dataset, "cart", pruning=pruning, max_leaves=8, inner_folds=2)
    assert 4 < result.model.n_leaves <= 8
    assert_weight_conserved(result, dataset)


def test_folds_are_even_stratified_and_seeded():
    labels = np.repeat([0, 1, 2], [50, 31, 2]).astype(np.int32)
    folds = assign_stratified_folds(labels, 10, 1)
    table = pd.crosstab(labels, folds).to_numpy()
    assert np.ptp(table, axis=1).max() == np.ptp(table.sum(axis=0)) == 1
    assert np.array_equal(folds, assign_stratified_folds(labels, 10, 1))
    assert not np.array_equal(folds, assign_stratified_folds(labels, 10, 2))


def test_a_group_is_held_out_whole():
    groups = np.where(np.arange(200) < 180, np.arange(200) // 6, np.nan)
    dataset = replace(make_dataset_from_columns(make_mixed_frame(1, 200)), groups=groups)
    growing, held = split_holdout(make_prepared_task(dataset))
    assert not set(groups[growing.rows]) & set(groups[held.rows])
    assert 60 <= len(held.rows) <= 73
    assert 0 < np.isnan(groups[held.rows]).sum() < 20


@pytest.mark.parametrize("pruning", ["reduced-error", "rules"])
def test_holding_out_few_rows_is_pointed_out(pruning):
    assert "too few" in fit_preset(load_dataset("tennis"), pruning=pruning).notes[-1]
    assert "too few" not in fit_preset(load_dataset("iris"), pruning=pruning).notes[-1]
