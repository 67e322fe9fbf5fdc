"""The model as indented text."""

from collections.abc import Callable
from itertools import islice

from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QApplication, QFrame, QHBoxLayout, QPlainTextEdit, QPushButton, QVBoxLayout

from workbench.gui.tree.selection import TreeSelection
from workbench.gui.widgets.panel import Panel
from workbench.gui.widgets.text import Label, describe_control
from workbench.gui.workspace import Workspace
from workbench.model.formatting import format_model, iter_model_lines

# Laying out more lines would block the GUI thread. Copying includes all lines.
_MAX_LINES = 3000


class ModelTextView(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, TreeSelection.get_instance(workspace).tree_changed)
        self.lines = describe_control(QPlainTextEdit(readOnly=True), "The tree as text")
        self.lines.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.lines.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.lines.setFrameShape(QFrame.Shape.NoFrame)
        self.note_label = Label(tone="muted")
        self.copy = QPushButton("Copy all")
        self.copy.clicked.connect(self._copy)
        footer = QHBoxLayout()
        footer.addWidget(self.note_label, 1)
        footer.addWidget(self.copy)
        column = QVBoxLayout(self)
        column.setContentsMargins(8, 4, 8, 6)
        column.addWidget(self.lines)
        column.addLayout(footer)

    def refresh(self) -> None:
        self._show([])
        if run := self.workspace.run:
            self.workspace.start_job(
                "tree text",
                lambda _: list(islice(iter_model_lines(run.model, run.ranked_class), _MAX_LINES + 1)),
                self._show,
            )

    def _show(self, lines: list[str]) -> None:
        self.lines.setPlainText("\n".join(lines[:_MAX_LINES]))
        self.note_label.setText(
            f"These are the first {_MAX_LINES:,} lines." if len(lines) > _MAX_LINES else ""
        )

    def _copy(self) -> None:
        if run := self.workspace.run:
            copy_text(self.workspace, lambda: format_model(run.model, run.ranked_class), "the tree")


def copy_text(workspace: Workspace, build_text: Callable[[], str], description: str) -> None:
    def on_done(text: str) -> None:
        QApplication.clipboard().setText(text)
        workspace.show_message(f"Copied {description}")

    workspace.start_job("copy text", lambda _: build_text(), on_done, f"Copying {description}")
