"""The launcher on Linux: a desktop entry, an icon and a MIME type in the user's XDG data directory."""

import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import platformdirs

from workbench.base.assets import APPLICATION_ID, get_asset_directory
from workbench.base.errors import WorkbenchError
from workbench.base.files import translate_os_errors, write_text

_MIME_TYPE = "application/x-tree-workbench"
_ENTRY_PATH = f"applications/{APPLICATION_ID}.desktop"
_ICON_PATH = f"icons/hicolor/scalable/apps/{APPLICATION_ID}.svg"
_MIME_PACKAGE_PATH = f"mime/packages/{APPLICATION_ID}.xml"
_MIME_PACKAGE = f"""<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="{_MIME_TYPE}">
    <comment>Tree Workbench experiment</comment>
    <icon name="{APPLICATION_ID}"/>
    <glob pattern="*.workbench"/>
  </mime-type>
</mime-info>
"""
# Each program, the directory that it indexes, and the system package that provides it.
_CACHE_UPDATERS = (
    ("update-mime-database", "mime", "shared-mime-info"),
    ("update-desktop-database", "applications", "desktop-file-utils"),
)


def install_launcher(python_arguments: Sequence[str]) -> list[str]:
    """Write the launcher's files. Return the missing system packages that the file association needs."""
    entry = f"""[Desktop Entry]
Type=Application
Name=Tree Workbench
Comment=Small, readable, cost-aware decision trees
Exec={_quote_exec_argument(sys.executable)} {" ".join(python_arguments)} %f
Icon={APPLICATION_ID}
Terminal=false
Categories=Science;DataVisualization;
MimeType={_MIME_TYPE};
StartupWMClass=Tree Workbench
"""
    icon = (get_asset_directory("resources") / "icon.svg").read_text(encoding="utf-8")
    for relative_path, text in (
        (_ICON_PATH, icon),
        (_MIME_PACKAGE_PATH, _MIME_PACKAGE),
        (_ENTRY_PATH, entry),
    ):
        path = platformdirs.user_data_path() / relative_path
        with translate_os_errors("write", path):
            path.parent.mkdir(parents=True, exist_ok=True)
        write_text(path, text)
    return _update_caches()


def remove_launcher() -> None:
    paths = [platformdirs.user_data_path() / path for path in (_ENTRY_PATH, _ICON_PATH, _MIME_PACKAGE_PATH)]
    existing_paths = list(filter(Path.exists, paths))
    for path in existing_paths:
        with translate_os_errors("delete", path):
            path.unlink()
    if existing_paths:
        _update_caches()


def _quote_exec_argument(argument: str) -> str:
    """Apply the quoting of the Exec key, then the escaping of string values and of field codes."""
    escaped = re.sub(r'["`$\\]', r"\\\g<0>", argument)
    return '"' + escaped.replace("\\", "\\\\").replace("\n", "\\n").replace("%", "%%") + '"'


def _update_caches() -> list[str]:
    """Rebuild the desktop's indexes. Return the packages of the programs that are not installed."""
    missing_packages = []
    for program, directory_name, package in _CACHE_UPDATERS:
        if not shutil.which(program):
            missing_packages.append(package)
            continue
        directory = platformdirs.user_data_path() / directory_name
        result = subprocess.run([program, directory], capture_output=True, text=True, errors="replace")
        if result.returncode:
            raise WorkbenchError(f'{program} failed on "{directory}": {result.stderr.strip()}')
    return missing_packages
