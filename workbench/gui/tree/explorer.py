"""Expansion, selection and scrolling of nodes on the tree canvas."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QPointF, QRectF, Signal

from workbench.figures.tree.display_tree import DisplayTree
from workbench.figures.tree.drawing import TreeDrawing, TreeStyle, layout_tree
from workbench.figures.tree.expansion import (
    MAX_BOXES,
    MIN_FULL_TREE_ZOOM,
    MIN_LEGIBLE_ZOOM,
    choose_best_layout,
    compute_fit_zoom,
    create_initial_drawing,
    expand_to_depth,
    expand_to_leaf_count,
    is_small,
)
from workbench.figures.tree.painting import TEXT_ZOOM
from workbench.gui.tree.canvas import TreeCanvas
from workbench.gui.tree.saved_view import TreeViewState
from workbench.gui.tree.tooltips import format_node_tooltip
from workbench.gui.workspace import Workspace
from workbench.model.node_mapping import map_nearest_node, map_nodes
from workbench.model.tree import Tree

DRAWING_CHANNEL = "tree drawing"
# More boxes than this are laid out on another thread.
_MAX_SYNCHRONOUS_BOXES = 500
_MIN_READABLE_ZOOM = 0.5
_NEW_LEAVES = 8


class TreeExplorer(TreeCanvas):
    """An interactive tree canvas.

    While `auto_fit` is set, the expanded nodes and the zoom follow the widget's size; the user's first
    interaction clears it. `horizontal` is the user's orientation, or None to choose automatically.
    """

    redrawn = Signal()
    node_selected = Signal(object)

    def __init__(self, workspace: Workspace, channel: str = DRAWING_CHANNEL) -> None:
        super().__init__()
        self.workspace, self._channel = workspace, channel
        self.display_tree: DisplayTree | None = None
        self.expanded: set[int] = set()
        self.drawing_style = TreeStyle()
        self.horizontal: bool | None = None
        self.auto_fit = True
        self.clicked.connect(self.select)
        self.toggled.connect(self.toggle)
        self.moved_by_user.connect(self._disable_auto_fit)
        self.resized.connect(self._on_resized)

    def clear(self) -> None:
        self.workspace.stop_job(self._channel)
        self.display_tree = self.drawing = self.selected = None
        self.update()

    def reset_view(self) -> None:
        """Expand as much of the top of the tree as is legible, and the path to the selected node."""
        if (display_tree := self.display_tree) is None:
            return
        kept = self._get_ancestors(self.selected)
        first = create_initial_drawing(
            display_tree, self.drawing_style, self.horizontal, self.width(), self.height(), kept
        )
        self.drawing_style, self.expanded, self.auto_fit = first.style, first.expanded, True
        self.redraw(self._fit_legibly)

    def redraw(self, on_drawn: Callable[[], object]) -> None:
        """Lay out the expanded nodes, then call `on_drawn` to position the view."""
        if (display_tree := self.display_tree) is None:
            return
        expanded, style = frozenset(self.expanded), self.drawing_style

        def show_result(drawing: TreeDrawing) -> None:
            self.drawing = drawing
            if self.selected is not None and self.selected not in drawing.box_by_key:
                path = display_tree.get_path(self.selected)
                self._set_selected(next(key for key in reversed(path) if key in drawing.box_by_key))
            on_drawn()
            self._show_selection()
            self.redrawn.emit()

        if not self._can_draw_synchronously():
            if self.drawing and self.drawing.display_tree is not display_tree:
                self.drawing = None
            self.workspace.start_job(
                self._channel,
                lambda _: layout_tree(display_tree, expanded, style),
                show_result,
                "Drawing the tree",
            )
        else:
            self.workspace.stop_job(self._channel)
            show_result(layout_tree(display_tree, expanded, style))

    def redraw_around(self, key: int, previous_key: int | None = None, refit: bool = False) -> None:
        """Redraw with node `key` at the same position, unless its children would not fit. `previous_key` is
        its former key.
        """
        previous_key = key if previous_key is None else previous_key
        drawn = self.drawing is not None and previous_key in self.drawing.box_by_key
        anchor = self.to_widget(self.get_node_rect(previous_key)).center() if drawn else self.get_centre()

        # If the whole tree was visible, keep it visible as long as it stays legible.
        keep_whole = refit or not self.minimap.isVisible()

        def position_view() -> None:
            drawing = self.drawing
            if drawing is None or key not in drawing.box_by_key:
                return
            fit_zoom, frame = self.compute_fit_zoom(), self.get_node_rect(key)
            if refit and fit_zoom >= MIN_FULL_TREE_ZOOM:
                self.fit()
                return
            min_zoom = fit_zoom if fit_zoom >= MIN_FULL_TREE_ZOOM else MIN_LEGIBLE_ZOOM
            self.position_view(frame.center(), anchor, min(self.zoom, min_zoom) if keep_whole else None)
            if self.zoom <= fit_zoom:
                self.scroll_into_view(QRectF(0, 0, drawing.width, drawing.height), 0)
                return
            box = drawing.box_by_key[key]
            family_areas = drawing.areas[[box, *drawing.children[box]]]
            self.scroll_into_view(
                QRectF(QPointF(*family_areas.min(axis=0)[:2]), QPointF(*family_areas.max(axis=0)[2:]))
            )
            self.scroll_into_view(frame)

        self.redraw(position_view)

    def select(self, key: int | None) -> None:
        """Select the drawn node `key`, emit `node_selected` and scroll it into view."""
        self._set_selected(key)
        self._show_selection()

    def reveal(self, keys: Iterable[int], selected: int | None) -> None:
        """Expand the ancestors of `keys` and mark `selected`, without emitting `node_selected`."""
        self.selected = selected
        needed = {ancestor for key in keys for ancestor in self._get_ancestors(key)} - self.expanded
        if needed:
            self.expanded |= needed
            self.auto_fit = False
            self.redraw_around(min(needed))
        elif selected is not None and self.drawing and selected in self.drawing.box_by_key:
            self._show_selection()
        self.update()

    def toggle(self, key: int) -> None:
        if self.display_tree and self.display_tree.get_children(key):
            self.expanded ^= {key}
            self.auto_fit = False
            self._set_selected(key)
            self.redraw_around(key)

    def expand(self, depth: int | None, root: int = 0) -> None:
        """Expand `depth` levels below `root`, or all levels if `depth` is None."""
        if (display_tree := self.display_tree) is None:
            return
        self.auto_fit = False

        def apply_expansion(result: tuple[set[int], bool]) -> None:
            if self.display_tree is not display_tree:
                return
            if not result[1]:
                self.workspace.show_message(
                    f"The view holds {MAX_BOXES:,} nodes. Deeper branches stay folded."
                )
            self.expanded = self.expanded | result[0] if root else result[0]
            if root:
                self.redraw_around(root)
            else:
                self.drawing_style = replace(self.drawing_style, flat=False)
                self._choose_box_style()
                self.redraw(self._show_overview)

        if display_tree.max_boxes > 10 * _MAX_SYNCHRONOUS_BOXES:
            self.workspace.start_job(
                self._channel,
                lambda _: expand_to_depth(display_tree, depth, root),
                apply_expansion,
                "Expanding",
            )
        else:
            apply_expansion(expand_to_depth(display_tree, depth, root))

    def set_orientation(self, horizontal: bool) -> None:
        self.horizontal = horizontal
        self.drawing_style = replace(self.drawing_style, horizontal=horizontal)
        if self.auto_fit:
            self.reset_view()
        else:
            self.redraw(lambda: self.fit(min(self.zoom, MIN_LEGIBLE_ZOOM)))

    def update_after_edit(self, old: DisplayTree) -> None:
        """Keep the expansion state of the `old` tree, and expand the new nodes below the selection."""
        assert self.display_tree
        tree, node = self.display_tree.tree, self.selected or 0
        kept = [key for key in self.expanded if not old.is_pruned_node(key)]
        was_fully_expanded = is_small(old) and self.expanded >= expand_to_depth(old)[0]
        node_map = map_nodes(old.tree, tree, kept)
        self.expanded = {node_map[key] for key in kept if key in node_map} | set(self._get_ancestors(node))
        if was_fully_expanded and is_small(self.display_tree):
            self.expanded = expand_to_depth(self.display_tree)[0]
        elif tree.nodes.n_children[node]:
            self.expanded |= expand_to_leaf_count(self.display_tree, _NEW_LEAVES, node)
        self.auto_fit = False
        self._choose_box_style()
        self.redraw_around(node, map_nearest_node(tree, old.tree, node), refit=True)

    def refresh_style(self) -> None:
        """Redraw the same nodes after their labels or colours have changed."""
        if self.auto_fit:
            self.reset_view()
        else:
            self.redraw_around(self.selected or 0)

    def set_display_tree(self, display_tree: DisplayTree, expand_pruned: bool = False) -> None:
        """Show the same tree with other counts or pruned nodes.

        With `expand_pruned`, pruned nodes are expanded as far as is legible or, if the user has arranged the
        view, one level below each drawn leaf.
        """
        old, self.display_tree = self.display_tree, display_tree
        if old and self.selected is not None and old.is_pruned_node(self.selected):
            self.selected = next(
                key for key in reversed(old.get_path(self.selected)) if not old.is_pruned_node(key)
            )
        if expand_pruned and self.drawing and not self.auto_fit:
            unpruned_keys = {key for key in self.drawing.keys if not display_tree.is_pruned_node(key)}
            leaves = {key for key in unpruned_keys if not display_tree.tree.nodes.n_children[key]}
            self.expanded = (self.expanded & unpruned_keys) - leaves
            if display_tree.unpruned_tree is not display_tree.tree:
                self.expanded |= leaves
            self.redraw(self._show_overview)
        else:
            self.refresh_style()

    def restore(self, view: TreeViewState) -> None:
        assert self.display_tree
        size = self.display_tree.n_nodes + len(self.display_tree.unpruned_tree.nodes) * (
            self.display_tree.unpruned_tree is not self.display_tree.tree
        )
        self.expanded = {key for key in view.unfolded if 0 <= key < size} | set(
            self._get_ancestors(self.selected)
        )
        self.drawing_style, self.auto_fit = (
            replace(self.drawing_style, horizontal=view.drawn_across, flat=view.flat),
            False,
        )
        self.redraw(lambda: self.position_view(QPointF(view.x, view.y), self.get_centre(), view.zoom))

    def fit_all(self) -> None:
        self.fit()
        self.auto_fit &= self.zoom >= MIN_LEGIBLE_ZOOM

    def is_showing(self, tree: Tree | None) -> bool:
        return self.display_tree is not None and self.display_tree.tree is tree

    def _set_selected(self, key: int | None) -> None:
        self.selected = key
        self.setAccessibleDescription(
            format_node_tooltip(self.display_tree, key) if self.display_tree and key is not None else ""
        )
        self.node_selected.emit(key)
        self.update()

    def _show_selection(self) -> None:
        if self.drawing and self.selected in self.drawing.box_by_key:
            self.scroll_into_view(self.get_node_rect(self.selected), 10 * self.zoom)
            node_rect, corner = (
                self.to_widget(self.get_node_rect(self.selected)),
                QRectF(self.minimap.geometry()),
            )
            if self.minimap.isVisible() and node_rect.intersects(corner):
                self.pan(QPointF(corner.left() - node_rect.right() - 8, 0))

    def _get_ancestors(self, key: int | None) -> list[int]:
        return self.display_tree.get_path(key)[:-1] if self.display_tree and key else []

    def _choose_box_style(self) -> None:
        """Choose narrow or flat boxes, whichever shows the expanded nodes larger, keeping the orientation."""
        if self.display_tree and self._can_draw_synchronously():
            zoom = partial(compute_fit_zoom, width=self.width(), height=self.height())
            self.drawing_style = choose_best_layout(
                self.display_tree, self.expanded, self.drawing_style, self.drawing_style.horizontal, zoom
            ).style

    def _can_draw_synchronously(self) -> bool:
        assert self.display_tree
        is_synchronous = len(self.expanded) <= _MAX_SYNCHRONOUS_BOXES
        return (
            is_synchronous
            and sum(len(self.display_tree.get_children(key)) for key in self.expanded)
            <= _MAX_SYNCHRONOUS_BOXES
        )

    def _fit_legibly(self) -> None:
        self.fit(0 if self.compute_fit_zoom() >= MIN_FULL_TREE_ZOOM else MIN_LEGIBLE_ZOOM)

    def _show_overview(self) -> None:
        """Fit the whole tree if it is readable; otherwise centre its largest leaf, since a wide tree's top is
        mostly empty.
        """
        assert self.drawing
        drawing = self.drawing
        self.fit(0 if self.compute_fit_zoom() >= TEXT_ZOOM else _MIN_READABLE_ZOOM)
        if self.zoom > self.compute_fit_zoom() and len(drawing.keys) > _MAX_SYNCHRONOUS_BOXES // 4:
            leaf_keys = [key for key, below in zip(drawing.keys, drawing.children, strict=True) if not below]
            sizes = drawing.display_tree.tree.total_weights
            heaviest = max(leaf_keys, key=lambda key: sizes[key] if key < len(sizes) else 0)
            self.position_view(self.get_node_rect(self.selected or heaviest).center(), self.get_centre())
            self.scroll_into_view(QRectF(0, 0, drawing.width, drawing.height), 0)

    def _disable_auto_fit(self) -> None:
        self.auto_fit = False

    def _on_resized(self) -> None:
        if self.auto_fit:
            self.reset_view()
        else:
            self._show_selection()
