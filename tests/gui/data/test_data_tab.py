import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtGui import QHelpEvent
from PySide6.QtWidgets import QApplication, QLineEdit, QMenu, QToolTip

from tests.support.gui import open_frame, wait_until_idle
from workbench.formats.experiment_file.redaction import redact_rows
from workbench.gui import theme
from workbench.gui.data.discretize_dialog import UPPER_BOUND, DiscretizeDialog
from workbench.gui.data.rename_dialog import RenameDialog
from workbench.gui.data.tab import COLUMNS, STEPS, DataTab
from workbench.objective.cost_matrix import CostMatrix
from workbench.table.column import ColumnType, Role

FRAME = pd.DataFrame(
    {
        "account": ["A11", "A12", "A13", None, "A11", "A14"],
        "amount": [10.5, -999, 3, 200, np.nan, 8],
        "risk": ["1", "2", "1", "2", "1", "2"],
    }
)
COSTS = CostMatrix(("1", "2"), ((0, 1), (5, 0)))
LEFT = Qt.MouseButton.LeftButton


@pytest.fixture
def tab(workspace, qtbot):
    tab = DataTab(workspace)
    qtbot.addWidget(tab)
    tab.resize(900, 450)
    tab.show()
    workspace.live = False
    open_frame(workspace, FRAME, cost_matrix=COSTS, column_costs={"amount": 2.0})
    return tab


def get_displayed_values(tab, column):
    wait_until_idle(tab.workspace)
    model = tab.rows.model
    return [model.index(row, column).data() for row in range(model.rowCount())]


def type_names(qtbot, grid, *names):
    for name in names:
        qtbot.keyClicks(grid, name[:1])
        editor = next((element for element in grid.findChildren(QLineEdit) if element.isVisible()), grid)
        qtbot.keyClicks(editor, name[1:])
        qtbot.keyClick(editor, Qt.Key.Key_Return)


def click_cell(qtbot, grid, row, modifier=Qt.KeyboardModifier.NoModifier):
    qtbot.mouseClick(grid.viewport(), LEFT, modifier, grid.visualRect(grid.model().index(row, 0)).center())


def edit_column(qtbot, tab, index):
    tab.switch.buttons[COLUMNS].click()
    click_cell(qtbot, tab.columns.grid, index)
    return tab.columns.editor


def add_filter(tab, column, relation, value=""):
    bar = tab.rows.filter_bar
    tab.filter.setChecked(True)
    bar.column.setCurrentText(column)
    bar.relation.setCurrentText(relation)
    bar.value.setCurrentText(value)
    bar.add.click()
    wait_until_idle(tab.workspace)


def test_missing_cells_are_marked_and_counted(tab):
    assert get_displayed_values(tab, 1) == ["10.5", "-999", "3", "200", "?", "8"]
    view, model = tab.rows.view, tab.rows.model
    corner = view.visualRect(model.index(4, 1)).topLeft() + QPoint(3, 3)
    assert (
        view.viewport().grab().toImage().pixelColor(corner).name() == theme.get_theme_colours().warning_tint
    )
    assert model.summaries[0].missing_fraction == pytest.approx(1 / 6)
    assert model.summaries[0].counts[:, :2].tolist() == [[2, 0], [0, 1], [1, 0], [0, 1]]


