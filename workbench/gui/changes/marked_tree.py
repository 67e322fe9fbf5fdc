"""A tree view in which nodes carry labelled marks."""

from typing import NamedTuple

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QFontMetricsF, QPainter, QPaintEvent

from workbench.experiment.experiment import Run
from workbench.figures.colours import get_palette
from workbench.figures.tree.display_tree import DisplayTree
from workbench.figures.tree.drawing import create_run_style
from workbench.figures.tree.painting import TEXT_ZOOM, get_box_rect, get_qcolor
from workbench.gui.theme import is_dark
from workbench.gui.tree.keyboard import KeyboardTreeExplorer
from workbench.gui.workspace import Workspace

_LABEL_HEIGHT, _LABEL_PADDING, _LABEL_PIXEL_SIZE = 15, 5, 10
_MAX_LABEL_WIDTH = 130


class NodeMark(NamedTuple):
    """A label on a node. A highlighted node also has a ring."""

    text: str
    is_highlighted: bool = True


class MarkedTreeView(KeyboardTreeExplorer):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, f"tree drawing {id(self)}")
        self.marks: dict[int, NodeMark] = {}
        self._highlighted_ancestors: set[int] = set()

    def show_run(self, run: Run, horizontal: bool | None) -> None:
        self.clear()
        self.display_tree = DisplayTree(run.display_tree, is_model=run.model is run.display_tree)
        self.drawing_style, self.horizontal = create_run_style(run), horizontal
        self.set_marks({})
        self.reset_view()

    def set_marks(self, marks: dict[int, NodeMark]) -> None:
        """Set the marks by node. A folded node above a highlighted one is marked too."""
        assert self.display_tree
        parents = self.display_tree.tree.nodes.parent
        self.marks, self._highlighted_ancestors = marks, set()
        for node in (node for node, mark in marks.items() if mark.is_highlighted):
            while node and (node := int(parents[node])) not in self._highlighted_ancestors:
                self._highlighted_ancestors.add(node)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        drawing, colours = self.drawing, get_palette(is_dark())
        if drawing is None:
            return
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.translate(self.origin)
            painter.scale(self.zoom, self.zoom)
            font = painter.font()
            font.setPixelSize(_LABEL_PIXEL_SIZE)
            font.setBold(True)
            painter.setFont(font)
            metrics = QFontMetricsF(font)
            for box in self._get_visible_boxes(drawing, self.marks.keys() | self._highlighted_ancestors):
                node, frame = drawing.keys[box], get_box_rect(drawing, box)
                mark = self.marks.get(node)
                if mark is None and not drawing.is_collapsed(box):
                    continue
                text, is_highlighted = mark or NodeMark("differs below")
                if is_highlighted:
                    self._paint_ring(painter, frame, colours.search_highlight, 2.5)
                if self.zoom < TEXT_ZOOM:
                    continue
                text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, _MAX_LABEL_WIDTH)
                width = metrics.horizontalAdvance(text) + 2 * _LABEL_PADDING
                label = QRectF(
                    frame.right() - width + 4, frame.top() - _LABEL_HEIGHT + 3, width, _LABEL_HEIGHT
                )
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(get_qcolor(colours.search_highlight if is_highlighted else colours.border))
                painter.drawRoundedRect(label, _LABEL_HEIGHT / 2, _LABEL_HEIGHT / 2)
                painter.setPen(get_qcolor(get_palette(False).text if is_highlighted else colours.text))
                painter.drawText(label, Qt.AlignmentFlag.AlignCenter, text)
