import gc
import logging
from collections import deque

import pytest
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication

from workbench.gui.theme import apply_theme
from workbench.gui.widgets import dialogs
from workbench.gui.workspace import Workspace


class DialogStub:
    """Stub for modal dialogs. `paths` and `choices` queue the responses; `questions` records the prompts."""

    def __init__(self):
        self.paths, self.choices, self.questions = deque(), deque(), []

    def ask_path(self, parent, title, *_):
        self.questions.append(title)
        return self.paths.popleft()

    def ask_choice(self, parent, title, text, choices):
        self.questions.append(text)
        answer = self.choices.popleft()
        assert answer in choices
        return answer


@pytest.fixture(autouse=True)
def answers(monkeypatch):
    """Stands in for every modal dialog, so an unexpected one fails instead of hanging."""
    answers = DialogStub()
    monkeypatch.setattr(dialogs, "ask_open_path", answers.ask_path)
    monkeypatch.setattr(dialogs, "ask_save_path", answers.ask_path)
    monkeypatch.setattr(dialogs, "ask_choice", answers.ask_choice)
    return answers


@pytest.fixture(autouse=True)
def _collect_on_this_thread():
    """As in the application: a worker thread's garbage collection must not destroy widgets."""
    gc.disable()
    yield
    gc.collect(0)
    gc.enable()


@pytest.fixture
def workspace(qapp, qtbot, caplog):
    """workspace.errors lists the messages shown. An unexpected error or a leaked thread fails the test."""
    apply_theme(dark=False)
    workspace = Workspace()
    workspace.errors = []
    workspace.error_shown.connect(workspace.errors.append)
    yield workspace
    workspace.jobs.cancel_all(include_uncancellable=True)
    assert workspace.jobs.wait(120), "A worker thread outlived its test."
    records = caplog.get_records("setup") + caplog.get_records("call")
    unexpected = [record for record in records if record.levelno >= logging.ERROR]
    assert not unexpected, caplog.handler.format(unexpected[0])


@pytest.fixture
def window(workspace):
    """The main window at 1280 x 720. window.tab("Data") shows a tab and returns it."""
    from workbench.gui.main_window.window import MainWindow

    before = set(QApplication.topLevelWidgets())
    window = MainWindow(workspace)
    window.resize(1280, 720)
    window.show()
    yield window
    workspace.modified = False
    window.close()
    workspace.jobs.wait(120)
    window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    leaked = [element for element in set(QApplication.topLevelWidgets()) - before if element.isVisible()]
    assert not leaked
