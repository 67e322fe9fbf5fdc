"""Formulas on a large table, beside pandas: python -m tests.benchmarks.formulas [ROWS]

The workbench's time covers parsing, type checks and evaluation, but not the first import of the parser.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd

from tests.benchmarks.timing import measure_min_seconds
from workbench.table.column import Table
from workbench.table.formula import parse_formula
from workbench.table.formula.evaluation import evaluate_formula
from workbench.table.pandas_adapter import convert_series

PANDAS_EQUIVALENTS = {
    "debt / income": lambda frame: frame.debt / frame.income.replace(0, np.nan),
    "ROUND(LN(MAX(income, 1)), 2)": lambda frame: np.log(frame.income.clip(1)).round(2),
    "YEAR(opened) * 100 + MONTH(opened)": lambda frame: frame.opened.dt.year * 100 + frame.opened.dt.month,
    "IF(debt > income AND region = 'region 7', 'high', 'low')": lambda frame: pd.Categorical(
        np.where((frame.debt > frame.income) & (frame.region.str.lower() == "region 7"), "high", "low")
    ),
    "CONTAINS(email, '77@')": lambda frame: frame.email.str.lower().str.contains("77@", regex=False),
}


def generate_frame(row_count):
    """2 % of the cells are missing, and every email address is distinct."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "debt": random.lognormal(9, 1, row_count),
            "income": random.integers(0, 90, row_count) * 1000.0,
            "opened": pd.to_datetime(random.integers(10**9, 2 * 10**9, row_count), unit="s"),
            "region": random.choice([f"Region {index}" for index in range(40)], row_count),
            "email": [f"User{index}@example.org" for index in range(row_count)],
        }
    )
    return frame.mask(random.random(frame.shape) < 0.02)


def evaluate_text(text, table):
    parse_formula.cache_clear()
    return evaluate_formula(parse_formula(text), table)


def main(row_count):
    frame = generate_frame(row_count)
    table = Table(tuple(convert_series(name, frame[name]) for name in frame))
    parse_formula("1")
    print(f"{row_count:,} rows; best time in seconds\n{'workbench':>9} {'pandas':>8}  formula")
    for text, compute_in_pandas in PANDAS_EQUIVALENTS.items():
        seconds = measure_min_seconds(partial(evaluate_text, text, table), 1.0)
        print(f"{seconds:9.3f} {measure_min_seconds(partial(compute_in_pandas, frame), 1.0):8.3f}  {text}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
