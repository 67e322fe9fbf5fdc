"""Held-out results for each value of a column, from the per-row predictions of an evaluation."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from workbench.base.arrays import Array, IntArray
from workbench.base.errors import WorkbenchError
from workbench.evaluation.auc import compute_auc
from workbench.evaluation.evaluate import CrossValidator, create_scorer
from workbench.evaluation.intervals import SamplingDesign, compute_mean_interval
from workbench.evaluation.residuals import estimate_bias
from workbench.evaluation.results import NOT_TESTED, Baseline, Estimate, Estimates, Evaluation
from workbench.evaluation.splits import create_sampling_design, partition_rows
from workbench.evaluation.validation_plan import ValidationPlan
from workbench.learning.task import Task
from workbench.model.formatting import format_value
from workbench.objective.cost_matrix import CostMatrix
from workbench.table.column import SECONDS_PER_DAY, ColumnSchema, ColumnType, Table, is_missing
from workbench.table.dataset import Dataset
from workbench.table.discretization import make_class_names, suggest_thresholds

# The rarest categories beyond this number form one group.
MAX_CATEGORY_COUNT = 200
# A number or date column with more distinct values is cut into _BAND_COUNT bands of similar size.
_MAX_UNBANDED_VALUE_COUNT = 12
_BAND_COUNT = 5
# With more folds, as under leave-one-out, their rows are pooled.
_MAX_FOLD_COUNT = 100


@dataclass(frozen=True)
class GroupResult:
    """`baseline` scores the evaluation's constant decision. `test.auc` and `test.r2` are None if the group's
    target is constant. `bias` is the mean of actual minus predicted; it and `target_mean` are for regression.
    """

    value: str
    row_count: int
    test: Estimates
    baseline: Baseline
    decision_rates: dict[str, Estimate]
    target_mean: float | None = None
    bias: Estimate | None = None


def evaluate_by_group(
    task: Task,
    matrix: CostMatrix | None,
    plan: ValidationPlan,
    evaluation: Evaluation,
    table: Table,
    column_name: str,
) -> tuple[GroupResult, ...]:
    """Divide the tested rows of `evaluation` by `column_name`, in `table` or the test table of `plan`.

    `evaluation` must be the result of `task`, `matrix` and `plan`, and `table` the origin of the task's rows.
    """
    column, validator = table.get_column(column_name), CrossValidator(task, matrix, plan)
    splits, dataset = validator.splits, validator.splits.test_dataset
    if plan.test:
        if all(test_column.name != column_name for test_column in plan.test.table.columns):
            raise WorkbenchError(f'The test table {plan.test.name} has no column "{column_name}".')
        column = plan.test.table.get_column(column_name)
    decisions = evaluation.predictions if task.is_regression else evaluation.decisions
    ranks = evaluation.probability_levels
    if decisions is None or decisions.shape != dataset.labels.shape:
        raise WorkbenchError("The rows behind this result are not in the experiment. Run it again.")
    is_tested = ~np.isnan(decisions) if task.is_regression else decisions != NOT_TESTED
    rows = np.flatnonzero(is_tested).astype(np.int32)
    names, group_indices = _assign_groups(column.schema, column.values[dataset.table_rows[rows]])
    boundaries = np.bincount(group_indices, minlength=len(names)).cumsum()[:-1]
    rows_by_group = np.split(rows[np.argsort(group_indices, kind="stable")], boundaries)
    baseline_decisions = (
        validator.predict_baseline()
        if evaluation.baseline.decision is None
        else np.full(dataset.n_rows, evaluation.decision_names.index(evaluation.baseline.decision))
    )
    scorer, row_folds = create_scorer(dataset, matrix), np.zeros(dataset.n_rows, np.int32)
    for fold in range(splits.n_folds if splits.n_folds <= _MAX_FOLD_COUNT else 0):
        row_folds[splits[fold].test_rows] = fold

    def evaluate_group(name: str, group_rows: IntArray) -> GroupResult:
        task.progress.raise_if_cancelled()
        group_decisions = decisions[group_rows].astype(np.float64 if task.is_regression else np.int32)
        # A group that spans most folds gets the overall result's interval. Others count as a test set.
        fold_ids, folds = np.unique(row_folds[group_rows], return_inverse=True)
        uses_folds = 2 * len(fold_ids) > max(splits.n_folds, 2)
        parts = folds.astype(np.int32) if uses_folds else partition_rows(dataset, group_rows)
        sampling = create_sampling_design(dataset, group_rows, splits.n_folds if uses_folds else 1)
        has_auc = ranks is not None and bool(np.ptp(dataset.labels[group_rows]))
        group_scorer = replace(scorer, with_auc=has_auc, scored_rows=group_rows)
        group_ranks = None if ranks is None else np.unique(ranks[group_rows], return_inverse=True)[1]
        metrics = group_scorer.score_decisions(group_rows, group_decisions, parts, group_ranks)
        if has_auc and uses_folds and group_ranks is not None:
            # Probabilities from different trees are not comparable, so pooling the folds would bias AUC down.
            labels, weights = dataset.labels[group_rows], dataset.weights[group_rows]
            masks = (parts == part for part in range(len(fold_ids)))
            aucs = np.concatenate(
                [compute_auc(group_ranks[mask], labels[mask], weights[mask], None) for mask in masks]
            )
            if 2 * np.isnan(aucs).sum() <= len(aucs):
                metrics = replace(metrics, auc=aucs)
        estimates = group_scorer.compute_estimates(metrics, sampling)
        baseline = group_scorer.compute_baseline(group_rows, baseline_decisions[group_rows])
        if task.is_regression:
            if not metrics.variance:
                estimates, baseline = replace(estimates, r2=None), replace(baseline, r2=None)
            target_mean = metrics.compute_mean(metrics.target_mean)
            bias = estimate_bias(dataset, group_rows, group_decisions, parts, sampling)
            return GroupResult(name, len(group_rows), estimates, baseline, {}, target_mean, bias)
        rates = {
            decision_name: _estimate_rate(group_decisions == decision, dataset, group_rows, parts, sampling)
            for decision, decision_name in enumerate(
                evaluation.named_decisions or task.dataset.schema.classes
            )
        }
        return GroupResult(name, len(group_rows), estimates, baseline, rates)

    return tuple(
        evaluate_group(name, group_rows)
        for name, group_rows in zip(names, rows_by_group, strict=True)
        if len(group_rows)
    )


def _estimate_rate(
    is_selected: Array, dataset: Dataset, rows: IntArray, parts: IntArray, sampling: SamplingDesign
) -> Estimate:
    weights = dataset.weights[rows]
    totals = np.bincount(parts, weights).astype(np.float64)
    rates = np.bincount(parts, weights * is_selected) / totals
    rate = float(np.average(rates, weights=totals))
    return compute_mean_interval(rates, totals, sampling, max(0.0, rate * (1 - rate)), (0.0, 1.0))


def _assign_groups(schema: ColumnSchema, values: Array) -> tuple[list[str], Array]:
    """Return the group names, and each value's index among them. The last group has the missing values."""
    is_known = ~is_missing(values)
    known = values[is_known]
    distinct, indices, counts = np.unique(known, return_inverse=True, return_counts=True)
    if schema.is_nominal and len(distinct) > MAX_CATEGORY_COUNT:
        kept = np.sort(np.argsort(-counts, kind="stable")[: MAX_CATEGORY_COUNT - 1])
        new_indices = np.full(len(distinct), len(kept))
        new_indices[kept] = np.arange(len(kept))
        names = [format_value(schema, value) for value in distinct[kept]]
        names, indices = [*names, f"({len(distinct) - len(kept):,} other values)"], new_indices[indices]
    elif schema.is_nominal or len(distinct) <= _MAX_UNBANDED_VALUE_COUNT:
        names = [format_value(schema, value) for value in distinct]
    else:
        thresholds = np.array(suggest_thresholds(np.sort(known[np.isfinite(known)]), _BAND_COUNT))
        if schema.column_type is ColumnType.DATE and np.ptp(known) > _BAND_COUNT * SECONDS_PER_DAY:
            thresholds = np.unique(thresholds - thresholds % SECONDS_PER_DAY)
        names = list(make_class_names(thresholds.tolist(), partial(format_value, schema)))
        indices = np.searchsorted(thresholds, known)
    group_indices = np.full(len(values), len(names))
    group_indices[is_known] = indices
    return [*names, "(missing)"], group_indices
