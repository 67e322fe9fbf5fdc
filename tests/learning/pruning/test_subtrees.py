"""The methods that choose among subtrees, against trying them all."""

import math

import numpy as np
import pytest

from tests.support.model_factories import (
    compute_loss,
    enumerate_subtrees,
    get_leaves,
    make_nested_tree,
    make_random_tree,
)
from workbench.base.progress import Progress
from workbench.learning.pruning import mdl, reduced_error
from workbench.learning.pruning.max_leaves import limit_leaves
from workbench.learning.pruning.pruning_path import UNPRUNED_ALPHA, compute_pruning_path, prune_at_alpha
from workbench.model.transforms import sum_subtrees

SEEDS = range(12)


def make_validation_rows(tree, seed):
    at_leaves = np.random.default_rng(seed).integers(0, 3, tree.counts.shape) + (tree.counts > 5)
    return sum_subtrees(tree.nodes, at_leaves * (tree.nodes.n_children == 0)[:, None])


def test_weakest_links_worked_example():
    # The lower test saves 2 errors for one leaf. Once it has gone, the root saves 10 - 4 for one more.
    links = compute_pruning_path(make_nested_tree([[(9, 1), (0, 2)], (1, 7)]))
    assert links.alphas.tolist() == [0, 2, 6]
    assert links.count_leaves(links.alphas).tolist() == [3, 2, 1]
    assert links.compute_losses(links.tree.counts, links.alphas).tolist() == [2, 4, 10]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_price_gives_the_smallest_of_the_best_subtrees(seed):
    tree = make_random_tree(seed)
    options = [(compute_loss(tree, leaves), len(leaves)) for leaves in enumerate_subtrees(tree)]
    for penalty in (0, 0.25, 0.5, 1, 1.75, 3, 50):
        pruned = prune_at_alpha(tree, penalty)
        found = (compute_loss(pruned, get_leaves(pruned)) + penalty * pruned.n_leaves, pruned.n_leaves)
        assert found == min((loss + penalty * size, size) for loss, size in options)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_sequence_scores_other_rows_as_each_subtree_would(seed):
    tree = make_random_tree(seed)
    links, counts = compute_pruning_path(tree), make_validation_rows(tree, seed)
    prices = np.append(UNPRUNED_ALPHA, links.alphas)
    for penalty, loss, size in zip(
        prices, links.compute_losses(counts, prices), links.count_leaves(prices), strict=True
    ):
        reached = np.append(True, links.effective_alphas[tree.nodes.parent[1:]] > penalty)
        leaves = np.flatnonzero(reached & (links.effective_alphas <= penalty))
        assert (loss, size) == (
            pytest.approx(compute_loss(tree, leaves, counts)),
            links.get_subtree(penalty).n_leaves,
        )


@pytest.mark.parametrize("seed", SEEDS)
def test_a_limit_gives_the_smallest_of_the_best_subtrees(seed):
    tree = make_random_tree(seed)
    options = [(compute_loss(tree, leaves), len(leaves)) for leaves in enumerate_subtrees(tree)]
    for limit in range(1, tree.n_leaves):
        pruned = limit_leaves(tree, limit, Progress())
        found = (compute_loss(pruned, get_leaves(pruned)), pruned.n_leaves)
        assert found == min(option for option in options if option[1] <= limit)


def test_mdl_worked_example():
    # Tree: 3 node flags, 2 decisions and a test of 2 bits. Mistakes: 1 of 8 rows, and 0 of 8.
    tree = make_nested_tree([(7, 1), (0, 8)])
    pruned, steps, note = mdl.prune_tree(tree, np.array([2.0, 0, 0]))
    assert pruned.n_leaves == 2
    assert steps.leaf_counts.tolist() == [2, 1]
    assert steps.series["Tree"].tolist() == [7, 2]
    assert steps.series["Mistakes"] == pytest.approx([math.log2(9 * 8 * 9), math.log2(17 * math.comb(16, 7))])
    assert "7.0 bits for the tree + 9.3 for its mistakes = 16.3" in note
    assert mdl.prune_tree(tree, np.array([6.0, 0, 0]))[0].n_leaves == 1


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_mdl_finds_the_shortest_description(seed):
    tree = make_random_tree(seed)
    test_bits = np.random.default_rng(seed).random(len(tree.nodes)) * (tree.nodes.n_children > 0)

    def compute_bits(leaves):
        tests = {node for leaf in leaves for node in tree.nodes.get_path(leaf)[:-1]}
        total = sum(1 + test_bits[node] for node in tests)
        for leaf in leaves:
            size, error_count = int(tree.total_weights[leaf]), int(compute_loss(tree, [leaf]))
            total += 1 + math.log2(3 * (size + 1) * math.comb(size, error_count) * 2**error_count)
        return total

    best = min(enumerate_subtrees(tree), key=compute_bits)
    pruned, steps, _ = mdl.prune_tree(tree, test_bits)
    assert pruned.n_leaves == len(best)
    assert steps.series["Total"].min() == pytest.approx(compute_bits(best))


def test_reduced_error_worked_example():
    tree = make_nested_tree([[(6, 0), (0, 2)], [(1, 0), (0, 6)]])
    held = make_nested_tree([[(3, 0), (2, 0)], [(1, 1), (0, 3)]]).counts
    # Removing the first lower test mends 2 held-out errors, the second changes nothing, the root adds 3.
    pruned, steps = reduced_error.prune_tree(tree, held, Progress())
    assert pruned.counts.tolist() == [[7, 8], [6, 2], [1, 6]]
    assert steps.leaf_counts.tolist() == [4, 3, 2]
    assert steps.series["Held-out rows"] * 10 == pytest.approx([3, 1, 1])
    assert steps.series["Growing rows"] * 15 == pytest.approx([0, 2, 3])


def test_reduced_error_removes_the_root_last():
    tree = make_nested_tree([[(6, 0), (0, 2)], [(1, 0), (0, 4)], [(3, 0), (0, 1)]])
    held = make_nested_tree([[(0, 0), (3, 0)], [(0, 1), (0, 0)], [(0, 0), (3, 0)]]).counts
    # 7 errors at first. The root alone would leave 1, but the three lower removals leave none.
    assert reduced_error.prune_tree(tree, held, Progress())[1].leaf_counts.tolist() == [6, 5, 4, 3]


@pytest.mark.parametrize("seed", SEEDS)
def test_reduced_error_always_takes_the_best_removal(seed):
    tree = make_random_tree(seed)
    held, leaves = make_validation_rows(tree, seed), set(get_leaves(tree).tolist())
    expected = [(compute_loss(tree, leaves, held), len(leaves))]
    while tests := sorted({node for leaf in leaves for node in tree.nodes.get_path(leaf)[:-1]}):
        options = [
            {leaf for leaf in leaves if test not in tree.nodes.get_path(leaf)} | {test} for test in tests
        ]
        options = [option for option in options if compute_loss(tree, option, held) <= expected[-1][0]]
        if not options:
            break
        leaves = min(
            options, key=lambda option: (option == {0}, compute_loss(tree, option, held), len(option))
        )
        expected.append((compute_loss(tree, leaves, held), len(leaves)))
    pruned, steps = reduced_error.prune_tree(tree, held, Progress())
    assert steps.leaf_counts.tolist() == [size for _, size in expected]
    assert steps.series["Held-out rows"] * held[0].sum() == pytest.approx([loss for loss, _ in expected])
    assert pruned.n_leaves == expected[-1][1]
