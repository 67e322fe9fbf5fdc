"""Experiments to export, and reference predictions from the package's own model."""

import numpy as np
import pandas as pd

from workbench.experiment.experiment import Experiment, Run
from workbench.experiment.pipeline import run_experiment
from workbench.experiment.run_config import RunConfig
from workbench.formats.readers import read_table
from workbench.formats.readers.column_mapping import read_table_like
from workbench.learning.settings import Settings
from workbench.learning.task import FitResult
from workbench.model.nodes import build_nodes
from workbench.model.tree import Tree
from workbench.objective.classification import ClassificationObjective, compute_class_probabilities
from workbench.objective.regression import RANGE_HIGH, RANGE_LOW
from workbench.table.column import Column, Table
from workbench.table.dataset import recode_column
from workbench.table.recipe.recipe import Recipe
from workbench.table.source import ImportOptions, Source


def train_experiment(directory, frame, *steps, matrix=None, missing_markers=(), **options):
    frame.to_csv(directory / "train.csv", index=False)
    source = read_table(directory / "train.csv", ImportOptions(missing=missing_markers))
    config = RunConfig(Recipe(steps), Settings("id3", options), matrix)
    return run_experiment(Experiment(source, config), with_evaluation=False)


def make_experiment_from_splits(schema, splits, seed=0, loss=None):
    """Return an experiment whose tree has `splits`, random class counts and random branch fractions."""
    random, nodes, size = np.random.default_rng(seed), build_nodes(splits), len(schema.classes)
    weights = random.integers(1, 4, len(nodes))
    nodes = nodes.with_branch_fractions(
        np.append(1, weights[1:] / np.bincount(nodes.parent[1:], weights[1:])[nodes.parent[1:]])
    )
    # Small whole counts make ties common.
    counts = random.integers(0, 3, (len(nodes), size)).astype(float)
    tree = Tree(
        schema,
        nodes,
        counts,
        compute_class_probabilities(counts),
        ClassificationObjective(1 - np.eye(size) if loss is None else loss),
    )
    source = Source(
        Table(tuple(Column(column_schema, np.empty(0)) for column_schema in schema.inputs)), "made"
    )
    return Experiment(
        source,
        runs=(Run(1, "", RunConfig(), FitResult(tree, tree, np.empty(0, np.int32))),),
        current_run_number=1,
    )


def predict_via_file(directory, experiment, frame):
    """Predict `frame` through a CSV file, so that the reader and the recipe are applied."""
    frame.assign(row=range(len(frame))).to_csv(directory / "score.csv", index=False)
    table = read_table_like(directory / "score.csv", experiment.source).table
    table, model = experiment.run.config.recipe.replay(table), experiment.run.model
    return model.predict(
        [recode_column(table.get_column(element.name), element) for element in model.schema.inputs]
    )


def predict_class_names(directory, experiment, frame):
    classes = experiment.run.model.schema.classes
    return [classes[decision] for decision in predict_via_file(directory, experiment, frame).decisions]


def list_outputs(model, prediction):
    """Return the outputs of `prediction` as lists, by their names in a scored file."""
    if model.schema.is_regression:
        outputs = {
            "prediction": prediction.decisions.tolist(),
            "prediction_low": prediction.probabilities[:, RANGE_LOW].tolist(),
            "prediction_high": prediction.probabilities[:, RANGE_HIGH].tolist(),
        }
    else:
        outputs = {"prediction": [model.decision_names[index] for index in prediction.decisions]}
        for index, name in enumerate(model.schema.classes):
            outputs[f"probability_{name}"] = prediction.probabilities[:, index].tolist()
    return outputs | {
        "leaf": [number or None for number in model.leaf_numbers[prediction.leaf_indices].tolist()]
    }


def make_customer_frame(n_rows, seed, unseen=False):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": random.integers(18, 70, n_rows).astype(float),
            "debt": random.normal(0, 1, n_rows),
            "region": random.choice(["north", "south", "east", "NA", *["abroad"] * unseen], n_rows),
            "opened": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 900, n_rows), "D"),
        }
    )
    risk = frame.age.between(30, 45) + frame.debt / 2 + (frame.region == "east") + (frame.opened > "2021-03")
    outcome = np.array(["good", "late", "bad"])[np.digitize(risk + random.normal(0, 0.3, n_rows), [0.8, 1.6])]
    return frame.mask(random.random(frame.shape) < 0.15).assign(outcome=outcome)


def as_text(frame, seed=0):
    """Convert every value to text, with common missing-value tokens for NaN."""
    gaps = np.random.default_rng(seed).choice(["", "?", " ? ", "#N/A"], frame.shape)
    return frame.map(str).where(frame.notna(), gaps)
