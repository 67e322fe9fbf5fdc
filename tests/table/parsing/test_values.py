import math
import random
from datetime import date, datetime, timedelta

import numpy as np
import pytest

from tests.support.table_files import get_table_values, get_values, parse_values
from workbench.base.errors import WorkbenchError
from workbench.formats.readers import read_pasted_text
from workbench.table.column import Column, ColumnSchema, ColumnType
from workbench.table.source import AmbiguousImportError
from workbench.table.type_conversion import convert_column_type

DAY = date(2024, 1, 31)


@pytest.mark.parametrize(
    ("texts", "numbers"),
    [
        (["1e-12", "1E300", "-inf", "+.5", "3."], [1e-12, 1e300, -math.inf, 0.5, 3]),
        (["1,234.5", "1,000", "12,34,567"], [1234.5, 1000, 1234567]),
        (["1.234,5", "1.000", "1 234,5", "1\u00a0000"], [1234.5, 1000, 1234.5, 1000]),
        (["0,125", "1,250"], [0.125, 1.25]),
        (["1'234.50", "(12)", "7-", "−3", "１２"], [1234.5, -12, -7, -3, 12]),
        (["$1,200", "-$5", "$(7)", "$ -"], [1200, -5, -7, 0]),
        (["12,50 €", "3 €"], [12.5, 3]),
        (["12%", "7.5 %"], [0.12, 0.075]),
        (["1.5 kg", "20 kg"], [1.5, 20]),
        (["1", "NA", "null", "#N/A", "?", "-", "2"], [1, None, None, None, None, None, 2]),
        (["1", "2", "10000000000000000"], [1, 2, 1e16]),
    ],
)
def test_numbers(texts, numbers):
    assert parse_values(texts)[0] == numbers


@pytest.mark.parametrize("marks", [",.", ".,", " ,", "'."])
def test_random_amounts_read_back_exactly(marks):
    chance = random.Random(1)
    numbers = [
        round(chance.uniform(-1, 1) * 10 ** chance.randrange(9), chance.randrange(5)) for _ in range(3000)
    ]
    assert parse_values([f"{n:,.4f}".translate(str.maketrans(",.", marks)) for n in numbers])[0] == numbers


@pytest.mark.parametrize(
    "texts",
    [
        ["007", "12", "350"],
        ["12345678901234567", "12345678901234568"],
        ["NA", "None", "EU"],
        ["AA", "Aa", "aa"],
        ["a", "A", "b", "B"],
        ["1.2.3", "1.10.2"],
        ["1-2", "10-14"],
        ["2", "3", "4", "5more"] * 5,
        ["1 star", "2 star"],
        [*map(str, range(100, 200)), "V1", "V2", "V57", "E885", "E9"],
        [*map(str, range(1, 4000)), "0042"],
    ],
)
def test_text_stays_as_it_is(texts):
    assert parse_values(texts)[0] == texts


def test_spellings_of_a_word_are_one_category_with_a_note():
    found, notes = parse_values(["Yes", "Yes", "yes", "YES ", "no", "no", "No", "no."])
    assert found == ["Yes"] * 4 + ["no"] * 4
    assert "spellings of one word" in notes


@pytest.mark.parametrize("numbers", [range(5000), [0, 1] * 6])
def test_a_stray_word_is_named_and_is_no_category(numbers):
    texts = [*map(str, numbers)]
    texts[-2] = "oops"
    found, notes = parse_values(texts)
    assert found == [*numbers[:-2], None, numbers[-1]]
    assert f'"oops" in row {len(texts):,}' in notes


def test_a_column_that_words_turn_into_categories_says_so():
    assert '"5more" in row 3' in parse_values(["2", "5more", "3", "4"] * 5)[1]


def test_another_unit_is_not_read_as_the_same():
    found, notes = parse_values(["$1.50", "$2.50", "$4", "€3"])
    assert found == [1.5, 2.5, 4, None]
    assert '"€3" in row 5' in notes


