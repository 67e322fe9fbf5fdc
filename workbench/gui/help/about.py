"""The About box and the error log."""

import platform
from importlib import metadata

from PySide6.QtCore import Qt, qVersion
from PySide6.QtGui import QFontDatabase, QTextCursor
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QLabel, QPlainTextEdit, QVBoxLayout, QWidget

from workbench.formats.samples import SAMPLES
from workbench.gui import preferences
from workbench.gui.widgets.icons import load_application_icon
from workbench.gui.widgets.text import Label


def show_about(parent: QWidget) -> QDialog:
    icon_label = QLabel()
    icon_label.setPixmap(load_application_icon().pixmap(56, 56))
    credits = "\n".join(f"{sample.title}: {sample.credit}" for sample in SAMPLES)
    return _show_dialog(
        parent,
        "About Tree Workbench",
        480,
        icon_label,
        Label(f"Tree Workbench {metadata.version('tree-workbench')}", "title"),
        Label("Small, readable, cost-aware decision trees. Your data never leaves this computer.", wrap=True),
        Label(f"Python {platform.python_version()}, Qt {qVersion()} (under the LGPL)", "muted"),
        Label("Sample tables", "heading"),
        Label(credits, "muted", wrap=True),
    )


def show_log(parent: QWidget) -> QDialog:
    path = preferences.get_log_path()
    entries = path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""
    text = QPlainTextEdit(entries or "No unexpected error has occurred.", readOnly=True)
    text.setAccessibleName("Error log")
    text.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
    text.setMinimumHeight(360)
    text.moveCursor(QTextCursor.MoveOperation.End)
    path_label = Label(str(path), "muted")
    path_label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return _show_dialog(parent, "Error log", 760, text, path_label)


def _show_dialog(parent: QWidget, title: str, width: int, *widgets: QWidget) -> QDialog:
    dialog = QDialog(parent)
    dialog.setWindowTitle(title)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setMinimumWidth(width)
    buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
    buttons.rejected.connect(dialog.close)
    column = QVBoxLayout(dialog)
    column.setContentsMargins(20, 18, 20, 14)
    column.setSpacing(9)
    for widget in (*widgets, buttons):
        column.addWidget(widget)
    dialog.resize(width, column.totalHeightForWidth(width))
    dialog.show()
    return dialog
