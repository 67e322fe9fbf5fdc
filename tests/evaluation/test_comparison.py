from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.support.evaluation_data import TWO_CLASS_COSTS, make_signal_frame, make_task_from_frame
from workbench.base.errors import WorkbenchError
from workbench.evaluation.comparison import compare_settings, get_default_choices, iter_comparisons
from workbench.evaluation.evaluate import evaluate_task
from workbench.evaluation.results import Estimate
from workbench.evaluation.validation_plan import ValidationMethod, ValidationPlan
from workbench.text.summaries import summarize_comparison


def test_runs_are_ranked_and_tested_against_the_best():
    frame = make_signal_frame(1000, noise=0.15)
    choices = {"pruning": ["none", "mdl", "error-based"], "max_depth": [0, None]}
    steps = list(
        iter_comparisons(
            make_task_from_frame(frame, "id3", TWO_CLASS_COSTS), TWO_CLASS_COSTS, ValidationPlan(), choices
        )
    )
    assert [(len(step.runs), step.is_finished) for step in steps] == [(n, n == 6) for n in range(1, 7)]
    runs = steps[-1].runs
    costs = [run.evaluation.primary_estimate.mean for run in runs]
    assert costs == sorted(costs)
    for run in runs:
        standalone_evaluation = evaluate_task(
            make_task_from_frame(frame, "id3", TWO_CLASS_COSTS, **run.settings.overrides),
            TWO_CLASS_COSTS,
            ValidationPlan(),
        )
        assert run.evaluation.test == standalone_evaluation.test
    assert steps[-1].suggested.name == "MDL + Maximum depth unlimited"

    unpruned = next(run for run in runs if not run.settings.overrides)
    gaps = unpruned.evaluation.folds.value - runs[0].evaluation.folds.value
    expected = stats.t.interval(0.95, 9, gaps.mean(), np.sqrt((1 / 10 + 1 / 9) * gaps.var(ddof=1)))
    assert (unpruned.difference_from_best.low, unpruned.difference_from_best.high) == pytest.approx(
        expected
    ) and not unpruned.is_tied


def test_suggested_run_beats_the_baseline_whenever_the_best_run_does():
    comparison = compare_settings(
        make_task_from_frame(make_signal_frame(), "id3"), None, ValidationPlan(folds=3), {"max_depth": [1]}
    )

    def make_run(name, leaf_count, advantage_low):
        run = comparison.runs[0]
        evaluation = replace(
            run.evaluation, leaves=leaf_count, gain_over_baseline=Estimate(0.1, advantage_low, 0.3)
        )
        return replace(run, name=name, evaluation=evaluation)

    others = (make_run("medium", 5, 0.01), make_run("small", 2, -0.01))
    significant = replace(comparison, runs=(make_run("best", 9, 0.05), *others))
    assert significant.suggested.name == "medium"
    assert summarize_comparison(significant).endswith('better than no tree is "medium", with 5 leaves.')
    assert replace(comparison, runs=(make_run("best", 9, -0.05), *others)).suggested.name == "small"


@pytest.mark.parametrize("plan", [ValidationPlan(), ValidationPlan(ValidationMethod.HOLDOUT)])
def test_a_run_compared_with_itself_shows_no_difference(plan):
    # Two limits that never bind, so that the same trees really are grown twice.
    comparison = compare_settings(
        make_task_from_frame(make_signal_frame(), pruning="reduced-error"),
        None,
        plan,
        {"max_depth": [500, None]},
    )
    assert [(run.difference_from_best, run.is_tied) for run in comparison.runs] == [
        (Estimate(0, 0, 0), True)
    ] * 2


@pytest.mark.parametrize("pruning", ["error-based", "rules", "cost-complexity"])
def test_strategies_for_missing_cells_run_once_on_a_complete_table_as_they_cannot_differ(pruning):
    frame, plan = make_signal_frame(120, noise=0.2), ValidationPlan(folds=3)
    comparison = compare_settings(
        make_task_from_frame(frame, pruning=pruning), None, plan, {"missing": get_default_choices("missing")}
    )
    assert "No cell is missing" in comparison.notes[0] and comparison.suggested.name == "Fractional"
    for run in comparison.runs:
        assert (
            run.evaluation.test
            == evaluate_task(make_task_from_frame(frame, **run.settings.overrides), None, plan).test
        )


def test_on_noise_with_many_missing_cells_no_combination_beats_chance():
    random = np.random.default_rng(3)
    frame = pd.DataFrame(random.random((400, 2)), columns=["a", "b"])
    frame = frame.assign(c=random.choice(list("pqrs"), 400), d=random.choice(list("uv"), 400))
    frame = frame.mask(random.random(frame.shape) < 0.4).assign(y=random.permutation(["no", "yes"] * 200))
    choices = {family: get_default_choices(family) for family in ("pruning", "missing")}
    comparison = compare_settings(make_task_from_frame(frame, "id3"), None, ValidationPlan(folds=5), choices)
    assert len(comparison.runs) == 42
    assert not any(run.evaluation.beats_baseline for run in comparison.runs)
    assert max(run.evaluation.accuracy.mean for run in comparison.runs) < 0.57


def test_a_method_that_cannot_run_is_named_and_the_others_go_on():
    frame = make_signal_frame(60)
    frame.loc[::2, "main"], frame.loc[1::2, "junk"] = np.nan, np.nan
    comparison = compare_settings(
        make_task_from_frame(frame), None, ValidationPlan(), {"missing": ["drop", "fractional"]}
    )
    assert [run.settings["missing"] for run in comparison.runs] == ["fractional"]
    assert len(comparison.problems) == 1 and comparison.is_finished
    with pytest.raises(WorkbenchError, match="No method could run"):
        compare_settings(make_task_from_frame(frame), None, ValidationPlan(), {"missing": ["drop"]})
