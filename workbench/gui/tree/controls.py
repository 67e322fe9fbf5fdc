"""The bar above the tree, and the legend below it."""

from PySide6.QtCore import QPointF, QSize, Qt
from PySide6.QtGui import QAction, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QLineEdit, QMenu, QSlider, QToolButton, QWidget

from workbench.figures.colours import get_palette
from workbench.figures.tree.drawing import TreeDrawing
from workbench.figures.tree.legend import LEGEND_LINE_HEIGHT, Legend
from workbench.gui.theme import is_dark
from workbench.gui.widgets.icons import load_icon
from workbench.gui.widgets.text import Label, describe_control, format_tooltip
from workbench.model.formatting import format_class
from workbench.table.dataset import DatasetSchema

_BOX_PLOT_HELP = (
    "Colour shows the mean. Each box plot marks the median, the middle half of the node's rows, and "
    "their 10th to 90th percentile. All share one axis."
)


class TreeControls(QWidget):
    """The tree's toolbar widgets. `TreeTab` connects their signals."""

    def __init__(self, *edits: QAction) -> None:
        super().__init__()
        self._row = QHBoxLayout(self)
        self._row.setContentsMargins(8, 5, 6, 2)
        self._row.setSpacing(2)
        self._icons: dict[QToolButton, str] = {}

        self.search = QLineEdit(placeholderText="Find column or value", clearButtonEnabled=True)
        self.search.setAccessibleName("Find in the tree")
        self.search.setToolTip("Enter goes to the next match, and Shift+Enter to the one before (Ctrl+F)")
        self.search.setMaximumWidth(190)
        self.search.setMinimumWidth(110)
        self.matches = Label(tone="muted")
        self.matches.setIndent(4)
        self.slider = describe_control(QSlider(Qt.Orientation.Horizontal), "Levels shown")
        self.slider.setPageStep(1)
        self.slider.setFixedWidth(72)
        self.levels = Label("Levels", "muted")
        self.colour = QComboBox()
        self.colour.setAccessibleName("Colour by")
        self.colour.setToolTip("Colour the boxes by their decision, or by one class's share of their rows")
        self.colour.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.colour.setMinimumContentsLength(7)
        self._row.addWidget(self.search, 3)
        self._row.addWidget(self.matches)
        self._row.addStretch(1)
        for widget in (self.levels, self.slider, self.colour):
            self._row.addWidget(widget)
            self._row.addSpacing(5)

        self.zoom_out = self._add_button("tree-out", "Zoom out (−)")
        self.zoom_in = self._add_button("tree-in", "Zoom in (+)")
        self.fit = self._add_button("tree-fit", "Fit the tree in the window (0)")
        self.horizontal = self._add_button("tree-across", "Left to right", checkable=True)
        self.text = self._add_button("tree-text", "Show as indented text", checkable=True)
        self.export = self._add_button("image", "Export or copy the image")
        more = self._add_button("more", "More")
        more.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        menu = self.more_menu = QMenu(more)
        more.setMenu(menu)
        # The pointer leaves over the menu, and Qt would keep the button lit.
        menu.aboutToHide.connect(lambda: more.setAttribute(Qt.WidgetAttribute.WA_UnderMouse, False))
        self.reset_view = menu.addAction("Show what fits")
        self.expand_all = menu.addAction("Expand all")
        menu.addSeparator()
        self.show_pruned = _add_checkable_action(menu, "Show pruned branches")
        self.test_rows = _add_checkable_action(menu, "Count test rows")
        menu.addSeparator()
        menu.addActions(edits)
        self.update_icons()

    def update_icons(self) -> None:
        for button, name in self._icons.items():
            button.setIcon(load_icon(name))

    def enable_test_rows(self, has_test_rows: bool) -> None:
        self.test_rows.setEnabled(has_test_rows)
        self.test_rows.setText("Count test rows" + " (hold some out under Evaluation)" * (not has_test_rows))

    def list_classes(self, schema: DatasetSchema, rate_of: int | None) -> None:
        classes = [format_class(schema, label) for label in range(len(schema.classes))]
        self.colour.setVisible(not schema.is_regression)
        self.colour.clear()
        self.colour.addItems(["By decision", *(f"Share of {name}" for name in classes)])
        self.colour.view().setMinimumWidth(min(self.colour.view().sizeHintForColumn(0) + 24, 420))
        longest_length = max(len(self.colour.itemText(index)) for index in range(self.colour.count()))
        self.colour.setMinimumContentsLength(7 if longest_length <= 12 else 10)
        self.colour.setCurrentIndex(0 if rate_of is None else rate_of + 1)

    def show_depth(self, depth: int, max_depth: int) -> None:
        if not self.slider.isSliderDown():
            self.slider.blockSignals(True)
            self.slider.setMaximum(max_depth)
            self.slider.setValue(depth)
            self.slider.blockSignals(False)
        self.slider.setToolTip(f"{depth:,} of {max_depth:,} levels")

    def resizeEvent(self, event: QResizeEvent) -> None:
        for widget in (self.levels, self.zoom_in, self.zoom_out):
            widget.setVisible(self.width() >= 600)

    def minimumSizeHint(self) -> QSize:
        return QSize(400, super().minimumSizeHint().height())

    def _add_button(self, name: str, hint: str, checkable: bool = False) -> QToolButton:
        button = describe_control(QToolButton(), hint.partition(" (")[0], hint)
        button.setCheckable(checkable)
        self._icons[button] = name
        self._row.addWidget(button)
        return button


def _add_checkable_action(menu: QMenu, text: str) -> QAction:
    action = menu.addAction(text)
    action.setCheckable(True)
    return action


class LegendBar(QWidget):
    """The legend.

    Its height depends only on the target, so that expanding nodes never resizes the canvas.
    """

    def __init__(self) -> None:
        super().__init__()
        self._drawing: TreeDrawing | None = None
        self._legend: Legend | None = None
        self._lines = 1
        self.setAccessibleName("Legend")
        self.setFixedHeight(LEGEND_LINE_HEIGHT + 6)

    def reserve_height(self, schema: DatasetSchema) -> None:
        classes = schema.classes
        self._lines = 2 if schema.is_regression or sum(len(name) + 4 for name in classes) >= 45 else 1
        self.setFixedHeight(self._lines * LEGEND_LINE_HEIGHT + 6)
        self.setToolTip(format_tooltip(_BOX_PLOT_HELP if schema.is_regression else ", ".join(classes[:200])))

    def set_drawing(self, drawing: TreeDrawing | None) -> None:
        self._drawing, self._legend = drawing, None
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._legend = None

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._drawing:
            self._legend = self._legend or Legend(self._drawing, self.width() - 20, self._lines)
            with QPainter(self) as painter:
                self._legend.paint(painter, QPointF(10, 2), get_palette(is_dark()))
