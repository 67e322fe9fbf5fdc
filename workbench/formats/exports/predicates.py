"""The predicates from which every export is built, and their rendering in infix languages.

A comparison with a missing value is false, unless it checks for missingness. Nothing is ever negated, so
SQL's NULL, Python's NaN and PMML's unknown all behave alike.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Literal, NamedTuple

Constant = str | float | None


class SimplePredicate(NamedTuple):
    variable: str
    relation: Literal["<=", ">", "in", "missing", "known"]
    values: tuple[str, ...] | tuple[float, ...] = ()


class CompoundPredicate(NamedTuple):
    """A conjunction or disjunction. With no operands, "and" is true and "or" is false."""

    operator: Literal["and", "or"]
    operands: tuple["SimplePredicate | CompoundPredicate", ...]


Predicate = SimplePredicate | CompoundPredicate
ALWAYS = CompoundPredicate("and", ())
NEVER = CompoundPredicate("or", ())
# Replaces infinity, for which SQL has no literal.
MAX_FINITE = 1e308
# SQLite counts each AND as a level of nesting, and allows 1,000.
_MAX_CHAIN_LENGTH = 100


def join_with_and(predicates: Iterable[Predicate]) -> Predicate:
    return _join_predicates("and", predicates)


def join_with_or(predicates: Iterable[Predicate]) -> Predicate:
    return _join_predicates("or", predicates)


def _join_predicates(operator: Literal["and", "or"], predicates: Iterable[Predicate]) -> Predicate:
    operands: list[Predicate] = []
    for predicate in predicates:
        operands += (
            predicate.operands
            if isinstance(predicate, CompoundPredicate) and predicate.operator == operator
            else [predicate]
        )
    while len(operands) > _MAX_CHAIN_LENGTH:
        starts = range(0, len(operands), _MAX_CHAIN_LENGTH)
        operands = [_build_chain(operator, operands[start : start + _MAX_CHAIN_LENGTH]) for start in starts]
    return _build_chain(operator, operands)


def _build_chain(operator: Literal["and", "or"], operands: list[Predicate]) -> Predicate:
    return operands[0] if len(operands) == 1 else CompoundPredicate(operator, tuple(operands))


class InfixRenderer(ABC):
    """Renders predicates in a language with infix operators, such as "a <= 1 and b > 2"."""

    @abstractmethod
    def render_constant(self, value: Constant) -> str: ...

    @abstractmethod
    def render_comparison(self, comparison: SimplePredicate) -> str: ...

    def render_operator(self, operator: str) -> str:
        return operator

    def render_predicate(self, predicate: Predicate, is_nested: bool = False) -> str:
        if isinstance(predicate, SimplePredicate):
            return self.render_comparison(predicate)
        if not predicate.operands:
            return "1 > 0" if predicate == ALWAYS else "1 < 0"
        text = f" {self.render_operator(predicate.operator)} ".join(
            self.render_predicate(operand, is_nested=True) for operand in predicate.operands
        )
        return f"({text})" if is_nested else text
