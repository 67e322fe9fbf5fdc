"""The expanded part of a tree as positioned boxes."""

from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from workbench.base.arrays import Array, FloatArray
from workbench.experiment.experiment import Run
from workbench.figures.colours import resolve_class_colours, resolve_decision_colours
from workbench.figures.tree.display_tree import DisplayTree
from workbench.figures.tree.layout import compute_centres
from workbench.figures.tree.node_boxes import (
    BoxShape,
    NodeBox,
    NodeText,
    build_node_text,
    layout_node_box,
    measure_node_box,
)
from workbench.model.segments import find_segment_names

MARGIN = 12
_GAP, _COUSIN_GAP = 10, 16


@dataclass(frozen=True)
class TreeStyle:
    """`rate_class` colours boxes by that class's fraction of their rows instead of by their decision.

    `flat` trades width for height in a top-down layout, which suits a deep tree on a screen or a slide.
    """

    horizontal: bool = False
    rate_class: int | None = None
    leaf_names: tuple[tuple[int, str], ...] = ()  # Pairs of a node index and its segment's name.
    root: int = 0
    flat: bool = False

    @property
    def shape(self) -> BoxShape:
        return BoxShape.LOW if self.horizontal else BoxShape.FLAT if self.flat else BoxShape.NARROW

    @property
    def level_gap(self) -> int:
        return 20 if self.shape is BoxShape.FLAT else 28


@dataclass(frozen=True, eq=False)
class TreeDrawing:
    """Boxes in breadth-first order. `areas` has a row of left, top, right and bottom for each.

    An edge bends at the child's entry in `bend_positions`, halfway between two levels, so it crosses no box.
    """

    display_tree: DisplayTree
    style: TreeStyle
    keys: list[int]
    children: list[range]
    parents: Array
    node_texts: list[NodeText]
    areas: FloatArray
    bend_positions: FloatArray
    width: float
    height: float

    @cached_property
    def box_by_key(self) -> dict[int, int]:
        return {key: box for box, key in enumerate(self.keys)}

    @cached_property
    def edges(self) -> FloatArray:
        """For each box, x and y of where its edge starts and then of where it ends."""
        left, top, right, bottom = self.areas.T
        if self.style.horizontal:
            middle = (top + bottom) / 2
            return np.column_stack([right[self.parents], middle[self.parents], left, middle])
        middle = (left + right) / 2
        return np.column_stack([middle[self.parents], bottom[self.parents], middle, top])

    @cached_property
    def edge_areas(self) -> FloatArray:
        starts, ends = self.edges[:, :2], self.edges[:, 2:]
        return np.hstack([np.minimum(starts, ends), np.maximum(starts, ends)])

    @cached_property
    def row_fractions(self) -> FloatArray:
        """Each box's part of the top box's rows."""
        sizes: FloatArray = self.display_tree.get_sizes(np.array(self.keys))
        return np.minimum(sizes / (sizes[0] or 1), 1)

    @cached_property
    def max_rate(self) -> float:
        """The rate of the strongest tint: a round bound on the leaves' rates, so that a rare class
        shows too.
        """
        tree = self.display_tree.tree
        leaves = tree.leaf_indices[tree.total_weights[tree.leaf_indices] > 0]
        highest_rate = (tree.counts[leaves, self.style.rate_class] / tree.total_weights[leaves]).max(
            initial=0
        )
        return next((bound for bound in (0.01, 0.02, 0.05, 0.1, 0.2, 0.5) if highest_rate <= bound), 1.0)

    def compute_rate_strengths(self, counts: FloatArray) -> FloatArray:
        """Return the tint, from 0 to 1, of each row of class `counts`. Requires `style.rate_class`."""
        rates = counts[:, self.style.rate_class] / np.maximum(counts.sum(axis=1), 1e-300)
        strengths: FloatArray = np.minimum(rates / self.max_rate, 1)
        return strengths

    @cached_property
    def overview_colours(self) -> list[tuple[str, float]]:
        """Each box's colour at low zoom, and the strength of that colour from 0 to 1."""
        tree, keys = self.display_tree.tree, np.array(self.keys)
        is_retained = keys < self.display_tree.n_nodes
        nodes = np.where(is_retained, keys, 0)
        if self.style.rate_class is None:
            labels, strengths = tree.decisions[nodes], np.where(tree.nodes.n_children[nodes], 0.0, 1.0)
        else:
            counts = self.display_tree.node_counts[nodes]
            labels = np.full(len(keys), self.style.rate_class)
            strengths = np.round(self.compute_rate_strengths(counts), 1)
        get_colour = (
            self.display_tree.target_scales.colour_scale.get_colour
            if tree.schema.is_regression
            else resolve_decision_colours(tree).__getitem__
            if self.style.rate_class is None
            else resolve_class_colours(tree.schema).__getitem__
        )
        return list(zip(map(get_colour, labels.tolist()), (strengths * is_retained).tolist(), strict=True))

    @property
    def expanded(self) -> set[int]:
        return {key for key, child_keys in zip(self.keys, self.children, strict=True) if child_keys}

    def get_node_box(self, box: int) -> NodeBox:
        return layout_node_box(self.node_texts[box], self.style.shape)

    def find_box_at(self, x: float, y: float) -> int | None:
        return next(iter(find_intersecting(self.areas, (x, y, x, y))), None)

    def is_collapsed(self, box: int) -> bool:
        return not self.children[box] and bool(self.display_tree.get_children(self.keys[box]))


