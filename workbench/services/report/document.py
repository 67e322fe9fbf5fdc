"""Assemble a report: the summary first, then the model, the evaluation, the data and the method."""

from collections.abc import Iterator
from datetime import date

from workbench.base.errors import WorkbenchError
from workbench.evaluation.results import Evaluation
from workbench.evaluation.segments import SegmentTable
from workbench.experiment.experiment import Experiment, Run
from workbench.experiment.pipeline import evaluate_edited_run, has_unseen_rows
from workbench.experiment.preparation import try_recipe
from workbench.experiment.rare_values import remove_rare_values
from workbench.figures.document.blocks import (
    Bullets,
    DocumentBlock,
    Finding,
    KeyMetric,
    KeyMetrics,
    Paragraph,
    ReportDocument,
    ReportSection,
)
from workbench.model.formatting import format_count, format_percentage, replace_unprintable
from workbench.model.rules import RuleList
from workbench.services.report import (
    cost_section,
    data_section,
    evaluation_sections,
    method_section,
    model_sections,
    segments_section,
)
from workbench.text import segment_tables, summaries
from workbench.text.probability_summaries import list_headline_metrics


def build_report_document(experiment: Experiment) -> ReportDocument:
    run, notes, today = experiment.run, experiment.notes, date.today()
    if run is None:
        raise WorkbenchError("There is nothing to report: the experiment has no run.")
    matrix, shared_run = run.config.cost_matrix, remove_rare_values(run, experiment.source)
    segments = segments_section.compute_reported_segments(experiment, shared_run)
    is_ranking, budget = run.ranked_class is not None, experiment.segment_budget
    blocks_by_title = {
        "Summary": _build_summary(experiment, run, segments),
        "Notes": (Paragraph(text.strip("\n")) for text in notes.text.split("\n\n") if text.strip()),
        f"What decisions {'earn' if matrix and matrix.benefits else 'cost'}": cost_section.build_cost_section(
            run
        ),
        "How well it does": evaluation_sections.build_results_section(run),
        "How much the costs matter": cost_section.build_sensitivity_section(run, experiment.source),
        "The tree": model_sections.build_tree_section(shared_run),
        "The rules": () if segments and is_ranking else model_sections.build_rules_section(shared_run),
        "The segments": segments_section.build_segments_section(segments, shared_run, budget)
        if segments
        else (),
        "How well it ranks": evaluation_sections.build_gain_section(run),
        "Column importance": evaluation_sections.build_importance_section(run),
        "Would more data help?": evaluation_sections.build_learning_curve_section(run),
        "How big should the tree be?": evaluation_sections.build_complexity_curve_section(run),
        "Which method is best?": evaluation_sections.build_comparison_section(experiment.comparison, run),
        "The data": data_section.build_data_section(experiment, run),
        "The method": method_section.build_method_section(run),
    }
    titles = list(blocks_by_title)
    if is_ranking:
        # The gain chart comes before the tree, and the scores follow the segments.
        first, second = titles.index("How well it does"), titles.index("How well it ranks")
        titles[first], titles[second] = titles[second], titles[first]
    sections = [ReportSection(title, tuple(blocks_by_title[title])) for title in titles]
    byline = (notes.author.strip(), notes.contact.strip(), f"{today.day} {today:%B %Y}")
    return ReportDocument(
        replace_unprintable(f'Predicting "{run.model.schema.target}"'),
        replace_unprintable(
            ": ".join(filter(None, (f"Decision tree report on {experiment.source.name}", run.name)))
        ),
        notes.author.strip(),
        "  ·  ".join(filter(None, byline)),
        tuple(section for section in sections if section.blocks),
    )


def _build_summary(
    experiment: Experiment, run: Run, segments: SegmentTable | None
) -> Iterator[DocumentBlock]:
    schema, evaluation = run.model.schema, run.model_evaluation
    is_rule_list = isinstance(run.model, RuleList)
    used_columns_text = format_count(len(model_sections.list_used_feature_names(run.model)), "column")
    size = (
        format_count(run.model.n_leaves, "rule")
        if is_rule_list
        else summaries.format_leaf_count(run.model.n_leaves)
    )
    names = [f'"{name}"' for name in run.model.decision_names]
    noun = "classes" if run.model.decides_classes else "decisions"
    choice = f"among {len(names):,} {noun}" if len(names) > 4 else " or ".join(names)
    purpose = f'predicts "{schema.target}"' if schema.is_regression else f"decides {choice}"
    if run.ranked_class is not None:
        purpose = f'ranks rows by their chance of "{schema.target} = {schema.classes[run.ranked_class]}"'
    yield Paragraph(
        f"{'A list' if is_rule_list else 'A decision tree'} of {size} {purpose}, "
        f"using {used_columns_text} of the {len(schema.inputs):,} available. "
        f"{model_sections.describe_prediction_range(run.model)}".rstrip()
    )
    if run.edited_tree:
        yield from _build_edited_results(experiment, run)
    elif evaluation is None:
        yield Finding("It has not been tested on rows that it did not learn from.", "warning")
    else:
        yield from _build_key_results(run, evaluation)
    if run.evaluation and run.evaluation.leaking_columns:
        yield Finding(summaries.format_leakage_warning(run.evaluation.leaking_columns), "warning")
    points = [segments_section.summarize_top_segment(segments)] if segments else []
    if segments and (budget := experiment.segment_budget):
        selection = segment_tables.summarize_selection(segments, budget)
        points.append(f"The budget is {budget * 100:g} % of the rows. {selection}")
    if evaluation and not run.edited_tree:
        points += (
            summaries.summarize_importance(run.importance) if run.importance else "",
            summaries.describe_overfitting(evaluation),
            summaries.summarize_learning_curve(run.curve) if run.curve else "",
        )
    if any(points):
        yield Bullets(tuple(filter(None, points)))


