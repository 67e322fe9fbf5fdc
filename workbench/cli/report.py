"""`workbench report`: write a saved experiment as an HTML or PDF report."""

from dataclasses import replace
from pathlib import Path

import click

from workbench.cli.experiment_options import load_saved_experiment
from workbench.cli.output import print_text, show_progress
from workbench.cli.paths import INPUT_PATH, OUTPUT_PATH, check_suffix
from workbench.experiment.missing_results import compute_missing_results
from workbench.services.report import REPORT_SUFFIXES, write_report


@click.command()
@click.argument("path", metavar="X.workbench", type=INPUT_PATH)
@click.argument("output", metavar="OUT", type=OUTPUT_PATH)
@click.option("--author", metavar="NAME", help="Who wrote it, in place of the saved name.")
@click.option("--contact", metavar="TEXT", help="How to reach the author, in place of the saved contact.")
@click.option("--notes", "text", metavar="TEXT", help="The analyst's notes, in place of the saved ones.")
@click.option("--as-saved", is_flag=True, help="Do not work out the results that the file lacks.")
def command(path: Path, output: Path, as_saved: bool, **notes: str | None) -> None:
    """Write the current run of a saved experiment as a report. OUT ends in .html or .pdf."""
    check_suffix(output, REPORT_SUFFIXES)
    with show_progress() as progress:
        experiment = load_saved_experiment(path)
        overrides = {name: value for name, value in notes.items() if value is not None}
        experiment = replace(experiment, notes=replace(experiment.notes, **overrides))
        if experiment.run and not as_saved:
            results = compute_missing_results(experiment, progress.create_subrange(0, 0.9))
            experiment = experiment.with_run_changed(experiment.run.number, **results)
        write_report(experiment, output, progress.create_subrange(0.9, 1))
    print_text(f"Wrote {output}")
