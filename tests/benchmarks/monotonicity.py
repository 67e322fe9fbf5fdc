"""The held-out cost of monotonic constraints: each method's result without and with them, on fixed folds.

Usage: python -m tests.benchmarks.monotonicity TABLE [--increasing COLUMN ...] [--decreasing COLUMN ...]
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

from workbench.base.progress import Progress
from workbench.experiment.pipeline import execute_run
from workbench.experiment.preparation import resolve_config
from workbench.experiment.run_config import RunConfig
from workbench.formats.readers import read_table
from workbench.learning.applicability import find_class_options
from workbench.learning.settings import Settings
from workbench.table.source import ImportOptions

METHODS = (
    Settings(),
    Settings("auto", {"goal": "decide"}),
    Settings("cart"),
    Settings("c45"),
    Settings("id3"),
)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    for option in ("--increasing", "--decreasing"):
        parser.add_argument(option, nargs="*", default=[])
    arguments = parser.parse_args()
    source, config = read_table(arguments.table, ImportOptions()), RunConfig()
    signs = dict.fromkeys(arguments.increasing, 1) | dict.fromkeys(arguments.decreasing, -1)
    recipes = config.recipe, config.recipe.with_monotonic_signs(signs, source.table)
    is_regression = resolve_config(source, config).task.is_regression
    for settings in METHODS:
        if is_regression and find_class_options(settings):
            continue
        results = []
        for recipe in recipes:
            start_time = time.process_time()
            resolved = resolve_config(source, replace(config, recipe=recipe, settings=settings))
            evaluation = execute_run(resolved, 1, Progress(), with_evaluation=True).evaluation
            results.append(
                f"{evaluation.measure.label} {evaluation.primary_estimate.mean:.4f}, "
                f"{evaluation.leaves:.0f} leaves, {time.process_time() - start_time:.1f} s"
            )
        print(f"{settings.summarize():14} {results[0]:40} constrained: {results[1]}", flush=True)


if __name__ == "__main__":
    main()
