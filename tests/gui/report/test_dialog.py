from tests.support.gui import open_sample, wait_until_idle
from workbench.experiment.experiment import ExperimentNotes
from workbench.gui.report.dialog import ReportDialog


def open_report_dialog(window):
    window.commands["report"].trigger()
    wait_until_idle(window.workspace)
    return next(element for element in window.findChildren(ReportDialog) if element.isVisible())


def test_writing_a_report(window, workspace, answers, qtbot, tmp_path):
    open_sample(workspace, "iris")
    dialog = open_report_dialog(window)
    qtbot.keyClicks(dialog.author, "R & D")
    qtbot.keyClicks(dialog.contact, "rd@example.org")
    qtbot.keyClicks(dialog.notes, "Petals suffice.")
    assert dialog.complete.isVisible() and workspace.run.curve is None
    answers.paths.append(path := tmp_path / "iris.html")
    dialog.save.click()
    wait_until_idle(workspace)
    page = path.read_text("utf-8")
    assert all(text in page for text in ("R &amp; D", "rd@example.org", "Petals suffice.", "more data"))
    assert workspace.experiment.notes == ExperimentNotes("R & D", "rd@example.org", "Petals suffice.")
    assert workspace.run.curve and not workspace.errors


def test_closing_keeps_what_was_typed_and_the_author_is_remembered(window, workspace, answers, qtbot):
    open_sample(workspace, "tennis")
    dialog = open_report_dialog(window)
    qtbot.keyClicks(dialog.author, "Weather desk")
    answers.paths.append(None)
    dialog.save.click()
    assert dialog.isVisible()
    dialog.reject()
    assert workspace.experiment.notes.author == "Weather desk"

    open_sample(workspace, "iris")
    dialog = open_report_dialog(window)
    assert dialog.author.text() == "Weather desk"
    dialog.reject()
    assert workspace.experiment.notes == ExperimentNotes()
