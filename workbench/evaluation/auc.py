"""The area under the ROC curve (AUC) of a two-class model, and its sampling variance."""

import numpy as np

from workbench.base.arrays import Array, FloatArray, IntArray
from workbench.model.decision import Prediction

CHANCE_AUC = 0.5


def rank_predictions(prediction: Prediction) -> Array:
    """Return each row's dense rank by ascending probability of class 1."""
    if prediction.fractional_rows:
        return np.unique(prediction.probabilities[:, 1], return_inverse=True)[1]
    leaf_ranks = np.unique(prediction.leaf_outputs[:, 1], return_inverse=True)[1]
    return leaf_ranks.take(prediction.leaf_indices)


def compute_auc(ranks: Array, labels: IntArray, weights: FloatArray, parts: IntArray | None) -> FloatArray:
    """Return the AUC of `ranks` for class 1, with ties counted as half. It is NaN if a class is absent.

    With `parts`, return each partition's mean of DeLong's pseudo-values instead. Their weighted mean is the
    AUC of all rows and their variance estimates its variance, even if a partition has only one class.
    """
    flat_indices = ranks * 2 + labels
    counts = np.bincount(flat_indices, weights, 2 * int(ranks.max()) + 2).reshape(-1, 2)
    totals = counts.sum(axis=0)
    if not totals.all():
        return np.full(1 if parts is None else int(parts.max()) + 1, np.nan)
    fractions_below = (np.cumsum(counts, axis=0) - counts / 2) / totals
    # By rank and class: the fraction of the other class's weight that such a row is ordered correctly with.
    placements = np.column_stack([1 - fractions_below[:, 1], fractions_below[:, 0]])
    auc = min(1.0, float((placements[:, 1] * counts[:, 1]).sum() / totals[1]))
    if parts is None:
        return np.array([auc])
    pseudo_values = auc + (placements - auc) * (totals.sum() / totals)
    return np.bincount(parts, weights * pseudo_values.take(flat_indices)) / np.bincount(parts, weights)


def compute_auc_variance(auc: float, class_sizes: FloatArray) -> float:
    """Return Hanley and McNeil's variance of `auc`, in the symmetric form of Newcombe (2006)."""
    mean_size = max(1.0, float(class_sizes.mean()))
    inflation = 1 + (mean_size - 1) * ((1 - auc) / (2 - auc) + auc / (1 + auc))
    return max(0.0, auc * (1 - auc) * inflation / float(class_sizes.prod()))
