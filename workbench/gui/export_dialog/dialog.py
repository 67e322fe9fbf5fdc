"""The model export dialog: format selection and a preview of the output."""

from pathlib import Path
from tempfile import TemporaryDirectory

from PySide6.QtCore import Qt
from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import (
    QApplication,
    QCheckBox,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QHBoxLayout,
    QListWidget,
    QPlainTextEdit,
    QVBoxLayout,
    QWidget,
)

from workbench.experiment.experiment import Experiment
from workbench.formats import exports
from workbench.gui.widgets import dialogs
from workbench.gui.widgets.text import Label
from workbench.gui.workspace import Workspace
from workbench.model.rules import RuleList

# Images have a dialog of their own.
_FORMATS = [export_format for export_format in exports.EXPORT_FORMATS if ".png" not in export_format.suffixes]
_PREVIEW_LINES, _PREVIEW_WIDTH = 300, 300
_CHANNEL = "export preview"


def export_model(workspace: Workspace, parent: QWidget) -> None:
    if workspace.experiment and workspace.run:
        ModelExportDialog(workspace, workspace.experiment, parent).open()
    else:
        workspace.show_error("There is no model to export yet. Run first.")


class ModelExportDialog(QDialog):
    def __init__(self, workspace: Workspace, experiment: Experiment, parent: QWidget) -> None:
        super().__init__(parent)
        self._workspace, self._experiment, self._text = workspace, experiment, ""
        self.setWindowTitle("Export the model")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(820, 500)
        self.formats, self.dialect, self.preview = QListWidget(), QComboBox(), QPlainTextEdit()
        self.about, self.error_label = Label(wrap=True), Label(tone="error", wrap=True)
        is_regression = bool(experiment.run and experiment.run.model.schema.is_regression)
        self.with_probabilities = QCheckBox(
            f"Add the leaf and {'range' if is_regression else 'probabilities'}"
        )
        self.formats.addItems([export_format.label for export_format in _FORMATS])
        self.formats.setFixedWidth(150)
        self.formats.setSpacing(4)
        self.dialect.addItems(list(exports.DIALECT_LABELS.values()))
        self.preview.setReadOnly(True)
        self.preview.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.preview.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        for widget, name in ((self.formats, "Format"), (self.dialect, "Database"), (self.preview, "Preview")):
            widget.setAccessibleName(name)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        self.copy = buttons.addButton("Copy", QDialogButtonBox.ButtonRole.ActionRole)
        self.save = buttons.addButton("Save…", QDialogButtonBox.ButtonRole.AcceptRole)
        self._lay_out(buttons)
        self.formats.currentRowChanged.connect(self._update_preview)
        self.dialect.currentIndexChanged.connect(self._update_preview)
        self.with_probabilities.toggled.connect(self._update_preview)
        self.copy.clicked.connect(self._copy)
        buttons.accepted.connect(self._save)
        buttons.rejected.connect(self.reject)
        self.formats.setCurrentRow(0)

    def _lay_out(self, buttons: QWidget) -> None:
        header, right, body = QHBoxLayout(), QVBoxLayout(), QHBoxLayout()
        header.addWidget(self.about, 1)
        header.addWidget(self.with_probabilities)
        header.addWidget(self.dialect)
        self.about.setMinimumHeight(self.dialect.sizeHint().height())
        right.addLayout(header)
        right.addWidget(self.preview, 1)
        right.addWidget(self.error_label)
        body.addWidget(self.formats)
        body.addLayout(right, 1)
        layout = QVBoxLayout(self)
        layout.addLayout(body)
        layout.addWidget(buttons)

    def done(self, result: int) -> None:
        self._workspace.stop_job(_CHANNEL)
        super().done(result)

    def _get_selection(self) -> tuple[exports.ExportFormat, str]:
        return _FORMATS[self.formats.currentRow()], list(exports.DIALECT_LABELS)[self.dialect.currentIndex()]

    def _update_preview(self) -> None:
        (export_format, dialect), experiment = self._get_selection(), self._experiment
        assert experiment.run
        suffix, description = export_format.suffixes[0], export_format.help
        if isinstance(experiment.run.model, RuleList) and suffix in exports.DRAWING_SUFFIXES:
            description += " It is the tree that the rules were made from."
        self.about.setText(description)
        self.dialect.setVisible(suffix == ".sql")
        self.with_probabilities.setVisible(suffix == ".sql")
        with_probabilities = self.with_probabilities.isChecked()
        self.preview.clear()
        self.error_label.set_message("")
        self.copy.setEnabled(False)

        def run_job(_: object) -> tuple[str, str]:
            with TemporaryDirectory() as directory:
                preview_path = Path(directory, "model" + suffix)
                exports.export_model(experiment, preview_path, dialect, with_probabilities)
                text = preview_path.read_text(encoding="utf-8")
            lines = text.split("\n", _PREVIEW_LINES)
            lines[_PREVIEW_LINES:] = ["…"] * len(lines[_PREVIEW_LINES:])
            return text, "\n".join(
                line[:_PREVIEW_WIDTH] + "…" * (len(line) > _PREVIEW_WIDTH) for line in lines
            )

        def on_done(texts: tuple[str, str]) -> None:
            self._text = texts[0]
            self.preview.setPlainText(texts[1])
            self.copy.setEnabled(True)

        self._workspace.start_job(
            _CHANNEL, run_job, on_done, on_failure=lambda error: self.error_label.set_message(str(error))
        )

    def _copy(self) -> None:
        QApplication.clipboard().setText(self._text)
        self._workspace.show_message(f"Copied: {self._get_selection()[0].label}")

    def _save(self) -> None:
        (export_format, dialect), experiment, workspace = (
            self._get_selection(),
            self._experiment,
            self._workspace,
        )
        with_probabilities = self.with_probabilities.isChecked()
        stem = Path(experiment.source.name).stem
        # A module's name can hold no hyphen or space.
        name = (
            "model.py" if export_format.suffixes == (".py",) else f"{stem}-model{export_format.suffixes[0]}"
        )
        types: dialogs.FileTypes = {
            f"{export_format.label}, {suffix[1:]}": (suffix,) for suffix in export_format.suffixes
        }
        if path := dialogs.ask_save_path(self, "Export the model", name, types):
            workspace.start_export(
                path, lambda _: exports.export_model(experiment, path, dialect, with_probabilities)
            )
            self.accept()
