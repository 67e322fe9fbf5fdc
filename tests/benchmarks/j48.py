"""The c45 preset beside Weka's J48: python -m tests.benchmarks.j48 DIRECTORY [WEKA.JAR]

DIRECTORY has NAME.csv.gz, NAME.folds, index.csv with `nominal_columns`, and peers.csv with J48's results on
those folds. The status is 1 unless accuracy agrees within 0.2 points and leaves within 2 % on every table.
With the jar, both are timed too. J48's time is the lesser of a first fit and a warmed-up one.
"""

import re
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from tests.benchmarks.timing import generate_numeric_table, load_public_table, measure_min_seconds
from tests.support.datasets import make_dataset_from_columns
from tests.support.weka_oracle import format_arff
from workbench.learning.fit import fit_model, make_task
from workbench.learning.settings import Settings

C45 = Settings("c45")
WEKA_FOLDS = 3


def load_public_dataset(directory, name):
    frame, labels = load_public_table(directory, name)
    coded = pd.read_csv(Path(directory) / "index.csv", index_col=0, keep_default_na=False).nominal_columns[
        name
    ]
    return make_dataset_from_columns(
        frame.astype(dict.fromkeys(filter(None, coded.split("|")), "category")).assign(y=labels)
    )


def cross_validate_c45(dataset, folds):
    right, leaves = 0, []
    for fold in np.unique(folds):
        model = fit_model(make_task(dataset, C45, rows=np.flatnonzero(folds != fold))).model
        held = np.flatnonzero(folds == fold).astype(np.int32)
        right += np.count_nonzero(model.predict(dataset.features, held).decisions == dataset.labels[held])
        leaves.append(model.n_leaves)
    return right / dataset.n_rows, np.mean(leaves)


def benchmark_agreement(directory):
    peers = pd.read_csv(directory / "peers.csv").query("learner == 'J48-nonempty'").set_index("dataset")
    own_result = [
        cross_validate_c45(load_public_dataset(directory, name), np.loadtxt(directory / f"{name}.folds"))
        for name in peers.index
    ]
    measures = ["accuracy", "leaves"]
    table = pd.DataFrame(own_result, peers.index, measures).join(peers[measures].add_suffix(" J48"))
    close_accuracy = (table["accuracy"] - table["accuracy J48"]).abs() <= 0.002
    return table.assign(agrees=close_accuracy & ((table["leaves"] / table["leaves J48"] - 1).abs() <= 0.02))


def measure_j48_seconds(dataset, jar):
    with tempfile.TemporaryDirectory() as directory:
        (table := Path(directory) / "table.arff").write_text(format_arff(dataset))
        runs = []
        for arguments in (["-no-cv"], ["-x", str(WEKA_FOLDS)]):
            started = time.perf_counter()
            command = ["java", "-cp", jar, "weka.classifiers.trees.J48", "-t", table, *arguments]
            stdout = subprocess.run(command, check=True, capture_output=True, text=True).stdout
            runs.append(time.perf_counter() - started)
    first = float(re.search(r"Time taken to build model: ([\d.]+)", stdout)[1])
    # The folds together train on WEKA_FOLDS - 1 times the table.
    return min(first, (runs[1] - runs[0]) / (WEKA_FOLDS - 1))


def benchmark_speed(directory, jar):
    frame, labels = generate_numeric_table(20_000, 12)
    gaps = make_dataset_from_columns(
        frame.mask(np.random.default_rng(0).random(frame.shape) < 0.3).assign(y=labels)
    )
    datasets = {name: load_public_dataset(directory, name) for name in ("adult", "letter")} | {
        "30 % missing": gaps
    }
    # A copy of the data set has to sort its columns again, as a first fit does.
    seconds = {
        name: (
            measure_min_seconds(lambda data=data: fit_model(make_task(replace(data), C45))),
            measure_j48_seconds(data, jar),
        )
        for name, data in datasets.items()
    }
    table = pd.DataFrame(seconds, ["seconds", "seconds J48"]).T
    return table.assign(times_faster=table["seconds J48"] / table["seconds"])


if __name__ == "__main__":
    results = benchmark_agreement(Path(sys.argv[1]))
    print(results.round(5).to_string())
    if len(sys.argv) > 2:
        print(benchmark_speed(Path(sys.argv[1]), sys.argv[2]).round(3).to_string())
    sys.exit(0 if results.agrees.all() else 1)
