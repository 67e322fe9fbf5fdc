"""The text content and internal geometry of a node's box."""

import math
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from workbench.figures.tree.display_tree import DisplayTree
from workbench.figures.tree.text_metrics import (
    BOLD_FONT,
    REGULAR_FONT,
    SMALL_FONT,
    FontSpec,
    elide_text,
    get_digit_translation,
    measure_text_width,
    wrap_text,
)
from workbench.model.formatting import (
    format_class,
    format_condition_parts,
    format_count,
    format_decision,
    format_percentage,
    format_target_value,
)
from workbench.model.split import Condition
from workbench.objective.cost_matrix import is_zero_one_loss
from workbench.objective.regression import MEAN

PADDING = 7
BAR_HEIGHT = 5
_SPACE = 10
_MIN_WIDTH = 62
_MAX_ANNOTATION_WIDTH = 156
_MAX_VALUES = 3
_SEPARATOR = "\ud800"  # Half a surrogate pair, which no decoded text holds.

BoxRect = tuple[float, float, float, float]


class BoxShape(IntEnum):
    """The width at which a box's text wraps. Only a narrow box has its decision in a row of its own."""

    NARROW = 136
    LOW = 196
    FLAT = 240


class NodeText(NamedTuple):
    column: str
    values: str
    rows: str
    annotation: (
        str  # The next test, a mean, a class's rate, or the decision of a leaf whose band has the rate.
    )
    band_text: str  # The decision, a class's rate, or what a fold hides.
    percentage: str
    is_collapsed: bool


class TextRun(NamedTuple):
    """Text that starts at `x` on baseline `y`. `colour_role` is "text", "faint" or "band"."""

    x: float
    y: float
    text: str
    font_spec: FontSpec
    colour_role: str
    is_right_anchored: bool = (
        False  # Whether it moves with the right side of a box that is wider than its card.
    )


class NodeBox(NamedTuple):
    width: float
    height: float
    runs: tuple[TextRun, ...]
    bar: BoxRect
    band: BoxRect | None
    is_collapsed: bool  # Whether the band stands for folded branches and not for a decision.


def build_node_text(
    display_tree: DisplayTree, key: int, is_collapsed: bool, rate_class: int | None
) -> NodeText:
    tree, node = display_tree.resolve_key(key)
    schema, counts = tree.schema, display_tree.get_counts(key).tolist()
    size, split_column = sum(counts), int(tree.nodes.column[node])
    column, values = schema.target, "all rows"
    if key:
        column, values = _format_title(display_tree, display_tree.get_condition(key))
    annotation = band_text = percentage = ""
    if split_column < 0:
        band_text = format_decision(tree, tree.decisions[node])
        if size and rate_class is None and tree.decides_classes:
            percentage = format_percentage(counts[tree.decisions[node]] / size)
        annotation = f"+{display_tree.count_hidden_leaves(key):,} pruned" if is_collapsed else ""
        if size and not (annotation or schema.is_regression or tree.decides_classes):
            # The decision names no class, so give the rate of the rarer of two, or of the node's majority.
            label = int(tree.counts[0].argmin()) if len(counts) == 2 else counts.index(max(counts))
            annotation = f"{format_percentage(counts[label] / size)} {format_class(schema, label)}"
    elif is_collapsed:
        band_text = "+" + format_count(display_tree.count_hidden_leaves(key), "leaf", "leaves")
    else:
        annotation = schema.inputs[split_column].name + "?"
    if schema.is_regression and size and (split_column >= 0 or display_tree.has_test_counts):
        annotation = f"mean {format_target_value(tree, display_tree.get_target_distribution(key)[MEAN])}"
    if rate_class is not None and size:
        rate_text = f"{format_percentage(counts[rate_class] / size)} {format_class(schema, rate_class)}"
        if split_column < 0:
            band_text, annotation = rate_text, f"→ {band_text}"
            root_counts = display_tree.get_counts(0)
            # With two classes and equal costs the rate implies the decision, so the lift replaces it.
            is_implied = tree.decides_classes and is_zero_one_loss(tree.output_losses)
            if len(counts) == 2 and is_implied and root_counts[rate_class]:
                annotation = (
                    f"lift {counts[rate_class] / size * root_counts.sum() / root_counts[rate_class]:.1f}"
                )
            if is_implied and any(feature.monotonic_sign for feature in schema.inputs):
                # The constraints hold for the estimate, and not always for the observed rate.
                annotation = f"estimate {format_percentage(tree.probabilities[node, rate_class])}"
        else:
            annotation = rate_text
    return NodeText(
        column,
        values,
        display_tree.format_size(key),
        annotation,
        band_text,
        percentage,
        is_collapsed and split_column >= 0,
    )


def measure_node_box(node_text: NodeText, shape: BoxShape) -> tuple[float, float]:
    """Return the box's width and height. Texts that differ only in digits share a cache entry."""
    return _measure_pattern(
        _SEPARATOR.join(node_text[:-1]).translate(get_digit_translation()), node_text.is_collapsed, shape
    )


