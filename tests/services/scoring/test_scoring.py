import csv
from datetime import date

import numpy as np
import pandas as pd
import pytest

from tests.support.cli_runner import run_cli
from tests.support.table_files import format_text, get_table_values
from workbench.base.errors import WorkbenchError
from workbench.experiment.experiment import Experiment
from workbench.experiment.pipeline import run_experiment
from workbench.experiment.run_config import RunConfig
from workbench.formats.experiment_file import save_experiment
from workbench.formats.readers import delimited, read_pasted_text
from workbench.formats.readers.column_mapping import read_table_like
from workbench.formats.samples import load_sample
from workbench.formats.writers import write_table
from workbench.learning.settings import Settings
from workbench.objective.cost_matrix import CostMatrix
from workbench.services.scoring.scorer import score_file
from workbench.table.recipe.recipe import Recipe
from workbench.table.recipe.steps import Discretize, RenameColumn, RenameValues

TRAINING = (
    "code,loan size,spare,class\n" + "007,1,u,no\n007,9,u,yes\nA1,1,u,no\nA1,9,u,no\n12,1,u,yes\n12,9,u,yes\n"
)


def train_experiment(table=TRAINING, **config_fields):
    experiment = Experiment(read_pasted_text(table), RunConfig(settings=Settings("id3"), **config_fields))
    return run_experiment(experiment, with_evaluation=False)


def score_rows(directory, experiment, table):
    (directory / "new.csv").write_bytes(table.encode())
    result = score_file(experiment, directory / "new.csv", directory / "out.csv")
    with (directory / "out.csv").open(newline="", encoding="utf-8-sig") as file:
        return result, list(csv.DictReader(file))


def get_column(rows, name):
    return [row[name] for row in rows]


def test_columns_are_matched_by_name_and_read_as_in_training(tmp_path):
    # By itself, this "code" would be read as numbers.
    result, rows = score_rows(
        tmp_path, train_experiment(), "Loan_Size;x;CODE\n8,50;a;7\n 0,5 ;=1+1;7\n1;NA;12\n"
    )
    assert get_column(rows, "prediction") == ["yes", "no", "yes"]
    assert list(rows[0]) == [
        "Loan_Size",
        "x",
        "CODE",
        "prediction",
        "probability_no",
        "probability_yes",
        "rule",
        "leaf",
    ]
    assert (get_column(rows, "Loan_Size"), get_column(rows, "x")) == (
        ["8,50", " 0,5 ", "1"],
        ["a", "'=1+1", "NA"],
    )
    assert rows[0]["rule"] == "code = 007 and loan size > 5"
    assert (result.totals.decision_counts, result.unseen_counts, result.evaluation) == (
        {"no": 1, "yes": 2},
        {},
        None,
    )


def test_unseen_values_strays_and_rows_that_are_not_data_are_counted(tmp_path):
    result, rows = score_rows(
        tmp_path, train_experiment(), "code,loan size\nZ9,1\n007,lots\n,\n12,3\nZ9,2\nTotal,6\n"
    )
    assert get_column(rows, "code") == ["Z9", "007", "", "12", "Z9", "Total"]
    assert [bool(cell) for cell in get_column(rows, "prediction")] == [True, True, False, True, True, False]
    assert result.unseen_counts == {"code": 2}
    assert '"Z9" in row 2' in " ".join(result.notes) and '"lots" in row 3' in " ".join(result.notes)


def test_expected_cost_and_evaluation(tmp_path):
    matrix = CostMatrix(("yes", "no"), ((0, 5), (2, 0)))
    experiment = train_experiment("x,class\n" + "a,no\n" * 3 + "a,yes\nb,yes\n", cost_matrix=matrix)
    result, rows = score_rows(tmp_path, experiment, "class,x\nyes,a\nno,a\nno,b\n,b\n")
    assert get_column(rows, "prediction") == ["no", "no", "yes", "yes"]
    assert get_column(rows, "expected_cost") == ["1.25", "1.25", "0", "0"]
    assert result.evaluation.primary_estimate.mean == pytest.approx((5 + 0 + 2) / 3)


def test_the_recipe_is_replayed(tmp_path):
    steps = (
        RenameValues("code", {"007": "spy", "A1": "spy"}),
        Discretize("loan size", (4,), ("low", "high")),
    )
    experiment = train_experiment(recipe=Recipe((*steps, RenameColumn("code", "job"))))
    _, rows = score_rows(tmp_path, experiment, "code,loan size\nA1,3\n")
    assert (rows[0]["code"], rows[0]["rule"]) == ("A1", "job = spy and loan size = low")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("code,spare\n007,u\n", 'needs the column "loan size"'),
        ("code,loan size\n007,big\n12,small\n", '"loan size" was numeric in training'),
        ("code,loan size\n", "no rows"),
        ("a,b\n1,2\n", "has none of the columns"),
    ],
)
def test_a_refusal_leaves_the_old_output_whole(tmp_path, table, message):
    (tmp_path / "out.csv").write_text("old")
    with pytest.raises(WorkbenchError, match=message):
        score_rows(tmp_path, train_experiment(), table)
    assert (tmp_path / "out.csv").read_text() == "old"


def test_the_input_is_never_replaced(tmp_path):
    (tmp_path / "new.csv").write_text(TRAINING)
    with pytest.raises(WorkbenchError, match="is an input"):
        score_file(train_experiment(), tmp_path / "new.csv", tmp_path / "new.csv")


