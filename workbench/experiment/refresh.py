"""Refreshing an experiment: replace its table, learn again, and compare the new tree with the old one."""

from dataclasses import replace

import numpy as np

from workbench.base.arrays import BoolArray, IntArray
from workbench.base.errors import WorkbenchError
from workbench.base.progress import Progress
from workbench.evaluation.drift import DriftMonitor
from workbench.evaluation.evaluate import evaluate_task
from workbench.evaluation.refresh_comparison import (
    MIN_TEST_ROW_COUNT,
    PairedScores,
    RefreshResult,
    compare_on_unseen_rows,
)
from workbench.evaluation.splits import make_splits
from workbench.evaluation.validation_plan import ValidationMethod, ValidationPlan
from workbench.experiment.archiving import replace_table
from workbench.experiment.experiment import Experiment, Run
from workbench.experiment.input_checks import compute_missing_rates
from workbench.experiment.pipeline import execute_run
from workbench.experiment.preparation import ResolvedConfig, resolve_config
from workbench.experiment.run_comparison import encode_features, have_same_decisions
from workbench.experiment.run_config import RunConfig
from workbench.model.decision import Prediction
from workbench.model.rules import get_used_columns
from workbench.table.cell_counts import CellCounts
from workbench.table.column import Role, Table, TaskType
from workbench.table.parsing.messages import format_integer_count, format_list, quote_text
from workbench.table.recipe.recipe import Recipe
from workbench.table.recipe.steps import DeriveColumn
from workbench.table.row_matching import find_training_groups, find_training_rows
from workbench.table.source import Source

# The comparison is restricted to new groups only if they hold this fraction of the new rows.
_MIN_NEW_GROUP_FRACTION = 0.2


def refresh_experiment(
    experiment: Experiment, source: Source, progress: Progress, run_number: int | None = None
) -> Experiment:
    """Return `experiment` on `source`, which has the column names and types of its table.

    If there is a current run, the configuration is run again, and the new run has the `refresh` result. Its
    `run_number` is by default the next. Raise WorkbenchError if `source` does not suit the experiment.
    """
    config = _adapt_to_absent_columns(experiment, source)
    if experiment.run is None:
        config.recipe.apply(source.table)
        return replace(replace_table(experiment, source, progress), config=config)
    try:
        resolved, notes = _resolve_for_new_table(
            source, _keep_regression_task(experiment.run, source, config)
        )
        _check_old_run(experiment.run, experiment.get_run_source(experiment.run), resolved)
        resolved, goal_notes = _keep_automatic_goal(experiment.run, resolved)
        refreshed = replace_table(experiment, source, progress.create_subrange(0, 0.1))
        new_run = execute_run(
            resolved,
            run_number or experiment.next_run_number,
            progress.create_subrange(0.1, 0.9),
            with_evaluation=True,
        )
    except WorkbenchError as error:
        raise WorkbenchError(f"{quote_text(source.name)} cannot replace the table. {error}") from None
    assert refreshed.run
    result = _compare_runs(refreshed.run, new_run, resolved, progress.create_subrange(0.9, 1))
    new_run = replace(new_run, refresh=replace(result, notes=(*result.notes, *notes, *goal_notes)))
    return replace(refreshed, config=resolved.config).with_run(new_run)


def _adapt_to_absent_columns(experiment: Experiment, source: Source) -> RunConfig:
    """Return the configuration without the columns that `source` lacks, which must not be required."""
    config, run = experiment.config, experiment.run
    names = {column.name for column in source.table.columns}
    required_names = []
    if run:
        schema = run.model.schema
        tested_names = [schema.inputs[column].name for column in get_used_columns(run.model)]
        required_names = run.config.recipe.list_source_names([schema.target, *tested_names])
    old_table = experiment.source.table
    empty_table = Table(tuple(replace(column, values=column.values[:0]) for column in old_table.columns))
    required_names += config.recipe.list_source_names(
        column.name
        for column in config.recipe.replay(empty_table).columns
        if column.role not in (Role.INPUT, Role.IGNORED)
    )
    if absent_names := [name for name in dict.fromkeys(required_names) if name not in names]:
        noun = "column" if len(absent_names) == 1 else "columns"
        raise WorkbenchError(
            f"{quote_text(source.name)} cannot replace the table. "
            f"It lacks the {noun} {format_list(absent_names)}."
        )
    for name in (column.name for column in old_table.columns if column.name not in names):
        final_name = config.recipe.get_final_name(name)
        try:
            # The column's steps are removed as those of a derived column are.
            recipe = Recipe((DeriveColumn(name, "0"), *config.recipe.steps)).without_step(0)
        except WorkbenchError as error:
            raise WorkbenchError(
                f"{quote_text(source.name)} lacks the column {quote_text(name)}. {error}"
            ) from None
        costs = {key: cost for key, cost in config.column_costs.items() if key != final_name}
        config = replace(config, recipe=recipe, column_costs=costs)
    return config


