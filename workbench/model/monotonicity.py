"""Enforcement of monotonic constraints on a tree's outputs, by isotonic regression over its terminals.

A terminal is a node at which a row can end: a leaf, or an internal node at which a missing or unseen value
stops. Two terminals must be in order if a change to one constrained column alone can move a row from one to
the other. All other pairs are free, so outputs change far less than under bounds on whole subtrees.

In the kernels, vertex `node` is the region of that node, and vertex `len(nodes) + node` the part of it that
stops there.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from workbench.base.arrays import Array, BoolArray, FloatArray, IntArray
from workbench.base.progress import Progress
from workbench.jit.decorators import jit_helper, jit_inline, jit_kernel
from workbench.model.nodes import Nodes, compute_offsets
from workbench.model.split import ALL_BRANCHES, STOP
from workbench.model.transforms import collapse_nodes, sum_subtrees
from workbench.model.tree import Tree
from workbench.objective.regression import MEAN, RANGE_HIGH, RANGE_LOW

# Bits of a region's mask. Categories beyond _CATEGORY_BIT_COUNT share bits, which can only add constraints.
_CATEGORY_BIT_COUNT = 60
_MISSING_BIT, _UNSEEN_BIT = 1 << _CATEGORY_BIT_COUNT, 2 << _CATEGORY_BIT_COUNT
# The weight of a terminal without training rows, relative to the root's.
_MIN_WEIGHT_FRACTION = 1e-12


class _Regions(NamedTuple):
    """By vertex, the values of its parent's split column that it admits: (low, high], and those in `mask`."""

    parent: IntArray
    column: IntArray
    low: FloatArray
    high: FloatArray
    mask: Array
    # By node.
    first_child: IntArray
    n_children: IntArray


def get_constrained_outputs(tree: Tree, positive_class: int) -> FloatArray:
    """Return each node's probability of `positive_class` or, for regression, its mean."""
    return tree.outputs[:, MEAN if tree.schema.is_regression else positive_class]


def enforce_monotonicity(tree: Tree, positive_class: int, progress: Progress | None = None) -> Tree:
    """Return `tree` with outputs that obey its schema's constraints; `tree` itself if they already do.

    Terminals that are out of order share their weighted mean. Each branch of a constrained column must be
    one range of its values.
    """
    signs = np.array([column.monotonic_sign for column in tree.schema.inputs] + [0])[tree.nodes.column]
    if not signs.any():
        return tree
    original = get_constrained_outputs(tree, positive_class).copy()
    values = _fit_isotonic_values(tree, signs, original, progress or Progress())
    return tree if np.array_equal(values, original) else _replace_outputs(tree, positive_class, values)


def _replace_outputs(tree: Tree, positive_class: int, values: FloatArray) -> Tree:
    outputs, is_changed = tree.outputs.copy(), values != get_constrained_outputs(tree, positive_class)
    if tree.schema.is_regression:
        outputs[:, MEAN] = values
        outputs[:, RANGE_LOW] = np.minimum(outputs[:, RANGE_LOW], values)
        outputs[:, RANGE_HIGH] = np.maximum(outputs[:, RANGE_HIGH], values)
    else:
        outputs[:, positive_class] = values
        outputs[is_changed, 1 - positive_class] = 1 - values[is_changed]
    return replace(tree, outputs=outputs)


def enforce_and_collapse(tree: Tree, positive_class: int, progress: Progress) -> Tree:
    """Apply `enforce_monotonicity`, and collapse each split whose leaves it gives one shared output."""
    while (enforced := enforce_monotonicity(tree, positive_class, progress)) is not tree:
        nodes, is_leaf = tree.nodes, tree.nodes.n_children == 0
        values, decisions = get_constrained_outputs(enforced, positive_class), enforced.decisions
        # The last leaf in level order represents a subtree, and gives it its outputs if it collapses.
        last_leaves, is_uniform = np.where(is_leaf, np.arange(len(nodes)), 0), np.ones(len(nodes), bool)
        for level in reversed(nodes.levels[1:]):
            parents = nodes.parent[level]
            np.maximum.at(last_leaves, parents, last_leaves[level])
            own, shared = last_leaves[level], last_leaves[parents]
            # Where costs differ by row, equal probabilities can have different decisions.
            is_equal = (values[own] == values[shared]) & (decisions[own] == decisions[shared])
            np.logical_and.at(is_uniform, parents, is_uniform[level] & is_equal)
        changed_counts = sum_subtrees(
            nodes, is_leaf * (values != get_constrained_outputs(tree, positive_class))
        )
        is_collapsed = is_uniform & (changed_counts > 0)
        values = np.where(is_collapsed, values[last_leaves], values)
        tree = collapse_nodes(_replace_outputs(enforced, positive_class, values), is_collapsed)[0]
    return tree


