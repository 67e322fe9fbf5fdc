from dataclasses import replace

import numpy as np
import pytest

from tests.support.datasets import make_dataset_from_columns, make_mixed_frame, make_prepared_task
from tests.support.model_factories import fit_preset, get_leaves, make_repeated_frame
from workbench.learning.builder.grow import grow_tree
from workbench.learning.pruning.rule_simplification import build_branch_terms, simplify_rules
from workbench.learning.pruning.rules import extract_rule_list
from workbench.learning.splitters import split_holdout
from workbench.model.formatting import format_model
from workbench.model.rules import RuleList
from workbench.model.split import Condition
from workbench.objective.classification import ClassificationObjective
from workbench.objective.cost_matrix import CostMatrix


def evaluate_conditions(conditions, features):
    return np.all(
        [
            np.ones(len(features[0]), bool),
            *(element.matches(features[element.column]) for element in conditions),
        ],
        axis=0,
    )


def is_implication(deeper, other):
    one_sided = all(
        element.codes is None and None in (element.above, element.up_to) for element in (deeper, other)
    )
    sides = [(element.column, element.above is None and not element.outside) for element in (deeper, other)]
    return one_sided and sides[0] == sides[1] and deeper.missing <= other.missing


def simplify_rule_reference(tree, leaf, held):
    path = [tree.get_condition(node) for node in tree.nodes.get_path(leaf)[1:]]
    rule = [
        element
        for index, element in enumerate(path)
        if not any(is_implication(other, element) for other in path[index + 1 :])
    ]
    features = [column[held.rows] for column in held.dataset.features]
    class_weights = held.loss.max(axis=1)[held.labels] * held.weights
    losses, unit = (
        held.loss[held.labels, tree.decisions[leaf]] * held.weights,
        class_weights.sum() / held.weights.sum(),
    )

    def estimate_error(conditions):
        covered = evaluate_conditions(conditions, features)
        return round((losses[covered].sum() + unit) / (class_weights[covered].sum() + 2 * unit), 11)

    while rule:
        shorter = min(
            (rule[:index] + rule[index + 1 :] for index in reversed(range(len(rule)))), key=estimate_error
        )
        if estimate_error(shorter) > estimate_error(rule):
            break
        rule = shorter
    return rule, estimate_error(rule)


def test_worked_example():
    # The class is "a or b". The tree tests b only where a is false, and that condition is needless.
    rows = [("t", "t", "yes", 10), ("t", "f", "yes", 20), ("f", "t", "yes", 5), ("f", "f", "no", 12)]
    task = make_prepared_task(make_dataset_from_columns(make_repeated_frame("a b y", rows)))
    # The estimated errors are 1/32, 1/17 and 1/14. The last rule covers all that is left.
    assert format_model(extract_rule_list(grow_tree(task).tree, task, task)).splitlines() == [
        "1. if a = t then yes (30 rows)",
        "2. if b = t then yes (5 rows)",
        "3. otherwise no (12 rows)",
    ]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"missing": "fractional", "min_leaf": 3},
        {"splits": "binary", "intervals": True},
        {"missing": "most-common"},
    ],
)
@pytest.mark.parametrize("uneven", [False, True])
def test_conditions_are_dropped_as_by_hand(options, uneven):
    dataset, matrix = make_dataset_from_columns(make_mixed_frame(2, 450, n_classes=3)), None
    if uneven:
        dataset = replace(dataset, weights=np.random.default_rng(0).integers(1, 4, 450))
        matrix = CostMatrix(("0", "1", "2"), ((0, 1, 4), (2, 0, 1), (8, 3, 0)))
    growing, held = split_holdout(make_prepared_task(dataset, matrix, max_depth=5, **options))
    tree = grow_tree(growing).tree
    rules, errors = simplify_rules(tree, build_branch_terms(tree.nodes), held)
    kept = np.split(rules.conditions, np.cumsum(rules.lengths)[:-1])
    for leaf, nodes, error in zip(get_leaves(tree), kept, errors, strict=True):
        assert (
            [tree.get_condition(node) for node in nodes],
            pytest.approx(error),
        ) == simplify_rule_reference(tree, leaf, held)


@pytest.mark.parametrize("limit", [None, 5])
def test_a_rule_counts_the_rows_that_it_decides(limit):
    dataset = make_dataset_from_columns(make_mixed_frame(4, 600, n_classes=3))
    model = fit_preset(dataset, pruning="rules", max_leaves=limit).model
    counts = np.zeros_like(model.counts)
    np.add.at(counts, (model.predict(dataset.features).leaf_indices, dataset.labels), 1)
    assert np.array_equal(counts, model.counts)
    assert counts.any(axis=1).all()
    assert len(set(model.rules)) == len(model.rules) > 2


@pytest.mark.parametrize("seed", range(10))
def test_the_first_matching_rule_decides(seed):
    rng = np.random.default_rng(seed)
    numbers = [-np.inf, -1e300, -1.0, 0.0, 1e-12, 2.0, np.inf]
    features = [rng.choice([*numbers, np.nan], 5000), rng.integers(-2, 5, 5000).astype(np.int32)]

    def make_condition():
        above, up_to = (None if rng.random() < 0.4 else rng.choice(numbers) for _ in range(2))
        if rng.random() < 0.5:
            return Condition(0, None, above, up_to, rng.random() < 0.3, rng.random() < 0.5)
        return Condition(1, tuple(np.flatnonzero(rng.random(5) < 0.3).tolist()), missing=rng.random() < 0.5)

    rules = (*(tuple(make_condition() for _ in range(rng.integers(1, 4))) for _ in range(12)), ())
    fractions = rng.dirichlet([1, 1], 13)
    model = RuleList(None, rules, fractions, fractions, ClassificationObjective(1 - np.eye(2)))
    expected = np.argmax([evaluate_conditions(rule, features) for rule in rules], axis=0)
    assert np.array_equal(model.predict(features).leaf_indices, expected)
    assert np.array_equal(
        model.predict(features, np.array([7, 3], np.int32)).probabilities, fractions[expected[[7, 3]]]
    )
    assert len(model.predict(features, np.array([], np.int32)).leaf_indices) == 0
