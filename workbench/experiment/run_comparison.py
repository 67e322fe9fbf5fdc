"""The predictions of two runs on the same rows, and the stability of one run's splits across folds."""

import math
from dataclasses import dataclass, replace

import numpy as np

from workbench.base.arrays import Array
from workbench.base.errors import WorkbenchError
from workbench.base.progress import Progress
from workbench.base.threads import map_parallel
from workbench.evaluation.splits import make_splits
from workbench.evaluation.validation_plan import ValidationMethod, ValidationPlan
from workbench.experiment.experiment import Experiment, Run, describe_absent_rows
from workbench.experiment.preparation import resolve_config
from workbench.learning.fit import fit_model
from workbench.model.rules import Model, get_used_columns
from workbench.model.tree_alignment import SplitDifference, align_trees
from workbench.table.column import MISSING, Role, Table
from workbench.table.dataset import recode_column
from workbench.table.weights import get_role_values

# More fold trees would cost time without changing which splits are stable.
_MAX_STABILITY_FOLDS = 20
_STABLE_FOLD_PERCENTAGE = 70


@dataclass(frozen=True)
class PredictionChanges:
    """How the predictions for `row_count` rows differ between two runs.

    `transitions` counts the changed rows by the first and the second run's decision, largest first. It is
    empty for regression, which has `mean_absolute_change`.
    """

    row_count: int
    changed_count: int
    transitions: dict[tuple[str, str], int]
    mean_absolute_change: float | None = None


@dataclass(frozen=True)
class SplitStability:
    """`fold_counts` has, by internal node, how many of `n_folds` fold trees split on its column there."""

    n_folds: int
    fold_counts: dict[int, int]

    @property
    def min_stable_count(self) -> int:
        return math.ceil(_STABLE_FOLD_PERCENTAGE * self.n_folds / 100)

    def is_stable(self, node: int) -> bool:
        return self.fold_counts[node] >= self.min_stable_count


def encode_features(model: Model, table: Table) -> list[Array]:
    """Return the inputs of `model` for `table`, to which its recipe was applied.

    Untested ones are missing.
    """
    features: list[Array] = [np.broadcast_to(np.int32(MISSING), table.n_rows)] * max(
        1, len(model.schema.inputs)
    )
    for column in get_used_columns(model):
        schema = model.schema.inputs[column]
        features[column] = recode_column(table.get_column(schema.name), schema)
    return features


def have_same_decisions(first: Model, second: Model) -> bool:
    """Return whether the models predict the same target, in terms that can be compared."""
    if (first.schema.target, first.schema.is_regression) != (
        second.schema.target,
        second.schema.is_regression,
    ):
        return False
    if first.decides_classes and second.decides_classes:
        return bool(set(first.schema.classes) & set(second.schema.classes))
    return first.decision_names == second.decision_names


def count_prediction_changes(experiment: Experiment, first: Run, second: Run) -> PredictionChanges:
    """Compare the runs' predictions on the rows of the experiment's table that its recipe keeps.

    A row counts once for each of its cases if the table has counts.
    """
    if not experiment.has_rows:
        raise WorkbenchError("This copy was saved without its rows, so changed decisions cannot be counted.")
    if not have_same_decisions(first.model, second.model):
        raise WorkbenchError(
            f"Runs {first.number} and {second.number} differ in their target or possible decisions, "
            "so their decisions cannot be compared."
        )
    source_table, recipe = experiment.source.table, experiment.config.recipe
    rows, table = recipe.find_kept_rows(source_table), recipe.apply(source_table)
    case_counts = get_role_values(table, Role.COUNT)
    case_counts = np.ones(len(rows)) if case_counts is None else case_counts

    def predict_rows(run: Run) -> Array:
        replayed_table = run.config.recipe.replay(source_table, run.model.schema.is_regression)
        return run.model.predict(encode_features(run.model, replayed_table), rows).decisions

    first_decisions, second_decisions, row_count = (
        predict_rows(first),
        predict_rows(second),
        int(case_counts.sum()),
    )
    if first.model.schema.is_regression:
        is_changed = ~np.isclose(first_decisions, second_decisions, rtol=1e-9, atol=0)
        mean_change = float(np.average(np.abs(first_decisions - second_decisions), weights=case_counts))
        return PredictionChanges(row_count, int(case_counts[is_changed].sum()), {}, mean_change)
    first_names, second_names = first.model.decision_names, second.model.decision_names
    counts = np.bincount(first_decisions * np.int64(len(second_names)) + second_decisions, case_counts)
    transitions = {}
    for cell in sorted(np.flatnonzero(counts).tolist(), key=lambda cell: -counts[cell]):
        first_decision, second_decision = divmod(cell, len(second_names))
        if first_names[first_decision] != second_names[second_decision]:
            transitions[first_names[first_decision], second_names[second_decision]] = int(counts[cell])
    return PredictionChanges(row_count, sum(transitions.values()), transitions)


def compute_split_stability(experiment: Experiment, run: Run, progress: Progress) -> SplitStability:
    """Fit the method of `run` in each fold, and align those trees with the tree of `run`.

    A run that is tested on a single split, or by leave-one-out, uses ten folds instead.
    """
    if run.archive or not experiment.has_rows:
        raise WorkbenchError(describe_absent_rows(run))
    task, _, plan = resolve_config(experiment.source, run.config).create_evaluation_arguments(progress)
    if plan.method not in (ValidationMethod.FOLDS, ValidationMethod.FOLD_FILE):
        plan = ValidationPlan()
    splits = make_splits(replace(task, progress=progress.without_reporting()), plan)
    fold_count = min(splits.n_folds, _MAX_STABILITY_FOLDS)

    def find_repeated_splits(fold: int) -> list[int]:
        alignment = align_trees(run.display_tree, fit_model(splits[fold].task).display_tree)
        same_column = (SplitDifference.NONE, SplitDifference.BOUNDARY)
        return [node for node, aligned in alignment.items() if aligned.difference in same_column]

    fold_counts = dict.fromkeys(np.flatnonzero(run.display_tree.nodes.n_children).tolist(), 0)
    for fold, nodes in enumerate(map_parallel(find_repeated_splits, range(fold_count)), 1):
        progress.report(fold / fold_count, f"Comparing the splits, fold {fold} of {fold_count}")
        for node in nodes:
            fold_counts[node] += 1
    return SplitStability(fold_count, fold_counts)
