"""A summary sentence above an exportable chart or table."""

from collections.abc import Callable
from typing import Any

from PySide6.QtGui import QImage
from PySide6.QtWidgets import (
    QApplication,
    QFrame,
    QPushButton,
    QScrollArea,
    QStackedWidget,
    QVBoxLayout,
    QWidget,
)

from workbench.figures.charts.chart import IMAGE_SUFFIXES, Chart, render_titled_image, save_chart
from workbench.gui.charts.canvas import ChartCanvas
from workbench.gui.widgets import dialogs
from workbench.gui.widgets.notices import Banner, EmptyState
from workbench.gui.widgets.text import Label, describe_control
from workbench.gui.workspace import Workspace

RecordProvider = Callable[[], list[dict[str, Any]]]
_IMAGE_FILE_TYPES: dialogs.FileTypes = {
    "PNG image": (".png",),
    "SVG drawing": (".svg",),
    "PDF document": (".pdf",),
}
_DATA_FILE_TYPES: dialogs.FileTypes = {"The numbers, as CSV": (".csv",)}


class ResultView(QWidget):
    """Shows one result. The owning tab adds `buttons` to its own control row."""

    def __init__(self, workspace: Workspace, *tables: QWidget) -> None:
        super().__init__()
        self._workspace = workspace
        self._cache_key: tuple[object, ...] = ()
        self._name = ""
        self._records: RecordProvider = list
        self.banner, self.empty = Banner(), EmptyState()
        self.sentence, self.note_label = Label(tone="strong", wrap=True), Label(tone="muted", wrap=True)
        self.canvas = ChartCanvas(workspace)
        self.copy_button = describe_control(
            QPushButton("Copy"), hint="Copy this chart, to paste it on a slide."
        )
        self.export_button = describe_control(
            QPushButton("Export…"), hint="Save this chart as PNG, SVG or PDF, or its numbers as CSV."
        )
        self.buttons = (self.copy_button, self.export_button)
        self.copy_button.clicked.connect(self._copy)
        self.export_button.clicked.connect(self._export)
        self._scroll_area = QScrollArea(widgetResizable=True)
        self._scroll_area.setFrameShape(QFrame.Shape.NoFrame)
        self._scroll_area.setWidget(self.canvas)
        self._scroll_area.viewport().setAutoFillBackground(False)
        self.canvas.setAutoFillBackground(False)
        self._pages = QStackedWidget()
        for page in (self.empty, self._scroll_area, *tables):
            self._pages.addWidget(page)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(4)
        for widget in (self.banner, self.sentence, self.note_label, self._pages):
            column.addWidget(widget, int(widget is self._pages))

    def check_displayed(self, *key: object) -> bool:
        """Return whether the objects in `key` are already displayed, and record them as displayed.

        If the result is False, the caller must display them.
        """
        before, self._cache_key = self._cache_key, key
        return len(before) == len(key) and all(
            old is new or (isinstance(old, str | tuple) and old == new)
            for old, new in zip(before, key, strict=True)
        )

    def set_message(self, sentence: str, note: str = "") -> None:
        self.sentence.set_message(sentence)
        self.note_label.set_message(note)

    def show_chart(self, name: str, chart: Chart) -> None:
        """Show `chart`. `name` is the default file name for export."""
        if name != self._name:
            self.canvas.show_chart(None)
        self.canvas.show_chart(chart)
        self._show_page(self._scroll_area, name, lambda: chart.records)

    def show_table(self, name: str, table: QWidget, records: RecordProvider) -> None:
        """Show `table`, which must be one of the widgets passed to the constructor."""
        self.canvas.show_chart(None)
        self._show_page(table, name, records)

    def show_placeholder(
        self, text: str, button: str = "", action: Callable[[], object] | None = None
    ) -> None:
        self._cache_key = ()
        self.set_message("")
        self.banner.set_message("")
        self.canvas.show_chart(None)
        self.empty.set_message(text, button, action)
        self._show_page(self.empty, "", list)

    def _show_page(self, page: QWidget, name: str, records: RecordProvider) -> None:
        self._name, self._records = name, records
        self._pages.setCurrentWidget(page)
        self.copy_button.setEnabled(page is self._scroll_area)
        self.export_button.setEnabled(page is not self.empty)

    def _copy(self) -> None:
        def on_done(image: QImage) -> None:
            QApplication.clipboard().setImage(image)
            self._workspace.show_message("Copied the chart")

        if chart := self.canvas.chart:
            self._workspace.start_job(
                "copy chart", lambda _: QImage.fromData(render_titled_image(chart, "png")), on_done
            )

    def _export(self) -> None:
        workspace, chart, records = self._workspace, self.canvas.chart, self._records
        name, types = (
            (f"{self._name}.png", _IMAGE_FILE_TYPES | _DATA_FILE_TYPES)
            if chart
            else (f"{self._name}.csv", _DATA_FILE_TYPES)
        )
        path = dialogs.ask_save_path(self, "Export", name, types)
        if path is None:
            return

        def write_file(_: object) -> None:
            if chart and path.suffix.lower() in IMAGE_SUFFIXES:
                save_chart(chart, path)
            else:
                from workbench.formats.writers import write_records

                write_records(path, records())

        workspace.start_export(path, write_file)
