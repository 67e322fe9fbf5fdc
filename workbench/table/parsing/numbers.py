"""Numbers as people write them: 1.234,5 and $1,234.50 and (12) and 12 % and <5."""

import math
import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from workbench.base.arrays import Array, FloatArray
from workbench.table.bounds import BOUND_DIRECTIONS, offset_limits
from workbench.table.parsing.context import ParseContext
from workbench.table.parsing.messages import CellNote, quote_text
from workbench.table.parsing.patterns import DigitPatterns, parse_floats, to_byte_slice
from workbench.table.source import AmbiguousImportError

_CURRENCY = r"(?:[A-Z]{0,2}[$¢£¥₠-₿]|(?:USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|kr\.?|zł|Kč))"
_DECIMAL_POINT_CURRENCIES = ("$", "US$", "£", "¥", "₹")
_MINUS = "-−–"
_NUMBER = re.compile(
    rf"(?P<sign>[{_MINUS}+(]?)\s*(?P<before>{_CURRENCY}|%)?\s*(?P<inner_sign>[{_MINUS}+(]?)"
    r"(?P<body>(?P<digits>[.,]?[09](?:[09.,'’\s]*[09])?\.?)(?:[eE][-+]?[09]{1,3})?)"
    rf"(?P<inner_end>[)-]?)(?:\s*(?P<after>{_CURRENCY}|[%‰]|°[CF]?)|\s(?P<unit>[^\W\d][\w/°]{{0,9}}))?"
    r"(?P<end>[)-]?)"
)
_INFINITY = re.compile(rf"(?i)([{_MINUS}+]?)(?:inf|infinity|∞)")
_BOUND = re.compile(rf"({'|'.join(BOUND_DIRECTIONS)})\s*")
_ACCOUNTING_ZERO = re.compile(rf"{_CURRENCY}\s*-|-\s*{_CURRENCY}")


def _compile_digits_regex(point: str, thousands: str) -> re.Pattern[str]:
    # Groups of two before the last are India's lakhs and crores.
    grouped = rf"9{{1,3}}(?:[{thousands}'’\s][09]99)+|99?(?:,[09]9)+,[09]99"
    return re.compile(rf"(?:[09]*|{grouped})(?:[{point}][09]*)?")


_DIGITS = {".": _compile_digits_regex(".", ","), ",": _compile_digits_regex(",", ".")}


@dataclass(frozen=True)
class NumberFormat:
    """`decimal_marks` lists the marks under which a pattern is a number; it is empty without a point or
    comma.
    """

    body: slice
    decimal_marks: tuple[str, ...] = ()
    negative: bool = False
    unit: str = ""
    has_word_unit: bool = False  # The unit is a word, as in "12 kg".
    is_code: bool = False  # Reading it as a number would lose its leading zeros.
    constant: float | None = None
    bound: str = ""  # A key of BOUND_DIRECTIONS, as in "<5".


@dataclass(frozen=True)
class ParsedNumbers:
    values: FloatArray
    notes: tuple[str, ...]
    detected_mark: str | None


@lru_cache(maxsize=4096)
def match_number_format(digit_pattern: str) -> NumberFormat | None:
    if infinity := _INFINITY.fullmatch(digit_pattern):
        return NumberFormat(slice(0), constant=math.inf if infinity[1] in "+" else -math.inf)
    if _ACCOUNTING_ZERO.fullmatch(digit_pattern):
        return NumberFormat(slice(0), constant=0.0)
    if len(digit_pattern) > 400 or not (match := _NUMBER.fullmatch(digit_pattern)):
        return None
    signs = re.sub(
        f"[{_MINUS}]", "-", match["sign"] + match["inner_sign"] + match["inner_end"] + match["end"]
    )
    digits = match["digits"]
    marks = tuple(mark for mark, regex in _DIGITS.items() if regex.fullmatch(digits))
    if signs not in ("", "+", "-", "()") or not marks or (match["before"] and match["unit"]):
        return None
    if len(marks) == 2 and match["before"] in _DECIMAL_POINT_CURRENCIES:
        marks = (".",)
    return NumberFormat(
        to_byte_slice(digit_pattern, match.span("body")),
        marks if "." in digits or "," in digits else (),
        negative=signs in ("-", "()"),
        unit=match["before"] or match["after"] or match["unit"] or "",
        has_word_unit=bool(match["unit"]),
        is_code=digit_pattern.isdigit() and digit_pattern.startswith("09"),
    )


def _parse_number_or_bound(shape: str) -> NumberFormat | None:
    if not (prefix := _BOUND.match(shape)):
        return match_number_format(shape)
    form = match_number_format(shape[prefix.end() :])
    if form is None or form.constant is not None:
        return None
    offset = len(prefix[0].encode())
    return replace(form, body=slice(form.body.start + offset, form.body.stop + offset), bound=prefix[1])


