"""Permutation importance of features on held-out rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from workbench.base.arrays import FloatArray, IntArray
from workbench.base.threads import map_parallel
from workbench.evaluation.evaluate import CrossValidator
from workbench.evaluation.intervals import compute_difference_interval
from workbench.evaluation.metrics import FoldMetrics, Scorer, concatenate_metrics, sample_rows
from workbench.evaluation.results import Estimate, Metric
from workbench.evaluation.target_leakage import find_leaking_columns
from workbench.evaluation.validation_plan import ValidationPlan
from workbench.learning.task import Task
from workbench.model.rules import Model, get_used_columns
from workbench.model.tree import Tree
from workbench.objective.cost_matrix import CostMatrix

REPORTED_DEPTH_COUNT = 3
# Each fold shuffles about this many cells of a column: its rows several times over, or a sample of them.
_SHUFFLED_ROWS = 2000
_MAX_SHUFFLES = 10


@dataclass(frozen=True)
class ColumnImportance:
    """`loss` is the metric's degradation when the column is shuffled; positive means worse.

    `depth_fractions` holds the fractions of rows for which the column is the first, second and third split.
    """

    name: str
    loss: Estimate
    depth_fractions: tuple[float, float, float]


@dataclass(frozen=True)
class Importance:
    """The columns that any fold's model splits on, most important first."""

    measure: Metric
    columns: tuple[ColumnImportance, ...]
    leaks: tuple[str, ...] = ()


def compute_importance(task: Task, matrix: CostMatrix | None, plan: ValidationPlan) -> Importance:
    validator = CrossValidator(task, matrix, plan)
    splits, scorer = validator.splits, validator.scorer
    inputs = task.dataset.schema.inputs

    def evaluate_fold(split_index: int) -> tuple[FoldMetrics, dict[int, FoldMetrics], FloatArray]:
        split = splits[split_index]
        model = validator.fit_model(split.task)
        sampled_indices = sample_rows(
            np.arange(len(split.test_rows), dtype=np.int32), _SHUFFLED_ROWS * (1 if len(splits) > 1 else 10)
        )
        rows = np.tile(
            split.test_rows[sampled_indices],
            min(_MAX_SHUFFLES, max(1, _SHUFFLED_ROWS // len(sampled_indices))),
        )
        parts = None
        if split.partitions is not None:
            parts = np.resize(
                np.unique(split.partitions[sampled_indices], return_inverse=True)[1], len(rows)
            ).astype(np.int32)
        # Values are drawn from all test rows, since a fold may hold just one.
        replacement_rows = np.random.default_rng([task.settings["seed"], split_index]).choice(
            splits.test_rows, len(rows)
        )
        unshuffled_metrics, shuffled_metrics = _score_permutations(
            model, scorer, split.task, rows, replacement_rows, parts
        )
        return unshuffled_metrics, shuffled_metrics, _compute_depth_fractions(model)

    results = []
    for result in map_parallel(evaluate_fold, range(len(splits))):
        results.append(result)
        task.progress.report(
            0.9 * len(results) / len(splits), f"Shuffling columns, fold {len(results):,} of {len(splits):,}"
        )
    unshuffled = concatenate_metrics([unshuffled_metrics for unshuffled_metrics, _, _ in results])
    depth_fractions = sum(
        (fold_fractions for _, _, fold_fractions in results), np.zeros((len(inputs), REPORTED_DEPTH_COUNT))
    ) / len(results)
    columns = []
    metric = scorer.measure
    for column in sorted({column for _, by_column, _ in results for column in by_column}):
        shuffled = concatenate_metrics([by_column.get(column, metrics) for metrics, by_column, _ in results])
        # Rows of only one class have no AUC to lose.
        losses = metric.sign * np.nan_to_num(unshuffled.get_metric(metric) - shuffled.get_metric(metric))
        loss = compute_difference_interval(losses, unshuffled.weight, splits.sampling, step=0)
        columns.append(ColumnImportance(inputs[column].name, loss, tuple(depth_fractions[column].tolist())))
    columns.sort(key=lambda column: -column.loss.mean)
    task.progress.report(0.9, "Trying each column alone")
    return Importance(scorer.measure, tuple(columns), find_leaking_columns(task, range(len(inputs))))


def _score_permutations(
    model: Model,
    scorer: Scorer[Any],
    task: Task,
    rows: IntArray,
    replacement_rows: IntArray,
    parts: IntArray | None,
) -> tuple[FoldMetrics, dict[int, FoldMetrics]]:
    features = scorer.dataset.features
    unshuffled_metrics = scorer.score_model(model, rows, parts)
    used = set(get_used_columns(model))
    row_features = [values[rows] if column in used else values for column, values in enumerate(features)]
    indices = np.arange(len(rows), dtype=np.int32)
    shuffled_metrics = {}
    for column in used:
        task.progress.raise_if_cancelled()
        shuffled = [*row_features[:column], features[column][replacement_rows], *row_features[column + 1 :]]
        shuffled_metrics[column] = scorer.score_prediction(rows, model.predict(shuffled, indices), parts)
    return unshuffled_metrics, shuffled_metrics


def _compute_depth_fractions(model: Model) -> FloatArray:
    """Return the fraction of training rows split on each (column, depth); for rules, by condition index."""
    fractions = np.zeros((len(model.schema.inputs), REPORTED_DEPTH_COUNT))
    sizes = model.counts.sum(axis=1)
    if isinstance(model, Tree):
        nodes = model.nodes
        split_nodes = np.flatnonzero((nodes.n_children > 0) & (nodes.depth < REPORTED_DEPTH_COUNT))
        np.add.at(
            fractions, (nodes.column[split_nodes], nodes.depth[split_nodes]), sizes[split_nodes] / sizes[0]
        )
    else:
        for rule, size in zip(model.rules, sizes / sizes.sum(), strict=True):
            for depth, condition in enumerate(rule[:REPORTED_DEPTH_COUNT]):
                fractions[condition.column, depth] += size
    return fractions