def _fit_isotonic_values(tree: Tree, signs: Array, original: FloatArray, progress: Progress) -> FloatArray:
    """Return `original`, by node, after pooling. `signs` is by node, and 0 for an unconstrained split.

    The ordered pairs can be quadratic in number, so each round adds only each terminal's worst violations.
    """
    nodes, regions = tree.nodes, _build_regions(tree)
    node_count, positions = len(nodes), _compute_preorder_positions(nodes, signs, regions.low)
    weights = np.where(nodes.n_children == 0, tree.total_weights, 0)
    weights += _MIN_WEIGHT_FRACTION * tree.total_weights[0]
    values, edges = original, np.empty((0, 2), np.int32)
    stack = np.empty((2 * node_count + 2, 2), np.int32)
    while True:
        partners = np.full((2, node_count), -1, np.int32)
        _find_violations(
            regions, signs.astype(np.int32), values, np.empty((2, 2 * node_count)), stack, partners,
            progress.stop_flag,
        )  # fmt: skip
        progress.raise_if_cancelled()
        targets, sources = (np.flatnonzero(row >= 0) for row in partners)
        if not len(targets):
            return values
        new_edges = [(partners[0, targets], targets), (sources, partners[1, sources])]
        edges = np.vstack([edges, *map(np.column_stack, new_edges)]).astype(np.int32)
        edges = edges[np.argsort(positions[edges[:, 0]], kind="stable")]
        # Visiting nodes by the largest value at or before them keeps the pooling close to least squares.
        upper_envelope, values = original.copy(), original.copy()
        _propagate_maxima(edges, upper_envelope)
        _pool_violators(
            np.lexsort((positions, upper_envelope)), edges, values, weights.copy(),
            np.arange(node_count, dtype=np.int32), np.full(node_count + len(edges), -1, np.int32),
        )  # fmt: skip


def _compute_preorder_positions(nodes: Nodes, signs: Array, lows: FloatArray) -> FloatArray:
    """Return each node's depth-first position, with siblings in the order that their outputs must have."""
    sizes, parents = sum_subtrees(nodes, np.ones(len(nodes))), nodes.parent[1:]
    keys = np.where(signs[parents] < 0, -lows[1 : len(nodes)], lows[1 : len(nodes)])
    order, positions = np.lexsort((keys, parents)) + 1, np.zeros(len(nodes))
    offsets = compute_offsets(sizes[order])
    positions[order] = 1 + offsets - offsets[nodes.first_child[parents] - 1]
    for level in nodes.levels[1:]:
        positions[level] += positions[nodes.parent[level]]
    return positions


