"""`workbench evaluate`: estimate a method's performance on held-out rows."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import click

from workbench.cli.experiment_options import ExperimentOptions, with_experiment_options
from workbench.cli.learning_options import describe_inactive_options
from workbench.cli.output import json_option, print_json, print_notes, print_table, print_text, show_progress
from workbench.cli.paths import OUTPUT_PATH, check_suffix
from workbench.cli.validation_options import (
    ValidationOptions,
    serialize_evaluation,
    serialize_metrics,
    with_validation_options,
)
from workbench.evaluation.evaluate import evaluate_task
from workbench.evaluation.group_results import GroupResult, evaluate_by_group
from workbench.evaluation.importance import Importance, compute_importance
from workbench.evaluation.results import Evaluation, Metric
from workbench.figures.charts.chart import IMAGE_SUFFIXES, save_chart
from workbench.figures.charts.results import create_score_chart
from workbench.text import result_tables, summaries
from workbench.text.group_results import build_group_table, summarize_groups
from workbench.text.residual_summaries import describe_range_coverage

# A wider confusion matrix would not fit a terminal.
_MAX_CONFUSION_CLASSES = 30


@click.command()
@with_experiment_options
@with_validation_options
@click.option("--by", "by_column", metavar="COLUMN", help="Also give the results for each of its values.")
@click.option("--importance", "with_importance", is_flag=True, help="Also rank the columns by importance.")
@click.option(
    "--image", type=OUTPUT_PATH, help="Draw the result and its baselines to a .png, .svg or .pdf file."
)
@json_option
def command(
    experiment_options: ExperimentOptions,
    validation_options: ValidationOptions,
    by_column: str | None,
    with_importance: bool,
    image: Path | None,
    as_json: bool,
) -> None:
    """Test a method on rows that it did not learn from, beside the best decision without a tree."""
    check_suffix(image, IMAGE_SUFFIXES)
    with show_progress() as progress:
        inputs = validation_options.prepare_inputs(experiment_options, progress)
        if by_column is not None:
            inputs.table.get_column(by_column)  # Refuses an unknown name before the evaluation.
        evaluation = evaluate_task(inputs.task, inputs.matrix, inputs.plan)
        groups = (
            ()
            if by_column is None
            else evaluate_by_group(
                inputs.task, inputs.matrix, inputs.plan, evaluation, inputs.table, by_column
            )
        )
        importances = compute_importance(inputs.task, inputs.matrix, inputs.plan) if with_importance else None
        if image:
            save_chart(create_score_chart(evaluation), image)
    leaks = importances.leaks if importances else evaluation.leaking_columns
    leakage_warning = summaries.format_leakage_warning(leaks)
    notes = [
        *inputs.notes,
        *evaluation.notes,
        *describe_inactive_options(inputs.task.settings),
        *filter(None, [leakage_warning]),
    ]
    if not as_json:
        print_notes(notes)
        print_text(f"{inputs.task.settings.summarize()}, by {evaluation.method}, with 95 % intervals\n")
        _print_evaluation(evaluation, importances)
        if by_column is not None:
            print_text()
            print_table(*build_group_table(evaluation, by_column, groups).format_cells())
            print_text(summarize_groups(evaluation, by_column, groups))
        return
    content = serialize_evaluation(evaluation) | {
        "settings": inputs.task.settings.to_dict(evaluation.is_regression)
    }
    if evaluation.folds:
        content["folds"] = [
            {
                column_name.lower().replace(" ", "_").replace("²", "2"): value
                for column_name, value in record.items()
            }
            for record in result_tables.build_fold_table(evaluation, evaluation.folds).to_records()
        ]
    if importances:
        content["importance"] = [asdict(column) for column in importances.columns]
    if by_column is not None:
        serialized_groups = [_serialize_group(group, evaluation.decision_metric) for group in groups]
        content["by"] = {"column": by_column, "groups": serialized_groups}
    content["leaks"] = leaks
    print_json(content | {"verdict": summaries.summarize_evaluation(evaluation), "notes": notes})


def _serialize_group(group: GroupResult, metric: Metric) -> dict[str, Any]:
    content = {
        "value": group.value,
        "rows": group.row_count,
        **serialize_metrics(group.test, metric),
        "baseline": serialize_metrics(replace(group.baseline, decision=None), metric),
    }
    if group.bias:
        return content | {"target_mean": group.target_mean, "bias": asdict(group.bias)}
    return content | {"decisions": {name: asdict(rate) for name, rate in group.decision_rates.items()}}


def _print_evaluation(evaluation: Evaluation, importances: Importance | None) -> None:
    print_table(*result_tables.build_score_table(evaluation).format_cells())
    if not evaluation.is_regression and len(evaluation.classes) <= _MAX_CONFUSION_CLASSES:
        print_text()
        print_table(*result_tables.build_confusion_table(evaluation).format_cells())
    print_text()
    for sentence in (
        summaries.summarize_evaluation(evaluation),
        summaries.describe_total(evaluation),
        describe_range_coverage(evaluation),
        summaries.describe_overfitting(evaluation),
        summaries.describe_tree_size(evaluation),
    ):
        if sentence:
            print_text(sentence)
    if importances:
        print_text()
        if importances.columns:
            print_table(*result_tables.build_importance_table(importances).format_cells())
        print_text(summaries.summarize_importance(importances))
