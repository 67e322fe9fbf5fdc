"""A run's manual tree edits: which of its splits are fixed, and the edited tree's held-out evaluation."""

from dataclasses import replace
from typing import NamedTuple

from workbench.base.progress import Progress
from workbench.evaluation.evaluate import evaluate_task
from workbench.evaluation.results import Evaluation
from workbench.experiment.experiment import Run
from workbench.experiment.pipeline import evaluate_edited_run, has_unseen_rows
from workbench.experiment.preparation import resolve_config
from workbench.learning.completion import complete_node, extract_fixed_splits, update_learned_nodes
from workbench.learning.fit import fit_model
from workbench.learning.task import Task
from workbench.model.formatting import format_count
from workbench.model.monotonicity import enforce_monotonicity
from workbench.model.tree import Tree
from workbench.table.dataset import Dataset
from workbench.table.source import Source

FIXED_SPLITS_NOTE = "The fixed splits were chosen with all rows in view, so these figures can flatter them."


class TreeEdit(NamedTuple):
    """The fields of `Run` that an edit replaces."""

    edited_tree: Tree
    learned_nodes: tuple[int, ...] | None


def record_edit(run: Run, node: int, edited_tree: Tree) -> TreeEdit:
    """Return the edit that gave `edited_tree` by changing `node` of the run's tree."""
    edited_tree = enforce_monotonicity(edited_tree, run.positive_class_index)
    learned_nodes = _get_learned_nodes(run)
    if learned_nodes is None:
        return TreeEdit(edited_tree, () if len(edited_tree.nodes) == 1 else None)
    return TreeEdit(edited_tree, update_learned_nodes(run.display_tree, learned_nodes, node, edited_tree))


def complete_tree(run: Run, node: int, task: Task) -> TreeEdit:
    """Run the method of `task` below the fixed splits at or under `node` of the run's tree."""
    learned_nodes = _get_learned_nodes(run)
    tree, new_learned_nodes = complete_node(run.display_tree, node, learned_nodes or (), task, fit_model)
    return TreeEdit(tree, None if learned_nodes is None else new_learned_nodes)


def can_cross_validate_edits(run: Run) -> bool:
    """Return whether `run` is edited, holds no rows out, and records which of its splits are fixed."""
    return run.edited_tree is not None and run.learned_nodes is not None and not has_unseen_rows(run.config)


def evaluate_edits(run: Run, source: Source, dataset: Dataset, progress: Progress) -> Evaluation:
    """Evaluate the edited tree on held-out rows or, without any, cross-validate its fixed splits."""
    if has_unseen_rows(run.config):
        return evaluate_edited_run(run, source, dataset)
    assert run.edited_tree and run.learned_nodes is not None
    fixed_splits = extract_fixed_splits(run.edited_tree, run.learned_nodes)
    task, matrix, plan = resolve_config(source, run.config, dataset).create_evaluation_arguments(progress)
    evaluation = evaluate_task(replace(task, fixed_splits=fixed_splits), matrix, plan)
    split_count = int((fixed_splits.tree.nodes.n_children > 0).sum())
    method = f"{evaluation.method} with {format_count(split_count, 'fixed split')}"
    if fixed_splits.open_leaves.any():
        method += " and the rest learned in each fold"
    return replace(evaluation, method=method, notes=(FIXED_SPLITS_NOTE, *evaluation.notes))


def _get_learned_nodes(run: Run) -> tuple[int, ...] | None:
    if run.edited_tree:
        return run.learned_nodes
    # The source tree of a rule list is not what its method learns.
    return (0,) if isinstance(run.model, Tree) else None
