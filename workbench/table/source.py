"""An imported table and its import options."""

import codecs
from dataclasses import dataclass, field, replace
from pathlib import Path

from workbench.base.errors import WorkbenchError
from workbench.base.location import DatabaseUrl, Location, parse_location
from workbench.table.column import Table

DATE_ORDERS = ("day-first", "month-first", "year-first")
PERCENTAGE_SCALES = ("fraction", "points")
SEPARATOR_NAMES = {",": "comma", ";": "semicolon", "\t": "tab", " ": "space", "|": "bar"}


@dataclass(frozen=True)
class ImportOptions:
    """None leaves a choice to the reader. header_row counts from 1, and 0 means that there is no header.

    missing lists the texts that mean "missing" in every column, beside an empty cell and "?".
    text_columns names the columns that are read as categories, whatever they look like.
    number_columns names the columns that are read as numbers, even with leading zeros or words among them.
    null_tokens is only detected: texts such as NA that mean "missing" unless a column has that category.
    percentages reads "12%" as 12 if it is "points", and otherwise as 0.12, the value that a workbook stores.
    reads_bounds is False if "<5" among numbers is missing, as it was for models saved in format version 1.
    table and query select the rows of a database: the name of a table or view, or a SELECT statement.
    """

    sheet: str | None = None
    separator: str | None = None
    header_row: int | None = None
    code_page: str | None = None
    decimal_mark: str | None = None
    date_order: str | None = None
    missing: tuple[str, ...] = ()
    text_columns: tuple[str, ...] = ()
    percentages: str | None = None
    number_columns: tuple[str, ...] = ()
    null_tokens: tuple[str, ...] = ()
    table: str | None = None
    query: str | None = None
    reads_bounds: bool = True

    def __post_init__(self) -> None:
        by_name = {name: mark for mark, name in SEPARATOR_NAMES.items()} | {"\\t": "\t"}
        if self.separator is not None:
            separator = by_name.get(self.separator.lower(), self.separator)
            if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
                names = ", ".join(SEPARATOR_NAMES.values())
                raise WorkbenchError(f'The separator must be {names} or one sign, not "{self.separator}".')
            object.__setattr__(self, "separator", separator)
        if self.table is not None and self.query is not None:
            raise WorkbenchError("Give a table or a query, not both.")
        if self.header_row is not None and self.header_row < 0:
            raise WorkbenchError(
                f"The header row must be 1 or more, or 0 for no header, not {self.header_row}."
            )
        if self.decimal_mark not in (None, ".", ","):
            raise WorkbenchError(f'The decimal mark must be "." or ",", not "{self.decimal_mark}".')
        if self.date_order not in (None, *DATE_ORDERS):
            raise WorkbenchError(
                f'The date order must be one of {", ".join(DATE_ORDERS)}, not "{self.date_order}".'
            )
        if self.percentages not in (None, *PERCENTAGE_SCALES):
            raise WorkbenchError(f'percentages must be "fraction" or "points", not "{self.percentages}".')
        if both := [name for name in self.text_columns if name in self.number_columns]:
            raise WorkbenchError(f'The column "{both[0]}" cannot be read both as text and as numbers.')
        if self.code_page is not None:
            try:
                "a".encode(codecs.lookup(self.code_page).name)
            except (LookupError, ValueError):
                raise WorkbenchError(
                    f'There is no code page "{self.code_page}". Examples: utf-8, cp1252, cp1251, shift_jis.'
                ) from None


class AmbiguousImportError(WorkbenchError):
    """The file can be parsed in more than one way. `option` names the field of ImportOptions that resolves
    it. `column` names the column, if the ambiguity concerns only one.
    """

    def __init__(self, message: str, option: str, column: str | None = None) -> None:
        super().__init__(f"{message} Set the {option.replace('_', ' ')} in the import options.")
        self.cause = message
        self.option = option
        self.column = column


def get_error_cause(error: WorkbenchError) -> str:
    """Return the message of `error` without the hint on import options, for files that have none, such as a
    matrix.
    """
    return error.cause if isinstance(error, AmbiguousImportError) else str(error)


@dataclass(frozen=True, eq=False)
class Source:
    """The table has default roles, and notes on what was assumed.

    path is empty for pasted cells, samples and database URLs. fingerprint is compute_fingerprint(path).
    url is the URL of a database, without its password.
    options are the user's choices; assumed adds what the reader found out by itself.
    raw_names maps a column's name to its header cell, where the reader normalized that cell's whitespace.
    text_number_columns names the numeric columns with cells such as "<5" or "12%".
    has_declared_target is set if the file names its target, as Orange and C4.5 files do.
    column_labels has the variable labels of a statistics file. value_labels maps a column's name to the
    category of each stored code, which is "" for a user-missing code.
    """

    table: Table
    name: str
    path: str = ""
    fingerprint: str = ""
    options: ImportOptions = field(default_factory=ImportOptions)
    detected_options: ImportOptions = field(default_factory=ImportOptions)
    raw_names: dict[str, str] = field(default_factory=dict)
    text_number_columns: tuple[str, ...] = ()
    has_declared_target: bool = False
    url: str = ""
    column_labels: dict[str, str] = field(default_factory=dict)
    value_labels: dict[str, dict[str, str]] = field(default_factory=dict)

    @property
    def location(self) -> Location | None:
        """Where the table was read from. A database URL has no password."""
        return parse_location(self.url) if self.url else Path(self.path) if self.path else None

    def with_location(self, location: Location) -> "Source":
        if isinstance(location, DatabaseUrl):
            return replace(self, path="", url=str(location))
        return replace(self, path=str(location.resolve()), url="")

    def has_location(self, location: Location) -> bool:
        """Return whether the table was read from the file or database at `location`."""
        return self.with_location(location).location == self.location

    def was_read_from(self, location: Location, options: ImportOptions) -> bool:
        """Return whether `location` and the detected `options` give this file, or this table or query."""
        own_options = self.detected_options
        selects_same_rows = (options.table, options.query) == (own_options.table, own_options.query)
        return selects_same_rows and self.has_location(location)
