"""The dialog that discretizes a numeric column into classes."""

from typing import Any

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QHBoxLayout,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from workbench.base.arrays import Array
from workbench.base.errors import WorkbenchError
from workbench.gui.data.formatting import format_display_value
from workbench.gui.data.histogram import ColumnHistogram
from workbench.gui.data.recipe_editing import change_recipe
from workbench.gui.data.summaries import summarize_column
from workbench.gui.widgets.grid import DataRole, FlatTableModel, GridView, Index
from workbench.gui.widgets.text import Label
from workbench.gui.workspace import Workspace
from workbench.model.formatting import format_percentage
from workbench.table.column import Column, ColumnSchema, ColumnType, Role, TaskType
from workbench.table.discretization import make_class_names, suggest_thresholds
from workbench.table.recipe.recipe import Recipe
from workbench.table.recipe.steps import Discretize, as_column_type
from workbench.table.value_parsing import parse_typed_value

NAME, UPPER_BOUND, ROWS, FRACTION = range(4)
_MAX_HISTOGRAM_VALUES = 50_000
_SECONDS_PER_DAY = 86_400


def open_discretize_dialog(workspace: Workspace, column: str, parent: QWidget) -> None:
    assert workspace.table
    selected = workspace.table.get_column(column)

    def sort_values(_: object) -> tuple[ColumnSchema, Array]:
        numbers = as_column_type(selected, ColumnType.NUMERIC) if selected.schema.is_nominal else selected
        sorted_values = np.sort(numbers.values[np.isfinite(numbers.values)])
        if len(sorted_values) == 0 or sorted_values[0] == sorted_values[-1]:
            raise WorkbenchError(f'"{column}" needs at least two different numbers to be cut.')
        return numbers.schema, sorted_values

    def show_result(result: tuple[ColumnSchema, Array]) -> None:
        DiscretizeDialog(workspace, *result, parent).open()

    workspace.start_job("cut", sort_values, show_result)


class BinsModel(FlatTableModel):
    titles = ("Class", "Up to and including", "Rows", "Share")
    right_aligned = (UPPER_BOUND, ROWS, FRACTION)
    edited = Signal(str)  # What was wrong with the edit, if anything.

    def __init__(self, column_schema: ColumnSchema, sorted_values: Array) -> None:
        super().__init__()
        self.column_schema, self.sorted_values = column_schema, sorted_values
        self.bin_edges: list[float] = []
        self.custom_names: dict[int, str] = {}

    def build_step(self) -> Discretize:
        names = make_class_names(self.bin_edges, lambda edge: format_display_value(self.column_schema, edge))
        selected = tuple(self.custom_names.get(index) or name for index, name in enumerate(names))
        return Discretize(self.column_schema.name, tuple(self.bin_edges), selected)

    def is_editable(self, row: int, column: int) -> bool:
        return column == NAME or (column == UPPER_BOUND and row < len(self.bin_edges))

    def get_cell_data(self, row: int, column: int, role: int) -> Any:
        if role not in (DataRole.DisplayRole, DataRole.EditRole):
            return None
        count = np.diff(
            [0, *np.searchsorted(self.sorted_values, self.bin_edges, side="right"), len(self.sorted_values)]
        )[row]
        bound = (
            format_display_value(self.column_schema, self.bin_edges[row]) if row < len(self.bin_edges) else ""
        )
        return (
            self.build_step().names[row],
            bound,
            f"{count:,}",
            format_percentage(count / len(self.sorted_values)),
        )[column]

    def setData(self, index: Index, value: Any, role: int = DataRole.EditRole) -> bool:
        before, error_message = (list(self.bin_edges), dict(self.custom_names)), ""
        try:
            if index.column() == UPPER_BOUND:
                self.bin_edges[index.row()] = parse_typed_value(self.column_schema, str(value))
                self.bin_edges.sort()
            elif value != self.build_step().names[index.row()]:
                self.custom_names[index.row()] = str(value).strip()
            self.build_step()
        except WorkbenchError as error:
            (self.bin_edges, self.custom_names), error_message = before, str(error)
        self.edited.emit(error_message)
        return not error_message


class DiscretizeDialog(QDialog):
    def __init__(
        self, workspace: Workspace, column_schema: ColumnSchema, sorted_values: Array, parent: QWidget
    ) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self.setWindowTitle("Cut into classes")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(500, 420)
        self.model = BinsModel(column_schema, sorted_values)
        self.grid = GridView(self.model, "Classes", (None, 140, 80, 64))
        self.count, self.method = QSpinBox(), QComboBox()
        self.histogram, self.error_label = ColumnHistogram(), Label(tone="error", wrap=True)
        self.count.setRange(2, 20)
        self.count.setValue(3)
        self.count.setAccessibleName("Number of classes")
        self.method.addItems(["with equally many rows", "of equal width"])
        self.method.setAccessibleName("Where to cut")
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.cut = buttons.addButton("Cut", QDialogButtonBox.ButtonRole.AcceptRole)
        choices = QHBoxLayout()
        for widget in (self.count, Label("classes"), self.method):
            choices.addWidget(widget)
        choices.addStretch()
        layout = QVBoxLayout(self)
        layout.addWidget(Label(column_schema.name, "title", wrap=True))
        layout.addLayout(choices)
        layout.addWidget(self.histogram, 2)
        layout.addWidget(self.grid, 3)
        layout.addWidget(Label("Type over a name or a bound to change it.", "muted"))
        layout.addWidget(self.error_label)
        layout.addWidget(buttons)
        self.count.valueChanged.connect(self._suggest_edges)
        self.method.currentIndexChanged.connect(self._suggest_edges)
        self.model.edited.connect(self._refresh)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self._suggest_edges()

    def _suggest_edges(self) -> None:
        model = self.model
        bin_edges = suggest_thresholds(
            model.sorted_values, self.count.value(), self.method.currentIndex() == 0
        )
        if (
            model.column_schema.column_type is ColumnType.DATE
            and model.sorted_values[-1] - model.sorted_values[0] > 60 * _SECONDS_PER_DAY
        ):
            bin_edges = tuple(sorted({edge // _SECONDS_PER_DAY * _SECONDS_PER_DAY for edge in bin_edges}))
        if len(bin_edges) != len(model.bin_edges):
            model.custom_names = {}
        model.bin_edges = list(bin_edges)
        self._refresh("")

    def _refresh(self, error_message: str) -> None:
        model = self.model
        model.refresh_rows(len(model.bin_edges) + 1)
        self.error_label.set_message(error_message)
        values = np.append(
            model.sorted_values[:: len(model.sorted_values) // _MAX_HISTOGRAM_VALUES + 1][:-1],
            model.sorted_values[-1],
        )
        labels = np.searchsorted(model.bin_edges, values)
        summary = summarize_column(Column(model.column_schema, values), labels, model.build_step().names)
        self.histogram.draw(model.column_schema, summary, model.bin_edges)

    def accept(self) -> None:
        self.cut.setFocus()
        step, table = self.model.build_step(), self._workspace.table
        is_target = table is not None and table.get_column(step.column).role is Role.TARGET

        def append_cut(recipe: Recipe) -> Recipe:
            # An explicit regression task would convert the new class names back to numbers.
            resets_task = is_target and recipe.task is TaskType.REGRESSION
            return (recipe.with_target(step.column) if resets_task else recipe).append_steps(step)

        change_recipe(self._workspace, f"Cut {step.column}", append_cut)
        super().accept()
