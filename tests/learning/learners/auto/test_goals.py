"""The two goals of Auto: how the default is chosen, what `rank` finds, and what both guarantee."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

from tests.support.datasets import make_dataset_from_columns, make_mixed_frame
from tests.support.frames import make_table
from workbench.base.errors import WorkbenchError
from workbench.experiment.preparation import resolve_config
from workbench.experiment.run_config import RunConfig
from workbench.learning.fit import fit_model
from workbench.learning.registry import get_strategies
from workbench.learning.settings import Settings
from workbench.objective.cost_matrix import CostMatrix
from workbench.table.source import Source

COSTS = CostMatrix.from_array(("0", "1"), np.array([[0, 1], [9, 0]]))


def make_churn_frame(row_count=3000, seed=1):
    """Return a frame whose rate of class 1 is mostly below one half, and the true rates."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(row_count, 6)), columns=list("abcdef"))
    rates = 1 / (1 + np.exp(2.5 - 0.7 * frame["a"] - 0.5 * frame["b"] - 0.8 * (frame["c"] > 0.5)))
    return frame.assign(y=(rng.random(row_count) < rates).astype(int)), rates.to_numpy()


def resolve_task(frame, cost_matrix=None, preset="auto", **options):
    config = RunConfig(settings=Settings(preset, options), cost_matrix=cost_matrix)
    return resolve_config(Source(make_table(frame, "y"), "table"), config).task


def fit_tree(frame, cost_matrix=None, **options):
    return fit_model(resolve_task(frame, cost_matrix, **options)).model


def make_labelled_frame(*class_counts):
    labels = np.repeat(np.arange(len(class_counts)), class_counts)
    return pd.DataFrame({"x": np.arange(len(labels)) % 7, "y": labels})


@pytest.mark.parametrize(
    ("class_counts", "arguments", "expected_goal"),
    [
        ((61, 39), {}, "rank"),
        ((39, 61), {}, "rank"),
        ((60, 40), {}, "decide"),
        ((40, 9), {}, "decide"),
        ((80, 10, 10), {}, "decide"),
        ((80, 20), {"cost_matrix": COSTS}, "decide"),
        ((80, 20), {"cost_matrix": COSTS, "goal": "rank"}, "rank"),
        ((80, 20), {"goal": "decide"}, "decide"),
        ((80, 20), {"preset": "cart"}, "decide"),
    ],
)
def test_goal_is_resolved_from_the_table(class_counts, arguments, expected_goal):
    assert resolve_task(make_labelled_frame(*class_counts), **arguments).goal == expected_goal


def test_fold_inherits_goal_and_positive_class():
    fold_task = resolve_task(make_labelled_frame(80, 20)).select_rows(np.arange(70, 100))
    assert (fold_task.goal, fold_task.positive_class) == ("rank", 1)


def test_positive_class_is_the_rarest_unless_named():
    frame = make_labelled_frame(20, 80)
    assert resolve_task(frame).positive_class == 0
    assert resolve_task(frame, positive_class="1").positive_class == 1
    with pytest.raises(WorkbenchError, match='positive_class must be one of "0", "1", not "yes"'):
        resolve_task(frame, positive_class="yes")


def test_rank_beats_scikit_learn_tree_of_equal_size_on_new_rows():
    (frame, _), (test_frame, true_rates) = make_churn_frame(), make_churn_frame(20_000, seed=2)
    tree = fit_tree(frame)
    rates = tree.predict(make_dataset_from_columns(test_frame).features).probabilities[:, 1]
    peer = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=20, max_leaf_nodes=tree.n_leaves)
    peer_rates = peer.fit(frame.iloc[:, :-1], frame["y"]).predict_proba(test_frame.iloc[:, :-1])[:, 1]
    assert roc_auc_score(test_frame["y"], rates) > roc_auc_score(test_frame["y"], peer_rates)
    assert np.mean((rates - true_rates) ** 2) < np.mean((peer_rates - true_rates) ** 2)


