from dataclasses import replace

import numpy as np
import pytest

from tests.support.frames import make_table
from tests.support.lending import (
    CONSTANT_DECISIONS,
    DECISIONS,
    THREE_DECISIONS,
    compute_cash_flows,
    generate_loans,
    predict_decision_names,
    run_loans,
    sum_chosen_flows,
)
from workbench.evaluation.results import Metric
from workbench.evaluation.validation_plan import HeldOutTable, ValidationMethod, ValidationPlan
from workbench.experiment.segments import compute_segment_table
from workbench.formats.experiment_file import load_experiment, save_experiment
from workbench.formats.experiment_file.redaction import redact_rows
from workbench.learning.settings import Settings
from workbench.objective.cost_matrix import CostMatrix
from workbench.objective.cost_matrix_diagnostics import compute_decision_ranges, get_matrix_warning
from workbench.services.report import write_report

FRAME, _ = generate_loans(800)
FLOWS = compute_cash_flows(FRAME, FRAME["status"] == "bad")
SETTINGS = Settings("cart", {"pruning": "mdl"})


@pytest.fixture(scope="module")
def experiment():
    return run_loans(FRAME, THREE_DECISIONS, with_evaluation=True, settings=SETTINGS)


def test_total_equals_a_row_by_row_sum(experiment):
    evaluation = experiment.run.evaluation
    names = np.array(DECISIONS)[evaluation.decisions]
    expected_total = sum_chosen_flows(FLOWS, names)
    assert evaluation.total.mean == pytest.approx(expected_total, rel=1e-12)
    assert evaluation.cell_totals.sum() == pytest.approx(expected_total, rel=1e-12)
    assert evaluation.primary_estimate.mean == pytest.approx(expected_total / len(FRAME))
    assert evaluation.baseline.decision == FLOWS.sum().idxmax()
    assert evaluation.baseline_total == pytest.approx(FLOWS.sum().max())
    assert evaluation.confusion.tolist() == [
        [np.count_nonzero((FRAME["status"] == actual) & (names == name)) for name in DECISIONS]
        for actual in evaluation.classes
    ]
    assert evaluation.test.accuracy is None and Metric.ACCURACY not in evaluation.scored_metrics


def test_test_table_supplies_its_own_amounts():
    test_frame, _ = generate_loans(300, seed=5)
    test_frame.loc[:9, "amount"] = np.nan
    plan = ValidationPlan(
        ValidationMethod.TEST_TABLE, test=HeldOutTable("new", "", make_table(test_frame, "status"))
    )
    run = run_loans(FRAME, THREE_DECISIONS, True, settings=SETTINGS, validation_plan=plan).run
    flows = compute_cash_flows(test_frame, test_frame["status"] == "bad")[10:]
    names = predict_decision_names(run.model, test_frame)[10:]
    assert run.evaluation.total.mean == pytest.approx(sum_chosen_flows(flows, names))
    assert run.evaluation.tested_row_count == 290 and run.evaluation.scheme.duplicate_count == 0
    assert any("is missing: 10" in note for note in run.evaluation.notes)


def test_segment_benefits_sum_the_rows_amounts(experiment):
    segments = compute_segment_table(experiment.run, experiment.source, None)
    table = experiment.source.table
    leaves = experiment.run.model.predict([column.values for column in table.columns[:-1]]).leaf_indices
    totals = FLOWS.groupby(leaves).sum().loc[segments.leaf_indices]
    assert np.allclose(segments.benefits, totals["reject"] - totals[["accept", "refer"]].max(axis=1))


@pytest.mark.parametrize("keeps_rows", [True, False])
def test_saved_experiment_keeps_decisions_and_amounts(experiment, tmp_path, keeps_rows):
    save_experiment(experiment if keeps_rows else redact_rows(experiment), tmp_path / "loans.workbench")
    loaded = load_experiment(tmp_path / "loans.workbench")
    assert loaded.config.cost_matrix == THREE_DECISIONS and loaded.has_rows == keeps_rows
    assert loaded.run.evaluation.total == experiment.run.evaluation.total
    assert list(predict_decision_names(loaded.run.model, FRAME)) == list(
        predict_decision_names(experiment.run.model, FRAME)
    )
    write_report(loaded, tmp_path / "report.html")
    text = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Total benefit" in text and "rate * amount - 120" in text and "Accuracy" not in text


def test_decision_ranges_match_a_grid_search():
    random, probabilities = np.random.default_rng(0), np.linspace(0.001, 0.999, 200)
    for _ in range(50):
        values = random.normal(size=(2, 5))
        name, ranges = compute_decision_ranges(CostMatrix.from_array("ab", values, decisions="vwxyz"))
        label = "ab".index(name)
        best = (
            np.outer(probabilities, values[label]) + np.outer(1 - probabilities, values[1 - label])
        ).argmin(1)
        indices = np.searchsorted([decision_range.high for decision_range in ranges], probabilities)
        assert [ranges[index].decision for index in indices] == best.tolist()


def test_decision_that_is_never_best_is_named():
    assert get_matrix_warning(CONSTANT_DECISIONS) == ""
    costly_referral = replace(CONSTANT_DECISIONS, values=((100, 5, 0), (-600, -95, 0)))
    assert get_matrix_warning(costly_referral).startswith('"refer" can never be the best')
