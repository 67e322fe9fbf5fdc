"""Headers of several rows, and headers of years."""

import pytest
import xlsxwriter

from tests.support.table_files import get_table_values, write_and_read
from workbench.formats.readers import read_table
from workbench.formats.readers.column_mapping import read_table_like

ROW_COUNT = 30


def format_csv(header, make_row):
    return "\n".join([header, *map(make_row, range(ROW_COUNT))]) + "\n"


def make_answers(n):
    return f"{9100 + 7 * n},{('Yes', 'No')[n % 2]},{'Bus' * (n % 3 > 0)},{'Tram' * (n % 4 == 0)},{n % 5 + 1}"


def make_sales(n):
    return f"Shop {chr(65 + n % 26)}{n},{n * 13 % 97},{n * 17 % 89},{n * 5 % 31}.5,{n * 3 % 37}.25"


IMPORT_IDS = ",".join(f'"{{""ImportId"":""QID{n}""}}"' for n in range(5))
SALES_NAMES = ["Shop", "Sales - 2019", "Sales - 2020", "Cost - 2019", "Cost - 2020"]


@pytest.mark.parametrize(
    ("header", "make_row", "expected_names"),
    [
        (
            "Respondent ID,Commute?,Which?,,Rating\n,Response,Bus,Tram,Open-Ended Response",
            make_answers,
            ["Respondent ID", "Commute?", "Which? - Bus", "Which? - Tram", "Rating"],
        ),
        (
            "Survey of 2024\n\nRespondent ID,Commute?,Which?,,Rating\n,Response,1,2,Response",
            make_answers,
            ["Respondent ID", "Commute?", "Which? - 1", "Which? - 2", "Rating"],
        ),
        (
            f"id,Q1,Q2_1,Q2_2,Q3\nNumber,Commute?,Which? Bus,Which? Tram,Rating\n{IMPORT_IDS}",
            make_answers,
            ["id", "Q1", "Q2_1", "Q2_2", "Q3"],
        ),
        (
            "ResponseId,Q1,Q2_1,Q2_2,Q3\nResponse ID,Commute?,Bus,Tram,Rating",
            make_answers,
            ["ResponseId", "Q1", "Q2_1", "Q2_2", "Q3"],
        ),
        (
            "V1,Q1,Q2_1,Q2_2,Q3\nResponseID,Commute?,Bus,Tram,Rating",
            make_answers,
            ["ResponseID", "Q1", "Q2_1", "Q2_2", "Q3"],
        ),
        (
            "Q1,Q2\nWhere do you live?,Do you like tea?",
            lambda n: f"{('Town', 'City')[n % 2]},{('Yes', 'No')[n % 3 == 0]}",
            ["Q1", "Q2"],
        ),
        ("Cycle?,Age\nResponse,", lambda n: f"{('Yes', 'No')[n % 2]},{20 + n}", ["Cycle?", "Age"]),
        ("Shop,Sales,,Cost,\n,2019,2020,2019,2020", make_sales, SALES_NAMES),
        (",Sales,,Cost,\nShop,2019,2020,2019,2020", make_sales, SALES_NAMES),
        ("Shop,Sales,Sales,Cost,Cost\n,2019,2020,2019,2020", make_sales, SALES_NAMES),
        (
            "Annual report\n,2019,,2020,\nShop,in,out,in,out",
            make_sales,
            ["Shop", "2019 - in", "2019 - out", "2020 - in", "2020 - out"],
        ),
        (
            "Shop,Staff,Sales,,Margin\n,,in,out,",
            make_sales,
            ["Shop", "Staff", "Sales - in", "Sales - out", "Margin"],
        ),
        (
            "Shop,Sales,,,\n,North,,South,\n,in,out,in,out",
            make_sales,
            ["Shop", *(f"Sales - {area} - {way}" for area in ("North", "South") for way in ("in", "out"))],
        ),
    ],
)
def test_header_rows_are_combined(tmp_path, header, make_row, expected_names):
    table = write_and_read(tmp_path, format_csv(header, make_row))
    assert ([column.name for column in table.columns], table.n_rows) == (expected_names, ROW_COUNT)
    path = tmp_path / "table.csv"
    assert get_table_values(read_table_like(path, read_table(path)).table) == get_table_values(table)


def test_merged_header_cells_are_combined(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        for cells, name in (("A1:A2", "Shop"), ("B1:C1", "Sales"), ("D1:E1", "Cost")):
            sheet.merge_range(cells, name)
        sheet.write_row("B2", [2019, 2020, 2019, 2020])
        for n in range(ROW_COUNT):
            label, *numbers = make_sales(n).split(",")
            sheet.write_row(n + 2, 0, [label, *map(float, numbers)])
    table = read_table(tmp_path / "t.xlsx").table
    assert ([column.name for column in table.columns], table.n_rows) == (SALES_NAMES, ROW_COUNT)


@pytest.mark.parametrize(
    "data",
    [
        format_csv("id,outcome,dose", lambda n: f"{n or ''},{('Response', 'None')[n % 2]},{n % 4}"),
        format_csv("shop,a,,b,b", make_sales),
        format_csv("who,x,x", lambda n: f"p{n},{('NA', 3, 4)[n % 3]},{('?', 5)[n % 2]}"),
        format_csv(
            "who,colour,,size", lambda n: f"p{n},{'rgb'[n % 3]},{'uv'[n % 2]},{'SL'[n % 2] * (n > 0)}"
        ),
    ],
)
def test_first_data_row_is_not_taken_for_names(tmp_path, data):
    assert write_and_read(tmp_path, data).n_rows == ROW_COUNT


@pytest.mark.parametrize(
    ("header", "make_row"),
    [
        ("ward,2024", lambda n: f"W{chr(97 + n % 26)}{n},{n * 1.5 - 7}"),
        ("ward,2024", lambda n: f"W{chr(97 + n % 26)}{n},{n * 3}"),
        ("ward,2024", lambda n: f"W{chr(97 + n % 26)}{n},{100 + n * 3001}"),
        ("ward,2024", lambda n: f"W{chr(97 + n % 26)}{n},{'about ' * (n == 0)}{n * 1.5}"),
        ("country,2024", lambda n: f"C{chr(97 + n % 26)}{n},{500 + n * 301}"),
        ("Shop,2023,2022,2021,2020", make_sales),
        ("Shop,2019-20,2020-21,2021-22,2022-23", make_sales),
        ("Shop,2010-2014,2015-2019,2020/21,2022", make_sales),
        ("Shop,2024-01,2024-02,2024-03,2024-04", make_sales),
    ],
)
def test_years_are_column_names(tmp_path, header, make_row):
    table = write_and_read(tmp_path, format_csv(header, make_row))
    assert ([column.name for column in table.columns], table.n_rows) == (header.split(","), ROW_COUNT)


@pytest.mark.parametrize("first_number", [1990, 500])
def test_year_like_value_in_first_row_is_data(tmp_path, first_number):
    step = 1 if first_number == 1990 else 151
    data = format_csv("Ann,2001", lambda n: f"B{chr(97 + n % 26)}{n},{first_number + n * step}")
    assert write_and_read(tmp_path, data).n_rows == ROW_COUNT + 1
