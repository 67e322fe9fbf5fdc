"""Parsing, type checks and evaluation of formulas, against hand-computed values and pandas."""

import math
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from workbench.base.errors import WorkbenchError
from workbench.table.column import ColumnType, Table
from workbench.table.formula import parse_formula
from workbench.table.formula.evaluation import evaluate_formula, evaluate_numbers
from workbench.table.formula.syntax import FormulaError, quote_name, split_definition
from workbench.table.pandas_adapter import convert_series


def create_table(columns):
    return Table(tuple(convert_series(name, pd.Series(cells)) for name, cells in columns.items()))


TABLE = create_table(
    {
        "x": [1, 0, -2.5, None],
        "Loan amount": [10, 20, 30, 40],
        "date": pd.to_datetime(["1970-01-01 00:00", "2024-02-29 23:30", "1969-12-31 06:00", None]),
        "city": ["ZÜRICH", "New  York", "d'Arc", None],
        "order": ["yes", "No", "yes", None],
    }
)
T, F = "true", "false"


def evaluate_text(text):
    column = evaluate_formula(parse_formula(text), TABLE)
    if column.schema.column_type is ColumnType.NOMINAL:
        return [None if code < 0 else column.schema.categories[code] for code in column.values]
    return [None if math.isnan(cell) else cell for cell in column.values]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[Loan amount] / x", [10, None, -12, None]),
        ("=1 + 2 * x - .5", [2.5, 0.5, -4.5, None]),
        ("1 / 2 + x--1", [2.5, 1.5, -1, None]),
        ("8 / 4 / 2 - 1 - x", [-1, 0, 2.5, None]),
        ("2 * x ^ 2", [2, 0, 12.5, None]),
        ("x ^ 0.5 + POWER(1, x)", [2, 1, None, None]),
        ("POWER(x, -1)", [1, None, -0.4, None]),
        ("1e200 * 1e200 * x", [None] * 4),
        ("ROUND(x)", [1, 0, -3, None]),
        ("ROUND(2.675, 2) + ROUND([Loan amount] * 5, -2)", [102.68, 102.68, 202.68, 202.68]),
        ("FLOOR(x) + MOD(-7, 3)", [3, 2, -1, None]),
        ("LN(x)", [0, None, None, None]),
        ("SQRT(x) + LOG10(1000)", [4, 3, None, None]),
        ("EXP(x * 1000)", [None, 1, 0, None]),
        ("MIN(x, 0.5, 3) + max(x, ABS(x))", [1.5, 0, 0, None]),
        ("COALESCE(x, NULL, [Loan amount])", [1, 0, -2.5, 40]),
        ("IIF(x > 0, 'high', \"low\")", ["high", "low", "low", None]),
        ("IF(x >= 0, city)", ["ZÜRICH", "New  York", None, None]),
        ("COALESCE(city, 'unknown')", ["ZÜRICH", "New  York", "d'Arc", "unknown"]),
        ("x > 0 AND FALSE", [F, F, F, F]),
        ("OR(x <> 0, [Loan amount] = 40)", [T, F, T, T]),
        ("x > 0 OR x < 0 AND x < -5", [T, F, F, None]),
        ("NOT (x + 1) > 1", [F, T, T, None]),
        ("(x ≥ 0) + (x != 1)", [1, 2, 1, None]),
        ("x IS MISSING", [F, F, F, T]),
        ("city IS NOT NULL AND NOT ISMISSING(1 / x)", [T, F, T, F]),
        ("x NOT IN (1, -2.5)", [F, T, F, None]),
        ("x BETWEEN 0 AND 1", [T, T, F, None]),
        ("city IN ('zürich', 'new york')", [T, T, F, None]),
        ("city <> 'D''arc'", [T, T, F, None]),
        ("city = IF(x > 0, 'Zürich', order)", [T, F, F, None]),
        ("CONTAINS(city, 'R') + STARTSWITH(city, 'z') + ENDSWITH(city, 'k')", [2, 2, 1, None]),
        ("IF(order, 5, 6) + order", [6, 6, 6, None]),
        ("date <= '2024-02-29' AND date > '1969-12-31'", [T, T, F, None]),
        ("date > '2024-02-29 23:00'", [F, T, F, None]),
        ("DAYS(date + 1, DATE('1970-01-01'))", [1, 19783, 0, None]),
        ("MIN(date, '1970-01-01') - DATE('1970-01-01')", [0, 0, -0.75, None]),
    ],
)
def test_formula_gives_expected_values(text, expected):
    assert evaluate_text(text) == pytest.approx(expected, abs=1e-12)


