"""The toggle that adds the current run's outputs to the rows of the Data tab."""

from dataclasses import replace
from typing import NamedTuple

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QPushButton

from workbench.base.progress import Progress
from workbench.experiment.preparation import resolve_config
from workbench.experiment.row_predictions import compute_prediction_columns
from workbench.gui.data.summaries import ColumnSummary, summarize_table
from workbench.gui.widgets.text import describe_control
from workbench.gui.workspace import Workspace
from workbench.table.column import Table

_CHANNEL = "data predictions"


class PredictedTable(NamedTuple):
    """`table` has the columns of `input_table`, then the outputs. `summaries` covers all of them."""

    input_table: Table
    table: Table
    summaries: list[ColumnSummary]


class PredictionsButton(QPushButton):
    result_changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Predictions")
        describe_control(
            self, hint="Add each row's leaf, and its prediction by a tree that did not learn from it"
        )
        self.setCheckable(True)
        self._workspace = workspace
        self._requested_inputs: tuple[object, ...] = ()
        self.result: PredictedTable | None = None
        self.toggled.connect(self.refresh)

    def get_display_table(self) -> Table | None:
        """Return the workspace's table, with the outputs if they are shown and were computed for it."""
        table = self._workspace.table
        return self.result.table if self.result and self.result.input_table is table else table

    def refresh(self) -> None:
        """Enable the button if the run belongs to the table, and recompute outdated outputs."""
        workspace = self._workspace
        experiment, run, table, dataset = (
            workspace.experiment,
            workspace.run,
            workspace.table,
            workspace.run_dataset,
        )
        is_available = bool(experiment and run and dataset and run.config.recipe == experiment.config.recipe)
        self.setEnabled(is_available or self.isChecked())
        if not (is_available and self.isChecked() and experiment and run and table):
            workspace.stop_job(_CHANNEL)
            self._requested_inputs = ()
            self._set_result(None)
            return
        inputs = (table, run.model, run.evaluation)
        if list(map(id, inputs)) == list(map(id, self._requested_inputs)):
            return
        self._requested_inputs = inputs

        def compute_result(progress: Progress) -> PredictedTable:
            from workbench.formats.readers.raw_table import deduplicate_names

            resolved = resolve_config(experiment.source, run.config, dataset)
            columns = [*table.columns, *compute_prediction_columns(run, resolved, table, progress)]
            for index, name in enumerate(deduplicate_names([column.name for column in columns])):
                if name != (column := columns[index]).name:
                    columns[index] = replace(column, schema=replace(column.schema, name=name))
            extended = Table(tuple(columns))
            return PredictedTable(table, extended, summarize_table(extended, dataset, progress))

        workspace.start_job(_CHANNEL, compute_result, self._set_result, "Predicting the rows")

    def _set_result(self, result: PredictedTable | None) -> None:
        if result is not self.result:
            self.result = result
            self.result_changed.emit()
