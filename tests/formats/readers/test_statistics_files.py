"""SPSS, Stata and SAS files. Stata files are written by pandas, which shares no code with the reader."""

import datetime
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from tests.support.cli_runner import run_cli
from workbench.base.errors import Cancelled, WorkbenchError
from workbench.base.progress import Progress
from workbench.formats.experiment_file import load_experiment, save_experiment
from workbench.formats.readers import read_table, statistics_files
from workbench.formats.readers.column_mapping import read_table_like
from workbench.table.column import ColumnType, is_missing
from workbench.table.source import ImportOptions
from workbench.table.type_conversion import format_values

SURVEY = pd.DataFrame(
    {
        "region": [1, 2, 9, 2, 1, 3],
        "rating": [3, 1, 2, 8, 3, 1],
        "income": [1200.5, -99, 800, 0, np.nan, -97],
        "channel": ["w", "p", "x", "w", "", "p"],
        "branch": [10, 20, 10, 30, 20, 10],
        "churn": [0, 1, 0, 1, 0, 1],
    }
)
SURVEY_METADATA = {
    "column_labels": {"rating": "How would you rate us?", "churn": "churn"},
    "variable_value_labels": {
        "region": {1: "South", 2: "North", 4: "East", 9: "Refused"},
        "rating": {1: "Poor", 2: "Fair", 3: "Good", 8: "Don't know"},
        "income": {-99: "Refused", 0: "None"},
        "channel": {"w": "Web", "p": "Phone"},
        "churn": {0: "Stayed", 1: "Left"},
    },
    "missing_ranges": {"region": [9], "rating": [8], "income": [{"lo": -99, "hi": -90}], "channel": ["x"]},
    "variable_measure": {"region": "nominal", "rating": "ordinal", "income": "scale", "branch": "nominal"},
}


def list_values(table, name):
    column = table.get_column(name)
    if column.schema.is_nominal:
        values = [code >= 0 and column.schema.categories[code] for code in column.values]
    elif column.schema.column_type is ColumnType.DATE:
        values = format_values(column.values, ColumnType.DATE)
    else:
        values = column.values.tolist()
    return [
        None if missing else value for value, missing in zip(values, is_missing(column.values), strict=True)
    ]


def write_survey(path, frame=SURVEY):
    pyreadstat.write_sav(frame, path, compress=path.suffix.lower() == ".zsav", **SURVEY_METADATA)
    return path


@pytest.mark.parametrize("name", ["survey.sav", "SURVEY.ZSAV"])
def test_spss_labels_measure_levels_and_user_missing_codes(tmp_path, name):
    source = read_table(write_survey(tmp_path / name))
    table = source.table
    assert list_values(table, "region") == ["South", "North", None, "North", "South", "3"]
    assert list_values(table, "income") == [1200.5, None, 800, 0, None, None]
    assert list_values(table, "channel") == ["Web", "Phone", None, "Web", None, "Phone"]
    assert table.get_column("branch").schema.categories == ("10", "20", "30")
    rating = table.get_column("rating").schema
    assert (rating.categories, rating.ordered) == (("Poor", "Fair", "Good"), True)
    assert not table.get_column("region").schema.ordered
    assert source.column_labels == {"rating": "How would you rate us?"}
    assert 'User-missing codes are read as missing in "region", "rating", "income", "channel".' in table.notes
    assert '"income" is read as numbers, including its labelled values "0 = None".' in table.notes


def test_import_options_apply_to_codes_and_labels(tmp_path):
    options = ImportOptions(missing=("None", "2"), number_columns=("rating",))
    table = read_table(write_survey(tmp_path / "survey.sav"), options).table
    assert list_values(table, "rating") == [3, 1, None, None, 3, 1]
    assert list_values(table, "income") == [1200.5, None, 800, None, None, None]
    assert table.get_column("region").schema.categories == ("South", "3")


def test_codes_with_one_label_stay_distinct(tmp_path):
    labels = {"job": {1: "Other", 2: "Clerk", 3: "Other"}}
    pyreadstat.write_sav(pd.DataFrame({"job": [1, 2, 3]}), tmp_path / "a.sav", variable_value_labels=labels)
    assert list_values(read_table(tmp_path / "a.sav").table, "job") == ["Other (1)", "Clerk", "Other (3)"]


