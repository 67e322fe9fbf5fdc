"""Conversions between DataFrame and Table, and a synthetic customer table."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from workbench.formats.writers import to_arrow_array
from workbench.table.column import Role, Table
from workbench.table.pandas_adapter import convert_series, make_nominal_column


def make_table(frame, target=None):
    """Every column is an input, except the target, whose values become classes."""
    return Table(
        tuple(
            replace(make_nominal_column(str(name), series), role=Role.TARGET)
            if name == target
            else convert_series(str(name), series)
            for name, series in frame.items()
        )
    )


def to_frame(table):
    return pa.table({column.name: to_arrow_array(column) for column in table.columns}).to_pandas()


def make_churn_frame(row_count, seed=0):
    """Return customers of whom about a fifth churn, mostly new ones on monthly contracts.

    `tenure` has gaps.
    """
    random = np.random.default_rng(seed)
    contract = random.choice(["monthly", "yearly", "two years"], row_count)
    tenure = random.integers(0, 60, row_count).astype(float)
    charges = (random.uniform(20, 90, row_count) + 30 * (contract == "monthly")).round(2)
    rates = 1 / (1 + np.exp(1.5 - 1.5 * (contract == "monthly") + 0.05 * tenure - 0.01 * charges))
    tenure[random.random(row_count) < 0.05] = np.nan
    return pd.DataFrame(
        {
            "customer_id": [f"C{index:05}" for index in range(row_count)],
            "contract": contract,
            "tenure": tenure,
            "charges": charges,
            "churn": np.where(random.random(row_count) < rates, "yes", "no"),
        }
    )
