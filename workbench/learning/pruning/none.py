"""No pruning."""

from workbench.learning.builder.grow import grow_tree
from workbench.learning.strategy import PruningStrategy
from workbench.learning.task import FitResult, Task


def _fit_model(task: Task) -> FitResult:
    tree = grow_tree(task).tree
    return FitResult(tree, tree, task.rows)


STRATEGY = PruningStrategy(
    key="none",
    label="No pruning",
    help="Keep the whole tree. It fits the training rows best, noise included.",
    position=10,
    learn=_fit_model,
)
