"""The report sections on decision costs, their sensitivity, and feature costs."""

from collections import Counter
from collections.abc import Iterator

from workbench.base.errors import WorkbenchError
from workbench.evaluation.cost_sensitivity import select_default_cell
from workbench.experiment.cost_sensitivity import analyze_run_costs
from workbench.experiment.experiment import Run
from workbench.figures.charts.cost_sensitivity import create_cost_sensitivity_chart
from workbench.figures.document.blocks import DocumentBlock, FigureBlock, Paragraph, TableBlock
from workbench.objective.cost_matrix_diagnostics import describe_decision_threshold
from workbench.services.report.formatting import (
    MAX_GRID_CLASSES,
    MAX_LIST_ENTRIES,
    build_truncation_note,
    format_exact_number,
)
from workbench.table.source import Source
from workbench.text import cost_sensitivity


def build_cost_section(run: Run) -> Iterator[DocumentBlock]:
    if matrix := run.config.cost_matrix:
        classes, decisions = run.model.schema.classes, run.model.decision_names
        value_texts = [
            [cell if isinstance(cell, str) else format_exact_number(cell) for cell in row]
            for row in matrix.select_cells(classes)
        ]
        noun, better = ("benefit", "higher") if matrix.benefits else ("cost", "lower")
        introduction = f"The {noun} of each decision, by what the case turns out to be; {better} is better."
        if matrix.has_formulas:
            introduction += " Formulas take their values from each row."
        if len(decisions) <= MAX_GRID_CLASSES:
            yield Paragraph(f"{introduction} {describe_decision_threshold(matrix)}".strip(), "lead")
            header = ("Actual", *(f'Decided "{name}"' for name in decisions))
            rows = tuple((name, *row) for name, row in zip(classes, value_texts, strict=True))
            yield TableBlock(header, rows, "<".ljust(len(header), ">"))
        else:
            yield from _build_exception_list(classes, decisions, value_texts, introduction, noun)
    if feature_costs := sorted((name, cost) for name, cost in run.config.column_costs.items() if cost):
        yield Paragraph("What it costs to measure a column:", "lead")
        yield TableBlock(
            ("Column", "Cost"),
            tuple((name, format_exact_number(cost)) for name, cost in feature_costs[:MAX_LIST_ENTRIES]),
            "<>",
        )
        yield from build_truncation_note(len(feature_costs), "further column")


def build_sensitivity_section(run: Run, source: Source) -> Iterator[DocumentBlock]:
    """Yield the chart of the worst mistake's cell, and the ranges of each cell."""
    if run.config.cost_matrix is None or run.model_evaluation is None:
        return
    try:
        cells = analyze_run_costs(run, source)
    except WorkbenchError as error:
        yield Paragraph(str(error), "remark")
        return
    chart = create_cost_sensitivity_chart(plotted_cell := select_default_cell(cells))
    yield Paragraph(cost_sensitivity.summarize_cost_sensitivity(plotted_cell), "lead")
    yield FigureBlock(chart, f"{chart.title}. {cost_sensitivity.FIXED_MODEL_NOTE}", 270)
    rows = tuple(
        (
            cell.actual,
            cell.decision,
            cost_sensitivity.format_current_value(cell),
            cost_sensitivity.format_range(cell, cell.stable_range),
            cost_sensitivity.format_range(cell, cell.winning_range),
        )
        for cell in sorted(cells, key=lambda cell: -cell.regret)[:MAX_LIST_ENTRIES]
    )
    yield Paragraph("Each cell, varied alone:", "lead")
    yield TableBlock(
        ("Actual", "Decided", "Now", "Same decisions", "Beats any single decision"), rows, "<<><<"
    )
    yield from build_truncation_note(
        len(run.model.schema.classes) * len(run.model.decision_names), "further cell"
    )


def _build_exception_list(
    classes: tuple[str, ...],
    decisions: tuple[str, ...],
    value_texts: list[list[str]],
    introduction: str,
    noun: str,
) -> Iterator[DocumentBlock]:
    cells = [
        (actual, decision, value_text)
        for actual, row in zip(classes, value_texts, strict=True)
        for decision, value_text in zip(decisions, row, strict=True)
    ]
    if decisions != classes:
        yield Paragraph(introduction, "lead")
        yield TableBlock(("Actual", "Decided", noun.capitalize()), tuple(cells[:MAX_LIST_ENTRIES]), "<<>")
        yield from build_truncation_note(len(cells), "further cell")
        return
    modal_values = {
        is_correct: Counter(cell[2] for cell in cells if (cell[0] == cell[1]) == is_correct).most_common(1)[
            0
        ][0]
        for is_correct in (True, False)
    }
    exceptions = [cell for cell in cells if cell[2] != modal_values[cell[0] == cell[1]]]
    exception_clause = ", except as follows" * bool(exceptions)
    yield Paragraph(
        f"{introduction} It is {modal_values[True]} for a right decision and {modal_values[False]} "
        f"for a wrong one{exception_clause}.",
        "lead",
    )
    if exceptions:
        yield TableBlock(
            ("Actual", "Decided", noun.capitalize()), tuple(exceptions[:MAX_LIST_ENTRIES]), "<<>"
        )
        yield from build_truncation_note(len(exceptions), "further exception")
