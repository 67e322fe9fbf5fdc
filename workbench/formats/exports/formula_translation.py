"""Formula graphs as assignments in SQL, Python and PMML."""

from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from workbench.formats.exports.case_folding import CaseFolding
from workbench.formats.exports.dialects import SqlDialect
from workbench.formats.exports.pmml_formulas import (
    build_constant,
    build_derived_field,
    build_field_ref,
    build_folded_key,
    build_verbatim_constant,
    encode_category,
    escape_pattern,
)
from workbench.formats.exports.predicates import MAX_FINITE, SimplePredicate
from workbench.table.formula.graph import Node, Operation, ValueType, iter_nodes, replace_texts

# SQL Server nests CASE ten deep, and the stack of SQLite's parser is not much deeper.
_MAX_INLINE_DEPTH = 3


@dataclass(frozen=True)
class DerivedVariable:
    """A derived column that the model splits on. The COLUMN nodes below `root` name variables.

    `categories` are those that the model names, `definitions` are the formulas, for a comment, and
    `folding` covers the letters that the formulas compare.
    """

    variable: str
    root: Node
    categories: tuple[str, ...]
    definitions: tuple[str, ...]
    folding: CaseFolding

    @property
    def is_nominal(self) -> bool:
        return self.root.value_type is ValueType.TEXT


class Assignment(NamedTuple):
    """`expression` reads only variables of lower stages. Those of the table's columns are stage 0."""

    variable: str
    expression: str
    is_text: bool
    stage: int


class _Translator(ABC):
    """Translates the operations in `templates` by formatting, and the others by its methods."""

    templates: ClassVar[dict[Operation, str]]

    @abstractmethod
    def render_constant(self, value: float | str | None, is_text: bool) -> str: ...

    @abstractmethod
    def render_fold(self, text: str, folding: CaseFolding) -> str: ...

    @abstractmethod
    def render_text_test(self, operation: Operation, text: str, patterns: tuple[str, ...]) -> str: ...

    def render_variable(self, variable: str) -> str:
        return variable

    def get_template(self, operation: Operation) -> str:
        return self.templates.get(operation, "")

    def list_assignments(self, derived: DerivedVariable) -> list[Assignment]:
        """Return assignments that end with that of `derived.variable`. No subexpression is written twice."""
        nodes = list(iter_nodes(derived.root))
        use_counts: Counter[Node] = Counter()
        for node in nodes:
            for index, operand in enumerate(node.operands):
                # An operation without a template may repeat its operand.
                use_counts[operand] += self.get_template(node.operation).count(f"{{{index}}}") or 2
        assignments: list[Assignment] = []
        expressions: dict[Node, str] = {}
        depths: dict[Node, int] = {}
        stages: dict[Node, int] = {}
        for node in nodes:
            operands = [expressions[operand] for operand in node.operands]
            expression = self._render_node(node, operands, derived.folding)
            depth = max((depths[operand] + 1 for operand in node.operands), default=0)
            stage = max((stages[operand] for operand in node.operands), default=0)
            if node is derived.root or depth >= _MAX_INLINE_DEPTH or (depth and use_counts[node] > 1):
                name = derived.variable + ("" if node is derived.root else f"_step{len(assignments) + 1}")
                assignments.append(Assignment(name, expression, node.value_type is ValueType.TEXT, stage + 1))
                expression, depth, stage = self.render_variable(name), 0, stage + 1
            expressions[node], depths[node], stages[node] = expression, depth, stage
        return assignments

    def _render_node(self, node: Node, operands: list[str], folding: CaseFolding) -> str:
        is_text = node.value_type is ValueType.TEXT
        if isinstance(node.value, tuple):
            return self.render_text_test(node.operation, operands[0], node.value)
        if node.operation is Operation.COLUMN:
            return self.render_variable(str(node.value))
        if node.operation is Operation.CONSTANT:
            return self.render_constant(node.value, is_text)
        if node.operation is Operation.FOLD:
            return self.render_fold(operands[0], folding)
        return self._render_template(self.get_template(node.operation), operands, is_text)

    def _render_template(self, template: str, operands: list[str], is_text: bool = False) -> str:
        numbers = {"one": 1.0, "zero": 0.0, "largest": MAX_FINITE}
        constants = {name: self.render_constant(number, False) for name, number in numbers.items()}
        return template.format(*operands, missing=self.render_constant(None, is_text), **constants)


_INFIX_TEMPLATES = {
    Operation.ADD: "({0} + {1})",
    Operation.SUBTRACT: "({0} - {1})",
    Operation.MULTIPLY: "({0} * {1})",
    Operation.ABS: "abs({0})",
}
# Whether any text may precede and follow the pattern of a text test.
_WILDCARDS = {
    Operation.IN: (False, False),
    Operation.CONTAINS: (True, True),
    Operation.STARTS_WITH: (False, True),
    Operation.ENDS_WITH: (True, False),
}


