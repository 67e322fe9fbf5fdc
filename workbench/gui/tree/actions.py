"""Actions on the selected node, shared by the tree's context menu and the inspector."""

from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QApplication, QMenu, QWidget

from workbench.base.arrays import IntArray
from workbench.base.progress import Progress
from workbench.experiment.edits import make_editing_task
from workbench.experiment.tree_edits import TreeEdit, complete_tree, record_edit
from workbench.gui.tree.export_dialog import copy_displayed_image, export_image
from workbench.gui.tree.selection import TreeSelection
from workbench.gui.widgets import dialogs
from workbench.gui.widgets.keys import get_delete_shortcuts
from workbench.gui.workspace import Workspace
from workbench.learning.constraints import POOLING_NOTE
from workbench.learning.editing import grow_node, make_node_task, prune_node, split_node
from workbench.learning.task import Task
from workbench.model.formatting import format_node_rule, format_rule, get_path_conditions
from workbench.model.split import Split
from workbench.model.tree import Tree

TaskFactory = Callable[[Progress], Task]
_COMPLETE_LABEL = "Complete the tree"


def make_task_factory(workspace: Workspace) -> TaskFactory | None:
    """Return a function that builds the current run's training task on a worker thread, or None
    without rows.
    """
    experiment, run, dataset = workspace.experiment, workspace.run, workspace.run_dataset
    return (
        partial(make_editing_task, run, experiment.source, dataset)
        if experiment and run and dataset
        else None
    )


