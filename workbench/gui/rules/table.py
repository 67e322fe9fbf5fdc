"""The table of rules. Only visible rows are formatted."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PySide6.QtCore import QRect, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QFontMetrics, QKeyEvent, QKeySequence, QResizeEvent
from PySide6.QtWidgets import QApplication, QFrame, QHeaderView

from workbench.figures.colours import ValueScale, resolve_decision_colours
from workbench.figures.tree.target_scales import compute_target_scales
from workbench.gui.rules.rule_statistics import RuleStatistics
from workbench.gui.theme import get_theme_colours
from workbench.gui.widgets.grid import ROW_HEIGHT, DataRole, FlatTableModel, GridView, Index
from workbench.gui.widgets.icons import make_swatch_icon
from workbench.gui.widgets.text import format_tooltip
from workbench.model.formatting import format_condition, format_decision, format_rule
from workbench.model.rules import RuleList
from workbench.model.tree import Tree

# The columns of RuleStatistics follow from ROWS on.
NUMBER, RULE, DECISION, ROWS = range(4)
_MAX_VALUES, _MAX_LINES = 5, 8
_MAX_COLUMN_WIDTH, _AUTOSIZE_SAMPLE_ROWS = 200, 30


class RulesModel(FlatTableModel):
    """`order` gives the rule in each row.

    Editing a rule's cell emits `renamed` with its node or rule index.
    """

    renamed = Signal(int, str)
    titles: Sequence[str] = ("#", "If", "Then")

    def __init__(self) -> None:
        super().__init__()
        self.statistics: RuleStatistics | None = None
        self.order = np.arange(0)
        self._texts: dict[int, str] = {}
        self._names: dict[int, str] = {}
        self._width, self._selected_count = 300, 0
        self._colour_scale: ValueScale | None = None

    def set_statistics(self, statistics: RuleStatistics) -> None:
        self.beginResetModel()
        self.statistics, self._texts, self._selected_count = statistics, {}, 0
        self.n_rows, model = len(statistics.leaf_indices), statistics.model
        self._colour_scale = None
        if isinstance(model, Tree) and model.schema.is_regression:
            self._colour_scale = compute_target_scales(model).colour_scale
        self.order = np.arange(self.n_rows)
        self.titles = (
            "#",
            "Segment" if statistics.segments else "If",
            "Then",
            *(column.header for column in statistics.columns),
        )
        self.right_aligned = (NUMBER, *range(ROWS, len(self.titles)))
        self.endResetModel()

    def set_names(self, names: dict[int, str]) -> None:
        if names != self._names:
            self._names, self._texts = names, {}
            self.refresh_rows(self.n_rows)

    def set_selected_count(self, selected_count: int) -> None:
        """Mark the first `selected_count` rules as selected by the budget."""
        if selected_count != self._selected_count:
            self._selected_count = selected_count
            self.refresh_rows(self.n_rows)

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        if statistics := self.statistics:
            model, leaves = statistics.model, statistics.leaf_indices
            if column >= ROWS:
                key = np.array(statistics.columns[column - ROWS].cells)
            else:
                keys = {NUMBER: model.leaf_numbers[leaves], DECISION: model.decisions[leaves]}
                key = keys.get(column, np.arange(self.n_rows))
            is_descending = column >= 0 and order == Qt.SortOrder.DescendingOrder
            self.beginResetModel()
            self.order = np.argsort(-key if is_descending else key, kind="stable")
            self.endResetModel()

    def format_rule(self, rule: int, max_values: int | None) -> str:
        assert self.statistics
        conditions, model = self.statistics.get_conditions(rule), self.statistics.model
        if not conditions and isinstance(model, RuleList):
            other_rule = "other rule" if self.statistics.segments else "rule above"
            return f"no {other_rule} applies" if model.n_leaves > 1 else "all rows"
        return format_rule(model.schema, conditions, max_values)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = DataRole.DisplayRole) -> Any:
        if (
            role == DataRole.ToolTipRole
            and orientation == Qt.Orientation.Horizontal
            and self.statistics
            and section >= ROWS
        ):
            return format_tooltip(self.statistics.columns[section - ROWS].help)
        return super().headerData(section, orientation, role)

    def is_editable(self, row: int, column: int) -> bool:
        return column == RULE

    def setData(self, index: Index, value: Any, role: int = DataRole.EditRole) -> bool:
        assert self.statistics
        self.renamed.emit(int(self.statistics.leaf_indices[self.order[index.row()]]), str(value))
        return True

    def get_cell_data(self, row: int, column: int, role: int) -> Any:
        if (statistics := self.statistics) is None:
            return None
        rule = int(self.order[row])
        leaf_index = int(statistics.leaf_indices[rule])
        decision = statistics.model.decisions[leaf_index]
        if role == DataRole.DisplayRole:
            return self._format_cell(statistics, rule, column)
        if role == DataRole.EditRole:
            return self._names.get(leaf_index, "")
        if role == DataRole.BackgroundRole and rule < self._selected_count:
            shade = QColor(get_theme_colours().accent)
            shade.setAlpha(28)
            return shade
        if role == DataRole.DecorationRole and column == DECISION:
            if self._colour_scale:
                return make_swatch_icon(self._colour_scale.get_colour(decision))
            return make_swatch_icon(resolve_decision_colours(statistics.model)[decision])
        if role == DataRole.ToolTipRole and column in (RULE, DECISION):
            return format_tooltip(
                f"If {self.format_rule(rule, 200)}\nthen "
                f"{format_decision(statistics.model, decision)}\nDouble-click to name it."
            )
        return None

    def set_wrap_width(self, width: int) -> None:
        if width != self._width:
            self._width, self._texts = width, {}

    def _wrap_rule(self, rule: int) -> str:
        """Format `rule` on several lines, breaking between conditions where possible."""
        assert self.statistics
        schema, metrics = self.statistics.model.schema, QFontMetrics(QApplication.font())
        texts = [
            format_condition(schema, condition, _MAX_VALUES)
            for condition in self.statistics.get_conditions(rule)
        ]
        lines = texts[:1] or [self.format_rule(rule, None)]
        for text in texts[1:]:
            if metrics.horizontalAdvance(longer := f"{lines[-1]} and {text}") <= self._width:
                lines[-1] = longer
            else:
                lines.append(f"and {text}")
        return "\n".join(lines)

    def _format_cell(self, statistics: RuleStatistics, rule: int, column: int) -> str:
        model, leaf_index = statistics.model, int(statistics.leaf_indices[rule])
        if column == NUMBER:
            return "✓ " * (rule < self._selected_count) + str(model.leaf_numbers[leaf_index])
        if column == DECISION:
            return format_decision(model, model.decisions[leaf_index])
        if column == RULE:
            if rule not in self._texts:
                title = f"{self._names[leaf_index]}:\n" if leaf_index in self._names else ""
                self._texts[rule] = title + self._wrap_rule(rule)
            return self._texts[rule]
        return statistics.columns[column - ROWS].format_cell(rule, "\n") or "–"


class RulesTable(GridView):
    def __init__(self) -> None:
        self.rules = RulesModel()
        super().__init__(self.rules, "Rules", (34, None, 90))
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setWordWrap(True)
        self.setEditTriggers(self.EditTrigger.DoubleClicked | self.EditTrigger.EditKeyPressed)
        self.setAlternatingRowColors(True)
        self.setIconSize(QSize(10, 10))
        self.horizontalHeader().setSectionsClickable(True)
        self.horizontalHeader().setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self.setSortingEnabled(True)
        self._resize_timer = QTimer(self, singleShot=True)
        self._resize_timer.timeout.connect(self._fit_rows)
        self.verticalScrollBar().valueChanged.connect(self._fit_rows)
        self.horizontalHeader().sectionResized.connect(lambda: self._resize_timer.start())
        self.rules.modelReset.connect(self._resize_timer.start)
        self.rules.dataChanged.connect(lambda: self._resize_timer.start())

    def fill(self, statistics: RuleStatistics, with_decisions: bool) -> None:
        header, metrics, previous_titles = self.horizontalHeader(), self.fontMetrics(), self.rules.titles
        self.rules.set_statistics(statistics)
        if self.rules.titles != previous_titles:
            header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self.rules.sort(header.sortIndicatorSection(), header.sortIndicatorOrder())
        self.setColumnHidden(DECISION, not with_decisions)
        model = statistics.model
        decisions = (
            (model.decisions.min(), model.decisions.max())
            if model.schema.is_regression
            else range(len(model.decision_names))
        )
        names = (format_decision(model, decision) for decision in decisions)
        max_name_width = max(map(metrics.horizontalAdvance, names))
        widest_number = "✓ " * bool(statistics.segments) + str(len(statistics.model.leaf_indices))
        header.resizeSection(NUMBER, metrics.horizontalAdvance(widest_number) + 14)
        header.resizeSection(DECISION, min(max(max_name_width + 32, 54), 150))
        header.setSectionResizeMode(RULE, QHeaderView.ResizeMode.Stretch)
        for section, column in enumerate(statistics.columns, ROWS):
            magnitudes = np.nan_to_num(np.abs(np.array(column.cells)))
            rows = (*range(min(len(magnitudes), _AUTOSIZE_SAMPLE_ROWS)), int(magnitudes.argmax()))
            lines = "\n".join([column.header, *(column.format_cell(row, "\n") for row in rows)]).split("\n")
            header.resizeSection(
                section, min(max(map(metrics.horizontalAdvance, lines)) + 16, _MAX_COLUMN_WIDTH)
            )
        self._fit_rows()

    def show_rule(self, rule: int | None) -> None:
        if rule is None:
            self.selectionModel().clear()
        else:
            self.setCurrentIndex(self.rules.index(int(np.argmax(self.rules.order == rule)), RULE))

    def get_current_rule(self) -> int | None:
        return int(self.rules.order[self.currentIndex().row()]) if self.currentIndex().isValid() else None

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._resize_timer.start()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy) and (rule := self.get_current_rule()) is not None:
            QApplication.clipboard().setText(self.rules.format_rule(rule, None))
        else:
            super().keyPressEvent(event)

    def _fit_rows(self) -> None:
        metrics, text_area = self.fontMetrics(), QRect(0, 0, self.columnWidth(RULE) - 8, 0)
        self.rules.set_wrap_width(text_area.width() - 2)
        row, max_height = max(self.rowAt(0), 0), _MAX_LINES * metrics.lineSpacing()
        has_intervals = bool(self.rules.statistics and self.rules.statistics.segments)
        min_height = 2 * metrics.lineSpacing() + 8 if has_intervals else ROW_HEIGHT
        remaining_height = self.viewport().height() + max_height
        while row < self.rules.n_rows and remaining_height > 0:
            text = self.rules.get_cell_data(row, RULE, DataRole.DisplayRole)
            needed = metrics.boundingRect(text_area, Qt.TextFlag.TextWordWrap, text).height()
            self.setRowHeight(row, height := max(min(needed, max_height) + 8, min_height))
            row, remaining_height = row + 1, remaining_height - height