class SqlTranslator(_Translator):
    templates: ClassVar[dict[Operation, str]] = _INFIX_TEMPLATES | {
        Operation.FINITE: "CASE WHEN abs({0}) < {largest} THEN {0} END",
        Operation.DIVIDE: "({0} / NULLIF({1}, 0))",
        Operation.FLOOR: "floor({0})",
        Operation.SQRT: "sqrt({0})",
        Operation.EXP: "exp({0})",
        Operation.POWER: "power({0}, {1})",
        Operation.LESS: "CASE WHEN {0} < {1} THEN {one} WHEN {0} >= {1} THEN {zero} END",
        Operation.LESS_EQUAL: "CASE WHEN {0} <= {1} THEN {one} WHEN {0} > {1} THEN {zero} END",
        Operation.EQUAL: "CASE WHEN {0} = {1} THEN {one} WHEN {0} <> {1} THEN {zero} END",
        Operation.AND: "CASE WHEN {0} = 0 OR {1} = 0 THEN {zero} ELSE {0} * {1} END",
        Operation.OR: "CASE WHEN {0} = 1 OR {1} = 1 THEN {one} ELSE {0} + {1} END",
        Operation.IS_MISSING: "CASE WHEN {0} IS NULL THEN {one} ELSE {zero} END",
        Operation.IF: "CASE {0} WHEN 1 THEN {1} WHEN 0 THEN {2} END",
    }

    def __init__(self, dialect: SqlDialect) -> None:
        self._dialect = dialect

    def get_template(self, operation: Operation) -> str:
        if operation is Operation.LN:
            return self._dialect.ln_function + "({0})"
        return super().get_template(operation)

    def render_constant(self, value: float | str | None, is_text: bool) -> str:
        if value is None:
            return f"CAST(NULL AS {self._dialect.text_type if is_text else 'double precision'})"
        if isinstance(value, str):
            return self._dialect.with_binary_collation(self._dialect.render_constant(value))
        literal = self._dialect.render_typed_float(value)
        return f"({literal})" if value < 0 else literal

    def render_fold(self, text: str, folding: CaseFolding) -> str:
        return self._dialect.render_folded_key(text, folding)

    def render_text_test(self, operation: Operation, text: str, patterns: tuple[str, ...]) -> str:
        if operation is Operation.IN:
            condition = self._dialect.render_comparison(SimplePredicate(text, "in", patterns))
        else:
            escaped = "".join("!" * (character in "!%_[") + character for character in patterns[0])
            pattern = escaped.join("%" * is_open for is_open in _WILDCARDS[operation])
            condition = f"{text} LIKE ({self._dialect.render_constant(pattern)}) ESCAPE '!'"
        template = "CASE WHEN {1} THEN {one} WHEN {0} IS NOT NULL THEN {zero} END"
        return self._render_template(template, [text, condition])


class PythonTranslator(_Translator):
    """A missing number is NaN, and missing text is None."""

    templates: ClassVar[dict[Operation, str]] = _INFIX_TEMPLATES | {
        Operation.FINITE: "({0} if math.isfinite({0}) else math.nan)",
        Operation.DIVIDE: "({0} / ({1} or math.nan))",
        Operation.FLOOR: "({0} // 1)",
        Operation.SQRT: "math.sqrt({0})",
        Operation.LN: "math.log({0})",
        Operation.EXP: "math.exp({0})",
        Operation.POWER: "(math.nan if math.isnan({0}) else math.pow({0}, {1}))",
        Operation.LESS: "(1.0 if {0} < {1} else 0.0 if {0} >= {1} else math.nan)",
        Operation.LESS_EQUAL: "(1.0 if {0} <= {1} else 0.0 if {0} > {1} else math.nan)",
        Operation.EQUAL: "(math.nan if is_missing({0}) or is_missing({1}) else float({0} == {1}))",
        Operation.AND: "(0.0 if {0} == 0 or {1} == 0 else {0} * {1})",
        Operation.OR: "(1.0 if {0} == 1 or {1} == 1 else {0} + {1})",
        Operation.IS_MISSING: "float(is_missing({0}))",
        Operation.IF: "({1} if {0} == 1 else {2} if {0} == 0 else {missing})",
    }

    def render_constant(self, value: float | str | None, is_text: bool) -> str:
        return "math.nan" if value is None and not is_text else repr(value)

    def render_fold(self, text: str, folding: CaseFolding) -> str:
        return f"to_key({text}, {folding.old!r}, {folding.new!r})"

    def render_text_test(self, operation: Operation, text: str, patterns: tuple[str, ...]) -> str:
        condition = {
            Operation.IN: f"{text} in {patterns!r}",
            Operation.CONTAINS: f"{patterns[0]!r} in {text}",
            Operation.STARTS_WITH: f"{text}.startswith({patterns[0]!r})",
            Operation.ENDS_WITH: f"{text}.endswith({patterns[0]!r})",
        }[operation]
        return f"(math.nan if is_missing({text}) else float({condition}))"


