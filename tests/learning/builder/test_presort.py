import numpy as np
import pytest

from workbench.learning.builder.buffers import MISSING_FLAG, NEW_VALUE_FLAG, SAMPLE_SHIFT
from workbench.learning.builder.presort import rank_numbers

SPECIAL_VALUES = [0.0, -0.0, np.inf, -np.inf, np.nan, -np.nan, 5e-324, -5e-324, np.finfo(float).max]


@pytest.mark.parametrize("size", [511, 512, 3000])
@pytest.mark.parametrize("centre", [0, 1e15, -1.7e9])
def test_a_sorted_list_is_exact_even_where_numbers_differ_only_in_their_last_bits(size, centre):
    random = np.random.default_rng(size)
    values = centre + random.integers(-400, 400, size) * np.spacing(centre)
    values[random.integers(0, size, 60)] = random.choice([*SPECIAL_VALUES, *random.normal(size=9)], 60)
    entries = rank_numbers(values)[1]
    listed, known = values[entries >> SAMPLE_SHIFT], np.count_nonzero(~np.isnan(values))
    assert sorted(entries >> SAMPLE_SHIFT) == list(range(size))
    assert np.array_equal(listed, np.sort(values), equal_nan=True)
    flags = np.where(np.append(True, listed[1:] != listed[:-1]), NEW_VALUE_FLAG, 0)
    assert (entries & (NEW_VALUE_FLAG | MISSING_FLAG)).tolist() == [
        *flags[:known],
        *[MISSING_FLAG] * (size - known),
    ]
