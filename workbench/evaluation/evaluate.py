"""Cross-validation of settings, and evaluation of a fitted model on test rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from workbench.base.arrays import Array, FloatArray, IntArray
from workbench.base.errors import WorkbenchError
from workbench.base.threads import map_parallel
from workbench.evaluation.classification_metrics import ClassificationScorer
from workbench.evaluation.feature_costs import compute_feature_cost
from workbench.evaluation.holdout_dataset import check_test_cells
from workbench.evaluation.intervals import SamplingDesign
from workbench.evaluation.lookup_baseline import LookupBaseline
from workbench.evaluation.metrics import FoldMetrics, Scorer, concatenate_metrics, score_training_rows
from workbench.evaluation.periods import compute_period_scores
from workbench.evaluation.probability_curves import MAX_RANKED_CLASSES, compute_probability_curves
from workbench.evaluation.regression_metrics import RegressionMetrics, RegressionScorer, compute_target_mean
from workbench.evaluation.residuals import summarize_residuals
from workbench.evaluation.results import NOT_TESTED, Baseline, Evaluation, Metric, PerFoldScores
from workbench.evaluation.splits import (
    SplitSequence,
    TrainTestSplit,
    compute_effective_sample_size,
    make_splits,
    partition_rows,
)
from workbench.evaluation.target_leakage import find_leaking_columns, may_have_leak
from workbench.evaluation.validation_plan import ValidationPlan
from workbench.learning.applicability import reject_class_options
from workbench.learning.fit import fit_model
from workbench.learning.goal import RANK
from workbench.learning.settings import Settings
from workbench.learning.task import Task
from workbench.model.decision import Prediction
from workbench.model.formatting import format_count
from workbench.model.rules import Model
from workbench.objective.cost_matrix import CostMatrix
from workbench.objective.regression import RANGE_HIGH, RANGE_LOW
from workbench.objective.row_costs import describe_missing_amounts
from workbench.table.dataset import Dataset


@dataclass(frozen=True, eq=False)
class FoldResult:
    """The result of one split, with a sparse confusion matrix and without the model."""

    confusion_indices: Array
    confusion_weights: FloatArray
    test: FoldMetrics
    training: FoldMetrics
    leaf_count: int
    feature_cost: float
    test_row_count: int
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class _RowPredictions:
    """For regression, `probabilities` has one column: 1 if the target is in the predicted range, else 0."""

    rows: IntArray
    decisions: Array
    probabilities: Array


@dataclass(frozen=True)
class ProvisionalScore:
    """The primary metric over the folds that have finished."""

    measure: Metric
    value: float
    finished_fold_count: int
    fold_count: int


def create_scorer(
    dataset: Dataset, matrix: CostMatrix | None, with_auc: bool = False, measure: Metric | None = None
) -> Scorer[Any]:
    scorer_type = RegressionScorer if dataset.schema.is_regression else ClassificationScorer
    return scorer_type(dataset, matrix, with_auc, measure)


class CrossValidator:
    """The splits, scorers and baseline shared by all settings that are evaluated on one task.

    `measure` overrides the primary metric.
    """

    def __init__(
        self, task: Task, matrix: CostMatrix | None, plan: ValidationPlan, measure: Metric | None = None
    ) -> None:
        self.task, self._plan = task, plan
        self.splits: SplitSequence = make_splits(
            replace(task, progress=task.progress.without_reporting()), plan
        )
        self.scorer = create_scorer(
            self.splits.test_dataset,
            matrix,
            _can_score_auc(self.splits),
            measure or (Metric.AUC if task.goal == RANK else None),
        )
        if measure and measure is not self.scorer.measure:
            if task.is_regression:
                reject_class_options([f"metric {measure}"], task.dataset.schema.target)
            if measure.is_regression:
                raise WorkbenchError(f"The metric {measure} needs a numeric target.")
            if measure is Metric.ACCURACY:
                raise WorkbenchError("The metric accuracy needs a matrix whose decisions are the classes.")
            raise WorkbenchError(
                "AUC needs a target with two classes, and test folds that contain both."
                if measure is Metric.AUC
                else f"The metric {measure} needs a {measure} matrix."
            )
        self.training_scorer = replace(self.scorer, dataset=task.dataset)

    def find_baseline_decision(self, split: TrainTestSplit) -> float:
        """Return the mean target of the split's training rows, or the best class for the whole task."""
        if self.task.is_regression:
            return self.training_scorer.find_baseline_decision(split.task)
        return self._baseline_class

    @cached_property
    def _baseline_class(self) -> float:
        # Chosen once: chosen per fold, it would always miss under leave-one-out on balanced classes.
        return self.training_scorer.find_baseline_decision(self.task)

    def predict_baseline(self) -> Array:
        """Return the baseline's decision for each row of the test data set, in the first repeat."""
        if not self.task.is_regression:
            return np.full(self.splits.test_dataset.n_rows, self._baseline_class)
        predictions = np.full(self.splits.test_dataset.n_rows, np.nan)
        for fold in range(self.splits.n_folds):
            split = self.splits[fold]
            predictions[split.test_rows] = self.find_baseline_decision(split)
        return predictions

    @cached_property
    def baseline_metrics(self) -> FoldMetrics:
        return concatenate_metrics(
            [self.score_baseline(self.splits[index]) for index in range(len(self.splits))]
        )

    @property
    def baseline(self) -> Baseline:
        return self._create_baseline(self.baseline_metrics if self.task.is_regression else None)

    def _create_baseline(self, metrics: FoldMetrics | None) -> Baseline:
        if isinstance(metrics, RegressionMetrics):
            return metrics.baseline
        return self.scorer.compute_baseline(self.splits.test_rows, self._baseline_class)

    def fit_model(self, task: Task, settings: Settings | None = None) -> Model:
        task.progress.raise_if_cancelled()
        return fit_model(replace(task, settings=settings or task.settings)).model

    def evaluate_split(
        self, split: TrainTestSplit, settings: Settings | None = None
    ) -> tuple[FoldResult, Prediction]:
        model, test_dataset = self.fit_model(split.task, settings), self.splits.test_dataset
        notes = (
            check_test_cells(
                model, self.task.dataset, test_dataset, split.test_rows, self._plan.allow_empty_columns
            )
            if self._plan.test
            else ()
        )
        prediction = model.predict(test_dataset.features, split.test_rows)
        confusion = self.scorer.compute_confusion(split.test_rows, prediction.decisions).ravel()
        confusion_indices = np.flatnonzero(confusion)
        fold_result = FoldResult(
            confusion_indices,
            confusion[confusion_indices],
            self.scorer.score_prediction(split.test_rows, prediction, split.partitions),
            score_training_rows(model, split.task, self.training_scorer),
            model.n_leaves,
            compute_feature_cost(model, test_dataset, split.test_rows, self.task.column_costs),
            len(split.test_rows),
            notes,
        )
        return fold_result, prediction

    def score_baseline(self, split: TrainTestSplit) -> FoldMetrics:
        metrics: FoldMetrics = self.scorer.score_decisions(
            split.test_rows, self.find_baseline_decision(split), split.partitions
        )
        return metrics

    def summarize(self, fold_results: list[FoldResult], baseline: FoldMetrics) -> Evaluation:
        """Aggregate `fold_results` into an Evaluation without per-row predictions."""
        scorer, splits = self.scorer, self.splits
        test, training = (
            concatenate_metrics([result.test for result in fold_results]),
            concatenate_metrics([result.training for result in fold_results]),
        )
        weight = np.array([result.test.weight.sum() for result in fold_results])
        fold_scores = test.fold_scores
        if len(splits) == 1:
            # The metrics are per partition, so only their pooled score is reported.
            fold_scores = {name: np.array([getattr(test.score, name)]) for name in fold_scores}
        fold_scores |= {f"training_{name}": values for name, values in training.fold_scores.items()}
        leaves = np.array([result.leaf_count for result in fold_results], float)
        confusion = np.zeros_like(scorer.cost_matrix)
        for result in fold_results:
            confusion.flat[result.confusion_indices] += result.confusion_weights
        feature_cost = float(np.average([result.feature_cost for result in fold_results], weights=weight))
        schema = self.task.dataset.schema
        is_class_chosen = not schema.is_regression and (
            self.task.goal == RANK or bool(self.task.settings["positive_class"])
        )
        return Evaluation(
            splits.method,
            scorer.measure,
            splits.test_dataset.schema.classes,
            scorer.cost_matrix,
            scorer.compute_estimates(test, splits.sampling),
            self._create_baseline(baseline),
            scorer.estimate_gain(test, baseline, splits.sampling),
            confusion / len(splits.splitters),
            float(leaves.mean()),
            training=training.score,
            folds=PerFoldScores(
                weight=np.array([result.test_row_count for result in fold_results], float),
                leaves=leaves,
                **fold_scores,
            ),
            feature_cost=feature_cost if self.task.column_costs.any() else None,
            scheme=splits.scheme,
            notes=(
                *splits.notes,
                *fold_results[0].notes,
                *_describe_test_rows(splits.test_dataset, splits.test_rows),
            ),
            metrics=scorer.metrics,
            target=schema.target,
            positive_class=schema.classes[self.task.positive_class] if is_class_chosen else None,
            named_decisions=scorer.matrix.decisions if scorer.matrix else (),
        )


