"""What is known about a table file without parsing it: its suffix and its checksum."""

import zlib
from contextlib import suppress
from pathlib import Path

from workbench.base.location import DatabaseUrl, Location

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
SQLITE_SIGNATURE = b"SQLite format 3\0"


def get_sibling_path(path: Path, suffix: str) -> Path:
    """Return `path` with `suffix`, in the letter case of its present suffix."""
    return path.with_suffix(suffix.upper() if path.suffix.isupper() else suffix)


def is_database(location: Location) -> bool:
    """Return whether `location` is a database URL or a SQLite file, whatever its suffix."""
    if isinstance(location, DatabaseUrl):
        return True
    # The reader of files reports why one cannot be opened.
    with suppress(OSError):
        if location.is_file():
            with location.open("rb") as file:
                return file.read(len(SQLITE_SIGNATURE)) == SQLITE_SIGNATURE
    return False


def compute_fingerprint(path: Path | str) -> str:
    """Changes when the file's content does. Raises OSError if it cannot be read."""
    size = checksum = 0
    with Path(path).open("rb") as file:
        while chunk := file.read(1 << 20):
            size, checksum = size + len(chunk), zlib.crc32(chunk, checksum)
    return f"{size}-{checksum:08x}"
