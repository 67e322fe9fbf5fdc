"""Distillation: synthetic rows, their soft labels, and refitting a student tree on the real rows."""

import math
from dataclasses import dataclass, replace

import numpy as np

from workbench.base.arrays import Array, FloatArray, IntArray
from workbench.jit.decorators import jit_kernel
from workbench.learning.builder.buffers import WEIGHT_TOLERANCE
from workbench.learning.goal import MIN_SAMPLE_ROWS
from workbench.learning.pruning.refit import refit_node_counts
from workbench.learning.task import Task
from workbench.model.sample_sizes import count_node_rows
from workbench.model.split import ALL_BRANCHES
from workbench.model.transforms import compute_level_order, sum_node_statistics
from workbench.model.tree import Tree


def refit_on_training_rows(student: Tree, task: Task) -> Tree:
    """Recount the binary tree `student` on the task's rows, and remove splits that violate `min_leaf`."""
    tree = _recount_nodes(replace(student, objective=task.objective), task)
    while (reduced := _remove_undersized_splits(tree, task)) is not tree:
        tree = _recount_nodes(reduced, task)
    return tree


def _recount_nodes(tree: Tree, task: Task) -> Tree:
    """Recount the nodes. refit_node_counts is slow to compile, so it runs only for fractional or stopped
    rows.
    """
    statistics = sum_node_statistics(tree, task.dataset, task.rows, task.weights)
    sizes = statistics[:, : tree.objective.class_count].sum(axis=1)
    if (tree.nodes.missing == ALL_BRANCHES).any() or not np.isclose(
        sizes[tree.nodes.n_children == 0].sum(), sizes[0], rtol=1e-12, atol=0
    ):
        return refit_node_counts(tree, task)
    branch_fractions = np.append(1.0, sizes[1:] / np.maximum(sizes[tree.nodes.parent[1:]], 1e-300))
    nodes = tree.nodes.with_branch_fractions(branch_fractions)
    outputs = tree.objective.estimate_outputs(statistics, task.settings["smoothing"])
    return Tree(tree.schema, nodes, statistics, outputs, tree.objective)


def _remove_undersized_splits(tree: Tree, task: Task) -> Tree:
    """Replace each split with a branch below `min_leaf` by its larger branch. Counts become stale."""
    nodes, sizes, min_leaf = tree.nodes, tree.total_weights, task.settings["min_leaf"]
    if task.dataset.has_sampling_weights:
        sizes = count_node_rows(tree, task.dataset, task.rows)
    split_nodes = np.flatnonzero(nodes.n_children)
    first_children = nodes.first_child[split_nodes]
    is_undersized = np.minimum(sizes[first_children], sizes[first_children + 1]) < min_leaf - WEIGHT_TOLERANCE
    if not is_undersized.any():
        return tree
    replacements = np.arange(len(nodes))
    replacements[split_nodes[is_undersized]] = (
        first_children + (sizes[first_children + 1] > sizes[first_children])
    )[is_undersized]
    while not np.array_equal(resolved := replacements[replacements], replacements):
        replacements = resolved
    order = replacements[compute_level_order(nodes.first_child[replacements], nodes.n_children[replacements])]
    reduced = nodes.reorder(order, nodes.n_children[order])
    return Tree(tree.schema, reduced, tree.statistics[order], tree.outputs[order], tree.objective)


_SYNTHETIC_ROWS_PER_SQRT_ROW = 250
# Upper bounds on the sizes of the synthetic feature matrix and of the teachers' vote matrix.
_MAX_SYNTHETIC_VALUES = 2_000_000
_MAX_VOTES = 2_000_000
_SWAP_PROBABILITY = 0.25
_DONOR_CANDIDATE_COUNT = 4


def compute_synthetic_row_count(task: Task) -> int:
    """Return a count proportional to the root of the task's weight, or 0 if distillation does not apply."""
    # Refitting removes an undersized branch with its whole split, which is valid only for binary splits.
    if len(task.rows) < MIN_SAMPLE_ROWS or task.settings["splits"] != "binary" or not task.dataset.features:
        return 0
    dataset, weight = task.dataset, task.class_counts.sum()
    row_count = min(
        _SYNTHETIC_ROWS_PER_SQRT_ROW * math.sqrt(weight),
        _MAX_SYNTHETIC_VALUES / len(dataset.features),
        _MAX_VOTES / dataset.n_classes,
    )
    return int(row_count) if row_count >= weight else 0


def append_synthetic_rows(
    task: Task, row_count: int, rng: np.random.Generator, swap_probability: float = _SWAP_PROBABILITY
) -> FloatArray:
    """Return a matrix, indexed by column and row, of the task's rows followed by `row_count` synthetic rows.

    A synthetic row is a real row with some values taken from a similar donor row.
    """
    real_count, real_features = len(task.rows), [values.take(task.rows) for values in task.dataset.features]
    cumulative_weights = np.cumsum(task.weights)
    base_rows = np.searchsorted(
        cumulative_weights, (np.arange(row_count) + 0.5) * (cumulative_weights[-1] / row_count)
    )
    donors = _find_donor_rows(task, real_features, base_rows, rng)
    feature_matrix = np.empty((len(real_features), real_count + row_count))
    for real_values, values in zip(real_features, feature_matrix, strict=True):
        task.progress.raise_if_cancelled()
        values[:real_count] = real_values
        _fill_synthetic_values(values, base_rows, donors, rng.random(row_count, np.float32), swap_probability)
    return feature_matrix


