"""One control for each kind of declared option."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QFocusEvent, QPaintEvent, QStandardItemModel, QWheelEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
    QListView,
    QSlider,
    QStyle,
    QStyleOptionComboBox,
    QStylePainter,
    QWidget,
)

from workbench.base.options import Option, OptionValue
from workbench.gui.widgets.text import escape_mnemonics, format_tooltip

_MAX_SPIN_BOX_VALUE = 2.0**31 - 1
_SLIDER_STEPS = 10

ValueCallback = Callable[[OptionValue], object]


@dataclass(frozen=True)
class OptionField:
    widget: QWidget
    _set: Callable[[OptionValue], object]

    def set_value(self, value: OptionValue) -> None:
        """Display `value` without invoking the change callback."""
        self.widget.blockSignals(True)
        self._set(value)
        self.widget.blockSignals(False)


class Dropdown(QComboBox):
    """A combo box that ignores the mouse wheel and does not widen for long entries."""

    def __init__(self, name: str) -> None:
        super().__init__(maxVisibleItems=20, minimumContentsLength=8)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName(name)

    def set_item_hidden(self, index: int, is_hidden: bool) -> None:
        """Hide or show item `index`. A hidden item is also disabled, so that the arrow keys skip it."""
        view, model = self.view(), self.model()
        assert isinstance(view, QListView) and isinstance(model, QStandardItemModel)
        view.setRowHidden(index, is_hidden)
        model.item(index).setEnabled(not is_hidden)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()

    def paintEvent(self, event: QPaintEvent) -> None:
        """Elide the middle of the text; Qt would clip the end, which often distinguishes entries."""
        self.initStyleOption(option := QStyleOptionComboBox())
        box, field = QStyle.ComplexControl.CC_ComboBox, QStyle.SubControl.SC_ComboBoxEditField
        available_width = self.style().subControlRect(box, option, field, self).width()
        option.currentText = self.fontMetrics().elidedText(
            self.currentText(), Qt.TextElideMode.ElideMiddle, available_width
        )
        painter = QStylePainter(self)
        painter.drawComplexControl(box, option)
        painter.drawControl(QStyle.ControlElement.CE_ComboBoxLabel, option)
        painter.end()

    def showPopup(self) -> None:
        self.view().setMinimumWidth(min(500, self.view().sizeHintForColumn(0) + 24))
        super().showPopup()


class _NumberBox(QDoubleSpinBox):
    def __init__(self, option: Option) -> None:
        super().__init__(decimals=0 if option.type is int else 10)
        self.setKeyboardTracking(False)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumWidth(70)
        # One step below the minimum means "no limit".
        unlimited = option.default is None
        self.setRange(
            max(option.minimum, -_MAX_SPIN_BOX_VALUE) - unlimited, min(option.maximum, _MAX_SPIN_BOX_VALUE)
        )
        self.setSpecialValueText("No limit" if unlimited else "")
        if option.type is float and option.maximum <= 1:
            self.setSingleStep(0.05)

    def focusInEvent(self, event: QFocusEvent) -> None:
        """Select all text after the click is handled, since a digit typed inside "No limit" would be
        rejected.
        """
        super().focusInEvent(event)
        QTimer.singleShot(0, self, self.selectAll)

    def fixup(self, text: str) -> str:
        """Treat empty text as "No limit"."""
        return super().fixup(text) if text.strip() else self.specialValueText()

    def textFromValue(self, value: float) -> str:
        return f"{value:.10f}".rstrip("0").rstrip(".").replace(".", self.locale().decimalPoint())

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


def create_field(option: Option, on_changed: ValueCallback) -> OptionField:
    factory = (
        _create_choice_field
        if option.type is str
        else _create_flag_field
        if option.type is bool
        else _create_number_field
    )
    return _describe_field(factory(option, on_changed), option)


def create_slider(option: Option, on_changed: ValueCallback) -> OptionField:
    """Create a slider for `option` that calls `on_changed` when the handle is released."""
    stops: Sequence[OptionValue] = [choice.key for choice in option.choices]
    if option.type is int:
        stops = range(int(option.minimum), int(option.maximum) + 1)
    elif option.type is float:
        span = option.maximum - option.minimum
        stops = [round(option.minimum + span * step / _SLIDER_STEPS, 10) for step in range(_SLIDER_STEPS + 1)]
    slider = QSlider(Qt.Orientation.Horizontal)
    slider.setMaximum(len(stops) - 1)
    slider.setPageStep(1)
    slider.setTracking(False)
    slider.valueChanged.connect(lambda index: on_changed(stops[index]))

    def set_value(value: OptionValue) -> None:
        below = sum(float(stop or 0) < float(value or 0) for stop in stops if not option.choices)
        if not slider.isSliderDown():
            slider.setValue(stops.index(value) if value in stops else below)

    return _describe_field(OptionField(slider, set_value), option)


def _describe_field(field: OptionField, option: Option) -> OptionField:
    field.widget.setAccessibleName(option.label)
    field.widget.setAccessibleDescription(option.help)
    field.widget.setToolTip(format_tooltip(option.help))
    field.widget.setStatusTip(option.help)
    return field


def _create_choice_field(option: Option, on_changed: ValueCallback) -> OptionField:
    box = Dropdown(option.label)
    for index, choice in enumerate(option.choices):
        box.addItem(choice.label, choice.key)
        box.setItemData(index, format_tooltip(choice.help), Qt.ItemDataRole.ToolTipRole)
    box.currentIndexChanged.connect(lambda index: on_changed(box.itemData(index)))
    return OptionField(box, lambda value: box.setCurrentIndex(box.findData(value)))


def _create_flag_field(option: Option, on_changed: ValueCallback) -> OptionField:
    box = QCheckBox(escape_mnemonics(option.label))
    box.toggled.connect(on_changed)
    return OptionField(box, lambda value: box.setChecked(bool(value)))


def _create_number_field(option: Option, on_changed: ValueCallback) -> OptionField:
    box = _NumberBox(option)
    box.valueChanged.connect(lambda value: on_changed(None if value < option.minimum else option.type(value)))

    def set_value(value: OptionValue) -> None:
        number = box.minimum() if value is None else float(value)
        # Setting it again would wipe what is being typed.
        if number != box.value():
            box.setValue(number)

    return OptionField(box, set_value)
