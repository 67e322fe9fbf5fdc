"""What pruning adds to the time of growing: python -m tests.benchmarks.pruning DIRECTORY

DIRECTORY is as for the j48 benchmark. Each figure is a whole fit, growing included, divided by a fit with no
pruning; for cost-complexity, also by the number of trees that it grows. Columns are sorted beforehand.
"""

import sys
from itertools import product

import pandas as pd

from tests.benchmarks.j48 import load_public_dataset
from tests.benchmarks.timing import measure_min_seconds
from workbench.learning.fit import fit_model, make_task
from workbench.learning.registry import get_strategies
from workbench.learning.settings import Settings

METHODS = [key for key, element in get_strategies("pruning").items() if element.varied]


def measure_warm_seconds(work):
    work()
    return measure_min_seconds(work, budget=1.0)


def compute_time_ratios(dataset, preset):
    tasks = {key: make_task(dataset, Settings(preset, {"pruning": key})) for key in METHODS}
    seconds = pd.Series(
        {key: measure_warm_seconds(lambda task=task: fit_model(task)) for key, task in tasks.items()}
    )
    seconds["cost-complexity"] /= tasks["cost-complexity"].settings["inner_folds"] + 1
    growing = seconds.pop("none")
    return {"growing, ms": 1000 * growing, **(seconds / growing)}


def main(directory):
    datasets = {name: load_public_dataset(directory, name) for name in ("adult", "letter")}
    cases = product(datasets, ("id3", "c45", "cart"))
    table = pd.DataFrame(
        {(name, preset): compute_time_ratios(datasets[name], preset) for name, preset in cases}
    )
    print(table.T.round(2).to_string())


if __name__ == "__main__":
    main(sys.argv[1])
