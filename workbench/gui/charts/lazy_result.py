"""Results that are computed when a tab first shows them, and then cached in the run."""

from collections.abc import Callable
from typing import Any

from workbench.base.progress import Progress
from workbench.experiment.experiment import Run, describe_absent_rows
from workbench.experiment.preparation import EvaluationArguments, resolve_config
from workbench.experiment.run_config import RunConfig
from workbench.gui.charts.result_view import ResultView
from workbench.gui.workspace import Workspace


def make_arguments_factory(
    workspace: Workspace, config: RunConfig
) -> Callable[[Progress], EvaluationArguments]:
    """Return a function that builds the task, cost matrix and validation plan for `config`.

    Call this on the GUI thread, and the returned function on a worker thread.
    """
    experiment, run = workspace.experiment, workspace.run
    assert experiment
    dataset = workspace.run_dataset if run and run.config.recipe == config.recipe else None

    def create_arguments(progress: Progress) -> EvaluationArguments:
        return resolve_config(experiment.source, config, dataset).create_evaluation_arguments(progress)

    return create_arguments


def explain_no_run(workspace: Workspace, result_view: ResultView) -> None:
    if workspace.is_running("run"):
        result_view.show_placeholder("Running…")
    elif error_message := workspace.error_message or workspace.run_failure:
        result_view.show_placeholder(error_message)
    elif workspace.experiment:
        result_view.show_placeholder("There is no result yet.", "Run", workspace.start_run)
    else:
        result_view.show_placeholder("Open a table first.")


class LazyResult:
    """Computes one field of a run, one run at a time. A failed or cancelled job is not restarted
    automatically.
    """

    def __init__(self, workspace: Workspace, field: str, compute: Callable[..., Any], label: str) -> None:
        self._workspace, self._field, self._compute, self._label = workspace, field, compute, label
        # By identity: a run's model stays the same while results are added to it.
        self._attempted_fit: object = None
        self._error_message = ""

    def fetch(self, run: Run, result_view: ResultView) -> None:
        """Start computing the result for `run` if needed, and show a placeholder in
        `result_view` meanwhile.
        """
        workspace = self._workspace
        if run.archive or (workspace.experiment and not workspace.experiment.has_rows):
            result_view.show_placeholder(describe_absent_rows(run))
        elif workspace.is_running("run"):
            workspace.stop_job(self._field)
            self._attempted_fit = None
            result_view.show_placeholder("Running…")
        elif self._attempted_fit is not run.fit_result:
            self._start(run)
            result_view.show_placeholder(f"{self._label}…")
        elif workspace.is_running(self._field):
            result_view.show_placeholder(f"{self._label}…")
        elif self._error_message:
            result_view.show_placeholder(self._error_message)
        else:
            result_view.show_placeholder("This was stopped.", "Start again", lambda: self._start(run))

    def get_provisional_result(self, run: Run) -> object:
        """Return the latest provisional result for `run`, or None if there is none to show."""
        is_current = self._attempted_fit is run.fit_result and not self._workspace.is_running("run")
        return self._workspace.get_provisional_result(self._field) if is_current else None

    def _start(self, run: Run) -> None:
        self._attempted_fit, self._error_message = run.fit_result, ""
        workspace, compute = self._workspace, self._compute
        arguments = make_arguments_factory(workspace, run.config)

        def on_done(result: Any) -> None:
            workspace.update_run(run.number, **{self._field: result})

        def on_failure(error: Exception) -> None:
            self._error_message = str(error)

        workspace.start_job(
            self._field, lambda progress: compute(*arguments(progress)), on_done, self._label, on_failure
        )
