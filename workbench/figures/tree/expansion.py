"""Selection of the expanded nodes and of the layout orientation."""

import heapq
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace

from workbench.figures.tree.display_tree import DisplayTree
from workbench.figures.tree.drawing import TreeDrawing, TreeStyle, layout_tree
from workbench.figures.tree.node_boxes import NodeText

# The smallest zoom at which a first view counts as legible.
MIN_LEGIBLE_ZOOM = 0.78
# A small tree is better seen whole, though its text is smaller than that.
MIN_FULL_TREE_ZOOM, _SMALL_TREE_BOXES = 0.6, 32
# Narrow boxes from the top down read best, so another layout has to be this much larger.
_MIN_ZOOM_RATIO = 1.12
_FULL_WIDTH_FRACTION = 0.85
MAX_BOXES = 50_000
_MIN_BOX_AREA = 76 * 46
_MAX_REJECTIONS = 7
# A node is not expanded if a node with this many times its weight had to stay collapsed.
_MAX_WEIGHT_RATIO = 12
_MAX_CANDIDATE_CHILDREN = 1000  # Of one node's branches. With more, nothing below them fits anyway.


def expand_to_depth(
    display_tree: DisplayTree, depth: int | None = None, root: int = 0
) -> tuple[set[int], bool]:
    """Return the keys to expand for `depth` levels below `root`, and whether all fit within MAX_BOXES."""
    expanded: set[int] = set()
    level, boxes = [root], 1
    while level and depth != 0:
        next_level: list[int] = []
        for key in level:
            if children := display_tree.get_children(key):
                if (boxes := boxes + len(children)) > MAX_BOXES:
                    return expanded, False
                expanded.add(key)
                next_level += children
        level, depth = next_level, depth and depth - 1
    return expanded, True


def expand_to_leaf_count(
    display_tree: DisplayTree, max_leaves: int, root: int = 0, rate_class: int | None = None
) -> set[int]:
    """Expand nodes by descending weight while at most `max_leaves` terminal boxes are visible."""

    def is_within_limit(expanded: set[int]) -> bool:
        return 1 + sum(len(display_tree.get_children(key)) - 1 for key in expanded) <= max_leaves

    return _expand_by_weight(display_tree, root, {root}, is_within_limit, rate_class)


def expand_to_size(
    display_tree: DisplayTree, style: TreeStyle, width: float, height: float, required: Iterable[int] = ()
) -> set[int]:
    """Expand `required`, and further nodes while the drawing is legible at `width` by `height`."""
    text_cache: dict[tuple[int, bool], NodeText] = {}
    max_boxes = width * height / MIN_LEGIBLE_ZOOM**2 / _MIN_BOX_AREA

    def is_within_limit(expanded: set[int]) -> bool:
        if sum(len(display_tree.get_children(key)) for key in expanded) > max_boxes:
            return False
        return (
            compute_fit_zoom(layout_tree(display_tree, expanded, style, text_cache), width, height)
            >= MIN_LEGIBLE_ZOOM
        )

    if display_tree.max_boxes <= max_boxes and is_within_limit(full_tree := expand_to_depth(display_tree)[0]):
        return full_tree
    return _expand_by_weight(
        display_tree,
        style.root,
        {style.root, *required},
        is_within_limit,
        style.rate_class,
        allow_small_branches=False,
    )


def is_small(display_tree: DisplayTree) -> bool:
    return display_tree.max_boxes <= _SMALL_TREE_BOXES


