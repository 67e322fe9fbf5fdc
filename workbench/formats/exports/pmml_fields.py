"""Render input transforms as PMML data fields and derived fields."""

from collections.abc import Iterator
from dataclasses import replace
from xml.etree.ElementTree import Element

from workbench.formats.exports.case_folding import PADDING
from workbench.formats.exports.input_transforms import InputTransform, TransformCases
from workbench.formats.exports.pmml_formulas import (
    PmmlFormula,
    build_apply,
    build_derived_field,
    build_element,
    build_field_ref,
    build_folded_key,
    build_verbatim_constant,
    encode_category,
    escape_pattern,
    get_type_attributes,
    to_formula,
)
from workbench.formats.exports.predicates import Constant, join_with_or
from workbench.table.bounds import ABSOLUTE_OFFSET, BOUND_DIRECTIONS, RELATIVE_OFFSET
from workbench.table.column import SECONDS_PER_DAY, TIME_ONLY_DATE, ColumnType

_MISSING_NUMBER_TOKENS = ("", "?", "NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "None", "#N/A", "-")
# With no square brackets, which some scorers lose from the text of an element.
_PATTERNS = {
    ColumnType.NUMERIC: r"\A(-|\+)?(\d+\.?\d*|\.\d+)((e|E)(-|\+)?\d+)?\z",
    ColumnType.DATE: r"\A(\d{4})-((?!00)0\d|10|11|12)-((?!00)(?:0|1|2)\d|30|31)"
    r"(?:(?:T|\s)(\d\d):(\d\d)(?::(\d\d)(\.\d+)?)?)?"
    r"(?:Z|(-|\+)(\d\d):?(\d\d)?)?\z",
}
# Each is a replacement for the date's pattern. The zeros stand in for parts that are left out.
_DATE_PARTS = {
    "year": "$1", "month": "$2", "day": "$3", "hour": "0$4", "minute": "0$5", "second": "0$6",
    "fraction": "0$7", "zone_hour": "$80$9", "zone_minute": "$80$10",
}  # fmt: skip


def _is_declared_double(reading: InputTransform) -> bool:
    """A double field cannot receive "<5" or "12%", so a column that had such cells is declared as text."""
    return reading.source_type is ColumnType.NUMERIC and not reading.has_text_numbers


def build_data_field(transform: InputTransform, missing_tokens: tuple[str, ...]) -> Element:
    """Build the DataField for `transform`. Dates are strings, since scoring engines differ on PMML's date
    types.
    """
    numeric = _is_declared_double(transform)
    tokens = dict.fromkeys((*_MISSING_NUMBER_TOKENS, *missing_tokens)) if numeric else {}
    values = (build_element("Value", value=missing_token, property="missing") for missing_token in tokens)
    return build_element(
        "DataField", *values, name=transform.source_name, **get_type_attributes(nominal=not numeric)
    )


def iter_derived_fields(transform: InputTransform) -> Iterator[Element]:
    value = build_field_ref(transform.source_name)
    if _is_declared_double(transform):
        yield build_derived_field(transform.number_variable, value)
    else:
        padding = f"(?:{'|'.join(map(escape_pattern, PADDING))})*"
        trimmed = build_apply("replace", value, rf"(?s)\A{padding}(.*?){padding}\z", "$1")
        yield build_derived_field(
            transform.text_variable,
            build_apply("if", build_apply("isMissing", value), "?", trimmed),
            nominal=True,
        )
        yield from _iter_text_fields(transform)
    if not transform.is_formula_input:
        transform = _encode_results(transform)
    if transform.keeps_text:
        fallback = build_field_ref(transform.text_variable)
    elif transform.is_nominal:
        fallback = build_verbatim_constant(transform.default)
    else:
        fallback = build_field_ref(transform.number_variable)
    if (transform.is_nominal and transform.parsed_type) or len(transform.number_cases) > 1:
        # The check for a missing number is separate, because the other predicates are undefined for it.
        fallback = _build_case_chain(
            transform.number_cases[:1], _build_case_chain(transform.number_cases[1:], fallback)
        )
    if not _is_declared_double(transform):
        fallback = _build_case_chain(transform.text_cases, fallback)
    yield build_derived_field(transform.variable, fallback, transform.is_nominal)


def build_unparsable_check(transform: InputTransform) -> PmmlFormula | None:
    """Build a formula that is true for text that has digits but is not a plain number or date."""
    if _is_declared_double(transform) or not transform.parsed_type:
        return None
    is_listed = to_formula(join_with_or(predicate for predicate, _ in transform.text_cases))
    digits = build_apply("matches", build_field_ref(transform.text_variable), r"(?s)\A.*\d.*\z")
    return build_apply(
        "and",
        build_apply("isMissing", build_field_ref(transform.number_variable)),
        digits,
        build_apply("not", is_listed),
    )


def _iter_text_fields(transform: InputTransform) -> Iterator[Element]:
    text = build_field_ref(transform.text_variable)
    if folding := transform.folding:
        yield build_derived_field(transform.key_variable, build_folded_key(text, folding), nominal=True)
    if transform.parsed_type is ColumnType.NUMERIC:
        yield from _derive_number_fields(transform)
    if transform.parsed_type is ColumnType.DATE:
        if transform.is_time_of_day:
            padded = build_apply("replace", text, r"\A(\d:)", "0$1")
            dated = f"{transform.variable}_dated"
            yield build_derived_field(
                dated, build_apply("replace", padded, r"\A(\d\d:)", f"{TIME_ONLY_DATE}T$1"), nominal=True
            )
            text = build_field_ref(dated)
        is_date = build_apply("matches", text, _PATTERNS[ColumnType.DATE])
        for part, replacement in _DATE_PARTS.items():
            digits = build_apply("replace", text, _PATTERNS[ColumnType.DATE], replacement)
            yield build_derived_field(f"{transform.variable}_{part}", build_apply("if", is_date, digits, "0"))
        yield build_derived_field(
            transform.number_variable, build_apply("if", is_date, _build_epoch_seconds(transform.variable))
        )


def _derive_number_fields(reading: InputTransform) -> Iterator[Element]:
    """Parse text such as "<1,234.5" or "12 %" into the field `reading.number`."""
    text, point = build_field_ref(reading.text_variable), escape_pattern(reading.decimal_mark)
    separator = escape_pattern(",.".replace(reading.decimal_mark, ""))
    bare, plain, limit = (f"{reading.variable}_{suffix}" for suffix in ("bare", "plain", "limit"))

    def remove_matches(formula: Element, pattern: str) -> Element:
        # The empty group stands in for an empty replacement, which scorers read as missing.
        return build_apply("replace", formula, f"(?:{pattern})()", "$1")

    prefixes = "|".join(map(escape_pattern, BOUND_DIRECTIONS))
    decorations = "|".join(map(escape_pattern, "$€£% \u00a0\u202f"))
    yield build_derived_field(bare, remove_matches(text, rf"\A(?:{prefixes})|{decorations}"), nominal=True)
    is_grouped = build_apply(
        "matches", build_field_ref(bare), rf"\A(-|\+)?(?!0)\d{{1,3}}({separator}\d{{3}})+({point}\d*)?\z"
    )
    digits = build_apply(
        "if", is_grouped, remove_matches(build_field_ref(bare), separator), build_field_ref(bare)
    )
    digits = build_apply("replace", digits, point, ".")
    if reading.scales_percentages:
        exponent = build_apply("if", build_apply("matches", text, r"(?s)\A.*%.*\z"), "$1e-2", "$1")
        digits = build_apply("replace", digits, r"\A(.+)\z", exponent)
    yield build_derived_field(plain, digits, nominal=True)
    yield build_derived_field(
        limit,
        build_apply(
            "if",
            build_apply("matches", build_field_ref(plain), _PATTERNS[ColumnType.NUMERIC]),
            build_field_ref(plain),
        ),
    )
    offset = build_apply(
        "+", build_apply("*", build_apply("abs", build_field_ref(limit)), RELATIVE_OFFSET), ABSOLUTE_OFFSET
    )
    number = build_field_ref(limit)
    for prefix, operator in (("<", "-"), (">", "+")):
        has_prefix = build_apply("matches", text, rf"(?s)\A{escape_pattern(prefix)}(?!=).*\z")
        number = build_apply("if", has_prefix, build_apply(operator, build_field_ref(limit), offset), number)
    yield build_derived_field(reading.number_variable, number)


def _build_epoch_seconds(variable: str) -> Element:
    """Build the seconds since 1970. Years begin in March here, so that a leap day comes last."""
    part = {name: build_field_ref(f"{variable}_{name}") for name in _DATE_PARTS}
    is_before_march = build_apply("if", build_apply("lessOrEqual", part["month"], 2), 1, 0)
    year = build_apply("-", part["year"], is_before_march)
    month = build_apply("sum", part["month"], build_apply("*", is_before_march, 12), -3)

    def build_floor_division(formula: PmmlFormula, divisor: int) -> Element:
        return build_apply("floor", build_apply("/", formula, divisor))

    leap_days = (
        build_floor_division(year, 4),
        build_apply("*", build_floor_division(year, 100), -1),
        build_floor_division(year, 400),
    )
    before_month = build_floor_division(build_apply("+", build_apply("*", month, 153), 2), 5)
    days = build_apply("sum", build_apply("*", year, 365), *leap_days, before_month, part["day"], -719_469)
    scales = {"hour": 3600, "minute": 60, "second": 1, "zone_hour": -3600, "zone_minute": -60}
    time_terms = (build_apply("*", part[name], scale) for name, scale in scales.items())
    return build_apply(
        "+", build_apply("sum", build_apply("*", days, SECONDS_PER_DAY), *time_terms), part["fraction"]
    )


def _encode_results(transform: InputTransform) -> InputTransform:
    """Return `transform` with its categories spelled as in the tree's predicates."""

    def encode_result(value: Constant) -> Constant:
        return encode_category(value) if isinstance(value, str) else value

    return replace(
        transform,
        text_cases=tuple((predicate, encode_result(value)) for predicate, value in transform.text_cases),
        number_cases=tuple((predicate, encode_result(value)) for predicate, value in transform.number_cases),
        default=encode_result(transform.default),
    )


def _build_case_chain(cases: TransformCases, default: Element) -> Element:
    """Build nested "if" formulas for `cases`. A long list is halved, to limit the nesting depth."""
    if len(cases) > 12:
        first, second = cases[: len(cases) // 2], cases[len(cases) // 2 :]
        among_first = to_formula(join_with_or(predicate for predicate, _ in first))
        return build_apply(
            "if",
            among_first,
            _build_case_chain(first[:-1], build_verbatim_constant(first[-1][1])),
            _build_case_chain(second, default),
        )
    for predicate, value in reversed(cases):
        default = build_apply("if", to_formula(predicate), build_verbatim_constant(value), default)
    return default
