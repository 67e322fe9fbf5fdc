"""A text field for a formula, with completion of names and an underline for errors."""

import re
from collections.abc import Sequence

from PySide6.QtCore import QStringListModel, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QCompleter, QPlainTextEdit, QTextEdit

from workbench.table.formula.functions import FUNCTIONS
from workbench.table.formula.syntax import KEYWORDS, Span, quote_name

_MAX_COMPLETION_COUNT = 200
# Text in quotes, a name in brackets, or a word. The last of a text may be unfinished.
_TOKEN = re.compile(r"""'[^']*'?|"[^"]*"?|\[(?:[^\]]|\]\])*\]?|\w+""")
_ENTER_KEYS = (Qt.Key.Key_Return, Qt.Key.Key_Enter)


class FormulaEditor(QPlainTextEdit):
    """Enter or Tab takes a completion. Otherwise Enter submits, and Shift+Enter breaks the line."""

    submitted = Signal()

    def __init__(self, error_colour: QColor) -> None:
        super().__init__()
        self.column_names: Sequence[str] = ()
        self._error_colour = error_colour
        self._completions = QStringListModel(self)
        self.completer = QCompleter(self._completions, self)
        self.completer.setWidget(self)
        self.completer.setCompletionMode(QCompleter.CompletionMode.UnfilteredPopupCompletion)
        self.completer.activated.connect(self._complete_name)
        popup = self.completer.popup()
        assert popup
        self.popup = popup
        self.setAccessibleName("Formula")
        self.setTabChangesFocus(True)

    def mark_error(self, span: Span | None) -> None:
        """Underline the characters in `span`, or none."""
        if span is None:
            self.setExtraSelections([])
            return
        selection, text_format = QTextEdit.ExtraSelection(), QTextCharFormat()
        text_format.setUnderlineStyle(QTextCharFormat.UnderlineStyle.WaveUnderline)
        text_format.setUnderlineColor(self._error_colour)
        text_format.setForeground(self._error_colour)
        selection.cursor, selection.format = self._create_cursor(span), text_format
        self.setExtraSelections([selection])

    def focusNextPrevChild(self, next: bool) -> bool:
        return not self.popup.isVisible() and super().focusNextPrevChild(next)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self.popup.isVisible() and event.key() in (*_ENTER_KEYS, Qt.Key.Key_Tab, Qt.Key.Key_Escape):
            # The completer handles the keys that its widget ignores.
            event.ignore()
        elif event.key() in _ENTER_KEYS and not event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.submitted.emit()
        else:
            super().keyPressEvent(event)
            if event.text() or self.popup.isVisible():
                self._update_completions()

    def _create_cursor(self, span: Span) -> QTextCursor:
        """Qt counts UTF-16 code units, and `span` counts characters."""
        text, cursor = self.toPlainText(), self.textCursor()
        start, end = (len(text[:index].encode("utf-16-le", "surrogatepass")) // 2 for index in span)
        cursor.setPosition(start)
        cursor.setPosition(end, QTextCursor.MoveMode.KeepAnchor)
        return cursor

    def _find_typed_name(self) -> re.Match[str] | None:
        """Return the word or the unfinished name in brackets that ends at the cursor."""
        cursor = self.textCursor()
        cursor.setPosition(0, QTextCursor.MoveMode.KeepAnchor)
        text = cursor.selectedText()
        last = next((token for token in _TOKEN.finditer(text) if token.end() == len(text)), None)
        return last if last and re.fullmatch(r"\[[^\]]*|[^\W\d]\w*", last[0]) else None

    def _update_completions(self) -> None:
        match = self._find_typed_name()
        completions = self._list_completions(match[0]) if match else []
        self._completions.setStringList(completions)
        if not completions:
            self.popup.hide()
            return
        rectangle = self.cursorRect()
        rectangle.setWidth(max(220, self.popup.sizeHintForColumn(0) + 24))
        self.completer.complete(rectangle)
        self.popup.setCurrentIndex(self.completer.completionModel().index(0, 0))

    def _list_completions(self, prefix: str) -> list[str]:
        """Return columns, then functions, that start with `prefix`, and then columns that contain it."""
        if prefix in self.column_names or prefix.upper() in KEYWORDS:
            return []
        key = prefix.removeprefix("[").casefold()
        names = [name for name in self.column_names if key in name.casefold()]
        prefixed = [quote_name(name) for name in names if name.casefold().startswith(key)]
        functions = [
            f"{name}("
            for name, function in FUNCTIONS.items()
            if function.usage and name.startswith(prefix.upper())
        ]
        return list(dict.fromkeys([*prefixed, *functions, *map(quote_name, names)]))[:_MAX_COMPLETION_COUNT]

    def _complete_name(self, completion: str) -> None:
        if match := self._find_typed_name():
            cursor = self._create_cursor(match.span())
            cursor.insertText(completion)
            self.setTextCursor(cursor)
