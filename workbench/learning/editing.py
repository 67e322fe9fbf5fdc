"""Manual tree edits. Each returns a new tree in which the edited node keeps its index."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from workbench.base.arrays import FloatArray, IntArray
from workbench.base.errors import WorkbenchError
from workbench.learning.builder.grow import grow_tree
from workbench.learning.constraints import check_branch_order, normalize_manual_split
from workbench.learning.learners.auto.base_tree import grow_with_cardinality_penalty
from workbench.learning.pruning.refit import refit_node_counts
from workbench.learning.strategy import MissingRouting
from workbench.learning.task import Task
from workbench.model.default_branches import enable_default_branches
from workbench.model.distributions import describe_distributions
from workbench.model.formatting import format_condition
from workbench.model.nodes import build_nodes
from workbench.model.routing import count_terminal_weights, select_node_rows
from workbench.model.sample_sizes import with_sample_sizes
from workbench.model.split import ALL_BRANCHES, Split
from workbench.model.transforms import collapse_nodes, graft_subtree, sum_node_statistics, sum_subtrees
from workbench.model.tree import Tree
from workbench.table.column import MISSING, ColumnSchema, ColumnType, is_missing


def make_training_task(task: Task, rows: IntArray) -> Task:
    """Return `task` as the builder received it: on `rows`, after the missing-value strategy's preparation."""
    prepared: Task = task.settings.get_strategy("missing").prepare(task)
    return replace(prepared, rows=rows, weights=task.dataset.weights[rows])


def make_node_task(task: Task, tree: Tree, node: int) -> Task:
    """Restrict a training task to the rows that reach `node`."""
    rows, weights = select_node_rows(tree.nodes, node, task.dataset.features, task.rows, task.weights)
    return replace(task, rows=rows, weights=weights)


def prune_node(tree: Tree, node: int) -> Tree:
    return collapse_nodes(tree, np.arange(len(tree.nodes)) == node)[0]


def iter_leaf_tasks(tree: Tree, node: int, task: Task) -> Iterator[tuple[int, Task]]:
    """Yield each leaf at or below `node` that rows of `task` reach, with the task restricted to them."""
    stack = [(node, make_node_task(task, tree, node))]
    while stack:
        task.progress.raise_if_cancelled()
        index, node_task = stack.pop()
        if not len(node_task.rows):
            continue
        if not (children := tree.nodes.get_children(index)):
            yield index, node_task
            continue
        values = node_task.dataset.features[tree.nodes.column[index]][node_task.rows]
        row_branches = tree.nodes.route_cells(index, values)
        for branch, child in enumerate(children):
            weights = node_task.weights * np.where(
                row_branches == ALL_BRANCHES, tree.nodes.branch_fraction[child], row_branches == branch
            )
            stack.append((child, replace(node_task, weights=weights).select_rows(weights > 0)))


def grow_node(tree: Tree, node: int, task: Task, max_depth: int | None) -> Tree:
    """Grow every leaf at or below `node`, unpruned, by up to `max_depth` levels (None for no limit)."""
    task = replace(task, settings=task.settings.with_overrides(max_depth=max_depth))
    grow = grow_with_cardinality_penalty if task.settings["pruning"] == "auto" else grow_tree
    subtrees = {
        leaf: subtree
        for leaf, leaf_task in iter_leaf_tasks(tree, node, task)
        if not leaf_task.is_pure and len((subtree := grow(leaf_task).tree).nodes) > 1
    }
    if not subtrees:
        outcome = "value" if task.is_regression else "class"
        raise WorkbenchError(
            f"Nothing here can grow: each leaf has one {outcome}, or no column divides its rows."
        )
    return graft_subtrees(tree, subtrees, task)


def split_node(tree: Tree, node: int, task: Task, split: Split) -> Tree:
    """Set `split` at `node`, with leaf children. If only a threshold changes, the subtrees are kept."""
    node_task, split = make_node_task(task, tree, node), normalize_manual_split(split, task)
    sizes = compute_branch_counts(node_task, split).sum(axis=1)
    if not sizes.all():
        empty_condition = format_condition(tree.schema, split.get_condition(int(sizes.argmin())), 3)
        raise WorkbenchError(f"No row of this node has {empty_condition}, so that split divides nothing.")
    nodes = build_nodes([split, *[None] * len(sizes)], [1.0, *(sizes / sizes.sum())])
    accumulate = partial(count_terminal_weights, nodes, task.dataset.features, node_task.rows)
    statistics = sum_subtrees(
        nodes, tree.objective.sum_statistics(task.dataset, node_task.rows, node_task.weights, accumulate)
    )
    outputs = tree.objective.estimate_outputs(statistics, task.settings["smoothing"])
    subtree = Tree(tree.schema, nodes, statistics, outputs, tree.objective)
    check_branch_order(subtree, task)
    if _is_threshold_change(tree, node, split):
        for index, child in enumerate(tree.nodes.get_children(node), 1):
            subtree = graft_subtree(
                subtree, index, collapse_nodes(tree, np.zeros(len(tree.nodes), bool), child)[0]
            )
        subtree = refit_node_counts(subtree, node_task)
    return graft_subtrees(tree, {node: subtree}, task)


