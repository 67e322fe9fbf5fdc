"""Splitters, which divide a task into training and test rows, for evaluation and inside pruning."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from workbench.base.arrays import Array, BoolArray, IntArray
from workbench.learning.task import Task
from workbench.table.column import is_missing
from workbench.table.dataset import Dataset
from workbench.table.row_dependence import assign_periods, rank_times

# With fewer holdout rows, pruning is dominated by sampling noise.
_MIN_RELIABLE_HOLDOUT_ROWS = 30
# The fold index of a row that is in every training set.
NEVER_TESTED = -1
# Forward chaining never tests this earliest fraction: a tree from fewer rows understates the final tree.
_INITIAL_TRAINING_FRACTION = 1 / 3
# This fraction of the rows before each tested period is not learned from. Adjacent rows share conditions that
# a tree can recognize, and that will have ended by the time it is used.
_GAP_FRACTION = 1 / 15
# Of the groups that recur across periods, each fold tests one in this many and learns from the others.
_GROUP_ROTATION_LENGTH = 3


class Splitter(Protocol):
    """Divides the task that it was created for into `n_folds` pairs of training and test tasks.

    The training rows need not be the complement of the test rows, and each task has its own weights.
    """

    @property
    def n_folds(self) -> int: ...

    def split_task(self, task: Task, fold: int) -> tuple[Task, Task]:
        """Return the training task and the test task of `fold`."""

    def get_tested_mask(self) -> BoolArray:
        """Return, for each row of the task, whether some fold tests it."""


@dataclass(frozen=True, eq=False)
class FoldSplitter:
    """Tests each fold and trains on all other rows. `row_folds` has each row's fold, or NEVER_TESTED."""

    row_folds: Array
    n_folds: int

    def split_task(self, task: Task, fold: int) -> tuple[Task, Task]:
        is_tested = self.row_folds == fold
        return task.select_rows(~is_tested), task.select_rows(is_tested)

    def get_tested_mask(self) -> BoolArray:
        return np.not_equal(self.row_folds, NEVER_TESTED)


@dataclass(frozen=True, eq=False)
class ForwardSplitter:
    """Forward chaining: tests each period and trains on the earlier rows that are in no tested group.

    Fold i tests the rows whose `row_folds` is i. It trains on `time_ranks` below `end_ranks[i]`.
    """

    row_folds: Array
    time_ranks: Array
    end_ranks: tuple[int, ...]
    groups: Array | None

    @property
    def n_folds(self) -> int:
        return len(self.end_ranks)

    def split_task(self, task: Task, fold: int) -> tuple[Task, Task]:
        is_tested = self.row_folds == fold
        is_earlier = self.time_ranks < self.end_ranks[fold]
        is_training = _exclude_tested_groups(is_earlier, is_tested, self.groups)
        return task.select_rows(is_training), task.select_rows(is_tested)

    def get_tested_mask(self) -> BoolArray:
        return np.not_equal(self.row_folds, NEVER_TESTED)


def create_forward_splitter(
    task: Task, training_row_count: float, n_folds: int, seed: int, gap_row_count: int = 0
) -> Splitter:
    """Return a splitter that tests, in at most `n_folds` periods, all but the earliest rows of `task`.

    About `training_row_count` rows are never tested, and the `gap_row_count` rows before a period are not
    learned from for that period. If all times are equal, there is no fold.
    """
    assert task.dataset.times is not None
    ranks, groups = rank_times(task.dataset.times[task.rows]), get_fold_groups(task.dataset, task.rows)
    later_rows = np.flatnonzero(ranks >= min(training_row_count, ranks.max()))
    periods = assign_periods(ranks[later_rows], n_folds)
    row_folds = np.full(len(ranks), NEVER_TESTED, np.int16)
    end_ranks: list[int] = []
    if groups is not None:
        rotation_slots = np.random.default_rng(seed).permutation(groups.max() + 1) % _GROUP_ROTATION_LENGTH
    for period in range(periods.max() + 1):
        is_tested = np.zeros(len(ranks), bool)
        is_tested[later_rows[periods == period]] = True
        start_rank = int(ranks[is_tested].min())
        end_rank = max(start_rank - gap_row_count, min(start_rank, 1))
        is_earlier = ranks < end_rank
        if groups is not None:
            is_new = ~np.isin(groups, groups[is_earlier])
            is_tested &= is_new | (rotation_slots[groups] == period % _GROUP_ROTATION_LENGTH)
        if is_tested.any() and _exclude_tested_groups(is_earlier, is_tested, groups).any():
            row_folds[is_tested] = len(end_ranks)
            end_ranks.append(end_rank)
    return ForwardSplitter(row_folds, ranks, tuple(end_ranks), groups)


def _exclude_tested_groups(mask: BoolArray, is_tested: BoolArray, groups: Array | None) -> BoolArray:
    return mask if groups is None else mask & ~np.isin(groups, groups[is_tested])


