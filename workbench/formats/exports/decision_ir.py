"""A language-neutral representation of a model's decisions.

Most rows are decided by `iter_cases`: nested lists in which the first true predicate wins. A row that a tree
routes fractionally to several branches is decided by a weighted sum over `terms` instead.
"""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from workbench.base.arrays import FloatArray
from workbench.formats.exports.predicates import (
    MAX_FINITE,
    NEVER,
    Predicate,
    SimplePredicate,
    join_with_and,
    join_with_or,
)
from workbench.model.default_branches import get_explicit_split
from workbench.model.formatting import merge_conditions
from workbench.model.rules import Model, RuleList
from workbench.model.split import ALL_BRANCHES, STOP, Condition, Split
from workbench.model.tree import Tree
from workbench.table.column import UNSEEN

ConditionPath = tuple[Condition, ...]


class DecisionCase(NamedTuple):
    """One entry of a case list. The last entry of each list has no predicate.

    An entry opens a nested list, or ends at the node or rule `node_index`, or is routed fractionally.
    """

    level: int
    predicate: Predicate | None
    node_index: int
    opens_list: bool = False
    is_fractional: bool = False


class WeightFactor(NamedTuple):
    """A factor that is `if_missing` where `variable` is missing, 1 where `predicate` is true, and otherwise
    0.
    """

    variable: str
    predicate: Predicate
    if_missing: float


class FractionTerm(NamedTuple):
    """The product of `factors` is the fraction of a row that terminates at the node `node_index`."""

    factors: tuple[WeightFactor, ...]
    node_index: int


@dataclass(frozen=True)
class DecisionIR:
    """A model with a variable name for each column that it uses.

    A nominal variable holds a value of `category_names`, which is by column and code. Codes can share one.
    """

    model: Model
    variables: Mapping[int, str]
    category_names: Mapping[int, Mapping[int, str]]

    @property
    def has_fractional_routing(self) -> bool:
        if isinstance(self.model, RuleList):
            return False
        return bool((self.model.nodes.missing[self.model.nodes.n_children > 0] == ALL_BRANCHES).any())

    @cached_property
    def _value_names(self) -> dict[int, dict[int, str]]:
        """By column, one code for each value of its variable. UNSEEN stands for every untested code."""
        value_names = {}
        for column, category_names in self.category_names.items():
            codes_by_name = {name: code for code, name in category_names.items()}
            names = {code: name for name, code in codes_by_name.items()}
            value_names[column] = names | {UNSEEN: get_unseen_name(names.values())}
        return value_names

    @property
    def expected_losses(self) -> FloatArray:
        """A classifier's expected loss by node and decision."""
        return self.model.outputs @ self.model.output_losses

    def iter_cases(self, max_levels: int) -> Iterator[DecisionCase]:
        """Yield the cases in order.

        If the tree is deeper than `max_levels`, each list covers several levels.
        """
        if isinstance(self.model, RuleList):
            for rule_index, rule in enumerate(self.model.rules):
                yield DecisionCase(0, self._build_path_predicate(rule) if rule else None, rule_index)
                if not rule:
                    return
            return
        stride = max(1, math.ceil((len(self.model.nodes.levels) - 1) / max_levels))
        iterators = [self._iter_case_list(self.model, 0, 0, stride)]
        while iterators:
            if (case := next(iterators[-1], None)) is None:
                iterators.pop()
                continue
            yield case
            if case.opens_list:
                iterators.append(self._iter_case_list(self.model, case.node_index, case.level + 1, stride))

    @cached_property
    def terms(self) -> list[FractionTerm]:
        """A term for each node at which a row can terminate, in depth-first order. They sum to 1."""
        tree, terms = self.model, []
        assert isinstance(tree, Tree)
        stack: list[tuple[int, ConditionPath, dict[int, float], bool]] = [(0, (), {}, False)]
        while stack:
            node, path, fractions, is_stopped = stack.pop()
            if is_stopped or not tree.nodes.n_children[node]:
                terms.append(FractionTerm(self._build_factors(path, fractions), node))
                continue
            split = get_explicit_split(tree, node)
            routes = [
                (child, split.get_condition(branch))
                for branch, child in enumerate(tree.nodes.get_children(node))
            ]
            if _can_stop(split):
                routes.append((node, self._get_stop_condition(split)))
            for target, condition in reversed(routes):
                is_shared = split.missing == ALL_BRANCHES and target != node
                fraction = float(tree.nodes.branch_fraction[target] if is_shared else condition.missing)
                target_fractions = fractions | {split.column: fractions.get(split.column, 1.0) * fraction}
                stack.append((target, merge_conditions((*path, condition)), target_fractions, target == node))
        return terms

    def _get_stop_condition(self, split: Split) -> Condition:
        """Return the condition of the values that take no branch of `split`."""
        if not split.groups:
            return Condition(split.column, outside=True, missing=True)
        codes = set(self._value_names[split.column]).difference(*split.groups)
        return Condition(split.column, tuple(sorted(codes)), missing=split.missing == STOP)

    def _iter_case_list(self, tree: Tree, root: int, level: int, stride: int) -> Iterator[DecisionCase]:
        stack: list[tuple[int, ConditionPath] | DecisionCase] = [(root, ())]
        while stack:
            if isinstance(entry := stack.pop(), DecisionCase):
                yield entry
                continue
            node, path = entry
            is_leaf = not tree.nodes.n_children[node]
            if is_leaf or tree.nodes.depth[node] - tree.nodes.depth[root] == stride:
                if node != root:
                    yield DecisionCase(level, self._build_path_predicate(path), node, opens_list=not is_leaf)
                continue
            split = get_explicit_split(tree, node)
            if node != root and _can_stop(split):
                stack.append(DecisionCase(level, self._build_path_predicate(path), node))
            if split.missing == ALL_BRANCHES:
                missing = SimplePredicate(self.variables[split.column], "missing")
                stack.append(
                    DecisionCase(
                        level,
                        join_with_and([self._build_path_predicate(path), missing]),
                        node,
                        is_fractional=True,
                    )
                )
            for branch, child in reversed(list(enumerate(tree.nodes.get_children(node)))):
                if self._is_reachable(condition := split.get_condition(branch)):
                    stack.append((child, merge_conditions((*path, condition))))
        yield DecisionCase(level, None, root)

    def _is_reachable(self, condition: Condition) -> bool:
        """Return False for a branch whose categories all share their value with those of another branch."""
        names = self._value_names[condition.column]
        return not condition.codes or condition.missing or any(code in names for code in condition.codes)

    def _build_factors(self, path: ConditionPath, fractions: dict[int, float]) -> tuple[WeightFactor, ...]:
        known: dict[int, list[Condition]] = {column: [] for column in fractions}
        for condition in path:
            known[condition.column].append(replace(condition, missing=False))
        return tuple(
            WeightFactor(
                self.variables[column], self._build_path_predicate(tuple(known[column])), fractions[column]
            )
            for column in fractions
        )

    def _build_path_predicate(self, path: ConditionPath) -> Predicate:
        return join_with_and(map(self._build_condition_predicate, path))

    def _build_condition_predicate(self, condition: Condition) -> Predicate:
        variable = self.variables[condition.column]
        if condition.codes is not None:
            names = self._value_names[condition.column]
            values = tuple(names[code] for code in condition.codes if code in names)
            known = SimplePredicate(variable, "in", values) if values else NEVER
        else:
            known = _build_range_predicate(variable, condition)
        return join_with_or([known, SimplePredicate(variable, "missing")]) if condition.missing else known


