"""The confusion matrix as a shaded grid, with each class's recall and precision."""

from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QHeaderView

from workbench.evaluation.results import Evaluation, Metric
from workbench.figures.charts.style import truncate_label
from workbench.figures.colours import blend_colours
from workbench.gui.charts.table import ActivatableTableView
from workbench.gui.theme import get_theme_colours
from workbench.gui.widgets.grid import DataRole, FlatTableModel, Index
from workbench.gui.widgets.text import format_tooltip
from workbench.model.formatting import format_count, format_percentage, format_weight
from workbench.text.result_tables import build_confusion_table, format_decision_verb
from workbench.text.summaries import format_evaluated_name, format_metric

# More classes are numbered, so that their columns can be narrow and the whole matrix is in sight.
_MAX_NAMED_CLASSES = 6
_RATE_TOOLTIPS = ('Of the "{}" rows, the share found.', 'Of the "{}" decisions, the share that are right.')


def format_cell_title(evaluation: Evaluation, actual: int, predicted: int) -> str:
    verb = format_decision_verb(evaluation).lower()
    actual_name = format_evaluated_name(evaluation, evaluation.classes[actual])
    decision_name = format_evaluated_name(evaluation, evaluation.decision_names[predicted])
    return f'Actual "{actual_name}", {verb} "{decision_name}"'


class _ConfusionModel(FlatTableModel):
    def fill(self, evaluation: Evaluation) -> None:
        self.beginResetModel()
        self._evaluation, self._fields = evaluation, build_confusion_table(evaluation).columns[1:]
        self.n_rows, self.titles = len(evaluation.classes), [field.name for field in self._fields]
        self.endResetModel()

    def data(self, index: Index, role: int = DataRole.DisplayRole) -> Any:
        return (
            Qt.AlignmentFlag.AlignCenter if role == DataRole.TextAlignmentRole else super().data(index, role)
        )

    def get_cell_data(self, actual: int, predicted: int, role: int) -> Any:
        evaluation = self._evaluation
        decision_count, metric = len(evaluation.decision_names), evaluation.decision_metric
        if role == DataRole.DisplayRole:
            text = self._fields[predicted].format_cell(actual)
            totals = evaluation.cell_totals
            if totals is None or predicted >= decision_count or self.n_rows > _MAX_NAMED_CLASSES:
                return text
            total_text = format_metric(totals[actual, predicted], metric, abs(totals).max() / 1000)
            return f"{text}\n{metric} {total_text}"
        if predicted >= decision_count:
            name = format_evaluated_name(evaluation, evaluation.classes[actual])
            help_text = _RATE_TOOLTIPS[predicted - decision_count].format(name)
            return format_tooltip(help_text) if role == DataRole.ToolTipRole else None
        count = float(evaluation.confusion[actual, predicted])
        fraction = count / evaluation.confusion[actual].sum() if count else 0.0
        if role == DataRole.BackgroundRole and count:
            gains = evaluation.cost_matrix[actual] * metric.sign
            is_best = gains[predicted] == gains.max() if evaluation.named_decisions else actual == predicted
            colour = get_theme_colours().accent if is_best else get_theme_colours().error
            return QColor(blend_colours(get_theme_colours().surface, colour, 0.1 + 0.3 * fraction))
        if role == DataRole.ForegroundRole and not count:
            return QColor(get_theme_colours().faint)
        if role != DataRole.ToolTipRole:
            return None
        text = f"{format_cell_title(evaluation, actual, predicted)}\n"
        text += f"{format_count(count, 'row')}, {format_percentage(fraction)} of the class"
        if metric is not Metric.ACCURACY:
            total = (
                count * evaluation.cost_matrix[actual, predicted]
                if evaluation.cell_totals is None
                else evaluation.cell_totals[actual, predicted]
            )
            text += f"\nTotal {metric}: {format_metric(total, metric)}"
        return format_tooltip(text)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = DataRole.DisplayRole) -> Any:
        if not self.titles:
            return None
        evaluation, horizontal = self._evaluation, orientation == Qt.Orientation.Horizontal
        names, verb = (
            evaluation.decision_names if horizontal else evaluation.classes,
            format_decision_verb(evaluation),
        )
        if section >= len(names):
            return self.titles[section] if role == DataRole.DisplayRole and horizontal else None
        name = format_evaluated_name(evaluation, names[section])
        if role == DataRole.ToolTipRole:
            return format_tooltip(f'{verb if horizontal else "Actual"} "{name}"')
        if role != DataRole.DisplayRole:
            return None
        if self.n_rows <= _MAX_NAMED_CLASSES or evaluation.named_decisions:
            return (
                f"{verb}\n{truncate_label(name, 14)}" if horizontal else f"Actual {truncate_label(name, 22)}"
            )
        return str(section + 1) if horizontal else f"{section + 1}  {truncate_label(name, 22)}"


class ConfusionGrid(ActivatableTableView):
    def __init__(self) -> None:
        model = _ConfusionModel()
        super().__init__(model)
        self._model = model
        self.setAccessibleName("Confusion matrix")
        self.setCornerButtonEnabled(False)

    def fill(self, evaluation: Evaluation) -> None:
        self._model.fill(evaluation)
        n_classes, metrics, header = len(evaluation.classes), self.fontMetrics(), self.horizontalHeader()
        named = n_classes <= _MAX_NAMED_CLASSES or bool(evaluation.named_decisions)
        mode = QHeaderView.ResizeMode
        self.verticalHeader().setDefaultSectionSize(44 if named else metrics.height() + 5)
        widest_text = format_weight(evaluation.confusion.max()) + ".0" * bool(
            (evaluation.confusion % 1).any()
        )
        header.setSectionResizeMode(mode.Stretch if named else mode.Interactive)
        if not named:
            header.setDefaultSectionSize(
                max(map(metrics.horizontalAdvance, (widest_text, str(n_classes)))) + 15
            )
            for rate in (n_classes, n_classes + 1):
                header.resizeSection(rate, metrics.horizontalAdvance("Precision") + 16)
