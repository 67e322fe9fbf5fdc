"""Auto under the goal `rank`: a tree grown and pruned for the log loss of the positive class."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from workbench.base.arrays import BoolArray, FloatArray
from workbench.learning.learners.auto.base_tree import (
    NO_PATTERN_NOTE,
    compute_detail_factor,
    compute_log_loss_reductions,
    compute_log_losses,
    compute_split_code_length,
    grow_with_cardinality_penalty,
    is_explained_by_chance,
    sum_by_node,
)
from workbench.learning.learners.auto.boosting import (
    BoostingParams,
    predict_boosting_probabilities,
)
from workbench.learning.learners.auto.distillation import (
    DistillationData,
    append_synthetic_rows,
    combine_labels,
    compute_synthetic_row_count,
    convert_to_features,
    refit_on_training_rows,
    sort_rows_by_content,
)
from workbench.learning.learners.auto.forest import predict_forest_probabilities
from workbench.learning.learners.auto.shrinkage import compute_m_estimates, shrink_toward_parents
from workbench.learning.pruning.max_leaves import limit_leaves
from workbench.learning.pruning.pruning_path import compute_pruning_path
from workbench.learning.task import FitResult, Task
from workbench.model.routing import route_matrix_rows
from workbench.model.transforms import collapse_nodes, sum_node_statistics
from workbench.model.tree import Tree
from workbench.objective.classification import ClassificationObjective, compute_class_probabilities
from workbench.objective.cost_matrix import make_zero_one_loss
from workbench.table.dataset import Dataset


class _Regularization(NamedTuple):
    boosting: BoostingParams
    forest_min_split_weight: float
    prior_rows: float  # The number of rows that a node's distilled estimate counts as, beside its real rows.
    min_leaf_factor: float  # Times the size of a segment.
    max_depth: int | None


# Where the classes overlap, rates need smooth teachers and many rows. Where they hardly do, detail is signal.
_OVERLAPPING_CLASSES = _Regularization(
    BoostingParams(
        round_count=12, learning_rate=0.5, extra_depth=3, sample_fraction=0.33, l2_regularization=10.0
    ),
    forest_min_split_weight=30.0, prior_rows=100.0, min_leaf_factor=1.0, max_depth=8,
)  # fmt: skip
_SEPARABLE_CLASSES = _Regularization(
    BoostingParams(), forest_min_split_weight=6.0, prior_rows=10.0, min_leaf_factor=0.1, max_depth=None
)
# Classes are separable if the pruned pilot leaves less than this fraction of the root's log loss.
_MAX_SEPARABLE_LOSS_FRACTION = 0.25

# A segment has at least this many rows, unless the rarer class is very small.
_MIN_SEGMENT_ROWS = 20
_FOREST_SIZE = 8
# Soft labels add no sampling noise, so fewer synthetic rows are needed than under `decide`.
_SYNTHETIC_ROW_FRACTION = 0.4
_REAL_WEIGHT_FRACTION = 0.1

# The penalty per leaf. Half a nat is the mean log loss that a useless parameter saves by chance.
_DISTILLED_ALPHA_NATS = 0.5
# On the real rows alone, two nats are about the 5 % level of a likelihood-ratio test.
_REAL_ALPHA_NATS = 2.0
# A leaf must also contribute this fraction of the tree's reduction, which bounds the size on large tables.
_MIN_REDUCTION_FRACTION = 0.003


def fit_ranking_tree(task: Task) -> FitResult:
    """Fit a tree that ranks `task.positive_class` against the other classes. The loss only labels nodes."""
    binary_task, detail_factor = _make_binary_task(task), compute_detail_factor(task.settings["detail"])
    # Half the code length of a split, as in BIC.
    bic_alpha = compute_split_code_length(task) / 2
    pilot_task = replace(binary_task, progress=task.progress.create_subrange(0, 0.1))
    synthetic_count = compute_synthetic_row_count(task)
    # Without distillation the pilot is the final tree, unless it finds the classes separable.
    pilot_regularization = _SEPARABLE_CLASSES if synthetic_count else _OVERLAPPING_CLASSES
    pilot = grow_with_cardinality_penalty(_limit_size(pilot_task, pilot_regularization)).tree
    loss_fraction = _compute_remaining_loss_fraction(pilot, bic_alpha)
    is_separable = loss_fraction < _MAX_SEPARABLE_LOSS_FRACTION
    regularization = _SEPARABLE_CLASSES if is_separable else _OVERLAPPING_CLASSES
    binary_task = _limit_size(binary_task, regularization)

    # Soft labels would only add error to a noise-free target.
    if loss_fraction > 0 and len(pilot.nodes) > 1 and synthetic_count:
        tree, reductions = _distill_tree(binary_task, synthetic_count, regularization)
        alpha = _DISTILLED_ALPHA_NATS
    else:
        growth_task = replace(binary_task, progress=task.progress.create_subrange(0.1, 1))
        tree = (
            pilot
            if regularization is pilot_regularization
            else grow_with_cardinality_penalty(growth_task).tree
        )
        tree = replace(tree, outputs=shrink_toward_parents(tree))
        reductions, alpha = compute_log_loss_reductions(tree.nodes, tree.counts), bic_alpha

    notes: tuple[str, ...] = ()
    if len(tree.nodes) > 1 and is_explained_by_chance(task, (pilot, tree)):
        alpha, notes = math.inf, (NO_PATTERN_NOTE,)
    is_collapsed = _select_collapsed_nodes(tree, reductions, alpha / detail_factor, detail_factor)
    unpruned_tree = _restore_classes(tree, task)
    model, kept_nodes = collapse_nodes(unpruned_tree, is_collapsed)
    if (max_leaves := task.settings["max_leaves"]) is not None:
        model = limit_leaves(model, max_leaves, task.progress, reductions[kept_nodes])
    return FitResult(model, unpruned_tree, task.rows, notes)


def _make_binary_task(task: Task) -> Task:
    """Return `task` with zero-one loss and, if it has more classes, the positive class against the rest."""
    dataset = task.dataset
    if dataset.n_classes != 2:
        schema = replace(dataset.schema, classes=("negative", "positive"))
        dataset = replace(dataset, schema=schema, labels=dataset.labels == task.positive_class)
    return replace(task, dataset=dataset, objective=ClassificationObjective(make_zero_one_loss(2)))


def _limit_size(task: Task, regularization: _Regularization) -> Task:
    """Return `task` with the `min_leaf` and `max_depth` of `regularization`, unless the user has set them."""
    root_task = _make_binary_task(task.root_task) if task.root_task else task
    segment_rows = min(
        max(_MIN_SEGMENT_ROWS, math.sqrt(len(root_task.rows)) / 2), root_task.class_counts.min() / 2
    )
    min_leaf = max(math.ceil(segment_rows * regularization.min_leaf_factor), 1)
    limits = {"min_leaf": min_leaf, "max_depth": regularization.max_depth}
    return replace(task, settings=task.settings.with_overrides(**limits | task.settings.overrides))


def _compute_remaining_loss_fraction(tree: Tree, alpha: float) -> float:
    """Return the log loss of `tree` pruned at `alpha`, as a fraction of its root's."""
    path = compute_pruning_path(tree, compute_log_loss_reductions(tree.nodes, tree.counts))
    pruned_tree = path.get_subtree(alpha)
    losses = compute_log_losses(pruned_tree.counts)
    return float(losses[pruned_tree.nodes.n_children == 0].sum() / (losses[0] or 1))


