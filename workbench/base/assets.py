"""The ID of the application, and the locations of its bundled samples, icons and manual."""

from pathlib import Path
from typing import Literal

# Names the desktop entry and the icon on Linux, and the task bar group on Windows.
APPLICATION_ID = "tree-workbench"

_PACKAGE = Path(__file__).resolve().parent.parent


def get_asset_directory(name: Literal["data", "docs", "resources"]) -> Path:
    """Return the directory `name`: inside the package in a wheel, beside it in a checkout."""
    packaged_directory = _PACKAGE / name
    return packaged_directory if packaged_directory.is_dir() else _PACKAGE.parent / name
