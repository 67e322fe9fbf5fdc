"""A formula's text and its syntax tree."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from workbench.base.errors import WorkbenchError

MAX_FORMULA_LENGTH = 4000
MAX_NESTING_DEPTH = 20
MAX_OPERATOR_DEPTH = 200
KEYWORDS = ("AND", "OR", "NOT", "IN", "BETWEEN", "IS", "NULL", "TRUE", "FALSE")

# The start index and the exclusive end index of a part of a formula's text.
Span = tuple[int, int]


class FormulaError(WorkbenchError):
    """An invalid formula. `span` locates the cause in its text."""

    def __init__(self, message: str, span: Span = (0, 0)) -> None:
        super().__init__(message)
        self.span = span


@dataclass(frozen=True)
class Literal:
    """A constant. None is a missing value."""

    value: float | str | bool | None
    span: Span


@dataclass(frozen=True)
class ColumnReference:
    name: str
    span: Span


@dataclass(frozen=True)
class Call:
    """A function by its upper-case name, or an operator by its symbol."""

    function: str
    arguments: tuple["Expression", ...]
    span: Span


Expression = Literal | ColumnReference | Call


@dataclass(frozen=True)
class Formula:
    text: str
    root: Expression = field(compare=False, repr=False)

    @property
    def column_names(self) -> tuple[str, ...]:
        """The distinct columns that the formula reads, in order of appearance."""
        return tuple(dict.fromkeys(reference.name for reference in self._list_references()))

    @property
    def text_literals(self) -> tuple[str, ...]:
        literals = (node.value for node in self._iter_nodes() if isinstance(node, Literal))
        return tuple(value for value in literals if isinstance(value, str))

    def rename_column(self, old_name: str, new_name: str) -> str:
        """Return the text with every reference to `old_name` replaced by one to `new_name`."""
        return self.rename_columns({old_name: new_name})

    def rename_columns(self, new_names: Mapping[str, str]) -> str:
        text = self.text
        for reference in reversed(self._list_references()):
            if (new_name := new_names.get(reference.name, reference.name)) != reference.name:
                text = text[: reference.span[0]] + quote_name(new_name) + text[reference.span[1] :]
        return text

    def _list_references(self) -> list[ColumnReference]:
        references = (node for node in self._iter_nodes() if isinstance(node, ColumnReference))
        return sorted(references, key=lambda reference: reference.span)

    def _iter_nodes(self) -> Iterator[Expression]:
        stack = [self.root]
        while stack:
            yield (node := stack.pop())
            if isinstance(node, Call):
                stack += reversed(node.arguments)


def quote_name(name: str) -> str:
    """Return the column name `name` as a formula spells it."""
    if re.fullmatch(r"[^\W\d]\w*", name) and name.upper() not in KEYWORDS:
        return name
    return "[" + name.replace("]", "]]") + "]"


def split_definition(definition: str) -> tuple[str, str]:
    """Split "NAME = FORMULA" into the name, which may be in square brackets, and the formula."""
    match = re.fullmatch(r"(?s)(?:\[((?:[^\]]|\]\])+)\]\s*|([^=<>!\[(]+))=(?!=)(.*)", definition.strip())
    if not match or not (match[1] or match[2]).strip():
        raise WorkbenchError(f'A derived column is written "NAME = FORMULA", not "{definition[:80]}".')
    return (match[1].replace("]]", "]") if match[1] else match[2].strip()), match[3].strip()
