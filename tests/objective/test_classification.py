"""The classification objective, against sums made row by row."""

import numpy as np
import pytest

from workbench.objective.classification import ClassificationObjective


@pytest.mark.parametrize("decision_count", [2, 3, 5])
@pytest.mark.parametrize("power", [1, 2])
def test_the_loss_of_a_node_is_the_sum_over_its_rows(decision_count, power):
    rng = np.random.default_rng(decision_count)
    objective = ClassificationObjective(rng.random((3, decision_count)))
    labels, weights = rng.integers(3, size=50), rng.random(50)
    statistics = np.bincount(labels, weights, 3)[None]
    (decision,) = objective.predict(objective.estimate_outputs(statistics))
    assert decision == (weights @ objective.loss[labels]).argmin()
    expected = weights @ objective.loss[labels, decision] ** power
    assert objective.compute_losses(statistics, np.array([decision]), power) == pytest.approx([expected])
