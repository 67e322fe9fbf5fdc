"""The options form of the tree image export."""

from collections.abc import Mapping
from enum import IntEnum

from PySide6.QtCore import Signal
from PySide6.QtGui import QStandardItemModel
from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QLineEdit, QSpinBox, QWidget

from workbench.figures.tree.options import PAGES, ImageOptions


class ExportScope(IntEnum):
    WHOLE = 0
    EXPANDED = 1
    SUBTREE = 2
    LEGIBLE = 3


class ImageExportForm(QWidget):
    changed = Signal()

    def __init__(self, title: str, horizontal: bool) -> None:
        super().__init__()
        self.title = QLineEdit(title, placeholderText="None", cursorPosition=0)
        self.scope = self._create_combo_box(
            dict.fromkeys(
                ("The whole tree", "The expanded nodes", "The selected subtree", "What is legible on a page")
            )
        )
        self.format = self._create_combo_box({"PNG": ".png", "SVG": ".svg", "PDF": ".pdf"})
        self.direction = self._create_combo_box({"Automatic": None, "Top-down": False, "Left to right": True})
        self.direction.setCurrentText("Left to right" if horizontal else "Automatic")
        self.page = self._create_combo_box(
            {"As large as the tree": None} | {page.label: key for key, page in PAGES.items()}
        )
        self.dpi = QSpinBox(minimum=48, maximum=1200, singleStep=48, suffix=" dpi", value=192)
        self.tiled = QCheckBox("Tile over several pages")
        self.legend = QCheckBox("Legend")
        self.legend.setChecked(True)
        self.transparent = QCheckBox("Transparent background")
        form = QFormLayout(self)
        form.setContentsMargins(0, 0, 0, 0)
        form.setVerticalSpacing(9)
        self.title.setMinimumWidth(230)
        form.addRow("&Show", self.scope)
        form.addRow("&Direction", self.direction)
        form.addRow("&Title", self.title)
        form.addRow("", self.legend)
        form.addRow("", self.transparent)
        form.addRow("&Format", self.format)
        form.addRow("Si&ze", self.page)
        form.addRow("&Resolution", self.dpi)
        form.addRow("", self.tiled)
        for signal in (
            self.title.textChanged,
            self.dpi.valueChanged,
            self.legend.toggled,
            self.transparent.toggled,
            self.tiled.toggled,
        ):
            signal.connect(self._on_changed)
        for box in (self.scope, self.format, self.direction, self.page):
            box.currentIndexChanged.connect(self._on_changed)
        self._on_changed()

    def set_scope_enabled(self, scope: ExportScope, enabled: bool) -> None:
        model = self.scope.model()
        assert isinstance(model, QStandardItemModel)
        model.item(scope).setEnabled(enabled)

    def set_scope(self, scope: ExportScope) -> None:
        self.scope.setCurrentIndex(scope)

    def get_scope(self) -> ExportScope:
        return ExportScope(self.scope.currentIndex())

    def get_suffix(self) -> str:
        return str(self.format.currentData())

    def get_options(self) -> ImageOptions:
        return ImageOptions(
            title=self.title.text().strip(),
            legend=self.legend.isChecked(),
            transparent=self.transparent.isChecked(),
            dpi=self.dpi.value() if self.get_suffix() == ".png" else None,
            page=self.page.currentData(),
            tiled=self.tiled.isChecked() and self.get_suffix() == ".pdf",
            across=self.direction.currentData(),
        )

    def _create_combo_box(self, choices: Mapping[str, object]) -> QComboBox:
        box = QComboBox()
        for label, value in choices.items():
            box.addItem(label, value)
        return box

    def _on_changed(self) -> None:
        self.dpi.setEnabled(self.get_suffix() == ".png")
        self.tiled.setEnabled(self.get_suffix() == ".pdf")
        if self.get_options().tiled and self.page.currentData() is None:
            self.page.setCurrentIndex(self.page.findData("a4"))
        if self.get_scope() is ExportScope.LEGIBLE and self.page.currentData() is None:
            self.page.setCurrentIndex(self.page.findData("slide"))
        self.changed.emit()
