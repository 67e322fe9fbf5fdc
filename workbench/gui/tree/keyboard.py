"""Keyboard navigation, expansion and zoom for the tree."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent

from workbench.gui.tree.explorer import TreeExplorer

_KEY = Qt.Key
_ARROWS = (_KEY.Key_Up, _KEY.Key_Down, _KEY.Key_Left, _KEY.Key_Right)


class KeyboardTreeExplorer(TreeExplorer):
    def keyPressEvent(self, event: QKeyEvent) -> None:
        selected = self.selected or 0
        actions: dict[int, Callable[[], object]] = {
            **{arrow: partial(self._move_selection, arrow) for arrow in _ARROWS},
            **dict.fromkeys(
                (_KEY.Key_Space, _KEY.Key_Return, _KEY.Key_Enter), partial(self.toggle, selected)
            ),
            **dict.fromkeys((_KEY.Key_Plus, _KEY.Key_Equal), partial(self.zoom_by, 1.25)),
            _KEY.Key_Minus: partial(self.zoom_by, 0.8),
            _KEY.Key_0: self.fit_all,
            _KEY.Key_Asterisk: partial(self.expand, None, selected),
            _KEY.Key_Home: partial(self.select, 0),
        }
        if event.key() in actions and self.drawing:
            actions[event.key()]()
        else:
            super().keyPressEvent(event)

    def _move_selection(self, arrow: Qt.Key) -> None:
        """Select the parent, the middle child or a neighbour on the same level, depending on `arrow`."""
        drawing = self.drawing
        if drawing is None or self.selected not in drawing.box_by_key:
            self.select(0)
            return
        box = drawing.box_by_key[self.selected]
        parent_key, child_key, previous_key, _ = (
            _ARROWS[2:] + _ARROWS[:2] if drawing.style.horizontal else _ARROWS
        )
        if arrow == parent_key:
            self.select(drawing.keys[drawing.parents[box]])
        elif arrow == child_key:
            if children := drawing.display_tree.get_children(self.selected):
                child = children[(len(children) - 1) // 2]
                self.reveal([child], child)
                self.select(child)
        else:
            neighbour = box - 1 if arrow == previous_key else box + 1
            if (
                0 <= neighbour < len(drawing.keys)
                and drawing.bend_positions[neighbour] == drawing.bend_positions[box]
            ):
                self.select(drawing.keys[neighbour])
