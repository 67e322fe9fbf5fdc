"""Auto under the goal `decide`: a pilot tree sets the penalty per leaf, by which a student is pruned."""

import math
from dataclasses import dataclass, replace

import numpy as np

from workbench.base.arrays import Array, FloatArray
from workbench.learning.builder.grow import GrowthResult
from workbench.learning.constraints import list_constrained_columns
from workbench.learning.learners.auto.base_tree import (
    NO_PATTERN_NOTE,
    compute_detail_factor,
    compute_effective_sample_fraction,
    grow_with_cardinality_penalty,
    is_explained_by_chance,
    sum_by_node,
)
from workbench.learning.learners.auto.boosting import (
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
from workbench.learning.learners.auto.shrinkage import shrink_toward_parents
from workbench.learning.pruning import mdl
from workbench.learning.pruning.losses import compute_leaf_losses, compute_loss_reductions
from workbench.learning.pruning.pruning_path import compute_pruning_path, prune_at_alpha
from workbench.learning.task import FitResult, Task
from workbench.model.routing import route_matrix_rows
from workbench.model.transforms import collapse_nodes, sum_subtrees
from workbench.model.tree import Tree
from workbench.objective.classification import (
    ClassificationObjective,
    compute_class_probabilities,
    compute_expected_losses,
)
from workbench.objective.cost_matrix import is_zero_one_loss, make_zero_one_loss
from workbench.table.dataset import Dataset

# Standard deviations of noise by which a leaf must reduce the loss, on real rows alone.
_ALPHA_STANDARD_DEVIATIONS = 0.5
# On nearly noise-free data, a leaf must still reduce the loss by this fraction of one error.
_MIN_ALPHA = 0.75

_REAL_WEIGHT_FRACTION = 0.35
_FOREST_SIZE_WITH_BOOSTING = 20
_FOREST_SIZE_WITHOUT_BOOSTING = 64
_MIN_ROWS_FOR_BOOSTED_PROBABILITIES = 3000


@dataclass(frozen=True)
class NoiseEstimate:
    """`standard_deviation` is that of a typical leaf's loss: for zero-one loss, the root of its
    error count.
    """

    standard_deviation: float
    mean_error_cost: float
    n_leaves: int


def estimate_noise(pilot: GrowthResult) -> NoiseEstimate:
    """Estimate label noise at the leaves that MDL pruning keeps, because they overfit little.

    Pure noise gives one leaf with many errors; a complex, noise-free target gives many leaves with none.
    """
    tree = mdl.prune_tree(pilot.tree, pilot.choice_bits)[0]
    variance = (
        compute_leaf_losses(tree, tree.statistics, power=2)[tree.nodes.n_children == 0].sum() / tree.n_leaves
    )
    mean_error_cost = (tree.counts[0] * tree.loss.max(axis=1)).sum() / tree.total_weights[0]
    return NoiseEstimate(math.sqrt(variance), mean_error_cost, tree.n_leaves)


def compute_alpha(noise: NoiseEstimate, real_fraction: float, detail: int) -> float:
    """Return the penalty per leaf. It falls with `real_fraction`, as synthetic rows carry little noise."""
    alpha = max(
        _ALPHA_STANDARD_DEVIATIONS * noise.standard_deviation * math.sqrt(real_fraction),
        _MIN_ALPHA * noise.mean_error_cost,
    )
    return alpha / compute_detail_factor(detail)


def fit_decision_tree(task: Task) -> FitResult:
    """Fit a tree of least loss. Its probabilities are shrunk, unless the `smoothing` option is set."""
    result = _grow_and_prune(task)
    if task.settings["smoothing"]:
        return result
    tree = result.display_tree
    return replace(result, model=replace(tree, outputs=shrink_toward_parents(tree)))


def _grow_and_prune(task: Task) -> FitResult:
    detail, n_synthetic = task.settings["detail"], compute_synthetic_row_count(task)
    pilot = grow_with_cardinality_penalty(
        replace(task, progress=task.progress.create_subrange(0, 0.1 if n_synthetic else 1))
    )
    if len(pilot.tree.nodes) == 1:
        return FitResult(pilot.tree, pilot.tree, task.rows)
    noise = estimate_noise(pilot)
    # Soft labels would only add error to a noise-free target.
    if n_synthetic and noise.standard_deviation > 0:
        tree, model = _distill_tree(sort_rows_by_content(task), n_synthetic, noise)
    else:
        tree, model = pilot.tree, prune_at_alpha(pilot.tree, compute_alpha(noise, 1, detail))
    # In a subtree of few rows, MDL pruning alone can keep a chance split.
    if (noise.n_leaves == 1 or task.root_task) and is_explained_by_chance(task, (pilot.tree, tree)):
        return FitResult(prune_at_alpha(tree, math.inf), tree, task.rows, (NO_PATTERN_NOTE,))
    return FitResult(model, tree, task.rows)


def _distill_tree(task: Task, n_synthetic: int, noise: NoiseEstimate) -> tuple[Tree, Tree]:
    """Return the student with the counts of the real rows, before and after pruning."""
    data = _make_distillation_data(task, n_synthetic)
    student = grow_student(replace(task, progress=task.progress.create_subrange(0.7, 1)), data)
    tree = refit_on_training_rows(student, task)
    task.progress.raise_if_cancelled()
    counts = sum_by_node(tree.nodes, route_matrix_rows(tree.nodes, data.feature_matrix), data.counts)
    return tree, prune_by_counts(
        tree, counts, compute_alpha(noise, data.real_fraction, task.settings["detail"])
    )


def prune_by_counts(tree: Tree, counts: FloatArray, alpha: float) -> Tree:
    """Prune with penalty `alpha` on `counts`, and drop subtrees that do not reduce the loss
    on `tree.counts`.
    """
    is_kept = (
        compute_pruning_path(
            replace(tree, statistics=counts, outputs=compute_class_probabilities(counts))
        ).effective_alphas
        > alpha
    )
    loss_reductions = sum_subtrees(tree.nodes, is_kept * compute_loss_reductions(tree, tree.counts))
    return collapse_nodes(tree, ~is_kept | (loss_reductions <= 1e-12 * tree.total_weights[0]))[0]


def _make_distillation_data(task: Task, n_synthetic: int) -> DistillationData:
    rng, total_weight = np.random.default_rng(task.settings["seed"]), float(task.weights.sum())
    features = append_synthetic_rows(task, n_synthetic, rng)
    # Smooth more when the effective sample is smaller, but never weight a synthetic row above a real one.
    real_fraction = max(
        _REAL_WEIGHT_FRACTION * compute_effective_sample_fraction(task),
        total_weight / (total_weight + n_synthetic),
    )
    return combine_labels(task, features, _predict_soft_labels(task, features, rng), real_fraction)


def _predict_soft_labels(task: Task, features: FloatArray, rng: np.random.Generator) -> FloatArray:
    """Return the teachers' probabilities for the synthetic rows.

    Boosting predicts the class well but is overconfident on few rows, and cost-sensitive decisions depend on
    the probabilities.
    """
    task.progress.report(0.1, "Labelling synthetic rows")
    silent_task = replace(task, progress=task.progress.without_reporting())
    if not is_zero_one_loss(task.loss) and len(task.rows) < _MIN_ROWS_FOR_BOOSTED_PROBABILITIES:
        return predict_forest_probabilities(silent_task, features, _FOREST_SIZE_WITHOUT_BOOSTING, rng)
    forest_votes = predict_forest_probabilities(silent_task, features, _FOREST_SIZE_WITH_BOOSTING, rng)
    task.progress.report(0.5, "Labelling synthetic rows")
    return (forest_votes + predict_boosting_probabilities(silent_task, features, rng)) / 2


# The builder has an entropy lookup table for integer weights, so weights are quantized to this mean.
_WEIGHT_UNITS_PER_ROW = 3


def grow_student(task: Task, data: DistillationData) -> Tree:
    """Grow a tree on `data`. Only its splits are meaningful: its counts are not row counts.

    Each row is labelled with its best decision and weighted by the regret of the second best, so splits
    follow the decision boundary rather than the teachers' confidence.
    """
    decision_count = task.loss.shape[1]
    schema = replace(task.dataset.schema, classes=tuple(map(str, range(decision_count))))
    losses = compute_expected_losses(data.counts, task.loss)
    task.progress.raise_if_cancelled()
    decisions, rows = losses.argmin(axis=0), np.arange(losses.shape[1], dtype=np.int32)
    min_losses = losses[decisions, rows]
    losses[decisions, rows] = np.inf
    regrets = losses.min(axis=0) - min_losses
    total_units = _WEIGHT_UNITS_PER_ROW * len(rows)
    weights = np.round(regrets * (total_units / (regrets.sum() or 1.0)))
    # Include every real row, so that each split covers the categories of the real rows that reach it.
    weights[: len(task.rows)] = np.maximum(weights[: len(task.rows)], 1)
    unit_weight = total_units / task.weights.sum()
    # Rows near the decision boundary have low weight here. Refitting enforces min_leaf on the real rows.
    min_leaf = int(np.clip(task.settings["min_leaf"] * unit_weight / 2, 1, total_units))
    student_task = replace(
        task,
        dataset=Dataset(
            schema, convert_to_features(task, data.feature_matrix), decisions.astype(np.int32), weights, rows
        ),
        rows=rows[weights > 0],
        weights=weights[weights > 0],
        objective=ClassificationObjective(make_zero_one_loss(decision_count)),
        settings=task.settings.with_overrides(min_leaf=min_leaf),
        label_positive_rates=_compute_positive_rates(task, data.counts, decisions),
    )
    growth = grow_with_cardinality_penalty(
        student_task, unit_weight / compute_effective_sample_fraction(task)
    )
    return replace(growth.tree, schema=task.dataset.schema)


def _compute_positive_rates(task: Task, counts: FloatArray, decisions: Array) -> FloatArray | None:
    """Return the mean class score of the rows of each decision, or None without monotonic constraints."""
    if not list_constrained_columns(task.dataset.schema):
        return None
    score_sums, weights = (
        np.bincount(decisions, values, task.loss.shape[1])
        for values in (np.einsum("a,ar->r", task.class_scores, counts), counts.sum(axis=0))
    )
    rates: FloatArray = score_sums / np.maximum(weights, 1e-300)
    return rates
