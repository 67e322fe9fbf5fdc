from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from tests.support.evaluation_data import TWO_CLASS_COSTS, make_signal_frame, make_task_from_frame
from workbench.evaluation.complexity_curve import compute_complexity_curve, fit_tree_at_point
from workbench.evaluation.evaluate import CrossValidator, evaluate_task
from workbench.evaluation.learning_curve import compute_learning_curve
from workbench.evaluation.validation_plan import ValidationMethod, ValidationPlan
from workbench.learning.fit import fit_model
from workbench.text import summaries


@pytest.mark.parametrize(
    "plan", [ValidationPlan(), ValidationPlan(folds=3, repeats=2), ValidationPlan(ValidationMethod.HOLDOUT)]
)
@pytest.mark.parametrize("pruning", ["error-based", "reduced-error", "rules"])
def test_the_last_point_is_the_cross_validation_result(plan, pruning):
    task = make_task_from_frame(make_signal_frame(157), matrix=TWO_CLASS_COSTS, pruning=pruning)
    last, evaluation = (
        compute_learning_curve(task, TWO_CLASS_COSTS, plan, 4).points[-1],
        evaluate_task(task, TWO_CLASS_COSTS, plan),
    )
    assert (last.test, last.leaves) == (evaluation.test, evaluation.leaves)
    assert last.training.value.mean == evaluation.training.value


def test_training_sets_are_nested_and_stratified(monkeypatch):
    learned, learn = [], CrossValidator.fit_model
    monkeypatch.setenv("WORKBENCH_THREADS", "1")
    monkeypatch.setattr(
        CrossValidator, "fit_model", lambda evaluator, task: learned.append(task) or learn(evaluator, task)
    )
    compute_learning_curve(
        make_task_from_frame(make_signal_frame(1000)), None, ValidationPlan(ValidationMethod.HOLDOUT)
    )
    assert [len(task.rows) for task in learned] == [7 * step**2 for step in range(1, 11)]
    for smaller, larger in pairwise(learned):
        assert set(smaller.rows) < set(larger.rows)
        assert smaller.class_counts == pytest.approx(
            learned[-1].class_counts * len(smaller.rows) / 700, abs=1
        )


def test_a_hard_pattern_still_rises_and_an_easy_one_does_not():
    frame = make_signal_frame(1500, noise=0)
    stripes = np.where((frame.main * 150).astype(int) % 2, "yes", "no")
    hard = compute_learning_curve(
        make_task_from_frame(frame[["main"]].assign(y=stripes), "id3"), None, ValidationPlan()
    )
    easy = compute_learning_curve(make_task_from_frame(make_signal_frame(1500)), None, ValidationPlan())
    assert summaries.summarize_learning_curve(hard).startswith("More data would probably help")
    assert easy.improvement.low <= 0 and not easy.dip_indices and not hard.dip_indices


def test_a_real_dip_is_marked(monkeypatch):
    def fit_stump_at_225_rows(evaluator, task):
        settings = task.settings.with_overrides(max_depth=0) if len(task.rows) == 225 else task.settings
        return fit_model(replace(task, settings=settings)).model

    monkeypatch.setattr(CrossValidator, "fit_model", fit_stump_at_225_rows)
    curve = compute_learning_curve(make_task_from_frame(make_signal_frame(1000)), None, ValidationPlan())
    assert summaries.summarize_learning_curve(curve).endswith("dips significantly at 225 rows.")


def test_two_rows_give_one_point():
    curve = compute_learning_curve(
        make_task_from_frame(make_signal_frame(2).assign(y=["a", "b"])), None, ValidationPlan()
    )
    assert [point.rows for point in curve.points] == [1] and "too few" in summaries.summarize_learning_curve(
        curve
    )


def test_the_overfitting_curve_runs_from_no_tree_to_the_unpruned_one():
    frame = make_signal_frame(1000, noise=0.15)
    task = make_task_from_frame(frame, "id3", pruning="mdl")
    curve, unpruned = (
        compute_complexity_curve(task, None, ValidationPlan()),
        evaluate_task(make_task_from_frame(frame, "id3"), None, ValidationPlan()),
    )
    assert curve.points[0].test.accuracy.mean == pytest.approx(unpruned.baseline.accuracy)
    assert (curve.points[-1].test, curve.points[-1].leaves) == (unpruned.test, unpruned.leaves)
    assert np.all(np.diff([point.training.accuracy.mean for point in curve.points]) >= 0)
    assert summaries.summarize_complexity_curve(curve).startswith("Large trees overfit")
    assert (
        fit_tree_at_point(task, curve, curve.best_index).n_leaves
        == round(curve.points[curve.best_index].leaves)
        == 4
    )
    assert fit_tree_at_point(task, curve, 0).n_leaves == 1
