"""Validated, undoable changes to the recipe."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from workbench.base.errors import WorkbenchError
from workbench.experiment.run_config import RunConfig
from workbench.gui.workspace import Workspace
from workbench.objective.cost_matrix_remapping import remap_cost_matrix, rename_formula_columns
from workbench.table.column import ColumnType, Role, Table, is_missing
from workbench.table.recipe.recipe import Recipe, RecipeStep
from workbench.table.recipe.steps import SetColumnType, SetRole

SHARED_ROLES = (Role.INPUT, Role.IGNORED)
_CHANNEL = "recipe"
# Up to this many cells, a change is validated on the GUI thread.
_MAX_SYNCHRONOUS_CELLS = 100_000


def add_steps(workspace: Workspace, label: str, *steps: RecipeStep) -> None:
    if steps:
        change_recipe(workspace, label, lambda recipe: recipe.append_steps(*steps))


def set_role(workspace: Workspace, names: Sequence[str], role: Role) -> None:
    """Give `role` to the columns `names` in one undo step. Several columns can share only SHARED_ROLES."""
    if role is Role.TARGET:
        change_recipe(workspace, f"Predict {names[0]}", lambda recipe: recipe.with_target(names[0]))
    else:
        steps = (SetRole(name, role) for name in names)
        add_steps(workspace, f"Change the role of {describe_columns(names)}", *steps)


def set_column_type(workspace: Workspace, names: Sequence[str], kind: ColumnType) -> None:
    assert workspace.table
    old_columns = [workspace.table.get_column(name) for name in names]

    def describe_lost_values(table: Table) -> str:
        sentences = []
        for old in old_columns:
            missing = is_missing(table.get_column(old.name).values)
            lost = np.count_nonzero(missing) - np.count_nonzero(is_missing(old.values))
            if lost and missing.all():
                raise WorkbenchError(f'No cell of "{old.name}" can be read as that type, so nothing changed.')
            if lost:
                sentences.append(
                    f'Cells of "{old.name}" that are not of that type, and so are now missing: {lost:,}.'
                )
        return " ".join(sentences)

    change_recipe(
        workspace,
        f"Change the type of {describe_columns(names)}",
        lambda recipe: recipe.append_steps(*(SetColumnType(name, kind) for name in names)),
        describe_lost_values,
    )


def describe_columns(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else f"{len(names):,} columns"


def _identify_column(recipe: Recipe, name: str) -> tuple[str, bool]:
    """Return a key for the column `name` that renaming it, or adding and removing others, does not change."""
    lineage = recipe.trace_lineage(name)
    return lineage.original_name, lineage.derivation is None


def change_recipe(
    workspace: Workspace,
    label: str,
    change: Callable[[Recipe], Recipe],
    describe: Callable[[Table], str] = lambda _: "",
    on_applied: Callable[[], object] = lambda: None,
    on_failure: Callable[[Exception], object] | None = None,
) -> None:
    """Apply `change` to the recipe as the undo step `label`. On failure, report the error and keep the
    recipe.

    `describe` receives the resulting table and returns a status message. `on_failure` replaces the report.
    """
    assert workspace.experiment and workspace.table
    source, old_config, before = workspace.experiment.source, workspace.experiment.config, workspace.table
    report_error = on_failure or workspace.report_error
    if workspace.is_preparing or workspace.is_running(_CHANNEL):
        report_error(WorkbenchError("The last change is still being applied. Try again in a moment."))
        return
    try:
        recipe = change(old_config.recipe)
    except WorkbenchError as error:
        report_error(error)
        return

    def validate_change(_: object) -> tuple[RunConfig, str]:
        after = recipe.apply(source.table)
        names = {_identify_column(recipe, column.name): column.name for column in after.columns}
        costs = {
            names[key]: cost
            for name, cost in old_config.column_costs.items()
            if (key := _identify_column(old_config.recipe, name)) in names
        }
        matrix = old_config.cost_matrix and remap_cost_matrix(old_config.cost_matrix, before, after)
        if matrix and matrix.has_formulas:
            old_names = set(matrix.formula_columns) & {column.name for column in before.columns}
            keys = {name: _identify_column(old_config.recipe, name) for name in old_names}
            matrix = rename_formula_columns(
                matrix, {name: names.get(key, name) for name, key in keys.items()}
            )
        classes_merged = (
            matrix and old_config.cost_matrix and len(matrix.classes) < len(old_config.cost_matrix.classes)
        )
        text = (
            "Merged classes now have the mean of their costs. Check the matrix."
            if classes_merged
            else describe(after) or " ".join(note for note in after.notes if note not in before.notes)
        )
        return replace(old_config, recipe=recipe, cost_matrix=matrix, column_costs=costs), text

    def on_done(result: tuple[RunConfig, str]) -> None:
        current = workspace.experiment
        if current and current.source is source and current.config == old_config:
            workspace.set_config(label, result[0])
            if result[1]:
                workspace.show_message(result[1])
            on_applied()
        else:
            report_error(WorkbenchError(f"{label}: not done, because something else was changed meanwhile."))

    if before.n_rows * len(before.columns) > _MAX_SYNCHRONOUS_CELLS:
        workspace.start_job(_CHANNEL, validate_change, on_done, label, on_failure)
        return
    try:
        result = validate_change(None)
    except WorkbenchError as error:
        report_error(error)
    else:
        on_done(result)
