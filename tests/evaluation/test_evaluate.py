from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from tests.support.evaluation_data import (
    THREE_CLASS_COSTS,
    TWO_CLASS_COSTS,
    make_signal_frame,
    make_task_from_frame,
    make_three_class_frame,
)
from tests.support.frames import make_table
from workbench.base.errors import Cancelled, WorkbenchError
from workbench.base.progress import Progress
from workbench.evaluation import probability_curves
from workbench.evaluation.evaluate import evaluate_model, evaluate_task, find_confusion_rows
from workbench.evaluation.feature_costs import compute_feature_cost
from workbench.evaluation.validation_plan import FoldFile, HeldOutTable, ValidationMethod, ValidationPlan
from workbench.learning.fit import fit_model
from workbench.model.rules import RuleList
from workbench.model.split import Condition
from workbench.objective.cost_matrix import CostMatrix
from workbench.table.column import Role
from workbench.text import summaries


def make_five_folds(n_rows):
    numbers = np.arange(n_rows) % 5
    return numbers, ValidationPlan(ValidationMethod.FOLD_FILE, fold_file=FoldFile.from_numbers("f", numbers))


def compute_reference_results(task, numbers):
    """Out-of-fold decisions and probabilities, from a plain loop."""
    decisions, probabilities = np.zeros(len(numbers), int), np.zeros((len(numbers), task.dataset.n_classes))
    for fold in set(numbers):
        test = numbers == fold
        prediction = fit_model(task.select_rows(~test)).model.predict(task.dataset.features, task.rows[test])
        decisions[test], probabilities[test] = prediction.decisions, prediction.probabilities
    return decisions, probabilities


def make_test_table_plan(frame):
    return ValidationPlan(
        ValidationMethod.TEST_TABLE, test=HeldOutTable("new.csv", "1", make_table(frame, "y"))
    )


@pytest.mark.parametrize(
    "plan",
    [
        ValidationPlan(),
        ValidationPlan(repeats=3),
        ValidationPlan(ValidationMethod.LEAVE_ONE_OUT),
        ValidationPlan(ValidationMethod.HOLDOUT),
    ],
)
def test_cost_is_confusion_times_the_matrix(plan):
    evaluation = evaluate_task(
        make_task_from_frame(make_three_class_frame(), matrix=THREE_CLASS_COSTS, min_leaf=15),
        THREE_CLASS_COSTS,
        plan,
    )
    assert evaluation.classes == ("a", "b", "c")
    costs = np.array([[-1, 4, 3], [1, 0, 11], [7, 2, 0.5]])
    confusion = evaluation.confusion
    assert confusion[:, 2].sum() == 0 and np.isnan(evaluation.precision[2])
    assert confusion.sum() == pytest.approx(31 if plan.method is ValidationMethod.HOLDOUT else 103, abs=1)
    assert evaluation.primary_estimate.mean == pytest.approx((confusion * costs).sum() / confusion.sum())
    assert evaluation.accuracy.mean == pytest.approx(confusion.trace() / confusion.sum())


