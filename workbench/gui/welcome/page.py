"""A drop target, the samples and the recent files."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QFrame, QGridLayout, QHBoxLayout, QLabel, QPushButton, QVBoxLayout, QWidget

from workbench.formats.samples import SAMPLES, SampleDataset
from workbench.gui import preferences
from workbench.gui.main_window.document import DocumentController
from workbench.gui.widgets.icons import load_application_icon
from workbench.gui.widgets.text import Label, escape_mnemonics, format_tooltip

_WIDTH = 840
_BUTTONS_PER_ROW = 3
_MAX_RECENT_LINKS = 6


class WelcomePage(QFrame):
    def __init__(self, document: DocumentController) -> None:
        super().__init__()
        self.setObjectName("welcome")
        self._document = document
        self.open_button = QPushButton("Open a table or an experiment…")
        self.database_button = QPushButton("Connect to a database…", flat=True)
        self.database_button.setCursor(Qt.CursorShape.PointingHandCursor)
        self.database_button.clicked.connect(lambda: document.open_database())
        self.samples = {sample.key: self._create_sample_card(sample) for sample in SAMPLES}
        self.recent = [
            self._create_recent_link(path) for path in preferences.get_recent_files() if path.is_file()
        ]

        column = QVBoxLayout(content := QWidget())
        content.setMaximumWidth(_WIDTH)
        column.setSpacing(8)
        column.addStretch(2)
        column.addLayout(_create_title_layout())
        column.addSpacing(10)
        column.addWidget(self._create_drop_target())
        for heading, buttons in (
            ("Or start from a sample", list(self.samples.values())),
            ("Recent", self.recent[:_MAX_RECENT_LINKS]),
        ):
            if buttons:
                column.addSpacing(10)
                column.addWidget(Label(heading, "heading"))
                column.addLayout(_create_button_grid(buttons))
        column.addStretch(3)
        row = QHBoxLayout(self)
        row.addStretch()
        row.addWidget(content, 100)
        row.addStretch()

    def _create_drop_target(self) -> QFrame:
        self.open_button.setProperty("primary", True)
        self.open_button.clicked.connect(self._document.choose_file)
        paste = QKeySequence(QKeySequence.StandardKey.Paste).toString(QKeySequence.SequenceFormat.NativeText)
        target = QFrame()
        target.setObjectName("drop")
        column = QVBoxLayout(target)
        column.setContentsMargins(16, 18, 16, 10)
        column.setSpacing(9)
        for widget in (
            Label("Drop a table here", "title"),
            Label(
                f"CSV, Excel, SPSS, Stata, SAS, SQLite, Parquet and more. Or paste cells with {paste}.",
                "muted",
            ),
            self.open_button,
            self.database_button,
        ):
            column.addWidget(widget, alignment=Qt.AlignmentFlag.AlignHCenter)
        return target

    def _create_sample_card(self, sample: SampleDataset) -> QPushButton:
        card = QPushButton()
        card.setObjectName("card")
        card.setAccessibleName(sample.title)
        card.setAccessibleDescription(sample.description)
        card.setToolTip(format_tooltip(sample.credit))
        card.setCursor(Qt.CursorShape.PointingHandCursor)
        card.setFixedHeight(3 * card.fontMetrics().height() + 28)
        card.clicked.connect(partial(self._document.open_sample, sample.key))
        column = QVBoxLayout(card)
        column.setContentsMargins(13, 10, 13, 6)
        column.setSpacing(3)
        column.addWidget(Label(sample.title, "strong"))
        column.addWidget(Label(sample.description, "muted", wrap=True), 1, Qt.AlignmentFlag.AlignTop)
        return card

    def _create_recent_link(self, path: Path) -> QPushButton:
        link = QPushButton(flat=True)
        available_width = _WIDTH // _BUTTONS_PER_ROW - 30
        link.setText(
            escape_mnemonics(
                link.fontMetrics().elidedText(path.name, Qt.TextElideMode.ElideMiddle, available_width)
            )
        )
        link.setToolTip(format_tooltip(str(path)))
        link.setCursor(Qt.CursorShape.PointingHandCursor)
        link.clicked.connect(partial(self._document.open, path))
        return link


def _create_title_layout() -> QGridLayout:
    icon_label, name = QLabel(), Label("Tree Workbench")
    icon_label.setPixmap(load_application_icon().pixmap(60, 60))
    name.setObjectName("product")
    grid = QGridLayout()
    grid.setHorizontalSpacing(14)
    grid.setVerticalSpacing(0)
    grid.addWidget(icon_label, 0, 0, 2, 1)
    grid.addWidget(name, 0, 1)
    grid.addWidget(Label("Small, readable decision trees, and how far to trust them.", "muted"), 1, 1)
    grid.setColumnStretch(1, 1)
    return grid


def _create_button_grid(buttons: list[QPushButton]) -> QGridLayout:
    grid = QGridLayout()
    for index, button in enumerate(buttons):
        grid.addWidget(button, *divmod(index, _BUTTONS_PER_ROW))
    for index in range(_BUTTONS_PER_ROW):
        grid.setColumnStretch(index, 1)
    return grid
