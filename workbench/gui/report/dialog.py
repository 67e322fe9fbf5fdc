"""The report's author, contact and notes, and the job that writes it."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QLineEdit,
    QPlainTextEdit,
    QVBoxLayout,
    QWidget,
)

from workbench.base.progress import Progress
from workbench.experiment.experiment import Experiment, ExperimentNotes
from workbench.experiment.missing_results import compute_missing_results, list_missing_results
from workbench.gui import preferences
from workbench.gui.widgets import dialogs
from workbench.gui.widgets.text import Label
from workbench.gui.workspace import Workspace
from workbench.services import report

_FORMATS: dialogs.FileTypes = {"PDF document": (".pdf",), "Web page": (".html",)}
_RESULT_NAMES = {
    "evaluation": "the evaluation",
    "importance": "the columns' importance",
    "curve": "the learning curve",
}


def write_report(workspace: Workspace, parent: QWidget | None) -> None:
    if workspace.experiment is None or workspace.run is None:
        workspace.show_error("There is nothing to report yet. Run first.")
        return
    ReportDialog(workspace, workspace.experiment, parent).open()


class ReportDialog(QDialog):
    """Edits the report's notes, which are stored in the experiment however the dialog is closed."""

    def __init__(self, workspace: Workspace, experiment: Experiment, parent: QWidget | None) -> None:
        super().__init__(parent)
        assert experiment.run
        self._workspace = workspace
        self.setWindowTitle("Write a report")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        notes, stored = experiment.notes, preferences.get_settings()
        if not (notes.author or notes.contact):
            notes = ExperimentNotes(
                str(stored.value("author", "")), str(stored.value("contact", "")), notes.text
            )
        self.author = QLineEdit(notes.author)
        self.contact = QLineEdit(notes.contact, placeholderText="E-mail address or telephone number")
        self.notes = QPlainTextEdit(notes.text, tabChangesFocus=True)
        self.notes.setPlaceholderText("Background, your recommendation, next steps. They follow the summary.")
        self._initial_notes = self._get_entered_notes()
        missing = [_RESULT_NAMES[name] for name in list_missing_results(experiment)]
        self.complete = QCheckBox(
            f"First work out {', '.join(missing[:-1])}{' and ' * (len(missing) > 1)}{''.join(missing[-1:])}"
        )
        self.complete.setChecked(True)

        form = QFormLayout()
        form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        form.addRow("&Author", self.author)
        form.addRow("C&ontact", self.contact)
        form.addRow("&Notes", self.notes)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        self.save = buttons.addButton("Save report…", QDialogButtonBox.ButtonRole.AcceptRole)
        self.save.setProperty("primary", True)
        self.save.setDefault(True)
        buttons.accepted.connect(self._save)
        buttons.rejected.connect(self.reject)

        layout = QVBoxLayout(self)
        layout.setContentsMargins(16, 14, 16, 14)
        layout.setSpacing(10)
        layout.addWidget(Label(f"Run {experiment.run.number}: {experiment.run.title}", "heading", wrap=True))
        contents = "One PDF or web page with the tree, its rules, the results, the data and the method."
        layout.addWidget(Label(contents, "muted", wrap=True))
        if workspace.is_stale:
            layout.addWidget(
                Label(
                    "The settings have changed since this run. The report has the run's own.",
                    "warning",
                    wrap=True,
                )
            )
        layout.addLayout(form, 1)
        layout.addWidget(self.complete)
        self.complete.setVisible(bool(missing))
        layout.addWidget(buttons)
        self.resize(580, 380)

    def done(self, result: int) -> None:
        experiment, entered_notes = self._workspace.experiment, self._get_entered_notes()
        if (
            experiment
            and entered_notes != experiment.notes
            and (result or entered_notes != self._initial_notes)
        ):
            self._workspace.update("Edit the notes", notes=entered_notes)
        if (entered_notes.author, entered_notes.contact) != (
            self._initial_notes.author,
            self._initial_notes.contact,
        ):
            preferences.get_settings().setValue("author", entered_notes.author)
            preferences.get_settings().setValue("contact", entered_notes.contact)
        super().done(result)

    def _get_entered_notes(self) -> ExperimentNotes:
        return ExperimentNotes(self.author.text(), self.contact.text(), self.notes.toPlainText())

    def _save(self) -> None:
        workspace = self._workspace
        assert workspace.experiment
        stem = (workspace.path or Path(workspace.experiment.source.name)).stem
        if path := dialogs.ask_save_path(self, "Save the report", f"{stem} report.pdf", _FORMATS):
            self.accept()
            _start_report_job(workspace, path, self.complete.isChecked())


def _start_report_job(workspace: Workspace, path: Path, complete: bool) -> None:
    experiment, run = workspace.experiment, workspace.run
    assert experiment and run

    def run_job(progress: Progress) -> dict[str, Any]:
        results = compute_missing_results(experiment, progress.create_subrange(0, 0.8)) if complete else {}
        report.write_report(
            experiment.with_run_changed(run.number, **results), path, progress.create_subrange(0.8, 1)
        )
        return results

    def on_done(results: dict[str, Any]) -> None:
        current_run = workspace.experiment.get_run(run.number) if workspace.experiment else None
        # A deleted run's number can be given out again.
        if results and current_run and current_run.fit_result is run.fit_result:
            workspace.update_run(run.number, **results)

    workspace.start_export(path, run_job, on_done)