@pytest.mark.parametrize("pruning", ["none", "rules"])
def test_weighted_figures_agree_with_scikit_learn(pruning):
    frame = make_signal_frame(1500).assign(w=np.arange(1500) % 3 + 1.0)
    frame.loc[::4, "main"] = np.nan
    task = make_task_from_frame(frame, roles={"w": Role.WEIGHT}, pruning=pruning)
    numbers, plan = make_five_folds(1500)
    evaluation, (decisions, probabilities) = (
        evaluate_task(task, None, plan),
        compute_reference_results(task, numbers),
    )
    pair, weighted = (task.labels, decisions), {"sample_weight": frame.w}
    assert evaluation.confusion / evaluation.confusion.sum() == pytest.approx(
        metrics.confusion_matrix(*pair, normalize="all", **weighted)
    )
    assert evaluation.accuracy.mean == pytest.approx(metrics.accuracy_score(*pair, **weighted))
    assert evaluation.precision == pytest.approx(metrics.precision_score(*pair, average=None, **weighted))
    assert evaluation.recall == pytest.approx(metrics.recall_score(*pair, average=None, **weighted))
    yes = evaluation.probability_curves[1]
    assert yes.auc == pytest.approx(
        metrics.roc_auc_score(task.labels, probabilities[:, 1], **weighted), abs=1e-4
    )
    assert len(yes.thresholds) <= 201
    predicted, observed, weight = probability_curves.compute_calibration(yes)
    assert np.average(predicted, weights=weight) == pytest.approx(
        np.average(probabilities[:, 1], weights=frame.w)
    )
    assert np.average(observed, weights=weight) == pytest.approx(np.average(task.labels, weights=frame.w))
    missed = np.flatnonzero((task.labels == 1) & (decisions == 0))
    assert list(find_confusion_rows(evaluation, task.dataset, 1, 0)) == list(missed)


def test_the_threshold_curve_passes_through_the_result_and_both_single_decisions():
    evaluation = evaluate_task(
        make_task_from_frame(make_signal_frame(), matrix=TWO_CLASS_COSTS), TWO_CLASS_COSTS, ValidationPlan()
    )
    yes = probability_curves.select_default_curve(evaluation)
    results, fraction = (
        probability_curves.compute_threshold_scores(evaluation, yes),
        probability_curves.compute_base_rate(yes),
    )
    assert (yes.label, probability_curves.compute_decision_threshold(evaluation, yes)) == (
        "yes",
        pytest.approx(0.2),
    )
    assert results[[0, -1]] == pytest.approx([4 * fraction, 1 - fraction])
    assert results[np.count_nonzero(yes.thresholds > 0.200001)] == pytest.approx(
        evaluation.primary_estimate.mean
    )


def test_costs_and_the_cash_flows_that_equal_them_differ_by_a_constant():
    flows, frame = CostMatrix(("no", "yes"), ((1, 0), (-4, 0)), benefits=True), make_signal_frame()
    cost, benefit = (
        evaluate_task(make_task_from_frame(frame, matrix=element), element, ValidationPlan())
        for element in (TWO_CLASS_COSTS, flows)
    )
    assert benefit.primary_estimate.mean == pytest.approx(
        (frame.y == "no").mean() - cost.primary_estimate.mean
    )
    assert (benefit.gain_over_baseline.low, benefit.gain_over_baseline.high) == pytest.approx(
        (cost.gain_over_baseline.low, cost.gain_over_baseline.high)
    )
    assert benefit.baseline.decision == cost.baseline.decision == "yes" and benefit.baseline.value == 0


def test_rote_learning_is_a_lookup_of_the_training_rows():
    frame = make_signal_frame(200).assign(
        main=lambda f: (f.main * 8).round(), junk=lambda f: f.junk.round().where(f.junk > 0.2)
    )
    numbers, plan = make_five_folds(200)
    keys, right = list(map(str, frame[["main", "second", "junk"]].to_numpy().tolist())), 0
    for row, key in enumerate(keys):
        duplicates = frame.y[(np.array(keys) == key) & (numbers != numbers[row])]
        right += frame.y[row] == (duplicates if len(duplicates) else frame.y).mode()[0]
    assert evaluate_task(make_task_from_frame(frame), None, plan).lookup_baseline.accuracy == pytest.approx(
        right / 200
    )


def test_the_verdict_tells_signal_from_noise():
    good = evaluate_task(make_task_from_frame(make_signal_frame()), None, ValidationPlan())
    assert summaries.summarize_evaluation(good).startswith("Better than no tree") and not good.leaking_columns
    noise = make_signal_frame(600, noise=0.5).assign(y=np.where(np.arange(600) % 5, "no", "yes"))
    unpruned, pruned = (
        evaluate_task(make_task_from_frame(noise, "id3", pruning=element), None, ValidationPlan())
        for element in ("none", "mdl")
    )
    assert summaries.summarize_evaluation(unpruned).startswith("Worse than no tree")
    assert "100.0 % on its training rows" in summaries.describe_overfitting(unpruned)
    assert summaries.summarize_evaluation(pruned).startswith("No better than no tree")
    assert pruned.accuracy.low < 0.8 < pruned.accuracy.high


