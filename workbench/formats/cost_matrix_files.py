"""Read and write cost matrix files: a grid in CSV or a workbook, Weka's .cost and C5.0's .costs."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from workbench.base.errors import WorkbenchError
from workbench.base.files import write_text
from workbench.formats.cost_matrix_detection import ClassNameIndex, parse_matrix_entries, parse_matrix_grid
from workbench.formats.readers import WORKBOOK_SUFFIXES
from workbench.formats.readers.c45 import split_fields, strip_comment
from workbench.formats.readers.delimited import read_rows
from workbench.formats.readers.registry import translate_read_errors
from workbench.formats.readers.text_source import TextSource, create_text_source
from workbench.formats.readers.workbook import iter_text_rows, load_sheet
from workbench.formats.writers import write_batches
from workbench.objective.cost_matrix import CostMatrix
from workbench.table.column import Table
from workbench.table.parsing.messages import quote_text
from workbench.table.source import AmbiguousImportError, get_error_cause

MATRIX_SUFFIXES = (".csv", ".tsv", ".txt", ".cost", ".costs", *WORKBOOK_SUFFIXES)
_MAX_FILE_BYTES = 50_000_000


def read_matrix(
    path: Path | str, classes: Sequence[str], benefits: bool = False, table: Table | None = None
) -> CostMatrix:
    """Read the matrix for `classes`, in their order. Only a .cost file may omit the class names.

    With a `table`, the cells of a grid may be formulas over its columns.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    with translate_read_errors(path):
        if path.stat().st_size > _MAX_FILE_BYTES:
            raise WorkbenchError(f'"{path.name}" is too large to be a matrix.')
        try:
            if suffix in WORKBOOK_SUFFIXES:
                rows = list(iter_text_rows(load_sheet(path, None).sheet))
                matrix = parse_matrix_grid(rows, classes, None, require_names=True, table=table)
            elif suffix in (".cost", ".costs"):
                with create_text_source(path, None).open() as lines:
                    matrix = (_parse_weka_matrix if suffix == ".cost" else _parse_c50_matrix)(
                        list(lines), classes
                    )
            else:
                matrix = _parse_delimited_matrix(
                    create_text_source(path, None), classes, table, require_names=True
                )
        except WorkbenchError as error:
            raise WorkbenchError(
                f'The matrix "{path.name}" cannot be read. {get_error_cause(error)}'
            ) from None
    return replace(matrix, benefits=benefits)


def parse_matrix(
    text: str, classes: Sequence[str], benefits: bool = False, table: Table | None = None
) -> CostMatrix:
    """Parse a matrix from pasted `text`. Without class names, it is taken to be in the order of `classes`."""
    try:
        matrix = _parse_delimited_matrix(
            TextSource(text.encode(errors="replace"), "utf-8"), classes, table, require_names=False
        )
    except AmbiguousImportError as ambiguity:
        raise WorkbenchError(ambiguity.cause) from None
    return replace(matrix, benefits=benefits)


def write_matrix(path: Path | str, matrix: CostMatrix) -> None:
    path = Path(path)
    suffix = path.suffix.lower()
    value_texts = [
        [str(cell).removesuffix(".0") if isinstance(cell, float) else cell for cell in row]
        for row in matrix.values
    ]
    if suffix not in (".cost", ".costs"):
        columns = zip(*(value_texts if matrix.has_formulas else matrix.values), strict=True)
        write_batches(
            path, ["actual", *matrix.column_names], [list(map(pa.array, (matrix.classes, *columns)))]
        )
    elif matrix.decisions or matrix.has_formulas:
        raise WorkbenchError(f"A {suffix} file holds no named decisions or formulas. Save the matrix as CSV.")
    elif matrix.benefits:
        raise WorkbenchError(f"A {suffix} file holds costs, not benefits. Save the matrix as CSV.")
    elif suffix == ".cost":
        rows = "".join("\t".join(row) + "\n" for row in value_texts)
        write_text(
            path, f"% Rows\tColumns\n{len(value_texts)}\t{len(value_texts)}\n% Matrix elements\n{rows}"
        )
    else:
        names = [re.sub(r"([,:.|\\])", r"\\\1", name) for name in matrix.classes]
        lines = (
            f"{predicted}, {actual}: {value_text}\n"
            for actual, row in zip(names, value_texts, strict=True)
            for predicted, value_text in zip(names, row, strict=True)
            if predicted != actual or float(value_text)
        )
        write_text(path, "".join(lines))


def _parse_delimited_matrix(
    text: TextSource, classes: Sequence[str], table: Table | None, require_names: bool
) -> CostMatrix:
    with text.open() as lines:
        separator, rows = read_rows(lines, None)
        return parse_matrix_grid(list(rows), classes, "." if separator == "," else None, require_names, table)


def _parse_weka_matrix(lines: list[str], classes: Sequence[str]) -> CostMatrix:
    """Parse the size and then the rows, or the one-line form [0 1; 5 0]. Rows are actual classes."""
    content = "\n".join(line.partition("%")[0].strip() for line in lines).strip()
    rows = [row.split() for row in re.split("[;\n]", content.strip("[]")) if row.strip()]
    if not content.startswith("["):
        if not rows or rows[0] != [str(len(rows) - 1)] * 2:
            raise WorkbenchError("It must start with its numbers of rows and columns, and have that many.")
        del rows[0]
    if len(rows) != len(classes) or any(len(row) != len(classes) for row in rows):
        raise WorkbenchError(f"It needs {len(classes)} rows and columns, one for each class.")
    return parse_matrix_entries(dict(np.ndenumerate(np.array(rows, object))), classes, ".")


def _parse_c50_matrix(lines: list[str], classes: Sequence[str]) -> CostMatrix:
    """Parse lines of "predicted, actual: cost". Misclassifications that are not listed cost 1."""
    if not any(map(strip_comment, lines)):
        raise WorkbenchError("It lists no costs.")
    names = ClassNameIndex(classes)
    entries = {
        index: "0" if index[0] == index[1] else "1" for index in np.ndindex(len(classes), len(classes))
    }
    for line_number, line in enumerate(lines, 1):
        if content := strip_comment(line):
            pair, _, cost = content.rpartition(":")
            if len(fields := split_fields(pair)) != 2:
                raise WorkbenchError(
                    f'Line {line_number} is {quote_text(line)}, not "predicted, actual: cost".'
                )
            entries[names.require_index(fields[1]), names.require_index(fields[0])] = cost.strip()
    return parse_matrix_entries(entries, classes, ".")
