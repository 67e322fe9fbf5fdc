"""Type inference and parsing for one column: numbers, dates or categories."""

import re
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.base.arrays import Array, BoolArray, FloatArray
from workbench.table.column import Column, ColumnSchema, ColumnType
from workbench.table.parsing.categories import read_categories, read_known_categories
from workbench.table.parsing.context import ParseContext, ParsedColumn
from workbench.table.parsing.dates import (
    are_false_year_months,
    is_time_only,
    match_date_format,
    match_date_formats,
    read_dates,
)
from workbench.table.parsing.durations import is_minutes_and_seconds, match_duration_formats, read_durations
from workbench.table.parsing.messages import CellNote, quote_text
from workbench.table.parsing.missing_values import clean_texts, is_missing_token, mask_tokens
from workbench.table.parsing.numbers import (
    NumberFormat,
    detect_decimal_marks,
    match_number_format,
    match_number_formats,
    read_numbers,
)
from workbench.table.parsing.patterns import DigitPatterns, get_digit_pattern
from workbench.table.parsing.typed import as_text, convert_typed_column

# A column with more distinct numbers than this holds measurements, not numbered categories.
_MAX_NUMBERED_CATEGORIES = 12
_MAX_DIGITS = 15
_MAX_INVALID_TIME_FRACTION = 0.005
_CODE = re.compile(r"[A-Za-z]+-?\d[\w.]*|\d+[A-Za-z]\w*")
_POSTCODE_NAME = re.compile(
    r"(?i)(^|[^a-z]|(?-i:(?<=[a-z])(?=[A-Z])))"
    r"(zip([\W_]?(code|cd))?|post(al)?[\W_]?(code|cd)|postal|pin[\W_]?code|plz|postleitzahl|fips([\W_]?code)?)"
    r"[\W_]?\d?$"
)
_AGGREGATE_NAME = re.compile(r"(?i)(^|[\W_])(per|by|in|of|mean|median|avg|count|num|total)[\W_]")
_POSTCODE_PATTERN = re.compile(r"\d{3,9}(-\d{4}|\.0)?")
_OPEN_BAND = re.compile(
    r"(?i)\d[\d.,]* ?(\+|plus|(or|and|&) (more|over|above|older|less|fewer|under|below))"
    r"|(under|over|below|above|up to|(less|more|fewer) than) \d[\d.,]*"
)
_MAX_BAND_COUNT = 30
_MAX_MARK_COUNT, _MIN_MARKED_NUMBER_COUNT = 3, 5
_LETTER_MARK = re.compile(r"(?i)x{1,3}|[cdsuwz]|n[cdeprs]|ds")


def infer_column(name: str, raw_values: pa.ChunkedArray, context: ParseContext) -> ParsedColumn:
    if is_postcode_name(name) and _holds_postcodes(raw_values, context):
        note = f"{quote_text(name)} holds postcodes, which are read as categories."
        return _read_categories_with_note(name, as_text(raw_values), context, note)
    if column := convert_typed_column(name, raw_values):
        notes = (f"The durations in {quote_text(name)} are read as seconds.",)
        is_duration = pa.types.is_duration(raw_values.type)
        return ParsedColumn(_mask_missing_numbers(column, context), notes if is_duration else ())
    texts = as_text(raw_values)
    sample = sample_patterns(texts, context)
    if durations := _parse_durations(
        ColumnSchema(name, ColumnType.NUMERIC), texts, sample, context, forced=False
    ):
        return durations
    is_missing_pattern = _find_missing_patterns(sample)
    min_count = 0.4 * sample.counts[~is_missing_pattern].sum()
    column_type = None
    forms = match_number_formats(sample, allow_bounds=True)
    number_count = 0 if all(form.bound for form in forms.values()) else sample.counts[list(forms)].sum()
    date_count = sample.counts[list(match_date_formats(sample))].sum()
    words = [sample.names[index] for index in np.flatnonzero(~is_missing_pattern) if index not in forms]
    if date_count > min_count and date_count >= number_count:
        column_type = ColumnType.DATE
    elif number_count > min_count or (number_count >= _MIN_MARKED_NUMBER_COUNT and _are_letter_marks(words)):
        column_type = ColumnType.NUMERIC
    if column_type is None and (min_count > 0 or texts.null_count == len(texts)):
        return read_categories(name, texts, context)
    return _parse_numbers_or_dates(
        ColumnSchema(name, column_type or ColumnType.NUMERIC), texts, sample, context, forced=False
    )


def is_postcode_name(name: str) -> bool:
    """Return whether `name` is like "zip_code" or "BillingPostcode", but not like "stores per zip"."""
    return bool(_POSTCODE_NAME.search(name)) and not _AGGREGATE_NAME.search(name)