def test_a_marker_matches_however_the_number_is_written():
    assert parse_values(["-999", "-999.0", "1.5"], missing=("-999",))[0] == [None, None, 1.5]


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        *[(text, DAY) for text in ("2024-01-31", "2024/1/31", "31/01/2024", "1/31/24", "31.01.2024")],
        *[(text, DAY) for text in ("31-Jan-24", "Jan 31, 2024", "Wed, 31st January 2024", "2024年1月31日")],
        ("3. März 2024", date(2024, 3, 3)),
        ("01.02.2024", date(2024, 2, 1)),
        ("2024-03", date(2024, 3, 1)),
        ("1/31/2024 12:05 AM", datetime(2024, 1, 31, 0, 5)),
        ("2024-01-31 21:30:15.25", datetime(2024, 1, 31, 21, 30, 15, 250_000)),
        ("2024-01-31T09:30:00+05:30", datetime(2024, 1, 31, 4, 0)),
    ],
)
def test_dates(text, moment):
    assert parse_values([text, text, ""])[0] == [moment, moment, None]


@pytest.mark.parametrize("spelling", ["%d/%m/%Y %H:%M:%S", "%m-%d-%Y %I:%M:%S %p", "%d %B %Y %H:%M:%S"])
def test_random_moments_agree_with_the_standard_library(spelling):
    chance = random.Random(2)
    moments = [datetime(1850, 1, 1, 0, 0, 1) + timedelta(minutes=chance.randrange(10**8)) for _ in range(500)]
    assert parse_values([moment.strftime(spelling) for moment in moments])[0] == moments


def test_a_day_that_the_calendar_lacks_is_named():
    found, notes = parse_values(["2024-01-31", "2023-02-29", "2024-01-31"])
    assert found == [DAY, None, DAY]
    assert '"2023-02-29" in row 3' in notes


@pytest.mark.parametrize(
    ("texts", "option", "answers"),
    [
        (["1,234", "12"], "decimal_mark", {",": 1.234, ".": 1234}),
        (["1.234", "1,5", "2.5"], "decimal_mark", {".": 1.234, ",": 1234}),
        (["01/02/2024"], "date_order", {"day-first": date(2024, 2, 1), "month-first": date(2024, 1, 2)}),
        (["13/02/2024", "02/13/2024", "01/02/2024"], "date_order", {"day-first": date(2024, 2, 13)}),
        (["03/02/01"], "date_order", {"year-first": date(2003, 2, 1)}),
    ],
)
def test_ambiguous_cells_raise_a_question_that_an_option_settles(texts, option, answers):
    with pytest.raises(AmbiguousImportError, match="in row 2") as question:
        parse_values(texts)
    assert question.value.option == option
    for answer, first in answers.items():
        assert parse_values(texts, **{option: answer})[0][0] == first


def test_an_ambiguous_column_follows_the_others():
    table = read_pasted_text("a\tb\tc\td\n1.234\t2,5\t01/02/2024\t25/02/2024\n").table
    assert get_table_values(table) == {
        "a": [1234],
        "b": [2.5],
        "c": [date(2024, 2, 1)],
        "d": [date(2024, 2, 25)],
    }


def test_retyping():
    codes = Column(ColumnSchema("x", ColumnType.NOMINAL, ("007", "many", "1.5")), np.array([0, 1, -1, 2]))
    assert get_values(convert_column_type(codes, ColumnType.NUMERIC)) == [7, None, None, 1.5]
    with pytest.raises(WorkbenchError, match='No value of "x" is a date'):
        convert_column_type(codes, ColumnType.DATE)
    numbers = Column(
        ColumnSchema("x", ColumnType.NUMERIC), np.array([45322, np.nan, 20240131, 2024, 0.5e6 + 0.5])
    )
    assert convert_column_type(numbers, ColumnType.NOMINAL).schema.categories == (
        "2024",
        "45322",
        "500000.5",
        "20240131",
    )
    dates = convert_column_type(numbers, ColumnType.DATE)
    assert get_values(dates) == [DAY, None, DAY, date(2024, 1, 1), None]
    assert get_values(convert_column_type(dates, ColumnType.NOMINAL))[:2] == ["2024-01-31", None]
    assert get_values(convert_column_type(dates, ColumnType.NUMERIC))[0] == 45322
