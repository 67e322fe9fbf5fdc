"""The state of a newly read table whose target the user has yet to choose."""

from dataclasses import replace

from workbench.experiment.experiment import Experiment
from workbench.table.column import Role
from workbench.table.recipe.steps import SetRole
from workbench.table.roles import without_default_target
from workbench.table.source import Source
from workbench.table.target_ranking import suggest_targets

_VIEW_KEY = "target candidates"


def create_experiment(source: Source) -> Experiment:
    """Return an experiment on `source`. Unless its target is declared or plain, it has only candidates."""
    if source.has_declared_target or not (names := suggest_targets(source.table)):
        return Experiment(source)
    return Experiment(replace(source, table=without_default_target(source.table)), view={_VIEW_KEY: names})


def get_target_candidates(experiment: Experiment) -> list[str]:
    """Return the source columns to offer, best candidate first, or [] if there is a target."""
    names, steps = experiment.view.get(_VIEW_KEY), experiment.config.recipe.steps
    if not isinstance(names, list) or not experiment.has_rows:
        return []
    has_target_step = any(isinstance(step, SetRole) and step.role is Role.TARGET for step in steps)
    if has_target_step or experiment.source.table.get_columns_by_role(Role.TARGET):
        return []
    return [name for name in names if isinstance(name, str)]
