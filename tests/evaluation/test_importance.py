import numpy as np
import pytest

from tests.support.evaluation_data import make_signal_frame, make_task_from_frame
from workbench.evaluation.evaluate import evaluate_task
from workbench.evaluation.importance import compute_importance
from workbench.evaluation.validation_plan import ValidationMethod, ValidationPlan
from workbench.text import summaries


@pytest.mark.parametrize("plan", [ValidationPlan(), ValidationPlan(ValidationMethod.HOLDOUT)])
def test_the_main_effect_and_its_refinement_are_told_apart(plan):
    found = compute_importance(make_task_from_frame(make_signal_frame(2000, noise=0), "id3"), None, plan)
    main, second = found.columns
    # Shuffling "main" flips half of the two thirds that it decides; "second", 4/9 of one half.
    assert (main.name, main.loss.mean) == ("main", pytest.approx(1 / 3, abs=0.03))
    assert (second.name, second.loss.mean) == ("second", pytest.approx(2 / 9, abs=0.03))
    assert main.depth_fractions == (1, 0, 0) and second.depth_fractions == pytest.approx(
        (0, 0.5, 0), abs=0.03
    )
    assert (
        summaries.summarize_importance(found)
        == '"main" matters most, and is the main effect; "second" refines it.'
    )
    assert not found.leaks


@pytest.mark.parametrize("pruning", ["none", "rules"])
def test_noise_gets_no_credit_however_often_it_is_tested(pruning):
    found = compute_importance(
        make_task_from_frame(make_signal_frame(600, noise=0.2), "id3", pruning=pruning),
        None,
        ValidationPlan(),
    )
    losses = {column.name: column.loss for column in found.columns}
    assert losses["junk"].low < 0 < losses["main"].low


def test_leave_one_out_can_shuffle_too():
    found = compute_importance(
        make_task_from_frame(make_signal_frame(60, noise=0)),
        None,
        ValidationPlan(ValidationMethod.LEAVE_ONE_OUT),
    )
    assert found.columns[0].loss.low > 0


def test_a_consequence_of_the_target_is_pointed_out():
    frame = make_signal_frame(400)
    frame["refund"] = np.where(frame.y == "yes", frame.junk + 1, np.nan)
    frame.loc[:1, "refund"] = 1.5
    frame["id"] = [f"row {number}" for number in range(400)]
    task = make_task_from_frame(frame)
    assert evaluate_task(
        make_task_from_frame(frame.drop(columns="id"), "id3"), None, ValidationPlan()
    ).leaking_columns == ("refund",)
    assert compute_importance(task, None, ValidationPlan()).leaks == ("refund",)


def test_a_rare_class_does_not_make_every_column_suspect():
    frame = make_signal_frame(6000).assign(y=np.where(np.arange(6000) % 300, "no", "yes"))
    frame["late"] = frame.junk + (frame.y == "yes")
    assert compute_importance(make_task_from_frame(frame), None, ValidationPlan(folds=2)).leaks == ("late",)
