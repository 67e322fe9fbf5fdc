import numpy as np
import pandas as pd
import pytest
from PySide6.QtWidgets import QWidget

from tests.support.cli_runner import run_cli
from tests.support.gui import open_frame, wait_until_idle
from workbench import TreeClassifier, TreeRegressor
from workbench.base.errors import WorkbenchError
from workbench.gui.data.columns_page import ROLE
from workbench.gui.data.tab import COLUMNS, DataTab
from workbench.gui.tree.actions import NodeActions
from workbench.learning.settings import Settings
from workbench.model.formatting import format_model
from workbench.model.split import Split
from workbench.table.recipe.recipe import Recipe
from workbench.table.recipe.steps import SetMonotonicity


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    debt = rng.random(400).round(2)
    is_bad = rng.random(400) < np.select([debt < 0.2, debt < 0.7], [0.7, 0.05], 0.8)
    return pd.DataFrame(
        {"debt": debt, "region": rng.choice(list("abc"), 400), "risk": np.where(is_bad, "bad", "good")}
    )


def test_window_command_line_and_python_give_one_constrained_tree(workspace, qtbot, frame, tmp_path):
    qtbot.addWidget(tab := DataTab(workspace))
    tab.show()
    open_frame(workspace, frame, settings=Settings())
    free_text = format_model(workspace.run.model, workspace.run.ranked_class)
    tab.switch.buttons[COLUMNS].click()
    box = tab.columns.editor.monotonicity
    tab.columns.select_column(1)
    assert not box.isVisible()
    tab.columns.select_column(0)
    assert box.isVisible() and box.itemText(1) == 'Increasing: raises the chance of "bad"'
    qtbot.keyClicks(box, "I")
    wait_until_idle(workspace)
    text = format_model(workspace.run.model, workspace.run.ranked_class)
    assert text != free_text
    assert tab.columns.model.index(0, ROLE).data() == "Input ↑"

    frame.to_csv(table_path := tmp_path / "loans.csv", index=False)
    result = run_cli("learn", table_path, "--increasing", "debt", "--save", saved := tmp_path / "a.workbench")
    assert 'the probability of "bad" is increasing in "debt"' in result.out + result.err
    loaded = TreeClassifier.load(saved)
    assert (loaded.to_text(), loaded.monotonic_cst) == (text, {"debt": 1})
    for constraints in ({"debt": 1}, [1, 0]):
        estimator = TreeClassifier(monotonic_cst=constraints).fit(frame.iloc[:, :2], frame.risk)
        assert estimator.to_text() == text

    workspace.undo()
    wait_until_idle(workspace)
    assert (format_model(workspace.run.model, workspace.run.ranked_class), box.currentText()) == (
        free_text,
        "None",
    )


def test_manual_splits_report_a_conflict_with_a_constraint(workspace, qtbot, frame):
    qtbot.addWidget(owner := QWidget())
    actions = NodeActions(workspace, owner)
    recipe = Recipe((SetMonotonicity("debt", 1),))
    open_frame(workspace, frame, recipe=recipe, settings=Settings("cart", {"max_leaves": 2}))
    workspace.select_node(1)
    with qtbot.waitSignal(workspace.error_shown) as refusal:
        actions.split(Split(0, threshold=0.2))
    assert 'constraint that the probability of "bad" never falls as "debt" rises' in refusal.args[0]
    assert workspace.run.edited_tree is None

    # Rows with low debt are mostly bad, and "is_low" singles them out without testing "debt".
    frame.insert(1, "is_low", (frame.debt < 0.2) & (frame.risk == "bad"))
    open_frame(workspace, frame, recipe=recipe, settings=Settings("cart", {"max_leaves": 1}))
    actions.split(Split(0, threshold=0.695))
    wait_until_idle(workspace)
    workspace.select_node(1)
    with qtbot.waitSignal(workspace.message_shown) as message:
        actions.split(Split(1, ((0,), (1,))))
    assert "share one estimate" in message.args[0]
    assert workspace.run.model.n_leaves == 3


def test_a_regressor_takes_constraints_by_position(frame):
    values, grid = frame[["debt"]].to_numpy(), np.linspace(0, 1, 101)[:, None]
    estimator = TreeRegressor(monotonic_cst=[-1]).fit(values, np.sin(9 * frame.debt) - 2 * frame.debt)
    steps = np.diff(estimator.predict(grid))
    assert steps.max() == 0 and steps.sum() < -1


@pytest.mark.parametrize(
    ("constraints", "message"),
    [({"dept": 1}, 'no column "dept"'), ({"debt": 2}, "1, -1 or 0"), ([1], "each of the 2 columns")],
)
def test_invalid_constraints_are_refused(frame, constraints, message):
    with pytest.raises(WorkbenchError, match=message):
        TreeClassifier(monotonic_cst=constraints).fit(frame.iloc[:, :2], frame.risk)


def test_a_column_cannot_have_both_directions(frame, tmp_path):
    frame.to_csv(path := tmp_path / "loans.csv", index=False)
    result = run_cli("learn", path, "--increasing", "debt", "--decreasing", "debt")
    assert result.status and "--increasing or --decreasing, not both" in result.err
