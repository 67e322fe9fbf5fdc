"""Reader for the data files of SPSS, Stata and SAS."""

import io
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyreadstat

from workbench.base.errors import Cancelled, WorkbenchError
from workbench.base.progress import Progress
from workbench.formats.readers.file_info import get_sibling_path
from workbench.formats.readers.raw_table import RawTable, compute_name_key, iter_array_batches, normalize_name
from workbench.formats.readers.statistics_variables import Package, Variable, decode_variable
from workbench.table.column import ColumnType
from workbench.table.limits import check_size
from workbench.table.parsing.messages import format_list
from workbench.table.source import AmbiguousImportError, ImportOptions

_FORMATS: dict[str, tuple[Package, Callable[..., Any]]] = {
    ".sav": (Package.SPSS, pyreadstat.read_sav),
    ".zsav": (Package.SPSS, pyreadstat.read_sav),
    ".por": (Package.SPSS, pyreadstat.read_por),
    ".dta": (Package.STATA, pyreadstat.read_dta),
    ".sas7bdat": (Package.SAS, pyreadstat.read_sas7bdat),
    ".xpt": (Package.SAS, pyreadstat.read_xport),
}
# pyreadstat returns a Python object for each value, so large files are read in chunks of rows. Each chunk
# scans a compressed file from its start, which is why their number is limited.
_VALUES_PER_CHUNK, _MAX_CHUNK_COUNT = 2_000_000, 10
_BUFFER_BYTE_COUNT = 1 << 18
_PYREADSTAT_ERRORS = (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError)


class _MonitoredFile(io.FileIO):
    """A file that reports its position, and ends once `progress` is cancelled.

    pyreadstat holds the GIL except during these reads.
    """

    def __init__(self, path: Path, progress: Progress) -> None:
        super().__init__(path)
        self._progress, self._label = progress, f"Loading {path.name}"
        self._size, self._max_position = path.stat().st_size, 0

    def readinto(self, buffer: Any) -> int:
        if self._progress.stop_flag[0]:
            return 0
        self._max_position = max(self._max_position, self.tell())
        with suppress(Cancelled):
            self._progress.report(self._max_position / self._size, self._label)
        return super().readinto(buffer)


def open_statistics_file(
    path: Path,
    options: ImportOptions,
    progress: Progress,
    max_rows: int | None = None,
    expected_types: Mapping[str, ColumnType] | None = None,
) -> RawTable:
    """Read the first `max_rows` rows, or all. `expected_types` has the training table's types, by name."""
    suffix = path.suffix.lower()
    if suffix not in _FORMATS:
        raise WorkbenchError(f'"{path.name}" is compressed. Unpack it first.')
    package = _FORMATS[suffix][0]
    try:
        metadata, stored_columns = _read_columns(path, options.code_page, progress, max_rows)
        catalog = _read_catalog(path, options.code_page)
    except _PYREADSTAT_ERRORS as error:
        progress.raise_if_cancelled()
        cause = str(error).rstrip(".")
        if isinstance(error, UnicodeError) or re.search("encoding|character set", cause):
            raise AmbiguousImportError(f'The text in "{path.name}" cannot be decoded.', "code_page") from None
        raise WorkbenchError(f'"{path.name}" is damaged, cut off or not from {package} ({cause}).') from None
    forced_types = {
        compute_name_key(name): column_type for name, column_type in (expected_types or {}).items()
    }
    forced_types |= dict.fromkeys(map(compute_name_key, options.number_columns), ColumnType.NUMERIC)
    forced_types |= dict.fromkeys(map(compute_name_key, options.text_columns), ColumnType.NOMINAL)
    columns: list[pa.ChunkedArray] = []
    names = list(map(normalize_name, metadata.column_names))
    raw_table = RawTable(names, lambda: iter_array_batches(columns), _with_code_page(options, metadata))
    masked_names = []
    for index, (name, stored_name) in enumerate(zip(names, metadata.column_names, strict=True)):
        progress.raise_if_cancelled()
        display_format = (metadata.original_variable_types.get(stored_name) or "").strip()
        variable = Variable(
            name,
            package,
            display_format,
            metadata.variable_measure.get(stored_name, "unknown"),
            metadata.variable_value_labels.get(stored_name)
            or catalog.get(_get_format_name(display_format), {}),
            [(bounds["lo"], bounds["hi"]) for bounds in metadata.missing_ranges.get(stored_name, ())],
        )
        decoded = decode_variable(
            variable,
            stored_columns.pop(stored_name),
            forced_types.get(compute_name_key(name)),
            options.missing,
        )
        columns.append(decoded.values)
        raw_table.notes += decoded.notes
        if decoded.schema:
            raw_table.declared_schemas[index] = decoded.schema
        if decoded.value_labels:
            raw_table.value_labels[index] = decoded.value_labels
        if (label := normalize_name(metadata.column_labels[index] or "")) and label != name:
            raw_table.column_labels[index] = label
        if decoded.has_user_missing:
            masked_names.append(name)
    if masked_names:
        raw_table.notes.append(f"User-missing codes are read as missing in {format_list(masked_names)}.")
    return raw_table


