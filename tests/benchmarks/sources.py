"""Time reading statistics files and SQLite, beside pandas: python -m tests.benchmarks.sources [ROWS]"""

import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat

from workbench.formats.readers import read_table


def create_frame(row_count):
    rng = np.random.default_rng(0)
    amounts = {f"amount{index}": rng.normal(size=row_count).round(3) for index in range(10)}
    codes = {f"code{index}": rng.integers(1, 6, row_count) for index in range(9)}
    return pd.DataFrame(amounts | codes | {"town": rng.choice(["Bonn", "Lyon", "York"], row_count)})


def read_sqlite_frame(path):
    with closing(sqlite3.connect(path)) as connection:
        return pd.read_sql("SELECT * FROM data", connection)


def measure_seconds(read, path):
    """Return the shorter CPU time of two reads, so that imports do not count."""
    durations = []
    for _ in range(2):
        start_time = time.process_time()
        read(path)
        durations.append(time.process_time() - start_time)
    return min(durations)


def main(row_count):
    frame = create_frame(row_count)
    labels = {name: {code: f"level {code}" for code in range(1, 6)} for name in frame if "code" in name}
    with tempfile.TemporaryDirectory() as directory:
        stem = Path(directory, "table")
        pyreadstat.write_sav(frame, stem.with_suffix(".sav"), variable_value_labels=labels, row_compress=True)
        frame.to_stata(stem.with_suffix(".dta"), write_index=False, value_labels=labels, version=118)
        with closing(sqlite3.connect(stem.with_suffix(".db"))) as connection:
            frame.to_sql("data", connection, index=False)
        print(f"{row_count:,} rows, {frame.shape[1]} columns; CPU seconds")
        for suffix, read_frame in {
            ".sav": pd.read_spss,
            ".dta": pd.read_stata,
            ".db": read_sqlite_frame,
        }.items():
            own, peer = (measure_seconds(read, stem.with_suffix(suffix)) for read in (read_table, read_frame))
            print(f"{suffix:5} workbench {own:6.2f}   pandas {peer:6.2f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
