"""Computation of the results that a report needs and a run does not have yet."""

import contextlib
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from workbench.base.errors import WorkbenchError
from workbench.base.progress import Progress
from workbench.evaluation.evaluate import evaluate_task
from workbench.evaluation.importance import compute_importance
from workbench.evaluation.learning_curve import compute_learning_curve
from workbench.experiment.experiment import Experiment
from workbench.experiment.preparation import resolve_config

# Keyed by the field of Run that each function fills, with its relative duration.
_RESULTS: dict[str, tuple[Callable[..., object], int]] = {
    "evaluation": (evaluate_task, 1),
    "importance": (compute_importance, 1),
    "curve": (compute_learning_curve, 4),
}


def list_missing_results(experiment: Experiment) -> list[str]:
    """Return the names of the current run's result fields that are None and can be computed."""
    run = experiment.run
    return [name for name in _RESULTS if run and experiment.has_run_rows and getattr(run, name) is None]


def compute_missing_results(experiment: Experiment, progress: Progress) -> dict[str, Any]:
    """Return the missing results by field name, omitting any for which the table is too small or
    too large.
    """
    run, names = experiment.run, list_missing_results(experiment)
    results: dict[str, Any] = {}
    if run and names:
        resolved = resolve_config(experiment.source, run.config)
        task, matrix, plan = resolved.create_evaluation_arguments(progress)
        elapsed_duration, total_duration = 0, sum(_RESULTS[name][1] for name in names)
        for name in names:
            compute, duration = _RESULTS[name]
            stage_task = replace(
                task,
                progress=progress.create_subrange(
                    elapsed_duration / total_duration,
                    (elapsed_duration := elapsed_duration + duration) / total_duration,
                ),
            )
            with contextlib.suppress(WorkbenchError):
                results[name] = compute(stage_task, matrix, plan)
    return results