def create_initial_drawing(
    display_tree: DisplayTree,
    style: TreeStyle,
    horizontal: bool | None,
    width: float,
    height: float,
    required: Collection[int] = (),
) -> TreeDrawing:
    """Draw a small tree in full; otherwise as much as is legible, oriented so that its first level fits."""

    def compute_zoom(drawing: TreeDrawing) -> float:
        return compute_fit_zoom(drawing, width, height)

    if is_small(display_tree):
        full_tree = choose_best_layout(
            display_tree, expand_to_depth(display_tree, root=style.root)[0], style, horizontal, compute_zoom
        )
        if compute_zoom(full_tree) >= MIN_FULL_TREE_ZOOM:
            return full_tree
    if horizontal is None:
        horizontal = len(display_tree.get_children(style.root)) > 100 or (
            choose_best_layout(
                display_tree, {style.root}, style, None, compute_zoom, MIN_LEGIBLE_ZOOM
            ).style.horizontal
        )
    drawings: list[TreeDrawing] = []
    for candidate_style in _list_candidate_styles(style, horizontal):
        drawings.append(
            layout_tree(
                display_tree,
                expand_to_size(display_tree, candidate_style, width, height, required),
                candidate_style,
            )
        )
        # Flat boxes are wider, so they can show more only where width is left over.
        if drawings[0].width * MIN_LEGIBLE_ZOOM > _FULL_WIDTH_FRACTION * width:
            break
    return max(
        drawings, key=lambda drawing: (min(compute_zoom(drawing), MIN_LEGIBLE_ZOOM), len(drawing.keys))
    )


def choose_best_layout(
    display_tree: DisplayTree,
    expanded: Collection[int],
    style: TreeStyle,
    horizontal: bool | None,
    compute_zoom: Callable[[TreeDrawing], float],
    sufficient_zoom: float = 1,
) -> TreeDrawing:
    """Return the layout with the largest zoom, in either orientation if `horizontal` is None."""
    drawings = (
        layout_tree(display_tree, expanded, candidate_style)
        for candidate_style in _list_candidate_styles(style, horizontal)
    )
    best = next(drawings)
    while compute_zoom(best) < sufficient_zoom and (other := next(drawings, None)):
        if min(compute_zoom(other), 1) > _MIN_ZOOM_RATIO * compute_zoom(best):
            best = other
    return best


def _list_candidate_styles(style: TreeStyle, horizontal: bool | None) -> list[TreeStyle]:
    kinds = ((False, False), (False, True), (True, False))
    return [
        replace(style, horizontal=orientation, flat=flat)
        for orientation, flat in kinds
        if horizontal in (None, orientation)
    ]


def compute_fit_zoom(drawing: TreeDrawing, width: float, height: float) -> float:
    return min(width / drawing.width, height / drawing.height)


def _expand_by_weight(
    display_tree: DisplayTree,
    root: int,
    expanded: set[int],
    is_within_limit: Callable[[set[int]], bool],
    rate_class: int | None,
    allow_small_branches: bool = True,
) -> set[int]:
    """Expand nodes by descending `_compute_priority`."""
    heap = [(0.0, root)]
    rejected_weights: list[float] = []
    while heap:
        negated_weight, key = heapq.heappop(heap)
        if key not in expanded:
            too_light = (
                not allow_small_branches
                and rejected_weights
                and -negated_weight * _MAX_WEIGHT_RATIO < max(rejected_weights)
            )
            if too_light or len(rejected_weights) == _MAX_REJECTIONS:
                continue
            if not is_within_limit(expanded | {key}):
                rejected_weights.append(-negated_weight)
                continue
            expanded.add(key)
        for child in display_tree.get_children(key)[:_MAX_CANDIDATE_CHILDREN]:
            if display_tree.get_children(child):
                heapq.heappush(heap, (-_compute_priority(display_tree, child, rate_class), child))
    return expanded


def _compute_priority(display_tree: DisplayTree, key: int, rate_class: int | None) -> float:
    """Return the weight at `key`, that of `rate_class` alone, or a numeric target's squared error."""
    tree, node = display_tree.resolve_key(key)
    if tree.schema.is_regression:
        return float(tree.objective.compute_losses(tree.statistics[[node]], tree.decisions[[node]])[0])
    return float(tree.total_weights[node] if rate_class is None else tree.counts[node, rate_class])
