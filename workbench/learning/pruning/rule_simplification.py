"""One rule per leaf, with conditions dropped greedily while the holdout error does not increase."""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from workbench.base.arrays import Array, BoolArray, FloatArray, IntArray
from workbench.base.threads import get_thread_count, map_parallel
from workbench.jit.decorators import jit_inline, jit_vectorized_kernel
from workbench.learning.task import Task
from workbench.model.nodes import Nodes
from workbench.model.rule_evaluation import (
    BitsetLayout,
    ConditionTerms,
    Conjunctions,
    build_bitset_layout,
    compute_bitsets,
    count_bits,
    fill_with_matches,
)
from workbench.model.transforms import sum_subtrees
from workbench.model.tree import Tree
from workbench.table.column import MISSING

# Leaves are processed in batches whose bitsets occupy about this many bytes.
_BATCH_BYTES = 1 << 22
_LEAVES_PER_THREAD = 400
_NO_BOUND = -1


class _PackedHoldout(NamedTuple):
    """Holdout rows as bitsets, sorted by class, with each class starting on a word boundary."""

    valid_mask: Array  # The bits that are rows, not padding.
    class_ends: IntArray  # In words.
    weights: FloatArray  # By bit; or a single one that all rows share.
    class_costs: FloatArray  # The worst loss of each class, scaled so that a row's is 1 on average.
    losses: FloatArray  # By decision and class, on the same scale.


class _NodePaths(NamedTuple):
    parent: IntArray
    depth: IntArray
    # Equal for the conditions that bound one column from one side, where the deeper implies the other.
    bound_keys: IntArray
    takes_missing: BoolArray
    decisions: IntArray


def build_branch_terms(nodes: Nodes) -> ConditionTerms:
    """Return each node's incoming condition, indexed by node."""
    parents, branches = get_parents_and_branches(nodes)
    numeric = np.flatnonzero(nodes.n_values[parents] == 0)[1:]
    ranges = numeric[~np.isnan(nodes.upper[parents[numeric]])]
    flipped = np.zeros(len(nodes), bool)
    flipped[numeric] = branches[numeric] == 0
    flipped[ranges] = branches[ranges] == 1
    takes_missing = nodes.missing[parents] == branches
    numeric_missing = numeric[flipped[numeric] != takes_missing[numeric]]
    nominal_missing = np.flatnonzero(takes_missing & (nodes.n_values[parents] > 0))
    coded = np.append(np.repeat(nodes.first_child, nodes.n_values) + nodes.value_branches, nominal_missing)
    codes = np.append(nodes.value_codes, np.full(len(nominal_missing), MISSING))
    owners = np.concatenate([numeric, ranges, numeric_missing, coded, coded])
    thresholds = [
        nodes.threshold[parents[numeric]],
        nodes.upper[parents[ranges]],
        np.full(len(numeric_missing), np.nan),
        codes - 1,
        codes,
    ]
    return ConditionTerms(owners, nodes.column[parents[owners]], np.concatenate(thresholds), flipped)


