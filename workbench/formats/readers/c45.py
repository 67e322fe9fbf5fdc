"""Reader for C4.5 and C5.0 files: a .names file declares the columns of a .data and a .test file."""

import math
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from workbench.base.errors import WorkbenchError
from workbench.formats.readers.file_info import get_sibling_path
from workbench.formats.readers.raw_table import NumberedRow, RawTable, RowBatch, iter_text_batches
from workbench.formats.readers.text_source import LineReader, TextSource, create_text_source
from workbench.table.column import ColumnSchema, ColumnType, Role
from workbench.table.discretization import make_class_names
from workbench.table.parsing.messages import format_list, quote_text
from workbench.table.source import ImportOptions

_TYPES = {
    **{
        "continuous": ColumnType.NUMERIC,
        "date": ColumnType.DATE,
        "timestamp": ColumnType.DATE,
        "time": ColumnType.DATE,
    },
    **{"ignore": ColumnType.NOMINAL, "label": ColumnType.NOMINAL},
}
_COMMENT = re.compile(r"(?<!\\)\|.*")
_COLON = re.compile(r"(?<!\\):")
_SELECTION_DIRECTIVES = ("attributes excluded", "attributes included")
_WEIGHT_NAME = "case weight"
_NOT_APPLICABLE = "N/A"


@dataclass(frozen=True)
class C45Declarations:
    """One schema for each field of a row. If `thresholds` is not empty, they cut the target into classes."""

    schemas: list[ColumnSchema]
    roles: dict[int, Role]
    thresholds: tuple[float, ...] = ()
    notes: tuple[str, ...] = ()

    def find_role(self, role: Role) -> int | None:
        return next((index for index, found in self.roles.items() if found is role), None)


def read_names_file(path: Path, encoding: str | None) -> C45Declarations | None:
    """Parse a .names file. Return None if it is prose, as many in the UCI archive are."""
    entries = _read_entries(path, encoding)
    if len(entries) < 2:
        return None
    definitions = []
    for entry in entries[1:]:
        name, *definition = _COLON.split(entry, maxsplit=1)
        if not definition or "\n" in name:
            return None
        definitions.append((split_fields(name)[0], definition[0].strip()))
    # C5.0 computes a column that is defined by ":=", so the rows have no field for it.
    formula_names = [name for name, definition in definitions if definition.startswith("=")]
    fields = [
        (name, definition)
        for name, definition in definitions
        if name not in formula_names and name not in _SELECTION_DIRECTIVES
    ]
    schemas = [_parse_column_schema(name, definition) for name, definition in fields]
    roles = _assign_roles(fields, dict(definitions))
    notes = (f"Left out, as formulas define them: {format_list(formula_names)}.",) if formula_names else ()

    class_entry, *threshold_entry = _COLON.split(entries[0], maxsplit=1)
    classes = split_fields(class_entry)
    if len(classes) > 1 and not threshold_entry:
        schemas.append(ColumnSchema("class", ColumnType.NOMINAL, tuple(dict.fromkeys(classes))))
        return C45Declarations(schemas, roles | {len(fields): Role.TARGET}, notes=notes)
    if classes[0] in formula_names:
        raise WorkbenchError(
            f'The target {quote_text(classes[0])} is defined by a formula in "{path.name}", '
            "which cannot be read."
        )
    names = [schema.name for schema in schemas]
    if classes[0] not in names:
        return None
    target = names.index(classes[0])
    try:
        thresholds = tuple(sorted({float(text) for entry in threshold_entry for text in split_fields(entry)}))
    except ValueError:
        return None
    if thresholds:
        class_names = make_class_names(thresholds, "{:.12g}".format)
        schemas[target] = ColumnSchema(classes[0], ColumnType.NOMINAL, class_names, ordered=True)
    return C45Declarations(schemas, roles | {target: Role.TARGET}, thresholds, notes)


def _read_entries(path: Path, encoding: str | None) -> list[str]:
    with create_text_source(path, encoding).open() as lines:
        content = "\n".join(_COMMENT.sub("", line).strip() for line in lines)
    entries: list[str] = []
    # An entry ends at a period before whitespace, or at a line end that does not follow a comma or colon.
    for part in re.split(r"(?<!\\)\.(?:\s+|$)", content):
        entries += filter(None, map(str.strip, re.split(r"(?<![,:\n])\n+(?=[^\n]*:)", part)))
    return entries


def _assign_roles(fields: list[tuple[str, str]], definitions: dict[str, str]) -> dict[int, Role]:
    """Return the roles that the (name, definition) pairs `fields` and the selection directives declare."""
    excluded, included = (
        split_fields(definitions[directive]) if directive in definitions else None
        for directive in _SELECTION_DIRECTIVES
    )
    roles = {}
    for index, (name, definition) in enumerate(fields):
        if (name, definition) == (_WEIGHT_NAME, "continuous"):
            roles[index] = Role.WEIGHT
        elif (
            definition in ("ignore", "label") or name in (excluded or ()) or name not in (included or [name])
        ):
            roles[index] = Role.IGNORED
    return roles


