"""Detaching runs from a table that is being replaced."""

from dataclasses import replace

import numpy as np

from workbench.base.progress import Progress
from workbench.experiment.experiment import Experiment, Run, RunArchive
from workbench.experiment.input_checks import compute_missing_rates, compute_training_profile
from workbench.experiment.preparation import try_recipe
from workbench.experiment.validation_choice import choose_validation
from workbench.table.column import Column, Table
from workbench.table.row_matching import RowDigests, compute_row_digests
from workbench.table.source import Source


def replace_table(experiment: Experiment, source: Source, progress: Progress) -> Experiment:
    """Return `experiment` on `source`. Each run keeps its models and results, and gets an archive."""
    old_source = experiment.source
    archived_source = _remove_rows(old_source, [run for run in experiment.runs if not run.archive])
    digests_by_key: list[tuple[object, RowDigests | None]] = []
    runs = []
    for index, run in enumerate(experiment.runs):
        progress.report(index / len(experiment.runs), "Keeping the runs")
        if not run.archive:
            key = (run.config.recipe, run.config.validation_plan)
            if not any(known_key == key for known_key, _ in digests_by_key):
                digests_by_key.append((key, _hash_training_rows(run, old_source, source)))
            digests = next(digests for known_key, digests in digests_by_key if known_key == key)
            run = replace(
                run,
                archive=RunArchive(archived_source, digests),
                missing_rates=compute_missing_rates(run, old_source),
                profile=compute_training_profile(run, old_source),
            )
        runs.append(run)
    # Without conditions, a comparison is shown as outdated.
    comparison = experiment.comparison and replace(experiment.comparison, conditions=None)
    return replace(experiment, source=source, runs=tuple(runs), comparison=comparison)


def _remove_rows(source: Source, runs: list[Run]) -> Source:
    """Return `source` without rows. Only the columns that `runs` read keep their categories."""
    used_names = {
        name
        for run in runs
        for name in run.config.recipe.list_source_names(
            [run.model.schema.target, *(schema.name for schema in run.model.schema.inputs)]
        )
    }
    columns = tuple(
        Column(
            column.schema if column.name in used_names else replace(column.schema, categories=()),
            np.empty(0),
            column.role,
        )
        for column in source.table.columns
    )
    return replace(source, table=Table(columns, source.table.notes))


def _hash_training_rows(run: Run, source: Source, new_source: Source) -> RowDigests | None:
    """Return the digests of the labelled rows of `run`, over the columns that `new_source` has too.

    Held-out rows are included, because their results have guided the choice of the run.
    """
    recipe, schema = run.config.recipe, run.model.schema
    dataset = try_recipe(source, recipe).dataset
    if dataset is None:
        return None
    new_names = {column.name for column in new_source.table.columns}
    table = recipe.replay(source.table, schema.is_regression)
    names = [
        column.name for column in table.columns if new_names >= {*recipe.list_source_names([column.name])}
    ]
    dependence = choose_validation(source, recipe, run.config.validation_plan, dataset).dependence
    return compute_row_digests(
        table,
        recipe.find_kept_rows(source.table)[np.unique(dataset.table_rows)],
        names,
        [column.name for column in schema.inputs if column.name in names],
        dependence.group_name if dependence.group_name in names else None,
    )
