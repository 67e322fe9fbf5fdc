"""One open experiment: its edits, undo and redo, and the runs that the edits trigger."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from workbench.base.errors import WorkbenchError
from workbench.base.progress import Progress
from workbench.evaluation.results import Evaluation
from workbench.experiment.archiving import replace_table
from workbench.experiment.class_colours import apply_class_colours
from workbench.experiment.edits import can_transfer_edits, transfer_edits
from workbench.experiment.experiment import Experiment, Run
from workbench.experiment.history import Command, History, Transform
from workbench.experiment.pipeline import has_unseen_rows, iter_run_stages
from workbench.experiment.preparation import PreparedData, resolve_config, try_recipe
from workbench.experiment.refresh import refresh_experiment
from workbench.experiment.run_config import RunConfig
from workbench.experiment.target_choice import get_target_candidates
from workbench.experiment.tree_edits import can_cross_validate_edits, evaluate_edits
from workbench.learning.applicability import drop_class_options, find_class_options
from workbench.model.tree import Tree
from workbench.table.column import Role
from workbench.table.dataset import Dataset
from workbench.table.recipe.recipe import Recipe
from workbench.table.recipe.steps import SetRole
from workbench.table.source import Source

# Up to this cell count a recipe is applied synchronously, and automatic runs have no time limit.
MAX_SYNCHRONOUS_CELLS = 100_000
# Limits on automatic runs: the cell count until a run has been timed, then the last run's duration.
MAX_AUTO_RUN_CELLS = 2_000_000
MAX_AUTO_RUN_SECONDS = 5.0
# A model whose fit took longer than this is published before its evaluation.
PARTIAL_RESULT_SECONDS = 0.1
EDIT_EVALUATION_CHANNEL = "edit evaluation"
# Shared with opening a file, which supersedes a replacement and disables the panels meanwhile.
REPLACEMENT_CHANNEL = "open"
_TABLE_FIELDS = ("source", "config", "runs", "current_run_number", "comparison")


class SessionHost(Protocol):
    """What a front end provides to a session. Every callback must run on the session's thread."""

    def submit_job(
        self,
        channel: str,
        work: Callable[[Progress], Any],
        on_done: Callable[[Any], object],
        label: str,
        on_error: Callable[[Exception], object] | None = None,
        on_partial: Callable[[Any], object] | None = None,
        uncancellable: bool = False,
    ) -> None:
        """Schedule `work`, replacing the job on `channel`. No callback runs before this returns.

        With `on_partial`, `work` is a generator: each value goes to `on_partial`, and the last also to
        `on_done`. `on_error` receives a WorkbenchError. The user cannot stop an `uncancellable` job.
        """

    def cancel_job(self, channel: str) -> None:
        """Cancel the job on `channel`, if any, and discard its results."""

    def is_job_active(self, channel: str) -> bool:
        """Return whether a job on `channel` has yet to deliver its last result."""

    def cancel_source_jobs(self) -> None:
        """Cancel the jobs that compute results from the source table, which is being replaced."""

    def show_message(self, text: str) -> None:
        """Show `text` as a transient status message."""

    def emit_changes(self) -> None:
        """Notify observers that the session has changed and is consistent again."""


