"""The zip that holds an experiment: its members, its version and its limits."""

import errno
import json
import zipfile
from pathlib import Path
from typing import IO

import numpy as np

from workbench.base.arrays import Array
from workbench.base.errors import Cancelled, WorkbenchError
from workbench.base.progress import Progress
from workbench.experiment.experiment import Experiment
from workbench.formats.experiment_file import arrays
from workbench.formats.experiment_file.document import Document
from workbench.formats.experiment_file.migrations import VERSION, migrate_document
from workbench.formats.experiment_file.records import Encoder, decode_document
from workbench.formats.experiment_file.schema.experiment import ExperimentRecord
from workbench.formats.experiment_file.weight_migration import migrate_weights

FORMAT = "Tree Workbench experiment"
MANIFEST, CONTENT = "manifest.json", "experiment.json"

MAX_VALUE_COUNT = 2_000_000_000
MAX_JSON_BYTES = 1 << 30
_MAX_MANIFEST_BYTES = 1 << 16
_MAX_MEMBER_COUNT = 100
# pyarrow and threading report these failures with general exception types.
_OUT_OF_MEMORY_MESSAGES = ("Failed to launch worker thread", "std::bad_alloc", "can't start new thread")


class _UnsupportedArchiveError(Exception):
    """Completes a sentence that begins with the file's name."""


def write_archive(experiment: Experiment, path: Path, progress: Progress) -> None:
    progress.report(0, "Saving")
    store = arrays.ArrayStore(experiment.source.table)
    # Piece by piece, as json.dumps would hold the GIL over a million identifiers.
    encoder = json.JSONEncoder(allow_nan=False, separators=(",", ":"))
    content = "".join(encoder.iterencode(Encoder(store.store).encode(experiment)))
    files = store.build_tables()
    try:
        _check_size(len(content), sum(file.num_rows * file.num_columns for file in files.values()))
    except _UnsupportedArchiveError as archive_error:
        raise WorkbenchError(f"The experiment {archive_error} Remove some runs.") from None
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(MANIFEST, json.dumps({"format": FORMAT, "version": VERSION}))
        archive.writestr(CONTENT, content, zipfile.ZIP_DEFLATED, compresslevel=1)
        for index, (name, file) in enumerate(files.items(), 1):
            progress.report(index / (len(files) + 1), "Saving")
            with archive.open(name, "w", force_zip64=True) as member:
                arrays.write_parquet(file, member)


def read_archive(file: IO[bytes], name: str, progress: Progress) -> Experiment:
    try:
        if file.read(4) != b"PK\x03\x04":
            raise _UnsupportedArchiveError("is not an experiment file.")
        with zipfile.ZipFile(file) as archive, np.errstate(invalid="raise", over="raise"):
            version = _read_version(archive)
            document = read_document(archive, progress)
            migrate_document(document, version)
            experiment: Experiment = decode_document(document, ExperimentRecord)
            return migrate_weights(experiment) if version == 1 else experiment
    except Cancelled:
        raise
    except _UnsupportedArchiveError as archive_error:
        raise WorkbenchError(f'"{name}" {archive_error}') from None
    # zipfile, zlib, json and pyarrow each have several ways of saying that bytes make no sense.
    except Exception as error:
        if _is_out_of_memory(error):
            raise WorkbenchError(f'"{name}" needs more memory than this machine has free.') from error
        raise WorkbenchError(
            f'"{name}" is damaged and cannot be opened ({_describe_error(error)}).'
        ) from error


def _is_out_of_memory(error: Exception) -> bool:
    """Return whether `error` reports a failed allocation, including that of a new thread's stack."""
    if isinstance(error, MemoryError) or (isinstance(error, OSError) and error.errno == errno.ENOMEM):
        return True
    # A ValueError may quote the file's own text.
    return not isinstance(error, ValueError) and any(text in str(error) for text in _OUT_OF_MEMORY_MESSAGES)


def _read_version(archive: zipfile.ZipFile) -> int:
    """Check the manifest of `archive` and return its format version."""
    names = archive.namelist()
    has_manifest = MANIFEST in names and archive.getinfo(MANIFEST).file_size <= _MAX_MANIFEST_BYTES
    manifest = json.loads(_read_member(archive, MANIFEST)) if has_manifest else None
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise _UnsupportedArchiveError("is not an experiment file.")
    version = manifest.get("version")
    if type(version) is not int or version < 1:
        raise ValueError("it has no version")
    if version > VERSION:
        raise _UnsupportedArchiveError(
            f"was saved by a newer Tree Workbench, in format {version}. This one reads up to {VERSION}. "
            "Upgrade to open it."
        )
    if len(names) > _MAX_MEMBER_COUNT:
        raise ValueError("it has too many parts")
    return version


def read_document(archive: zipfile.ZipFile, progress: Progress) -> Document:
    """Unpack the JSON and the arrays of `archive`, within the size limits."""
    _check_size(archive.getinfo(CONTENT).file_size, 0)
    members = [member for member in archive.infolist() if member.filename.endswith(".parquet")]
    # A number takes at most 8 bytes.
    _check_size(0, sum(member.file_size for member in members) // 9)
    files: dict[str, list[Array]] = {}
    value_count = 0
    for index, member in enumerate(members):
        progress.report(index / (len(members) + 1), "Opening")
        parquet, size = arrays.open_parquet(_read_member(archive, member.filename))
        _check_size(0, value_count := value_count + size)
        files[member.filename] = arrays.read_columns(parquet)
    return Document(json.loads(_read_member(archive, CONTENT)), files)


def _read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    """Never more than the size that the zip declares, and only if the checksum agrees."""
    info = archive.getinfo(name)
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} is packed in an unknown way")
    with archive.open(info) as member:
        return member.read(info.file_size + 1)


def _check_size(json_bytes: int, value_count: int) -> None:
    if json_bytes > MAX_JSON_BYTES:
        raise _UnsupportedArchiveError(
            f"is too large: the limit is {MAX_JSON_BYTES >> 20:,} MiB of names and settings."
        )
    if value_count > MAX_VALUE_COUNT:
        raise _UnsupportedArchiveError(f"is too large: the limit is {MAX_VALUE_COUNT:,} cells and results.")


def _describe_error(error: Exception) -> str:
    if isinstance(error, zipfile.BadZipFile | EOFError):
        text = "it is cut short, or some bytes have changed"
    else:
        text = str(error) or type(error).__name__
    return " ".join(text.split())[:200].rstrip(".")
