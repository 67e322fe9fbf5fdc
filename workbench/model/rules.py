"""An ordered list of rules, in which the first that matches a row decides."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from workbench.base.arrays import FeatureArrays, FloatArray, IntArray, as_read_only
from workbench.base.errors import WorkbenchError
from workbench.model.decision import Prediction, StatisticsModel
from workbench.model.rule_evaluation import ConditionTerms, Conjunctions, build_terms, find_first_matches
from workbench.model.split import Condition
from workbench.model.tree import Tree
from workbench.objective.objective import Objective
from workbench.table.dataset import DatasetSchema


@dataclass(frozen=True, eq=False)
class RuleList(StatisticsModel):
    """The last rule has no conditions. `statistics` and `outputs` have one row for each rule.

    A rule counts the training rows that it decides, so not those that an earlier rule took.
    """

    schema: DatasetSchema
    rules: tuple[tuple[Condition, ...], ...]
    statistics: FloatArray
    outputs: FloatArray
    objective: Objective
    sample_sizes: FloatArray | None = None

    def __post_init__(self) -> None:
        if not self.rules or self.rules[-1]:
            raise WorkbenchError("A rule list must end with a rule that has no conditions.")
        super().__post_init__()

    @property
    def n_leaves(self) -> int:
        return len(self.rules)

    @cached_property
    def leaf_numbers(self) -> IntArray:
        """Per rule, its number from 1."""
        return as_read_only(self.leaf_indices + 1, np.int32)

    @cached_property
    def leaf_indices(self) -> IntArray:
        return as_read_only(np.arange(len(self.rules)), np.int32)

    def predict(self, features: FeatureArrays, rows: IntArray | None = None) -> Prediction:
        rows = np.arange(len(features[0]), dtype=np.int32) if rows is None else rows
        (rule_indices,) = find_first_matches(*self._compiled, features, rows)
        return Prediction(self.decisions[rule_indices], rule_indices, self.outputs, self.objective)

    @cached_property
    def _compiled(self) -> tuple[ConditionTerms, Conjunctions]:
        condition_indices: dict[Condition, int] = {}
        entries = [
            condition_indices.setdefault(condition, len(condition_indices))
            for rule in self.rules
            for condition in rule
        ]
        lengths = np.array([len(rule) for rule in self.rules], np.int32)
        return build_terms(list(condition_indices)), Conjunctions(lengths, np.array(entries, np.int32))


Model = Tree | RuleList


def get_used_columns(model: Model) -> list[int]:
    """Return the indices of the input columns that `model` reads, ascending."""
    if isinstance(model, RuleList):
        return sorted({condition.column for rule in model.rules for condition in rule})
    return list(map(int, model.nodes.split_columns))
