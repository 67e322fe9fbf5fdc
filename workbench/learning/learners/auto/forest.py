"""Auto's forest teacher: extremely randomized trees that label the synthetic rows.

The forest stores no trees. Each node takes the best of a few random splits, and the synthetic rows are
partitioned with the real rows and accumulate the class probabilities of their leaf.
"""

import math
from typing import NamedTuple

import numpy as np

from workbench.base.arrays import Array, BoolArray, FloatArray, IntArray, as_read_only
from workbench.base.threads import map_in_batches
from workbench.jit.decorators import jit_helper, jit_inline, jit_kernel
from workbench.jit.intrinsics import as_pointers, make_reference, offset_pointer
from workbench.learning.task import Task
from workbench.model.row_partition import partition_by_branch

# Votes are added up batch by batch, in the same order whatever the number of threads.
_BATCH_COUNT = 4
_MAX_ROWS_PER_TREE = 16_000
# A node's rows are in random order, so a prefix is an unbiased sample for scoring splits.
_MAX_ROWS_PER_SPLIT = 300
# A node with less weight is a leaf, which limits the influence of a noisy row.
_MIN_SPLIT_WEIGHT = 6.0


class _ForestInputs(NamedTuple):
    feature_matrix: FloatArray  # Column by row; the real rows come first.
    is_nominal: BoolArray
    labels: IntArray
    weights: FloatArray
    class_weights: FloatArray  # With two classes, a pair for each row: its weight in each. Otherwise empty.


class _ForestParams(NamedTuple):
    column_count: int
    row_count: int
    real_row_count: int
    class_count: int
    max_features: int
    min_split_weight: float
    has_soft_labels: bool


class _ForestBuffers(NamedTuple):
    """Buffers for one thread. A node is a slice of `real_rows` and of `synthetic_rows`."""

    real_rows: Array
    synthetic_rows: Array
    partition_buffer: Array
    branches: Array
    stack: Array  # Pairs: the end offsets of both slices.
    columns: IntArray
    node_classes: IntArray  # The classes present at the node.
    class_totals: FloatArray  # Zero, except for `node_classes`.
    right_counts: FloatArray
    rng_state: Array
    votes: FloatArray


class _RandomSplit(NamedTuple):
    """A split that separates two values. `salt` routes other categories and missing numbers."""

    is_nominal: bool
    first_value: float
    second_value: float
    threshold: float
    salt: int


def predict_forest_targets(
    task: Task,
    feature_matrix: FloatArray,
    n_trees: int,
    rng: np.random.Generator,
    min_split_weight: float,
) -> FloatArray:
    """Return the forest's prediction for each synthetic row. The target must not be constant.

    Scaled to [0, 1], a target is a soft label of two classes, whose Gini gain is its fall in squared error.
    """
    low, extent = task.targets.min(), np.ptp(task.targets)
    predictions: FloatArray = (
        low
        + extent
        * predict_forest_probabilities(
            task,
            feature_matrix,
            n_trees,
            rng,
            min_split_weight,
            (task.targets - low) / extent,
            math.ceil(len(feature_matrix) / 2),
        )[1]
    )
    return predictions


