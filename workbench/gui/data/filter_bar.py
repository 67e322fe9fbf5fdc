"""The controls that compose one row filter condition."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QPushButton, QWidget

from workbench.base.errors import WorkbenchError
from workbench.table.column import ColumnSchema, Table
from workbench.table.recipe.row_filter import COMPARISONS, FilterOperator, RowCondition
from workbench.table.value_parsing import parse_typed_value

_MISSINGNESS_RELATIONS = (FilterOperator.MISSING, FilterOperator.KNOWN)
_MAX_LISTED_VALUES = 1000


class FilterBar(QWidget):
    added = Signal(object)
    validation_failed = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self._column_schemas: list[ColumnSchema] = []
        self.column, self.relation, self.value = QComboBox(), QComboBox(), QComboBox()
        self.add = QPushButton("Apply")
        self.value.setEditable(True)
        self.value.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.value.setCompleter(None)  # type: ignore[arg-type]
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        for box, name, stretch in (
            (self.column, "column", 3),
            (self.relation, "test", 2),
            (self.value, "value", 3),
        ):
            box.setAccessibleName(f"Filter {name}")
            box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            box.setMinimumContentsLength(6)
            row.addWidget(box, stretch)
        row.addWidget(self.add)
        self.column.currentIndexChanged.connect(self._populate_choices)
        self.relation.currentTextChanged.connect(self._update_value_enabled)
        self.add.clicked.connect(self._add)
        if line := self.value.lineEdit():
            line.returnPressed.connect(self._add)

    def set_columns(self, table: Table) -> None:
        index = self.column.currentIndex()
        self.column.clear()
        self._column_schemas = [column.schema for column in table.columns]
        self.column.addItems([column_schema.name for column_schema in self._column_schemas])
        self.column.setCurrentIndex(index if 0 <= index < len(self._column_schemas) else 0)

    def _populate_choices(self, index: int) -> None:
        self.relation.clear()
        self.value.clear()
        if index >= 0:
            column_schema = self._column_schemas[index]
            relations = (
                (FilterOperator.IS, FilterOperator.IS_NOT, FilterOperator.CONTAINS)
                if column_schema.is_nominal
                else COMPARISONS
            )
            self.relation.addItems([*relations, *_MISSINGNESS_RELATIONS])
            self.value.addItems(column_schema.categories[:_MAX_LISTED_VALUES])

    def _update_value_enabled(self, relation: str) -> None:
        self.value.setEnabled(relation not in _MISSINGNESS_RELATIONS)

    def _add(self) -> None:
        column_schema, text = self._column_schemas[self.column.currentIndex()], self.value.currentText()
        relation = FilterOperator(self.relation.currentText())
        try:
            if relation in _MISSINGNESS_RELATIONS:
                condition = RowCondition(column_schema.name, relation)
            elif not column_schema.is_nominal:
                condition = RowCondition(
                    column_schema.name, relation, (text.strip(),), parse_typed_value(column_schema, text)
                )
            elif relation is FilterOperator.CONTAINS or text in column_schema.categories:
                condition = RowCondition(column_schema.name, relation, (text,))
            else:
                raise WorkbenchError(f'"{column_schema.name}" has no value "{text}".')
        except WorkbenchError as error:
            self.validation_failed.emit(str(error))
        else:
            self.added.emit(condition)
