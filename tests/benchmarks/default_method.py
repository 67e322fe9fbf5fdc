"""The default commands beside those of another checkout.

Run: python -m tests.benchmarks.default_method DIRECTORY CHECKOUT [NAME ...]
DIRECTORY holds NAME.csv.gz tables whose last column is the class. `evaluate` and `curve` are timed in a
process
that has already run them on a sample, so start-up is excluded. `learn` is timed as a whole process.
"""

import resource
import subprocess
import sys
import time
from pathlib import Path

DEFAULT_TABLES = ("credit-g", "hypothyroid", "ranking/hmeq", "ranking/telco", "letter", "adult")
TIMING_SCRIPT = """
import contextlib, os, sys, time
from workbench.cli.main import main

command, *paths = sys.argv[1:]
for arguments in [[f"sample:{key}", "--folds", "2"] for key in ("credit-g", "vote")] + [[p] for p in paths]:
    wall, cpu, sys.argv[1:] = time.perf_counter(), time.process_time(), [command, *arguments]
    try:
        with contextlib.redirect_stdout(open(os.devnull, "w")):
            main()
    except SystemExit as exit_request:
        assert not exit_request.code
    print(time.perf_counter() - wall, time.process_time() - cpu)
"""


def measure_command(checkout, command, paths):
    """Return the wall and CPU seconds of `command` on each of `paths`."""
    arguments = [sys.executable, "-c", TIMING_SCRIPT, command, *map(str, paths)]
    output = subprocess.run(arguments, cwd=checkout, check=True, stdout=subprocess.PIPE, text=True).stdout
    return [tuple(map(float, line.split())) for line in output.splitlines()[-len(paths) :]]


def measure_process(checkout, arguments):
    """Return the wall and CPU seconds of one `python -m workbench` process."""
    wall, cpu = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(
        [sys.executable, "-m", "workbench", *arguments], cwd=checkout, check=True, capture_output=True
    )
    return time.perf_counter() - wall, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu


def print_row(work, own, other):
    cells = [
        f"{own_seconds:.2f} | {other_seconds:.2f} | {other_seconds / own_seconds:.2f}"
        for own_seconds, other_seconds in zip(own, other, strict=True)
    ]
    print(f"| {work} | {' | '.join(cells)} |", flush=True)


def main():
    directory, checkouts = Path(sys.argv[1]).resolve(), (Path.cwd(), Path(sys.argv[2]))
    names = sys.argv[3:] or DEFAULT_TABLES
    print("| work | wall, s | other | times faster | CPU, s | other | times faster |\n" + "| --- " * 7 + "|")
    for command in ("evaluate", "curve"):
        paths = [directory / f"{name}.csv.gz" for name in names]
        results = [measure_command(checkout, command, paths) for checkout in checkouts]
        for name, *seconds in zip(names, *results, strict=True):
            print_row(f"{command} {name}", *seconds)
    for table in ("sample:tennis", str(directory / "credit-g.csv.gz")):
        runs = [[measure_process(checkout, ["learn", table]) for checkout in checkouts] for _ in range(5)]
        print_row(f"learn {Path(table).name}", *map(min, zip(*runs, strict=True)))


if __name__ == "__main__":
    main()
