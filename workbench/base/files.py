"""Atomic file writing, and translation of operating system errors into user-facing messages."""

import contextlib
import os
import secrets
import stat
import sys
from collections.abc import Iterator
from pathlib import Path

from workbench.base.errors import WorkbenchError

_LOCKED_FILE_CAUSE = "it is open in another program, such as Excel. Close it there and try again"


@contextlib.contextmanager
def atomic_write(path: Path, private: bool = False) -> Iterator[Path]:
    """Yield an empty temporary file with the suffix of `path`, which replaces `path` if the block succeeds.

    With `private`, only the owner can read the file. Otherwise it keeps the permissions of the file it
    replaces.
    """
    check_writable(path)
    # For a symbolic link, its target is replaced.
    resolved_path = Path(os.path.realpath(path))
    temporary_path = resolved_path.with_name(f".draft-{secrets.token_hex(6)}{path.suffix}")
    with translate_os_errors("write", path):
        existing_mode = (
            stat.S_IMODE(resolved_path.stat().st_mode) if resolved_path.exists() and not private else None
        )
        temporary_path.touch(0o666 if existing_mode is None and not private else 0o600, exist_ok=False)
        try:
            yield temporary_path
            with temporary_path.open("rb+") as stream:
                os.fsync(stream.fileno())
            if existing_mode is not None:
                temporary_path.chmod(existing_mode)
            temporary_path.replace(resolved_path)
        finally:
            temporary_path.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 atomically."""
    with atomic_write(path) as temporary_path:
        temporary_path.write_bytes(text.encode())


def check_writable(path: Path) -> None:
    """Raise WorkbenchError if `path` is evidently not writable, so that callers can fail before long work."""
    with translate_os_errors("write", path):
        if not path.parent.is_dir():
            raise WorkbenchError(f'Cannot write "{path}": the folder "{path.parent}" does not exist.')
        if path.exists() and not path.is_file():
            raise WorkbenchError(f'Cannot write "{path}": it is a folder or a device, not a file.')
        if path.exists() and not os.access(path, os.W_OK):
            raise WorkbenchError(f'Cannot write "{path}": the file is read-only.')
        if _is_locked(path):
            raise WorkbenchError(f'Cannot write "{path}": {_LOCKED_FILE_CAUSE}.')


def check_output_is_not_input(output: Path, *inputs: Path | str | None) -> None:
    """Raise WorkbenchError if `output` is the same file as any of `inputs`, also through a link.

    Inputs that are not files are skipped.
    """
    for input_path in inputs:
        with contextlib.suppress(OSError):
            if input_path and output.samefile(input_path):
                raise WorkbenchError(f'"{output}" is an input of this job. Choose another name to write to.')


@contextlib.contextmanager
def translate_os_errors(action: str, path: Path) -> Iterator[None]:
    """Convert an OSError on `path` into a WorkbenchError. `action` is a verb, such as "write"."""
    try:
        yield
    except OSError as error:
        cause = describe_os_error(error, path)
        raise WorkbenchError(f'Cannot {action} "{path}": {cause[:1].lower()}{cause[1:]}.') from error


def describe_os_error(error: OSError, path: Path) -> str:
    """Return the cause of `error` on `path`. Windows reports a locked file as a denied permission."""
    if isinstance(error, PermissionError) and _is_locked(path):
        return _LOCKED_FILE_CAUSE
    return os.strerror(error.errno) if error.errno else str(error)


def _is_locked(path: Path) -> bool:
    """Return whether an open handle prevents the replacement of `path`, which only happens on Windows."""
    if sys.platform == "win32":
        import _winapi

        delete_access, share_all, sharing_violation = 0x10000, 0x7, 32
        try:
            handle = _winapi.CreateFile(str(path), delete_access, share_all, 0, _winapi.OPEN_EXISTING, 0, 0)
        except OSError as error:
            return error.winerror == sharing_violation
        _winapi.CloseHandle(handle)
    return False
