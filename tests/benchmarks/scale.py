"""Time and peak memory of a full tree on 1 and 10 million rows: python -m tests.benchmarks.scale [ROWS...]

Each size runs in a fresh process. Its peak holds everything: Python, the libraries, the table and the tree.
"""

import multiprocessing
import resource
import sys

from tests.benchmarks.growing import create_classifier
from tests.benchmarks.timing import generate_numeric_table, measure_min_seconds


def measure_full_tree(n_rows):
    create_classifier().fit(*generate_numeric_table(500))
    frame, labels = generate_numeric_table(n_rows)
    seconds = measure_min_seconds(lambda: create_classifier().fit(frame, labels), budget=0)
    peak, table = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024, frame.memory_usage().sum()
    print(
        f"| {n_rows:,} | {seconds:.3g} | {table / 1e9:.2f} | {peak / 1e9:.2f} | {peak / table:.1f} |",
        flush=True,
    )


if __name__ == "__main__":
    print("| rows | seconds | table, GB | peak, GB | peak / table |\n" + "| --- " * 5 + "|", flush=True)
    for size in map(int, sys.argv[1:] or [1_000_000, 10_000_000]):
        process = multiprocessing.get_context("spawn").Process(target=measure_full_tree, args=(size,))
        process.start()
        process.join()
