"""The click options that build an experiment from a table, a sample or an experiment file."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path
from typing import Any

import click

from workbench.base.errors import WorkbenchError
from workbench.base.location import Location
from workbench.base.progress import Progress
from workbench.cli.import_options import IMPORT_OPTIONS, pop_import_options
from workbench.cli.learning_options import build_learning_options, resolve_settings
from workbench.cli.option_groups import CommandCallback, derive_option, group_options
from workbench.cli.output import print_notes
from workbench.cli.paths import INPUT_PATH, SAMPLE_PREFIX, TABLE_LOCATION, is_table_path, register_input
from workbench.experiment.experiment import Experiment
from workbench.experiment.preparation import NO_ROWS_MESSAGE
from workbench.experiment.run_config import RunConfig
from workbench.experiment.validation_choice import with_dependence_options
from workbench.formats.experiment_file import has_source_changed, load_experiment
from workbench.formats.readers import read_table
from workbench.learning.applicability import reject_class_options
from workbench.learning.options import get_all_options
from workbench.table.column import Role, Table, TaskType
from workbench.table.dataset import make_dataset
from workbench.table.source import AmbiguousImportError, ImportOptions


@dataclass(frozen=True)
class ExperimentOptions:
    """The parsed options. No file is read until `build_experiment` is called."""

    path: Location
    import_options: ImportOptions
    learning_values: dict[str, Any]
    target: str | None
    task: str | None
    derive: tuple[str, ...]
    ignore: tuple[str, ...]
    include: tuple[str, ...]
    increasing: tuple[str, ...]
    decreasing: tuple[str, ...]
    weights: str | None
    counts: str | None
    group: str | None
    time: str | None
    costs: Path | None
    benefits: Path | None
    column_cost: tuple[str, ...]

    def build_experiment(self, progress: Progress) -> Experiment:
        """Open the input and apply the options to its configuration. An experiment file keeps its runs."""
        if self.costs and self.benefits:
            raise WorkbenchError("Give --costs or --benefits, not both.")
        experiment = self._open_input(self.import_options, progress)
        if not experiment.has_rows:
            raise WorkbenchError(NO_ROWS_MESSAGE)
        if not is_table_path(self.path) and has_source_changed(experiment.source):
            print_notes(
                [f'"{experiment.source.path}" has changed. The rows in the experiment file are used.']
            )
        config = self._with_roles(experiment.config, experiment.source.table)
        config = with_dependence_options(config, experiment.source.table, self.group, self.time)
        config = replace(config, settings=resolve_settings(config.settings, **self.learning_values))
        self._check_class_options(config, experiment.source.table)
        if self.costs or self.benefits or self.column_cost:
            config = self._with_costs(config, config.recipe.apply(experiment.source.table))
        return replace(experiment, config=config)

    def _check_class_options(self, config: RunConfig, table: Table) -> None:
        """Reject given options that need classes, even those that `config` drops as equal to the preset's."""
        names = [
            key
            for key, option in get_all_options().items()
            if option.needs_classes and self.learning_values.get(key) is not None
        ]
        names += [key for key in ("costs", "benefits") if getattr(self, key)]
        if names and (schema := make_dataset(config.recipe.apply(table)).schema).is_regression:
            reject_class_options(names, schema.target)

    def _open_input(self, options: ImportOptions, progress: Progress) -> Experiment:
        """Open the input. An ignored column whose date order is ambiguous is read as text."""
        try:
            return open_experiment(self.path, options, progress)
        except AmbiguousImportError as ambiguity:
            if ambiguity.column not in self.ignore:
                raise
            text_columns = (*options.text_columns, ambiguity.column)
        return self._open_input(replace(options, text_columns=text_columns), progress)

    def _check_role_conflicts(self) -> None:
        """Reject a column that two options give different roles, of which only one could apply."""
        single_names = {key: getattr(self, key) for key in ("target", "weights", "counts", "group", "time")}
        options = [
            (key, name)
            for key, name in single_names.items()
            if name is not None and not (key in ("group", "time") and name.lower() == "none")
        ]
        input_options = [(key, name) for key in ("increasing", "decreasing") for name in getattr(self, key)]
        options += dict.fromkeys(input_options)
        options += [(key, self.target) for key in ("include", "ignore") if self.target in getattr(self, key)]
        for (first_key, first_name), (second_key, second_name) in combinations(options, 2):
            if first_name == second_name:
                raise WorkbenchError(f'Give "{first_name}" to --{first_key} or --{second_key}, not both.')

    def _with_roles(self, config: RunConfig, table: Table) -> RunConfig:
        self._check_role_conflicts()
        recipe = config.recipe.with_formulas(self.derive)
        if self.target is not None:
            if self.target not in [
                column.name for column in recipe.apply(table).get_columns_by_role(Role.TARGET)
            ]:
                # A saved cost matrix applies to the previous target's classes.
                config = replace(config, cost_matrix=None)
            recipe = recipe.with_target(self.target)
        if self.task is not None:
            for target in recipe.apply(table).get_columns_by_role(Role.TARGET):
                recipe = recipe.with_target(target.name, TaskType(self.task))
            if self.task == TaskType.REGRESSION:
                config = replace(config, cost_matrix=None)
        roles = [(name, Role.INPUT) for name in self.include] + [(name, Role.IGNORED) for name in self.ignore]
        single_roles = ((self.weights, Role.WEIGHT), (self.counts, Role.COUNT))
        for column_name, role in (*roles, *single_roles):
            if column_name is not None:
                recipe = recipe.with_role(column_name, role)
        signs = dict.fromkeys(self.increasing, 1) | dict.fromkeys(self.decreasing, -1)
        return replace(config, recipe=recipe.with_monotonic_signs(signs, table))

    def _with_costs(self, config: RunConfig, table: Table) -> RunConfig:
        if path := self.costs or self.benefits:
            from workbench.formats.cost_matrix_files import read_matrix

            classes = make_dataset(table).schema.classes
            config = replace(config, cost_matrix=read_matrix(path, classes, bool(self.benefits), table))
        column_costs = dict(config.column_costs)
        for entry in self.column_cost:
            name, _, cost = entry.rpartition("=")
            try:
                cost_value = float(cost if name else "")
            except ValueError:
                raise WorkbenchError(f'--column-cost takes COLUMN=NUMBER, not "{entry}".') from None
            column_costs[table.get_column(name).name] = cost_value
        return replace(config, column_costs=column_costs)


