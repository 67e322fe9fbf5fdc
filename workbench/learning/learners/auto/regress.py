"""Auto for a numeric target: a tree grown and pruned for the squared error on real and synthetic rows."""

import math
from dataclasses import replace

import numpy as np

from workbench.base.arrays import FloatArray, IntArray
from workbench.learning.goal import MIN_SAMPLE_ROWS
from workbench.learning.learners.auto.base_tree import (
    NO_PATTERN_NOTE,
    compute_detail_factor,
    compute_split_code_length,
    grow_with_cardinality_penalty,
)
from workbench.learning.learners.auto.boosting import (
    BoostingParams,
    predict_boosting_targets,
)
from workbench.learning.learners.auto.distillation import (
    append_synthetic_rows,
    compute_synthetic_row_count,
    convert_to_features,
    refit_on_training_rows,
    sort_rows_by_content,
)
from workbench.learning.learners.auto.forest import predict_forest_targets
from workbench.learning.pruning.losses import compute_loss_reductions, compute_squared_errors
from workbench.learning.pruning.max_leaves import limit_leaves
from workbench.learning.pruning.pruning_path import compute_pruning_path, prune_at_alpha
from workbench.learning.task import FitResult, Task
from workbench.model.transforms import collapse_nodes, sum_node_statistics, with_statistics
from workbench.model.tree import Tree
from workbench.objective.regression import MEAN
from workbench.table.dataset import Dataset

# The least weight of a leaf while growing, unless the table is tiny or large, and its least real rows.
_MIN_LEAF_WEIGHT = 5
_MIN_LEAF_ROWS = 2
# Leaf sizes and the teachers' smoothing grow with the ratio of noise to explained variance, up to this.
_MAX_NOISE_RATIO = 30.0
# Above this ratio, the pilot is grown again with larger leaves.
_MAX_PILOT_NOISE_RATIO = 2.0

_BOOSTING_PARAMS = BoostingParams(
    round_count=30, learning_rate=0.2, extra_depth=3, sample_fraction=0.5, l2_regularization=10.0
)
_FOREST_SIZE = 24
_FOREST_MIN_SPLIT_WEIGHT = 8.0
_SYNTHETIC_ROW_FRACTION = 0.5
_SWAP_PROBABILITY = 0.5
_REAL_WEIGHT_FRACTION = 0.2
# At most, a node's distilled estimate counts as this many rows beside its real rows.
_MAX_PRIOR_ROWS = 200.0

# A distilled leaf must lower the squared error by this many noise variances.
_DISTILLED_ALPHA_VARIANCES = 2.0
# Every leaf must also lower it by this fraction of the geometric mean of the total and the unexplained
# squared error, which bounds the size on large tables and allows more leaves where noise is low.
_MIN_REDUCTION_FRACTION = 0.0008
# On the real rows alone, a distilled leaf must repay this fraction of its penalty.
_REAL_ALPHA_FRACTION = 0.5
# What a leaf of the student costs when it is compared with the pilot, as in AIC.
_STUDENT_LEAF_NATS = 1.0
# Measures of signal clip this fraction of the targets at each end, so that outliers do not count as signal.
_CLIPPED_FRACTION = 0.01


def fit_regression_tree(task: Task) -> FitResult:
    """Fit a distilled tree or, where the real rows clearly favor it, the greedy pilot tree."""
    code_length, synthetic_count = compute_split_code_length(task), compute_synthetic_row_count(task)
    pilot_task = replace(task, progress=task.progress.create_subrange(0, 0.1 if synthetic_count else 1))
    unpruned_tree = _grow_tree(pilot_task, 1.0)
    if (noise_ratio := _estimate_noise_ratio(unpruned_tree, task)) > _MAX_PILOT_NOISE_RATIO:
        unpruned_tree = _grow_tree(pilot_task, noise_ratio)
    if len(unpruned_tree.nodes) == 1:
        return FitResult(unpruned_tree, unpruned_tree, task.rows)
    # As in BIC, a split costs half its code length, and one nat is worth two noise variances.
    model = prune_at_alpha(unpruned_tree, _compute_alpha(unpruned_tree, task, code_length))
    reductions, candidates = compute_loss_reductions(model, model.statistics), [unpruned_tree]
    if synthetic_count and (pilot_error := _sum_leaf_errors(model)) > 0:
        student, soft_tree = _distill_tree(task, int(_SYNTHETIC_ROW_FRACTION * synthetic_count), noise_ratio)
        candidates.append(student)
        pruned, kept_nodes = _prune_student(student, soft_tree, task)
        # The teachers blur sharp steps. The pilot overfits more, so its leaves cost more nats.
        extra_nats = model.n_leaves * code_length - pruned.n_leaves * _STUDENT_LEAF_NATS
        if _sum_leaf_errors(pruned) <= pilot_error * math.exp(min(2 * extra_nats / task.weights.sum(), 100)):
            unpruned_tree = replace(student, outputs=_blend_means(student, soft_tree))
            model = replace(pruned, outputs=unpruned_tree.outputs[kept_nodes])
            reductions = compute_loss_reductions(soft_tree, soft_tree.statistics)[kept_nodes]
    if _is_explained_by_chance(task, candidates):
        root = collapse_nodes(candidates[0], np.ones(len(candidates[0].nodes), bool))[0]
        return FitResult(root, unpruned_tree, task.rows, (NO_PATTERN_NOTE,))
    if (max_leaves := task.settings["max_leaves"]) is not None:
        model = limit_leaves(model, max_leaves, task.progress, reductions)
    return FitResult(model, unpruned_tree, task.rows)


