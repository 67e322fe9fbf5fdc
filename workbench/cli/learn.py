"""`workbench learn`: learn a tree and print it."""

import math
from pathlib import Path

import click
import numpy as np

from workbench.cli.experiment_options import ExperimentOptions, with_experiment_options
from workbench.cli.learning_options import describe_inactive_options
from workbench.cli.output import json_option, print_json, print_notes, print_text, show_progress
from workbench.cli.paths import OUTPUT_PATH, check_suffix
from workbench.evaluation.classification_metrics import ClassificationScorer
from workbench.evaluation.results import Metric
from workbench.experiment.pipeline import execute_run
from workbench.experiment.preparation import prepare_dataset, resolve_config
from workbench.figures.tree.options import IMAGE_SUFFIXES
from workbench.formats import EXPERIMENT_SUFFIX
from workbench.formats.experiment_file import save_experiment
from workbench.learning.task import Task
from workbench.model.formatting import format_count, format_model, format_target_value
from workbench.model.rules import Model, RuleList
from workbench.text.summaries import format_metric


@click.command()
@with_experiment_options
@click.option(
    "--save", type=OUTPUT_PATH, help="Write the experiment, rows included, to this .workbench file."
)
@click.option("--without-rows", is_flag=True, help="With --save: leave the table's rows out.")
@click.option("--evaluate", is_flag=True, help="With --save: cross-validate too, and save the results.")
@click.option("--image", type=OUTPUT_PATH, help="Draw the tree to this .png, .svg or .pdf file.")
@json_option
def command(
    experiment_options: ExperimentOptions,
    save: Path | None,
    without_rows: bool,
    evaluate: bool,
    image: Path | None,
    as_json: bool,
) -> None:
    """Learn a tree and print it. TABLE can also be a .workbench file, or a sample such as sample:tennis."""
    if (without_rows or evaluate) and not save:
        raise click.UsageError(f"--{'evaluate' if evaluate else 'without-rows'} needs --save.")
    check_suffix(save, (EXPERIMENT_SUFFIX,))
    check_suffix(image, IMAGE_SUFFIXES)
    with show_progress() as progress:
        experiment = experiment_options.build_experiment(progress.create_subrange(0, 0.3))
        table, dataset = prepare_dataset(experiment.source, experiment.config.recipe)
        resolved = resolve_config(experiment.source, experiment.config, dataset)
        run = execute_run(resolved, experiment.next_run_number, progress.create_subrange(0.3, 0.9), evaluate)
        if save:
            save_experiment(
                experiment.with_run(run), save, not without_rows, progress=progress.create_subrange(0.9, 1)
            )
        if image:
            from workbench.figures.tree.export import save_tree_image

            save_tree_image(run, image)
        model, training = run.model, resolved.create_training_task(progress.without_reporting())
        scores, score_text = _score_training_rows(model, training)

    settings = run.config.settings
    notes = (*table.notes, *dataset.notes, *run.fit_result.notes, *describe_inactive_options(settings))
    if as_json:
        results = {"leaves": model.n_leaves, "root": _get_root_feature(model)} | scores
        print_json(
            results
            | {
                "rows": dataset.n_rows,
                "settings": settings.to_dict(dataset.schema.is_regression),
                "notes": notes,
            }
        )
        return
    print_notes(notes)
    print_text(format_model(model, run.ranked_class))
    size = format_count(model.n_leaves, *(("rule",) if isinstance(model, RuleList) else ("leaf", "leaves")))
    print_text(
        f'\n{run.title}: {size} for "{model.schema.target}", '
        f"{score_text} the {format_count(len(training.rows), 'training row')}."
    )
    if image and isinstance(model, RuleList):
        print_notes(["The image shows the tree that the rules were made from."])


def _score_training_rows(model: Model, task: Task) -> tuple[dict[str, float], str]:
    """Return the model's fit to the rows of `task`, as JSON values and as the start of a clause."""
    predictions = model.predict(task.dataset.features, task.rows).decisions
    if (matrix := task.cost_matrix) and (matrix.decisions or matrix.has_formulas):
        metric = Metric.from_matrix(matrix)
        score = ClassificationScorer(task.dataset, matrix).score_decisions(task.rows, predictions).score
        scores = {f"training_{metric}": score.get_metric(metric)}
        scores |= {} if score.accuracy is None else {"training_accuracy": score.accuracy}
        return scores, f"a {metric} per case of {format_metric(score.get_metric(metric), metric)} on"
    if not task.is_regression:
        accuracy = float(np.average(predictions == task.labels, weights=task.weights))
        return {"training_accuracy": accuracy}, f"right on {accuracy * 100:.1f} % of"
    mean = np.average(task.targets, weights=task.weights)
    squared_error, variance = (
        float(np.average((task.targets - estimate) ** 2, weights=task.weights))
        for estimate in (predictions, mean)
    )
    rmse, r2 = math.sqrt(squared_error), 1.0 if task.is_pure else 1 - squared_error / variance
    return {
        "training_rmse": rmse,
        "training_r2": r2,
    }, f"RMSE {format_target_value(model, rmse)} and R² {r2:z.3f} on"


def _get_root_feature(model: Model) -> str | None:
    if isinstance(model, RuleList):
        column = next((rule[0].column for rule in model.rules if rule), -1)
    else:
        column = int(model.nodes.column[0])
    return model.schema.inputs[column].name if column >= 0 else None