def _can_score_auc(splits: SplitSequence) -> bool:
    """Return whether there are two classes, and at least half of the first ten test folds contain both."""
    if splits.test_dataset.n_classes != 2 or splits.task.dataset.n_classes != 2:
        return False
    fold_labels = [
        splits.test_dataset.labels[splits[index].test_rows] for index in range(min(len(splits), 10))
    ]
    return 2 * sum(bool(np.ptp(labels)) for labels in fold_labels) >= len(fold_labels)


def evaluate_task(task: Task, matrix: CostMatrix | None, plan: ValidationPlan) -> Evaluation:
    """Estimate the out-of-sample performance of `task.settings` under `plan`."""
    validator = CrossValidator(task, matrix, plan)
    splits, test_dataset = validator.splits, validator.splits.test_dataset
    lookup = LookupBaseline(task.dataset, test_dataset)

    def evaluate_fold(
        split_index: int,
    ) -> tuple[FoldResult, FoldMetrics, FoldMetrics, _RowPredictions | None]:
        split = splits[split_index]
        fold_result, prediction = validator.evaluate_split(split)
        row_predictions = (
            _create_row_predictions(test_dataset, split.test_rows, prediction)
            if split_index < splits.n_folds
            else None
        )
        lookup_decisions = lookup.predict(
            split.task, split.test_rows, validator.find_baseline_decision(split)
        )
        return (
            fold_result,
            validator.score_baseline(split),
            validator.scorer.score_decisions(split.test_rows, lookup_decisions),
            row_predictions,
        )

    def compute_provisional_score() -> ProvisionalScore:
        score, measure = (
            concatenate_metrics([each[0].test for each in results]).score,
            validator.scorer.measure,
        )
        return ProvisionalScore(measure, score.get_metric(measure), len(results), len(splits))

    task.progress.report(0, "Testing")
    results = []
    for result in map_parallel(evaluate_fold, range(len(splits))):
        results.append(result)
        task.progress.offer_provisional_result(compute_provisional_score)
        task.progress.report(len(results) / len(splits), f"Testing, fold {len(results):,} of {len(splits):,}")
    fold_results, baselines, lookup_metrics, fold_predictions = map(list, zip(*results, strict=True))
    evaluation = validator.summarize(fold_results, concatenate_metrics(baselines))

    leaks = find_leaking_columns(task, range(len(task.dataset.features))) if may_have_leak(evaluation) else ()
    evaluation = _with_row_predictions(
        replace(evaluation, lookup_baseline=concatenate_metrics(lookup_metrics).score, leaking_columns=leaks),
        validator.scorer,
        fold_predictions[: splits.n_folds],
    )
    if test_dataset.times is not None:
        merged = _merge_row_predictions(fold_predictions[: splits.n_folds])
        periods = compute_period_scores(
            validator.scorer,
            merged.rows,
            merged.decisions,
            merged.probabilities,
            validator.predict_baseline(),
        )
        evaluation = replace(evaluation, periods=periods)
    if evaluation.test.auc is None and test_dataset.n_classes == len(evaluation.probability_curves) == 2:
        assert isinstance(validator.scorer, ClassificationScorer)
        # Too few folds have both classes, as under leave-one-out, so their rows are pooled.
        pooled_auc = np.array([evaluation.probability_curves[1].auc])
        auc = validator.scorer.estimate_auc(pooled_auc, np.ones(1), splits.sampling)
        return replace(evaluation, test=replace(evaluation.test, auc=auc))
    return evaluation


