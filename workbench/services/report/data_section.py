"""The report section on the table and its preparation."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from workbench.experiment.experiment import Experiment, Run
from workbench.experiment.preparation import PreparedData, try_recipe
from workbench.experiment.rare_values import get_min_common_count
from workbench.experiment.validation_choice import choose_validation
from workbench.figures.document.blocks import Bullets, DocumentBlock, Paragraph, TableBlock
from workbench.formats.samples import SAMPLES
from workbench.model.formatting import format_count, format_percentage, format_value
from workbench.services.report.formatting import MAX_LIST_ENTRIES, build_truncation_note, format_exact_number
from workbench.services.report.model_sections import get_training_weight, list_used_feature_names
from workbench.table.column import Column, ColumnType, Role, is_missing
from workbench.table.parsing.messages import redact_notes
from workbench.table.row_dependence import is_identifier_name

_ROLE_LABELS = {
    Role.TARGET: "Predicted",
    Role.WEIGHT: "Sampling weight",
    Role.COUNT: "Count of cases",
    Role.GROUP: "Row group",
    Role.TIME: "Time order",
    Role.INPUT: "Not used",
    Role.IGNORED: "Ignored",
}


def build_data_section(experiment: Experiment, run: Run) -> Iterator[DocumentBlock]:
    source, prepared = experiment.source, try_recipe(experiment.source, run.config.recipe)
    column_count_text = format_count(len(source.table.columns), "column")
    if prepared.dataset:
        n_used = len(np.unique(prepared.dataset.table_rows))
        used = f", of which {n_used:,} rows were used" * (n_used < source.table.n_rows)
        introduction = (
            f"{source.name} has {format_count(source.table.n_rows, 'row')} and {column_count_text}{used}."
        )
        if prepared.dataset.has_counts:
            introduction += f" They stand for {prepared.dataset.n_rows:,} cases, each counted below as a row."
    else:
        introduction = (
            f"{source.name} has {column_count_text}. "
            f"The model rests on {format_count(get_training_weight(run.model), 'row')}."
        )
    credits = [
        f" Data: {sample.credit}." for sample in SAMPLES if sample.title == source.name and not source.path
    ]
    if run.model.is_weighted:
        noun = "Means" if run.model.schema.is_regression else "Rates"
        introduction += f" {noun} and results use sampling weights; the numbers of rows are real rows."
    yield Paragraph(introduction + "".join(credits), "lead")

    used_names = set(list_used_feature_names(run.model))
    columns = sorted(
        _with_detected_roles(prepared, run),
        key=lambda column: (
            column.role is not Role.TARGET,
            column.name not in used_names,
            list(_ROLE_LABELS).index(column.role),
        ),
    )
    header = ("Column", "Use", "Type", "Missing", "Values")[: 5 if experiment.has_rows else 3]
    rows = tuple(
        (
            column.name,
            "Tested" if column.name in used_names else _ROLE_LABELS[column.role],
            column.schema.column_type.plural.capitalize(),
        )
        + (_summarize_column(column, column.name in used_names) if experiment.has_rows else ())
        for column in columns[:MAX_LIST_ENTRIES]
    )
    yield TableBlock(header, rows, "<<<><"[: len(header)])
    yield from build_truncation_note(len(columns), "further column")

    dataset_notes = prepared.dataset.notes if prepared.dataset else ()
    names = [column.name for column in source.table.columns]
    reading_notes = redact_notes(source.table.notes, names)
    filter_notes = redact_notes(
        prepared.table.notes, [*names, *(column.name for column in prepared.table.columns)]
    )
    steps = (*reading_notes, *run.config.recipe.describe_steps(), *filter_notes, *dataset_notes)
    if unique_steps := tuple(dict.fromkeys(steps)):
        yield Paragraph("How the table was read and prepared:", "lead")
        yield Bullets(unique_steps[:MAX_LIST_ENTRIES])
        yield from build_truncation_note(len(unique_steps), "further step")


def _with_detected_roles(prepared: PreparedData, run: Run) -> list[Column]:
    """Return the columns of `prepared`, with the role GROUP or TIME for the inputs that validation masks."""
    roles: dict[str, Role] = {}
    if prepared.dataset:
        plan = run.config.validation_plan
        dependence = choose_validation(prepared.source, prepared.recipe, plan, prepared.dataset).dependence
        roles = {
            name: Role.GROUP if name == dependence.group_name else Role.TIME
            for name in dependence.masked_inputs
        }
    return [replace(column, role=roles.get(column.name, column.role)) for column in prepared.table.columns]


def _summarize_column(column: Column, is_tested: bool) -> tuple[str, str]:
    """Return the missing fraction and a summary of the values, which is empty if they may identify people."""
    missing, schema = is_missing(column.values), column.schema
    missing_text = format_percentage(float(missing.mean())) if missing.any() else "none"
    is_unused_identifier = column.role is Role.INPUT and not is_tested and is_identifier_name(column.name)
    if missing.all() or is_unused_identifier or column.role in (Role.IGNORED, Role.GROUP, Role.TIME):
        return missing_text, ""
    known = column.values[~missing]
    if not schema.is_nominal:
        low, high = (
            format_value(schema, bound)
            if schema.column_type is ColumnType.DATE
            else format_exact_number(float(f"{bound:.6g}"))
            for bound in (known.min(), known.max())
        )
        return missing_text, f"{low} to {high}"
    counts = np.bincount(known)
    n_values = int(np.count_nonzero(counts))
    top_codes = np.argsort(-counts, kind="stable")[: n_values if n_values <= 3 else 2]
    if column.role is not Role.TARGET:
        top_codes = top_codes[counts[top_codes] >= get_min_common_count(len(missing))]
    if not len(top_codes):
        return missing_text, format_count(n_values, "rare value")
    frequency_text = ", ".join(
        f"{schema.categories[code]} ({format_percentage(counts[code] / len(known))})" for code in top_codes
    )
    other_count = n_values - len(top_codes)
    return missing_text, frequency_text + f" and {other_count:,} more" * bool(other_count)
