"""The colours of classes, the colour scale of a numeric target, and neutral colours, as "#rrggbb"."""

import colorsys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import product
from typing import Protocol

import numpy as np

# After Okabe and Ito's and Paul Tol's sets, which people with any common colour blindness tell apart.
# Each is of middling lightness, so that a class keeps its colour on white and on dark grey.
_BASE_COLOURS = (
    "#2479bd", "#e8890c", "#14a37f", "#cc6fa8", "#7a62d0", "#c9b21a", "#62c0e8", "#c2452d", "#8a8f98",
    "#7f9a2d",
)  # fmt: skip
# From low to high values. Lightness falls throughout, so the order survives grey print and colour blindness.
SCALE_COLOURS = ("#f2d45c", "#8cc66d", "#2fa39a", "#2a6fb8", "#5a3fa8")
_SCALE_STEPS = 64
# How much a step in red, green and blue is noticed.
_PERCEPTUAL_WEIGHTS = (1.6, 2.0, 1.3)


@dataclass(frozen=True)
class Palette:
    background: str
    node_fill: str
    border: str
    edge: str
    text: str
    muted: str
    accent: str
    search_highlight: str


LIGHT = Palette("#ffffff", "#ffffff", "#c9cfd8", "#bfc7d2", "#1b2330", "#5d6878", "#2563c9", "#f5c211")
DARK = Palette("#191b20", "#272b33", "#4a5260", "#505968", "#e9ecf1", "#a3adbb", "#6ea4f7", "#e5b50a")


def get_palette(dark: bool) -> Palette:
    return DARK if dark else LIGHT


@dataclass(frozen=True)
class ValueScale:
    """A linear scale from `low` to `high`. `is_clipped` means that some displayed values lie outside it."""

    low: float
    high: float
    is_clipped: bool = False

    def get_position(self, value: float) -> float:
        """Return the position of `value`, clipped to [0, 1]; 0.5 if the scale has no extent."""
        extent = self.high - self.low
        return min(max(float(value - self.low) / extent, 0.0), 1.0) if extent > 0 else 0.5

    def get_colour(self, value: float) -> str:
        position = round(self.get_position(value) * _SCALE_STEPS) / _SCALE_STEPS * (len(SCALE_COLOURS) - 1)
        index = min(int(position), len(SCALE_COLOURS) - 2)
        return blend_colours(SCALE_COLOURS[index], SCALE_COLOURS[index + 1], position - index)


class ColouredClasses(Protocol):
    """A schema, an evaluation or any other object with classes, and colours chosen by class name."""

    @property
    def classes(self) -> tuple[str, ...]: ...

    @property
    def class_colours(self) -> Mapping[str, str]: ...


class DecidingModel(Protocol):
    @property
    def schema(self) -> ColouredClasses: ...

    @property
    def decision_names(self) -> tuple[str, ...]: ...


def resolve_decision_colours(model: DecidingModel) -> tuple[str, ...]:
    return assign_decision_colours(model.schema, model.decision_names)


def assign_decision_colours(source: ColouredClasses, decision_names: tuple[str, ...]) -> tuple[str, ...]:
    """Return each decision's colour: that of the class of its name, or else the next default colour."""
    class_colours = resolve_class_colours(source)
    if decision_names == source.classes:
        return class_colours
    colours = dict(zip(source.classes, class_colours, strict=True))
    other_names = [name for name in decision_names if name not in colours]
    other_colours = get_class_colours(len(colours) + len(other_names))[len(colours) :]
    colours.update(zip(other_names, other_colours, strict=True))
    return tuple(colours[name] for name in decision_names)


def resolve_class_colours(source: ColouredClasses) -> tuple[str, ...]:
    """Return the colour of each class of `source`: the chosen one, or else its default."""
    defaults = get_class_colours(len(source.classes))
    return (
        tuple(map(source.class_colours.get, source.classes, defaults)) if source.class_colours else defaults
    )


@cache
def get_class_colours(n_classes: int) -> tuple[str, ...]:
    """Return the default colours by class index, for both the light and the dark theme.

    Past ten classes, each gets the colour furthest from all before it, as full colour vision sees it.
    """
    colours = list(_BASE_COLOURS[:n_classes])
    if n_classes > len(colours):
        grid = product(range(60), (0.38, 0.45, 0.52, 0.59, 0.66, 0.73), (0.26, 0.38, 0.5))
        candidates = [
            _format_hex_colour(*colorsys.hls_to_rgb(hue / 60, lightness, saturation))
            for hue, lightness, saturation in grid
        ]
        points = (
            np.array([list(bytes.fromhex(colour[1:])) for colour in colours + candidates])
            * _PERCEPTUAL_WEIGHTS
        )
        distances = np.min(
            [np.linalg.norm(points - point, axis=1) for point in points[: len(colours)]], axis=0
        )
        while len(colours) < n_classes:
            index = int(distances.argmax())
            colours.append((*_BASE_COLOURS, *candidates)[index])
            distances = np.minimum(distances, np.linalg.norm(points - points[index], axis=1))
    return tuple(colours)


@lru_cache(maxsize=4096)
def blend_colours(base: str, colour: str, fraction: float) -> str:
    """Interpolate linearly from `base` to `colour` by `fraction`."""
    pairs = zip(bytes.fromhex(base[1:]), bytes.fromhex(colour[1:]), strict=True)
    return _format_hex_colour(*((old + (new - old) * fraction) / 255 for old, new in pairs))


def choose_text_colour(fill: str) -> str:
    """White or near black, whichever is easier to read on a colour."""
    red, green, blue = ((channel / 255) ** 2.2 for channel in bytes.fromhex(fill[1:]))
    return "#ffffff" if 0.2126 * red + 0.7152 * green + 0.0722 * blue < 0.23 else "#10151c"


def _format_hex_colour(*channels: float) -> str:
    return "#" + bytes(round(channel * 255) for channel in channels).hex()
