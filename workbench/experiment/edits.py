"""The training rows for manual tree edits, and the transfer of edits to a run with a test table."""

from dataclasses import replace

from workbench.base.progress import Progress
from workbench.evaluation.validation_plan import ValidationMethod
from workbench.experiment.experiment import Run
from workbench.experiment.preparation import resolve_config
from workbench.experiment.run_config import RunConfig
from workbench.learning.editing import graft_subtrees, make_training_task
from workbench.learning.pruning.refit import refit_node_counts
from workbench.learning.task import Task
from workbench.model.monotonicity import enforce_monotonicity
from workbench.model.tree import Tree
from workbench.table.dataset import Dataset
from workbench.table.source import Source


def make_editing_task(run: Run, source: Source, dataset: Dataset, progress: Progress) -> Task:
    """Return the task with the rows on which the tree of `run` was counted, as the builder received them."""
    task = resolve_config(source, run.config, dataset).create_training_task(progress)
    return make_training_task(task, run.fit_result.rows)


def can_transfer_edits(run: Run, config: RunConfig) -> bool:
    """Return whether `config` differs from the edited run's only by validating on a test table.

    Only a test table can evaluate edits afterwards: any newly held-out rows were visible during editing.
    """
    only_plan_differs = run.config != config == replace(run.config, validation_plan=config.validation_plan)
    return (
        run.edited_tree is not None
        and only_plan_differs
        and config.validation_plan.method is ValidationMethod.TEST_TABLE
    )


def transfer_edits(old_run: Run, new_run: Run, source: Source, dataset: Dataset, progress: Progress) -> Tree:
    """Return the edited splits of `old_run` with the counts and decisions of the training rows
    of `new_run`.
    """
    assert old_run.edited_tree
    if not old_run.config.validation_plan.holds_out_rows:
        return old_run.edited_tree
    task = make_editing_task(new_run, source, dataset, progress)
    # An empty graft computes the row counts and distributions that a refit leaves out.
    tree = graft_subtrees(refit_node_counts(old_run.edited_tree, task), {}, task)
    return enforce_monotonicity(tree, task.positive_class, progress)