def match_number_formats(patterns: DigitPatterns, allow_bounds: bool = False) -> dict[int, NumberFormat]:
    """Return the format of each numeric pattern. Only the most frequent unit is accepted: 5 kg and 5 lb are
    not comparable.
    """
    parse = _parse_number_or_bound if allow_bounds else match_number_format
    formats = {
        pattern: number_format
        for pattern, name in enumerate(patterns.names)
        if (number_format := parse(name))
    }
    units: Counter[str] = Counter()
    for pattern, number_format in formats.items():
        units[number_format.unit] += patterns.counts[pattern]
    unitless_count = units.pop("", 0)
    unit, count = units.most_common(1)[0] if units else ("", 0)
    return {
        pattern: number_format
        for pattern, number_format in formats.items()
        if not number_format.unit
        or (number_format.unit == unit and (count > unitless_count or not number_format.has_word_unit))
    }


def detect_decimal_marks(formats: dict[int, NumberFormat]) -> set[str]:
    return {
        number_format.decimal_marks[0]
        for number_format in formats.values()
        if len(number_format.decimal_marks) == 1
    }


def read_numbers(
    name: str, patterns: DigitPatterns, formats: dict[int, NumberFormat], context: ParseContext
) -> ParsedNumbers:
    """Parse the texts whose pattern is in `formats`; all others become NaN."""
    detected_marks = detect_decimal_marks(formats)
    detected_mark = next(iter(detected_marks)) if len(detected_marks) == 1 else None
    mark = (
        detected_mark
        or context.options.decimal_mark
        or (None if detected_marks else context.default_decimal_mark)
    )
    notes: list[str] = []
    ambiguous_patterns = [
        pattern for pattern, number_format in formats.items() if len(number_format.decimal_marks) == 2
    ]
    if ambiguous_patterns and not detected_mark:
        row = patterns.get_first_row(ambiguous_patterns[0])
        location = f"{quote_text(patterns.get_text(row))} in row {context.rows[row]:,} of {quote_text(name)}"
        if mark is None:
            raise AmbiguousImportError(
                f"{location} may have a decimal mark or a thousands separator.", "decimal_mark"
            )
        if mark == "," or "," in patterns.get_text(row):
            role = "decimal mark" if mark in patterns.get_text(row) else "thousands separator"
            fact = f"is taken to have a {role}."
            notes.append(CellNote(f"{location} {fact}", f"An ambiguous number in {quote_text(name)} {fact}"))
    values = np.full(len(patterns), np.nan)
    fraction_unit = None if context.options.percentages == "points" else "%"
    for pattern, number_format in formats.items():
        point = number_format.decimal_marks[0] if len(number_format.decimal_marks) == 1 else mark or "."
        body = np.frombuffer(patterns.names[pattern].encode()[number_format.body], np.uint8)
        digit_positions = np.flatnonzero(np.isin(body, list(f"09eE+-{point}".encode())))
        for rows, byte_matrix in patterns.iter_batches(pattern):
            if number_format.constant is not None:
                values[rows] = number_format.constant
                continue
            digits = byte_matrix[:, number_format.body][:, digit_positions]
            digits[:, body[digit_positions] == ord(point)] = ord(".")
            magnitudes = (
                _parse_hundredths(digits) if number_format.unit == fraction_unit else parse_floats(digits)
            )
            values[rows] = -magnitudes if number_format.negative else magnitudes
            if direction := BOUND_DIRECTIONS.get(number_format.bound):
                values[rows] = offset_limits(values[rows], direction)
    if any(BOUND_DIRECTIONS.get(number_format.bound) for number_format in formats.values()):
        notes.append(f"{quote_text(name)} has bounds written with < or >, read as just beyond their limits.")
    unit = next((number_format.unit for number_format in formats.values() if number_format.unit), "")
    if unit == fraction_unit:
        if context.options.percentages is None:
            _check_percentage_scale(name, patterns, formats, values, context)
        notes.append(f"The percentages in {quote_text(name)} are read as fractions: 100 % is 1.")
    elif unit:
        fact = f"{quote_text(name)} is read as numbers, without the"
        notes.append(CellNote(f"{fact} {quote_text(unit)}.", f"{fact} unit."))
    return ParsedNumbers(values, tuple(notes), detected_mark)


def _check_percentage_scale(
    name: str,
    shapes: DigitPatterns,
    forms: dict[int, NumberFormat],
    values: FloatArray,
    context: ParseContext,
) -> None:
    """Raise AmbiguousImportError for a cell such as 15 among percentages, which may mean 15 % or 1,500 %."""
    is_bare = np.isin(shapes.codes, [shape for shape, form in forms.items() if not form.unit])
    is_ambiguous = is_bare & np.isfinite(values) & (np.abs(values) > 1)
    if is_ambiguous.any() and is_bare.sum() <= np.count_nonzero(~np.isnan(values)) / 2:
        row = int(np.argmax(is_ambiguous))
        raise AmbiguousImportError(
            f"{quote_text(shapes.get_text(row))} in row {context.rows[row]:,} of "
            f"{quote_text(name)} has no % sign, "
            "unlike the other cells, so it may be in points or a fraction.",
            "percentages",
        )


def _parse_hundredths(digits: Array) -> FloatArray:
    """Parse each row of bytes with an exponent of -2, since 1.1 / 100 rounds to another float than 0.011."""
    if np.isin(digits[0], list(b"eE")).any():
        return parse_floats(digits) / 100
    return parse_floats(np.hstack([digits, np.tile(np.frombuffer(b"e-2", np.uint8), (len(digits), 1))]))
