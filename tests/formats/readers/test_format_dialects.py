"""Directives of C5.0, headers of Orange, ARFF patterns, and unusual workbooks and Parquet files."""

import datetime
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from tests.support.table_files import get_table_values, write_and_read
from workbench.base.errors import WorkbenchError
from workbench.formats.readers import arff, read_table
from workbench.formats.readers.column_mapping import read_table_like
from workbench.table import limits

C50_COLUMNS = "age: continuous.\nrefund paid: t, f.\nchurn: yes, no.\n"
C50_ROWS = "30,t,yes\n31,f,no\n75,f,no\n?,t,yes\n"


def read_c50(directory, names, rows=C50_ROWS):
    (directory / "t.names").write_text(names)
    return write_and_read(directory, rows, "t.data")


def list_roles(table):
    return [column.role for column in table.columns]


@pytest.mark.parametrize("directive", ["attributes excluded: refund paid.", "attributes included: age."])
def test_c50_attribute_selection(tmp_path, directive):
    assert list_roles(read_c50(tmp_path, f"churn.\n{C50_COLUMNS}{directive}\n")) == [
        "input",
        "ignored",
        "target",
    ]


def test_c50_case_weight_defaults_to_the_mean(tmp_path):
    table = read_c50(tmp_path, "yes, no.\ncase weight: continuous.\n", "1,yes\n5,no\n?,no\n0,yes\n")
    assert (list_roles(table), get_table_values(table)["case weight"]) == (["weight", "target"], [1, 5, 3, 3])


def test_c50_thresholds_cut_the_target(tmp_path):
    table = read_c50(tmp_path, f"age: 30, 60.\n{C50_COLUMNS}")
    assert list_roles(table) == ["target", "input", "input"]
    assert get_table_values(table)["age"] == ["up to 30", "over 30 to 60", "over 60", None]


def test_c50_not_applicable_differs_from_unknown(tmp_path):
    table = read_c50(tmp_path, f"churn.\n{C50_COLUMNS}", "N/A,t,yes\n?,N/A,no\n5,?,no\n")
    values = get_table_values(table)
    assert (values["age is N/A"], values["refund paid"]) == (["yes", "no", "no"], ["t", "N/A", None])
    assert list_roles(table) == ["input", "input", "target", "input"]
    (tmp_path / "t.test").write_text("7,t,no\n")
    test_table = read_table_like(tmp_path / "t.test", read_table(tmp_path / "t.data")).table
    assert get_table_values(test_table)["age is N/A"] == ["no"]


def test_c50_formula_as_target_is_refused(tmp_path):
    with pytest.raises(WorkbenchError, match='"old" is defined by a formula'):
        read_c50(tmp_path, f"old.\n{C50_COLUMNS}old := age > 60.\n")


@pytest.mark.parametrize(
    "header",
    [
        "a\tc#b\tz",
        "N#a\tcD#b\tz",
        "a\tb\tz\nnumeric\tdiscrete\tn\n\tclass\t",
        "a\tb\tz\n\t\t\n\tclass\t",
        "a\tb\tz\nn\t\t\n\tc\t",
    ],
)
def test_orange_header_forms(tmp_path, header):
    table = write_and_read(tmp_path, f"{header}\n1\tx\t2\n2\ty\t3\n3\tx\t5\n", "t.tab")
    assert get_table_values(table) == {"a": [1, 2, 3], "b": ["x", "y", "x"], "z": [2, 3, 5]}
    assert list_roles(table) == ["input", "target", "input"]


@pytest.mark.parametrize(
    ("pattern", "text"),
    [
        ("d/M/y H:m:s", "3/2/2021 9:5:7"),
        ("d/M/y H:m:s", "3/2/21 9:5:7"),
        ("EEE MMM dd HH:mm:ss zzz yyyy", "Wed Feb 03 04:05:07 EST 2021"),
        ("yyyy-MM-dd HH:mm:ss zzz", "2021-02-03 10:05:07 GMT+01:00"),
        ("yyyy-MM-dd'T'HH:mm:ssXXX", "2021-02-03T09:05:07Z"),
    ],
)
def test_arff_date_patterns(tmp_path, pattern, text):
    data = f'@relation r\n@attribute at date "{pattern}"\n@attribute y {{a}}\n@data\n"{text}",a\n'
    values = get_table_values(write_and_read(tmp_path, data, "t.arff"))
    assert values["at"] == [datetime.datetime(2021, 2, 3, 9, 5, 7)]


