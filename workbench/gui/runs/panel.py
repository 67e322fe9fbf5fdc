"""The list in which runs are restored, named and deleted."""

from PySide6.QtCore import QModelIndex, QSize, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QHeaderView, QTreeView, QVBoxLayout

from workbench.evaluation.results import Metric
from workbench.gui.runs.model import ACCURACY, AUC, COLUMN_TITLES, DELETE, NAME, PER_CASE, R2, RMSE, RunsModel
from workbench.gui.widgets.keys import get_delete_shortcuts
from workbench.gui.widgets.panel import Panel
from workbench.gui.workspace import Workspace

_MAX_VISIBLE_ROWS, _AUTOSIZE_SAMPLE_ROWS = 3, 10


class RunsPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, workspace.changed)
        self.setObjectName("runs")
        self.model = RunsModel(workspace)
        self._displayed_state: object = None
        self.list = QTreeView(rootIsDecorated=False, uniformRowHeights=True, allColumnsShowFocus=True)
        self.list.setModel(self.model)
        self.list.setAccessibleName("Runs")
        self.list.setEditTriggers(QTreeView.EditTrigger.NoEditTriggers)
        self.list.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.list.setMinimumHeight(40)
        header = self.list.header()
        header.setStretchLastSection(False)
        header.setSectionsMovable(False)
        header.setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)
        for text, shortcuts, slot in (
            ("Restore", [QKeySequence("Return")], self._restore),
            ("Name", [QKeySequence("F2")], self._rename_run),
            ("Delete", get_delete_shortcuts(), self._delete),
        ):
            action = QAction(text, self.list)
            action.setShortcuts(shortcuts)
            action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
            action.triggered.connect(slot)
            self.list.addAction(action)
        self.list.clicked.connect(self._on_clicked)
        self.list.doubleClicked.connect(self._on_double_clicked)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self.list)

    def refresh(self) -> None:
        experiment = self.workspace.experiment
        if experiment is None or self._displayed_state == (experiment.runs, experiment.current_run_number):
            return
        self._displayed_state = (experiment.runs, experiment.current_run_number)
        self.model.set_runs(experiment.runs, experiment.current_run_number)
        self._resize_columns()
        if experiment.run:
            self.list.setCurrentIndex(self.model.index(self.model.runs.index(experiment.run), NAME))

    def sizeHint(self) -> QSize:
        """Fit up to `_MAX_VISIBLE_ROWS` rows, leaving the remaining height to the tree."""
        rows = max(min(len(self.model.runs), _MAX_VISIBLE_ROWS), 1) * (self.fontMetrics().height() + 4)
        return QSize(400, self.list.header().sizeHint().height() + rows + 2)

    def _resize_columns(self) -> None:
        """Size the columns to the newest runs only, so that the cost does not grow with the run count."""
        metrics, rows = self.fontMetrics(), range(min(len(self.model.runs), _AUTOSIZE_SAMPLE_ROWS))
        for column, title in enumerate(COLUMN_TITLES):
            if column != NAME:
                texts = (title, *(self.model.index(row, column).data() for row in rows))
                self.list.setColumnWidth(column, max(map(metrics.horizontalAdvance, texts)) + 20)
        self.list.setColumnHidden(PER_CASE, not any(run.config.cost_matrix for run in self.model.runs))
        regression_flags = {run.model.schema.is_regression for run in self.model.runs}
        self.list.setColumnHidden(ACCURACY, {run.model.decides_classes for run in self.model.runs} == {False})
        for column in (RMSE, R2):
            self.list.setColumnHidden(column, True not in regression_flags)
        evaluations = (run.evaluation for run in self.model.runs)
        self.list.setColumnHidden(
            AUC, not any(evaluation and evaluation.measure is Metric.AUC for evaluation in evaluations)
        )

    def _get_current_number(self) -> int:
        """Return the number of the current row's run, or 0, which no run has."""
        index = self.list.currentIndex()
        return self.model.runs[index.row()].number if index.isValid() else 0

    def _on_clicked(self, index: QModelIndex) -> None:
        (self._delete if index.column() == DELETE else self._restore)()

    def _on_double_clicked(self, index: QModelIndex) -> None:
        if index.column() != DELETE:
            self._rename_run()

    def _restore(self) -> None:
        self.workspace.restore_run(self._get_current_number())

    def _rename_run(self) -> None:
        if self._get_current_number():
            self.list.edit(self.list.currentIndex().siblingAtColumn(NAME))

    def _delete(self) -> None:
        self.workspace.delete_run(self._get_current_number())
