"""Train/test splits generated from a ValidationPlan."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from workbench.base.arrays import IntArray
from workbench.base.errors import WorkbenchError
from workbench.evaluation.holdout_dataset import prepare_test_dataset
from workbench.evaluation.intervals import SamplingDesign
from workbench.evaluation.results import ValidationScheme
from workbench.evaluation.validation_plan import ValidationMethod, ValidationPlan
from workbench.learning.splitters import (
    NEVER_TESTED,
    FoldSplitter,
    Splitter,
    assign_stratified_folds,
    create_forward_splitter,
    create_holdout_splitter,
    create_splitter,
    get_fold_groups,
)
from workbench.learning.task import Task
from workbench.model.formatting import format_count, format_value
from workbench.table.dataset import Dataset
from workbench.table.row_dependence import assign_periods, compute_shift_fraction, rank_times

MAX_TREES = 200_000
# Rows learned from, summed over all the trees of one job.
MAX_TOTAL_TRAINING_ROWS = 2_000_000_000
MAX_LEAVE_ONE_OUT = 20_000
# A single model's test rows are partitioned, and the variance between partitions replaces that of folds.
_PARTITION_COUNT = 50
# In time order the partitions are periods, which must be long to be independent.
_TIME_PARTITION_COUNT = 10
# Periods share long spells, which their variance does not show. At most this is added to the test/training
# ratio of the corrected variance. It was set by simulating tables of about ten spells.
_SHIFT_CORRECTION = 0.2


@dataclass(frozen=True, eq=False)
class TrainTestSplit:
    """`partitions` gives each test row a partition index if this is the only split, and is otherwise None."""

    task: Task
    test_rows: IntArray
    partitions: IntArray | None


@dataclass(frozen=True, eq=False)
class SplitSequence:
    """A lazy sequence of splits. `splitters` has one splitter of `task` for each repeat.

    `test_rows` are the rows of `test_dataset` that the first repeat tests.
    """

    task: Task
    test_dataset: Dataset
    test_rows: IntArray
    splitters: tuple[Splitter, ...]
    scheme: ValidationScheme
    method: str
    notes: tuple[str, ...] = ()

    @property
    def n_folds(self) -> int:
        return self.splitters[0].n_folds

    def __len__(self) -> int:
        return self.n_folds * len(self.splitters)

    def __getitem__(self, index: int) -> TrainTestSplit:
        self.task.progress.raise_if_cancelled()
        repeat, fold = divmod(index, self.n_folds)
        training_task, test_task = self.splitters[repeat].split_task(self.task, fold)
        partitions = self._partitions if len(self) == 1 else None
        if self.test_dataset is not self.task.dataset:
            return TrainTestSplit(training_task, self.test_rows, partitions)
        return TrainTestSplit(training_task, test_task.rows, partitions)

    @cached_property
    def sampling(self) -> SamplingDesign:
        return create_sampling_design(self.test_dataset, self.test_rows, self.n_folds)

    @cached_property
    def _partitions(self) -> IntArray:
        return partition_rows(self.test_dataset, self.test_rows)

    def check_workload(self, trees_per_split: int = 1) -> None:
        tree_count = len(self) * trees_per_split
        if tree_count > MAX_TREES or tree_count * len(self.task.rows) > MAX_TOTAL_TRAINING_ROWS:
            raise WorkbenchError(
                f"This would grow {tree_count:,} trees from {len(self.task.rows):,} rows, "
                "which takes too long. "
                "Use fewer folds or repeats, or hold out a share of the rows."
            )


def make_splits(task: Task, plan: ValidationPlan) -> SplitSequence:
    """Return the splits of `task` under `plan`. They follow the groups and the time order of its data set."""
    if plan.test:
        test_dataset, test_rows = prepare_test_dataset(
            plan.test, task.dataset, plan.detect_groups, task.cost_matrix
        )
        all_training = FoldSplitter(np.full(len(task.rows), NEVER_TESTED, np.int8), 1)
        duplicate_count = len(test_dataset.get_usable_rows()) - len(test_rows)
        scheme = ValidationScheme("test-table", duplicate_count=duplicate_count)
        method = f"a test on {plan.test.name}"
        return SplitSequence(
            task,
            test_dataset,
            test_rows,
            (all_training,),
            scheme,
            method,
            (*scheme.reasons, *test_dataset.notes),
        )
    groups = get_fold_groups(task.dataset, task.rows)
    unit_count = len(task.rows) if groups is None else int(groups.max()) + 1
    unit = "row" if groups is None else "group"
    if unit_count < 2:
        raise WorkbenchError(f"There is only one {unit}, so none can be held out for testing.")
    if task.dataset.times is not None or plan.test_start is not None:
        splits = _make_time_splits(task, plan)
    elif plan.fold_file:
        splits = _make_predefined_splits(task, plan.fold_file.numbers, plan.fold_file.name, groups)
    elif plan.method is ValidationMethod.HOLDOUT:
        splitter = create_holdout_splitter(task, plan.holdout_fraction, task.settings["seed"])
        rows_text = format_count(int(splitter.get_tested_mask().sum()), "held-out row")
        splits = _create_sequence(task, (splitter,), "hold-out", f"a test on {rows_text}")
    elif plan.method is ValidationMethod.LEAVE_ONE_OUT or plan.folds >= unit_count:
        if unit_count > MAX_LEAVE_ONE_OUT:
            raise WorkbenchError(
                f"Leave-one-out would grow {unit_count:,} trees, and the limit is {MAX_LEAVE_ONE_OUT:,}. "
                f"With this many {unit}s, 10 folds are as precise."
            )
        method = "leave-one-out" if groups is None else "leave-one-group-out"
        splitter = FoldSplitter(
            np.arange(unit_count, dtype=np.int32) if groups is None else groups, unit_count
        )
        splits = _create_sequence(task, (splitter,), "leave-one-out", f"{method} cross-validation")
        if plan.method is ValidationMethod.FOLDS:
            note = f"There are only {unit_count} {unit}s, so each is a fold."
            splits = replace(splits, notes=(*splits.notes, note))
    else:
        splits = _make_kfold_splits(task, plan)
    splits.check_workload()
    return splits


def select_training_task(task: Task, plan: ValidationPlan) -> Task:
    """Return the task for the displayed tree. Holdout rows are excluded so that they can evaluate edits."""
    return make_splits(task, plan)[0].task if plan.holds_out_rows else task


def partition_rows(dataset: Dataset, rows: IntArray) -> IntArray:
    """Return a partition index for each of `rows`, such that the partitions are nearly independent."""
    if dataset.times is not None and dataset.groups is None:
        periods = assign_periods(rank_times(dataset.times[rows]), _TIME_PARTITION_COUNT)
        if periods.max() + 1 >= _TIME_PARTITION_COUNT / 2:
            return periods.astype(np.int32)
    groups = get_fold_groups(dataset, rows)
    unit_count = len(rows) if groups is None else int(groups.max()) + 1
    if unit_count <= _PARTITION_COUNT:
        return np.arange(unit_count, dtype=np.int32) if groups is None else groups
    return assign_stratified_folds(dataset.strata[rows], _PARTITION_COUNT, 0, groups)


def compute_effective_sample_size(dataset: Dataset, rows: IntArray) -> float:
    """Kish's effective number of rows, which unequal weights lower."""
    weights = dataset.weights[rows]
    fractions = weights / weights.sum()
    return float(1 / np.square(fractions).sum())