@lru_cache(maxsize=20_000)
def _measure_pattern(pattern: str, is_collapsed: bool, shape: BoxShape) -> tuple[float, float]:
    column, values, rows, annotation, band_text, percentage = pattern.split(_SEPARATOR)
    return layout_node_box(
        NodeText(column, values, rows, annotation, band_text, percentage, is_collapsed), shape
    )[:2]


@lru_cache(maxsize=4096)
def layout_node_box(node_text: NodeText, shape: BoxShape) -> NodeBox:
    title, title_width, top = _layout_title(node_text.column, node_text.values, shape)
    runs = list(title)
    annotation = elide_text(node_text.annotation, SMALL_FONT, _MAX_ANNOTATION_WIDTH)
    foot_width = measure_text_width(node_text.rows, SMALL_FONT) + _measure_with_spacing(annotation)
    font_spec = SMALL_FONT if node_text.is_collapsed else BOLD_FONT
    band_text = (
        wrap_text(node_text.band_text, font_spec, min(shape, BoxShape.LOW)) if node_text.band_text else ()
    )
    band_width = max(
        (measure_text_width(line, font_spec) for line in band_text), default=0
    ) + _measure_with_spacing(node_text.percentage)
    is_band_inline = shape is not BoxShape.NARROW and bool(band_text)
    inner = max(
        _MIN_WIDTH, title_width, foot_width + band_width + 2 * _SPACE if is_band_inline else foot_width
    )
    width = math.ceil(max(inner, band_width)) + 2 * PADDING

    bar = (PADDING, top + 3, width - 2 * PADDING, BAR_HEIGHT)
    top += BAR_HEIGHT + (9 if is_band_inline else 5)
    runs.append(TextRun(PADDING, top + SMALL_FONT.size, node_text.rows, SMALL_FONT, "faint"))
    if annotation:
        left = PADDING + foot_width if is_band_inline else width - PADDING
        runs.append(
            TextRun(
                left - measure_text_width(annotation, SMALL_FONT),
                top + SMALL_FONT.size,
                annotation,
                SMALL_FONT,
                "text",
                not is_band_inline,
            )
        )
    if not band_text:
        return NodeBox(width, top + SMALL_FONT.line_height + 4, tuple(runs), bar, None, False)

    left, top = (
        (width - band_width - 2 * PADDING, top - 2)
        if is_band_inline
        else (0, top + SMALL_FONT.line_height + 3)
    )
    band = (left, top, width - left, len(band_text) * BOLD_FONT.line_height + 4)
    for number, line in enumerate(band_text):
        indent = PADDING if node_text.percentage else (band[2] - measure_text_width(line, font_spec)) / 2
        runs.append(
            TextRun(left + indent, top + 14 + number * BOLD_FONT.line_height, line, font_spec, "band", True)
        )
    if node_text.percentage:
        runs.append(
            TextRun(
                width - PADDING - measure_text_width(node_text.percentage, SMALL_FONT),
                top + 14,
                node_text.percentage,
                SMALL_FONT,
                "band",
                True,
            )
        )
    return NodeBox(width, top + band[3], tuple(runs), bar, band, node_text.is_collapsed)


def _format_title(display_tree: DisplayTree, condition: Condition) -> tuple[str, str]:
    column, values = format_condition_parts(display_tree.tree.schema, condition, _MAX_VALUES)
    if values.endswith(" (or missing)"):
        values = values.removesuffix(" (or missing)") + " or missing"
    return column, values.removeprefix(" = " if condition.codes else " ").removeprefix(" ")


@lru_cache(maxsize=4096)
def _layout_title(column: str, values: str, shape: BoxShape) -> tuple[tuple[TextRun, ...], float, float]:
    """Return the title's text runs, their width and their end position."""
    names, lines = wrap_text(column, SMALL_FONT, shape), wrap_text(values, BOLD_FONT, shape)
    indent = measure_text_width(names[0], SMALL_FONT) + 6
    width = indent + measure_text_width(lines[0], BOLD_FONT)
    if shape is not BoxShape.NARROW and len(names) == len(lines) == 1 and width <= shape:
        both = (
            TextRun(PADDING, 16, names[0], SMALL_FONT, "faint"),
            TextRun(PADDING + indent, 16, lines[0], BOLD_FONT, "text"),
        )
        return both, width, 4 + REGULAR_FONT.line_height
    runs, top = [], 4
    for texts, font_spec, colour_role in ((names, SMALL_FONT, "faint"), (lines, BOLD_FONT, "text")):
        for text in texts:
            runs.append(TextRun(PADDING, top + font_spec.size, text, font_spec, colour_role))
            top += font_spec.line_height
    return tuple(runs), max(measure_text_width(run.text, run.font_spec) for run in runs), top


def _measure_with_spacing(text: str) -> float:
    return measure_text_width(text, SMALL_FONT) + _SPACE if text else 0
