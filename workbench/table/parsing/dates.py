"""Parsing of dates and times, such as 2024-01-31T09:30Z, 31.01.2024, Jan 31, 2024 9:30 PM and 9:30."""

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from workbench.base.arrays import Array, FloatArray
from workbench.table.column import SECONDS_PER_DAY, TIME_ONLY_EPOCH
from workbench.table.parsing.context import ParseContext
from workbench.table.parsing.messages import quote_text
from workbench.table.parsing.patterns import DigitPatterns, to_byte_slice
from workbench.table.source import DATE_ORDERS, AmbiguousImportError

# English, German, French and Spanish. Any start of three letters or more stands for the name.
_MONTHS = (
    "january januar janvier enero",
    "february februar février febrero",
    "march märz mrz mars marzo",
    "april avril abril",
    "may mai mayo",
    "june juni juin junio",
    "july juli juillet julio",
    "august août agosto",
    "september septembre septiembre",
    "october oktober octobre octubre",
    "november novembre noviembre",
    "december dezember décembre diciembre",
)
_MONTH_NUMBERS = {
    name[:length]: number
    for number, names in enumerate(_MONTHS, 1)
    for name in names.split()
    for length in range(3, len(name) + 1)
}
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_NAME = r"(?P<name>[^\W\d]{3,10})\.?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_CLOCK = (
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,9}))?)?"
    r"\s?(?:(?P<half>[ap])\.?m\.?)?"
)
_ZONE = r"\s?(?:Z|UTC|GMT)?(?:(?P<zone>[-+])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?"
_TIME = rf"(?:(?:T|:|,?\s+(?:at |- )?){_CLOCK}{_ZONE})?"
_DAY_PATTERNS = (
    r"(?P<year>9999)(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
    r"(?P<year>9999)年(?P<month>\d\d?)月(?P<day>\d\d?)日",
    r"(?P<a>\d\d?)(?P<mark>[-/])(?P<b>\d\d?)(?P=mark)(?P<c>\d{4}|\d\d)",
    r"(?P<a>\d\d?)(?P<mark>\.) ?(?P<b>\d\d?)\. ?(?P<c>\d{4})",
    # Version numbers such as 1.2.10 are not dates.
    r"(?P<a>\d\d)(?P<mark>\.)(?P<b>\d\d)\.(?P<c>\d\d)",
    rf"{_DAY}[-/ ]?{_NAME},?[-/ ]?{_YEAR}",
    rf"{_NAME}[-/ ]{_DAY},?[-/ ]{_YEAR}",
    rf"(?P<year>9999)[-/ ]{_NAME}[-/ ]{_DAY}",
)
_MONTH_PATTERNS = (
    rf"{_NAME},?[-/ ]?(?P<year>9999)",
    rf"{_NAME}(?:-| ?['’])(?P<year>\d\d)",
    rf"(?P<year>9999)[-/ ]?{_NAME}",
    r"(?P<year>9999)[-/](?P<month>\d\d?)",
    r"(?P<year>9999)[- ]?M(?P<month>\d\d?)",
    r"(?P<year>9999)年(?P<month>\d\d?)月",
    r"(?P<month>\d\d?)/(?P<year>9999)",
    r"(?P<month>\d\d)-(?P<year>9999)",
    r"(?P<year>9999)[- ]?Q(?P<quarter>9)",
    r"Q(?P<quarter>9)[-/ ](?P<year>9999)",
)
_DATE_FORMATS = [
    re.compile(regex, re.IGNORECASE)
    for regex in (
        *(_WEEKDAY + day + _TIME for day in _DAY_PATTERNS),
        *(rf"{_CLOCK}{_ZONE},?\s+(?:on |- )?{_WEEKDAY}{day}" for day in _DAY_PATTERNS),
        # As C's ctime() writes it.
        rf"{_WEEKDAY}{_NAME} +{_DAY} {_CLOCK}{_ZONE} (?P<year>9999)",
        *_MONTH_PATTERNS,
        _CLOCK,
    )
]
# Which of the three numbers are the year, the month and the day.
_FIELDS = {"day-first": ("c", "b", "a"), "month-first": ("c", "a", "b"), "year-first": ("a", "b", "c")}
# Two-digit years from here on are in the 1900s, as in POSIX.
_PIVOT_YEAR = 69
_MIN_MONTHLY_DATE_COUNT = 6


@dataclass(frozen=True)
class ParsedDates:
    values: FloatArray
    notes: tuple[str, ...]
    detected_order: str | None