def evaluate_model(
    model: Model,
    dataset: Dataset,
    rows: IntArray | None,
    matrix: CostMatrix | None,
    column_costs: FloatArray | None = None,
    ranked_class: int | None = None,
) -> Evaluation:
    """Evaluate a fitted `model` on `rows` (all if None). The classes of `dataset` must start with the
    model's. With a `ranked_class`, the primary metric is AUC.
    """
    rows = dataset.get_usable_rows() if rows is None else rows
    if len(rows) == 0:
        raise WorkbenchError(f'There are no rows with a value of "{dataset.schema.target}" to test on.')
    with_auc = dataset.n_classes == len(model.schema.classes) == 2 and bool(np.ptp(dataset.labels[rows]))
    scorer, parts = (
        create_scorer(dataset, matrix, with_auc, None if ranked_class is None else Metric.AUC),
        partition_rows(dataset, rows),
    )
    sampling = SamplingDesign(0.0, compute_effective_sample_size(dataset, rows))
    prediction = model.predict(dataset.features, rows)
    test = scorer.score_prediction(rows, prediction, parts)
    confusion = scorer.compute_confusion(rows, prediction.decisions)
    decision = (
        scorer.find_best_decision(rows, dataset.weights[rows])
        if isinstance(scorer, ClassificationScorer)
        else compute_target_mean(model.objective, model.statistics)
    )
    nonzero_costs = column_costs if column_costs is not None and column_costs.any() else None
    evaluation = Evaluation(
        f"a test on {format_count(len(rows), 'row')}",
        scorer.measure,
        dataset.schema.classes,
        scorer.cost_matrix,
        scorer.compute_estimates(test, sampling),
        scorer.compute_baseline(rows, decision),
        scorer.estimate_gain(test, scorer.score_decisions(rows, decision, parts), sampling),
        confusion,
        model.n_leaves,
        feature_cost=None
        if nonzero_costs is None
        else compute_feature_cost(model, dataset, rows, nonzero_costs),
        notes=_describe_test_rows(dataset, rows),
        metrics=scorer.metrics,
        target=model.schema.target,
        positive_class=None if ranked_class is None else model.schema.classes[ranked_class],
        named_decisions=matrix.decisions if matrix else (),
    )
    return _with_row_predictions(evaluation, scorer, [_create_row_predictions(dataset, rows, prediction)])


