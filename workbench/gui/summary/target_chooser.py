"""The panel that asks which column to predict."""

from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QFrame,
    QGridLayout,
    QHBoxLayout,
    QLineEdit,
    QPushButton,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from workbench.gui.widgets.text import ElidedLabel, Label, describe_control
from workbench.gui.workspace import Workspace
from workbench.table.column import Column, ColumnType, Role, Table, is_missing
from workbench.table.type_conversion import format_values

_CARDS_PER_ROW, _VISIBLE_ROW_COUNT = 3, 3
_SPACING = 8
_MAX_CARD_COUNT = 48
_MAX_LISTED_CLASSES = 3
_SAMPLE_ROW_COUNT = 20_000


class TargetChooser(QFrame):
    """A card for each column, best candidate first. It is hidden unless the workspace awaits a target."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.setObjectName("headline")
        self._workspace = workspace
        self._table: Table | None = None
        self.cards: dict[str, QPushButton] = {}
        self.filter = describe_control(QLineEdit(placeholderText="Find a column"), "Find a column")
        self.filter.setMaximumWidth(220)
        self._hint = ElidedLabel(tone="muted")
        self._scroll_area = QScrollArea(widgetResizable=True)
        self._scroll_area.setFrameShape(QFrame.Shape.NoFrame)
        self._scroll_area.viewport().setAutoFillBackground(False)
        self._scroll_area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._scroll_area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        title_row = QHBoxLayout()
        title_row.setSpacing(12)
        title_row.addWidget(Label("What do you want to predict?", "title"))
        title_row.addWidget(self._hint, 1)
        title_row.addWidget(self.filter)
        column = QVBoxLayout(self)
        column.setContentsMargins(14, 12, 14, 12)
        column.setSpacing(10)
        column.addLayout(title_row)
        column.addWidget(self._scroll_area)
        self.filter.textChanged.connect(self._build_cards)
        self.filter.returnPressed.connect(self._choose_first_match)
        workspace.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        workspace = self._workspace
        table = workspace.table if workspace.is_awaiting_target else None
        self.setVisible(table is not None)
        if table is not self._table:
            self._table = table
            self.filter.clear()
            self._build_cards()

    def _build_cards(self) -> None:
        table, experiment = self._table, self._workspace.experiment
        self.cards = {}
        grid = QGridLayout(content := QWidget())
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(_SPACING)
        self._scroll_area.setWidget(content)
        content.setAutoFillBackground(False)
        if table is None or experiment is None:
            return
        recipe, search_text = experiment.config.recipe, self.filter.text().strip().casefold()
        ranks = {
            recipe.get_final_name(name): rank for rank, name in enumerate(self._workspace.target_candidates)
        }
        labels = self._workspace.column_labels
        # A column that was derived while the question is open comes first.
        matches = [
            column
            for column in sorted(table.columns, key=lambda column: ranks.get(column.name, -1))
            if search_text in f"{column.name} {labels.get(column.name, '')}".casefold()
        ]
        card_height = 2 * self.fontMetrics().height() + 20
        for index, column in enumerate(matches[:_MAX_CARD_COUNT]):
            card = self.cards[column.name] = self._create_card(column, labels.get(column.name, ""))
            card.setFixedHeight(card_height)
            grid.addWidget(card, *divmod(index, _CARDS_PER_ROW))
        for index in range(_CARDS_PER_ROW):
            grid.setColumnStretch(index, 1)
        grid.setRowStretch(grid.rowCount(), 1)
        row_count = -(-len(table.columns) // _CARDS_PER_ROW)
        # A partly visible row shows that the cards scroll.
        visible_rows = min(row_count, _VISIBLE_ROW_COUNT + 0.4)
        self._scroll_area.setFixedHeight(round(visible_rows * (card_height + _SPACING)))
        self.filter.setVisible(row_count > _VISIBLE_ROW_COUNT)
        if len(matches) > _MAX_CARD_COUNT:
            self._hint.setText(f"The likeliest {_MAX_CARD_COUNT} of {len(matches):,} columns.")
        else:
            self._hint.setText("The likeliest columns come first." if matches else "No column matches.")

    def _create_card(self, column: Column, label: str) -> QPushButton:
        title, summary = f"{column.name}: {label}" if label else column.name, _summarize_values(column)
        card = describe_control(
            QPushButton(autoDefault=True), f"Predict {column.name}", f"{title}\n{summary}"
        )
        card.setObjectName("card")
        card.setAccessibleDescription(summary)
        card.setCursor(Qt.CursorShape.PointingHandCursor)
        card.clicked.connect(partial(self._choose_target, column.name))
        lines = QVBoxLayout(card)
        lines.setContentsMargins(11, 7, 11, 7)
        lines.setSpacing(2)
        title_label = ElidedLabel(title, "muted" if column.role is Role.IGNORED else "strong")
        for line in (title_label, ElidedLabel(summary, "muted")):
            line.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
            lines.addWidget(line)
        return card

    def _choose_first_match(self) -> None:
        if self.cards:
            self._choose_target(next(iter(self.cards)))

    def _choose_target(self, name: str) -> None:
        workspace = self._workspace
        assert workspace.experiment
        workspace.edit_config(f"Predict {name}", recipe=workspace.experiment.config.recipe.with_target(name))
        workspace.start_run()


def _summarize_values(column: Column) -> str:
    """Describe the values of `column` in one line.

    Class fractions are estimated from a sample of the rows.
    """
    schema = column.schema
    sample = column.values[:: len(column.values) // _SAMPLE_ROW_COUNT + 1]
    missing = is_missing(sample)
    suffix = f"; {_format_fraction(missing.mean())} missing" if missing.any() else ""
    if missing.all():
        return "Empty"
    if schema.is_nominal:
        names, counts = schema.categories, np.bincount(sample[~missing], minlength=len(schema.categories))
    else:
        distinct, counts = np.unique(sample[~missing], return_counts=True)
        if len(distinct) != 2:
            bounds = np.array([np.nanmin(column.values), np.nanmax(column.values)])
            if schema.column_type is ColumnType.DATE:
                return "Dates from {} to {}".format(*format_values(bounds, ColumnType.DATE)) + suffix
            low, high = (f"{bound:,.0f}" if 1000 <= abs(bound) < 1e15 else f"{bound:.4g}" for bound in bounds)
            return f"Numbers from {low} to {high}{suffix}"
        names = tuple(format_values(distinct, schema.column_type))
    order = np.argsort(-counts, kind="stable")[:_MAX_LISTED_CLASSES]
    if len(names) > _MAX_LISTED_CLASSES:
        return f"{len(names):,} classes{suffix}: {', '.join(names[code] for code in order)}, …"
    class_texts = (f"{names[code]} ({_format_fraction(counts[code] / counts.sum())})" for code in order)
    return ", ".join(class_texts) + suffix


def _format_fraction(fraction: float) -> str:
    return "<1 %" if fraction < 0.01 else ">99 %" if 0.99 < fraction < 1 else f"{100 * fraction:.0f} %"
