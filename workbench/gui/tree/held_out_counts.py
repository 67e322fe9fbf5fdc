"""Per-node class counts or target distributions of held-out rows."""

import numpy as np

from workbench.experiment.experiment import Run
from workbench.experiment.pipeline import get_unseen_rows
from workbench.figures.tree.display_tree import HeldOutCounts
from workbench.model.distributions import describe_distributions
from workbench.model.sample_sizes import count_node_rows
from workbench.model.transforms import sum_node_statistics, with_statistics
from workbench.model.tree import Tree
from workbench.table.dataset import Dataset
from workbench.table.source import Source


def count_test_rows(run: Run, source: Source, dataset: Dataset, tree: Tree) -> HeldOutCounts:
    """Count the test rows per node and class, for `tree` and then the unpruned tree. Classes unknown to
    `tree` are omitted.
    """
    test_dataset, rows = get_unseen_rows(run.config, source, dataset)
    n_classes = len(tree.schema.classes)
    rows = rows[test_dataset.labels[rows] < n_classes]
    trees = (tree, run.fit_result.unpruned_tree)
    statistics = [sum_node_statistics(counted_tree, test_dataset, rows) for counted_tree in trees]
    row_counts = outputs = None
    if test_dataset.has_sampling_weights:
        row_counts = np.concatenate([count_node_rows(model, test_dataset, rows) for model in trees])
    if tree.schema.is_regression:
        weights, recounted_trees = test_dataset.weights[rows], map(with_statistics, trees, statistics)
        outputs = np.vstack(
            [describe_distributions(model, test_dataset, rows, weights).outputs for model in recounted_trees]
        )
    return HeldOutCounts(np.vstack(statistics)[:, :n_classes], row_counts, outputs)