def _keep_regression_task(run: Run, source: Source, config: RunConfig) -> RunConfig:
    """Set the task explicitly if the numeric target of `run` has so few values in `source` as to
    be classes.
    """
    schema, recipe = run.model.schema, config.recipe
    if not schema.is_regression or recipe.task:
        return config
    targets = recipe.apply(source.table).get_columns_by_role(Role.TARGET)
    if [(column.name, column.schema.is_nominal) for column in targets] != [(schema.target, True)]:
        return config
    return replace(config, recipe=recipe.with_target(schema.target, TaskType.REGRESSION))


def _resolve_for_new_table(source: Source, config: RunConfig) -> tuple[ResolvedConfig, tuple[str, ...]]:
    """Resolve `config`. A validation plan that applies only to the old rows is replaced, with a note."""
    plan = config.validation_plan
    if plan.fold_file:
        reason = f"{plan.fold_file.name} numbers the rows of the old table."
    else:
        try:
            resolved = resolve_config(source, config)
            task, _, applied_plan = resolved.create_evaluation_arguments(Progress())
            make_splits(task, applied_plan)
            return resolved, ()
        except WorkbenchError as error:
            if plan.method is ValidationMethod.FOLDS:
                raise
            reason = str(error)
    config = replace(config, validation_plan=ValidationPlan().with_detection_of(plan))
    return resolve_config(source, config), (f"The validation is reset to 10 folds. {reason}",)


def _keep_automatic_goal(run: Run, resolved: ResolvedConfig) -> tuple[ResolvedConfig, tuple[str, ...]]:
    """Set the goal and the positive class of `run` explicitly where the new rows would change them."""
    task, settings, schema = resolved.task, resolved.config.settings, run.model.schema
    classes = task.dataset.schema.classes
    if settings != run.config.settings or schema.is_regression or set(classes) != set(schema.classes):
        return resolved, ()
    overrides = {}
    if task.goal != run.goal and resolved.config.cost_matrix == run.config.cost_matrix:
        overrides["goal"] = run.goal
    if len(classes) == 2 and classes[task.positive_class] != schema.classes[run.positive_class_index]:
        overrides["positive_class"] = schema.classes[run.positive_class_index]
    if not overrides:
        return resolved, ()
    config = replace(resolved.config, settings=settings.with_overrides(**overrides))
    choices = " and ".join(
        f"the {key.replace('_', ' ')} {quote_text(value)}" for key, value in overrides.items()
    )
    return resolve_config(resolved.source, config), (f"The new tree keeps {choices} of run {run.number}.",)


def _check_old_run(run: Run, run_source: Source, resolved: ResolvedConfig) -> None:
    """Raise WorkbenchError if the new table has the columns of the table of `run`, but not their content."""
    model, old_schema, schema = run.model, run.model.schema, resolved.task.dataset.schema
    table = run.config.recipe.replay(resolved.source.table, old_schema.is_regression)
    features, cell_counts = encode_features(model, table), CellCounts()
    for column in get_used_columns(model):
        cell_counts.add_values(old_schema.inputs[column], features[column])
    cell_counts.check_empty_columns(table.n_rows, lambda: compute_missing_rates(run, run_source))
    if run.config.recipe != resolved.config.recipe and old_schema.target != schema.target:
        return
    if (
        not set(old_schema.classes) & set(schema.classes)
        and run.config.recipe.task == resolved.config.recipe.task
    ):
        old_kind, kind = (
            "numbers" if dataset_schema.is_regression else format_list(dataset_schema.classes)
            for dataset_schema in (old_schema, schema)
        )
        raise WorkbenchError(
            f"Its {quote_text(schema.target)} has {kind}, where the tree learned {old_kind}."
        )


