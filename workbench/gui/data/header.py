"""The header of the row table: each column's name, type, role, missing fraction and histogram."""

from PySide6.QtCore import QPoint, QPointF, QRect, QSize, Qt, Signal
from PySide6.QtGui import QColor, QFont, QFontMetrics, QMouseEvent, QPainter, QPen
from PySide6.QtWidgets import QHeaderView

from workbench.gui import theme
from workbench.gui.data.bars import paint_histogram
from workbench.gui.data.formatting import find_detected_role, get_type_label
from workbench.gui.data.rows_model import RowsModel
from workbench.gui.widgets.grid import ALIGN_LEFT
from workbench.gui.workspace import Workspace
from workbench.model.formatting import format_percentage
from workbench.table.column import Role

_MENU_WIDTH = 22
_MAX_AUTOSIZED_COLUMNS, _AUTOSIZE_SAMPLE_ROWS = 200, 16


class ColumnHeader(QHeaderView):
    """A header in which a click sorts, and the arrow or a right click requests the column's menu."""

    menu_requested = Signal(int, QPoint)

    def __init__(self, rows: RowsModel, workspace: Workspace) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self._rows, self._workspace = rows, workspace
        workspace.changed.connect(self.viewport().update)
        self.setSectionsClickable(True)
        self.setDefaultSectionSize(112)
        self.setMinimumSectionSize(60)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.customContextMenuRequested.connect(self._request_menu)

    def sizeHint(self) -> QSize:
        return QSize(100, self.fontMetrics().height() * 3 + 36)

    def get_widths(self) -> dict[str, int]:
        return {
            name: self.sectionSize(section)
            for section, name in enumerate(self._rows.titles[:_MAX_AUTOSIZED_COLUMNS])
        }

    def resize_columns(self, widths: dict[str, int]) -> None:
        """Restore `widths` by column name, and size the other columns to their name and first values."""
        rows, metrics = self._rows, self.fontMetrics()
        for section, name in enumerate(rows.titles[:_MAX_AUTOSIZED_COLUMNS]):
            if name not in widths:
                values = (
                    rows.format_cell(row, section) or ""
                    for row in range(min(rows.n_rows, _AUTOSIZE_SAMPLE_ROWS))
                )
                required_width = max(
                    1.15 * metrics.horizontalAdvance(name) + 26,
                    *map(metrics.horizontalAdvance, ("", *values)),
                )
                widths[name] = min(max(round(required_width) + 16, self.defaultSectionSize()), 240)
            self.resizeSection(section, widths[name])

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point = event.position().toPoint()
        section = self.logicalIndexAt(point)
        to_edge = self.sectionViewportPosition(section) + self.sectionSize(section) - point.x()
        on_arrow = 4 < to_edge <= _MENU_WIDTH and point.y() < self.fontMetrics().height() + 10
        if on_arrow and event.button() == Qt.MouseButton.LeftButton:
            self._request_menu(point)
        else:
            super().mousePressEvent(event)

    def _request_menu(self, point: QPoint) -> None:
        if (section := self.logicalIndexAt(point)) >= 0:
            self.menu_requested.emit(section, self.mapToGlobal(point))

    def paintSection(self, painter: QPainter, rect: QRect, section: int) -> None:
        column, palette, line = (
            self._rows.table.columns[section],
            theme.get_theme_colours(),
            self.fontMetrics().height(),
        )
        ignored, special = column.role is Role.IGNORED, column.role not in (Role.INPUT, Role.IGNORED)
        painter.save()
        painter.fillRect(rect, QColor(palette.accent_tint if column.role is Role.TARGET else palette.surface))
        painter.fillRect(QRect(rect.right(), rect.top(), 1, rect.height()), QColor(palette.line))
        painter.fillRect(QRect(rect.left(), rect.bottom(), rect.width(), 1), QColor(palette.outline))
        area = QRect(rect.left() + 7, rect.top() + 5, rect.width() - 14, line)
        bold, small = QFont(self.font()), QFont(self.font())
        bold.setWeight(QFont.Weight.DemiBold)
        small.setPixelSize(max(10, round(self.fontInfo().pixelSize() * 0.87)))

        def draw_text(text: str, font: QFont, colour: str, text_area: QRect) -> None:
            painter.setFont(font)
            painter.setPen(QColor(colour))
            one_line = " ".join(text.splitlines())
            elided = QFontMetrics(font).elidedText(one_line, Qt.TextElideMode.ElideMiddle, text_area.width())
            painter.drawText(text_area, ALIGN_LEFT, elided)

        order = self._rows.order
        arrow = "" if order is None or order.column != section else "↓ " if order.descending else "↑ "
        draw_text(
            arrow + column.name, bold, palette.faint if ignored else palette.text, area.adjusted(0, 0, -12, 0)
        )
        detected_role = find_detected_role(column, self._workspace.run)
        special |= detected_role is not None
        subtitle = f"{get_type_label(column.schema)} · {detected_role or column.role}"
        if section >= self._rows.input_column_count:
            subtitle, special = "From the tree", True
        draw_text(subtitle, small, palette.accent if special else palette.muted, area.translated(0, line))
        if self._rows.summaries:
            summary = self._rows.summaries[section]
            missing = (
                f"{format_percentage(summary.missing_fraction)} missing"
                if summary.missing_fraction
                else "complete"
            )
            tone = palette.warning if summary.missing_fraction else palette.faint
            draw_text(missing, small, tone, area.translated(0, 2 * line + 28))
            bars = QRect(area.left(), area.top() + 2 * line + 3, area.width(), 23)
            paint_histogram(painter, bars, summary, faded=ignored)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor(palette.muted), 1.3))
        x, y = area.right() - 3, area.center().y() + 3
        painter.drawPolyline([QPointF(x - 3.5, y - 3.5), QPointF(x, y), QPointF(x + 3.5, y - 3.5)])
        painter.restore()
