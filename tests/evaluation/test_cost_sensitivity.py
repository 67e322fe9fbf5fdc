import numpy as np
import pytest

from tests.support.lending import (
    CONSTANT_DECISIONS,
    THREE_DECISIONS,
    TWO_DECISIONS,
    generate_loans,
    run_loans,
)
from workbench.evaluation.results import NOT_TESTED
from workbench.evaluation.validation_plan import ValidationMethod, ValidationPlan
from workbench.experiment.cost_sensitivity import analyze_run_costs
from workbench.learning.settings import Settings
from workbench.objective.cost_matrix import CostMatrix
from workbench.services.report.document import build_report_document
from workbench.text.cost_sensitivity import format_range

FRAME = generate_loans(900, log_odds=-1.0)[0]
SQUARE_COSTS = CostMatrix(("good", "bad"), ((0, 1), (5, 0)))


def run_and_analyze(matrix, method=ValidationMethod.FOLDS, **options):
    settings = Settings("cart", {"pruning": "none", "max_depth": 3, "min_leaf": 30} | options)
    plan = ValidationPlan(method, folds=3)
    experiment = run_loans(FRAME, matrix, True, settings=settings, validation_plan=plan)
    return experiment, analyze_run_costs(experiment.run, experiment.source)


def compute_row_payoffs(matrix, decision_names, cell, parameter):
    """Return the payoffs by row and decision with `cell` at `parameter`, by pandas alone."""
    payoffs = np.empty((len(FRAME), len(decision_names)))
    for actual, row in zip(matrix.classes, matrix.values, strict=True):
        for decision, value in zip(matrix.column_names, row, strict=True):
            values = FRAME.eval(value) if isinstance(value, str) else np.full(len(FRAME), value)
            if (actual, decision) == (cell.actual, cell.decision):
                values = values * parameter if cell.formula else np.full(len(FRAME), parameter)
            payoffs[FRAME.status == actual, decision_names.index(decision)] = values[FRAME.status == actual]
    return payoffs


@pytest.mark.parametrize("method", [ValidationMethod.FOLDS, ValidationMethod.HOLDOUT])
@pytest.mark.parametrize("matrix", [SQUARE_COSTS, CONSTANT_DECISIONS, THREE_DECISIONS])
def test_curves_and_ranges_equal_row_by_row_sums(matrix, method):
    experiment, cells = run_and_analyze(matrix, method)
    run, sign = experiment.run, 1 if matrix.benefits else -1
    model, decisions, training_rows = run.model, run.evaluation.decisions, run.fit_result.rows
    tested_rows = np.flatnonzero(decisions != NOT_TESTED)
    features = [experiment.source.table.get_column(column.name).values for column in model.schema.inputs]
    leaves = model.predict(features, training_rows).leaf_indices

    def compute_results(cell, parameter):
        payoffs = compute_row_payoffs(matrix, model.decision_names, cell, parameter)
        is_stable = all(
            np.argmax(sign * payoffs[training_rows[leaves == leaf]].sum(axis=0)) == model.decisions[leaf]
            for leaf in set(leaves)
        )
        best_single = sign * (sign * payoffs[tested_rows].mean(axis=0)).max()
        return payoffs[tested_rows, decisions[tested_rows]].mean(), best_single, is_stable

    assert len(cells) == 2 * len(matrix.column_names)
    assert any(np.isfinite(cell.stable_range).all() for cell in cells)
    for cell in cells:
        bounds = np.array([*cell.stable_range, *(cell.winning_range or ())])
        bounds = bounds[np.isfinite(bounds)]
        parameters = np.concatenate([cell.default_range, bounds - 1e-4, bounds + 1e-4, [-1e5, 1e5]]) + 1e-6
        model_values, single_values, is_stable = np.array([compute_results(cell, x) for x in parameters]).T
        assert cell.compute_model_values(parameters) == pytest.approx(model_values)
        assert cell.compute_best_single(parameters)[1] == pytest.approx(single_values)
        for (low, high), expected in (
            (cell.stable_range, is_stable),
            (cell.winning_range or (0, 0), sign * (model_values - single_values) > 0),
        ):
            assert ((low < parameters) & (parameters < high)).tolist() == expected.astype(bool).tolist()


def test_one_leaf_keeps_its_decision_up_to_the_odds_and_never_wins():
    _, cells = run_and_analyze(SQUARE_COSTS, max_depth=0)
    cell = next(cell for cell in cells if cell.current == 5)
    odds = (FRAME.status == "good").sum() / (FRAME.status == "bad").sum()
    assert cell.stable_range == (pytest.approx(odds), np.inf)
    assert format_range(cell, cell.stable_range) == f"from {odds:.3g} up"
    assert format_range(cell, cell.winning_range) == "at no value"
    assert format_range(cell, (4.9996, 5.2)) == "from 4.9996 to 5.2"


def test_a_rule_list_has_a_stable_range_around_the_current_value():
    _, cells = run_and_analyze(THREE_DECISIONS, pruning="rules")
    assert all(cell.stable_range[0] <= cell.current <= cell.stable_range[1] for cell in cells)
    assert any(np.isfinite(cell.stable_range).any() for cell in cells)


def test_the_report_has_the_section_only_with_a_matrix():
    experiment, _ = run_and_analyze(TWO_DECISIONS)
    sections = {section.title: section.blocks for section in build_report_document(experiment).sections}
    summary, _, _, table = sections["How much the costs matter"]
    assert summary.text.startswith('The benefit of actual "bad", decided "accept" is -0.6 * amount.')
    assert len(table.rows) == 4
    plain = run_loans(FRAME, None, True, settings=Settings("id3", {"max_depth": 2}))
    assert "How much the costs matter" not in [part.title for part in build_report_document(plain).sections]