def _build_regions(tree: Tree) -> _Regions:
    nodes, node_count = tree.nodes, len(tree.nodes)
    indices = np.arange(node_count)
    low, high = np.full(2 * node_count, np.inf), np.full(2 * node_count, -np.inf)
    mask = np.zeros(2 * node_count, np.int64)

    def get_vertices(split_nodes: Array, branches: Array) -> Array:
        branches = np.where(branches == STOP, nodes.default_branch[split_nodes], branches)
        return np.where(branches == STOP, node_count + split_nodes, nodes.first_child[split_nodes] + branches)

    numeric = np.flatnonzero((nodes.n_children > 0) & (nodes.n_values == 0))
    first, threshold, upper = nodes.first_child[numeric], nodes.threshold[numeric], nodes.upper[numeric]
    is_interval: BoolArray = ~np.isnan(upper)
    low[first], high[first] = (
        np.where(is_interval, threshold, -np.inf),
        np.where(is_interval, upper, threshold),
    )
    # The outside of an interval is widened to all numbers.
    low[first + 1] = np.where(is_interval, -np.inf, threshold)
    high[first + 1] = np.where(threshold == np.inf, -np.inf, np.inf)

    owners = np.repeat(indices, nodes.n_values)
    vertices, codes = get_vertices(owners, nodes.value_branches), nodes.value_codes.astype(np.int64)
    np.bitwise_or.at(mask, vertices, 1 << codes % _CATEGORY_BIT_COUNT)
    is_constrained = np.array([column.monotonic_sign != 0 for column in tree.schema.inputs])[
        nodes.column[owners]
    ]
    np.minimum.at(low, vertices[is_constrained], codes[is_constrained] - 1.0)
    np.maximum.at(high, vertices[is_constrained], codes[is_constrained] * 1.0)

    # The categories that a split does not list go the way of an unseen one.
    nominal = np.flatnonzero(nodes.n_values)
    category_counts = np.array([len(column.categories) for column in tree.schema.inputs])[
        nodes.column[nominal]
    ]
    listed = np.zeros(node_count, np.int64)
    np.bitwise_or.at(listed, owners, 1 << codes % _CATEGORY_BIT_COUNT)
    unlisted = (1 << np.minimum(category_counts, _CATEGORY_BIT_COUNT)) - 1
    unlisted &= np.where(category_counts > _CATEGORY_BIT_COUNT, -1, ~listed[nominal])
    unlisted *= nodes.n_values[nominal] < category_counts
    mask[get_vertices(nominal, np.full(len(nominal), STOP))] |= unlisted | _UNSEEN_BIT

    routed = np.flatnonzero((nodes.n_children > 0) & (nodes.missing != ALL_BRANCHES))
    mask[get_vertices(routed, nodes.missing[routed])] |= _MISSING_BIT
    mask[1:node_count] |= _MISSING_BIT * (nodes.missing[nodes.parent[1:]] == ALL_BRANCHES)
    parent = np.append(nodes.parent, indices).astype(np.int32)
    return _Regions(parent, nodes.column[parent], low, high, mask, nodes.first_child, nodes.n_children)


@jit_inline
def _get_child_vertex(regions: _Regions, node: int, branch: int) -> int:
    """Return the vertex of `branch`. The index after the last branch gives that of the rows that stop."""
    is_stop = branch == regions.n_children[node]
    return int(len(regions.n_children) + node if is_stop else regions.first_child[node] + branch)


@jit_helper
def _can_share_value(regions: _Regions, first: int, second: int, column: int, is_varied: bool) -> bool:
    """Return whether both vertices admit one value of `column` or, if `is_varied`, two adjacent values."""
    low, high, mask = -np.inf, np.inf, -1
    for side in range(2):
        vertex = second if side else first
        while vertex > 0:
            if regions.column[vertex] == column:
                low, high = max(low, regions.low[vertex]), min(high, regions.high[vertex])
                mask &= regions.mask[vertex]
            vertex = regions.parent[vertex]
    return low <= high if is_varied else low < high or mask != 0


@jit_kernel
def _find_violations(
    regions: _Regions, signs: IntArray, values: FloatArray, extremes: FloatArray, stack: IntArray,
    partners: IntArray, stop_flag: Array,
) -> None:  # fmt: skip
    """Fill `partners` with each terminal's largest predecessor and smallest successor, if out of order."""
    node_count, minima, maxima = len(values), extremes[0], extremes[1]
    for vertex in range(2 * node_count):
        is_leaf = vertex < node_count and regions.n_children[vertex] == 0
        is_terminal = is_leaf or (vertex >= node_count and regions.mask[vertex] != 0)
        minima[vertex] = values[vertex % node_count] if is_terminal else np.inf
        maxima[vertex] = values[vertex % node_count] if is_terminal else -np.inf
    for vertex in range(2 * node_count - 1, 0, -1):
        parent = regions.parent[vertex]
        minima[parent], maxima[parent] = (
            min(minima[parent], minima[vertex]),
            max(maxima[parent], maxima[vertex]),
        )
    for node in range(node_count):
        start = regions.first_child[node]
        end = start + regions.n_children[node] if signs[node] else start
        for below in range(start, end):
            for above in range(start, end):
                if regions.high[below] == regions.low[above] and abs(regions.low[above]) < np.inf:
                    stack[0, 0], stack[0, 1] = (below, above) if signs[node] > 0 else (above, below)
                    _search_subtree_pair(regions, values, extremes, stack, partners, stop_flag)


