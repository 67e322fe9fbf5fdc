"""Weighted accuracy, cost and AUC of predictions, and their interval estimates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from workbench.base.arrays import Array, FloatArray, IntArray
from workbench.base.errors import WorkbenchError
from workbench.evaluation.auc import CHANCE_AUC, compute_auc, compute_auc_variance, rank_predictions
from workbench.evaluation.intervals import (
    SamplingDesign,
    compute_difference_interval,
    compute_mean_interval,
    drop_undefined_folds,
)
from workbench.evaluation.metrics import FoldMetrics, Scorer, sum_parts
from workbench.evaluation.results import Baseline, Estimate, Estimates, Metric, MetricValues, Score
from workbench.learning.task import Task
from workbench.model.decision import Prediction
from workbench.objective.classification import choose_decisions
from workbench.objective.cost_matrix import get_decision_names, get_payoffs, normalize_costs
from workbench.objective.row_costs import MAX_ABSOLUTE_COST, compute_class_means


@dataclass(frozen=True, eq=False)
class ClassificationMetrics(FoldMetrics):
    """Per fold or partition: the mean of each metric and of the squared value.

    `accuracy` is None if the decisions are not classes.
    """

    value: FloatArray
    squared_value: FloatArray
    accuracy: FloatArray | None = None
    auc: FloatArray | None = None

    def get_metric(self, metric: Metric) -> FloatArray:
        return MetricValues(self.accuracy, self.value, auc=self.auc).get_metric(metric)

    @property
    def fold_scores(self) -> dict[str, FloatArray]:
        scores = {"accuracy": self.accuracy, "value": self.value, "auc": self.auc}
        return {name: values for name, values in scores.items() if values is not None}

    @property
    def score(self) -> Score:
        auc = None if self.auc is None else min(1.0, max(0.0, self.compute_mean(self.auc)))
        accuracy = None if self.accuracy is None else self.compute_mean(self.accuracy)
        return Score(accuracy, self.compute_mean(self.value), auc=auc)

    @classmethod
    def concatenate(cls, fold_metrics: Sequence[Self]) -> Self:
        """Concatenate the folds' metrics. If no fold has both classes, the AUC is CHANCE_AUC."""
        metrics = super().concatenate(fold_metrics)
        if metrics.auc is not None and np.isnan(metrics.auc).all():
            metrics.auc.fill(CHANCE_AUC)
        return metrics


