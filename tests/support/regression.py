"""Factories for regression data sets and trees."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tests.support.datasets import make_mixed_frame
from tests.support.frames import make_table
from workbench.learning.fit import fit_model, make_task
from workbench.learning.settings import Settings
from workbench.table.column import Role, Table
from workbench.table.dataset import make_dataset


def make_regression_dataset(columns):
    """Return a Dataset of `columns` with the numeric target "y"."""
    table = make_table(pd.DataFrame(columns))
    return make_dataset(
        Table(tuple(replace(c, role=Role.TARGET) if c.name == "y" else c for c in table.columns))
    )


def make_regression_frame(seed, row_count, missing_rate=0.15, noise=1.0):
    """Return numeric and nominal inputs with missing values, and a target "y" that depends on three."""
    frame = make_mixed_frame(seed, row_count, missing_rate=missing_rate)
    signal = frame.smooth.fillna(1) + frame.steps.fillna(0) / 3 + 2 * frame.colour.isin(["b", "d"])
    return frame.assign(y=signal + np.random.default_rng(seed + 1000).normal(0, noise, row_count))


def fit_regression(columns, preset="cart", **options):
    return fit_model(make_task(make_regression_dataset(columns), Settings(preset, options)))
