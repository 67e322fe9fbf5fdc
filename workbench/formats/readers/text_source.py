"""Open a file or pasted bytes as decoded text."""

import gzip
import io
import locale
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

import chardet

from workbench.base.errors import WorkbenchError
from workbench.table.limits import MAX_LINE_LENGTH
from workbench.table.source import AmbiguousImportError

_UNICODE_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_SAMPLE_BYTES = 1 << 16


class LineReader:
    """An open text stream that preserves line terminators."""

    def __init__(self, stream: IO[str], raw_file: IO[bytes], size: int) -> None:
        self._stream, self._raw_file, self._size = stream, raw_file, size

    def __iter__(self) -> Iterator[str]:
        return iter(self._read_line, "")

    def read_chunk(self, size: int) -> str:
        """Read about `size` characters, in whole lines."""
        return self._stream.read(size) + self._read_line()

    def get_fraction_read(self) -> float:
        return self._raw_file.tell() / max(self._size, 1)

    def _read_line(self) -> str:
        line = self._stream.readline(MAX_LINE_LENGTH)
        if len(line) == MAX_LINE_LENGTH:
            raise WorkbenchError(f"A line is longer than {MAX_LINE_LENGTH:,} characters, which is the limit.")
        return line


@dataclass(frozen=True)
class TextSource:
    """A file, which may be gzipped, or the bytes of pasted text."""

    origin: Path | bytes
    encoding: str

    @contextmanager
    def open(self) -> Iterator[LineReader]:
        size = len(self.origin) if isinstance(self.origin, bytes) else self.origin.stat().st_size
        codec = "utf-8-sig" if self.encoding.lower() in ("utf-8", "utf8") else self.encoding
        with (
            _open_binary(self.origin) as (raw_file, decompressed),
            io.TextIOWrapper(decompressed, codec, newline="") as stream,
        ):
            try:
                yield LineReader(stream, raw_file, size)
            except UnicodeError:
                raise AmbiguousImportError(
                    f"The file is not all {self.encoding} text.", "code_page"
                ) from None

    @property
    def notes(self) -> list[str]:
        return [] if self.encoding.startswith("utf") else [f"The text is read as code page {self.encoding}."]


def create_text_source(path: Path, encoding: str | None) -> TextSource:
    if encoding:
        return TextSource(path, encoding)
    locale_encoding = locale.getencoding().lower()
    # No detector can distinguish legacy code pages on a short table, so only one is a candidate.
    legacy_encoding = (
        locale_encoding if locale_encoding.startswith("cp") and locale_encoding != "cp65001" else "cp1252"
    )
    sample = _read_encoding_sample(path)
    detected = chardet.detect(
        sample,
        max_bytes=len(sample) or 1,
        include_encodings=(*_UNICODE_ENCODINGS, legacy_encoding),
        no_match_encoding=legacy_encoding,
        compat_names=False,
    )["encoding"]
    if detected is None:
        raise WorkbenchError(f'"{path.name}" is not a table: it holds binary data, not text.')
    return TextSource(path, "utf-8" if detected in ("ascii", "utf-8-sig") else detected)


def _read_encoding_sample(path: Path) -> bytes:
    """Return the first chunk with non-ASCII bytes, since ASCII decodes identically in every code page."""
    with _open_binary(path) as (_, decompressed):
        first = chunk = decompressed.read(_SAMPLE_BYTES)
        while chunk and chunk.isascii() and b"\0" not in first:
            chunk = decompressed.read(_SAMPLE_BYTES)
        return chunk + decompressed.read(1024) if chunk else first[:1024]


@contextmanager
def _open_binary(origin: Path | bytes) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """Yield the raw stream and the decompressed stream of `origin`."""
    with io.BytesIO(origin) if isinstance(origin, bytes) else origin.open("rb") as raw_file:
        is_gzipped = raw_file.read(2) == b"\x1f\x8b"
        raw_file.seek(0)
        yield raw_file, cast(IO[bytes], gzip.GzipFile(fileobj=raw_file)) if is_gzipped else raw_file
