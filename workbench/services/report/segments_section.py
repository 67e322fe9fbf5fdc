"""The report's gains table, which replaces the list of rules when a run ranks or has a budget."""

from collections.abc import Iterator
from dataclasses import replace

from workbench.evaluation.segments import SegmentTable
from workbench.experiment.experiment import Experiment, Run
from workbench.experiment.preparation import try_recipe
from workbench.experiment.segments import TOTAL_COLUMN_KEY, compute_segment_table
from workbench.figures.document.blocks import DocumentBlock, Paragraph, TableBlock
from workbench.model.formatting import format_count, format_percentage, replace_unprintable
from workbench.model.segments import count_selected_segments, find_segment_names
from workbench.table.column import ColumnType
from workbench.text import segment_tables

_MAX_SEGMENTS, _MAX_CATEGORIES = 30, 6


def compute_reported_segments(experiment: Experiment, shared_run: Run) -> SegmentTable | None:
    """Return the segments of the current run, if it ranks or has a budget.

    `shared_run` is that run without rare values.
    """
    run = experiment.run
    if (
        run is None
        or run.model.n_leaves < 2
        or (run.ranked_class is None and experiment.segment_budget is None)
    ):
        return None
    prepared = try_recipe(experiment.source, run.config.recipe)
    total_column = next(
        (
            column.name
            for column in (prepared.table.columns if prepared.dataset else ())
            if column.name == experiment.view.get(TOTAL_COLUMN_KEY)
            and column.schema.column_type is ColumnType.NUMERIC
        ),
        None,
    )
    segments = compute_segment_table(run, experiment.source, prepared.dataset, total_column)
    return replace(segments, model=shared_run.model)


def build_segments_section(segments: SegmentTable, run: Run, budget: float | None) -> Iterator[DocumentBlock]:
    columns, names = (
        segment_tables.build_segment_columns(segments),
        find_segment_names(run.model, run.named_segments),
    )
    if segments.totals is not None:
        # A long column name would squeeze the rules. The remark below the table gives it.
        columns[-1] = replace(columns[-1], header="Total")
    selected_count = count_selected_segments(segments.model, segments.leaf_indices, budget)
    rows = []
    for index, leaf_index in enumerate(segments.leaf_indices[:_MAX_SEGMENTS].tolist()):
        rule = segment_tables.format_segment_rule(segments, index, _MAX_CATEGORIES, "\n")
        rows.append(
            (
                f"{segments.model.leaf_numbers[leaf_index]}{'*' * (index < selected_count)}",
                f"{replace_unprintable(names[leaf_index])}:\n{rule}" if leaf_index in names else rule,
                *(column.format_cell(index, "\n") for column in columns),
            )
        )
    order = "mean" if run.model.schema.is_regression else "rate"
    yield Paragraph(
        f"Each leaf is a segment, listed from the highest {order} down. "
        f"{segment_tables.describe_sample(segments)}",
        "lead",
    )
    yield TableBlock(
        ("Leaf", "Segment", *(column.header for column in columns)), rows, "><" + ">" * len(columns)
    )
    remarks = [
        f"{column.name}: {column.help[0].lower()}{column.help[1:]}" for column in columns if column.help
    ]
    if selected_count:
        remarks.insert(0, "* Selected for the budget.")
    if omitted_count := len(segments.leaf_indices) - len(rows):
        omitted_percentage = format_percentage(1 - segments.cumulative_row_fractions[len(rows) - 1])
        remarks.append(
            f"Not listed: {format_count(omitted_count, 'further segment')}, "
            f"for {omitted_percentage} of the rows."
        )
    yield Paragraph(" ".join(remarks), "remark")


def summarize_top_segment(segments: SegmentTable) -> str:
    """Describe the segment with the highest rate, for the report's summary."""
    rate_column = segment_tables.build_segment_columns(segments)[1]
    rule = segment_tables.format_segment_rule(segments, 0, _MAX_CATEGORIES)
    return (
        f"The top segment is: {rule}. It has {format_count(segments.row_counts[0], f'{segments.basis} row')} "
        f"and a {rate_column.name.lower()} of {rate_column.format_cell(0) or 'unknown size'}, "
        f"against {rate_column.formatter(segments.base_rate)} overall."
    )
