import numpy as np
import pytest

from workbench.objective import cost_matrix_diagnostics as advice
from workbench.objective.classification import choose_decisions
from workbench.objective.cost_matrix import CostMatrix, normalize_costs

COSTS = CostMatrix(("good", "bad"), ((0, 1), (5, 0)))
CASH_FLOWS = CostMatrix(("good", "bad"), ((1, 0), (-5, 0)), benefits=True)


@pytest.mark.parametrize("matrix", [COSTS, CASH_FLOWS])
def test_german_credit_flips_at_one_sixth(matrix):
    assert advice.compute_decision_threshold(matrix) == ("bad", pytest.approx(1 / 6))
    assert advice.describe_decision_threshold(matrix) == 'Say "bad" when its probability is above 16.7 %.'
    assert advice.get_matrix_warning(matrix) == ""


def test_only_the_published_matrix_lacks_a_baseline():
    assert advice.is_baseline_missing(COSTS)
    assert not advice.is_baseline_missing(CASH_FLOWS)
    assert not advice.is_baseline_missing(CostMatrix(("a", "b"), ((0, 3), (3, 0))))


def test_decisions_change_at_the_flip_point():
    rng = np.random.default_rng(0)
    for _ in range(50):
        matrix = CostMatrix.from_array("ab", rng.uniform(1, 9, (2, 2)) - 9 * np.eye(2))
        name, point = advice.compute_decision_threshold(matrix)
        fractions = np.array([[point + step, 1 - point - step] for step in (1e-6, -1e-6)])
        decided = choose_decisions(
            fractions if name == "a" else fractions[:, ::-1], normalize_costs(matrix, "ab")
        )
        assert [matrix.classes[element] == name for element in decided] == [True, False]


@pytest.mark.parametrize(("hedge", "never"), [(4, ()), (6, ("c",))])
def test_a_hedge_is_best_only_if_it_beats_a_mix_of_the_others(hedge, never):
    matrix = CostMatrix(("a", "b", "c"), ((0, 10, hedge), (10, 0, hedge), (0, 1, hedge)))
    assert advice.find_dominated_decisions(matrix) == never


def test_a_dominated_decision_is_named_and_has_no_flip_point():
    matrix = CostMatrix(("good", "bad"), ((0, 1), (0, 2)))
    assert advice.compute_decision_threshold(matrix) is None
    assert advice.get_matrix_warning(matrix).startswith('"bad" can never be the best')


def test_costs_taken_for_benefits_are_queried():
    assert advice.get_matrix_warning(CostMatrix(COSTS.classes, COSTS.values, benefits=True)).endswith(
        "Are these costs?"
    )
