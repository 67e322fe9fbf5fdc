"""One graph of primitive operations for each derived column that a model splits on.

The graph covers the column's formula, the formulas that it reads, and the recipe steps after each of them.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from workbench.base.arrays import FloatArray
from workbench.base.errors import WorkbenchError
from workbench.formats.exports.case_folding import CaseFolding, build_case_folding
from workbench.formats.exports.formula_translation import DerivedVariable
from workbench.formats.exports.input_transforms import TransformProbe
from workbench.formats.exports.predicates import SimplePredicate
from workbench.table.column import MISSING, Column, ColumnSchema, ColumnType, Table
from workbench.table.formula.compiler import COLUMN_VALUE_TYPES, compile_formula, create_column_node
from workbench.table.formula.evaluation import CONDITION_VALUES
from workbench.table.formula.functions import FUNCTIONS
from workbench.table.formula.graph import (
    Node,
    Operation,
    ValueType,
    create_constant,
    create_if,
    create_node,
    iter_nodes,
    replace_texts,
)
from workbench.table.recipe.lineage import Lineage
from workbench.table.recipe.steps import Discretize, list_step_categories
from workbench.table.source import ImportOptions
from workbench.table.text_folding import fold_text

# A derived column's lineage, its schema with only the categories that the model names, and its thresholds.
DerivedFeature = tuple[Lineage, ColumnSchema, FloatArray]
_COLUMN_TYPES = {value_type: column_type for column_type, value_type in COLUMN_VALUE_TYPES.items()}
# A copy without rows has no values to take letters from. These are the Latin, Greek and Cyrillic ones.
_COMMON_LETTERS = "".join(map(chr, (*range(0xE0, 0x180), *range(0x3AC, 0x3CF), *range(0x430, 0x460))))


class FormulaGraphBuilder:
    """`add_input` adds the input transform of a source column, and returns its variable."""

    def __init__(self, source_table: Table, add_input: Callable[[Lineage, ColumnSchema], str]) -> None:
        self._source_table, self._add_input = source_table, add_input
        self._named_texts: list[str] = []
        self._inputs: dict[Lineage, tuple[Node, ColumnSchema]] = {}
        # Numbers that are read as categories. Only those in `_named_texts` get their text in an export.
        self._partial_texts: dict[Node, str] = {}

    def build_variables(self, features: Mapping[str, DerivedFeature]) -> tuple[DerivedVariable, ...]:
        """Return a DerivedVariable for each of `features`, which are given by variable."""
        for lineage, schema, _ in features.values():
            self._named_texts += [*schema.categories, *lineage.list_named_texts()]
        return tuple(self._build_variable(variable, *feature) for variable, feature in features.items())

    def _build_variable(
        self, variable: str, lineage: Lineage, schema: ColumnSchema, thresholds: FloatArray
    ) -> DerivedVariable:
        dependencies = lineage.list_dependencies()
        for dependency in dependencies[:-1]:
            if dependency not in self._inputs:
                self._inputs[dependency] = self._build_input(dependency, schema.name)
        result = self._compile_derivation(lineage)
        _trace_types(lineage, _get_result_schema(lineage, result), schema.name)
        root = _apply_steps(result, lineage, schema, thresholds)
        self._check_partial_texts(root, schema.name)
        definitions = tuple(
            step.format_definition() for dependency in dependencies if (step := dependency.derivation)
        )
        return DerivedVariable(
            variable, root, schema.categories, definitions, self._build_folding(root, lineage)
        )

    def _compile_derivation(self, lineage: Lineage) -> Node:
        assert lineage.derivation
        inputs = {name: self._inputs[dependency] for name, dependency in lineage.inputs.items()}
        schemas = (replace(schema, name=name) for name, (_, schema) in inputs.items())
        nodes = {name: node for name, (node, _) in inputs.items()}
        root = compile_formula(lineage.derivation.parsed_formula, schemas, column_nodes=nodes)
        if root.value_type is not ValueType.CONDITION:
            return root
        false, true = (create_constant(text, ValueType.TEXT) for text in CONDITION_VALUES)
        return create_if(root, true, false)

    def _build_input(self, lineage: Lineage, feature_name: str) -> tuple[Node, ColumnSchema]:
        """Return the node and the schema of a column that a formula reads."""
        result = self._compile_derivation(lineage) if lineage.derivation else None
        schema = (
            _get_result_schema(lineage, result)
            if result
            else self._source_table.get_column(lineage.original_name).schema
        )
        schema, column_types, is_partial = _trace_types(lineage, schema, feature_name)
        if {ColumnType.NUMERIC, ColumnType.DATE} <= column_types:
            raise _create_error(feature_name, f'"{schema.name}" is converted between numbers and dates')
        if is_partial:
            schema = replace(schema, categories=tuple(dict.fromkeys(self._named_texts)))
        elif column_types == {ColumnType.NOMINAL}:
            keys = set(map(fold_text, self._named_texts))
            schema = replace(
                schema, categories=tuple(text for text in schema.categories if fold_text(text) in keys)
            )
        if result:
            node = _apply_steps(result, lineage, schema, np.empty(0))
        else:
            node = create_column_node(self._add_input(lineage, schema), schema.column_type)
        if is_partial:
            self._partial_texts[node] = schema.name
        return node, schema

    def _check_partial_texts(self, root: Node, feature_name: str) -> None:
        for node in iter_nodes(root):
            if node.operation in (Operation.IN, Operation.FOLD, Operation.IS_MISSING):
                continue
            for operand in node.operands:
                self._require_complete_text(operand, feature_name)
        self._require_complete_text(root, feature_name)

    def _require_complete_text(self, node: Node, feature_name: str) -> None:
        if name := self._partial_texts.get(node.operands[0] if node.operation is Operation.FOLD else node):
            raise _create_error(
                feature_name, f'it needs the text of "{name}", which is converted to categories'
            )

    def _build_folding(self, root: Node, lineage: Lineage) -> CaseFolding:
        texts: list[str] = []
        for node in iter_nodes(root):
            if isinstance(node.value, tuple) and node.operands[0].operation is Operation.FOLD:
                texts += node.value
            elif node.operation is Operation.EQUAL and node.operands[0].value_type is ValueType.TEXT:
                schemas = (self._source_table.get_column(name).schema for name in lineage.list_source_names())
                texts += [
                    " ",
                    *self._named_texts,
                    *(text for schema in schemas for text in schema.categories),
                ]
                if self._source_table.n_rows == 0:
                    texts.append(_COMMON_LETTERS)
        return build_case_folding(map(fold_text, texts))


def _create_error(feature_name: str, reason: str) -> WorkbenchError:
    return WorkbenchError(
        f'The formula column "{feature_name}" cannot be exported as SQL, Python or PMML, because {reason}.'
    )


def _get_result_schema(lineage: Lineage, result: Node) -> ColumnSchema:
    return ColumnSchema(lineage.original_name, _COLUMN_TYPES[result.value_type])


def _trace_types(
    lineage: Lineage, schema: ColumnSchema, feature_name: str
) -> tuple[ColumnSchema, set[ColumnType], bool]:
    """Apply the steps of `lineage` to `schema`.

    Return the final schema, every type on the way, and whether the final categories are numbers or dates.
    """
    column, column_types, is_partial = Column(schema, np.empty(0)), {schema.column_type}, False
    for step in lineage.steps:
        was_nominal, column = column.schema.is_nominal, step.apply(column)
        column_types.add(
            ColumnType.NUMERIC if was_nominal and isinstance(step, Discretize) else column.schema.column_type
        )
        if isinstance(step, Discretize) or was_nominal != column.schema.is_nominal:
            is_partial = column.schema.is_nominal and not isinstance(step, Discretize)
    if lineage.derivation and schema.is_nominal and len(column_types) > 1:
        raise _create_error(feature_name, f'the text of "{schema.name}" is converted to numbers or dates')
    return column.schema, column_types, is_partial


def _apply_steps(result: Node, lineage: Lineage, schema: ColumnSchema, thresholds: FloatArray) -> Node:
    """Return the node for the formula's `result` after the steps of `lineage`, which end in `schema`."""
    if result.value_type is ValueType.TEXT:
        return _apply_text_steps(result, lineage)
    codes = set(range(len(schema.categories)))
    probe = TransformProbe(_get_result_schema(lineage, result), lineage.steps, schema, codes, ImportOptions())
    transform, value_type = probe.build_transform("", thresholds), COLUMN_VALUE_TYPES[schema.column_type]
    node = replace(result, value_type=value_type)
    if schema.is_nominal:
        node = create_if(
            create_node(Operation.EQUAL, result, result), create_constant(transform.default, value_type)
        )
    for predicate, value in reversed(transform.number_cases):
        assert isinstance(predicate, SimplePredicate)
        if predicate.relation == "missing":
            continue
        constants = [create_constant(number) for number in predicate.values] or [result]
        operator = "IN" if predicate.relation == "in" else "<="
        condition = FUNCTIONS[operator].build(result, *constants)
        node = create_if(condition, create_constant(value, value_type), node)
    return node


def _apply_text_steps(result: Node, lineage: Lineage) -> Node:
    texts = tuple(dict.fromkeys(text for step in lineage.steps for text in list_step_categories(step)))
    column = Column(ColumnSchema("", ColumnType.NOMINAL, texts), np.arange(len(texts)))
    for step in lineage.steps:
        column = step.apply(column)
    old_texts: defaultdict[str | None, list[str]] = defaultdict(list)
    for text, code in zip(texts, column.values.tolist(), strict=True):
        if (new_text := None if code == MISSING else column.schema.categories[code]) != text:
            old_texts[new_text].append(text)
    node = result
    for new_text, group in old_texts.items():
        node = replace_texts(result, tuple(group), new_text, node)
    return node