def open_experiment(path: Location, options: ImportOptions, progress: Progress | None = None) -> Experiment:
    """Open `path`: an experiment file, a bundled sample written as "sample:KEY", or a table's location."""
    if not isinstance(path, Path) or is_table_path(path):
        return Experiment(read_table(path, options, progress))
    if options != ImportOptions():
        raise WorkbenchError(f'"{path}" holds a table that is already read, so import options do not apply.')
    if str(path).startswith(SAMPLE_PREFIX):
        from workbench.formats.samples import load_sample

        return load_sample(str(path).removeprefix(SAMPLE_PREFIX))
    return load_saved_experiment(path)


def load_saved_experiment(path: Path) -> Experiment:
    """Load an experiment file, and register its source table as an input that must not be overwritten."""
    experiment = load_experiment(path)
    if experiment.source.path:
        register_input(Path(experiment.source.path))
    return experiment


def _collect_experiment_options(**values: Any) -> ExperimentOptions:
    import_options = pop_import_options(values)
    field_values = {
        key: values.pop(key) for key in list(values) if key in ExperimentOptions.__dataclass_fields__
    }
    return ExperimentOptions(import_options=import_options, learning_values=values, **field_values)


# Adds the TABLE argument and all import and learning options, passed as `experiment_options`.
with_experiment_options: Callable[[CommandCallback], CommandCallback] = group_options(
    (
        click.argument("path", metavar="TABLE", type=TABLE_LOCATION),
        click.option(
            "--target", metavar="COLUMN", help="The column to predict; by default the last usable one."
        ),
        click.option(
            "--task",
            type=click.Choice([task.value for task in TaskType], case_sensitive=False),
            help="Predict classes or a number. By default, the target's values decide.",
        ),
        derive_option,
        click.option("--ignore", metavar="COLUMN", multiple=True, help="A column to leave out; repeatable."),
        click.option(
            "--include", metavar="COLUMN", multiple=True, help="An ignored column to use after all."
        ),
        click.option(
            "--increasing",
            metavar="COLUMN",
            multiple=True,
            help="The positive class's probability, or the prediction, never falls as it rises; repeatable.",
        ),
        click.option(
            "--decreasing",
            metavar="COLUMN",
            multiple=True,
            help="The positive class's probability, or the prediction, never rises as it rises; repeatable.",
        ),
        click.option("--weights", metavar="COLUMN", help="Sampling weights: which rows matter more."),
        click.option("--counts", metavar="COLUMN", help="How many cases each row stands for."),
        click.option(
            "--group", metavar="COLUMN|none", help="Rows that share its value are held out together."
        ),
        click.option("--time", metavar="COLUMN|none", help="Test on later rows, in this column's order."),
        click.option("--costs", type=INPUT_PATH, help="A matrix, actual classes in rows; lower is better."),
        click.option(
            "--benefits", type=INPUT_PATH, help="A matrix, actual classes in rows; higher is better."
        ),
        click.option(
            "--column-cost", metavar="COLUMN=X", multiple=True, help="What measuring it costs; repeatable."
        ),
        *build_learning_options(),
        *IMPORT_OPTIONS,
    ),
    "experiment_options",
    _collect_experiment_options,
)
