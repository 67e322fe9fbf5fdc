"""The registry of table readers, the choice of one for a location, and the translation of read failures.

A reader's module is imported on first use, so listing the suffixes costs no start-up time.
"""

import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.base.errors import WorkbenchError
from workbench.base.files import describe_os_error
from workbench.base.location import Location
from workbench.base.progress import Progress
from workbench.formats.readers.file_info import (
    SQLITE_SIGNATURE,
    WORKBOOK_SUFFIXES,
    get_sibling_path,
    is_database,
)
from workbench.table.column import ColumnType
from workbench.table.source import ImportOptions

if TYPE_CHECKING:
    from workbench.formats.readers.raw_table import RawTable

_SIGNATURE_BYTE_COUNT = 64


@dataclass(frozen=True)
class ReadRequest:
    """The arguments of a reader.

    `expected_types` has the names that the header is likely to contain, with their types in training.
    A reader that loads all rows on opening reports to `progress`, and may stop after `max_rows`.
    """

    location: Location
    options: ImportOptions
    progress: Progress = field(default_factory=Progress)
    expected_types: Mapping[str, ColumnType] = field(default_factory=dict)
    max_rows: int | None = None

    @property
    def path(self) -> Path:
        """`location`, for the readers of files."""
        assert isinstance(self.location, Path)
        return self.location

    @property
    def expected_names(self) -> Sequence[str]:
        return list(self.expected_types)


@dataclass(frozen=True)
class Signature:
    """The first bytes of a binary format. `advice` completes '"a.csv" is ...' for a misnamed file."""

    prefix: bytes
    advice: str


@dataclass(frozen=True)
class Reader:
    """One table format. If `signatures` is not empty, a file must start with one of them."""

    suffixes: tuple[str, ...]
    open_table: Callable[[ReadRequest], "RawTable"]
    signatures: tuple[Signature, ...] = ()


def _open_delimited(request: ReadRequest) -> "RawTable":
    from workbench.formats.readers.delimited import open_delimited
    from workbench.formats.readers.text_source import create_text_source

    text = create_text_source(get_data_path(request.path), request.options.code_page)
    return open_delimited(text, request.options, request.expected_names)


def _open_arff(request: ReadRequest) -> "RawTable":
    from workbench.formats.readers.arff import open_arff

    return open_arff(request.path, request.options)


def _open_workbook(request: ReadRequest) -> "RawTable":
    from workbench.formats.readers.workbook import open_workbook

    return open_workbook(request.path, request.options, request.expected_names)


def _open_parquet(request: ReadRequest) -> "RawTable":
    from workbench.formats.readers.parquet import open_parquet

    return open_parquet(request.path, request.options)


def _open_c45(request: ReadRequest) -> "RawTable":
    from workbench.formats.readers.c45 import open_c45

    return open_c45(get_data_path(request.path), request.options, request.expected_names) or _open_delimited(
        request
    )


def _open_statistics_file(request: ReadRequest) -> "RawTable":
    from workbench.formats.readers.statistics_files import open_statistics_file

    return open_statistics_file(
        request.path, request.options, request.progress, request.max_rows, request.expected_types
    )


def _open_database(request: ReadRequest) -> "RawTable":
    from workbench.formats.readers.database import open_database

    return open_database(request.location, request.options, request.progress, request.max_rows)


_DATABASE_READER = Reader(
    (".sqlite", ".sqlite3", ".db", ".db3"), _open_database, (Signature(SQLITE_SIGNATURE, "a SQLite file"),)
)
# The first reader is the default for suffixes that are not listed.
READERS = (
    Reader((".csv", ".tsv", ".tab", ".txt", ".dat", ".gz"), _open_delimited),
    Reader((".arff",), _open_arff),
    Reader(
        WORKBOOK_SUFFIXES,
        _open_workbook,
        (
            Signature(b"PK\x03\x04", "a workbook or a zip archive; rename it to end in .xlsx, or unpack it"),
            Signature(b"\xd0\xcf\x11\xe0", "an Office file; if it is a workbook, rename it to end in .xls"),
        ),
    ),
    Reader(
        (".parquet", ".pq"),
        _open_parquet,
        (Signature(b"PAR1\x15", "a Parquet file; rename it to end in .parquet"),),
    ),
    Reader((".names", ".data", ".test", ".cases"), _open_c45),
    Reader(
        (".sav", ".zsav"),
        _open_statistics_file,
        tuple(Signature(prefix, "an SPSS file; rename it to end in .sav") for prefix in (b"$FL2", b"$FL3")),
    ),
    # Older versions of these formats have no signature.
    Reader((".por", ".dta", ".sas7bdat", ".xpt"), _open_statistics_file),
    _DATABASE_READER,
)
TABLE_SUFFIXES = tuple(suffix for reader in READERS for suffix in reader.suffixes)
_KNOWN_SIGNATURES = (
    *(signature for reader in READERS for signature in reader.signatures),
    Signature(b"%PDF-", "a PDF document, not a table"),
)


def open_raw_table(request: ReadRequest) -> "RawTable":
    """Open `request.location` with its reader."""
    location, options = request.location, request.options
    if is_database(location):
        return _DATABASE_READER.open_table(request)
    reader = find_file_reader(request.path)
    if options.table is not None or options.query is not None:
        raise WorkbenchError(f'"{location.name}" is not a database, so a table or query cannot be chosen.')
    return reader.open_table(request)


def find_file_reader(path: Path) -> Reader:
    """Return the reader for the suffix of `path`. Raise WorkbenchError if the content contradicts it."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    reader = next((reader for reader in READERS if suffix in reader.suffixes), READERS[0])
    if path.exists() and not path.is_file():
        raise WorkbenchError(f'"{path}" is not a file.')
    with path.open("rb") as file:
        first_bytes = file.read(_SIGNATURE_BYTE_COUNT)
    if not first_bytes:
        raise WorkbenchError(f'"{path.name}" is empty.')
    signature = next((known for known in _KNOWN_SIGNATURES if first_bytes.startswith(known.prefix)), None)
    if signature and signature not in reader.signatures:
        raise WorkbenchError(f'"{path.name}" is {signature.advice}.')
    if not signature and reader.signatures:
        raise WorkbenchError(
            f'"{path.name}" is not really a {suffix} file. If it is text, rename it to end in .csv.'
        )
    return reader


def get_data_path(path: Path) -> Path:
    """Return the file that holds the rows: `path`, or the sibling .data file of a .names file."""
    return get_sibling_path(path, ".data") if path.suffix.lower() == ".names" else path


@contextmanager
def translate_read_errors(path: Location) -> Iterator[None]:
    """Convert the I/O, decompression and memory errors of reading `path` into WorkbenchError."""
    import pyarrow as pa

    try:
        yield
    except FileNotFoundError as error:
        raise WorkbenchError(f'There is no file "{error.filename or path}".') from None
    except MemoryError:
        raise WorkbenchError(f'There is not enough memory to read "{path.name}".') from None
    except (OSError, EOFError, zlib.error, pa.ArrowException) as error:
        if isinstance(error, OSError) and error.errno:
            cause = describe_os_error(error, path) if isinstance(path, Path) else error.strerror
            raise WorkbenchError(f'"{path.name}" cannot be read: {cause}.') from None
        raise WorkbenchError(f'"{path.name}" is damaged or cut off ({str(error).rstrip(".")}).') from None
