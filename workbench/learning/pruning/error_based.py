"""C4.5's pruning, by pessimistic estimates from the training rows."""

from workbench.base.options import Option
from workbench.learning.builder.grow import grow_tree
from workbench.learning.pruning.error_bound import make_error_bound_params
from workbench.learning.pruning.losses import compute_loss_reductions
from workbench.learning.pruning.refit import refit_node_counts
from workbench.learning.pruning.subtree_raising import prune_bottom_up
from workbench.learning.strategy import PruningStrategy
from workbench.learning.task import FitResult, Task
from workbench.model.transforms import collapse_nodes, sum_subtrees
from workbench.model.tree import Tree

# A subtree that removes fewer training errors than this is collapsed before estimation.
_MIN_ERROR_REDUCTION = 0.001


def prune_tree(tree: Tree, task: Task) -> Tree:
    bound_params = make_error_bound_params(task.settings["confidence"], task.loss, task.class_counts)
    loss_reductions = sum_subtrees(tree.nodes, compute_loss_reductions(tree, tree.counts))
    collapsed_tree, _ = collapse_nodes(
        tree, loss_reductions <= _MIN_ERROR_REDUCTION * bound_params.mean_error_cost
    )
    return refit_node_counts(
        prune_bottom_up(collapsed_tree, task, bound_params, task.settings["subtree_raising"]), task
    )


def _fit_model(task: Task) -> FitResult:
    unpruned_tree = grow_tree(task).tree
    return FitResult(prune_tree(unpruned_tree, task), unpruned_tree, task.rows)


STRATEGY = PruningStrategy(
    key="error-based",
    label="Error-based",
    help="C4.5's way: remove a branch unless it helps even on a pessimistic view of its training errors.",
    position=60,
    needs_classes=True,
    options=(
        Option(
            "confidence", "Confidence factor", "Lower values are more pessimistic, and prune more.",
            float, 0.25, minimum=1e-6, maximum=0.5,
        ),
        Option(
            "subtree_raising", "Subtree raising", "Try replacing a split by its largest branch.", bool, True
        ),
    ),
    learn=_fit_model,
)  # fmt: skip
