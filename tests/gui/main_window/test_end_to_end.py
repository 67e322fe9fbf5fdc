"""The primary workflow, end to end, through mouse and keyboard events."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QImage, QWheelEvent
from PySide6.QtWidgets import QApplication, QTableView

from tests.support.frames import to_frame
from tests.support.gui import wait_until_idle
from tests.support.input_events import (
    choose_option,
    click_tab,
    click_tool,
    click_widget,
    get_summary_metrics,
    select_combo_item,
    type_in_cell,
)
from workbench.formats.samples import read_sample_source
from workbench.gui.main_window.window import MainWindow
from workbench.gui.tree.export_dialog import ImageExportDialog
from workbench.gui.workspace import Workspace
from workbench.model.formatting import format_model


@pytest.fixture
def credit_csv(tmp_path):
    """With the class first, so that the target has to be chosen."""
    frame = to_frame(read_sample_source("credit-g").table)
    frame[["class", *frame.columns[:-1]]].to_csv(path := tmp_path / "german-credit.csv", index=False)
    return path


def type_cost(window, actual, predicted, text):
    editor = window.main_layout.setup.matrix
    type_in_cell(editor.grid, editor.classes.index(actual), editor.classes.index(predicted), text)


def open_dialog(window):
    return next(dialog for dialog in window.findChildren(ImageExportDialog) if dialog.isVisible())


def send_wheel_event(widget):
    middle = QPointF(widget.rect().center())
    keys = Qt.MouseButton.NoButton, Qt.KeyboardModifier.ControlModifier
    turn = QWheelEvent(middle, middle, QPoint(), QPoint(0, 120), *keys, Qt.ScrollPhase.NoScrollPhase, False)
    QApplication.sendEvent(widget, turn)


def test_from_the_german_credit_table_to_a_cost_aware_tree(
    window, workspace, answers, credit_csv, tmp_path, qtbot
):
    # 1. Open the table, see it, and choose the column to predict.
    answers.paths.append(credit_csv)
    click_widget(window.commands.live)
    click_widget(window.welcome.open_button)
    wait_until_idle(workspace)
    rows = next(view for view in click_tab(window, "Data").findChildren(QTableView) if view.isVisible())
    assert (rows.model().rowCount(), rows.model().columnCount()) == (1000, 21)
    select_combo_item(window.main_layout.setup.table.target, "class")

    # 2. The matrix.
    editor = window.main_layout.setup.matrix
    type_cost(window, "bad", "good", "five")
    assert "not a number" in editor.error_label.text()
    type_cost(window, "bad", "good", "5")
    assert editor.threshold_label.text() == 'Say "bad" when its probability is above 16.7\xa0%.'

    # 3. The method.
    for key, value in {"preset": "id3", "pruning": "reduced-error", "missing": "fractional"}.items():
        choose_option(window, key, value)

    # 4. Run, stop, and run again.
    click_widget(window.commands.toolbar.widgetForAction(window.commands["run"]))
    assert workspace.is_running("run")
    window.commands["stop"].trigger()
    wait_until_idle(workspace)
    assert workspace.run is None
    click_tool(window, "run")

    # 5. The tree, its figures and the learning curve.
    explorer = click_tab(window, "Tree").explorer
    zoom = explorer.zoom
    send_wheel_event(explorer)
    qtbot.waitUntil(lambda: explorer.zoom > zoom)
    assert explorer.is_showing(workspace.run.model)
    figures, evaluation = get_summary_metrics(window), workspace.run.evaluation
    assert figures['Always "bad"'] == "0.70" and float(figures["Cost per case"]) < 0.70
    assert (
        window.main_layout.summary_panel.metric_views[0].margin.text()
        == f"± {evaluation.primary_estimate.margin:.2f}"
    )
    (axes,) = click_tab(window, "Curves").result_view.canvas.rendered.figure.axes
    assert any(getattr(drawn, "has_yerr", False) for drawn in axes.containers)

    # 6. Export, save, restart and open.
    for suffix in ("png", "svg"):
        click_tool(window, "image")
        dialog = open_dialog(window)
        select_combo_item(dialog.form.format, f".{suffix}")
        wait_until_idle(workspace)
        answers.paths.append(tmp_path / f"tree.{suffix}")
        click_widget(dialog.save)
        wait_until_idle(workspace)
    assert QImage(str(tmp_path / "tree.png")).width() > 300
    assert "checking_status" in (tmp_path / "tree.svg").read_text(encoding="utf-8")
    answers.paths.append(tmp_path / "credit.workbench")
    click_tool(window, "save")
    assert window.close()

    qtbot.addWidget(again := MainWindow(reopened := Workspace()))
    again.show()
    click_widget(again.welcome.recent[0])
    wait_until_idle(reopened)
    assert reopened.experiment.config == workspace.experiment.config and not reopened.modified
    assert format_model(reopened.run.model) == format_model(workspace.run.model)
    assert np.array_equal(reopened.run.evaluation.confusion, evaluation.confusion)
    assert (get_summary_metrics(again), again.main_layout.current_tab) == (figures, "Curves")
    assert reopened.run.curve.points == workspace.run.curve.points
    assert not workspace.errors


def test_the_reference_job_takes_at_most_15_actions(window, workspace, answers, credit_csv, tmp_path):
    """A click, a choice from a list, a typed entry and an answered file dialog each count as one."""
    image, saved = tmp_path / "tree.png", tmp_path / "credit.workbench"
    answers.paths.extend([credit_csv, image, saved])
    actions = [
        lambda: click_widget(window.welcome.open_button),
        lambda: select_combo_item(window.main_layout.setup.table.target, "class"),
        lambda: type_cost(window, "bad", "good", "5"),
        lambda: click_tab(window, "Compare"),
        lambda: click_widget(window.open_tab("Compare").start_button),
        lambda: click_tab(window, "Curves"),
        lambda: click_tool(window, "image"),
        lambda: click_widget(open_dialog(window).save),
        lambda: click_tool(window, "save"),
        window.commands.recent.aboutToShow.emit,
        lambda: window.commands.recent.actions()[0].trigger(),
    ]
    for action in actions:
        action()
        wait_until_idle(workspace)
    assert len(actions) + len(answers.questions) <= 15
    assert workspace.path == saved and not workspace.session.history.undo_stack and image.exists()
    assert workspace.run.evaluation.primary_estimate.margin > 0 and "Cost per case" in get_summary_metrics(
        window
    )
    assert len(workspace.experiment.comparison.runs) >= 7 and workspace.run.curve