def test_the_baseline_of_balanced_classes_is_not_zero_under_leave_one_out():
    frame = make_signal_frame(20).assign(y=["no", "yes"] * 10)
    assert (
        evaluate_task(
            make_task_from_frame(frame), None, ValidationPlan(ValidationMethod.LEAVE_ONE_OUT)
        ).baseline.accuracy
        == 0.5
    )


def test_a_test_table_is_matched_by_name_and_every_row_is_scored():
    training, test = make_signal_frame(noise=0), make_signal_frame(90, seed=1, noise=0)
    test.loc[:9, "y"] = "maybe"
    test.loc[:4, "second"] = "never seen"
    evaluation = evaluate_task(
        make_task_from_frame(training), None, make_test_table_plan(test[test.columns[::-1]])
    )
    assert evaluation.classes == ("no", "yes", "maybe")
    assert evaluation.confusion.sum(axis=1)[2] == 10 and evaluation.accuracy.mean == pytest.approx(
        80 / 90, abs=0.02
    )
    with pytest.raises(WorkbenchError, match=r'new\.csv has no column "main"'):
        evaluate_task(make_task_from_frame(training), None, make_test_table_plan(test.drop(columns="main")))


def test_a_fixed_model_is_scored_on_the_given_rows():
    task = make_task_from_frame(make_signal_frame(), "id3")
    evaluation = evaluate_model(fit_model(task).model, task.dataset, task.rows[:40], None)
    assert (evaluation.accuracy.mean, evaluation.confusion.sum()) == (1, 40)
    assert evaluation.accuracy.low == pytest.approx(40 / (40 + 1.96**2), abs=1e-4)


def test_a_column_is_paid_for_once_and_only_by_rows_that_reach_it():
    # Every row asks for x, most of them twice, and only the middle band asks for z.
    x, z = np.repeat([0.0, 0, 0, 1, 2, 2], 20), np.tile(["p", "q"], 60)
    frame = pd.DataFrame({"x": x, "z": z, "y": np.where(x == 0, "a", np.where(x == 2, "b", z))})
    task = make_task_from_frame(frame, "id3", column_costs={"x": 10, "z": 6}, thrift=0.0)
    assert evaluate_task(task, None, ValidationPlan()).feature_cost == pytest.approx(10 + 6 / 6)
    assert evaluate_task(make_task_from_frame(frame), None, ValidationPlan()).feature_cost is None

    rules = ((Condition(0, up_to=0.5),), (Condition(0, up_to=1.5), Condition(1, (0,))), ())
    listed = RuleList(task.dataset.schema, rules, np.ones((3, 4)), np.full((3, 4), 0.25), task.objective)
    assert compute_feature_cost(listed, task.dataset, task.rows, task.column_costs) == pytest.approx(
        10 + 6 / 6
    )


def test_any_number_of_threads_gives_the_same_result(monkeypatch):
    results = []
    for threads in "14":
        monkeypatch.setenv("WORKBENCH_THREADS", threads)
        results.append(
            evaluate_task(
                make_task_from_frame(make_signal_frame(), pruning="reduced-error"),
                None,
                ValidationPlan(repeats=2),
            )
        )
    assert results[0].test == results[1].test and np.array_equal(results[0].decisions, results[1].decisions)


def test_stopping():
    progress = Progress(lambda fraction, _: fraction > 0.2 and progress.cancel())
    with pytest.raises(Cancelled):
        evaluate_task(
            replace(make_task_from_frame(make_signal_frame()), progress=progress), None, ValidationPlan()
        )
