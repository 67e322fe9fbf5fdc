"""Display texts for values, column types and roles."""

from workbench.experiment.experiment import Run
from workbench.model.formatting import format_value
from workbench.table.column import Column, ColumnSchema, ColumnType, Role

TYPE_LABELS = {ColumnType.NUMERIC: "Number", ColumnType.NOMINAL: "Category", ColumnType.DATE: "Date"}
ROLE_LABELS = {role: role.value.capitalize() for role in Role}


def get_type_label(column_schema: ColumnSchema) -> str:
    return "Ordered" if column_schema.ordered else TYPE_LABELS[column_schema.column_type]


def format_display_value(column_schema: ColumnSchema, value: float) -> str:
    """Format a non-missing `value` on one line, rounding numbers to 15 significant digits."""
    if column_schema.column_type is ColumnType.NUMERIC:
        return f"{value:.15g}"
    return " ".join(format_value(column_schema, value)[:500].splitlines())


def find_detected_role(column: Column, run: Run | None) -> Role | None:
    """Return GROUP or TIME if the validation of `run` chose `column` for that role automatically."""
    scheme = run.evaluation.scheme if run and run.evaluation else None
    if scheme and scheme.is_group_detected and scheme.group == column.name:
        return Role.GROUP
    return Role.TIME if scheme and scheme.is_time_detected and scheme.time == column.name else None
