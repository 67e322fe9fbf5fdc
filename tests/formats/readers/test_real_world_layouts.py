"""Layout detection leaves regular tables unchanged and recognizes irregular ones."""

import random

import pytest

from tests.support.table_files import get_table_values, parse_values, write_and_read
from workbench.base.errors import WorkbenchError
from workbench.table.column import ColumnSchema, ColumnType, Role
from workbench.table.parsing import column_batching
from workbench.table.parsing.categories import make_category_matcher
from workbench.table.source import AmbiguousImportError
from workbench.table.type_conversion import format_values


def format_table(header, row, below=""):
    return "".join(f"{line}\n" for line in [header, *map(row, range(40))]) + below


def make_shop_row(n):
    return f"{'NSEW'[n % 4]},{n + 10},{('no', 'yes')[n % 3 == 0]}"


@pytest.mark.parametrize(
    "data",
    [
        format_table("brand,sales,left", lambda n: f"{('BP', 'Eni')[n % 2]},{n},{n % 3 % 2}", "Total,33,1\n"),
        format_table("cover,age,claim", lambda n: f"{('Total', 'Part')[n % 2]},{n},no", "Total,33,\n"),
        format_table("region,amount,ok", make_shop_row, "\nN,unknown?,yes\n"),
    ],
)
def test_a_last_row_of_data_stays(tmp_path, data):
    assert write_and_read(tmp_path, data).n_rows == 41


@pytest.mark.parametrize(
    "below", ["Total,1180,All\n", "Итого,1180,\n", "\nok,count,share\nyes,14,0.35\nno,26,0.65\n"]
)
def test_sums_and_tables_below_make_no_class(tmp_path, below):
    table = write_and_read(tmp_path, format_table("region,amount,ok", make_shop_row, below))
    assert (table.n_rows, table.columns[-1].schema.categories) == (40, ("no", "yes"))


@pytest.mark.parametrize("name", ["2020", "2024-01", "10%"])
def test_a_name_may_look_like_a_value(tmp_path, name):
    table = write_and_read(tmp_path, format_table(f"region,{name},ok", make_shop_row))
    assert ([column.name for column in table.columns], table.n_rows) == (["region", name, "ok"], 40)


def test_a_title_as_wide_as_a_table_of_words(tmp_path):
    data = format_table("Survey, spring\n\ncolour,ok", lambda n: f"{'rgb'[n % 3]},{'yn'[n % 2]}")
    assert list(get_table_values(write_and_read(tmp_path, data))) == ["colour", "ok"]


def test_units_above_a_single_numeric_column(tmp_path):
    assert (
        write_and_read(tmp_path, format_table("region,amount,ok\ncompass,EUR,yes/no", make_shop_row)).n_rows
        == 40
    )


def test_unquoted_separators_in_most_rows_are_refused(tmp_path):
    data = format_table("name,amount,ok", lambda n: f"{'Doe, J' if n % 4 else 'Roe'},{n},yes")
    with pytest.raises(WorkbenchError, match="Row 3 has 4 cells"):
        write_and_read(tmp_path, data)


def test_spaces_within_cells_do_not_separate(tmp_path):
    table = write_and_read(
        tmp_path, format_table("net amount;ok", lambda n: f"1 {n + 100},50 €;{'yn'[n % 2]}")
    )
    assert get_table_values(table)["net amount"][0] == 1100.5


@pytest.mark.parametrize(
    ("name", "role"),
    [("dose", Role.INPUT), ("index", Role.IGNORED), ("customerid", Role.IGNORED), ("", Role.IGNORED)],
)
def test_a_column_that_counts_up(tmp_path, name, role):
    table = write_and_read(
        tmp_path, format_table(f"{name},region,amount,ok", lambda n: f"{n},{make_shop_row(n)}")
    )
    assert table.columns[0].role is role


@pytest.mark.parametrize("name", ["price index", "paid"])
def test_a_measurement_with_no_value_twice_is_an_input(tmp_path, name):
    table = write_and_read(tmp_path, format_table(f"{name},ok", lambda n: f"{n * 7 % 41},{'yn'[n % 2]}"))
    assert table.columns[0].role is Role.INPUT


def test_a_databases_zero_date_is_missing():
    assert parse_values(["2024-01-31", "0000-00-00", "0000-00-00", "2024-02-01"])[0][1:3] == [None, None]


def test_codes_match_in_another_case_unless_case_tells_them_apart():
    assert list(map(make_category_matcher(["a", "b", "ny"]), ["A", "NY"])) == ["a", "ny"]
    assert list(map(make_category_matcher(["AA", "Aa", "b"]), ["aa", "B"])) == ["aa", "B"]


def test_a_wide_table_reads_as_its_columns_do_alone(tmp_path, monkeypatch):
    chance = random.Random(0)
    pools = [["0.5", "-12.25", "", "3"], ["1", "2", "NA"], ["AB", "BB", "?"], ["x", "y y"], ["007", "12"]]
    pools += [["yes", "Yes", "no"], ["$5", "$7"], [""], ["2024-01-31"]]
    drawn = [pools[index % 4] for index in range(60)] + [pool for pool in pools for _ in range(2)]
    rows = [[f"c{index}" for index in range(len(drawn))], *([*map(chance.choice, drawn)] for _ in range(30))]
    data = "".join(",".join(row) + "\n" for row in rows)
    alone = write_and_read(tmp_path, data)
    monkeypatch.setattr(column_batching, "_MIN_COLUMNS", 1)
    monkeypatch.setattr(column_batching, "_BATCH_SIZE", 5)
    stacked = write_and_read(tmp_path, data)
    assert get_table_values(stacked) == get_table_values(alone) and stacked.notes != alone.notes
    assert [column.schema for column in stacked.columns] == [column.schema for column in alone.columns]
    assert stacked.columns[3].schema == ColumnSchema("c3", ColumnType.NOMINAL, ("x", "y y"))


