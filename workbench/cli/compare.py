"""`workbench compare`: rank learning methods on the same folds."""

from dataclasses import asdict
from pathlib import Path

import click

from workbench.base.errors import WorkbenchError
from workbench.base.options import Option, OptionValue
from workbench.cli.experiment_options import ExperimentOptions, with_experiment_options
from workbench.cli.learning_options import NO_LIMIT
from workbench.cli.output import json_option, print_json, print_notes, print_table, print_text, show_progress
from workbench.cli.paths import OUTPUT_PATH, check_suffix
from workbench.cli.validation_options import (
    ValidationOptions,
    metric_option,
    serialize_evaluation,
    with_validation_options,
)
from workbench.evaluation.comparison import compare_settings, get_default_choices
from workbench.evaluation.results import Metric
from workbench.figures.charts.chart import IMAGE_SUFFIXES, save_chart
from workbench.figures.charts.comparison import create_interval_chart
from workbench.learning.options import get_all_options
from workbench.text import result_tables, summaries

_VARY_HELP = (
    "An option whose choices are all tried, such as criterion, pruning or missing; or an option and values, "
    "such as min-leaf=1,5,20. Repeat it to try every combination. By default, pruning."
)


@click.command()
@with_experiment_options
@with_validation_options
@click.option("--vary", multiple=True, default=["pruning"], metavar="OPTION[=VALUES]", help=_VARY_HELP)
@click.option("--image", type=OUTPUT_PATH, help="Draw the intervals to this .png, .svg or .pdf file.")
@metric_option
@json_option
def command(
    experiment_options: ExperimentOptions,
    validation_options: ValidationOptions,
    vary: tuple[str, ...],
    image: Path | None,
    measure: Metric | None,
    as_json: bool,
) -> None:
    """Try several methods on the same folds, and rank them."""
    check_suffix(image, IMAGE_SUFFIXES)
    choices = dict(map(_parse_vary_option, vary))
    with show_progress() as progress:
        inputs = validation_options.prepare_inputs(experiment_options, progress)
        if inputs.task.is_regression:
            choices = dict(_parse_vary_option(entry, is_regression=True) for entry in vary)
        comparison = compare_settings(inputs.task, inputs.matrix, inputs.plan, choices, measure)
        if image:
            save_chart(create_interval_chart(comparison), image)
    best = comparison.runs[0].evaluation
    notes = (*inputs.notes, *best.notes, *comparison.notes, *comparison.problems)
    summary = (
        f"{summaries.summarize_comparison(comparison)} {summaries.format_selection_bias_warning(comparison)}"
    ).strip()
    if as_json:
        runs = [
            {"name": run.name, "settings": run.settings.to_dict(best.is_regression)}
            | serialize_evaluation(run.evaluation)
            | {
                "shortfall": asdict(run.difference_from_best),
                "tied": run.is_tied,
                "suggested": run is comparison.suggested,
            }
            for run in comparison.runs
        ]
        print_json({"runs": runs, "verdict": summary, "notes": notes})
        return
    print_notes(notes)
    print_text(f"Variants of {inputs.task.settings.summarize()}, by {best.method}, with 95 % intervals\n")
    table = result_tables.build_comparison_table(comparison)
    print_table(*table.format_cells(), align=table.alignment)
    print_text(f"\nWith no tree, {summaries.format_baseline(best)}.\n{summary}")


def _parse_vary_option(entry: str, is_regression: bool = False) -> tuple[str, list[OptionValue]]:
    name, _, value_list = entry.partition("=")
    option = get_all_options().get(name.strip().lower().replace("-", "_"))
    if option is None:
        raise WorkbenchError(f'--vary takes an option such as criterion, pruning or missing, not "{name}".')
    values = (
        [_parse_option_value(option, text.strip().lower()) for text in value_list.split(",")]
        if value_list
        else get_default_choices(option.key, is_regression)
    )
    if not values:
        raise WorkbenchError(f"Name the values to try, as in --vary {name}=1,5,20.")
    return option.key, list(dict.fromkeys(values))


def _parse_option_value(option: Option, text: str) -> OptionValue:
    if option.type is bool:
        return option.validate({"true": True, "on": True, "false": False, "off": False}.get(text, text))
    if option.default is None and text == NO_LIMIT:
        return None
    try:
        value = option.type(text)
    except ValueError:
        value = text
    return option.validate(value)
