"""Preparation of the dataset and learning task from a source and a run configuration."""

from dataclasses import dataclass, replace

from workbench.base.errors import WorkbenchError
from workbench.base.progress import Progress
from workbench.evaluation.splits import select_training_task
from workbench.evaluation.validation_plan import ValidationPlan
from workbench.experiment.run_config import RunConfig
from workbench.experiment.validation_choice import choose_validation, describe_masked_inputs
from workbench.learning.applicability import find_class_options, reject_class_options
from workbench.learning.fit import make_task
from workbench.learning.goal import choose_default_goal, find_positive_class
from workbench.learning.task import Task
from workbench.objective.cost_matrix import CostMatrix
from workbench.objective.row_costs import attach_payoffs, describe_missing_amounts
from workbench.table.column import Table
from workbench.table.dataset import Dataset, make_dataset
from workbench.table.recipe.recipe import Recipe
from workbench.table.source import Source

EvaluationArguments = tuple[Task, CostMatrix | None, ValidationPlan]

NO_ROWS_MESSAGE = (
    "This copy was saved without its rows. It can be viewed, exported and used for scoring, but not run."
)


@dataclass(frozen=True, eq=False)
class ResolvedConfig:
    """A run configuration with every automatic choice made: the input of each later stage of the pipeline.

    `config` is as the user gave it, so that a run can be matched to it. `task` covers all rows of the
    data set, and `plan` refers to the rows of `source`, before the recipe.
    """

    source: Source
    config: RunConfig
    task: Task
    plan: ValidationPlan

    def create_training_task(self, progress: Progress) -> Task:
        """Return the task that the final model is fitted on: all rows but those that `plan` holds out."""
        return select_training_task(replace(self.task, progress=progress), self.plan)

    def create_evaluation_arguments(self, progress: Progress) -> EvaluationArguments:
        """Return the leading arguments of `evaluate`, `compare`, the curves and the importance."""
        plan = self.plan.apply_recipe(self.config.recipe, self.source.table)
        return replace(self.task, progress=progress), self.config.cost_matrix, plan


def resolve_config(source: Source, config: RunConfig, dataset: Dataset | None = None) -> ResolvedConfig:
    """Make the choices that `config` leaves to the table. Every front end gets its task and plan here.

    An automatic choice belongs in this function, and must depend on its arguments only. Folds inherit it.
    `dataset` is the result of `prepare_dataset(source, config.recipe)`, if the caller has it.
    """
    dataset = dataset or prepare_dataset(source, config.recipe)[1]
    if dataset.schema.is_regression:
        names = list(find_class_options(config.settings).values())
        if config.cost_matrix:
            names.append("benefits" if config.cost_matrix.benefits else "costs")
        reject_class_options(names, dataset.schema.target)
    dataset = with_payoffs(dataset, source, config)
    dataset = choose_validation(source, config.recipe, config.validation_plan, dataset)
    task = make_task(dataset, config.settings, config.cost_matrix, config.column_costs)
    task = replace(
        task,
        notes=describe_masked_inputs(dataset) + describe_missing_amounts(dataset),
        default_goal=choose_default_goal(dataset, config.cost_matrix is not None),
        positive_class=find_positive_class(dataset, config.settings["positive_class"]),
    )
    return ResolvedConfig(source, config, task, config.validation_plan)


def with_payoffs(dataset: Dataset, source: Source, config: RunConfig) -> Dataset:
    """Return the prepared `dataset` of `source` with the values of the cost matrix's formulas, if any."""
    if config.cost_matrix is None or not config.cost_matrix.has_formulas:
        return dataset
    return attach_payoffs(dataset, config.recipe.apply(source.table), config.cost_matrix)


def prepare_dataset(source: Source, recipe: Recipe) -> tuple[Table, Dataset]:
    """Return the table that `recipe` makes of `source`, and its data set, or raise WorkbenchError."""
    prepared = try_recipe(source, recipe)
    if prepared.dataset is None:
        raise prepared.error or WorkbenchError(NO_ROWS_MESSAGE)
    return prepared.table, prepared.dataset


@dataclass(frozen=True, eq=False)
class PreparedData:
    """The result of applying a recipe. If `dataset` is None, `error` gives the cause."""

    source: Source
    recipe: Recipe
    table: Table
    dataset: Dataset | None
    error: WorkbenchError | None = None


def try_recipe(source: Source, recipe: Recipe) -> PreparedData:
    table = source.table
    try:
        table = recipe.apply(table)
        return PreparedData(source, recipe, table, make_dataset(table))
    except WorkbenchError as error:
        return PreparedData(
            source, recipe, table, None, error if table.n_rows else WorkbenchError(NO_ROWS_MESSAGE)
        )
