"""The inspector's tables of classes, target statistics and candidate splits."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QFont, QResizeEvent
from PySide6.QtWidgets import QFrame, QHeaderView

from workbench.evaluation.results import Estimate, Metric
from workbench.figures.colours import resolve_class_colours
from workbench.gui.inspector.node_statistics import NodeStatistics, SplitRanking
from workbench.gui.widgets.grid import DataRole, FlatTableModel, GridView
from workbench.gui.widgets.icons import make_swatch_icon
from workbench.gui.widgets.text import format_tooltip
from workbench.model.formatting import (
    format_class,
    format_condition,
    format_count,
    format_decision,
    format_percentage,
    format_target_value,
    format_weight,
)
from workbench.model.tree import Tree
from workbench.objective.regression import FIRST_QUANTILE, STANDARD_DEVIATION
from workbench.table.dataset import DatasetSchema
from workbench.text.summaries import format_metric

_ROW_HEIGHT, _MIN_NAME_WIDTH = 20, 56

_MAX_COMPARED_DECISIONS = 4


class TextRowsModel(FlatTableModel):
    """Preformatted rows, each with a tooltip and an optional colour. One row may be bold."""

    def __init__(self) -> None:
        super().__init__()
        self.texts: list[Sequence[str]] = []
        self.tooltips: list[str] = []
        self.colours: list[str] = []
        self.bold: int | None = None

    def get_cell_data(self, row: int, column: int, role: int) -> Any:
        if role == DataRole.DisplayRole:
            return self.texts[row][column]
        if role == DataRole.ToolTipRole:
            return format_tooltip(self.tooltips[row])
        if role == DataRole.DecorationRole and self.colours and column == 0:
            return make_swatch_icon(self.colours[row])
        if role == DataRole.FontRole and row == self.bold and column == 0:
            font = QFont()
            font.setBold(True)
            return font
        return None


class CompactTable(GridView):
    """A table as tall as its rows, up to `max_rows`. The first column takes the remaining width."""

    def __init__(self, name: str, max_rows: int) -> None:
        self.lines = TextRowsModel()
        super().__init__(self.lines, name, ())
        self._max_rows = max_rows
        self._widths: dict[int, int] = {}
        self.verticalHeader().setMinimumSectionSize(_ROW_HEIGHT)
        self.verticalHeader().setDefaultSectionSize(_ROW_HEIGHT)
        self.horizontalHeader().setMinimumSectionSize(20)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setIconSize(QSize(10, 10))
        self.setFrameShape(QFrame.Shape.StyledPanel)

    def fill(self, titles: Sequence[str], texts: list[Sequence[str]], tooltips: list[str]) -> None:
        lines, header, metrics = self.lines, self.horizontalHeader(), self.fontMetrics()
        lines.beginResetModel()
        lines.titles, lines.right_aligned = titles, range(1, len(titles))
        lines.texts, lines.tooltips, lines.n_rows = texts, tooltips, len(texts)
        lines.endResetModel()
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self._widths = {}
        for column, title in enumerate(titles[1:], 1):
            max_width = max((metrics.horizontalAdvance(row[column]) for row in texts[:50]), default=0)
            self._widths[column] = max(max_width + 13, metrics.horizontalAdvance(title) + 14)
        self._distribute_width()
        self.setFixedHeight(header.sizeHint().height() + _ROW_HEIGHT * min(len(texts), self._max_rows) + 2)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._distribute_width()

    def _distribute_width(self) -> None:
        """Hide trailing numeric columns if the names need their width.

        The tooltips still show those values.
        """
        available_width = self.viewport().width() - _MIN_NAME_WIDTH
        for column, width in self._widths.items():
            available_width -= width
            self.setColumnHidden(column, column > 1 and available_width < 0)
            self.horizontalHeader().resizeSection(column, width)


def list_classes(
    table: CompactTable, tree: Tree, node: int, statistics: NodeStatistics, measure: Metric
) -> None:
    """Fill `table` with the classes of `node`, showing the decided class in bold.

    In a weighted tree, a class's `count` is not a number of rows, and is omitted.
    """
    schema, classes, is_weighted = tree.schema, statistics.classes, tree.is_weighted
    has_costs = measure is not Metric.ACCURACY and tree.decides_classes
    scale = _compute_payoff_scale(statistics.payoffs)
    texts: list[Sequence[str]] = []
    tooltips = []
    for item in classes:
        name, fraction = format_class(schema, item.label), format_percentage(item.fraction.mean)
        decimals = int(item.fraction.margin < 0.006 or item.fraction.high < 0.1)
        interval_text = f"{item.fraction.low * 100:.{decimals}f}–{item.fraction.high * 100:.{decimals}f}"
        value = statistics.payoffs[item.label] if tree.decides_classes else 0.0
        payoff = format_metric(value, measure, scale) if has_costs else format_percentage(value)
        texts.append(
            (
                name,
                *[format_weight(item.count)] * (not is_weighted),
                f"{fraction} ({interval_text})",
                *[payoff] * has_costs,
            )
        )
        outcome = (
            f"an expected {measure} of {payoff} per case" if has_costs else f"an expected {payoff} of errors"
        )
        size_text = (
            f"{fraction} of weight" if is_weighted else f"{format_count(item.count, 'row')}, {fraction}"
        )
        tooltips.append(
            f"{name}: {size_text}, "
            f"with a 95 % interval of {interval_text} %."
            + f"\nDeciding {name} here has {outcome}."
            * tree.decides_classes
        )
    colours = resolve_class_colours(schema)
    table.lines.colours = [colours[item.label] for item in classes]
    table.lines.bold = (
        [item.label for item in classes].index(tree.decisions[node]) if tree.decides_classes else None
    )
    size_titles = ("Weight (range)",) if is_weighted else ("Rows", "Share (range)")
    table.fill(("Class", *size_titles, *[measure.capitalize()] * has_costs), texts, tooltips)


def list_target_statistics(table: CompactTable, tree: Tree, node: int, mean: Estimate) -> None:
    """Fill `table` with the distribution of a numeric target over the training rows of `node`."""
    format_value, outputs = partial(format_target_value, tree), tree.outputs[node]
    _, lower_quartile, median, upper_quartile, _ = map(format_value, outputs[FIRST_QUANTILE:])
    mean_text, mean_help = format_value(mean.mean), "The mean of the training rows."
    if not math.isnan(mean.low):
        mean_text += f" ± {format_value(mean.margin)}"
        mean_help += f" Its 95 % interval is {format_value(mean.low)} to {format_value(mean.high)}."
    rows = (
        ("Mean", mean_text, mean_help),
        ("Median", median, "Half of the rows lie below it."),
        ("Std. deviation", format_value(outputs[STANDARD_DEVIATION]), "The spread of single rows."),
        ("Middle 50 %", f"{lower_quartile} to {upper_quartile}", "From the lower to the upper quartile."),
    )
    table.lines.colours, table.lines.bold = [], None
    table.fill((tree.schema.target, ""), [row[:2] for row in rows], [row[2] for row in rows])


def describe_decision_payoff(tree: Tree, node: int, payoffs: Sequence[float], measure: Metric) -> str:
    """Compare the payoff of the decision at `node` with the next best, or the next few named decisions."""
    verb, scale = "cost" if measure is Metric.COST else "earn", _compute_payoff_scale(payoffs)
    best_first = sorted(
        range(len(payoffs)), key=lambda index: (index != tree.decisions[node], -measure.sign * payoffs[index])
    )
    (name, payoff), *others = (
        (format_decision(tree, decision), format_metric(payoffs[decision], measure, scale))
        for decision in best_first[: 2 if tree.decides_classes else _MAX_COMPARED_DECISIONS]
    )
    alternative = "".join(f'; "{other}" would {verb} {payoff_text}' for other, payoff_text in others)
    return f'Deciding "{name}" here {verb}s {payoff} per case{alternative}.'


def _compute_payoff_scale(payoffs: Sequence[float]) -> float:
    return max(map(abs, payoffs)) / 10


def format_gain(schema: DatasetSchema, gain: float) -> str:
    """Format `gain`, which for a numeric target is a fraction of the node's squared error."""
    return f"{gain * 100:.1f} %" if schema.is_regression else f"{gain:.3f}"


