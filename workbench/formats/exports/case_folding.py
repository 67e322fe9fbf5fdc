"""Case and punctuation variants of a category name, in a form that SQL can compute too."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from workbench.table.parsing import missing_values
from workbench.table.text_folding import CANONICAL_CHARACTERS, fold_character

# SQL cannot hold NUL.
PADDING = missing_values.PADDING.replace("\0", "")


@dataclass(frozen=True)
class CaseFolding:
    """Computes a text's key: translate `old` to `new`, convert to lower case, then collapse spaces.

    Databases convert the case of ASCII letters only, so `old` and `new` hold all other relevant letters.
    """

    old: str = ""
    new: str = ""
    collapses_spaces: bool = False


def build_case_folding(keys: Iterable[str]) -> CaseFolding:
    letters = set("".join(keys))
    others = {*CANONICAL_CHARACTERS, *(letter.upper() for letter in letters if not letter.isascii())}
    old = "".join(
        sorted(c for c in others if len(c) == 1 and fold_character(c) != c and fold_character(c) in letters)
    )
    old = "".join(c for c in old if not (c.isascii() and c.isalpha()))
    return CaseFolding(old, "".join(map(fold_character, old)), " " in letters)


def list_case_variants(text: str) -> list[str]:
    return [text.lower(), text.upper(), text.casefold()]


def list_spelling_variants(text: str) -> list[str]:
    """Return variants of `text` that differ by more than case. The parser decides which are equivalent."""
    forms = [unicodedata.normalize("NFD", text), text.removesuffix("."), text + "."]
    if re.fullmatch(r"-?[0-9]{1,15}", text):
        forms += [f"{int(text)}{zeros}" for zeros in ("", ".0", ".00")]
    if text.lower() in ("false", "true"):
        forms += [f"{int(text.lower() == 'true')}{zeros}" for zeros in ("", ".0")]
    return forms
