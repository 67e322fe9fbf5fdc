"""The warning about columns that give the target away, with a button that ignores each."""

from functools import partial

from PySide6.QtWidgets import QFrame, QHBoxLayout, QPushButton, QScrollArea, QVBoxLayout, QWidget

from workbench.gui.data.recipe_editing import set_role
from workbench.gui.widgets.text import Label, escape_mnemonics, format_tooltip
from workbench.gui.workspace import Workspace
from workbench.table.column import Role
from workbench.text import summaries

# The buttons name every column, so the sentence need not.
_MAX_NAMES_IN_TEXT = 4
_MAX_BUTTON_NAME_LENGTH = 30


class LeakBanner(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._names: tuple[str, ...] = ()
        self.label = Label(tone="warning", wrap=True)
        self._scroll_area = QScrollArea(widgetResizable=True)
        self._scroll_area.setFrameShape(QFrame.Shape.NoFrame)
        self._scroll_area.viewport().setAutoFillBackground(False)
        self.buttons: list[QPushButton] = []
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 2, 0, 0)
        layout.setSpacing(3)
        layout.addWidget(self.label)
        layout.addWidget(self._scroll_area)
        self._scroll_area.horizontalScrollBar().rangeChanged.connect(self._update_height)
        self.hide()

    def refresh(self) -> None:
        """Show the current run's leaking columns that are still inputs."""
        run, table = self._workspace.run, self._workspace.table
        leaks = set(run.evaluation.leaking_columns if run and run.evaluation else ())
        leaks.update(run.importance.leaks if run and run.importance else ())
        inputs = table.get_columns_by_role(Role.INPUT) if table and leaks else ()
        names = tuple(column.name for column in inputs if column.name in leaks)
        self.setVisible(bool(names))
        if names == self._names:
            return
        self._names = names
        self.label.setText(summaries.format_leakage_warning(names, _MAX_NAMES_IN_TEXT))
        self.buttons = [self._create_button(f"Ignore {_shorten_name(name)}", (name,)) for name in names]
        if len(names) > 1:
            self.buttons.insert(0, self._create_button(f"Ignore all {len(names):,}", names))
        content = QWidget()
        row = QHBoxLayout(content)
        row.setContentsMargins(0, 0, 0, 0)
        for button in self.buttons:
            row.addWidget(button)
        row.addStretch()
        # A clicked button can cause this refresh, so it must outlive the call.
        if previous_content := self._scroll_area.takeWidget():
            previous_content.setParent(self)
            previous_content.deleteLater()
        self._scroll_area.setWidget(content)
        content.setAutoFillBackground(False)
        self._update_height()

    def _create_button(self, text: str, names: tuple[str, ...]) -> QPushButton:
        button = QPushButton(escape_mnemonics(text))
        button.setToolTip(format_tooltip(f"Learn without {', '.join(names[:20])}."))
        button.clicked.connect(partial(self._ignore_columns, names))
        return button

    def _ignore_columns(self, names: tuple[str, ...], _checked: bool = False) -> None:
        set_role(self._workspace, names, Role.IGNORED)

    def _update_height(self) -> None:
        scroll_bar = self._scroll_area.horizontalScrollBar()
        if self.buttons:
            bar_height = scroll_bar.sizeHint().height() if scroll_bar.maximum() else 0
            self._scroll_area.setFixedHeight(self.buttons[0].sizeHint().height() + bar_height)


def _shorten_name(name: str) -> str:
    return name if len(name) <= _MAX_BUTTON_NAME_LENGTH else name[: _MAX_BUTTON_NAME_LENGTH - 1] + "…"