def _grow_tree(task: Task, noise_ratio: float) -> Tree:
    """Grow a tree with a `min_leaf` that suits the task's size and `noise_ratio`, unless that is set."""
    if "min_leaf" not in task.settings.overrides:
        weight = task.weights.sum()
        min_leaf = min(noise_ratio * max(_MIN_LEAF_WEIGHT, math.sqrt(weight) / 8), max(weight / 10, 1))
        task = replace(task, settings=task.settings.with_overrides(min_leaf=int(min_leaf)))
    return grow_with_cardinality_penalty(task).tree


def _sum_leaf_errors(tree: Tree) -> float:
    """Return the squared error of the training rows about the observed means of their leaves."""
    observed = with_statistics(tree, tree.statistics)
    return float(compute_squared_errors(observed)[tree.nodes.n_children == 0].sum())


def _estimate_noise_variance(tree: Tree) -> float:
    return _sum_leaf_errors(tree) / max(float(tree.total_weights[0]) - tree.n_leaves, 1)


def _compute_alpha(unpruned_tree: Tree, task: Task, variance_count: float) -> float:
    """Return the penalty per leaf: at least `variance_count` times the variance within the leaves."""
    root_task, variance = task.root_task or task, _estimate_noise_variance(unpruned_tree)
    deviations = root_task.targets - np.average(root_task.targets, weights=root_task.weights)
    total_variance = np.average(deviations**2, weights=root_task.weights)
    min_reduction = _MIN_REDUCTION_FRACTION * root_task.weights.sum() * math.sqrt(total_variance * variance)
    return float(
        max(variance_count * variance, min_reduction) / compute_detail_factor(task.settings["detail"])
    )


def _distill_tree(task: Task, synthetic_count: int, noise_ratio: float) -> tuple[Tree, Tree]:
    """Return the unpruned student twice: with the statistics of the real rows, and of all rows."""
    task = sort_rows_by_content(task)
    student_task = _make_student_task(task, synthetic_count, noise_ratio)
    student = _grow_tree(student_task, noise_ratio)
    min_rows = task.settings.overrides.get("min_leaf", _MIN_LEAF_ROWS)
    student = refit_on_training_rows(
        student, replace(task, settings=task.settings.with_overrides(min_leaf=min_rows))
    )
    statistics = sum_node_statistics(student, student_task.dataset, student_task.rows)
    return student, with_statistics(student, statistics)


def _make_student_task(task: Task, synthetic_count: int, noise_ratio: float) -> Task:
    """Return a task on the real rows and on synthetic rows with the teachers' targets, of the same weight."""
    rng, weight = np.random.default_rng(task.settings["seed"]), task.weights.sum()
    features = append_synthetic_rows(task, synthetic_count, rng, _SWAP_PROBABILITY)
    task.progress.report(0.1, "Labelling synthetic rows")
    silent_task = replace(task, progress=task.progress.without_reporting())
    min_split_weight = min(noise_ratio * _FOREST_MIN_SPLIT_WEIGHT, weight / 4)
    forest = predict_forest_targets(silent_task, features, _FOREST_SIZE, rng, min_split_weight)
    task.progress.report(0.3, "Labelling synthetic rows")
    params = _BOOSTING_PARAMS._replace(l2_regularization=noise_ratio * _BOOSTING_PARAMS.l2_regularization)
    boosting = predict_boosting_targets(silent_task, features, rng, params)
    # A synthetic row never outweighs a real one.
    real_fraction = max(_REAL_WEIGHT_FRACTION, weight / (weight + synthetic_count))
    synthetic_weights = np.full(synthetic_count, (1 - real_fraction) * weight / synthetic_count)
    weights = np.append(real_fraction * task.weights, synthetic_weights)
    # Boosting can overshoot, and would then predict a negative price.
    soft_targets = np.clip((forest + boosting) / 2, task.targets.min(), task.targets.max())
    rows = np.arange(len(weights), dtype=np.int32)
    targets = np.append(task.targets, soft_targets)
    dataset = Dataset(
        task.dataset.schema,
        convert_to_features(task, features),
        np.zeros_like(rows),
        weights,
        rows,
        targets=targets,
    )
    return replace(
        task, dataset=dataset, rows=rows, weights=weights, progress=task.progress.create_subrange(0.7, 1)
    )


