"""The base class of panels that defer updates while hidden."""

from PySide6.QtCore import SignalInstance
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from workbench.gui.workspace import Workspace


class Panel(QWidget):
    """refresh() runs when one of the signals fires or, if the panel is hidden, once it is next shown."""

    def __init__(self, workspace: Workspace, *signals: SignalInstance) -> None:
        super().__init__()
        self.workspace = workspace
        self._outdated = True
        for signal in signals:
            signal.connect(self.invalidate)

    def refresh(self) -> None:
        raise NotImplementedError

    def invalidate(self) -> None:
        self._outdated = not self.isVisible()
        if not self._outdated:
            self.refresh()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        if self._outdated:
            self._outdated = False
            self.refresh()
