"""Value parsers that need only the standard library. The code below is copied into each Python export."""

import datetime
import math
import numbers
import re
from collections.abc import Iterable, Sequence
from typing import Any

PADDING = " \t\r\n\0\u00a0\u2007\u2009\u200b\u202f\u3000\ufeff"
DECORATION = r"[A-Z]{0,2}[$¢£¥₠-₿]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|[%‰'’\s]|°[CF]?"
BOUND = r"[<>]=?|[≤≥]|"
NAMED_MONTHS = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")


def get_cell(row: Any, name: str) -> Any:
    """Look up the column `name`, ignoring differences in whitespace if `row` has no exact match."""
    try:
        return row[name]
    except KeyError:
        keys = [
            key for key in list(row.keys()) if str(key).strip(PADDING).split() == name.strip(PADDING).split()
        ]
        if len(keys) != 1:
            raise
        return row[keys[0]]


def to_text(cell: Any) -> Any:
    # The last two are the missing cells of pandas.
    if cell is None or type(cell).__name__ in ("NAType", "NaTType") or cell != cell:
        return None
    return str(cell).strip(PADDING)


def is_missing(value: Any) -> bool:
    return value is None or value != value


def to_key(text: Any, old: str, new: str) -> Any:
    return text and re.sub(" +", " ", text.translate(str.maketrans(old, new)).lower())


def parse_number(cell: Any, decimal_mark: str, scales_percentages: bool, reads_bounds: bool) -> float:
    """Parse `cell` as a number. Return NaN if it has no digits, such as "?" or "NA"."""
    if isinstance(cell, numbers.Number):
        return float(cell)  # type: ignore[arg-type]
    text = re.sub(DECORATION, "", to_text(cell) or "").replace("−", "-").replace("–", "-")
    if not re.search(r"(?i)\d|^[-+]?inf(inity)?$", text):
        return math.nan
    bound = re.findall(BOUND, text)[0] if reads_bounds else ""
    text = re.sub(r"^\((.*)\)$|^(.*\d)-$", r"-\1\2", text.removeprefix(bound))
    point = decimal_mark
    if marks := re.findall("[.,]", text):
        last = marks[-1]
        if len(marks) > 1:
            point = last if marks[0] != last else ".,".replace(last, "")
        elif not re.fullmatch(r"[-+]?[1-9]\d{0,2}[.,]\d{3}", text):
            point = last
    # Only a mark before a group of digits separates thousands. Any other is left to raise an error.
    thousands = ".,".replace(point, "")
    text = re.sub(rf"[{thousands}](?=\d{{3}}(?!\d)|\d\d,)", "", text).replace(point, ".")
    number = float(text + "e-2" if scales_percentages and "%" in str(cell) else text)
    if bound not in ("<", ">"):
        return number
    # The adjacent float beyond the limit.
    return number + (abs(number) * 1.2e-16 + 1e-300) * (1 if bound == ">" else -1)


def parse_seconds(cell: Any, date_order: str) -> float:
    """Parse `cell` as seconds since 1970. A time with a zone is converted to UTC."""
    text = to_text(cell) or ""
    if not re.search(r"\d", text):
        return math.nan
    if parts := re.fullmatch(r"(\d+)[-/.](\d+)[-/.](\d+)(.*)", text):
        order = "year-first" if len(parts[1]) == 4 else date_order or ("day-first" if "." in text[:3] else "")
        if not order:
            raise ValueError(f"{text!r} may have the day or the month first")
        year, month, day = parts.group(
            *{"year-first": (1, 2, 3), "day-first": (3, 2, 1)}.get(order, (3, 1, 2))
        )
        century = 0 if len(year) > 2 else 1900 if int(year) >= 69 else 2000
        time_part = re.sub(r"^ (\d):", r" 0\1:", parts[4]).replace("Z", "+00:00")
        text = f"{int(year) + century:04}-{int(month):02}-{int(day):02}{time_part}"
    else:
        for date_format in NAMED_MONTHS:
            try:
                text = datetime.datetime.strptime(re.sub("[-, ]+", " ", text), date_format).isoformat()
                break
            except ValueError:
                continue
    timestamp = datetime.datetime.fromisoformat(text)
    return (timestamp if timestamp.tzinfo else timestamp.replace(tzinfo=datetime.timezone.utc)).timestamp()  # noqa: UP017


def add_date(cell: Any, day: str) -> Any:
    """Prefix `cell` with the date `day`, if it is a time of day."""
    time_part = re.fullmatch(r"(\d\d?)(:[\d:.]+) ?(?:([ap])\.?m\.?)?", (to_text(cell) or "").lower())
    if not time_part:
        return cell
    hour = int(time_part[1]) % 12 + 12 * (time_part[3] == "p") if time_part[3] else int(time_part[1])
    return f"{day} {hour:02}{time_part[2]}"


def sum_terms(
    terms: Iterable[tuple[float, Any, Sequence[float]]], tolerance: float
) -> tuple[list[float], Any]:
    """Return the weighted sums of the terms' values, and the leaf with the largest fraction.

    Each term is the fraction of a row that terminates at a node, that node's leaf number, and its values.
    """
    sums: list[float] = []
    max_fraction, largest_leaf = 0.0, None
    for fraction, leaf, values in terms:
        if fraction:
            sums = [fraction * value + (sums[index] if sums else 0.0) for index, value in enumerate(values)]
        if fraction > max_fraction * (1 + tolerance):
            max_fraction, largest_leaf = fraction, leaf
    return sums, largest_leaf


def choose_decision(losses: Sequence[float], decisions: Sequence[str], tolerance: float) -> str:
    """Return the first of `decisions` whose loss is within `tolerance` of the minimum."""
    max_loss = min(losses) + tolerance
    return next(decisions[index] for index, loss in enumerate(losses) if loss <= max_loss)