class Session:
    """The mutable state around an immutable `Experiment`. Call `activate` once `host` can serve it.

    `path` is the experiment file, and `file_fingerprint` its content hash when last read or written.
    With `auto_run`, an edit of the config starts a run if that is expected to be fast.
    """

    def __init__(
        self,
        experiment: Experiment,
        host: SessionHost,
        path: Path | None = None,
        file_fingerprint: str | None = None,
        is_modified: bool = False,
        auto_run: bool = True,
    ) -> None:
        self.experiment, self._host = experiment, host
        self.path, self.file_fingerprint = path, file_fingerprint
        self.is_modified, self.auto_run = is_modified, auto_run
        self.history = History()
        # The config's recipe applied to the source. It lags while a "prepare" job is active.
        self.prepared: PreparedData | None = None
        self._prepared_cache: list[PreparedData] = []
        self._pending_preparation: tuple[Source, list[Recipe]] | None = None
        self._active_config: RunConfig | None = None
        self._last_failure: tuple[RunConfig, Exception] | None = None
        self._last_run_seconds: float | None = None
        # Never reused, so that undoing a deletion cannot collide with another run's number.
        self._next_run_number = experiment.next_run_number
        self._auto_run_pending = self._manual_run_pending = False
        self._edit_transfer_source: Run | None = None
        # The edited tree whose evaluation is running or has failed.
        self._tree_under_evaluation: Tree | None = None

    @property
    def is_stale(self) -> bool:
        """Whether the current run was made for another config than the experiment's."""
        run = self.experiment.run
        return run is not None and run.config != self.experiment.config

    @property
    def is_auto_run_paused(self) -> bool:
        """Whether `auto_run` is on, but a run is expected to be too slow to start automatically."""
        seconds, cell_count = self._last_run_seconds, self._cell_count
        is_fast = cell_count <= MAX_AUTO_RUN_CELLS if seconds is None else seconds <= MAX_AUTO_RUN_SECONDS
        return self.auto_run and not is_fast and cell_count > MAX_SYNCHRONOUS_CELLS

    @property
    def run_dataset(self) -> Dataset | None:
        """The current run's data set. None without its rows, and while it is being prepared."""
        run = self.experiment.run
        prepared = self._find_prepared(run.config.recipe) if run and not run.archive else None
        return prepared.dataset if prepared else None

    @property
    def run_error(self) -> Exception | None:
        """The error with which fitting or evaluating the experiment's config failed, if it did."""
        config, error = self._last_failure or (None, None)
        return error if config == self.experiment.config else None

    @property
    def run_error_message(self) -> str:
        """The text of `run_error`, or an empty string."""
        return str(self.run_error or "")

    @property
    def target_candidates(self) -> list[str]:
        """The columns from which a target must be chosen, best candidate first, if any."""
        return get_target_candidates(self.experiment)

    def activate(self) -> None:
        """Prepare the table, and allow an automatic run if the experiment has no runs."""
        self._synchronize_state(allow_auto_run=not self.experiment.runs)

    def start_run(self) -> None:
        """Run the experiment's config as soon as its table is prepared."""
        self._manual_run_pending = True
        self._synchronize_state()

    def cross_validate_edits(self) -> None:
        """Cross-validate the fixed splits of the current run's edited tree, if they can be."""
        run, dataset = self.experiment.run, self.run_dataset
        if run and dataset and can_cross_validate_edits(run):
            self._submit_edit_evaluation(run, dataset)

    def set_auto_run(self, enabled: bool) -> None:
        """Set `auto_run` to `enabled`, and start a run if one is now due."""
        self.auto_run = enabled
        self._synchronize_state(allow_auto_run=True)

    def set_view_state(self, key: str, value: Any) -> None:
        """Store the JSON `value` under `key`. It is saved, but is no edit and notifies no observer."""
        self.experiment = replace(self.experiment, view=self.experiment.view | {key: value})

    def mark_saved(self, path: Path, saved: Experiment, file_fingerprint: str | None) -> None:
        """Record that `saved` was written to `path`. Edits made during the write stay unsaved."""
        unsaved = [name for name, value in vars(saved).items() if getattr(self.experiment, name) is not value]
        self.path, self.file_fingerprint = path, file_fingerprint
        self.is_modified = unsaved not in ([], ["view"])
        self._host.emit_changes()

    def edit_config(self, undo_label: str, **config_fields: Any) -> None:
        """Replace `config_fields` in the config. Manual tree edits follow it where they stay valid."""
        config = replace(self.experiment.config, **config_fields)
        run = self._edit_transfer_source or self.experiment.run
        self._edit_transfer_source = (
            run if run and not run.archive and can_transfer_edits(run, config) else None
        )
        keeps_edits = run and run.edited_tree and not self._edit_transfer_source
        if run and keeps_edits and run.config == self.experiment.config != config:
            self._host.show_message(f"Your edits stay with run {run.number}, in the list of runs.")
        self.set_config(undo_label, config)

    def set_config(self, undo_label: str, config: RunConfig, run_number: int | None = None) -> None:
        """Replace the config, and select a run that matches it, preferring `run_number`."""
        old_config, old_number = self.experiment.config, self.experiment.current_run_number
        if config != old_config or run_number not in (None, old_number):
            apply = partial(_select_config, config, run_number)
            revert = partial(_select_config, old_config, old_number)
            self._execute_command(undo_label, apply, revert, allow_auto_run=True)

    def restore_run(self, run_number: int) -> None:
        """Select the run with `run_number`, and restore its config."""
        if run := self.experiment.get_run(run_number):
            self._host.cancel_job("run")
            self.set_config(f"Restore run {run_number}", run.config, run_number)

    def replace_source(self, source: Source) -> None:
        """Replace the table with `source`, the same file read with other options. The runs are archived."""
        self._submit_replacement(source, "Read the table again", replace_table)

    def refresh_source(self, source: Source) -> None:
        """Replace the table with `source`, learn again, and compare with the current run.

        This is one undo step. Until it has succeeded, the experiment is unchanged.
        """

        def refresh(experiment: Experiment, source: Source, progress: Progress) -> Experiment:
            return refresh_experiment(experiment, source, progress, self._next_run_number)

        self._submit_replacement(source, f"Replace the table with {source.name}", refresh)

    def update_experiment(self, undo_label: str | None = None, **experiment_fields: Any) -> None:
        """Replace `experiment_fields`. The change is undoable only with an `undo_label`."""
        old_fields = {name: getattr(self.experiment, name) for name in experiment_fields}
        self._execute_command(
            undo_label,
            lambda experiment: replace(experiment, **experiment_fields),
            lambda experiment: replace(experiment, **old_fields),
        )

    def update_run(self, run_number: int, undo_label: str | None = None, **run_fields: Any) -> None:
        """Replace `run_fields` in the run with `run_number`, unless it has been deleted."""
        if "edited_tree" in run_fields:
            self._host.cancel_job(EDIT_EVALUATION_CHANNEL)
            self._tree_under_evaluation = None
            run_fields = {"learned_nodes": None, "edited_evaluation": None} | run_fields
        if run := self.experiment.get_run(run_number):
            old_fields = {name: getattr(run, name) for name in run_fields}
            self._execute_command(
                undo_label,
                lambda experiment: experiment.with_run_changed(run_number, **run_fields),
                lambda experiment: experiment.with_run_changed(run_number, **old_fields),
            )

    def delete_run(self, run_number: int) -> None:
        """Delete the run with `run_number`, undoably."""
        if run := self.experiment.get_run(run_number):
            self._execute_command(
                f"Delete run {run_number}",
                lambda experiment: experiment.without_run(run_number).select_matching_run(),
                lambda experiment: experiment.with_run(run).select_matching_run(),
            )

    def undo(self) -> None:
        """Revert the last command, if there is one."""
        if self.history.undo_stack:
            self._set_experiment(self.history.undo(self.experiment), allow_auto_run=True)

    def redo(self) -> None:
        """Apply the last reverted command again, if there is one."""
        if self.history.redo_stack:
            self._set_experiment(self.history.redo(self.experiment), allow_auto_run=True)

    @property
    def _cell_count(self) -> int:
        """The size of the data set, or just above MAX_SYNCHRONOUS_CELLS if counts make it unknown."""
        table, steps = self.experiment.source.table, self.experiment.config.recipe.steps
        has_counts = table.get_columns_by_role(Role.COUNT) or any(
            isinstance(step, SetRole) and step.role is Role.COUNT for step in steps
        )
        return max(table.n_rows * len(table.columns), MAX_SYNCHRONOUS_CELLS + 1 if has_counts else 0)

    @property
    def _matching_run(self) -> Run | None:
        """The current run, unless it is stale."""
        return None if self.is_stale else self.experiment.run

    @property
    def _is_config_running(self) -> bool:
        return self._host.is_job_active("run") and self._active_config == self.experiment.config

    def _execute_command(
        self, undo_label: str | None, apply: Transform, revert: Transform, allow_auto_run: bool = False
    ) -> None:
        experiment = apply(self.experiment)
        if undo_label:
            self.history.push_command(Command(undo_label, apply, revert))
        self._set_experiment(experiment, allow_auto_run)

    def _submit_replacement(
        self, source: Source, undo_label: str, work: Callable[[Experiment, Source, Progress], Experiment]
    ) -> None:
        """Replace the experiment, undoably, with the result of `work` on it and `source`."""
        initial = self.experiment

        def on_done(other: Experiment) -> None:
            current = self.experiment
            if (current.config, current.runs, current.run) != (initial.config, initial.runs, initial.run):
                # The result would discard what has changed meanwhile.
                self._submit_replacement(source, undo_label, work)
                return

            def swap_tables(experiment: Experiment) -> Experiment:
                """Exchange the fields that depend on the table, so that redo also restores later runs."""
                nonlocal other
                swapped = replace(experiment, **{name: getattr(other, name) for name in _TABLE_FIELDS})
                other = experiment
                return swapped

            self._next_run_number = max(self._next_run_number, other.next_run_number)
            self._execute_command(undo_label, swap_tables, swap_tables, allow_auto_run=True)

        label = f"Replacing the table with {source.name}"
        self._host.submit_job(REPLACEMENT_CHANNEL, partial(work, initial, source), on_done, label)

    def _set_experiment(self, experiment: Experiment, allow_auto_run: bool) -> None:
        if experiment.source is not self.experiment.source:
            self._host.cancel_source_jobs()
            self._last_failure = self._edit_transfer_source = self._tree_under_evaluation = None
        self.experiment, self.is_modified = experiment, True
        self._synchronize_state(allow_auto_run)

    def _synchronize_state(self, allow_auto_run: bool = False) -> None:
        """Update the prepared tables, start the jobs that are due, and notify observers."""
        self.experiment = apply_class_colours(self.experiment)
        self._auto_run_pending |= allow_auto_run
        if self._prepare_tables():
            dataset = self.prepared.dataset if self.prepared else None
            if dataset and not ((run := self._matching_run) and run.archive):
                self._drop_incompatible_matrix(dataset)
                self._drop_unknown_positive_class(dataset)
                self._drop_class_options(dataset)
            is_manual, self._manual_run_pending = self._manual_run_pending, False
            is_automatic, self._auto_run_pending = self._auto_run_pending and self._check_auto_run(), False
            if dataset and (is_automatic or (is_manual and not self._is_config_running)):
                self._submit_run(dataset)
            self._transfer_edits()
            self._evaluate_edits_on_unseen_rows()
        self._host.emit_changes()

    def _find_prepared(self, recipe: Recipe) -> PreparedData | None:
        source = self.experiment.source
        matches = (
            entry for entry in self._prepared_cache if entry.source is source and entry.recipe == recipe
        )
        return next(matches, None)

    def _prepare_tables(self) -> bool:
        """Apply the recipes of the config and the current run. Return False if a job is doing so."""
        source, run, recipes = self.experiment.source, self.experiment.run, [self.experiment.config.recipe]
        if run and not run.archive and run.config.recipe not in recipes:
            recipes.append(run.config.recipe)
        self._prepared_cache = [entry for recipe in recipes if (entry := self._find_prepared(recipe))]
        uncached = [recipe for recipe in recipes if not self._find_prepared(recipe)]

        def apply_recipes() -> list[PreparedData]:
            return [try_recipe(source, recipe) for recipe in uncached]

        def on_done(entries: list[PreparedData]) -> None:
            self._prepared_cache += entries
            self._synchronize_state()

        if uncached and self._cell_count > MAX_SYNCHRONOUS_CELLS:
            if not self._host.is_job_active("prepare") or self._pending_preparation != (source, uncached):
                self._pending_preparation = (source, uncached)
                self._host.submit_job(
                    "prepare", lambda _: apply_recipes(), on_done, "Preparing the table", uncancellable=True
                )
            return False
        self._host.cancel_job("prepare")
        self._prepared_cache += apply_recipes()
        self.prepared = self._find_prepared(recipes[0])
        return True

    def _drop_incompatible_matrix(self, dataset: Dataset) -> None:
        """Remove the config's cost matrix if it lacks a class of `dataset`."""
        matrix = self.experiment.config.cost_matrix
        if matrix and not set(dataset.schema.classes) <= set(matrix.classes):
            self.experiment = self.experiment.with_config(cost_matrix=None).select_matching_run()
            self._host.show_message("The matrix was for other classes. Undo brings it back.")

    def _drop_unknown_positive_class(self, dataset: Dataset) -> None:
        """Reset the `positive_class` option if it is not a class of `dataset`."""
        settings = self.experiment.config.settings
        if (name := settings["positive_class"]) and name not in dataset.schema.classes:
            settings = settings.with_overrides(positive_class="")
            self.experiment = self.experiment.with_config(settings=settings).select_matching_run()
            self._host.show_message(f'There is no class "{name}", so the positive class is the rarest again.')

    def _drop_class_options(self, dataset: Dataset) -> None:
        """Reset the settings that need classes if the target of `dataset` is numeric."""
        settings = self.experiment.config.settings
        if dataset.schema.is_regression and (names := find_class_options(settings)):
            self.experiment = self.experiment.with_config(
                settings=drop_class_options(settings)
            ).select_matching_run()
            listed_names = ", ".join(names.values()).replace("_", " ")
            self._host.show_message(f"Reset for a numeric target: {listed_names}. Undo brings it back.")

    def _check_auto_run(self) -> bool:
        """Cancel a superseded run, and return whether an automatic run should start."""
        if self._is_config_running:
            return False
        run = self._matching_run
        if run or self.auto_run:
            self._host.cancel_job("run")
        if run and (run.evaluation or run.archive):
            return False
        return self.auto_run and not self.is_auto_run_paused

    def _submit_run(self, dataset: Dataset) -> None:
        """Fit and evaluate the config on `dataset`, resuming a matching run that lacks its evaluation."""
        source, config, resumed = self.experiment.source, self.experiment.config, self._matching_run
        if resumed and (resumed.evaluation or resumed.edited_tree or resumed.archive):
            resumed = None
        run_number = resumed.number if resumed else self._next_run_number
        self._active_config, self._last_failure = config, None
        is_stored, start_time = resumed is not None, time.monotonic()

        def iter_results(progress: Progress) -> Iterator[Run]:
            resolved = resolve_config(source, config, dataset)
            stages = iter_run_stages(resolved, run_number, progress, fitted_run=resumed)
            run = next(stages)
            if time.monotonic() - start_time > PARTIAL_RESULT_SECONDS:
                yield run
            try:
                run = next(stages)
            except WorkbenchError:
                yield run
                raise
            yield run

        def store_run(run: Run) -> None:
            nonlocal is_stored
            if is_stored:
                self.experiment = self.experiment.with_run_changed(run_number, evaluation=run.evaluation)
            else:
                is_stored, self._next_run_number = True, run_number + 1
                self.experiment = self.experiment.with_run(run).select_matching_run()
            # The automatic first run on a newly opened table does not count as unsaved work.
            self.is_modified |= bool(self.path or run_number > 1)
            self._synchronize_state()

        def on_done(run: Run) -> None:
            self._last_run_seconds = time.monotonic() - start_time

        def on_error(error: Exception) -> None:
            self._last_failure = (config, error)
            self._host.emit_changes()

        self._host.submit_job("run", iter_results, on_done, "Running", on_error, store_run)

    def _evaluate_edits_on_unseen_rows(self) -> None:
        run, dataset = self.experiment.run, self.run_dataset
        is_due = (
            run and not run.edited_evaluation and run.edited_tree not in (None, self._tree_under_evaluation)
        )
        if run and dataset and is_due and has_unseen_rows(run.config):
            self._submit_edit_evaluation(run, dataset)

    def _submit_edit_evaluation(self, run: Run, dataset: Dataset) -> None:
        def on_done(evaluation: Evaluation) -> None:
            self._tree_under_evaluation = None
            if (current := self.experiment.get_run(run.number)) and current.edited_tree is run.edited_tree:
                self.experiment = self.experiment.with_run_changed(run.number, edited_evaluation=evaluation)
                self.is_modified |= not has_unseen_rows(run.config)
            self._synchronize_state()

        self._tree_under_evaluation = run.edited_tree
        work = partial(evaluate_edits, run, self.experiment.source, dataset)
        self._host.submit_job(
            EDIT_EVALUATION_CHANNEL,
            work,
            on_done,
            "Testing the edits",
            uncancellable=has_unseen_rows(run.config),
        )

    def _transfer_edits(self) -> None:
        """Copy pending manual tree edits to the run that matches the config, once it exists."""
        old_run, new_run = self._edit_transfer_source, self._matching_run
        if old_run is None:
            return
        if not can_transfer_edits(old_run, self.experiment.config) or (new_run and new_run.edited_tree):
            self._edit_transfer_source = None
        elif new_run and (dataset := self.run_dataset):

            def on_done(tree: Tree) -> None:
                self.update_run(
                    new_run.number, f"Carry over the edits of run {old_run.number}", edited_tree=tree
                )

            work = partial(transfer_edits, old_run, new_run, self.experiment.source, dataset)
            self._host.submit_job("transfer edits", work, on_done, "Carrying over edits")
            return
        self._host.cancel_job("transfer edits")


def _select_config(config: RunConfig, run_number: int | None, experiment: Experiment) -> Experiment:
    """Return `experiment` with `config` and a matching current run, preferring `run_number`."""
    current = run_number if experiment.get_run(run_number) else experiment.current_run_number
    return replace(experiment, config=config, current_run_number=current).select_matching_run()
