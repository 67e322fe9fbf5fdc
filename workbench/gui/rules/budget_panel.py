"""The gain chart of a run's segments, with the budget that selects among them and the selection's exports."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QDoubleSpinBox, QHBoxLayout, QLabel, QMenu, QPushButton, QVBoxLayout, QWidget

from workbench.evaluation.segments import SegmentTable
from workbench.experiment.segments import find_selected_rows
from workbench.figures.charts.probability_curves import create_segment_gain_chart
from workbench.formats.exports import DIALECT_LABELS
from workbench.gui.charts.canvas import ChartCanvas
from workbench.gui.theme import get_theme_colours
from workbench.gui.tree.text_view import copy_text
from workbench.gui.widgets import dialogs
from workbench.gui.widgets.text import Label, describe_control, set_tone
from workbench.gui.workspace import Workspace
from workbench.model.segments import count_selected_segments
from workbench.text.segment_tables import summarize_selection

_CHART_HEIGHT = 128
_NO_BUDGET_HINT = (
    "Type the share of rows that you can act on, or drag across the chart, to select the best segments."
)


class BudgetCanvas(ChartCanvas):
    """A chart whose first and last hover points are (0, 0) and (1, 1). Dragging across it sets a budget."""

    budget_dragged = Signal(float)
    drag_finished = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._budget: float | None = None
        self._selected_fraction = 0.0

    def set_budget(self, budget: float | None, selected_fraction: float) -> None:
        self._budget, self._selected_fraction = budget, selected_fraction
        self.update()

    def get_plot_area(self) -> QRectF | None:
        if self.rendered is None:
            return None
        return QRectF(
            QPointF(*self.rendered.positions[0]), QPointF(*self.rendered.positions[-1])
        ).normalized()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self._budget is None or (area := self.get_plot_area()) is None:
            return
        accent, x = QColor(get_theme_colours().accent), area.left() + self._budget * area.width()
        shade = QColor(accent)
        shade.setAlpha(40)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.fillRect(area.adjusted(0, 0, (self._selected_fraction - 1) * area.width(), 0), shade)
            painter.setPen(QPen(accent, 1.5))
            painter.drawLine(QPointF(x, area.top()), QPointF(x, area.bottom()))
            painter.setBrush(accent)
            painter.drawEllipse(QPointF(x, area.bottom()), 4, 4)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._drag_budget(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not self._drag_budget(event):
            super().mouseMoveEvent(event)
        self.setCursor(Qt.CursorShape.SplitHCursor)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.drag_finished.emit()

    def _drag_budget(self, event: QMouseEvent) -> bool:
        """Emit the budget under the pointer, in whole percent, and return whether a drag is in progress."""
        area = self.get_plot_area()
        if area is None or not event.buttons() & Qt.MouseButton.LeftButton:
            return False
        self.budget_dragged.emit(
            min(1.0, max(0.0, round((event.position().x() - area.left()) / area.width(), 2)))
        )
        return True


class BudgetPanel(QWidget):
    """`selection_changed` carries the number of selected segments, also during a drag."""

    selection_changed = Signal(int)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._segments: SegmentTable | None = None
        self._dragged_budget: float | None = None
        self.canvas, self.summary = BudgetCanvas(workspace), Label(wrap=True)
        self.summary.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.budget = describe_control(
            QDoubleSpinBox(suffix=" %", decimals=1, maximum=100),
            "Budget",
            "The share of rows to act on. Scored files flag the rows of the selected segments.",
        )
        self.budget.setSpecialValueText("None")
        self.budget.setKeyboardTracking(False)
        self.show_rows = describe_control(
            QPushButton("Show rows"), hint="Show the selected rows in the Data tab."
        )
        self.export = describe_control(
            QPushButton("Export"), hint="Save the table or the selected rows, or copy a query for them."
        )
        menu = QMenu(self.export)
        self.save_table = menu.addAction("Save the gains table…", self._save_table)
        self.save_rows = menu.addAction("Save the selected rows…", self._save_rows)
        self.copy_sql = {
            dialect: menu.addAction(f"Copy SQL for {label}", partial(self._copy_sql, dialect))
            for dialect, label in DIALECT_LABELS.items()
        }
        self.export.setMenu(menu)
        self._lay_out()
        self.budget.valueChanged.connect(lambda percentage: self._store_budget(round(percentage / 100, 6)))
        self.canvas.budget_dragged.connect(self._preview_budget)
        self.canvas.drag_finished.connect(self._finish_drag)
        self.show_rows.clicked.connect(self._show_rows)

    def _lay_out(self) -> None:
        caption = QLabel("&Budget")
        caption.setBuddy(self.budget)
        controls, side, row = QHBoxLayout(), QVBoxLayout(), QHBoxLayout(self)
        for widget in (caption, self.budget, self.show_rows, self.export):
            controls.addWidget(widget)
        controls.addStretch()
        side.setSpacing(6)
        controls.setSpacing(8)
        side.addLayout(controls)
        side.addWidget(self.summary, 1)
        row.setContentsMargins(10, 0, 8, 0)
        row.addLayout(side, 5)
        row.addWidget(self.canvas, 4)
        self.setFixedHeight(_CHART_HEIGHT)

    def show_segments(self, segments: SegmentTable) -> None:
        self._segments = segments
        self.canvas.show_chart(create_segment_gain_chart(segments))
        self.canvas.setMinimumHeight(0)
        self.refresh()

    def refresh(self) -> None:
        """Show the budget that is being dragged, or else the experiment's."""
        experiment, segments = self._workspace.experiment, self._segments
        if experiment is None or segments is None:
            return
        budget = experiment.segment_budget if self._dragged_budget is None else self._dragged_budget or None
        count = count_selected_segments(segments.model, segments.leaf_indices, budget)
        if abs(self.budget.value() - 100 * (budget or 0)) > 1e-6:
            self.budget.blockSignals(True)
            self.budget.setValue(100 * (budget or 0))
            self.budget.blockSignals(False)
        self.canvas.set_budget(budget, float(segments.cumulative_row_fractions[count - 1]))
        self.summary.setText(summarize_selection(segments, budget) if budget else _NO_BUDGET_HINT)
        set_tone(self.summary, "strong" if budget else "muted")
        for action in self.copy_sql.values():
            action.setEnabled(count > 0)
        self.show_rows.setEnabled(count > 0 and experiment.has_run_rows)
        self.save_rows.setEnabled(count > 0 and experiment.has_run_rows)
        self.selection_changed.emit(count)

    def _preview_budget(self, budget: float) -> None:
        self._dragged_budget = budget
        self.refresh()

    def _finish_drag(self) -> None:
        budget, self._dragged_budget = self._dragged_budget, None
        if budget is not None:
            self._store_budget(budget)

    def _store_budget(self, budget: float) -> None:
        """Store `budget` in the experiment as one undo step. 0 removes it."""
        experiment = self._workspace.experiment
        if experiment and experiment.segment_budget != (budget or None):
            self._workspace.update("Set the budget", segment_budget=budget or None)

    def _show_rows(self) -> None:
        workspace = self._workspace
        experiment, run, table = workspace.experiment, workspace.run, workspace.table
        if not (experiment and run and table and (budget := experiment.segment_budget)):
            return
        if run.config.recipe != experiment.config.recipe or workspace.is_preparing:
            workspace.show_message("The table has changed since this run. Run again to see its rows.")
            return
        show_rows = partial(workspace.show_rows, title=f"The segments for a budget of {budget * 100:g} %")
        workspace.start_job("selected rows", lambda _: find_selected_rows(run, table, budget), show_rows)

    def _save_table(self) -> None:
        from workbench.formats.exports.segments import export_segment_table

        if (experiment := self._workspace.experiment) and (segments := self._segments):
            name = f"{Path(experiment.source.name).stem}-segments.csv"
            if path := dialogs.ask_save_path(self, "Save the gains table", name, dialogs.TABLE_FILES):
                self._workspace.start_export(path, lambda _: export_segment_table(experiment, segments, path))

    def _save_rows(self) -> None:
        from workbench.formats.exports.segments import export_selection

        if experiment := self._workspace.experiment:
            name = f"{Path(experiment.source.name).stem}-selected.csv"
            if path := dialogs.ask_save_path(self, "Save the selected rows", name, dialogs.TABLE_FILES):
                self._workspace.start_export(path, lambda _: export_selection(experiment, path))

    def _copy_sql(self, dialect: str) -> None:
        from workbench.formats.exports.segments import render_selection_sql

        if experiment := self._workspace.experiment:
            copy_text(self._workspace, lambda: render_selection_sql(experiment, dialect), "the query")