def read_column(
    column_schema: ColumnSchema, raw_values: pa.ChunkedArray, context: ParseContext
) -> ParsedColumn:
    """Parse `raw_values` as the type of `column_schema`, without type inference."""
    if column_schema.categories:
        return read_known_categories(column_schema, as_text(raw_values), context)
    if column_schema.is_nominal:
        return read_categories(column_schema.name, as_text(raw_values), context)
    if (
        column := convert_typed_column(column_schema.name, raw_values)
    ) and column.schema.column_type is column_schema.column_type:
        return ParsedColumn(_mask_missing_numbers(column, context))
    texts = as_text(raw_values)
    sample = sample_patterns(texts, context)
    if column_schema.column_type is ColumnType.NUMERIC and (
        durations := _parse_durations(column_schema, texts, sample, context, forced=True)
    ):
        return durations
    return _parse_numbers_or_dates(column_schema, texts, sample, context, forced=True)


# Header and footer detection ask about the same cells several times.
@lru_cache(maxsize=8192)
def is_number_or_date(text: str) -> bool:
    """Return whether `text` has the pattern of a number or a date."""
    pattern = get_digit_pattern(text)
    return bool(match_number_format(pattern) or match_date_format(pattern))


def _holds_postcodes(raw_values: pa.ChunkedArray, context: ParseContext) -> bool:
    sample = sample_patterns(as_text(raw_values), context)
    is_postcode = [bool(_POSTCODE_PATTERN.fullmatch(name)) for name in sample.names]
    return bool(sample.counts[is_postcode].sum() > sample.counts[~_find_missing_patterns(sample)].sum() / 2)


def _parse_durations(
    column_schema: ColumnSchema,
    texts: pa.ChunkedArray,
    sample: DigitPatterns,
    context: ParseContext,
    forced: bool,
) -> ParsedColumn | None:
    """Parse `texts` as seconds. Unless `forced`, return None for times of day and for a few labels."""
    known_count = sample.counts[~_find_missing_patterns(sample)].sum()
    if sample.counts[list(match_duration_formats(sample))].sum() <= 0.8 * known_count:
        return None
    patterns = DigitPatterns(clean_texts(texts, context.options.missing))
    formats = match_duration_formats(patterns)
    values = read_durations(patterns, formats)
    is_unit_certain = not all(map(is_minutes_and_seconds, formats.values()))
    unparsed_rows = np.flatnonzero(np.isnan(values) & ~_find_missing_patterns(patterns)[patterns.codes])
    if not forced:
        if len(unparsed_rows) > max(1, 0.1 * len(values)):
            return None
        clock_values = read_dates(column_schema.name, patterns, match_date_formats(patterns), context).values
        non_clock_count = np.count_nonzero(np.isnan(clock_values) & ~np.isnan(values))
        has_few_values = len(pc.unique(values)) <= (
            min(_MAX_NUMBERED_CATEGORIES, len(values) / 2) if is_unit_certain else _MAX_NUMBERED_CATEGORIES
        )
        if has_few_values or non_clock_count <= min(1, _MAX_INVALID_TIME_FRACTION * len(values)):
            return None
    note = f"The durations in {quote_text(column_schema.name)} are read as seconds"
    note += "." if is_unit_certain else ": 1:30 is 90."
    return ParsedColumn(
        Column(column_schema, values),
        (note,),
        unparsed_count=len(unparsed_rows),
        unparsed_examples=_describe_rows(patterns, unparsed_rows, context),
    )


def _describe_rows(patterns: DigitPatterns, rows: Array, context: ParseContext) -> tuple[str, ...]:
    return tuple(f"{quote_text(patterns.get_text(row))} in row {context.rows[row]:,}" for row in rows[:3])


