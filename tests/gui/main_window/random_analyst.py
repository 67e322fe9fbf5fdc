"""Random actions on a table of loans, which has a numeric target too, through every tab's controls."""

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QComboBox, QTableView

from tests.gui.main_window.random_user import RandomUser
from tests.support.gui import choose_menu_item, open_frame, wait_until_idle
from tests.support.input_events import LEFT_BUTTON, click_cell, click_widget, select_combo_item
from tests.support.lending import generate_loans
from workbench.evaluation.validation_plan import ValidationPlan
from workbench.experiment.pipeline import has_unseen_rows
from workbench.figures.tree.legend import build_annotation_entries
from workbench.gui.data.formula_dialog import FormulaDialog
from workbench.gui.data.tab import COLUMNS, ROWS
from workbench.gui.tree.selection import TreeSelection
from workbench.learning.settings import Settings


def generate_frame(seed):
    frame, _ = generate_loans(120, seed, score_effect=2.5, log_odds=-1.2)
    frame.loc[::17, "rate"] = None
    return frame.assign(month=frame.index // 20, copies=frame.index % 3 + 1)


def list_usable_widgets(parent, widget_type):
    return [
        widget for widget in parent.findChildren(widget_type) if widget.isVisible() and widget.isEnabled()
    ]


class RandomAnalyst(RandomUser):
    """`clicked_row` is the table row that was clicked last, or None if none was since the table opened."""

    def __init__(self, window, answers, directory, seed):
        super().__init__(window, answers, directory, seed)
        self.layout, self.clicked_row = window.main_layout, None
        self.replacement_path = directory / "next-month.csv"
        generate_frame(seed + 1).to_csv(self.replacement_path, index=False)
        self._open_other_source()

    def get_action_weights(self):
        return super().get_action_weights() | {
            self._operate_random_control: 12,
            self._focus_tables: 2,
            self._click_row: 1,
            self._click_node: 3,
            self._count_test_rows: 2,
            self._choose_goal: 1,
            self._edit_decisions: 2,
            self._add_formula: 1,
            self._edit_column: 3,
            self._choose_dependence: 1,
            self._type_budget: 1,
            self._replace_table: 1,
        }

    def check_invariants(self):
        super().check_invariants()
        case = TreeSelection.get_instance(self.workspace).case
        assert case is None or case.table_row == self.clicked_row, "A row that was not clicked is traced."
        tab, inspector = self.layout.panes["Tree"].built_panel, self.layout.inspector.built_panel
        run = self.workspace.run
        if not (run and tab and inspector and tab.explorer.isVisible()) or self.workspace.is_busy:
            return
        assert has_unseen_rows(run.config) or not tab.controls.test_rows.isChecked()
        drawing, panel_text = tab.explorer.drawing, inspector.node_page.summary.text()
        box_text = drawing.node_texts[drawing.box_by_key[tab.selection.node]].rows
        if not panel_text.replace("training ", "").startswith(box_text):
            assert "training" in panel_text, f"The box has {box_text}, and the panel {panel_text}."
            assert any("test rows" in entry.text for entry in build_annotation_entries(drawing))

    def _show_tab(self, name):
        tab = self.window.open_tab(name)
        wait_until_idle(self.workspace)
        return tab

    def _open_other_source(self):
        self.clicked_row = None
        settings, plan = Settings(self.random.choice(["auto", "c45"])), ValidationPlan(folds=3)
        open_frame(self.workspace, generate_frame(0), "status", settings=settings, validation_plan=plan)
        controls = self._show_tab("Tree").controls
        assert not any(
            control.isChecked() for control in (controls.test_rows, controls.text, controls.show_pruned)
        )

    def _set_random_target(self):
        box = self.layout.setup.table.target
        box.setCurrentIndex(box.findText(self.random.choice(["status", "status", "amount", "region"])))

    def _set_random_cost(self):
        editor = self.layout.setup.matrix
        if editor.isVisible() and editor.isEnabled():
            model = editor.numbers
            cell = model.index(*map(self.random.randrange, (model.rowCount(), model.columnCount())))
            model.setData(cell, self.random.choice(["0", "7", "amount / 100", "rate * 9", "oops"]))

    def _operate_random_control(self):
        """Use any list, check box or view switch of a tab, so that new controls are covered too."""
        tab = self._show_tab(self.random.choice(["Tree", "Rules", "Evaluation", "Evaluation", "Curves"]))
        boxes = [box for box in list_usable_widgets(tab, QComboBox) if box.count()]
        buttons = [button for button in list_usable_widgets(tab, QAbstractButton) if button.isCheckable()]
        control = self.random.choice([*boxes, *buttons, None])
        if control in buttons:
            click_widget(control)
        elif control:
            texts = [control.itemText(index) for index in range(control.count())]
            # An item with an ellipsis asks for a file, and leave-one-out is slow.
            texts = [text for text in texts if not text.endswith(("…", "one-out"))]
            select_combo_item(control, self.random.choice(texts))
        wait_until_idle(self.workspace)

    def _show_rows(self):
        tab = self._show_tab("Data")
        click_widget(tab.switch.buttons[ROWS])
        wait_until_idle(self.workspace)
        return tab.rows

    def _focus_tables(self):
        """Pass through the tables as the Tab key does."""
        self._show_rows()
        self.window.activateWindow()
        assert QTest.qWaitForWindowActive(self.window)
        for view in list_usable_widgets(self.window, QTableView):
            view.setFocus(Qt.FocusReason.TabFocusReason)

    def _click_row(self):
        page, index = self._show_rows(), self.random.randrange(5)
        self.clicked_row = int(page.model.rows[index])
        click_cell(page.view, index, 0)
        if self.workspace.run:
            assert TreeSelection.get_instance(self.workspace).case.table_row == self.clicked_row

    def _click_node(self):
        explorer = self._show_tab("Tree").explorer
        if explorer.isVisible():
            area = explorer.to_widget(explorer.get_node_rect(self.random.choice(explorer.drawing.keys)))
            QTest.mouseClick(explorer, LEFT_BUTTON, pos=area.center().toPoint())
            wait_until_idle(self.workspace)

    def _count_test_rows(self):
        box = self._show_tab("Evaluation").plan.method
        select_combo_item(box, box.itemText(2))
        self.window.commands["run"].trigger()
        self._show_tab("Tree").controls.test_rows.trigger()
        wait_until_idle(self.workspace)

    def _choose_goal(self):
        box = self.layout.setup.options.fields["goal"].widget
        if box.isVisible():
            box.setCurrentIndex(self.random.randrange(box.count()))

    def _edit_decisions(self):
        editor = self.layout.setup.matrix
        if editor.isVisible() and editor.isEnabled():
            columns = editor.decision_columns
            columns.update_actions()
            self.random.choice([columns.add_action, columns.add_action, columns.remove_action]).trigger()
            QTest.keyClick(columns.name_editor, Qt.Key.Key_Escape)

    def _add_formula(self):
        tab = self._show_tab("Data")
        click_widget(tab.switch.buttons[ROWS])
        click_widget(tab.new_column)
        wait_until_idle(self.workspace)
        (dialog,) = list_usable_widgets(tab, FormulaDialog)
        dialog.name.setText(f"derived {len(self.workspace.table.columns)}")
        dialog.editor.setPlainText(self.random.choice(["score * rate", "IF(score > 0, 'up', 'down')"]))
        dialog.confirm.click()
        wait_until_idle(self.workspace)
        assert not list_usable_widgets(tab, FormulaDialog)

    def _edit_column(self):
        """Make the score monotone, or the copies a count or a weight."""
        tab = self._show_tab("Data")
        click_widget(tab.switch.buttons[COLUMNS])
        wait_until_idle(self.workspace)
        name = self.random.choice(["score", "copies"])
        tab.columns.select_column([column.name for column in self.workspace.table.columns].index(name))
        box = tab.columns.editor.monotonicity if name == "score" else tab.columns.editor.role
        texts = [box.itemText(index) for index in range(box.count())]
        if box.isVisible():
            select_combo_item(box, self.random.choice([text for text in texts if text != "Target"]))

    def _choose_dependence(self):
        path = self.random.choice([("Group by", "month"), ("Time order", "month"), ("Choose automatically",)])
        choose_menu_item(self._show_tab("Evaluation").plan.dependence, *path)

    def _type_budget(self):
        tab = self._show_tab("Rules")
        if tab.gains.isVisible() and not tab.gains.isChecked():
            click_widget(tab.gains)
            wait_until_idle(self.workspace)
        if tab.budget_panel.isVisible():
            tab.budget_panel.budget.selectAll()
            QTest.keyClicks(tab.budget_panel.budget, f"{self.random.choice([0, 10, 50])}\r")

    def _replace_table(self):
        self.answers.paths.appendleft(self.replacement_path)
        self.clicked_row = None
        self.window.commands["replace"].trigger()
        wait_until_idle(self.workspace)
