"""Property: every scorer gives the model's outputs, however the table is arranged, spelled and stored."""

import os

import pytest

from tests.services.agreement.scenarios import compute_expected_outputs, generate_scenario
from tests.services.agreement.scorers import OMITTED_OUTPUTS, SCORERS

SEED_COUNT = int(os.environ.get("WORKBENCH_AGREEMENT_SEEDS", "12"))
SCENARIOS = {f"classification-{seed}": (seed, {}) for seed in range(SEED_COUNT)}
SCENARIOS |= {f"regression-{seed}": (seed, {"is_regression": True}) for seed in range(SEED_COUNT // 2)}
SCENARIOS |= {f"decisions-{seed}": (seed, {"has_named_decisions": True}) for seed in range(SEED_COUNT // 3)}


@pytest.fixture(scope="module", params=SCENARIOS)
def scenario(request, tmp_path_factory):
    seed, options = SCENARIOS[request.param]
    return generate_scenario(seed, tmp_path_factory.mktemp("scenario"), **options)


@pytest.mark.parametrize("scorer_name", SCORERS)
def test_scorer_matches_model(scenario, scorer_name, request):
    expected = compute_expected_outputs(scenario)
    assert len(set(expected["prediction"])) > 1, "A constant model cannot reveal a difference."
    actual = SCORERS[scorer_name](scenario, request)
    assert set(actual) == {
        name for name in expected if not name.startswith(OMITTED_OUTPUTS.get(scorer_name, ()))
    }
    for name, values in actual.items():
        assert values == pytest.approx(expected[name]), name