def find_confusion_rows(
    evaluation: Evaluation, test_dataset: Dataset, actual: int, predicted: int
) -> IntArray:
    """Return the table rows in confusion matrix cell (`actual`, `predicted`) for the first repeat."""
    if evaluation.decisions is None or evaluation.decisions.shape != test_dataset.labels.shape:
        raise WorkbenchError("The rows behind this result are not in the experiment. Run it again.")
    is_in_cell = (test_dataset.labels == actual) & (evaluation.decisions == predicted)
    return np.unique(test_dataset.table_rows[is_in_cell])


def _describe_test_rows(dataset: Dataset, rows: IntArray) -> tuple[str, ...]:
    notes = list(describe_missing_amounts(dataset))
    if dataset.has_sampling_weights:
        notes.append(
            f"Results are weighted, so the {len(rows):,} test rows are as precise as "
            f"{compute_effective_sample_size(dataset, rows):,.0f} unweighted ones."
            + " The confusion matrix shows weight, scaled to a mean of 1 per row."
            * (not dataset.schema.is_regression)
        )
    if dataset.schema.is_regression and not np.ptp(dataset.targets[rows]):
        notes.append(
            f'"{dataset.schema.target}" is the same in every test row, so R² is undefined and shown as 0.'
        )
    return tuple(notes)


