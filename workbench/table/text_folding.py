"""The key by which formulas and exports compare text, regardless of letter case and typography."""

import re

CANONICAL_CHARACTERS = {
    "‘": "'", "’": "'", "“": '"', "”": '"', "–": "-", "—": "-", "\u00a0": " ", "\t": " ", "ς": "σ",
}  # fmt: skip


def fold_text(text: str) -> str:
    """Return `text` in lower case, with canonical punctuation and single spaces."""
    if text.isascii() and "  " not in text and "\t" not in text:
        return text.lower()
    return re.sub(" +", " ", "".join(map(fold_character, text)))


def fold_character(character: str) -> str:
    lower = character.lower()
    return CANONICAL_CHARACTERS.get(character) or (lower if len(lower) == 1 else character)
