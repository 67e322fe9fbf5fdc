"""The paired comparison of a fitted model with a method's held-out predictions on a later table."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from workbench.base.arrays import Array, BoolArray, IntArray
from workbench.evaluation.evaluate import create_scorer
from workbench.evaluation.metrics import FoldMetrics, concatenate_metrics
from workbench.evaluation.results import Estimate, Evaluation, Metric
from workbench.evaluation.splits import SplitSequence, create_sampling_design, partition_rows
from workbench.model.decision import Prediction
from workbench.model.rules import Model
from workbench.objective.cost_matrix import CostMatrix

MIN_TEST_ROW_COUNT = 10
# With fewer folds, the variance is estimated from partitions of each fold.
_MIN_FOLD_COUNT = 5


@dataclass(frozen=True)
class PairedScores:
    """Both models' `measure` on the same `row_count` rows. `gain` is positive if the new one is better."""

    measure: Metric
    old: Estimate
    new: Estimate
    gain: Estimate
    row_count: int


@dataclass(frozen=True)
class RefreshResult:
    """The comparison of a run with the run `old_run_number`, whose table it replaced.

    `scores` is None if too few rows are new, or if the runs have different targets or decisions, which
    `is_comparable` says. `shifted_columns` are the old tree's split columns whose
    shift is large in the new rows.
    """

    old_run_number: int
    scores: PairedScores | None
    notes: tuple[str, ...] = ()
    shifted_columns: tuple[str, ...] = ()
    is_comparable: bool = True

    @property
    def recommendation(self) -> Literal["keep", "replace"] | None:
        """The old tree is replaced only if the new one is significantly better."""
        return None if self.scores is None else "replace" if self.scores.gain.low > 0 else "keep"


def compare_on_unseen_rows(
    old_model: Model,
    old_prediction: Prediction,
    is_unseen: BoolArray,
    evaluation: Evaluation,
    splits: SplitSequence,
    matrix: CostMatrix | None,
) -> PairedScores | None:
    """Compare `old_prediction` with the held-out predictions in `evaluation`, which `splits` produced.

    `old_prediction` and `is_unseen` have an entry for each row of the test data set. Return None if too few
    of the unseen rows are tested.
    """
    folds = [rows[is_unseen[rows]] for rows in (splits[fold].test_rows for fold in range(splits.n_folds))]
    folds = [rows for rows in folds if len(rows)]
    if sum(map(len, folds)) < MIN_TEST_ROW_COUNT:
        return None
    dataset, test_rows = splits.test_dataset, np.concatenate(folds)
    old_decisions: Array = old_prediction.decisions
    new_decisions = evaluation.predictions if dataset.schema.is_regression else evaluation.decisions
    assert new_decisions is not None
    old_classes = old_model.schema.classes
    if old_model.decides_classes:
        # The old model can decide a class that no longer occurs.
        classes = tuple(dict.fromkeys((*dataset.schema.classes, *old_classes)))
        old_decisions = np.array([classes.index(name) for name in old_classes])[old_decisions]
        dataset = replace(dataset, schema=replace(dataset.schema, classes=classes))
    with_auc = (
        evaluation.measure is Metric.AUC
        and set(old_classes) == set(dataset.schema.classes)
        and dataset.n_classes == 2
        and any(np.ptp(dataset.labels[rows]) for rows in folds)
    )
    scorer = replace(create_scorer(dataset, matrix, with_auc, evaluation.measure), scored_rows=test_rows)
    partitions = [partition_rows(dataset, rows) if len(folds) < _MIN_FOLD_COUNT else None for rows in folds]

    def score_folds(decisions: Array, scores: Array | None) -> FoldMetrics:
        def rank_rows(rows: IntArray) -> Array | None:
            return None if scores is None else np.unique(scores[rows], return_inverse=True)[1]

        metrics: list[FoldMetrics] = [
            scorer.score_decisions(rows, decisions[rows], parts, rank_rows(rows))
            for rows, parts in zip(folds, partitions, strict=True)
        ]
        return concatenate_metrics(metrics)

    old_scores = (
        old_prediction.probabilities[:, old_classes.index(dataset.schema.classes[1])] if with_auc else None
    )
    old = score_folds(old_decisions, old_scores)
    new = score_folds(new_decisions, evaluation.probability_levels if with_auc else None)
    # The correction for shared training rows scales with the test rows of one fold or partition.
    sampling = create_sampling_design(dataset, test_rows, splits.n_folds)
    size_ratio = (len(test_rows) / len(new.weight)) / (len(splits.test_rows) / splits.n_folds)
    sampling = replace(sampling, test_train_ratio=sampling.test_train_ratio * size_ratio)
    return PairedScores(
        scorer.measure,
        scorer.compute_estimates(old, replace(sampling, test_train_ratio=0.0)).get_metric(scorer.measure),
        scorer.compute_estimates(new, sampling).get_metric(scorer.measure),
        scorer.estimate_paired_difference(new, old, sampling),
        len(test_rows),
    )
