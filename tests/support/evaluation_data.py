"""Seeded DataFrames and cost matrices for evaluation tests."""

import numpy as np
import pandas as pd

from tests.support.frames import make_table
from workbench.learning.fit import make_task
from workbench.learning.settings import Settings
from workbench.objective.cost_matrix import CostMatrix
from workbench.table.dataset import make_dataset
from workbench.table.recipe.recipe import Recipe

# In another order than the table's classes, so that matching by position would show.
THREE_CLASS_COSTS = CostMatrix(("c", "a", "b"), ((0.5, 7, 2), (3, -1, 4), (11, 1, 0)))
TWO_CLASS_COSTS = CostMatrix(("no", "yes"), ((0, 1), (4, 0)))


def make_signal_frame(n_rows=300, seed=0, noise=0.1):
    """ "main" decides, "second" refines one side of it, and "junk" is noise."""
    random = np.random.default_rng(seed)
    main, irrelevant = random.random((2, n_rows))
    second = random.choice(["p", "q", "r"], n_rows)
    truth = ((main > 0.5) & (second != "p")) ^ (random.random(n_rows) < noise)
    return pd.DataFrame(
        {"main": main, "second": second, "junk": irrelevant, "y": np.where(truth, "yes", "no")}
    )


def make_three_class_frame(n_rows=103):
    """ "c" has three rows, fewer than there are folds."""
    frame = make_signal_frame(n_rows).replace({"y": {"yes": "a", "no": "b"}})
    frame.loc[:2, "y"] = "c"
    return frame


def make_task_from_frame(frame, preset="c45", matrix=None, roles=None, column_costs=None, **options):
    recipe = Recipe()
    for name, role in (roles or {}).items():
        recipe = recipe.with_role(name, role)
    dataset = make_dataset(recipe.apply(make_table(frame, "y")))
    return make_task(dataset, Settings(preset, options), matrix, column_costs)
