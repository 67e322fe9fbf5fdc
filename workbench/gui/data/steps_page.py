"""The list of recipe steps."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHBoxLayout, QListWidget, QPushButton, QStackedWidget, QVBoxLayout, QWidget

from workbench.gui.data.recipe_editing import change_recipe
from workbench.gui.widgets.notices import EmptyState
from workbench.gui.widgets.text import Label
from workbench.gui.workspace import Workspace
from workbench.table.recipe.recipe import Recipe

_PLACEHOLDER_TEXT = "Nothing has been changed. What you do to rows and columns is listed here."
_REPLAY_NOTE = "Scoring and exports repeat these steps, except that they leave no row out."


class StepsPage(QStackedWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.list, self.remove = QListWidget(), QPushButton("Remove step")
        self.list.setAccessibleName("Steps of the recipe")
        self.list.setWordWrap(True)
        self.list.setSpacing(3)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        footer = QHBoxLayout()
        footer.addWidget(Label(_REPLAY_NOTE, "muted", wrap=True), 1)
        footer.addWidget(self.remove)
        layout = QVBoxLayout(list_page := QWidget())
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.list)
        layout.addLayout(footer)
        self.addWidget(EmptyState(_PLACEHOLDER_TEXT))
        self.addWidget(list_page)
        self.list.currentRowChanged.connect(self._enable)
        self.remove.clicked.connect(self._remove)

    def fill(self, recipe: Recipe) -> None:
        self.list.clear()
        self.list.addItems([f"{number}.  {text}" for number, text in enumerate(recipe.describe_steps(), 1)])
        self.setCurrentIndex(int(bool(recipe.steps)))
        self._enable()

    def _enable(self) -> None:
        self.remove.setEnabled(self.list.currentRow() >= 0)

    def _remove(self) -> None:
        index = self.list.currentRow()
        change_recipe(self._workspace, f"Remove step {index + 1}", lambda recipe: recipe.without_step(index))