def _render_apply(function: str, *arguments: str) -> str:
    return f'<Apply function="{function}">{"".join(arguments)}</Apply>'


def _render_guarded(expression: str, *operands: str) -> str:
    """Scorers differ on comparisons with a missing value, so `operands` are tested before `expression`."""
    for operand in operands:
        expression = _render_apply("if", _render_apply("isNotMissing", operand), expression)
    return expression


def _render_indicator(condition: str) -> str:
    return _render_apply("if", condition, "{one}", "{zero}")


def _render_connective(operator: str, dominant: str, neutral: str) -> str:
    """Return a template for `dominant` if either operand equals it, and otherwise for `operator`."""
    result = _render_apply(operator, "{0}", "{1}")
    for operand in ("{0}", "{1}"):
        known = _render_apply("if", _render_apply("isMissing", operand), neutral, operand)
        result = _render_apply("if", _render_apply("equal", known, dominant), dominant, result)
    return result


_PMML_UNARY = {
    Operation.ABS: "abs",
    Operation.FLOOR: "floor",
    Operation.SQRT: "sqrt",
    Operation.LN: "ln",
    Operation.EXP: "exp",
}
_PMML_BINARY = {Operation.ADD: "+", Operation.SUBTRACT: "-", Operation.MULTIPLY: "*"}
_PMML_COMPARISONS = {
    Operation.LESS: "lessThan",
    Operation.LESS_EQUAL: "lessOrEqual",
    Operation.EQUAL: "equal",
}


class PmmlTranslator(_Translator):
    """Expressions are serialised XML."""

    templates: ClassVar[dict[Operation, str]] = {
        **{operation: _render_apply(name, "{0}") for operation, name in _PMML_UNARY.items()},
        **{operation: _render_apply(name, "{0}", "{1}") for operation, name in _PMML_BINARY.items()},
        **{
            operation: _render_guarded(_render_indicator(_render_apply(name, "{0}", "{1}")), "{0}", "{1}")
            for operation, name in _PMML_COMPARISONS.items()
        },
        Operation.FINITE: _render_apply(
            "if", _render_apply("lessThan", _render_apply("abs", "{0}"), "{largest}"), "{0}"
        ),
        Operation.DIVIDE: _render_apply(
            "if",
            _render_apply("greaterThan", _render_apply("abs", "{1}"), "{zero}"),
            _render_apply("/", "{0}", "{1}"),
        ),
        Operation.POWER: _render_guarded(_render_apply("pow", "{0}", "{1}"), "{0}"),
        Operation.AND: _render_connective("*", "{zero}", "{one}"),
        Operation.OR: _render_connective("+", "{one}", "{zero}"),
        Operation.IS_MISSING: _render_indicator(_render_apply("isMissing", "{0}")),
        Operation.IF: _render_guarded(
            _render_apply("if", _render_apply("equal", "{0}", "{one}"), "{1}", "{2}"), "{0}"
        ),
    }

    def build_fields(self, derived: DerivedVariable) -> list[Element]:
        """Return the DerivedField elements. The last spells categories as the tree's predicates do."""
        root = derived.root
        for category in derived.categories:
            if (encoded := encode_category(category)) != category:
                root = replace_texts(derived.root, (category,), encoded, root)
        return [
            build_derived_field(
                assignment.variable, ElementTree.fromstring(assignment.expression), assignment.is_text
            )
            for assignment in self.list_assignments(replace(derived, root=root))
        ]

    def render_variable(self, variable: str) -> str:
        return _serialize_element(build_field_ref(variable))

    def render_constant(self, value: float | str | None, is_text: bool) -> str:
        return _serialize_element(build_verbatim_constant(value))

    def render_fold(self, text: str, folding: CaseFolding) -> str:
        key = build_folded_key(ElementTree.fromstring(text), folding)
        return _render_guarded(_serialize_element(key), text)

    def render_text_test(self, operation: Operation, text: str, patterns: tuple[str, ...]) -> str:
        alternatives = f"(?:{'|'.join(map(escape_pattern, patterns))})"
        pattern = alternatives.join(".*" * is_open for is_open in _WILDCARDS[operation])
        condition = _render_apply("matches", text, _serialize_element(build_constant(rf"(?s)\A{pattern}\z")))
        return self._render_template(_render_guarded(_render_indicator("{1}"), "{0}"), [text, condition])


def _serialize_element(node: Element) -> str:
    return ElementTree.tostring(node, "unicode")
