"""Default column roles."""

import re
from dataclasses import replace

import numpy as np

from workbench.base.arrays import FloatArray
from workbench.table.column import Column, ColumnType, Role, Table, is_missing
from workbench.table.parsing.messages import format_list, quote_text

_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|row|row[\W_]?names?|s\.?no|sr\.?no)\.?$|^id[\W_]|^(row[\W_]?)?index$)"
    r"|[a-z](Id|ID)$|^(id|ID)[A-Z][a-z]"
    # What pandas and readr call an index that has no name.
    r"|^Unnamed: 0$|^__index_level_0__$|^\.\.\.1$"
)
# Names that may also stand for a quantity or a category, as in "chromosome number" or "zone code".
_SERIAL_NUMBER_NAME = re.compile(
    r"(?i:(^|[\W_])(nr|no|num|key|code|serial)\.?$|(number|nummer|#)$)|[a-z](No|Nr|Num|Key|Code)$"
    r"|(?i:id$)"
)
_WORD_ENDING_IN_ID = re.compile(
    r"(?i)(aid|oid|acid|bid|grid|fluid|quid|solid|valid|lipid|rapid|humid|hybrid|covid|kid|mid|arid)$"
)
_TARGET_NAME = re.compile(r"(?i)class|label|target|outcome|response|y")
# Such a column is an identifier only if it mostly counts up.
_AMBIGUOUS_IDENTIFIER_NAME = re.compile(r"(?i)id$|^column 1$")
_QUANTITY_NAME = re.compile(r"(?i)^.$|year|age|time|day|week|month|hour|dose|score|value|amount|size|level")
# With fewer rows, a real input may well have no value twice. A name such as "id" needs less evidence.
_MIN_IDENTIFIER_ROWS, _MIN_NAMED_IDENTIFIER_ROWS = 10, 4
# With fewer rows, row numbers must start at 0 or 1.
_MIN_OFFSET_ROW_NUMBER_ROWS = 30
_MIN_TARGET_FILL_FRACTION = 0.1
# A column such as "cluster_id" may hold this many classes.
_MAX_IDENTIFIER_CLASSES = 30
_MIN_FREE_TEXT_WORDS = 4
_TARGET_NOTE_PREFIX = "The target is "


def with_default_roles(table: Table) -> Table:
    """Choose a target if there is none, and ignore empty, constant and identifier columns."""
    columns = list(table.columns)
    notes = list(table.notes)
    reasons = {
        index: _find_reason_to_ignore(table, index)
        for index, column in enumerate(columns)
        if column.role is Role.INPUT
    }
    if not table.get_columns_by_role(Role.TARGET) and (candidates := _list_target_candidates(table)):
        eligible = (index for index in candidates if not reasons[index] and may_hold_outcomes(columns[index]))
        target = next(eligible, candidates[0])
        if target != candidates[0] and not _TARGET_NAME.fullmatch(columns[target].name):
            # The table does not follow the convention of the last column, so a name is better evidence.
            target = next(
                (index for index in eligible if _TARGET_NAME.fullmatch(columns[index].name)), target
            )
        columns[target] = replace(columns[target], role=Role.TARGET)
        del reasons[target]
        if target != candidates[0]:
            notes.append(
                f"{_TARGET_NOTE_PREFIX}{quote_text(columns[target].name)}, since "
                f"{quote_text(columns[candidates[0]].name)} holds identifiers, a constant or free text."
            )
    ignored: dict[str, list[str]] = {}
    for index, reason in reasons.items():
        if reason:
            columns[index] = replace(columns[index], role=Role.IGNORED)
            ignored.setdefault(reason, []).append(columns[index].name)
    notes += [f"Ignored as {reason}: {format_list(names)}." for reason, names in ignored.items()]
    return Table(tuple(columns), tuple(notes))


def without_default_target(table: Table) -> Table:
    """Make the target that `with_default_roles` chose an input, and remove the note on that choice."""
    return Table(
        tuple(
            replace(column, role=Role.INPUT) if column.role is Role.TARGET else column
            for column in table.columns
        ),
        tuple(note for note in table.notes if not note.startswith(_TARGET_NOTE_PREFIX)),
    )


