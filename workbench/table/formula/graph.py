"""The primitive operations that every formula is compiled to.

Evaluation and each export implement only these, so a function is defined once for all of them.
A condition is the number 1 or 0, and a date is seconds since 1970. Unless an operation says otherwise, its
result is missing if an operand is.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, StrEnum, auto


class ValueType(StrEnum):
    """The value is the type's name in error messages."""

    NUMBER = "a number"
    CONDITION = "a condition"
    TEXT = "text"
    DATE = "a date"


class Operation(Enum):
    CONSTANT = auto()  # `value`, or missing if that is None.
    COLUMN = auto()  # The column named `value`.
    FINITE = auto()  # Missing for an infinite operand.
    ADD = auto()
    SUBTRACT = auto()
    MULTIPLY = auto()
    DIVIDE = auto()  # Missing for a zero divisor.
    ABS = auto()
    FLOOR = auto()
    SQRT = auto()  # The operands of these four are within the function's domain, or the first is missing.
    LN = auto()
    EXP = auto()
    POWER = auto()
    LESS = auto()
    LESS_EQUAL = auto()
    EQUAL = auto()  # Of two numbers or two texts.
    AND = auto()  # 0 if either operand is 0, even if the other is missing.
    OR = auto()  # 1 if either operand is 1, even if the other is missing.
    IS_MISSING = auto()  # Never missing.
    IF = auto()  # Missing if the condition or the selected operand is.
    FOLD = auto()  # Text as `fold_text` returns it.
    IN = auto()  # These four compare text with the strings in the tuple `value`.
    CONTAINS = auto()
    STARTS_WITH = auto()
    ENDS_WITH = auto()


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    """A node of a directed acyclic graph. The arithmetic operators build further nodes."""

    operation: Operation
    value_type: ValueType
    operands: tuple["Node", ...] = ()
    value: float | str | tuple[str, ...] | None = None

    def __add__(self, other: "Node | float") -> "Node":
        return create_node(Operation.ADD, self, other)

    def __sub__(self, other: "Node | float") -> "Node":
        return create_node(Operation.SUBTRACT, self, other)

    def __mul__(self, other: "Node | float") -> "Node":
        return create_node(Operation.MULTIPLY, self, other)

    def __truediv__(self, other: "Node | float") -> "Node":
        return create_node(Operation.DIVIDE, self, other)

    def __floordiv__(self, other: "Node | float") -> "Node":
        return create_node(Operation.FLOOR, self / other)

    def __mod__(self, other: "Node | float") -> "Node":
        return self - self // other * other

    def __abs__(self) -> "Node":
        return create_node(Operation.ABS, self)


def create_constant(value: float | str | None, value_type: ValueType = ValueType.NUMBER) -> Node:
    """Empty text is missing, as an empty cell is."""
    value = float(value) if isinstance(value, int) else None if value == "" else value
    return Node(Operation.CONSTANT, value_type, value=value)


def create_node(
    operation: Operation, *operands: Node | float, value_type: ValueType = ValueType.NUMBER
) -> Node:
    nodes = (operand if isinstance(operand, Node) else create_constant(operand) for operand in operands)
    return Node(operation, value_type, tuple(nodes))


def create_if(condition: Node, value: Node, otherwise: Node | None = None) -> Node:
    """Without `otherwise`, the result is missing unless `condition` holds."""
    otherwise = otherwise or create_constant(None, value.value_type)
    return Node(Operation.IF, value.value_type, (condition, value, otherwise))


def replace_texts(text: Node, old_texts: tuple[str, ...], new_text: str | None, otherwise: Node) -> Node:
    """Return the node that is `new_text` where `text` is exactly one of `old_texts`, and else `otherwise`."""
    is_listed = Node(Operation.IN, ValueType.CONDITION, (text,), old_texts)
    return create_if(is_listed, create_constant(new_text, ValueType.TEXT), otherwise)


def iter_nodes(root: Node) -> Iterator[Node]:
    """Yield each node once, after its operands. `root` comes last."""
    visited: set[Node] = set()
    stack = [(root, False)]
    while stack:
        node, is_expanded = stack.pop()
        if is_expanded:
            yield node
        elif node not in visited:
            visited.add(node)
            stack += [(node, True), *((operand, False) for operand in reversed(node.operands))]
