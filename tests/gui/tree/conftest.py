import pytest
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication

from tests.gui.tree.panels import ViewerPanels


@pytest.fixture
def panels(workspace):
    panels = ViewerPanels(workspace)
    yield panels
    workspace.stop_job()
    panels.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
