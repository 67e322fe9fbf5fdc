"""Fixed and random trees for display tests."""

import numpy as np

from workbench.model.nodes import build_nodes
from workbench.model.split import ALL_BRANCHES, STOP, Split
from workbench.model.tree import Tree
from workbench.objective.classification import ClassificationObjective, compute_class_probabilities
from workbench.table.column import ColumnSchema, ColumnType
from workbench.table.dataset import DatasetSchema

SPECIAL_CHARACTER_NAMES = ("<=50K", "R&D", "US$ 5%", "_other", 'say "hi"', "<b>", "晴れ", "a\\n&lt;")
_LETTERS = list("aeiouilmnrstWM_-<&  東京é")


def make_tree(schema, splits, leaf_counts):
    """leaf_counts has a row for each None in splits."""
    nodes = build_nodes(splits)
    counts = np.zeros((len(nodes), len(schema.classes)))
    counts[nodes.n_children == 0] = leaf_counts
    for node in range(len(nodes) - 1, 0, -1):
        counts[nodes.parent[node]] += counts[node]
    return Tree(
        schema,
        nodes,
        counts,
        compute_class_probabilities(counts),
        ClassificationObjective(1 - np.eye(len(schema.classes))),
    )


def make_tennis_tree():
    inputs = (
        ColumnSchema("outlook", ColumnType.NOMINAL, ("overcast", "rainy", "sunny")),
        ColumnSchema("humidity", ColumnType.NUMERIC),
        ColumnSchema("windy", ColumnType.NOMINAL, ("false", "true")),
    )
    splits = [Split(0, ((0,), (1,), (2,))), None, Split(2, ((0,), (1,))), Split(1, threshold=77.5, missing=1)]
    counts = [[0, 4], [0, 3], [2, 0], [0, 2], [3, 0]]
    return make_tree(DatasetSchema(inputs, "play", ("no", "yes")), splits + [None] * 4, counts)


def make_special_character_tree():
    schema = DatasetSchema(
        (ColumnSchema("<i>A&B", ColumnType.NOMINAL, SPECIAL_CHARACTER_NAMES),),
        "<u>&",
        SPECIAL_CHARACTER_NAMES,
    )
    split = Split(0, tuple((code,) for code in range(len(SPECIAL_CHARACTER_NAMES))))
    return make_tree(
        schema, [split] + [None] * len(SPECIAL_CHARACTER_NAMES), 3 * np.eye(len(SPECIAL_CHARACTER_NAMES))
    )


def make_random_tree(seed, size, longest=60):
    random = np.random.default_rng(seed)

    def generate_name():
        return "".join(random.choice(_LETTERS, random.integers(1, longest + 1)))

    inputs = [
        ColumnSchema(generate_name(), ColumnType.NOMINAL, tuple(generate_name() for _ in range(9)))
        for _ in range(4)
    ]
    inputs += [ColumnSchema(generate_name(), ColumnType.NUMERIC) for _ in range(4)]
    splits, total = [], 1
    while len(splits) < total:
        if total >= size or (total - len(splits) > 1 and random.random() < 0.45):
            splits.append(None)
            continue
        column, missing = int(random.integers(8)), int(random.choice([STOP, ALL_BRANCHES, 0, 1]))
        if column < 4:
            parts = np.array_split(random.permutation(9), random.integers(2, 6))
            split = Split(column, tuple(tuple(sorted(part.tolist())) for part in parts), missing=missing)
        else:
            low = round(float(random.normal()), 2)
            split = Split(column, (), low, low + 1 if random.random() < 0.2 else Split.upper, missing)
        splits.append(split)
        total += split.n_branches
    schema = DatasetSchema(
        tuple(inputs), generate_name(), (generate_name(), generate_name(), generate_name())
    )
    return make_tree(schema, splits, random.integers(1, 40, (splits.count(None), 3)))


def make_chain_tree(depth):
    splits = [Split(0, threshold=0.0)]
    for level in range(1, depth):
        splits += [None, Split(0, threshold=float(level))]
    schema = DatasetSchema((ColumnSchema("x", ColumnType.NUMERIC),), "y", ("a", "b"))
    return make_tree(schema, [*splits, None, None], np.ones((depth + 1, 2)))
