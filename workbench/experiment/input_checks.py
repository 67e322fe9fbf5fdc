"""The summaries of the training rows against which a scored table is checked."""

from workbench.evaluation.training_profile import TrainingProfile, build_training_profile
from workbench.experiment.experiment import Run
from workbench.experiment.preparation import try_recipe
from workbench.experiment.rare_values import get_min_common_count
from workbench.experiment.validation_choice import choose_validation
from workbench.model.rules import get_used_columns
from workbench.table.cell_counts import estimate_missing_rates
from workbench.table.source import Source


def compute_missing_rates(run: Run, source: Source) -> dict[str, float]:
    """Return each split column's fraction of missing values in the training rows of `run`."""
    dataset = try_recipe(source, run.config.recipe).dataset
    if dataset is None:
        return run.missing_rates
    columns = sorted({*get_used_columns(run.model), *get_used_columns(run.fit_result.model)})
    return estimate_missing_rates(dataset, columns)


def compute_training_profile(run: Run, source: Source) -> TrainingProfile | None:
    """Return the profile of the rows of `run`, or None for a copy without rows that was saved without one."""
    recipe = run.config.recipe
    dataset = try_recipe(source, recipe).dataset
    if dataset is None:
        return run.profile
    models = (run.model, run.fit_result.model, run.fit_result.display_tree)
    return build_training_profile(
        run.model,
        dataset,
        sorted({column for model in models for column in get_used_columns(model)}),
        get_min_common_count(dataset.n_rows),
        choose_validation(source, recipe, run.config.validation_plan, dataset).groups,
    )


def find_group_name(run: Run, source: Source) -> str | None:
    """Return the given or detected group column of `run`. Without rows, only its evaluation records that."""
    recipe = run.config.recipe
    dataset = try_recipe(source, recipe).dataset
    if dataset is None:
        return run.evaluation.scheme.group if run.evaluation and run.evaluation.scheme else None
    return choose_validation(source, recipe, run.config.validation_plan, dataset).dependence.group_name
