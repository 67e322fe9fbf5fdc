"""User preferences that persist between launches."""

import atexit
import os
import uuid
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import platformdirs
from PySide6.QtCore import QSettings

from workbench.base.location import DatabaseUrl

MAX_RECENT_FILES = 8


def get_state_directory() -> Path:
    """Return the private directory of the preferences, the autosaves and the log.

    If the configured directory is not writable, a temporary one replaces it until the process exits.
    """
    directory = Path(os.environ.get("WORKBENCH_STATE") or platformdirs.user_state_path("tree-workbench"))
    try:
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        # On Windows, tempfile retries a denied directory almost without end, so it cannot be the probe.
        probe = directory / f".probe-{uuid.uuid4().hex}"
        probe.mkdir()
        probe.rmdir()
    except OSError:
        return Path(_create_temporary_directory().name)
    return directory


@cache
def _create_temporary_directory() -> TemporaryDirectory[str]:
    directory = TemporaryDirectory(prefix="tree-workbench-", ignore_cleanup_errors=True)
    atexit.register(directory.cleanup)
    return directory


def get_settings() -> QSettings:
    return QSettings(str(get_state_directory() / "window.ini"), QSettings.Format.IniFormat)


def get_last_directory() -> Path:
    return Path(str(get_settings().value("folder", str(Path.cwd()))))


def set_last_directory(directory: Path) -> None:
    get_settings().setValue("folder", str(directory))


def get_last_url() -> str:
    return str(get_settings().value("database", ""))


def set_last_url(url: DatabaseUrl) -> None:
    get_settings().setValue("database", url.public_text)


def get_recent_files() -> list[Path]:
    names = get_settings().value("recent", [], list)
    return [Path(name) for name in names] if isinstance(names, list) else []


def add_recent_file(path: Path) -> None:
    paths = list(dict.fromkeys([path.absolute(), *get_recent_files()]))[:MAX_RECENT_FILES]
    get_settings().setValue("recent", [str(other_path) for other_path in paths])


def get_log_path() -> Path:
    return get_state_directory() / "errors.log"
