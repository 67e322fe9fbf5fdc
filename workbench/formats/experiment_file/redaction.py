"""Remove the row data from an experiment, so that it can be shared."""

from collections import defaultdict
from dataclasses import fields, is_dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from workbench.base.serialization import PER_ROW
from workbench.experiment.experiment import Experiment, Run, RunArchive
from workbench.experiment.input_checks import compute_missing_rates, compute_training_profile
from workbench.experiment.rare_values import remove_rare_values
from workbench.learning.task import FitResult
from workbench.table.column import UNSEEN, Column, ColumnSchema, ColumnType, Table
from workbench.table.dataset import recode_column
from workbench.table.parsing.categories import make_category_matcher
from workbench.table.parsing.messages import redact_notes
from workbench.table.recipe.steps import ColumnStep, Discretize, SetColumnType
from workbench.table.source import Source
from workbench.table.text_folding import fold_text


def redact_rows(experiment: Experiment) -> Experiment:
    """Return a copy of `experiment` without table values or any other per-row data.

    A column lists only the target's classes, and the values that remove_rare_values leaves in a model.
    """
    redactor = _RowRedactor()
    runs_by_source: defaultdict[Source, list[Run]] = defaultdict(list, {experiment.source: []})
    for run in experiment.runs:
        source = experiment.get_run_source(run)
        shared_run = replace(
            remove_rare_values(run, source),
            missing_rates=compute_missing_rates(run, source),
            profile=compute_training_profile(run, source),
        )
        runs_by_source[source].append(shared_run)
    sources = {source: _redact_source(source, runs) for source, runs in runs_by_source.items()}
    runs = {
        run.number: replace(redactor.redact(run), archive=run.archive and RunArchive(sources[source]))
        for source, source_runs in runs_by_source.items()
        for run in source_runs
    }
    copy: Experiment = redactor.redact(replace(experiment, runs=(), current_run_number=None))
    return replace(
        copy,
        source=sources[experiment.source],
        runs=tuple(runs[run.number] for run in experiment.runs),
        current_run_number=experiment.current_run_number,
    )


def _redact_source(source: Source, runs: list[Run]) -> Source:
    """Return `source` without rows, and with only the values that its `runs` need."""
    kept_values = _find_source_values(source.table, runs)
    columns = tuple(
        Column(_keep_values(column.schema, kept_values[column.name]), np.empty(0), column.role)
        for column in source.table.columns
    )
    notes = redact_notes(source.table.notes, [column.name for column in columns])
    value_labels = {
        name: {code: label for code, label in labels.items() if not label or label in kept_values[name]}
        for name, labels in source.value_labels.items()
    }
    return replace(source, table=Table(columns, notes), value_labels=value_labels)


def _find_source_values(table: Table, runs: list[Run]) -> defaultdict[str, set[str]]:
    """Return, by original column name, the values that the recipe maps to a model value or to missing.

    Of a column that a formula reads, these are the values that the recipe or the model names.
    """
    kept_values: defaultdict[str, set[str]] = defaultdict(set)
    for run in runs:
        schema = run.model.schema
        model_schemas = {
            column_schema.name: column_schema for column_schema in schema.inputs if column_schema.categories
        }
        for name in (schema.target, *(feature.name for feature in schema.inputs)):
            lineage = run.config.recipe.trace_lineage(name)
            if lineage.derivation:
                categories = model_schemas[name].categories if name in model_schemas else ()
                texts = (
                    *lineage.list_named_texts(),
                    *(schema.classes if name == schema.target else categories),
                )
                keys = set(map(fold_text, texts))
                for source_name in lineage.list_source_names():
                    values = table.get_column(source_name).schema.categories
                    kept_values[source_name].update(value for value in values if fold_text(value) in keys)
            if lineage.derivation or (name != schema.target and name not in model_schemas):
                continue
            original_name, steps = lineage.original_name, lineage.steps
            column_schema = table.get_column(original_name).schema
            if not column_schema.categories or any(map(_is_numeric_conversion, steps)):
                continue
            if name == schema.target:
                kept_values[original_name].update(column_schema.categories)
                continue
            column = Column(column_schema, np.arange(len(column_schema.categories)))
            for step in steps:
                column = step.apply(column)
            is_kept = recode_column(column, model_schemas[name]) != UNSEEN
            kept_values[original_name].update(compress(column_schema.categories, is_kept))
    return kept_values


def _keep_values(column_schema: ColumnSchema, kept_values: set[str]) -> ColumnSchema:
    """A value also stays if, once removed, it would be read as another spelling of a kept value."""
    kept_values = set(kept_values)
    while kept_values:
        get_spelling = make_category_matcher(sorted(kept_values))
        ambiguous_values = {
            value for value in column_schema.categories if get_spelling(value) != value
        } - kept_values
        if not ambiguous_values:
            break
        kept_values |= ambiguous_values
    return replace(
        column_schema, categories=tuple(value for value in column_schema.categories if value in kept_values)
    )


def _is_numeric_conversion(step: ColumnStep) -> bool:
    return isinstance(step, Discretize) or (
        isinstance(step, SetColumnType) and step.column_type is not ColumnType.NOMINAL
    )


class _RowRedactor:
    """Copies records without their per-row data, preserving shared references."""

    def __init__(self) -> None:
        # By id(). Holding the original prevents the reuse of its id.
        self._copies: dict[int, tuple[Any, Any]] = {}

    def redact(self, value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(self.redact, value))
        if not is_dataclass(value):
            return value
        if id(value) not in self._copies:
            self._copies[id(value)] = (value, self._redact_record(value))
        return self._copies[id(value)][1]

    def _redact_record(self, record: Any) -> Any:
        if isinstance(record, Table):
            return Table(())
        values = {field.name: getattr(record, field.name) for field in fields(record) if field.init}
        if isinstance(record, FitResult):
            values["rows"] = record.rows[:0]
        saved_type: type = type(record)
        for field in fields(record):
            if field.metadata == PER_ROW:
                values[field.name] = None if field.default is None else values[field.name][:0]
        return saved_type(**{name: self.redact(value) for name, value in values.items()})
