"""Factories for datasets, tasks and unpruned trees."""

import numpy as np
import pandas as pd

from tests.support.frames import make_table
from workbench.learning.builder.grow import grow_tree
from workbench.learning.fit import make_task
from workbench.learning.settings import Settings
from workbench.table.dataset import make_dataset


def make_dataset_from_columns(columns):
    """Return a Dataset of `columns` with target "y"."""
    return make_dataset(make_table(pd.DataFrame(columns), "y"))


def make_prepared_task(dataset, matrix=None, column_costs=None, **options):
    task = make_task(dataset, Settings("id3", options), matrix, column_costs)
    return task.settings.get_strategy("missing").prepare(task)


def build_unpruned_tree(dataset, **options):
    return grow_tree(make_prepared_task(dataset, **options)).tree


def make_mixed_frame(seed, n_rows, n_classes=2, missing_rate=0.15):
    rng = np.random.default_rng(seed)
    smooth, steps, colour = (
        rng.normal(size=n_rows),
        rng.integers(5, size=n_rows),
        rng.integers(4, size=n_rows),
    )
    signal = smooth + steps / 3 + (colour % 2) + rng.normal(size=n_rows)
    frame = pd.DataFrame(
        {
            "smooth": smooth,
            "steps": steps.astype(float),
            "colour": np.array(list("abcd"))[colour],
            "tied": rng.integers(n_rows * 2, size=n_rows) // 3 * 1.0,
            "shape": rng.choice(list("xyz"), n_rows),
        }
    )
    frame = frame.mask(rng.random(frame.shape) < missing_rate)
    return frame.assign(y=pd.qcut(signal, n_classes, labels=False))


def is_same_tree(first, second):
    arrays = ("column", "n_children", "threshold", "upper", "missing", "value_codes", "value_branches")
    return all(
        np.array_equal(getattr(first.nodes, name), getattr(second.nodes, name), equal_nan=True)
        for name in arrays
    ) and np.allclose(first.counts, second.counts)
