"""A sample table for reader tests, and conversions of parsed tables to plain Python values."""

import datetime
import math

from python_calamine import CalamineWorkbook

from workbench.formats.readers import read_pasted_text, read_table
from workbench.table.column import ColumnType
from workbench.table.source import ImportOptions

NAMES = ["région", "age", "balance", "opened", "churned"]
ROWS = [
    ["Zürich", 34, 2580.03, datetime.date(2022, 10, 11), "yes"],
    ["NA", None, -165.8, datetime.date(2021, 3, 25), "no"],
    ["Rio, Sul", 45, 18808.5, datetime.date(2020, 1, 5), "yes"],
    ["NA", 64, 0.25, datetime.date(2023, 4, 30), "no"],
    ["Zürich", 19, 1234567.0, datetime.date(2023, 8, 23), "no"],
    ["None", 52, -4000.75, datetime.date(2019, 12, 1), "yes"],
]
EXPECTED = {name: [row[index] for row in ROWS] for index, name in enumerate(NAMES)}


def format_lines(separator=",", number=str, date=str, missing=""):
    def format_field(cell):
        spell = {float: number, datetime.date: date}.get(type(cell), str)
        text = missing if cell is None else spell(cell)
        return f'"{text}"' if separator in text else text

    return [separator.join(map(format_field, row)) for row in [NAMES, *ROWS]]


def format_text(*arguments, **keywords):
    return "\n".join(format_lines(*arguments, **keywords)) + "\n"


def get_values(column):
    """Return the values of `column` as str, float, date or datetime, with None for missing."""
    if column.schema.is_nominal:
        return [None if code < 0 else column.schema.categories[code] for code in column.values]
    spell = _to_datetime if column.schema.column_type is ColumnType.DATE else float
    return [None if math.isnan(cell) else spell(cell) for cell in column.values]


def get_table_values(table):
    return {column.name: get_values(column) for column in table.columns}


def write_and_read(directory, data, name="table.csv", **options):
    (directory / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return read_table(directory / name, ImportOptions(**options)).table


def parse_values(texts, **options):
    """Parse `texts` as one column and return its values and the parser messages."""
    pasted = "x\tclass\n" + "".join(f"{cell}\t{'ab'[row % 2]}\n" for row, cell in enumerate(texts))
    table = read_pasted_text(pasted, ImportOptions(**options)).table
    return get_values(table.columns[0]), " ".join(table.notes)


def _to_datetime(seconds):
    moment = datetime.datetime(1970, 1, 1) + datetime.timedelta(seconds=seconds)
    return moment.date() if moment.time() == datetime.time() else moment


def read_sheet_rows(path):
    with CalamineWorkbook.from_path(path) as book:
        return book.get_sheet_by_index(0, load_merged_cells=False).to_python()
