"""Exports accept raw input: they normalize values as the reader does and apply the recipe."""

import numpy as np
import pandas as pd
import pytest

from tests.support.export_engines import run_python_export, run_sqlite_export
from tests.support.export_models import as_text, make_customer_frame, predict_class_names, train_experiment
from workbench.formats.experiment_file import load_experiment, save_experiment
from workbench.table.column import ColumnType, Role
from workbench.table.recipe.row_filter import FilterOperator, FilterRows, RowCondition
from workbench.table.recipe.steps import (
    DeclareMissing,
    Discretize,
    OrderValues,
    RenameColumn,
    RenameValues,
    SetColumnType,
    SetRole,
)

NUMBERS = ["-999", "1", "2", "3", "4.5", "7", None]
DAYS = ["1900-01-01", "2020-02-29", "2021-07-01", "2023-01-01", None]
EDGE_CASE_VALUES = [
    "it's",
    'say "hi"',
    "a\\b",
    "<b>&amp;",
    "%41",
    "晴れ",
    "'); --",
    "x]y",
    "two\nlines",
    "{0}",
    "other",
]


def train_with_class_per_value(directory, values, *steps, **options):
    """A tree that tells all that it can about one column, so that any misreading shows."""
    frame = pd.DataFrame({"x": values, "class": [f"class {index}" for index in range(len(values))]})
    return train_experiment(directory, pd.concat([frame] * 3), SetRole("x", Role.INPUT), *steps, **options)


def assert_engine_agrees(engine, directory, experiment, values):
    rows = pd.DataFrame({"x": values})
    expected = predict_class_names(directory, experiment, rows)
    assert len(set(expected)) > 1
    assert list(zip(values, engine(experiment, rows), strict=True)) == list(
        zip(values, expected, strict=True)
    )


def test_spellings(engine, tmp_path):
    known = [
        "first",
        "Yes",
        "no",
        "AA",
        "Aa",
        "A11",
        "New York",
        "Été",
        "Straße",
        "москва",
        "Don't",
        "007",
        "NA",
    ]
    known += ["Санкт-Петербург", "ΟΔΟΣ", None]
    typed = [
        "YES ",
        "\tyes",
        "yes.",
        "NO",
        "aa",
        "a11",
        "A11.",
        "new   york",
        "NEW\u00a0YORK",
        "ÉTÉ",
        "été",
        "7",
    ]
    typed += [
        "STRASSE",
        "straße",
        "Москва",
        "DON’T",
        "7.0",
        "na",
        "",
        "?",
        " ",
        "#N/A",
        "none",
        "САНКТ-ПЕТЕРБУРГ",
    ]
    experiment = train_with_class_per_value(tmp_path, known, missing_markers=("none",))
    assert_engine_agrees(
        engine, tmp_path, experiment, [*known, *typed, "οδος", "e\u0301te\u0301", "never seen"]
    )


def test_true_and_false_as_a_database_stores_them(engine, tmp_path):
    assert_engine_agrees(
        engine, tmp_path, train_with_class_per_value(tmp_path, [None, "TRUE", "FALSE"]), [True, False]
    )


@pytest.mark.parametrize("missing", ["own-value", "fractional"])
def test_names_stay_text(engine, tmp_path, missing):
    name = 'it\'s a "name"] <&> \\ --'
    rows = pd.DataFrame(
        {name: EDGE_CASE_VALUES * 3, "class": [f"{value}!" for value in EDGE_CASE_VALUES] * 3}
    )
    experiment = train_experiment(tmp_path, rows, missing=missing)
    rows.loc[len(rows)] = [None, "?"]
    assert engine(experiment, rows) == predict_class_names(tmp_path, experiment, rows)
    assert set(engine(experiment, rows)) == set(rows["class"][:-1])


