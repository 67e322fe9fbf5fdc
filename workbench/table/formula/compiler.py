"""Checking a formula against a table's columns, and compiling it to a graph of primitive operations."""

import datetime
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches

from workbench.table.column import ColumnSchema, ColumnType
from workbench.table.formula.functions import (
    ARITHMETIC_OPERATORS,
    CONDITION,
    CONDITION_TEXTS,
    DATE,
    FUNCTIONS,
    NUMBER,
    ORDERED,
    SHARED,
    SYNONYMS,
    TEXT,
    Function,
    Parameter,
    ParameterType,
    convert_to_condition,
)
from workbench.table.formula.graph import Node, Operation, ValueType, create_constant, create_node
from workbench.table.formula.syntax import (
    Call,
    ColumnReference,
    Expression,
    Formula,
    FormulaError,
    Literal,
    quote_name,
)
from workbench.table.text_folding import fold_text

COLUMN_VALUE_TYPES = {ColumnType.NUMERIC: NUMBER, ColumnType.NOMINAL: TEXT, ColumnType.DATE: DATE}
_LITERAL_TYPES: dict[type, ValueType] = {str: TEXT, bool: CONDITION}
_MAX_DIGIT_COUNT = 15


def compile_formula(
    formula: Formula,
    schemas: Iterable[ColumnSchema],
    check_values: bool = False,
    column_nodes: Mapping[str, Node] | None = None,
) -> Node:
    """Return the root of the graph, or raise FormulaError.

    The graph depends only on the types in `schemas`. With `check_values`, a categorical column that is
    used as a condition must also have a value such as "yes"; a table that is being scored need not.
    `column_nodes` gives the nodes to use in place of COLUMN nodes, by column name.
    """
    root = _Compiler(schemas, check_values, column_nodes or {}).compile_expression(formula.root)
    if root.value_type is TEXT or root.value_type is CONDITION or root.operation is Operation.FINITE:
        return root
    return create_node(Operation.FINITE, root, value_type=root.value_type)


def create_column_node(name: str, column_type: ColumnType) -> Node:
    """Return the node that reads the column `name`. An infinite cell counts as missing."""
    node = Node(Operation.COLUMN, COLUMN_VALUE_TYPES[column_type], value=name)
    return create_node(Operation.FINITE, node) if column_type is ColumnType.NUMERIC else node


