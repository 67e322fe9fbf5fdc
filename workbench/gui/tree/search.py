"""The tree's search box, which highlights all matches and steps through them."""

import numpy as np
from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QApplication, QLineEdit

from workbench.gui.tree.explorer import TreeExplorer
from workbench.gui.widgets.text import Label
from workbench.model.node_search import find_nodes
from workbench.model.nodes import Nodes
from workbench.model.transforms import sum_subtrees


class TreeSearch(QObject):
    def __init__(self, explorer: TreeExplorer, box: QLineEdit, count_label: Label) -> None:
        super().__init__(explorer)
        self._explorer, self._box, self._count_label = explorer, box, count_label
        self._matches: list[int] = []
        self._match_index = -1
        box.textChanged.connect(self.search)
        box.returnPressed.connect(self._select_next_match)

    def search(self) -> None:
        display_tree, query = self._explorer.display_tree, self._box.text()
        self._matches = find_nodes(display_tree.tree, query).tolist() if display_tree else []
        self._match_index = -1
        self._explorer.search_matches = set(self._matches)
        self._explorer.match_ancestors = (
            _with_ancestors(display_tree.tree.nodes, self._matches) if display_tree else set()
        )
        self._explorer.update()
        self._count_label.setText(f"{len(self._matches):,} found" if query.strip() else "")

    def _select_next_match(self) -> None:
        if self._matches:
            is_backward = QApplication.keyboardModifiers() & Qt.KeyboardModifier.ShiftModifier
            self._match_index = (
                max(self._match_index, 0) - 1 if is_backward else self._match_index + 1
            ) % len(self._matches)
            self._count_label.setText(f"{self._match_index + 1:,} of {len(self._matches):,}")
            self._explorer.workspace.select_node(self._matches[self._match_index])


def _with_ancestors(nodes: Nodes, node_indices: list[int]) -> set[int]:
    if not node_indices:
        return set()
    marked = np.bincount(node_indices, minlength=len(nodes)).astype(np.float64)
    return set(np.flatnonzero(sum_subtrees(nodes, marked)).tolist())
