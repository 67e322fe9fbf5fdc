"""The menu in which class colours are chosen."""

from functools import partial

from PySide6.QtGui import QColor
from PySide6.QtWidgets import QColorDialog, QMenu, QWidget

from workbench.figures.colours import resolve_class_colours
from workbench.gui.widgets.icons import make_swatch_icon
from workbench.gui.workspace import Workspace
from workbench.model.formatting import format_class


class ClassColourMenu(QMenu):
    def __init__(self, workspace: Workspace, parent: QWidget) -> None:
        super().__init__("Class colours", parent)
        self._workspace = workspace
        self.aboutToShow.connect(self._list_classes)
        workspace.run_changed.connect(self._update_visibility)
        self._update_visibility()

    def _update_visibility(self) -> None:
        run = self._workspace.run
        self.menuAction().setVisible(not (run and run.model.schema.is_regression))

    def _list_classes(self) -> None:
        self.clear()
        if (run := self._workspace.run) is None:
            return
        schema = run.model.schema
        for label, colour in enumerate(resolve_class_colours(schema)):
            # A single ampersand would mark a mnemonic.
            action = self.addAction(make_swatch_icon(colour), format_class(schema, label).replace("&", "&&"))
            action.triggered.connect(partial(self._choose_colour, schema.classes[label], colour))
        self.addSeparator()
        reset = self.addAction("Default colours", lambda: self._store_colours({}))
        reset.setEnabled(bool(schema.class_colours))

    def _choose_colour(self, class_name: str, current_colour: str) -> None:
        colour = QColorDialog.getColor(
            QColor(current_colour), self.parentWidget(), f'Colour of "{class_name}"'
        )
        if colour.isValid() and (experiment := self._workspace.experiment):
            self._store_colours(experiment.class_colours | {class_name: colour.name()})

    def _store_colours(self, colours: dict[str, str]) -> None:
        if session := self._workspace.session:
            session.update_experiment("Change class colours", class_colours=colours)