class _Compiler:
    def __init__(
        self, schemas: Iterable[ColumnSchema], check_values: bool, column_nodes: Mapping[str, Node]
    ) -> None:
        self._schemas = {schema.name: schema for schema in schemas}
        self._check_values = check_values
        self._column_nodes = dict(column_nodes)

    def compile_expression(self, expression: Expression) -> Node:
        if isinstance(expression, Literal):
            return create_constant(expression.value, _LITERAL_TYPES.get(type(expression.value), NUMBER))
        if isinstance(expression, ColumnReference):
            return self._compile_reference(expression)
        overloads = self._find_overloads(expression)
        nodes = list(map(self.compile_expression, expression.arguments))
        errors = []
        for function in overloads:
            try:
                return function.build(*self._convert_arguments(expression, function, nodes))
            except FormulaError as error:
                errors.append(error)
        # The overload that accepted the most arguments has the most relevant error.
        raise max(errors, key=lambda error: error.span[0])

    def _compile_reference(self, reference: ColumnReference) -> Node:
        name = reference.name
        if name not in self._schemas:
            names = {known.casefold(): known for known in self._schemas}
            matches = get_close_matches(name.casefold(), names, 1) or [
                key for key in names if key.startswith(name.casefold())
            ]
            hint = f"Did you mean {quote_name(names[matches[0]])}?" if matches else "Text needs quotes."
            raise FormulaError(f'There is no column "{name}". {hint}', reference.span)
        if name not in self._column_nodes:
            self._column_nodes[name] = create_column_node(name, self._schemas[name].column_type)
        return self._column_nodes[name]

    def _find_overloads(self, call: Call) -> Sequence[Function]:
        if call.function in ARITHMETIC_OPERATORS:
            return ARITHMETIC_OPERATORS[call.function]
        function = FUNCTIONS.get(SYNONYMS.get(call.function, call.function))
        if function is None:
            matches = get_close_matches(call.function, FUNCTIONS, 1)
            hint = f" Did you mean {matches[0]}?" if matches else ""
            span = (call.span[0], call.span[0] + len(call.function))
            raise FormulaError(f"There is no function {call.function}.{hint}", span)
        count, max_count = len(call.arguments), len(function.parameters)
        min_count = max_count - function.optional_count
        if count < min_count or (count > max_count and not function.is_variadic):
            expected = f"{min_count} or {max_count}" if function.optional_count else f"{min_count}"
            expected += " or more" if function.is_variadic else ""
            noun = "argument" if expected == "1" else "arguments"
            usage = f": {function.usage}" if function.usage else ""
            raise FormulaError(f"{call.function} takes {expected} {noun}, not {count}{usage}.", call.span)
        self._check_comparison(call)
        return (function,)

    def _check_comparison(self, call: Call) -> None:
        """Reject comparisons that are valid but cannot be what the user means."""
        if call.function not in ("=", "<>", "IN", "CONTAINS", "STARTSWITH", "ENDSWITH", "ISMISSING"):
            return
        literals = [argument for argument in call.arguments if isinstance(argument, Literal)]
        for literal in literals:
            if literal.value is None or literal.value == "":
                raise FormulaError("Test for a missing value with ISMISSING(x).", literal.span)
            is_column_name = isinstance(literal.value, str) and literal.value in self._schemas
            if is_column_name and len(literals) == len(call.arguments):
                message = f"Quotes make text. The column is written {quote_name(str(literal.value))}."
                raise FormulaError(message, literal.span)

    def _convert_arguments(self, call: Call, function: Function, nodes: list[Node]) -> list[Node]:
        parameters = [*function.parameters, *function.parameters[-1:] * len(nodes)][: len(nodes)]
        shared = [
            node for node, parameter in zip(nodes, parameters, strict=True) if parameter in (SHARED, ORDERED)
        ]
        shared_type = _infer_shared_type(shared)
        if ORDERED in parameters and shared_type is TEXT:
            shared_type = NUMBER
        return [
            self._convert_argument(
                call, argument, node, shared_type if parameter in (SHARED, ORDERED) else parameter
            )
            for argument, node, parameter in zip(call.arguments, nodes, parameters, strict=True)
        ]

    def _convert_argument(
        self, call: Call, argument: Expression, node: Node, expected: ParameterType
    ) -> Node:
        literal = argument.value if isinstance(argument, Literal) else None
        if isinstance(expected, Parameter):
            if expected is Parameter.TEXT_LITERAL and isinstance(literal, str):
                return node
            if expected is Parameter.TEXT_LITERAL:
                raise FormulaError(f"{call.function} needs text in quotes here.", argument.span)
            if literal in range(-_MAX_DIGIT_COUNT, _MAX_DIGIT_COUNT + 1):
                return node
            message = f"{call.function} needs an integer from -{_MAX_DIGIT_COUNT} to {_MAX_DIGIT_COUNT} here."
            raise FormulaError(message, argument.span)
        actual = node.value_type
        if actual is expected:
            return node
        if _is_null(node) or (actual, expected) == (CONDITION, NUMBER):
            return replace(node, value_type=expected)
        if expected is DATE and isinstance(literal, str):
            return create_constant(_parse_date(literal, argument), DATE)
        is_condition_literal = isinstance(literal, str) and fold_text(literal) in CONDITION_TEXTS
        if expected is CONDITION and (
            actual is NUMBER or is_condition_literal or self._has_condition_values(argument)
        ):
            return convert_to_condition(node)
        if expected is NUMBER and self._has_condition_values(argument, require_all=True):
            return replace(convert_to_condition(node), value_type=NUMBER)
        subject = quote_name(argument.name) if isinstance(argument, ColumnReference) else "this"
        name = call.function if call.function.isalnum() else f'"{call.function}"'
        message = f"{name} needs {expected} here, but {subject} is {actual}."
        raise FormulaError(message + self._format_type_hint(argument, expected), argument.span)

    def _has_condition_values(self, argument: Expression, require_all: bool = False) -> bool:
        if (
            not isinstance(argument, ColumnReference)
            or not (schema := self._schemas[argument.name]).is_nominal
        ):
            return False
        matches = (fold_text(value) in CONDITION_TEXTS for value in schema.categories)
        return not (self._check_values and schema.categories) or (all if require_all else any)(matches)

    def _format_type_hint(self, argument: Expression, expected: ValueType) -> str:
        if isinstance(argument, ColumnReference):
            schema = self._schemas[argument.name]
            if expected is CONDITION and schema.categories:
                return (
                    f" Compare it with a value, as in {quote_name(schema.name)} = '{schema.categories[0]}'."
                )
        elif isinstance(argument, Literal) and isinstance(argument.value, str):
            if argument.value in self._schemas:
                return f" The column is written {quote_name(argument.value)}."
        elif expected is DATE:
            return " A date is written '2024-01-31'."
        elif expected is TEXT:
            return " Text is written in quotes."
        return ""


def _is_null(node: Node) -> bool:
    return node.operation is Operation.CONSTANT and node.value is None


def _infer_shared_type(nodes: list[Node]) -> ValueType:
    """Return the type that all of `nodes` are converted to. A constant adapts to the other nodes."""
    nodes = sorted(nodes, key=lambda node: node.operation is Operation.CONSTANT)
    types = [node.value_type for node in nodes if not _is_null(node)]
    if CONDITION in types:
        return NUMBER if NUMBER in types else CONDITION
    return DATE if DATE in types and TEXT in types else types[0] if types else NUMBER


def _parse_date(text: str, argument: Expression) -> float:
    try:
        moment = datetime.datetime.fromisoformat(text)
    except ValueError:
        raise FormulaError(f"'{text}' is not a date written like '2024-01-31'.", argument.span) from None
    return (moment if moment.tzinfo else moment.replace(tzinfo=datetime.UTC)).timestamp()
