"""The dialog that assigns a feature's categories to branches."""

from typing import Any

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QHBoxLayout, QPushButton, QVBoxLayout, QWidget

from workbench.figures.colours import resolve_class_colours
from workbench.gui.data.bars import paint_bar
from workbench.gui.inspector.node_statistics import FeatureDistribution
from workbench.gui.widgets.grid import ChartDelegate, DataRole, FlatTableModel, GridView
from workbench.gui.widgets.text import Label, describe_control, format_tooltip
from workbench.model.split import Split
from workbench.table.dataset import DatasetSchema


class _CategoryModel(FlatTableModel):
    def __init__(self, names: list[str], distribution: FeatureDistribution) -> None:
        super().__init__()
        size_title = "Weight" if distribution.is_weighted else "Rows"
        target_titles = ("Mean", "Spread") if distribution.target_plot else ("By class",)
        self.titles = ("Value", "Branch", size_title, *target_titles)
        self.right_aligned = range(1, len(self.titles) - 1)
        self.names, self.branches = names, [0] * len(names)
        self._distribution = distribution

    def get_cell_data(self, row: int, column: int, role: int) -> Any:
        if role == DataRole.DisplayRole:
            distribution, statistics = self._distribution, self._distribution.statistics[row]
            size_text = distribution.format_size(distribution.get_weight(statistics))
            mean_text = distribution.target_plot.format_mean(statistics) if distribution.target_plot else ""
            return (self.names[row], str(self.branches[row] + 1), size_text, mean_text, "")[column]
        return format_tooltip(self.names[row]) if role == DataRole.ToolTipRole else None


class GroupingDialog(QDialog):
    def __init__(
        self, schema: DatasetSchema, distribution: FeatureDistribution, split: Split, parent: QWidget
    ) -> None:
        column_schema = schema.inputs[split.column]
        super().__init__(parent)
        self.setWindowTitle(f"Branches of {column_schema.name}")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        assert distribution.codes is not None
        self._codes, self._statistics = distribution.codes.tolist(), distribution.statistics
        self._target_plot = distribution.target_plot
        self._colours, self._max_total = (
            resolve_class_colours(schema),
            distribution.statistics.sum(axis=1).max(initial=0),
        )
        self._values = _CategoryModel([column_schema.categories[code] for code in self._codes], distribution)
        widths = (None, 64, 64, 90, 110) if self._target_plot else (None, 64, 64, 130)
        self.grid = GridView(self._values, "Values", widths)
        self.grid.setSelectionMode(GridView.SelectionMode.ExtendedSelection)
        self.grid.setItemDelegateForColumn(len(widths) - 1, ChartDelegate(self.grid, self._paint_bar))
        self.merge = describe_control(
            QPushButton("One branch", autoDefault=False), hint="Give the selected values one branch"
        )
        self.one_vs_rest_button = describe_control(
            QPushButton("Against the rest", autoDefault=False), hint="The selected values, and all others"
        )
        self.separate = describe_control(
            QPushButton("A branch each", autoDefault=False), hint="Give every value its own branch"
        )
        standard_buttons = QDialogButtonBox.StandardButton
        button_box = QDialogButtonBox(standard_buttons.Ok | standard_buttons.Cancel)
        self.ok = button_box.button(standard_buttons.Ok)
        tools = QHBoxLayout()
        for button in (self.merge, self.one_vs_rest_button, self.separate):
            tools.addWidget(button)
        column = QVBoxLayout(self)
        column.addWidget(Label("Select values, then say how they branch.", "muted"))
        column.addLayout(tools)
        column.addWidget(self.grid)
        column.addWidget(button_box)
        self.resize(470, 420)

        self.merge.clicked.connect(lambda: self._move_selection_to_new_branch(self._values.branches))
        self.one_vs_rest_button.clicked.connect(
            lambda: self._move_selection_to_new_branch([0] * len(self._codes))
        )
        self.separate.clicked.connect(lambda: self._assign(list(range(len(self._codes)))))
        button_box.accepted.connect(self.accept)
        button_box.rejected.connect(self.reject)
        branch_of = {code: branch for branch, group in enumerate(split.groups) for code in group}
        self._assign([branch_of.get(code, 0) for code in self._codes])

    def get_groups(self) -> tuple[tuple[int, ...], ...]:
        groups: dict[int, list[int]] = {}
        for code, branch in zip(self._codes, self._values.branches, strict=True):
            groups.setdefault(branch, []).append(code)
        return tuple(map(tuple, groups.values()))

    def _move_selection_to_new_branch(self, others: list[int]) -> None:
        if selected := {index.row() for index in self.grid.selectionModel().selectedRows()}:
            self._assign([-1 if row in selected else branch for row, branch in enumerate(others)])

    def _assign(self, branches: list[int]) -> None:
        numbers = {branch: number for number, branch in enumerate(dict.fromkeys(branches))}
        self._values.branches = [numbers[branch] for branch in branches]
        self._values.refresh_rows(len(branches))
        self.ok.setEnabled(len(numbers) > 1)

    def _paint_bar(self, painter: QPainter, area: QRect, row: int) -> None:
        area, statistics = area.adjusted(0, 3, 0, -3), self._statistics[row]
        if self._target_plot:
            self._target_plot.paint_marker(painter, area.toRectF(), statistics)
        else:
            paint_bar(painter, area, statistics, self._max_total, self._colours)
