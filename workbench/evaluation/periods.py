"""Held-out results and the target by period, for a data set that is validated in time order."""

from typing import Any

import numpy as np

from workbench.base.arrays import Array, IntArray
from workbench.evaluation.metrics import Scorer
from workbench.evaluation.results import PeriodScores
from workbench.model.formatting import format_value
from workbench.table.column import ColumnType
from workbench.table.row_dependence import assign_periods, depends_on_time, rank_times

# Five periods of initial training rows, and then about one for each of ten folds.
_PERIOD_COUNT = 15


def compute_period_scores(
    scorer: Scorer[Any], rows: IntArray, decisions: Array, probabilities: Array, baseline_decisions: Array
) -> PeriodScores | None:
    """Score the predictions for the tested `rows` by period. Return None if the data set has no times."""
    dataset, time_schema = scorer.dataset, scorer.dataset.dependence.time_schema
    if dataset.times is None or time_schema is None or np.isnan(dataset.times[rows]).any():
        return None
    dated_rows = np.flatnonzero(~np.isnan(dataset.times))
    ranks, periods = rank_times(dataset.times[dated_rows]), np.zeros(dataset.n_rows, np.int32)
    periods[dated_rows] = assign_periods(ranks, _PERIOD_COUNT)
    period_count = int(periods.max()) + 1
    starts = np.full(period_count, np.inf)
    np.minimum.at(starts, periods[dated_rows], dataset.times[dated_rows])
    if time_schema.column_type is ColumnType.DATE and len(set(days := starts // 86_400)) == period_count > 1:
        starts = days * 86_400
    class_weights = np.zeros((period_count, dataset.n_classes))
    np.add.at(class_weights, (periods[dated_rows], dataset.labels[dated_rows]), dataset.weights[dated_rows])

    metric, scores = scorer.measure, np.full((2, period_count), np.nan)
    for period in np.unique(periods[rows]):
        mask = periods[rows] == period
        ranks_by_probability = (
            np.unique(probabilities[mask, 1], return_inverse=True)[1] if scorer.with_auc else None
        )
        metrics = scorer.score_decisions(rows[mask], decisions[mask], ranks=ranks_by_probability)
        scores[0, period] = metrics.get_metric(metric)[0]
        scores[1, period] = scorer.compute_baseline(rows[mask], baseline_decisions[rows[mask]]).get_metric(
            metric
        )
    target_means = None
    if dataset.schema.is_regression:
        weighted_targets = (dataset.weights * dataset.targets)[dated_rows]
        target_means = np.bincount(periods[dated_rows], weighted_targets) / class_weights[:, 0]
    return PeriodScores(
        tuple(format_value(time_schema, start) for start in starts),
        np.bincount(periods[dated_rows]).astype(np.float64),
        class_weights / class_weights.sum(axis=1, keepdims=True),
        metric,
        scores[0],
        scores[1],
        depends_on_time(ranks, dataset.strata[dated_rows]),
        target_means,
    )
