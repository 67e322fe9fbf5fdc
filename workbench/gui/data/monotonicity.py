"""The choices of a monotonic constraint, shared by the column editor and the column menu."""

from workbench.gui.data.recipe_editing import add_steps
from workbench.gui.workspace import Workspace
from workbench.learning.constraints import MONOTONIC_SIGN_LABELS
from workbench.learning.goal import find_positive_class
from workbench.model.formatting import format_class_name
from workbench.table.column import Column, Role
from workbench.table.recipe.steps import SetMonotonicity

_MAX_NAME_LENGTH = 24


def list_monotonic_choices(workspace: Workspace, column: Column) -> dict[int, str]:
    """Return the label of each `monotonic_sign`, or nothing if `column` cannot have a constraint."""
    dataset, experiment = workspace.dataset, workspace.experiment
    if not (dataset and experiment and column.role is Role.INPUT):
        return {}
    if len(dataset.schema.classes) > 2 or not column.schema.has_order:
        # A constraint that no longer applies must remain removable.
        return MONOTONIC_SIGN_LABELS if column.schema.monotonic_sign else {}
    name = experiment.config.settings["positive_class"]
    if name not in dataset.schema.classes:
        name = dataset.schema.classes[find_positive_class(dataset, "")]
    if not dataset.schema.is_regression:
        name = format_class_name(dataset.schema.target, name)
    name = name if len(name) <= _MAX_NAME_LENGTH else name[: _MAX_NAME_LENGTH - 1] + "…"
    output = f'"{name}"' if dataset.schema.is_regression else f'the chance of "{name}"'
    effects = {0: "", 1: f": raises {output}", -1: f": lowers {output}"}
    return {sign: label + effects[sign] for sign, label in MONOTONIC_SIGN_LABELS.items()}


def set_monotonic_sign(workspace: Workspace, column: Column, sign: int) -> None:
    if sign != column.schema.monotonic_sign:
        add_steps(workspace, f"Change the constraint on {column.name}", SetMonotonicity(column.name, sign))
