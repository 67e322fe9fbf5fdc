"""Parsing of dates by a pattern of Java's SimpleDateFormat, as ARFF files declare them."""

import datetime
import re

# The strptime directive of each pattern letter. Its count matters only for months, weekdays and years.
_DIRECTIVES = {
    **{"y": "%Y", "M": "%m", "L": "%m", "d": "%d", "D": "%j", "E": "%a", "a": "%p"},
    **{"H": "%H", "k": "%H", "h": "%I", "m": "%M", "s": "%S", "S": "%f", "z": "%z", "Z": "%z", "X": "%z"},
    **{"MMM": "%b", "MMMM": "%B", "EEEE": "%A"},
}
_UTC_OFFSETS = {
    **dict.fromkeys(("UTC", "GMT", "WET"), "+0000"),
    **dict.fromkeys(("BST", "CET", "MET", "WEST"), "+0100"),
    **dict.fromkeys(("CEST", "MEST", "EET", "SAST"), "+0200"),
    **dict.fromkeys(("EEST", "MSK"), "+0300"),
    **{"IST": "+0530", "HKT": "+0800", "SGT": "+0800", "AWST": "+0800", "JST": "+0900", "KST": "+0900"},
    **{"ACST": "+0930", "AEST": "+1000", "AEDT": "+1100", "NZST": "+1200", "NZDT": "+1300", "BRT": "-0300"},
    **{"EDT": "-0400", "EST": "-0500", "CDT": "-0500", "CST": "-0600", "MDT": "-0600", "MST": "-0700"},
    **{"PDT": "-0700", "PST": "-0800", "AKDT": "-0800", "AKST": "-0900", "HST": "-1000"},
}
_ZONE_NAME = re.compile(rf"(?:GMT|UTC)(?=[-+]\d)|(?<![A-Za-z])({'|'.join(_UTC_OFFSETS)})\b")
_PATTERN_PART = re.compile(r"'([^']*)'|([A-Za-z])\2*|%")


class JavaDatePattern:
    """A pattern such as "d/M/y H:m:s zzz"."""

    def __init__(self, pattern: str) -> None:
        strptime_format = _PATTERN_PART.sub(_translate_part, pattern)
        self._has_zone = "%z" in strptime_format
        # Java accepts a year of four digits or of two, however many letters the pattern has.
        formats = [strptime_format, strptime_format.replace("%Y", "%y")]
        self._formats = formats if "yyy" in pattern else formats[::-1]

    def convert_to_iso(self, text: str) -> str:
        """Return `text` in ISO 8601, or unchanged if it does not match: the column parser then reports it."""
        with_offset = (
            _ZONE_NAME.sub(lambda match: _UTC_OFFSETS.get(match[1], ""), text) if self._has_zone else text
        )
        for strptime_format in self._formats:
            try:
                return datetime.datetime.strptime(with_offset, strptime_format).isoformat()
            except (ValueError, re.error):
                continue
        return text


def _translate_part(match: re.Match[str]) -> str:
    if match[2]:
        return _DIRECTIVES.get(match[0][:4]) or _DIRECTIVES.get(match[2], match[0])
    return "%%" if match[0] == "%" else match[1].replace("%", "%%") or "'"
