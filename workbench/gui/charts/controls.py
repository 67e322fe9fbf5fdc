"""Controls for the row above a result view."""

from collections.abc import Iterable, Mapping

from PySide6.QtCore import Signal
from PySide6.QtWidgets import (
    QButtonGroup,
    QCheckBox,
    QHBoxLayout,
    QMenu,
    QPushButton,
    QToolButton,
    QVBoxLayout,
    QWidget,
    QWidgetAction,
)

from workbench.gui.widgets.text import describe_control, escape_mnemonics


class SegmentedControl(QWidget):
    """A row of mutually exclusive buttons."""

    switched = Signal()

    def __init__(self, help_by_name: Mapping[str, str]) -> None:
        super().__init__()
        self.buttons: dict[str, QToolButton] = {}
        group, row = QButtonGroup(self), QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.setSpacing(2)
        for name, help_text in help_by_name.items():
            button = self.buttons[name] = describe_control(QToolButton(), name, help_text)
            button.setText(name)
            button.setCheckable(True)
            group.addButton(button)
            row.addWidget(button)
        self.select(None)
        group.buttonClicked.connect(self.switched)

    @property
    def current(self) -> str:
        return next(name for name, button in self.buttons.items() if button.isChecked())

    def select(self, name: object) -> None:
        """Check the button `name`, or the first button if there is none of that name."""
        self.buttons.get(str(name), next(iter(self.buttons.values()))).setChecked(True)


class CheckListButton(QPushButton):
    """A button with a menu of check boxes that stays open while they are toggled."""

    changed = Signal()

    def __init__(self, title: str, empty_text: str = "none") -> None:
        super().__init__(title)
        self._title, self._empty_text = title, empty_text
        self._choices: list[tuple[str, str, str]] = []
        self.boxes: dict[str, QCheckBox] = {}
        self._menu = QMenu(self)
        self.setMenu(self._menu)

    @property
    def checked_keys(self) -> list[str]:
        return [key for key, box in self.boxes.items() if box.isChecked()]

    def set_choices(self, choices: Iterable[tuple[str, str, str]]) -> None:
        """Set the (key, label, help text) of each check box, keeping checked keys checked."""
        if (new_choices := list(choices)) == self._choices:
            return
        checked_keys, self._choices, self.boxes = self.checked_keys, new_choices, {}
        self._menu.clear()
        column = QVBoxLayout(container := QWidget())
        column.setContentsMargins(8, 6, 8, 6)
        for key, label, help_text in new_choices:
            box = self.boxes[key] = describe_control(QCheckBox(escape_mnemonics(label)), label, help_text)
            box.clicked.connect(lambda: self._on_keys_changed(self.checked_keys))
            column.addWidget(box)
        column.addLayout(links := QHBoxLayout())
        self.all_button, self.none_button = QPushButton("All", flat=True), QPushButton("None", flat=True)
        self.all_button.clicked.connect(lambda: self._on_keys_changed(list(self.boxes)))
        self.none_button.clicked.connect(lambda: self._on_keys_changed([]))
        links.addWidget(self.all_button)
        links.addWidget(self.none_button)
        links.addStretch()
        if self.boxes:
            container.setFocusProxy(next(iter(self.boxes.values())))
        action = QWidgetAction(self._menu)
        action.setDefaultWidget(container)
        self._menu.addAction(action)
        self.set_checked_keys(checked_keys)

    def set_checked_keys(self, keys: object) -> None:
        """Check exactly `keys`. They may come from a file, so anything but a list checks nothing."""
        for key, box in self.boxes.items():
            box.setChecked(isinstance(keys, list) and key in keys)
        count = f"{len(self.checked_keys)} of {len(self.boxes)}" if self.checked_keys else self._empty_text
        self.setText(f"{self._title}: {count}  ")

    def _on_keys_changed(self, keys: list[str]) -> None:
        self.set_checked_keys(keys)
        self.changed.emit()


def lay_out_tab(tab: QWidget, rows: Iterable[Iterable[QWidget | None]], content: QWidget) -> None:
    """Lay out `rows` of controls, in which None is a stretch, above `content`, which fills the rest
    of `tab`.
    """
    column = QVBoxLayout(tab)
    column.setContentsMargins(12, 8, 12, 6)
    column.setSpacing(8)
    for widgets in rows:
        column.addLayout(row := QHBoxLayout())
        row.setSpacing(6)
        for widget in widgets:
            row.addStretch() if widget is None else row.addWidget(widget)
    column.addWidget(content, 1)