def _parse_numbers_or_dates(
    column_schema: ColumnSchema,
    texts: pa.ChunkedArray,
    sample: DigitPatterns,
    context: ParseContext,
    forced: bool,
) -> ParsedColumn:
    """Parse `texts` as numbers or dates. Unless `forced`, fall back to categories if they are neither."""
    name, numeric = column_schema.name, column_schema.column_type is ColumnType.NUMERIC
    if numeric and (plain := parse_plain_numbers(column_schema, texts, sample, context)):
        return plain
    patterns = DigitPatterns(clean_texts(texts, context.options.missing))
    missing_mask = _find_missing_patterns(patterns)
    if numeric:
        formats = match_number_formats(patterns, allow_bounds=context.options.reads_bounds)
        if not forced and (code := _find_first_code(patterns, formats)) is not None:
            note = CellNote(
                f"{quote_text(name)} holds codes such as {quote_text(patterns.get_text(code))}, "
                "which stay text.",
                f"{quote_text(name)} holds codes, which stay text.",
            )
            return _read_categories_with_note(name, texts, context, note)
        numbers = read_numbers(name, patterns, formats, context)
        values, notes, detected = numbers.values, list(numbers.notes), {"decimal_mark": numbers.detected_mark}
        bound_shapes = [pattern for pattern, text_format in formats.items() if text_format.bound]
        if bound_shapes and not forced and _are_band_labels(patterns, bound_shapes, values, missing_mask):
            return read_categories(name, texts, context)
        has_word_unit = any(text_format.has_word_unit for text_format in formats.values())
        if not forced and (not formats or (has_word_unit and not _is_continuous(values))):
            return read_categories(name, texts, context)
    else:
        date_formats = match_date_formats(patterns)
        dates = read_dates(name, patterns, date_formats, context)
        values, notes, detected = dates.values, list(dates.notes), {"date_order": dates.detected_order}
        if not forced and are_false_year_months(date_formats, values):
            return read_categories(name, texts, context)
        time_patterns = [
            pattern for pattern, text_format in date_formats.items() if is_time_only(text_format)
        ]
        if (
            not forced
            and time_patterns
            and not _is_time_column(values[np.isin(patterns.codes, time_patterns)])
        ):
            return read_categories(name, texts, context)
    unparsed_rows = np.flatnonzero(np.isnan(values) & ~missing_mask[patterns.codes])
    examples = _describe_rows(patterns, unparsed_rows, context)
    if examples and not forced and not _has_only_entry_errors(patterns, unparsed_rows, values):
        mixed = "numbers" if numeric else "dates"
        fact = f"{quote_text(name)} is read as categories, since it mixes {mixed} with text"
        note = CellNote(f"{fact} like {examples[0]}.", f"{fact}.")
        return _read_categories_with_note(name, texts, context, note)
    missing_tokens = [
        patterns.get_text(patterns.get_first_row(missing_pattern))
        for missing_pattern in np.flatnonzero(missing_mask).tolist()
    ]
    notes += _describe_missing_tokens(name, missing_tokens)
    column = _mask_missing_numbers(Column(column_schema, values), context)
    detected_options = {option: choice for option, choice in detected.items() if choice}
    has_text_numbers = numeric and any(
        text_format.bound or text_format.unit == "%" for text_format in formats.values()
    )
    return ParsedColumn(
        column,
        tuple(notes),
        detected_options,
        len(unparsed_rows),
        examples,
        has_text_numbers,
        tuple(missing_tokens),
    )


def parse_plain_numbers(
    column_schema: ColumnSchema, texts: pa.ChunkedArray, sample: DigitPatterns, context: ParseContext
) -> ParsedColumn | None:
    """Fast path: cast `texts` with Arrow.

    Return None if that fails or the column may hold codes such as 007.
    """
    formats = match_number_formats(sample)
    missing_tokens = [name for name in sample.names if is_missing_token(name)]
    has_decimal_point = detect_decimal_marks(formats) == {"."}
    if len(formats) + len(missing_tokens) < len(sample.names) or any(
        text_format.unit or text_format.is_code for text_format in formats.values()
    ):
        return None
    if not has_decimal_point and any(text_format.decimal_marks for text_format in formats.values()):
        return None
    tokens = [*filter(None, missing_tokens), *context.options.missing]
    known = mask_tokens(texts, [*tokens, "?"]) if tokens or "?" in _sample_texts(texts).to_pylist() else texts
    values = np.empty(len(texts))
    start = 0
    for chunk in known.chunks:
        try:
            numbers = chunk.cast(pa.float64() if has_decimal_point else pa.int64()).to_numpy(
                zero_copy_only=False
            )
        except pa.ArrowInvalid:
            return None
        values[start : start + len(chunk)] = numbers
        start += len(chunk)
    if not has_decimal_point:
        lengths = pc.binary_length(known)
        padded = pc.and_(pc.starts_with(known, "0"), pc.greater(lengths, 1))
        if (
            pc.any(padded).as_py()
            or (pc.max(lengths).as_py() or 0) > _MAX_DIGITS
            or known.null_count == len(known)
        ):
            return None
    column = _mask_missing_numbers(Column(column_schema, values), context)
    return ParsedColumn(
        column,
        _describe_missing_tokens(column_schema.name, missing_tokens),
        {"decimal_mark": "."} if has_decimal_point else {},
        missing_tokens=tuple(missing_tokens),
    )


def sample_patterns(texts: pa.ChunkedArray, context: ParseContext) -> DigitPatterns:
    return DigitPatterns(clean_texts(_sample_texts(texts), context.options.missing))


