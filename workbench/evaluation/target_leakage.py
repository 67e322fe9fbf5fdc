"""Detection of target leakage: columns that alone predict the target almost perfectly."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from workbench.base.arrays import Array, FloatArray, IntArray
from workbench.base.threads import map_parallel
from workbench.evaluation.metrics import sample_rows
from workbench.evaluation.results import Evaluation, Metric
from workbench.learning.fit import fit_model, make_task
from workbench.learning.settings import Settings
from workbench.learning.splitters import assign_stratified_folds, get_fold_groups
from workbench.learning.task import Task
from workbench.table.dataset import Dataset

# The fraction of the majority-class baseline's errors that a leaking column eliminates.
_LEAKAGE_THRESHOLD = 0.95
# The same for absolute error, with the median as baseline. For normal errors this is an R² of about 0.98.
_REGRESSION_LEAKAGE_THRESHOLD = 0.85
_REGRESSION_MAX_DEPTH = 6
# With fewer baseline errors, a legitimate column is often perfect by chance.
_MIN_BASELINE_ERRORS = 10
_MAX_ROWS_PER_CLASS = 2000


def may_have_leak(evaluation: Evaluation) -> bool:
    """Return whether the whole model is nearly perfect, as a leaking column would make it."""
    if evaluation.is_regression:
        max_error = 4 * (1 - _REGRESSION_LEAKAGE_THRESHOLD) * evaluation.baseline.get_metric(Metric.MAE)
        return evaluation.test.get_metric(Metric.MAE).mean <= max_error
    majority_fraction = float(evaluation.confusion.sum(axis=1).max() / evaluation.confusion.sum())
    if evaluation.named_decisions or evaluation.has_row_costs:
        # Decisions need not follow the class, even when it is known.
        return evaluation.test.auc is None or 1 - evaluation.test.auc.mean <= 2 * (1 - _LEAKAGE_THRESHOLD)
    return 1 - evaluation.accuracy.mean <= 4 * (1 - _LEAKAGE_THRESHOLD) * (1 - majority_fraction)


def find_leaking_columns(task: Task, columns: Iterable[int]) -> tuple[str, ...]:
    """Return the names of those `columns` on which a shallow tree has almost no cross-validated error."""
    dataset = task.dataset
    present = np.flatnonzero(task.class_counts)
    # Sample per class so that rare classes are represented.
    rows = np.sort(
        np.concatenate(
            [sample_rows(task.rows[task.labels == label], _MAX_ROWS_PER_CLASS) for label in present]
        )
    )
    labels = dataset.labels[rows]
    true_counts = np.bincount(task.labels)
    weights = true_counts[labels] / np.bincount(labels)[labels]
    targets, groups = dataset.targets, None
    if task.is_regression:
        targets = targets[rows]
        # A tree on one column can memorize the target of a repeated row.
        groups = dataset.table_rows[rows] if dataset.has_counts else get_fold_groups(dataset, rows)
        baseline, threshold, max_depth = (
            float(np.median(targets)),
            _REGRESSION_LEAKAGE_THRESHOLD,
            _REGRESSION_MAX_DEPTH,
        )
    else:
        baseline, threshold = int(true_counts.argmax()), _LEAKAGE_THRESHOLD
        max_depth = math.ceil(math.log2(len(present))) + 2

    def compute_errors(indices: IntArray | slice, decisions: Array | float) -> FloatArray:
        errors = np.abs(targets[indices] - decisions) if task.is_regression else labels[indices] != decisions
        weighted_errors: FloatArray = weights[indices] * errors
        return weighted_errors

    baseline_errors = compute_errors(slice(None), baseline)
    folds = assign_stratified_folds(dataset.strata[rows], 3, 0, groups)
    if np.count_nonzero(baseline_errors) < _MIN_BASELINE_ERRORS or len(np.unique(folds)) < 3:
        return ()
    max_error = (1 - threshold) * baseline_errors.sum()
    settings = Settings("id3", {"max_depth": max_depth})

    def is_leaking(column: int) -> bool:
        schema = replace(dataset.schema, inputs=(dataset.schema.inputs[column],))
        column_dataset = Dataset(
            schema, (dataset.features[column][rows],), labels, weights, rows, targets=targets
        )
        column_task = make_task(column_dataset, settings, progress=task.progress.without_reporting())
        total_error = 0.0
        for fold in range(3):
            task.progress.raise_if_cancelled()
            model, test_rows = (
                fit_model(column_task.select_rows(folds != fold)).model,
                column_task.rows[folds == fold],
            )
            total_error += compute_errors(
                test_rows, model.predict(column_dataset.features, test_rows).decisions
            ).sum()
            if total_error > max_error:
                return False
        return True

    candidates = sorted(set(columns))
    results = zip(candidates, map_parallel(is_leaking, candidates), strict=True)
    return tuple(dataset.schema.inputs[column].name for column, leaking in results if leaking)
