from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QTextDocument, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.gui.tree.panels import get_table_texts
from tests.support.gui import open_frame, open_sample, wait_until_idle
from tests.support.trees import SPECIAL_CHARACTER_NAMES
from workbench.evaluation.validation_plan import HeldOutTable, ValidationMethod, ValidationPlan
from workbench.figures.tree.expansion import MIN_LEGIBLE_ZOOM
from workbench.formats.experiment_file import load_experiment, save_experiment
from workbench.gui.theme import apply_theme
from workbench.gui.tree.tooltips import format_node_tooltip
from workbench.gui.widgets.text import format_tooltip
from workbench.model.formatting import format_model, format_node_rule
from workbench.table.column import Table

KEY = Qt.Key


def test_a_large_tree_opens_folded_legible_and_whole(panels, workspace):
    open_sample(workspace, "credit-g", "id3")
    keys = panels.explorer.drawing.keys
    assert 4 < len(keys) < 40 < len(panels.tree.nodes)
    assert panels.explorer.zoom >= MIN_LEGIBLE_ZOOM
    assert all(map(panels.is_node_visible, keys))
    assert not panels.explorer.minimap.isVisible()


def test_a_deep_small_tree_opens_whole_in_flat_boxes(panels, workspace):
    steps = np.repeat(np.arange(7), 2 ** np.arange(7, 0, -1))
    open_frame(workspace, pd.DataFrame({"step": steps, "y": np.where(steps % 2, "odd", "even")}))
    drawing = panels.explorer.drawing
    assert len(drawing.keys) == len(panels.tree.nodes) == 13 and drawing.style.flat
    assert panels.explorer.zoom <= panels.explorer.compute_fit_zoom()


def test_a_stub_unfolds_and_a_double_click_folds(panels, workspace):
    open_sample(workspace, "credit-g", "id3")
    explorer = panels.explorer
    stub = next(
        key
        for key, words in zip(explorer.drawing.keys, explorer.drawing.node_texts, strict=True)
        if words.is_collapsed
    )
    area = panels.get_node_rect(stub)
    panels.click(explorer, QPointF(area.center().x(), area.bottom() - 5).toPoint())
    assert panels.tree.nodes.get_children(stub)[0] in explorer.drawing.keys
    assert workspace.selected_node == stub
    assert panels.is_node_visible(stub)
    panels.click_node(stub)
    QTest.mouseDClick(explorer, Qt.MouseButton.LeftButton, pos=panels.get_node_rect(stub).center().toPoint())
    assert panels.tree.nodes.get_children(stub)[0] not in explorer.drawing.keys


@pytest.mark.parametrize("horizontal", [False, True])
def test_arrow_keys_walk_the_tree(panels, workspace, horizontal):
    open_sample(workspace, "tennis", "id3")
    panels.controls.slider.setValue(0)
    if horizontal:
        panels.click(panels.controls.horizontal)
    inward, outward, onward = (
        (KEY.Key_Right, KEY.Key_Left, KEY.Key_Down)
        if horizontal
        else (KEY.Key_Down, KEY.Key_Up, KEY.Key_Right)
    )
    visited = []
    for key in (inward, inward, onward, onward, inward, outward, KEY.Key_Home):
        panels.press(key)
        visited.append(workspace.selected_node)
        assert panels.is_node_visible(visited[-1])
    assert visited == [0, 2, 3, 3, 6, 3, 0]


def test_the_selection_stays_in_view_through_every_change(panels, workspace):
    open_sample(workspace, "credit-g", "id3")
    controls, deep = panels.controls, len(panels.tree.nodes) - 1
    for change in (
        lambda: workspace.select_node(deep),
        controls.expand_all.trigger,
        controls.horizontal.click,
        lambda: controls.colour.activated.emit(2),
        lambda: panels.tab.setFixedSize(500, 300),
        controls.reset_view.trigger,
    ):
        change()
        wait_until_idle(workspace)
        assert workspace.selected_node == deep
        assert panels.is_node_visible(deep)
    path = panels.tree.nodes.get_path(deep)
    controls.slider.setValue(2)
    assert workspace.selected_node == path[2]
    assert panels.is_node_visible(path[2])

    rule = format_node_rule(panels.tree, path[1])
    workspace.edit_config("Limit", settings=workspace.experiment.config.settings.with_overrides(max_depth=1))
    workspace.start_run()
    wait_until_idle(workspace)
    assert format_node_rule(panels.tree, workspace.selected_node) == rule


