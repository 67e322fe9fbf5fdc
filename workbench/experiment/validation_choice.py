"""The automatic choice of the group and the time order that validation follows."""

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from workbench.base.errors import WorkbenchError
from workbench.evaluation.validation_plan import ValidationMethod, ValidationPlan
from workbench.experiment.run_config import RunConfig
from workbench.model.formatting import format_value
from workbench.table.column import SECONDS_PER_DAY, Column, ColumnSchema, ColumnType, Role, Table, is_missing
from workbench.table.dataset import Dataset, mask_inputs
from workbench.table.recipe.recipe import Recipe
from workbench.table.recipe.steps import SetRole
from workbench.table.row_dependence import find_group_column, find_time_column, list_event_dates
from workbench.table.source import Source
from workbench.table.value_parsing import parse_typed_value

_SUGGESTED_TRAINING_FRACTION = 0.7
# The builder caches its encoding by data set, so equal choices must return the same object.
_resolved_datasets: WeakKeyDictionary[Dataset, dict[tuple[bool, ...], Dataset]] = WeakKeyDictionary()


def choose_validation(source: Source, recipe: Recipe, plan: ValidationPlan, dataset: Dataset) -> Dataset:
    """Return `dataset`, which `recipe` made of `source`, with the groups and times that `plan` leaves open.

    A detected column keeps its index in the schema, so that a model fits `dataset` too, but its values
    are masked. A column that `recipe` explicitly makes an input is not masked.
    """
    has_given_folds = plan.method is ValidationMethod.FOLD_FILE
    detect_groups = plan.detect_groups and not has_given_folds and dataset.groups is None
    detect_time = plan.detect_time and not has_given_folds and dataset.times is None
    needs_time = plan.method is ValidationMethod.FROM_DATE
    if not (detect_groups or detect_time or needs_time):
        return dataset
    key = (detect_groups, detect_time, plan.supports_time_order, needs_time)
    cache = _resolved_datasets.setdefault(dataset, {})
    if key not in cache:
        cache[key] = _detect_dependence(recipe.apply(source.table), recipe, dataset, *key)
    return cache[key]


def _detect_dependence(
    table: Table,
    recipe: Recipe,
    dataset: Dataset,
    detect_groups: bool,
    detect_time: bool,
    allows_time: bool,
    needs_time: bool,
) -> Dataset:
    columns = [column for column in table.columns if column.role in (Role.INPUT, Role.IGNORED)]
    rows, groups, times = dataset.table_rows, dataset.groups, dataset.times
    dependence = replace(dataset.dependence, groups_duplicates=detect_groups)
    group_column = find_group_column(columns, rows) if detect_groups else None
    if group_column:
        groups = group_column.values[rows]
        dependence = replace(dependence, group_name=group_column.name, is_group_detected=True)
    time_column = find_time_column(columns, rows, dataset.strata, groups) if detect_time else None
    if time_column and not allows_time:
        dependence = replace(dependence, unused_time_name=time_column.name)
        time_column = None
    dependence = replace(dependence, is_time_detected=time_column is not None)
    if needs_time and times is None:
        time_column = time_column or _get_only_date(columns if detect_time else [])
    if time_column:
        times, dependence = time_column.values[rows], replace(dependence, time_schema=time_column.schema)
    masked_names = [
        column.name
        for column in (group_column, time_column)
        if column and column.role is Role.INPUT and not _has_explicit_role(recipe, column.name)
    ]
    return mask_inputs(replace(dataset, groups=groups, times=times, dependence=dependence), masked_names)


def _get_only_date(columns: list[Column]) -> Column:
    dates = list_event_dates(columns)
    if len(dates) != 1:
        raise WorkbenchError("A test on the rows from a date needs a time column. Choose one.")
    return dates[0]


def _has_explicit_role(recipe: Recipe, name: str) -> bool:
    return any(isinstance(step, SetRole) for step in recipe.trace_lineage(name).steps)


