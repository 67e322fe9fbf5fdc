"""How far the automatic choice of groups and time order moves the default result on each table.

Run: python -m tests.benchmarks.validation_choice DIRECTORY, which holds *.csv.gz tables with the target last.
"""

import argparse
import sys
from pathlib import Path

from workbench.evaluation.evaluate import evaluate_task
from workbench.evaluation.validation_plan import ValidationPlan
from workbench.experiment.preparation import resolve_config
from workbench.experiment.run_config import RunConfig
from workbench.formats.readers import read_table
from workbench.text.summaries import format_estimate


def compare_with_independent_rows(path):
    """Print both results for the table at `path`, and return whether they are within the interval."""
    source = read_table(path)
    automatic, independent = (
        resolve_config(
            source, RunConfig(validation_plan=ValidationPlan(detect_groups=detect, detect_time=detect))
        )
        for detect in (True, False)
    )
    if automatic.task.dataset.fold_groups is None and automatic.task.dataset.times is None:
        print(f"{path.name:22} same folds", flush=True)
        return True
    new, old = (
        evaluate_task(*resolved.create_evaluation_arguments(resolved.task.progress))
        for resolved in (automatic, independent)
    )
    is_within = old.primary_estimate.low <= new.primary_estimate.mean <= old.primary_estimate.high
    old_text, new_text = (format_estimate(result.primary_estimate, result.measure) for result in (old, new))
    print(
        f"{path.name:22} {old_text} -> {new_text}{'' if is_within else '  missed'}  ",
        *new.scheme.reasons,
        flush=True,
    )
    return is_within


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    paths = sorted(parser.parse_args().directory.rglob("*.csv.gz"))
    results = [compare_with_independent_rows(path) for path in paths]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
