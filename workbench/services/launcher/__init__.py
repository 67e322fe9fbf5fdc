"""The current user's launcher for this installation, and the association of experiment files with it."""

import sys
from types import ModuleType

from workbench.base.errors import WorkbenchError

IS_LAUNCHER_SUPPORTED = sys.platform != "darwin"
MENU_NAME = "Start menu" if sys.platform == "win32" else "applications menu"

# -P keeps the directory of the opened file off the module search path.
_PYTHON_ARGUMENTS = ("-P", "-m", "workbench.cli.gui_main")


def install_launcher() -> str:
    """Create or replace the launcher and the file association. Return a message for the user."""
    if missing_packages := _import_backend().install_launcher(_PYTHON_ARGUMENTS):
        return (
            f"Added Tree Workbench to the {MENU_NAME}. To open .workbench files by double-click, "
            f"install {' and '.join(missing_packages)}, then add the launcher again."
        )
    return f"Added Tree Workbench to the {MENU_NAME}. A double-click now opens .workbench files."


def remove_launcher() -> str:
    """Delete whatever `install_launcher` created. Return a message for the user."""
    _import_backend().remove_launcher()
    return f"Tree Workbench is no longer in the {MENU_NAME}."


def _import_backend() -> ModuleType:
    if not IS_LAUNCHER_SUPPORTED:
        raise WorkbenchError("A launcher can be added on Windows and Linux, not on macOS.")
    if sys.platform == "win32":
        from workbench.services.launcher import windows as backend
    else:
        from workbench.services.launcher import freedesktop as backend
    return backend
