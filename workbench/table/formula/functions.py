"""The fixed list of functions and operators, each defined by primitive operations."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial, reduce

from workbench.table.column import SECONDS_PER_DAY
from workbench.table.formula.graph import Node, Operation, ValueType, create_constant, create_if, create_node
from workbench.table.text_folding import fold_text

NUMBER, CONDITION, TEXT, DATE = ValueType.NUMBER, ValueType.CONDITION, ValueType.TEXT, ValueType.DATE
# exp(690) is about 1e300. PostgreSQL raises an error on overflow and underflow.
_MAX_EXPONENT = 690
# Constant integer powers up to this one are products, which need no rounding.
_MAX_MULTIPLIED_EXPONENT = 10
_TRUE_TEXTS = ("true", "yes")
CONDITION_TEXTS = (*_TRUE_TEXTS, "false", "no")


class Parameter(Enum):
    """The parameter types beside those of ValueType."""

    SHARED = auto()  # Any type, the same for all such parameters of the call.
    ORDERED = auto()  # As SHARED, but not text.
    TEXT_LITERAL = auto()
    DIGIT_COUNT = auto()


ParameterType = ValueType | Parameter
SHARED, ORDERED = Parameter.SHARED, Parameter.ORDERED


@dataclass(frozen=True)
class Function:
    """`build` takes one node per argument. With `is_variadic`, the last parameter can be repeated.

    `usage` and `description` are shown to the user, and are empty for operators.
    """

    parameters: tuple[ParameterType, ...]
    build: Callable[..., Node]
    usage: str = ""
    description: str = ""
    optional_count: int = 0
    is_variadic: bool = False


def _build_condition(operation: Operation, *operands: Node | float) -> Node:
    return create_node(operation, *operands, value_type=CONDITION)


_build_less = partial(_build_condition, Operation.LESS)
_build_less_equal = partial(_build_condition, Operation.LESS_EQUAL)
_build_and = partial(_build_condition, Operation.AND)
_build_or = partial(_build_condition, Operation.OR)
_build_is_missing = partial(_build_condition, Operation.IS_MISSING)
_build_not = partial(_build_condition, Operation.SUBTRACT, 1)


def _build_text_test(operation: Operation, text: Node, *literals: Node) -> Node:
    patterns = tuple(fold_text(str(literal.value)) for literal in literals)
    return Node(operation, CONDITION, (Node(Operation.FOLD, TEXT, (text,)),), patterns)


def _is_text_literal(node: Node) -> bool:
    return node.operation is Operation.CONSTANT and isinstance(node.value, str)


def _build_equal(left: Node, right: Node) -> Node:
    if left.value_type is not TEXT:
        return _build_comparison(Operation.EQUAL, left, right)
    for text, literal in ((left, right), (right, left)):
        if _is_text_literal(literal):
            return _build_text_test(Operation.IN, text, literal)
    return _build_condition(Operation.EQUAL, *(Node(Operation.FOLD, TEXT, (text,)) for text in (left, right)))


def _build_comparison(operation: Operation, left: Node, right: Node) -> Node:
    """A date literal without a time stands for the whole day, as in a row filter."""

    def is_day_literal(node: Node) -> bool:
        return node.value_type is DATE and isinstance(node.value, float) and node.value % SECONDS_PER_DAY == 0

    if is_day_literal(left) or is_day_literal(right):
        left, right = left // SECONDS_PER_DAY, right // SECONDS_PER_DAY
    return _build_condition(operation, left, right)


def _build_in(value: Node, *options: Node) -> Node:
    if all(map(_is_text_literal, options)):
        return _build_text_test(Operation.IN, value, *options)
    return _reduce_pairwise(_build_or, [_build_equal(value, option) for option in options])


def _build_between(value: Node, low: Node, high: Node) -> Node:
    return _build_and(
        _build_comparison(Operation.LESS_EQUAL, low, value),
        _build_comparison(Operation.LESS_EQUAL, value, high),
    )


def _reduce_pairwise(combine: Callable[[Node, Node], Node], nodes: Sequence[Node]) -> Node:
    """Reduce with an associative `combine` as a balanced tree, which keeps exports shallow."""
    if len(nodes) == 1:
        return nodes[0]
    middle = len(nodes) // 2
    return combine(_reduce_pairwise(combine, nodes[:middle]), _reduce_pairwise(combine, nodes[middle:]))


def _define_reduction(
    parameter: ParameterType, combine: Callable[[Node, Node], Node], usage: str = "", description: str = ""
) -> Function:
    def build_reduction(*nodes: Node) -> Node:
        return _reduce_pairwise(combine, nodes)

    return Function((parameter, parameter), build_reduction, usage, description, is_variadic=True)


def convert_to_condition(node: Node) -> Node:
    """A number is true unless it is 0. Text is true or false if it says so, and otherwise missing."""
    if node.value_type is not TEXT:
        return _build_less(0, abs(node))
    folded = (Node(Operation.FOLD, TEXT, (node,)),)
    is_known = Node(Operation.IN, CONDITION, folded, CONDITION_TEXTS)
    return create_if(is_known, Node(Operation.IN, CONDITION, folded, _TRUE_TEXTS))


def _build_round(number: Node, digit_count: Node | None = None) -> Node:
    """Round half away from zero. The tolerance makes 2.675, stored slightly lower, round to 2.68."""
    digits = digit_count.value if digit_count else 0.0
    assert isinstance(digits, float)
    scale = 10 ** abs(digits)
    scaled = abs(number) * scale if digits >= 0 else abs(number) / scale
    rounded = create_node(Operation.FLOOR, scaled + 0.500000001)
    magnitude = rounded / scale if digits >= 0 else rounded * scale
    return create_if(_build_less(number, 0), create_constant(0) - magnitude, magnitude)


def _round_significand(number: Node) -> Node:
    """Round to 44 bits by Veltkamp's splitting.

    Math libraries differ in the last bit of ln, exp and pow, and a threshold can equal a computed value.
    """
    scaled = number * 513
    return scaled - (scaled - number)


def _build_raw_ln(number: Node) -> Node:
    return create_node(Operation.LN, create_if(_build_less(0, number), number))


def _build_exp(number: Node) -> Node:
    result = create_node(Operation.EXP, create_if(_build_less(abs(number), _MAX_EXPONENT), number))
    is_underflow = _build_less_equal(number, -_MAX_EXPONENT)
    return create_if(is_underflow, create_constant(0), _round_significand(result))


def _build_power(base: Node, exponent: Node) -> Node:
    if isinstance(exponent.value, float) and exponent.value in range(2, _MAX_MULTIPLIED_EXPONENT + 1):
        return reduce(Node.__mul__, [base] * int(exponent.value))
    is_real = _build_or(_build_less(0, base), _build_equal(create_node(Operation.FLOOR, exponent), exponent))
    is_in_range = _build_less(abs(exponent * _build_raw_ln(abs(base))), _MAX_EXPONENT)
    is_zero = _build_condition(Operation.EQUAL, base, 0)
    is_defined = create_if(is_zero, _build_less_equal(0, exponent), _build_and(is_real, is_in_range))
    return _round_significand(create_node(Operation.POWER, create_if(is_defined, base), exponent))


def _build_date_part(index: int, date: Node) -> Node:
    """Return the Gregorian year (`index` 0), month (1) or day (2), by years that begin on 1 March."""
    quarter_days = (date // SECONDS_PER_DAY + 719_468) * 4 + 3
    century = quarter_days // 146_097
    century_quarter_days = (quarter_days - century * 146_097) // 4 * 4 + 3
    year_of_century = century_quarter_days // 1461
    fifth_days = (century_quarter_days - year_of_century * 1461) // 4 * 5 + 2
    months_since_march = fifth_days // 153
    is_next_year = months_since_march // 10
    return (
        century * 100 + year_of_century + is_next_year,
        months_since_march + 3 - is_next_year * 12,
        (fifth_days - months_since_march * 153) // 5 + 1,
    )[index]


def _define_text_test(operation: Operation, name: str, verb: str) -> Function:
    return Function(
        (TEXT, Parameter.TEXT_LITERAL),
        partial(_build_text_test, operation),
        f"{name}(text, 'part')",
        f"Whether the text {verb} the part, in any letter case.",
    )


# The overloads of each operator. The first whose parameter types fit the arguments is used.
ARITHMETIC_OPERATORS: dict[str, tuple[Function, ...]] = {
    "+": (
        Function((NUMBER, NUMBER), Node.__add__),
        Function((DATE, NUMBER), lambda date, days: replace(date + days * SECONDS_PER_DAY, value_type=DATE)),
        Function((NUMBER, DATE), lambda days, date: replace(date + days * SECONDS_PER_DAY, value_type=DATE)),
    ),
    "-": (
        Function((NUMBER, NUMBER), Node.__sub__),
        Function((DATE, NUMBER), lambda date, days: replace(date - days * SECONDS_PER_DAY, value_type=DATE)),
        Function((DATE, DATE), lambda end, start: (end - start) / SECONDS_PER_DAY),
    ),
    "*": (Function((NUMBER, NUMBER), Node.__mul__),),
    "/": (Function((NUMBER, NUMBER), Node.__truediv__),),
}
FUNCTIONS: dict[str, Function] = {
    "=": Function((SHARED, SHARED), _build_equal),
    "<>": Function((SHARED, SHARED), lambda left, right: _build_not(_build_equal(left, right))),
    "<": Function((ORDERED, ORDERED), partial(_build_comparison, Operation.LESS)),
    "<=": Function((ORDERED, ORDERED), partial(_build_comparison, Operation.LESS_EQUAL)),
    ">": Function((ORDERED, ORDERED), lambda x, y: _build_comparison(Operation.LESS, y, x)),
    ">=": Function((ORDERED, ORDERED), lambda x, y: _build_comparison(Operation.LESS_EQUAL, y, x)),
    "IN": Function((SHARED, SHARED), _build_in, is_variadic=True),
    "BETWEEN": Function((ORDERED, ORDERED, ORDERED), _build_between),
    "AND": _define_reduction(CONDITION, _build_and),
    "OR": _define_reduction(CONDITION, _build_or),
    "NOT": Function((CONDITION,), _build_not),
    "IF": Function(
        (CONDITION, SHARED, SHARED),
        create_if,
        "IF(condition, value, otherwise)",
        "One of two values. Missing if the condition is.",
        optional_count=1,
    ),
    "ISMISSING": Function((SHARED,), _build_is_missing, "ISMISSING(x)", "Whether x is missing."),
    "COALESCE": _define_reduction(
        SHARED,
        lambda first, second: create_if(_build_is_missing(first), second, first),
        "COALESCE(x, y, …)",
        "The first value that is not missing.",
    ),
    "ABS": Function((NUMBER,), Node.__abs__, "ABS(x)", "The absolute value."),
    "ROUND": Function(
        (NUMBER, Parameter.DIGIT_COUNT),
        _build_round,
        "ROUND(x, digits)",
        "Rounds halves away from zero. Without digits, to an integer.",
        optional_count=1,
    ),
    "FLOOR": Function((NUMBER,), partial(create_node, Operation.FLOOR), "FLOOR(x)", "Rounds down."),
    "MOD": Function((NUMBER, NUMBER), Node.__mod__, "MOD(x, y)", "The remainder, with the sign of y."),
    "MIN": _define_reduction(
        ORDERED, lambda x, y: create_if(_build_less(x, y), x, y), "MIN(x, y, …)", "The smallest value."
    ),
    "MAX": _define_reduction(
        ORDERED, lambda x, y: create_if(_build_less(x, y), y, x), "MAX(x, y, …)", "The largest value."
    ),
    "SQRT": Function(
        (NUMBER,),
        lambda x: create_node(Operation.SQRT, create_if(_build_less_equal(0, x), x)),
        "SQRT(x)",
        "The square root. Missing if x is negative.",
    ),
    "LN": Function(
        (NUMBER,),
        lambda x: _round_significand(_build_raw_ln(x)),
        "LN(x)",
        "The natural logarithm. Missing unless x is positive.",
    ),
    "LOG10": Function(
        (NUMBER,),
        lambda x: _round_significand(_build_raw_ln(x) / math.log(10)),
        "LOG10(x)",
        "The logarithm to base 10. Missing unless x is positive.",
    ),
    "EXP": Function((NUMBER,), _build_exp, "EXP(x)", "e to the power of x."),
    "POWER": Function((NUMBER, NUMBER), _build_power, "POWER(x, y)", "x to the power of y, also x ^ y."),
    "YEAR": Function((DATE,), partial(_build_date_part, 0), "YEAR(date)", "The year."),
    "MONTH": Function((DATE,), partial(_build_date_part, 1), "MONTH(date)", "The month, from 1 to 12."),
    "DAY": Function((DATE,), partial(_build_date_part, 2), "DAY(date)", "The day of the month."),
    "WEEKDAY": Function(
        (DATE,),
        lambda date: (date // SECONDS_PER_DAY + 3) % 7 + 1,
        "WEEKDAY(date)",
        "1 for Monday to 7 for Sunday.",
    ),
    "HOUR": Function((DATE,), lambda date: date // 3600 % 24, "HOUR(date)", "The hour, from 0 to 23."),
    "DAYS": Function(
        (DATE, DATE),
        lambda end, start: end // SECONDS_PER_DAY - start // SECONDS_PER_DAY,
        "DAYS(end, start)",
        "The number of calendar days from start to end.",
    ),
    "DATE": Function((DATE,), lambda date: date, "DATE('2024-01-31')", "A constant date."),
    "CONTAINS": _define_text_test(Operation.CONTAINS, "CONTAINS", "contains"),
    "STARTSWITH": _define_text_test(Operation.STARTS_WITH, "STARTSWITH", "starts with"),
    "ENDSWITH": _define_text_test(Operation.ENDS_WITH, "ENDSWITH", "ends with"),
}
# The names that SQL and spreadsheets use.
SYNONYMS = {"IIF": "IF", "ISNULL": "ISMISSING", "ISBLANK": "ISMISSING", "IFNULL": "COALESCE"}
