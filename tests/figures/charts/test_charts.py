import numpy as np
import pandas as pd
import pytest

from tests.support.evaluation_data import make_signal_frame, make_task_from_frame
from workbench.evaluation.comparison import compare_settings
from workbench.evaluation.complexity_curve import compute_complexity_curve
from workbench.evaluation.evaluate import evaluate_task
from workbench.evaluation.importance import compute_importance
from workbench.evaluation.learning_curve import compute_learning_curve
from workbench.evaluation.validation_plan import ValidationPlan
from workbench.figures.charts import probability_curves
from workbench.figures.charts.chart import render_chart, save_chart
from workbench.figures.charts.comparison import create_interval_chart, create_tradeoff_chart
from workbench.figures.charts.curves import create_complexity_chart, create_learning_chart
from workbench.figures.charts.importance import create_importance_chart
from workbench.figures.charts.results import create_score_chart
from workbench.figures.charts.style import ChartTheme
from workbench.objective.cost_matrix import CostMatrix

SPECIAL_CHARACTER_TEXT = "US$ 5% to US$ 9%"
NAMES = ["score", "learning", "size", "importance", "interval", "tradeoff"]
RANKED = ["roc", "gain", "lift", "calibration", "threshold"]


@pytest.fixture(scope="module")
def charts():
    frame = (
        make_signal_frame()
        .replace({"y": {"yes": SPECIAL_CHARACTER_TEXT, "no": "良い"}})
        .rename(columns={"main": r"$\x$ <b>"})
    )
    matrix = CostMatrix((SPECIAL_CHARACTER_TEXT, "良い"), ((2, -5), (-1, 0)), benefits=True)
    arguments = (make_task_from_frame(frame, matrix=matrix), matrix, ValidationPlan(folds=3))
    evaluation, curve = evaluate_task(*arguments), compute_learning_curve(*arguments)
    comparison = compare_settings(*arguments, {"pruning": ["none", "mdl"]})
    return {
        "score": create_score_chart(evaluation),
        "learning": create_learning_chart([("_first", curve), (SPECIAL_CHARACTER_TEXT, curve)]),
        "size": create_complexity_chart(compute_complexity_curve(*arguments), 4),
        "importance": create_importance_chart(compute_importance(*arguments)),
        "interval": create_interval_chart(comparison),
        "tradeoff": create_tradeoff_chart(comparison),
    } | {
        name: getattr(probability_curves, f"create_{name}_chart")(
            evaluation, evaluation.probability_curves[0]
        )
        for name in RANKED
    }


@pytest.mark.parametrize("name", NAMES + RANKED)
def test_every_chart_draws_awkward_text_and_has_hover_values_and_numbers(charts, name):
    drawn = render_chart(charts[name], 640, 320, 1, ChartTheme(dark=True))
    assert drawn.pixels.shape == (320, 640, 4) and drawn.pixels[0, 0, :3].max() < 60
    assert drawn.hover_points and np.all((drawn.positions >= 0) & (drawn.positions <= (640, 320)))
    assert len(pd.DataFrame(charts[name].records).select_dtypes("number").columns) >= 2


def test_the_names_of_compared_runs_stand_clear_of_the_plot(charts):
    figure = render_chart(charts["tradeoff"], 640, 320, 1, ChartTheme()).figure
    (axes,) = figure.axes
    names = [text.get_window_extent() for text in axes.texts if not text.get_text().isdigit()]
    assert len(names) == 2 and not names[0].overlaps(names[1])
    assert all(axes.bbox.x1 < name.x0 < name.x1 <= 640 for name in names)


def test_a_legend_keeps_names_as_they_are(charts):
    legend = render_chart(charts["learning"], 640, 320, 1, ChartTheme()).figure.axes[0].get_legend()
    assert {"_first", SPECIAL_CHARACTER_TEXT} <= {text.get_text() for text in legend.get_texts()}


@pytest.mark.parametrize(("suffix", "start"), [(".png", b"\x89PNG"), (".svg", b"<?xml"), (".PDF", b"%PDF")])
def test_saving(charts, tmp_path, suffix, start):
    path = tmp_path / f"chart{suffix}"
    save_chart(charts["score"], path)
    assert path.read_bytes().startswith(start)
