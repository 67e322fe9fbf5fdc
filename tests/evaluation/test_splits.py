from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.support.evaluation_data import make_signal_frame, make_task_from_frame
from tests.support.frames import make_table
from workbench.base.errors import WorkbenchError
from workbench.evaluation.evaluate import evaluate_task
from workbench.evaluation.splits import make_splits
from workbench.evaluation.validation_plan import FoldFile, ValidationMethod, ValidationPlan
from workbench.table.column import Column, ColumnSchema, ColumnType, Role
from workbench.table.recipe.recipe import Recipe
from workbench.table.recipe.row_filter import FilterOperator, FilterRows, RowCondition

PLANS = [
    ValidationPlan(),
    ValidationPlan(folds=3, repeats=2),
    ValidationPlan(ValidationMethod.LEAVE_ONE_OUT),
    ValidationPlan(ValidationMethod.HOLDOUT),
]


def list_splits(task, plan):
    trials = make_splits(task, plan)
    return [trials[number] for number in range(len(trials))]


def make_fold_plan(numbers):
    return ValidationPlan(
        ValidationMethod.FOLD_FILE, fold_file=FoldFile.from_numbers("f.txt", np.array(numbers))
    )


def test_folds_are_stratified_and_repeats_differ():
    task = make_task_from_frame(make_signal_frame(103))
    trials = list_splits(task, ValidationPlan(repeats=2))
    for repeat in (trials[:10], trials[10:]):
        assert sorted(np.concatenate([trial.test_rows for trial in repeat])) == list(range(103))
        counts = np.array([np.bincount(task.labels[trial.test_rows], minlength=2) for trial in repeat])
        assert np.ptp(counts, axis=0).max() <= 1
    assert set(trials[0].test_rows) != set(trials[10].test_rows)


@pytest.mark.parametrize("plan", PLANS)
def test_no_row_or_group_is_on_both_sides(plan):
    frame = make_signal_frame(120).assign(customer=np.arange(120) // 3 % 31)
    for trial in list_splits(make_task_from_frame(frame, roles={"customer": Role.GROUP}), plan):
        assert sorted([*trial.task.rows, *trial.test_rows]) == list(range(120))
        assert len(trial.test_rows) > 0
        assert not set(frame.customer[trial.task.rows]) & set(frame.customer[trial.test_rows])


def test_groups_stop_copies_of_a_row_from_flattering_the_tree():
    frame = pd.concat([make_signal_frame(100, noise=0.5).assign(person=range(100))] * 4, ignore_index=True)
    apart = evaluate_task(
        make_task_from_frame(frame, "id3", roles={"person": Role.IGNORED}), None, ValidationPlan()
    )
    together = evaluate_task(
        make_task_from_frame(frame, "id3", roles={"person": Role.GROUP}), None, ValidationPlan()
    )
    assert apart.accuracy.low > 0.9 and not together.beats_baseline


def test_the_share_is_held_out_of_each_class():
    task = make_task_from_frame(make_signal_frame(1000))
    (trial,) = list_splits(task, ValidationPlan(ValidationMethod.HOLDOUT, holdout_fraction=0.25))
    assert np.bincount(task.labels[trial.test_rows]) == pytest.approx(task.class_counts / 4, abs=1)


def test_fold_numbers_follow_their_rows_past_a_filter_and_unlabelled_rows():
    frame, numbers = make_signal_frame(40), np.arange(40) % 4 + 1
    frame.loc[5, "y"] = None
    recipe = Recipe((FilterRows((RowCondition("second", FilterOperator.IS, ("p",)),), keep=False),))
    kept = frame[frame.second != "p"]
    plan = make_fold_plan(numbers).apply_recipe(recipe, make_table(frame, "y"))
    task = make_task_from_frame(kept)
    for fold, trial in enumerate(list_splits(task, plan), 1):
        assert set(numbers[kept.index[task.dataset.table_rows[trial.test_rows]]]) == {fold}


def test_fold_numbers_survive_a_recipe_that_appends_a_column():
    class AppendingRecipe(Recipe):
        def apply(self, table):
            table = super().apply(table)
            return replace(table, columns=(*table.columns, derived_column))

    frame, fold_numbers = make_signal_frame(40), np.arange(40) % 4 + 1
    derived_column = Column(ColumnSchema("derived", ColumnType.NUMERIC), np.zeros(40))
    plan = make_fold_plan(fold_numbers).apply_recipe(AppendingRecipe(), make_table(frame, "y"))
    assert plan.fold_file.numbers.tolist() == fold_numbers.tolist()


def test_more_folds_than_rows_becomes_leave_one_out():
    evaluation = evaluate_task(make_task_from_frame(make_signal_frame(6, noise=0.5)), None, ValidationPlan())
    assert len(evaluation.folds.weight) == 6 and "only 6 rows" in evaluation.notes[0]


@pytest.mark.parametrize(
    ("n_rows", "plan", "message"),
    [
        (1, ValidationPlan(), "only one row"),
        (20_001, ValidationPlan(ValidationMethod.LEAVE_ONE_OUT), "would grow 20,001 trees"),
        (30_000, ValidationPlan(folds=1000, repeats=100), "would grow 100,000 trees"),
        (4, make_fold_plan([2, 2, 2, 2]), "every row in one fold"),
    ],
)
def test_refusals(n_rows, plan, message):
    with pytest.raises(WorkbenchError, match=message):
        make_splits(make_task_from_frame(make_signal_frame(n_rows)), plan)


def test_a_fold_file_may_not_divide_a_group():
    task = make_task_from_frame(make_signal_frame(4).assign(g=list("aabb")), roles={"g": Role.GROUP})
    with pytest.raises(WorkbenchError, match="one group in different folds"):
        make_splits(task, make_fold_plan([0, 1, 0, 1]))


def test_plans_that_mean_the_same_are_equal():
    assert (
        ValidationPlan(ValidationMethod.HOLDOUT, folds=5)
        == ValidationPlan(ValidationMethod.HOLDOUT)
        != ValidationPlan(ValidationMethod.HOLDOUT, holdout_fraction=0.5)
    )
    assert make_fold_plan([0, 1]) == make_fold_plan([0, 1]) != make_fold_plan([1, 0])
