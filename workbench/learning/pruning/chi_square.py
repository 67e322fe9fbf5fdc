"""Pre-pruning by significance: a chi-square test for classes, and an F test for a numeric target."""

import numpy as np

from workbench.base.arrays import FloatArray
from workbench.base.options import Option
from workbench.learning.builder.grow import grow_tree
from workbench.learning.pruning.losses import compute_squared_errors
from workbench.learning.pruning.pruning_path import prune_at_alpha
from workbench.learning.strategy import PruningStrategy
from workbench.learning.task import FitResult, Task
from workbench.model.transforms import collapse_nodes
from workbench.model.tree import Tree
from workbench.objective.cost_matrix import is_zero_one_loss
from workbench.objective.regression import RegressionObjective


def compute_p_values(tree: Tree) -> FloatArray:
    """Return each split's p-value for independence of branch and class.

    Pearson's statistic is inflated when a class is rare, and the likelihood ratio when branches are small, so
    the smaller is used.
    """
    from scipy.special import chdtrc

    nodes, parents = tree.nodes, tree.nodes.parent[1:]
    children, labels = np.nonzero(tree.counts[1:])
    parent_indices, observed = parents[children], tree.counts[children + 1, labels]
    ratios = (observed / tree.total_weights[children + 1]) / (
        tree.counts[parent_indices, labels] / tree.total_weights[parent_indices]
    )
    pearson = np.bincount(parent_indices, observed * (ratios - 1), len(nodes))
    likelihood = 2 * np.bincount(parent_indices, observed * np.log(ratios), len(nodes))
    degrees_of_freedom = (nodes.n_children - 1) * (np.count_nonzero(tree.counts, axis=1) - 1)
    split_nodes = np.flatnonzero((nodes.n_children > 0) & (degrees_of_freedom > 0))
    p_values = np.ones(len(nodes))
    p_values[split_nodes] = chdtrc(
        degrees_of_freedom[split_nodes], np.maximum(np.minimum(pearson, likelihood)[split_nodes], 0)
    )
    return p_values


def compute_f_test_p_values(tree: Tree) -> FloatArray:
    """Return each split's p-value for equal branch means, by a one-way analysis of variance."""
    from scipy.special import betainc

    nodes, squared_errors = tree.nodes, compute_squared_errors(tree)
    within_errors = np.bincount(nodes.parent[1:], squared_errors[1:], len(nodes))
    within_freedom, p_values = tree.total_weights - nodes.n_children, np.ones(len(nodes))
    is_testable = (nodes.n_children > 0) & (within_freedom > 0) & (squared_errors > 0)
    # The F distribution's survival function, in a form that allows an error of 0 within the branches.
    p_values[is_testable] = betainc(
        within_freedom[is_testable] / 2,
        (nodes.n_children[is_testable] - 1) / 2,
        np.minimum(within_errors[is_testable] / squared_errors[is_testable], 1),
    )
    return p_values


def prune_tree(tree: Tree, choice_bits: FloatArray, significance: float) -> Tree:
    """Collapse insignificant splits top-down, which equals early stopping. `choice_bits` gives a Bonferroni
    correction.
    """
    is_regression = isinstance(tree.objective, RegressionObjective)
    p_values = compute_f_test_p_values(tree) if is_regression else compute_p_values(tree)
    pruned, _ = collapse_nodes(tree, p_values > significance * np.exp2(-choice_bits))
    # With unequal costs, a significant split is useful only if it changes a decision.
    return pruned if is_regression or is_zero_one_loss(tree.loss) else prune_at_alpha(pruned, 0)


def _fit_model(task: Task) -> FitResult:
    growth = grow_tree(task)
    return FitResult(
        prune_tree(growth.tree, growth.choice_bits, task.settings["significance"]), growth.tree, task.rows
    )


STRATEGY = PruningStrategy(
    key="chi-square",
    label="Chi-square stopping",
    help="Stop where the best split could be chance, allowing for how many were tried. "
    "Numbers get an F test.",
    position=20,
    options=(
        Option(
            "significance", "Significance level",
            "The accepted risk of splitting on pure noise. Lower values stop sooner.",
            float, 0.05, minimum=1e-12, maximum=1,
        ),
    ),
    learn=_fit_model,
)  # fmt: skip