def test_spss_dates_times_and_durations(tmp_path):
    # SPSS counts seconds from 14 October 1582.
    march = (datetime.datetime(2024, 3, 1) - datetime.datetime(1582, 10, 14)).total_seconds()
    frame = pd.DataFrame(
        {
            "day": [march, np.nan],
            "month": [march, 0],
            "stamp": [march + 3723, march + 60],
            "clock": [34_200.0, 60],
            "elapsed": [100_000.0, 5],
        }
    )
    formats = {
        "day": "ADATE10",
        "month": "MOYR8",
        "stamp": "DATETIME20",
        "clock": "TIME8",
        "elapsed": "TIME8",
    }
    pyreadstat.write_sav(frame, tmp_path / "a.sav", variable_format=formats, missing_ranges={"month": [0]})
    table = read_table(tmp_path / "a.sav").table
    assert list_values(table, "day") == list_values(table, "month") == ["2024-03-01", None]
    assert list_values(table, "stamp")[0] == "2024-03-01 01:02:03"
    assert list_values(table, "clock")[0].startswith("09:30")
    assert list_values(table, "elapsed") == [100_000, 5]


@pytest.mark.parametrize("version", [114, 118])
def test_stata_file(tmp_path, version):
    units = ("tc", "td", "tw", "tm", "tq", "th", "ty")
    frame = pd.DataFrame(
        {
            unit: pd.to_datetime(["1955-01-01", None, "2023-07-02" if unit == "tw" else "2023-07-01"])
            for unit in units
        }
        | {
            "ratio": np.array([0.1, np.nan, 2.7], np.float32),
            "age": [34, 99, 51],
            "town": ["Köln", "", "Bonn"],
            "grade": pd.Categorical(["low", "high", None], ["low", "high"]),
        }
    )
    frame.to_stata(
        tmp_path / "a.dta",
        convert_dates={unit: unit for unit in units},
        write_index=False,
        version=version,
        variable_labels={"age": "Age in years"},
        value_labels={"age": {99: "99 or older"}},
    )
    source = read_table(tmp_path / "a.dta")
    for unit in ("tc", "td", "tm", "tq", "th"):
        assert list_values(source.table, unit) == ["1955-01-01", None, "2023-07-01"]
    assert list_values(source.table, "tw") == ["1955-01-01", None, "2023-07-02"]
    assert list_values(source.table, "ty") == [1955, None, 2023]
    assert list_values(source.table, "ratio") == [0.1, None, 2.7]
    assert list_values(source.table, "age") == [34, 99, 51]
    assert list_values(source.table, "town") == ["Köln", None, "Bonn"]
    assert list_values(source.table, "grade") == ["low", "high", None]
    assert source.column_labels == {"age": "Age in years"}


def test_stata_extended_missing_values(tmp_path):
    pyreadstat.write_dta(
        pd.DataFrame({"vote": [1, "a", 2]}),
        tmp_path / "a.dta",
        missing_user_values={"vote": ["a"]},
        variable_value_labels={"vote": {1: "Yes", 2: "No", "a": "Refused"}},
    )
    assert list_values(read_table(tmp_path / "a.dta").table, "vote") == ["Yes", None, "No"]


@pytest.mark.parametrize(
    ("suffix", "write"), [(".xpt", pyreadstat.write_xport), (".por", pyreadstat.write_por)]
)
def test_transport_files(tmp_path, suffix, write):
    frame = pd.DataFrame({"DAY": [datetime.date(2024, 2, 29), None], "DOSE": [0.5, 2], "ARM": ["a", "b"]})
    write(frame, tmp_path / f"a{suffix}", column_labels={"DOSE": "Dose in mg"})
    source = read_table(tmp_path / f"a{suffix}")
    assert list_values(source.table, "DAY") == ["2024-02-29", None]
    assert list_values(source.table, "DOSE") == [0.5, 2]
    assert source.column_labels == {"DOSE": "Dose in mg"}