def _compare_runs(old_run: Run, new_run: Run, resolved: ResolvedConfig, progress: Progress) -> RefreshResult:
    """Compare the archived `old_run` with `new_run`, the run of `resolved`."""
    # Amounts that differ by row are computed only for the decisions of the new tree.
    lacks_amounts = resolved.task.dataset.payoffs is not None and not set(
        old_run.model.decision_names
    ) <= set(new_run.model.decision_names)
    if lacks_amounts or not have_same_decisions(old_run.model, new_run.model):
        return RefreshResult(old_run.number, None, is_comparable=False)
    model, source_table, dataset = old_run.model, resolved.source.table, resolved.task.dataset
    table = old_run.config.recipe.replay(source_table, model.schema.is_regression)
    source_rows = resolved.config.recipe.find_kept_rows(source_table)[dataset.table_rows]
    is_unseen, notes = _find_unseen_rows(old_run, table, source_rows)
    if np.count_nonzero(is_unseen) < MIN_TEST_ROW_COUNT:
        return RefreshResult(old_run.number, None, notes)
    features = encode_features(model, table)
    prediction = model.predict(features, source_rows)
    shifted_columns: tuple[str, ...] = ()
    if old_run.profile:
        monitor, unseen_rows = DriftMonitor(model, old_run.profile), source_rows[is_unseen]
        monitor.add_rows([values[unseen_rows] for values in features], prediction.leaf_indices[is_unseen])
        shifted_columns = tuple(drift.shifted_columns) if (drift := monitor.compute_drift()) else ()
    scores = _compute_paired_scores(old_run, prediction, is_unseen, new_run, resolved, progress)
    return RefreshResult(old_run.number, scores, notes, shifted_columns)


def _find_unseen_rows(run: Run, table: Table, rows: IntArray) -> tuple[BoolArray, tuple[str, ...]]:
    """Return whether each of `rows` of `table` is new to the archived `run`, and notes on the others."""
    digests = run.archive.digests if run.archive else None
    is_training = find_training_rows(digests, table) if digests else None
    if digests is None or is_training is None:
        note = (
            f"The rows of run {run.number} are unknown. If this table contains any, they flatter that tree."
        )
        return np.ones(len(rows), bool), (note,)
    is_unseen, notes = ~is_training[rows], []
    if training_count := int(np.count_nonzero(~is_unseen)):
        notes.append(
            "Not compared, because the old tree learned from them: "
            f"{format_integer_count(training_count, 'row')}."
        )
    is_new_group = is_unseen & ~find_training_groups(digests, table)[rows]
    new_group_count, unseen_count = int(is_new_group.sum()), int(is_unseen.sum())
    if new_group_count < unseen_count:
        subject = (
            f"{format_integer_count(unseen_count - new_group_count, 'new row')} with a "
            f"{quote_text(str(digests.group_name))}"
        )
        if new_group_count >= max(MIN_TEST_ROW_COUNT, _MIN_NEW_GROUP_FRACTION * unseen_count):
            return is_new_group, (*notes, f"Not compared: {subject} that the old tree learned from.")
        notes.append(f"The comparison includes {subject} that the old tree learned from, which favours it.")
    return is_unseen, tuple(notes)


def _compute_paired_scores(
    old_run: Run,
    prediction: Prediction,
    is_unseen: BoolArray,
    new_run: Run,
    resolved: ResolvedConfig,
    progress: Progress,
) -> PairedScores | None:
    """Compare `prediction` with held-out predictions of the new method, on the rows `is_unseen`."""
    task, matrix, run_plan = resolved.create_evaluation_arguments(progress)
    plan, times = run_plan, task.dataset.times
    default_plan = ValidationPlan().with_detection_of(plan)
    if times is not None and not is_unseen.all():
        # The run's periods would test the new rows before the method has learned from any of them.
        new_times = np.unique(times[is_unseen & ~np.isnan(times)])
        if len(new_times) > 1:
            plan = ValidationPlan(
                ValidationMethod.FROM_DATE, test_start=float(new_times[len(new_times) // 2])
            )
        else:
            task, plan = replace(task, dataset=replace(task.dataset, times=None)), default_plan
    elif plan.test:
        plan = default_plan
    try:
        evaluation = new_run.evaluation if plan is run_plan else evaluate_task(task, matrix, plan)
    except WorkbenchError:
        # The new rows have too few groups or periods to hold any out.
        return None
    assert evaluation
    return compare_on_unseen_rows(
        old_run.model, prediction, is_unseen, evaluation, make_splits(task, plan), matrix
    )