def create_run_style(run: Run) -> TreeStyle:
    """Return the default style of the run's tree: with its segment names and, if it ranks, its rates."""
    names = find_segment_names(run.model, run.named_segments) if run.model is run.display_tree else {}
    leaf_names = tuple((node, name) for node, name in names.items() if run.model.leaf_numbers[node])
    return TreeStyle(rate_class=run.ranked_class, leaf_names=leaf_names)


def find_intersecting(
    areas: FloatArray, window: tuple[float, float, float, float], tolerance: float = 0
) -> list[int]:
    """Return the indices of `areas` within `tolerance` of `window`; both are (left, top, right, bottom)."""
    left, top, right, bottom = window
    inside = (areas[:, 0] <= right + tolerance) & (areas[:, 2] >= left - tolerance)
    inside &= (areas[:, 1] <= bottom + tolerance) & (areas[:, 3] >= top - tolerance)
    return np.flatnonzero(inside).tolist()


def layout_tree(
    display_tree: DisplayTree,
    expanded: Container[int],
    style: TreeStyle,
    text_cache: dict[tuple[int, bool], NodeText] | None = None,
) -> TreeDrawing:
    """Position the visible boxes. `text_cache` can be reused for the same `display_tree` and `style`."""
    text_cache = {} if text_cache is None else text_cache
    leaf_names = dict(style.leaf_names)
    keys, parents, depths, children, node_texts = [style.root], [0], [0], [], []
    for box, key in enumerate(keys):
        child_keys = display_tree.get_children(key)
        is_collapsed = bool(child_keys) and key not in expanded
        if (node_text := text_cache.get((key, is_collapsed))) is None:
            node_text = text_cache[key, is_collapsed] = build_node_text(
                display_tree, key, is_collapsed, style.rate_class
            )
        node_texts.append(node_text._replace(annotation=leaf_names[key]) if key in leaf_names else node_text)
        count = 0 if is_collapsed else len(child_keys)
        children.append(range(len(keys), len(keys) + count))
        if count:
            keys += child_keys
            parents += [box] * count
            depths += [depths[box] + 1] * count

    shape, level_gap = style.shape, style.level_gap
    sizes = np.array([measure_node_box(node_text, shape) for node_text in node_texts], float)
    breadths, lengths = sizes.T[::-1] if style.horizontal else sizes.T
    breadth_offsets = compute_centres(children, breadths.tolist(), _GAP, _COUSIN_GAP) - breadths / 2
    breadth_offsets = np.round(breadth_offsets - breadth_offsets.min() + MARGIN, 1)
    levels = np.array(depths)
    pitch = np.maximum.reduceat(lengths, np.flatnonzero(np.diff(levels, prepend=-1))) + level_gap
    level_offsets = (np.cumsum(pitch) - pitch + MARGIN)[levels]
    if style.horizontal:
        # A level is as wide as its widest box anyway, and equal widths look tidier.
        sizes[:, 0] = pitch[levels] - level_gap
    corners = np.column_stack(
        [level_offsets, breadth_offsets] if style.horizontal else [breadth_offsets, level_offsets]
    )
    areas = np.hstack([corners, corners + sizes])
    width, height = (areas[:, 2:].max(axis=0) + MARGIN).tolist()
    bend_positions = level_offsets - level_gap / 2
    return TreeDrawing(
        display_tree,
        style,
        keys,
        children,
        np.array(parents),
        node_texts,
        areas,
        bend_positions,
        width,
        height,
    )
