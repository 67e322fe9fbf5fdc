"""Conventions of cells: NA and NULL, suppression marks, postcodes, durations and dates."""

import datetime
import locale

import pytest

from tests.support.table_files import get_table_values, parse_values, write_and_read
from workbench.base.errors import WorkbenchError
from workbench.formats.readers import read_table
from workbench.formats.readers.column_mapping import read_table_like
from workbench.table.source import AmbiguousImportError, ImportOptions


def format_null_table(name, categories, token="NA", number_token=None, empty_rows=()):
    number_token = token if number_token is None else number_token
    lines = [
        f"{number_token if n % 6 == 0 else n * 1.5},"
        f"{token if n % 8 == 0 else categories[n % len(categories)]},"
        f"{'' if n in empty_rows else 'ab'[n % 2]}"
        for n in range(48)
    ]
    return "\n".join([f"x,{name},y", *lines]) + "\n"


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (format_null_table("colour", ["red", "blue"]), None),
        (format_null_table("colour", ["red", "blue"], "NULL"), None),
        (format_null_table("colour", ["red", "blue"], empty_rows=[5]), None),
        (format_null_table("country", ["France", "Peru"]), None),
        (format_null_table("region", ["North", "South", "East"]), None),
        (format_null_table("country", ["ZA", "BW", "AO"]), "NA"),
        (format_null_table("colour", ["red", "blue"], number_token=""), "NA"),
        (format_null_table("colour", ["red", "blue"], number_token="NULL"), "NA"),
        (format_null_table("colour", ["red", "blue"], empty_rows=range(1, 9)), "NA"),
    ],
)
def test_null_token_is_judged_for_the_whole_file(tmp_path, data, expected):
    table = write_and_read(tmp_path, data)
    assert list(get_table_values(table).values())[1][0] == expected
    assert any("as a value" in note for note in table.notes) == (expected is not None)
    (tmp_path / "new.csv").write_text("\n".join(data.splitlines()[:2]).replace("\nNA,", "\n1,") + "\n")
    new_table = read_table_like(tmp_path / "new.csv", read_table(tmp_path / "table.csv")).table
    assert list(get_table_values(new_table).values())[1] == [expected]


@pytest.mark.parametrize("mark", ["*", "**", "...", ":", "(D)", "[x]", "x", "NP", "Suppressed"])
@pytest.mark.parametrize("mark_count", [1, 40])
def test_suppression_marks_are_missing(mark, mark_count):
    numbers = [n + 0.5 for n in range(10)]
    assert parse_values([*numbers, *[mark] * mark_count], header_row=1)[0] == numbers + [None] * mark_count


@pytest.mark.parametrize(
    "texts",
    [
        ["*", "**", "***", "**"],
        [*map(str, range(15)), "15+", "15+"],
        ["aBcd", "AbCd", "abCD"] * 3,
        ["AaBb"] * 20 + ["AAbb", "aaBB"],
        ["2019-1", "2019-2", "2020-1"],
        [*map(str, range(15)), *"ABC" * 10],
        ["2008-09", "2009-10", "2010-11"],
        [f"{10 * n + 1}:{10 * n + 10}" for n in range(15)],
        [f"Jan-{day:02}" for day in range(1, 32)],
    ],
)
def test_lookalikes_stay_categories(texts):
    assert parse_values(texts, header_row=1)[0] == texts


def test_stray_capitals_do_not_stop_merging():
    texts = ["Northside"] * 12 + ["northside"] * 4 + ["NOrthside", "NorthSide", "nORTHSIDE"]
    assert set(parse_values(texts)[0]) == {"Northside"}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        *((name, "94605") for name in ("zip_code", "ZIP", "BillingPostalCode", "Post code", "PLZ", "zip5")),
        *((name, 94605) for name in ("zip_population", "stores per zip", "gzip")),
    ],
)
def test_postcodes_are_categories(tmp_path, name, expected):
    table = write_and_read(tmp_path, f"{name},y\n" + "94605,a\n15448,b\n" * 5)
    assert get_table_values(table)[name][0] == expected


def test_number_columns_overrides_detection(tmp_path):
    data = "balance,zip,y\n01341,94605,a\n00045,15448,b\n"
    values = get_table_values(write_and_read(tmp_path, data, number_columns=("balance", "zip")))
    assert (values["balance"], values["zip"]) == ([1341, 45], [94605, 15448])
    for name, message in (("y", '"y" has no number'), ("z", 'no column "z"')):
        with pytest.raises(AmbiguousImportError, match=message):
            write_and_read(tmp_path, data, number_columns=(name,))
    with pytest.raises(WorkbenchError, match="both as text and as numbers"):
        ImportOptions(text_columns=("zip",), number_columns=("zip",))


@pytest.mark.parametrize(
    "format_duration",
    [
        lambda s: f"{s // 3600}:{s // 60 % 60:02}:{s % 60:02}",
        lambda s: f"{s // 60}:{s % 60:02}",
        lambda s: str(datetime.timedelta(seconds=s)),
        lambda s: f"{s // 3600}h {s // 60 % 60}m {s % 60}s",
        lambda s: f"PT{s // 60}M{s % 60}S",
    ],
)
def test_durations_are_seconds(format_duration):
    seconds = [n * 9173 + 5 for n in range(20)]
    assert parse_values([*map(format_duration, seconds), ""])[0] == [*seconds, None]


@pytest.mark.parametrize(
    "date_format",
    [
        "%H:%M:%S %d %b %Y",
        "%I:%M:%S %p %m/%d/%Y",
        "%H:%M:%S, %Y-%m-%d",
        "%a %b %d %H:%M:%S UTC %Y",
        "%d%b%Y:%H:%M:%S",
    ],
)
def test_time_may_stand_anywhere(date_format):
    moments = [
        datetime.datetime(2021, 3, 1, 8) + n * datetime.timedelta(hours=29, seconds=1) for n in range(20)
    ]
    assert parse_values([moment.strftime(date_format) for moment in moments])[0] == moments


@pytest.mark.parametrize(
    "date_format", ["%YM%m", "%Y/%m", "%b-%y", "%Y %b", "%Y-%b", "%m-%Y", "%b%Y", "%d/%m/%Y", "%m/%d/%Y"]
)
@pytest.mark.parametrize("month_step", [1, 6])
def test_monthly_dates(date_format, month_step):
    dates = [datetime.date(2019 + n // 12, n % 12 + 1, 1) for n in range(0, 36, month_step)]
    assert parse_values([date.strftime(date_format) for date in dates])[0] == dates


def test_quarters_are_their_first_days():
    assert parse_values(["2019Q1", "2019-Q4", "Q2 2020"])[0] == [
        datetime.date(*fields, 1) for fields in ((2019, 1), (2019, 10), (2020, 4))
    ]


def test_first_days_of_one_year_are_ambiguous():
    with pytest.raises(AmbiguousImportError, match="day or the month first"):
        parse_values([f"01/{month:02}/2019" for month in range(1, 13)])


def test_constant_date_raises_no_question(tmp_path):
    table = write_and_read(tmp_path, "exported,x,y\n01/02/2024,1,a\n01/02/2024,2,b\n")
    assert table.columns[0].role == "ignored"


def test_system_code_page_with_few_characters(tmp_path, monkeypatch):
    monkeypatch.setattr(locale, "getencoding", lambda: "cp932")
    data = "age,sex,churn\n" + "72,女,1\n40,男,0\n" * 30
    assert get_table_values(write_and_read(tmp_path, data.encode("cp932")))["sex"][:2] == ["女", "男"]
