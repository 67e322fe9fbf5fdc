"""`workbench export`: write a saved model as rules, code or a drawing."""

from pathlib import Path

import click

from workbench.cli.experiment_options import load_saved_experiment
from workbench.cli.output import print_notes
from workbench.cli.paths import INPUT_PATH, OUTPUT_PATH, check_suffix
from workbench.formats.exports import DIALECT_LABELS, DRAWING_SUFFIXES, EXPORT_SUFFIXES, export_model
from workbench.model.rules import RuleList


@click.command()
@click.argument("experiment_file", type=INPUT_PATH, metavar="X.workbench")
@click.argument("out", type=OUTPUT_PATH, metavar="OUT")
@click.option(
    "--dialect",
    type=click.Choice(list(DIALECT_LABELS), case_sensitive=False),
    default="sqlite",
    show_default=True,
    help="The database that a .sql file is for.",
)
@click.option(
    "--with-probabilities",
    is_flag=True,
    help="SQL also returns the leaf, and the class probabilities or a predicted number's range.",
)
def command(experiment_file: Path, out: Path, dialect: str, with_probabilities: bool) -> None:
    """Write a saved model in the format that OUT's ending names.

    Rules: .txt .csv .xlsx .json. Code that predicts: .sql .py .pmml.
    Drawings: .png .svg .pdf .dot .graphml.
    """
    check_suffix(out, EXPORT_SUFFIXES)
    experiment = load_saved_experiment(experiment_file)
    export_model(experiment, out, dialect, with_probabilities)
    if (
        experiment.run
        and isinstance(experiment.run.model, RuleList)
        and out.suffix.lower() in DRAWING_SUFFIXES
    ):
        print_notes(["The drawing shows the tree that the rules were made from."])
