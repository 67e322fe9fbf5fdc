"""The validation options and JSON results that evaluate, curve and compare share."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import click

from workbench.base.errors import WorkbenchError
from workbench.base.location import Location
from workbench.base.progress import Progress
from workbench.cli.experiment_options import ExperimentOptions
from workbench.cli.option_groups import group_options
from workbench.cli.paths import INPUT_PATH, TABLE_LOCATION
from workbench.evaluation.results import Estimates, Evaluation, Metric, Score
from workbench.evaluation.validation_plan import ValidationMethod, ValidationPlan
from workbench.experiment.experiment import Experiment
from workbench.experiment.preparation import prepare_dataset, resolve_config
from workbench.experiment.validation_choice import parse_test_start
from workbench.learning.task import Task
from workbench.objective.cost_matrix import CostMatrix
from workbench.table.column import Table
from workbench.table.source import AmbiguousImportError, ImportOptions


@dataclass(frozen=True)
class EvaluationInputs:
    """The arguments of the evaluation functions, the table after the recipe, and notes on reading it."""

    task: Task
    matrix: CostMatrix | None
    plan: ValidationPlan
    table: Table
    notes: tuple[str, ...]


@dataclass(frozen=True)
class ValidationOptions:
    """The parsed validation options. If none is set, an experiment file keeps its own plan."""

    folds: str | None
    repeats: int | None
    hold_out: float | None
    test_from: str | None
    fold_file: Path | None
    test: Location | None
    test_table: str | None
    test_query: str | None
    allow_empty_columns: bool

    def prepare_inputs(self, experiment_options: ExperimentOptions, progress: Progress) -> EvaluationInputs:
        experiment = experiment_options.build_experiment(progress.create_subrange(0, 0.1))
        config = replace(
            experiment.config,
            validation_plan=self.build_plan(experiment, progress.create_subrange(0.1, 0.15)),
        )
        table, dataset = prepare_dataset(experiment.source, config.recipe)
        resolved = resolve_config(experiment.source, config, dataset)
        arguments = resolved.create_evaluation_arguments(progress.create_subrange(0.15, 1))
        return EvaluationInputs(*arguments, table=table, notes=(*table.notes, *dataset.notes))

    def build_plan(self, experiment: Experiment, progress: Progress) -> ValidationPlan:
        """Return the plan that the options give, detecting groups and times as that of `experiment` does."""
        plan = self._parse_plan(experiment, progress).with_detection_of(experiment.config.validation_plan)
        if self.allow_empty_columns and plan.test is None:
            raise click.UsageError("--allow-empty-columns needs --test.")
        return replace(plan, allow_empty_columns=True) if self.allow_empty_columns else plan

    def _parse_plan(self, experiment: Experiment, progress: Progress) -> ValidationPlan:
        given_flags = [
            f"--{name.replace('_', '-')}"
            for name, value in vars(self).items()
            if value is not None and name not in ("allow_empty_columns", "test_table", "test_query")
        ]
        options = ImportOptions(table=self.test_table, query=self.test_query)
        if self.test is None and options != ImportOptions():
            raise click.UsageError("--test-table and --test-query need --test, which names the database.")
        leave_one_out = self.folds is not None and self.folds.lower() == "loo"
        if len(given_flags) > 1 and (leave_one_out or given_flags != ["--folds", "--repeats"]):
            raise click.UsageError(
                f"{given_flags[0]}{' loo' * leave_one_out} and {given_flags[-1]} do not go together."
            )
        if self.fold_file or self.test:
            from workbench.formats.validation_files import read_fold_file_plan, read_test_table_plan

            if self.fold_file:
                return read_fold_file_plan(self.fold_file, experiment.source)
            assert self.test
            try:
                return read_test_table_plan(
                    self.test, experiment.source, progress, experiment.config.recipe, options
                )
            except AmbiguousImportError as error:
                if error.option == "table":
                    raise WorkbenchError(f"{error.cause} Give --test-table or --test-query.") from None
                raise
        if self.test_from is not None:
            table = experiment.config.recipe.apply(experiment.source.table)
            return ValidationPlan(
                ValidationMethod.FROM_DATE, test_start=parse_test_start(table, self.test_from)
            )
        if self.hold_out is not None:
            return ValidationPlan(ValidationMethod.HOLDOUT, holdout_fraction=self.hold_out)
        if leave_one_out:
            return ValidationPlan(ValidationMethod.LEAVE_ONE_OUT)
        if self.folds is not None and not self.folds.isdecimal():
            raise click.UsageError(f'--folds takes a whole number or loo, not "{self.folds}".')
        saved_plan = experiment.config.validation_plan
        folds = saved_plan.folds if self.folds is None else int(self.folds)
        repeats = saved_plan.repeats if self.repeats is None else self.repeats
        return (
            replace(saved_plan, method=ValidationMethod.FOLDS, folds=folds, repeats=repeats)
            if given_flags
            else saved_plan
        )


# The command receives `validation_options: ValidationOptions`.
with_validation_options = group_options(
    (
        click.option("--folds", metavar="N|loo", help="Folds, 10 by default; loo is leave-one-out."),
        click.option("--repeats", type=int, metavar="N", help="Cross-validate this often, on new folds."),
        click.option(
            "--hold-out", type=float, metavar="SHARE", help="Test once, on this share, such as 0.3."
        ),
        click.option("--test-from", metavar="DATE", help="Learn from earlier rows, and test on the rest."),
        click.option("--fold-file", type=INPUT_PATH, help="A file with one fold number for each row."),
        click.option("--test", type=TABLE_LOCATION, help="Learn from all of TABLE, and test on this table."),
        click.option("--test-table", metavar="NAME", help="The table to read if --test is a database."),
        click.option("--test-query", metavar="SQL", help="The query to read if --test is a database."),
        click.option(
            "--allow-empty-columns",
            is_flag=True,
            help="With --test: accept a split column that has no value.",
        ),
    ),
    "validation_options",
    ValidationOptions,
)


metric_option = click.option(
    "--metric",
    "measure",
    type=click.Choice([metric.value for metric in Metric], case_sensitive=False),
    callback=lambda _context, _parameter, value: Metric(value) if value else None,
    help="What to judge by. By default AUC under --goal rank, else the matrix, accuracy or RMSE.",
)


def serialize_metrics(scores: Score | Estimates, metric: Metric, prefix: str = "") -> dict[str, Any]:
    """Return `scores` as JSON fields whose keys start with `prefix`. With no cost matrix, every error costs
    1.
    """
    fields = asdict(scores)
    fields.pop("target", None)  # A baseline holds it only for its label.
    value_key = "benefit" if metric is Metric.BENEFIT else "cost"
    return {
        prefix + (value_key if name == "value" else name): value
        for name, value in fields.items()
        if value is not None
    }


def _serialize_confusion(evaluation: Evaluation) -> dict[str, Any]:
    classes = evaluation.classes
    content: dict[str, Any] = {
        "confusion": {
            actual: {
                name: int(count) if count.is_integer() else count
                for name, count in zip(evaluation.decision_names, counts, strict=True)
            }
            for actual, counts in zip(classes, evaluation.confusion.tolist(), strict=True)
        },
    }
    if evaluation.named_decisions:
        return content
    return content | {
        "precision": dict(zip(classes, evaluation.precision, strict=True)),
        "recall": dict(zip(classes, evaluation.recall, strict=True)),
    }


def serialize_evaluation(evaluation: Evaluation) -> dict[str, Any]:
    metric = evaluation.decision_metric
    content = serialize_metrics(evaluation.test, metric) | {
        "baseline": serialize_metrics(evaluation.baseline, metric),
        "metric": evaluation.measure.value,
        "advantage": asdict(evaluation.gain_over_baseline),
        "beats_baseline": evaluation.beats_baseline,
        **({} if evaluation.is_regression else _serialize_confusion(evaluation)),
        "leaves": evaluation.leaves,
        "method": evaluation.method,
    }
    if metric in (Metric.COST, Metric.BENEFIT):
        content |= {"total": asdict(evaluation.total), "baseline_total": evaluation.baseline_total}
    if residuals := evaluation.residuals:
        content |= {"bias": asdict(residuals.bias), "range_coverage": residuals.range_coverage}
    if scheme := evaluation.scheme:
        content["validation"] = {
            "method": scheme.method,
            "group": scheme.group,
            "time": scheme.time,
            "duplicates": scheme.duplicate_count,
        }
    if evaluation.training:
        content |= serialize_metrics(evaluation.training, metric, "training_")
    if evaluation.lookup_baseline:
        content["rote"] = serialize_metrics(evaluation.lookup_baseline, metric)
    if evaluation.probability_curves:
        content["auc_by_class"] = {curve.label: curve.auc for curve in evaluation.probability_curves}
    if evaluation.feature_cost is not None:
        content["measuring_cost"] = evaluation.feature_cost
    return content
