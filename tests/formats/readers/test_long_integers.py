"""Integers that a float64 cannot tell apart stay distinct."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.cli_runner import run_cli
from workbench import TreeClassifier
from workbench.formats.readers import read_table

IDENTIFIERS = [10**18 + index // 3 for index in range(60)]
LABELS = ["ab"[identifier % 2] for identifier in IDENTIFIERS]


@pytest.mark.parametrize("arrow_type", [pa.int64(), pa.uint64(), pa.decimal128(38, 0)], ids=str)
def test_parquet_identifiers_are_read_as_in_csv(tmp_path, arrow_type):
    path, model_path, output_path = (tmp_path / name for name in ("t.parquet", "m.workbench", "o.parquet"))
    pq.write_table(pa.table({"card": pa.array(IDENTIFIERS, arrow_type), "y": LABELS}), path)
    assert read_table(path).table.columns[0].schema.categories == tuple(map(str, sorted(set(IDENTIFIERS))))
    assert run_cli("learn", path, "--preset", "id3", "--save", model_path).status == 0
    assert run_cli("predict", model_path, path, "-o", output_path).status == 0
    assert pq.read_table(output_path)["prediction"].to_pylist() == LABELS


def test_negative_identifiers_are_categories(tmp_path):
    pq.write_table(pa.table({"hash": [-value for value in IDENTIFIERS], "y": LABELS}), tmp_path / "t.parquet")
    categories = read_table(tmp_path / "t.parquet").table.columns[0].schema.categories
    assert set(categories) == {str(-value) for value in IDENTIFIERS}


@pytest.mark.parametrize("dtype", ["int64", "UInt64"])
def test_dataframe_identifiers_stay_distinct(dtype):
    frame = pd.DataFrame({"card_id": pd.array(IDENTIFIERS, dtype)})
    model = TreeClassifier("id3", group="none").fit(frame, LABELS)
    assert model.predict(frame).tolist() == LABELS


def test_dataframe_epoch_nanoseconds_stay_numeric():
    frame = pd.DataFrame({"timestamp": 10**18 + np.arange(60) * 10**9})
    assert TreeClassifier("id3").fit(frame, ["a"] * 30 + ["b"] * 30).get_n_leaves() == 2
