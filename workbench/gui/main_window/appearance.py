"""Selection of the light or dark theme, which follows the system by default."""

from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QApplication

from workbench.gui import preferences
from workbench.gui.theme import apply_theme, is_dark
from workbench.gui.workspace import Workspace

MODES = ("System", "Light", "Dark")


class AppearanceController(QObject):
    def __init__(self, workspace: Workspace, parent: QObject) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self.mode = str(preferences.get_settings().value("appearance", MODES[0]))
        QApplication.styleHints().colorSchemeChanged.connect(self._apply_mode)
        self._apply_mode()

    def set_mode(self, mode: str) -> None:
        self.mode = mode
        preferences.get_settings().setValue("appearance", mode)
        self._apply_mode()

    def _apply_mode(self) -> None:
        system = QApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
        before = is_dark()
        apply_theme({"Light": False, "Dark": True}.get(self.mode, system))
        if is_dark() != before:
            self._workspace.theme_changed.emit()
