"""Evaluation result types. A "value" is the cost or benefit per case, or the error rate without a matrix."""

from dataclasses import KW_ONLY, dataclass, field, fields
from enum import StrEnum
from typing import Generic, TypeVar

import numpy as np

from workbench.base.arrays import Array, FloatArray
from workbench.base.errors import WorkbenchError
from workbench.base.serialization import PER_ROW
from workbench.objective.cost_matrix import CostMatrix

NOT_TESTED = -1
MetricValue = TypeVar("MetricValue")


class Metric(StrEnum):
    """The metric by which a model is evaluated."""

    ACCURACY = "accuracy"
    COST = "cost"
    BENEFIT = "benefit"
    AUC = "auc"
    RMSE = "rmse"
    MAE = "mae"
    R2 = "r2"

    @classmethod
    def from_matrix(cls, matrix: CostMatrix | None) -> "Metric":
        return cls.ACCURACY if matrix is None else cls.BENEFIT if matrix.benefits else cls.COST

    @property
    def is_regression(self) -> bool:
        return self in REGRESSION_METRICS

    @property
    def traits(self) -> "MetricTraits":
        return _METRIC_TRAITS[self]

    @property
    def sign(self) -> int:
        """1 if higher is better, else -1."""
        return self.traits.sign

    @property
    def label(self) -> str:
        return self.traits.label

    @property
    def noun(self) -> str:
        return self.traits.noun


@dataclass(frozen=True)
class MetricTraits:
    """`field_name` is the metric's attribute in MetricValues, and `noun` its name inside a sentence."""

    field_name: str
    label: str
    noun: str
    sign: int
    difference_unit: str


_METRIC_TRAITS = {
    Metric.ACCURACY: MetricTraits("accuracy", "Accuracy", "accuracy", 1, "points"),
    Metric.COST: MetricTraits("value", "Cost per case", "cost", -1, "per case"),
    Metric.BENEFIT: MetricTraits("value", "Benefit per case", "benefit", 1, "per case"),
    Metric.AUC: MetricTraits("auc", "AUC", "AUC", 1, "in AUC"),
    Metric.RMSE: MetricTraits("rmse", "RMSE", "RMSE", -1, "in RMSE"),
    Metric.MAE: MetricTraits("mae", "MAE", "MAE", -1, "in MAE"),
    Metric.R2: MetricTraits("r2", "R²", "R²", 1, "in R²"),
}
REGRESSION_METRICS = (Metric.RMSE, Metric.MAE, Metric.R2)


class MetricResult:
    """A result whose verdict is by `measure`, the primary metric.

    `metrics` lists every scored metric, `measure` first. It is empty in results saved by version 1.
    """

    measure: Metric
    metrics: tuple[Metric, ...]

    @property
    def is_regression(self) -> bool:
        return self.measure.is_regression

    @property
    def scored_metrics(self) -> tuple[Metric, ...]:
        return self.metrics or tuple(dict.fromkeys((self.measure, Metric.ACCURACY)))

    @property
    def reported_metrics(self) -> tuple[Metric, ...]:
        """The metrics that tables and charts show by default: AUC only if it is `measure`."""
        return (self.measure, *(metric for metric in self.scored_metrics[1:] if metric is not Metric.AUC))

    @property
    def decision_metric(self) -> Metric:
        """The metric of the model's decisions: cost or benefit with a matrix, accuracy, or RMSE."""
        return next(metric for metric in self.scored_metrics if metric is not Metric.AUC)


@dataclass(frozen=True)
class Estimate:
    """A mean and its 95 % interval, which need not be symmetric."""

    mean: float
    low: float
    high: float

    @property
    def margin(self) -> float:
        return (self.high - self.low) / 2


