"""The distribution of a numeric target at each node: its spread, quantiles and prediction range."""

import math
from dataclasses import replace

import numpy as np

from workbench.base.arrays import Array, FloatArray, IntArray
from workbench.jit.decorators import jit_inline, jit_kernel
from workbench.model.routing import route_rows
from workbench.model.transforms import sum_subtrees
from workbench.model.tree import Tree
from workbench.objective.regression import (
    FIRST_QUANTILE,
    MEAN,
    QUANTILE_LEVELS,
    RANGE_COVERAGE,
    RANGE_HIGH,
    RANGE_LOW,
    STANDARD_DEVIATION,
)
from workbench.table.dataset import Dataset

# A node with fewer rows takes its parent's range: its own rows are too few, and were selected to be alike.
_MIN_RANGE_ROWS = 30
# Each end of a range covers this many more training rows, since new rows scatter more than fitted ones.
_RANGE_MARGIN_ROWS = 1.25
_LEVELS = np.array(QUANTILE_LEVELS)


def describe_distributions(tree: Tree, dataset: Dataset, rows: IntArray, weights: FloatArray) -> Tree:
    """Return `tree` with every output but the mean computed from `rows`. A classification tree is unchanged.

    A fractionally routed row counts at the leaf that receives its largest fraction.
    """
    if not tree.schema.is_regression:
        return tree
    nodes, targets = tree.nodes, dataset.targets[rows]
    terminals = route_rows(nodes, np.empty((len(nodes), 0)), dataset.features, rows, len(rows)).leaf_indices
    sizes = sum_subtrees(nodes, np.bincount(terminals, minlength=len(nodes)).astype(np.float64))
    order, outputs = targets.argsort(), tree.outputs.copy()
    samples = np.empty((2, len(rows), 3))
    samples[0, :, 0], samples[0, :, 1], samples[0, :, 2] = targets[order], weights[order], terminals[order]
    _fill_distributions(
        nodes.first_child, nodes.n_children, nodes.parent, nodes.depth, sizes.astype(np.int64), samples,
        np.zeros((2, len(nodes)), np.int64), outputs,
    )  # fmt: skip
    return replace(tree, outputs=outputs)


@jit_kernel
def _fill_distributions(
    first_child: IntArray, n_children: IntArray, parent: IntArray, depth: IntArray, sizes: Array,
    samples: FloatArray, offsets: Array, outputs: FloatArray,
) -> None:  # fmt: skip
    """Pass `samples` (target, weight and terminal node, sorted by target) down the tree, keeping their order.

    Levels alternate between the two buffers of `samples`, in which each subtree owns one range of indices.
    """
    starts, cursors = offsets[0], offsets[1]
    for node in range(len(sizes)):
        start = starts[node]
        for child in range(first_child[node], first_child[node] + n_children[node]):
            starts[child] = cursors[child] = start
            start += sizes[child]
    # Replace each terminal node by an index in its range, which identifies the branch at every ancestor.
    for index in range(sizes[0]):
        terminal = int(samples[0, index, 2])
        samples[0, index, 2] = starts[terminal] + sizes[terminal] - 1
    for node in range(len(sizes)):
        node_samples = samples[depth[node] & 1, starts[node] : starts[node] + sizes[node]]
        _describe_node(node_samples, outputs, node, parent[node])
        if n_children[node] == 0:
            continue
        child_samples = samples[1 - (depth[node] & 1)]
        for index in range(len(node_samples)):
            position, child, length = node_samples[index, 2], first_child[node], n_children[node]
            while length > 1:
                half = length >> 1
                child += half if starts[child + half] <= position else 0
                length -= half
            # A row that stops at this node lies after the last child's range.
            if position < starts[child] + sizes[child]:
                for field in range(3):
                    child_samples[cursors[child], field] = node_samples[index, field]
                cursors[child] += 1


@jit_inline
def _describe_node(samples: FloatArray, outputs: FloatArray, node: int, parent: int) -> None:
    row_count, mean = len(samples), outputs[node, MEAN]
    weight, total, squares = 0.0, 0.0, 0.0
    for index in range(row_count):
        deviation = samples[index, 0] - mean
        weight += samples[index, 1]
        total += samples[index, 1] * deviation
        squares += samples[index, 1] * deviation * deviation
    variance = (
        (squares - total * total / weight) / weight * row_count / (row_count - 1) if row_count > 1 else 0.0
    )
    outputs[node, STANDARD_DEVIATION] = math.sqrt(max(variance, 0.0))
    for index in range(len(_LEVELS)):
        outputs[node, FIRST_QUANTILE + index] = (
            _find_quantile(samples, weight, _LEVELS[index]) if row_count else mean
        )
    if row_count < _MIN_RANGE_ROWS and parent >= 0:
        low, high = outputs[parent, RANGE_LOW], outputs[parent, RANGE_HIGH]
    else:
        tail = max((1 - RANGE_COVERAGE) / 2 - _RANGE_MARGIN_ROWS / max(row_count, 1), 0.0)
        low, high = _find_quantile(samples, weight, tail), _find_quantile(samples, weight, 1 - tail)
    outputs[node, RANGE_LOW], outputs[node, RANGE_HIGH] = min(low, mean), max(high, mean)


@jit_inline
def _find_quantile(samples: FloatArray, weight: float, level: float) -> float:
    """Return the value at which the cumulative weight passes `level`; midway if it meets it between two."""
    last = len(samples) - 1
    index, step = (0, 1) if level <= 0.5 else (last, -1)
    remaining, tolerance = min(level, 1 - level) * weight - samples[index, 1], 1e-9 * weight / len(samples)
    while remaining > tolerance:
        index += step
        remaining -= samples[index, 1]
    if remaining >= -tolerance and 0 <= index + step <= last:
        return float((samples[index, 0] + samples[index + step, 0]) / 2)
    return float(samples[index, 0])
