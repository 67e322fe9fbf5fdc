import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication
from scipy.stats import binomtest

from tests.gui.tree.panels import get_table_texts
from tests.support.gui import open_frame, open_sample, wait_until_idle
from workbench.formats.experiment_file import load_experiment, save_experiment
from workbench.gui.inspector.grouping import GroupingDialog
from workbench.gui.rules.table import ROWS
from workbench.learning.settings import Settings
from workbench.model.formatting import format_model, format_node_rule


def test_a_teacher_builds_play_tennis_split_by_split(panels, workspace, tmp_path):
    open_sample(workspace, "tennis", "id3")
    page, learned = panels.page, format_model(workspace.run.model)
    panels.trigger(panels.tab.node_actions.reset_to_root)
    assert page.summary.text() == "14 rows, entropy 0.940"
    gains = [["outlook", "0.247"], ["humidity", "0.152"], ["wind", "0.048"], ["temperature", "0.029"]]
    assert get_table_texts(page.split_editor.ranking) == gains
    panels.click(page.split)
    assert not page.split.isEnabled()
    for node, best in ((2, "wind"), (3, "humidity")):
        panels.click_node(node)
        assert get_table_texts(page.split_editor.ranking)[0] == [best, "0.971"]
        panels.click(page.split)
        assert workspace.selected_node == node
        assert all(map(panels.is_node_visible, range(len(panels.tree.nodes))))
    assert format_model(workspace.run.edited_tree) == learned
    assert workspace.run.model_evaluation is None

    workspace.undo()
    assert panels.tree.n_leaves == 4
    save_experiment(workspace.experiment, tmp_path / "a.workbench")
    assert load_experiment(tmp_path / "a.workbench").run.model.n_leaves == 4
    workspace.redo()
    assert panels.tree.n_leaves == 5
    panels.trigger(panels.tab.node_actions.discard_edits)
    assert workspace.run.model_evaluation is not None


def test_counts_intervals_and_costs(panels, workspace):
    open_sample(workspace, "credit-g")
    low, high = binomtest(300, 1000).proportion_ci(method="wilson")
    assert get_table_texts(panels.page.classes)[1] == [
        "bad",
        "300",
        f"30 % ({low * 100:.0f}–{high * 100:.0f})",
        "0.70",
    ]
    assert get_table_texts(panels.page.classes)[0][3] == "1.50"
    assert panels.page.reason.text() == 'Deciding "bad" here costs 0.70 per case; "good" would cost 1.50.'
    assert [counts.sum() for _, counts in panels.page.split_editor.histogram.lines] == [274, 269, 63, 394]


def test_the_top_candidate_is_the_one_that_c45_takes(panels, workspace):
    open_sample(workspace, "soybean", max_depth=1)
    assert panels.page.split_editor.ranking.lines.bold == 0