def create_splitter(task: Task, n_folds: int, seed: int) -> Splitter:
    """Return the splitter that suits the task's data set, with at most `n_folds` non-empty folds."""
    if task.dataset.times is not None:
        row_count = len(task.rows)
        gap_row_count = int(_GAP_FRACTION * row_count)
        return create_forward_splitter(
            task, _INITIAL_TRAINING_FRACTION * row_count, n_folds, seed, gap_row_count
        )
    row_folds = _assign_task_folds(task, n_folds, seed)
    return FoldSplitter(row_folds.astype(np.int16), int(row_folds.max()) + 1)


def create_holdout_splitter(task: Task, fraction: float, seed: int) -> Splitter:
    """Return a splitter whose only fold tests about `fraction` of the task's rows or groups.

    In time order these are the latest rows.
    """
    if task.dataset.times is not None:
        return create_forward_splitter(task, round((1 - fraction) * len(task.rows)), 1, seed)
    slices = _assign_task_folds(task, 100, seed)
    slice_count = int(slices.max()) + 1
    test_slice_count = min(max(round(fraction * slice_count), 1), slice_count - 1)
    # Neighbouring slices can hold the same class, so take evenly spaced ones.
    slice_folds = np.full(slice_count, NEVER_TESTED, np.int8)
    slice_folds[((np.arange(test_slice_count) + 0.5) * slice_count / test_slice_count).astype(int)] = 0
    return FoldSplitter(slice_folds[slices], 1)


def assign_stratified_folds(
    labels: IntArray, n_folds: int, seed: int, groups: Array | None = None
) -> IntArray:
    """Return a fold index for each row. With fewer rows or groups than `n_folds`, the last folds are empty.

    `groups` holds each row's value of a group column. Rows of a group share a fold; a missing value is no
    group.
    """
    if groups is not None:
        return _assign_group_folds(labels, n_folds, seed, compute_group_indices(groups))
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    # numpy sorts 16-bit keys in linear time.
    by_class = shuffled[np.argsort(labels[shuffled].astype(np.int16), kind="stable")]
    folds = np.empty(len(labels), np.int32)
    folds[by_class] = np.arange(len(labels)) % n_folds
    return folds


def _assign_task_folds(task: Task, n_folds: int, seed: int) -> IntArray:
    groups = task.dataset.fold_groups
    strata = task.dataset.strata[task.rows]
    return assign_stratified_folds(strata, n_folds, seed, None if groups is None else groups[task.rows])


def get_fold_groups(dataset: Dataset, rows: IntArray) -> IntArray | None:
    """Return a zero-based group index for each of `rows`, or None if the rows of `dataset` have no groups."""
    groups = dataset.fold_groups
    return None if groups is None else compute_group_indices(groups[rows]).astype(np.int32)


def split_holdout(task: Task, max_holdout_rows: int | None = None) -> tuple[Task, Task]:
    """Return training and holdout tasks. The holdout is a third of the rows, and empty if they are too few.

    `max_holdout_rows` reduces that fraction on a large table.
    """
    n_folds = 3 if max_holdout_rows is None else max(3, -(-len(task.rows) // max_holdout_rows))
    seed = task.settings["seed"]
    if task.dataset.times is None:
        return create_splitter(task, n_folds, seed).split_task(task, 2)
    splitter = create_holdout_splitter(task, 1 / n_folds, seed)
    return splitter.split_task(task, 0) if splitter.n_folds else (task, task.select_rows(task.rows[:0]))


def format_holdout_note(training_task: Task, holdout_task: Task) -> str:
    if len(holdout_task.rows) == 0:
        units = "rows" if holdout_task.dataset.fold_groups is None else "groups"
        units = units if holdout_task.dataset.times is None else "periods"
        return f"There are too few {units} to hold any out, so nothing was pruned."
    note = f"Grown on {len(training_task.rows):,} rows and pruned on the other {len(holdout_task.rows):,}."
    if len(holdout_task.rows) < _MIN_RELIABLE_HOLDOUT_ROWS:
        note += " That is too few to prune reliably; error-based and MDL pruning hold no rows out."
    return note


def compute_group_indices(groups: Array) -> Array:
    """Return a zero-based group index for each row. A row with a missing value is its own group."""
    group_indices = np.unique(groups, return_inverse=True)[1]
    ungrouped_rows = np.flatnonzero(is_missing(groups))
    group_indices[ungrouped_rows] = len(groups) + np.arange(len(ungrouped_rows))
    return np.unique(group_indices, return_inverse=True)[1]


def _assign_group_folds(labels: IntArray, n_folds: int, seed: int, group_indices: Array) -> IntArray:
    """Assign groups, sorted by size and class, to folds in serpentine order to balance fold sizes."""
    sizes = np.bincount(group_indices)
    tie_breakers = np.random.default_rng(seed).permutation(len(sizes))
    # Sizes within a factor of two tie; otherwise the seed would have no effect.
    order = np.lexsort(
        (tie_breakers, np.round(np.bincount(group_indices, labels) / sizes), -np.frexp(sizes)[1])
    )
    cycle_positions = np.arange(len(sizes)) % (2 * n_folds)
    folds = np.empty(len(sizes), np.int32)
    folds[order] = np.minimum(cycle_positions, 2 * n_folds - 1 - cycle_positions)
    return folds[group_indices]
