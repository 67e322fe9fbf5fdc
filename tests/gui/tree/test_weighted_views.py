"""Boxes and the inspector of a tree with sampling weights, and a table of counts in the window."""

import pandas as pd
from scipy.stats import binomtest

from tests.gui.tree.panels import get_table_texts
from tests.support.gui import open_frame, wait_until_idle
from workbench.evaluation.validation_plan import ValidationMethod, ValidationPlan
from workbench.table.column import Role
from workbench.table.recipe.recipe import Recipe

FRAME = pd.DataFrame(
    {"plan": ["a"] * 10 + ["b"] * 90, "w": [113] * 10 + [10] * 90, "y": ["yes"] * 5 + ["no"] * 95}
)
WEIGHTED = Recipe().with_role("w", Role.WEIGHT)


def get_size_texts(panels):
    return [text.rows for text in panels.explorer.drawing.node_texts]


def test_a_heavy_leaf_shows_its_real_rows_and_their_interval(panels, workspace):
    open_frame(workspace, FRAME, recipe=WEIGHTED)
    assert get_size_texts(panels)[1:] == ["10 rows, 56 % of weight", "90 rows, 44 % of weight"]
    panels.click_node(1)
    low, high = binomtest(5, 10).proportion_ci(method="wilson")
    assert get_table_texts(panels.page.classes)[0] == ["no", f"50 % ({low * 100:.0f}–{high * 100:.0f})"]


def test_test_rows_are_real_rows(panels, workspace):
    open_frame(workspace, FRAME, recipe=WEIGHTED, validation_plan=ValidationPlan(ValidationMethod.HOLDOUT))
    assert get_size_texts(panels)[0] == "70 rows, 100 % of weight"
    panels.trigger(panels.controls.test_rows)
    assert get_size_texts(panels)[0] == "30 rows, 100 % of weight"


def test_counted_rows_are_repeated_off_the_gui_thread(panels, workspace):
    open_frame(workspace, FRAME)
    workspace.edit_config("Count", recipe=Recipe().with_role("w", Role.COUNT))
    assert workspace.is_preparing
    wait_until_idle(workspace)
    assert get_size_texts(panels) == ["2,030 rows", "1,130 rows", "900 rows"]