def _create_row_predictions(dataset: Dataset, rows: IntArray, prediction: Prediction) -> _RowPredictions:
    if dataset.schema.is_regression:
        targets = dataset.targets[rows]
        lows, highs = (prediction.probabilities[:, column] for column in (RANGE_LOW, RANGE_HIGH))
        is_in_range = np.where(np.isnan(lows), np.nan, (lows <= targets) & (targets <= highs))
        return _RowPredictions(rows, prediction.decisions, is_in_range[:, None].astype(np.float32))
    n_classes = prediction.probabilities.shape[1]
    ranked = prediction.probabilities[:, : n_classes if n_classes <= MAX_RANKED_CLASSES else 0]
    return _RowPredictions(rows, prediction.decisions, ranked.astype(np.float32))


def _merge_row_predictions(parts: list[_RowPredictions]) -> _RowPredictions:
    columns = zip(*((part.rows, part.decisions, part.probabilities) for part in parts), strict=True)
    return _RowPredictions(*map(np.concatenate, columns))


def _with_row_predictions(
    evaluation: Evaluation, scorer: Scorer[Any], parts: list[_RowPredictions]
) -> Evaluation:
    """Add predictions and residuals, or decisions and probability curves, which use 1-3 bytes per row."""
    merged, test_dataset = _merge_row_predictions(parts), scorer.dataset
    if evaluation.is_regression:
        predictions = np.full(test_dataset.n_rows, np.nan)
        predictions[merged.rows] = merged.decisions
        coverage = float(np.average(merged.probabilities[:, 0], weights=test_dataset.weights[merged.rows]))
        residuals = summarize_residuals(
            test_dataset, merged.rows, merged.decisions, None if np.isnan(coverage) else coverage
        )
        return replace(evaluation, predictions=predictions, residuals=residuals)
    decisions = np.full(
        test_dataset.n_rows, NOT_TESTED, np.int8 if len(evaluation.decision_names) <= 128 else np.int16
    )
    decisions[merged.rows] = merged.decisions
    if test_dataset.payoffs is not None:
        payoffs = test_dataset.payoffs[merged.rows, merged.decisions]
        cell_totals = scorer.compute_confusion(merged.rows, merged.decisions, payoffs)
        evaluation = replace(evaluation, cell_totals=cell_totals)
    levels = None
    if merged.probabilities.shape[1] == test_dataset.n_classes == 2:
        levels = np.zeros(test_dataset.n_rows, np.int16)
        levels[merged.rows] = np.round(merged.probabilities[:, 1] * np.iinfo(np.int16).max)
    return replace(
        evaluation,
        decisions=decisions,
        probability_levels=levels,
        probability_curves=compute_probability_curves(
            test_dataset, merged.rows, merged.probabilities, [len(part.rows) for part in parts]
        ),
    )
