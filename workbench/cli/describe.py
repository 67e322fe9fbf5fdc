"""`workbench describe`: print how a table was read."""

from typing import Any

import click
import numpy as np

from workbench.base.location import Location
from workbench.base.progress import Progress
from workbench.cli.import_options import with_import_options
from workbench.cli.option_groups import derive_option
from workbench.cli.output import json_option, print_json, print_table, print_text, show_progress
from workbench.cli.paths import TABLE_LOCATION, is_table_path
from workbench.formats.readers import read_table
from workbench.table.column import Column, ColumnType, is_missing
from workbench.table.parsing.messages import format_integer_count, format_list
from workbench.table.recipe.recipe import Recipe
from workbench.table.source import ImportOptions, Source
from workbench.table.type_conversion import format_values

_MAX_CATEGORIES = 100


@click.command()
@click.argument("path", metavar="TABLE", type=TABLE_LOCATION)
@click.option("--target", metavar="COLUMN", help="The column to predict; by default the last.")
@derive_option
@with_import_options
@json_option
def command(
    path: Location, target: str | None, derive: tuple[str, ...], import_options: ImportOptions, as_json: bool
) -> None:
    """Say how a table was read: its rows, each column's type and role, and what was assumed."""
    with show_progress() as progress:
        source, recipe = _open_source(path, import_options, progress)
        recipe = recipe.with_formulas(derive)
        table = (recipe.with_target(target) if target else recipe).apply(source.table)
        summaries = [_summarize_column(column) for column in table.columns]
    labels = {recipe.get_final_name(name): label for name, label in source.column_labels.items()}
    for summary in summaries:
        if summary["name"] in labels:
            summary["label"] = labels[summary["name"]]
    if as_json:
        print_json({"rows": table.n_rows, "columns": summaries, "notes": table.notes})
        return
    print_text(
        f"{source.name}: {format_integer_count(table.n_rows, 'row')}, "
        f"{format_integer_count(len(summaries), 'column')}\n"
    )
    lines = [
        [
            summary["name"],
            summary["type"],
            summary["role"],
            f"{summary['missing']:,}",
            f"{summary['distinct']:,}",
            _format_values(column, summary),
            *[summary.get("label", "")] * bool(labels),
        ]
        for column, summary in zip(table.columns, summaries, strict=True)
    ]
    titles = ["column", "type", "role", "missing", "distinct", "values", *["label"] * bool(labels)]
    print_table(titles, lines, "<<<>><<"[: len(titles)])
    if table.notes:
        print_text("\n" + "\n".join(table.notes))


def _open_source(path: Location, options: ImportOptions, progress: Progress) -> tuple[Source, Recipe]:
    if is_table_path(path):
        return read_table(path, options, progress), Recipe()
    # Experiments import the compiler, which a plain table need not wait for.
    from workbench.cli.experiment_options import open_experiment

    experiment = open_experiment(path, options, progress)
    return experiment.source, experiment.config.recipe


def _summarize_column(column: Column) -> dict[str, Any]:
    known = column.values[~is_missing(column.values)]
    schema = column.schema
    distinct = np.flatnonzero(np.bincount(known)) if schema.is_nominal else np.unique(known)
    summary = {"name": schema.name, "type": schema.column_type, "role": column.role}
    counts = {"missing": len(column.values) - len(known), "distinct": len(distinct)}
    if schema.is_nominal:
        return summary | counts | {"values": [schema.categories[code] for code in distinct[:_MAX_CATEGORIES]]}
    extremes = distinct[[0, -1]] if len(known) else distinct
    if schema.column_type is ColumnType.DATE:
        return (
            summary
            | counts
            | dict(zip(("first", "last"), format_values(extremes, ColumnType.DATE), strict=False))
        )
    with np.errstate(invalid="ignore", over="ignore"):
        mean = float(known.mean()) if len(known) else None
    return summary | counts | {"mean": mean} | dict(zip(("min", "max"), extremes.tolist(), strict=False))


def _format_values(column: Column, summary: dict[str, Any]) -> str:
    if column.schema.is_nominal:
        return format_list(summary["values"][:4]) + (", …" if summary["distinct"] > 4 else "")
    if "min" in summary:
        return f"{summary['min']:.12g} to {summary['max']:.12g}, mean {summary['mean']:.6g}"
    return f"{summary['first']} to {summary['last']}" if "first" in summary else ""
