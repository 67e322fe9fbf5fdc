"""The controls for ImportOptions."""

from collections.abc import Sequence

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QComboBox, QFormLayout, QLineEdit, QMenu, QPushButton, QSpinBox, QWidget

from workbench.gui.widgets.text import Label, escape_mnemonics, format_tooltip, set_tone
from workbench.table.source import SEPARATOR_NAMES, AmbiguousImportError, ImportOptions

_DETECT = "Detect"
_CHOICES: dict[str, dict[str, str]] = {
    "sheet": {},
    "separator": {mark: name.capitalize() for mark, name in SEPARATOR_NAMES.items()} | {":": "Colon"},
    "code_page": {
        **{"utf-8": "UTF-8", "utf-16": "UTF-16", "cp1252": "Western", "cp1250": "Central European"},
        **{"cp1251": "Cyrillic", "cp1253": "Greek", "cp1254": "Turkish", "cp1255": "Hebrew"},
        **{"cp1256": "Arabic", "cp1257": "Baltic", "cp1258": "Vietnamese", "cp874": "Thai"},
        **{"cp932": "Japanese", "gb18030": "Simplified Chinese", "cp950": "Traditional Chinese"},
        **{"cp949": "Korean", "mac_roman": "Western (Mac)", "cp850": "Western (DOS)"},
    },
    "decimal_mark": {".": "Point: 1,234.5", ",": "Comma: 1.234,5"},
    "date_order": {"day-first": "Day first", "month-first": "Month first", "year-first": "Year first"},
    "percentages": {"fraction": "Fraction: 12 % is 0.12", "points": "Points: 12 % is 12"},
}
_HELP = {
    "sheet": ("Sheet", "The sheet of the workbook that holds the table."),
    "separator": ("Separator", "The sign between the cells of a row."),
    "header_row": ("Header row", "The row that holds the column names. Rows above it are skipped."),
    "code_page": ("Code page", "Change this if accented or non-Latin letters look wrong."),
    "decimal_mark": ("Decimal mark", "Settles numbers such as 1,234, which can be read in two ways."),
    "date_order": ("Date order", "Settles dates such as 01/02/2024, which can be read in two ways."),
    "percentages": ("Percentages", "By default 12 % is read as 0.12, the value that a workbook stores."),
    "missing": ("Missing markers", "Texts that mean missing in every column, separated by semicolons."),
    "text_columns": ("Keep as text", "Columns to read as categories, even if they look like numbers."),
    "number_columns": ("Read as numbers", "Columns to read as numbers, even with leading zeros or words."),
}
_MAX_LISTED_COLUMNS = 200


class _HeaderRowSpinBox(QSpinBox):
    """A spin box in which -1 means automatic detection and 0 means no header."""

    def textFromValue(self, value: int) -> str:
        return str(value) if value else "0 (no header)"

    def valueFromText(self, text: str) -> int:
        return 0 if text.startswith("0 ") else super().valueFromText(text)


class _ColumnMenuButton(QPushButton):
    """A button with a menu of checkable column names. `selected_names` lists the checked ones."""

    changed = Signal()

    def __init__(self, selected_names: Sequence[str]) -> None:
        super().__init__()
        self.selected_names = tuple(selected_names)
        self._column_names: Sequence[str] = ()
        self._menu = QMenu(self)
        self._menu.triggered.connect(self._update_selection)
        self.setAutoDefault(False)
        self.setMenu(self._menu)
        self.set_columns(())

    def set_columns(self, names: Sequence[str]) -> None:
        self._column_names = names
        self._menu.clear()
        for name in dict.fromkeys([*names[:_MAX_LISTED_COLUMNS], *self.selected_names]):
            action = self._menu.addAction(escape_mnemonics(name))
            action.setData(name)
            action.setCheckable(True)
            action.setChecked(name in self.selected_names)
        count = len(self.selected_names)
        self.setText(f"{count or 'No'} column{'s' * (count != 1)}")

    def deselect_columns(self, names: Sequence[str]) -> None:
        self.selected_names = tuple(name for name in self.selected_names if name not in names)
        self.set_columns(self._column_names)

    def _update_selection(self) -> None:
        self.selected_names = tuple(action.data() for action in self._menu.actions() if action.isChecked())
        self.changed.emit()


