"""The launcher on Windows: a Start menu shortcut, and a file type in the user's registry hive."""

import contextlib
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from workbench.base.assets import APPLICATION_ID, get_asset_directory
from workbench.base.errors import WorkbenchError
from workbench.base.files import translate_os_errors

assert sys.platform == "win32"

# ruff: noqa: E402 (the assertion makes mypy skip the rest of the module on other platforms)

import winreg

import pythoncom
import pywintypes
from win32com.propsys import propsys, pscon
from win32com.shell import shell, shellcon

_PROG_ID = "TreeWorkbench.Experiment"
_SUFFIX_KEY = r"Software\Classes\.workbench"
_TYPE_KEY = rf"Software\Classes\{_PROG_ID}"


def install_launcher(python_arguments: Sequence[str]) -> list[str]:
    """Write the shortcut and the registry keys. Return the missing system packages: there are none."""
    executable = str(Path(sys.executable).with_name("pythonw.exe"))
    arguments = subprocess.list2cmdline(python_arguments)
    icon_path = str(get_asset_directory("resources") / "icon.ico")
    _write_shortcut(executable, arguments, icon_path)
    for key, value in (
        (_TYPE_KEY, "Tree Workbench experiment"),
        (rf"{_TYPE_KEY}\DefaultIcon", icon_path),
        (rf"{_TYPE_KEY}\shell\open\command", f'"{executable}" {arguments} "%1"'),
        (_SUFFIX_KEY, _PROG_ID),
    ):
        with translate_os_errors("write", Path("HKEY_CURRENT_USER", key)):
            winreg.SetValue(winreg.HKEY_CURRENT_USER, key, winreg.REG_SZ, value)
    _notify_association_changed()
    return []


def remove_launcher() -> None:
    with translate_os_errors("delete", shortcut_path := _get_shortcut_path()):
        shortcut_path.unlink(missing_ok=True)
    with contextlib.suppress(FileNotFoundError):
        # Another program may have registered the suffix since.
        if winreg.QueryValue(winreg.HKEY_CURRENT_USER, _SUFFIX_KEY) == _PROG_ID:
            winreg.SetValue(winreg.HKEY_CURRENT_USER, _SUFFIX_KEY, winreg.REG_SZ, "")
    for subkey in (r"\shell\open\command", r"\shell\open", r"\shell", r"\DefaultIcon", ""):
        with contextlib.suppress(FileNotFoundError):
            winreg.DeleteKey(winreg.HKEY_CURRENT_USER, _TYPE_KEY + subkey)
    _notify_association_changed()


def _get_shortcut_path() -> Path:
    programs_directory = shell.SHGetFolderPath(0, shellcon.CSIDL_PROGRAMS, None, 0)
    return Path(programs_directory, "Tree Workbench.lnk")


def _write_shortcut(executable: str, arguments: str, icon_path: str) -> None:
    path = _get_shortcut_path()
    # The window calls this on a worker thread, where COM is not initialized.
    pythoncom.CoInitialize()
    try:
        link = pythoncom.CoCreateInstance(
            shell.CLSID_ShellLink, None, pythoncom.CLSCTX_INPROC_SERVER, shell.IID_IShellLink
        )
        link.SetPath(executable)
        link.SetArguments(arguments)
        link.SetIconLocation(icon_path, 0)
        link.SetWorkingDirectory(str(Path.home()))
        # The task bar groups the window with the shortcut that has the same ID as its process.
        properties = link.QueryInterface(propsys.IID_IPropertyStore)
        properties.SetValue(
            pscon.PKEY_AppUserModel_ID, propsys.PROPVARIANTType(APPLICATION_ID, pythoncom.VT_LPWSTR)
        )
        properties.Commit()
        link.QueryInterface(pythoncom.IID_IPersistFile).Save(str(path), False)
    except pywintypes.com_error as error:
        raise WorkbenchError(f'Cannot write "{path}": {error.strerror}') from error


def _notify_association_changed() -> None:
    shell.SHChangeNotify(shellcon.SHCNE_ASSOCCHANGED, shellcon.SHCNF_IDLIST, None, None)