@jit_kernel
def _fill_synthetic_values(
    values: FloatArray, base_rows: Array, donors: Array, random_values: Array, swap_probability: float
) -> None:
    """Fill the end of `values` from its real rows, taking the donor's below `swap_probability`."""
    start = len(values) - len(base_rows)
    for index in range(len(base_rows)):
        offset = (donors[index] - base_rows[index]) * (random_values[index] < swap_probability)
        values[np.uint64(start + index)] = values[np.uint64(base_rows[index] + offset)]


def convert_to_features(task: Task, feature_matrix: FloatArray) -> tuple[Array, ...]:
    """Return the rows of `feature_matrix` with the data types of the task's features."""
    pairs = zip(feature_matrix, task.dataset.features, strict=True)
    return tuple(values.astype(original.dtype, copy=False) for values, original in pairs)


def _find_donor_rows(
    task: Task, real_features: list[Array], base_rows: Array, rng: np.random.Generator
) -> Array:
    """Return the most similar of a few random rows for each of `base_rows`, so that the mix is plausible."""
    column_schemas = task.dataset.schema.inputs
    # Codes that differ by 256 compare equal, which only slightly degrades the similarity.
    codes = np.stack(
        [values if column_schema.is_nominal else _compute_tertiles(values) for column_schema,
        values in zip(column_schemas, real_features, strict=True)],
        axis=1, dtype=np.uint8, casting="unsafe",
    )  # fmt: skip
    # Eight columns to a word. The padding matches in every row.
    codes = np.pad(codes, [(0, 0), (0, -codes.shape[1] % 8)]).view(np.uint64)
    candidates, donors = (
        rng.choice(base_rows, (_DONOR_CANDIDATE_COUNT, len(base_rows))),
        np.empty_like(base_rows),
    )
    _select_nearest_rows(codes, base_rows, candidates, donors)
    return donors


_LOW_BITS = np.uint64(0x7F7F7F7F7F7F7F7F)
_BYTE_ONES = np.uint64(0x0101010101010101)


@jit_kernel
def _select_nearest_rows(codes: Array, base_rows: Array, candidates: Array, donors: Array) -> None:
    """Fill `donors` with each base row's first candidate that differs in the fewest bytes of `codes`."""
    for index in range(len(base_rows)):
        min_key = np.uint64(1) << np.uint64(63)
        for candidate in range(len(candidates)):
            distance = np.uint64(0)
            for word in range(codes.shape[1]):
                bits = codes[base_rows[index], word] ^ codes[candidates[candidate, index], word]
                nonzero_bytes = ((bits & _LOW_BITS) + _LOW_BITS | bits) >> np.uint64(7) & _BYTE_ONES
                distance += nonzero_bytes * _BYTE_ONES >> np.uint64(56)
            min_key = min(min_key, distance << np.uint64(8) | np.uint64(candidate))
        donors[index] = candidates[min_key & np.uint64(255), index]


def _compute_tertiles(values: Array) -> IntArray:
    """Return the tertile (0 to 2) of each value, or 3 if it is missing."""
    known = np.sort(values[~np.isnan(values)])
    low, high = known[[len(known) // 3, 2 * len(known) // 3]] if len(known) else (0, 0)
    tertiles: IntArray = np.where(np.isnan(values), 3, (values > low).astype(np.int32) + (values > high))
    return tertiles


@dataclass(frozen=True, eq=False)
class DistillationData:
    """The task's rows, then the synthetic rows. `counts`, by class and row, sums to the task's weight."""

    feature_matrix: FloatArray
    counts: FloatArray
    real_fraction: float


def combine_labels(
    task: Task, feature_matrix: FloatArray, soft_labels: FloatArray, real_fraction: float
) -> DistillationData:
    """Give the task's labels `real_fraction` of its weight, and `soft_labels` (class by row) the rest."""
    n_real, n_synthetic = len(task.rows), soft_labels.shape[1]
    counts = np.zeros((task.dataset.n_classes, n_real + n_synthetic))
    counts[task.labels, np.arange(n_real)] = task.weights * real_fraction
    np.multiply(soft_labels, (1 - real_fraction) * task.weights.sum() / n_synthetic, out=counts[:, n_real:])
    return DistillationData(feature_matrix, counts, real_fraction)


def sort_rows_by_content(task: Task) -> Task:
    """Return `task` with its rows in a canonical order, so that random draws ignore the table's order."""
    outcomes = task.targets if task.is_regression else task.labels
    columns = [outcomes, *(values.take(task.rows) for values in task.dataset.features), task.weights]
    # Big-endian bytes compare as the numbers do, apart from sign, so a change of units keeps the order.
    records = np.ascontiguousarray(np.array(columns, np.float64).T, ">f8")
    return task.select_rows(np.argsort(records.view(f"S{8 * len(columns)}").ravel()))
