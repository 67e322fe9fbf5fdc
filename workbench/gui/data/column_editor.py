"""The type and role of one column, and its values or its numbers."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtWidgets import (
    QComboBox,
    QHBoxLayout,
    QLineEdit,
    QPushButton,
    QStackedWidget,
    QVBoxLayout,
    QWidget,
)

from workbench.base.errors import WorkbenchError
from workbench.gui.data.discretize_dialog import open_discretize_dialog
from workbench.gui.data.formatting import ROLE_LABELS, TYPE_LABELS
from workbench.gui.data.histogram import ColumnHistogram
from workbench.gui.data.monotonicity import list_monotonic_choices, set_monotonic_sign
from workbench.gui.data.recipe_editing import (
    SHARED_ROLES,
    add_steps,
    describe_columns,
    set_column_type,
    set_role,
)
from workbench.gui.data.summaries import ColumnSummary
from workbench.gui.data.values import ValuesEditor
from workbench.gui.widgets.notices import EmptyState
from workbench.gui.widgets.text import ElidedLabel, Label, describe_control
from workbench.gui.workspace import Workspace
from workbench.table.column import Column, ColumnSchema, ColumnType, Role
from workbench.table.recipe.steps import DeclareMissing
from workbench.table.value_parsing import parse_typed_value


class ColumnEditor(QWidget):
    column: Column
    _columns: Sequence[Column] = ()
    _roles: list[Role]

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.title, self.kind, self.role = ElidedLabel(tone="strong"), QComboBox(), QComboBox()
        self.values, self.numbers = ValuesEditor(workspace), NumericColumnEditor(workspace)
        self._pages = QStackedWidget()
        self.kind.addItems(list(TYPE_LABELS.values()))
        self.kind.setAccessibleName("Type")
        self.role.setAccessibleName("Role")
        self.role.setToolTip(
            "A count says how many cases a row stands for.\nA weight says only which rows matter more.\n"
            "Rows of one group are held out together."
        )
        self._pages.addWidget(self.values)
        self._pages.addWidget(self.numbers)
        self._selection_hint = EmptyState("The type and role apply to all selected columns.")
        self._pages.addWidget(self._selection_hint)
        boxes = QHBoxLayout()
        for name, box in (("Type", self.kind), ("Role", self.role)):
            boxes.addWidget(Label(name, "muted"))
            boxes.addWidget(box, 1)
        self.monotonicity = describe_control(
            QComboBox(minimumContentsLength=10),
            "Monotone",
            "With other columns equal, the prediction may move only this way as this column rises.",
        )
        self.monotonicity.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self._monotonicity_row = QWidget()
        monotonicity_layout = QHBoxLayout(self._monotonicity_row)
        monotonicity_layout.setContentsMargins(0, 0, 0, 0)
        monotonicity_layout.addWidget(Label("Monotone", "muted"))
        monotonicity_layout.addWidget(self.monotonicity, 1)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 3, 0, 0)
        layout.addWidget(self.title)
        layout.addLayout(boxes)
        layout.addWidget(self._monotonicity_row)
        layout.addWidget(self._pages, 1)
        self.kind.activated.connect(self._change_type)
        self.role.activated.connect(self._change_role)
        self.monotonicity.activated.connect(self._change_monotonicity)
        # The choices name the positive class, which is a setting.
        workspace.changed.connect(self._show_monotonic_choices)

    def fill(self, column: Column, summary: ColumnSummary | None, selection: Sequence[Column] = ()) -> None:
        """Edit `column` or, if `selection` has several columns, the type and role of all of those."""
        self.column, self._columns = column, selection if len(selection) > 1 else [column]
        self.title.setText(describe_columns([selected.name for selected in self._columns]))
        self._show_choices()
        self._show_monotonic_choices()
        page = self.values if column.schema.is_nominal else self.numbers
        page.fill(column, summary)
        self._pages.setCurrentWidget(self._selection_hint if len(self._columns) > 1 else page)

    def _show_choices(self) -> None:
        self._roles = list(SHARED_ROLES if len(self._columns) > 1 else ROLE_LABELS)
        self.role.clear()
        self.role.addItems([ROLE_LABELS[role] for role in self._roles])
        for box, labels in (
            (self.kind, {TYPE_LABELS[column.schema.column_type] for column in self._columns}),
            (self.role, {ROLE_LABELS[column.role] for column in self._columns}),
        ):
            box.setPlaceholderText("Mixed")
            box.setCurrentIndex(box.findText(labels.pop()) if len(labels) == 1 else -1)

    def _show_monotonic_choices(self) -> None:
        choices = list_monotonic_choices(self._workspace, self.column) if len(self._columns) == 1 else {}
        self._monotonicity_row.setVisible(bool(choices))
        box = self.monotonicity
        if list(choices.values()) != [box.itemText(index) for index in range(box.count())]:
            box.clear()
            for sign, label in choices.items():
                box.addItem(label, sign)
        if choices:
            box.setCurrentIndex(box.findData(self.column.schema.monotonic_sign))

    def _change_monotonicity(self, index: int) -> None:
        set_monotonic_sign(self._workspace, self.column, self.monotonicity.itemData(index))
        self._show_monotonic_choices()

    def _change_type(self, index: int) -> None:
        kind = list(TYPE_LABELS)[index]
        if names := [column.name for column in self._columns if column.schema.column_type is not kind]:
            set_column_type(self._workspace, names, kind)
            self._show_choices()

    def _change_role(self, index: int) -> None:
        role = self._roles[index]
        if names := [column.name for column in self._columns if column.role is not role]:
            set_role(self._workspace, names, role)
            self._show_choices()


class NumericColumnEditor(QWidget):
    _column = Column(ColumnSchema("", ColumnType.NUMERIC), np.empty(0))

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.histogram, self.error_label = ColumnHistogram(), Label(tone="error", wrap=True)
        self.note_label = ElidedLabel(tone="muted")
        self.missing_value_field, self.declare = QLineEdit(), QPushButton("Treat as missing")
        self.discretize_button = QPushButton("Cut into classes…")
        self.missing_value_field.setAccessibleName("Value that means missing")
        missing = QHBoxLayout()
        missing.addWidget(self.missing_value_field)
        missing.addWidget(self.declare)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 4, 0, 0)
        layout.addWidget(self.note_label)
        layout.addWidget(self.histogram, 1)
        layout.addLayout(missing)
        layout.addWidget(self.error_label)
        layout.addWidget(self.discretize_button)
        self.missing_value_field.returnPressed.connect(self._declare_missing)
        self.declare.clicked.connect(self._declare_missing)
        self.discretize_button.clicked.connect(self._open_discretize_dialog)

    def fill(self, column: Column, summary: ColumnSummary | None) -> None:
        if column is not self._column:
            self.missing_value_field.clear()
            self.error_label.set_message("")
        self._column, column_schema = column, column.schema
        self.histogram.draw(column_schema, summary)
        self.note_label.setText(_describe_distribution(column_schema, summary) if summary else "")
        self.missing_value_field.setPlaceholderText(
            "Such as " + ("1900-01-01" if column_schema.column_type is ColumnType.DATE else "-999")
        )

    def _declare_missing(self) -> None:
        column, text = self._column, self.missing_value_field.text().strip()
        try:
            number = parse_typed_value(column.schema, text)
        except WorkbenchError as error:
            self.error_label.set_message(str(error))
            return
        if number not in column.values:
            self.error_label.set_message(f"No cell of this column is {text}.")
            return
        add_steps(
            self._workspace, f"Treat {text} as missing", DeclareMissing(column.name, (text,), (number,))
        )

    def _open_discretize_dialog(self) -> None:
        open_discretize_dialog(self._workspace, self._column.name, self)


def _describe_distribution(column_schema: ColumnSchema, summary: ColumnSummary) -> str:
    if summary.bins is None:
        return "There is nothing to draw."
    mean = f"Mean {float(f'{summary.mean:.4g}'):,.10g}. " * (column_schema.column_type is ColumnType.NUMERIC)
    return mean + "Skewed, so the scale is uneven." * summary.bins.is_nonlinear