def _build_edited_results(experiment: Experiment, run: Run) -> Iterator[DocumentBlock]:
    """Yield the metrics that the window's summary shows for an edited tree."""
    dataset = try_recipe(experiment.source, run.config.recipe).dataset
    evaluation = run.edited_evaluation or (dataset and evaluate_edited_run(run, experiment.source, dataset))
    if evaluation and (run.edited_evaluation or has_unseen_rows(run.config)):
        yield Finding(
            "The tree was edited by hand, and these results include the edits. "
            "They flatter it if the edits were made with the test rows in view.",
            "warning",
        )
        yield from _build_key_results(run, evaluation)
        return
    yield Finding("This tree was edited by hand, so no result on held-out rows describes it.", "warning")
    if evaluation:
        training_text = summaries.format_metric(
            evaluation.primary_estimate.mean, evaluation.measure, evaluation.primary_estimate.margin
        )
        text = f"{evaluation.measure.label} on its own training rows, which flatter it: {training_text}."
        if unedited_evaluation := run.evaluation:
            test_text = summaries.format_estimate(
                unedited_evaluation.primary_estimate, unedited_evaluation.measure
            )
            text += (
                " On new rows, before the edits: "
                f"{test_text} ({summaries.format_baseline(unedited_evaluation)})."
            )
        yield Paragraph(text)


def _build_key_results(run: Run, evaluation: Evaluation) -> Iterator[DocumentBlock]:
    metric, baseline, metrics = (
        evaluation.decision_metric,
        evaluation.baseline,
        list_headline_metrics(evaluation),
    )
    key_metrics = []
    for reported_metric in metrics:
        estimate = evaluation.test.get_metric(reported_metric)
        mean = summaries.format_metric(estimate.mean, reported_metric, estimate.margin)
        key_metrics.append(
            KeyMetric(
                reported_metric.label,
                mean,
                f"Likely range {summaries.format_interval(estimate, reported_metric)}",
            )
        )
    baseline_value = summaries.format_metric(
        baseline.get_metric(metric), metric, evaluation.test.get_metric(metric).margin
    )
    if metric in metrics:
        key_metrics.insert(
            metrics.index(metric) + 1,
            KeyMetric(
                f"{metric.label} with no tree",
                baseline_value,
                summaries.capitalize_first(summaries.format_baseline_action(baseline)),
            ),
        )
    if evaluation.has_row_costs:
        total = evaluation.total
        total_text = summaries.format_metric(total.mean, metric, total.margin)
        range_text = f"Likely range {summaries.format_interval(total, metric)}"
        key_metrics.insert(metrics.index(metric) + 2, KeyMetric(f"Total {metric}", total_text, range_text))
    if (top_gain := summaries.find_top_gain(evaluation)) is not None:
        top_percentage = format_percentage(summaries.TOP_FRACTION)
        lift_text = f"{top_gain / summaries.TOP_FRACTION:.1f} times as much as by chance"
        key_metrics.insert(
            0, KeyMetric(f"Gain in the top {top_percentage}", format_percentage(top_gain), lift_text)
        )
    yield KeyMetrics(tuple(key_metrics))
    objective_note = f" The tree was built for {metric}, not for accuracy." * bool(run.config.cost_matrix)
    if evaluation.is_regression:
        objective_note = (
            f' RMSE and MAE are typical errors, in the unit of "{evaluation.target}"; '
            "R² is the fraction of its variance that the tree explains."
        )
    if top_gain is not None:
        objective_note = " AUC is how often the tree ranks a row of the class above another row."
    yield Paragraph(
        f"Measured on rows that the tree did not learn from, by {evaluation.method}. "
        f"A likely range is a 95 % confidence interval.{objective_note}",
        "remark",
    )
    yield Finding(summaries.summarize_evaluation(evaluation), summaries.get_summary_severity(evaluation))