def test_chunks_give_the_same_table_and_can_be_cancelled(tmp_path, monkeypatch):
    path = write_survey(tmp_path / "survey.zsav")
    expected = read_table(path).table
    monkeypatch.setattr(statistics_files, "_VALUES_PER_CHUNK", 24)
    table = read_table(path).table
    assert all(list_values(table, name) == list_values(expected, name) for name in SURVEY)
    progress = Progress(lambda _, text: text.startswith("Loading") and progress.cancel())
    with pytest.raises(Cancelled):
        read_table(path, progress=progress)


@pytest.mark.parametrize("suffix", [".sav", ".dta"])
def test_truncated_file_is_refused(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    write = pyreadstat.write_sav if suffix == ".sav" else pyreadstat.write_dta
    write(pd.DataFrame({"x": np.arange(1000.0)}), path)
    path.write_bytes(path.read_bytes()[:4000])
    with pytest.raises(WorkbenchError, match="damaged, cut off"):
        read_table(path)


@pytest.mark.parametrize("suffix", [".sav", ".por", ".dta", ".sas7bdat", ".xpt"])
def test_text_with_a_statistics_suffix_is_refused(tmp_path, suffix):
    (tmp_path / f"a{suffix}").write_text("x,y\n1,2\n" * 200)
    with pytest.raises(WorkbenchError, match=r"not really a|not from"):
        read_table(tmp_path / f"a{suffix}")


def test_scored_file_gets_the_training_types(tmp_path):
    source = read_table(write_survey(tmp_path / "survey.sav"))
    # On its own, this row's income would be a category, since its only value has a label.
    table = read_table_like(write_survey(tmp_path / "new.sav", SURVEY[3:4]), source).table
    assert (list_values(table, "income"), list_values(table, "region")) == ([0], ["North"])


def test_saved_model_scores_codes_from_another_format(tmp_path):
    path, model = write_survey(tmp_path / "survey.sav", pd.concat([SURVEY] * 5)), tmp_path / "m.workbench"
    assert run_cli("learn", path, "--preset", "id3", "--save", model).status == 0
    SURVEY.astype({"rating": float}).to_csv(tmp_path / "codes.csv", index=False)
    source = load_experiment(model).source
    table = read_table_like(tmp_path / "codes.csv", source).table
    assert all(list_values(table, name) == list_values(source.table, name)[:6] for name in SURVEY)
    result = run_cli("predict", model, tmp_path / "codes.csv", "-o", tmp_path / "out.csv", "--json").json
    assert (result["decisions"], result["unseen"]) == ({"Stayed": 3, "Left": 3}, {})
    save_experiment(load_experiment(model), tmp_path / "shared.workbench", with_rows=False)
    assert "East" not in load_experiment(tmp_path / "shared.workbench").source.value_labels["region"].values()


def test_describe_shows_variable_labels(tmp_path):
    path = write_survey(tmp_path / "survey.sav")
    assert run_cli("describe", path, "--json").json["columns"][1]["label"] == "How would you rate us?"
    assert "How would you rate us?" in run_cli("describe", path).out


def test_code_page_decodes_an_old_stata_file(tmp_path):
    town = "Омск".encode("cp1251").decode("latin-1")
    pd.DataFrame({"town": [town]}).to_stata(tmp_path / "a.dta", write_index=False, version=114)
    # The import dialog offers the code page only if one was detected.
    assert read_table(tmp_path / "a.dta").detected_options.code_page
    assert list_values(read_table(tmp_path / "a.dta", ImportOptions(code_page="cp1251")).table, "town") == [
        "Омск"
    ]


def test_sas_catalog_labels_variables_by_their_format(tmp_path, monkeypatch):
    frame = pd.DataFrame({"SEX": [2, 1]})
    pyreadstat.write_xport(frame, tmp_path / "a.xpt", variable_format={"SEX": "SEXFMT8."})
    (tmp_path / "formats.sas7bcat").write_text("not a catalog")
    with pytest.raises(WorkbenchError, match=r"formats\.sas7bcat"):
        read_table(tmp_path / "a.xpt")
    # No library writes catalogs.
    catalog = SimpleNamespace(value_labels={"SEXFMT": {1.0: "Male", 2.0: "Female"}})
    monkeypatch.setattr(pyreadstat, "read_sas7bcat", lambda *_, **__: ({}, catalog))
    assert list_values(read_table(tmp_path / "a.xpt").table, "SEX") == ["Female", "Male"]
