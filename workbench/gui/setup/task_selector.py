"""The control that switches a numeric target between regression and classification."""

from contextlib import suppress

import numpy as np
from PySide6.QtCore import Signal

from workbench.gui.setup.fields import Dropdown
from workbench.gui.workspace import Workspace
from workbench.table.column import TaskType
from workbench.table.dataset import Dataset
from workbench.table.recipe.recipe import MAX_CLASS_CODES

_NUMBER_INDEX, _CLASSES_INDEX, _CUT_INDEX = range(3)
_SAMPLE_SIZE = 50_000


class TaskSelector(Dropdown):
    cut_requested = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Task")
        self._workspace, self._task_index = workspace, _NUMBER_INDEX
        self.addItems(["A number", "Classes", "Cut into classes…"])
        self.setToolTip("Predict the target's mean, treat each value as a class, or cut it into ranges.")
        self.activated.connect(self._choose_task)

    def show_task(self, dataset: Dataset) -> None:
        is_regression = dataset.schema.is_regression
        self._task_index = _NUMBER_INDEX if is_regression else _CLASSES_INDEX
        self.setCurrentIndex(self._task_index)
        sample = dataset.targets[:: 1 + len(dataset.targets) // _SAMPLE_SIZE]
        self.set_item_hidden(_CLASSES_INDEX, len(np.unique(sample)) > MAX_CLASS_CODES)

    def _choose_task(self, index: int) -> None:
        experiment, dataset = self._workspace.experiment, self._workspace.dataset
        if index == _CUT_INDEX:
            self.setCurrentIndex(self._task_index)
            self.cut_requested.emit()
        elif experiment and dataset and index != self._task_index:
            name = dataset.schema.target
            task = TaskType.REGRESSION if index == _NUMBER_INDEX else TaskType.CLASSIFICATION
            self._workspace.edit_config(
                f"Predict {name} as {self.itemText(index).lower()}",
                recipe=experiment.config.recipe.with_target(name, task),
            )


def can_switch_task(dataset: Dataset) -> bool:
    """Return whether the target is numeric, or has more than two classes that are all numbers."""
    if dataset.schema.is_regression:
        return True
    with suppress(ValueError):
        return len({float(name) for name in dataset.schema.classes}) > 2
    return False
