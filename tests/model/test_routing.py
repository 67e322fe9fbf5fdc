"""Routing in kernels against `Split.assign_branches`, which uses only numpy."""

import numpy as np
import pytest

from workbench.model.nodes import build_nodes
from workbench.model.routing import route_matrix_rows, route_rows
from workbench.model.split import STOP, Split
from workbench.table.column import UNSEEN


def make_random_split(rng):
    missing = int(rng.choice([0, 1, 0, 1, STOP]))
    if rng.random() < 0.5:
        threshold = rng.normal()
        return Split(0, (), threshold, threshold + 1 if rng.random() < 0.2 else Split.threshold, missing)
    codes = rng.permutation(8).tolist()[: rng.choice([5, 8, 8])]
    return Split(int(rng.integers(1, 3)), (tuple(codes[:3]), tuple(codes[3:])), missing=missing)


@pytest.mark.parametrize("row_count", [1, 17, 3000])
def test_rows_reach_the_nodes_that_their_splits_assign(row_count):
    rng = np.random.default_rng(row_count)
    for _ in range(30):
        nodes = build_nodes([make_random_split(rng) for _ in range(31)] + [None] * 32)
        features = [
            np.where(rng.random(row_count) < 0.1, np.nan, rng.normal(size=row_count)),
            rng.integers(8, size=row_count, dtype=np.int32),
            rng.integers(UNSEEN, 11, size=row_count, dtype=np.int32),
        ]
        expected = np.zeros(row_count, int)
        for node in range(31):
            branches = nodes.route_cells(node, features[nodes.column[node]])
            is_routed = (expected == node) & (branches >= 0)
            expected[is_routed] = nodes.first_child[node] + branches[is_routed]
        result = route_rows(nodes, np.empty((len(nodes), 0)), features, None, row_count)
        np.testing.assert_array_equal(result.leaf_indices, expected)
        np.testing.assert_array_equal(route_matrix_rows(nodes, np.array(features, np.float64)), expected)
