"""The statistics of a model's rules, and the mapping between rules and leaves."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from workbench.base.arrays import Array
from workbench.evaluation.results import Metric
from workbench.evaluation.segments import SegmentTable
from workbench.model.formatting import (
    format_percentage,
    format_target_value,
    get_path_conditions,
    iter_leaf_conditions,
    merge_conditions,
)
from workbench.model.rules import Model, RuleList
from workbench.model.split import Condition
from workbench.model.tree import Tree
from workbench.objective.cost_matrix import CostMatrix
from workbench.objective.regression import MEDIAN, RANGE_HIGH, RANGE_LOW
from workbench.objective.row_costs import compute_expected_payoffs
from workbench.text.result_tables import ResultColumn
from workbench.text.segment_tables import build_segment_columns
from workbench.text.summaries import format_metric


@dataclass(frozen=True, eq=False)
class RuleStatistics:
    """The rules to list, with one entry per rule in `leaf_indices` and in each of `columns`.

    `leaf_indices` holds node or rule indices: by leaf number or, with `segments`, by descending rate.
    """

    model: Model
    leaf_indices: Array
    columns: Sequence[ResultColumn]
    segments: SegmentTable | None = None

    def get_conditions(self, rule: int) -> tuple[Condition, ...]:
        leaf_index = int(self.leaf_indices[rule])
        if isinstance(self.model, RuleList):
            return merge_conditions(self.model.rules[leaf_index])
        return get_path_conditions(self.model, leaf_index)


def compute_rule_statistics(model: Model, matrix: CostMatrix | None) -> RuleStatistics:
    """Return each rule's rows, coverage, accuracy and, with a `matrix`, payoff per row.

    For a numeric target, the median and the prediction range replace the accuracy.
    """
    leaf_indices = model.leaf_indices
    if isinstance(model, Tree):
        leaf_indices = leaf_indices[model.total_weights[leaf_indices] > 0]
    counts, decisions = model.counts[leaf_indices], model.decisions[leaf_indices]
    weights = counts.sum(axis=1)
    fractions = counts / np.where(weights > 0, weights, np.nan)[:, None]
    columns = [
        ResultColumn("Rows", model.row_counts[leaf_indices].tolist()),
        ResultColumn("Coverage", (weights / (weights.sum() or 1)).tolist(), format_percentage),
    ]
    if model.schema.is_regression:
        outputs, format_value = model.outputs[leaf_indices].T.tolist(), partial(format_target_value, model)
        range_help = "About 80 % of new rows in this leaf lie between Low and High."
        columns += [
            ResultColumn("Median", outputs[MEDIAN], format_value),
            ResultColumn("Low", outputs[RANGE_LOW], format_value, help=range_help),
            ResultColumn("High", outputs[RANGE_HIGH], format_value, help=range_help),
        ]
    elif model.decides_classes:
        accuracies = fractions[np.arange(len(decisions)), decisions]
        columns.append(ResultColumn("Accuracy", accuracies.tolist(), format_percentage))
    if matrix:
        totals = compute_expected_payoffs(
            model.objective, matrix, model.schema.classes, model.statistics[leaf_indices]
        )
        payoffs = totals[np.arange(len(decisions)), decisions] / np.where(weights > 0, weights, np.nan)
        scale = float(np.nanmax(np.abs(payoffs), initial=0)) / 10
        formatter = partial(format_metric, measure=Metric.COST, scale=scale)
        columns.append(ResultColumn("Benefit" if matrix.benefits else "Cost", payoffs.tolist(), formatter))
    return RuleStatistics(model, leaf_indices, columns)


def list_segments(segments: SegmentTable) -> RuleStatistics:
    return RuleStatistics(segments.model, segments.leaf_indices, build_segment_columns(segments), segments)


def find_rule_for_leaf(rules: RuleList, path: tuple[Condition, ...]) -> int:
    """Return the index of the first rule whose conditions are implied by those of `path`."""
    return next(number for number, rule in enumerate(rules.rules) if _is_implied_by(rule, path))


def find_leaf_for_rule(rules: RuleList, number: int, unpruned_tree: Tree) -> int | None:
    """Return the largest leaf that satisfies rule `number`, preferring leaves that no earlier
    rule matches.
    """
    leaves = [
        (leaf, path)
        for leaf, path in iter_leaf_conditions(unpruned_tree)
        if _is_implied_by(rules.rules[number], path)
    ]
    leaves.sort(key=lambda pair: -unpruned_tree.total_weights[pair[0]])
    first_matches = (leaf for leaf, path in leaves if find_rule_for_leaf(rules, path) == number)
    return next(first_matches, leaves[0][0] if leaves else None)


def _is_implied_by(rule: tuple[Condition, ...], path: tuple[Condition, ...]) -> bool:
    return set(merge_conditions((*path, *rule))) == set(path)
