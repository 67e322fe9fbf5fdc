"""Parsing of text as categories. Spelling variants of a word are merged; case-sensitive codes are not."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.base.arrays import Array
from workbench.table.column import MISSING, Column, ColumnSchema, ColumnType
from workbench.table.parsing.context import ParseContext, ParsedColumn
from workbench.table.parsing.messages import CellNote, append_cells, format_list, quote_text
from workbench.table.parsing.missing_values import SPREADSHEET_ERRORS, clean_texts

# Columns with more categories hold identifiers or free text, which gain nothing from sorting and merging.
_MAX_NORMALIZED_CATEGORIES = 50_000
_SHORT_WORDS = {"no", "ok", "ja", "si", "sí", "on", "up"}
_INITIALS = ({"y", "n"}, {"t", "f"}, {"m", "f"})
_DOUBLED_LETTERS = re.compile(r"(?:(.)\1+)+")
_TYPOGRAPHY = str.maketrans("‘’“”–—", "''\"\"--")
# What programs write for a missing value. As a category, each may also be a real value.
NULL_TOKENS = ("NA", "N/A", "n/a", "NULL", "null", "NaN", "nan", "<NA>", "\\N")
# Spellings such as "NOrth" are typing errors if together they are at most this fraction of a word's cells.
_MAX_TYPO_FRACTION = 0.25


def read_categories(name: str, texts: pa.ChunkedArray, context: ParseContext) -> ParsedColumn:
    """Parse `texts` as sorted categories, each named by its most frequent spelling."""
    unique_texts, codes = _dictionary_encode(texts, (*context.options.missing, *SPREADSHEET_ERRORS))
    if len(unique_texts) > _MAX_NORMALIZED_CATEGORIES:
        return ParsedColumn(Column(ColumnSchema(name, ColumnType.NOMINAL, tuple(unique_texts)), codes))
    unique_texts = [unicodedata.normalize("NFC", text) for text in unique_texts]
    counts = np.bincount(codes + 1, minlength=len(unique_texts) + 1)[1:]
    groups = _group_spellings([unique_texts[code] for code in np.argsort(-counts, kind="stable")])
    count_by_text = dict(zip(unique_texts, counts.tolist(), strict=True))
    canonical: dict[str, str] = {}
    merged, unmerged = [], []
    for key, spellings in groups.items():
        if len(spellings) > 1 and _is_one_word(key, _drop_typos(spellings, count_by_text), groups):
            canonical.update(dict.fromkeys(spellings, spellings[0]))
            merged += spellings
        elif len(spellings) > 1:
            unmerged += spellings
    names = [canonical.get(text, text) for text in unique_texts]
    categories = tuple(sorted(set(names)))
    notes = []
    if merged:
        notes.append(append_cells(f"In {quote_text(name)}, spellings of one word count as one value", merged))
    if unmerged:
        notes.append(append_cells(f"In {quote_text(name)}, codes that look alike are kept apart", unmerged))
    schema = ColumnSchema(name, ColumnType.NOMINAL, categories)
    return ParsedColumn(recode_categories(schema, names, codes), (*notes, *describe_null_categories(schema)))


def describe_null_categories(column_schema: ColumnSchema) -> tuple[CellNote, ...]:
    """Return a note on the NULL_TOKENS that are categories of `column_schema`, if there are any."""
    tokens = [token for token in NULL_TOKENS if token in column_schema.categories]
    start, end = f"In {quote_text(column_schema.name)},", "is read as a value, not as missing."
    return (
        (CellNote(f"{start} {format_list(tokens)} {end}", f"{start} text like NA {end}"),) if tokens else ()
    )


def read_known_categories(
    column_schema: ColumnSchema, texts: pa.ChunkedArray, context: ParseContext
) -> ParsedColumn:
    """Parse `texts` so that the categories of `column_schema` keep their codes in any spelling. New ones
    follow.
    """
    known = set(column_schema.categories)
    tokens = (token for token in (*SPREADSHEET_ERRORS, *context.options.null_tokens) if token not in known)
    unique_texts, codes = _dictionary_encode(texts, (*context.options.missing, *tokens))
    if not known.issuperset(unique_texts) and len(known) <= _MAX_NORMALIZED_CATEGORIES:
        unique_texts = list(map(make_category_matcher(column_schema.categories), unique_texts))
    categories = (
        *column_schema.categories,
        *dict.fromkeys(text for text in unique_texts if text not in known),
    )
    return ParsedColumn(
        recode_categories(
            ColumnSchema(column_schema.name, ColumnType.NOMINAL, categories, column_schema.ordered),
            unique_texts,
            codes,
        )
    )


# Cached, because scoring calls this for every batch of a file.
@lru_cache(maxsize=32)
def _index_spellings(categories: tuple[str, ...]) -> tuple[set[str], dict[str, list[str]]]:
    return set(categories), _group_spellings(categories)


def make_category_matcher(categories: Sequence[str]) -> Callable[[str], str]:
    """Return a function that maps a text to its match in `categories`, or to itself if there is none."""
    known, groups = _index_spellings(tuple(categories))
    # Case carries no meaning where no two values differ by it alone, and none is a code like "aa".
    caseless = len(groups) == len(known) and not any(map(_DOUBLED_LETTERS.fullmatch, groups))
    return lambda text: text if text in known else _match_category(text, groups, caseless)


def normalize_spelling(text: str) -> str:
    """Return a key that ignores case, spacing, typography and a final full stop."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    return " ".join(text.casefold().split()).removesuffix(".")


