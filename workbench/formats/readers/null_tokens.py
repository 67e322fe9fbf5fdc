"""Decide for a whole file whether NA or NULL denotes a missing category, as in exports of R or a database."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from workbench.table.column import Column, is_missing
from workbench.table.parsing.categories import NULL_TOKENS, describe_null_categories, recode_categories
from workbench.table.parsing.context import ParsedColumn
from workbench.table.parsing.messages import CellNote, format_list, quote_text

# A few empty cells, as a manual edit leaves, do not show that the file writes missing values as empty.
_MAX_EMPTY_CELLS_PER_TOKEN = 0.1
_REGION_NAME = re.compile(r"(?i)r[eé]gi[oó]n|[ck]ontinent|market|territory|geo")
_COUNTRY_NAME = re.compile(r"(?i)country|nation|iso|land|pa[iíy]s|^cc$")
_AREA_CODE = re.compile(r"[A-Z]{2,5}")
_MAX_REGION_COUNT = 12


def detect_null_tokens(
    columns: Mapping[int, ParsedColumn], empty_counts: Mapping[int, int]
) -> tuple[str, ...]:
    """Return the NULL_TOKENS that mark missing numbers or dates, unless the file uses empty cells for that.

    `empty_counts` gives the number of empty cells of each of `columns`.
    """
    tokens: dict[str, None] = {}
    token_count = 0
    for index, parsed in columns.items():
        if found := [token for token in parsed.missing_tokens if token in NULL_TOKENS]:
            tokens |= dict.fromkeys(found)
            token_count += int(is_missing(parsed.column.values).sum()) - empty_counts[index]
    for parsed in columns.values():
        token_count += sum(_count_category(parsed.column, token) for token in tokens)
    return tuple(tokens) if sum(empty_counts.values()) <= _MAX_EMPTY_CELLS_PER_TOKEN * token_count else ()


def mask_null_tokens(parsed: ParsedColumn, tokens: tuple[str, ...]) -> ParsedColumn:
    """Make the categories `tokens` missing, except an NA that stands for Namibia or North America."""
    column = parsed.column
    found = [token for token in tokens if token in column.schema.categories]
    if "NA" in found and _is_area_code(column):
        found.remove("NA")
    if not found:
        return parsed
    schema = replace(
        column.schema, categories=tuple(name for name in column.schema.categories if name not in found)
    )
    start, end = f"In {quote_text(column.name)},", "is read as missing, as it is among this file's numbers."
    outdated_notes = describe_null_categories(column.schema)
    notes = (
        *(note for note in parsed.notes if str(note) not in map(str, outdated_notes)),
        CellNote(f"{start} {format_list(found)} {end}", f"{start} text like NA {end}"),
        *describe_null_categories(schema),
    )
    masked = recode_categories(schema, list(column.schema.categories), column.values)
    return replace(parsed, column=masked, notes=notes)


def _count_category(column: Column, category: str) -> int:
    categories = column.schema.categories
    return int(np.count_nonzero(column.values == categories.index(category))) if category in categories else 0


def _is_area_code(column: Column) -> bool:
    """Return whether NA is one of several codes of countries or regions, or as frequent as other regions."""
    others = [name for name in column.schema.categories if name != "NA"]
    is_region = bool(_REGION_NAME.search(column.name))
    if not others or not (is_region or _COUNTRY_NAME.search(column.name)):
        return False
    codes = [name for name in others if _AREA_CODE.fullmatch(name) and (is_region or len(name) == 2)]
    if len(codes) > len(others) / 2:
        return True
    count = _count_category(column, "NA")
    mean_count = (np.count_nonzero(~is_missing(column.values)) - count) / len(others)
    return is_region and len(others) < _MAX_REGION_COUNT and bool(count >= 0.75 * mean_count)
