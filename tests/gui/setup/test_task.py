"""Switching between regression and classification, and the controls and summaries that follow."""

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from tests.support.frames import make_table
from tests.support.gui import open_regression_frame, open_sample, wait_until_idle
from tests.support.input_events import click_tool, click_widget
from workbench.experiment.experiment import Experiment
from workbench.experiment.run_config import RunConfig
from workbench.gui.data.discretize_dialog import DiscretizeDialog
from workbench.learning.settings import Settings
from workbench.table.column import Role
from workbench.table.recipe.recipe import Recipe
from workbench.table.recipe.steps import SetRole
from workbench.table.source import Source


def list_visible_items(box):
    return [box.itemText(index) for index in range(box.count()) if not box.view().isRowHidden(index)]


def test_integer_target_switches_to_regression_and_can_be_cut(window, workspace):
    frame = pd.DataFrame({"x": np.arange(60.0), "stars": np.arange(60) // 12 + 1.0})
    config = RunConfig(Recipe().with_target("stars"), settings=Settings("c45"))
    workspace.open_experiment(Experiment(Source(make_table(frame), "table"), config))
    wait_until_idle(workspace)
    setup = window.main_layout.setup
    task, fields = setup.table.task, setup.options.fields
    click_widget(setup.options.more.button)
    class_widgets = (setup.matrix, fields["criterion"].widget, fields["smoothing"].widget)
    assert task.currentText() == "Classes" and all(widget.isVisible() for widget in class_widgets)

    QTest.keyClick(task, Qt.Key.Key_Up)
    wait_until_idle(workspace)
    assert workspace.run.model.schema.is_regression and workspace.run.model.decisions[0] == pytest.approx(3)
    assert not any(widget.isVisible() for widget in class_widgets)
    assert list_visible_items(fields["preset"].widget) == ["Auto", "ID3", "CART"]
    assert len(list_visible_items(fields["pruning"].widget)) == fields["pruning"].widget.count() - 2

    QTest.keyClick(task, Qt.Key.Key_End)
    wait_until_idle(workspace)
    window.findChild(DiscretizeDialog).cut.click()
    wait_until_idle(workspace)
    assert len(workspace.run.model.schema.classes) == 3 and not task.isVisible()

    for _ in range(2):
        click_tool(window, "undo")
    assert task.currentText() == "Classes" and fields["preset"].widget.currentText() == "C4.5"
    assert all(widget.isVisible() for widget in class_widgets) and not workspace.errors


def test_task_choices_follow_the_target(window, workspace):
    task = window.main_layout.setup.table.task
    open_sample(workspace, "tennis", "id3")
    assert not task.isVisible()
    open_sample(workspace, "concrete", "id3", max_depth=2)
    assert task.isVisible() and list_visible_items(task) == ["A number", "Cut into classes…"]
    assert workspace.run.model.schema.target == "strength" and workspace.run.evaluation.is_regression


def test_data_tab_shows_weighted_target_means(window, workspace):
    frame = pd.DataFrame(
        {"zone": ["a", "a", "b", "b", "c"], "weight": [1, 3, 1, 1, 1.0], "y": [10, 50, 100, np.nan, np.nan]}
    )
    open_regression_frame(workspace, frame, Recipe().append_steps(SetRole("weight", Role.WEIGHT)))
    tab = window.open_tab("Data")
    wait_until_idle(workspace)
    summary = tab.rows.model.summaries[0]
    descriptions = [summary.describe_row(row) for row in range(3)]
    assert descriptions == ["2 rows\nMean y: 40", "2 rows\nMean y: 100", "1 row"]
    assert len({summary.get_colours(row) for row in range(3)}) == 3
    assert "mean y: 10 to 100" in tab.legend.toolTip()