def create_sampling_design(dataset: Dataset, rows: IntArray, n_folds: int) -> SamplingDesign:
    """Return the design for `rows` tested in `n_folds` folds, or by a single model if that is 1.

    With unequal weights a few rows dominate the variance between folds, which is then often too small. So
    Wilson's bound takes on the correction for shared training rows, in proportion to the loss of sample size.
    """
    test_train_ratio = 1 / (n_folds - 1) if n_folds > 1 else 0.0
    sample_size = compute_effective_sample_size(dataset, rows)
    if dataset.has_sampling_weights:
        sample_size /= 1 + n_folds * test_train_ratio * (1 - sample_size / len(rows))
    if dataset.times is not None and n_folds > 1:
        shift_fraction = compute_shift_fraction(
            rank_times(dataset.times), dataset.strata, _TIME_PARTITION_COUNT
        )
        test_train_ratio += _SHIFT_CORRECTION * shift_fraction**2
        # Periods that happen to score alike give a small variance, so Wilson's bound must allow for them too:
        # 1 / (1 - shift_fraction) is their design effect, which the correction then inflates like the
        # variance.
        design_effect = (1 + n_folds * _SHIFT_CORRECTION * shift_fraction) / (1 - shift_fraction)
        return SamplingDesign(test_train_ratio, sample_size / design_effect, design_effect)
    return SamplingDesign(test_train_ratio, sample_size)


