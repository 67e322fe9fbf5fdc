"""Exports compute formulas as the workbench does, in real engines."""

import numpy as np
import pandas as pd
import pytest
import sqlglot

from tests.support.export_models import predict_class_names, train_experiment
from workbench.base.errors import WorkbenchError
from workbench.formats.experiment_file.redaction import redact_rows
from workbench.formats.exports import export_text
from workbench.formats.readers import read_table
from workbench.model.rules import get_used_columns
from workbench.table.column import ColumnType, Role, is_missing
from workbench.table.recipe.recipe import Recipe
from workbench.table.recipe.steps import (
    DeclareMissing,
    DeriveColumn,
    Discretize,
    RenameColumn,
    RenameValues,
    SetColumnType,
    SetRole,
)

CITIES = ["Zürich", "R&D <1>", "d'Arc", "New York", "50%_[x]", "Ελλάς"]
NEW_CITIES = ["ZÜRICH", "new  york", "York", "Ürümqi", "50ab[x]", "ΕΛΛΆΣ"]


def generate_frame(seed, cities, row_count=90):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "a": random.integers(-3, 5, row_count),
            "b": random.integers(-4, 9, row_count) / 4,
            "day": pd.Timestamp("1967-12-25") + pd.to_timedelta(random.integers(0, 400, row_count) * 77, "h"),
            "city": random.choice(cities, row_count),
            "home": random.choice(cities[:2], row_count),
            "flag": random.choice(["yes", "no"], row_count),
            "clock": [f"{hour}:30" for hour in random.integers(0, 24, row_count)],
        }
    )
    return frame.mask(random.random(frame.shape) < 0.1)


