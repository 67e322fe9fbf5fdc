"""The target against one feature at a node, with the split marked."""

import math

import numpy as np
from PySide6.QtCore import QEvent, QRect, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QHelpEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QToolTip, QWidget

from workbench.base.arrays import FloatArray
from workbench.figures.charts.binning import HistogramBins
from workbench.figures.colours import resolve_class_colours
from workbench.gui import theme
from workbench.gui.data.bars import paint_bar, paint_stack
from workbench.gui.inspector.node_statistics import FeatureDistribution
from workbench.gui.inspector.target_plot import TargetPlot
from workbench.gui.widgets.text import format_tooltip
from workbench.model.formatting import (
    format_condition_parts,
    format_target_value,
    format_value,
    replace_unprintable,
)
from workbench.model.split import Condition, Split
from workbench.objective.regression import SUM, WEIGHT
from workbench.table.column import ColumnType
from workbench.table.dataset import DatasetSchema

_LINE_HEIGHT, _STRIP_HEIGHT, _CHART_HEIGHT, _MAX_LINES = 17, 10, 78, 12
_TRUNCATION_RATIO = 3
_TARGET_CHART_HEIGHT = 104
_SECONDS_PER_DAY = 86_400
_ALIGN = Qt.AlignmentFlag


class SplitHistogram(QWidget):
    """Shows one row per branch for a nominal feature; for a numeric one, bars on which a click sets the
    threshold.

    A strip below the bars shows each bin's class proportions at full height, so that sparse bins are
    readable. For a numeric target, each bin or branch shows its mean and standard deviation instead, and the
    strip shows the bins' weights.
    """

    threshold_selected = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.lines: list[tuple[str, FloatArray]] = []
        self._displayed: tuple[DatasetSchema, FeatureDistribution, Split] | None = None

    def draw(self, schema: DatasetSchema, distribution: FeatureDistribution, split: Split) -> None:
        self._displayed, self.lines = (schema, distribution, split), []
        self.setAccessibleName("Target by column" if distribution.target_plot else "Histogram by class")
        if distribution.codes is not None:
            bin_by_code = {code: bar for bar, code in enumerate(distribution.codes.tolist())}
            for group in filter(None, split.groups):
                bars = [bin_by_code[code] for code in group if code in bin_by_code]
                text = format_condition_parts(schema, Condition(split.column, group), 8)[1].removeprefix(
                    " = "
                )
                self.lines.append((text, distribution.statistics[bars].sum(axis=0)))
            if len(self.lines) > _MAX_LINES:
                self.lines.sort(key=lambda line: -distribution.get_weight(line[1]))
                rest = self.lines[_MAX_LINES - 1 :]
                self.lines[_MAX_LINES - 1 :] = [
                    (f"{len(rest):,} more", np.sum([line[1] for line in rest], axis=0))
                ]
        if distribution.missing.any():
            self.lines.append(("(missing)", distribution.missing))
        self.setFixedHeight(self._get_lines_top() + _LINE_HEIGHT * len(self.lines))
        self.setCursor(
            Qt.CursorShape.ArrowCursor if distribution.bins is None else Qt.CursorShape.SplitHCursor
        )
        self.update()

    def _get_lines_top(self) -> int:
        """Return the y coordinate of the first text row."""
        if self._displayed is None or self._displayed[1].bins is None:
            return 0
        return _TARGET_CHART_HEIGHT if self._displayed[1].target_plot else _CHART_HEIGHT

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._displayed is None:
            return
        schema, distribution, _ = self._displayed
        colours, metrics = resolve_class_colours(schema), self.fontMetrics()
        with QPainter(self) as painter:
            if distribution.bins is not None:
                self._paint_chart(painter, distribution.bins, colours)
            max_width = max((metrics.horizontalAdvance(text) for text, _ in self.lines), default=0)
            left = min(max_width + 8, self.width() // 2)
            sizes, plot = [distribution.get_weight(line[1]) for line in self.lines], distribution.target_plot
            figures = [
                distribution.format_size(size) if plot is None else plot.format_mean(statistics)
                for size, (_, statistics) in zip(sizes, self.lines, strict=True)
            ]
            # The row that sums the remaining categories is excluded from the scale, which it would dominate.
            max_total = (
                max(
                    [
                        distribution.get_weight(distribution.statistics) * bool(self._get_lines_top()),
                        *sizes[: _MAX_LINES - 1],
                    ]
                )
                or 1
            )
            count_width = max(map(metrics.horizontalAdvance, figures), default=0) + 14
            for number, (text, statistics) in enumerate(self.lines):
                line = QRect(0, self._get_lines_top() + number * _LINE_HEIGHT, self.width(), _LINE_HEIGHT)
                painter.setPen(QColor(theme.get_theme_colours().text))
                text = metrics.elidedText(replace_unprintable(text), Qt.TextElideMode.ElideRight, left - 6)
                painter.drawText(line, _ALIGN.AlignVCenter, text)
                painter.setPen(QColor(theme.get_theme_colours().muted))
                painter.drawText(line, _ALIGN.AlignVCenter | _ALIGN.AlignRight, figures[number])
                area = line.adjusted(left, 3, -count_width, -3)
                if plot:
                    plot.paint_marker(painter, area.toRectF(), statistics)
                else:
                    paint_bar(painter, area, statistics, max(max_total, sizes[number]), colours)

    def _paint_chart(self, painter: QPainter, bins: HistogramBins, colours: tuple[str, ...]) -> None:
        assert self._displayed
        _, distribution, split = self._displayed
        baseline_y, palette = self._get_lines_top() - _LINE_HEIGHT - _STRIP_HEIGHT, theme.get_theme_colours()
        if distribution.target_plot:
            self._paint_means(painter, distribution.statistics, distribution.target_plot, baseline_y)
        else:
            self._paint_bars(painter, distribution, colours, baseline_y)
        painter.fillRect(0, baseline_y, self.width(), 1, QColor(palette.outline))
        for bound in (split.threshold, split.upper):
            if math.isfinite(bound):
                x = 1 + bins.get_position(bound) * (self.width() - 2)
                painter.fillRect(QRectF(x - 1.5, 0, 2, baseline_y + _STRIP_HEIGHT), QColor(palette.text))
        self._paint_axis(painter, QRect(0, baseline_y + _STRIP_HEIGHT + 1, self.width(), _LINE_HEIGHT - 1))

    def _paint_means(
        self, painter: QPainter, statistics: FloatArray, plot: TargetPlot, baseline_y: int
    ) -> None:
        pitch, weights = self.width() / len(statistics), statistics[:, WEIGHT]
        muted = QColor(theme.get_theme_colours().muted)
        bars = np.flatnonzero(weights)
        for bar in bars:
            left, right = round(bar * pitch), round((bar + 1) * pitch) - 1
            area = QRectF(left, 4, right - left, baseline_y - 8)
            plot.paint_marker(painter, area, statistics[bar], is_vertical=True)
            height = max((_STRIP_HEIGHT - 1) * weights[bar] / weights.max(), 1)
            painter.fillRect(QRectF(left, baseline_y + 1, right - left, height), muted)
        # The axis limits go in the two corners that the trend leaves empty.
        means = statistics[bars, SUM] / weights[bars]
        is_rising = len(bars) < 2 or means[: len(bars) // 2].mean() <= means[len(bars) // 2 :].mean()
        sides = (_ALIGN.AlignLeft, _ALIGN.AlignRight) if is_rising else (_ALIGN.AlignRight, _ALIGN.AlignLeft)
        painter.setPen(muted)
        for corner, value in (
            (sides[0] | _ALIGN.AlignTop, plot.axis.high),
            (sides[1] | _ALIGN.AlignBottom, plot.axis.low),
        ):
            painter.drawText(
                QRect(0, 0, self.width(), baseline_y), corner, format_target_value(plot.tree, value)
            )

    def _paint_bars(
        self, painter: QPainter, distribution: FeatureDistribution, colours: tuple[str, ...], baseline_y: int
    ) -> None:
        counts = distribution.statistics
        pitch, sizes = self.width() / len(counts), counts.sum(axis=1)
        second, largest = np.sort(np.append(sizes, 0))[-2:]
        # A dominant bar, such as one of zeros, is truncated so that the others stay visible.
        max_count = 1.5 * second if largest > _TRUNCATION_RATIO * second > 0 else largest
        for bar in np.flatnonzero(sizes):
            left, right = round(bar * pitch), round((bar + 1) * pitch) - 1
            height = max((baseline_y - 3) * min(sizes[bar] / max_count, 1), 1.5)
            for top, part_height in ((baseline_y - height, height), (baseline_y + 3, _STRIP_HEIGHT - 3)):
                paint_stack(painter, QRectF(left, top, right - left, part_height), counts[bar], colours)
            if sizes[bar] > max_count:
                self._paint_break(painter, left, right, distribution.format_size(sizes[bar], with_unit=True))

    def _paint_break(self, painter: QPainter, left: int, right: int, size: str) -> None:
        painter.fillRect(left, _LINE_HEIGHT, right - left, 3, QColor(theme.get_theme_colours().window))
        painter.setPen(QColor(theme.get_theme_colours().muted))
        before = right > self.width() // 2
        text_area = (
            QRect(0, 0, left - 4, _LINE_HEIGHT) if before else QRect(right + 4, 0, self.width(), _LINE_HEIGHT)
        )
        painter.drawText(text_area, _ALIGN.AlignRight if before else _ALIGN.AlignLeft, size)

    def _paint_axis(self, painter: QPainter, axis: QRect) -> None:
        """Label the ends of the axis and, if it is non-linear, its midpoint."""
        assert self._displayed
        schema, distribution, split = self._displayed
        column_schema = schema.inputs[split.column]
        marks = dict(zip((_ALIGN.AlignLeft, _ALIGN.AlignRight), distribution.value_range, strict=True))
        if distribution.bins and distribution.bins.is_nonlinear:
            marks[_ALIGN.AlignHCenter] = self._get_value_at(self.width() / 2)
        painter.setPen(QColor(theme.get_theme_colours().muted))
        if distribution.bins and distribution.bins.is_nonlinear:
            painter.drawLine(axis.center().x(), axis.top(), axis.center().x(), axis.top() + 2)
        for side, value in marks.items():
            short = value if column_schema.column_type is ColumnType.DATE else float(f"{value:.6g}")
            painter.drawText(axis, side | _ALIGN.AlignVCenter, format_value(column_schema, short))

    def _get_value_at(self, x: float) -> float:
        """Return the feature value at pixel `x`, rounded to the precision of the bin width."""
        assert self._displayed and self._displayed[1].bins is not None
        schema, _, split = self._displayed
        edges = self._displayed[1].bins.edges
        positions = np.linspace(0, self.width(), len(edges))
        value = float(np.interp(x, positions, edges))
        bar = float(np.diff(edges)[np.searchsorted(positions[1:-1], x)])
        if schema.inputs[split.column].column_type is ColumnType.DATE:
            unit = next((unit for unit in (_SECONDS_PER_DAY, 60) if len(edges) * bar > 5 * unit), 1)
            return float(round(value / unit) * unit)
        return round(value, -math.floor(math.log10(bar))) + 0.0 if 0 < bar < math.inf else value

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._get_lines_top() and event.buttons() & Qt.MouseButton.LeftButton:
            self.threshold_selected.emit(self._get_value_at(event.position().x()))

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip and self._displayed:
            line, hint = (
                (event.pos().y() - self._get_lines_top()) // _LINE_HEIGHT,
                "Click or drag to set the threshold",
            )
            if (bins := self._displayed[1].bins) and bins.is_nonlinear:
                hint += ". The scale is uneven, since the column is skewed."
            if 0 <= line < len(self.lines):
                hint = self._describe_group(*self.lines[line])
            elif bins and self._displayed[1].target_plot:
                bar = min(max(event.x() * len(bins) // self.width(), 0), len(bins) - 1)
                hint = self._describe_group(hint, self._displayed[1].statistics[bar])
            QToolTip.showText(event.globalPos(), format_tooltip(hint), self)
            return True
        return super().event(event)

    def _describe_group(self, heading: str, statistics: FloatArray) -> str:
        assert self._displayed
        schema, distribution, _ = self._displayed
        if distribution.target_plot is None:
            lines = [
                f"{schema.classes[label]}: {distribution.format_size(statistics[label], with_unit=True)}"
                for label in np.flatnonzero(statistics)[:20]
            ]
        else:
            lines = [distribution.format_size(statistics[WEIGHT], with_unit=True)]
            lines += [distribution.target_plot.describe_moments(statistics)] * bool(statistics[WEIGHT])
        return "\n".join([heading, *lines])