class ImportOptionsForm(QWidget):
    """A form whose `controls` maps each field of ImportOptions to its widget."""

    changed = Signal()

    def __init__(self, options: ImportOptions) -> None:
        super().__init__()
        self._initial_options = options
        self._boxes = {field: QComboBox() for field in _CHOICES}
        for field, box in self._boxes.items():
            box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            self._set_choices(field, _CHOICES[field], getattr(options, field))
            box.currentIndexChanged.connect(self.changed)
        self._header = _HeaderRowSpinBox()
        self._header.setRange(-1, 9999)
        self._header.setSpecialValueText(_DETECT)
        self._header.setValue(-1 if options.header_row is None else options.header_row)
        self._header.valueChanged.connect(self.changed)
        self._missing = QLineEdit("; ".join(options.missing), placeholderText="Such as  -999; n/a")
        self._missing.textChanged.connect(self.changed)
        self._text_button = _ColumnMenuButton(options.text_columns)
        self._number_button = _ColumnMenuButton(options.number_columns)
        self._text_button.changed.connect(self._apply_text_selection)
        self._number_button.changed.connect(self._apply_number_selection)
        self.controls: dict[str, QWidget] = {
            **self._boxes,
            **{"header_row": self._header, "missing": self._missing, "text_columns": self._text_button},
            "number_columns": self._number_button,
        }
        self._form = QFormLayout(self)
        self._form.setContentsMargins(0, 0, 0, 0)
        self._form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self._labels = {field: Label(label) for field, (label, _) in _HELP.items()}
        for field, (label, help_text) in _HELP.items():
            self.controls[field].setAccessibleName(label)
            self.controls[field].setToolTip(format_tooltip(help_text))
            self._form.addRow(self._labels[field], self.controls[field])
        self._form.setRowVisible(self._boxes["sheet"], options.sheet is not None)

    @property
    def is_unmodified(self) -> bool:
        return self.get_options() == self._initial_options

    def get_options(self) -> ImportOptions:
        return ImportOptions(
            **{field: box.currentData() for field, box in self._boxes.items()},
            header_row=None if self._header.value() < 0 else self._header.value(),
            missing=tuple(filter(None, map(str.strip, self._missing.text().split(";")))),
            text_columns=self._text_button.selected_names,
            number_columns=self._number_button.selected_names,
        )

    def show_detected(self, detected: ImportOptions, sheets: Sequence[str]) -> None:
        """Show the `detected` options, and hide those that do not apply to the file format."""
        self._set_choices("sheet", {name: name for name in sheets}, self._boxes["sheet"].currentData())
        for field, box in self._boxes.items():
            found = getattr(detected, field) if box.currentIndex() == 0 else None
            name = _CHOICES[field].get(found or "", found)
            label = "Default" if field == "percentages" else _DETECT
            box.setItemText(0, f"{label} ({name.partition(':')[0]})" if name else label)
        if self._header.value() < 0:
            self._header.setSpecialValueText(f"{_DETECT} ({detected.header_row or 'none'})")
        for field in ("sheet", "separator", "header_row", "code_page"):
            self._form.setRowVisible(self.controls[field], getattr(detected, field) is not None)

    def set_columns(self, names: Sequence[str]) -> None:
        self._text_button.set_columns(names)
        self._number_button.set_columns(names)

    def highlight_ambiguity(self, ambiguity: AmbiguousImportError | None) -> str:
        """Highlight the control that resolves `ambiguity`, and return a message that names the control."""
        for field, label in self._labels.items():
            set_tone(label, "warning" if ambiguity and field == ambiguity.option else "plain")
        if ambiguity is None:
            return ""
        self._form.setRowVisible(self.controls[ambiguity.option], True)
        if self.is_unmodified:
            self.controls[ambiguity.option].setFocus()
        label_text = _HELP[ambiguity.option][0]
        return (
            f'{ambiguity.cause} Change "{label_text}".'
            if ambiguity.option.endswith("_columns")
            else f"{ambiguity.cause} Set the {label_text.lower()}."
        )

    def _set_choices(self, field: str, choices: dict[str, str], selected: str | None) -> None:
        box = self._boxes[field]
        with QSignalBlocker(box):
            box.clear()
            box.addItem(_DETECT, None)
            for value, label in choices.items():
                box.addItem(label, value)
            if selected is not None and selected not in choices:
                box.addItem(selected, selected)
            box.setCurrentIndex(0 if selected is None else box.findData(selected))

    def _apply_text_selection(self) -> None:
        self._number_button.deselect_columns(self._text_button.selected_names)
        self.changed.emit()

    def _apply_number_selection(self) -> None:
        self._text_button.deselect_columns(self._number_button.selected_names)
        self.changed.emit()