def predict_forest_probabilities(
    task: Task,
    feature_matrix: FloatArray,
    n_trees: int,
    rng: np.random.Generator,
    min_split_weight: float = _MIN_SPLIT_WEIGHT,
    soft_labels: FloatArray | None = None,
    max_features: int = 0,
) -> FloatArray:
    """Return the forest's probabilities, indexed by class and synthetic row.

    `feature_matrix` holds the task's rows, then the synthetic rows.
    """
    n_real, n_rows = len(task.rows), feature_matrix.shape[1]
    n_classes = task.dataset.n_classes if soft_labels is None else 2
    if n_classes == 2:
        fractions = task.labels if soft_labels is None else soft_labels
        class_weights = np.column_stack([task.weights * (1 - fractions), task.weights * fractions])
    else:
        class_weights = np.empty((0, 2))
    inputs = _ForestInputs(
        feature_matrix,
        np.array([column_schema.is_nominal for column_schema in task.dataset.schema.inputs]),
        as_read_only(task.labels, np.int32),
        as_read_only(task.weights, np.float64),
        class_weights,
    )
    max_features = max(max_features, round(math.sqrt(len(feature_matrix))))
    params = _ForestParams(
        len(feature_matrix),
        n_rows,
        n_real,
        n_classes,
        max_features,
        float(min_split_weight),
        soft_labels is not None,
    )

    def compute_batch_votes(batch_rng: np.random.Generator) -> FloatArray:
        votes = np.zeros((n_rows - n_real, n_classes))
        for _ in range(n_trees // _BATCH_COUNT):
            buffers = _ForestBuffers(
                batch_rng.permutation(n_real)[:_MAX_ROWS_PER_TREE].astype(np.uint32),
                np.arange(n_real, n_rows, dtype=np.uint32),
                np.empty(n_rows, np.uint32),
                np.empty(n_rows, np.int8),
                np.empty((n_real + 1, 2), np.int64),
                np.arange(len(feature_matrix), dtype=np.int32),
                np.empty(n_classes + 1, np.int32),
                np.zeros(n_classes),
                np.zeros(n_classes),
                batch_rng.integers(1 << 62, size=1),
                votes,
            )
            _accumulate_tree_votes(params, inputs, buffers, task.progress.stop_flag)
            task.progress.raise_if_cancelled()
        return votes

    batches = map_in_batches(compute_batch_votes, rng.spawn(_BATCH_COUNT), value_count=n_rows * n_trees)
    votes = batches[0]
    for batch_votes in batches[1:]:
        votes += batch_votes
    votes /= n_trees
    return votes.T


@jit_kernel
def _accumulate_tree_votes(
    params: _ForestParams, input_arrays: _ForestInputs, buffer_arrays: _ForestBuffers, stop_flag: Array
) -> None:
    """Add one tree's votes.

    Traversal is depth first, left to right, so a node starts at the last leaf's end.
    """
    inputs, buffers = make_reference(as_pointers(input_arrays)), make_reference(as_pointers(buffer_arrays))
    stack, stack_size, start, synthetic_start = buffers.stack, 1, 0, 0
    stack[0], stack[1] = len(buffer_arrays.real_rows), len(buffer_arrays.synthetic_rows)
    while stack_size and not stop_flag[0]:
        real_rows = offset_pointer(buffers.real_rows, start)
        synthetic_rows = offset_pointer(buffers.synthetic_rows, synthetic_start)
        real_count = stack[2 * stack_size - 2] - start
        synthetic_count = stack[2 * stack_size - 1] - synthetic_start
        if synthetic_count and _can_split(params, inputs, real_rows, real_count):
            sample_size = min(real_count, _MAX_ROWS_PER_SPLIT)
            column, split = _find_best_random_split(params, inputs, buffers, real_rows, sample_size)
            if column >= 0:
                values = offset_pointer(inputs.feature_matrix, column * params.row_count)
                stack[2 * stack_size] = start + _partition_rows(buffers, real_rows, real_count, values, split)
                stack[2 * stack_size + 1] = synthetic_start + _partition_rows(
                    buffers, synthetic_rows, synthetic_count, values, split
                )
                stack_size += 1
                continue
        class_count, weight = _sum_class_weights(params, inputs, buffers, real_rows, real_count)
        for class_index in range(class_count):
            label = buffers.node_classes[class_index]
            probability, buffers.class_totals[label] = buffers.class_totals[label] / weight, 0.0
            votes = offset_pointer(buffers.votes, label - params.real_row_count * params.class_count)
            for index in range(synthetic_count if probability > 0 else 0):
                votes[np.int64(synthetic_rows[index]) * params.class_count] += probability
        stack_size, start, synthetic_start = (
            stack_size - 1,
            start + real_count,
            synthetic_start + synthetic_count,
        )


@jit_inline
def _can_split(params: _ForestParams, inputs: _ForestInputs, rows: Array, row_count: int) -> bool:
    weight, is_impure = 0.0, params.has_soft_labels
    for index in range(row_count):
        weight += inputs.weights[rows[index]]
        is_impure |= inputs.labels[rows[index]] != inputs.labels[rows[0]]
        if is_impure & (weight >= params.min_split_weight):
            return True
    return False


@jit_helper
def _sum_class_weights(
    params: _ForestParams, inputs: _ForestInputs, buffers: _ForestBuffers, rows: Array, row_count: int
) -> tuple[int, float]:
    """Fill `buffers.node_classes` and `buffers.class_totals`; return the class count and the total weight."""
    classes, totals, weight = buffers.node_classes, buffers.class_totals, 0.0
    if params.class_count == 2:
        first_total = second_total = 0.0
        for index in range(row_count):
            pair = offset_pointer(inputs.class_weights, 2 * rows[index])
            first_total, second_total = first_total + pair[0], second_total + pair[1]
            weight += inputs.weights[rows[index]]
        classes[0], classes[1], totals[0], totals[1] = 0, 1, first_total, second_total
        return 2, weight
    class_count = 0
    for index in range(row_count):
        label, row_weight = inputs.labels[rows[index]], inputs.weights[rows[index]]
        classes[class_count] = label
        class_count += (totals[label] == 0) & (row_weight > 0)
        totals[label] += row_weight
        weight += row_weight
    return class_count, weight


@jit_inline
def _sum_right_weights(
    params: _ForestParams, inputs: _ForestInputs, buffers: _ForestBuffers, rows: Array, row_count: int
) -> None:
    """Fill the zeroed `buffers.right_counts` with the class weights of the `rows` in branch 1."""
    branches, right = buffers.branches, buffers.right_counts
    if params.class_count == 2:
        first_total = second_total = 0.0
        for index in range(row_count):
            pair = offset_pointer(inputs.class_weights, 2 * rows[index])
            first_total += pair[0] * branches[index]
            second_total += pair[1] * branches[index]
        right[0], right[1] = first_total, second_total
    else:
        for index in range(row_count):
            right[inputs.labels[rows[index]]] += inputs.weights[rows[index]] * branches[index]


@jit_inline
def _find_best_random_split(
    params: _ForestParams, inputs: _ForestInputs, buffers: _ForestBuffers, rows: Array, row_count: int
) -> tuple[int, _RandomSplit]:
    """Return the column and the best by Gini of a few random splits; -1 if all columns are constant."""
    columns, totals, right = buffers.columns, buffers.class_totals, buffers.right_counts
    best_column, best_split, best_purity, n_tried = -1, _RandomSplit(False, 0.0, 0.0, 0.0, 0), -1.0, 0
    class_count = _sum_class_weights(params, inputs, buffers, rows, row_count)[0]
    for index in range(params.column_count):
        random_index = index + _generate_random_index(buffers.rng_state, params.column_count - index)
        column = int(np.int64(columns[random_index]))
        columns[random_index], columns[index] = columns[index], column
        values = offset_pointer(inputs.feature_matrix, column * params.row_count)
        first_value, second_value = _sample_two_values(values, rows, row_count, buffers.rng_state)
        if _is_same_value(first_value, second_value):
            continue
        split = _make_random_split(inputs.is_nominal[column], first_value, second_value, buffers.rng_state)
        _fill_branches(buffers.branches, rows, row_count, values, split)
        _sum_right_weights(params, inputs, buffers, rows, row_count)
        left_weight = right_weight = 1e-300
        left_squares = right_squares = 0.0
        for class_index in range(class_count):
            label = buffers.node_classes[class_index]
            left = max(totals[label] - right[label], 0.0)
            left_weight, left_squares = left_weight + left, left_squares + left * left
            right_weight += right[label]
            right_squares += right[label] * right[label]
            right[label] = 0.0
        purity = left_squares / left_weight + right_squares / right_weight
        if purity > best_purity:
            best_column, best_split, best_purity = column, split, purity
        n_tried += 1
        if n_tried == params.max_features:
            break
    for class_index in range(class_count):
        totals[buffers.node_classes[class_index]] = 0.0
    return best_column, best_split


@jit_inline
def _sample_two_values(
    values: FloatArray, rows: Array, row_count: int, rng_state: Array
) -> tuple[float, float]:
    """Return the values of two random `rows`, distinct unless all values are equal."""
    first_value = second_value = values[rows[_generate_random_index(rng_state, row_count)]]
    index = _generate_random_index(rng_state, row_count)
    for _ in range(row_count):
        second_value = values[rows[index]]
        if not _is_same_value(first_value, second_value):
            break
        index = index + 1 if index + 1 < row_count else 0
    return first_value, second_value


@jit_inline
def _make_random_split(
    is_nominal: bool, first_value: float, second_value: float, rng_state: Array
) -> _RandomSplit:
    salt = _generate_random_bits(rng_state) << 32 | _generate_random_bits(rng_state) << 1
    if np.isnan(first_value) or np.isnan(second_value):
        return _RandomSplit(is_nominal, first_value, second_value, np.inf, salt | 1)
    low, high = (first_value, second_value) if first_value < second_value else (second_value, first_value)
    threshold = low + (high - low) * (_generate_random_bits(rng_state) / 2.0**31)
    return _RandomSplit(
        is_nominal,
        first_value,
        second_value,
        threshold if threshold < high else low,
        salt | _generate_random_bits(rng_state) & 1,
    )


@jit_inline
def _fill_branches(
    branches: Array, rows: Array, row_count: int, values: FloatArray, split: _RandomSplit
) -> None:
    """Store the branch of each of `rows`, 0 or 1, without a jump that could be mispredicted."""
    if split.is_nominal:
        first_code, second_code = np.int64(split.first_value), np.int64(split.second_value)
        for index in range(row_count):
            code = np.int64(values[rows[index]])
            hashed_branch = (code + 2) * split.salt >> 62 & 1
            branches[index] = (hashed_branch | (code == second_code)) & (code != first_code)
    elif split.salt & 1:
        for index in range(row_count):
            branches[index] = not values[rows[index]] <= split.threshold  # True for NaN.
    else:
        for index in range(row_count):
            branches[index] = values[rows[index]] > split.threshold


@jit_helper
def _partition_rows(
    buffers: _ForestBuffers, rows: Array, row_count: int, values: FloatArray, split: _RandomSplit
) -> int:
    """Move the rows of branch 0 to the front of `rows`, and return their count."""
    _fill_branches(buffers.branches, rows, row_count, values, split)
    return partition_by_branch(rows, row_count, buffers.branches, buffers.partition_buffer)


@jit_inline
def _is_same_value(first_value: float, second_value: float) -> bool:
    return bool((first_value == second_value) | (np.isnan(first_value) & np.isnan(second_value)))


@jit_inline
def _generate_random_bits(rng_state: Array) -> int:
    """Return 31 bits from Knuth's linear congruential generator. numba's would be shared between fits."""
    rng_state[0] = rng_state[0] * 6364136223846793005 + 1442695040888963407
    return int(rng_state[0] >> 33 & 0x7FFFFFFF)


@jit_inline
def _generate_random_index(rng_state: Array, length: int) -> int:
    # Unsigned, which skips the sign handling of Python's modulo.
    return int(np.int64(np.uint64(_generate_random_bits(rng_state)) % np.uint64(length)))
