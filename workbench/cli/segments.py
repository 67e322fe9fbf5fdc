"""`workbench segments`: list a tree's leaves by rate, and select those that fit a budget."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import click

from workbench.base.progress import Progress
from workbench.cli.experiment_options import ExperimentOptions, with_experiment_options
from workbench.cli.learning_options import describe_inactive_options
from workbench.cli.output import json_option, print_json, print_notes, print_table, print_text, show_progress
from workbench.cli.paths import OUTPUT_PATH, check_suffix
from workbench.cli.validation_options import ValidationOptions, with_validation_options
from workbench.evaluation.segments import SegmentTable
from workbench.experiment.experiment import Experiment, Run
from workbench.experiment.pipeline import iter_run_stages
from workbench.experiment.preparation import ResolvedConfig, prepare_dataset, resolve_config
from workbench.experiment.segments import compute_segment_table
from workbench.formats.exports import DIALECT_LABELS
from workbench.formats.exports.segments import SELECTION_SUFFIXES, export_selection
from workbench.model.segments import check_budget, count_selected_segments, find_segment_names
from workbench.text import segment_tables, summaries

_MAX_CATEGORIES = 8


@click.command()
@with_experiment_options
@with_validation_options
@click.option(
    "--top",
    type=float,
    metavar="SHARE",
    help="Select the best segments, up to about this share of rows, such as 0.1.",
)
@click.option("--total", metavar="COLUMN", help="Also sum this numeric column in each segment.")
@click.option(
    "-o",
    "--output",
    type=OUTPUT_PATH,
    help="Write the selected rows (.csv, .tsv, .xlsx, .parquet) or a query for them (.sql).",
)
@click.option(
    "--dialect",
    type=click.Choice(list(DIALECT_LABELS), case_sensitive=False),
    default="sqlite",
    show_default=True,
    help="The database that a .sql file is for.",
)
@json_option
def command(
    experiment_options: ExperimentOptions,
    validation_options: ValidationOptions,
    top: float | None,
    total: str | None,
    output: Path | None,
    dialect: str,
    as_json: bool,
) -> None:
    """List the leaves by the rate of the positive class or by their mean, with lift and cumulative gain."""
    check_budget(top)
    check_suffix(output, SELECTION_SUFFIXES)
    with show_progress() as progress:
        experiment = experiment_options.build_experiment(progress.create_subrange(0, 0.1))
        plan = validation_options.build_plan(experiment, progress.create_subrange(0.1, 0.15))
        experiment = replace(
            experiment.with_config(validation_plan=plan), segment_budget=top or experiment.segment_budget
        )
        if output and experiment.segment_budget is None:
            raise click.UsageError("--output needs --top.")
        table, dataset = prepare_dataset(experiment.source, experiment.config.recipe)
        resolved = resolve_config(experiment.source, experiment.config, dataset)
        run = _get_evaluated_run(experiment, resolved, progress.create_subrange(0.15, 1))
        segments = compute_segment_table(run, experiment.source, resolved.task.dataset, total)
        if output:
            export_selection(experiment.with_run(run), output, dialect)

    budget, evaluation = experiment.segment_budget, run.model_evaluation
    names = find_segment_names(run.model, run.named_segments)
    notes = [*table.notes, *dataset.notes, *describe_inactive_options(run.config.settings)]
    if evaluation:
        notes += filter(
            None, [*evaluation.notes, summaries.format_leakage_warning(evaluation.leaking_columns)]
        )
    sentences = [
        segment_tables.summarize_selection(segments, budget) if budget else "",
        summaries.summarize_evaluation(evaluation) if evaluation else "",
    ]
    if as_json:
        schema = run.model.schema
        content: dict[str, Any] = {
            "segments": segment_tables.build_segment_records(segments, names, budget),
            "positive_class": None if schema.is_regression else schema.classes[segments.positive_class],
            "base_rate": segments.base_rate,
            "figures": segments.basis,
        }
        if evaluation and evaluation.test.auc:
            content["auc"] = asdict(evaluation.test.auc)
        print_json(content | {"verdict": " ".join(filter(None, sentences)), "notes": notes})
        return
    print_notes(notes)
    _print_segments(segments, names, budget)
    print_text("\n".join(["", segment_tables.describe_sample(segments), *filter(None, sentences)]))


def _get_evaluated_run(experiment: Experiment, resolved: ResolvedConfig, progress: Progress) -> Run:
    """Return the saved run that matches the configuration, with its edits and names, or else a new run."""
    saved_run = experiment.select_matching_run().run
    if saved_run and (saved_run.archive or saved_run.config != experiment.config):
        saved_run = None
    if saved_run and (saved_run.evaluation or saved_run.edited_tree):
        return saved_run
    # Only classes have a cross-validated gain curve.
    with_evaluation = not resolved.task.is_regression
    *_, run = iter_run_stages(resolved, experiment.next_run_number, progress, with_evaluation, saved_run)
    return run


def _print_segments(segments: SegmentTable, names: dict[int, str], budget: float | None) -> None:
    columns = segment_tables.build_segment_columns(segments)
    selected_count = count_selected_segments(segments.model, segments.leaf_indices, budget)
    rows = []
    rules = segment_tables.format_segment_rules(segments, _MAX_CATEGORIES)
    for index, (leaf_index, rule) in enumerate(zip(segments.leaf_indices.tolist(), rules, strict=True)):
        rows.append(
            [
                "* " * (index < selected_count) + str(segments.model.leaf_numbers[leaf_index]),
                *(column.format_cell(index) for column in columns),
                f"{names[leaf_index]}: {rule}" if leaf_index in names else rule,
            ]
        )
    print_table(
        ["Leaf", *(column.name for column in columns), "Segment"], rows, ">" * (len(columns) + 1) + "<"
    )
