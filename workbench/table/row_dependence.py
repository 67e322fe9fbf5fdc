"""Detection of the columns that make rows dependent: a repeating identifier, and a time order."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from workbench.base.arrays import Array, FloatArray, IntArray
from workbench.table.column import Column, ColumnType, is_missing, is_time_of_day

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|#")
_IDENTIFIER_WORDS = {"id", "identifier", "uuid", "guid", "key", "no", "nr", "num", "number", "#"}
# What a row is about: a tree is meant for new ones of these.
_SUBJECT_WORDS = {
    "account", "applicant", "borrower", "client", "cust", "customer", "employee", "household", "member",
    "participant", "patient", "person", "respondent", "student", "subject", "subscriber", "user",
}  # fmt: skip
_SUBJECT_IDENTIFIER_WORDS = _IDENTIFIER_WORDS | {"code", "name", "ref", "email"}
# With these, "id" or "no" names a category code or a position in a sequence.
_ATTRIBUTE_WORDS = {
    "age", "category", "city", "class", "country", "county", "day", "hour", "level", "month", "of",
    "quarter", "region", "segment", "state", "status", "type", "week", "year", "zip",
}  # fmt: skip
_BIRTH_DATE_NAME = re.compile(r"(?i)birth|born|(?<![a-z])dob(?![a-z])")
_MIN_SUBJECT_COUNT = 5
_MIN_GROUP_COUNT = 20
_MIN_REPEAT_FRACTION = 0.01
# A count, such as "claims_no", has one frequent value; an identifier has none.
_MAX_GROUP_FRACTION = 0.2

_MIN_DISTINCT_TIMES = 6
_MIN_TIME_ROWS = 30
_MIN_KNOWN_TIME_FRACTION = 0.9
_MIN_SORTED_FRACTION = 0.95
_SIGNIFICANCE_LEVEL = 0.01
_MAX_TESTED_STRATA = 5
# The chi-square approximation needs this many rows of a stratum in each period.
_MIN_EXPECTED_ROWS = 4
# The effect of an attribute, such as a date of hire, is a trend or a band: at most two swings.
_MIN_SWING_COUNT = 5
_SWING_STANDARD_ERRORS = 4.5


def find_group_column(columns: Iterable[Column], rows: IntArray) -> Column | None:
    """Return the identifier among `columns` that repeats in `rows`, or None.

    Of several, a person's is preferred, and then the one with the fewest values, which may nest the others.
    """
    candidates = []
    for column in columns:
        min_group_count = _get_min_group_count(column.name)
        if min_group_count is None or column.schema.column_type is ColumnType.DATE:
            continue
        values = column.values[rows]
        values = values[~is_missing(values)]
        sizes = np.unique(values, return_counts=True)[1]
        if (
            len(sizes) >= min_group_count
            and len(values) - len(sizes) >= max(2, _MIN_REPEAT_FRACTION * len(rows))
            and (min_group_count == _MIN_SUBJECT_COUNT or sizes.max() <= _MAX_GROUP_FRACTION * len(rows))
            and (values == np.floor(values)).all()
        ):
            is_subject = not _SUBJECT_WORDS.isdisjoint(_split_words(column.name))
            candidates.append(((not is_subject, len(sizes)), column))
    return min(candidates, key=lambda candidate: candidate[0])[1] if candidates else None


def is_identifier_name(name: str) -> bool:
    """Return whether `name` is like "customer_id" or "OrderNo", but not like "region_id"."""
    return _get_min_group_count(name) is not None


def _split_words(name: str) -> list[str]:
    """Return the lower-case words of `name`, which may be in camel case or run together as "userid"."""
    words = [word.lower() for word in _WORD.findall(name)]
    if len(words) == 1:
        for suffix in _IDENTIFIER_WORDS:
            if words[0].endswith(suffix) and words[0].removesuffix(suffix) in _SUBJECT_WORDS:
                return [words[0].removesuffix(suffix), suffix]
    return words


def _get_min_group_count(name: str) -> int | None:
    """Return how many values make a column called `name` an identifier, or None if no number does."""
    words = _split_words(name)
    if not words or not _ATTRIBUTE_WORDS.isdisjoint(words):
        return None
    if len(words) > 1 and words[-2] in _SUBJECT_WORDS and words[-1] in _SUBJECT_IDENTIFIER_WORDS:
        return _MIN_SUBJECT_COUNT
    is_bare_subject = len(words) == 1 and words[0] in _SUBJECT_WORDS
    is_identifier = words[-1] in _IDENTIFIER_WORDS or words[0] == "id"
    return _MIN_GROUP_COUNT if is_bare_subject or is_identifier else None


def list_event_dates(columns: Iterable[Column]) -> list[Column]:
    """Return those of `columns` that may say when a row was recorded: dates, but not dates of birth."""
    return [
        column
        for column in columns
        if column.schema.column_type is ColumnType.DATE
        and not _BIRTH_DATE_NAME.search(column.name)
        and not is_time_of_day(column.values)
    ]


def find_time_column(
    columns: Iterable[Column], rows: IntArray, strata: IntArray, groups: Array | None
) -> Column | None:
    """Return the first date among `columns` that orders `rows` and on which the target depends, or None.

    `strata` has each row's class or target quantile. The rows may be sorted within `groups` only. Unsorted
    rows qualify too if the target swings repeatedly along the date.
    """
    for column in list_event_dates(columns):
        times = column.values[rows]
        is_known = ~np.isnan(times)
        if np.count_nonzero(is_known) < max(_MIN_TIME_ROWS, _MIN_KNOWN_TIME_FRACTION * len(rows)):
            continue
        times, known_strata = times[is_known], strata[is_known]
        ranks = rank_times(times)
        if (
            np.count_nonzero(np.bincount(ranks)) >= _MIN_DISTINCT_TIMES
            and depends_on_time(ranks, known_strata)
            and (
                _is_sorted(times, None if groups is None else groups[is_known])
                or _count_swings(ranks, known_strata) >= _MIN_SWING_COUNT
            )
        ):
            return column
    return None


def rank_times(times: FloatArray) -> Array:
    """Return, for each of `times`, how many are earlier. A missing time counts as the earliest."""
    _, inverse, counts = np.unique(
        np.where(np.isnan(times), -np.inf, times), return_inverse=True, return_counts=True
    )
    ranks: Array = (np.cumsum(counts) - counts)[inverse]
    return ranks


def assign_periods(ranks: Array, period_count: int) -> Array:
    """Return each row's index among at most `period_count` consecutive periods of about equal size.

    `ranks` is the result of `rank_times`, so equal times share a period. No period is empty.
    """
    periods = (ranks - ranks.min()).astype(np.int64) * period_count // len(ranks)
    indices: Array = (np.cumsum(np.bincount(periods) > 0) - 1)[periods]
    return indices


def depends_on_time(ranks: Array, strata: IntArray) -> bool:
    """Return whether the rate of a stratum differs between periods, at any of several period lengths."""
    from scipy.special import chdtrc

    p_values = []
    for indicator, max_period_count in _iter_indicators(strata):
        period_count = 2
        while period_count <= max_period_count:
            scores = _compute_period_scores(assign_periods(ranks, period_count), indicator)
            if len(scores) > 1:
                p_values.append(chdtrc(len(scores) - 1, np.square(scores).sum()))
            period_count *= 3
    return bool(p_values) and bool(min(p_values) * len(p_values) < _SIGNIFICANCE_LEVEL)


def compute_shift_fraction(ranks: Array, strata: IntArray, period_count: int) -> float:
    """Return the largest fraction of a stratum's variance between periods that chance does not explain."""
    periods = assign_periods(ranks, period_count)
    sums = [
        np.square(_compute_period_scores(periods, indicator)).sum()
        for indicator, _ in _iter_indicators(strata)
    ]
    return float(1 - periods.max() / max([periods.max(), 1, *sums])) if periods.max() else 0.0


