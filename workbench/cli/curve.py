"""`workbench curve`: compute a learning curve or a complexity curve."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from workbench.cli.experiment_options import ExperimentOptions, with_experiment_options
from workbench.cli.learning_options import describe_inactive_options
from workbench.cli.output import json_option, print_json, print_notes, print_table, print_text, show_progress
from workbench.cli.paths import OUTPUT_PATH, check_suffix
from workbench.cli.validation_options import (
    ValidationOptions,
    metric_option,
    serialize_metrics,
    with_validation_options,
)
from workbench.evaluation.complexity_curve import ComplexityCurve, compute_complexity_curve
from workbench.evaluation.learning_curve import (
    DEFAULT_POINT_COUNT,
    CurvePoint,
    LearningCurve,
    compute_learning_curve,
)
from workbench.evaluation.results import Estimate, Metric
from workbench.figures.charts.chart import IMAGE_SUFFIXES, save_chart
from workbench.figures.charts.curves import create_complexity_chart, create_learning_chart
from workbench.learning.fit import fit_model
from workbench.text import result_tables, summaries


@click.command()
@with_experiment_options
@with_validation_options
@click.option(
    "--points",
    type=int,
    default=DEFAULT_POINT_COUNT,
    metavar="N",
    help=f"Training sizes, {DEFAULT_POINT_COUNT} by default.",
)
@click.option(
    "--size", "by_size", is_flag=True, help="Vary the size of the tree instead, to see overfitting."
)
@click.option("--image", type=OUTPUT_PATH, help="Draw the curve to this .png, .svg or .pdf file.")
@metric_option
@json_option
def command(
    experiment_options: ExperimentOptions,
    validation_options: ValidationOptions,
    points: int,
    by_size: bool,
    image: Path | None,
    measure: Metric | None,
    as_json: bool,
) -> None:
    """Draw a learning curve: results on training rows and on new ones, as more rows are learned from."""
    check_suffix(image, IMAGE_SUFFIXES)
    curve: LearningCurve | ComplexityCurve
    with show_progress() as progress:
        inputs = validation_options.prepare_inputs(experiment_options, progress)
        name = inputs.task.settings.summarize()
        if by_size:
            curve = compute_complexity_curve(inputs.task, inputs.matrix, inputs.plan, measure)
            leaves = fit_model(inputs.task).model.n_leaves
            chart, summary = (
                create_complexity_chart(curve, leaves),
                summaries.summarize_complexity_curve(curve),
            )
            extra_fields: dict[str, Any] = {"chosen_leaves": leaves}
        else:
            curve = compute_learning_curve(inputs.task, inputs.matrix, inputs.plan, points, measure)
            chart, summary = create_learning_chart([(name, curve)]), summaries.summarize_learning_curve(curve)
            extra_fields = {
                "still_rising": curve.improvement.low > 0,
                "dips": [curve.points[index].rows for index in curve.dip_indices],
            }
        if image:
            save_chart(chart, image)
    notes = (*inputs.notes, *describe_inactive_options(inputs.task.settings))
    if as_json:
        content = {
            "points": [_serialize_point(point, curve.decision_metric) for point in curve.points],
            "baseline": serialize_metrics(curve.baseline, curve.decision_metric),
        }
        print_json(content | extra_fields | {"method": curve.method, "verdict": summary, "notes": notes})
        return
    print_notes(notes)
    print_text(f"{name}, by {curve.method}, with 95 % intervals\n")
    print_table(*result_tables.build_curve_table(curve).format_cells())
    baseline_name = summaries.format_baseline_name(curve.baseline, curve.measure)
    baseline_text = summaries.format_metric(curve.baseline.get_metric(curve.measure), curve.measure)
    print_text(f"\nWith no tree, {baseline_name}: {baseline_text}.\n{summary}")


def _serialize_point(point: CurvePoint, metric: Metric) -> dict[str, Any]:
    content = {"rows": point.rows, "leaves": point.leaves} | serialize_metrics(point.test, metric)
    if metric is Metric.BENEFIT:
        benefit = point.test.get_metric(metric)
        content["cost"] = asdict(Estimate(-benefit.mean, -benefit.high, -benefit.low))
    return content | serialize_metrics(point.training.means, metric, "training_")
