"""Loading a mixed CSV file, beside pandas.read_csv: python -m tests.benchmarks.loading [ROWS]

Each reader runs in a fresh process, after its imports. Memory is the rise in that process's peak.
The stall is the longest wait of a thread that wakes every millisecond, as the window's would.
"""

import json
import resource
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd

from workbench.formats.readers import read_table

READERS = {"pandas": pd.read_csv, "workbench": read_table}
REPEATS = 7


def write_table(path, n_rows):
    """Ten numeric columns, eight nominal, one of dates and the class; 2 % of some are empty."""
    random = np.random.default_rng(0)
    for start in range(0, n_rows, 250_000):
        size = min(250_000, n_rows - start)
        columns = {f"amount{n}": random.normal(50, 10 ** (n % 4), size).round(2 + n % 3) for n in range(6)}
        columns |= {f"count{n}": random.integers(0, 10 ** (n + 2), size) for n in range(4)}
        for n, n_values in enumerate((2, 3, 5, 8, 12, 40, 200, 1000)):
            columns[f"kind{n}"] = np.array([f"type {v}" for v in range(n_values)])[
                random.integers(0, n_values, size)
            ]
        columns["day"] = (np.datetime64("2015-01-01") + random.integers(0, 3000, size)).astype(str)
        columns["class"] = random.choice(["good", "bad"], size)
        frame = pd.DataFrame(columns)
        for name in ("amount0", "amount3", "kind2"):
            frame.loc[random.random(size) < 0.02, name] = None
        frame.to_csv(path, mode="a", header=start == 0, index=False)


def measure_reader(reader, path):
    with tempfile.TemporaryDirectory() as directory:
        write_table(Path(directory) / "small.csv", 50)
        READERS[reader](Path(directory) / "small.csv")
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    started, cpu = time.perf_counter(), time.process_time()
    results = []
    worker = threading.Thread(target=lambda: results.append(READERS[reader](path)))
    worker.start()
    stall = 0.0
    while worker.is_alive():
        sleep_start = time.perf_counter()
        time.sleep(0.001)
        stall = max(stall, time.perf_counter() - sleep_start)
    assert results, "The reader failed."
    return {
        "seconds": time.perf_counter() - started,
        "cpu seconds": time.process_time() - cpu,
        "MB": (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024,
        "stall ms": stall * 1000,
    }


def run_in_subprocess(*arguments):
    command = [sys.executable, "-m", "tests.benchmarks.loading", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def main(n_rows):
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "mixed.csv"
        # A child inherits its parent's peak, so the parent must stay small.
        run_in_subprocess("write", path, n_rows)
        print(f"{n_rows:,} rows x 20 columns, {path.stat().st_size / 1e6:.0f} MB; medians of {REPEATS} runs")
        runs = [{"reader": name} | json.loads(run_in_subprocess(name, path)) for name in [*READERS] * REPEATS]
    results = pd.DataFrame(runs).groupby("reader").median()
    results.loc["ratio"] = results.loc["workbench"] / results.loc["pandas"]
    print(results.round(2).to_string())


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["write", path, n_rows]:
            write_table(path, int(n_rows))
        case [reader, path]:
            print(json.dumps(measure_reader(reader, path)))
        case arguments:
            main(int(arguments[0]) if arguments else 1_000_000)
