"""Parsing of durations as seconds: 27:03:12, 45:10, "1 day, 3:03:12", "1h 20m" and PT1H20M."""

import re

import numpy as np

from workbench.base.arrays import FloatArray
from workbench.table.column import SECONDS_PER_DAY
from workbench.table.parsing.patterns import DigitPatterns, parse_floats, to_byte_slice

_SECONDS_PER_UNIT = {"days": SECONDS_PER_DAY, "hours": 3600, "minutes": 60, "seconds": 1}
_CLOCK = r"(?P<hours>\d+):(?P<minutes>\d\d):(?P<seconds>\d\d(?:\.\d+)?)"
_MINUTES_AND_SECONDS = re.compile(r"(?P<sign>-?)(?P<minutes>\d+):(?P<seconds>\d\d(?:\.\d+)?)")
_DURATION_FORMATS = (
    _MINUTES_AND_SECONDS,
    re.compile(rf"(?P<sign>-?){_CLOCK}"),
    # As Python and pandas write it: the sign belongs to the days alone.
    re.compile(rf"(?P<days>-?\d+) days?(?:,? \+?{_CLOCK})?"),
    re.compile(
        r"(?=\d)(?:(?P<days>\d+) ?d(?:ays?)? ?)?(?:(?P<hours>\d+) ?h(?:rs?|ours?)? ?)?"
        r"(?:(?P<minutes>\d+) ?m(?:ins?|inutes?)? ?)?(?:(?P<seconds>\d+(?:\.\d+)?) ?s(?:ecs?|econds?)?)?"
    ),
    re.compile(
        r"P(?=T?\d)(?:(?P<days>\d+)D)?"
        r"(?:T(?:(?P<hours>\d+)H)?(?:(?P<minutes>\d+)M)?(?:(?P<seconds>\d+(?:\.\d+)?)S)?)?"
    ),
)


def match_duration_formats(patterns: DigitPatterns) -> dict[int, re.Match[str]]:
    """Return the format of each duration pattern, or nothing if none has two units: "12 m" may be metres."""
    formats = {}
    for pattern, name in enumerate(patterns.names):
        if name.isascii() and (
            match := next(filter(None, (regex.fullmatch(name) for regex in _DURATION_FORMATS)), None)
        ):
            formats[pattern] = match
    return formats if any(len(_list_units(match)) > 1 for match in formats.values()) else {}


def is_minutes_and_seconds(duration_format: re.Match[str]) -> bool:
    """Return whether the format is 45:10, which could also be hours and minutes."""
    return duration_format.re is _MINUTES_AND_SECONDS


def read_durations(patterns: DigitPatterns, formats: dict[int, re.Match[str]]) -> FloatArray:
    """Parse the texts whose pattern is in `formats` to seconds; all others become NaN."""
    values = np.full(len(patterns), np.nan)
    for pattern, match in formats.items():
        for rows, byte_matrix in patterns.iter_batches(pattern):
            fields = {
                unit: parse_floats(byte_matrix[:, to_byte_slice(match.string, match.span(unit))])
                for unit in _list_units(match)
            }
            seconds = sum(field * _SECONDS_PER_UNIT[unit] for unit, field in fields.items())
            values[rows] = -seconds if match.groupdict().get("sign") else seconds
            if ":" in match.string:
                # 61:70 is a range or a score.
                values[rows[fields["seconds"] >= 60]] = np.nan
    return values


def _list_units(duration_format: re.Match[str]) -> list[str]:
    return [unit for unit in _SECONDS_PER_UNIT if duration_format.groupdict().get(unit)]