def _distill_tree(
    task: Task, synthetic_count: int, regularization: _Regularization
) -> tuple[Tree, FloatArray]:
    """Return the unpruned student with real counts, and its splits' log loss reductions on soft labels."""
    task = sort_rows_by_content(task)
    data = _make_distillation_data(task, int(_SYNTHETIC_ROW_FRACTION * synthetic_count), regularization)
    # The builder takes one label per row, so a soft label becomes one weighted row for each class.
    labels, source_rows = np.nonzero(data.counts)
    rows, weights = np.arange(len(labels), dtype=np.int32), data.counts[labels, source_rows]
    features = tuple(values.take(source_rows) for values in convert_to_features(task, data.feature_matrix))
    student_task = replace(
        task,
        dataset=Dataset(task.dataset.schema, features, labels.astype(np.int32), weights, rows),
        rows=rows,
        weights=weights,
        progress=task.progress.create_subrange(0.7, 1),
    )
    tree = refit_on_training_rows(grow_with_cardinality_penalty(student_task).tree, task)
    soft_counts = sum_by_node(tree.nodes, route_matrix_rows(tree.nodes, data.feature_matrix), data.counts)
    priors = compute_class_probabilities(soft_counts, smoothing=1e-3)
    tree = replace(tree, outputs=compute_m_estimates(tree.counts, priors, regularization.prior_rows))
    return tree, compute_log_loss_reductions(tree.nodes, soft_counts)


