"""Samples of one population of loans, with optional changes to its columns or to its outcome."""

import numpy as np
import pandas as pd

from tests.support.cli_runner import run_cli

TARGETS = {"classification": "default", "regression": "loss"}


def make_loans(row_count, seed, task="classification", income_factor=1.0, is_rule_changed=False):
    """With `is_rule_changed`, the outcome depends on age instead of income."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "income": (rng.lognormal(10.5, 0.5, row_count) * income_factor).round(2),
            "age": rng.integers(18, 80, row_count),
            "region": rng.choice(["east", "north", "south", "west"], row_count, p=[0.1, 0.4, 0.3, 0.2]),
            "noise": rng.normal(size=row_count).round(4),
        }
    )
    is_risky = frame["age"] > 50 if is_rule_changed else frame["income"] < 30_000
    risk = 0.05 + 0.6 * is_risky + 0.3 * (frame["region"] == "south") * ~is_risky * 2
    if task == "regression":
        return frame.assign(loss=(1000 * risk + rng.normal(0, 100, row_count)).round(2))
    return frame.assign(default=np.where(rng.random(row_count) < risk, "yes", "no"))


def write_csv(frame, path):
    frame.to_csv(path, index=False)
    return path


def learn_experiment(frame, directory, *options):
    """Write `frame` to old.csv, and return the path of the experiment that is learned from it."""
    path = directory / "old.workbench"
    result = run_cli("learn", write_csv(frame, directory / "old.csv"), "--save", path, *options)
    assert result.status == 0, result.err
    return path