def _with_code_page(options: ImportOptions, metadata: Any) -> ImportOptions:
    """Return `options` with the file's encoding. Stata declares none, but uses UTF-8 from version 14 on."""
    with suppress(WorkbenchError):
        return replace(options, code_page=options.code_page or (metadata.file_encoding or "utf-8").lower())
    return options


def _read_columns(
    path: Path, code_page: str | None, progress: Progress, max_rows: int | None
) -> tuple[Any, dict[str, pa.ChunkedArray]]:
    """Return pyreadstat's metadata, and the stored values by variable name."""
    package, read_file = _FORMATS[path.suffix.lower()]
    arguments: dict[str, Any] = {"output_format": "dict", "disable_datetime_conversion": True}
    if read_file is not pyreadstat.read_por:
        arguments["encoding"] = code_page
        if package is Package.SPSS:
            # The codes are masked later. Stata's .a and SAS's .A arrive as null.
            arguments["user_missing"] = True
    with io.BufferedReader(_MonitoredFile(path, progress), _BUFFER_BYTE_COUNT) as file:
        _, metadata = read_file(file, metadataonly=True, **arguments)
        names, row_count = metadata.column_names, max(metadata.number_rows or 0, 0)
        if not names:
            raise WorkbenchError(f'"{path.name}" has no variables.')
        check_size(row_count, len(names))
        chunk_size = max(_VALUES_PER_CHUNK // len(names), row_count // _MAX_CHUNK_COUNT + 1)
        # A row limit of 0 means all rows, for the formats that do not store their number.
        ranges = [(start, chunk_size) for start in range(0, row_count, chunk_size)] or [(0, 0)]
        chunks: dict[str, list[pa.Array]] = {name: [] for name in names}
        for row_offset, row_limit in [(0, max_rows)] if max_rows else ranges:
            file.seek(0)
            values, _ = read_file(file, row_offset=row_offset, row_limit=row_limit, **arguments)
            progress.raise_if_cancelled()
            for name in names:
                chunks[name].append(_convert_values(values.pop(name), metadata.readstat_variable_types[name]))
    return metadata, {name: pa.chunked_array(chunks[name]) for name in names}


def _convert_values(values: list[Any], stored_type: str) -> pa.Array:
    if stored_type == "float":
        # Through text, so that Stata's single-precision 0.1 stays 0.1.
        return pa.array(values, pa.float32(), from_pandas=True).cast(pa.string()).cast(pa.float64())
    return pa.array(values, pa.string() if stored_type == "string" else pa.float64(), from_pandas=True)


def _read_catalog(path: Path, code_page: str | None) -> dict[str, dict[Any, str]]:
    """Return the value labels by format name, from the SAS catalog beside `path` if there is one."""
    if _FORMATS[path.suffix.lower()][0] is Package.SAS:
        for stem in (path.stem, "formats", "FORMATS"):
            if (catalog_path := get_sibling_path(path.with_stem(stem), ".sas7bcat")).is_file():
                try:
                    _, metadata = pyreadstat.read_sas7bcat(catalog_path, code_page, output_format="dict")
                except _PYREADSTAT_ERRORS as error:
                    raise WorkbenchError(
                        f'The value labels in "{catalog_path.name}" cannot be read ({error}). '
                        "Move that file away to read the codes without labels."
                    ) from None
                return {_get_format_name(name): labels for name, labels in metadata.value_labels.items()}
    return {}


def _get_format_name(display_format: str) -> str:
    """Return a SAS format without its width: "SEXFMT" for "sexfmt8.2"."""
    return display_format.upper().rstrip("0123456789.")
