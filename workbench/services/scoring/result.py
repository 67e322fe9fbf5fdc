"""The result of scoring a file."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from workbench.base.arrays import Array
from workbench.evaluation.drift import Drift
from workbench.evaluation.leaf_outcomes import LeafOutcome
from workbench.evaluation.results import Evaluation, Metric
from workbench.model.decision import Prediction
from workbench.model.formatting import format_percentage, format_target_value
from workbench.model.rules import Model
from workbench.objective.regression import RANGE_COVERAGE, RANGE_HIGH, RANGE_LOW
from workbench.table.parsing.messages import format_integer_count, quote_text
from workbench.text.summaries import format_baseline, format_estimate, format_primary_estimate

_MAX_SUMMARY_CLASSES = 6


class PredictionTotals:
    """Sums over the scored rows, accumulated batch by batch."""

    def __init__(self, model: Model) -> None:
        self.model, self.row_count = model, 0
        self._decision_counts = np.zeros(len(model.decision_names), np.int64)
        self._prediction_sum, self._labelled_count, self._covered_count = 0.0, 0, 0

    def add_predictions(self, prediction: Prediction, targets: Array | None) -> None:
        self.row_count += len(prediction.decisions)
        if not self.model.schema.is_regression:
            self._decision_counts += np.bincount(prediction.decisions, minlength=len(self._decision_counts))
            return
        self._prediction_sum += float(prediction.decisions.sum())
        if targets is not None:
            low, high = prediction.probabilities[:, [RANGE_LOW, RANGE_HIGH]].T
            self._labelled_count += int(np.isfinite(targets).sum())
            self._covered_count += int(((low <= targets) & (targets <= high)).sum())

    @property
    def decision_counts(self) -> dict[str, int]:
        return dict(zip(self.model.decision_names, self._decision_counts.tolist(), strict=True))

    @property
    def mean_prediction(self) -> float:
        return self._prediction_sum / self.row_count

    @property
    def range_coverage(self) -> float | None:
        """The fraction of the rows with a numeric target whose range contains it; None without such rows."""
        return self._covered_count / self._labelled_count if self._labelled_count else None


@dataclass(frozen=True)
class ScoringResult:
    """`missing` and `unseen_counts` count cells by split column.

    `preview_columns` has the start of each output column as text, and `float_columns` marks those that hold
    floats. The last `added_column_count` columns are the new ones. `drift` is None for a version 1 copy
    without
    rows, and `leaf_outcomes` is empty without a target column.
    """

    totals: PredictionTotals
    missing: dict[str, int]
    unseen_counts: dict[str, int]
    evaluation: Evaluation | None
    notes: tuple[str, ...]
    column_names: list[str]
    preview_columns: list[list[str | None]]
    added_column_count: int
    float_columns: list[bool]
    drift: Drift | None
    leaf_outcomes: tuple[LeafOutcome, ...]

    @property
    def n_rows(self) -> int:
        return self.totals.row_count

    def format_summary(self, output_path: Path) -> str:
        model = self.totals.model
        prefix = f"Scored {format_integer_count(self.n_rows, 'row')} into {output_path.name}"
        if model.schema.is_regression:
            mean = format_target_value(model, self.totals.mean_prediction)
            text = f"{prefix}: the mean prediction is {mean}."
            if (coverage := self.totals.range_coverage) is None:
                return text
            return (
                f"{text} The {format_percentage(RANGE_COVERAGE)} range holds "
                f"{format_percentage(coverage)} of the actual values."
            )
        ranked_counts = sorted(
            ((count, name) for name, count in self.totals.decision_counts.items() if count), reverse=True
        )
        counts = ", ".join(
            f"{count:,} {quote_text(name)}" for count, name in ranked_counts[:_MAX_SUMMARY_CLASSES]
        )
        terminator = ", …" if len(ranked_counts) > _MAX_SUMMARY_CLASSES else "."
        return f"{prefix}: {counts}{terminator}"

    def format_metrics(self) -> str:
        """Format the metrics, or return "" if the table had no target column."""
        if self.evaluation is None:
            return ""
        text = f"{format_primary_estimate(self.evaluation)} ({format_baseline(self.evaluation)})"
        if (
            self.evaluation.measure is Metric.ACCURACY
            or Metric.ACCURACY not in self.evaluation.scored_metrics
        ):
            return text
        return f"{text}, accuracy {format_estimate(self.evaluation.accuracy, Metric.ACCURACY)}"