def _dictionary_encode(texts: pa.ChunkedArray, missing_tokens: Sequence[str]) -> tuple[list[str], Array]:
    """Return the distinct trimmed texts, and each row's index into them."""
    # The distinct texts must fit in one array, and pa.string() holds at most 2 GB.
    large_texts = texts.cast(pa.large_string()) if texts.nbytes >> 30 else texts
    padded = large_texts.dictionary_encode().combine_chunks()
    distinct = clean_texts(padded.dictionary, missing_tokens)
    codes: Array = pc.fill_null(padded.indices, MISSING).to_numpy()
    if not distinct.equals(padded.dictionary):
        trimmed = distinct.dictionary_encode()
        distinct = trimmed.dictionary
        codes = np.append(pc.fill_null(trimmed.indices, MISSING).to_numpy(), np.int32(MISSING))[codes]
    unique_texts: list[str] = []
    # In slices, because the conversion holds the GIL.
    for start in range(0, len(distinct), 20_000):
        unique_texts += distinct[start : start + 20_000].to_numpy(zero_copy_only=False).tolist()
    return unique_texts, codes


def recode_categories(column_schema: ColumnSchema, names: list[str], codes: Array) -> Column:
    """Convert `codes`, which index `names`, to codes of `column_schema`. Other names become missing."""
    code_by_category = {value: code for code, value in enumerate(column_schema.categories)}
    lookup = np.array([*(code_by_category.get(name, MISSING) for name in names), MISSING], np.int32)
    return Column(column_schema, lookup.take(codes))


def _group_spellings(texts: Sequence[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for text in dict.fromkeys(texts):
        groups.setdefault(normalize_spelling(text), []).append(text)
    return groups


def _match_category(text: str, groups: dict[str, list[str]], caseless: bool) -> str:
    text = unicodedata.normalize("NFC", text)
    key = normalize_spelling(text)
    known = groups.get(key, [])
    if len(known) == 1 and (caseless or _is_one_word(key, [*known, text], groups)):
        return known[0]
    # A spreadsheet saves the code 007 as 7, and pandas saves 1 as 1.0 in a column with missing values.
    if not known and (integer_match := re.fullmatch(r"(-?\d{1,15})(?:[.,]0+)?", text)):
        padded = [value for width in range(1, 16) for value in groups.get(integer_match[1].zfill(width), [])]
        if groups.keys() == {"false", "true"} and integer_match[1] in ("0", "1"):
            # A database gives truth values back as numbers.
            padded = groups["true" if integer_match[1] == "1" else "false"]
        if len(set(padded)) == 1:
            return padded[0]
    return text


def _is_one_word(key: str, spellings: list[str], groups: dict[str, list[str]]) -> bool:
    if len({tuple(filter(str.isupper, text)) for text in spellings}) == 1 or key in _SHORT_WORDS:
        return True
    if any(key in pair and pair <= groups.keys() and len(groups) <= 3 for pair in _INITIALS):
        return True
    if sum(map(str.isalpha, key)) < 3 or _DOUBLED_LETTERS.fullmatch(key):
        return False
    return sum(map(_is_mixed_case, spellings)) <= 1 or " " in key


def _drop_typos(spellings: list[str], count_by_text: dict[str, int]) -> list[str]:
    """Return `spellings`, most frequent first, without the rare ones in mixed case, if the word is long."""
    typos = [text for text in spellings[1:] if _is_mixed_case(text)]
    typo_count, total_count = (sum(count_by_text[text] for text in texts) for texts in (typos, spellings))
    # In a short or doubled code, such as "Aa" or "AaBb", even a rare spelling is a value.
    is_word = sum(map(str.isalpha, spellings[0])) > 2 and not _DOUBLED_LETTERS.fullmatch(spellings[0].lower())
    are_rare = typo_count <= _MAX_TYPO_FRACTION * total_count or (
        typo_count == len(typos) < count_by_text[spellings[0]]
    )
    return [text for text in spellings if text not in typos] if is_word and are_rare else spellings


def _is_mixed_case(text: str) -> bool:
    return text not in (text.lower(), text.upper(), text.title())
