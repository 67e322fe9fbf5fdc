"""Timing helpers and input tables shared by the benchmarks."""

import time
from pathlib import Path

import numpy as np
import pandas as pd


def measure_min_seconds(work, budget=3.0):
    """Return the minimum duration of `work` over 1 to 200 runs within `budget` seconds."""
    times = []
    while not times or (sum(times) < budget and len(times) < 200):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def load_public_table(directory, name):
    """The inputs and the classes of NAME.csv.gz, whose last column is the class."""
    frame = pd.read_csv(Path(directory) / f"{name}.csv.gz", keep_default_na=False, na_values=[""])
    return frame.iloc[:, :-1], frame.iloc[:, -1]


def generate_numeric_table(n_rows, n_columns=20, n_classes=2, seed=0):
    """Normal columns. The target is a noisy, partly non-linear function of five of them.

    It is cut into `n_classes` classes, or stays numeric if that is None.
    """
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(n_columns, n_rows))
    # Anywhere among the columns, since a search that meets the best one first can skip more.
    a, b, c, d, e = (features[column] for column in rng.permutation(n_columns)[:5])
    signal = a + b * c + np.sin(2 * d) + e / 2 + rng.normal(size=n_rows) / 2
    frame = pd.DataFrame(features.T, columns=[f"x{column}" for column in range(n_columns)], copy=False)
    if n_classes is None:
        return frame, pd.Series(signal, name="target")
    return frame, pd.Series(pd.qcut(signal, n_classes, labels=False), name="class")


def generate_nominal_table(n_rows, seed=0):
    """The numeric table with 17 of its 20 columns cut into 3 to 19 shuffled categories."""
    frame, labels = generate_numeric_table(n_rows, seed=seed)
    rng = np.random.default_rng(seed)
    for n_values, name in enumerate(frame.columns[:17], 3):
        names = rng.permutation([f"value {value}" for value in range(n_values)])
        frame[name] = names[pd.qcut(frame[name], n_values, labels=False)]
    return frame, labels
