"""Auto's boosting teacher: gradient-boosted trees that label the synthetic rows."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from workbench.base.arrays import FloatArray, IntArray, as_read_only
from workbench.jit.decorators import jit_kernel
from workbench.learning.builder.encoding import replace_targets
from workbench.learning.learners.auto.base_tree import grow_with_cardinality_penalty, sum_by_node
from workbench.learning.settings import Settings
from workbench.learning.task import Task
from workbench.model.routing import route_matrix_rows
from workbench.model.transforms import sum_subtrees
from workbench.objective.regression import RegressionObjective

_MAX_SAMPLE_SIZE = 8000
_MAX_NEWTON_STEP = 3.0
_MIN_BOOSTING_LEAF = 5


class BoostingParams(NamedTuple):
    round_count: int = 10
    learning_rate: float = 0.5
    extra_depth: int = 5  # Added to the log2(n_classes) levels needed to separate the classes.
    sample_fraction: float = 0.5  # Of the task's weight, drawn for each tree.
    l2_regularization: float = 1.0  # Added to a node's Hessian, so that a small node changes scores little.


_DEFAULT_BOOSTING_PARAMS = BoostingParams()


def predict_boosting_probabilities(
    task: Task,
    feature_matrix: FloatArray,
    rng: np.random.Generator,
    params: BoostingParams = _DEFAULT_BOOSTING_PARAMS,
) -> FloatArray:
    """Return gradient boosting's probabilities, indexed by class and synthetic row.

    `feature_matrix` holds the task's rows, then the synthetic rows. Each tree is grown on rows sampled in
    proportion to their residuals, and takes a Newton step in the log loss.
    """
    n_real, n_classes = len(task.rows), task.dataset.n_classes
    depth = params.extra_depth + round(math.log2(n_classes))
    settings = Settings("id3", {"splits": "binary", "max_depth": depth})
    boosting_task = replace(task, settings=settings, column_costs=np.zeros(len(feature_matrix)))
    labels, weights = as_read_only(task.labels, np.int32), as_read_only(task.weights, np.float64)
    priors = task.class_counts + 0.1
    probabilities = np.tile(priors / priors.sum(), (feature_matrix.shape[1], 1))
    label_offsets = np.arange(n_real) * n_classes + labels
    sample_size = min(weights.sum() * params.sample_fraction, _MAX_SAMPLE_SIZE)
    for _ in range(params.round_count):
        sampling_weights = (1 + 1e-9 - probabilities.take(label_offsets)) * weights
        sample_counts = np.floor(
            sampling_weights * (sample_size / sampling_weights.sum()) + rng.random(n_real)
        )
        (sample,) = (sample_counts > 0).nonzero()
        round_task = replace(boosting_task, rows=task.rows[sample], weights=sample_counts[sample])
        nodes = grow_with_cardinality_penalty(round_task).tree.nodes
        leaf_indices = route_matrix_rows(nodes, feature_matrix)
        task.progress.raise_if_cancelled()
        derivatives = np.zeros((len(nodes), 2 * n_classes))
        _sum_derivatives(probabilities, labels, weights, leaf_indices, derivatives)
        derivatives = sum_subtrees(nodes, derivatives)
        steps = derivatives[:, :n_classes] / (derivatives[:, n_classes:] + params.l2_regularization)
        steps = steps.clip(-_MAX_NEWTON_STEP, _MAX_NEWTON_STEP)
        factors = np.exp(steps * (params.learning_rate * (n_classes - 1) / n_classes))
        _rescale_probabilities(probabilities, factors, leaf_indices)
    return probabilities[n_real:].T


@jit_kernel
def _sum_derivatives(
    probabilities: FloatArray, labels: IntArray, weights: FloatArray, leaf_indices: IntArray, sums: FloatArray
) -> None:
    """Add each real row's negative gradients by class, and then its Hessians, to its leaf's row of `sums`."""
    class_count = probabilities.shape[1]
    for row in range(len(labels)):
        leaf_sums, weight = sums[np.uint32(leaf_indices[row])], weights[row]
        leaf_sums[np.uint32(labels[row])] += weight
        for label in range(class_count):
            probability = probabilities[row, label]
            leaf_sums[label] -= probability * weight
            leaf_sums[np.uint32(class_count + label)] += probability * (1 - probability) * weight


@jit_kernel
def _rescale_probabilities(probabilities: FloatArray, factors: FloatArray, leaf_indices: IntArray) -> None:
    """Multiply each row by its leaf's `factors` and normalize it: a softmax with no exp per row."""
    for row in range(len(leaf_indices)):
        leaf_factors, total = factors[np.uint32(leaf_indices[row])], 0.0
        for label in range(len(leaf_factors)):
            total += probabilities[row, label] * leaf_factors[label]
        scale = 1 / total
        for label in range(len(leaf_factors)):
            probabilities[row, label] *= leaf_factors[label] * scale


def predict_boosting_targets(
    task: Task, feature_matrix: FloatArray, rng: np.random.Generator, params: BoostingParams
) -> FloatArray:
    """Return least-squares boosting's prediction for each synthetic row. `feature_matrix` is as above.

    Each tree is grown on the residuals of a uniform sample, and takes its steps from all real rows.
    """
    n_real, options = len(task.rows), {"max_depth": params.extra_depth + 1, "min_leaf": _MIN_BOOSTING_LEAF}
    boosting_task = replace(
        task,
        settings=Settings("id3", {"splits": "binary", **options}),
        objective=RegressionObjective(),
        column_costs=np.zeros(len(feature_matrix)),
    )
    mean, residuals = np.average(task.targets, weights=task.weights), np.zeros(task.dataset.n_rows)
    scores, sample_size = (
        np.zeros(feature_matrix.shape[1]),
        min(n_real * params.sample_fraction, _MAX_SAMPLE_SIZE),
    )
    for _ in range(params.round_count):
        residuals[task.rows] = real_residuals = task.targets - mean - scores[:n_real]
        round_task = replace(boosting_task, dataset=replace_targets(task.dataset, residuals.copy()))
        sample = rng.permutation(n_real)[: math.ceil(sample_size)]
        nodes = grow_with_cardinality_penalty(round_task.select_rows(np.sort(sample))).tree.nodes
        leaf_indices = route_matrix_rows(nodes, feature_matrix)
        task.progress.raise_if_cancelled()
        weights, sums = sum_by_node(
            nodes, leaf_indices[:n_real], np.array([task.weights, task.weights * real_residuals])
        ).T
        scores += (params.learning_rate * sums / (weights + params.l2_regularization)).take(leaf_indices)
    predictions: FloatArray = mean + scores[n_real:]
    return predictions
