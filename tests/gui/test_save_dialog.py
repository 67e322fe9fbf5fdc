from pathlib import Path

from PySide6.QtWidgets import QFileDialog

from workbench.gui.widgets.dialogs import TABLE_FILES, ask_save_path


def test_the_suggested_file_name_is_valid_on_windows(qapp, monkeypatch):
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda parent, title, path, *_: (path, ""))
    path = ask_save_path(None, "Save", 'Q1/Q2: "übrig"?.csv', TABLE_FILES)
    assert path == Path.cwd() / "Q1_Q2_ _übrig__.csv"