def test_the_wheel_zooms_at_the_cursor_and_dragging_and_the_map_pan(panels, workspace):
    open_sample(workspace, "credit-g", "id3")
    explorer, cursor = panels.explorer, QPointF(200, 150)
    point, zoom = explorer.to_drawing(cursor), explorer.zoom
    none = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase, False
    QApplication.sendEvent(explorer, QWheelEvent(cursor, cursor, QPoint(), QPoint(0, 480), *none))
    assert explorer.zoom > 2 * zoom
    assert explorer.to_drawing(cursor).toTuple() == pytest.approx(point.toTuple())

    QTest.mousePress(explorer, Qt.MouseButton.LeftButton, pos=QPoint(200, 150))
    QTest.mouseMove(explorer, QPoint(150, 120))
    QTest.mouseRelease(explorer, Qt.MouseButton.LeftButton, pos=QPoint(150, 120))
    assert explorer.to_drawing(QPointF(150, 120)).toTuple() == pytest.approx(point.toTuple())
    assert workspace.selected_node is None

    panels.click(explorer.minimap, explorer.minimap.rect().center())
    assert explorer.to_drawing(explorer.get_centre()).x() == pytest.approx(
        explorer.drawing.width / 2, rel=0.03
    )
    panels.click(panels.controls.fit)
    assert all(map(panels.is_node_visible, explorer.drawing.keys))


def test_search_steps_through_folded_matches(panels, workspace):
    open_sample(workspace, "credit-g", "id3")
    panels.type(panels.controls.search, "Retraining")
    found = sorted(panels.explorer.search_matches)
    assert panels.controls.matches.text() == f"{len(found)} found"
    drawing, nodes = panels.explorer.drawing, panels.tree.nodes
    nearest = {[key for key in nodes.get_path(node) if key in drawing.box_by_key][-1] for node in found}
    assert {drawing.keys[box] for box in panels.explorer.get_marked_boxes()} == nearest
    for node in found[:2]:
        panels.press(KEY.Key_Return, panels.controls.search)
        assert workspace.selected_node == node
        assert format_node_rule(panels.tree, node).count("purpose = retraining") == 1
        assert panels.is_node_visible(node)


def test_pruned_nodes_come_and_go(panels, workspace):
    open_sample(workspace, "credit-g")
    panels.trigger(panels.controls.show_pruned)
    assert all(map(panels.is_node_visible, panels.explorer.drawing.keys))
    pruned_node = max(panels.explorer.drawing.keys)
    assert "Pruned away" in format_node_tooltip(panels.explorer.display_tree, pruned_node)
    panels.explorer.select(pruned_node)
    assert workspace.selected_node < len(panels.tree.nodes) <= pruned_node
    panels.trigger(panels.controls.show_pruned)
    assert max(panels.explorer.drawing.keys) < len(panels.tree.nodes)


def test_counts_switch_to_a_test_table(panels, workspace):
    open_sample(workspace, "tennis", "id3")
    assert not panels.controls.test_rows.isEnabled()
    table = Table(tuple(replace(column, values=column.values[:3]) for column in workspace.table.columns))
    workspace.edit_config(
        "Test",
        validation_plan=ValidationPlan(ValidationMethod.TEST_TABLE, test=HeldOutTable("three", "3", table)),
    )
    wait_until_idle(workspace)
    panels.trigger(panels.controls.test_rows)
    assert [words.rows for words in panels.explorer.drawing.node_texts[:4]] == [
        "3 rows",
        "1 row",
        "0 rows",
        "2 rows",
    ]
    panels.trigger(panels.controls.test_rows)
    assert panels.explorer.drawing.node_texts[0].rows == "14 rows"


def test_the_text_view_copies(panels, workspace):
    open_sample(workspace, "tennis", "id3")
    panels.click(panels.controls.text)
    panels.click(panels.tab.text.copy)
    assert QApplication.clipboard().text() == panels.tab.text.lines.toPlainText() == format_model(panels.tree)