def test_ambiguous_dates_follow_the_whole_file_and_else_the_training_table(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_CHUNK_SIZE", 1)
    experiment = train_experiment("day,class\n20/01/2024,early\n25/01/2024,early\n27/01/2024,late\n")
    ambiguous = "day,n\n" + "01/02/2024,1\n" * 2000
    assert score_rows(tmp_path, experiment, ambiguous)[0].totals.decision_counts == {"early": 0, "late": 2000}
    assert score_rows(tmp_path, experiment, ambiguous + "12/31/2024,1\n")[0].totals.decision_counts == {
        "early": 2000,
        "late": 1,
    }


def test_a_table_with_no_header_is_matched_by_position(tmp_path):
    experiment = train_experiment("1,a,no\n9,a,yes\n2,b,no\n8,b,yes\n")
    assert get_column(score_rows(tmp_path, experiment, "7,z\n0,z\n")[1], "prediction") == ["yes", "no"]


def test_the_names_given_to_columns_are_matched_and_written(tmp_path):
    recipe = Recipe((RenameColumn("column 1", "Amount"),))
    experiment = train_experiment("1,a,no\n9,a,yes\n2,b,no\n8,b,yes\n", recipe=recipe)
    assert list(score_rows(tmp_path, experiment, "7,z\n0,z\n")[1][0])[:3] == [
        "Amount",
        "column 2",
        "prediction",
    ]
    assert get_column(score_rows(tmp_path, experiment, "id,amount\n0,7\n9,0\n")[1], "prediction") == [
        "yes",
        "no",
    ]
    for unmatched in ("id,sum\n0,7\n9,0\n", "0,7,a,no\n9,0,b,no\n"):
        with pytest.raises(WorkbenchError, match=r"none of the columns|no header and 4"):
            score_rows(tmp_path, experiment, unmatched)


@pytest.mark.parametrize(
    ("given", "expected_outputs"), [(".csv", ".parquet"), (".xlsx", ".parquet"), (".parquet", ".csv")]
)
@pytest.mark.parametrize("pruning", ["error-based", "rules"])
def test_scoring_in_blocks_equals_the_model_on_the_training_rows(
    tmp_path, monkeypatch, given, expected_outputs, pruning
):
    monkeypatch.setattr(delimited, "_CHUNK_SIZE", 1)
    settings = Settings("c45", {"pruning": pruning})
    experiment = run_experiment(load_sample("vote").with_config(settings=settings), with_evaluation=False)
    table = experiment.source.table
    write_table(tmp_path / f"new{given}", table, np.tile(np.arange(table.n_rows), 3))
    result = score_file(experiment, tmp_path / f"new{given}", tmp_path / f"out{expected_outputs}")
    expected = experiment.run.model.predict([element.values for element in table.columns[:-1]])
    frame = (pd.read_csv if expected_outputs == ".csv" else pd.read_parquet)(
        tmp_path / f"out{expected_outputs}"
    )
    assert frame["probability_democrat"].tolist() == pytest.approx(expected.probabilities[:, 0].tolist() * 3)
    right = (expected.decisions == table.columns[-1].values).mean()
    assert result.evaluation.accuracy.mean == pytest.approx(right)


def test_reading_a_table_like_another(tmp_path):
    (tmp_path / "new.csv").write_text("Title\nCHURNED,other,opened\nYES,1,2024-01-31\nmaybe,2,\n")
    table = read_table_like(tmp_path / "new.csv", read_pasted_text(format_text())).table
    assert get_table_values(table) == {"opened": [date(2024, 1, 31), None], "churned": ["yes", "maybe"]}
    assert table.columns[1].role == "target"


def test_the_predict_command_with_a_copy_that_has_no_rows(tmp_path):
    save_experiment(train_experiment(), tmp_path / "m.workbench", with_rows=False)
    (tmp_path / "new.csv").write_text(TRAINING)
    result = run_cli(
        "predict", tmp_path / "m.workbench", tmp_path / "new.csv", "-o", tmp_path / "o.xlsx", "--json"
    )
    assert (result.json["rows"], result.json["accuracy"]["mean"]) == (6, 1)
    described = run_cli("describe", tmp_path / "o.xlsx", "--json").json["columns"]
    assert (described[0]["values"], described[1]["mean"]) == (["007", "12", "A1"], 5)


def test_the_describe_command(tmp_path):
    (tmp_path / "t.csv").write_text("x;day;class\n1.234;2024-01-31;1\n;2024-01-31;2\n")
    refused = run_cli("describe", tmp_path / "t.csv")
    assert refused.status and "--decimal-mark" in refused.err
    described = run_cli("describe", tmp_path / "t.csv", "--decimal-mark", ",", "--json").json
    keys = ("name", "type", "role", "missing", "distinct")
    assert [[element[key] for key in keys] for element in described["columns"]] == [
        ["x", "numeric", "input", 1, 1],
        ["day", "date", "ignored", 0, 1],
        ["class", "nominal", "target", 0, 2],
    ]
    assert (described["rows"], described["columns"][0]["mean"]) == (2, 1234)
    assert "2 rows, 3 columns" in run_cli("describe", tmp_path / "t.csv", "--decimal-mark", ",").out