RECIPES = {
    "rename and merge": (
        ["A11", "A12", "A13", "A14", "none", None],
        ["low", "LOW", "b", "A15"],
        RenameColumn("x", "select"),
        RenameValues("select", {"A11": "low", "A12": "b", "A13": "b"}),
        DeclareMissing("select", ("none",)),
        OrderValues("select", ("b", "low")),
    ),
    "swap": (["left", "right", "both"], ["LEFT"], RenameValues("x", {"left": "right", "right": "left"})),
    "missing number": (NUMBERS, ["-999.0", "-998", "NA"], DeclareMissing("x", ("-999",), (-999.0,))),
    "cut": (
        NUMBERS,
        ["2.0000001", "-1000", "1e9", "4"],
        DeclareMissing("x", ("-999",), (-999.0,)),
        Discretize("x", (1.0, 2.0, 4.0), ("a", "b", "c", "d")),
        RenameValues("x", {"a": "outer", "d": "outer"}),
    ),
    "numbers as categories": (
        NUMBERS,
        ["1.0", "5", "4.50"],
        SetColumnType("x", ColumnType.NOMINAL),
        RenameValues("x", {"1": "one", "2": "3"}),
        DeclareMissing("x", ("-999",)),
    ),
    "categories as numbers": (
        ["1", "2", "3", "many", "none", "5more", "lots", None],
        ["2.5", "MANY", "50", "word"],
        RenameValues("x", {"many": "9", "5more": "5", "2": "20"}),
        SetColumnType("x", ColumnType.NUMERIC),
    ),
    "codes cut": (
        ["001", "002", "010", None],
        ["003", "1", "200"],
        Discretize("x", (1.5, 5.0), ("a", "b", "c")),
    ),
    "dates cut": (
        DAYS,
        ["2021-07-01 00:00:01", "1999-01-01"],
        DeclareMissing("x", ("1900-01-01",), (-2208988800.0,)),
        Discretize("x", (1.6e9, 1625097600.0), ("old", "middle", "new")),
    ),
    "dates as categories": (DAYS, ["2022-01-01"], SetColumnType("x", ColumnType.NOMINAL)),
    "dates as numbers": (
        DAYS,
        ["2020-10-30", "2020-11-01", "2022-04-02"],
        SetColumnType("x", ColumnType.NUMERIC),
    ),
    "numbers as dates": (
        ["20200131", "20201231", "20210101", "0", "20230505"],
        ["20200716", "20200717", "44500", "2022", "99999999"],
        SetColumnType("x", ColumnType.DATE),
    ),
}


@pytest.mark.parametrize("name", RECIPES)
def test_recipes(engine, tmp_path, name):
    known, others, *steps = RECIPES[name]
    assert_engine_agrees(
        engine, tmp_path, train_with_class_per_value(tmp_path, known, *steps), known + others
    )


def test_a_marker_from_the_import_options(engine, tmp_path):
    experiment = train_with_class_per_value(tmp_path, ["1", "2", "-999"], missing_markers=("-999", "n.9"))
    assert_engine_agrees(engine, tmp_path, experiment, ["1", "2", "-999", "-999.0", "n.9", "-998"])


def test_a_copy_without_rows_exports_and_filters_drop_nothing(engine, tmp_path):
    steps = (
        Discretize("age", (30.0, 45.0), ("young", "middle", "old")),
        RenameValues("region", {"east": "south"}),
    )
    young = FilterRows((RowCondition("debt", FilterOperator.GREATER, ("1",), 1.0),))
    experiment = train_experiment(tmp_path, make_customer_frame(200, 0), *steps, young, min_leaf=5)
    save_experiment(experiment, tmp_path / "bare.workbench", with_rows=False)
    rows = make_customer_frame(80, 1)
    bare = load_experiment(tmp_path / "bare.workbench")
    assert engine(bare, as_text(rows)) == predict_class_names(tmp_path, experiment, rows)


def test_python_reads_numbers_and_dates_as_people_write_them(tmp_path):
    prices = train_with_class_per_value(tmp_path, ["-1.500,00 €", "0,50 €", "1.000,25 €", "12.000,00 €"])
    assert_engine_agrees(
        run_python_export, tmp_path, prices, ["(1.500,00 €)", "0,5", "1.000,25 €", "12.000", "1.000.000 €"]
    )
    days = train_with_class_per_value(tmp_path, ["13/01/2020", "02/03/2020", "01/12/2020"])
    assert_engine_agrees(
        run_python_export,
        tmp_path,
        days,
        ["13/01/2020", "2/3/20", "01/12/2020 9:30", "3 Mar 2020", "2020-12-01"],
    )


