"""Equal values give equal results in every input container and dtype."""

import datetime
import decimal

import numpy as np
import pandas as pd
import pytest

from workbench import TreeClassifier

LABELS = ["low"] * 3 + ["high"] * 3


@pytest.mark.parametrize("make", [decimal.Decimal, datetime.date.fromordinal, datetime.timedelta])
def test_python_objects_that_have_an_order_split_at_a_threshold(make):
    def make_frame(numbers):
        return pd.DataFrame({"x": [make(738_000 + number) for number in numbers]})

    model = TreeClassifier("id3").fit(make_frame([1, 2, 3, 7, 8, 9]), LABELS)
    assert (model.get_n_leaves(), model.predict(make_frame([0, 20])).tolist()) == (2, ["low", "high"])


@pytest.mark.parametrize(
    ("learned", "given"),
    [(["007", "010"], [7, 10]), (["false", "true"], [False, True]), ([False, True], [0, 1])],
)
def test_a_category_is_known_as_pandas_reads_it_back(learned, given):
    model = TreeClassifier("id3").fit(pd.DataFrame({"x": np.repeat(learned, 3)}), LABELS)
    assert model.predict(pd.DataFrame({"x": given})).tolist() == ["low", "high"]


def test_columns_labelled_by_numbers_are_found_in_any_order():
    frame = pd.DataFrame({1: range(6), 0: 0})
    model = TreeClassifier("id3").fit(frame, LABELS)
    assert model.predict(frame[[0, 1]]).tolist() == model.predict(frame.to_numpy()).tolist() == LABELS


def test_nan_in_a_list_of_names_is_no_class():
    model = TreeClassifier("id3").fit(np.arange(7)[:, None], [*LABELS, np.nan])
    assert model.classes_.tolist() == ["high", "low"]
