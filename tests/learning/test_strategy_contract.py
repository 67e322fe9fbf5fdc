"""What holds for every criterion, pruning method and missing-value strategy, as they are declared."""

from itertools import product

import numpy as np
import pytest

from tests.support.datasets import make_dataset_from_columns, make_mixed_frame
from tests.support.model_factories import assert_weight_conserved, fit_preset, to_comparable
from workbench.base.errors import Cancelled
from workbench.base.progress import Progress
from workbench.learning.fit import fit_model, make_task
from workbench.learning.registry import get_strategies
from workbench.learning.settings import Settings
from workbench.objective.cost_matrix import CostMatrix

COSTS = np.array([[0, 1, 3], [2, 0, 1], [5, 2, 0]])
CLASSES = ("0", "1", "2")
MATRIX = CostMatrix.from_array(CLASSES, COSTS)
# The same decisions: benefits in another unit, with another baseline in each row and order of classes.
EQUIVALENT = CostMatrix.from_array(
    CLASSES[::-1], (np.array([[3], [-1], [0.7]]) - 0.1 * COSTS)[::-1, ::-1], True
)


@pytest.fixture(scope="module")
def dataset():
    return make_dataset_from_columns(make_mixed_frame(11, 160, n_classes=3, missing_rate=0.08))


@pytest.mark.parametrize("pruning", get_strategies("pruning"))
@pytest.mark.parametrize("missing", get_strategies("missing"))
def test_every_combination(dataset, pruning, missing):
    before = [array.tobytes() for array in (*dataset.features, dataset.labels, dataset.weights)]
    for criterion in get_strategies("criterion"):
        options = {"criterion": criterion, "pruning": pruning, "missing": missing, "inner_folds": 3}
        result = fit_preset(dataset, matrix=MATRIX, **options)
        model, found = result.model, result.model.predict(dataset.features)
        np.testing.assert_allclose(found.probabilities.sum(axis=1), 1)
        assert found.probabilities.min() >= 0
        expected_costs = found.probabilities @ COSTS
        np.testing.assert_allclose(
            expected_costs[np.arange(160), found.decisions], expected_costs.min(axis=1)
        )
        assert_weight_conserved(result, dataset)
        assert len(result.rows) == 160 or f"{160 - len(result.rows)} of 160" in " ".join(result.notes)
        assert to_comparable(fit_preset(dataset, matrix=EQUIVALENT, **options).model) == to_comparable(model)
    assert before == [array.tobytes() for array in (*dataset.features, dataset.labels, dataset.weights)]


@pytest.mark.parametrize("pruning", get_strategies("pruning"))
def test_a_seed_repeats_exactly_with_any_number_of_threads(monkeypatch, dataset, pruning):
    def fit_models(threads):
        monkeypatch.setenv("WORKBENCH_THREADS", threads)
        options = {"pruning": pruning, "inner_folds": 3, "seed": 5}
        for criterion, missing in product(get_strategies("criterion"), get_strategies("missing")):
            yield to_comparable(fit_preset(dataset, criterion=criterion, missing=missing, **options).model)
        # Large enough to be shared out.
        yield to_comparable(
            fit_preset(
                make_mixed_frame(1, 9000, missing_rate=0.02), missing="fractional", min_leaf=2, **options
            ).model
        )

    assert list(fit_models("1")) == list(fit_models("3"))


@pytest.mark.parametrize("pruning", get_strategies("pruning"))
@pytest.mark.parametrize("missing", ["most-common", "fractional"])
def test_nothing_is_learned_from_other_rows(pruning, missing):
    table, other = make_mixed_frame(1, 200, missing_rate=0.1), make_mixed_frame(2, 200, missing_rate=0.1)
    other.iloc[:140] = table.iloc[:140]
    settings = Settings("c45", {"pruning": pruning, "missing": missing, "inner_folds": 3})
    first, second = (
        fit_model(make_task(make_dataset_from_columns(element), settings, rows=np.arange(140)))
        for element in (table, other)
    )
    assert to_comparable(first.model) == to_comparable(second.model)


@pytest.mark.parametrize("pruning", get_strategies("pruning"))
def test_a_stop_at_any_check_ends_the_work(dataset, pruning):
    class Stopping(Progress):
        checks_left = 0

        def raise_if_cancelled(self):
            self.checks_left -= 1
            if self.checks_left == 0:
                self.cancel()
            super().raise_if_cancelled()

        def create_subrange(self, start, end):
            return self

    options = {"pruning": pruning, "missing": "fractional", "max_leaves": 3, "inner_folds": 2}
    fit_preset(dataset, **options)
    counting = Stopping()
    fit_preset(dataset, progress=counting, **options)
    assert counting.checks_left < 0
    for checks in range(1, min(-counting.checks_left, 30) + 1):
        progress = Stopping()
        progress.checks_left = checks
        with pytest.raises(Cancelled):
            fit_preset(dataset, progress=progress, **options)