@jit_helper
def _search_subtree_pair(
    regions: _Regions, values: FloatArray, extremes: FloatArray, stack: IntArray, partners: IntArray,
    stop_flag: Array,
) -> None:  # fmt: skip
    """Descend together from the siblings in `stack[0]`. No output of the first may exceed the second's."""
    node_count, minima, maxima, varied_column = (
        len(values),
        extremes[0],
        extremes[1],
        regions.column[stack[0, 0]],
    )
    stack_size = 1
    while stack_size and not stop_flag[0]:
        stack_size -= 1
        lower, upper = stack[stack_size, 0], stack[stack_size, 1]
        is_lower_split = lower < node_count and regions.n_children[lower] > 0
        is_upper_split = upper < node_count and regions.n_children[upper] > 0
        if not (is_lower_split or is_upper_split):
            lower, upper = lower % node_count, upper % node_count
            if values[lower] <= values[upper]:
                continue
            if partners[0, upper] < 0 or values[lower] > values[partners[0, upper]]:
                partners[0, upper] = lower
            if partners[1, lower] < 0 or values[upper] < values[partners[1, lower]]:
                partners[1, lower] = upper
            continue
        # The shallower node is expanded, since its split excludes more pairs.
        expands_lower = is_lower_split and not (is_upper_split and upper < lower)
        node = lower if expands_lower else upper
        for branch in range(regions.n_children[node] + 1):
            child = _get_child_vertex(regions, node, branch)
            first, second = child if expands_lower else lower, upper if expands_lower else child
            column = regions.column[child]
            if maxima[first] > minima[second] and _can_share_value(
                regions, first, second, column, column == varied_column
            ):
                stack[stack_size, 0], stack[stack_size, 1] = first, second
                stack_size += 1


@jit_kernel
def _propagate_maxima(edges: IntArray, values: FloatArray) -> None:
    """Raise each of `values` to the maximum of its predecessors. `edges` are in topological order."""
    for edge in range(len(edges)):
        values[edges[edge, 1]] = max(values[edges[edge, 1]], values[edges[edge, 0]])


@jit_inline
def _find_block(blocks: IntArray, node: int) -> int:
    while blocks[node] != node:
        blocks[node] = blocks[blocks[node]]
        node = blocks[node]
    return node


@jit_kernel
def _pool_violators(
    order: Array, edges: IntArray, values: FloatArray, weights: FloatArray, blocks: IntArray, links: IntArray
) -> None:
    """Pool each node in the topological `order` with its largest predecessor until none is larger.

    This is the generalized pool-adjacent-violators algorithm (Burdakov et al. 2006). `links` chains the edges
    into each block: entry `node` is the head, and entry `len(values) + edge` follows that edge.
    """
    node_count = len(values)
    for edge in range(len(edges)):
        target = edges[edge, 1]
        links[node_count + edge], links[target] = links[target], node_count + edge
    for index in range(node_count):
        node = order[index]
        while True:
            largest, tail = node, node
            while links[tail] >= 0:
                block = _find_block(blocks, edges[links[tail] - node_count, 0])
                if block == node:
                    links[tail] = links[links[tail]]
                    continue
                largest, tail = block if values[block] > values[largest] else largest, links[tail]
            if largest == node:
                break
            weights[node] += weights[largest]
            increase = (values[largest] - values[node]) * (weights[largest] / weights[node])
            values[node] = min(values[node] + increase, values[largest])
            blocks[largest], links[tail] = node, links[largest]
    for node in range(node_count):
        values[node] = values[_find_block(blocks, node)]
