"""Factories for fitted, explicit and random trees, and reference computations on them."""

import numpy as np
import pandas as pd

from tests.support.datasets import make_dataset_from_columns
from workbench.learning.fit import fit_model, make_task
from workbench.learning.settings import Settings
from workbench.model.nodes import build_nodes
from workbench.model.rules import RuleList
from workbench.model.split import Split
from workbench.model.transforms import sum_subtrees
from workbench.model.tree import Tree
from workbench.objective.classification import ClassificationObjective, compute_class_probabilities


def fit_preset(data, preset="id3", matrix=None, progress=None, **options):
    dataset = make_dataset_from_columns(data) if isinstance(data, dict | pd.DataFrame) else data
    return fit_model(make_task(dataset, Settings(preset, options), matrix, progress=progress))


def make_repeated_frame(names, rows):
    """Return a DataFrame from `rows`, whose last element is the repeat count."""
    return pd.DataFrame([row[:-1] for row in rows for _ in range(row[-1])], columns=names.split())


def make_nested_tree(shape, loss=None):
    """Build a tree from `shape`: a list is a split node's children, a tuple is a leaf's class counts."""
    order = [shape]
    for node in order:
        order += node if isinstance(node, list) else []
    splits = [
        Split(0, tuple((code,) for code in range(len(node)))) if isinstance(node, list) else None
        for node in order
    ]
    nodes, n_classes = build_nodes(splits), len(order[-1])
    counts = sum_subtrees(nodes, [(0,) * n_classes if isinstance(node, list) else node for node in order])
    return Tree(
        None,
        nodes,
        counts,
        compute_class_probabilities(counts),
        ClassificationObjective(1 - np.eye(n_classes) if loss is None else loss),
    )


def make_random_tree(seed):
    """Small enough to list all its subtrees. Odd seeds have unequal costs."""
    rng = np.random.default_rng(seed)

    def generate_shape(depth):
        if depth == 3 or (depth and rng.random() < 0.3):
            return tuple(rng.integers(0, 6, 3) + np.eye(3)[rng.integers(3)] * 5)
        return [generate_shape(depth + 1) for _ in range(rng.integers(2, 4))]

    return make_nested_tree(
        generate_shape(0), rng.integers(1, 5, (3, 3)) * (1 - np.eye(3)) / 4 if seed % 2 else None
    )


def enumerate_subtrees(tree, node=0):
    """Enumerate the leaves of every pruned subtree rooted at `node`."""
    combined = [()] if tree.nodes.n_children[node] else []
    for child in tree.nodes.get_children(node):
        suffixes = enumerate_subtrees(tree, child)
        combined = [start + suffix for start in combined for suffix in suffixes]
    return [(node,), *combined]


def get_leaves(tree):
    return np.flatnonzero(tree.nodes.n_children == 0)


def compute_loss(tree, leaves, counts=None):
    counts = tree.counts if counts is None else counts
    return sum(counts[leaf] @ tree.loss[:, tree.decisions[leaf]] for leaf in leaves)


def to_comparable(model):
    """Return the state of `model` in a form that compares by value."""
    if isinstance(model, RuleList):
        tests = model.rules
    else:
        tests = [model.nodes.get_split(node) for node in np.flatnonzero(model.nodes.n_children)]
    return tests, model.counts.tobytes(), model.probabilities.tobytes(), model.decisions.tobytes()


def assert_weight_conserved(result, dataset):
    model = result.model
    total = np.bincount(dataset.labels[result.rows], dataset.weights[result.rows], dataset.n_classes)
    if isinstance(model, RuleList):
        np.testing.assert_allclose(model.counts.sum(axis=0), total)
        return
    np.testing.assert_allclose(model.counts[0], total)
    from_children = np.zeros_like(model.counts)
    np.add.at(from_children, model.nodes.parent[1:], model.counts[1:])
    tested = model.nodes.n_children > 0
    np.testing.assert_allclose(from_children[tested], model.counts[tested], atol=1e-9)
