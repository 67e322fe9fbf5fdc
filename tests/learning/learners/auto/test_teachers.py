"""The synthetic rows, and the two teachers against tables whose true probabilities are known."""

import numpy as np
import pytest

from tests.support.datasets import make_dataset_from_columns, make_mixed_frame, make_prepared_task
from workbench.learning.learners.auto.boosting import (
    predict_boosting_probabilities,
)
from workbench.learning.learners.auto.distillation import append_synthetic_rows, compute_synthetic_row_count
from workbench.learning.learners.auto.forest import predict_forest_probabilities


def fit_forest_teacher(task, features, rng):
    return predict_forest_probabilities(task, features, 40, rng)


@pytest.mark.parametrize("teacher", [fit_forest_teacher, predict_boosting_probabilities])
def test_a_teacher_learns_from_numbers_categories_and_gaps(teacher):
    rng = np.random.default_rng(1)
    size, colour, gap = rng.random(4000), rng.integers(6, size=4000), rng.random(4000) < 0.3
    truth = 0.05 + 0.3 * (size > 0.5) + 0.3 * (colour % 2) + 0.3 * gap
    data = make_dataset_from_columns(
        {
            "size": size,
            "colour": colour.astype(str),
            "gappy": np.where(gap, np.nan, 1.0),
            "y": (rng.random(4000) < truth).astype(int),
        }
    )
    # The last quarter stands in for the synthetic rows.
    feature_matrix = np.array(data.features, np.float64)
    probabilities = teacher(make_prepared_task(data).select_rows(np.arange(3000)), feature_matrix, rng)
    np.testing.assert_allclose(probabilities.sum(axis=0), 1)
    for flags in size > 0.5, colour % 2 == 1, gap:
        effect = probabilities[1, flags[3000:]].mean() - probabilities[1, ~flags[3000:]].mean()
        assert effect == pytest.approx(0.3, abs=0.08)


def test_synthetic_rows_are_new_mixes_of_training_cells():
    task = make_prepared_task(
        make_dataset_from_columns(make_mixed_frame(1, 200, missing_rate=0))
    ).select_rows(np.arange(100))
    features = np.array(append_synthetic_rows(task, 1000, np.random.default_rng(1)))
    real, synthetic = features[:, :100], features[:, 100:]
    np.testing.assert_array_equal(real, np.array(task.dataset.features)[:, :100])
    assert all(
        np.isin(synthetic_values, real_values).all()
        for synthetic_values, real_values in zip(synthetic, real, strict=True)
    )
    assert np.unique(synthetic, axis=1).shape[1] > 500


def test_the_extra_work_tapers_off():
    counts = [
        compute_synthetic_row_count(
            make_prepared_task(make_dataset_from_columns(make_mixed_frame(1, n)), splits="binary")
        )
        for n in (100, 10_000, 100_000)
    ]
    assert counts[0] / 100 > counts[1] / 10_000 > counts[2] == 0
