"""`workbench predict`: apply a saved model to a table."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import click

from workbench.base.location import Location
from workbench.cli.experiment_options import load_saved_experiment
from workbench.cli.import_options import with_import_options
from workbench.cli.output import json_option, print_json, print_notes, print_table, print_text, show_progress
from workbench.cli.paths import INPUT_PATH, OUTPUT_PATH, TABLE_LOCATION, check_suffix
from workbench.formats.writers import OUTPUT_SUFFIXES
from workbench.services.scoring.result import ScoringResult
from workbench.services.scoring.scorer import score_file
from workbench.table.source import ImportOptions
from workbench.text.drift_summaries import build_leaf_outcome_table
from workbench.text.summaries import summarize_evaluation


@click.command()
@click.argument("model", metavar="X.workbench", type=INPUT_PATH)
@click.argument("path", metavar="TABLE", type=TABLE_LOCATION)
@click.option(
    "-o", "--output", type=OUTPUT_PATH, required=True, help="The .csv, .tsv, .xlsx or .parquet to write."
)
@click.option("--allow-empty-columns", is_flag=True, help="Score even if a split column has no values.")
@click.option(
    "--top", type=float, metavar="SHARE", help="Flag the best segments, up to about this share of rows."
)
@click.option(
    "--by-leaf", is_flag=True, help="If TABLE has the target: expected against actual in each leaf."
)
@with_import_options
@json_option
def command(
    model: Path,
    path: Location,
    output: Path,
    allow_empty_columns: bool,
    top: float | None,
    by_leaf: bool,
    import_options: ImportOptions,
    as_json: bool,
) -> None:
    """Write every row of TABLE with its prediction, probabilities or range, rule and leaf."""
    check_suffix(output, OUTPUT_SUFFIXES)
    with show_progress() as progress:
        experiment = load_saved_experiment(model)
        if top is not None:
            experiment = replace(experiment, segment_budget=top)
        result = score_file(experiment, path, output, import_options, progress, allow_empty_columns)
    if as_json:
        print_json(_serialize_result(result))
        return
    print_notes(result.notes)
    print_text(result.format_summary(output))
    if result.evaluation:
        print_text(f"{result.format_metrics()}\n{summarize_evaluation(result.evaluation)}")
    if by_leaf and result.leaf_outcomes:
        table = build_leaf_outcome_table(result.totals.model, result.leaf_outcomes, with_rules=False)
        print_text()
        print_table(*table.format_cells(), table.alignment)
    elif by_leaf:
        print_notes(["There are no results by leaf, because the table has no values of the target."])


def _serialize_result(result: ScoringResult) -> dict[str, Any]:
    totals, is_regression = result.totals, result.totals.model.schema.is_regression
    content: dict[str, Any] = {
        "rows": result.n_rows,
        **(
            {"mean_prediction": totals.mean_prediction}
            if is_regression
            else {"decisions": totals.decision_counts}
        ),
        "missing": result.missing,
        "unseen": result.unseen_counts,
        "drift": result.drift.psi if result.drift else {},
        "shifted": result.drift.shifted_columns if result.drift else [],
        "leaf_drift": result.drift.leaves.psi if result.drift else None,
        "notes": result.notes,
    }
    if result.leaf_outcomes:
        content["leaves"] = [
            {"leaf": outcome.leaf, "rows": outcome.row_count, "class": outcome.class_name}
            | {"expected": outcome.expected, "actual": asdict(outcome.actual)}
            for outcome in result.leaf_outcomes
        ]
    if evaluation := result.evaluation:
        metrics = evaluation.scored_metrics
        content |= {metric.value: asdict(evaluation.test.get_metric(metric)) for metric in metrics}
        content["baseline"] = {metric.value: evaluation.baseline.get_metric(metric) for metric in metrics}
        if evaluation.has_row_costs:
            content |= {"total": asdict(evaluation.total), "baseline_total": evaluation.baseline_total}
    if totals.range_coverage is not None:
        content["range_coverage"] = totals.range_coverage
    if evaluation and not is_regression:
        content["confusion"] = {
            actual: dict(zip(evaluation.decision_names, row, strict=True))
            for actual, row in zip(evaluation.classes, evaluation.confusion.tolist(), strict=True)
        }
    return content