def test_rank_keeps_a_split_that_changes_no_decision():
    rng = np.random.default_rng(1)
    plans = rng.choice(list("ABC"), 4000)
    labels = rng.random(4000) < np.where(plans == "A", 0.4, 0.08)
    frame = pd.DataFrame({"plan": plans, "y": labels.astype(int)})
    assert fit_tree(frame, goal="decide").n_leaves == 1
    np.testing.assert_allclose(np.sort(fit_tree(frame).probabilities[1:, 1]), [0.08, 0.4], atol=0.03)


def test_segments_have_twenty_rows_unless_min_leaf_is_set():
    frame, _ = make_churn_frame(1000)
    assert fit_tree(frame, detail=9).total_weights.min() >= 20
    assert 2 <= fit_tree(frame, detail=9, min_leaf=2).total_weights.min() < 20
    assert fit_tree(frame, detail=9, min_leaf=150).total_weights.min() >= 150


def test_cost_matrix_only_labels_the_leaves():
    frame, _ = make_churn_frame()
    tree, cost_tree = fit_tree(frame), fit_tree(frame, COSTS, goal="rank")
    np.testing.assert_array_equal(cost_tree.probabilities, tree.probabilities)
    np.testing.assert_array_equal(cost_tree.decisions, tree.probabilities[:, 1] > 0.1)


def test_leaf_limit_and_detail_set_the_size():
    frame, _ = make_churn_frame()
    assert fit_tree(frame, max_leaves=5).n_leaves == 5
    small, default, large = (fit_tree(frame, detail=detail).n_leaves for detail in (1, 5, 9))
    assert 1 < small < default < large


@pytest.mark.parametrize("row_count", [80, 500, 4000])
def test_rank_gives_one_leaf_on_noise(row_count):
    frame, _ = make_churn_frame(row_count)
    result = fit_model(resolve_task(frame.assign(y=np.random.default_rng(1).permutation(frame["y"]))))
    assert result.model.n_leaves == 1
    assert 'changes the rate of "1"' in result.notes[0]


def test_rank_finds_an_exact_rule_exactly():
    frame, _ = make_churn_frame(500)
    assert fit_tree(frame.assign(y=(frame["a"] > 0) & (frame["b"] > 0))).n_leaves == 3


def test_rank_orders_the_positive_class_among_many():
    frame, _ = make_churn_frame()
    frame["y"] = np.where(frame["y"], "left", np.where(frame["f"] > 0, "stayed", "upgraded"))
    left_tree, stayed_tree = (fit_tree(frame, goal="rank", positive_class=name) for name in ("", "stayed"))
    assert (left_tree.nodes.column[0], stayed_tree.nodes.column[0]) == (0, 5)
    np.testing.assert_allclose(left_tree.probabilities.sum(axis=1), 1)
    np.testing.assert_array_equal(left_tree.counts[0], frame["y"].value_counts().sort_index())


@pytest.mark.parametrize(
    "options", [{"missing": key} for key in get_strategies("missing")] + [{"splits": "multiway"}]
)
def test_rank_counts_real_rows_under_any_option(options):
    result = fit_model(resolve_task(make_mixed_frame(1, 600), goal="rank", **options))
    tree = result.model
    assert tree.n_leaves > 1
    assert tree.total_weights[tree.nodes.n_children == 0].sum() == pytest.approx(len(result.rows))


@pytest.mark.parametrize("goal", ["decide", "rank"])
@pytest.mark.parametrize("row_count", [30, 600])
def test_probabilities_are_never_zero_or_one(goal, row_count):
    frame, _ = make_churn_frame(row_count)
    tree = fit_tree(frame.assign(y=frame["a"] > 0), goal=goal)
    assert (tree.counts == 0).any()
    assert ((tree.probabilities > 0) & (tree.probabilities < 1)).all()


@pytest.mark.parametrize("goal", ["decide", "rank"])
def test_row_order_has_no_effect(goal):
    frame = make_mixed_frame(1, 800)
    tree, shuffled_tree = (
        fit_tree(variant, goal=goal) for variant in (frame, frame.sample(frac=1, random_state=1))
    )
    np.testing.assert_array_equal(tree.nodes.threshold, shuffled_tree.nodes.threshold)
    np.testing.assert_allclose(tree.probabilities, shuffled_tree.probabilities)
