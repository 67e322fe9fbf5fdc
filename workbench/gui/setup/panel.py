"""The layout of the left panel."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QScrollArea, QVBoxLayout, QWidget

from workbench.gui.setup.feature_costs import FeatureCostsEditor
from workbench.gui.setup.matrix_editor import MatrixEditor
from workbench.gui.setup.options_form import MethodOptionsForm, is_regression_setup
from workbench.gui.setup.table_summary import TableSummary
from workbench.gui.widgets.disclosure import Disclosure
from workbench.gui.workspace import Workspace


class SetupPanel(QScrollArea):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(widgetResizable=True)
        self._workspace = workspace
        self.setObjectName("setup")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.table, self.options = TableSummary(workspace), MethodOptionsForm(workspace)
        self.matrix, self.column_costs = MatrixEditor(workspace), FeatureCostsEditor(workspace)
        self.feature_costs_section = Disclosure("", self.column_costs)
        self._matrix_separator = _create_separator()
        column = QVBoxLayout(content := QWidget())
        column.setContentsMargins(14, 12, 14, 10)
        column.setSpacing(9)
        for widget in (
            self.table,
            _create_separator(),
            self.options,
            self._matrix_separator,
            self.matrix,
            self.feature_costs_section,
        ):
            column.addWidget(widget)
        column.addStretch(1)
        self.setWidget(content)
        self.setMinimumWidth(self.fontMetrics().averageCharWidth() * 42)
        workspace.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        experiment = self._workspace.experiment
        cost_count = len(experiment.config.column_costs) if experiment else 0
        self.feature_costs_section.button.setText(
            "Costs of measuring columns" + (f" ({cost_count})" if cost_count else "")
        )
        for matrix_widget in (self._matrix_separator, self.matrix):
            matrix_widget.setHidden(
                self._workspace.is_awaiting_target or is_regression_setup(self._workspace)
            )
        # Without rows nothing can run, so a change would only make the results stale.
        for widget in (self.options, self.feature_costs_section):
            widget.setEnabled(bool(experiment and experiment.has_rows))


def _create_separator() -> QFrame:
    separator = QFrame()
    separator.setObjectName("rule")
    return separator
