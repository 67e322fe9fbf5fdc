"""Saving to an experiment file that another writer has changed."""

import os
import sys
from dataclasses import replace

import pytest

from tests.support.gui import wait_until_idle
from tests.support.input_events import choose_option, click_tool, click_widget
from workbench.experiment.experiment import ExperimentNotes
from workbench.formats.experiment_file import load_experiment, save_experiment
from workbench.formats.samples import load_sample
from workbench.learning.settings import Settings


def write_externally(path, author="external"):
    experiment = load_sample("tennis").with_config(settings=Settings("id3"))
    save_experiment(replace(experiment, notes=ExperimentNotes(author)), path)


def read_author_and_preset(path):
    experiment = load_experiment(path)
    return experiment.notes.author, experiment.config.settings.preset


@pytest.fixture
def path(window, workspace, answers, tmp_path):
    """An experiment file that the window has opened and edited."""
    write_externally(path := tmp_path / "shared.workbench", "original")
    answers.paths.append(path)
    click_tool(window, "open")
    choose_option(window, "preset", "c45")
    wait_until_idle(workspace)
    answers.questions.clear()
    return path


def test_cancel_keeps_both_versions_and_overwrite_asks_once(window, answers, path):
    write_externally(path)
    answers.choices.extend(["Cancel", "Overwrite"])
    click_tool(window, "save")
    assert '"shared.workbench"' in answers.questions[0]
    assert read_author_and_preset(path) == ("external", "id3") and window.isWindowModified()
    click_tool(window, "save")
    assert read_author_and_preset(path) == ("original", "c45") and not window.isWindowModified()
    click_tool(window, "save")
    assert len(answers.questions) == 2


def test_save_as_keeps_the_external_version_even_with_a_queued_save(window, workspace, answers, path):
    write_externally(path)
    answers.choices.append("Save as…")
    answers.paths.append(copy_path := path.with_name("copy.workbench"))
    window.commands["save"].trigger()
    window.commands["save"].trigger()
    wait_until_idle(workspace)
    assert read_author_and_preset(path) == ("external", "id3")
    assert read_author_and_preset(copy_path) == ("original", "c45") and workspace.path == copy_path


@pytest.mark.parametrize("choice", ["Cancel", "Overwrite"])
def test_closing_continues_only_after_a_save(window, workspace, answers, path, choice):
    write_externally(path)
    answers.choices.extend(["Save", choice])
    window.close()
    wait_until_idle(workspace)
    assert window.isVisible() == (choice == "Cancel")
    assert read_author_and_preset(path)[0] == ("external" if choice == "Cancel" else "original")


@pytest.mark.skipif(sys.platform == "win32", reason="Creating a symbolic link needs a privilege.")
def test_a_change_after_a_save_is_detected_through_a_symlink(window, workspace, answers, path):
    click_tool(window, "save")
    write_externally(path)
    (link_path := path.with_name("link.workbench")).symlink_to(path)
    answers.paths.append(link_path)
    answers.choices.append("Cancel")
    window.commands["save as"].trigger()
    wait_until_idle(workspace)
    assert not answers.choices and read_author_and_preset(path) == ("external", "id3")


@pytest.mark.parametrize("change_file", [os.utime, os.remove])
def test_a_touched_or_deleted_file_is_saved_without_a_question(window, answers, path, change_file):
    change_file(path)
    click_tool(window, "save")
    assert not answers.questions and read_author_and_preset(path) == ("original", "c45")


@pytest.mark.parametrize("is_changed", [False, True])
def test_a_restored_autosave_detects_a_change_made_after_the_crash(
    window, workspace, answers, path, is_changed
):
    window.autosave.save()
    wait_until_idle(workspace)
    window.autosave.path.rename(window.autosave.path.with_stem("crashed"))
    if is_changed:
        write_externally(path)
    window.autosave.offer_recovery()
    answers.choices.extend(["Don't save"] + ["Cancel"] * is_changed)
    click_widget(window.messages.prompt_banner.button)
    wait_until_idle(workspace)
    click_tool(window, "save")
    assert not answers.choices
    assert read_author_and_preset(path) == (("external", "id3") if is_changed else ("original", "c45"))
