"""Builders for PMML elements and formulas."""

import re
from collections.abc import Sequence
from urllib.parse import quote
from xml.etree.ElementTree import Element

from workbench.base.errors import WorkbenchError
from workbench.formats.exports.case_folding import CaseFolding
from workbench.formats.exports.predicates import ALWAYS, Constant, Predicate, SimplePredicate

PmmlFormula = Element | str | float
OPERATORS = {"<=": "lessOrEqual", ">": "greaterThan", "missing": "isMissing", "known": "isNotMissing"}
# Scorers trim the text of an element, and some lose what precedes an entity or "]". Attributes are safe.
_UNSAFE_TEXT = re.compile(r"[&<>\]\x00-\x1f\x7f-\xa0\ufffe\uffff]|^\s|\s$|  |^$")
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def build_element(tag: str, *children: Element, **attributes: str) -> Element:
    if invalid_value := next(filter(_NOT_XML.search, attributes.values()), None):
        raise WorkbenchError(
            f"PMML cannot hold the control character in {invalid_value!r}. Rename that column or class."
        )
    element = Element(tag, attributes)
    element.extend(children)
    return element


def build_field_ref(name: str) -> Element:
    return build_element("FieldRef", field=name)


def build_constant(value: str | float, data_type: str = "") -> Element:
    element = build_element(
        "Constant", dataType=data_type or ("string" if isinstance(value, str) else "double")
    )
    element.text = value if isinstance(value, str) else repr(float(value))
    return element


def build_apply(function: str, *arguments: PmmlFormula) -> Element:
    parts = (value if isinstance(value, Element) else build_constant(value) for value in arguments)
    return build_element("Apply", *parts, function=function)


def build_verbatim_constant(value: Constant) -> Element:
    """Build a formula for exactly `value`. Text that is unsafe in an element goes into an attribute."""
    if value is None:
        return build_element("Constant", missing="true")
    if isinstance(value, str) and _UNSAFE_TEXT.search(value):
        return build_element(
            "Apply",
            build_constant("false", "boolean"),
            build_constant("unused"),
            function="if",
            defaultValue=value,
        )
    return build_constant(value)


def build_folded_key(text: Element, folding: CaseFolding) -> Element:
    for old, new in zip(folding.old, folding.new, strict=True):
        text = build_apply("replace", text, escape_pattern(old), new)
    text = build_apply("replace", text, r"(\x20)\x20+", "$1") if folding.collapses_spaces else text
    return build_apply("lowercase", text)


def combine_formulas(function: str, parts: Sequence[PmmlFormula], identity: PmmlFormula) -> PmmlFormula:
    """Apply `function` to `parts`, or return the only part, or `identity`. PMML's functions need two
    arguments.
    """
    if len(parts) > 1:
        return build_apply(function, *parts)
    return parts[0] if parts else identity


def build_derived_field(name: str, formula: PmmlFormula, nominal: bool = False) -> Element:
    content = formula if isinstance(formula, Element) else build_constant(formula)
    return build_element("DerivedField", content, name=name, **get_type_attributes(nominal))


def get_type_attributes(nominal: bool) -> dict[str, str]:
    return {
        "optype": "categorical" if nominal else "continuous",
        "dataType": "string" if nominal else "double",
    }


def encode_category(value: str) -> str:
    """Return `value` as it is named in the document: percent-encoded if scoring engines could alter it."""
    return quote(value, safe="") if _UNSAFE_TEXT.search(value) or re.search("%[0-9A-F]{2}", value) else value


def escape_pattern(text: str) -> str:
    return "".join(c if c.isascii() and c.isalnum() else f"\\x{{{ord(c):x}}}" for c in text)


def to_formula(predicate: Predicate, encode_categories: bool = False) -> PmmlFormula:
    """Convert `predicate` to a formula, valid for non-missing values unless it checks for missingness.

    With `encode_categories`, it compares the encoded category names.
    """
    if not isinstance(predicate, SimplePredicate):
        parts = [to_formula(part, encode_categories) for part in predicate.operands]
        return combine_formulas(
            predicate.operator, parts, build_constant(str(predicate == ALWAYS).lower(), "boolean")
        )
    if predicate.relation != "in":
        return build_apply(
            OPERATORS[predicate.relation], build_field_ref(predicate.variable), *predicate.values
        )
    values = [
        encode_category(value) if encode_categories and isinstance(value, str) else value
        for value in predicate.values
    ]
    unsafe_patterns = {
        value: escape_pattern(value)
        for value in values
        if isinstance(value, str) and _UNSAFE_TEXT.search(value)
    }
    parts = []
    if safe_values := [value for value in values if value not in unsafe_patterns]:
        parts.append(build_apply("isIn", build_field_ref(predicate.variable), *safe_values))
    if unsafe_patterns:
        parts.append(
            build_apply(
                "matches", build_field_ref(predicate.variable), rf"\A({'|'.join(unsafe_patterns.values())})\z"
            )
        )
    return combine_formulas("or", parts, "")
