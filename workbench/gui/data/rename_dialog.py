"""The dialog that renames many columns and values in one undo step."""

from collections import Counter
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QVBoxLayout, QWidget

from workbench.base.errors import WorkbenchError
from workbench.gui import theme
from workbench.gui.data import bulk_rename
from workbench.gui.data.formatting import format_display_value
from workbench.gui.data.recipe_editing import add_steps
from workbench.gui.widgets import dialogs
from workbench.gui.widgets.grid import DataRole, FlatTableModel, GridView, Index
from workbench.gui.widgets.text import Label
from workbench.gui.workspace import Workspace
from workbench.model.formatting import format_count
from workbench.table.column import Table, is_missing

OLD, NEW, EXAMPLES = range(3)
_HINT = (
    "Type a name and press Enter for the next; Enter alone keeps the old one. Values given one name are "
    "merged. You can also paste a list of names, or a code book with lines such as A11 = overdrawn."
)


def open_rename_dialog(
    workspace: Workspace, parent: QWidget, pasted: str = "", column: str = "", value: int = -1
) -> None:
    """Open the dialog at `column`, or at its category with index `value`, and paste the text `pasted` if
    given.
    """
    if workspace.table:
        dialog = RenameDialog(workspace, workspace.table, parent)
        rows = [row for row, entry in enumerate(dialog.model.entries) if entry.column == column] or [0]
        dialog.grid.setCurrentIndex(dialog.model.index(rows[min(value + 1, len(rows) - 1)], NEW))
        if pasted:
            dialog.paste(pasted)
        dialog.open()


class RenameModel(FlatTableModel):
    titles = ("Column or value", "New name", "First cells")

    def __init__(self, table: Table) -> None:
        super().__init__()
        self._columns = {column.name: column for column in table.columns}
        self.entries = bulk_rename.list_rename_entries(table)
        self.n_rows = len(self.entries)

    def is_editable(self, row: int, column: int) -> bool:
        return column == NEW

    def flags(self, index: Index) -> Qt.ItemFlag:
        # The cursor stays among the new names.
        return super().flags(index) if index.column() == NEW else Qt.ItemFlag.NoItemFlags

    def get_cell_data(self, row: int, column: int, role: int) -> Any:
        entry = self.entries[row]
        if role in (DataRole.DisplayRole, DataRole.EditRole):
            if column == EXAMPLES:
                return self._format_examples(entry.column) if entry.value is None else ""
            return entry.new if column == NEW else ("" if entry.value is None else "      ") + entry.old
        if role == DataRole.ForegroundRole:
            return QColor(
                theme.get_theme_colours().muted if column == EXAMPLES else theme.get_theme_colours().text
            )
        if entry.value is None and role == DataRole.BackgroundRole:
            return QColor(theme.get_theme_colours().window)
        if entry.value is None and role == DataRole.FontRole and column != EXAMPLES:
            font = QFont()
            font.setWeight(QFont.Weight.DemiBold)
            return font
        return None

    def setData(self, index: Index, value: Any, role: int = DataRole.EditRole) -> bool:
        self.entries[index.row()].new = str(value).strip()
        self.dataChanged.emit(index, index)
        return True

    def _format_examples(self, name: str) -> str:
        column = self._columns[name]
        values = column.values[:50]
        return ", ".join(
            format_display_value(column.schema, value) for value in values[~is_missing(values)][:6].tolist()
        )


class RenameDialog(QDialog):
    def __init__(self, workspace: Workspace, table: Table, parent: QWidget) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self.setWindowTitle("Name columns and values")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(620, 560)
        self.model, self.status = RenameModel(table), Label(wrap=True)
        self.grid = GridView(self.model, "Names", (170, None, 170))
        self.grid.setShowGrid(True)
        self.buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.rename = self.buttons.addButton("Rename", QDialogButtonBox.ButtonRole.AcceptRole)
        self.labels_button = self.buttons.addButton(
            "Use variable labels", QDialogButtonBox.ButtonRole.ResetRole
        )
        self.labels_button.setVisible(bool(workspace.column_labels))
        self.labels_button.clicked.connect(self._use_variable_labels)
        layout = QVBoxLayout(self)
        for widget in (Label(_HINT, "muted", wrap=True), self.grid, self.status, self.buttons):
            layout.addWidget(widget)
        self.status.hide()
        self.grid.setFocus()
        self.grid.pasted.connect(self.paste)
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)

    def paste(self, text: str) -> None:
        try:
            count = bulk_rename.paste_names(self.model.entries, text, max(0, self.grid.currentIndex().row()))
        except WorkbenchError as error:
            self.status.set_message(str(error), "error")
        else:
            self.model.refresh_rows(self.model.n_rows)
            self.status.set_message(f"Pasted {format_count(count, 'name')}.", "good")

    def _use_variable_labels(self) -> None:
        """Enter each column's label as its new name. A shared label is followed by the old name."""
        labels = self._workspace.column_labels
        label_counts = Counter(labels.values())
        for entry in self.model.entries:
            if entry.value is None and (label := labels.get(entry.column)):
                entry.new = label if label_counts[label] == 1 else f"{label} ({entry.column})"
        self.model.refresh_rows(self.model.n_rows)

    def accept(self) -> None:
        # Moving the focus commits a name that is still being edited.
        self.rename.setFocus()
        try:
            steps = bulk_rename.build_rename_steps(self.model.entries)
        except WorkbenchError as error:
            self.status.set_message(str(error), "error")
            return
        add_steps(self._workspace, "Name columns and values", *steps)
        super().accept()

    def reject(self) -> None:
        """Ask for confirmation before discarding entered names."""
        if any(entry.new for entry in self.model.entries):
            choices = ["Discard", "Keep editing"]
            if dialogs.ask_choice(self, self.windowTitle(), "Discard the new names?", choices) != "Discard":
                return
        super().reject()
