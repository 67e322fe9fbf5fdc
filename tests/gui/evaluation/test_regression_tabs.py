"""The summary, the run list, and the Evaluation, Curves and Compare tabs for a numeric target."""

import numpy as np
import pandas as pd
import pytest

from tests.support.gui import open_regression_frame, wait_until_idle
from tests.support.input_events import click_widget
from workbench.evaluation.validation_plan import ValidationMethod, ValidationPlan
from workbench.figures.document.blocks import FigureBlock
from workbench.formats.experiment_file import load_experiment, save_experiment
from workbench.gui.runs.model import COLUMN_TITLES
from workbench.gui.runs.panel import RunsPanel
from workbench.gui.summary.panel import SummaryPanel
from workbench.services.report.document import build_report_document

_generator = np.random.default_rng(0)
FRAME = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=150), "x": _generator.random(150)})
FRAME["y"] = 10 * FRAME.x + np.arange(150) / 15 + _generator.normal(size=150)


def list_visible_views(tab):
    return [name for name, button in tab.views.buttons.items() if button.isVisible()]


def show_view(workspace, tab, name):
    click_widget(tab.views.buttons[name])
    wait_until_idle(workspace)


def test_every_view_shows_regression_results(window, workspace):
    open_regression_frame(workspace, FRAME)
    evaluation = workspace.run.evaluation
    views = [view for view in window.findChild(SummaryPanel).metric_views if view.isVisible()]
    assert [view.caption.text() for view in views] == ["RMSE", "Always the mean", "MAE", "R²", "Leaves"]
    assert float(views[0].value.text()) == pytest.approx(evaluation.test.rmse.mean, abs=0.05)
    run_list = window.findChild(RunsPanel).list
    titles = [title for column, title in enumerate(COLUMN_TITLES) if not run_list.isColumnHidden(column)]
    assert titles == ["Run", "Name or settings", "RMSE", "R²", "Leaves", ""]
    # The 15 periods have 10 days each.
    assert evaluation.periods.target_means == pytest.approx(FRAME.y.to_numpy().reshape(15, 10).mean(axis=1))
    last_errors = (FRAME.y - evaluation.predictions)[-10:]
    assert evaluation.periods.test[-1] == pytest.approx((last_errors**2).mean() ** 0.5)
    assert evaluation.residuals.bias.low > 0

    tab = window.open_tab("Evaluation")
    names = list_visible_views(tab)
    assert names == ["Summary", "Predictions", "Residuals", "Folds", "By period", "By group", "Importance"]
    for name in names:
        show_view(workspace, tab, name)
    show_view(workspace, window.open_tab("Curves"), "Overfitting curve")
    assert workspace.run.importance.columns[0].name == "x" and workspace.run.size_curve.is_regression

    compare = window.open_tab("Compare")
    assert not compare.menus["criterion"].isVisible() and "rules" not in compare.menus["pruning"].boxes
    click_widget(compare.start_button)
    wait_until_idle(workspace)
    assert len(workspace.experiment.comparison.runs) == 5 and not workspace.errors


def test_a_tree_edited_to_its_root_scores_as_the_baseline(window, workspace):
    open_regression_frame(
        workspace, FRAME[["x", "y"]], validation_plan=ValidationPlan(ValidationMethod.HOLDOUT)
    )
    window.open_tab("Tree").node_actions.reset_to_root.trigger()
    wait_until_idle(workspace)
    edited, original = workspace.run.model_evaluation, workspace.run.evaluation
    assert edited.test.rmse.mean == pytest.approx(original.baseline.rmse)
    assert original.leaves > edited.leaves == 1 and edited.gain_over_baseline.margin == 0


def test_a_copy_without_rows_keeps_only_aggregates(window, workspace, tmp_path):
    open_regression_frame(workspace, FRAME)
    original, copies = workspace.run.evaluation, {}
    for with_rows in (True, False):
        save_experiment(workspace.experiment, path := tmp_path / f"{with_rows}.workbench", with_rows)
        copies[with_rows] = load_experiment(path)
    assert np.array_equal(copies[True].run.evaluation.predictions, original.predictions, equal_nan=True)
    redacted = copies[False].run.evaluation
    assert redacted.predictions is redacted.residuals.sample is redacted.folds is redacted.periods is None
    assert (redacted.test, redacted.baseline) == (original.test, original.baseline)

    workspace.open_experiment(copies[False])
    tab = window.open_tab("Evaluation")
    for name in list_visible_views(tab):
        show_view(workspace, tab, name)
    assert not workspace.errors


def test_the_report_draws_bins_and_no_rows(workspace):
    from workbench.figures.charts.chart import render_chart
    from workbench.figures.charts.style import ChartTheme

    open_regression_frame(workspace, FRAME[["x", "y"]])
    blocks = [
        block for section in build_report_document(workspace.experiment).sections for block in section.blocks
    ]
    (chart,) = (
        block.content
        for block in blocks
        if isinstance(block, FigureBlock) and block.caption.startswith("Actual")
    )
    lines = render_chart(chart, 600, 300, 1, ChartTheme()).figure.axes[0].lines
    assert max(len(line.get_xdata()) for line in lines) == len(chart.records) == 7
