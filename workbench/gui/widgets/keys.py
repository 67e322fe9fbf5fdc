"""Key bindings that differ between platforms."""

import sys

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence


def get_delete_shortcuts() -> list[QKeySequence]:
    """Return the keys that delete the selection. Qt calls the key labelled "delete" on a Mac Backspace."""
    keys = [Qt.Key.Key_Backspace] if sys.platform == "darwin" else []
    return [QKeySequence(key) for key in (*keys, Qt.Key.Key_Delete)]
