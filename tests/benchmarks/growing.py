"""Growing and predicting, beside scikit-learn and YDF: python -m tests.benchmarks.growing [DIRECTORY]
[NAME...]

Every learner starts from the same DataFrame and grows a full, exact entropy tree with at least 2 rows a leaf.
DIRECTORY holds letter, adult and credit-g as .csv.gz; "-" skips them. YDF is timed if it is installed.
"""

import importlib.util
import os
import sys

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder
from sklearn.tree import DecisionTreeClassifier

from tests.benchmarks.timing import (
    generate_nominal_table,
    generate_numeric_table,
    load_public_table,
    measure_min_seconds,
)
from workbench import TreeClassifier

GENERATED = {
    "numeric-100k": lambda: generate_numeric_table(100_000),
    "numeric-1m": lambda: generate_numeric_table(1_000_000),
    "small": lambda: generate_numeric_table(500, 10),
    "wide": lambda: generate_numeric_table(2_000, 2_000),
    "26-classes": lambda: generate_numeric_table(30_000, n_classes=26),
    "nominal": lambda: generate_nominal_table(100_000),
}


def create_classifier():
    return TreeClassifier(preset="id3", splits="binary", min_leaf=2)


def create_scikit_learners(frame):
    """With text columns it is timed under both encodings, and the quicker one counts."""

    def create_tree():
        return DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2, random_state=0)

    text = make_column_selector(dtype_exclude=np.number)
    if not text(frame):
        return [create_tree()]
    encoders = OrdinalEncoder(), OneHotEncoder(sparse_output=False, dtype=np.float32)
    return [
        make_pipeline(make_column_transformer((e, text), remainder="passthrough"), create_tree())
        for e in encoders
    ]


def measure_ydf_seconds(frame, labels, min_leaf=2, task="CLASSIFICATION"):
    if not importlib.util.find_spec("ydf"):
        return np.nan
    import ydf

    table = frame.assign(label=labels)
    table = table.astype(dict.fromkeys(table.select_dtypes(exclude=np.number), object)).fillna("")
    options = {
        "max_depth": -1,
        "min_examples": min_leaf,
        "validation_ratio": 0.0,
        "num_threads": os.cpu_count(),
    }
    return measure_min_seconds(
        lambda: ydf.CartLearner(label="label", task=ydf.Task[task], **options).train(table, verbose=0)
    )


def print_row(name, size, own, peers):
    times = " | ".join("" if np.isnan(seconds) else f"{seconds:.3g}" for seconds in (own, *peers))
    print(f"| {name} | {size[0]:,} × {size[1]:,} | {times} | {np.nanmin(peers) / own:.1f} |", flush=True)


def measure_fit(name, frame, labels):
    own = measure_min_seconds(lambda: create_classifier().fit(frame, labels))
    scikit = min(measure_min_seconds(lambda e=e: e.fit(frame, labels)) for e in create_scikit_learners(frame))
    print_row(f"grow {name}", frame.shape, own, [scikit, measure_ydf_seconds(frame, labels)])


def measure_predict(name, frame, labels):
    million = pd.concat([frame] * (1_000_000 // len(frame) + 1), ignore_index=True)[:1_000_000]
    own, *peers = (
        measure_min_seconds(lambda model=model: model.predict(million))
        for model in [
            learner.fit(frame, labels) for learner in (create_classifier(), *create_scikit_learners(frame))
        ]
    )
    print_row(f"predict {name}", million.shape, own, [min(peers), np.nan])


def main(directory="-", *names):
    tables = {
        name: lambda name=name: load_public_table(directory, name)
        for name in ("letter", "adult", "credit-g")
        if directory != "-"
    }
    create_classifier().fit(*generate_nominal_table(500)).predict(generate_nominal_table(500)[0])
    print("| work | table | workbench, s | scikit-learn, s | YDF, s | times faster |\n" + "| --- " * 6 + "|")
    for name, make in (tables | GENERATED).items():
        if name in names or not names:
            measure_fit(name, *make())
            if name in ("letter", "adult", "numeric-100k"):
                measure_predict(name, *make())


if __name__ == "__main__":
    main(*sys.argv[1:])
