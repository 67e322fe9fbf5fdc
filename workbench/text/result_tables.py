"""Results as small tables, the same for the window, the command line and CSV files."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from workbench.evaluation.comparison import Comparison, format_option_value
from workbench.evaluation.complexity_curve import ComplexityCurve
from workbench.evaluation.importance import Importance
from workbench.evaluation.learning_curve import LearningCurve
from workbench.evaluation.results import Estimate, Evaluation, Metric, PerFoldScores
from workbench.learning.options import get_all_options
from workbench.model.formatting import format_percentage, format_weight
from workbench.text import summaries

ResultCell = str | float | Estimate


@dataclass(frozen=True)
class ResultColumn:
    """A column of a ResultTable. Numbers are formatted lazily because tables can be long. NaN is blank."""

    header: str
    cells: Sequence[ResultCell]
    formatter: Callable[[float], str] = format_weight
    measure: Metric | None = None
    format_detail: Callable[[int], str] | None = None  # Takes a row, and returns the text after its number.
    help: str = ""

    @property
    def name(self) -> str:
        """The heading on one line."""
        return self.header.replace("\n", " ")

    def format_cell(self, row: int, detail_separator: str = " ") -> str:
        cell = self.cells[row]
        if isinstance(cell, Estimate):
            assert self.measure
            return summaries.format_estimate(cell, self.measure)
        if isinstance(cell, str):
            return cell
        if math.isnan(cell):
            return ""
        return self.formatter(cell) + (
            detail_separator + self.format_detail(row) if self.format_detail else ""
        )

    def get_value(self, row: int) -> Any:
        cell = self.cells[row]
        return cell.mean if isinstance(cell, Estimate) else cell


@dataclass(frozen=True)
class ResultTable:
    columns: Sequence[ResultColumn]

    def __len__(self) -> int:
        return len(self.columns[0].cells)

    @property
    def alignment(self) -> str:
        return "".join("<" if isinstance(column.cells[0], str) else ">" for column in self.columns)

    def format_cells(self) -> tuple[list[str], list[list[str]]]:
        """Return the headers and the formatted rows."""
        rows = [[column.format_cell(row) for column in self.columns] for row in range(len(self))]
        return [column.name for column in self.columns], rows

    def to_records(self) -> list[dict[str, Any]]:
        return [{column.name: column.get_value(row) for column in self.columns} for row in range(len(self))]


def build_score_table(evaluation: Evaluation) -> ResultTable:
    baseline_label = (
        f"No tree: {summaries.format_baseline_name(evaluation.baseline, evaluation.decision_metric)}"
    )
    named = {
        "Tree, on training rows": evaluation.training,
        baseline_label: evaluation.baseline,
        "Rote learning": evaluation.lookup_baseline,
    }
    scores = {name: score for name, score in named.items() if score}
    metric_columns = [
        create_metric_column(
            measure.label,
            [
                evaluation.test.get_metric(measure),
                *(named_score.get_metric(measure) for named_score in scores.values()),
            ],
            measure,
            evaluation.test.get_metric(measure),
        )
        for measure in evaluation.reported_metrics
    ]
    return ResultTable([ResultColumn("", ["Tree, on new rows", *scores]), *metric_columns])


def build_confusion_table(evaluation: Evaluation) -> ResultTable:
    """Actual classes in rows, as in the cost grid."""
    columns = [ResultColumn("Actual", evaluation.classes)] + [
        ResultColumn(f"{format_decision_verb(evaluation)}\n{name}", counts)
        for name, counts in zip(evaluation.decision_names, evaluation.confusion.T.tolist(), strict=True)
    ]
    if not evaluation.named_decisions:
        percent = partial(summaries.format_metric, measure=Metric.ACCURACY)
        columns.append(ResultColumn("Recall", evaluation.recall.tolist(), percent))
        columns.append(ResultColumn("Precision", evaluation.precision.tolist(), percent))
    return ResultTable(columns)


def format_decision_verb(evaluation: Evaluation) -> str:
    return "Decided" if evaluation.named_decisions else "Predicted"


def build_fold_table(evaluation: Evaluation, folds: PerFoldScores) -> ResultTable:
    columns = [
        ResultColumn("Fold", range(1, len(folds.weight) + 1)),
        ResultColumn("Test rows", folds.weight.tolist()),
    ]
    for measure in evaluation.reported_metrics:
        test, training = folds.get_metric(measure), folds.get_training_metric(measure)
        header = measure.noun[0].upper() + measure.noun[1:]
        overall = evaluation.test.get_metric(measure)
        columns.append(create_metric_column(header, test.tolist(), measure, overall))
        columns.append(create_metric_column(f"Training {measure.noun}", training.tolist(), measure, overall))
    return ResultTable([*columns, ResultColumn("Leaves", folds.leaves.tolist())])


def build_curve_table(curve: LearningCurve | ComplexityCurve) -> ResultTable:
    points = curve.points
    columns = [
        ResultColumn("Rows", [point.rows for point in points]),
        ResultColumn("Leaves", [point.leaves for point in points]),
    ]
    for metric in curve.reported_metrics:
        overall = points[-1].test.get_metric(metric)
        columns.append(
            create_metric_column(
                metric.label, [point.test.get_metric(metric) for point in points], metric, overall
            )
        )
        columns.append(
            create_metric_column(
                f"Training {metric.noun}",
                [point.training.get_metric(metric).mean for point in points],
                metric,
                overall,
            )
        )
    return ResultTable(columns)


def build_comparison_table(comparison: Comparison) -> ResultTable:
    runs = comparison.runs
    best = runs[0].evaluation
    columns = [
        ResultColumn(
            get_all_options()[key].label, [format_option_value(key, run.settings[key]) for run in runs]
        )
        for key in comparison.varied_options
    ] or [ResultColumn("Method", [run.name for run in runs])]
    for measure in best.reported_metrics:
        estimates = [run.evaluation.test.get_metric(measure) for run in runs]
        columns.append(create_metric_column(measure.label, estimates, measure, estimates[0]))
    columns.append(ResultColumn("Leaves", [run.evaluation.leaves for run in runs]))
    if best.feature_cost is not None:
        costs = [run.evaluation.feature_cost or 0.0 for run in runs]
        columns.append(
            ResultColumn("Measuring cost", costs, partial(summaries.format_metric, measure=Metric.COST))
        )
    return ResultTable(
        [
            *columns,
            ResultColumn("Status", [summaries.format_comparison_status(comparison, run) for run in runs]),
        ]
    )


def build_importance_table(importance: Importance) -> ResultTable:
    columns = importance.columns
    depth_columns = [
        ResultColumn(
            f"{name} split", [column.depth_fractions[depth] for column in columns], format_percentage
        )
        for depth, name in enumerate(("First", "Second", "Third"))
    ]
    header = f"{'RMSE added' if importance.measure is Metric.RMSE else 'Lost'} when shuffled"
    loss_column = ResultColumn(header, [column.loss for column in columns], measure=importance.measure)
    return ResultTable(
        [ResultColumn("Column", [column.name for column in columns]), loss_column, *depth_columns]
    )


def create_metric_column(
    header: str, cells: Sequence[ResultCell], measure: Metric, reference: Estimate
) -> ResultColumn:
    return ResultColumn(
        header, cells, partial(summaries.format_metric, measure=measure, scale=reference.margin), measure
    )
