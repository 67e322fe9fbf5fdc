"""Decode a variable of SPSS, Stata or SAS by its value labels, measure level, missing codes and format."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.base.arrays import FloatArray
from workbench.formats.readers.raw_table import normalize_name
from workbench.table.column import SECONDS_PER_DAY, TIME_ONLY_EPOCH, ColumnSchema, ColumnType
from workbench.table.parsing.messages import CellNote, format_list, quote_text
from workbench.table.parsing.typed import as_text, is_text

Code = float | str


class Package(StrEnum):
    SPSS = "SPSS"
    STATA = "Stata"
    SAS = "SAS"


# The unit of the stored number, by display format. The first match applies.
_FORMAT_UNITS = {
    Package.SPSS: {
        r"([AEJS]?DATE|DATETIME|YMDHMS|QYR|MOYR|WKYR)[\d.]*": "second",
        r"TIME[\d.]*": "time",
    },
    Package.STATA: {
        r"%-?t[cC].*": "millisecond",
        r"%-?t?d.*": "day",
        r"%-?tw.*": "week",
        r"%-?tm.*": "month",
        r"%-?tq.*": "quarter",
        r"%-?th.*": "half-year",
    },
    Package.SAS: {
        r"(DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|NLDATM\w*"
        r"|([BE]|IS)8601D[NTXZ])[\d.]*": "second",
        r"(DATE|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|MONYY|YYMON|JULIAN|(WEEK|WORD)DAT[EX]"
        r"|YEAR|QTR|MONTH|MONNAME|DAY|WEEKDAY|DOWNAME|NLDATE\w*|([BE]|IS)8601DA)[\d.]*": "day",
        r"(TIME|TIMEAMPM|TOD|HHMM|([BE]|IS)8601TM)[\d.]*": "time",
    },
}
_EPOCHS = {Package.SPSS: "1582-10-14", Package.STATA: "1960-01-01", Package.SAS: "1960-01-01"}
_SECONDS_PER_UNIT = {"millisecond": 0.001, "second": 1, "day": SECONDS_PER_DAY}
_MONTHS_PER_UNIT = {"month": 1, "quarter": 3, "half-year": 6}
_STATA_WEEKS_PER_YEAR = 52
_MAX_DATE_SECONDS = 10_000 * 366 * SECONDS_PER_DAY
# An ordinal variable with more unlabelled values stays numeric, which also keeps their order.
_MAX_UNLABELLED_LEVELS = 30


@dataclass(frozen=True)
class Variable:
    """A variable's metadata. `missing_ranges` has the inclusive bounds of its user-missing codes."""

    name: str
    package: Package
    display_format: str
    measure: str
    value_labels: Mapping[Code, str]
    missing_ranges: Sequence[tuple[Code, Code]]

    def is_user_missing(self, code: Code) -> bool:
        return any(low <= code <= high for low, high in self.missing_ranges)  # type: ignore[operator]


@dataclass(frozen=True)
class DecodedVariable:
    """`schema` is None if the type is to be inferred. `value_labels` is as in `Source`."""

    values: pa.ChunkedArray
    schema: ColumnSchema | None = None
    notes: tuple[str, ...] = ()
    value_labels: dict[str, str] = field(default_factory=dict)
    has_user_missing: bool = False


def decode_variable(
    variable: Variable, values: pa.ChunkedArray, forced_type: ColumnType | None, missing_texts: Sequence[str]
) -> DecodedVariable:
    """Decode the stored `values`. A code or label in `missing_texts` is treated as user-missing."""
    # A numeric variable's labels may include those of Stata's .a to .z, whose keys are text.
    labels = {
        code: label
        for code, raw_label in variable.value_labels.items()
        if isinstance(code, str) == is_text(values) and code == code and (label := normalize_name(raw_label))
    }
    marked_codes = [code for code, label in labels.items() if {label, _format_code(code)} & {*missing_texts}]
    ranges = [*variable.missing_ranges, *((code, code) for code in marked_codes)]
    variable = replace(variable, value_labels=labels, missing_ranges=ranges)
    missing_codes = {low for low, high in ranges if low == high} | set(
        filter(variable.is_user_missing, labels)
    )
    null_count = values.null_count
    for low, high in ranges:
        is_in_range = pc.and_(pc.greater_equal(values, low), pc.less_equal(values, high))
        missing_codes.update(values.filter(is_in_range).unique().to_pylist())
        values = pc.if_else(is_in_range, None, values)
    variable = replace(
        variable, value_labels={code: label for code, label in labels.items() if code not in missing_codes}
    )
    decoded = _decode_valid_values(variable, values, forced_type)
    return replace(
        decoded,
        value_labels=decoded.value_labels | dict.fromkeys(map(_format_code, sorted(missing_codes)), ""),
        has_user_missing=values.null_count > null_count,
    )