def test_an_own_threshold_typed_or_clicked(panels, workspace):
    open_sample(workspace, "iris", "id3", max_depth=1)
    splitter = panels.page.split_editor
    cells = workspace.dataset.features[splitter.preview_split.column]
    panels.click(splitter.histogram, QPoint(splitter.histogram.width() // 2, 20))
    assert splitter.preview_split.threshold == pytest.approx((cells.min() + cells.max()) / 2, abs=0.2)
    panels.type(splitter.threshold, "big")
    assert "needs a number" in splitter.error_label.text()
    assert not panels.page.split.isEnabled()
    panels.type(splitter.threshold, "1.4")
    panels.press(Qt.Key.Key_Return, splitter.threshold)
    assert panels.tree.total_weights.tolist() == [150, (cells <= 1.4).sum(), (cells > 1.4).sum()]
    panels.type(splitter.threshold, "99")
    panels.click(panels.page.split)
    assert "divides nothing" in workspace.errors[0]


def test_a_date_threshold(panels, workspace):
    days = pd.date_range("2024-01-01", periods=20)
    open_frame(workspace, pd.DataFrame({"day": days, "y": ["a"] * 8 + ["b"] * 12}))
    assert panels.page.split_editor.threshold.text() == "2024-01-08"
    panels.type(panels.page.split_editor.threshold, "2024-01-05")
    panels.click(panels.page.split)
    assert (format_node_rule(panels.tree, 1), panels.tree.total_weights[1]) == ("day ≤ 2024-01-05", 5)


def test_an_own_grouping(panels, workspace):
    open_sample(workspace, "tennis", "id3")
    panels.click(panels.page.split_editor.group)
    dialog = panels.findChild(GroupingDialog)
    panels.click_row(dialog.grid, 0)
    panels.click(dialog.one_vs_rest_button)
    panels.click(dialog.ok)
    assert panels.page.split_editor.gain.text() == "Your split gains 0.226"
    panels.click(panels.page.split)
    assert [format_node_rule(panels.tree, node) for node in (1, 2)] == [
        "outlook = overcast",
        "outlook = rain or sunny",
    ]


def test_prune_and_grow(panels, workspace):
    open_sample(workspace, "tennis", "id3")
    actions = panels.page.node_actions
    panels.click_node(3)
    panels.click(panels.page.prune)
    assert (panels.tree.n_leaves, panels.page.title_label.text()) == (4, "Leaf 4 decides no")
    panels.trigger(actions.reset_to_root)
    panels.trigger(actions.grow_level)
    assert len(panels.explorer.drawing.keys) == 4
    panels.trigger(actions.complete)
    assert len(panels.explorer.drawing.keys) == 8


def test_a_nodes_rows_are_shown_and_exported(panels, workspace, answers, tmp_path, qtbot):
    open_sample(workspace, "tennis", "id3")
    panels.click_node(1)
    with qtbot.waitSignal(workspace.rows_requested) as blocker:
        panels.trigger(panels.page.node_actions.show_rows)
    assert (blocker.args[0].tolist(), blocker.args[1]) == ([2, 6, 11, 12], "outlook = overcast")
    answers.paths.append(tmp_path / "rows.csv")
    panels.trigger(panels.page.node_actions.export_rows)
    assert pd.read_csv(tmp_path / "rows.csv").outlook.tolist() == ["overcast"] * 4


def test_a_chosen_row_lights_its_path_and_fills_the_form(panels, workspace):
    open_sample(workspace, "credit-g", "id3")
    panels.inspector.tabs.setCurrentIndex(1)
    end = int(panels.tree.predict(workspace.dataset.features).leaf_indices[17])
    workspace.select_row(17)
    wait_until_idle(workspace)
    assert sorted(panels.explorer.decision_path) == panels.tree.nodes.get_path(end)
    assert workspace.selected_node == end
    assert panels.is_node_visible(end)
    assert panels.inspector.what_if.fields[1].text() == f"{workspace.dataset.features[1][17]:g}"
    panels.click(panels.tab.banner.button)
    assert not panels.explorer.decision_path


def test_a_typed_case(panels, workspace):
    frame = pd.DataFrame({"c": list("aaaabbbb"), "x": [1, 2, 3, 4] * 2, "y": list("ppqqrrrr")})
    open_frame(workspace, frame)
    panels.inspector.tabs.setCurrentIndex(1)
    form = panels.inspector.what_if
    panels.press(Qt.Key.Key_Down, form.fields[0])
    assert "stops at the split on x" in form.detail.text()
    panels.type(form.fields[1], "3.5")
    assert (form.title_label.text(), sorted(panels.explorer.decision_path)) == ("Decides q", [0, 1, 4])
    panels.type(form.fields[1], "x")
    assert form.detail.text() == "x needs a number."


def test_rules_and_leaves_select_each_other(panels, workspace):
    open_sample(workspace, "credit-g")
    table = panels.rules.table
    assert get_table_texts(table)[0] == [
        "1",
        "checking_status = <0",
        "bad",
        "274",
        "27 %",
        "49 %",
        f"{139 / 274:.2f}",
    ]
    table.sortByColumn(ROWS, Qt.SortOrder.DescendingOrder)
    for row in (2, 7):
        panels.click_row(table, row)
        assert format_node_rule(panels.tree, workspace.selected_node) == get_table_texts(table)[row][
            1
        ].replace("\n", " ")
        assert panels.is_node_visible(workspace.selected_node)
    panels.explorer.select(1)
    assert table.get_current_rule() == 0
    panels.click(panels.rules.copy)
    assert "checking_status = <0" in QApplication.clipboard().text()


def test_a_rule_list_shows_its_rules_and_the_tree_they_came_from(panels, workspace):
    open_sample(workspace, "iris", "id3", pruning="rules")
    model, table = workspace.run.model, panels.rules.table
    assert panels.tree is workspace.run.fit_result.unpruned_tree
    assert "rules in the Rules tab decide" in panels.tab.banner.label.text()
    assert (len(get_table_texts(table)), get_table_texts(table)[-1][1]) == (
        len(model.rules),
        "no rule above applies",
    )
    panels.click_row(table, 0)
    leaf = workspace.selected_node
    cells = workspace.dataset.features
    assert set(model.predict(cells).leaf_indices[panels.tree.predict(cells).leaf_indices == leaf]) == {0}
    panels.explorer.select(0)
    assert table.get_current_rule() is None
    panels.explorer.select(leaf)
    wait_until_idle(workspace)
    assert table.get_current_rule() == 0


@pytest.mark.parametrize(
    "column",
    [
        [1e-12, 2e-12] * 6,
        [-1e300, 1e300] * 6,
        [-np.inf, np.inf] * 6,
        [1, np.nan] * 6,
        [5.0] * 12,
        ["a", None] * 6,
    ],
)
def test_odd_columns_can_be_inspected(panels, workspace, column):
    open_frame(workspace, pd.DataFrame({"x": column, "y": ["a", "b"] * 6}), settings=Settings("id3"))
    panels.click(panels.page.split_editor.histogram, QPoint(40, 10))
    assert not panels.grab().isNull()
    assert (panels.page.summary.text(), workspace.errors) == ("12 rows, entropy 1.000", [])
