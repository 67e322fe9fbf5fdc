"""A viewer for the Markdown pages in docs/."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QColor, QImage, QTextBlockFormat, QTextCursor, QTextDocument, QTextTable
from PySide6.QtWidgets import QDialog, QHBoxLayout, QLineEdit, QListWidget, QTextBrowser, QVBoxLayout, QWidget

from workbench.base.assets import get_asset_directory
from workbench.gui.theme import get_theme_colours

_PAGE_ORDER = (
    "tutorial",
    "window",
    "tables",
    "sources",
    "columns",
    "formulas",
    "weights",
    "decisions",
    "auto",
    "growing",
    "pruning",
    "monotone",
    "regression",
    "evaluation",
    "segments",
    "validation",
    "viewer",
    "scoring",
    "refresh",
    "exports",
    "report",
    "command-line",
    "python",
    "experiment-file",
    "figures",
)
SCREENSHOT_SCALE = 2
_IMAGE_WIDTH = 680


def show_manual(parent: QWidget) -> "ManualDialog":
    manual = parent.findChild(ManualDialog) or ManualDialog(parent)
    manual.show()
    manual.raise_()
    return manual


class _ManualBrowser(QTextBrowser):
    def loadResource(self, kind: int, url: QUrl | str) -> Any:
        """Scale images smoothly; Qt would show a screenshot at full size or downsample it coarsely."""
        content = super().loadResource(kind, url)
        if kind != QTextDocument.ResourceType.ImageResource.value or not content:
            return content
        image, ratio = QImage.fromData(content), self.devicePixelRatio()
        width = min(image.width() / SCREENSHOT_SCALE, _IMAGE_WIDTH)
        image = image.scaledToWidth(round(width * ratio), Qt.TransformationMode.SmoothTransformation)
        image.setDevicePixelRatio(ratio)
        return image


class ManualDialog(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Tree Workbench manual")
        self.resize(1000, 640)
        paths = sorted(get_asset_directory("docs").glob("*.md"), key=_get_page_sort_key)
        self._pages = {path: path.read_text(encoding="utf-8") for path in paths}
        self.search = QLineEdit(placeholderText="Search", clearButtonEnabled=True)
        self.search.setAccessibleName("Search the manual")
        self.contents = QListWidget()
        self.contents.setSpacing(3)
        self.contents.setWordWrap(True)
        self.contents.setAccessibleName("Pages")
        self.contents.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.contents.addItems([text.partition("\n")[0].lstrip("# ") for text in self._pages.values()])
        self.page = _ManualBrowser(openExternalLinks=True)
        self.page.setAccessibleName("Page")
        side = QVBoxLayout()
        for widget in (self.search, self.contents):
            widget.setFixedWidth(220)
            side.addWidget(widget)
        row = QHBoxLayout(self)
        row.addLayout(side)
        row.addWidget(self.page, 1)
        self.contents.currentRowChanged.connect(self._show_page)
        self.page.sourceChanged.connect(self._on_source_changed)
        self.search.textChanged.connect(self._filter)
        self.search.returnPressed.connect(self._find)
        self.contents.setCurrentRow(0)

    def _show_page(self, row: int) -> None:
        path = list(self._pages)[row]
        if path.name != self.page.source().fileName():
            self.page.setSource(QUrl.fromLocalFile(path))

    def _on_source_changed(self, url: QUrl) -> None:
        names = [path.name for path in self._pages]
        if url.fileName() in names:
            self.contents.setCurrentRow(names.index(url.fileName()))
        self._adjust_spacing()

    def _filter(self, query: str) -> None:
        found = [query.casefold() in text.casefold() for text in self._pages.values()]
        for row, is_match in enumerate(found):
            self.contents.setRowHidden(row, not is_match)
        if any(found) and not found[self.contents.currentRow()]:
            self.contents.setCurrentRow(found.index(True))
        self.page.moveCursor(QTextCursor.MoveOperation.Start)
        self._find()

    def _find(self) -> None:
        if not self.page.find(self.search.text()):
            self.page.moveCursor(QTextCursor.MoveOperation.Start)

    def _adjust_spacing(self) -> None:
        """Add spacing to tables and headings, which Qt's Markdown renderer sets too tightly."""
        document = self.page.document()
        document.setDocumentMargin(20)
        for frame in document.rootFrame().childFrames():
            if isinstance(frame, QTextTable):
                table_format = frame.format()
                table_format.setCellPadding(5)
                table_format.setBorderCollapse(True)
                table_format.setBorderBrush(QColor(get_theme_colours().outline))
                frame.setFormat(table_format)
        block = document.begin()
        while block.isValid():
            cursor, spacing = QTextCursor(block), block.blockFormat()
            if spacing.headingLevel():
                spacing.setTopMargin(16)
                spacing.setBottomMargin(6)
            else:
                spacing.setLineHeight(3, QTextBlockFormat.LineHeightTypes.LineDistanceHeight.value)
            cursor.setBlockFormat(spacing)
            block = block.next()


def _get_page_sort_key(path: Path) -> tuple[int, str]:
    return (*_PAGE_ORDER, path.stem).index(path.stem), path.stem
