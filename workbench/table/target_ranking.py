"""Rank columns by how likely each is to be the target, and decide whether the user must be asked."""

import re
from dataclasses import dataclass

import numpy as np

from workbench.table.column import Column, ColumnType, Role, Table, is_missing
from workbench.table.roles import may_hold_outcomes

_GENERIC_NAME = re.compile(
    r"(class|label|target|outcome|response|y)( (label|class|variable|var|flag|value))?"
)
_OUTCOME_WORD = re.compile(
    r"\b(target|label|outcome|churn\w*|attrit\w*|default(ed|er)?|fraud\w*|surviv\w*|bad|good|exited|died|death"
    r"|dead|deceased|mortality|diagnosis|disease|malignant|spam|respon(ded|se)|convert(ed)?|conversion"
    r"|purchased?|bought|buys?|subscribed|click(ed)?|approved|accepted|admit(ted)?|readmitted|denied|deny"
    r"|cancell?ed|lapsed?|left|dropout|bankrupt\w*|fail(ed|ure)?|passed|success|won|winner|result|decision"
    r"|species|play)\b"
)
# Often a target, but as often an input.
_MEASURE_WORD = re.compile(
    r"\b(risk|quality|rating|score|grade|price|sales|revenue|profit|charges|cost|claims?|loss"
    r"|salary|wage|income|yield|demand|satisfaction)\b"
)
# Likewise, but only for a column of a few classes: otherwise it holds codes.
_CATEGORY_WORD = re.compile(r"\b(class|status)\b")
_PRICE_NAME = re.compile(r"(\w+ )?(price|sales)")
_DEMOGRAPHIC_WORD = re.compile(r"\b(sex|gender|male|female|race|marital|married|region|country|state|city)\b")
_FLAG_VALUES = ({"0", "1"}, {"no", "yes"}, {"n", "y"}, {"false", "true"}, {"bad", "good"})
_GENERIC_SCORE, _OUTCOME_SCORE, _MEASURE_SCORE = 4.0, 3.0, 1.0
_MAX_CLASS_COUNT = 10
# Up to this size, a table whose last column has a few classes is taken for a textbook example.
_MAX_TEXTBOOK_ROW_COUNT = 100
_SAMPLE_ROW_COUNT = 10_000


@dataclass(frozen=True)
class _Candidate:
    """`class_count` is 0 for a continuous number or a date. A flag has two values, such as yes and no."""

    column: Column
    name: str
    name_score: float
    class_count: int
    is_flag: bool
    missing_fraction: float

    @property
    def has_few_classes(self) -> bool:
        return 2 <= self.class_count <= _MAX_CLASS_COUNT


def suggest_targets(table: Table) -> list[str]:
    """Return the column names, best target candidate first, or [] if the default target is unambiguous."""
    columns = [column for column in table.columns if column.role in (Role.INPUT, Role.TARGET)]
    has_coordinates = {"x", "z"} <= {column.name.lower() for column in columns}
    candidates = [_measure_column(column, has_coordinates) for column in columns]
    if len(candidates) < 2 or _is_last_column_clear_target(candidates, table.n_rows):
        return []
    position_scores = {columns[0]: 0.5, columns[-1]: 0.75}
    candidates.sort(key=lambda entry: -_compute_score(entry) - position_scores.get(entry.column, 0))
    ignored_names = [column.name for column in table.get_columns_by_role(Role.IGNORED)]
    return [candidate.column.name for candidate in candidates] + ignored_names


def _measure_column(column: Column, has_coordinates: bool) -> _Candidate:
    name = " ".join(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column.name).lower()))
    sample = column.values[:: len(column.values) // _SAMPLE_ROW_COUNT + 1]
    missing = is_missing(sample)
    if column.schema.is_nominal:
        class_count = len(column.schema.categories)
        texts = {text.lower() for text in column.schema.categories[:3]}
    else:
        distinct = np.unique(sample[~missing])
        if len(distinct) == 1:
            # The sample can miss a rare event.
            distinct = np.unique(column.values[~is_missing(column.values)])
        is_discrete = len(distinct) <= _MAX_CLASS_COUNT and (distinct == np.floor(distinct)).all()
        class_count = len(distinct) if is_discrete and column.schema.column_type is ColumnType.NUMERIC else 0
        texts = {f"{value:g}" for value in distinct[:3]}
    if _GENERIC_NAME.fullmatch(name) and not (name == "y" and has_coordinates):
        # "class" also names inputs, such as that of a ticket.
        name_score = _OUTCOME_SCORE if name == "class" else _GENERIC_SCORE
    elif _OUTCOME_WORD.search(name) and (2 <= class_count <= _MAX_CLASS_COUNT or "target" in name):
        name_score = _OUTCOME_SCORE
    else:
        is_category = 2 <= class_count <= _MAX_CLASS_COUNT and _CATEGORY_WORD.search(name)
        name_score = _MEASURE_SCORE * bool(is_category or _MEASURE_WORD.search(name))
    return _Candidate(column, name, name_score, class_count, texts in _FLAG_VALUES, float(missing.mean()))


def _compute_score(candidate: _Candidate) -> float:
    column, score = candidate.column, candidate.name_score
    if column.schema.column_type is ColumnType.DATE:
        score -= 2
    elif candidate.class_count > _MAX_CLASS_COUNT:
        score -= 1 if may_hold_outcomes(column) else 4
    elif candidate.class_count == 2:
        score += 1.75 if candidate.is_flag else 1.5
    elif candidate.class_count == 0:
        score += 1 + candidate.name_score / 2
    else:
        score += 0.75
    # A target is rarely missing.
    score -= 0.5 * (candidate.missing_fraction > 0) + 2 * candidate.missing_fraction
    return score - 1.5 * bool(_DEMOGRAPHIC_WORD.search(candidate.name))


def _is_last_column_clear_target(candidates: list[_Candidate], row_count: int) -> bool:
    *others, last = candidates
    if last.column.role is not Role.TARGET:
        return False
    if any(other.name_score >= max(last.name_score, _OUTCOME_SCORE) for other in others):
        return False
    if last.name_score >= _OUTCOME_SCORE or _PRICE_NAME.fullmatch(last.name):
        return True
    if not last.has_few_classes or _DEMOGRAPHIC_WORD.search(last.name):
        return False
    if row_count <= _MAX_TEXTBOOK_ROW_COUNT:
        return True
    is_unnamed = last.name == "column"
    is_only_class_column = (last.column.schema.is_nominal or last.is_flag) and not any(
        other.has_few_classes or other.name_score for other in others
    )
    return last.missing_fraction == 0 and (is_unnamed or is_only_class_column)
