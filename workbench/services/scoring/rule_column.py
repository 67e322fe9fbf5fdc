"""The `rule` column of a scored file: the conditions of each row's leaf, worded so that they hold for it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from workbench.base.arrays import Array, BoolArray, FeatureArrays, IntArray
from workbench.model.branch_conditions import BranchConditions
from workbench.model.formatting import (
    format_condition,
    format_condition_parts,
    get_merge_key,
    intersect_conditions,
    merge_conditions,
)
from workbench.model.rules import Model, RuleList
from workbench.model.split import Condition
from workbench.table.column import ColumnSchema, is_missing

# A split on hundreds of categories would otherwise be listed in full in every row.
_MAX_CATEGORIES, _MAX_RULE_LENGTH = 8, 1000
# Later conditions would start beyond _MAX_RULE_LENGTH: "a = b and " has 10 characters.
_MAX_CONDITIONS = _MAX_RULE_LENGTH // 10 + 1
_FRACTIONAL_NOTE = " (mixed with other branches, as a value is missing)"


class _Mismatch(IntEnum):
    """Why the usual text of a condition is false for a row that took its branch."""

    NONE = 0
    MISSING = 1
    UNLISTED_CATEGORY = 2
    OUTSIDE_DOMAIN = 3


@dataclass(frozen=True, eq=False)
class _Clause:
    """A merged condition. It is shared by all leaves below its split, and hashed by identity."""

    condition: Condition

    @cached_property
    def codes(self) -> Array:
        return np.array(self.condition.codes or (), np.int64)


class RuleColumnBuilder:
    """Merges each node's conditions once, from those of its parent, and formats each condition once."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._branch_conditions = None if isinstance(model, RuleList) else BranchConditions(model.nodes)
        self._clauses: dict[int, dict[tuple[int, int], _Clause]] = {}
        self._texts: dict[tuple[_Clause, int], str] = {}

    def build_column(
        self, features: FeatureArrays, leaf_indices: IntArray, is_fractional: BoolArray
    ) -> tuple[Array, list[str]]:
        """Return each row's index into a list of rule texts, and that list."""
        leaves, leaf_codes = np.unique(leaf_indices, return_inverse=True)
        leaf_clauses = [list(self._get_clauses(leaf).values()) for leaf in leaves.tolist()]
        mismatches = dict(self._iter_mismatches(features, leaf_clauses, leaf_codes))
        keys = leaf_codes * 2 + is_fractional
        for column_mismatches in mismatches.values():
            keys = np.unique(keys * len(_Mismatch) + column_mismatches, return_inverse=True)[1]
        _, first_rows, codes = np.unique(keys, return_index=True, return_inverse=True)
        return codes, [
            self._format_rule(leaf_clauses[leaf_codes[row]], mismatches, row)
            + _FRACTIONAL_NOTE * bool(is_fractional[row])
            for row in first_rows.tolist()
        ]

    def _get_clauses(self, index: int) -> dict[tuple[int, int], _Clause]:
        """Return the clauses of node or rule `index`, by merge key."""
        model, cache = self._model, self._clauses
        if isinstance(model, RuleList):
            if index not in cache:
                conditions = enumerate(merge_conditions(model.rules[index])[:_MAX_CONDITIONS])
                cache[index] = {
                    (condition.column, position): _Clause(condition) for position, condition in conditions
                }
            return cache[index]
        assert self._branch_conditions
        path, node = [], index
        while node and node not in cache:
            path.append(node)
            node = model.nodes.parent.item(node)
        clauses = cache.get(node, {})
        for node in reversed(path):
            condition = self._branch_conditions.get_condition(node)
            if (key := get_merge_key(condition, node)) in clauses:
                clauses = clauses | {key: _Clause(intersect_conditions(condition, clauses[key].condition))}
            elif len(clauses) < _MAX_CONDITIONS:
                clauses = clauses | {key: _Clause(condition)}
            cache[node] = clauses
        return clauses

    def _iter_mismatches(
        self, features: FeatureArrays, leaf_clauses: list[list[_Clause]], leaf_codes: Array
    ) -> Iterator[tuple[int, Array]]:
        """Yield each column in which some row has a mismatch, with every row's `_Mismatch`."""
        clauses_by_column: defaultdict[int, dict[int, _Clause]] = defaultdict(dict)
        for leaf_code, clauses in enumerate(leaf_clauses):
            for clause in clauses:
                # A column has several clauses only with excluded intervals. The strictest one counts.
                if (
                    not clause.condition.missing
                    or leaf_code not in clauses_by_column[clause.condition.column]
                ):
                    clauses_by_column[clause.condition.column][leaf_code] = clause
        for column, clause_by_leaf in clauses_by_column.items():
            indices: dict[_Clause, int] = {}
            index_by_leaf = np.full(len(leaf_clauses), -1)
            index_by_leaf[list(clause_by_leaf)] = [
                indices.setdefault(clause, len(indices)) for clause in clause_by_leaf.values()
            ]
            mismatches = _find_mismatches(
                self._model.schema.inputs[column], features[column], list(indices), index_by_leaf[leaf_codes]
            )
            if mismatches.any():
                yield column, mismatches

    def _format_rule(self, clauses: list[_Clause], mismatches: dict[int, Array], row: int) -> str:
        texts = []
        for clause in clauses:
            column = clause.condition.column
            key = clause, mismatches[column].item(row) if column in mismatches else 0
            if key not in self._texts:
                self._texts[key] = self._format_clause(clause.condition, _Mismatch(key[1]))
            texts.append(self._texts[key])
        text = " and ".join(texts) or ("otherwise" if isinstance(self._model, RuleList) else "all rows")
        return text if len(text) <= _MAX_RULE_LENGTH else text[:_MAX_RULE_LENGTH] + "…"

    def _format_clause(self, condition: Condition, mismatch: _Mismatch) -> str:
        schema = self._model.schema
        if mismatch is _Mismatch.NONE:
            return format_condition(schema, condition, _MAX_CATEGORIES)
        name, predicate = format_condition_parts(
            schema, condition, _MAX_CATEGORIES, use_domain=mismatch is not _Mismatch.OUTSIDE_DOMAIN
        )
        if mismatch is _Mismatch.OUTSIDE_DOMAIN:
            return name + predicate
        state = "is missing" if mismatch is _Mismatch.MISSING else "has another value"
        substitute = predicate.removesuffix(" (or missing)").removeprefix(" =").removeprefix(" is")
        return f"{name} {state} (treated as{substitute})"


def _find_mismatches(
    column_schema: ColumnSchema, values: Array, clauses: list[_Clause], clause_indices: Array
) -> Array:
    """Return the `_Mismatch` of each of `values` with its entry of `clauses`. An index of -1 is no clause."""
    if column_schema.is_nominal:
        # Each clause gets its own range of keys, which includes the codes MISSING and UNSEEN.
        stride = len(column_schema.categories) + 2
        listed_keys = np.concatenate([clause.codes + index * stride for index, clause in enumerate(clauses)])
        mismatches = ~np.isin(clause_indices * stride + values, listed_keys) * _Mismatch.UNLISTED_CATEGORY
    else:
        mismatches = column_schema.domain.find_outliers(values) * _Mismatch.OUTSIDE_DOMAIN
    rejects_missing = np.array([not clause.condition.missing for clause in clauses])
    mismatches = np.where(is_missing(values), rejects_missing[clause_indices] * _Mismatch.MISSING, mismatches)
    return np.where(clause_indices >= 0, mismatches, _Mismatch.NONE).astype(np.int8)
