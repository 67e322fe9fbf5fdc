"""Brute-force reference for split search.

A sample is (values, label or numeric target, weight); None is a missing value.
"""

import itertools
import math
from collections import Counter

TOLERANCE = 1e-6


def sum_weights(samples):
    return sum(weight for _, _, weight in samples)


def compute_class_counts(samples, class_weights=None):
    counts = Counter()
    for _, label, weight in samples:
        counts[label] += weight * (1 if class_weights is None else class_weights[label])
    return counts


def compute_impurity(criterion, counts):
    fractions = [count / counts.total() for count in counts.values()]
    if criterion == "gini":
        return 1 - sum(fraction**2 for fraction in fractions)
    if criterion == "accuracy":
        return 1 - max(fractions)
    return -sum(fraction * math.log2(fraction) for fraction in fractions)


def compute_mean(samples):
    return sum(weight * target for _, target, weight in samples) / sum_weights(samples)


def compute_squared_error(samples):
    mean = compute_mean(samples)
    return sum(weight * (target - mean) ** 2 for _, target, weight in samples)


def compute_gain(criterion, branches, node_samples, class_weights):
    if criterion == "squared-error":
        whole = compute_squared_error([sample for branch in branches for sample in branch])
        return (whole - sum(map(compute_squared_error, branches))) / compute_squared_error(node_samples)
    tables = [compute_class_counts(branch, class_weights) for branch in branches]
    whole = sum(tables, Counter())
    if criterion == "chi-square":
        values = [(t[c], t.total() * whole[c] / whole.total()) for t in tables for c in whole]
        drop = sum((seen - expected) ** 2 / expected for seen, expected in values)
    else:
        drop = whole.total() * compute_impurity(criterion, whole)
        drop -= sum(table.total() * compute_impurity(criterion, table) for table in tables)
    return drop / compute_class_counts(node_samples, class_weights).total()


def find_max_weight_key(weights, default=None):
    """Return the key of maximum weight: `default` if it ties, otherwise the first."""
    tied = [key for key in sorted(weights) if weights[key] >= max(weights.values()) - TOLERANCE]
    return default if default in tied or not tied else tied[0]


def find_missing_branch(samples, get_index, column, label, missing):
    """Return the most frequent value or branch among known samples, overall or for `label`."""
    overall, in_class = Counter(), Counter()
    for values, other, weight in samples:
        if values[column] is not None:
            overall[get_index(values[column])] += weight
            in_class[get_index(values[column])] += weight * (other == label)
    return (
        find_max_weight_key(in_class, find_max_weight_key(overall))
        if missing == "node-class-most-common"
        else find_max_weight_key(overall)
    )


def partition_samples(samples, column, nominal, branch_of, n_branches, missing, own_branch):
    """Return the samples of each branch, excluding fractionally routed ones."""
    branches = [[] for _ in range(n_branches)]
    for item in samples:
        if item[0][column] is not None:
            branches[branch_of(item[0][column])].append(item)
        elif missing == "own-value":
            branches[own_branch].append(item)
        elif missing != "fractional" and nominal:
            branches[branch_of(find_missing_branch(samples, int, column, item[1], missing))].append(item)
        elif missing != "fractional":
            branches[find_missing_branch(samples, branch_of, column, item[1], missing)].append(item)
    return branches


def enumerate_partitions(samples, column, nominal, settings):
    missing = settings["missing"]
    values = sorted({values[column] for values, _, _ in samples} - {None})
    own = missing == "own-value" and any(values[column] is None for values, _, _ in samples)
    if not values:
        return
    if nominal and settings["splits"] == "multiway":
        yield partition_samples(samples, column, True, values.index, len(values) + own, missing, len(values))
        return
    if nominal:
        firsts = [set(c) for size in range(len(values)) for c in itertools.combinations(values, size + 1)]
    else:
        starts = range(len(values)) if settings["intervals"] else [0]
        firsts = [set(values[start:end]) for start in starts for end in range(start + 1, len(values) + 1)]
    for first, side in itertools.product(firsts, range(1 + own)):
        yield partition_samples(
            samples, column, nominal, lambda v, first=first: int(v not in first), 2, missing, side
        )


def compute_best_gains(samples, nominal, settings, class_weights):
    """Return the maximum gain of each feature, or None where it has no valid split."""
    gains = []
    for column in range(len(nominal)):
        allowed = [
            compute_gain(settings["criterion"], branches, samples, class_weights)
            for branches in enumerate_partitions(samples, column, nominal[column], settings)
            if sum(sum_weights(branch) >= settings["min_leaf"] - TOLERANCE for branch in branches) >= 2
        ]
        gains.append(max(allowed, default=None))
    return gains