def with_dependence_options(
    config: RunConfig, table: Table, group: str | None, time: str | None
) -> RunConfig:
    """Apply the options `group` and `time`: a column name, "none", or None to leave `config` as it is."""
    for role, name in ((Role.GROUP, group), (Role.TIME, time)):
        if name is not None:
            names = [column.name for column in config.recipe.apply(table).columns]
            is_disabled = name.lower() == "none" and name not in names
            config = with_dependence_column(config, table, role, None if is_disabled else name)
    return config


def with_dependence_column(
    config: RunConfig, table: Table, role: Role, name: str | None, detect: bool = False
) -> RunConfig:
    """Give `role`, GROUP or TIME, to the column `name`. If that is None, `detect` allows an automatic one."""
    recipe, plan = config.recipe, config.validation_plan
    for column in recipe.apply(table).get_columns_by_role(role):
        if column.name == name:
            return config
        # A column that was only tried in this role gets its former role back.
        is_last_step = recipe.steps[-1:] == (SetRole(column.name, role),)
        recipe = (
            recipe.without_step(len(recipe.steps) - 1)
            if is_last_step
            else recipe.with_role(column.name, Role.IGNORED)
        )
    if name is not None:
        if name in [column.name for column in recipe.apply(table).get_columns_by_role(Role.TARGET)]:
            raise WorkbenchError(f'"{name}" is the target, so it cannot be the {role} column.')
        return replace(config, recipe=recipe.with_role(name, role))
    if role is Role.GROUP:
        plan = replace(plan, detect_groups=detect)
    elif plan.method is ValidationMethod.FROM_DATE and not detect:
        plan = ValidationPlan(detect_groups=plan.detect_groups, detect_time=False)
    else:
        plan = replace(plan, detect_time=detect)
    return replace(config, recipe=recipe, validation_plan=plan)


def describe_masked_inputs(dataset: Dataset) -> tuple[str, ...]:
    """Return a note for each input of `dataset` that the automatic choice excludes from training."""
    return tuple(
        f'"{name}" is not an input, because it '
        + ("is an identifier." if name == dataset.dependence.group_name else "orders the rows in time.")
        for name in dataset.dependence.masked_inputs
    )


def _get_time_schema(table: Table) -> ColumnSchema:
    """Return the schema of the time column of `table`. An automatic one is a date."""
    columns = table.get_columns_by_role(Role.TIME)
    return columns[0].schema if columns else ColumnSchema("The start of the test", ColumnType.DATE)


def parse_test_start(table: Table, text: str) -> float:
    """Return `text` as a value of the time column of `table`."""
    schema = _get_time_schema(table)
    if not schema.is_nominal:
        return parse_typed_value(schema, text)
    if text not in schema.categories:
        raise WorkbenchError(f'The time column "{schema.name}" has no value "{text}".')
    return float(schema.categories.index(text))


def format_test_start(table: Table, test_start: float) -> str:
    """Return the text that `parse_test_start` reads as `test_start`."""
    schema = _get_time_schema(table)
    is_valid = not schema.is_nominal or 0 <= test_start < len(schema.categories)
    return format_value(schema, test_start) if is_valid else ""


def suggest_test_start(table: Table, time_name: str | None) -> float:
    """Return a value of the column `time_name`, or else of the only date, that has most rows before it."""
    candidates = [column for column in table.columns if column.role is not Role.TARGET]
    column = _get_only_date(candidates) if time_name is None else table.get_column(time_name)
    times = column.values[~is_missing(column.values)]
    if len(times) == 0:
        raise WorkbenchError(f'The time column "{column.name}" is empty.')
    start = float(np.quantile(times, _SUGGESTED_TRAINING_FRACTION, method="higher"))
    midnight = start - start % SECONDS_PER_DAY
    return midnight if column.schema.column_type is ColumnType.DATE and midnight > times.min() else start
