"""The launcher, installed into private directories and registry keys."""

import os
import shutil
import subprocess
import sys
import time
import uuid
from pathlib import Path

import pytest

from tests.support.cli_runner import run_cli

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="Needs XDG directories.")


@pytest.fixture
def data_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("DATA", "CONFIG", "CACHE"):
        monkeypatch.setenv(f"XDG_{name}_HOME", str(tmp_path / name.lower()))
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", "disabled:")
    return tmp_path / "data"


@linux_only
@pytest.mark.skipif(
    not all(map(shutil.which, ("gio", "update-mime-database", "update-desktop-database"))),
    reason="Debian: apt install libglib2.0-bin shared-mime-info desktop-file-utils",
)
def test_glib_opens_an_experiment_with_the_launcher(data_directory, tmp_path, monkeypatch):
    interpreter, log_path = tmp_path / 'my "$python\\ é', tmp_path / "arguments"
    interpreter.write_text(
        f"#!/bin/sh\nprintf '%s\\n' \"$@\" > {log_path}.new; mv {log_path}.new {log_path}\n"
    )
    interpreter.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(interpreter))
    assert "double-click now opens" in run_cli("launcher").out
    entry_path = data_directory / "applications" / "tree-workbench.desktop"
    assert subprocess.check_output(["desktop-file-validate", entry_path]) == b""
    experiment_path = tmp_path / "my loans.workbench"
    experiment_path.write_bytes(b"PK\x03\x04" + bytes(100))
    subprocess.run(["gio", "open", experiment_path], check=True, env=os.environ)
    deadline = time.monotonic() + 30
    while not log_path.exists() and time.monotonic() < deadline:
        time.sleep(0.01)
    assert log_path.read_text().splitlines() == ["-P", "-m", "workbench.cli.gui_main", str(experiment_path)]
    assert run_cli("launcher", "--remove").status == 0
    remaining_files = filter(Path.is_file, data_directory.rglob("*"))
    assert not [
        path for path in remaining_files if b"workbench" in bytes(path.name, "utf-8") + path.read_bytes()
    ]


@linux_only
def test_missing_system_packages_are_named(data_directory, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "install shared-mime-info and desktop-file-utils" in run_cli("launcher").out
    assert (data_directory / "icons/hicolor/scalable/apps/tree-workbench.svg").read_text().startswith("<svg")


@linux_only
def test_removing_an_absent_launcher_writes_nothing(data_directory):
    assert run_cli("launcher", "--remove").status == 0 and not data_directory.exists()


@pytest.mark.skipif(sys.platform != "win32", reason="Needs the registry.")
def test_windows_gets_a_shortcut_and_a_file_type(tmp_path, monkeypatch, request):
    import winreg

    import pythoncom
    import win32api
    from win32com.shell import shell

    from workbench.services.launcher import windows

    hive, root_key = winreg.HKEY_CURRENT_USER, rf"Software\tree-workbench-test-{uuid.uuid4().hex}"
    request.addfinalizer(lambda: win32api.RegDeleteTree(hive, root_key))
    shortcut_path = tmp_path / "Tree Workbench.lnk"
    monkeypatch.setattr(windows, "_get_shortcut_path", lambda: shortcut_path)
    monkeypatch.setattr(windows, "_SUFFIX_KEY", rf"{root_key}\.workbench")
    monkeypatch.setattr(windows, "_TYPE_KEY", rf"{root_key}\TreeWorkbench.Experiment")
    assert "Start menu" in run_cli("launcher").out

    link = pythoncom.CoCreateInstance(
        shell.CLSID_ShellLink, None, pythoncom.CLSCTX_INPROC_SERVER, shell.IID_IShellLink
    )
    link.QueryInterface(pythoncom.IID_IPersistFile).Load(str(shortcut_path))
    executable = link.GetPath(0)[0]
    assert Path(executable).name == "pythonw.exe" and Path(link.GetIconLocation()[0]).is_file()
    command_key = rf"{root_key}\{winreg.QueryValue(hive, windows._SUFFIX_KEY)}\shell\open\command"
    assert winreg.QueryValue(hive, command_key) == f'"{executable}" -P -m workbench.cli.gui_main "%1"'

    assert run_cli("launcher", "--remove").status == 0 and not shortcut_path.exists()
    with pytest.raises(FileNotFoundError):
        winreg.OpenKey(hive, windows._TYPE_KEY)