def _make_distillation_data(
    task: Task, synthetic_count: int, regularization: _Regularization
) -> DistillationData:
    rng = np.random.default_rng(task.settings["seed"])
    features = append_synthetic_rows(task, synthetic_count, rng)
    task.progress.report(0.1, "Labelling synthetic rows")
    silent_task = replace(task, progress=task.progress.without_reporting())
    forest = predict_forest_probabilities(
        silent_task, features, _FOREST_SIZE, rng, regularization.forest_min_split_weight
    )
    task.progress.report(0.3, "Labelling synthetic rows")
    boosting = predict_boosting_probabilities(silent_task, features, rng, regularization.boosting)
    return combine_labels(task, features, (forest + boosting) / 2, _REAL_WEIGHT_FRACTION)


def _select_collapsed_nodes(
    tree: Tree, reductions: FloatArray, alpha: float, detail_factor: float
) -> BoolArray:
    """Return a mask of the splits whose `reductions` do not repay the penalty, or that real rows refute."""
    effective_alphas = compute_pruning_path(tree, reductions).effective_alphas
    total_reduction = reductions[effective_alphas > alpha].sum()
    is_kept = effective_alphas > max(alpha, _MIN_REDUCTION_FRACTION * total_reduction / detail_factor)
    real_reductions = compute_log_loss_reductions(tree.nodes, tree.counts) * is_kept
    # A collapsed split keeps a tiny size, because the pruning path divides by it.
    sizes = np.where(is_kept, tree.nodes.n_children - 1, 1e-9)
    real_alphas = compute_pruning_path(tree, real_reductions, sizes).effective_alphas
    is_collapsed: BoolArray = real_alphas <= _REAL_ALPHA_NATS / detail_factor
    return is_collapsed


def _restore_classes(binary_tree: Tree, task: Task) -> Tree:
    """Return the splits and ranking of `binary_tree` with the classes and objective of `task`."""
    tree = replace(binary_tree, schema=task.dataset.schema, objective=task.objective)
    tree = replace(tree, statistics=sum_node_statistics(tree, task.dataset, task.rows, task.weights))
    if smoothing := task.settings["smoothing"]:
        return replace(tree, outputs=task.objective.estimate_outputs(tree.statistics, smoothing))
    if task.dataset.n_classes == 2:
        return tree
    # The other classes divide the negative probability in proportion to their own shrunk estimates.
    zero_one_objective = ClassificationObjective(make_zero_one_loss(task.dataset.n_classes))
    observed = zero_one_objective.estimate_outputs(tree.statistics)
    outputs = shrink_toward_parents(replace(tree, outputs=observed, objective=zero_one_objective))
    outputs[:, task.positive_class] = 0
    outputs = compute_class_probabilities(outputs) * binary_tree.probabilities[:, :1]
    outputs[:, task.positive_class] = binary_tree.probabilities[:, 1]
    return replace(tree, outputs=outputs)