def collect_used_codes(model: Model) -> dict[int, set[int]]:
    """Return the category codes that `model` names, for each column that it uses.

    Other codes act as unseen.
    """
    used_codes: dict[int, set[int]] = {}
    if isinstance(model, RuleList):
        for condition in (condition for rule in model.rules for condition in rule):
            used_codes.setdefault(condition.column, set()).update(condition.codes or ())
    else:
        columns = np.repeat(model.nodes.column, model.nodes.n_values)
        for column in np.unique(model.nodes.column[model.nodes.n_children > 0]).tolist():
            used_codes[column] = set(model.nodes.value_codes[columns == column].tolist())
    return dict(sorted(used_codes.items()))


def get_unseen_name(tested_names: Collection[str]) -> str:
    """Return the name that exported code gives to every value outside tested_names."""
    name = "other"
    while name in tested_names:
        name += " value"
    return name


def collect_thresholds(model: Model, column: int) -> FloatArray:
    """Return the thresholds with which `model` compares `column`, in ascending order."""
    if isinstance(model, RuleList):
        conditions = (condition for rule in model.rules for condition in rule if condition.column == column)
        bounds = np.array([(condition.above, condition.up_to) for condition in conditions], float)
    else:
        bounds = np.array([model.nodes.threshold, model.nodes.upper])[:, model.nodes.column == column]
    return np.unique(bounds[np.isfinite(bounds)])


def _can_stop(split: Split) -> bool:
    stops_unseen = bool(split.groups) and not any(UNSEEN in group for group in split.groups)
    return stops_unseen or split.missing == STOP


def _build_range_predicate(variable: str, condition: Condition) -> Predicate:
    low, high = condition.above, condition.up_to
    if low == math.inf:
        return SimplePredicate(variable, "known") if condition.outside else NEVER
    predicates: list[Predicate] = []
    if low is not None:
        predicates.append(
            SimplePredicate(variable, "<=" if condition.outside else ">", (max(low, -MAX_FINITE),))
        )
    if high is not None and high < math.inf:
        predicates.append(
            SimplePredicate(variable, ">" if condition.outside else "<=", (max(high, -MAX_FINITE),))
        )
    if condition.outside:
        return join_with_or(predicates)
    return join_with_and(predicates) if predicates else SimplePredicate(variable, "known")