def simplify_rules(tree: Tree, terms: ConditionTerms, holdout: Task) -> tuple[Conjunctions, FloatArray]:
    """Return each leaf's rule, as the nodes of its kept conditions from the root, and its estimated error."""
    nodes = tree.nodes
    leaves = np.flatnonzero((nodes.n_children == 0) & (tree.total_weights > 0)).astype(np.int32)
    rows, packed = _pack_holdout(holdout)
    parents, branches = get_parents_and_branches(nodes)
    bounded = (nodes.n_values[parents] == 0) & np.isnan(nodes.upper[parents])
    bound_keys = np.where(bounded, 2 * nodes.column[parents] + branches, _NO_BOUND).astype(np.int32)
    paths = _NodePaths(
        nodes.parent, nodes.depth, bound_keys, nodes.missing[parents] == branches, tree.decisions
    )

    def simplify_batch(batch: IntArray) -> tuple[IntArray, IntArray, FloatArray]:
        holdout.progress.raise_if_cancelled()
        on_paths = np.flatnonzero(
            sum_subtrees(nodes, np.bincount(batch, minlength=len(nodes)).astype(np.float64))
        )
        bitset_index, columns = build_bitset_layout(terms, on_paths)
        bits = compute_bitsets(bitset_index, columns, holdout.dataset.features, rows)
        depths = nodes.depth[batch]
        rules = Conjunctions(np.zeros(len(batch), np.int32), np.empty(depths.sum(), np.int32))
        errors, scratch = (
            np.empty(len(batch)),
            np.empty((depths.max() + 3, len(packed.valid_mask)), np.uint64),
        )
        bounds, cached_nodes = (
            np.zeros(2 * len(tree.schema.inputs), np.int32),
            np.zeros(len(scratch), np.int32),
        )
        _simplify_leaf_rules(
            paths,
            batch,
            bitset_index,
            bits,
            packed,
            rules,
            errors,
            scratch,
            bounds,
            cached_nodes,
            holdout.progress.stop_flag,
        )
        holdout.progress.raise_if_cancelled()
        return rules.lengths, rules.conditions[: rules.lengths.sum()].copy(), errors

    n_batches = max(
        len(leaves) * len(rows) // (64 * _BATCH_BYTES),
        min(get_thread_count(), len(leaves) // _LEAVES_PER_THREAD),
        1,
    )
    # A rule's work grows with the square of its length.
    work = np.cumsum(nodes.depth[leaves] ** 2.0 + 1)
    batches = np.split(leaves, np.searchsorted(work, np.arange(1, n_batches) * work[-1] / n_batches))
    lengths, conditions, errors = zip(*map_parallel(simplify_batch, filter(len, batches)), strict=True)
    return Conjunctions(np.concatenate(lengths), np.concatenate(conditions)), np.concatenate(errors)


def get_parents_and_branches(nodes: Nodes) -> tuple[Array, Array]:
    """Return each node's parent and branch index. The root gets a leaf as a placeholder parent."""
    parents = np.append(len(nodes) - 1, nodes.parent[1:])
    return parents, np.append(0, np.arange(1, len(nodes)) - nodes.first_child[parents[1:]])


def _pack_holdout(holdout: Task) -> tuple[IntArray, _PackedHoldout]:
    n_rows = np.bincount(holdout.labels, minlength=holdout.dataset.n_classes)
    class_ends = np.cumsum(-(-n_rows // 64))
    order = np.argsort(holdout.labels.astype(np.int16), kind="stable")
    padding_before = np.append(0, 64 * class_ends - np.cumsum(n_rows))[:-1]
    indices = np.arange(len(order)) + np.repeat(padding_before, n_rows)
    rows, weights = np.zeros(64 * class_ends[-1], np.int32), np.zeros(64 * class_ends[-1])
    rows[indices], weights[indices] = holdout.rows[order], holdout.weights[order]
    class_costs = holdout.loss.max(axis=1)
    scale = float(holdout.class_counts.sum() / ((class_costs * holdout.class_counts).sum() or 1))
    return rows, _PackedHoldout(
        np.packbits(weights > 0, bitorder="little").view("<u8").astype(np.uint64),
        class_ends.astype(np.int32),
        weights[indices[:1]] if np.ptp(holdout.weights) == 0 else weights,
        class_costs * scale,
        np.ascontiguousarray(holdout.loss.T * scale),
    )


@jit_vectorized_kernel
def _simplify_leaf_rules(
    paths: _NodePaths, leaves: IntArray, bitset_index: BitsetLayout, bits: Array, holdout: _PackedHoldout,
    rules: Conjunctions,
    errors: FloatArray, scratch: Array, bounds: IntArray, cached_nodes: IntArray, stop_flag: Array,
) -> None:  # fmt: skip
    """Simplify the rules of `leaves`. scratch[d] is the row bitset of cached_nodes[d], which has depth d.

    Adjacent leaves share most of their paths, so most bitsets are reused.
    """
    covered, nearly_covered, depth, used = scratch[-1], scratch[-2], paths.depth, 0
    for rule_index in range(len(leaves)):
        kept, losses = rules.conditions[used:], holdout.losses[paths.decisions[leaves[rule_index]]]
        length = _collect_path_conditions(paths, leaves[rule_index], kept, bounds)
        for node in kept[:length]:
            if cached_nodes[depth[node]] != node:
                cached_nodes[depth[node]] = node
                fill_with_matches(bitset_index, bits, node, scratch[depth[node]])
        while not stop_flag[0]:
            # `nearly_covered` marks rows that fail at most one condition: all that one removal can add.
            for word in range(len(covered)):
                covered[word] = nearly_covered[word] = holdout.valid_mask[word]
            # Three conditions per pass reduce loads and stores. `valid_mask` pads the last pass.
            for index in range(0, length, 3):
                first = scratch[depth[kept[index]]]
                second = scratch[depth[kept[index + 1]]] if index + 1 < length else holdout.valid_mask
                third = scratch[depth[kept[index + 2]]] if index + 2 < length else holdout.valid_mask
                for word in range(len(covered)):
                    both, either = first[word] & second[word], first[word] | second[word]
                    all_three, at_least_two = both & third[word], both | (either & third[word])
                    nearly_covered[word] = (nearly_covered[word] & all_three) | (covered[word] & at_least_two)
                    covered[word] &= all_three
            loss, max_loss = _sum_masked_losses(holdout, losses, covered, covered, np.uint64(0))
            errors[rule_index] = (loss + 1) / (max_loss + 2)
            best, min_error = -1, errors[rule_index] + 2e-12
            for index in range(length):
                condition_mask = scratch[depth[kept[index]]]
                added_loss, added_max_loss = _sum_masked_losses(
                    holdout, losses, nearly_covered, condition_mask, ~np.uint64(0)
                )
                error = (loss + added_loss + 1) / (max_loss + added_max_loss + 2)
                if error < min_error - 1e-12:
                    best, min_error = index, error
            if best < 0:
                break
            length -= 1
            for index in range(best, length):
                kept[index] = kept[index + 1]
        for index in range(length // 2):
            kept[index], kept[length - 1 - index] = kept[length - 1 - index], kept[index]
        rules.lengths[rule_index] = length
        used += length


@jit_inline
def _collect_path_conditions(paths: _NodePaths, node: int, kept: IntArray, bounds: IntArray) -> int:
    """Write the conditions from `node` to the root into `kept`, omitting implied ones; return their count."""
    length = 0
    while node > 0:
        bound_key = paths.bound_keys[node]
        deeper = 0 if bound_key == _NO_BOUND else bounds[bound_key]
        if deeper == 0 or (paths.takes_missing[deeper] and not paths.takes_missing[node]):
            kept[length] = node
            length += 1
            if bound_key != _NO_BOUND:
                bounds[bound_key] = node
        node = paths.parent[node]
    for index in range(length):
        if paths.bound_keys[kept[index]] != _NO_BOUND:
            bounds[paths.bound_keys[kept[index]]] = 0
    return length


@jit_inline
def _sum_masked_losses(
    holdout: _PackedHoldout,
    losses: FloatArray,
    candidate_mask: Array,
    condition_mask: Array,
    invert_mask: np.uint64,
) -> tuple[float, float]:
    """Return the loss and maximum loss of rows in `candidate_mask & (condition_mask ^ invert_mask)`."""
    loss, max_loss, start = 0.0, 0.0, np.uint64(0)
    for label in range(len(losses)):
        next_label = min(label + 1, len(losses) - 1)
        if (
            next_label > label
            and losses[next_label] == losses[label]
            and holdout.class_costs[next_label] == holdout.class_costs[label]
        ):
            continue
        end, weight = np.uint64(holdout.class_ends[label]), 0.0
        if len(holdout.weights) == 1:
            n_rows = 0
            for word in range(start, end):
                n_rows += count_bits(candidate_mask[word] & (condition_mask[word] ^ invert_mask))
            weight = n_rows * holdout.weights[0]
        else:
            for word in range(start, end):
                remaining_bits = candidate_mask[word] & (condition_mask[word] ^ invert_mask)
                while remaining_bits:
                    weight += holdout.weights[64 * np.int64(word) + np.int64(trailing_zeros(remaining_bits))]
                    remaining_bits &= remaining_bits - np.uint64(1)
        loss, max_loss, start = (
            loss + weight * losses[label],
            max_loss + weight * holdout.class_costs[label],
            end,
        )
    return loss, max_loss
