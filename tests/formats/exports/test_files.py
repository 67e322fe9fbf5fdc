"""The command, the formats that do not predict, and what cannot be run here."""

import re
import sqlite3
import subprocess
import sys
from contextlib import closing

import pandas as pd
import pytest

from tests.support.cli_runner import run_cli
from tests.support.export_models import make_customer_frame, train_experiment
from workbench.base.errors import WorkbenchError
from workbench.formats.exports import EXPORT_SUFFIXES, export_model, export_text
from workbench.table.recipe.steps import RenameColumn


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "tennis.workbench"
    assert run_cli("learn", "sample:tennis", "--preset", "id3", "--save", path).status == 0
    return path


@pytest.mark.parametrize("suffix", EXPORT_SUFFIXES)
def test_the_command_writes_each_format(qapp, saved, tmp_path, suffix):
    assert run_cli("export", saved, tmp_path / f"model{suffix}").status == 0
    marks = {".png": b"PNG", ".pdf": b"%PDF", ".xlsx": b"PK", ".svg": b"<svg"}
    assert marks.get(suffix, b"outlook") in (tmp_path / f"model{suffix}").read_bytes()


def test_sql_with_probabilities_ranks_rows(saved, tmp_path):
    assert run_cli("export", saved, tmp_path / "model.sql", "--with-probabilities").status == 0
    query = (tmp_path / "model.sql").read_text(encoding="utf-8").rstrip(
        ";\n"
    ) + " ORDER BY probability_yes DESC"
    with closing(sqlite3.connect(":memory:")) as database:
        rows = pd.DataFrame({"outlook": ["sunny", "overcast"], "humidity": "high", "wind": "weak"})
        rows.to_sql("data", database, index=False)
        ranked = pd.read_sql(query, database)
    assert ranked[["outlook", "prediction", "probability_yes"]].to_numpy().tolist() == [
        ["overcast", "yes", 1],
        ["sunny", "no", 0],
    ]


def test_an_unknown_suffix_is_rejected(saved, tmp_path):
    result = run_cli("export", saved, tmp_path / "model.doc")
    assert result.status != 0 and ".pmml" in result.err and not list(tmp_path.iterdir())


def test_the_python_module_runs_with_no_packages(saved, tmp_path):
    run_cli("export", saved, tmp_path / "model.py")
    call = "print(predict({'outlook': 'Sunny ', 'humidity': 'high', 'wind': None}))"
    script = (tmp_path / "model.py").read_text(encoding="utf-8") + call
    done = subprocess.run(
        [sys.executable, "-IS", "-"], input=script.encode(), capture_output=True, check=True
    )
    assert done.stdout.strip() == b"no"


def test_rules_as_a_table_and_as_text(saved, tmp_path):
    run_cli("export", saved, tmp_path / "rules.csv")
    rules = pd.read_csv(tmp_path / "rules.csv").set_index("if")
    assert (len(rules), rules.rows.sum()) == (5, 14)
    assert rules.loc["outlook = sunny and humidity = high", ["then", "rows", "P(no)"]].tolist() == [
        "no",
        3,
        1,
    ]
    experiment = train_experiment(
        tmp_path, make_customer_frame(200, 0), RenameColumn("age", "years"), pruning="rules"
    )
    text = export_text(experiment, ".txt")
    assert 'Rename "age" to "years".' in text and f"{experiment.run.model.n_leaves}. otherwise" in text


def test_the_table_is_never_overwritten(tmp_path):
    with pytest.raises(WorkbenchError, match="is an input"):
        export_model(train_experiment(tmp_path, make_customer_frame(30, 0)), tmp_path / "train.csv")


def test_sql_server_gets_its_own_quoting_and_at_most_ten_nested_cases(tmp_path):
    frame = make_customer_frame(600, 0).rename(columns={"debt": "a]b"})
    experiment = train_experiment(tmp_path, frame, missing="fractional")
    assert len(experiment.run.model.nodes.levels) > 11
    query = export_text(experiment, ".sql", "sqlserver")
    query += export_text(experiment, ".sql", "sqlserver", with_probabilities=True)
    assert "OUTER APPLY" in query and "LIMIT" not in query
    steps = pd.Series(re.findall(r"\b(CASE|END)\b", query)).map({"CASE": 1, "END": -1})
    assert steps.sum() == 0 and steps.cumsum().max() <= 10
    assert "data.[a]]b]" in query and "N'east'" in query and "||" not in query