def open_c45(path: Path, options: ImportOptions, expected_names: Sequence[str] = ()) -> RawTable | None:
    """Open the rows in `path`. Return None if no .names file declares their columns.

    An input that is not nominal and has N/A, or whose indicator is in `expected_names`, gets an indicator
    column, because C5.0 tells N/A from an unknown value.
    """
    names_path = get_sibling_path(path.with_suffix("") if path.suffix.lower() == ".gz" else path, ".names")
    if not names_path.is_file() or not (declarations := read_names_file(names_path, options.code_page)):
        return None
    text = create_text_source(path, options.code_page)
    schemas, field_count = list(declarations.schemas), len(declarations.schemas)
    notes = [*text.notes, *declarations.notes]
    target_index, weight_index = declarations.find_role(Role.TARGET), declarations.find_role(Role.WEIGHT)
    not_applicable_indices, mean_weight = _scan_rows(text, field_count, weight_index)
    indicated_indices = []
    for index, schema in enumerate(declarations.schemas):
        indicator_name = f"{schema.name} is {_NOT_APPLICABLE}"
        if index in declarations.roles:
            continue
        if schema.categories and index in not_applicable_indices:
            schemas[index] = replace(
                schema, categories=tuple(dict.fromkeys((*schema.categories, _NOT_APPLICABLE)))
            )
        elif not schema.is_nominal and (index in not_applicable_indices or indicator_name in expected_names):
            indicated_indices.append(index)
            schemas.append(ColumnSchema(indicator_name, ColumnType.NOMINAL, ("no", "yes")))
            notes.append(
                f"The column {quote_text(indicator_name)} is added, to tell N/A from unknown values."
            )

    def convert_row(row: NumberedRow) -> NumberedRow:
        fields = list(row[1])
        fields += [("no", "yes")[fields[index] == _NOT_APPLICABLE] for index in indicated_indices]
        if weight_index is not None and not _parse_number(fields[weight_index]) > 0:
            fields[weight_index] = repr(mean_weight)
        if declarations.thresholds and target_index is not None:
            number = _parse_number(fields[target_index])
            class_index = bisect_left(declarations.thresholds, number)
            fields[target_index] = "" if math.isnan(number) else schemas[target_index].categories[class_index]
        return row[0], fields

    def iter_batches() -> Iterator[RowBatch]:
        with text.open() as lines:
            rows = map(convert_row, _iter_rows(lines, field_count))
            yield from iter_text_batches(rows, len(schemas), lines.get_fraction_read)

    names = [schema.name for schema in schemas]
    detected_options = replace(options, code_page=text.encoding)
    return RawTable(
        names, iter_batches, detected_options, notes, dict(enumerate(schemas)), declarations.roles
    )


def _scan_rows(text: TextSource, field_count: int, weight_index: int | None) -> tuple[set[int], float]:
    """Return the indices of the fields that have N/A, and the mean of the positive weights.

    C5.0 gives that mean to a row whose weight is unknown or not positive.
    """
    not_applicable_indices: set[int] = set()
    weight_sum, weight_count = 0.0, 0
    with text.open() as lines:
        for line in lines:
            if weight_index is None and _NOT_APPLICABLE not in line:
                continue
            fields = split_fields(strip_comment(line))
            not_applicable_indices.update(
                index for index, field in enumerate(fields) if field == _NOT_APPLICABLE
            )
            if weight_index is not None and len(fields) == field_count:
                weight = _parse_number(fields[weight_index])
                if weight > 0:
                    weight_sum, weight_count = weight_sum + weight, weight_count + 1
    return not_applicable_indices, weight_sum / weight_count if weight_count else 1.0


def _parse_number(field: str) -> float:
    try:
        return float(field)
    except ValueError:
        return math.nan


def split_fields(text: str) -> list[str]:
    if "\\" not in text:
        return [" ".join(field.split()) for field in text.split(",")]
    return [re.sub(r"\\(.)", r"\1", " ".join(field.split())) for field in re.split(r"(?<!\\),", text)]


def strip_comment(line: str) -> str:
    """Return `line` without its comment and its terminating period."""
    line = (_COMMENT.sub("", line) if "|" in line else line).strip()
    return line if line.endswith("\\.") else line.removesuffix(".")


def _parse_column_schema(name: str, definition: str) -> ColumnSchema:
    if definition in _TYPES or re.fullmatch(r"discrete \d+", definition):
        return ColumnSchema(name, _TYPES.get(definition, ColumnType.NOMINAL))
    values = dict.fromkeys(split_fields(definition.removeprefix("[ordered]")))
    return ColumnSchema(name, ColumnType.NOMINAL, tuple(values), definition.startswith("[ordered]"))


def _iter_rows(lines: LineReader, column_count: int) -> Iterator[NumberedRow]:
    for line_number, line in enumerate(lines, 1):
        if content := strip_comment(line):
            fields = split_fields(content)
            if len(fields) != column_count:
                raise WorkbenchError(
                    f"Line {line_number:,} has {len(fields)} cells, "
                    f"but the .names file declares {column_count} columns."
                )
            yield line_number, fields
