"""A model's expected outcome in each leaf, against the actual outcome of scored rows."""

from dataclasses import dataclass

import numpy as np

from workbench.evaluation.results import Estimate
from workbench.evaluation.segments import compute_mean_margins, compute_test_sample, compute_wilson_intervals
from workbench.model.rules import Model
from workbench.objective.regression import MEAN
from workbench.table.dataset import Dataset


@dataclass(frozen=True)
class LeafOutcome:
    """The rate of the class `class_name` in the leaf numbered `leaf` or, without a class, the mean target.

    `actual` has a 95 % interval, whose ends are NaN for the mean of a single row.
    """

    leaf: int
    class_name: str | None
    row_count: int
    expected: float
    actual: Estimate


def compute_leaf_outcomes(model: Model, dataset: Dataset, positive_class: int) -> tuple[LeafOutcome, ...]:
    """Return the outcome of each leaf that a row of `dataset` reaches, in order of leaf number.

    The class is `positive_class` if `model` has two classes, and otherwise the leaf's most probable one.
    """
    sample = compute_test_sample(model, dataset, dataset.get_all_rows())
    leaves = model.leaf_indices[sample.weights[model.leaf_indices] > 0]
    statistics, sizes = sample.statistics[leaves], sample.effective_row_counts[leaves]
    prediction = model.predict(dataset.features)
    if model.schema.is_regression:
        class_names: list[str | None] = [None] * len(leaves)
        row_expectations = prediction.decisions
        actual = model.objective.estimate_outputs(statistics)[:, MEAN]
        margins = compute_mean_margins(model, statistics, sizes)
        low, high = actual - margins, actual + margins
    else:
        labels = model.probabilities.argmax(axis=1)
        if len(model.schema.classes) == 2:
            labels.fill(positive_class)
        class_names = [model.schema.classes[label] for label in labels[leaves].tolist()]
        # A fractionally routed row has other probabilities than its leaf.
        row_expectations = prediction.probabilities[dataset.get_all_rows(), labels[prediction.leaf_indices]]
        actual = statistics[np.arange(len(leaves)), labels[leaves]] / sample.weights[leaves]
        low, high = compute_wilson_intervals(np.clip(actual, 0, 1), sizes)
    expected_sums = np.bincount(prediction.leaf_indices, row_expectations * dataset.weights)
    return tuple(
        map(
            LeafOutcome,
            model.leaf_numbers[leaves].tolist(),
            class_names,
            sample.row_counts[leaves].astype(int).tolist(),
            (expected_sums[leaves] / sample.weights[leaves]).tolist(),
            map(Estimate, actual.tolist(), low.tolist(), high.tolist()),
        )
    )
