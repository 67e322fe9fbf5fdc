"""The large shifts of a scored table, each with its before-and-after picture."""

from PySide6.QtWidgets import QVBoxLayout, QWidget

from workbench.evaluation.drift import Drift
from workbench.figures.charts.drift import create_drift_chart
from workbench.gui.charts.canvas import ChartCanvas
from workbench.gui.setup.fields import Dropdown
from workbench.gui.workspace import Workspace

_PANEL_COUNT = 3


class DriftPage(QWidget):
    """Shows the shifts of `drift` a few at a time, largest first. There must be a large one."""

    def __init__(self, workspace: Workspace, drift: Drift) -> None:
        super().__init__()
        shifts = drift.large_shifts
        self._drift = drift
        self._pages = [shifts[start : start + _PANEL_COUNT] for start in range(0, len(shifts), _PANEL_COUNT)]
        self.page_box, self.canvas = Dropdown("Shifted columns"), ChartCanvas(workspace)
        self.page_box.addItems(
            [", ".join(shift.training.name or "Leaves" for shift in page) for page in self._pages]
        )
        layout = QVBoxLayout(self)
        layout.addWidget(self.page_box)
        layout.addWidget(self.canvas, 1)
        self.page_box.setVisible(len(self._pages) > 1)
        self.page_box.currentIndexChanged.connect(self._show_page)
        self._show_page(0)

    def _show_page(self, index: int) -> None:
        self.canvas.show_chart(create_drift_chart(self._drift, self._pages[index]))