def _iter_indicators(strata: IntArray) -> Iterator[tuple[Array, int]]:
    """Yield the indicator of each of the largest strata, and the most periods that its rows can fill."""
    sizes = np.bincount(strata)
    for stratum in np.argsort(-sizes)[: min(np.count_nonzero(sizes) - 1, _MAX_TESTED_STRATA)]:
        yield strata == stratum, min(sizes[stratum], len(strata) - sizes[stratum]) // _MIN_EXPECTED_ROWS


def _compute_period_scores(periods: Array, indicator: Array) -> FloatArray:
    """Return the z-score of the mean of `indicator` in each period."""
    sizes, rate = np.bincount(periods), indicator.mean()
    scores: FloatArray = (np.bincount(periods, indicator) - sizes * rate) / np.sqrt(sizes * rate * (1 - rate))
    return scores


def _is_sorted(times: FloatArray, groups: Array | None) -> bool:
    """Return whether nearly all steps between `times` have one sign, overall or within `groups`."""
    steps = np.diff(times)
    for candidate_steps in (steps,) if groups is None else (steps, steps[groups[1:] == groups[:-1]]):
        rises, falls = np.count_nonzero(candidate_steps > 0), np.count_nonzero(candidate_steps < 0)
        min_step_count = _MIN_DISTINCT_TIMES - 1 if candidate_steps is steps else len(times) / 4
        if max(rises, falls) >= max(min_step_count, _MIN_SORTED_FRACTION * (rises + falls)):
            return True
    return False


def _count_swings(ranks: Array, strata: IntArray) -> int:
    """Return the most alternating, significant rises and falls that the rate of a stratum makes."""
    swing_counts = [0]
    for indicator, max_period_count in _iter_indicators(strata):
        scores = _compute_period_scores(
            assign_periods(ranks, min(max(max_period_count // 2, 1), 50)), indicator
        )
        swing_count, direction, low, high = 0, 0, scores[0], scores[0]
        for score in scores:
            low, high = min(low, score), max(high, score)
            has_risen = direction <= 0 and score - low > _SWING_STANDARD_ERRORS
            if has_risen or (direction >= 0 and high - score > _SWING_STANDARD_ERRORS):
                swing_count, direction, low, high = swing_count + 1, 1 if has_risen else -1, score, score
        swing_counts.append(swing_count)
    return max(swing_counts)