def train_on_formula(directory, steps, frame):
    """Return an experiment whose tree has only the column "f", and separates its values and missing ones."""
    steps = [DeriveColumn("f", step) if isinstance(step, str) else step for step in steps]
    frame.assign(label=["x", "y"] * (len(frame) // 2)).to_csv(directory / "train.csv", index=False)
    table = Recipe(tuple(steps)).apply(read_table(directory / "train.csv").table)
    values = table.get_column("f").values
    ranks = np.unique(values, return_inverse=True)[1]
    labels = np.where(is_missing(values), "none", np.char.add("class", (ranks % 7).astype(str)))
    steps += [
        SetRole(column.name, Role.IGNORED) for column in table.columns if column.name not in ("f", "label")
    ]
    experiment = train_experiment(directory, frame.assign(label=labels), *steps, missing="own-value")
    assert len(get_used_columns(experiment.run.model)) == 1
    return experiment


RECIPES = {
    "arithmetic": ["(a + 1) / b - 7 / 2 * -a"],
    "integer division": ["IF(a > 0, 1, 3) / IF(b > 0, 2, 4)"],
    "rounding": ["ROUND(a / 3, 1) + ROUND(b) * 10 + MOD(a, 3) + FLOOR(b)"],
    "transcendental": ["COALESCE(LN(a), SQRT(b), EXP(a), LOG10(b + 1))"],
    "power": ["POWER(a, b)"],
    "extremes": ["MIN(a, b, 1) + MAX(ABS(b), a)"],
    "logic": ["(a > 0 AND b <= 1) OR NOT (flag OR a = b)"],
    "date": ["YEAR(day) + MONTH(day) * 0.1 + WEEKDAY(day) * 10"],
    "time": ["DAY(day) - HOUR(day) + HOUR(clock)"],
    "days": ["IF(day < '1969-06-01', DAYS(day + b, '1969-01-01'), a IN (1, 2))"],
    "date result": ["MAX(day - 30, '1969-01-01')"],
    "text tests": [
        "CONTAINS(city, 'ü') + 2 * STARTSWITH(city, 'new y') + "
        "4 * ENDSWITH(city, '%_[x]') + 8 * (city = 'ελλάς')"
    ],
    "two texts": ["city = home"],
    "text result": ["IF(ISMISSING(a), 'a & <b>', IF(a > 0, city, COALESCE(home, \"it's\")))"],
    "steps before": [
        RenameValues("city", {"New York": "Ürümqi"}),
        DeclareMissing("a", ("2",), (2.0,)),
        Discretize("b", (0.0,), ("<0", "high")),
        RenameColumn("a", "c"),
        "IF(CONTAINS(city, 'ü'), c, b = '<0')",
    ],
    "codes before": [
        SetColumnType("a", ColumnType.NOMINAL),
        RenameValues("a", {"1": "One"}),
        "a IN ('one', '-2')",
    ],
    "cut after": [
        "a / b",
        DeclareMissing("f", ("0",), (0.0,)),
        Discretize("f", (-1.0, 2.0), ("<-1", "mid", "top")),
    ],
    "categories after": ["MONTH(day)", SetColumnType("f", ColumnType.NOMINAL)],
    "values after": [
        "COALESCE(city, 'x')",
        RenameValues("f", {"x": "Zürich"}),
        DeclareMissing("f", ("d'Arc",)),
    ],
    "chain": [
        DeriveColumn("big", "a > 1"),
        DeriveColumn("g", "b * 2"),
        DeclareMissing("g", ("1",), (1.0,)),
        "IF(big, g, -g * a)",
    ],
    "deepest": ["".join(f"IF(a * b < {index - 6}, {index}, " for index in range(20)) + "NULL" + ")" * 20],
    "longest": ["+".join(["a", "b"] * 100)],
}


@pytest.fixture(scope="module", params=RECIPES)
def trained(request, tmp_path_factory):
    directory = tmp_path_factory.mktemp("formula")
    experiment = train_on_formula(directory, RECIPES[request.param], generate_frame(0, CITIES))
    frame = pd.concat([generate_frame(0, CITIES)[:40], generate_frame(1, NEW_CITIES, 40)], ignore_index=True)
    expected = predict_class_names(directory, experiment, frame)
    assert len(set(expected)) > 1
    return directory, experiment, frame, expected


def test_export_agrees_with_model(trained, engine):
    _, experiment, frame, expected = trained
    assert engine(experiment, frame) == expected


@pytest.mark.parametrize("engine", ["sqlite"], indirect=True)
def test_copy_without_rows_agrees_with_model(trained, engine):
    directory, experiment, frame, expected = trained
    copy = redact_rows(experiment)
    assert predict_class_names(directory, copy, frame) == expected
    assert engine(copy, frame) == expected


def test_sql_server_query_parses_without_constructs_that_it_lacks(trained):
    query = sqlglot.parse_one(text := export_text(trained[1], ".sql", "sqlserver"), read="tsql")
    assert query.find(sqlglot.exp.With) is None
    assert "CROSS APPLY" in text and " ln(" not in text and "::" not in text


def test_export_and_copy_omit_values_that_formula_only_searches(tmp_path):
    frame = generate_frame(0, [f"person{index}@{'ab'[index % 2]}.org" for index in range(60)])
    experiment = train_on_formula(tmp_path, ["ENDSWITH(city, '@a.org')"], frame)
    assert not redact_rows(experiment).source.table.get_column("city").schema.categories
    assert all("person" not in export_text(experiment, suffix) for suffix in (".sql", ".py", ".pmml"))


def test_copy_without_rows_compares_two_columns_in_any_letter_case(tmp_path, engine):
    frame = generate_frame(0, ["Москва", "Łódź"])
    experiment = train_on_formula(tmp_path, ["city = home"], frame)
    frame["city"] = frame.city.str.upper()
    assert engine(redact_rows(experiment), frame) == predict_class_names(tmp_path, experiment, frame)


def test_formula_text_cannot_end_comment(tmp_path, engine):
    frame = generate_frame(0, CITIES)
    experiment = train_on_formula(tmp_path, ["IF(a >\n0, 'x\ny\"\"\" --> */', '{0}\\')"], frame)
    assert engine(experiment, frame) == predict_class_names(tmp_path, experiment, frame)


@pytest.mark.parametrize(
    "steps",
    [
        [SetColumnType("day", ColumnType.NUMERIC), "day * 2"],
        [SetColumnType("a", ColumnType.NOMINAL), "STARTSWITH(a, '-')"],
        ["IF(a > 0, '1', '2')", SetColumnType("f", ColumnType.NUMERIC)],
    ],
)
def test_untranslatable_formula_is_refused_by_name(tmp_path, steps):
    experiment = train_on_formula(tmp_path, steps, generate_frame(0, CITIES))
    for suffix in (".sql", ".py", ".pmml"):
        with pytest.raises(WorkbenchError, match='formula column "f" cannot be exported'):
            export_text(experiment, suffix)
    assert "Compute" in export_text(experiment, ".txt")
