import csv
import math
import zipfile
from datetime import date, datetime, time
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
import xlsxwriter
from scipy.io import arff

from tests.support.table_files import (
    EXPECTED,
    NAMES,
    ROWS,
    format_text,
    get_table_values,
    get_values,
    read_sheet_rows,
    write_and_read,
)
from workbench.base.assets import get_asset_directory
from workbench.base.errors import WorkbenchError
from workbench.formats.readers import read_table
from workbench.formats.samples import SAMPLES, load_sample, read_sample_source
from workbench.formats.writers import write_batches, write_records, write_table
from workbench.table.column import Role
from workbench.table.source import AmbiguousImportError, ImportOptions

TWO_ROWS = {"day": [date(2024, 1, 31), date(2024, 2, 1)], "size": [1.5, 2], "class": ["yes", "no"]}


def test_a_table_at_b3_behind_a_cover_and_a_hidden_sheet(tmp_path):
    path = tmp_path / "book.xls"
    with xlsxwriter.Workbook(path, {"default_date_format": "d/m/yy"}) as book:
        cover, hidden, data = map(book.add_worksheet, ("Cover", "Lists", "Data"))
        cover.write_column(0, 0, ["Quarterly report", "Made by", "Version"])
        cover.write_column(1, 1, ["us", 2])
        for row in range(50):
            hidden.write_row(row, 0, range(9))
        hidden.hide()
        data.write(0, 1, "Customers")
        for row, values in enumerate([NAMES, *ROWS, ["Total", 214, 1251789.23]], 2):
            data.write_row(row, 1, values)
    source = read_table(path)
    assert get_table_values(source.table) == EXPECTED
    assert (source.detected_options.sheet, source.detected_options.header_row) == ("Data", 3)
    assert 'Row 10 is left out, as it is a totals row ("Total").' in source.table.notes
    assert read_table(path, ImportOptions(sheet="Lists", header_row=0)).table.n_rows == 50
    with pytest.raises(AmbiguousImportError, match='only "Cover", "Lists", "Data"'):
        read_table(path, ImportOptions(sheet="Other"))


def test_merged_cells_and_numbers_among_text(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 1, ["region", "x", "code", "ok"])
        sheet.merge_range(1, 1, 2, 1, "North")
        sheet.write(3, 1, "South")
        for index, values in enumerate(([1.234, "2,5", "n/a"], ["007", 12, 13], [True, False, True]), 2):
            sheet.write_column(1, index, values)
    assert get_table_values(read_table(tmp_path / "book.xlsx").table) == {
        "region": ["North", "North", "South"],
        "x": [1.234, 2.5, None],
        "code": ["007", "12", "13"],
        "ok": ["TRUE", "FALSE", "TRUE"],
    }


def test_xls():
    assert get_table_values(read_table(Path(__file__).with_name("two-rows.xls")).table) == TWO_ROWS


def test_ods(tmp_path):
    def make_cell(value):
        if isinstance(value, str):
            return f'<table:table-cell office:value-type="string"><text:p>{value}</text:p></table:table-cell>'
        kind, key = ("date", "date-value") if isinstance(value, date) else ("float", "value")
        return f'<table:table-cell office:value-type="{kind}" office:{key}="{value}"/>'

    rows = [TWO_ROWS, *zip(*TWO_ROWS.values(), strict=True)]
    body = "".join(f"<table:table-row>{''.join(map(make_cell, row))}</table:table-row>" for row in rows)
    with zipfile.ZipFile(tmp_path / "book.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr(
            "content.xml", f'<office:body><table:table table:name="S">{body}</table:table></office:body>'
        )
    assert get_table_values(read_table(tmp_path / "book.ods").table) == TWO_ROWS


def test_parquet_keeps_types_and_order_and_puts_the_index_first(tmp_path):
    frame = pd.DataFrame(
        {
            "size": pd.Categorical(["big", None], ["small", "big"], ordered=True),
            "x": pd.array([0.1, None], "float32"),
            "at": pd.to_datetime(["2024-01-31 10:00+01:00", None]),
            "ok": [True, False],
        },
        index=pd.Index(["007", "008"], name="who"),
    )
    frame.to_parquet(tmp_path / "t.parquet")
    table = read_table(tmp_path / "t.parquet").table
    assert list(get_table_values(table).items()) == [
        ("who", ["007", "008"]),
        ("size", ["big", None]),
        ("x", [0.1, None]),
        ("at", [datetime(2024, 1, 31, 9), None]),
        ("ok", ["true", "false"]),
    ]
    assert (table.columns[1].schema.categories, table.columns[1].schema.ordered) == (("small", "big"), True)


ARFF = r"""% A comment
@RELATION 'a b'
@attribute 'the size' INTEGER
@attribute date { 'x, y', 1 ,"it's"} % another
@attribute when date "dd.MM.yyyy 'at' HH:mm"
@attribute note string
@data
1.7, 'x, y', '01.02.2024 at 09:30', 'it\'s 5%'
?,1,?,NA % and a third
{1 "it's", 3 007}, {2.5}
{0 4}
"""