def test_skewed_columns_and_stray_cells_leave_room_for_the_rest(tab, workspace):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"spend": random.lognormal(5, 1.5, 4000), "age": random.integers(18, 90, 4000)})
    frame = frame.assign(stray=frame.age.where(frame.index > 0, -999), y=random.choice(["a", "b"], 4000))
    open_frame(workspace, frame)
    spend, age, unexpected_value = (summary.bars.sum(axis=1) for summary in tab.rows.model.summaries[:3])
    assert (
        spend.sum() == unexpected_value.sum() == 4000 and spend.max() < 1000 and unexpected_value.max() < 1200
    )
    assert unexpected_value[0] == 1
    assert age.tolist() == np.bincount((frame.age - 18) // 4).tolist()


def test_pointing_at_a_bar_gives_its_classes(tab, workspace, qtbot):
    open_frame(workspace, pd.DataFrame({"x": [1, 1, 1, 1, 2, 3], "k": list("uuuuvw"), "y": list("aaabbb")}))
    histogram = edit_column(qtbot, tab, 0).numbers.histogram
    QApplication.sendEvent(histogram, QHelpEvent(QEvent.Type.ToolTip, QPoint(5, 5), QPoint(5, 5)))
    assert ">1\na: 3 rows, 75 %\nb: 1 row, 25 %<" in QToolTip.text()
    QToolTip.hideText()
    values = edit_column(qtbot, tab, 1).values.model
    assert "a: 3 rows, 75 %" in values.index(0, 2).data(Qt.ItemDataRole.ToolTipRole)


def test_clicks_on_a_heading_sort_with_gaps_last(tab, qtbot):
    header = tab.rows.header
    for index, expected in (
        (1, ["-999", "3", "8", "10.5", "200", "?"]),
        (1, ["200", "10.5", "8", "3", "-999", "?"]),
        (1, ["10.5", "-999", "3", "200", "?", "8"]),
        (0, ["A11", "A11", "A12", "A13", "A14", "?"]),
    ):
        qtbot.mouseClick(header.viewport(), LEFT, pos=QPoint(header.sectionPosition(index) + 20, 40))
        assert get_displayed_values(tab, index) == expected


def test_a_filter_shows_rows_then_leaves_them_out_and_undo_brings_them_back(tab, workspace):
    add_filter(tab, "amount", ">", "much")
    assert tab.rows.error_label.text() == "amount needs a number."
    add_filter(tab, "account", "is", "A11")
    add_filter(tab, "account", "is", "A13")
    add_filter(tab, "amount", "is not missing")
    assert get_displayed_values(tab, 1) == ["10.5", "3"]
    tab.rows.leave_out.click()
    assert get_displayed_values(tab, 1) == ["-999", "200", "?", "8"]
    assert tab.rows.model.headerData(0, Qt.Orientation.Vertical) == "2"
    workspace.undo()
    assert len(get_displayed_values(tab, 1)) == 6


def test_requested_rows_are_shown_exported_and_chosen(tab, workspace, qtbot, answers, tmp_path):
    workspace.show_rows(np.array([2, 5], np.int32), "a <b>leaf")
    assert get_displayed_values(tab, 0) == ["A13", "A14"]
    assert tab.rows.banner.label.text() == "2 of 6 rows: a <b>leaf"
    answers.paths.append(tmp_path / "rows.csv")
    tab.export.click()
    wait_until_idle(workspace)
    assert pd.read_csv(tmp_path / "rows.csv").amount.tolist() == [3, 8]
    with qtbot.waitSignal(workspace.row_selected) as chosen:
        click_cell(qtbot, tab.rows.view, 1)
    assert chosen.args == [5]
    tab.rows.banner.button.click()
    assert len(get_displayed_values(tab, 0)) == 6


def test_rows_of_an_earlier_run_are_found_after_a_filter(tab, workspace):
    workspace.start_run()
    wait_until_idle(workspace)
    add_filter(tab, "account", "is", "A11")
    tab.rows.leave_out.click()
    workspace.show_rows(np.array([0, 2, 5], np.int32), "leaf")
    assert get_displayed_values(tab, 0) == ["A13", "A14"]


def test_everything_is_named_in_one_list_and_the_costs_follow(tab, workspace, qtbot):
    tab.names.click()
    dialog = tab.findChild(RenameDialog)
    type_names(qtbot, dialog.grid, "amount", "low", "", "low", "none", "sum", "credit", "good", "bad")
    dialog.rename.click()
    assert [column.name for column in workspace.table.columns] == ["amount", "sum", "credit"]
    assert get_displayed_values(tab, 0) == ["low", "A12", "low", "?", "low", "none"]
    config = workspace.experiment.config
    assert (config.cost_matrix, config.column_costs) == (
        CostMatrix(("good", "bad"), COSTS.values),
        {"sum": 2},
    )
    workspace.undo()
    assert (workspace.experiment.config.cost_matrix, workspace.experiment.config.recipe.steps) == (COSTS, ())


def test_a_pasted_code_book_and_list_of_names(tab, workspace, qtbot):
    tab.names.click()
    dialog = tab.findChild(RenameDialog)
    for text in ("Attribute 1: (qualitative)\n  A11 :   ... < 0 DM\nA14 = no account\n2\tbad", "a, b, c"):
        QApplication.clipboard().setText(text)
        qtbot.keyClick(dialog.grid, Qt.Key.Key_V, Qt.KeyboardModifier.ControlModifier)
    dialog.rename.click()
    assert workspace.table.get_column("a").schema.categories == ("... < 0 DM", "A12", "A13", "no account")
    assert workspace.table.get_column("c").schema.categories == ("1", "bad")


def test_clashing_names_and_a_stray_escape_lose_no_typing(tab, workspace, qtbot, answers):
    tab.names.click()
    dialog = tab.findChild(RenameDialog)
    type_names(qtbot, dialog.grid, "risk")
    dialog.rename.click()
    assert dialog.status.text() == 'Two columns would be called "risk".'
    answers.choices.extend(["Keep editing", "Discard"])
    qtbot.keyClick(dialog, Qt.Key.Key_Escape)
    assert dialog.isVisible()
    qtbot.keyClick(dialog, Qt.Key.Key_Escape)
    assert not dialog.isVisible() and not workspace.experiment.config.recipe.steps


def test_values_are_renamed_in_place_while_counts_arrive(tab, workspace, qtbot):
    grid = edit_column(qtbot, tab, 0).values.grid
    click_cell(qtbot, grid, 0)
    type_names(qtbot, grid, "low", "low", "mid")
    qtbot.keyClicks(grid, "h")
    editor = next(element for element in grid.findChildren(QLineEdit) if element.isVisible())
    wait_until_idle(workspace)
    qtbot.keyClicks(editor, "igh\r")
    assert get_displayed_values(tab, 0) == ["low", "low", "mid", "?", "low", "high"]
    assert len(workspace.experiment.config.recipe.steps) == 1


def test_values_are_merged_ordered_and_declared_missing(tab, workspace, qtbot):
    values = edit_column(qtbot, tab, 0).values
    click_cell(qtbot, values.grid, 0)
    click_cell(qtbot, values.grid, 2, Qt.KeyboardModifier.ControlModifier)
    values.merge.click()
    qtbot.keyClicks(values.grid.findChild(QLineEdit), "odd\r")
    click_cell(qtbot, values.grid, 2)
    values.up.click()
    values.up.click()
    column_schema = workspace.table.get_column("account").schema
    assert (column_schema.categories, column_schema.ordered) == (("A14", "odd", "A12"), True)
    values.missing.click()
    assert get_displayed_values(tab, 0) == ["odd", "A12", "odd", "?", "odd", "?"]


def test_a_number_is_declared_missing_and_the_step_removed(tab, workspace, qtbot):
    numbers = edit_column(qtbot, tab, 1).numbers
    qtbot.keyClicks(numbers.missing_value_field, "-99\r")
    assert numbers.error_label.text() == "No cell of this column is -99."
    qtbot.keyClicks(numbers.missing_value_field, "9\r")
    assert get_displayed_values(tab, 1)[1] == "?"
    tab.switch.buttons[STEPS].click()
    assert 'treat "-999" as missing' in tab.steps.list.item(0).text()
    tab.steps.list.setCurrentRow(0)
    tab.steps.remove.click()
    assert get_displayed_values(tab, 1)[1] == "-999"


def test_a_type_that_does_not_fit_is_refused(tab, workspace, qtbot):
    editor = edit_column(qtbot, tab, 0)
    qtbot.keyClick(editor.kind, Qt.Key.Key_Up)
    assert "account" in workspace.errors[0] and editor.kind.currentText() == "Category"
    qtbot.keyClick(edit_column(qtbot, tab, 1).kind, Qt.Key.Key_Down)
    assert workspace.table.get_column("amount").schema.column_type is ColumnType.NOMINAL


def test_a_continuous_target_is_met_with_a_cut(tab, workspace, qtbot):
    header = tab.rows.header
    qtbot.mouseClick(header.viewport(), LEFT, pos=QPoint(header.sectionPosition(2) - 12, 12))
    menu = tab.findChild(QMenu)
    next(
        item for element in menu.findChildren(QMenu) for item in element.actions() if item.text() == "Target"
    ).trigger()
    menu.close()
    assert workspace.table.get_column("amount").role is Role.TARGET and workspace.dataset.schema.is_regression
    edit_column(qtbot, tab, 1).numbers.discretize_button.click()
    wait_until_idle(workspace)
    dialog = tab.findChild(DiscretizeDialog)
    dialog.count.setValue(2)
    dialog.grid.setCurrentIndex(dialog.model.index(0, UPPER_BOUND))
    type_names(qtbot, dialog.grid, "9")
    dialog.grid.setCurrentIndex(dialog.model.index(1, 0))
    type_names(qtbot, dialog.grid, "large")
    dialog.cut.click()
    assert get_displayed_values(tab, 1) == ["large", "up to 9", "up to 9", "large", "?", "up to 9"]
    assert workspace.dataset.schema.classes == ("up to 9", "large")


def test_a_large_table_is_changed_on_another_thread(tab, workspace, qtbot):
    open_frame(workspace, pd.concat([FRAME] * 8000), cost_matrix=COSTS)
    grid = edit_column(qtbot, tab, 2).values.grid
    click_cell(qtbot, grid, 0)
    type_names(qtbot, grid, "good")
    assert workspace.is_busy
    wait_until_idle(workspace)
    assert (
        workspace.dataset.schema.classes == workspace.experiment.config.cost_matrix.classes == ("good", "2")
    )
    assert tab.rows.model.index(47_998, 2).data() == "good"


def test_a_copy_without_rows_still_lists_its_columns(tab, workspace, qtbot):
    workspace.start_run()
    wait_until_idle(workspace)
    workspace.open_experiment(redact_rows(workspace.experiment))
    assert get_displayed_values(tab, 0) == [] and "without its rows" in tab.rows.banner.label.text()
    assert edit_column(qtbot, tab, 1).title.text() == "amount"
    assert not tab.grab().isNull()


def test_the_window_brings_requested_rows_to_the_front(window, workspace):
    open_frame(workspace, FRAME)
    window.open_tab("Tree")
    workspace.show_rows(np.array([1], np.int32), "leaf")
    tab = window.findChild(DataTab)
    assert tab.isVisible() and get_displayed_values(tab, 0) == ["A12"]
