"""The report section that lists the learning settings."""

from collections.abc import Iterator

from workbench.base.options import OptionValue
from workbench.experiment.experiment import Run
from workbench.figures.document.blocks import DocumentBlock, Paragraph, TableBlock
from workbench.learning.constraints import (
    MONOTONIC_SIGN_LABELS,
    describe_constraint,
    list_constrained_columns,
)
from workbench.learning.goal import GOAL_OPTION
from workbench.learning.presets import PRESETS, get_preset_help
from workbench.services.report.formatting import format_exact_number
from workbench.text.summaries import capitalize_first


def _format_setting(value: OptionValue) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "no limit" if value is None else format_exact_number(value)


def _build_constraint_table(run: Run) -> Iterator[DocumentBlock]:
    schema = run.model.schema
    rows = tuple(
        (
            column.name,
            MONOTONIC_SIGN_LABELS[column.monotonic_sign],
            capitalize_first(describe_constraint(schema, column, run.positive_class_index)) + ".",
        )
        for column in list_constrained_columns(schema)
    )
    if rows:
        yield TableBlock(("Monotone column", "Constraint", "With other columns equal"), rows, "<<<")


def build_method_section(run: Run) -> Iterator[DocumentBlock]:
    settings = run.config.settings
    preset, is_regression = PRESETS[settings.preset], run.model.schema.is_regression
    changed = " Some of its options were changed." * bool(settings.overrides)
    yield Paragraph(f"{preset.label}. {get_preset_help(preset.key, is_regression)}{changed}", "lead")
    if notes := (*run.fit_result.notes, *["The tree was then edited by hand."] * bool(run.edited_tree)):
        yield Paragraph(" ".join(notes), "lead")
    yield from _build_constraint_table(run)
    rows = []
    for option in settings.get_active_options(is_regression):
        value = run.goal if option is GOAL_OPTION else settings[option.key]
        if option.choices:
            choice = next(choice for choice in option.choices if choice.key == value)
            rows.append((option.label, choice.label, choice.help))
        elif value != option.default or option.key in (*settings.overrides, "seed"):
            rows.append((option.label, _format_setting(value), option.help))
    yield TableBlock(("Option", "Setting", "Meaning"), tuple(rows), "<<<")