@dataclass(frozen=True, eq=False)
class MetricValues(Generic[MetricValue]):
    """One value for each metric, or None if it is not scored. `value` is the cost or benefit."""

    accuracy: MetricValue | None = None
    value: MetricValue | None = None
    _: KW_ONLY
    auc: MetricValue | None = None
    rmse: MetricValue | None = None
    mae: MetricValue | None = None
    r2: MetricValue | None = None

    def get_metric(self, metric: Metric) -> MetricValue:
        metric_value: MetricValue | None = getattr(self, metric.traits.field_name)
        if metric_value is None:
            raise WorkbenchError(f"This result has no {metric.noun}. Run it again.")
        return metric_value


@dataclass(frozen=True)
class Score(MetricValues[float]):
    """A point value for each metric."""


@dataclass(frozen=True)
class Estimates(MetricValues[Estimate]):
    """An interval estimate for each metric. The fields are repeated to give their record type at run time."""

    accuracy: Estimate | None = None
    value: Estimate | None = None
    _: KW_ONLY
    auc: Estimate | None = None
    rmse: Estimate | None = None
    mae: Estimate | None = None
    r2: Estimate | None = None

    @property
    def means(self) -> Score:
        return Score(**{name: estimate.mean for name, estimate in vars(self).items() if estimate})


@dataclass(frozen=True, kw_only=True)
class Baseline(Score):
    """The score of always deciding the best class, `decision`. For regression, `decision` is None and the
    prediction is the mean of the training rows. `target` is the target's name if `decision` is a class.
    """

    decision: str | None = None
    target: str = ""


@dataclass(frozen=True, eq=False, kw_only=True)
class PerFoldScores(MetricValues[FloatArray]):
    """One entry per trained model, repeat after repeat. `weight` is its number of test rows.

    `auc` and `r2` are NaN for a fold whose rows all have the same target.
    """

    weight: FloatArray
    leaves: FloatArray
    training_accuracy: FloatArray | None = None
    training_value: FloatArray | None = None
    training_auc: FloatArray | None = None
    training_rmse: FloatArray | None = None
    training_mae: FloatArray | None = None
    training_r2: FloatArray | None = None

    def __post_init__(self) -> None:
        series = (getattr(self, score_field.name) for score_field in fields(self))
        check_equal_lengths("fold results", *(values for values in series if values is not None))

    def get_training_metric(self, metric: Metric) -> FloatArray:
        values: FloatArray = getattr(self, f"training_{metric.traits.field_name}")
        return values


@dataclass(frozen=True, eq=False)
class ProbabilityCurve:
    """Held-out rows binned by descending predicted probability of class `label`.

    Each of at most a few hundred bins has its minimum and mean probability and its positive and negative
    weight. `fold_gains` has the cumulative gain at the end of each bin when rows are ranked within their
    folds.
    """

    label: str
    thresholds: FloatArray
    mean_probabilities: FloatArray
    positives: FloatArray
    negatives: FloatArray
    auc: float
    fold_gains: FloatArray | None = None

    def __post_init__(self) -> None:
        series = (self.thresholds, self.mean_probabilities, self.positives, self.negatives, self.fold_gains)
        check_equal_lengths("ROC curve", *(values for values in series if values is not None))


@dataclass(frozen=True)
class ValidationScheme:
    """How the rows were divided: the key of the `method`, and the `group` and `time` columns.

    `duplicate_count` is the number of rows that were kept with their copies or, for a test table, left out.
    """

    method: str
    group: str | None = None
    time: str | None = None
    duplicate_count: int = 0
    is_group_detected: bool = False
    is_time_detected: bool = False

    @property
    def reasons(self) -> tuple[str, ...]:
        """One short sentence for each automatic choice."""
        sentences = []
        if self.is_time_detected:
            sentences.append(f'Tested on later rows, because the target changes with "{self.time}".')
        if self.is_group_detected:
            sentences.append(f'Tested on new values of "{self.group}", because that identifier repeats.')
        if self.duplicate_count and self.method == "test-table":
            sentences.append(f"Test rows left out because they are training rows: {self.duplicate_count:,}.")
        elif self.duplicate_count:
            sentences.append(
                f"Identical rows share a fold, because {self.duplicate_count:,} rows have copies."
            )
        return tuple(sentences)