def _decode_valid_values(
    variable: Variable, values: pa.ChunkedArray, forced_type: ColumnType | None
) -> DecodedVariable:
    if is_text(values):
        if not variable.value_labels or forced_type not in (None, ColumnType.NOMINAL):
            return DecodedVariable(values)
        return _decode_categories(variable, values)
    if (dates := _decode_dates(variable, values)) is not None:
        return DecodedVariable(dates)
    if forced_type is ColumnType.NOMINAL or (forced_type is None and _is_categorical(variable, values)):
        return _decode_categories(variable, values)
    labelled = [
        f"{_format_code(code)} = {label}"
        for code, label in variable.value_labels.items()
        if forced_type is None and pc.any(pc.equal(values, code)).as_py()
    ]
    fact = f"{quote_text(variable.name)} is read as numbers, including its labelled values"
    note = CellNote(f"{fact} {format_list(labelled)}.", f"{fact}.")
    return DecodedVariable(values, notes=(note,) if labelled else ())


def _is_categorical(variable: Variable, values: pa.ChunkedArray) -> bool:
    if not variable.value_labels and variable.measure not in ("nominal", "ordinal"):
        return False
    codes = values.drop_null().unique().to_numpy()
    unlabelled = codes[~np.isin(codes, list(variable.value_labels))]
    if len(unlabelled) == 0:
        # "Scale" is a default in SPSS, so it does not outweigh a label on every value.
        return bool(variable.value_labels)
    if variable.measure == "scale" or (unlabelled != np.floor(unlabelled)).any():
        return False
    if variable.measure == "ordinal":
        return len(unlabelled) <= _MAX_UNLABELLED_LEVELS
    return variable.measure == "nominal" or len(unlabelled) < len(variable.value_labels)


def _decode_categories(variable: Variable, values: pa.ChunkedArray) -> DecodedVariable:
    """Replace each code by its label. The categories are the codes that occur, in ascending order."""
    labels = variable.value_labels
    codes = values.drop_null().unique().sort()
    code_list = codes.to_pylist()
    # Codes that share a label stay distinct.
    label_counts = Counter(labels.values())
    names = {
        code: label if label_counts[label] == 1 else f"{label} ({_format_code(code)})"
        for code, label in labels.items()
    }
    texts = [
        names.get(code, text.strip())
        for code, text in zip(code_list, as_text(codes).to_pylist(), strict=True)
    ]
    categories = tuple(dict.fromkeys(filter(None, texts)))
    is_ordered = variable.measure in ("ordinal", "scale") and len(categories) > 2
    return DecodedVariable(
        pc.take(pa.array([text or None for text in texts], pa.string()), pc.index_in(values, codes)),
        ColumnSchema(variable.name, ColumnType.NOMINAL, categories, is_ordered),
        value_labels={_format_code(code): name for code, name in names.items()},
    )


def _decode_dates(variable: Variable, values: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """Return `values` as timestamps, or None if the display format is not that of a date or time of day."""
    units = _FORMAT_UNITS[variable.package]
    unit = next((units[key] for key in units if re.fullmatch(key, variable.display_format, re.I)), None)
    if unit is None:
        return None
    stored = values.to_numpy()
    is_null = ~np.isfinite(stored)
    seconds = _convert_to_unix_seconds(np.where(is_null, 0, stored), unit, variable.package)
    # A time format also serves for durations, which stay numbers of seconds.
    is_duration = unit == "time" and ((stored < 0) | (stored > SECONDS_PER_DAY)).any()
    if is_duration or (np.abs(seconds) > _MAX_DATE_SECONDS).any():
        return None
    return pa.chunked_array([pa.array(np.round(seconds * 1000).astype("datetime64[ms]"), mask=is_null)])


def _convert_to_unix_seconds(stored: FloatArray, unit: str, package: Package) -> FloatArray:
    if unit == "time":
        return stored + TIME_ONLY_EPOCH
    if unit in _SECONDS_PER_UNIT:
        return stored * _SECONDS_PER_UNIT[unit] + float(np.datetime64(_EPOCHS[package], "s").astype(np.int64))
    periods = np.clip(stored, -1e9, 1e9).astype(np.int64)
    if unit == "week":
        years, weeks = np.divmod(periods, _STATA_WEEKS_PER_YEAR)
        months, days = 12 * years, 7 * weeks
    else:
        months, days = periods * _MONTHS_PER_UNIT[unit], np.zeros_like(periods)
    starts = np.datetime64(_EPOCHS[package], "M") + months.astype("timedelta64[M]")
    return np.asarray(starts.astype("datetime64[s]").astype(np.int64) + days * SECONDS_PER_DAY, np.float64)


def _format_code(code: Code) -> str:
    return code.strip() if isinstance(code, str) else f"{code:.15g}"
