"""Size limits and number formatting for the report's lists and tables."""

from collections.abc import Iterator

from workbench.figures.document.blocks import Paragraph
from workbench.model.formatting import format_count

MAX_GRID_CLASSES = 6
MAX_LIST_ENTRIES = 40


def build_truncation_note(count: int, noun: str, plural: str | None = None) -> Iterator[Paragraph]:
    """Yield a note on the number of omitted entries, if `count` exceeds `MAX_LIST_ENTRIES`."""
    if count > MAX_LIST_ENTRIES:
        yield Paragraph(f"Not listed: {format_count(count - MAX_LIST_ENTRIES, noun, plural)}.", "remark")


def format_exact_number(value: float) -> str:
    return f"{value + 0.0:,.10g}".replace("-", "−")