@dataclass(frozen=True, eq=False)
class PeriodScores:
    """One entry per period of about equal size. `test` and `baseline` are NaN where no row was tested.

    `class_rates` is by period and class. `has_shift` says that they differ by more than chance. For
    regression it refers to `target_means`.
    """

    start_labels: tuple[str, ...]
    row_counts: FloatArray
    class_rates: FloatArray
    metric: Metric
    test: FloatArray
    baseline: FloatArray
    has_shift: bool
    target_means: FloatArray | None = None

    def __post_init__(self) -> None:
        rate_sums = self.class_rates.sum(axis=-1, keepdims=self.class_rates.ndim < 2).ravel()
        check_equal_lengths(
            "periods", self.start_labels, self.row_counts, rate_sums, self.test, self.baseline
        )
        if self.target_means is not None:
            check_equal_lengths("periods", self.start_labels, self.target_means)


@dataclass(frozen=True, eq=False)
class ResidualSummary:
    """Aggregates of the held-out residuals, actual minus predicted, of a regression model.

    Rows are binned by prediction. Each bin has its row count, its mean prediction and residual, and the 10 %
    and 90 % quantiles of its residuals. `histogram` has the fraction of weight between consecutive
    `histogram_edges`. `range_coverage` is the fraction within the model's predicted range. `sample` has the
    columns predicted and actual, for a sample of the rows.
    """

    row_counts: FloatArray
    mean_predictions: FloatArray
    mean_residuals: FloatArray
    low_residuals: FloatArray
    high_residuals: FloatArray
    histogram_edges: FloatArray
    histogram: FloatArray
    bias: Estimate
    median_absolute_error: float
    range_coverage: float | None
    sample: FloatArray | None = field(default=None, metadata=PER_ROW)

    def __post_init__(self) -> None:
        check_equal_lengths(
            "residuals",
            self.row_counts,
            self.mean_predictions,
            self.mean_residuals,
            self.low_residuals,
            self.high_residuals,
        )
        check_equal_lengths("residual histogram", self.histogram_edges.ravel()[1:], self.histogram)
        if self.sample is not None and self.sample.shape[1:] != (2,):
            raise WorkbenchError("The sample of residuals must have two columns.")


