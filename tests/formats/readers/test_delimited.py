import csv
import gzip
import io
import random
import unicodedata

import pytest

from tests.support.table_files import (
    EXPECTED,
    NAMES,
    format_lines,
    format_text,
    get_table_values,
    write_and_read,
)
from workbench.base.errors import Cancelled, WorkbenchError
from workbench.base.progress import Progress
from workbench.formats.readers import compute_fingerprint, delimited, read_pasted_text, read_table
from workbench.table import limits
from workbench.table.column import Role
from workbench.table.source import AmbiguousImportError, ImportOptions

HEADER, *BODY = format_lines()


def format_german_number(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


def join_parts(*parts):
    return "\n".join(parts) + "\n"


FORMS = {
    "clean": format_text(),
    "tabs": format_text("\t"),
    "bars": format_text("|"),
    "spaces": format_text(" ", missing="?"),
    "aligned": format_text(" ", missing="?").replace(" 2", "    2").replace("\n", "\n  "),
    "german": format_text(";", format_german_number, lambda day: f"{day:%d.%m.%Y}").encode("cp1252"),
    "thousands": format_text(number=lambda number: f"{number:,}"),
    "accounting": format_text(number=lambda n: f"${n:,.2f}" if n > 0 else f"(${-n:,.2f})"),
    "us dates": format_text(date=lambda day: f"{day.month}/{day.day}/{day.year}"),
    "bom": format_text().encode("utf-8-sig"),
    "utf-16": format_text("\t").encode("utf-16"),
    "utf-16 unmarked": format_text("\t").encode("utf-16-le"),
    "decomposed accents": unicodedata.normalize("NFD", format_text()),
    "gzip": gzip.compress(format_text().encode()),
    "crlf": format_text().replace("\n", "\r\n"),
    "cr": format_text().replace("\n", "\r"),
    "no final line end": format_text().rstrip(),
    "question marks": format_text(missing="?"),
    "NA in numbers": format_text(missing="NA"),
    "error in numbers": format_text(missing="#N/A"),
    "padded": format_text(";").replace(";", " ;\u00a0"),
    "space before quotes": join_parts(
        *(line.replace(",", ", ").replace("Rio,  ", "Rio, ") for line in format_lines())
    ),
    "title": join_parts("Customers, by region", "", HEADER, *BODY),
    "padded title": join_parts("Customers,,,,", "Exported,2024-01-01,,,", ",,,,", HEADER, *BODY),
    "comments": join_parts("# one, two, three, four, five", HEADER, *BODY[:3], "# checked so far", *BODY[3:]),
    "group names": join_parts("Who,,Account,,", HEADER, *BODY),
    "NUL after text": format_text(";", format_german_number).replace("Zürich;34", "Zürich\0;34"),
    "excel hint": "sep=;\n" + format_text(";"),
    "blank rows": join_parts(HEADER, "", *BODY[:2], ",,,,", "   ", *BODY[2:], ",,,,", ""),
    "trailing separator": format_text().replace("\n", ",\n"),
    "trailing separator in rows": join_parts(HEADER, *(line + "," for line in BODY)),
    "trailing separator in header": join_parts(HEADER + ",", *BODY).rstrip(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_table(tmp_path, form):
    assert get_table_values(write_and_read(tmp_path, FORMS[form])) == EXPECTED


@pytest.mark.parametrize(
    ("index", "row", "note"),
    [
        (1, ",years,EUR,,", "Row 2 is left out, as it holds units"),
        (7, "Total,214,1251789.23,,", 'Row 8 is left out, as it is a totals row ("Total")'),
        (7, ",214,1251789.23,,", "Row 8 is left out, as it is a totals row"),
        (7, ",,1251789.23,,Total", "Row 8 is left out, as it is a totals row"),
        (4, "Subtotal,79,21222.73,,", "Row 5 is left out, as it is a totals row"),
        (4, HEADER, "Row 5 is left out, as it is the header again"),
        (7, "Source: our own books", "Row 8 is left out, as it is below the table"),
        (7, "(our own books)", "Row 8 is left out, as it is a remark"),
        (7, "\nNote: checked, and found right", "Row 9 is left out, as it is below the table"),
    ],
)
def test_a_row_that_is_not_data_is_named_with_its_place(tmp_path, index, row, note):
    table = write_and_read(tmp_path, join_parts(*format_lines()[:index], row, *format_lines()[index:]))
    assert get_table_values(table) == EXPECTED
    assert any(note in element for element in table.notes)


@pytest.mark.parametrize(
    "data",
    [
        "firm,size,class\nBP,1,a\nShell,2,b\nEni,3,a\nTotal,4,b\n",
        "a,class\n1,partial\n2,none\n3,partial\n4,total\n",
        "level,x\nlow,1\naverage,2\nhigh,3\naverage,4\n",
        "id,class\n#1,x\n#2,y\n#3,\n#4,x\n",
        "city,x\nRome,1\nOslo,2\nRome,3\nSan Jose,\n",
        "a,b,class\nold,1,x\n2,2,x\n3,3,y\n4,4,y\n",
    ],
)
def test_rows_that_only_resemble_asides_stay(tmp_path, data):
    assert write_and_read(tmp_path, data).n_rows == 4


@pytest.mark.parametrize(
    ("data", "names", "n_rows"),
    [
        (join_parts(*BODY), [f"column {n}" for n in range(1, 6)], 6),
        ("a,x\nb,y\na,y\nb,x\na,x\n", ["column 1", "column 2"], 5),
        ("A,B,class\nA,B,yes\nB,A,no\nA,A,no\nB,B,yes\nB,A,no\n", ["A", "B", "class"], 5),
        ("a,a,,c\n1,2,3,x\n4,5,6,y\n", ["a", "a (2)", "column 3", "c"], 2),
        ("land,2019,2020\nA,1.5,3\nB,2.5,4\nC,1,1\n", ["land", "2019", "2020"], 3),
        ("0,1,2\n5,3,1\n4,4,0\n7,1,1\n", ["0", "1", "2"], 3),
        ('"a" "b"\n"1" 5 "x y"\n"2" 6 "z"\n"3" 7 "z"\n', ["column 1", "a", "b"], 3),
        ("city\nNew York\nSan Jose\nLos Angeles\n", ["city"], 3),
        ("city\nSan Jose\n", ["city"], 1),
        ("x\n１\n2\n３\n", ["x"], 3),
        ("loan amount\n1\n25\n", ["loan amount"], 2),
        ("x\n1,5\n2,5\n3,25\n", ["x"], 3),
        ("a,b\nx,y\n", ["a", "b"], 1),
    ],
)
def test_headers(tmp_path, data, names, n_rows):
    table = write_and_read(tmp_path, data)
    assert ([column.name for column in table.columns], table.n_rows) == (names, n_rows)


def test_options_overrule_what_would_be_detected(tmp_path):
    data = "1:2\nимя:код\nМир:-999\nДом:12\n".encode("cp1251")
    options = {"separator": ":", "header_row": 2, "code_page": "cp1251", "missing": ("-999",)}
    table = write_and_read(tmp_path, data, **options, text_columns=("код",))
    assert get_table_values(table) == {"имя": ["Мир", "Дом"], "код": [None, "12"]}
    assert write_and_read(tmp_path, format_text(), header_row=0).n_rows == 7


def test_the_source_records_what_was_assumed(tmp_path):
    path = tmp_path / "german.csv"
    path.write_bytes(FORMS["german"])
    source = read_table(path)
    assert source.options == ImportOptions()
    assert source.detected_options == ImportOptions(None, ";", 1, "cp1252", ",", "day-first")
    assert source.fingerprint == compute_fingerprint(path)
    path.write_bytes(FORMS["german"].replace(b"34", b"35"))
    assert source.fingerprint != compute_fingerprint(path)


def test_an_accent_far_down_decides_the_code_page(tmp_path):
    data = ("a,b\n" + "plain,1\n" * 30_000 + "Zürich,2\n").encode("cp1252")
    assert write_and_read(tmp_path, data).columns[0].schema.categories == ("Zürich", "plain")


def test_pasted_cells():
    assert get_table_values(read_pasted_text(format_text("\t").replace("\n", "\r\n")).table) == EXPECTED


@pytest.mark.parametrize("seed", range(12))
def test_any_text_survives_any_chunk_border(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(delimited, "_CHUNK_SIZE", 1)
    chance = random.Random(seed)
    pieces = ["a", "b", "é", ",", ";", '"', "\n", "\r\n", "c d"]
    odd = 0.002 if seed % 2 else 0.3
    rows = [
        [f"k{''.join(chance.choices(pieces, k=4 * (chance.random() < odd)))}{row}" for _ in range(3)]
        for row in range(2500)
    ]
    written = io.StringIO()
    csv.writer(written).writerows([["a", "b", "c"], *rows])
    assert (
        list(
            map(
                list,
                zip(*get_table_values(write_and_read(tmp_path, written.getvalue())).values(), strict=True),
            )
        )
        == rows
    )


def test_occasional_remarks_are_not_the_target(tmp_path):
    rows = [f"{n % 5},{'ab'[n % 2]},{'called twice' * (n == 3)}" for n in range(30)]
    table = write_and_read(tmp_path, join_parts("x,class,remark", *rows))
    assert [column.name for column in table.get_columns_by_role(Role.TARGET)] == ["class"]


def test_default_roles(tmp_path):
    rows = [f"C{n},{n + 7},{n * n},same,,{'t' * (n % 2)},{'ab'[n % 2]}," for n in range(12)]
    table = write_and_read(tmp_path, join_parts("who,order_id,x,fixed,none,flag,class,later", *rows))
    assert [column.name for column in table.get_columns_by_role(Role.INPUT)] == ["x", "flag"]
    assert [column.name for column in table.get_columns_by_role(Role.TARGET)] == ["class"]
    assert 'Ignored as identifier-like: "who", "order_id".' in table.notes


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("t.csv", "", "is empty"),
        ("t.csv", " \n\n", "it is empty"),
        ("t.csv", ",".join(NAMES), "no rows"),
        ("t.csv", random.Random(0).randbytes(5000), "binary data"),
        ("t.csv", format_text()[:-20], "cut off"),
        ("t.csv", format_text()[:-2], 'it ends in "ye"'),
        ("t.csv", format_text() + 'a,1,2,2020-01-01,"ye', "quotation mark in row 8"),
        ("t.csv", 'a,b\n1,"x\n2,y\n3,"z"\n4,y\n', "quotation mark in row 2"),
        ("t.csv", format_text().replace('"', ""), "Row 4 has 6 cells"),
        ("t.csv.gz", gzip.compress(format_text().encode())[:-20], "damaged or cut off"),
        ("t.csv", b"PK\x03\x04 and so on", "rename it to end in .xlsx"),
        ("t.csv", '[{"a": 1}]', "JSON"),
        ("t.xlsx", format_text(), "not really a .xlsx file"),
        ("t.xlsx", b"PK\x03\x04 and so on", "damaged"),
        ("t.parquet", b"PAR1\x15 and so on", "damaged"),
        ("t.arff", format_text(), "not an ARFF file"),
    ],
)
def test_refusals_name_the_cause(tmp_path, name, data, message):
    with pytest.raises(WorkbenchError, match=message):
        write_and_read(tmp_path, data, name)


def test_an_absent_file_and_a_wrong_code_page(tmp_path):
    with pytest.raises(WorkbenchError, match="There is no file"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(AmbiguousImportError) as question:
        write_and_read(tmp_path, FORMS["german"], code_page="utf-8")
    assert question.value.option == "code_page"


@pytest.mark.parametrize(
    ("limit", "unit"), [("MAX_ROWS", "rows"), ("MAX_COLUMNS", "columns"), ("MAX_CELLS", "cells")]
)
def test_limits(tmp_path, monkeypatch, limit, unit):
    monkeypatch.setattr(limits, limit, 4)
    with pytest.raises(WorkbenchError, match=f"more than 4 {unit}"):
        write_and_read(tmp_path, format_text())


def test_reading_reports_progress_and_stops(tmp_path):
    (tmp_path / "t.csv").write_text(format_text(), "utf-8")
    progress = Progress(lambda fraction, _: fraction > 0 and progress.cancel())
    with pytest.raises(Cancelled):
        read_table(tmp_path / "t.csv", progress=progress)
