"""Saving, opening, each export, scoring and the report: python -m tests.benchmarks.features [ROWS ...]

Each is timed from Python, as the best of three after a first call, and as a whole command in a fresh process.
"""

import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from workbench.base.errors import WorkbenchError
from workbench.base.progress import Progress
from workbench.experiment.experiment import Experiment
from workbench.experiment.missing_results import compute_missing_results
from workbench.experiment.pipeline import run_experiment
from workbench.experiment.run_config import RunConfig
from workbench.formats.experiment_file import load_experiment, save_experiment
from workbench.formats.exports import EXPORT_SUFFIXES, export_model
from workbench.formats.readers import read_table
from workbench.learning.settings import Settings
from workbench.services.report import REPORT_SUFFIXES, write_report
from workbench.services.scoring.scorer import score_file

SIZES = (1000, 100_000, 1_000_000)
RUN_COUNT = 20
# Beyond this, the repeats would take minutes.
MAX_WORKBOOK_ROWS = 100_000


def write_table(path, n_rows):
    """Twelve numeric and seven nominal inputs, some with gaps, and a noisy class that depends on five."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame({f"x{number}": random.normal(size=n_rows).round(3) for number in range(12)})
    codes = [random.integers(0, size, n_rows) for size in (2, 3, 4, 5, 8, 12, 30)]
    signal = frame["x0"] + frame["x1"] * (codes[0] - 0.5) - frame["x2"].abs() + (codes[2] == 1)
    for number, column in enumerate(codes):
        frame[f"c{number}"] = pd.Categorical(column).rename_categories(lambda code: f"value {code}")
    for name in ("x0", "x5", "c2"):
        frame.loc[random.random(n_rows) < 0.03, name] = None
    frame["class"] = np.where(signal + random.normal(0, 0.5, n_rows) > 0, "yes", "no")
    frame.to_csv(path, index=False)


def measure_seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def report_timing(name, work, *command, output=None):
    try:
        work()
    except WorkbenchError as error:
        print(f"{name:<26} refused: {error}")
        return
    line = f"{name:<26}{min(measure_seconds(work) for _ in range(3)):>9.3f}"
    arguments = [sys.executable, "-m", "workbench", *command]
    whole = partial(subprocess.run, arguments, check=True, capture_output=True)
    line += f"{measure_seconds(whole):>11.2f}" if command else " " * 11
    print(line + (f"{output.stat().st_size / 1e6:>9.2f}" if output else ""), flush=True)


def with_many_runs(experiment):
    """Each has arrays of its own, as runs with different settings do."""
    first = experiment.run
    for _ in range(RUN_COUNT - 1):
        fit_result = replace(
            first.fit_result,
            rows=first.fit_result.rows.copy(),
            model=replace(first.model),
            unpruned_tree=replace(first.fit_result.unpruned_tree),
        )
        evaluation = replace(first.evaluation, decisions=first.evaluation.decisions.copy())
        experiment = experiment.with_run(
            replace(first, number=experiment.next_run_number, fit_result=fit_result, evaluation=evaluation)
        )
    return experiment


def measure_operations(n_rows, directory):
    table, saved = directory / "table.csv", directory / "one.workbench"
    write_table(table, n_rows)
    settings = Settings("c45", {"min_leaf": max(2, n_rows // 1000)})
    experiment = run_experiment(Experiment(read_table(table), RunConfig(settings=settings)))
    experiment = experiment.with_run_changed(1, **compute_missing_results(experiment, Progress()))
    print(f"\n{n_rows:,} rows × 20 columns, {experiment.run.model.n_leaves:,} leaves")
    print(f"{'':<26}{'Python, s':>9}{'command, s':>11}{'MB':>9}")

    report_timing("open the CSV", partial(read_table, table), "describe", table, output=table)
    for name, content, with_rows, path in (
        ("one run", experiment, True, saved),
        (f"{RUN_COUNT} runs", with_many_runs(experiment), True, directory / "many.workbench"),
        ("without rows", experiment, False, directory / "bare.workbench"),
    ):
        report_timing(f"save {name}", partial(save_experiment, content, path, with_rows), output=path)
        report_timing(f"open {name}", partial(load_experiment, path))
    for suffix in EXPORT_SUFFIXES:
        path = directory / f"export{suffix}"
        report_timing(
            f"export {suffix}", partial(export_model, experiment, path), "export", saved, path, output=path
        )
    for suffix in (".csv", ".parquet", ".xlsx")[: 2 + (n_rows <= MAX_WORKBOOK_ROWS)]:
        path = directory / f"scored{suffix}"
        work = partial(score_file, experiment, table, path)
        report_timing(f"score to {suffix}", work, "predict", saved, table, "-o", path, output=path)
    for suffix in REPORT_SUFFIXES:
        path = directory / f"report{suffix}"
        report_timing(
            f"report {suffix}", partial(write_report, experiment, path), "report", saved, path, output=path
        )


if __name__ == "__main__":
    for size in map(int, sys.argv[1:] or SIZES):
        with tempfile.TemporaryDirectory() as scratch:
            measure_operations(size, Path(scratch))
