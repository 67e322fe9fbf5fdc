"""The fit-and-evaluate pipeline that every front end uses."""

from collections.abc import Iterator
from dataclasses import replace

from workbench.base.arrays import IntArray
from workbench.base.progress import Progress
from workbench.evaluation.evaluate import evaluate_model, evaluate_task
from workbench.evaluation.results import Evaluation
from workbench.evaluation.splits import make_splits
from workbench.experiment.experiment import Experiment, Run
from workbench.experiment.preparation import ResolvedConfig, resolve_config, with_payoffs
from workbench.experiment.run_config import RunConfig
from workbench.learning.fit import fit_model
from workbench.table.dataset import Dataset
from workbench.table.source import Source

# The final fit's fraction of a run's progress, given that ten folds follow it.
_FIT_PROGRESS_FRACTION = 0.15


def run_experiment(
    experiment: Experiment, progress: Progress | None = None, with_evaluation: bool = True
) -> Experiment:
    """Fit `experiment.config`, evaluate it if `with_evaluation`, and return the experiment with that run as
    current.
    """
    resolved = resolve_config(experiment.source, experiment.config)
    new_run = execute_run(resolved, experiment.next_run_number, progress or Progress(), with_evaluation)
    return experiment.with_run(new_run)


def execute_run(resolved: ResolvedConfig, run_number: int, progress: Progress, with_evaluation: bool) -> Run:
    """Return the run of `resolved` numbered `run_number`: fitted and, `with_evaluation`, evaluated."""
    *_, final_run = iter_run_stages(resolved, run_number, progress, with_evaluation)
    return final_run


def iter_run_stages(
    resolved: ResolvedConfig,
    run_number: int,
    progress: Progress,
    with_evaluation: bool = True,
    fitted_run: Run | None = None,
) -> Iterator[Run]:
    """Yield the run after fitting and, `with_evaluation`, after evaluating. `fitted_run` skips the fit."""
    fit_fraction = _FIT_PROGRESS_FRACTION if with_evaluation else 1.0
    fitted_run = fitted_run or _fit_run(resolved, run_number, progress.create_subrange(0, fit_fraction))
    yield fitted_run
    if with_evaluation:
        arguments = resolved.create_evaluation_arguments(progress.create_subrange(fit_fraction, 1))
        yield replace(fitted_run, evaluation=evaluate_task(*arguments))


def _fit_run(resolved: ResolvedConfig, run_number: int, progress: Progress) -> Run:
    progress.report(0, "Learning the tree")
    task = resolved.create_training_task(progress)
    fit_result, row_count = fit_model(task), len(resolved.task.rows)
    if len(task.rows) < row_count:
        note = f"Learned from {len(task.rows):,} of {row_count:,} rows; the others are held out."
        fit_result = replace(fit_result, notes=(*fit_result.notes, note))
    positive_class = task.dataset.schema.classes[task.positive_class]
    return Run(run_number, "", resolved.config, fit_result, goal=task.goal, positive_class=positive_class)


def evaluate_edited_run(edited_run: Run, source: Source, dataset: Dataset) -> Evaluation:
    """Evaluate an edited tree on unseen rows or, if there are none, on its training rows.

    Cross-validation does not apply, because every row was visible during editing.
    """
    config = edited_run.config
    if has_unseen_rows(config):
        test_dataset, rows = get_unseen_rows(config, source, dataset)
    else:
        test_dataset = with_payoffs(dataset, source, config)
        rows = test_dataset.get_usable_rows()
    return evaluate_model(
        edited_run.model, test_dataset, rows, config.cost_matrix, ranked_class=edited_run.ranked_class
    )


def has_unseen_rows(config: RunConfig) -> bool:
    return config.validation_plan.holds_out_rows or config.validation_plan.test is not None


def get_unseen_rows(config: RunConfig, source: Source, dataset: Dataset) -> tuple[Dataset, IntArray]:
    """Return the dataset and row indices of the test table or the holdout set."""
    task, _, plan = resolve_config(source, config, dataset).create_evaluation_arguments(Progress())
    splits = make_splits(task, plan)
    return splits.test_dataset, splits.test_rows