class NodeActions(QObject):
    def __init__(self, workspace: Workspace, owner: QWidget) -> None:
        super().__init__(owner)
        self._workspace, self._owner, self._selection = (
            workspace,
            owner,
            TreeSelection.get_instance(workspace),
        )
        self.prune = self._create_action(
            "Prune here", lambda: self._prune("Prune a branch", self._selection.node)
        )
        self.grow_level = self._create_action("Grow one level", self._grow_level)
        self.complete = self._create_action("Complete from here", self._complete)
        self.reset_to_root = self._create_action(
            "Reset to the root", lambda: self._prune("Clear the tree", 0)
        )
        self.discard_edits = self._create_action("Discard edits", self._discard_edits)
        self.show_rows = self._create_action("Show its rows", self._show_rows)
        self.export_rows = self._create_action("Export its rows…", self._export_rows)
        self.copy_rule = self._create_action("Copy its rule", self._copy_rule)
        self.copy_image = self._create_action("Copy the image", lambda: copy_displayed_image(workspace))
        self.export_image = self._create_action("Export the image…", lambda: export_image(workspace, owner))
        self.prune.setShortcuts(get_delete_shortcuts())
        self.copy_image.setShortcut(QKeySequence.StandardKey.Copy)
        workspace.run_changed.connect(self._enable)
        workspace.node_selected.connect(self._enable)
        self._enable()

    def fill(self, menu: QMenu) -> None:
        for group in (
            (self.prune, self.grow_level, self.complete),
            (self.show_rows, self.export_rows, self.copy_rule),
            (self.copy_image, self.export_image),
        ):
            menu.addSeparator()
            menu.addActions(group)

    def split(self, split: Split) -> None:
        node, tree, make_task = self._selection.node, self._selection.tree, make_task_factory(self._workspace)
        if tree and make_task:
            label = f"Split on {tree.schema.inputs[split.column].name}"
            self._edit(label, node, lambda progress: split_node(tree, node, make_task(progress), split))

    def _create_action(self, text: str, callback: Callable[[], object]) -> QAction:
        action = QAction(text, self, shortcutContext=Qt.ShortcutContext.WidgetShortcut)
        action.triggered.connect(lambda: callback())
        return action

    def _enable(self) -> None:
        tree, run, has_rows = (
            self._selection.tree,
            self._workspace.run,
            self._workspace.run_dataset is not None,
        )
        self.prune.setEnabled(bool(tree and tree.nodes.n_children[self._selection.node]))
        self.reset_to_root.setEnabled(bool(tree and len(tree.nodes) > 1))
        self.discard_edits.setEnabled(bool(run and run.edited_tree))
        is_impure = bool(
            tree and (tree.schema.is_regression or (tree.counts[self._selection.node] > 0).sum() > 1)
        )
        for action in (self.grow_level, self.complete):
            action.setEnabled(has_rows and is_impure)
        for action in (self.show_rows, self.export_rows):
            action.setEnabled(has_rows)

    def _edit(self, label: str, node: int, work: Callable[[Progress], Tree]) -> None:
        if not (run := self._workspace.run):
            return

        def apply_edit(progress: Progress) -> tuple[TreeEdit, str]:
            edit = record_edit(run, node, tree := work(progress))
            return edit, "" if edit.edited_tree is tree else POOLING_NOTE

        self._submit_edit(label, apply_edit)

    def _submit_edit(self, label: str, work: Callable[[Progress], tuple[TreeEdit, str]]) -> None:
        """Run `work`, which returns the edit and a status message, possibly empty."""
        workspace, run, tree = self._workspace, self._workspace.run, self._selection.tree

        def on_done(result: tuple[TreeEdit, str]) -> None:
            edit, message = result
            if run and self._selection.tree is tree:
                workspace.update_run(run.number, label, **edit._asdict())
                if message:
                    workspace.show_message(message)
                elif run.model is not tree:
                    workspace.show_message("The edited tree now decides, in place of the rules.")
                elif label == _COMPLETE_LABEL and len(edit.edited_tree.nodes) == len(tree.nodes):
                    workspace.show_message("The method finds no further split worth keeping here.")

        workspace.start_job("tree edit", work, on_done, label)

    def _prune(self, label: str, node: int) -> None:
        if tree := self._selection.tree:
            self._edit(label, node, lambda _: prune_node(tree, node))

    def _grow_level(self) -> None:
        node, tree, make_task = self._selection.node, self._selection.tree, make_task_factory(self._workspace)
        if tree and make_task:
            self._edit("Grow a branch", node, lambda progress: grow_node(tree, node, make_task(progress), 1))

    def _complete(self) -> None:
        node, run, make_task = self._selection.node, self._workspace.run, make_task_factory(self._workspace)
        if run and make_task:
            self._submit_edit(
                _COMPLETE_LABEL, lambda progress: (complete_tree(run, node, make_task(progress)), "")
            )

    def _discard_edits(self) -> None:
        if run := self._workspace.run:
            self._workspace.update_run(run.number, "Discard edits", edited_tree=None)

    def _make_row_finder(self) -> Callable[[Progress], IntArray]:
        node, tree, make_task = self._selection.node, self._selection.tree, make_task_factory(self._workspace)
        assert tree and make_task

        def find_rows(progress: Progress) -> IntArray:
            task = make_node_task(make_task(progress), tree, node)
            return np.unique(task.dataset.table_rows[task.rows])

        return find_rows

    def _show_rows(self) -> None:
        workspace, tree = self._workspace, self._selection.tree
        assert tree and workspace.run and workspace.experiment
        if workspace.run.config.recipe != workspace.experiment.config.recipe:
            workspace.show_error("The table has changed since this run. Run again to see the node's rows.")
            return
        title = format_rule(tree.schema, get_path_conditions(tree, self._selection.node), 3)
        workspace.start_job(
            "node rows", self._make_row_finder(), partial(workspace.show_rows, title=title), "Finding rows"
        )

    def _export_rows(self) -> None:
        workspace, find = self._workspace, self._make_row_finder()
        assert workspace.experiment and workspace.run
        source, recipe = workspace.experiment.source, workspace.run.config.recipe
        path = dialogs.ask_save_path(self._owner, "Export the node's rows", "rows.csv", dialogs.TABLE_FILES)
        if path is None:
            return

        def write_file(progress: Progress) -> None:
            from workbench.formats.writers import write_table

            write_table(path, recipe.apply(source.table), find(progress))

        workspace.start_export(path, write_file)

    def _copy_rule(self) -> None:
        if tree := self._selection.tree:
            QApplication.clipboard().setText(format_node_rule(tree, self._selection.node))
