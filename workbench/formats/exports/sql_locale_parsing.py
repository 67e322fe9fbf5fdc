"""SQL that normalizes localized numbers and dates, such as 1.234,50 € or 31/01/2024.

A value that does not follow the training table's conventions is left unchanged, and so is parsed in standard
notation or not at all.
"""

from itertools import product

from workbench.formats.exports.dialects import SqlDialect
from workbench.table.bounds import ABSOLUTE_OFFSET, RELATIVE_OFFSET
from workbench.table.column import TIME_ONLY_DATE

_DECORATIONS = "$€£% \u00a0\u202f"
_DIGIT = "[0-9]"


def strip_decorations(text: str, reads_bounds: bool, dialect: SqlDialect) -> str:
    unbounded = dialect.strip_prefix_characters(text, "<>=≤≥") if reads_bounds else text
    return dialect.render_replace(unbounded, dict.fromkeys(_DECORATIONS, ""))


def format_bound_offset(text: str, number: str, sql: SqlDialect) -> list[str]:
    """Move `number` just beyond its limit if `text` starts with < or >, like bounds.offset_limits."""
    offset = f"(abs({number}) * {RELATIVE_OFFSET!r} + {ABSOLUTE_OFFSET!r})"
    return [
        "CASE",
        f"  WHEN {text} LIKE '=%' OR {sql.render_match(text, '[<>][<>]%')} THEN NULL",
        f"  WHEN {text} LIKE '<%' AND {text} NOT LIKE '<=%' THEN {number} - {offset}",
        f"  WHEN {text} LIKE '>%' AND {text} NOT LIKE '>=%' THEN {number} + {offset}",
        f"  ELSE {number}",
        "END",
    ]


def normalize_number(text: str, decimal_mark: str, dialect: SqlDialect) -> list[str]:
    """Render SQL that removes valid thousands separators: in 1,234 but not in 1,5 or 0,125 or 1234,567."""
    thousands_mark, group = ",.".replace(decimal_mark, ""), _DIGIT * 3
    invalid_patterns = (
        f"%{thousands_mark}{group}{_DIGIT}%",
        f"%{_DIGIT}{group}{thousands_mark}%",
        f"%{decimal_mark}%{thousands_mark}%",
        "0%",
        "-0%",
    )
    normalized = dialect.render_replace(
        text, {thousands_mark: ""} | ({",": "."} if decimal_mark == "," else {})
    )
    return [
        "CASE",
        f"  WHEN {text} LIKE '%{thousands_mark}%' AND (NOT "
        f"{dialect.render_match(text, f'%{_DIGIT}{thousands_mark}{group}%')}",
        *(f"    OR {dialect.render_match(text, pattern)}" for pattern in invalid_patterns),
        f"  ) THEN {text}",
        f"  ELSE {normalized}",
        "END",
    ]


def format_percentage_exponent(text: str, sql: SqlDialect) -> str:
    """Return the suffix that turns the plain number of a percentage into a fraction."""
    return f"{sql.concat_operator}CASE WHEN {text} LIKE '%!%%' ESCAPE '!' THEN 'e-2' ELSE '' END"


def normalize_time(text: str, dialect: SqlDialect) -> list[str]:
    starts = {_DIGIT: f"{TIME_ONLY_DATE} 0", f"[0-2]{_DIGIT}": f"{TIME_ONLY_DATE} "}
    when_clauses = (
        f"  WHEN {dialect.render_match(text, f'{hour}:[0-5]{_DIGIT}%')} THEN "
        f"'{start}'{dialect.concat_operator}{text}"
        for hour, start in starts.items()
    )
    return ["CASE", *when_clauses, f"  ELSE {text}", "END"]


def normalize_date(text: str, order: str | None, dialect: SqlDialect) -> list[str]:
    """Render SQL that converts a date with a one- or two-digit day and month before a four-digit year
    to ISO.
    """
    if order not in ("day-first", "month-first"):
        return [text]

    def render_substring(start: int, length: int) -> str:
        return (
            f"'0'{dialect.concat_operator}" * (length == 1)
            + f"{dialect.substring_function}({text}, {start}, {length})"
        )

    lines = ["CASE"]
    for first, second in product((2, 1), repeat=2):
        year = first + second + 3
        both = (render_substring(1, first), render_substring(first + 2, second))
        month, day = both if order == "month-first" else both[::-1]
        iso = dialect.concat_operator.join(
            (render_substring(year, 4), "'-'", month, "'-'", day, render_substring(year + 4, 99))
        )
        pattern = "[-/.]".join(_DIGIT * digits for digits in (first, second, 4)) + "%"
        lines += [f"  WHEN {dialect.render_match(text, pattern)}", f"    THEN {iso}"]
    return [*lines, f"  ELSE {text}", "END"]
