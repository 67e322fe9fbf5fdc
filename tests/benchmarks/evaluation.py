"""Cross-validation and a learning curve beside scikit-learn's, and the comparison of 42 methods.

Run: python -m tests.benchmarks.evaluation DIRECTORY [--large adult] [--small credit-g]
The directory holds NAME.csv.gz tables whose last column is the class.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import parallel_config
from sklearn import model_selection
from sklearn.tree import DecisionTreeClassifier

from tests.benchmarks.timing import load_public_table, measure_min_seconds
from tests.support.frames import make_table
from workbench.base.threads import get_thread_count, map_parallel
from workbench.evaluation.comparison import compare_settings, get_default_choices
from workbench.evaluation.evaluate import evaluate_task
from workbench.evaluation.learning_curve import (
    DEFAULT_POINT_COUNT,
    compute_learning_curve,
    compute_training_fractions,
)
from workbench.evaluation.splits import make_splits
from workbench.evaluation.validation_plan import ValidationPlan
from workbench.learning.fit import fit_model, make_task
from workbench.learning.settings import Settings
from workbench.objective.cost_matrix import CostMatrix
from workbench.table.dataset import make_dataset

FULL_TREE = Settings("id3", {"splits": "binary", "min_leaf": 2})


def create_uncached_task(frame, settings, matrix=None):
    """A new data set each time, so that sorting its columns is timed too."""
    return make_task(make_dataset(make_table(frame, frame.columns[-1])), settings, matrix)


def compare_with_scikit_learn(frame):
    """Both start from the frame, use every core, and score training rows as well as test rows.

    scikit-learn has no splits on groups of categories, so it is timed on both usual encodings.
    """
    inputs, labels = frame.iloc[:, :-1], pd.factorize(frame.iloc[:, -1])[0]
    words = inputs.select_dtypes(exclude="number").columns
    encodings = {
        "one-hot": lambda: pd.get_dummies(inputs).to_numpy(np.float32),
        "ordinal": lambda: inputs.assign(**{name: pd.factorize(inputs[name])[0] for name in words}).to_numpy(
            np.float32
        ),
    }
    tree = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2, random_state=0)
    shared = {
        "cv": model_selection.StratifiedKFold(10, shuffle=True, random_state=0),
        "n_jobs": get_thread_count(),
    }
    fractions = compute_training_fractions(len(frame), DEFAULT_POINT_COUNT)
    jobs = {
        "10-fold": (evaluate_task, model_selection.cross_validate, {"return_train_score": True}),
        "10-point curve": (
            compute_learning_curve,
            model_selection.learning_curve,
            {"train_sizes": fractions, "shuffle": True},
        ),
    }
    evaluate_task(create_uncached_task(frame[:500], FULL_TREE), None, ValidationPlan())
    for name, (own_result, peer_result, options) in jobs.items():
        own = measure_min_seconds(
            lambda own_result=own_result: own_result(
                create_uncached_task(frame, FULL_TREE), None, ValidationPlan()
            )
        )
        line = f"{name:15} {own:6.2f} s"
        for encoding, encoded in encodings.items():
            # Threads spare it the start of processes and the copying of the table.
            with parallel_config("threading"):
                peer = measure_min_seconds(
                    lambda f=peer_result, e=encoded, o=options: f(tree, e(), labels, **shared, **o)
                )
            line += f"   scikit-learn, {encoding} {peer:6.2f} s = {peer / own:4.1f} ×"
        print(line, flush=True)


def measure_interactive_evaluation(frame):
    """With C4.5, and a cost of 5 for missing the rarest class."""
    classes = frame.iloc[:, -1].astype(str).value_counts().index
    costs = 1 - np.eye(len(classes))
    costs[-1] *= 5
    matrix = CostMatrix.from_array(classes, costs)
    task = create_uncached_task(frame, Settings("c45"), matrix)
    trials = make_splits(task, ValidationPlan())
    folds = [trials[number].task for number in range(len(trials))]
    evaluate_task(task, matrix, ValidationPlan())  # It may have to compile.
    whole = measure_min_seconds(lambda: evaluate_task(task, matrix, ValidationPlan()))
    fits = measure_min_seconds(lambda: list(map_parallel(fit_model, folds)))
    print(f"10-fold with costs {whole * 1000:6.1f} ms, of which the fits {fits * 1000:.1f} ms")

    # On a complete table the missing-value strategies share their trees, so time one with gaps too.
    gaps = np.random.default_rng(0).random(frame.shape) < 0.02
    gaps[:, -1] = False
    choices = {family: get_default_choices(family) for family in ("pruning", "missing")}
    for name, table in (("as it is", frame), ("with 2 % of its cells emptied", frame.mask(gaps))):
        task = create_uncached_task(table, Settings("c45"), matrix)
        seconds = measure_min_seconds(
            lambda task=task: compare_settings(task, matrix, ValidationPlan(), choices)
        )
        print(f"every pruning × missing combination, {name}: {seconds:.2f} s", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--large", default="adult")
    parser.add_argument("--small", default="credit-g")
    arguments = parser.parse_args()
    for name, benchmark in (
        (arguments.small, measure_interactive_evaluation),
        (arguments.large, compare_with_scikit_learn),
    ):
        frame = pd.concat(load_public_table(arguments.directory, name), axis=1)
        print(f"{name}, {len(frame):,} rows, {get_thread_count()} threads")
        benchmark(frame)


if __name__ == "__main__":
    main()
