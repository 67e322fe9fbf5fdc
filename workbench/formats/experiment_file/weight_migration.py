"""Gives the weight column of a version 1 experiment the role that matches how it was used.

Version 1 had one role for counts and sampling weights. The meaning depended on the column's values after the
recipe, so this step runs on the decoded experiment, unlike those in migrations.py.
"""

from dataclasses import replace

import numpy as np

from workbench.base.arrays import IntArray
from workbench.base.errors import WorkbenchError
from workbench.evaluation.holdout_dataset import encode_test_table
from workbench.experiment.experiment import Experiment, Run
from workbench.experiment.preparation import prepare_dataset, try_recipe
from workbench.experiment.run_config import RunConfig
from workbench.model.sample_sizes import ModelType, with_sample_sizes
from workbench.model.tree import Tree
from workbench.table.column import Role
from workbench.table.dataset import Dataset
from workbench.table.source import Source

# Version 1's Auto took whole weights as counts below this row count, or if the least was 1.
_V1_SMALL_TABLE_ROW_COUNT = 50


def migrate_weights(experiment: Experiment) -> Experiment:
    source, comparison = experiment.source, experiment.comparison
    if not experiment.has_rows:
        return experiment
    if comparison and (conditions := comparison.conditions):
        recipe = _migrate_config(source, replace(experiment.config, recipe=conditions.recipe)).recipe
        comparison = replace(comparison, conditions=replace(conditions, recipe=recipe))
    return replace(
        experiment,
        config=_migrate_config(source, experiment.config),
        runs=tuple(_migrate_run(source, run) for run in experiment.runs),
        comparison=comparison,
    )


def _migrate_config(source: Source, config: RunConfig) -> RunConfig:
    """Return `config` with Role.COUNT on its weight column if version 1 used that as valid counts."""
    prepared = try_recipe(source, config.recipe)
    weight_columns = prepared.table.get_columns_by_role(Role.WEIGHT)
    if prepared.dataset is None or not weight_columns:
        return config
    values = weight_columns[0].values[prepared.dataset.table_rows]
    if config.settings["pruning"] == "auto" and len(values) >= _V1_SMALL_TABLE_ROW_COUNT and values.min() > 1:
        return config
    count_config = replace(config, recipe=config.recipe.with_role(weight_columns[0].name, Role.COUNT))
    try:
        _prepare_datasets(source, count_config)
    except WorkbenchError:
        # The values are fractional, or their sum is above the limit.
        return config
    return count_config


def _migrate_run(source: Source, run: Run) -> Run:
    """Add real row counts to the models of `run`, or convert its row indices to those of repeated rows."""
    config, result, evaluation = _migrate_config(source, run.config), run.fit_result, run.evaluation
    if config is run.config:
        table, dataset = prepare_dataset(source, config.recipe)
        if not table.get_columns_by_role(Role.WEIGHT):
            return run
        unpruned_tree = _migrate_model(result.unpruned_tree, dataset, result.rows)
        is_unpruned = result.model is result.unpruned_tree
        model = unpruned_tree if is_unpruned else _migrate_model(result.model, dataset, result.rows)
        return replace(
            run,
            fit_result=replace(result, model=model, unpruned_tree=unpruned_tree),
            edited_tree=run.edited_tree and _migrate_model(run.edited_tree, dataset, result.rows),
        )
    old_datasets, new_datasets = _prepare_datasets(source, run.config), _prepare_datasets(source, config)
    old_rows, old_test_rows = (
        np.searchsorted(old.table_rows, new.table_rows)
        for old, new in zip(old_datasets, new_datasets, strict=True)
    )
    if evaluation and evaluation.decisions is not None:
        evaluation = replace(evaluation, decisions=evaluation.decisions[old_test_rows])
    rows = np.flatnonzero(np.isin(old_rows, result.rows)).astype(np.int32)
    return replace(run, config=config, fit_result=replace(result, rows=rows), evaluation=evaluation)


def _migrate_model(model: ModelType, dataset: Dataset, rows: IntArray) -> ModelType:
    """Rescale the statistics of `model` to the sampling weights of `dataset`, and add its real row counts."""
    saved_weight = model.total_weights[0] if isinstance(model, Tree) else model.total_weights.sum()
    scale = float(dataset.weights[rows].sum() / saved_weight) if saved_weight else 1.0
    if not np.isclose(scale, 1):
        model = replace(model, statistics=model.statistics * scale)
    return with_sample_sizes(model, dataset, rows)


def _prepare_datasets(source: Source, config: RunConfig) -> tuple[Dataset, Dataset]:
    """Return the training and test data sets, which are the same object without a test table."""
    dataset = prepare_dataset(source, config.recipe)[1]
    test = config.validation_plan.apply_recipe(config.recipe, source.table).test
    return dataset, encode_test_table(test, dataset.schema) if test else dataset