@pytest.mark.parametrize(
    "rows",
    [
        ["n,y,left", "y,n,right", "y,n,right", "n,y,right"],
        ["Ann,red,yes", "Bob,red,no", "Cy,green,no"],
        ["A11,A34,good", "A12,A32,bad", "A14,A32,bad"],
        ["more,unacc", "4,acc", "4,unacc", "2,acc", "more,acc", "4,acc", "2,acc", "4,acc"],
        ["tall,,,oak", "tall,red,dry,elm", "low,red,wet,oak", "low,blue,dry,elm"],
    ],
)
def test_a_small_table_of_words_keeps_its_first_row(tmp_path, rows):
    assert write_and_read(tmp_path, "\n".join(rows) + "\n").n_rows == len(rows)


def test_a_first_row_that_may_be_either_is_a_question_or_a_note(tmp_path):
    data = "no,low,back\n" + "no,up,gone\n" * 3 + "no,right,gone\n"
    with pytest.raises(AmbiguousImportError, match="Row 1 may hold the column names") as question:
        write_and_read(tmp_path, data)
    assert question.value.option == "header_row"
    assert write_and_read(tmp_path, data, header_row=0).n_rows == 5
    assert "could be a row of data" in write_and_read(tmp_path, "Ann,Rome\nBob,Oslo\nCy,Bonn\n").notes[0]


@pytest.mark.parametrize(
    ("data", "names", "first"),
    [
        ("x y ok\n5,1 3,5 a\n4,9 3,0 b\n4,7 3,2 a\n", ["x", "y", "ok"], 5.1),
        ("5,1 3,5 a\n4,9 3,0 b\n4,7 3,2 a\n", ["column 1", "column 2", "column 3"], 5.1),
        ("1,5\n2,5\n3,25\n", ["column 1", "column 2"], 1),
        ("fine, really\ta\nlong, dull\tb\nshort, fine\ta\n", ["column 1", "column 2"], "fine, really"),
        ("Ann Lee,a\nBo Diaz,b\nCy Roe,a\n", ["column 1", "column 2"], "Ann Lee"),
    ],
)
def test_commas_and_spaces_within_cells(tmp_path, data, names, first):
    found = get_table_values(write_and_read(tmp_path, data))
    assert (list(found), found[names[0]][0]) == (names, first)


ORANGE_ROWS = "no\t1\t3.5\tAnn\tlow\nyes\t2\t?\tBob\tvery high\nno\t1\t4\tCy\tlow\n"


@pytest.mark.parametrize(
    "header",
    [
        "ok\tzone\tsize\twho\trisk\ndiscrete\tdiscrete\tcontinuous\tstring\tdiscrete\nclass\t\t\tmeta\t\n",
        "ok\tzone\tsize\twho\trisk\nno yes\td\tc\ts\tlow very\\ high\nc\n",
        "cD#ok\tD#zone\tC#size\tmS#who\trisk\n",
    ],
)
def test_the_header_of_orange_gives_types_and_roles(tmp_path, header):
    table = write_and_read(tmp_path, header + ORANGE_ROWS, "t.tab")
    assert get_table_values(table) == {
        "ok": ["no", "yes", "no"],
        "zone": ["1", "2", "1"],
        "size": [3.5, None, 4],
        "who": ["Ann", "Bob", "Cy"],
        "risk": ["low", "very high", "low"],
    }
    assert [column.role for column in table.columns] == ["target", "input", "input", "ignored", "input"]


@pytest.mark.parametrize(
    "data", ["C#level,b\nc,d\nc,m\nd,c\n", "a,b\nNew York,San Jose\n\nRome,Oslo\nRome,Bonn\n"]
)
def test_rows_that_resemble_the_header_of_orange_are_data(tmp_path, data):
    assert write_and_read(tmp_path, data).n_rows == 3


def test_times_of_day_are_ordered_and_shown_without_a_day(tmp_path):
    table = write_and_read(tmp_path, "at,ok\n9:05,a\n13:30:15,b\n,a\n12:10 AM,b\n1:00 p.m.,a\n")
    times = table.columns[0].values
    assert format_values(times[[0, 1, 3, 4]], ColumnType.DATE) == [
        "09:05:00",
        "13:30:15",
        "00:10:00",
        "13:00:00",
    ]
    assert times[4] - times[0] == 235 * 60


@pytest.mark.parametrize("texts", [["12:30", "45:10", "8:15"], ["06:00", "14:00", "06:00", "14:00"]])
def test_lengths_and_recurring_slots_are_no_times(texts):
    assert parse_values(texts)[0] == texts


def test_a_time_among_dates_is_a_stray():
    values, notes = parse_values(["2024-01-31", "2024-02-01", "12:30", "2024-02-03"])
    assert values[2] is None and '"12:30" in row 4' in notes