@dataclass(frozen=True, eq=False)
class ClassificationScorer(Scorer[ClassificationMetrics]):
    """Scores decisions by `matrix` and, `with_auc`, by AUC."""

    def list_metrics(self) -> Sequence[Metric]:
        optional_metrics = [Metric.ACCURACY] * self._decides_classes + [Metric.AUC] * self.with_auc
        return [Metric.from_matrix(self.matrix), *optional_metrics]

    @cached_property
    def cost_matrix(self) -> FloatArray:
        """The payoffs by class and decision. If they differ by row, their means."""
        if self.dataset.payoffs is not None:
            rows = self.dataset.get_usable_rows()
            return compute_class_means(self.dataset, rows, self.dataset.payoffs[rows])
        costs = get_payoffs(self.matrix, self.dataset.schema.classes)
        if np.abs(costs).max() > MAX_ABSOLUTE_COST:
            raise WorkbenchError(
                f"Error bars need a matrix within ±{MAX_ABSOLUTE_COST:g}. Use a larger unit."
            )
        return costs

    def score_prediction(
        self, rows: IntArray, prediction: Prediction, parts: IntArray | None = None
    ) -> ClassificationMetrics:
        ranks = rank_predictions(prediction) if self.with_auc else None
        return self.score_decisions(rows, prediction.decisions, parts, ranks)

    def score_decisions(
        self,
        rows: IntArray,
        decisions: Array | float,
        parts: IntArray | None = None,
        ranks: Array | None = None,
    ) -> ClassificationMetrics:
        """Score `decisions` on `rows`. AUC orders the rows by `ranks` or, without them, by `decisions`."""
        labels, weights = self.dataset.labels[rows], self.dataset.weights[rows]
        values = (
            self.cost_matrix[labels, np.asarray(decisions)]
            if self.dataset.payoffs is None
            else self.dataset.payoffs[rows, np.asarray(decisions)]
        )
        terms = [weights, weights * values, weights * values * values]
        if self._decides_classes:
            terms.append(weights * (labels == decisions))
        sums = [sum_parts(term, parts) for term in terms]
        metrics = ClassificationMetrics(sums[0], *(term / sums[0] for term in sums[1:]))
        if not self.with_auc:
            return metrics
        ranks = np.asarray(decisions) if ranks is None else ranks
        return replace(metrics, auc=compute_auc(ranks, labels, weights, parts))

    def compute_estimates(self, metrics: ClassificationMetrics, sampling: SamplingDesign) -> Estimates:
        value, accuracy = metrics.compute_mean(metrics.value), None
        variance = max(0.0, metrics.compute_mean(metrics.squared_value) - value**2)
        limits = float(self._possible_payoffs.min()), float(self._possible_payoffs.max())
        if metrics.accuracy is not None:
            rate = metrics.compute_mean(metrics.accuracy)
            accuracy = compute_mean_interval(
                metrics.accuracy, metrics.weight, sampling, max(0.0, rate * (1 - rate)), (0.0, 1.0)
            )
        return Estimates(
            accuracy,
            compute_mean_interval(metrics.value, metrics.weight, sampling, variance, limits),
            auc=None if metrics.auc is None else self.estimate_auc(metrics.auc, metrics.weight, sampling),
        )

    def estimate_auc(self, results: FloatArray, weight: FloatArray, sampling: SamplingDesign) -> Estimate:
        """Return the mean of the AUC `results`. The rarer class's size bounds the interval's width below."""
        if np.isinf(sampling.effective_sample_size):
            return compute_mean_interval(results, weight, sampling, 0.0, (0.0, 1.0))
        class_sizes = self._class_fractions * sampling.effective_sample_size
        minority_size = float(class_sizes.min())
        defined_results, defined_weight = drop_undefined_folds(results, weight)
        variance = compute_auc_variance(
            float(np.average(defined_results, weights=defined_weight)), class_sizes
        )
        minority_sampling = replace(sampling, effective_sample_size=minority_size)
        return compute_mean_interval(results, weight, minority_sampling, variance * minority_size, (0.0, 1.0))

    def estimate_gain(
        self, test: ClassificationMetrics, baseline: ClassificationMetrics, sampling: SamplingDesign
    ) -> Estimate:
        """Estimate by how much `test` is better than `baseline`, the metrics of a constant decision."""
        gain = self.estimate_paired_difference(test, baseline, sampling)
        if self.measure is not Metric.AUC or gain.margin < 1e-12:
            return gain
        # The AUC of a constant is exact, so the gain has the uncertainty of the model's AUC.
        auc = self.estimate_auc(test.get_metric(Metric.AUC), test.weight, sampling)
        return Estimate(auc.mean - CHANCE_AUC, auc.low - CHANCE_AUC, auc.high - CHANCE_AUC)

    def estimate_paired_difference(
        self,
        first: ClassificationMetrics,
        second: ClassificationMetrics,
        sampling: SamplingDesign,
        alpha: float = 0.05,
    ) -> Estimate:
        """Estimate by how much `first` is better than `second` on the same rows."""
        differences = self.measure.sign * (first.get_metric(self.measure) - second.get_metric(self.measure))
        step, max_difference = self._difference_bounds
        interval = compute_difference_interval(differences, first.weight, sampling, step, alpha)
        # Two or three folds can give a margin beyond any possible difference.
        margin = min(interval.margin, max(abs(interval.mean), max_difference))
        return Estimate(interval.mean, interval.mean - margin, interval.mean + margin)

    def find_best_decision(self, rows: IntArray, weights: FloatArray) -> int:
        """Return the best single decision for `rows` with these `weights`."""
        if self.dataset.payoffs is not None:
            totals = np.einsum("r,rd->d", weights, self.dataset.payoffs[rows])
            return int(np.argmax(Metric.from_matrix(self.matrix).sign * totals))
        class_counts = np.bincount(self.dataset.labels[rows], weights, self.dataset.n_classes)
        loss = normalize_costs(self.matrix, self.dataset.schema.classes)
        return int(choose_decisions(class_counts[None] / class_counts.sum(), loss)[0])

    def find_baseline_decision(self, task: Task) -> int:
        return self.find_best_decision(task.rows, task.weights)

    def compute_baseline(self, rows: IntArray, decisions: Array | float) -> Baseline:
        decision = int(np.ravel(decisions)[0])
        score = replace(self, with_auc=False).score_decisions(rows, decision).score
        auc = CHANCE_AUC if self.with_auc else None
        schema = self.dataset.schema
        name = get_decision_names(self.matrix, schema.classes)[decision]
        target = schema.target if name in schema.classes else ""
        return Baseline(score.accuracy, score.value, decision=name, target=target, auc=auc)

    @property
    def _decides_classes(self) -> bool:
        return not (self.matrix and self.matrix.decisions)

    @cached_property
    def _possible_payoffs(self) -> FloatArray:
        """The payoffs by decision of each class or, if they differ by row, of each row."""
        payoffs = self.dataset.payoffs
        return self.cost_matrix if payoffs is None else payoffs[self.dataset.get_usable_rows()]

    @cached_property
    def _difference_bounds(self) -> tuple[float, float]:
        """The smallest nonzero and the largest difference in `measure` between two predictions for a row."""
        if self.measure in (Metric.AUC, Metric.ACCURACY):
            return float(self.measure is Metric.ACCURACY), 1.0
        differences = np.diff(np.sort(self._possible_payoffs, axis=1), axis=1)
        step = float(differences[differences > 0].min()) if differences.any() else 0.0
        return step, float(np.ptp(self._possible_payoffs))

    @cached_property
    def _class_fractions(self) -> FloatArray:
        rows = slice(None) if self.scored_rows is None else self.scored_rows
        class_weights = np.bincount(
            self.dataset.labels[rows], self.dataset.weights[rows], self.dataset.n_classes
        )
        fractions: FloatArray = class_weights / class_weights.sum()
        return fractions
