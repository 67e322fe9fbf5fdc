import numpy as np
import pytest

from tests.support.trees import (
    SPECIAL_CHARACTER_NAMES,
    make_chain_tree,
    make_random_tree,
    make_special_character_tree,
    make_tennis_tree,
)
from workbench.model.formatting import (
    format_condition,
    format_model,
    format_node_rule,
    format_percentage,
    format_weight,
    iter_leaf_conditions,
)
from workbench.model.node_search import find_nodes, trace_decision_path
from workbench.model.routing import select_node_rows
from workbench.model.rules import RuleList
from workbench.model.split import ALL_BRANCHES, Condition
from workbench.objective.classification import ClassificationObjective
from workbench.table.column import ColumnSchema, ColumnType
from workbench.table.dataset import DatasetSchema

SCHEMA = DatasetSchema(
    (
        ColumnSchema("age", ColumnType.NUMERIC),
        ColumnSchema("town", ColumnType.NOMINAL, tuple("abcdefg")),
        ColumnSchema("size", ColumnType.NOMINAL, ("S", "M", "L", "XL"), ordered=True),
        ColumnSchema("since", ColumnType.DATE),
    ),
    "y",
    ("no", "yes"),
)


def make_random_features(tree, seed, n_rows=400):
    random = np.random.default_rng(seed)
    return [
        random.integers(-1, 9, n_rows).astype(np.int32)
        if column_schema.is_nominal
        else np.where(random.random(n_rows) < 0.1, np.nan, random.normal(size=n_rows).round(2))
        for column_schema in tree.schema.inputs
    ]


@pytest.mark.parametrize(
    ("condition", "text"),
    [
        (Condition(0, up_to=30.0), "age ≤ 30"),
        (Condition(0, above=0.0, missing=True), "age > 0 (or missing)"),
        (Condition(0, above=1e-12, up_to=1234567.125), "age > 1e-12 and ≤ 1,234,567.125"),
        (Condition(0, above=1, up_to=2, outside=True), "age (≤ 1 or > 2)"),
        (Condition(0), "age is known"),
        (Condition(0, outside=True, missing=True), "age is missing"),
        (Condition(1, (), missing=True), "town is missing"),
        (Condition(1, (0, 2, 3)), "town = a, c or d"),
        (Condition(1, tuple(range(7))), "town = a, b, c or 4 others"),
        (Condition(2, (1, 2, 3)), "size = M to XL"),
        (Condition(3, up_to=1_706_659_200), "since ≤ 2024-01-31"),
        (Condition(3, above=1_706_659_200 + 43_200), "since > 2024-01-31 12:00"),
    ],
)
def test_conditions_in_words(condition, text):
    assert format_condition(SCHEMA, condition, 3) == text


def test_rounding_never_claims_all_or_none():
    fractions = (0, 0.0001, 0.026, 0.0996, 0.5, 0.999, 1)
    assert list(map(format_percentage, fractions)) == [
        "0 %",
        "<0.1 %",
        "2.6 %",
        "10 %",
        "50 %",
        ">99 %",
        "100 %",
    ]
    assert [format_weight(element) for element in (0, 0.01, 2.54, 3, 1234.6)] == [
        "0",
        "<0.1",
        "2.5",
        "3",
        "1,235",
    ]


@pytest.mark.parametrize("seed", range(6))
def test_merged_conditions_match_the_rows_that_the_path_does(seed):
    tree = make_random_tree(seed, 120, longest=5)
    features = make_random_features(tree, seed)

    def match_rows(conditions):
        return np.all([element.matches(features[element.column]) for element in conditions], axis=0)

    for leaf, conditions in iter_leaf_conditions(tree):
        path = [tree.get_condition(step) for step in tree.nodes.get_path(leaf)[1:]]
        assert np.array_equal(match_rows(conditions), match_rows(path))


def test_a_chain_of_thresholds_merges_into_one_range():
    assert format_node_rule(make_chain_tree(5), 9) == "x > 3 and ≤ 4"


def test_a_tree_as_text():
    assert format_model(make_tennis_tree()).splitlines() == [
        "outlook = overcast: yes (4 rows)",
        "outlook = rainy",
        "|   windy = false: yes (3 rows)",
        "|   windy = true: no (2 rows)",
        "outlook = sunny",
        "|   humidity ≤ 77.5: yes (2 rows)",
        "|   humidity > 77.5 (or missing): no (3 rows)",
    ]
    assert all(
        f"= {name}: {name} " in format_model(make_special_character_tree())
        for name in SPECIAL_CHARACTER_NAMES
    )


def test_a_rule_list_as_text():
    counts = np.array([[1.0, 4], [5, 0]])
    rules = RuleList(
        SCHEMA,
        ((Condition(0, up_to=3), Condition(0, above=1)), ()),
        counts,
        counts / 5,
        ClassificationObjective(1 - np.eye(2)),
    )
    assert format_model(rules) == "1. if age > 1 and ≤ 3 then yes (5 rows, 1 wrong)\n2. otherwise no (5 rows)"


def test_the_text_of_a_deep_tree_grows_with_its_size():
    assert len(format_model(make_chain_tree(2000))) < 250 * 4000


@pytest.mark.parametrize(
    ("query", "nodes"),
    [
        ("WIND", [4, 5]),
        ("sun", [3]),
        ("77.5", [6, 7]),
        ("windy = true", [5]),
        ("no", [5, 7]),
        ("fog", []),
        (" ", []),
    ],
)
def test_search(query, nodes):
    assert find_nodes(make_tennis_tree(), query).tolist() == nodes


def test_a_trail_passes_the_nodes_that_routing_reaches():
    tree = make_random_tree(3, 60, longest=5)
    features = make_random_features(tree, 3, 40)
    assert (tree.nodes.missing == ALL_BRANCHES).any()
    decision_paths = [
        trace_decision_path(tree, [column[row].item() for column in features]) for row in range(40)
    ]
    for node in range(len(tree.nodes)):
        rows, weights = select_node_rows(
            tree.nodes, node, features, np.arange(40, dtype=np.int32), np.ones(40)
        )
        passing = {
            row: decision_path[node]
            for row, decision_path in enumerate(decision_paths)
            if node in decision_path
        }
        assert passing == pytest.approx(dict(zip(rows.tolist(), weights, strict=True)))
