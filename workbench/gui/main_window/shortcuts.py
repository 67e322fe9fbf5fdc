"""Handling of the window's shortcuts while a text field has the focus."""

from PySide6.QtCore import QEvent, QObject
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QAbstractSpinBox, QApplication, QLineEdit, QWidget

_Key = QKeySequence.StandardKey


def commit_pending_edit() -> None:
    """Commit the focused field's text. Actions do not take the focus, so they would miss an unconfirmed
    entry.
    """
    if isinstance(editor := QApplication.focusWidget(), QLineEdit | QAbstractSpinBox):
        editor.clearFocus()


class ShortcutGuard(QObject):
    """Stops fields from overriding shortcuts: Ctrl+Z when they have nothing to undo, and Ctrl+E under X11."""

    def __init__(self, window: QWidget, actions: list[QAction]) -> None:
        super().__init__(window)
        self._window = window
        self._keys = [keys for action in actions for keys in action.shortcuts()]
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.focusChanged.connect(self._on_focus_changed)

    def _on_focus_changed(self, _: QWidget | None, field: QWidget | None) -> None:
        if isinstance(field, QLineEdit | QAbstractSpinBox) and field.window() is self._window:
            field.installEventFilter(self)

    def eventFilter(self, field: QObject, event: QEvent) -> bool:
        if event.type() != QEvent.Type.ShortcutOverride or not isinstance(event, QKeyEvent):
            return False
        undoing = event.matches(_Key.Undo) or event.matches(_Key.Redo)
        if undoing and isinstance(field, QLineEdit) and (field.isUndoAvailable() or field.isRedoAvailable()):
            return False
        return QKeySequence(event.keyCombination()) in self._keys
