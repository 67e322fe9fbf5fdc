"""`workbench refresh`: replace an experiment's table, and compare the old tree with a new one."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import click

from workbench.base.errors import WorkbenchError
from workbench.base.location import Location
from workbench.cli.experiment_options import load_saved_experiment
from workbench.cli.import_options import with_import_options
from workbench.cli.output import json_option, print_json, print_notes, print_text, show_progress
from workbench.cli.paths import INPUT_PATH, OUTPUT_PATH, TABLE_LOCATION, check_suffix, is_table_path
from workbench.evaluation.refresh_comparison import RefreshResult
from workbench.experiment.refresh import refresh_experiment
from workbench.experiment.run_comparison import count_prediction_changes, have_same_decisions
from workbench.formats import EXPERIMENT_SUFFIX
from workbench.formats.experiment_file import save_experiment
from workbench.formats.readers.replacement import read_replacement_table
from workbench.table.source import ImportOptions
from workbench.text.change_summaries import (
    list_refresh_notes,
    summarize_prediction_changes,
    summarize_refresh,
)


@click.command()
@click.argument("model", metavar="X.workbench", type=INPUT_PATH)
@click.argument("location", metavar="TABLE", type=TABLE_LOCATION)
@click.option("-o", "--output", type=OUTPUT_PATH, required=True, help="The .workbench file to write.")
@click.option(
    "--select",
    type=click.Choice(["new", "old", "recommended"]),
    default="new",
    help="The tree that the written experiment scores and exports with. By default, the new one.",
)
@with_import_options
@json_option
def command(
    model: Path, location: Location, output: Path, select: str, import_options: ImportOptions, as_json: bool
) -> None:
    """Replace the table with TABLE, keep the runs, learn again, and say whether the new tree is better."""
    check_suffix(output, (EXPERIMENT_SUFFIX,))
    if not is_table_path(location):
        raise WorkbenchError(f'TABLE must be a table, not the experiment or sample "{location}".')
    with show_progress() as progress:
        experiment = load_saved_experiment(model)
        if (old_run := experiment.run) is None:
            raise WorkbenchError("The experiment has no model yet. Run it first.")
        source = read_replacement_table(
            location,
            experiment.source,
            experiment.config.recipe,
            import_options,
            progress.create_subrange(0, 0.2),
        )
        experiment = refresh_experiment(experiment, source, progress.create_subrange(0.2, 0.9))
        new_run = experiment.run
        assert new_run and new_run.refresh
        result, changes = new_run.refresh, None
        if have_same_decisions(old_run.model, new_run.model):
            changes = count_prediction_changes(experiment, old_run, new_run)
        if select == "old" or (select == "recommended" and result.recommendation != "replace"):
            experiment = replace(experiment, current_run_number=old_run.number)
        save_experiment(experiment, output, progress=progress.create_subrange(0.9, 1))
    notes = [*source.table.notes, *list_refresh_notes(result)]
    if as_json:
        run_numbers = {
            "old_run": old_run.number,
            "new_run": new_run.number,
            "selected_run": experiment.current_run_number,
        }
        row_counts = {"rows": source.table.n_rows, "changed_rows": changes and changes.changed_count}
        print_json(_serialize_result(result) | run_numbers | row_counts | {"notes": notes})
        return
    print_notes(notes)
    print_text(summarize_refresh(result))
    if changes:
        print_text(summarize_prediction_changes(changes, new_run.model))
    selected = "new" if experiment.current_run_number == new_run.number else "old"
    print_text(
        f"{output.name} has the old tree as run {old_run.number} and the new one as run {new_run.number}, "
        f"and scores with the {selected} one."
    )


def _serialize_result(result: RefreshResult) -> dict[str, Any]:
    scores = result.scores
    return {
        "recommendation": result.recommendation,
        "summary": summarize_refresh(result),
        "metric": scores and scores.measure.value,
        **{name: scores and asdict(getattr(scores, name)) for name in ("old", "new", "gain")},
        "compared_rows": scores.row_count if scores else 0,
        "shifted": result.shifted_columns,
    }
