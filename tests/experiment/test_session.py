"""The session, driven without Qt."""

from dataclasses import replace
from pathlib import Path

import pytest

from workbench.base.errors import WorkbenchError
from workbench.base.progress import Progress
from workbench.experiment.experiment import ExperimentNotes
from workbench.experiment.pipeline import run_experiment
from workbench.experiment.session import Session
from workbench.formats.samples import load_sample
from workbench.learning.settings import Settings
from workbench.model.formatting import format_model


class QueueHost:
    """A `SessionHost` that queues jobs until `run_jobs` runs them on the calling thread."""

    def __init__(self):
        self.jobs, self.messages = {}, []

    def submit_job(self, channel, work, on_done, label, on_error=None, on_partial=None, uncancellable=False):
        self.jobs[channel] = (work, on_done, on_error, on_partial)

    def cancel_job(self, channel):
        self.jobs.pop(channel, None)

    def is_job_active(self, channel):
        return channel in self.jobs

    def cancel_source_jobs(self):
        self.jobs.clear()

    def show_message(self, text):
        self.messages.append(text)

    def emit_changes(self):
        pass

    def run_jobs(self):
        while self.jobs:
            channel, (work, on_done, on_error, on_partial) = next(iter(self.jobs.items()))
            try:
                callback, result = on_done, work(Progress())
                for partial_result in result if on_partial else ():
                    on_partial(result := partial_result)
            except WorkbenchError as error:
                callback, result = on_error, error
            del self.jobs[channel]
            callback(result)


@pytest.fixture
def host():
    return QueueHost()


@pytest.fixture
def session(host):
    session = Session(load_sample("tennis").with_config(settings=Settings("id3")), host)
    session.activate()
    host.run_jobs()
    return session


def test_the_first_run_matches_the_pipeline_and_is_not_an_unsaved_change(session):
    actual, expected = session.experiment.run, run_experiment(session.experiment).run
    assert actual.model.n_leaves == 5 and format_model(actual.model) == format_model(expected.model)
    assert actual.evaluation.test == expected.evaluation.test
    assert not session.is_modified and not session.history.undo_stack


def test_undo_and_redo_select_stored_runs_without_refitting(session, host):
    session.edit_config("Limit depth", settings=Settings("id3", {"max_depth": 1}))
    assert session.is_stale and session.is_modified
    host.run_jobs()
    assert session.experiment.run.model.n_leaves == 3
    session.undo()
    assert session.experiment.run.model.n_leaves == 5 and not host.jobs
    session.redo()
    assert session.experiment.run.model.n_leaves == 3 and not host.jobs


def test_undo_cancels_the_run_that_the_edit_started(session, host):
    session.edit_config("Change preset", settings=Settings("c45"))
    assert host.is_job_active("run")
    session.undo()
    assert not host.jobs and len(session.experiment.runs) == 1


def test_without_auto_run_an_edit_waits_for_start_run(session, host):
    session.set_auto_run(False)
    session.edit_config("Change preset", settings=Settings("c45"))
    assert session.is_stale and not host.jobs
    session.start_run()
    host.run_jobs()
    assert not session.is_stale and session.experiment.current_run_number == 2


def test_the_number_of_a_deleted_run_is_not_reused(session, host):
    session.delete_run(1)
    session.start_run()
    host.run_jobs()
    session.undo()
    assert [stored_run.number for stored_run in session.experiment.runs] == [1, 2]


def test_a_failed_fit_is_reported_for_its_request_only(session, host):
    session.edit_config("Set cost", column_costs={"wind": -1.0})
    host.run_jobs()
    assert "0 or more" in session.run_error_message
    session.undo()
    assert session.run_error_message == ""


def test_replacing_the_source_keeps_the_notes_through_undo(session, host):
    original_source = session.experiment.source
    session.replace_source(replace(original_source))
    host.run_jobs()
    assert [run.archive is None for run in session.experiment.runs] == [False]
    session.update_experiment(notes=ExperimentNotes(text="kept"))
    session.undo()
    assert session.experiment.source is original_source and len(session.experiment.runs) == 1
    assert session.experiment.notes.text == "kept" and not host.jobs


def test_only_view_state_may_change_during_a_save(session):
    saved = session.experiment
    session.set_view_state("zoom", 2)
    session.mark_saved(Path("saved.workbench"), saved, "fingerprint")
    assert not session.is_modified
    session.update_run(1, "Rename", name="first")
    session.mark_saved(Path("saved.workbench"), saved, "fingerprint")
    assert session.is_modified
