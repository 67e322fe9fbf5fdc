"""Selects a table to score, and shows the result."""

from __future__ import annotations

import re
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QDialog,
    QHeaderView,
    QPlainTextEdit,
    QPushButton,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from workbench.base.location import Location
from workbench.base.progress import Progress
from workbench.gui.charts.table import ResultTableView
from workbench.gui.import_dialog.dialog import ImportDialog
from workbench.gui.import_dialog.table_choice import choose_database, choose_table
from workbench.gui.import_dialog.table_preview import PreviewColumn, TablePreview
from workbench.gui.scoring.drift_page import DriftPage
from workbench.gui.widgets import dialogs
from workbench.gui.widgets.grid import DataRole
from workbench.gui.widgets.text import Label, format_tooltip, set_tone
from workbench.gui.workspace import Workspace
from workbench.table.cell_counts import EmptyColumnError
from workbench.table.source import AmbiguousImportError, ImportOptions
from workbench.text.drift_summaries import build_leaf_outcome_table, describe_drift
from workbench.text.summaries import get_summary_severity, summarize_evaluation

if TYPE_CHECKING:
    from workbench.services.scoring.result import ScoringResult

_CHOOSE_ANOTHER, _SCORE_ANYWAY = "Choose another table…", "Score anyway"


def score_table(workspace: Workspace, parent: QWidget | None) -> None:
    if workspace.run is None:
        workspace.show_error("There is no model to score with yet. Run first.")
    else:
        choose_table(workspace, parent, "Table to score", partial(_score_location, workspace, parent))


def score_database_table(workspace: Workspace, parent: QWidget | None) -> None:
    choose_database(workspace, parent, partial(_score_location, workspace, parent))


def _score_location(
    workspace: Workspace, parent: QWidget | None, location: Location, chosen_options: ImportOptions
) -> None:
    experiment, path = workspace.experiment, Path(location.name)
    assert experiment
    stem = re.sub(r"[^\w .-]", "_", chosen_options.table) if chosen_options.table else path.stem
    # The scored table is offered in the format that it came in.
    suffix = path.suffix.lower() if path.suffix.lower() in (".xlsx", ".parquet") else ".csv"
    output = dialogs.ask_save_path(
        parent, "Save the scored table", f"{stem}-scored{suffix}", dialogs.TABLE_FILES
    )
    if output is None:
        return

    def start_job(options: ImportOptions, allow_empty_columns: bool = False) -> None:
        def run_job(progress: Progress) -> ScoringResult:
            from workbench.services.scoring.scorer import score_file

            return score_file(experiment, location, output, options, progress, allow_empty_columns)

        workspace.start_export(output, run_job, on_done, lambda error: on_failure(error, options))

    def on_done(result: ScoringResult) -> None:
        ScoringResultDialog(workspace, result, output, parent).show()

    def on_failure(error: Exception, options: ImportOptions) -> None:
        if isinstance(error, AmbiguousImportError):
            ImportDialog(workspace, location, parent, start_job, error, options).open()
        elif isinstance(error, EmptyColumnError):
            choices = [_CHOOSE_ANOTHER, _SCORE_ANYWAY, "Cancel"]
            choice = dialogs.ask_choice(parent, "Empty column", str(error), choices)
            if choice == _CHOOSE_ANOTHER:
                score_table(workspace, parent)
            elif choice == _SCORE_ANYWAY:
                start_job(options, allow_empty_columns=True)
        else:
            workspace.report_error(error)

    start_job(chosen_options)


class ScoringResultDialog(QDialog):
    def __init__(
        self, workspace: Workspace, result: ScoringResult, output: Path, parent: QWidget | None
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Scored table")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(16, 14, 16, 14)
        layout.setSpacing(8)
        layout.addWidget(Label(result.format_summary(output), "strong", wrap=True))
        if result.evaluation:
            layout.addWidget(Label(result.format_metrics(), wrap=True))
            summary_label = Label(summarize_evaluation(result.evaluation), wrap=True)
            set_tone(summary_label, get_summary_severity(result.evaluation))
            layout.addWidget(summary_label)
        drift_notes = describe_drift(result.drift)
        self.drift_label = Label(" ".join(drift_notes), "warning", wrap=True)
        layout.addWidget(self.drift_label)
        self.drift_label.setVisible(bool(drift_notes))
        self.tabs = QTabWidget(tabBarAutoHide=True)
        if result.drift and drift_notes:
            self.tabs.addTab(DriftPage(workspace, result.drift), "Drift")
        self.tabs.addTab(self._build_rows_page(result), "Rows")
        if result.leaf_outcomes:
            self.leaf_table = _create_leaf_table(result)
            self.tabs.addTab(self.leaf_table, "By leaf")
        layout.addWidget(self.tabs, 1)
        if other_notes := [note for note in result.notes if note not in drift_notes]:
            notes = QPlainTextEdit("\n".join(other_notes), readOnly=True, tabChangesFocus=True)
            notes.setAccessibleName("Notes")
            notes.setFixedHeight(min(len(other_notes), 5) * notes.fontMetrics().lineSpacing() + 18)
            layout.addWidget(notes)
        close = QPushButton("Close")
        close.clicked.connect(self.accept)
        layout.addWidget(close, alignment=Qt.AlignmentFlag.AlignRight)
        self.resize(1000, 660 if drift_notes else 560)

    def _build_rows_page(self, result: ScoringResult) -> QWidget:
        row_count = len(result.preview_columns[0])
        self.table_preview = TablePreview("The first scored rows")
        self.table_preview.show_columns(_build_preview_columns(result), row_count)
        preview_note = f"The first {row_count} rows. " if row_count < result.n_rows else ""
        layout = QVBoxLayout(page := QWidget())
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.table_preview, 1)
        layout.addWidget(Label(f"{preview_note}In the file, the tinted columns come last.", "muted"))
        return page


def _create_leaf_table(result: ScoringResult) -> ResultTableView:
    table, view = (
        build_leaf_outcome_table(result.totals.model, result.leaf_outcomes, with_rules=True),
        ResultTableView(),
    )
    rules = table.columns[-1].cells
    view.setAccessibleName("Expected and actual outcome by leaf")
    view.show_table(
        table, lambda row, _, role: format_tooltip(str(rules[row])) if role == DataRole.ToolTipRole else None
    )
    view.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
    view.horizontalHeader().setStretchLastSection(True)
    return view


def _build_preview_columns(result: ScoringResult) -> list[PreviewColumn]:
    from workbench.model.formatting import format_target_value

    n_input_columns = len(result.column_names) - result.added_column_count
    model, columns = result.totals.model, []
    format_output = partial(format_target_value, model) if model.schema.is_regression else "{:.3f}".format
    for index, (name, values) in enumerate(zip(result.column_names, result.preview_columns, strict=True)):
        is_numeric = index >= n_input_columns and result.float_columns[index]
        texts = [value and format_output(float(value)) for value in values] if is_numeric else values
        columns.append(
            PreviewColumn(name, texts.__getitem__, numeric=is_numeric, tinted=index >= n_input_columns)
        )
    return columns[n_input_columns:] + columns[:n_input_columns]
