"""Score a file in batches, so that it need not fit in memory."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from workbench.base.arrays import Array, BoolArray
from workbench.base.errors import WorkbenchError
from workbench.base.files import check_output_is_not_input
from workbench.base.location import Location
from workbench.base.progress import Progress
from workbench.evaluation.drift import DriftMonitor
from workbench.evaluation.evaluate import evaluate_model
from workbench.evaluation.holdout_dataset import encode_test_table
from workbench.evaluation.leaf_outcomes import LeafOutcome, compute_leaf_outcomes
from workbench.evaluation.results import Evaluation
from workbench.evaluation.validation_plan import HeldOutTable
from workbench.experiment.experiment import Experiment, Run
from workbench.experiment.input_checks import compute_missing_rates, compute_training_profile, find_group_name
from workbench.formats.experiment_file import has_source_changed
from workbench.formats.readers.column_mapping import ColumnMapping
from workbench.formats.readers.non_data_rows import iter_masked_batches
from workbench.formats.readers.raw_table import RowBatch, deduplicate_names
from workbench.formats.readers.registry import get_data_path, translate_read_errors
from workbench.formats.readers.workbook import concatenate_chunks
from workbench.formats.writers import write_batches
from workbench.model.rules import get_used_columns
from workbench.objective.row_costs import attach_payoffs, describe_missing_amounts
from workbench.services.scoring.output_columns import OutputColumnBuilder
from workbench.services.scoring.result import PredictionTotals, ScoringResult
from workbench.table.cell_counts import CellCounts
from workbench.table.column import MISSING, UNSEEN, Column, ColumnSchema, Role, Table, is_missing
from workbench.table.dataset import recode_column
from workbench.table.parsing.messages import format_integer_count, format_list, quote_text
from workbench.table.parsing.typed import as_text
from workbench.table.source import ImportOptions, Source
from workbench.text.drift_summaries import describe_drift

_PREVIEW_ROW_COUNT = 200


def score_file(
    experiment: Experiment,
    location: Location,
    output_path: Path,
    options: ImportOptions | None = None,
    progress: Progress | None = None,
    allow_empty_columns: bool = False,
) -> ScoringResult:
    """Write the table with the decisions of the experiment's current run added to every row.

    Unless allow_empty_columns is set, a split column with no value can raise EmptyColumnError.
    """
    if experiment.run is None:
        raise WorkbenchError("The experiment has no model yet. Run it first.")
    input_paths = (location, get_data_path(location)) if isinstance(location, Path) else ()
    check_output_is_not_input(output_path, *input_paths, experiment.source.path)
    progress, source = progress or Progress(), experiment.get_run_source(experiment.run)
    with translate_read_errors(location):
        mapping = ColumnMapping(
            location, source, experiment.run.config.recipe, options or ImportOptions(), progress
        )
    scorer = _BatchScorer(source, experiment.run, experiment.segment_budget, mapping, location, progress)
    input_names = mapping.get_header()
    unique_names = deduplicate_names([*input_names, *scorer.outputs.names])
    added_names = unique_names[len(input_names) :]
    names = [*input_names, *added_names] if output_path.suffix.lower() != ".parquet" else unique_names
    write_batches(output_path, names, scorer.iter_scored_batches(allow_empty_columns))
    evaluation, notes = scorer.evaluate()
    drift = scorer.drift_monitor.compute_drift() if scorer.drift_monitor else None
    is_training_table = source.was_read_from(location, mapping.raw_table.detected_options)
    if evaluation and is_training_table and not has_source_changed(source):
        notes.insert(0, "This is the table that the model learned from, so the figures flatter it.")
    if renamed := [name for name in added_names if name not in scorer.outputs.names]:
        notes.append(f"The table has columns of the same names, so the new ones are {format_list(renamed)}.")
    return ScoringResult(
        scorer.totals,
        dict(scorer.cell_counts.missing),
        dict(scorer.cell_counts.unseen),
        evaluation,
        (*describe_drift(drift), *notes, *scorer.collect_notes(), *mapping.collect_notes()),
        names,
        scorer.preview_columns,
        len(added_names),
        scorer.float_columns,
        drift,
        scorer.leaf_outcomes,
    )


class _BatchScorer:
    def __init__(
        self,
        source: Source,
        run: Run,
        budget: float | None,
        mapping: ColumnMapping,
        location: Location,
        progress: Progress,
    ) -> None:
        self._mapping, self._location, self._progress = mapping, location, progress
        self._source, self._run = source, run
        self._model, self._config = run.model, run.config
        schema, recipe = run.model.schema, run.config.recipe
        self._used_features = {index: schema.inputs[index] for index in get_used_columns(run.model)}
        self._required_names = recipe.list_source_names(
            feature.name for feature in self._used_features.values()
        )
        if absent := [
            recipe.get_final_name(name) for name in self._required_names if name not in mapping.column_indices
        ]:
            noun = "column" if len(absent) == 1 else "columns"
            raise WorkbenchError(
                f'The model needs the {noun} {format_list(absent)}, which "{location.name}" lacks.'
            )
        self._names = list(self._required_names)
        empty_columns = tuple(replace(column, values=column.values[:0]) for column in source.table.columns)
        empty = recipe.replay(Table(empty_columns), schema.is_regression)
        # Kept only for evaluation, and only with the columns that it needs.
        self._labelled_batches: list[Table] | None = None
        self._group_name = find_group_name(run, source)
        if mapping.column_indices.keys() >= set(recipe.list_source_names([schema.target])):
            self._labelled_batches = []
            extras = [
                column.name
                for column in empty.columns
                if column.role in (Role.WEIGHT, Role.COUNT, Role.GROUP) or column.name == self._group_name
            ]
            if matrix := run.config.cost_matrix:
                extras += matrix.formula_columns
            names = recipe.list_source_names((schema.target, *extras))
            self._names += [
                name for name in names if name in mapping.column_indices and name not in self._names
            ]
        count_names = recipe.list_source_names(
            column.name for column in empty.get_columns_by_role(Role.COUNT)
        )
        if mapping.column_indices.keys() >= set(count_names):
            self._names += [name for name in count_names if name not in self._names]
        profile = compute_training_profile(run, source)
        self.drift_monitor = DriftMonitor(run.model, profile) if profile else None
        self.leaf_outcomes: tuple[LeafOutcome, ...] = ()
        self.outputs = OutputColumnBuilder(run, budget)
        self.totals = PredictionTotals(run.model)
        self.float_columns: list[bool] = []
        self.cell_counts = CellCounts()
        self.preview_columns: list[list[str | None]] = []
        self._first_unseen: dict[str, str] = {}
        self._n_unscored = 0

    def iter_scored_batches(self, allow_empty_columns: bool) -> Iterator[list[pa.Array]]:
        with translate_read_errors(self._location):
            for batch, data_mask in self._iter_input_batches():
                self._progress.report(
                    batch.fraction_read, f"Scoring {self._location.name}: {self.totals.row_count:,} rows"
                )
                data = batch if data_mask.all() else batch.take(np.flatnonzero(data_mask))
                self._n_unscored += len(batch) - len(data)
                features, case_counts = self._encode_features(data)
                prediction = self._model.predict(features)
                if self.drift_monitor:
                    self.drift_monitor.add_rows(features, prediction.leaf_indices, case_counts)
                self.totals.add_predictions(prediction, self._get_targets())
                columns = [*batch.columns, *self.outputs.build_columns(features, prediction, data_mask)]
                if not self.preview_columns:
                    self.preview_columns = [
                        as_text(values[:_PREVIEW_ROW_COUNT]).to_pylist() for values in columns
                    ]
                    self.float_columns = [pa.types.is_floating(values.type) for values in columns]
                yield columns
        if not self.totals.row_count:
            raise WorkbenchError(f'"{self._location.name}" has column names, but no rows.')
        self._mapping.check_parsable(self._required_names)
        if not allow_empty_columns:
            self.cell_counts.check_empty_columns(
                self.totals.row_count, lambda: compute_missing_rates(self._run, self._source)
            )

    def collect_notes(self) -> list[str]:
        notes = self.cell_counts.format_notes(self._first_unseen)
        if self._n_unscored:
            notes.append(
                "Copied with no prediction, as blank or not data: "
                f"{format_integer_count(self._n_unscored, 'row')}."
            )
        return notes

    def evaluate(self) -> tuple[Evaluation | None, list[str]]:
        if not self._labelled_batches:
            return None, []
        schema, table = self._model.schema, _concatenate_tables(self._labelled_batches)
        self._labelled_batches.clear()
        if is_missing(table.get_column(schema.target).values).all():
            return None, []
        columns = tuple(
            replace(column, role=Role.GROUP) if column.name == self._group_name else column
            for column in table.columns
        )
        test = HeldOutTable(self._location.name, "", Table(columns))
        try:
            data = encode_test_table(test, replace(schema, inputs=tuple(self._used_features.values())))
            values = self._pad_features(
                dict(zip(self._used_features, data.features, strict=True)), data.n_rows
            )
            data = replace(data, schema=replace(data.schema, inputs=schema.inputs), features=tuple(values))
            self.leaf_outcomes = compute_leaf_outcomes(self._model, data, self._run.positive_class_index)
            matrix, ranked_class = self._config.cost_matrix, self._run.ranked_class
            data = attach_payoffs(data, table, matrix)
            data = replace(data, notes=data.notes + describe_missing_amounts(data))
            return evaluate_model(self._model, data, None, matrix, ranked_class=ranked_class), list(
                data.notes
            )
        except WorkbenchError as error:
            return None, [f"The predictions could not be evaluated. {error}"]

    def _get_targets(self) -> Array | None:
        """Return the target values of the last encoded batch, or None if the table has no target column."""
        batches = self._labelled_batches
        return batches[-1].get_column(self._model.schema.target).values if batches else None

    def _iter_input_batches(self) -> Iterator[tuple[RowBatch, BoolArray]]:
        masked_batches = iter_masked_batches(self._mapping.raw_table)
        if not self._mapping.raw_table.sheet_names:
            return masked_batches
        # A sheet is in memory anyway, and a column's type depends on all of its cells.
        batches = []
        for pair in masked_batches:
            self._progress.raise_if_cancelled()
            batches.append(pair)
        columns = [
            concatenate_chunks(list(parts))
            for parts in zip(*(batch.columns for batch, _ in batches), strict=True)
        ]
        return (
            (replace(batch, columns=[values.chunk(batch_index) for values in columns]), data_mask)
            for batch_index, (batch, data_mask) in enumerate(batches)
        )

    def _encode_features(self, data: RowBatch) -> tuple[list[Array], Array | None]:
        """Return the model's inputs for `data`, and the values of its count column, if it has one."""
        texts = [pa.chunked_array([values]) for values in data.columns]
        table = self._config.recipe.replay(
            self._mapping.parse_table(texts, data.row_numbers, self._names), self._model.schema.is_regression
        )
        if self._labelled_batches is not None:
            self._labelled_batches.append(table)
        encoded = {}
        for index, column_schema in self._used_features.items():
            column = table.get_column(column_schema.name)
            encoded[index] = recode_column(column, column_schema)
            self.cell_counts.add_values(column_schema, encoded[index])
            if column_schema.is_nominal and len(unseen := np.flatnonzero(encoded[index] == UNSEEN)):
                value = column.schema.categories[column.values[unseen[0]]]
                self._first_unseen.setdefault(
                    column_schema.name, f"{quote_text(value)} in row {data.row_numbers[unseen[0]]:,}"
                )
        # A row without a valid count is one case.
        counts = (column.values for column in table.get_columns_by_role(Role.COUNT))
        case_counts = next(
            (np.where(np.isfinite(values) & (values >= 0), values, 1) for values in counts), None
        )
        return self._pad_features(encoded, len(data)), case_counts

    def _pad_features(self, used_features: dict[int, Array], n_rows: int) -> list[Array]:
        """Return one array per model input. Unused inputs share a placeholder that takes no memory."""
        placeholder = np.broadcast_to(np.int32(MISSING), n_rows)
        return [
            used_features.get(index, placeholder) for index in range(max(1, len(self._model.schema.inputs)))
        ]


def _concatenate_tables(tables: list[Table]) -> Table:
    columns = []
    for parts in zip(*(table.columns for table in tables), strict=True):
        values = tuple(dict.fromkeys(value for part in parts for value in part.schema.categories))
        column_schema = ColumnSchema(parts[0].name, parts[0].schema.column_type, values)
        columns.append(
            Column(
                column_schema,
                np.concatenate([recode_column(part, column_schema) for part in parts]),
                parts[0].role,
            )
        )
    return Table(tuple(columns))
