"""How often drift is reported on a fresh sample, and how often a refresh recommends a tree that is no better.

Run `python -m tests.benchmarks.refresh`. Nothing is timed.
"""

from pathlib import Path

import numpy as np

from tests.support.frames import make_table
from tests.support.monthly_tables import TARGETS, make_loans
from workbench.base.progress import Progress
from workbench.evaluation.drift import DriftMonitor
from workbench.experiment.experiment import Experiment
from workbench.experiment.input_checks import compute_training_profile
from workbench.experiment.pipeline import run_experiment
from workbench.experiment.refresh import refresh_experiment
from workbench.experiment.run_comparison import encode_features
from workbench.formats.readers import read_table
from workbench.learning.settings import Settings
from workbench.table.column import Column, Role, Table
from workbench.table.source import Source

DATA_DIRECTORY = Path(__file__).parents[2] / "data"
TABLE_NAMES = ("credit-g.arff", "hypothyroid.csv", "iris.arff", "soybean.arff", "vote.arff")
SAMPLE_SIZES = (1, 3, 10, 30, 100, 300, 1000)
SPLIT_COUNT, REFRESH_COUNT = 20, 40


def select_rows(table, rows):
    return Table(tuple(Column(column.schema, column.values[rows], column.role) for column in table.columns))


def count_false_alarms(table, preset, rng):
    """Learn from a random half of `table`, and return the alarms and the scorings of the other half."""
    rows = rng.permutation(table.n_rows)
    source = Source(select_rows(table, rows[: len(rows) // 2]), "training")
    run = run_experiment(Experiment(source).with_config(settings=Settings(preset)), with_evaluation=False).run
    profile, alarms = compute_training_profile(run, source), []
    for size in {min(size, len(rows) // 2) for size in SAMPLE_SIZES}:
        features = encode_features(run.model, select_rows(table, rows[-size:]))
        monitor = DriftMonitor(run.model, profile)
        monitor.add_rows(features, run.model.predict(features).leaf_indices)
        alarms.append(bool(monitor.compute_drift().large_shifts))
    return sum(alarms), len(alarms)


def make_loans_table(row_count, seed, task, is_rule_changed=False):
    *inputs, target = make_table(make_loans(row_count, seed, task, is_rule_changed=is_rule_changed)).columns
    return Table((*inputs, Column(target.schema, target.values, Role.TARGET)))


def recommends_replacement(task, seed, is_rule_changed):
    old = Source(make_loans_table(500, seed, task), "old")
    new = Source(make_loans_table(500, seed + 1, task, is_rule_changed), "new")
    experiment = run_experiment(Experiment(old).with_config(settings=Settings("cart")), with_evaluation=False)
    return refresh_experiment(experiment, new, Progress()).run.refresh.recommendation == "replace"


def main():
    rng = np.random.default_rng(0)
    tables = {name: read_table(DATA_DIRECTORY / name).table for name in TABLE_NAMES}
    tables["loans (regression)"] = make_loans_table(2000, 0, "regression")
    for preset in ("auto", "id3"):
        for name, table in tables.items():
            alarm_count, total = np.sum(
                [count_false_alarms(table, preset, rng) for _ in range(SPLIT_COUNT)], axis=0
            )
            print(f"{preset}, {name}: drift reported in {alarm_count} of {total} scorings")
    for task in TARGETS:
        for is_changed in (False, True):
            count = sum(recommends_replacement(task, 2 * seed, is_changed) for seed in range(REFRESH_COUNT))
            print(
                f"{task}, {'changed' if is_changed else 'same'} rule: replace in {count} of {REFRESH_COUNT}"
            )


if __name__ == "__main__":
    main()
