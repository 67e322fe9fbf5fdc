"""All modal dialogs. Call them as `dialogs.ask_…`, so that tests can replace them."""

import re
from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from workbench.gui import preferences

# File suffixes by description, such as {"PNG image": (".png",)}.
FileTypes = dict[str, Sequence[str]]
TABLE_FILES: FileTypes = {"CSV": (".csv", ".tsv"), "Excel workbook": (".xlsx",), "Parquet": (".parquet",)}
# Windows forbids these in file names, and the name of a database table may contain them.
_RESERVED_CHARACTERS = re.compile(r'[<>:"/\\|?*\x00-\x1f]')


def ask_open_path(parent: QWidget | None, title: str, types: FileTypes) -> Path | None:
    filters = ";;".join([*_build_name_filters(types), "All files (*)"])
    name, _ = QFileDialog.getOpenFileName(parent, title, str(preferences.get_last_directory()), filters)
    return _remember_directory(Path(name)) if name else None


def ask_save_path(parent: QWidget | None, title: str, name: str, types: FileTypes) -> Path | None:
    """Ask for an output path, suggesting the file name `name`; return None if cancelled.

    The path has one of the suffixes in `types`, and overwriting an existing file has been confirmed.
    """
    filters = _build_name_filters(types)
    suggestion = str(preferences.get_last_directory() / _RESERVED_CHARACTERS.sub("_", name))
    initial_filter = next((text for text, suffixes in filters.items() if name.endswith(tuple(suffixes))), "")
    entered_path, selected_filter = QFileDialog.getSaveFileName(
        parent, title, suggestion, ";;".join(filters), initial_filter
    )
    if not entered_path:
        return None
    path = Path(entered_path)
    if not any(entered_path.lower().endswith(suffix) for suffixes in types.values() for suffix in suffixes):
        path = Path(entered_path + filters.get(selected_filter, next(iter(types.values())))[0])
        question = f'"{path.name}" exists already. Replace it?'
        if path.exists() and ask_choice(parent, title, question, ["Replace", "Cancel"]) != "Replace":
            return None
    return _remember_directory(path)


def ask_choice(parent: QWidget | None, title: str, text: str, choices: Sequence[str]) -> str:
    """Show a message box and return the selected one of `choices`. The first is the default; Escape selects
    the last.
    """
    box = QMessageBox(QMessageBox.Icon.NoIcon, title, text, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    roles = [QMessageBox.ButtonRole.AcceptRole] * (len(choices) - 1) + [QMessageBox.ButtonRole.RejectRole]
    buttons = [box.addButton(choice, role) for choice, role in zip(choices, roles, strict=True)]
    box.setDefaultButton(buttons[0])
    box.setEscapeButton(buttons[-1])
    box.exec()
    clicked = box.clickedButton()
    box.deleteLater()
    return choices[buttons.index(clicked)] if clicked in buttons else choices[-1]


def _build_name_filters(types: FileTypes) -> FileTypes:
    return {
        f"{label} ({' '.join('*' + suffix for suffix in suffixes)})": suffixes
        for label, suffixes in types.items()
    }


def _remember_directory(path: Path) -> Path:
    preferences.set_last_directory(path.parent)
    return path