def _sample_texts(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return about 1,000 non-empty texts, evenly spaced over the column."""
    if len(texts) <= 1000:
        return texts
    if texts.null_count > len(texts) / 2:
        texts = texts.drop_null()
    parts = [texts[start : start + 50] for start in range(0, len(texts), max(50, len(texts) // 20))]
    return pa.chunked_array([chunk for part in parts for chunk in part.chunks], texts.type)


def _find_missing_patterns(patterns: DigitPatterns) -> BoolArray:
    return np.array([is_missing_token(name) for name in patterns.names], bool)


def _describe_missing_tokens(name: str, missing_tokens: list[str]) -> tuple[str, ...]:
    words = ", ".join(quote_text(token) for token in missing_tokens if token)
    start, end = f"In {quote_text(name)},", "is read as missing."
    return (CellNote(f"{start} {words} {end}", f"{start} text like NA {end}"),) if words else ()


def _find_first_code(patterns: DigitPatterns, formats: dict[int, NumberFormat]) -> int | None:
    """In an integer column, return the row of a code such as 007, or of an overlong number if most are
    overlong.
    """
    if any(text_format.decimal_marks for text_format in formats.values()):
        return None
    long = [
        pattern
        for pattern in formats
        if (digits := patterns.names[pattern].removeprefix("-")).isdigit() and len(digits) > _MAX_DIGITS
    ]
    codes = [pattern for pattern, text_format in formats.items() if text_format.is_code]
    codes += long if patterns.counts[long].sum() > patterns.counts[list(formats)].sum() / 2 else []
    return patterns.get_first_row(codes[0]) if codes else None


def _is_continuous(values: FloatArray) -> bool:
    known = values[~np.isnan(values)]
    return bool((known != np.floor(known)).any()) or len(pc.unique(known)) > _MAX_NUMBERED_CATEGORIES


def _are_band_labels(
    shapes: DigitPatterns, bound_shapes: list[int], values: FloatArray, is_missing_shape: BoolArray
) -> bool:
    """Return whether the bounds belong to a short scale such as 1, 2, >2, not to censored measurements."""
    exact_values = np.where(np.isin(shapes.codes, bound_shapes), np.nan, values)
    other_rows = np.flatnonzero(np.isnan(exact_values) & ~is_missing_shape[shapes.codes])
    return not _is_continuous(exact_values) and not _has_only_entry_errors(shapes, other_rows, exact_values)


def _is_time_column(values: FloatArray) -> bool:
    """Return False for durations such as 45:10, and for a few recurring times, which may be classes."""
    n_distinct = len(pc.unique(values))
    has_few_values = n_distinct <= min(_MAX_NUMBERED_CATEGORIES, len(values) / 2)
    return not has_few_values and bool(np.isnan(values).mean() <= _MAX_INVALID_TIME_FRACTION)


def _has_only_entry_errors(patterns: DigitPatterns, unparsed_rows: Array, values: FloatArray) -> bool:
    """Return whether the texts in `unparsed_rows` are data entry errors, not categories such as "5more" or
    "V57".
    """
    unparsed_fraction = len(unparsed_rows) / (len(unparsed_rows) + np.count_nonzero(~np.isnan(values)))
    words = pc.unique(patterns.texts.take(unparsed_rows))
    if sum(bool(_CODE.fullmatch(word)) for word in words[:100].to_pylist()) >= 5:
        return False
    distinct_count = len(pc.unique(values[~np.isnan(values)]))
    # "10+" is the highest band of a scale, not a missing value.
    if (
        distinct_count <= _MAX_BAND_COUNT
        and len(words) < len(unparsed_rows)
        and any(map(_OPEN_BAND.fullmatch, words[:100].to_pylist()))
    ):
        return False
    if _is_continuous(values):
        if distinct_count >= _MIN_MARKED_NUMBER_COUNT and _are_letter_marks(words[:100].to_pylist()):
            return True
        return bool(unparsed_fraction <= 0.1 or (unparsed_fraction < 0.5 and len(words) <= 3))
    if len(unparsed_rows) == 1:
        return bool(unparsed_fraction < 0.5)
    return bool(unparsed_fraction <= (0.1 if len(words) == len(unparsed_rows) else 0.005))


def _are_letter_marks(words: list[str]) -> bool:
    """Return whether `words` are a few marks such as "x" or "NP", which replace suppressed numbers."""
    return len(words) <= _MAX_MARK_COUNT and all(map(_LETTER_MARK.fullmatch, words))


def _read_categories_with_note(
    name: str, texts: pa.ChunkedArray, context: ParseContext, note: str
) -> ParsedColumn:
    parsed = read_categories(name, texts, context)
    return replace(parsed, notes=(note, *parsed.notes))


def _mask_missing_numbers(column: Column, context: ParseContext) -> Column:
    """Set numeric missing-value tokens to NaN: -999 also matches -999.0 and a workbook's typed number."""
    missing_numbers = [
        float(text) for text in context.options.missing if re.fullmatch(r"-?\d+(\.\d+)?", text)
    ]
    if not missing_numbers or column.schema.column_type is not ColumnType.NUMERIC:
        return column
    return replace(column, values=np.where(np.isin(column.values, missing_numbers), np.nan, column.values))