@lru_cache(maxsize=4096)
def match_date_format(pattern: str) -> re.Match[str] | None:
    for regex in _DATE_FORMATS if "9" in pattern else ():
        if match := regex.fullmatch(pattern):
            name = match.groupdict().get("name")
            return match if name is None or name.lower() in _MONTH_NUMBERS else None
    return None


def match_date_formats(patterns: DigitPatterns) -> dict[int, re.Match[str]]:
    """Return the format of each date pattern or, if times of day cover more rows, of each time pattern."""
    formats = {
        pattern: date_format
        for pattern, name in enumerate(patterns.names)
        if (date_format := match_date_format(name))
    }
    time_formats = {
        pattern: formats.pop(pattern) for pattern in list(formats) if is_time_only(formats[pattern])
    }
    return (
        time_formats
        if patterns.counts[list(time_formats)].sum() > patterns.counts[list(formats)].sum()
        else formats
    )


def is_time_only(date_format: re.Match[str]) -> bool:
    return date_format.re is _DATE_FORMATS[-1]


def read_dates(
    name: str, patterns: DigitPatterns, formats: dict[int, re.Match[str]], context: ParseContext
) -> ParsedDates:
    """Parse to seconds since 1970, with NaN for a text that is no date. A time with a zone is converted to
    UTC.
    """
    ambiguous_formats = {
        pattern: date_format for pattern, date_format in formats.items() if "a" in date_format.groupdict()
    }
    values = _parse_seconds(
        patterns,
        {
            pattern: date_format
            for pattern, date_format in formats.items()
            if pattern not in ambiguous_formats
        },
        "",
    )
    notes = []
    detected_order = None
    if ambiguous_formats:
        seconds_by_order = {
            order: _parse_seconds(patterns, ambiguous_formats, order) for order in DATE_ORDERS
        }
        dotted = all(date_format["mark"] == "." for date_format in ambiguous_formats.values())
        order, proven = _detect_date_order(name, patterns, seconds_by_order, context, dotted)
        values = np.where(np.isnan(values), seconds_by_order[order], values)
        detected_order = order if proven else None
        notes.append(f"The dates in {quote_text(name)} are read {order.replace('-', ' ')}.")
    if any(
        len(date_format.groupdict().get("c") or date_format.groupdict().get("year", "")) == 2
        for date_format in formats.values()
    ):
        first = 1900 + _PIVOT_YEAR
        notes.append(f"Two-digit years in {quote_text(name)} are taken to lie from {first} to {first + 99}.")
    return ParsedDates(values, tuple(notes), detected_order)


def compute_epoch_seconds(year: Array, month: Array, day: Array) -> FloatArray:
    """Return the seconds since 1970 at the start of each date, or NaN for an invalid date."""
    months = ((year - 1970) * 12 + month - 1).astype(np.int64)
    # A table of the months in use is far quicker than calendar arithmetic on every cell.
    low, high = months.min(initial=0), months.max(initial=0)
    month_starts = np.arange(low, high + 2).astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)
    days = month_starts[months - low] + day - 1
    is_valid = (month >= 1) & (month <= 12) & (day >= 1) & (days < month_starts[months - low + 1])
    return np.where(is_valid, days * float(SECONDS_PER_DAY), np.nan)


def _detect_date_order(
    name: str,
    patterns: DigitPatterns,
    seconds_by_order: dict[str, FloatArray],
    context: ParseContext,
    dotted: bool,
) -> tuple[str, bool]:
    """Return the order of day, month and year, and whether the values prove it."""
    is_valid = {order: ~np.isnan(values) for order, values in seconds_by_order.items()}
    requested_order = context.options.date_order
    orders = ["day-first", "month-first"]
    # 24/01/31 is rare, so year-first must be requested or parse more values.
    if requested_order == "year-first" or is_valid["year-first"].sum() > max(
        is_valid[order].sum() for order in orders
    ):
        orders.append("year-first")
    readable = np.any([is_valid[order] for order in orders], axis=0)
    consistent_orders = [order for order in orders if (is_valid[order] == readable).all()]
    if len(consistent_orders) == 1:
        return consistent_orders[0], True
    if requested_order in (consistent_orders or orders):
        return str(requested_order), False

    def describe_first_row(mask: Array) -> str:
        row = int(np.argmax(mask))
        return f"{quote_text(patterns.get_text(row))} in row {context.rows[row]:,}"

    if not consistent_orders:
        one, other = (describe_first_row(readable & ~is_valid[order]) for order in orders[:2])
        raise AmbiguousImportError(
            f"{quote_text(name)} has dates in two orders: {one} and {other}.", "date_order", name
        )
    for order in consistent_orders:
        if _is_monthly_series(seconds_by_order[order][readable]):
            return order, True
    differs = readable & (seconds_by_order[consistent_orders[0]] != seconds_by_order[consistent_orders[1]])
    if differs.any() and not dotted:
        raise AmbiguousImportError(
            f"{describe_first_row(differs)} of {quote_text(name)} may have the day or the month first.",
            "date_order",
            name,
        )
    return consistent_orders[0], False


