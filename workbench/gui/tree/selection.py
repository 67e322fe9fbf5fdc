"""The displayed tree, the selected node and the traced sample, shared by the panels that show a tree."""

import math
from dataclasses import replace
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal

from workbench.figures.tree.drawing import TreeDrawing
from workbench.gui.workspace import Workspace
from workbench.model.node_mapping import map_nearest_node
from workbench.model.tree import Tree
from workbench.table.column import MISSING, ColumnSchema, Table
from workbench.table.dataset import recode_column


class TracedSample(NamedTuple):
    """One value per feature of the tree. `table_row` is None for a sample that the user typed."""

    values: tuple[float, ...]
    table_row: int | None = None


class TreeSelection(QObject):
    """The tree that the panels show; for a rule list, the unpruned tree that the rules were derived from.

    The workspace's selected node always belongs to this tree, and is mapped by its path when the tree
    changes.
    """

    tree_changed = Signal()
    case_changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.workspace = workspace
        self.tree: Tree | None = None
        self.case: TracedSample | None = None
        self.drawing: TreeDrawing | None = None  # What the Tree tab drew last, for exports.
        self._selected = workspace.selected_node
        workspace.opened.connect(self._reset)
        workspace.run_changed.connect(self._on_run_changed)
        workspace.node_selected.connect(self._save_selected_node)
        workspace.row_selected.connect(self._on_row_selected)
        workspace.table_changed.connect(self._clear_traced_row)
        self._on_run_changed()

    @classmethod
    def get_instance(cls, workspace: Workspace) -> "TreeSelection":
        return workspace.findChild(cls) or cls(workspace)

    @property
    def node(self) -> int:
        """The selected node, or the root if there is none."""
        return self.workspace.selected_node or 0

    def set_case(self, case: TracedSample | None) -> None:
        self.case = case
        self.case_changed.emit()

    def _reset(self) -> None:
        self.tree = self.case = self.drawing = self._selected = None
        if self.workspace.run is None:
            self.tree_changed.emit()

    def _save_selected_node(self, node: int | None) -> None:
        self._selected = node
        self.workspace.set_view_state("selected node", node)

    def _on_run_changed(self) -> None:
        run, old = self.workspace.run, self.tree
        tree = run.display_tree if run else None
        node = self.workspace.get_view_state("selected node") if old is None else self._selected
        if tree is None or type(node) is not int or not 0 <= node < len((old or tree).nodes):
            node = None
        elif old and tree is not old:
            node = map_nearest_node(old, tree, node)
        # Set without a signal, so that panels receive the new tree and its selection together.
        self.workspace.selected_node = node
        self._save_selected_node(node)
        if tree is not old:
            self.tree = tree
            if not (old and tree and old.schema.inputs == tree.schema.inputs):
                self.case = None
            self.tree_changed.emit()

    def _clear_traced_row(self) -> None:
        """Stop tracing a table row, since its index and values belong to the previous table."""
        if self.case and self.case.table_row is not None:
            self.set_case(None)

    def _on_row_selected(self, row: int | None) -> None:
        table = self.workspace.table
        if row is None or table is None or self.tree is None or not 0 <= row < table.n_rows:
            self.set_case(None)
        else:
            self.set_case(TracedSample(_get_row_values(table, row, self.tree.schema.inputs), row))


def get_missing_value(column_schema: ColumnSchema) -> float:
    return MISSING if column_schema.is_nominal else math.nan


def _get_row_values(table: Table, row: int, inputs: tuple[ColumnSchema, ...]) -> tuple[float, ...]:
    """Return the values of `inputs` in `row`. A column that was removed or retyped since the run counts as
    missing.
    """
    columns = {(column.name, column.schema.column_type): column for column in table.columns}
    values = []
    for column_schema in inputs:
        column = columns.get((column_schema.name, column_schema.column_type))
        single = column and replace(column, values=column.values[row : row + 1])
        values.append(
            recode_column(single, column_schema).item() if single else get_missing_value(column_schema)
        )
    return tuple(values)