def _is_threshold_change(tree: Tree, node: int, split: Split) -> bool:
    if tree.nodes.n_children[node] != split.n_branches:
        return False
    return not split.groups and tree.nodes.column[node] == split.column


def compute_branch_counts(node_task: Task, split: Split) -> FloatArray:
    """Return the weights of the node's rows, indexed by branch of `split` and class."""
    n_classes = node_task.dataset.n_classes
    indices = (
        split.assign_branches(node_task.dataset.features[split.column][node_task.rows]) - ALL_BRANCHES
    ) * n_classes + node_task.labels
    table = np.bincount(indices, node_task.weights, (split.n_branches - ALL_BRANCHES) * n_classes).reshape(
        -1, n_classes
    )
    fractional_counts, known_counts = table[0], table[-ALL_BRANCHES:]
    counts: FloatArray = known_counts + np.outer(
        known_counts.sum(axis=1) / (known_counts.sum() or 1), fractional_counts
    )
    return counts


def compute_split_gain(node_task: Task, split: Split) -> float:
    """Return the builder's gain for `split`, by treating its branches as the categories of one feature."""
    branches = np.maximum(
        split.assign_branches(node_task.dataset.features[split.column][node_task.rows]), MISSING
    )
    column_schema = ColumnSchema("branch", ColumnType.NOMINAL, tuple(map(str, range(split.n_branches))))
    rows = np.arange(len(branches), dtype=np.int32)
    dataset = node_task.make_single_feature_dataset(column_schema, branches)
    settings = node_task.settings.with_overrides(
        splits="multiway", min_leaf=1, max_depth=1, lookahead=False, missing="fractional"
    )
    return float(
        grow_tree(Task(dataset, rows, node_task.weights, settings, node_task.objective, np.zeros(1))).gains[0]
    )


def with_missing_route(node_task: Task, split: Split) -> Split:
    """Return a manual `split` with missing values routed as the settings specify."""
    routing, values = (
        node_task.settings.get_strategy("missing").routing,
        node_task.dataset.features[split.column],
    )
    if split.column in node_task.imputed_values:
        imputed_value = np.array([node_task.imputed_values[split.column]], values.dtype)
        return replace(split, missing=int(split.assign_branches(imputed_value)[0]))
    if routing == MissingRouting.FRACTIONAL:
        return replace(split, missing=ALL_BRANCHES)
    if routing != MissingRouting.SEPARATE_CATEGORY:
        return replace(split, missing=int(compute_branch_counts(node_task, split).sum(axis=1).argmax()))
    if not is_missing(values[node_task.rows]).any():
        return split
    if split.groups and len(split.groups) != 2:
        return replace(split, groups=(*split.groups, ()), missing=len(split.groups))
    return max(
        (replace(split, missing=side) for side in (0, 1)),
        key=lambda candidate: compute_split_gain(node_task, candidate),
    )


def graft_subtrees(tree: Tree, subtrees: dict[int, Tree], task: Task) -> Tree:
    """Replace each node in `subtrees` by its subtree. `task` has the rows of the whole tree."""
    edited = tree
    # From the last node back, since a graft renumbers only the nodes after its own.
    for node in sorted(subtrees, reverse=True):
        task.progress.raise_if_cancelled()
        edited = graft_subtree(edited, node, subtrees[node])
    if not all(np.allclose(subtree.counts[0], tree.counts[node]) for node, subtree in subtrees.items()):
        # The counts came from other rows or from class-dependent routing: recount so children sum to parents.
        edited = replace(
            edited, statistics=sum_node_statistics(edited, task.dataset, task.rows, task.weights)
        )
    if tree.nodes.has_default_branches:
        edited = enable_default_branches(edited)
    edited = describe_distributions(edited, task.dataset, task.rows, task.weights)
    return with_sample_sizes(edited, task.dataset, task.rows)
