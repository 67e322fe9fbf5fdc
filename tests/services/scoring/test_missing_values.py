"""Missing and unseen cells are counted at scoring, and an empty tested column is refused."""

import codecs

import numpy as np
import pandas as pd
import pytest

from tests.support.cli_runner import run_cli
from workbench import TreeClassifier
from workbench.estimator.base import MissingValuesWarning
from workbench.formats.readers import delimited
from workbench.table.cell_counts import EmptyColumnError


def make_loans(missing_rate=0.0):
    random = np.random.default_rng(0)
    loans = pd.DataFrame({"region": random.choice(["Zürich", "Bern"], 600), "unused": 1.0})
    loans["debt"] = pd.Series(random.integers(100, size=600)).mask(random.random(600) < missing_rate)
    return loans, np.where((loans.region == "Bern") | (loans.debt > 60), "bad", "good")


def predict_file(directory, new_rows, *options, missing_rate=0.0, with_rows=True):
    TreeClassifier().fit(*make_loans(missing_rate)).save(directory / "m.workbench", with_rows)
    new_rows.to_csv(directory / "new.csv", index=False)
    paths = directory / "m.workbench", directory / "new.csv", "-o", directory / "out.csv"
    return run_cli("predict", *paths, *options)


def make_rows_without_debt(row_count):
    return pd.DataFrame({"region": ["Zürich"] * row_count, "debt": np.nan, "unused": np.nan})


INCOMPLETE_ROWS = pd.DataFrame(
    {"region": ["Bern", None, "Genf", "Genf"], "debt": [np.nan, 1, np.nan, 5], "unused": np.nan}
)


def test_predict_counts_missing_and_unseen_cells_of_tested_columns(tmp_path):
    content = predict_file(tmp_path, INCOMPLETE_ROWS, "--json").json
    assert (content["missing"], content["unseen"]) == ({"region": 1, "debt": 2}, {"region": 2})
    assert '"debt" has 2 missing cells.' in predict_file(tmp_path, INCOMPLETE_ROWS).err


def test_python_warns_with_the_counts():
    model = TreeClassifier().fit(*make_loans())
    with pytest.warns(MissingValuesWarning) as warning_records:
        model.predict(INCOMPLETE_ROWS)
        model.predict(make_loans()[0])
    assert [(str(element.message), element.filename) for element in warning_records] == [
        (
            'In split columns of X: "region" has 1 missing cell. "debt" has 2 missing cells. '
            '"region" has 2 cells with a value unknown to the model.',
            __file__,
        )
    ]


@pytest.mark.parametrize("with_rows", [True, False])
@pytest.mark.parametrize(
    ("missing_rate", "row_count", "is_refused"),
    [(0, 1, False), (0, 4, False), (0, 5, True), (0.8, 30, False), (0.8, 60, True)],
)
def test_an_empty_column_is_refused_unless_chance_explains_it(
    tmp_path, with_rows, missing_rate, row_count, is_refused
):
    rows = make_rows_without_debt(row_count)
    outcome = predict_file(tmp_path, rows, missing_rate=missing_rate, with_rows=with_rows)
    assert outcome.status == is_refused and (tmp_path / "out.csv").exists() != is_refused
    assert (f'"debt", which is empty in all {row_count} rows' in outcome.err) == is_refused


def test_a_column_that_is_empty_in_the_first_blocks_only_is_scored(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_CHUNK_SIZE", 1)
    rows = make_rows_without_debt(3000)
    rows.loc[2999, "debt"] = 1
    assert predict_file(tmp_path, rows, "--json").json["missing"] == {"debt": 2999}


def test_empty_columns_can_be_allowed(tmp_path):
    rows = make_rows_without_debt(20)
    assert "--allow-empty-columns" in predict_file(tmp_path, rows).err
    assert predict_file(tmp_path, rows, "--allow-empty-columns", "--json").json["missing"] == {"debt": 20}
    model = TreeClassifier().fit(*make_loans())
    with pytest.raises(EmptyColumnError, match="allow_empty_columns=True"):
        model.predict_proba(rows)
    with pytest.warns(UserWarning, match="20 missing cells"):
        assert model.set_params(allow_empty_columns=True).predict(rows).tolist() == ["good"] * 20


def test_written_csv_has_one_byte_order_mark_and_reads_back(tmp_path):
    predict_file(tmp_path, make_loans()[0])
    run_cli("export", tmp_path / "m.workbench", tmp_path / "rules.csv")
    for name, first_column in (("out.csv", "region"), ("rules.csv", "rule")):
        content = (tmp_path / name).read_bytes()
        assert content.startswith(codecs.BOM_UTF8) and content.count(codecs.BOM_UTF8) == 1
        assert "≤" in content.decode()
        assert run_cli("describe", tmp_path / name, "--json").json["columns"][0]["name"] == first_column
