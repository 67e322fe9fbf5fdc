"""Known values for inputs on which scorers can diverge."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.services.agreement.scenarios import FILE_FORMATS, write_frame
from tests.support.cli_runner import run_cli
from tests.support.export_engines import PmmlEngine
from tests.support.export_models import predict_class_names, train_experiment
from workbench import TreeClassifier
from workbench.formats.experiment_file import load_experiment
from workbench.formats.exports import export_text
from workbench.formats.readers import read_pasted_text
from workbench.model.formatting import format_model
from workbench.table.column import ColumnType
from workbench.table.source import AmbiguousImportError


def learn_with_command(path, *options):
    model_path = path.with_suffix(".workbench")
    result = run_cli("learn", path, "--preset", "id3", "--save", model_path, *options)
    assert result.status == 0, result.err
    return model_path


def predict_with_command(model_path, path):
    output_path = path.with_name("scored.csv")
    result = run_cli("predict", model_path, path, "-o", output_path)
    assert result.status == 0, result.err
    return pd.read_csv(output_path, dtype=str)["prediction"].tolist()


def parse_column(values):
    text = "x\ty\n" + "".join(f"{cell}\t{'ab'[index % 2]}\n" for index, cell in enumerate(values))
    return read_pasted_text(text).table.get_column("x")


@pytest.mark.parametrize("has_header", [True, False])
def test_new_table_may_lack_a_target_that_is_not_last(tmp_path, has_header):
    ratios = np.arange(60) * 7 % 60 + 0.5
    frame = pd.DataFrame({"default": (ratios > 30) * 1, "age": np.arange(60) % 7, "ratio": ratios})
    frame.to_csv(tmp_path / "train.csv", index=False, header=has_header)
    frame.drop(columns="default").to_csv(tmp_path / "new.csv", index=False, header=has_header)
    model_path = learn_with_command(
        tmp_path / "train.csv", "--target", "default" if has_header else "column 1"
    )
    assert predict_with_command(model_path, tmp_path / "new.csv") == frame["default"].astype(str).tolist()


@pytest.mark.parametrize("mixed_offsets", [False, True])
def test_estimator_converts_zoned_times_to_utc(tmp_path, mixed_offsets):
    utc_times = pd.date_range("2024-01-01", periods=48, freq="h", tz="UTC")
    labels = ["early"] * 24 + ["late"] * 24
    frame = pd.DataFrame({"time": utc_times.tz_convert("Asia/Tokyo")})
    frame.to_parquet(tmp_path / "new.parquet")
    if mixed_offsets:
        zones = ["Asia/Tokyo", "America/Lima"] * 24
        frame["time"] = [time.tz_convert(zone) for time, zone in zip(utc_times, zones, strict=True)]
    estimator = TreeClassifier("id3", time="none").fit(frame, labels)
    estimator.save(tmp_path / "model.workbench")
    assert "time ≤ 2024-01-01 23:30" in estimator.to_text()
    assert predict_with_command(tmp_path / "model.workbench", tmp_path / "new.parquet") == labels


@pytest.mark.parametrize("file_format", FILE_FORMATS)
@pytest.mark.parametrize("raw_name", [" Annual  income ", "Annual\nincome"])
def test_exports_use_the_header_as_the_file_has_it(engine, tmp_path, file_format, raw_name):
    frame = pd.DataFrame({"z": [1, 2] * 10, raw_name: np.arange(20) + 0.5, "y": ["no"] * 10 + ["yes"] * 10})
    model_path = learn_with_command(write_frame(frame, tmp_path / f"train.{file_format}"))
    experiment = load_experiment(model_path)
    assert experiment.run.model.schema.inputs[1].name == "Annual income"
    assert engine(experiment, frame) == frame["y"].tolist()
    assert TreeClassifier.load(model_path).predict(frame).tolist() == frame["y"].tolist()


def write_percentage_tables(directory):
    """Write the same rows as a workbook and as its CSV, and return their classes."""
    labels = ["good"] * 30 + ["bad"] * 30
    write_frame(pd.DataFrame({"used": np.arange(60) / 100, "y": labels}), directory / "rows.xlsx")
    write_frame(pd.DataFrame({"used": [f"{n}%" for n in range(60)], "y": labels}), directory / "rows.csv")
    return labels


@pytest.mark.parametrize(
    ("training_name", "scoring_name"), [("rows.xlsx", "rows.csv"), ("rows.csv", "rows.xlsx")]
)
def test_workbook_and_csv_percentages_agree(tmp_path, training_name, scoring_name):
    labels = write_percentage_tables(tmp_path)
    assert (
        predict_with_command(learn_with_command(tmp_path / training_name), tmp_path / scoring_name) == labels
    )


def test_percentages_equal_the_decimals_that_a_workbook_stores():
    assert parse_column(["1.1%", "12 %", "-0.7%", "1e1%"]).values.tolist() == [0.011, 0.12, -0.007, 0.1]


def test_number_without_a_sign_among_percentages_is_ambiguous():
    with pytest.raises(AmbiguousImportError, match='"15" in row 4 of "x" has no % sign'):
        parse_column(["12%", "7%", "15", "30%"])
    assert parse_column(["12%", "7%", "0", "0.3"]).values.tolist() == [0.12, 0.07, 0, 0.3]


def test_percentage_points_apply_to_scoring(tmp_path):
    labels = write_percentage_tables(tmp_path)
    model_path = learn_with_command(tmp_path / "rows.csv", "--percentages", "points")
    assert "used ≤ 29:" in TreeClassifier.load(model_path).to_text()
    assert predict_with_command(model_path, tmp_path / "rows.csv") == labels


def test_version_1_experiment_keeps_percentage_points(engine, tmp_path):
    """Release 0.1.0 learned the file from "10%" to "90%", with a recipe that reads "text" as numbers."""
    model_path = Path(__file__).with_name("percentages-version-1.workbench")
    frame = pd.DataFrame({"number": ["20%", "80%", "20%", "80%"], "text": ["25%", "25%", "75%", "75%"]})
    expected = ["low low", "high low", "low high", "high high"]
    assert predict_with_command(model_path, write_frame(frame, tmp_path / "new.csv")) == expected
    assert TreeClassifier.load(model_path).predict(frame).tolist() == expected
    experiment = load_experiment(model_path)
    assert experiment.source.options.percentages == "points"
    # Version 1 declares "number" as a double in PMML.
    rows = frame.assign(number=[20.0, 80.0] * 2) if isinstance(engine, PmmlEngine) else frame
    assert engine(experiment, rows) == expected


def test_bounds_lie_just_beyond_their_limits():
    column = parse_column(["<5", "5.5", "> 100", "<=5", "≥ 7", "<-2", ">1,000.5", "<5", "<5", "2.5"])
    below_five = np.nextafter(5, 0)
    expected = [
        below_five,
        5.5,
        np.nextafter(100, 999),
        5,
        7,
        np.nextafter(-2, -9),
        np.nextafter(1000.5, 9999),
    ]
    assert column.values.tolist() == [*expected, below_five, below_five, 2.5]


def test_threshold_between_a_bound_and_its_limit_is_shown_as_the_limit(tmp_path):
    frame = pd.DataFrame({"x": ["<5", "5", "5.5", "6"] * 3, "y": ["low", "high", "high", "high"] * 3})
    text = format_model(train_experiment(tmp_path, frame).run.model)
    assert text.splitlines() == ["x < 5: low (3 rows)", "x ≥ 5: high (9 rows)"]


@pytest.mark.parametrize("labels", [["<=30", "31..40", ">40"], ["1", "2", "3", ">3"], ["<7", ">=7"]])
def test_band_labels_stay_categories(labels):
    column_schema = parse_column(labels * 6).schema
    assert column_schema.column_type is ColumnType.NOMINAL
    assert set(column_schema.categories) == set(labels)


def test_exports_separate_a_bound_from_its_limit(engine, tmp_path):
    values = ["<-2", "-2", "<0", "0", ">0", "0.5", "<5", "5", "100", ">100"]
    labels = [f"class {index}" for index in range(len(values))]
    experiment = train_experiment(tmp_path, pd.DataFrame({"x": values * 3, "y": labels * 3}))
    rows = pd.DataFrame({"x": [*values, "<= 5", "≥100", "< 5.0", ">$100"]})
    expected = [*labels, "class 7", "class 8", "class 6", "class 9"]
    assert predict_class_names(tmp_path, experiment, rows) == expected
    assert engine(experiment, rows) == expected


@pytest.mark.parametrize("client_encoding", ["UTF8", "WIN1252", "LATIN1", "SJIS"])
def test_sql_is_independent_of_client_encoding(postgresql, tmp_path, client_encoding):
    values = ["Zürich", "Łódź", "東京", "🌳 d'été\\", "plain"]
    frame = pd.DataFrame({'Größe \\ "🌳"': values * 3, "y": [f"{value}!" for value in values] * 3})
    assert postgresql(train_experiment(tmp_path, frame), frame, client_encoding) == frame["y"].tolist()


@pytest.mark.parametrize(
    ("dialect", "expected_literal"),
    [
        ("sqlite", "'caf' || char(233, 127795)"),
        ("postgresql", r"E'caf\u00e9\U0001f333'"),
        ("sqlserver", "N'caf' + nchar(233) + nchar(55356) + nchar(57139)"),
    ],
)
def test_sql_literals_are_ascii(tmp_path, dialect, expected_literal):
    frame = pd.DataFrame({"x": [1.5, 2.5] * 3, "y": ["café🌳", "tea"] * 3})
    query = export_text(train_experiment(tmp_path, frame), ".sql", dialect)
    assert query.isascii()
    assert expected_literal in query
