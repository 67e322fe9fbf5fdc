"""Auto's entry point and options. decide.py, rank.py and regress.py fit the tree for each goal."""

from workbench.base.options import Option
from workbench.learning.goal import GOAL_OPTION, RANK
from workbench.learning.learners.auto.base_tree import DEFAULT_DETAIL
from workbench.learning.learners.auto.decide import fit_decision_tree
from workbench.learning.learners.auto.rank import fit_ranking_tree
from workbench.learning.learners.auto.regress import fit_regression_tree
from workbench.learning.strategy import Learner
from workbench.learning.task import FitResult, Task


def fit_auto_tree(task: Task) -> FitResult:
    if task.is_regression:
        return fit_regression_tree(task)
    return fit_ranking_tree(task) if task.goal == RANK else fit_decision_tree(task)


STRATEGY = Learner(
    key="auto",
    label="Auto",
    help="Searches for a small, accurate tree, and chooses its size from the data.",
    position=0,
    is_compared_by_default=False,
    options=(
        Option(
            "detail", "Detail", "From 1, a simpler tree, to 9, a larger one that fits the rows more closely.",
            int, DEFAULT_DETAIL, minimum=1, maximum=9,
        ),
        GOAL_OPTION,
    ),
    learn=fit_auto_tree,
)  # fmt: skip
