"""Writer for delimited text. Arrow's own writer would quote every string, and would not escape formulas."""

import codecs
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.formats.streaming import map_streaming
from workbench.table.parsing.typed import as_text

_FORMULA = r"^\s*[-=+@]|^[\t\r]"
# A sign before digits, or by itself, is not a formula.
_SAFE_SIGNED_VALUE = r"^\s*([-+][$€£¥]?[\d.,' \x{a0}]*([eE][-+]?\d+)?\s?[%$€£¥]?|-+|-(?i:inf|infinity))\s*$"


def write_delimited(
    path: Path, names: Sequence[str], batches: Iterable[Sequence[pa.Array]], separator: str
) -> None:
    header = [pa.array([name]) for name in names]
    with path.open("wb") as file:
        # Without a byte-order mark, Excel decodes the file with the system's code page.
        file.write(codecs.BOM_UTF8)
        file.writelines(
            map_streaming(lambda columns: _encode_lines(columns, separator), chain([header], batches))
        )


def _encode_lines(columns: Sequence[pa.Array], separator: str) -> pa.Buffer:
    *fields, last = (_format_fields(values, separator) for values in columns)
    if not fields:
        # Readers would skip an empty line.
        last = pc.if_else(pc.equal(last, ""), '""', last)
    lines = pc.binary_join_element_wise(*fields, pc.binary_join_element_wise(last, "", "\n"), separator)
    _, offsets, content = lines.buffers()
    return content[: np.frombuffer(offsets, np.int32)[len(lines)]]


def _format_fields(values: pa.Array, separator: str) -> pa.Array:
    if pa.types.is_dictionary(values.type) and len(values.dictionary) < len(values):
        return _format_fields(values.dictionary, separator).take(values.indices).fill_null("")
    texts = as_text(values).cast(pa.string()).fill_null("")
    if pa.types.is_floating(values.type) or pa.types.is_integer(values.type):
        return texts
    # Most columns contain none of these characters, which a byte search shows quickly.
    content = texts.buffers()[2].to_pybytes() if texts.buffers()[2] else b""
    if any(character in content for character in (b"-", b"=", b"+", b"@", b"\t", b"\r")):
        is_formula = pc.match_substring_regex(texts, _FORMULA)
        if pc.any(is_formula).as_py():
            is_formula = pc.and_not(is_formula, pc.match_substring_regex(texts, _SAFE_SIGNED_VALUE))
            texts = pc.if_else(is_formula, pc.binary_join_element_wise("'", texts, ""), texts)
    # Any separator is quoted, since the spreadsheet that opens the file may split at another.
    if any(character.encode() in content for character in (separator, *'",;\t\r\n')):
        needs_quotes = pc.match_substring_regex(texts, f'[",;\\t\\r\\n\\x{{{ord(separator):x}}}]')
        quoted_texts = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
        texts = pc.if_else(needs_quotes, quoted_texts, texts)
    return texts
