from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.support.frames import make_table
from workbench.base.errors import WorkbenchError
from workbench.objective.cost_matrix import CostMatrix
from workbench.objective.cost_matrix_remapping import remap_cost_matrix
from workbench.table.column import ColumnType, Role, Table, TaskType
from workbench.table.dataset import make_dataset
from workbench.table.discretization import ContinuousTargetError, suggest_thresholds
from workbench.table.recipe.recipe import Recipe
from workbench.table.recipe.row_filter import FilterOperator, FilterRows, RowCondition
from workbench.table.recipe.steps import (
    DeclareMissing,
    Discretize,
    OrderValues,
    RenameColumn,
    RenameValues,
    SetColumnType,
)

FRAME = pd.DataFrame(
    {
        "size": ["s", "m", "l", None, "m", "xl"],
        "price": [1.5, -999, 3, 4.5, np.nan, 8],
        "grade": [1, 2, 2, 3, 1, 10],
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta([0, 12, 24, 36, 48, 60], "h"),
        "sold": ["a", "b", "c", "a", "b", "c"],
    }
)
TABLE = make_table(FRAME, "sold")


def get_values(table, name):
    column = table.get_column(name)
    if column.schema.is_nominal:
        return [column.schema.categories[code] if code >= 0 else None for code in column.values]
    return [None if np.isnan(cell) else cell for cell in column.values]


def apply_steps(*steps):
    return Recipe(steps).apply(TABLE)


def test_values_are_merged_ordered_and_declared_missing():
    table = apply_steps(
        RenameValues("size", {"s": "small", "xl": "l"}),
        DeclareMissing("size", ("m",)),
        OrderValues("size", ("small", "l")),
    )
    assert get_values(table, "size") == ["small", None, "l", None, None, "l"]
    assert (table.get_column("size").schema.categories, table.get_column("size").schema.ordered) == (
        ("small", "l"),
        True,
    )
    assert table.get_column("price") is TABLE.get_column("price")


def test_a_cut_includes_its_upper_bound_and_keeps_gaps():
    table = apply_steps(
        DeclareMissing("price", ("-999",), (-999,)), Discretize("price", (3, 5), ("low", "mid", "high"))
    )
    assert get_values(table, "price") == ["low", None, "low", "mid", None, "high"]


@pytest.mark.parametrize(
    ("test", "rows"),
    [
        (RowCondition("size", FilterOperator.IS, ("s", "m")), [0, 1, 4]),
        (RowCondition("size", FilterOperator.IS_NOT, ("m",)), [0, 2, 3, 5]),
        (RowCondition("size", FilterOperator.CONTAINS, ("L",)), [2, 5]),
        (RowCondition("size", FilterOperator.MISSING), [3]),
        (RowCondition("price", FilterOperator.KNOWN), [0, 1, 2, 3, 5]),
        (RowCondition("price", FilterOperator.GREATER_EQUAL, ("3",), 3), [2, 3, 5]),
        (RowCondition("price", FilterOperator.LESS, ("3",), 3), [0, 1]),
        (
            RowCondition("day", FilterOperator.IS, ("2024-01-02",), pd.Timestamp("2024-01-02").timestamp()),
            [2, 3],
        ),
    ],
)
def test_filters(test, rows):
    assert Recipe((FilterRows((test,), keep=True),)).find_kept_rows(TABLE).tolist() == rows
    assert get_values(apply_steps(FilterRows((test,))), "grade") == FRAME.grade.drop(rows).tolist()


def test_whole_numbers_are_classes_only_while_they_are_the_target():
    recipe = Recipe().with_target("grade")
    assert make_dataset(recipe.apply(TABLE)).schema.classes == ("1", "2", "3", "10")
    assert recipe.apply(TABLE).get_column("sold").role is Role.INPUT
    back = recipe.with_role("day", Role.IGNORED).with_target("sold").apply(TABLE)
    assert back.get_column("grade").schema.column_type is ColumnType.NUMERIC
    assert len(recipe.with_target("size").steps) == 1


def test_the_target_values_decide_the_task_unless_the_recipe_does():
    def is_regression(recipe):
        return make_dataset(recipe.apply(TABLE)).schema.is_regression

    assert is_regression(Recipe().with_target("price"))
    assert not is_regression(Recipe().with_target("price", TaskType.CLASSIFICATION))
    assert not is_regression(Recipe().with_target("grade"))
    overridden = Recipe().with_target("grade", TaskType.REGRESSION).with_role("size", Role.IGNORED)
    assert is_regression(overridden)
    assert not is_regression(overridden.with_target("size"))


