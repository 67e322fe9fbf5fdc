"""What an image of a tree shows, and at what size."""

from dataclasses import dataclass
from typing import NamedTuple

IMAGE_SUFFIXES = (".png", ".svg", ".pdf")


class PageSize(NamedTuple):
    """A size in inches. With `can_rotate`, portrait or landscape is chosen to suit the tree."""

    label: str
    width: float
    height: float
    can_rotate: bool = True


PAGES = {
    "slide": PageSize("Slide, 16:9", 40 / 3, 7.5, can_rotate=False),
    "a4": PageSize("A4", 297 / 25.4, 210 / 25.4),
    "a3": PageSize("A3", 420 / 25.4, 297 / 25.4),
    "letter": PageSize("US Letter", 11, 8.5),
}


@dataclass(frozen=True)
class ImageOptions:
    title: str = ""
    legend: bool = True
    transparent: bool = False
    dpi: int | None = None  # For PNG. By default 192, or 96 for a very large tree.
    page: str | None = None  # A key of PAGES. By default the image is as large as the tree.
    tiled: bool = False  # For PDF: keep the text legible, and use as many pages as that takes.
    across: bool | None = None  # By default, whichever gives the handier shape.
    most_leaves: int | None = None  # Fold the lightest branches until only this many leaves and stubs remain.
