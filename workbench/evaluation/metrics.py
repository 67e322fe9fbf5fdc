"""The interface through which evaluation scores predictions, for classification and regression alike."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Generic, Self, TypeVar

import numpy as np

from workbench.base.arrays import Array, FloatArray, IntArray
from workbench.evaluation.intervals import SamplingDesign, drop_undefined_folds
from workbench.evaluation.results import Baseline, Estimate, Estimates, Metric, Score
from workbench.learning.task import Task
from workbench.model.decision import Classifier, Prediction
from workbench.objective.cost_matrix import CostMatrix
from workbench.table.dataset import Dataset

# A training score on more rows than this is taken from a sample of them.
TRAINING_SAMPLE_SIZE = 5000


@dataclass(frozen=True, eq=False)
class FoldMetrics(ABC):
    """Statistics of predictions, with one entry per fold or partition. `weight` is the total weight."""

    weight: FloatArray

    @abstractmethod
    def get_metric(self, metric: Metric) -> FloatArray:
        """Return a value per fold, such that their weighted mean is `metric` for all folds together."""

    @property
    @abstractmethod
    def fold_scores(self) -> dict[str, FloatArray]:
        """Each fold's own scores, by field name of MetricValues."""

    @property
    @abstractmethod
    def score(self) -> Score: ...

    def compute_mean(self, results: FloatArray) -> float:
        """Return the weighted mean of the `results` that are not NaN."""
        results, weight = drop_undefined_folds(results, self.weight)
        return float((results * weight).sum() / weight.sum())

    @classmethod
    def concatenate(cls, fold_metrics: Sequence[Self]) -> Self:
        names = [field.name for field in fields(cls) if getattr(fold_metrics[0], field.name) is not None]
        return cls(
            **{name: np.concatenate([getattr(metrics, name) for metrics in fold_metrics]) for name in names}
        )


MetricsType = TypeVar("MetricsType", bound=FoldMetrics)


def sum_parts(values: FloatArray, parts: IntArray | None) -> Array:
    """Return the sum of `values` for each index in `parts`, or their one total if `parts` is None."""
    return values.sum(keepdims=True) if parts is None else np.bincount(parts, values)


def concatenate_metrics(fold_metrics: Sequence[MetricsType]) -> MetricsType:
    return type(fold_metrics[0]).concatenate(fold_metrics)


@dataclass(frozen=True, eq=False)
class Scorer(ABC, Generic[MetricsType]):
    """Scores predictions on the rows of `dataset`. `matrix` and `with_auc` apply to classification.

    `preferred_measure` is the primary metric if it is among those scored. The class fractions of
    `scored_rows` (default: all rows) enter the interval of AUC.
    """

    dataset: Dataset
    matrix: CostMatrix | None = None
    with_auc: bool = False
    preferred_measure: Metric | None = None
    scored_rows: IntArray | None = None

    @abstractmethod
    def list_metrics(self) -> Sequence[Metric]: ...

    @cached_property
    def metrics(self) -> tuple[Metric, ...]:
        """The scored metrics, primary first."""
        scored = dict.fromkeys(self.list_metrics())
        return tuple(sorted(scored, key=lambda metric: metric is not self.preferred_measure))

    @property
    def measure(self) -> Metric:
        return self.metrics[0]

    @cached_property
    def cost_matrix(self) -> FloatArray:
        return np.zeros((self.dataset.n_classes,) * 2)

    @abstractmethod
    def score_decisions(
        self,
        rows: IntArray,
        decisions: Array | float,
        parts: IntArray | None = None,
        ranks: Array | None = None,
    ) -> MetricsType:
        """Score `decisions`, decision indices or predicted numbers, on each of the `parts` of `rows`."""

    def score_prediction(
        self, rows: IntArray, prediction: Prediction, parts: IntArray | None = None
    ) -> MetricsType:
        return self.score_decisions(rows, prediction.decisions, parts)

    def score_model(self, model: Classifier, rows: IntArray, parts: IntArray | None = None) -> MetricsType:
        return self.score_prediction(rows, model.predict(self.dataset.features, rows), parts)

    def compute_confusion(self, rows: IntArray, decisions: Array, factors: Array | float = 1.0) -> FloatArray:
        """Return the weight of `rows` by class and decision, with each row's multiplied by its `factors`."""
        flat_indices, (_, decision_count) = self.dataset.labels[rows], self.cost_matrix.shape
        if not self.dataset.schema.is_regression:
            flat_indices = flat_indices * decision_count + decisions
        counts = np.bincount(flat_indices, self.dataset.weights[rows] * factors, self.cost_matrix.size)
        return counts.astype(np.float64).reshape(-1, decision_count) / self._mean_weight

    @abstractmethod
    def compute_estimates(self, metrics: MetricsType, sampling: SamplingDesign) -> Estimates: ...

    def estimate_training_variation(self, metrics: MetricsType) -> Estimates:
        """Return intervals that show only the variation between folds, for training scores."""
        return self.compute_estimates(metrics, SamplingDesign(1 / max(1, len(metrics.weight) - 1), np.inf))

    @abstractmethod
    def estimate_paired_difference(
        self, first: MetricsType, second: MetricsType, sampling: SamplingDesign, alpha: float = 0.05
    ) -> Estimate:
        """Estimate by how much `first` is better than `second` on the same rows."""

    def estimate_gain(self, test: MetricsType, baseline: MetricsType, sampling: SamplingDesign) -> Estimate:
        """Estimate by how much `test` is better than `baseline`, the metrics of a constant decision."""
        return self.estimate_paired_difference(test, baseline, sampling)

    @abstractmethod
    def find_baseline_decision(self, task: Task) -> float:
        """Return the best constant decision for the rows of `task`."""

    @abstractmethod
    def compute_baseline(self, rows: IntArray, decisions: Array | float) -> Baseline:
        """Score the baseline's `decisions` on `rows`. Only for regression can they differ by row."""

    @cached_property
    def _mean_weight(self) -> float:
        return float(self.dataset.weights.mean()) if self.dataset.has_sampling_weights else 1.0


def sample_rows(rows: IntArray, max_rows: int) -> IntArray:
    """Return a deterministic random sample of at most `max_rows` of `rows`."""
    if len(rows) <= max_rows:
        return rows
    return rows[np.sort(np.random.default_rng(0).choice(len(rows), max_rows, replace=False, shuffle=False))]


def score_training_rows(model: Classifier, task: Task, scorer: Scorer[MetricsType]) -> MetricsType:
    return scorer.score_model(model, sample_rows(task.rows, TRAINING_SAMPLE_SIZE))
