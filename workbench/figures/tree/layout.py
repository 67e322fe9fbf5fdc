"""A tidy layout of boxes of any size: parents centred over their children, subtrees as close as they fit."""

from collections.abc import Sequence

import numpy as np

from workbench.base.arrays import FloatArray

# The outermost edge of a subtree on each level, deepest first, and a shift still to be added to each.
_Contour = tuple[list[float], float]


def compute_centres(
    children: Sequence[range], breadths: Sequence[float], gap: float, cousin_gap: float
) -> FloatArray:
    """Return each box's centre along its level, with the root's at 0. Boxes are listed level by level.

    Packing from one side bunches small subtrees there. The mean of both packings spreads them evenly,
    and keeps every gap, since each gap is a linear constraint that both meet.
    """
    forward = _pack_subtrees(children, breadths, gap, cousin_gap)
    backward = _pack_subtrees([child_range[::-1] for child_range in children], breadths, gap, cousin_gap)
    middles: FloatArray = (np.array(forward) - np.array(backward)) / 2
    return middles


def _pack_subtrees(
    children: Sequence[range], breadths: Sequence[float], gap: float, cousin_gap: float
) -> list[float]:
    positions = [0.0] * len(children)
    contours: dict[int, tuple[_Contour, _Contour]] = {}
    for box in range(len(children) - 1, -1, -1):
        half = breadths[box] / 2
        if not (child_boxes := children[box]):
            contours[box] = ([-half], 0.0), ([half], 0.0)
            continue
        near, far = contours.pop(child_boxes[0])
        for child in child_boxes[1:]:
            (edges, shift), (far_edges, far_shift) = contours.pop(child)
            occupied_edges = far[0]
            separation = occupied_edges[-1] - edges[-1] + gap
            for level in range(2, min(len(occupied_edges), len(edges)) + 1):
                if (needed := occupied_edges[-level] - edges[-level] + cousin_gap) > separation:
                    separation = needed
            position = positions[child] = separation + far[1] - shift
            near = _merge_contours(near, (edges, shift + position))
            far = _merge_contours((far_edges, far_shift + position), far)
        middle = positions[child_boxes[-1]] / 2
        for child in child_boxes:
            positions[child] -= middle
        near[0].append(-half + middle - near[1])
        far[0].append(half + middle - far[1])
        contours[box] = (near[0], near[1] - middle), (far[0], far[1] - middle)
    for box, child_boxes in enumerate(children):
        for child in child_boxes:
            positions[child] += positions[box]
    return positions


def _merge_contours(front: _Contour, behind: _Contour) -> _Contour:
    """Return the front contour, extended by the other if that is deeper. Linear in the shorter one."""
    if len(front[0]) >= len(behind[0]):
        return front
    change = front[1] - behind[1]
    behind[0][-len(front[0]) :] = [edge + change for edge in front[0]]
    return behind
