"""Makes standard output and standard error behave alike on every platform."""

import errno
import io
import os
import sys
from typing import Any, TextIO


class _WindowsRedirectedFile(io.FileIO):
    """Raises BrokenPipeError for a closed pipe, which the Windows C runtime reports as EINVAL."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno == errno.EINVAL:
                raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE)) from error
            raise


def configure_standard_streams() -> None:
    """Write redirected output as UTF-8, unless PYTHONIOENCODING is set, and never fail on a character."""
    sys.stdout, sys.stderr = _configure_stream(sys.stdout), _configure_stream(sys.stderr)


def _configure_stream(stream: TextIO | None) -> TextIO:
    if stream is None:
        # pythonw.exe has no standard streams.
        return open(os.devnull, "w", encoding="utf-8", errors="backslashreplace")  # noqa: PTH123
    if isinstance(stream, io.TextIOWrapper):
        is_redirected = not stream.isatty()
        encoding = "utf-8" if is_redirected and not os.environ.get("PYTHONIOENCODING") else stream.encoding
        if is_redirected and sys.platform == "win32":
            raw_file = _WindowsRedirectedFile(stream.fileno(), "w", closefd=False)
            stream = io.TextIOWrapper(io.BufferedWriter(raw_file), line_buffering=stream.line_buffering)
        stream.reconfigure(encoding=encoding, errors="backslashreplace")
    return stream