def test_a_date_target_asks_for_a_cut():
    with pytest.raises(ContinuousTargetError) as raised:
        make_dataset(Recipe((SetColumnType("price", ColumnType.DATE),)).with_target("price").apply(TABLE))
    assert raised.value.column == "price"


def test_a_displaced_weight_does_not_become_an_input():
    table = Recipe().with_role("grade", Role.WEIGHT).with_role("price", Role.WEIGHT).apply(TABLE)
    assert table.get_column("grade").role is Role.IGNORED


def test_replay_keeps_every_row_and_skips_absent_columns():
    only_m = FilterRows((RowCondition("size", FilterOperator.IS, ("m",)),), keep=True)
    recipe = Recipe(
        (
            only_m,
            RenameColumn("size", "fit"),
            RenameValues("fit", {"m": "M"}),
            SetColumnType("grade", ColumnType.NOMINAL),
        )
    )
    other = make_table(pd.DataFrame({"fit": [1, 2], "size": ["m", "new"]}))
    assert get_values(recipe.replay(other), "fit") == ["M", "new"]
    assert recipe.trace_lineage("fit").original_name == "size"


def test_a_table_without_rows_takes_every_step():
    empty = Table(tuple(replace(column, values=column.values[:0]) for column in TABLE.columns))
    steps = (
        FilterRows((RowCondition("size", FilterOperator.MISSING),)),
        Discretize("price", (3,), ("low", "high")),
    )
    assert Recipe(steps).apply(empty).get_column("price").schema.categories == ("low", "high")


def test_removing_a_renaming_keeps_later_steps_on_their_column():
    gaps = FilterRows((RowCondition("fit", FilterOperator.MISSING),))
    recipe = Recipe((RenameColumn("size", "fit"), RenameValues("fit", {"m": "M"}), gaps))
    assert get_values(recipe.without_step(0).apply(TABLE), "size") == ["s", "M", "l", "M", "xl"]


def test_merged_renaming_steps_equal_the_separate_steps():
    random = np.random.default_rng(0)
    for _ in range(100):
        pairs = random.choice(["s", "m", "l", "p", "q"], (5, 2)).tolist()
        steps, merged_recipe = [RenameValues("size", {old: new}) for old, new in pairs], Recipe()
        for step in steps:
            merged_recipe = merged_recipe.append_or_merge_step(step)
        assert len(merged_recipe.steps) == 1
        assert get_values(merged_recipe.apply(TABLE), "size") == get_values(apply_steps(*steps), "size")


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: RenameColumn("size", "price"), 'already a column "price"'),
        (lambda: RenameColumn("colour", "hue"), 'no column "colour"'),
        (lambda: Discretize("price", (2, 1), ("a", "b", "c")), "larger than the one before"),
        (lambda: Discretize("price", (2,), ("a", "a")), "name of its own"),
        (lambda: FilterRows((RowCondition("grade", FilterOperator.KNOWN),)), "no rows"),
    ],
)
def test_refusals(make, cause):
    with pytest.raises(WorkbenchError, match=cause):
        apply_steps(make())


def test_suggested_cuts_are_round_and_leave_no_class_empty():
    rising = np.sort(np.random.default_rng(0).lognormal(8, 1, 5000))
    cuts = suggest_thresholds(rising, 4)
    assert all(cut % 10 == 0 for cut in cuts)
    assert np.allclose(np.bincount(np.searchsorted(cuts, rising)) / 5000, 0.25, atol=0.03)
    assert suggest_thresholds(np.array([0.0, *[1.0] * 9]), 3) == (0,)
    assert suggest_thresholds(np.array([0.0, 1, 100]), 2, equal_frequency=False) == (50,)


def test_a_matrix_follows_its_classes():
    matrix = CostMatrix(("a", "b", "c"), ((0, 1, 2), (3, 0, 4), (5, 7, 0)))
    swapped = remap_cost_matrix(matrix, TABLE, apply_steps(RenameValues("sold", {"a": "b", "b": "a"})))
    assert swapped == replace(matrix, classes=("b", "a", "c"))
    merged = remap_cost_matrix(matrix, TABLE, apply_steps(RenameValues("sold", {"a": "b"})))
    assert merged == CostMatrix(("b", "c"), ((0, 3), (6, 0)))
    assert remap_cost_matrix(matrix, TABLE, Recipe().with_target("size").apply(TABLE)) is matrix