@pytest.mark.parametrize("with_rows", [True, False])
def test_the_view_is_saved_with_the_experiment(panels, workspace, tmp_path, with_rows):
    open_sample(workspace, "credit-g")
    explorer, leaf = panels.explorer, len(panels.tree.nodes) - 1
    panels.click(panels.controls.horizontal)
    if with_rows:
        panels.trigger(panels.controls.show_pruned)
    workspace.select_node(leaf)
    panels.controls.colour.activated.emit(2)
    explorer.zoom_by(1.1, panels.get_node_rect(leaf).center())
    explorer.select(leaf)
    before = explorer.drawing.keys, explorer.drawing_style, explorer.zoom, explorer.origin.toPoint()
    save_experiment(workspace.experiment, tmp_path / "a.workbench", with_rows)
    open_sample(workspace, "tennis", "id3")
    assert (explorer.drawing_style.horizontal, workspace.selected_node) == (False, None)

    workspace.open_experiment(load_experiment(tmp_path / "a.workbench"))
    wait_until_idle(workspace)
    assert (explorer.drawing.keys, explorer.drawing_style, explorer.zoom, explorer.origin.toPoint()) == before
    assert workspace.selected_node == leaf
    assert panels.page.title_label.text().startswith("Leaf")
    assert panels.page.rows.isEnabled() == with_rows


@pytest.mark.parametrize(
    "view",
    [
        {"tree": [1], "selected node": "x"},
        {"tree": {"zoom": "far"}, "selected node": 99},
        {
            "tree": {
                "run": 1,
                "n_nodes": 8,
                "unfolded": [0, -3, 10**9],
                "zoom": -1.0,
                "x": 1e300,
                "rate_of": "?",
            }
        },
    ],
)
def test_a_damaged_view_still_shows_the_tree(panels, workspace, view):
    open_sample(workspace, "tennis", "id3")
    workspace.open_experiment(replace(workspace.experiment, view=view))
    wait_until_idle(workspace)
    assert panels.explorer.get_visible_rect().intersects(panels.explorer.get_node_rect(1))


def test_the_canvas_follows_the_theme(panels, workspace):
    open_sample(workspace, "tennis", "id3")
    assert panels.explorer.grab().toImage().pixelColor(1, 1).lightness() == 255
    apply_theme(dark=True)
    assert panels.explorer.grab().toImage().pixelColor(1, 1).lightness() < 40


def test_users_text_stays_text(panels, workspace):
    open_frame(
        workspace,
        pd.DataFrame(
            {"<i>A&B": np.repeat(SPECIAL_CHARACTER_NAMES, 2), "<u>&": np.repeat(SPECIAL_CHARACTER_NAMES, 2)}
        ),
    )
    assert set(SPECIAL_CHARACTER_NAMES) == {row[2] for row in get_table_texts(panels.rules.table)}
    for node in range(1, 9):
        name, document = panels.tree.schema.classes[node - 1], QTextDocument()
        workspace.select_node(node)
        wait_until_idle(workspace)
        document.setHtml(format_tooltip(format_node_tooltip(panels.explorer.display_tree, node)))
        assert document.toPlainText().startswith(f"<i>A&B = {name}")
        assert (panels.page.rule.text(), panels.page.rule.textFormat()) == (
            f"If <i>A&B = {name}",
            Qt.TextFormat.PlainText,
        )
        assert name in [run.text for run in panels.explorer.drawing.get_node_box(node).runs]


def test_hundreds_of_branches_turn_the_tree_and_keep_their_edges(panels, workspace):
    shops = [f"shop {number}" for number in range(300)]
    open_frame(workspace, pd.DataFrame({"shop": shops * 2, "y": ["a", "b"] * 300}))
    explorer = panels.explorer
    assert explorer.drawing_style.horizontal
    assert panels.is_node_visible(0)
    workspace.select_node(40)
    image, rail = (
        explorer.grab().toImage(),
        explorer.origin.x() + explorer.drawing.bend_positions[1] * explorer.zoom,
    )
    assert all(image.pixelColor(int(rail), y).lightness() < 250 for y in range(explorer.height()))
