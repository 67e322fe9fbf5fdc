import tracemalloc

import numpy as np
import pandas as pd
import pytest

from tests.support.datasets import make_dataset_from_columns, make_mixed_frame
from tests.support.model_factories import assert_weight_conserved, fit_preset, make_repeated_frame
from workbench.base.errors import WorkbenchError
from workbench.learning.registry import get_strategies
from workbench.objective.cost_matrix import CostMatrix

_ROWS = np.arange(600)
TABLES = {
    "one class": {"x": [1.0, 2, 3, 4], "y": list("aaaa")},
    "one row": {"x": [1.0], "y": ["a"]},
    "two rows": {"x": [1.0, 2], "y": list("ab")},
    "no inputs": {"y": list("aabab")},
    "empty and constant columns": {"e": np.nan, "c": 5.0, "t": "same", "y": list("aabab")},
    "a class with one row": {"x": _ROWS[:41], "y": ["a"] * 20 + ["b"] * 20 + ["c"]},
    "500 categories": {"x": (_ROWS % 500).astype(str), "n": _ROWS % 7, "y": _ROWS % 500 % 3},
    "100 classes": {"x": _ROWS, "t": (_ROWS % 4).astype(str), "y": _ROWS // 6},
}
SCALES = {"tiny": (1e-12, 2e-12), "huge": (1e300, 1.7e308), "infinite": (-np.inf, np.inf)}
every_method = pytest.mark.parametrize("pruning", get_strategies("pruning"))


def fit_and_validate(table, preset="id3", **options):
    dataset = make_dataset_from_columns(table)
    result = fit_preset(dataset, preset, inner_folds=2, **options)
    assert_weight_conserved(result, dataset)
    found = result.model.predict(dataset.features, dataset.get_all_rows())
    np.testing.assert_allclose(found.probabilities.sum(axis=1), 1)
    assert result.model.n_leaves > 1 or " because " in result.notes[0]
    return result, np.mean(found.decisions == dataset.labels)


@every_method
@pytest.mark.parametrize("name", TABLES)
def test_odd_tables_give_a_model(name, pruning):
    for preset in ("id3", "c45", "cart"):
        assert fit_and_validate(TABLES[name], preset, pruning=pruning)[0].model.n_leaves >= 1


@every_method
@pytest.mark.parametrize("scale", SCALES)
def test_extreme_numbers_are_told_apart(scale, pruning):
    for preset in ("id3", "c45"):
        assert (
            fit_and_validate({"x": SCALES[scale] * 30, "y": ["a", "b"] * 30}, preset, pruning=pruning)[1] == 1
        )


@every_method
def test_a_tree_thousands_of_levels_deep(pruning):
    steps = np.repeat(np.arange(2100), 3)
    result, _ = fit_and_validate({"x": steps, "y": steps % 2}, pruning=pruning, max_leaves=2000)
    assert result.unpruned_tree.nodes.depth.max() > 1000 or pruning in ("reduced-error", "rules", "auto")


@every_method
def test_fractional_rows_on_a_table_that_is_mostly_missing(pruning):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(6, size=(1500, 16))).mask(rng.random((1500, 16)) < 0.9)
    table = table.astype(dict.fromkeys(range(8), "category")).assign(y=rng.integers(2, size=1500))
    fit_and_validate(table[:200], pruning=pruning, missing="fractional")
    tracemalloc.start()
    fit_and_validate(table, pruning=pruning, missing="fractional")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6


def test_dropping_every_row_is_refused():
    with pytest.raises(WorkbenchError, match="Every row has a missing cell"):
        fit_preset({"a": [1, np.nan], "b": [np.nan, 1], "y": list("ab")}, missing="drop", pruning="mdl")


@pytest.mark.parametrize(
    ("table", "options", "reason"),
    [
        (TABLES["one class"], {}, 'every training row has the class "a"'),
        (TABLES["one row"], {}, "only one row"),
        (TABLES["no inputs"], {}, "no column to predict from"),
        (TABLES["empty and constant columns"], {}, "no column has two different values"),
        (TABLES["two rows"], {"max_depth": 0}, "limit on levels is 0"),
        (TABLES["two rows"], {"max_leaves": 1}, "limit on leaves is 1"),
        (TABLES["two rows"], {"min_leaf": 2}, "2 rows cannot fill two leaves of at least 2"),
        (
            make_repeated_frame("x y", [("p", "a", 9), ("q", "b", 1)]),
            {"min_leaf": 2},
            "branches of at least 2 rows",
        ),
        (TABLES["500 categories"], {"max_leaves": 9}, "first split has 500 branches"),
        (TABLES["two rows"], {"pruning": "chi-square"}, "Chi-square stopping"),
        (TABLES["one class"], {"pruning": "rules"}, "only the default rule"),
        (
            make_mixed_frame(0, 50),
            {"pruning": "error-based", "matrix": CostMatrix(("0", "1"), ((0, 1), (2, 3)))},
            '"0" is the best decision whatever the class',
        ),
    ],
)
def test_one_leaf_says_why(table, options, reason):
    result = fit_preset(table, **options)
    assert result.model.n_leaves == 1
    assert reason in result.notes[0]
