import numpy as np
import pytest

from tests.support.datasets import make_dataset_from_columns, make_prepared_task
from workbench.learning.learners.auto.base_tree import grow_with_cardinality_penalty


@pytest.mark.parametrize(("missing_rate", "expected_min_leaf"), [(0.05, 1), (0.5, 2048 // 512)])
def test_many_missing_cells_raise_the_smallest_leaf(missing_rate, expected_min_leaf):
    rng = np.random.default_rng(1)
    values = np.where(rng.random((4, 2048)) < missing_rate, np.nan, rng.normal(size=(4, 2048)))
    dataset = make_dataset_from_columns(
        dict(zip("abcd", values, strict=True)) | {"y": rng.integers(2, size=2048)}
    )
    task = make_prepared_task(dataset, splits="binary", missing="fractional", min_leaf=1)
    smallest_leaf = grow_with_cardinality_penalty(task).tree.total_weights.min()
    assert expected_min_leaf - 1e-6 <= smallest_leaf < 2 * expected_min_leaf
