"""Training and test scores against leaf count along the cost-complexity pruning path."""

from dataclasses import dataclass, replace

import numpy as np

from workbench.base.errors import WorkbenchError
from workbench.base.threads import map_parallel
from workbench.evaluation.evaluate import CrossValidator
from workbench.evaluation.learning_curve import CurvePoint, FoldMeasurement, create_curve_point
from workbench.evaluation.metrics import concatenate_metrics, score_training_rows
from workbench.evaluation.results import Baseline, Estimate, Metric, MetricResult, check_equal_lengths
from workbench.evaluation.validation_plan import ValidationPlan
from workbench.learning.fit import fit_model
from workbench.learning.pruning.pruning_path import UNPRUNED_ALPHA, PruningPath, compute_pruning_path
from workbench.learning.task import Task
from workbench.model.monotonicity import enforce_monotonicity
from workbench.model.tree import Tree
from workbench.objective.cost_matrix import CostMatrix

# Sizes grow by this factor, which gives about five points to each tenfold.
_SIZE_RATIO = 1.5


@dataclass(frozen=True)
class ComplexityCurve(MetricResult):
    """Each point evaluates the largest subtrees within a leaf limit; the last, the unpruned trees.

    `overfit` is the paired difference between the best point and the last.
    """

    method: str
    measure: Metric
    baseline: Baseline
    points: tuple[CurvePoint, ...]
    best_index: int
    overfit: Estimate
    metrics: tuple[Metric, ...] = ()

    def __post_init__(self) -> None:
        check_equal_lengths("overfitting curve", self.points)
        if not 0 <= self.best_index < len(self.points):
            raise WorkbenchError("The overfitting curve names a point that it does not have.")


def compute_complexity_curve(
    task: Task, matrix: CostMatrix | None, plan: ValidationPlan, measure: Metric | None = None
) -> ComplexityCurve:
    validator = CrossValidator(task, matrix, plan, measure)
    splits, scorer = validator.splits, validator.scorer
    steps = np.arange(np.ceil(np.log(len(task.rows) + 1) / np.log(_SIZE_RATIO)) + 1)
    # The last limit is above any tree, even one that spreads rows.
    limits = [*np.unique(np.round(_SIZE_RATIO**steps).astype(int)).tolist(), 2**31 - 1]

    def evaluate_fold(split_index: int) -> list[FoldMeasurement]:
        split = splits[split_index]
        pruning_path = _fit_pruning_path(split.task, scorer.measure)
        by_alpha: dict[float, FoldMeasurement] = {}
        alphas = [_find_alpha(pruning_path, limit) for limit in limits]
        for alpha in set(alphas):
            task.progress.raise_if_cancelled()
            tree = enforce_monotonicity(pruning_path.get_subtree(alpha), task.positive_class, task.progress)
            test = scorer.score_model(tree, split.test_rows, split.partitions)
            training = score_training_rows(tree, split.task, validator.training_scorer)
            by_alpha[alpha] = len(split.task.rows), tree.n_leaves, test, training
        return [by_alpha[alpha] for alpha in alphas]

    folds = []
    for measurements in map_parallel(evaluate_fold, range(len(splits))):
        folds.append(measurements)
        task.progress.report(
            len(folds) / len(splits), f"Cutting back, fold {len(folds):,} of {len(splits):,}"
        )

    # Neighbouring limits often give the same trees.
    by_leaves = {
        tuple(leaves for _, leaves, _, _ in point_measurements): list(point_measurements)
        for point_measurements in zip(*folds, strict=True)
    }
    by_point = list(by_leaves.values())
    points = tuple(create_curve_point(validator, measurements) for measurements in by_point)
    metric = scorer.measure
    best = int(np.argmax([metric.sign * point.test.get_metric(metric).mean for point in points]))
    first, last = (concatenate_metrics([test for _, _, test, _ in by_point[index]]) for index in (best, -1))
    overfit = scorer.estimate_paired_difference(first, last, splits.sampling)
    return ComplexityCurve(splits.method, metric, validator.baseline, points, best, overfit, scorer.metrics)


def fit_tree_at_point(task: Task, curve: ComplexityCurve, point: int) -> Tree:
    """Fit a tree on all rows of `task` and prune it to about the leaf count of `curve.points[point]`."""
    pruning_path = _fit_pruning_path(task, curve.measure)
    tree, alphas = pruning_path.tree, pruning_path.alphas
    if point < len(curve.points) - 1:
        distances = np.abs(np.log(pruning_path.count_leaves(alphas) / curve.points[point].leaves))
        tree = pruning_path.get_subtree(float(alphas[np.argmin(distances)]))
    return enforce_monotonicity(tree, task.positive_class, task.progress)


def _fit_pruning_path(task: Task, measure: Metric) -> PruningPath:
    """For AUC, prune by the Brier score, which also values a split that changes no decision."""
    task.progress.raise_if_cancelled()
    settings = task.settings.with_overrides(pruning="none", max_leaves=None)
    tree = fit_model(replace(task, settings=settings)).unpruned_tree
    if measure is not Metric.AUC:
        return compute_pruning_path(tree)
    losses = tree.total_weights - np.square(tree.counts).sum(axis=1) / np.maximum(tree.total_weights, 1e-300)
    child_losses = np.bincount(tree.nodes.parent[1:], losses[1:], len(losses))
    return compute_pruning_path(tree, np.where(tree.nodes.n_children > 0, losses - child_losses, 0))


def _find_alpha(pruning_path: PruningPath, max_leaves: int) -> float:
    if pruning_path.tree.n_leaves <= max_leaves:
        return UNPRUNED_ALPHA
    return float(pruning_path.alphas[np.argmax(pruning_path.count_leaves(pruning_path.alphas) <= max_leaves)])
