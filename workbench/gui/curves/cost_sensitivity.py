"""The "Costs" view of the Curves tab: the choice of a matrix cell and of its range."""

import math

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QLineEdit, QWidget

from workbench.base.errors import WorkbenchError
from workbench.evaluation.cost_sensitivity import CellSensitivity, Range, select_default_cell
from workbench.experiment.cost_sensitivity import analyze_run_costs
from workbench.experiment.experiment import Run
from workbench.figures.charts.cost_sensitivity import create_cost_sensitivity_chart
from workbench.figures.charts.style import truncate_label
from workbench.gui.charts.result_view import ResultView
from workbench.gui.widgets.text import Label, describe_control
from workbench.gui.workspace import Workspace
from workbench.objective.row_costs import MAX_ABSOLUTE_COST
from workbench.table.column import ColumnSchema, ColumnType
from workbench.table.value_parsing import parse_typed_value
from workbench.text.cost_sensitivity import FIXED_MODEL_NOTE, format_cell_name, summarize_cost_sensitivity

_CELL_STATE_KEY = "curves.cost_cell"
_RANGE_ERROR = "The range needs two numbers, the smaller first, so the default range is shown."


class CostSensitivityControls(QWidget):
    """Emits `changed` when the owning tab must call `show_results` again."""

    changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._cache_key: tuple[object, ...] = ()
        self._outcome: tuple[CellSensitivity, ...] | str = ""  # Or the text of a placeholder.
        self.cell_box = describe_control(
            QComboBox(minimumContentsLength=12), "Cell", "The matrix cell to vary."
        )
        self.cell_box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.low_field = describe_control(
            QLineEdit(), "From", "The lowest value, or multiplier of a formula."
        )
        self.high_field = describe_control(
            QLineEdit(), "To", "The highest value, or multiplier of a formula."
        )
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        for text, control in (("Vary", self.cell_box), ("from", self.low_field), ("to", self.high_field)):
            row.addWidget(Label(text, "muted"))
            row.addWidget(control)
        row.addStretch()
        for field in (self.low_field, self.high_field):
            field.setFixedWidth(80)
            field.editingFinished.connect(self.changed)
        self.cell_box.activated.connect(self._select_cell)

    def show_results(self, run: Run, result_view: ResultView) -> None:
        """Show the chart of `run` in `result_view`, computing its data on a worker thread if needed."""
        if (cache_key := (run.model, run.model_evaluation)) != self._cache_key:
            self._cache_key = cache_key
            self._start_job(run)
        self.setEnabled(not isinstance(cells := self._outcome, str))
        if isinstance(cells, str):
            result_view.show_placeholder("Running…" if self._workspace.is_running("run") else cells)
            return
        saved_name = self._workspace.get_view_state(_CELL_STATE_KEY)
        cell = next(
            (cell for cell in cells if format_cell_name(cell) == saved_name), select_default_cell(cells)
        )
        if result_view.check_displayed(cell, self.low_field.text(), self.high_field.text()):
            return
        self.cell_box.clear()
        for sensitivity in cells:
            self.cell_box.addItem(
                truncate_label(format_cell_name(sensitivity), 56), format_cell_name(sensitivity)
            )
        self.cell_box.setCurrentIndex(cells.index(cell))
        for field, bound in zip((self.low_field, self.high_field), cell.default_range, strict=True):
            field.setPlaceholderText(f"{bound:.6g}")
        bounds = self._parse_range(cell.default_range)
        result_view.set_message(
            summarize_cost_sensitivity(cell), FIXED_MODEL_NOTE if bounds else _RANGE_ERROR
        )
        result_view.show_chart("cost-sensitivity", create_cost_sensitivity_chart(cell, bounds))

    def _parse_range(self, defaults: Range) -> Range | None:
        """Return the typed range, with `defaults` for empty fields, or None if it is invalid."""
        texts, schema = (self.low_field.text(), self.high_field.text()), ColumnSchema("", ColumnType.NUMERIC)
        try:
            low, high = (
                parse_typed_value(schema, text.strip()) if text.strip() else default
                for text, default in zip(texts, defaults, strict=True)
            )
        except WorkbenchError:
            return None
        is_valid = -MAX_ABSOLUTE_COST <= low < high <= MAX_ABSOLUTE_COST and not math.isclose(low, high)
        return (low, high) if is_valid else None

    def _select_cell(self, index: int) -> None:
        self._workspace.set_view_state(_CELL_STATE_KEY, self.cell_box.itemData(index))
        self.low_field.clear()
        self.high_field.clear()
        self.changed.emit()

    def _start_job(self, run: Run) -> None:
        workspace, self._outcome = self._workspace, "Varying the costs…"
        assert workspace.experiment
        source, dataset = workspace.experiment.source, workspace.run_dataset

        def on_done(outcome: tuple[CellSensitivity, ...] | Exception) -> None:
            self._outcome = str(outcome) if isinstance(outcome, Exception) else outcome
            self.changed.emit()

        workspace.start_job(
            "cost sensitivity", lambda _: analyze_run_costs(run, source, dataset), on_done,
            on_failure=on_done, uncancellable=True,
        )  # fmt: skip