def _list_target_candidates(table: Table) -> list[int]:
    """Return the indices of the inputs from last to first, without those of occasional remarks."""
    filled_counts = {
        index: np.count_nonzero(~is_missing(column.values))
        for index, column in reversed(list(enumerate(table.columns)))
        if column.role is Role.INPUT
    }
    min_count = _MIN_TARGET_FILL_FRACTION * table.n_rows
    return [index for index, count in filled_counts.items() if count > min_count] or [
        index for index, count in filled_counts.items() if count
    ]


def may_hold_outcomes(column: Column) -> bool:
    """Return False for free text, and for an identifier that repeats, such as a customer's."""
    known = column.values[~is_missing(column.values)]
    if _IDENTIFIER_NAME.search(column.name) and len(np.unique(known)) > _MAX_IDENTIFIER_CLASSES:
        return False
    if not column.schema.is_nominal:
        return True
    counts = np.bincount(known)
    texts = [column.schema.categories[code] for code in np.flatnonzero(counts)[:1000]]
    has_unique_texts = np.count_nonzero(counts == 1) > max(2, len(known) / 4)
    return not (has_unique_texts and np.mean([len(text.split()) for text in texts]) >= _MIN_FREE_TEXT_WORDS)


def _find_reason_to_ignore(table: Table, index: int) -> str | None:
    column = table.columns[index]
    missing = is_missing(column.values)
    n_known = len(missing) - int(np.count_nonzero(missing))
    if n_known == 0:
        return "empty"
    # A single value plus missing values can still split the rows.
    if n_known == len(missing) > 1 and column.values.min() == column.values.max():
        return "constant"
    has_identifier_name = bool(_IDENTIFIER_NAME.search(column.name))
    if n_known < (_MIN_NAMED_IDENTIFIER_ROWS if has_identifier_name else _MIN_IDENTIFIER_ROWS):
        return None
    if column.schema.is_nominal:
        is_identifier = len(column.schema.categories) > 0.9 * n_known and (
            int(np.count_nonzero(np.bincount(column.values + 1)[1:])) > 0.9 * n_known
        )
    elif column.schema.column_type is ColumnType.DATE:
        is_identifier = False
    elif has_identifier_name or _has_serial_number_name(table, index):
        is_identifier = _are_distinct_integers(column.values[~missing])
    else:
        is_identifier = _is_row_number(column, index == 0 and len(table.columns) > 2)
    return "identifier-like" if is_identifier else None


def _has_serial_number_name(table: Table, index: int) -> bool:
    name = table.columns[index].name
    # R and pandas leave the header of the row names empty.
    if name == "column 1":
        return len(table.columns) > 2 and table.columns[1].name != "column 2"
    return bool(_SERIAL_NUMBER_NAME.search(name)) and not _WORD_ENDING_IN_ID.search(name)


def _are_distinct_integers(values: FloatArray) -> bool:
    """Return whether `values` are whole numbers of which over 90 % differ, or all but one."""
    if not (np.isfinite(values) & (values == np.floor(values))).all():
        return False
    distinct_count = len(np.unique(values))
    return distinct_count > 0.9 * len(values) or distinct_count >= max(
        len(values) - 1, _MIN_IDENTIFIER_ROWS - 1
    )


def _is_row_number(column: Column, is_first_column: bool) -> bool:
    """Return whether `column` counts the rows. Some may have been deleted, or have no number."""
    has_ambiguous_name = bool(_AMBIGUOUS_IDENTIFIER_NAME.search(column.name))
    if not has_ambiguous_name and (not is_first_column or _QUANTITY_NAME.search(column.name)):
        return False
    values = column.values[~np.isnan(column.values)]
    with np.errstate(invalid="ignore"):
        unit_step_fraction = (np.diff(values) == 1).mean()
    if has_ambiguous_name:
        return bool(unit_step_fraction > 0.5) and _are_distinct_integers(values)
    is_plausible_start = values[0] in (0, 1) or len(values) >= _MIN_OFFSET_ROW_NUMBER_ROWS
    return is_plausible_start and bool(unit_step_fraction >= 0.85) and _are_distinct_integers(values)
