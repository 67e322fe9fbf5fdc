"""The editor of feature acquisition costs, such as that of a lab test or a credit check."""

import numpy as np
from PySide6.QtWidgets import QSizePolicy, QVBoxLayout

from workbench.base.arrays import FloatArray
from workbench.gui.setup.number_grid import NumberGrid, NumberModel
from workbench.gui.widgets.panel import Panel
from workbench.gui.widgets.text import Label
from workbench.gui.workspace import Workspace


class FeatureCostsEditor(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, workspace.changed)
        self.numbers = NumberModel(minimum=0)
        self.grid = NumberGrid(self.numbers, "Cost of measuring each column", max_rows=8, max_name_width=170)
        self.grid.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.error_label = Label(tone="error", wrap=True)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(
            Label("The tree then prefers cheap columns. A case pays for each once.", "muted", wrap=True)
        )
        column.addWidget(self.grid)
        column.addWidget(self.error_label)
        self.numbers.values_edited.connect(self._on_values_edited)
        self.numbers.validated.connect(self._show_error)
        self.grid.paste_failed.connect(self.error_label.set_message)
        workspace.opened.connect(self.numbers.clear_invalid_cells)

    def refresh(self) -> None:
        dataset = self.workspace.dataset
        names = [column_schema.name for column_schema in dataset.schema.inputs] if dataset else []
        costs = np.array([self._get_costs().get(name, 0) for name in names], float)
        self.numbers.set_values(names, ["cost"], costs.reshape(-1, 1))
        self.setEnabled(not self.workspace.is_preparing)

    def _get_costs(self) -> dict[str, float]:
        return self.workspace.experiment.config.column_costs if self.workspace.experiment else {}

    def _on_values_edited(self, values: FloatArray) -> None:
        costs = self._get_costs() | dict(zip(self.numbers.rows, values[:, 0].tolist(), strict=True))
        self.workspace.edit_config(
            "Change a column's cost", column_costs={name: c for name, c in costs.items() if c}
        )

    def _show_error(self) -> None:
        self.error_label.set_message(self.numbers.error_message)
