"""Derive the transform from a raw input value to the value that a model uses.

Recipe steps are not translated. The parser and the recipe are run on every text and number that they could
treat specially, and the results are recorded.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
import pyarrow as pa

from workbench.base.arrays import Array, FloatArray
from workbench.formats.exports.breakpoints import find_breakpoints
from workbench.formats.exports.case_folding import (
    CaseFolding,
    build_case_folding,
    list_case_variants,
    list_spelling_variants,
)
from workbench.formats.exports.decision_ir import (
    get_unseen_name,
)
from workbench.formats.exports.predicates import (
    MAX_FINITE,
    Constant,
    Predicate,
    SimplePredicate,
    join_with_or,
)
from workbench.table.column import (
    MISSING,
    UNSEEN,
    Column,
    ColumnSchema,
    ColumnType,
    is_missing,
    is_time_of_day,
)
from workbench.table.dataset import recode_column
from workbench.table.parsing.categories import read_known_categories
from workbench.table.parsing.context import ParseContext
from workbench.table.parsing.missing_values import SPREADSHEET_ERRORS
from workbench.table.recipe.steps import (
    ColumnStep,
    DeclareMissing,
    Discretize,
    SetColumnType,
    as_column_type,
    list_step_categories,
)
from workbench.table.source import ImportOptions
from workbench.table.text_folding import fold_text

Key = TypeVar("Key")
TransformCases = tuple[tuple[Predicate, Constant], ...]
# The pattern that every export can parse by itself, and an example of it.
_STANDARD_FORMATS = {
    ColumnType.NUMERIC: (re.compile(r"-?[0-9]+(\.[0-9]+)?"), "0"),
    ColumnType.DATE: (re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}( [0-9]{2}:[0-9]{2}:[0-9]{2})?"), "2000-01-01"),
}


@dataclass(frozen=True)
class InputTransform:
    """The first case that holds gives the variable's value; None is missing.

    `text_cases` test `text_variable`, the stripped value, and `key_variable`, its case folding. An unmatched
    value is parsed as `parsed_type` into `number_variable`, which `number_cases` test. If none matches, the
    result is `default`, or else the number itself.

    `source_name` is the name in the file's header, and `feature_name` the model's.
    With `is_time_of_day`, the dates are times of day. With `scales_percentages`, "12%" is 0.12.
    Without `reads_bounds`, "<5" is text that the export cannot read.
    With `has_text_numbers`, the training column had cells such as "<5" or "12%".
    With `is_formula_input`, unmatched text is kept instead of `default`.
    """

    source_name: str
    feature_name: str
    variable: str
    source_type: ColumnType
    decimal_mark: str
    is_nominal: bool
    parsed_type: ColumnType | None
    text_cases: TransformCases = ()
    number_cases: TransformCases = ()
    default: Constant = None
    folding: CaseFolding | None = None
    is_time_of_day: bool = False
    scales_percentages: bool = False
    reads_bounds: bool = True
    has_text_numbers: bool = False
    is_formula_input: bool = False

    @property
    def keeps_text(self) -> bool:
        return self.is_formula_input and not self.parsed_type

    @property
    def text_variable(self) -> str:
        return f"{self.variable}_text"

    @property
    def key_variable(self) -> str:
        return f"{self.variable}_key"

    @property
    def number_variable(self) -> str:
        return f"{self.variable}_number"


class TransformProbe:
    """Finds the transform from `source_schema` through `steps` to the `codes` of `feature_schema`."""

    def __init__(
        self,
        source_schema: ColumnSchema,
        steps: Sequence[ColumnStep],
        feature_schema: ColumnSchema,
        codes: set[int],
        options: ImportOptions,
        category_names: Mapping[int, str] | None = None,
    ) -> None:
        """`category_names` gives the variable's value for each of `codes`; by default it is the category."""
        self._source_schema, self._steps, self._feature_schema, self._options = (
            source_schema,
            steps,
            feature_schema,
            options,
        )
        self._used_categories = {code: feature_schema.categories[code] for code in codes}
        self._category_names = category_names or self._used_categories
        self._other_category = get_unseen_name(self._category_names.values())
        self._parsed_type, self._numeric_steps = (
            (None if source_schema.is_nominal else source_schema.column_type),
            steps,
        )
        self._percentages = options.percentages
        for index, step in enumerate(steps):
            column_type = (
                step.column_type
                if isinstance(step, SetColumnType)
                else ColumnType.NUMERIC
                if isinstance(step, Discretize)
                else None
            )
            if self._parsed_type is None and column_type not in (None, ColumnType.NOMINAL):
                assert isinstance(step, SetColumnType | Discretize)
                self._parsed_type, self._numeric_steps, self._percentages = (
                    column_type,
                    steps[index:],
                    step.percentages,
                )
        self._texts = [
            *self._used_categories.values(),
            *(text for step in steps for text in list_step_categories(step)),
        ]

    def build_transform(self, variable: str, thresholds: FloatArray) -> InputTransform:
        source_schema, other = (
            self._source_schema,
            self._other_category if self._feature_schema.is_nominal else None,
        )
        # A recipe reads text with a decimal point, whatever the file's own mark.
        decimal_mark = (
            self._options.decimal_mark if source_schema.column_type is ColumnType.NUMERIC else None
        ) or "."
        feature_schema = self._feature_schema
        transform = InputTransform(
            source_schema.name,
            feature_schema.name,
            variable,
            source_schema.column_type,
            decimal_mark,
            feature_schema.is_nominal,
            self._parsed_type,
            default=other,
        )
        transform = replace(transform, scales_percentages=self._percentages != "points")
        transform = replace(transform, reads_bounds=source_schema.is_nominal or self._options.reads_bounds)
        if source_schema.is_nominal:
            transform = self._with_text_cases(transform)
        elif self._options.missing:
            is_missing_token = SimplePredicate(
                transform.text_variable, "in", tuple(dict.fromkeys(self._options.missing))
            )
            transform = replace(transform, text_cases=((is_missing_token, None),))
        return self._with_number_cases(transform, thresholds) if self._parsed_type else transform

    def _with_text_cases(self, transform: InputTransform) -> InputTransform:
        texts = [
            "",
            "?",
            *self._options.missing,
            *SPREADSHEET_ERRORS,
            *self._options.null_tokens,
            *self._source_schema.categories,
            *self._texts,
        ]
        found = self._transform_texts(texts)
        if self._parsed_type:
            plain, named = _STANDARD_FORMATS[self._parsed_type][0], {*self._texts, *self._options.missing}
            found = {
                text: value for text, value in found.items() if text in named or not plain.fullmatch(text)
            }
        else:
            found = {text: value for text, value in found.items() if value != self._other_category}
        forms = {
            text: [text, *list_spelling_variants(text)]
            for text in found.keys() & set(self._source_schema.categories)
        }
        spelled = [form for item in forms.values() for form in item]
        results = self._transform_texts(
            [*spelled, *(case for form in spelled for case in list_case_variants(form))]
        )
        by_key: dict[str, Constant] = {}
        for text in [text for text in found if text in forms]:
            value = found[text]
            for form in (form for form in forms[text] if results[form] == value):
                cases = list_case_variants(form)
                has_case = form.lower() != form.upper()
                if has_case and all(results[case] == value for case in cases):
                    by_key |= dict.fromkeys(map(fold_text, (form, *cases)), value)
                else:
                    found |= {item: value for item in (form, *cases) if results[item] == value}
        # A text whose folded key gives the correct value needs no entry of its own.
        found = {t: c for t, c in found.items() if not (t.isascii() and by_key.get(fold_text(t), ()) == c)}
        predicates: dict[Constant, list[Predicate]] = {
            None: [SimplePredicate(transform.text_variable, "missing")]
        }
        for variable, mapping in ((transform.text_variable, found), (transform.key_variable, by_key)):
            for value, values in _group_by_value(mapping.items()).items():
                predicates.setdefault(value, []).append(SimplePredicate(variable, "in", tuple(values)))
        by_text = tuple((join_with_or(item), value) for value, item in predicates.items())
        return replace(transform, text_cases=by_text, folding=build_case_folding(by_key) if by_key else None)

    def _with_number_cases(self, transform: InputTransform, thresholds: FloatArray) -> InputTransform:
        column_types = {
            self._parsed_type,
            *(step.column_type for step in self._numeric_steps if isinstance(step, SetColumnType)),
        }
        converted = {ColumnType.NUMERIC, ColumnType.DATE} <= column_types
        named = self._collect_special_numbers()
        points = np.union1d(named, _list_date_like_numbers()) if converted else named
        ends = np.empty(0)
        if any(isinstance(step, Discretize) for step in self._numeric_steps) or (
            converted and not transform.is_nominal
        ):
            seeds = np.concatenate([points, np.nextafter(named, np.inf), np.nextafter(named, -np.inf)])
            points, ends = find_breakpoints(
                lambda numbers: self._to_interval_indices(numbers, thresholds), seeds
            )
        results = zip(points.tolist(), self._to_constants(self._transform_numbers(points)), strict=True)
        special = ((x, value) for x, value in results if len(ends) or value not in (x, self._other_category))
        predicates: list[tuple[Predicate, Constant]] = [
            (SimplePredicate(transform.number_variable, "missing"), None)
        ]
        predicates += [
            (SimplePredicate(transform.number_variable, "in", tuple(xs)), value)
            for value, xs in _group_by_value(special).items()
        ]
        intervals = zip(ends.tolist(), self._to_constants(self._transform_numbers(ends)), strict=True)
        predicates += [
            (
                SimplePredicate(transform.number_variable, "<=", (end,))
                if end < MAX_FINITE
                else SimplePredicate(transform.number_variable, "known"),
                value,
            )
            for end, value in intervals
        ]
        clock = self._parsed_type is ColumnType.DATE and is_time_of_day(
            np.append(named, [] if converted else thresholds)
        )
        return replace(transform, number_cases=tuple(predicates), is_time_of_day=clock)

    def _collect_special_numbers(self) -> FloatArray:
        assert self._parsed_type
        numbers = [
            number for step in self._steps for number in _get_step_numbers(step)
        ] + self._list_missing_numbers()
        pattern, example = _STANDARD_FORMATS[self._parsed_type]
        texts = [text for text in self._texts if pattern.match(text)]
        named = Column(ColumnSchema("", ColumnType.NOMINAL, (example, *texts)), np.arange(1, len(texts) + 1))
        points = np.union1d(numbers, as_column_type(named, self._parsed_type, self._percentages).values)
        finite: FloatArray = points[np.isfinite(points)]
        return finite

    def _list_missing_numbers(self) -> list[float]:
        plain = _STANDARD_FORMATS[ColumnType.NUMERIC][0]
        missing_tokens = (
            self._options.missing if self._source_schema.column_type is ColumnType.NUMERIC else ()
        )
        return [float(text) for text in missing_tokens if plain.fullmatch(text)]

    def _transform_texts(self, texts: list[str]) -> dict[str, Constant]:
        texts = list(dict.fromkeys(texts))
        probe_texts = [*texts, _STANDARD_FORMATS[self._parsed_type][1]] if self._parsed_type else texts
        context = ParseContext(np.arange(len(probe_texts)), self._options)
        column = read_known_categories(
            self._source_schema, pa.chunked_array([probe_texts], pa.string()), context
        ).column
        return dict(zip(texts, self._to_constants(self._apply_steps(column, self._steps)), strict=False))

    def _transform_numbers(self, numbers: FloatArray) -> Array:
        assert self._parsed_type
        if len(numbers) == 0:
            return numbers
        values = np.where(np.isin(numbers, self._list_missing_numbers()), np.nan, numbers)
        with np.errstate(all="ignore"):
            return self._apply_steps(
                Column(ColumnSchema(self._source_schema.name, self._parsed_type), values), self._numeric_steps
            )

    def _apply_steps(self, column: Column, steps: Sequence[ColumnStep]) -> Array:
        for step in steps:
            column = step.apply(column)
        return recode_column(column, self._feature_schema)

    def _to_interval_indices(self, numbers: FloatArray, thresholds: FloatArray) -> Array:
        """Map `numbers` to indices that are equal where the model cannot distinguish them."""
        values = self._transform_numbers(numbers)
        if self._feature_schema.is_nominal:
            return np.where(np.isin(values, [MISSING, *self._used_categories]), values, UNSEEN)
        return np.where(is_missing(values), MISSING, np.searchsorted(thresholds, values))

    def _to_constants(self, values: Array) -> list[Constant]:
        if self._feature_schema.is_nominal:
            return [
                None if code == MISSING else self._category_names.get(code, self._other_category)
                for code in values.tolist()
            ]
        return [
            None if value != value else value for value in np.clip(values, -MAX_FINITE, MAX_FINITE).tolist()
        ]


def _get_step_numbers(step: ColumnStep) -> Iterable[float]:
    return (
        step.numbers
        if isinstance(step, DeclareMissing)
        else step.thresholds
        if isinstance(step, Discretize)
        else ()
    )


def _list_date_like_numbers() -> FloatArray:
    """Return the numbers that can convert to dates: years, serial days, and dates such as 20240131."""
    days = np.arange("1000-01-01", "3000-01-01", dtype="datetime64[D]")
    months = days.astype("datetime64[M]")
    years, month = np.divmod(months.astype(int), 12)
    compact_dates = (years + 1970) * 10_000 + (month + 1) * 100 + (days - months).astype(int) + 1
    numbers: FloatArray = np.append(np.arange(200_001.0), compact_dates)
    return numbers


def _group_by_value(pairs: Iterable[tuple[Key, Constant]]) -> dict[Constant, list[Key]]:
    groups: dict[Constant, list[Key]] = {}
    for key, value in pairs:
        groups.setdefault(value, []).append(key)
    return groups
