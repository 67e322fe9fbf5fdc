"""The goal of learning and the positive class: their options, and the defaults that a dataset implies."""

import numpy as np

from workbench.base.arrays import Array
from workbench.base.errors import WorkbenchError
from workbench.base.options import Option, OptionChoice
from workbench.table.dataset import Dataset

AUTOMATIC, DECIDE, RANK = "auto", "decide", "rank"

GOAL_OPTION = Option(
    "goal", "Goal", "What Auto optimises: the loss of its decisions, or its probabilities.", str, AUTOMATIC,
    (
        OptionChoice(AUTOMATIC, "Automatic", "Rank two uneven classes if there are no costs; else decide."),
        OptionChoice(DECIDE, "Decide", "Make the fewest or the least costly mistakes."),
        OptionChoice(RANK, "Rank", "Find the segments with high and low rates of the positive class."),
    ),
    needs_classes=True,
)  # fmt: skip
POSITIVE_CLASS_OPTION = Option(
    "positive_class",
    "Positive class",
    "The class that is ranked. By default, the rarest.",
    str,
    "",
    needs_classes=True,
)

# A smaller table has no statistical power, and is more often a textbook example than a sample.
MIN_SAMPLE_ROWS = 50
# Two classes are uneven if one outweighs the other by more than this factor.
_UNEVEN_CLASS_RATIO = 1.5


def choose_default_goal(dataset: Dataset, has_cost_matrix: bool) -> str:
    """Return RANK for an uneven two-class sample without a cost matrix, and DECIDE otherwise."""
    if has_cost_matrix or len(dataset.schema.classes) != 2 or dataset.n_rows < MIN_SAMPLE_ROWS:
        return DECIDE
    class_weights = np.bincount(dataset.labels, dataset.weights, 2)
    return RANK if class_weights.max() > _UNEVEN_CLASS_RATIO * class_weights.min() else DECIDE


def find_rarest_class(class_weights: Array) -> int:
    """Return the index of the least of `class_weights`; in a tie the last, such as "yes" or "1"."""
    return len(class_weights) - 1 - int(np.argmin(class_weights[::-1]))


def find_positive_class(dataset: Dataset, name: str) -> int:
    """Return the index of the class `name` or, if `name` is empty, of the rarest class."""
    classes = dataset.schema.classes
    if not name:
        return find_rarest_class(np.bincount(dataset.labels, dataset.weights))
    if name not in classes:
        listed_classes = ", ".join(f'"{class_name}"' for class_name in classes[:10]) + ", …" * (
            len(classes) > 10
        )
        raise WorkbenchError(f'The option positive_class must be one of {listed_classes}, not "{name}".')
    return classes.index(name)