@pytest.mark.parametrize("engine", ["sqlite", "postgresql"], indirect=True)
@pytest.mark.parametrize(
    ("known", "others"),
    [
        (
            ["-1.500,00 €", "0,50 €", "3,00 €", "1.000,25 €", "12.000,00 €"],
            ["12.000", "1.000.000 €", "1,250"],
        ),
        (["$0.50", "$3.00", "$1,000.25", "$12,000.00"], ["12,000", "1.250", "-$3", "1 000.25", "?"]),
        (
            ["13/01/2020", "02/03/2020", "01/12/2020"],
            ["2/3/2020", "1.12.2020", "13/1/2020 09:30", "2020-12-01"],
        ),
        (["01/13/2020", "02/03/2020", "12/01/2020"], ["2/3/2020", "12/1/2020", "1/13/2020"]),
    ],
)
def test_sql_reads_numbers_and_dates_as_the_training_table_wrote_them(engine, tmp_path, known, others):
    assert_engine_agrees(engine, tmp_path, train_with_class_per_value(tmp_path, known), known + others)


@pytest.mark.parametrize("engine", ["sqlite", "postgresql"], indirect=True)
def test_a_typed_number_has_no_thousands_mark_and_a_foreign_spelling_gets_no_decision(engine, tmp_path):
    experiment = train_with_class_per_value(tmp_path, ["1,25", "1.250,00"])
    small, large = engine(experiment, pd.DataFrame({"x": ["1,25", "1.251"]}))
    assert engine(experiment, pd.DataFrame({"x": [1.251]})) == [small] != [large]
    assert engine(experiment, pd.DataFrame({"x": ["1,250.00"]})) == [None]


def test_a_cell_that_cannot_be_read_is_never_taken_for_missing(engine, tmp_path):
    experiment, rows = (
        train_with_class_per_value(tmp_path, DAYS),
        pd.DataFrame({"x": ["week 9 of 2020", "soon"]}),
    )
    if engine is run_python_export:
        with pytest.raises(ValueError, match="week 9"):
            engine(experiment, rows)
    else:
        assert engine(experiment, rows) == [None, "class 4"]


def test_infinite_cells(tmp_path):
    experiment = train_with_class_per_value(tmp_path, [-np.inf, 1.5, 2.5, np.inf, None])
    for engine in (run_python_export, run_sqlite_export):
        assert_engine_agrees(engine, tmp_path, experiment, [-np.inf, 1.5, np.inf])
        assert_engine_agrees(engine, tmp_path, experiment, ["-inf", "2.5", "Infinity"])


def test_times_of_day(engine, tmp_path):
    known = [f"{hour}:{minute}" for hour in (0, 7, 9, 13, 23) for minute in ("00", "20", "45")]
    experiment = train_with_class_per_value(tmp_path, [*known, None])
    assert experiment.source.table.get_column("x").schema.column_type is ColumnType.DATE
    assert_engine_agrees(
        engine, tmp_path, experiment, [*known, "07:10", "07:10:01", "23:59:59", "never", None]
    )


def test_columns_may_have_the_names_of_an_exports_own_figures(engine, tmp_path):
    rows = pd.DataFrame({"share0": [1, 2, 3, 4] * 3, "tree_least": [5, 6] * 6, "class": list("abba") * 3})
    experiment = train_experiment(tmp_path, rows, missing="fractional")
    rows.loc[len(rows)] = [None, 5, "?"]
    assert engine(experiment, rows) == predict_class_names(tmp_path, experiment, rows)


def test_null_token_of_the_training_file_is_missing(engine, tmp_path):
    frame = pd.DataFrame(
        {"n": ["NA", *"11111"], "x": ["NA", "NA", "red", "red", "red", "blue"], "class": [*"aabbbc"]}
    )
    experiment = train_experiment(tmp_path, frame, SetRole("n", Role.IGNORED), missing="own-value")
    values = ["NA", None, "red", "blue", "green"]
    assert predict_class_names(tmp_path, experiment, pd.DataFrame({"x": values}))[:3] == ["a", "a", "b"]
    assert_engine_agrees(engine, tmp_path, experiment, values)
