"""The learning curve: performance as a function of the number of training rows."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from workbench.base.arrays import Array, IntArray
from workbench.base.errors import WorkbenchError
from workbench.base.threads import map_parallel
from workbench.evaluation.evaluate import CrossValidator
from workbench.evaluation.metrics import FoldMetrics, concatenate_metrics, score_training_rows
from workbench.evaluation.results import (
    Baseline,
    Estimate,
    Estimates,
    Metric,
    MetricResult,
    check_equal_lengths,
)
from workbench.evaluation.splits import TrainTestSplit
from workbench.evaluation.validation_plan import ValidationPlan
from workbench.learning.task import Task
from workbench.objective.cost_matrix import CostMatrix

DEFAULT_POINT_COUNT = 10
MAX_POINTS = 100
# Prepared splits are kept for the next point, up to this many rows in all.
_MAX_CACHED_ROWS = 20_000_000


@dataclass(frozen=True)
class CurvePoint:
    """Means over the folds."""

    rows: int
    leaves: float
    test: Estimates
    training: Estimates


@dataclass(frozen=True)
class LearningCurve(MetricResult):
    """`improvement` is the gain from point `reference_index` to the last; positive is better.

    `dip_indices` lists the points that are significantly worse than their predecessor.
    """

    method: str
    measure: Metric
    baseline: Baseline
    points: tuple[CurvePoint, ...]
    improvement: Estimate
    reference_index: int
    dip_indices: tuple[int, ...] = ()
    metrics: tuple[Metric, ...] = ()

    def __post_init__(self) -> None:
        check_equal_lengths("learning curve", self.points)
        if not all(0 <= point < len(self.points) for point in (self.reference_index, *self.dip_indices)):
            raise WorkbenchError("The learning curve names a point that it does not have.")


FoldMeasurement = tuple[int, int, FoldMetrics, FoldMetrics]  # Training rows, leaves, test and training.


def compute_learning_curve(
    task: Task,
    matrix: CostMatrix | None,
    plan: ValidationPlan,
    n_points: int = DEFAULT_POINT_COUNT,
    measure: Metric | None = None,
) -> LearningCurve:
    if not 2 <= n_points <= MAX_POINTS:
        raise WorkbenchError(f"The number of points must be from 2 to {MAX_POINTS}, not {n_points}.")
    validator = CrossValidator(task, matrix, plan, measure)
    splits, scorer = validator.splits, validator.scorer
    fractions = compute_training_fractions(len(splits[0].task.rows), n_points)
    splits.check_workload(len(fractions))

    @lru_cache(maxsize=max(4, _MAX_CACHED_ROWS // len(task.rows)))
    def prepare_split(split_index: int) -> tuple[TrainTestSplit, Array]:
        split = splits[split_index]
        return split, _compute_inclusion_ranks(
            task.dataset.strata[split.task.rows], [task.settings["seed"], split_index]
        )

    def evaluate_subset(job: tuple[int, float]) -> FoldMeasurement:
        split, ranks = prepare_split(job[0])
        subtask = split.task.select_rows(ranks < max(1, round(job[1] * len(ranks))))
        model = validator.fit_model(subtask)
        test = scorer.score_model(model, split.test_rows, split.partitions)
        return (
            len(subtask.rows),
            model.n_leaves,
            test,
            score_training_rows(model, subtask, validator.training_scorer),
        )

    # Point by point, so that the curve can be drawn from the left while it is computed.
    jobs = [(split_index, fraction) for fraction in fractions for split_index in range(len(splits))]
    by_point: list[list[FoldMeasurement]] = []
    measurements: list[FoldMeasurement] = []
    for count, result in enumerate(map_parallel(evaluate_subset, jobs), 1):
        measurements.append(result)
        task.progress.report(count / len(jobs), f"Learning curve, tree {count:,} of {len(jobs):,}")
        if len(measurements) == len(splits):
            by_point.append(measurements)
            measurements = []
            task.progress.offer_provisional_result(
                lambda: _summarize_points(validator, fractions[: len(by_point)], by_point)
            )
    return _summarize_points(validator, fractions, by_point)


def _summarize_points(
    validator: CrossValidator, fractions: list[float], by_point: list[list[FoldMeasurement]]
) -> LearningCurve:
    splits, scorer = validator.splits, validator.scorer
    points = tuple(create_curve_point(validator, measurements) for measurements in by_point)
    test_metrics = [
        concatenate_metrics([test for _, _, test, _ in measurements]) for measurements in by_point
    ]
    reference_index = int(np.argmin(np.abs(np.array(fractions[:-1] or fractions) - 0.5)))
    # Bonferroni correction for testing every step.
    alpha = 0.05 / max(1, len(test_metrics) - 1)
    steps = {
        index: scorer.estimate_paired_difference(
            test_metrics[index], test_metrics[index - 1], splits.sampling, alpha
        )
        for index in range(1, len(test_metrics))
    }
    improvement = scorer.estimate_paired_difference(
        test_metrics[-1], test_metrics[reference_index], splits.sampling
    )
    dips = tuple(index for index, step in steps.items() if step.high < 0)
    return LearningCurve(
        splits.method,
        scorer.measure,
        validator.baseline,
        points,
        improvement,
        reference_index,
        dips,
        scorer.metrics,
    )


def compute_training_fractions(n_rows: int, n_points: int) -> list[float]:
    """Return quadratically spaced fractions with distinct row counts; a curve is steepest at its start."""
    fractions = [(step / n_points) ** 2 for step in range(1, n_points + 1)]
    by_size = {round(fraction * n_rows): fraction for fraction in fractions}
    return [fraction for size, fraction in by_size.items() if size >= 2 or fraction == 1]


def create_curve_point(validator: CrossValidator, measurements: list[FoldMeasurement]) -> CurvePoint:
    rows, leaves, test_metrics, training_metrics = zip(*measurements, strict=True)
    training = concatenate_metrics(training_metrics)
    return CurvePoint(
        round(float(np.mean(rows))),
        float(np.mean(leaves)),
        validator.scorer.compute_estimates(concatenate_metrics(test_metrics), validator.splits.sampling),
        validator.training_scorer.estimate_training_variation(training),
    )


def _compute_inclusion_ranks(labels: IntArray, seed: list[int]) -> Array:
    """Return each row's rank in a random order in which every prefix is stratified by `labels`."""
    random = np.random.default_rng(seed)
    counts = np.bincount(labels)
    shuffled = random.permutation(len(labels))
    by_class = shuffled[np.argsort(labels[shuffled].astype(np.int16), kind="stable")]
    sort_keys = np.concatenate([(np.arange(count) + random.random()) / max(count, 1) for count in counts])
    ranks = np.empty(len(labels), np.int32)
    ranks[by_class[np.argsort(sort_keys, kind="stable")]] = np.arange(len(labels))
    return ranks