def test_date_parts_match_pandas_across_blocks():
    seconds = np.random.default_rng(0).integers(-12_000_000_000, 20_000_000_000, 40_000)
    dates = pd.Series(seconds.astype("datetime64[s]"))
    table, parts = create_table({"d": dates}), dates.dt
    expected = {"YEAR": parts.year, "MONTH": parts.month, "DAY": parts.day, "HOUR": parts.hour}
    for name, values in (expected | {"WEEKDAY": parts.day_of_week + 1}).items():
        np.testing.assert_array_equal(evaluate_numbers(parse_formula(f"{name}(d)"), table), values)


@pytest.mark.parametrize(
    ("text", "marked", "message"),
    [
        ("1 + loan", "loan", r"Did you mean \[Loan amount\]"),
        ("Loan amount / 2", "amount", "square brackets"),
        ("city = north", "north", "Text needs quotes"),
        ("\"city\" = 'x'", '"city"', "Quotes make text"),
        ("x + city", "city", "needs a number here, but city is text"),
        ("YEAR(x)", "x", "needs a date"),
        ("date > 2024-01-31", "2024-01-31", "A date is written"),
        ("date > '31/01/2024'", "'31/01/2024'", "not a date"),
        ("IF(city, 1, 0)", "city", "Compare it with a value"),
        ("IF(x > 0, 1, 'a')", "'a'", "needs a number"),
        ("ROND(x)", "ROND", "Did you mean ROUND"),
        ("ROUND(x, 1.5)", "1.5", "an integer"),
        ("MAX(x)", "MAX(x", "2 or more arguments"),
        ("city = ''", "''", "ISMISSING"),
        ("0 < x < 1", "0 < x < 1", "cannot be chained"),
        ("-x ^ 2", "x ^ 2", "ambiguous"),
        ("NOT(x) + 1", "x) + 1", "ambiguous"),
        ("ABS((x)", "(", "not closed"),
        ("x + 'a", " 'a", "not closed"),
        ("x *", "*", "value is missing"),
        ("MIN(x; 1)", ";", "commas"),
        ("x /* 2 */", "*", "value is missing"),
        ("eval('1')", "eval", "no function"),
        ("x.real", ".", "Unexpected"),
        ("(SELECT 1)", "1", "Unexpected"),
        ("", "", "empty"),
    ],
)
def test_error_names_and_locates_cause(text, marked, message):
    with pytest.raises(FormulaError, match=message) as exception_info:
        evaluate_text(text)
    assert text[slice(*exception_info.value.span)] == marked


def test_limits_are_enforced_and_usable():
    assert evaluate_text("ABS(" * 20 + "x" + ")" * 20)[2] == 2.5
    assert evaluate_text("+".join("x" * 200))[0] == 200
    for text in (
        "(" * 21 + "x" + ")" * 21,
        "-" * 900 + "x",
        "NOT " * 900 + "x",
        "x+" * 1500 + "x",
        "1" * 4001,
    ):
        with pytest.raises(FormulaError, match="limit"):
            parse_formula(text)


FRAGMENTS = "x city date 1 'a' ( ) , + - * ^ < = AND OR NOT IN IS NULL BETWEEN IF( MIN( ROUND( YEAR( [ ."


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(FRAGMENTS.split()), max_size=7).map(" ".join))
def test_mistyped_formula_raises_only_formula_error(text):
    try:
        assert len(evaluate_text(text)) == 4
    except FormulaError as error:
        assert 0 <= error.span[0] <= error.span[1] <= len(text)


@pytest.mark.parametrize(
    "name", ["größe", "a]b", "[a]", "2nd", "not", "select", "a-b", "it's", "if", "missing"]
)
def test_quoted_name_round_trips(name):
    renamed = parse_formula("x + IF(city = 'x', x, y)").rename_column("x", name)
    assert parse_formula(renamed).column_names == (name, "city", "y")
    assert split_definition(f"{quote_name(name)} = a = 1") == (name, "a = 1")


@pytest.mark.parametrize("definition", ["a / b", "a >= 1", "= a", "IF(a = 1, 2, 3)"])
def test_definition_needs_name(definition):
    with pytest.raises(WorkbenchError, match="NAME = FORMULA"):
        split_definition(definition)


def test_evaluate_numbers_rejects_text():
    with pytest.raises(FormulaError, match="must give a number, not text"):
        evaluate_numbers(parse_formula("city"), TABLE)


def test_parser_library_is_imported_on_first_use():
    code = "import sys, workbench.table.formula.evaluation; assert 'sqlglot' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
