"""Records for evaluations, curves, importance and comparisons."""

from pydantic import Field

from workbench.evaluation.comparison import Comparison, ComparisonConditions, ComparisonEntry
from workbench.evaluation.complexity_curve import ComplexityCurve
from workbench.evaluation.importance import ColumnImportance, Importance
from workbench.evaluation.learning_curve import CurvePoint, LearningCurve
from workbench.evaluation.results import (
    Baseline,
    Estimate,
    Estimates,
    Evaluation,
    Metric,
    PerFoldScores,
    PeriodScores,
    ProbabilityCurve,
    ResidualSummary,
    Score,
    ValidationScheme,
)
from workbench.formats.experiment_file.records import AnyArray, Colour, Float, FloatArray, Int, Record
from workbench.formats.experiment_file.schema.recipe import RecipeRecord
from workbench.formats.experiment_file.schema.run_config import (
    CostMatrixRecord,
    SettingsRecord,
    ValidationPlanRecord,
)


class EstimateRecord(Record, tag="Estimate", domain=Estimate):
    mean: Float
    low: Float
    high: Float


class EstimatesRecord(Record, tag="Estimates", domain=Estimates):
    accuracy: EstimateRecord | None = None
    value: EstimateRecord | None = None
    auc: EstimateRecord | None = None
    rmse: EstimateRecord | None = None
    mae: EstimateRecord | None = None
    r2: EstimateRecord | None = None


class ScoreRecord(Record, tag="Score", domain=Score):
    accuracy: Float | None = None
    value: Float | None = None
    auc: Float | None = None
    rmse: Float | None = None
    mae: Float | None = None
    r2: Float | None = None


class BaselineRecord(ScoreRecord, tag="Baseline", domain=Baseline):
    decision: str | None = None
    target: str = ""


class PerFoldScoresRecord(Record, tag="FoldResults", domain=PerFoldScores):
    weight: FloatArray
    leaves: FloatArray
    accuracy: FloatArray | None = None
    value: FloatArray | None = None
    auc: FloatArray | None = None
    rmse: FloatArray | None = None
    mae: FloatArray | None = None
    r2: FloatArray | None = None
    training_accuracy: FloatArray | None = None
    training_value: FloatArray | None = None
    training_auc: FloatArray | None = None
    training_rmse: FloatArray | None = None
    training_mae: FloatArray | None = None
    training_r2: FloatArray | None = None


class ProbabilityCurveRecord(Record, tag="Ranking", domain=ProbabilityCurve):
    label: str
    thresholds: FloatArray = Field(alias="lowest")
    mean_probabilities: FloatArray = Field(alias="mean")
    positives: FloatArray
    negatives: FloatArray
    auc: Float
    fold_gains: FloatArray | None = None


class ValidationSchemeRecord(Record, tag="ValidationScheme", domain=ValidationScheme):
    method: str
    group: str | None = None
    time: str | None = None
    duplicate_count: Int = 0
    is_group_detected: bool = False
    is_time_detected: bool = False


class PeriodScoresRecord(Record, tag="PeriodScores", domain=PeriodScores):
    start_labels: tuple[str, ...]
    row_counts: FloatArray
    class_rates: FloatArray
    metric: Metric
    test: FloatArray
    baseline: FloatArray
    has_shift: bool
    target_means: FloatArray | None = None


class ResidualSummaryRecord(Record, tag="ResidualSummary", domain=ResidualSummary):
    row_counts: FloatArray
    mean_predictions: FloatArray
    mean_residuals: FloatArray
    low_residuals: FloatArray
    high_residuals: FloatArray
    histogram_edges: FloatArray
    histogram: FloatArray
    bias: EstimateRecord
    median_absolute_error: Float
    range_coverage: Float | None
    sample: FloatArray | None = None


class EvaluationRecord(Record, tag="Evaluation", domain=Evaluation):
    method: str
    measure: Metric
    metrics: tuple[Metric, ...] = ()
    classes: tuple[str, ...]
    cost_matrix: FloatArray = Field(alias="payoffs")
    test: EstimatesRecord
    baseline: BaselineRecord
    gain_over_baseline: EstimateRecord = Field(alias="advantage")
    confusion: FloatArray
    leaves: Float
    training: ScoreRecord | None = None
    lookup_baseline: ScoreRecord | None = Field(None, alias="rote")
    folds: PerFoldScoresRecord | None = None
    feature_cost: Float | None = Field(None, alias="measuring_cost")
    decisions: AnyArray | None = None
    probability_levels: AnyArray | None = None
    probability_curves: tuple[ProbabilityCurveRecord, ...] = Field((), alias="rankings")
    leaking_columns: tuple[str, ...] = Field((), alias="leaks")
    notes: tuple[str, ...] = ()
    target: str = ""
    positive_class: str | None = None
    scheme: ValidationSchemeRecord | None = None
    periods: PeriodScoresRecord | None = None
    named_decisions: tuple[str, ...] = ()
    cell_totals: FloatArray | None = None
    class_colours: dict[str, Colour] = Field(default_factory=dict)
    predictions: FloatArray | None = None
    residuals: ResidualSummaryRecord | None = None


class CurvePointRecord(Record, tag="CurvePoint", domain=CurvePoint):
    rows: Int
    leaves: Float
    test: EstimatesRecord
    training: EstimatesRecord


class LearningCurveRecord(Record, tag="LearningCurve", domain=LearningCurve):
    method: str
    measure: Metric
    metrics: tuple[Metric, ...] = ()
    baseline: BaselineRecord
    points: tuple[CurvePointRecord, ...]
    improvement: EstimateRecord = Field(alias="rise")
    reference_index: Int = Field(alias="rise_from")
    dip_indices: tuple[Int, ...] = Field((), alias="dips")


class ComplexityCurveRecord(Record, tag="SizeCurve", domain=ComplexityCurve):
    method: str
    measure: Metric
    metrics: tuple[Metric, ...] = ()
    baseline: BaselineRecord
    points: tuple[CurvePointRecord, ...]
    best_index: Int = Field(alias="best")
    overfit: EstimateRecord


class ColumnImportanceRecord(Record, tag="ColumnImportance", domain=ColumnImportance):
    name: str
    loss: EstimateRecord
    depth_fractions: tuple[Float, Float, Float] = Field(alias="places")


class ImportanceRecord(Record, tag="Importance", domain=Importance):
    measure: Metric
    columns: tuple[ColumnImportanceRecord, ...]
    leaks: tuple[str, ...] = ()


class ComparisonEntryRecord(Record, tag="Contender", domain=ComparisonEntry):
    name: str
    settings: SettingsRecord
    evaluation: EvaluationRecord
    difference_from_best: EstimateRecord = Field(alias="shortfall")


class ComparisonConditionsRecord(Record, tag="ComparisonConditions", domain=ComparisonConditions):
    recipe: RecipeRecord
    matrix: CostMatrixRecord | None
    column_costs: dict[str, Float]
    plan: ValidationPlanRecord


class ComparisonRecord(Record, tag="Comparison", domain=Comparison):
    runs: tuple[ComparisonEntryRecord, ...]
    varied_options: tuple[str, ...] = Field(alias="varied")
    planned_count: Int = Field(alias="planned")
    problems: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    conditions: ComparisonConditionsRecord | None = None
