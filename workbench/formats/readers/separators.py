"""Detect the field separator of delimited text."""

import re

from workbench.table.parsing.columns import is_number_or_date
from workbench.table.source import AmbiguousImportError

# Any separator except a comma between digits, which may be a decimal mark.
_UNAMBIGUOUS_SEPARATOR = re.compile(r"[;\t|]|(?<!\d),|,(?!\d)")


def detect_separator(sample: str) -> str:
    candidates = _list_candidate_separators(sample)
    if not any(separator in sample for separator in candidates[1:]):
        return candidates[0]
    # Deferred, because the import scans all of Unicode.
    import clevercsv

    dialect = clevercsv.Detector().detect(
        sample.replace("\0", ""), delimiters=candidates, method="consistency"
    )
    if dialect is None:
        raise AmbiguousImportError("It is not clear what separates the cells.", "separator")
    return str(dialect.delimiter or candidates[0])


def _list_candidate_separators(sample: str) -> str:
    """Return the plausible separators. Commas and spaces also occur inside fields, as in "1,5" and "New
    York".
    """
    lines = [re.sub('"[^"]*"', "text", line.strip()) for line in sample.splitlines() if line.strip()] or [""]
    first_line, rows = lines[0], lines[(len(lines) + 1) // 2 :] or lines
    with_commas = [field for line in lines for field in re.split(r"[;|\s]", line) if "," in field]
    has_decimal_commas = (
        bool(with_commas) and all(map(is_number_or_date, with_commas)) and with_commas[0] != first_line
    )
    is_tab_separated = sum(bool(re.search(r"[^,\t]\t+[^,\t]", row)) for row in rows) > len(rows) / 2
    spaced = [row.split() for row in rows if " " in row and not _UNAMBIGUOUS_SEPARATOR.search(row)]
    is_space_separated = len(spaced) > len(rows) / 2 and (
        " " in first_line or all(any(map(is_number_or_date, row)) for row in spaced)
    )
    return "," * (not has_decimal_commas and not is_tab_separated) + ";\t|" + " " * is_space_separated
