"""A form for one sample, whose decision path is highlighted in the tree."""

import math
from functools import partial

import numpy as np
from PySide6.QtCore import QStringListModel
from PySide6.QtWidgets import (
    QComboBox,
    QGridLayout,
    QHBoxLayout,
    QLineEdit,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from workbench.base.arrays import Array, FloatArray
from workbench.base.errors import WorkbenchError
from workbench.gui.inspector.scroll_area import create_scroll_area, set_scroll_content
from workbench.gui.tree.selection import TracedSample, TreeSelection, get_missing_value
from workbench.gui.widgets.panel import Panel
from workbench.gui.widgets.text import ElidedLabel, Label, set_tone
from workbench.gui.workspace import Workspace
from workbench.model.decision import Prediction
from workbench.model.formatting import (
    format_class,
    format_decision,
    format_percentage,
    format_target_value,
    format_value,
    get_decision_verb,
)
from workbench.model.node_search import trace_decision_path
from workbench.model.rules import Model, RuleList
from workbench.model.tree import Tree
from workbench.objective.regression import RANGE_COVERAGE, RANGE_HIGH, RANGE_LOW
from workbench.table.column import ColumnSchema
from workbench.table.value_parsing import parse_typed_value

_PREDICTION_CHANNEL = "what if"
# Beyond the columns nearest the root, a field appears once the case's path needs it.
_MAX_INITIAL_FIELDS = 30


class WhatIfPage(Panel):
    def __init__(self, workspace: Workspace) -> None:
        selection = TreeSelection.get_instance(workspace)
        super().__init__(workspace, selection.tree_changed, selection.case_changed)
        self.selection = selection
        self.fields: dict[int, QComboBox | QLineEdit] = {}
        self._names: dict[int, ElidedLabel] = {}
        self._tree: Tree | None = None
        self._entered_case: TracedSample | None = None
        self.title_label, self.detail = ElidedLabel(tone="title"), Label(tone="muted", wrap=True)
        self.detail.setMinimumHeight(2 * self.fontMetrics().lineSpacing())
        self.clear = QPushButton("Clear", flat=True)
        self.clear.clicked.connect(lambda: selection.set_case(None))
        self._area = create_scroll_area(QWidget())
        self._grid = QGridLayout()
        top = QHBoxLayout()
        top.addWidget(self.title_label, 1)
        top.addWidget(self.clear)
        column = QVBoxLayout(self)
        column.setContentsMargins(10, 6, 6, 6)
        column.addLayout(top)
        column.addWidget(self.detail)
        column.addWidget(self._area, 1)

    def refresh(self) -> None:
        tree, case, run = self.selection.tree, self.selection.case, self.workspace.run
        if tree is None or run is None:
            return
        if tree is not self._tree:
            self._build(tree)
        path_features = (
            {int(tree.nodes.column[node]) for node in trace_decision_path(tree, case.values)}
            if case
            else set()
        )
        for column in sorted(path_features - self.fields.keys() - {-1})[:_MAX_INITIAL_FIELDS]:
            self._add_field(column, tree.schema.inputs[column])
            self._fill_field(column, case)
        for column, name in self._names.items():
            set_tone(name, "strong" if column in path_features else "plain")
            if case is None or case is not self._entered_case:
                self._fill_field(column, case)
        self.clear.setEnabled(case is not None)
        if case is None:
            self.workspace.stop_job(_PREDICTION_CHANNEL)
            self.title_label.setText("Try a case")
            self.detail.set_message(
                "Fill in values, or pick a row in the Data tab. Its path lights up.", "muted"
            )
        else:
            model, values = run.model, _as_columns(tree, case)
            self.workspace.start_job(
                _PREDICTION_CHANNEL,
                lambda _: model.predict(values),
                partial(self._show_prediction, model, case),
            )

    def _build(self, tree: Tree) -> None:
        self._tree, self._entered_case, self.fields, self._names = tree, None, {}, {}
        body = QWidget()
        self._grid = QGridLayout()
        self._grid.setVerticalSpacing(4)
        stack = QVBoxLayout(body)
        stack.setContentsMargins(0, 0, 4, 0)
        stack.addLayout(self._grid)
        stack.addStretch()
        for side in (0, 1):
            self._grid.setColumnStretch(side, 1)
        columns, first_nodes = np.unique(tree.nodes.column, return_index=True)
        top_first = columns[np.argsort(first_nodes)]
        for column in top_first[top_first >= 0][:_MAX_INITIAL_FIELDS].tolist():
            self._add_field(column, tree.schema.inputs[column])
        set_scroll_content(self._area, body)

    def _add_field(self, column: int, column_schema: ColumnSchema) -> None:
        field: QComboBox | QLineEdit
        if column_schema.is_nominal:
            field = QComboBox(minimumContentsLength=4)
            field.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            field.setModel(QStringListModel(["(missing)", *column_schema.categories], field))
            field.activated.connect(lambda index: self._set_value(column, index - 1))
        else:
            field = QLineEdit(placeholderText="(missing)")
            field.textEdited.connect(lambda text: self._parse_field(column, column_schema, text))
        field.setAccessibleName(column_schema.name)
        self.fields[column], self._names[column] = field, ElidedLabel(column_schema.name)
        self._grid.addWidget(self._names[column], len(self.fields), 0)
        self._grid.addWidget(field, len(self.fields), 1)

    def _fill_field(self, column: int, case: TracedSample | None) -> None:
        assert self._tree
        field, column_schema = self.fields[column], self._tree.schema.inputs[column]
        value = case.values[column] if case else get_missing_value(column_schema)
        if isinstance(field, QComboBox):
            field.setPlaceholderText("(a new value)")
            field.setCurrentIndex(int(value) + 1)
        else:
            field.setText("" if math.isnan(value) else format_value(column_schema, value))

    def _parse_field(self, column: int, column_schema: ColumnSchema, text: str) -> None:
        try:
            self._set_value(column, parse_typed_value(column_schema, text) if text.strip() else math.nan)
        except WorkbenchError as error:
            self.workspace.stop_job(_PREDICTION_CHANNEL)
            self.title_label.setText("No decision")
            self.detail.set_message(str(error), "error")

    def _set_value(self, column: int, value: float) -> None:
        assert self._tree
        values = list(
            self.selection.case.values
            if self.selection.case
            else map(get_missing_value, self._tree.schema.inputs)
        )
        values[column] = value
        self._entered_case = TracedSample(tuple(values))
        self.selection.set_case(self._entered_case)

    def _show_prediction(self, model: Model, case: TracedSample, prediction: Prediction) -> None:
        verb = get_decision_verb(model.schema).capitalize()
        self.title_label.setText(f"{verb} {format_decision(model, prediction.decisions[0])}")
        sentences = [describe_uncertainty(model, prediction.probabilities[0])]
        if isinstance(model, RuleList):
            sentences.append(f"By rule {prediction.leaf_indices[0] + 1}.")
        elif model.nodes.n_children[prediction.leaf_indices[0]]:
            name = model.schema.inputs[model.nodes.column[prediction.leaf_indices[0]]].name
            sentences.append(f"It stops at the split on {name}.")
        else:
            sentences.append(f"Leaf {model.leaf_numbers[prediction.leaf_indices[0]]}.")
        if case.table_row is not None:
            sentences.insert(0, f"Row {case.table_row + 1:,}.")
        self.detail.set_message(" ".join(sentences), "muted")


def describe_uncertainty(model: Model, outputs: FloatArray) -> str:
    """Describe one row's `outputs`: its most probable classes, or the range of a numeric target."""
    if model.schema.is_regression:
        low, high = (format_target_value(model, outputs[column]) for column in (RANGE_LOW, RANGE_HIGH))
        return f"About {format_percentage(RANGE_COVERAGE)} of such cases lie between {low} and {high}."
    probability_text = ", ".join(
        f'{format_percentage(outputs[label])} "{format_class(model.schema, label)}"'
        for label in np.argsort(-outputs, kind="stable")[:3]
        if outputs[label] > 0
    )
    return f"Chances: {probability_text}."


def _as_columns(tree: Tree, case: TracedSample) -> list[Array]:
    pairs = zip(case.values, tree.schema.inputs, strict=True)
    return [
        np.array([value], np.int32 if column_schema.is_nominal else np.float64)
        for value, column_schema in pairs
    ]
