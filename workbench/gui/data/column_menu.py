"""The context menu of a column."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QMenu, QWidget

from workbench.gui.data.discretize_dialog import open_discretize_dialog
from workbench.gui.data.formatting import ROLE_LABELS, TYPE_LABELS
from workbench.gui.data.formula_dialog import open_formula_dialog
from workbench.gui.data.monotonicity import list_monotonic_choices, set_monotonic_sign
from workbench.gui.data.recipe_editing import SHARED_ROLES, set_column_type, set_role
from workbench.gui.data.rename_dialog import open_rename_dialog
from workbench.gui.data.rows_model import RowOrder
from workbench.gui.workspace import Workspace
from workbench.table.column import Column


class ColumnMenu(QMenu):
    """Edits the recipe directly, and emits signals for actions that a page of the Data tab performs."""

    sort_requested = Signal(object)
    filter_requested = Signal(int)
    editor_requested = Signal(int)

    def __init__(
        self, workspace: Workspace, column_index: int, parent: QWidget, selection: Sequence[Column] = ()
    ) -> None:
        """With several columns in `selection`, the menu has only the actions that apply to all of them."""
        super().__init__(parent)
        assert workspace.table
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if len(selection) > 1:
            self._add_role_and_type_menus(workspace, selection)
            return
        _add_action(
            self,
            "Sort ascending",
            partial(self.sort_requested.emit, RowOrder(column_index, descending=False)),
        )
        _add_action(
            self,
            "Sort descending",
            partial(self.sort_requested.emit, RowOrder(column_index, descending=True)),
        )
        _add_action(self, "Filter…", partial(self.filter_requested.emit, column_index))
        if column_index >= len(workspace.table.columns):
            # A model's output is not a column of the recipe.
            return
        column = workspace.table.columns[column_index]
        column_schema = column.schema
        self.addSeparator()
        self._add_role_and_type_menus(workspace, [column])
        if choices := list_monotonic_choices(workspace, column):
            submenu = self.addMenu("Monotone")
            for sign, label in choices.items():
                action = partial(set_monotonic_sign, workspace, column, sign)
                _add_action(submenu, label.replace("&", "&&"), action, sign == column_schema.monotonic_sign)
        _add_action(self, "Rename…", partial(open_rename_dialog, workspace, parent, column=column.name))
        assert workspace.experiment
        if step := workspace.experiment.config.recipe.trace_lineage(column.name).derivation:
            _add_action(self, "Edit formula…", partial(open_formula_dialog, workspace, parent, step))
        edit_label = "Edit values…" if column_schema.is_nominal else "Treat a value as missing…"
        _add_action(self, edit_label, partial(self.editor_requested.emit, column_index))
        if not column_schema.is_nominal or all(
            value[-1:].isdigit() for value in column_schema.categories[:50]
        ):
            _add_action(
                self, "Cut into classes…", partial(open_discretize_dialog, workspace, column.name, parent)
            )

    def _add_role_and_type_menus(self, workspace: Workspace, columns: Sequence[Column]) -> None:
        roles, types = self.addMenu("Role"), self.addMenu("Type")
        for role in SHARED_ROLES if len(columns) > 1 else ROLE_LABELS:
            names = [column.name for column in columns if column.role is not role]
            _add_action(roles, ROLE_LABELS[role], partial(set_role, workspace, names, role), not names)
        for kind, label in TYPE_LABELS.items():
            names = [column.name for column in columns if column.schema.column_type is not kind]
            _add_action(types, label, partial(set_column_type, workspace, names, kind), not names)


def _add_action(menu: QMenu, text: str, action: Callable[[], object], checked: bool = False) -> None:
    item = menu.addAction(text)
    item.setCheckable(checked)
    item.setChecked(checked)
    if not checked:
        item.triggered.connect(lambda: action())
