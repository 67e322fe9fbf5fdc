import io
import itertools
import json
import math
import sys
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.formats.experiment_file.deep_equality import assert_deep_equal
from tests.support.frames import make_table
from tests.support.sample_experiment import make_full_experiment, make_loans_frame
from workbench.base.assets import get_asset_directory
from workbench.base.errors import Cancelled, WorkbenchError
from workbench.base.progress import Progress
from workbench.evaluation.results import Estimate
from workbench.experiment.experiment import Experiment
from workbench.experiment.pipeline import run_experiment
from workbench.formats.experiment_file import has_source_changed, load_experiment, save_experiment
from workbench.formats.readers import read_table
from workbench.learning.options import get_all_options
from workbench.learning.presets import PRESETS
from workbench.learning.settings import Settings
from workbench.table.column import Column, ColumnSchema, ColumnType, Role, Table
from workbench.table.recipe.recipe import Recipe
from workbench.table.source import Source


@pytest.fixture
def path(tmp_path):
    return tmp_path / "loans.workbench"


def save_and_load(experiment, path):
    save_experiment(experiment, path)
    return load_experiment(path)


def test_everything_comes_back_exactly(path):
    assert_deep_equal(make_full_experiment(), save_and_load(make_full_experiment(), path))


def test_odd_numbers_and_text_come_back_exactly(path):
    values = np.array([math.nan, math.inf, -math.inf, -0.0, 5e-324, 0.1 + 0.2, sys.float_info.max])
    names = ("", "a.b", 'NaN\0"\n', "$ref", "🌳")
    table = Table(tuple(Column(ColumnSchema(name, ColumnType.NUMERIC), values.copy()) for name in names))
    view = {"$type": "Tree", "$ref": 1, "big": 2**70, "list": [math.nan, True, 1, 1.0, "inf"]}
    # A file name that is not UTF-8 reaches Python with a lone surrogate.
    plain = Experiment(Source(table, "caf\udce9.csv", "/gone/caf\udce9.csv"), view=view)
    assert_deep_equal(plain, save_and_load(plain, path))

    full = make_full_experiment()
    evaluation = replace(full.run.evaluation, gain_over_baseline=Estimate(math.nan, -math.inf, math.inf))
    odd = full.with_run_changed(1, evaluation=evaluation)
    assert_deep_equal(odd, save_and_load(odd, path))


def test_running_again_gives_the_same_results(path):
    opened = save_and_load(make_full_experiment(), path)
    for saved in opened.runs:
        again = run_experiment(replace(opened, config=saved.config)).run
        assert_deep_equal((saved.fit_result, saved.evaluation), (again.fit_result, again.evaluation))


def test_whatever_is_learned_passes_the_checks_of_opening(path):
    frame = make_loans_frame().drop(columns="weight")
    frame["sign"] = frame["risk"].map({"bad": "x"}).where(frame["age"] < 40)
    frame.loc[::9, "income"] = np.inf
    frame.loc[::11, "income"] = -np.inf
    experiment = Experiment(Source(make_table(frame, "risk"), "loans"))
    keys = ("pruning", "missing", "splits")
    choices = [[choice.key for choice in get_all_options()[key].choices] for key in keys]
    varied = [
        Settings("id3", dict(zip(keys, values, strict=True)) | {"intervals": number % 2 == 1})
        for number, values in enumerate(itertools.product(*choices))
    ]
    for settings in (*map(Settings, PRESETS), *varied):
        recipe = Recipe().with_role("customer", Role.IGNORED)
        experiment = run_experiment(
            experiment.with_config(settings=settings, recipe=recipe), with_evaluation=False
        )
    assert len(save_and_load(experiment, path).runs) == len(experiment.runs) > 100
    save_experiment(experiment, path, with_rows=False)
    assert len(load_experiment(path).runs) == len(experiment.runs)


def test_what_runs_share_is_stored_once(path):
    experiment = make_full_experiment()
    save_experiment(experiment, path)
    size = path.stat().st_size
    copies = tuple(replace(experiment.runs[1], number=number) for number in range(4, 54))
    opened = save_and_load(replace(experiment, runs=experiment.runs + copies), path)
    assert path.stat().st_size < 1.1 * size
    assert opened.runs[-1].config.validation_plan.test is opened.runs[1].config.validation_plan.test


def test_other_programs_can_read_the_parts(path):
    def raise_error(word):
        raise AssertionError(f"{word} is not JSON")

    save_experiment(make_full_experiment(), path)
    with zipfile.ZipFile(path) as archive:
        assert all(name.endswith((".json", ".parquet")) for name in archive.namelist())
        text = archive.read("experiment.json").decode()
        frame = pd.read_parquet(io.BytesIO(archive.read("table.parquet")))
    assert "workbench." not in text
    columns = json.loads(text, parse_constant=raise_error)["source"]["table"]["columns"]
    np.testing.assert_array_equal(frame["income"], make_loans_frame()["income"])
    assert [columns[-1]["heading"]["values"][code] for code in frame["risk"]] == list(
        make_loans_frame()["risk"]
    )


def test_the_documented_pandas_snippet_reads_the_table(path, monkeypatch):
    manual = (get_asset_directory("docs") / "experiment-file.md").read_text(encoding="utf-8")
    snippet = manual.split("```python")[1].split("```")[0]
    save_experiment(make_full_experiment(), path)
    monkeypatch.chdir(path.parent)
    exec(snippet, namespace := {})
    assert list(namespace["table"]["risk"]) == list(make_loans_frame()["risk"])
    np.testing.assert_array_equal(namespace["table"]["income"], make_loans_frame()["income"])


def test_the_source_may_move_or_change(tmp_path, path):
    table = tmp_path / "loans.csv"
    make_loans_frame().to_csv(table, index=False)
    experiment = Experiment(read_table(table))
    with pytest.raises(WorkbenchError, match="is an input"):
        save_experiment(experiment, table)
    source = save_and_load(experiment, path).source
    assert not has_source_changed(source)
    make_loans_frame(seed=1).to_csv(table, index=False)
    assert has_source_changed(source)
    table.unlink()
    assert not has_source_changed(source)
    assert not has_source_changed(make_full_experiment().source)
    assert_deep_equal(experiment, load_experiment(path))


def test_a_stopped_save_leaves_the_old_file(tmp_path, path):
    path.write_text("old")
    progress = Progress(lambda fraction, _: fraction and progress.cancel())
    with pytest.raises(Cancelled):
        save_experiment(make_full_experiment(), path, progress=progress)
    assert [element.read_text() for element in tmp_path.iterdir()] == ["old"]