def _is_monthly_series(seconds: FloatArray) -> bool:
    """Return whether nearly all dates are the same day of a month, and several months recur over the years.

    With day and month swapped, such dates would be a few days of one month in each year.
    """
    _, months, days = _split_dates(seconds)
    if len(days) < _MIN_MONTHLY_DATE_COUNT:
        return False
    is_usual_day = days == np.bincount(days).argmax()
    recurring_month_count = np.count_nonzero(np.bincount(months[is_usual_day]) > 1)
    return bool(is_usual_day.mean() >= 0.85 and recurring_month_count > 1)


def _split_dates(seconds: FloatArray) -> tuple[Array, Array, Array]:
    """Return the year, month and day of each distinct date in `seconds`."""
    dates = np.unique(seconds[~np.isnan(seconds)] // SECONDS_PER_DAY).astype(np.int64).astype("datetime64[D]")
    month_starts = dates.astype("datetime64[M]")
    years, months = np.divmod(month_starts.astype(np.int64), 12)
    return years + 1970, months + 1, (dates - month_starts).astype(np.int64) + 1


def are_false_year_months(formats: dict[int, re.Match[str]], seconds: FloatArray) -> bool:
    """Return whether supposed year-months are year ranges (2010-11), terms (2010-2) or days (Jan-31)."""
    fields = [date_format.groupdict() for date_format in formats.values()]
    if any("day" in field or "year" not in field for field in fields):
        return False
    years, months, _ = _split_dates(seconds)
    if all("name" in field and len(field["year"]) == 2 for field in fields):
        return len(set(years)) > 12 and years.min() >= 2001 and 2028 <= years.max() <= 2031
    if all(len(field.get("month") or "") == 1 for field in fields) and months.max(initial=0) <= 4:
        return True
    return len(years) > 1 and bool(((years + 1) % 100 == months).all())


def _parse_seconds(patterns: DigitPatterns, formats: dict[int, re.Match[str]], order: str) -> FloatArray:
    values = np.full(len(patterns), np.nan)
    for pattern, date_format in formats.items():
        if order != "year-first" or len(date_format["c"]) == 2:
            for rows, byte_matrix in patterns.iter_batches(pattern):
                values[rows] = _parse_pattern_seconds(date_format, byte_matrix, order)
    return values


def _parse_pattern_seconds(date_format: re.Match[str], byte_matrix: Array, order: str) -> FloatArray:
    parts = {key: text for key, text in date_format.groupdict().items() if text}

    def parse_field(key: str, default: int = 0) -> Array:
        if key not in parts:
            return np.array(default)
        number = np.zeros(len(byte_matrix), np.int32)
        for digit in byte_matrix[:, to_byte_slice(date_format.string, date_format.span(key))].T:
            number = number * 10 + (digit - ord("0"))
        return number

    def with_time(seconds: FloatArray | float) -> FloatArray:
        hour, minute, second = parse_field("hour"), parse_field("minute"), parse_field("second")
        is_valid = (hour <= 24) & (minute < 60) & (second <= 60)
        if "half" in parts:
            hour = hour % 12 + 12 * (parts["half"].lower() == "p")
        utc_offset = (parse_field("zone_hour") * 60 + parse_field("zone_minute")) * (
            -1 if parts.get("zone") == "-" else 1
        )
        whole_seconds = seconds + (hour * 60 + minute - utc_offset) * 60 + second
        return np.where(
            is_valid, whole_seconds + parse_field("fraction") / 10 ** len(parts.get("fraction", "")), np.nan
        )

    if is_time_only(date_format):
        return with_time(TIME_ONLY_EPOCH)
    year_key, month_key, day_key = _FIELDS.get(order, ("year", "month", "day"))
    year = parse_field(year_key)
    if len(parts[year_key]) <= 2:
        year = year + np.where(year >= _PIVOT_YEAR, 1900, 2000)
    month = parse_field(month_key, _MONTH_NUMBERS.get(parts.get("name", "").lower(), 0))
    if "quarter" in parts:
        month = 3 * parse_field("quarter") - 2
    seconds = compute_epoch_seconds(year, month, parse_field(day_key, 1))
    if day_key not in parts:
        # Part numbers such as 4711-05 have this shape too.
        return np.where((year >= 1800) & (year < 2200), seconds, np.nan)
    return with_time(seconds) if "hour" in parts else seconds