@dataclass(frozen=True, eq=False)
class Evaluation(MetricResult):
    """Results on held-out rows.

    - `classes`: the model's classes, then any that only a test table has; `cost_matrix` uses this order.
    - `confusion`: weight by actual class and decision, averaged over repeats.
    - `named_decisions`: the matrix's decisions, or empty if they are `classes`.
    - `cell_totals`: if costs differ by row, their sum in each cell of `confusion`, in the first repeat.
      `cost_matrix` then holds their means by class.
    - `gain_over_baseline`: the paired difference from the baseline in `measure`; positive is better.
    - `decisions`: the first repeat's decision for each row of the test data set, or NOT_TESTED.
    - `probability_levels`: with two classes, those rows' probability of class 1, quantized to int16.
    - `predictions`, for regression: as `decisions`, with NaN for NOT_TESTED. All rows are in one class.
    - `training`, `lookup_baseline` and `folds` are None for an already fitted model.
    """

    method: str  # Such as "10-fold cross-validation".
    measure: Metric
    classes: tuple[str, ...]
    cost_matrix: FloatArray
    test: Estimates
    baseline: Baseline
    gain_over_baseline: Estimate
    confusion: FloatArray
    leaves: float
    training: Score | None = None
    lookup_baseline: Score | None = None
    folds: PerFoldScores | None = field(default=None, metadata=PER_ROW)  # Leave-one-out has a fold a row.
    feature_cost: float | None = None
    decisions: Array | None = field(default=None, metadata=PER_ROW)
    probability_levels: Array | None = field(default=None, metadata=PER_ROW)
    probability_curves: tuple[ProbabilityCurve, ...] = ()
    leaking_columns: tuple[str, ...] = ()  # Columns that alone predict the target almost perfectly.
    notes: tuple[str, ...] = ()
    metrics: tuple[Metric, ...] = ()
    scheme: ValidationScheme | None = None
    periods: PeriodScores | None = field(default=None, metadata=PER_ROW)  # The labels are cells.
    target: str = ""
    positive_class: str | None = None
    class_colours: dict[str, str] = field(default_factory=dict)  # As in DatasetSchema.
    predictions: FloatArray | None = field(default=None, metadata=PER_ROW)
    residuals: ResidualSummary | None = None
    named_decisions: tuple[str, ...] = ()
    cell_totals: FloatArray | None = None

    def __post_init__(self) -> None:
        shapes = {
            table.shape for table in (self.confusion, self.cost_matrix, self.cell_totals) if table is not None
        }
        if shapes != {(len(self.classes), len(self.decision_names))} or not self.confusion.sum() > 0:
            raise WorkbenchError("The confusion matrix does not fit the classes.")
        levels, decisions = self.probability_levels, self.decisions
        if levels is not None and (decisions is None or levels.shape != decisions.shape):
            raise WorkbenchError("The probabilities do not fit the decisions.")
        if self.baseline.decision not in ((None,) if self.is_regression else self.decision_names) or any(
            curve.label not in self.classes for curve in self.probability_curves
        ):
            raise WorkbenchError("The evaluation names a class that it does not have.")

    @property
    def decision_names(self) -> tuple[str, ...]:
        return self.named_decisions or self.classes

    @property
    def has_row_costs(self) -> bool:
        return self.cell_totals is not None

    @property
    def has_decision_threshold(self) -> bool:
        """Whether one threshold on a probability separates the decisions."""
        return len(self.classes) == 2 and not (self.named_decisions or self.has_row_costs)

    @property
    def tested_row_count(self) -> float:
        """The number of tested rows, each counted by its weight relative to the mean."""
        return float(self.confusion.sum())

    @property
    def total(self) -> Estimate:
        """The cost or benefit of all tested rows together."""
        per_case, row_count = self.test.get_metric(Metric.COST), self.tested_row_count
        return Estimate(per_case.mean * row_count, per_case.low * row_count, per_case.high * row_count)

    @property
    def baseline_total(self) -> float:
        return self.baseline.get_metric(Metric.COST) * self.tested_row_count

    @property
    def accuracy(self) -> Estimate:
        return self.test.get_metric(Metric.ACCURACY)

    @property
    def primary_estimate(self) -> Estimate:
        return self.test.get_metric(self.measure)

    @property
    def beats_baseline(self) -> bool:
        return self.gain_over_baseline.low > 0

    @property
    def precision(self) -> FloatArray:
        """By class; NaN for a class that is never predicted. Like `recall`, it needs no `named_decisions`."""
        return _divide_or_nan(self.confusion.diagonal(), self.confusion.sum(axis=0))

    @property
    def recall(self) -> FloatArray:
        return _divide_or_nan(self.confusion.diagonal(), self.confusion.sum(axis=1))


def check_equal_lengths(record_name: str, *series: Array | tuple[object, ...]) -> None:
    """Raise WorkbenchError unless all `series` are one-dimensional, non-empty and equally long."""
    shapes = {values.shape if isinstance(values, np.ndarray) else (len(values),) for values in series}
    shape = shapes.pop()
    if shapes or len(shape) != 1 or shape == (0,):
        raise WorkbenchError(f"The figures of the {record_name} do not fit together.")


def _divide_or_nan(numerators: FloatArray, denominators: FloatArray) -> FloatArray:
    ratios: FloatArray = np.divide(
        numerators, denominators, out=np.full(len(numerators), np.nan), where=denominators > 0
    )
    return ratios