def test_arff_quoted_question_mark_is_a_value(tmp_path):
    data = "@relation r\n@attribute vote {y,'?'}\n@attribute y {a}\n@data\ny,a\n'?',a\n?,a\n"
    assert get_table_values(write_and_read(tmp_path, data, "t.arff"))["vote"] == ["y", "'?'", None]


def test_sparse_arff_past_the_limits_is_refused_before_expansion(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 99)
    monkeypatch.delattr(arff, "_expand_sparse_row")
    data = (
        "@relation r\n"
        + "".join(f"@attribute a{n} numeric\n" for n in range(10))
        + "@data\n"
        + "{1 1}\n" * 10
    )
    with pytest.raises(WorkbenchError, match="more than 99 cells"):
        write_and_read(tmp_path, data, "t.arff")


def write_workbook(path, extra_cells=()):
    with xlsxwriter.Workbook(path) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, ["hours", "y"])
        duration_format = workbook.add_format({"num_format": "[h]:mm:ss"})
        for n in range(40):
            sheet.write_number(n + 1, 0, (n + 1) / 8, duration_format)
            sheet.write(n + 1, 1, "ab"[n % 2])
        for cell in extra_cells:
            sheet.write(cell, "x")
    return path


WORKBOOK_VALUES = {"hours": [(n + 1) * 10_800 for n in range(40)], "y": ["a", "b"] * 20}


def test_workbook_durations_are_seconds(tmp_path):
    assert get_table_values(read_table(write_workbook(tmp_path / "t.xlsx")).table) == WORKBOOK_VALUES


@pytest.mark.parametrize("cell", ["XFD500", "B1048576", "XFD30"])
def test_distant_cell_is_left_out(tmp_path, cell):
    table = read_table(write_workbook(tmp_path / "t.xlsx", [cell])).table
    assert get_table_values(table) == WORKBOOK_VALUES and cell in " ".join(table.notes)


def test_many_distant_cells_are_refused(tmp_path):
    with pytest.raises(WorkbenchError, match="as far away as XFD699"):
        read_table(write_workbook(tmp_path / "t.xlsx", [f"XFD{row}" for row in range(650, 700)]))


def test_distant_cell_of_an_ods_file_is_named(tmp_path):
    cell = '<table:table-cell office:value-type="float" office:value="1"/>'
    body = f"<table:table-row>{cell}{cell}</table:table-row>" * 10
    body += '<table:table-row table:number-rows-repeated="689"><table:table-cell/></table:table-row>'
    body += (
        f'<table:table-row><table:table-cell table:number-columns-repeated="16383"/>{cell}</table:table-row>'
    )
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as archive:
        archive.writestr("content.xml", f'<table:table table:name="S">{body}</table:table>')
    with pytest.raises(WorkbenchError, match='"S" is nearly empty, but has cells as far away as XFD700'):
        read_table(tmp_path / "t.ods")


def test_workbook_with_inconsistent_zip_times(tmp_path):
    path = write_workbook(tmp_path / "t.xlsx")
    content = bytearray(path.read_bytes())
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            content[member.header_offset + 10] ^= 1
    path.write_bytes(content)
    assert get_table_values(read_table(path).table) == WORKBOOK_VALUES


def test_parquet_dates_far_in_the_future(tmp_path):
    end = datetime.datetime(9999, 12, 31)
    table = pa.table({"end": pa.array([end], pa.timestamp("us"))})
    pq.write_table(table, tmp_path / "t.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    assert get_table_values(read_table(tmp_path / "t.parquet").table) == {"end": [end.date()]}
    nested_type = pa.struct([("ends", pa.list_(pa.timestamp("ms")))])
    pq.write_table(
        pa.table({"span": pa.array([{"ends": [3 * 10**14]}], nested_type)}), tmp_path / "t.parquet"
    )
    assert "11476-08-15" in get_table_values(read_table(tmp_path / "t.parquet").table)["span"][0]
