"""Reader for Weka's ARFF files, dense or sparse."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from workbench.base.errors import WorkbenchError
from workbench.formats.readers.java_dates import JavaDatePattern
from workbench.formats.readers.raw_table import NumberedRow, RawTable, RowBatch, iter_text_batches
from workbench.formats.readers.text_source import LineReader, create_text_source
from workbench.table.column import ColumnSchema, ColumnType, Role
from workbench.table.limits import check_size
from workbench.table.parsing.messages import quote_text
from workbench.table.source import ImportOptions

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_TOKEN = re.compile(rf"{_QUOTED}|%.*|[{{}}]|[^\s,{{}}%]+")
_NEEDS_TOKENIZER = re.compile(r"""['"%{\s]""")
_WEIGHTED = re.compile(r"[,}\s]\s*\{\s*[\d.eE+-]+\s*\}\s*$")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_QUOTED_QUESTION_MARK = "'?'"


@dataclass(frozen=True)
class _Attribute:
    schema: ColumnSchema
    date_pattern: JavaDatePattern | None = None

    @property
    def sparse_default(self) -> str:
        """The value of this attribute in a sparse row that omits it."""
        if self.schema.is_nominal:
            return self.schema.categories[0] if self.schema.categories else ""
        return "0" if self.schema.column_type is ColumnType.NUMERIC else "1970-01-01"


def open_arff(path: Path, options: ImportOptions) -> RawTable:
    text = create_text_source(path, options.code_page)
    with text.open() as lines:
        attributes, skip_row_count = _parse_header(lines)
        row_count, has_weights = 0, False
        for line in lines:
            # A sparse file is small even if its table is past the limits, so count before expanding rows.
            row_count += line.lstrip().startswith("{")
            has_weights = has_weights or ("{" in line and bool(_WEIGHTED.search(line)))
    check_size(row_count, len(attributes))
    schemas = [attribute.schema for attribute in attributes]
    roles = {len(schemas): Role.WEIGHT} if has_weights else {}
    schemas += [ColumnSchema("row weight", ColumnType.NUMERIC)] * has_weights

    def iter_batches() -> Iterator[RowBatch]:
        with text.open() as lines:
            yield from iter_text_batches(
                _iter_rows(lines, skip_row_count, attributes, has_weights),
                len(schemas),
                lines.get_fraction_read,
            )

    names = [schema.name for schema in schemas]
    detected_options = replace(options, code_page=text.encoding)
    return RawTable(names, iter_batches, detected_options, text.notes, dict(enumerate(schemas)), roles)


def _parse_header(lines: LineReader) -> tuple[list[_Attribute], int]:
    attributes: list[_Attribute] = []
    for line_number, line in enumerate(lines, 1):
        tokens = _tokenize_line(line)
        keyword = tokens[0].lower() if tokens else "@relation"
        if keyword == "@data" and attributes:
            return attributes, line_number
        if keyword == "@attribute" and len(tokens) > 2:
            attributes.append(_parse_attribute(_strip_quotes(tokens[1]), tokens[2:]))
            check_size(0, len(attributes))
        elif keyword != "@relation":
            raise WorkbenchError(f"This is not an ARFF file: line {line_number:,} is {quote_text(line)}.")
    raise WorkbenchError("The ARFF file is empty or cut off: it has no @data line.")


def _parse_attribute(name: str, tokens: list[str]) -> _Attribute:
    type_name = tokens[0].lower()
    if type_name == "{" and tokens[-1] == "}":
        values = dict.fromkeys(_parse_value(token).strip() for token in tokens[1:-1])
        return _Attribute(
            ColumnSchema(name, ColumnType.NOMINAL, tuple(v for v in values if v not in ("", "?")))
        )
    if type_name in ("numeric", "real", "integer"):
        return _Attribute(ColumnSchema(name, ColumnType.NUMERIC))
    if type_name == "string":
        return _Attribute(ColumnSchema(name, ColumnType.NOMINAL))
    if type_name == "date":
        pattern = JavaDatePattern(_strip_quotes(tokens[1])) if len(tokens) > 1 else None
        return _Attribute(ColumnSchema(name, ColumnType.DATE), pattern)
    raise WorkbenchError(
        f"The ARFF column {quote_text(name)} has the type {quote_text(type_name)}, which cannot be read."
    )


def _iter_rows(
    lines: LineReader, skip_row_count: int, attributes: list[_Attribute], has_weights: bool
) -> Iterator[NumberedRow]:
    defaults = [attribute.sparse_default for attribute in attributes]
    date_columns = [
        (index, attribute.date_pattern)
        for index, attribute in enumerate(attributes)
        if attribute.date_pattern
    ]
    for line_number, line in enumerate(islice(lines, skip_row_count, None), skip_row_count + 1):
        if not (tokens := _tokenize_line(line)):
            continue
        weight = "1"
        if has_weights and len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}":
            tokens, weight = tokens[:-3], tokens[-2]
        fields = _expand_sparse_row(tokens, defaults, line_number) if tokens[0] == "{" else tokens
        if len(fields) != len(attributes):
            raise WorkbenchError(
                f"Line {line_number:,} has {len(fields)} cells, "
                f"but the header declares {len(attributes)} columns."
            )
        if "'" in line or '"' in line:
            fields = [
                _parse_value(field) if attribute.schema.is_nominal else _strip_quotes(field)
                for field, attribute in zip(fields, attributes, strict=True)
            ]
        for index, pattern in date_columns:
            fields[index] = pattern.convert_to_iso(fields[index])
        yield line_number, [*fields, weight] if has_weights else fields


def _expand_sparse_row(tokens: list[str], defaults: list[str], line_number: int) -> list[str]:
    indices, values = tokens[1:-1:2], tokens[2:-1:2]
    are_indices_valid = all(index.isdecimal() and int(index) < len(defaults) for index in indices)
    if tokens[-1] != "}" or len(indices) != len(values) or not are_indices_valid:
        raise WorkbenchError(f"Line {line_number:,} is not a sparse row of column numbers and values.")
    fields = defaults.copy()
    for index, value in zip(indices, values, strict=True):
        fields[int(index)] = value
    return fields


def _tokenize_line(line: str) -> list[str]:
    line = line.strip()
    if line and not _NEEDS_TOKENIZER.search(line):
        return line.removesuffix(",").split(",")
    tokens = _TOKEN.findall(line)
    return tokens[:-1] if tokens and tokens[-1].startswith("%") else tokens


def _strip_quotes(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"" or token[-1] != token[0]:
        return token
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), token[1:-1])


def _parse_value(token: str) -> str:
    """Unquote a nominal value. A quoted "?" is a value, and keeps its quotes to differ from a missing one."""
    return _QUOTED_QUESTION_MARK if token in ("'?'", '"?"') else _strip_quotes(token)
