"""Regression beside its peers: python -m tests.benchmarks.regression DIRECTORY [accuracy] [pruning] [growing]

DIRECTORY holds NAME.csv.gz and NAME.folds for each table, with index.csv and peers.csv. The target is the
last
column. The parts are the benchmark_ functions below. YDF is timed if it is installed.
"""

import sys
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeRegressor

from tests.benchmarks.auto import print_rows
from tests.benchmarks.growing import measure_ydf_seconds, print_row
from tests.benchmarks.timing import generate_numeric_table, load_public_table, measure_min_seconds
from tests.support.regression import make_regression_dataset
from workbench import TreeRegressor
from workbench.base.threads import map_parallel
from workbench.learning.fit import fit_model, make_task
from workbench.learning.settings import Settings
from workbench.objective.regression import MEAN, RANGE_HIGH, RANGE_LOW


@cache
def load_datasets(directory):
    datasets = {}
    for name, nominal_columns in pd.read_csv(directory / "index.csv", index_col=0)["nominal_columns"].items():
        frame, targets = load_public_table(directory, name)
        for column in [] if pd.isna(nominal_columns) else nominal_columns.split("|"):
            frame[column] = frame[column].map(str, na_action="ignore")
        dataset = make_regression_dataset(frame.add_prefix("x ").assign(y=targets))
        datasets[name] = dataset, np.loadtxt(directory / f"{name}.folds", dtype=int)
    return datasets


def cross_validate(dataset, folds, settings):
    """Return the pooled R², the mean leaf count and the coverage of the 80 % range."""
    task, targets = make_task(dataset, settings), dataset.targets

    def fit_fold(fold):
        tree = fit_model(task.select_rows(folds != fold)).model
        test_rows = np.flatnonzero(folds == fold).astype(np.int32)
        return tree.predict(dataset.features, test_rows).probabilities, tree.n_leaves

    fold_outputs, leaf_counts = zip(*map_parallel(fit_fold, np.unique(folds)), strict=True)
    outputs, targets = np.vstack(fold_outputs), targets[np.argsort(folds, kind="stable")]
    return {
        "r2": 1 - np.mean((outputs[:, MEAN] - targets) ** 2) / targets.var(),
        "leaves": np.mean(leaf_counts),
        "coverage": np.mean((outputs[:, RANGE_LOW] <= targets) & (targets <= outputs[:, RANGE_HIGH])),
    }


def compute_scores(directory, preset="auto", **options):
    settings = Settings(preset, options)
    return pd.DataFrame(
        {name: cross_validate(*pair, settings) for name, pair in load_datasets(directory).items()}
    ).T


def summarize_scores(scores):
    summary = {"R²": f"{scores['r2'].mean():.4f}", "leaves": f"{np.exp(np.log(scores['leaves']).mean()):.1f}"}
    if "coverage" in scores:
        summary["coverage"] = "{:.3f} ({:.2f} to {:.2f})".format(
            *scores["coverage"].agg(["mean", "min", "max"])
        )
    return summary


def benchmark_accuracy(directory):
    scores = compute_scores(directory)
    print(scores.round(3), end="\n\n")
    own_scores = [("Auto", scores), ("Auto, 16 leaves", compute_scores(directory, max_leaves=16))]
    peer_scores = pd.read_csv(directory / "peers.csv").groupby("learner")
    print_rows(
        {name: summarize_scores(learner_scores) for name, learner_scores in [*own_scores, *peer_scores]}
    )


def benchmark_seeds(directory):
    print_rows({f"seed {seed}": summarize_scores(compute_scores(directory, seed=seed)) for seed in (2, 3, 4)})


def benchmark_pruning(directory):
    methods = ("none", "chi-square", "mdl", "reduced-error", "cost-complexity")
    print_rows({key: summarize_scores(compute_scores(directory, "cart", pruning=key)) for key in methods})


def measure_growing(row_count, min_leaf):
    frame, targets = generate_numeric_table(row_count, n_classes=None)
    estimators = (
        TreeRegressor(pruning="none", min_leaf=min_leaf),
        DecisionTreeRegressor(min_samples_leaf=min_leaf),
    )
    own, scikit = (
        measure_min_seconds(lambda estimator=estimator: estimator.fit(frame, targets))
        for estimator in estimators
    )
    peers = [scikit, measure_ydf_seconds(frame, targets, min_leaf, "REGRESSION")]
    print_row(f"grow, minimum leaf size {min_leaf}", frame.shape, own, peers)


def benchmark_growing(_directory):
    TreeRegressor(pruning="none").fit(*generate_numeric_table(500, n_classes=None))
    print("| work | table | workbench, s | scikit-learn, s | YDF, s | times faster |\n" + "| --- " * 6 + "|")
    for row_count in (100_000, 1_000_000):
        for min_leaf in (1, 2):
            measure_growing(row_count, min_leaf)


if __name__ == "__main__":
    for part in sys.argv[2:] or ["accuracy", "pruning", "growing"]:
        globals()[f"benchmark_{part}"](Path(sys.argv[1]))
