import pickle

import numpy as np
import pytest

from tests.support.cli_runner import run_cli
from tests.support.monthly_tables import TARGETS, learn_experiment, make_loans, write_csv
from workbench import TreeClassifier, TreeRegressor

ESTIMATORS = {"classification": TreeClassifier, "regression": TreeRegressor}


def fit_loans(task, row_count, **options):
    frame = make_loans(row_count, 1, task)
    return ESTIMATORS[task](**options).fit(frame.iloc[:, :-1], frame.iloc[:, -1])


@pytest.mark.parametrize("task", TARGETS)
def test_drift_and_leaf_outcomes_match_the_command_line(tmp_path, task):
    model = pickle.loads(pickle.dumps(fit_loans(task, 400, preset="cart", pruning="none", max_leaves=4)))
    model.save(tmp_path / "model.workbench")
    frame = make_loans(200, 2, task, income_factor=0.5)
    table = write_csv(frame, tmp_path / "new.csv")
    expected = run_cli(
        "predict", tmp_path / "model.workbench", table, "-o", tmp_path / "out.csv", "--json"
    ).json
    drift = model.compute_drift(frame)
    assert (drift.psi, drift.shifted_columns) == (expected["drift"], ["income"])
    outcomes = model.compute_leaf_outcomes(frame, frame[TARGETS[task]])
    for leaf in expected["leaves"]:
        actual = outcomes.loc[leaf["leaf"], ["rows", "expected", "actual"]].tolist()
        assert actual == pytest.approx([leaf["rows"], leaf["expected"], leaf["actual"]["mean"]])


@pytest.mark.parametrize("task", TARGETS)
@pytest.mark.parametrize("training_row_count", [15, 100, 2000])
def test_fresh_samples_of_any_size_have_no_large_shift(task, training_row_count):
    model = pickle.loads(pickle.dumps(fit_loans(task, training_row_count, preset="cart", pruning="none")))
    for seed, row_count in enumerate([1, 2, 5, 12, 30, 100, 5000] * 3, 2):
        assert not model.compute_drift(make_loans(row_count, seed, task)).large_shifts


def test_new_customers_with_repeated_rows_are_not_a_shift():
    def make_visits(seed):
        customers = make_loans(30, seed)
        visits = customers.loc[customers.index.repeat(30)]
        return visits.assign(noise=np.random.default_rng(seed).normal(size=len(visits)))

    training = make_visits(1)
    model = TreeClassifier("id3").fit(training.iloc[:, :-1], training["default"], groups=training.index)
    drifts = [model.compute_drift(make_visits(seed)) for seed in range(2, 8)]
    assert max(max(drift.psi.values()) for drift in drifts) > 0.5
    assert not any(drift.large_shifts for drift in drifts)


def test_run_whose_table_was_replaced_loads_with_its_own_profile(tmp_path):
    path = learn_experiment(make_loans(400, 1), tmp_path, "--preset", "c45")
    frame, output = make_loans(300, 2, income_factor=0.5), tmp_path / "new.workbench"
    assert (
        run_cli(
            "refresh", path, write_csv(frame, tmp_path / "new.csv"), "-o", output, "--select", "old"
        ).status
        == 0
    )
    assert (
        TreeClassifier.load(output).compute_drift(frame).psi
        == TreeClassifier.load(path).compute_drift(frame).psi
    )