def test_arff_with_quotes_dates_sparse_rows_and_weights(tmp_path):
    table = write_and_read(tmp_path, ARFF, "t.arff")
    assert get_table_values(table) == {
        "the size": [1.7, None, 0, 4],
        "date": ["x, y", "1", "it's", "x, y"],
        "when": [datetime(2024, 2, 1, 9, 30), None, date(1970, 1, 1), date(1970, 1, 1)],
        "note": ["it's 5%", "NA", "007", None],
        "row weight": [1, 1, 2.5, 1],
    }
    assert [column.role for column in table.columns[-2:]] == [Role.TARGET, Role.WEIGHT]
    with pytest.raises(WorkbenchError, match="Line 12 has 2 cells"):
        write_and_read(tmp_path, ARFF + "1,1", "t.arff")
    assert 'not declared, from row 12 on: "z"' in " ".join(
        write_and_read(tmp_path, ARFF + "1,z,?,a", "t.arff").notes
    )


@pytest.mark.parametrize("key", ["credit-g", "vote", "iris"])
def test_arff_samples_agree_with_scipy(key):
    rows, _ = arff.loadarff(get_asset_directory("data") / f"{key}.arff")
    for column, name in zip(read_sample_source(key).table.columns, rows.dtype.names, strict=True):
        peer_result = [cell.decode().strip("'") if isinstance(cell, bytes) else cell for cell in rows[name]]
        assert get_values(column) == [None if cell == "?" else cell for cell in peer_result]


def test_c45_names_data_and_test(tmp_path):
    names = "| Golf\nPlay, Don't\n Play. | classes\n\n"
    names += "id: ignore.\nwind speed: continuous\nsky: [ordered] sun,\n a\\,b.\n"
    (tmp_path / "golf.names").write_text(names)
    table = write_and_read(tmp_path, "|first\n7, 1.5, sun, Play.|1\n8, ?, a\\,b, Don't Play\n", "golf.test")
    assert get_table_values(table) == {
        "id": ["7", "8"],
        "wind speed": [1.5, None],
        "sky": ["sun", "a,b"],
        "class": ["Play", "Don't Play"],
    }
    assert (table.columns[0].role, table.columns[2].schema.ordered) == (Role.IGNORED, True)
    (tmp_path / "golf.data").write_text("9,2,sun,Play\n")
    assert read_table(tmp_path / "golf.names").table.n_rows == 1


def test_a_names_file_of_prose_is_passed_over(tmp_path):
    (tmp_path / "t.names").write_text("1. Title: Some plants\n\n2. Sources:\n   (a) Creator: unknown\n")
    assert get_table_values(write_and_read(tmp_path, format_text(), "t.data")) == EXPECTED


def test_samples():
    sizes = {sample.key: read_sample_source(sample.key).table.n_rows for sample in SAMPLES}
    assert list(sizes.values()) == [14, 1000, 1000, 435, 150, 683, 3772, 1030]
    assert load_sample("credit-g").config.cost_matrix.reindex_classes(["good", "bad"]).tolist() == [
        [0, 1],
        [5, 0],
    ]


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".parquet"])
def test_a_written_table_reads_back(tmp_path, suffix):
    write_table(tmp_path / f"out{suffix}", write_and_read(tmp_path, format_text()))
    assert get_table_values(read_table(tmp_path / f"out{suffix}").table) == EXPECTED


def test_no_text_is_written_as_a_formula(tmp_path):
    risky, harmless = (
        ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =x", "\tx"],
        ["-5", "+1.5e3", "-1.234,5", "-", 'a"=b'],
    )
    records = [{"=name": cell, "n": 1} for cell in risky + harmless]
    write_records(tmp_path / "out.csv", records)
    written = [row[0] for row in csv.reader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())]
    assert written == ["'" + cell for cell in ["=name", *risky]] + harmless
    write_records(tmp_path / "out.xlsx", records)
    with zipfile.ZipFile(tmp_path / "out.xlsx") as book:
        assert b"<f>" not in book.read("xl/worksheets/sheet1.xml")
    assert read_sheet_rows(tmp_path / "out.xlsx")[1] == ["=1+1", 1]


def test_a_worksheet_holds_each_cell_as_it_was(tmp_path):
    moment = datetime(2024, 1, 31, 9, 30, 5, 250_000)
    columns = [
        pa.array(["007", "12.5", "1234567890123456", None]),
        pa.array([moment, None, datetime(1850, 1, 2), moment], pa.timestamp("ms")),
        pa.array([math.inf, math.nan, 0.1, None]),
        pa.array([True, False, None, True]),
        pa.array([time(9, 30), None, None, None]),
    ]
    write_batches(tmp_path / "out.xlsx", ["a", "a", "", "", "at"], [columns])
    write_batches(tmp_path / "none.xlsx", ["a", "b"], [[values[:0] for values in columns[:2]]])
    assert read_sheet_rows(tmp_path / "out.xlsx") == [
        ["a", "a", "", "", "at"],
        ["007", moment, "inf", True, "09:30:00"],
        [12.5, "", "", False, ""],
        ["1234567890123456", "1850-01-02", 0.1, "", ""],
        ["", moment, "", True, ""],
    ]
    assert read_sheet_rows(tmp_path / "none.xlsx") == [["a", "b"]]