def list_candidates(
    table: CompactTable, schema: DatasetSchema, ranking: SplitRanking, split_feature: int
) -> None:
    """Fill `table` with `ranking`, showing `split_feature` in bold. The score appears only if it differs from
    the gain.
    """
    candidates = ranking.candidates
    scored = any(abs(candidate.score - candidate.gain) > 1e-9 for candidate in candidates)
    texts: list[Sequence[str]] = []
    tooltips = []
    for index, candidate in enumerate(candidates):
        split, score = candidate.split, format_gain(schema, candidate.score)
        name = (
            schema.inputs[split.column].name
            if split.groups
            else format_condition(schema, split.get_condition(0))
        )
        lines = [
            format_condition(schema, split.get_condition(branch), 6)
            for branch in range(min(split.n_branches, 12))
        ]
        lines += ["…"] * (split.n_branches > 12)
        if index >= ranking.n_eligible:
            score = f"({score})"
            lines.append("Its gain is below average, so this criterion passes it over.")
        texts.append((name, format_gain(schema, candidate.gain), *[score] * scored))
        tooltips.append("\n".join(lines))
    table.lines.bold = next(
        (row for row, candidate in enumerate(candidates) if candidate.split.column == split_feature), None
    )
    table.fill(("Column", "Gain", *["Score"] * scored), texts, tooltips)
