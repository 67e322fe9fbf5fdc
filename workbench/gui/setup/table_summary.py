"""The open table's size, import notes and target selector."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPushButton, QVBoxLayout, QWidget

from workbench.gui.lazy_imports import lazy_import
from workbench.gui.setup.fields import Dropdown
from workbench.gui.setup.options_form import add_row, create_form_layout
from workbench.gui.setup.task_selector import TaskSelector, can_switch_task
from workbench.gui.widgets import dialogs
from workbench.gui.widgets.panel import Panel
from workbench.gui.widgets.text import ElidedLabel, Label, format_tooltip
from workbench.gui.workspace import Workspace
from workbench.model.formatting import format_count
from workbench.table.column import Role
from workbench.table.discretization import ContinuousTargetError

_MAX_NOTES = 20


@lazy_import
def _import_cut_dialog() -> Callable[[Workspace, str, QWidget], None]:
    from workbench.gui.data.discretize_dialog import open_discretize_dialog

    return open_discretize_dialog


class TableSummary(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, workspace.table_changed)
        self.name, self.size_label = ElidedLabel(tone="title"), ElidedLabel(tone="muted")
        self.notes = ElidedLabel(tone="muted")
        self.details = QPushButton(flat=True)
        self.details.setCursor(Qt.CursorShape.PointingHandCursor)
        self.target = Dropdown("Column to predict")
        self.target.setStatusTip("The column whose class or number the tree predicts.")
        self.error_label = Label(tone="error", wrap=True)
        self.discretize_button = QPushButton("Cut it into classes…")
        self.task = TaskSelector(workspace)
        form = self._form = create_form_layout()
        add_row(form, "Predict", self.target)
        add_row(form, "As", self.task)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(2)
        for widget in (self.name, self.size_label, self.notes):
            column.addWidget(widget)
        column.addWidget(self.details, alignment=Qt.AlignmentFlag.AlignLeft)
        column.addSpacing(6)
        column.addLayout(form)
        column.addWidget(self.error_label)
        column.addWidget(self.discretize_button)
        self.target.currentIndexChanged.connect(self._choose_target)
        self.task.cut_requested.connect(self._open_discretize_dialog)
        self.details.clicked.connect(self._show_details)
        self.discretize_button.clicked.connect(self._open_discretize_dialog)

    def refresh(self) -> None:
        workspace, table = self.workspace, self.workspace.table
        if not workspace.experiment:
            return
        source = workspace.experiment.source
        table = table or source.table
        self.name.setText(source.name)
        rows = format_count(table.n_rows, "row") if table.n_rows else "Saved without rows"
        self.size_label.setText(f"{rows}, {format_count(len(table.columns), 'column')}")
        notes = self._collect_notes()
        self.notes.set_message(" ".join(notes[:_MAX_NOTES]))
        self.notes.setToolTip(format_tooltip("\n".join(notes[:_MAX_NOTES])))
        can_read_again = bool(source.location and table.n_rows)
        link_parts = [format_count(len(notes), "note")] * bool(notes) + ["import options"] * can_read_again
        self.details.setText(" and ".join(link_parts).capitalize() + "…")
        self.details.setVisible(bool(notes) or can_read_again)

        self.target.blockSignals(True)
        names = [column.name for column in table.columns]
        if names != [self.target.itemText(index) for index in range(self.target.count())]:
            self.target.clear()
            self.target.addItems(names)
        targets = table.get_columns_by_role(Role.TARGET)
        self.target.setCurrentIndex(names.index(targets[0].name) if targets else -1)
        self.target.blockSignals(False)
        self.target.setEnabled(table.n_rows > 0)
        error, dataset = (
            (workspace.error, workspace.dataset) if not workspace.is_awaiting_target else (None, None)
        )
        self.error_label.set_message(str(error or ""), "error" if table.n_rows else "muted")
        self.discretize_button.setVisible(isinstance(error, ContinuousTargetError))
        self._form.setRowVisible(self.task, dataset is not None and can_switch_task(dataset))
        if dataset:
            self.task.show_task(dataset)

    def _collect_notes(self) -> list[str]:
        table, dataset = self.workspace.table, self.workspace.dataset
        return [*(table.notes if table else ()), *(dataset.notes if dataset else ())]

    def _choose_target(self) -> None:
        assert self.workspace.experiment
        name = self.target.currentText()
        self.workspace.edit_config(
            f"Predict {name}", recipe=self.workspace.experiment.config.recipe.with_target(name)
        )

    def _show_details(self) -> None:
        assert self.workspace.experiment
        source = self.workspace.experiment.source
        if self.workspace.experiment.has_rows and (
            source.url or (source.path and Path(source.path).exists())
        ):
            self.workspace.import_options_requested.emit(source.location)
        else:
            missing_file_note = (
                [f"{source.path} is no longer there, so it cannot be read again."] if source.path else []
            )
            dialogs.ask_choice(
                self,
                "Notes on the table",
                "\n".join([*self._collect_notes()[:_MAX_NOTES], *missing_file_note]),
                ["Close"],
            )

    def _open_discretize_dialog(self) -> None:
        _import_cut_dialog()(self.workspace, self.target.currentText(), self)
