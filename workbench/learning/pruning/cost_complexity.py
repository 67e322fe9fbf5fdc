"""CART's cost-complexity pruning, with alpha chosen by cross-validation within the training rows."""

from dataclasses import replace

import numpy as np

from workbench.base.arrays import FloatArray
from workbench.base.options import Option
from workbench.base.threads import map_parallel
from workbench.learning.builder.grow import grow_tree
from workbench.learning.pruning.pruning_path import PruningPath, compute_pruning_path
from workbench.learning.splitters import Splitter, create_splitter
from workbench.learning.strategy import PruningStrategy
from workbench.learning.task import FitResult, PruningSteps, Task
from workbench.model.transforms import sum_node_statistics


def select_step(losses: FloatArray, tolerance: float, loss_scale: float = 1.0) -> int:
    """Return the index of the last (smallest) subtree whose loss is within `tolerance` of the minimum."""
    return int(np.flatnonzero(losses <= losses.min() + tolerance + 1e-12 * loss_scale)[-1])


def _fit_model(task: Task) -> FitResult:
    unpruned_tree = grow_tree(
        replace(task, progress=task.progress.create_subrange(0, 1 / (task.settings["inner_folds"] + 1)))
    ).tree
    path = compute_pruning_path(unpruned_tree)
    if len(path.alphas) == 1:
        return FitResult(path.get_subtree(0), unpruned_tree, task.rows)
    splitter = create_splitter(task, task.settings["inner_folds"], task.settings["seed"])
    if splitter.n_folds < 2:
        cause = "All rows are in one group" if task.dataset.times is None else "There are too few periods"
        note = f"{cause}, so none could be held out to choose the tree's size."
        return FitResult(path.get_subtree(0), unpruned_tree, task.rows, (note,))
    losses, standard_errors = _cross_validate(task, path, splitter)
    step = select_step(
        losses,
        standard_errors[np.argmin(losses)] if task.settings["one_standard_error"] else 0,
        task.objective.loss_scale,
    )
    training_losses = (
        path.compute_losses(unpruned_tree.statistics, path.alphas) / unpruned_tree.total_weights[0]
    )
    series = {"Cross-validated": losses, "Training rows": training_losses}
    steps = PruningSteps(path.count_leaves(path.alphas), task.objective.loss_name, series)
    method = "cross-validation" if task.dataset.times is None else "forward chaining"
    note = f"The size was chosen among {len(losses):,} subtrees by {splitter.n_folds}-fold {method}."
    return FitResult(path.get_subtree(path.alphas[step]), unpruned_tree, task.rows, (note,), steps)


def _cross_validate(task: Task, path: PruningPath, splitter: Splitter) -> tuple[FloatArray, FloatArray]:
    """Return the holdout loss per row of each subtree in `path`, and its standard error."""
    total_weight, n_folds = task.weights.sum(), splitter.n_folds
    # Each subtree is optimal over a range of alpha, and is evaluated at that range's geometric mean.
    mean_alphas = np.append(np.sqrt(path.alphas[:-1] * path.alphas[1:]), np.inf)
    silent_task = replace(task, progress=task.progress.without_reporting())

    def evaluate_fold(fold: int) -> FloatArray:
        training_task, holdout_task = splitter.split_task(silent_task, fold)
        fold_path = compute_pruning_path(grow_tree(training_task).tree)
        counts = sum_node_statistics(
            fold_path.tree, task.dataset, holdout_task.rows, holdout_task.weights, power=2
        )
        alphas = mean_alphas * (training_task.weights.sum() / total_weight)
        return np.array(
            [fold_path.compute_losses(counts, alphas), fold_path.compute_losses(counts, alphas, power=2)]
        )

    sums = np.zeros((2, len(mean_alphas)))
    for completed_count, result in enumerate(map_parallel(evaluate_fold, range(n_folds)), 1):
        sums += result
        task.progress.report(
            (completed_count + 1) / (n_folds + 1), f"Choosing the size, fold {completed_count} of {n_folds}"
        )
    tested_weight = task.weights[splitter.get_tested_mask()].sum()
    means, mean_squares = sums / tested_weight
    return means, np.sqrt(np.maximum(mean_squares - means**2, 0) / tested_weight)


STRATEGY = PruningStrategy(
    key="cost-complexity",
    label="Cost-complexity",
    help="CART's method: a penalty for each leaf, chosen by cross-validation.",
    position=70,
    options=(
        Option(
            "inner_folds", "Folds for pruning", "The folds in which the tree's size is chosen.",
            int, 10, minimum=2, maximum=100,
        ),
        Option(
            "one_standard_error", "One-standard-error rule",
            "Take the smallest tree that is within one standard error of the best.", bool, False,
        ),
    ),
    learn=_fit_model,
)  # fmt: skip
