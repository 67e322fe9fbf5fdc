"""The report sections on evaluation results. A section is empty if the run lacks its result."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from workbench.evaluation.comparison import Comparison
from workbench.evaluation.probability_curves import select_default_curve
from workbench.evaluation.results import Evaluation, Metric, ResidualSummary
from workbench.experiment.experiment import Run
from workbench.figures.charts.chart import Chart
from workbench.figures.charts.comparison import create_tradeoff_chart
from workbench.figures.charts.curves import create_complexity_chart, create_learning_chart
from workbench.figures.charts.importance import create_importance_chart
from workbench.figures.charts.periods import create_period_chart
from workbench.figures.charts.probability_curves import create_gain_chart
from workbench.figures.charts.residuals import create_prediction_chart, create_residual_chart
from workbench.figures.charts.results import create_score_chart
from workbench.figures.document.blocks import DocumentBlock, FigureBlock, Finding, Paragraph, TableBlock
from workbench.model.formatting import format_class_name, format_percentage, format_weight
from workbench.services.report.formatting import MAX_GRID_CLASSES, MAX_LIST_ENTRIES, build_truncation_note
from workbench.text import residual_summaries, summaries
from workbench.text.period_summaries import summarize_periods
from workbench.text.probability_summaries import list_headline_metrics, summarize_gain
from workbench.text.result_tables import build_comparison_table


def build_results_section(run: Run) -> Iterator[DocumentBlock]:
    if (evaluation := run.model_evaluation or run.evaluation) is None:
        return
    if run.edited_evaluation:
        yield Finding(
            "These results and the gains include the edits. Later sections describe the unedited method.",
            "warning",
        )
    elif run.edited_tree:
        yield Finding(
            "These results, and those that follow, describe the tree before it was edited.", "warning"
        )
    subject = "The edited tree" if run.edited_evaluation else "The method"
    yield Paragraph(
        f"{subject} was tested by {evaluation.method}: each tree was scored on rows that it had not seen.",
        "lead",
    )
    lookup_note = " Rote learning looks a row up among the training rows." * bool(evaluation.lookup_baseline)
    yield _build_chart_picture(create_score_chart(evaluation), 190, lookup_note)
    if evaluation.periods:
        yield Paragraph(summarize_periods(evaluation, evaluation.periods), "lead")
        yield _build_chart_picture(create_period_chart(evaluation, evaluation.periods), 320)
    if evaluation.residuals:
        yield from _build_residual_charts(evaluation, evaluation.residuals)
    elif list_headline_metrics(evaluation) != [Metric.AUC]:
        yield Paragraph("What was decided for the tested rows of each class:", "lead")
        yield from _build_confusion_table(evaluation)
    if total_text := summaries.describe_total(evaluation):
        yield Paragraph(total_text)
    for note in evaluation.notes:
        yield Paragraph(note, "remark")


def _build_residual_charts(evaluation: Evaluation, residuals: ResidualSummary) -> Iterator[DocumentBlock]:
    """Yield the charts without their sampled rows, since a report holds no rows."""
    residuals = replace(residuals, sample=None)
    summary = residual_summaries.summarize_predictions(evaluation, residuals)
    yield Paragraph(f"{summary} {residual_summaries.describe_range_coverage(evaluation)}".strip(), "lead")
    meaning = " Each point is a group of rows with similar predictions."
    yield _build_chart_picture(create_prediction_chart(evaluation, residuals), caption_suffix=meaning)
    yield Paragraph(residual_summaries.summarize_bias(residuals), "lead")
    yield _build_chart_picture(create_residual_chart(evaluation, residuals), 240)


def _build_confusion_table(evaluation: Evaluation) -> Iterator[DocumentBlock]:
    classes = [format_class_name(evaluation.target, name) for name in evaluation.classes]
    confusion = evaluation.confusion
    fits_grid, sizes = len(classes) <= MAX_GRID_CLASSES, confusion.sum(axis=1)
    class_indices = (
        range(len(classes)) if fits_grid else np.argsort(-sizes, kind="stable")[:MAX_LIST_ENTRIES].tolist()
    )
    rows = []
    if decisions := evaluation.named_decisions[:MAX_GRID_CLASSES]:
        header = ("Actual", *(f'Decided "{name}"' for name in decisions))
        rows = [(classes[i], *map(format_weight, confusion[i, : len(decisions)])) for i in class_indices]
        yield TableBlock(header, tuple(rows), "<".ljust(len(header), ">"))
        yield from build_truncation_note(len(classes), "smaller class", "smaller classes")
        if omitted_count := len(evaluation.named_decisions) - len(decisions):
            yield Paragraph(f"Decisions not listed: {omitted_count:,}.", "remark")
        return
    for actual in class_indices:
        recall_text = format_percentage(evaluation.recall[actual]) if sizes[actual] else ""
        if fits_grid:
            rows.append((classes[actual], *map(format_weight, confusion[actual]), recall_text))
        else:
            errors = np.where(np.arange(len(classes)) == actual, 0, confusion[actual])
            top_error_text = (
                f"{classes[errors.argmax()]} ({format_weight(errors.max())})" if errors.any() else ""
            )
            rows.append((classes[actual], format_weight(sizes[actual]), recall_text, top_error_text))
    if fits_grid:
        header = ("Actual", *(f'Decided "{name}"' for name in classes), "Right")
        yield TableBlock(header, tuple(rows), "<".ljust(len(header), ">"))
    else:
        yield TableBlock(("Actual", "Rows", "Right", "Most often predicted as"), tuple(rows), "<>><")
        yield from build_truncation_note(len(classes), "smaller class", "smaller classes")


def build_gain_section(run: Run) -> Iterator[DocumentBlock]:
    """Yield the gain chart, for two classes only, where one is typically the rare class of interest."""
    evaluation = run.model_evaluation or run.evaluation
    if evaluation and evaluation.probability_curves and len(evaluation.classes) == 2:
        curve = select_default_curve(evaluation)
        yield Paragraph(summarize_gain(evaluation, curve), "lead")
        yield _build_chart_picture(
            create_gain_chart(evaluation, curve),
            caption_suffix=" Each row was ranked by a tree that had not seen it.",
        )


def build_importance_section(run: Run) -> Iterator[DocumentBlock]:
    if run.importance and run.importance.columns:
        yield Paragraph(summaries.summarize_importance(run.importance), "lead")
        height = 110 + 20 * min(len(run.importance.columns), 10)
        meaning = " A column matters if shuffling its cells makes the results worse."
        yield _build_chart_picture(create_importance_chart(run.importance), height, meaning)


def build_learning_curve_section(run: Run) -> Iterator[DocumentBlock]:
    if run.curve:
        yield Paragraph(summaries.summarize_learning_curve(run.curve), "lead")
        yield _build_chart_picture(create_learning_chart([(run.title, run.curve)]))


def build_complexity_curve_section(run: Run) -> Iterator[DocumentBlock]:
    if run.size_curve:
        yield Paragraph(summaries.summarize_complexity_curve(run.size_curve), "lead")
        yield _build_chart_picture(create_complexity_chart(run.size_curve, run.model.n_leaves))


def build_comparison_section(comparison_result: Comparison | None, run: Run) -> Iterator[DocumentBlock]:
    if comparison_result is None:
        return
    if comparison_result.conditions != run.config.comparison_conditions:
        differing = "other columns, costs or held-out rows than the tree above"
        yield Finding(f"This comparison was made with {differing}, so its figures differ.", "warning")
    yield Paragraph(
        f"{summaries.summarize_comparison(comparison_result)} "
        f"{summaries.format_selection_bias_warning(comparison_result)}",
        "lead",
    )
    yield _build_chart_picture(create_tradeoff_chart(comparison_result))
    table = build_comparison_table(replace(comparison_result, runs=comparison_result.runs[:MAX_LIST_ENTRIES]))
    header, rows = table.format_cells()
    suggested = comparison_result.runs.index(comparison_result.suggested)
    yield TableBlock(header, rows, table.alignment, suggested)
    yield from build_truncation_note(
        len(comparison_result.runs), "method with a worse result", "methods with worse results"
    )
    if not comparison_result.is_finished:
        yield Paragraph(
            f"The comparison was stopped before all {comparison_result.planned_count:,} methods had run.",
            "remark",
        )
    for problem in comparison_result.problems[:5]:
        yield Paragraph(f"Could not run: {problem}", "remark")


def _build_chart_picture(chart: Chart, height: int = 290, caption_suffix: str = "") -> FigureBlock:
    return FigureBlock(chart, f"{chart.title}.{caption_suffix}", height)
