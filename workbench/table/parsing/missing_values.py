"""Tokens that denote a missing value."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

SPREADSHEET_ERRORS = (
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"),
    *("#NV", "#WERT!", "#BEZUG!", "#ZAHL!"),
)
_MISSING_TOKENS = {
    *("", "?", "na", "n/a", "n.a.", "n.a", "<na>", "#na", "nan", "-nan", "nat", "null", "(null)", "\\n"),
    *("none", "nil", "missing", "unknown", "(blank)", "k.a.", "n.d.", "-", "--", "---", "–", "—", ".", ".."),
    # Marks with which statistics offices suppress a figure.
    *("*", "**", "***", "****", "*****", "...", "…", ":", "~", "#", "†", "‡", "§", "^", "n/d", "(na)"),
    *("suppressed", "privacysuppressed", "supp", "redacted", "withheld", "confidential", "masked"),
    *(f"{left}{letter}{right}" for left, right in ("()", "[]") for letter in "bcdnsuwxz"),
    *(error.lower() for error in SPREADSHEET_ERRORS),
    # The digit patterns of #DIV/0! and of a database's zero date.
    *("#div/9!", "0999-09-09", "0999-09-09 09:09:09"),
}
# Unicode's spaces, and what fixed-width exports and joined files leave around a cell.
PADDING = " \t\r\n\0\u00a0\u2007\u2009\u200b\u202f\u3000\ufeff"


def is_missing_token(text: str) -> bool:
    """Return whether `text` denotes a missing number or date.

    As categories, NA and None may be real values.
    """
    return text.lower() in _MISSING_TOKENS


def trim_text(text: str) -> str:
    return text.strip(PADDING)


def clean_texts(texts: pa.Array | pa.ChunkedArray, tokens: Sequence[str] = ()) -> pa.Array | pa.ChunkedArray:
    """Trim `texts`, and replace empty texts, "?" and `tokens` with null."""
    return mask_tokens(pc.utf8_trim(texts, PADDING), ("", "?", *tokens))


def mask_tokens(texts: pa.Array | pa.ChunkedArray, tokens: Sequence[str]) -> pa.Array | pa.ChunkedArray:
    mask = pc.is_in(texts, pa.array(tokens, texts.type))
    return pc.if_else(mask, pa.scalar(None, texts.type), texts) if pc.any(mask).as_py() else texts