def _create_sequence(task: Task, splitters: tuple[Splitter, ...], key: str, method: str) -> SplitSequence:
    """Return the splits of `splitters`. `key` and `method` name the method for programs and for people."""
    dataset, dependence = task.dataset, task.dataset.dependence
    duplicate_count = (
        0 if dataset.duplicate_groups is None else np.count_nonzero(dataset.duplicate_groups >= 0)
    )
    scheme = ValidationScheme(
        key,
        dependence.group_name,
        dependence.time_schema.name if dependence.time_schema else None,
        int(duplicate_count),
        dependence.is_group_detected,
        dependence.is_time_detected,
    )
    test_rows = np.compress(splitters[0].get_tested_mask(), task.rows)
    notes = scheme.reasons
    if name := dependence.unused_time_name:
        notes += (
            f'The target changes with "{name}". This method ignores that order, and flatters the tree.',
        )
    return SplitSequence(task, dataset, test_rows, splitters, scheme, method, notes)


def _make_kfold_splits(task: Task, plan: ValidationPlan) -> SplitSequence:
    # The stride keeps the repeats of neighbouring seeds apart.
    seeds = [task.settings["seed"] + repeat * 1_000_003 for repeat in range(plan.repeats)]
    splitters = tuple(create_splitter(task, plan.folds, seed) for seed in seeds)
    method = f"{plan.repeats} × " * (plan.repeats > 1) + f"{plan.folds}-fold cross-validation"
    suffix = " by group" * (task.dataset.groups is not None)
    return _create_sequence(task, splitters, "cross-validation", method + suffix)


def _make_time_splits(task: Task, plan: ValidationPlan) -> SplitSequence:
    time_schema, seed = task.dataset.dependence.time_schema, task.settings["seed"]
    if time_schema is None or task.dataset.times is None:
        raise WorkbenchError("A test on the rows from a date needs a time column. Choose one.")
    if not plan.supports_time_order:
        method = "Repeated cross-validation" if plan.repeats > 1 else f"The method {plan.method}"
        raise WorkbenchError(f'{method} cannot follow the order of the time column "{time_schema.name}".')
    times = task.dataset.times[task.rows]
    if plan.test_start is not None:
        if time_schema.is_nominal and not 0 <= plan.test_start < len(time_schema.categories):
            raise WorkbenchError(f'The start of the test is no value of "{time_schema.name}".')
        start_text = format_value(time_schema, plan.test_start)
        for side, mask in (("before", times < plan.test_start), ("on or after", times >= plan.test_start)):
            if not mask.any():
                raise WorkbenchError(f'No row has a "{time_schema.name}" {side} {start_text}.')
        splitter = create_forward_splitter(task, int(np.count_nonzero(~(times >= plan.test_start))), 1, seed)
        key, method = "from-date", f"a test on the rows from {start_text}"
    elif plan.method is ValidationMethod.HOLDOUT:
        splitter = create_holdout_splitter(task, plan.holdout_fraction, seed)
        rows_text = format_count(int(splitter.get_tested_mask().sum()), "later row")
        key, method = "hold-out", f"a test on {rows_text}"
    else:
        splitter = create_splitter(task, plan.folds, seed)
        key, method = "forward-chaining", f"forward chaining over {format_count(splitter.n_folds, 'period')}"
    if splitter.n_folds == 0:
        units = "values" if task.dataset.fold_groups is None else "values or groups"
        raise WorkbenchError(f'There are too few {units} to test in the order of "{time_schema.name}".')
    splits = _create_sequence(task, (splitter,), key, method)
    notes = list(splits.notes)
    if task.dataset.groups is not None:
        notes.append(
            "Of the groups that also have earlier rows, each test takes a third, and learns from the rest."
        )
    if undated_count := np.count_nonzero(np.isnan(times)):
        notes.append(f'Rows with no "{time_schema.name}", which count as the earliest: {undated_count:,}.')
    return replace(splits, notes=tuple(notes))


def _make_predefined_splits(
    task: Task, numbers: IntArray, name: str, groups: IntArray | None
) -> SplitSequence:
    table_rows = task.dataset.table_rows[task.rows]
    if table_rows.max() >= len(numbers):
        raise WorkbenchError(f"{name} has {len(numbers):,} fold numbers, but the table has more rows.")
    fold_ids, folds = np.unique(numbers[table_rows], return_inverse=True)
    if len(fold_ids) < 2:
        raise WorkbenchError(f"{name} puts every row in one fold. At least two are needed.")
    if (
        groups is not None
        and len(np.unique(groups.astype(np.int64) * len(fold_ids) + folds)) > groups.max() + 1
    ):
        raise WorkbenchError(f"{name} puts rows of one group in different folds.")
    method = f"cross-validation on the {len(fold_ids)} folds of {name}"
    return _create_sequence(task, (FoldSplitter(folds, len(fold_ids)),), "fold-file", method)
