"""Removal of rare category values from models that are shared: in reports, exports and copies without rows.

A rare value, such as an e-mail address, can identify a row. It stays only if a prediction depends on it.
"""

import math
from collections import defaultdict
from dataclasses import replace

import numpy as np

from workbench.experiment.experiment import Run
from workbench.experiment.preparation import try_recipe
from workbench.model.nodes import build_nodes
from workbench.model.rules import Model, RuleList, get_used_columns
from workbench.model.segments import create_named_segments, find_segment_names
from workbench.model.split import Condition, Split
from workbench.model.tree import Tree
from workbench.table.column import ColumnSchema
from workbench.table.dataset import Dataset, DatasetSchema
from workbench.table.source import Source

_PLACEHOLDER = "(rare values)"


def get_min_common_count(row_count: float) -> int:
    """Return the rows that a value needs to be common: 1 % of row_count and 5, or fewer in a short table."""
    return math.ceil(max(row_count / 100, min(row_count / 10, 5), 2))


def remove_rare_values(run: Run, source: Source) -> Run:
    """Return the run with models that predict the same, and list only common or required values.

    Category codes change, so the models no longer match the source's data set. The unpruned tree is
    dropped, since it nearly reveals its rows, unless it is the drawing of a rule list.
    """
    fit_result, schema = run.fit_result, run.model.schema
    drawn_tree = fit_result.display_tree
    dataset = try_recipe(source, run.config.recipe).dataset
    required_codes = _find_required_codes(run.model, fit_result.model)
    kept_codes: list[set[int]] = [set() for _ in schema.inputs]
    for column in {
        *get_used_columns(run.model),
        *get_used_columns(fit_result.model),
        *get_used_columns(drawn_tree),
    }:
        kept_codes[column] = required_codes[column] | _find_common_codes(run, column, dataset)
    recoder = _Recoder(schema, kept_codes)
    recoded = {model: recoder.recode_model(model) for model in {run.model, fit_result.model, drawn_tree}}
    new_schema = recoder.build_schema()
    models = {old: replace(new, schema=new_schema) for old, new in recoded.items()}
    display_tree, edited_tree = models[drawn_tree], run.edited_tree and models[run.edited_tree]
    assert isinstance(display_tree, Tree) and not isinstance(edited_tree, RuleList)
    return replace(
        run,
        fit_result=replace(fit_result, model=models[fit_result.model], unpruned_tree=display_tree),
        edited_tree=edited_tree,
        named_segments=create_named_segments(
            models[run.model], find_segment_names(run.model, run.named_segments)
        ),
    )


def _find_required_codes(*models: Model) -> defaultdict[int, set[int]]:
    """Return, by column, the codes that some model routes differently from an unseen value."""
    required_codes: defaultdict[int, set[int]] = defaultdict(set)
    for model in models:
        if isinstance(model, RuleList):
            for condition in (condition for rule in model.rules for condition in rule):
                required_codes[condition.column].update(condition.codes or ())
            continue
        nodes = model.nodes
        columns = np.repeat(nodes.column, nodes.n_values)
        is_required = nodes.value_branches != np.repeat(nodes.default_branch, nodes.n_values)
        for column in np.unique(columns).tolist():
            required_codes[column].update(nodes.value_codes[is_required & (columns == column)].tolist())
    return required_codes


def _find_common_codes(run: Run, column: int, dataset: Dataset | None) -> set[int]:
    """Return the common codes of `column`. An ordered column is a declared scale, so all its codes count."""
    tree = run.fit_result.display_tree
    column_schema = tree.schema.inputs[column]
    all_codes = set(range(len(column_schema.categories)))
    if column_schema.ordered or not column_schema.is_nominal:
        return all_codes
    if dataset is None and run.profile and (histogram := run.profile.get_column(column_schema.name)):
        common_categories = set(histogram.categories)
        return {code for code in all_codes if column_schema.categories[code] in common_categories}
    if dataset is None:
        # A version 1 copy without rows has no value counts: only the mean count is known.
        row_count = float(tree.row_counts[0])
        may_be_common = len(all_codes) * get_min_common_count(row_count) <= row_count
        return all_codes if may_be_common or _PLACEHOLDER in column_schema.categories else set()
    counts = np.bincount(dataset.features[column] + 1)[1:]
    return set(np.flatnonzero(counts >= get_min_common_count(dataset.n_rows)).tolist())


class _Recoder:
    """Renumbers the kept codes of each column. In a branch, one placeholder replaces the removed codes."""

    def __init__(self, schema: DatasetSchema, kept_codes: list[set[int]]) -> None:
        self._schema = schema
        self._new_codes = [{old: new for new, old in enumerate(sorted(codes))} for codes in kept_codes]
        self._placeholder_counts = [0] * len(kept_codes)

    def recode_model(self, model: Model) -> Model:
        """Return the model with new codes. The caller replaces its schema with that of build_schema."""
        if isinstance(model, RuleList):
            return replace(model, rules=tuple(tuple(map(self._recode_condition, r)) for r in model.rules))
        nodes = model.nodes
        if not nodes.n_values.any():
            return model
        splits = [
            self._recode_split(nodes.get_split(node)) if child_count else None
            for node, child_count in enumerate(nodes.n_children.tolist())
        ]
        recoded = build_nodes(splits, nodes.branch_fraction.tolist())
        return replace(model, nodes=replace(recoded, has_default_branches=nodes.has_default_branches))

    def build_schema(self) -> DatasetSchema:
        return replace(
            self._schema, inputs=tuple(map(self._build_column_schema, range(len(self._new_codes))))
        )

    def _build_column_schema(self, column: int) -> ColumnSchema:
        column_schema = self._schema.inputs[column]
        values = dict.fromkeys(column_schema.categories[code] for code in self._new_codes[column])
        number, name = 1, _PLACEHOLDER
        for _ in range(self._placeholder_counts[column]):
            while name in values:
                number += 1
                name = f"(rare values {number})"
            values[name] = None
        return replace(column_schema, categories=tuple(values))

    def _recode_condition(self, condition: Condition) -> Condition:
        if condition.codes is None:
            return condition
        return replace(condition, codes=tuple(self._new_codes[condition.column][c] for c in condition.codes))

    def _recode_split(self, split: Split) -> Split:
        new_codes, groups, placeholder_count = self._new_codes[split.column], [], 0
        for group in split.groups:
            codes = [new_codes[code] for code in group if code in new_codes]
            if len(codes) < len(group):
                codes.append(len(new_codes) + placeholder_count)
                placeholder_count += 1
            groups.append(tuple(codes))
        counts = self._placeholder_counts
        counts[split.column] = max(counts[split.column], placeholder_count)
        return replace(split, groups=tuple(groups))
