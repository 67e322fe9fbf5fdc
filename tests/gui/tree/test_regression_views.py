"""The tree, node panel and rules of a numeric target, against pandas."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.gui.tree.panels import get_table_texts
from tests.support.gui import open_regression_frame, wait_until_idle
from workbench.evaluation.validation_plan import ValidationMethod, ValidationPlan
from workbench.experiment.pipeline import get_unseen_rows
from workbench.figures.colours import SCALE_COLOURS, ValueScale
from workbench.figures.tree.expansion import expand_to_leaf_count
from workbench.figures.tree.export import render_tree_svg
from workbench.figures.tree.legend import build_annotation_entries
from workbench.gui.tree.tooltips import format_node_tooltip
from workbench.learning.settings import Settings

ONE_SPLIT = Settings("id3", {"max_depth": 1})


@pytest.fixture
def houses():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"area": rng.integers(1, 11, 200) * 10.0, "zone": rng.choice(["a", "b", "c"], 200)})
    noise = rng.normal(0, 300, 200)
    return frame.assign(price=2000 + 5000 * (frame.area > 50) + 1500 * (frame.zone == "c") + noise)


def get_node_text(panels, key):
    drawing = panels.explorer.drawing
    return drawing.node_texts[drawing.box_by_key[key]]


def test_boxes_tooltips_legend_and_svg_show_the_means(panels, workspace, houses):
    open_regression_frame(workspace, houses, settings=ONE_SPLIT)
    small, large = houses.price[houses.area <= 50], houses.price[houses.area > 50]
    low, high = f"{small.mean():,.0f}", f"{large.mean():,.0f}"
    assert get_node_text(panels, 0).annotation == f"mean {houses.price.mean():,.0f}"
    assert [get_node_text(panels, key).band_text for key in (1, 2)] == [low, high]
    assert get_node_text(panels, 1).rows == f"{len(small)} rows"
    tooltip = format_node_tooltip(panels.explorer.display_tree, 2)
    assert f"Median: {large.median():,.0f}" in tooltip and tooltip.endswith(f"Leaf 2 predicts {high}.")
    assert build_annotation_entries(panels.explorer.drawing)[0].text == f"predicted price: {low} to {high}"
    svg = render_tree_svg(panels.tree)
    assert f">{high}<" in svg and SCALE_COLOURS[0] in svg and SCALE_COLOURS[-1] in svg
    assert not panels.controls.colour.isVisible()
    assert "Class colours" not in [
        action.text() for action in panels.controls.more_menu.actions() if action.isVisible()
    ]
    assert [row[2] for row in get_table_texts(panels.rules.table)] == [low, high]
    panels.type(panels.controls.search, high)
    assert panels.explorer.search_matches == {2}


def test_node_panel_matches_sample_statistics(panels, workspace, houses):
    open_regression_frame(workspace, houses, settings=ONE_SPLIT)
    panels.click_node(2)
    rows = houses[houses.area > 50]
    price, by_zone = rows.price, rows.price.groupby(rows.zone)
    margin = stats.t.ppf(0.975, len(price) - 1) * price.sem()
    quartiles = np.quantile(price, [0.25, 0.75], method="averaged_inverted_cdf")
    assert dict(get_table_texts(panels.page.classes)) == {
        "Mean": f"{price.mean():,.0f} ± {margin:,.0f}",
        "Median": f"{price.median():,.0f}",
        "Std. deviation": f"{price.std():,.0f}",
        "Middle 50 %": f"{quartiles[0]:,.0f} to {quartiles[1]:,.0f}",
    }
    editor = panels.page.split_editor
    gain = by_zone.transform("mean").var() / price.var()
    assert get_table_texts(editor.ranking)[0] == ["zone", f"{gain * 100:.1f} %"]
    plot = editor._distribution.target_plot
    assert {name: plot.format_mean(statistics) for name, statistics in editor.histogram.lines} == {
        zone: f"{mean:,.0f}" for zone, mean in by_zone.mean().items()
    }


def test_manual_split_and_completion(panels, workspace, houses):
    open_regression_frame(workspace, houses, settings=Settings("cart"))
    panels.trigger(panels.tab.node_actions.reset_to_root)
    panels.type(panels.page.split_editor.threshold, "20")
    gain = houses.price.groupby(houses.area > 20).transform("mean").var() / houses.price.var()
    assert panels.page.split_editor.gain.text() == f"Your split gains {gain * 100:.1f} %"
    panels.click(panels.page.split)
    assert panels.tree.decisions[1:] == pytest.approx(houses.price.groupby(houses.area > 20).mean())
    panels.click_node(2)
    panels.trigger(panels.page.node_actions.complete)
    nodes = panels.tree.nodes
    assert nodes.threshold[0] == 20 and not nodes.n_children[1] and 50 <= nodes.threshold[2] < 60
    assert np.isfinite(panels.tree.outputs).all() and not workspace.errors


def test_what_if_shows_the_prediction_and_range(panels, workspace, houses):
    open_regression_frame(workspace, houses, settings=ONE_SPLIT)
    page, price = panels.inspector.what_if, houses.price[houses.area > 50]
    panels.inspector.tabs.setCurrentWidget(page)
    wait_until_idle(workspace)
    panels.type(page.fields[0], "90")
    assert page.title_label.text() == f"Predicts {price.mean():,.0f}"
    low, high = (float(word.strip(".").replace(",", "")) for word in page.detail.text().split()[8:11:2])
    assert 0.78 <= price.between(low, high).mean() <= 0.86


def test_test_rows_and_pruned_nodes_show_their_own_means(panels, workspace, houses):
    plan = ValidationPlan(ValidationMethod.HOLDOUT)
    open_regression_frame(workspace, houses, settings=Settings("cart"), validation_plan=plan)
    panels.trigger(panels.controls.show_pruned)
    panels.trigger(panels.controls.expand_all)
    assert any(map(panels.explorer.display_tree.is_pruned_node, panels.explorer.drawing.keys))
    panels.explorer.grab()
    panels.trigger(panels.controls.test_rows)
    panels.explorer.grab()
    _, rows = get_unseen_rows(workspace.run.config, workspace.experiment.source, workspace.dataset)
    assert get_node_text(panels, 0).annotation == f"mean {houses.price[rows].mean():,.0f}"
    assert f"Median: {houses.price[rows].median():,.0f}" in format_node_tooltip(
        panels.explorer.display_tree, 0
    )


def test_branch_with_more_squared_error_is_expanded_first(panels, workspace):
    frame = pd.DataFrame({"x": np.arange(12.0), "y": [0, 0, 0, 0, 1, 1, 1, 1, 100, 100, 120, 120.0]})
    open_regression_frame(workspace, frame)
    assert panels.tree.total_weights[1:3].tolist() == [8, 4]
    assert expand_to_leaf_count(panels.explorer.display_tree, 3) == {0, 2}


def test_outlier_leaf_does_not_compress_the_colour_scale(panels, workspace, houses):
    houses.loc[0, ["zone", "price"]] = "palace", 1e12
    open_regression_frame(workspace, houses, settings=Settings("id3", {"max_depth": 2}))
    for scale in panels.explorer.display_tree.target_scales:
        assert scale.is_clipped and 7000 < scale.high < 10_000


def test_small_segment_of_a_mostly_zero_target_stays_on_the_axis(panels, workspace):
    claims = np.zeros(1000)
    claims[:80:2], claims[80::50] = 900, 500
    open_regression_frame(workspace, pd.DataFrame({"young": np.arange(1000) < 80, "claim": claims}))
    assert panels.explorer.display_tree.target_scales.axis == ValueScale(0, 900)


@pytest.mark.parametrize(
    ("values", "expected"),
    [([7.5] * 4, ["7.50"]), ([1e9 + 0.01, 1e9 + 0.03] * 2, ["1,000,000,000.0100", "1,000,000,000.0300"])],
    ids=["constant", "large offset"],
)
def test_degenerate_targets_are_drawn(panels, workspace, values, expected):
    open_regression_frame(workspace, pd.DataFrame({"x": [1.0, 2, 1, 2] * 5, "y": values * 5}))
    panels.grab()
    assert [get_node_text(panels, int(leaf)).band_text for leaf in panels.tree.leaf_indices] == expected