def _prune_student(student: Tree, soft_tree: Tree, task: Task) -> tuple[Tree, IntArray]:
    """Collapse the splits that do not repay the penalty on `soft_tree`, and those that real rows refute."""
    alpha = _compute_alpha(student, task, _DISTILLED_ALPHA_VARIANCES)
    pruned, kept_nodes = collapse_nodes(student, compute_pruning_path(soft_tree).effective_alphas <= alpha)
    real_alphas = compute_pruning_path(pruned).effective_alphas
    pruned, confirmed_nodes = collapse_nodes(pruned, real_alphas <= _REAL_ALPHA_FRACTION * alpha)
    return pruned, kept_nodes[confirmed_nodes]


def _blend_means(tree: Tree, soft_tree: Tree) -> FloatArray:
    """Return outputs between the observed means of `tree` and the distilled means of `soft_tree`.

    The distilled mean is a prior, which counts for less the more the two disagree beyond sampling noise.
    """
    is_leaf, weights = tree.nodes.n_children == 0, tree.total_weights
    differences = soft_tree.decisions - tree.decisions
    variance = _estimate_noise_variance(tree)
    excess = np.sum((weights * differences**2 - variance)[is_leaf]) / weights[0]
    prior_rows = min(variance / excess, _MAX_PRIOR_ROWS) if excess > 0 else _MAX_PRIOR_ROWS
    outputs = tree.outputs.copy()
    outputs[:, MEAN] += differences * prior_rows / (weights + prior_rows)
    return outputs


def _recount_without_outliers(tree: Tree, task: Task) -> Tree:
    """Return `tree` with the statistics of the task's rows after clipping their targets."""
    low, high = np.quantile(task.targets, [_CLIPPED_FRACTION, 1 - _CLIPPED_FRACTION], method="nearest")
    if low == high:
        return tree
    dataset = replace(task.dataset, targets=task.dataset.targets.clip(low, high))
    return with_statistics(tree, sum_node_statistics(tree, dataset, task.rows, task.weights))


def _estimate_noise_ratio(pilot: Tree, task: Task) -> float:
    """Return the ratio of noise to the variance that `pilot` explains, from 1 to _MAX_NOISE_RATIO."""
    if len(task.rows) < MIN_SAMPLE_ROWS:
        return 1.0
    code_length = compute_split_code_length(task)
    # Clipping hides a rare segment with a large effect, which the second estimate finds.
    explained_fraction = max(
        _estimate_explained_fraction(_recount_without_outliers(pilot, task), code_length, 0.0),
        _estimate_explained_fraction(pilot, code_length, code_length),
        1 / (1 + _MAX_NOISE_RATIO),
    )
    return max(1 / explained_fraction - 1, 1.0)


def _estimate_explained_fraction(tree: Tree, code_length: float, min_agreement: float) -> float:
    """Return the fraction of variance that a pruned `tree` explains, less a penalty per split.

    A leaf counts only if the squared sum of its rows' deviations from the overall mean is at least
    `min_agreement` times their sum of squares. For a leaf that owes its mean to one row, that ratio is 1.
    """
    total_error = compute_squared_errors(tree)[0]
    alpha = code_length * total_error / tree.total_weights[0]
    pruned = prune_at_alpha(tree, alpha)
    weights = pruned.total_weights
    explained = weights * (pruned.decisions - pruned.decisions[0]) ** 2
    is_counted = weights * explained >= min_agreement * (explained + compute_squared_errors(pruned))
    total_explained = explained[is_counted & (pruned.nodes.n_children == 0)].sum()
    return float((total_explained - alpha * (pruned.n_leaves - 1)) / total_error) if total_error else 0.0


def _is_explained_by_chance(task: Task, trees: list[Tree]) -> bool:
    """Return whether no subtree of `trees` saves more nats than the code length of its splits."""
    root_task = task.root_task or task
    threshold = compute_split_code_length(root_task) / max(compute_detail_factor(task.settings["detail"]), 1)
    return len(root_task.rows) >= MIN_SAMPLE_ROWS and all(
        compute_pruning_path(tree).effective_alphas[0]
        <= 2 * threshold * compute_squared_errors(tree)[0] / task.weights.sum()
        for tree in (_recount_without_outliers(model, task) for model in trees)
    )
