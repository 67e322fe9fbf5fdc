"""The leaf, prediction and probability of the Data tab's rows."""

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QMenu

from tests.gui.data.test_data_tab import add_filter
from tests.support.gui import open_frame, wait_until_idle
from workbench.evaluation.validation_plan import ValidationMethod, ValidationPlan
from workbench.gui.data.tab import DataTab
from workbench.table.column import TaskType
from workbench.table.recipe.recipe import Recipe

ROW_COUNT = 120


@pytest.fixture
def tab(workspace, qtbot):
    tab = DataTab(workspace)
    qtbot.addWidget(tab)
    tab.resize(900, 450)
    tab.show()
    return tab


def show_predictions(tab, class_count, **config_fields):
    """Learn noise with an unpruned tree, which is right on every training row and on few others."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"x": random.normal(size=ROW_COUNT), "y": random.integers(0, class_count, ROW_COUNT)}
    )
    open_frame(tab.workspace, frame, **config_fields)
    tab.rows.predictions.click()
    return read_rows(tab)


def read_rows(tab):
    wait_until_idle(tab.workspace)
    model = tab.rows.model
    columns = enumerate(model.titles)
    return pd.DataFrame(
        {name: [model.format_cell(row, index) for row in range(model.n_rows)] for index, name in columns}
    )


@pytest.mark.parametrize("class_count", [2, 3])
def test_training_rows_show_held_out_values(tab, class_count):
    rows, run = show_predictions(tab, class_count), tab.workspace.run
    assert (rows.prediction == rows.y).mean() == pytest.approx(run.evaluation.accuracy.mean)
    assert run.evaluation.accuracy.mean < 0.7 and set(rows["held out"]) == {"yes"}
    leaves = run.model.leaf_numbers[run.model.predict(tab.workspace.dataset.features).leaf_indices]
    assert rows.leaf.astype(int).tolist() == leaves.tolist()
    if class_count == 2:
        probabilities = rows[f"probability_{run.positive_class}"].astype(float)
        assert probabilities.tolist() == (rows.prediction == run.positive_class).astype(float).tolist()
    else:
        assert set(rows.probability) == {"1"}


def test_regression_shows_held_out_predictions(tab):
    rows = show_predictions(tab, 100, recipe=Recipe().with_target("y", TaskType.REGRESSION))
    errors = rows.prediction.astype(float) - rows.y.astype(float)
    assert list(rows) == ["x", "y", "leaf", "prediction", "held out"]
    assert np.sqrt((errors**2).mean()) == pytest.approx(tab.workspace.run.evaluation.test.rmse.mean, rel=1e-3)


def test_holdout_marks_the_rows_that_the_tree_learned_from(tab):
    rows = show_predictions(
        tab, 2, validation_plan=ValidationPlan(ValidationMethod.HOLDOUT, holdout_fraction=0.25)
    )
    accuracy = (rows.prediction == rows.y).groupby(rows["held out"]).mean()
    assert (rows["held out"] == "yes").sum() == ROW_COUNT / 4
    assert accuracy.to_dict() == {"no": 1, "yes": pytest.approx(tab.workspace.run.evaluation.accuracy.mean)}


def test_outputs_can_be_filtered_but_not_edited(tab):
    rows = show_predictions(tab, 2)
    add_filter(tab, "prediction", "is", "1")
    assert read_rows(tab).x.tolist() == rows.x[rows.prediction == "1"].tolist()
    assert not tab.rows.leave_out.isVisible()
    tab.rows.menu_requested.emit(3, QPoint())
    menu = tab.findChild(QMenu)
    assert [action.text() for action in menu.actions()] == ["Sort ascending", "Sort descending", "Filter…"]
    menu.actions()[1].trigger()
    menu.close()
    assert read_rows(tab).prediction.is_monotonic_decreasing and tab.rows.order == (3, True)
    tab.rows.predictions.click()
    assert read_rows(tab).shape == (ROW_COUNT, 2)
