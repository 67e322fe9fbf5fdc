"""Joining the builder's subtrees into the nodes of one tree."""

from itertools import pairwise

import numpy as np

from workbench.base.arrays import Array, FloatArray, IntArray
from workbench.learning.builder import thresholds
from workbench.learning.builder.buffers import (
    BOUNDS,
    BRANCH_FRACTION,
    COLUMN,
    COUNTS,
    FIRST_CHILD,
    FIRST_VALUE,
    GAIN,
    N_CHILDREN,
    N_VALUES,
    ROUTE,
)
from workbench.learning.builder.scheduler import Subtree
from workbench.learning.task import Task
from workbench.model.nodes import LEAF, Nodes, compute_offsets, concatenate_ranges
from workbench.model.split import STOP
from workbench.model.transforms import compute_level_order
from workbench.table.column import ColumnType


def assemble_nodes(task: Task, subtrees: list[Subtree]) -> tuple[Nodes, FloatArray]:
    """Return the nodes in level order, and their float fields as defined in buffers.py."""
    int_fields, float_fields, values = _concatenate_subtrees(subtrees)
    order = compute_level_order(int_fields[:, FIRST_CHILD], int_fields[:, N_CHILDREN])
    int_fields, float_fields = int_fields.take(order, axis=0), float_fields.take(order, axis=0)
    float_fields[0, BRANCH_FRACTION], float_fields[0, COUNTS:] = 1, task.statistics
    is_split = int_fields[:, N_CHILDREN] > 0
    if len(values):
        values = values.take(concatenate_ranges(int_fields[:, FIRST_VALUE], int_fields[:, N_VALUES]), axis=0)
    bounds = np.full((len(int_fields), 2), np.nan)
    (numeric,) = (is_split & (int_fields[:, N_VALUES] == 0)).nonzero()
    if len(numeric):
        numeric = numeric[int_fields[numeric, COLUMN].argsort(kind="stable")]
        bounds[numeric] = _compute_thresholds(task, int_fields.take(numeric, axis=0))
    routes = np.where(is_split, int_fields[:, ROUTE], STOP)
    if task.imputed_values:
        routes = np.where(is_split, _compute_imputed_routes(task, int_fields, bounds, values), STOP)
    nodes = Nodes(
        column=np.where(is_split, int_fields[:, COLUMN], LEAF),
        n_children=int_fields[:, N_CHILDREN],
        threshold=bounds[:, 0],
        upper=bounds[:, 1],
        missing=routes,
        branch_fraction=float_fields[:, BRANCH_FRACTION],
        n_values=int_fields[:, N_VALUES],
        value_codes=values[:, 0],
        value_branches=values[:, 1],
    )
    return nodes, float_fields


def _concatenate_subtrees(subtrees: list[Subtree]) -> tuple[IntArray, FloatArray, IntArray]:
    if len(subtrees) == 1:
        return subtrees[0].int_fields, subtrees[0].float_fields, subtrees[0].values
    first_nodes = compute_offsets(np.array([len(subtree.int_fields) for subtree in subtrees]))
    first_values = compute_offsets(np.array([len(subtree.values) for subtree in subtrees]))
    int_fields, float_fields = (
        np.vstack([subtree.int_fields for subtree in subtrees]),
        np.vstack([subtree.float_fields for subtree in subtrees]),
    )
    for subtree, root, first_value in zip(subtrees, first_nodes, first_values, strict=True):
        int_fields[root : root + len(subtree.int_fields), FIRST_CHILD] += root
        int_fields[root : root + len(subtree.int_fields), FIRST_VALUE] += first_value
        if subtree.parent_subtree >= 0:
            node = first_nodes[subtree.parent_subtree] + subtree.parent_node
            int_fields[node], float_fields[node, GAIN:COUNTS] = (
                int_fields[root],
                float_fields[root, GAIN:COUNTS],
            )
    return int_fields, float_fields, np.vstack([subtree.values for subtree in subtrees])


def _compute_thresholds(task: Task, int_fields: IntArray) -> FloatArray:
    """Return the threshold and upper bound of numeric splits. `int_fields` must be sorted by column."""
    rows, dataset = int_fields[:, BOUNDS:].astype(np.intp), task.dataset
    edges = pairwise([0, *np.bincount(int_fields[:, COLUMN]).cumsum().tolist()])
    groups = {column: slice(start, end) for column, (start, end) in enumerate(edges) if end > start}
    values = np.concatenate([dataset.features[column][rows[group]] for column, group in groups.items()])
    below, above = values[:, 0::2], values[:, 1::2]
    bounds, uses_c45_rules = (
        thresholds.compute_midpoints(below, above, use_rounding=True),
        task.settings["cautious_thresholds"],
    )
    for column, group in groups.items():
        if uses_c45_rules:
            training_values = dataset.features[column].take(task.rows)
            bounds[group] = thresholds.snap_to_training_values(below[group], above[group], training_values)
        elif dataset.schema.inputs[column].column_type is ColumnType.DATE:
            bounds[group] = thresholds.compute_date_thresholds(below[group], above[group])
    return np.where(rows[:, 0::2] >= 0, bounds, [np.inf, np.nan])


def _compute_imputed_routes(task: Task, int_fields: IntArray, bounds: FloatArray, values: IntArray) -> Array:
    """Return each node's branch for missing values: that of its column's imputed value."""
    by_column = np.array(
        [task.imputed_values.get(column, np.nan) for column in range(len(task.dataset.features))]
    )
    imputed_value, (threshold, upper) = by_column[int_fields[:, COLUMN]], bounds.T
    first_branch = np.where(
        np.isnan(upper), imputed_value <= threshold, (threshold < imputed_value) & (imputed_value <= upper)
    )
    routes = np.where(int_fields[:, N_VALUES] > 0, STOP, ~first_branch)
    owners = np.repeat(np.arange(len(int_fields)), int_fields[:, N_VALUES])
    is_imputed = values[:, 0] == imputed_value[owners]
    routes[owners[is_imputed]] = values[is_imputed, 1]
    return routes
