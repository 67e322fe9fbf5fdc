"""Formatting helpers for the messages on how a table was read."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Self

_MAX_LISTED = 6
_MAX_QUOTE_LENGTH = 40
_QUOTATION = re.compile('"[^"]*"')


@dataclass(frozen=True, eq=False, repr=False)
class CellNote(str):
    """A note whose `text` quotes cells, for the analyst only. Shared output gets `redacted` instead."""

    text: str
    redacted: str

    def __new__(cls, text: str, redacted: str = "") -> Self:
        return super().__new__(cls, text)


def redact_notes(notes: Iterable[str], column_names: Collection[str]) -> tuple[str, ...]:
    """Return the notes that may go into a report or a copy without rows.

    A plain note is dropped if it quotes anything but column_names. That covers format version 1, which
    stores every note as plain text.
    """
    quoted_names = {form for name in column_names for form in (quote_text(name), f'"{name}"')}
    return tuple(
        CellNote(note.redacted, note.redacted) if isinstance(note, CellNote) else note
        for note in notes
        if isinstance(note, CellNote) or quoted_names.issuperset(_QUOTATION.findall(note))
    )


def quote_text(text: str) -> str:
    text = " ".join(text[: 2 * _MAX_QUOTE_LENGTH].split())
    return f'"{text}"' if len(text) <= _MAX_QUOTE_LENGTH else f'"{text[:_MAX_QUOTE_LENGTH]}…"'


def format_list(texts: Sequence[str]) -> str:
    suffix = f" and {len(texts) - _MAX_LISTED:,} more" if len(texts) > _MAX_LISTED else ""
    return ", ".join(map(quote_text, texts[:_MAX_LISTED])) + suffix


def format_integer_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def append_cells(message: str, cells: Sequence[str]) -> CellNote:
    """Return the note `message: "cell", ….`, which is redacted to `message.`"""
    return CellNote(f"{message}: {format_list(cells)}.", f"{message}.")
