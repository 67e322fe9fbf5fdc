"""Export a model as one SELECT that adds its outputs to the columns of a table called `data`."""

from collections import defaultdict
from collections.abc import Iterator

from workbench.base.errors import WorkbenchError
from workbench.formats.exports.dialects import SqlDialect
from workbench.formats.exports.formula_translation import SqlTranslator
from workbench.formats.exports.input_transforms import InputTransform
from workbench.formats.exports.predicates import SimplePredicate, join_with_or
from workbench.formats.exports.program import ExportProgram
from workbench.formats.exports.sql_layout import add_indent, render_from, render_select
from workbench.formats.exports.sql_locale_parsing import (
    format_bound_offset,
    format_percentage_exponent,
    normalize_date,
    normalize_number,
    normalize_time,
    strip_decorations,
)
from workbench.formats.exports.sql_outputs import OutputRenderer
from workbench.model.outputs import LEAF, PREDICTION, get_numeric_outputs
from workbench.table.column import ColumnType

_HEADER_COMMENT = """\
-- A model from Tree Workbench, for {dialect}.
-- It reads numbers like {number} and dates like {date}.
-- The prediction is NULL for a row with a spelling that it cannot read,
-- such as "(12)" or "3 Mar 2024".
-- The table `data` needs these columns, with their original values:"""
_DATE_EXAMPLES = {"day-first": "31/01/2024 or ", "month-first": "01/31/2024 or "}


def render_sql(
    program: ExportProgram,
    dialect: SqlDialect,
    filter_class: str | None = None,
    with_probabilities: bool = False,
) -> str:
    """With `filter_class`, the query returns only the rows with that prediction, and adds no column.

    `with_probabilities` adds the class probabilities or the prediction range, and the leaf number.
    """
    transforms = program.transforms
    if 2 * len(transforms) > dialect.max_columns:
        raise WorkbenchError(
            f"The model tests {len(transforms):,} columns, "
            f"and {dialect.label} allows {dialect.max_columns // 2:,}. "
            "Prune it, or export it as Python."
        )
    renderer, header = OutputRenderer(program.decision_ir, dialect), _render_header(program, dialect)
    if with_probabilities:
        return "\n".join([*header, *_render_all_outputs(program, renderer, dialect)]) + ";\n"
    lines = renderer.render_prediction()
    query = "\n".join(["(", *_render_subquery([lines], program, dialect), ")"] if transforms else lines)
    if filter_class is not None:
        condition = f"WHERE {query} = {dialect.render_constant(filter_class)};\n"
        return "\n".join([*header, "SELECT data.*", "FROM data", condition])
    (name,) = _make_unique_names([PREDICTION], program)
    return "\n".join([*header, f"SELECT data.*, {query} AS {name}", "FROM data;\n"])


def _render_all_outputs(program: ExportProgram, renderer: OutputRenderer, dialect: SqlDialect) -> list[str]:
    """Render a query that parses each row once, in a lateral join that returns every output."""
    model = program.decision_ir.model
    numeric_outputs = get_numeric_outputs(model)
    names = _make_unique_names([PREDICTION, *numeric_outputs, LEAF], program)
    if (column_count := len(program.column_names) + len(names)) > dialect.max_columns:
        raise WorkbenchError(
            f"With probabilities, the query has {column_count:,} columns, and {dialect.label} allows "
            f"{dialect.max_columns:,}. Export it without them, or as Python."
        )
    expressions = [
        renderer.render_prediction(),
        *map(renderer.render_number, numeric_outputs.values()),
        renderer.render_leaf(),
    ]
    is_float = [model.schema.is_regression, *[True] * len(numeric_outputs), False]
    columns = [
        [f"{dialect.unpack_output(index, is_float[index])} AS {dialect.quote_identifier(name)}"]
        for index, name in enumerate(names)
    ]
    packed = dialect.pack_outputs(
        [
            dialect.render_exact_float(lines) if is_float[index] else lines
            for index, lines in enumerate(expressions)
        ]
    )
    join_start, join_end = dialect.lateral_join
    return [
        *render_select([["data.*"], *columns]),
        "FROM data",
        join_start,
        *_render_subquery(packed, program, dialect),
        join_end,
    ]


def _make_unique_names(names: list[str], program: ExportProgram) -> list[str]:
    """Prefix each of `names` until it differs, ignoring case, from the table's columns and the others."""
    used_names, unique_names = {name.lower() for name in program.column_names}, []
    for name in names:
        while name.lower() in used_names:
            name = "tree_" + name
        used_names.add(name.lower())
        unique_names.append(name)
    return unique_names


def _render_subquery(columns: list[list[str]], program: ExportProgram, dialect: SqlDialect) -> Iterator[str]:
    """Render a SELECT of `columns` for one row of `data`. It is empty if a value cannot be parsed."""
    source = render_from(_render_variables(program, dialect), "cells", dialect) if program.transforms else []
    return add_indent([*render_select(columns), *source])


def _render_header(program: ExportProgram, dialect: SqlDialect) -> Iterator[str]:
    has_decimal_comma = any(transform.decimal_mark == "," for transform in program.transforms)
    date = _DATE_EXAMPLES.get(program.options.date_order or "", "") + "2024-01-31"
    yield _HEADER_COMMENT.format(
        dialect=dialect.label, number="1.234,50" if has_decimal_comma else "1,234.50", date=date
    )
    for transform in program.source_transforms.values():
        # As a literal, a name cannot end the comment.
        yield f"--   {transform.source_name!a}" + f", named {transform.feature_name!a} in the tree" * (
            transform.feature_name != transform.source_name
        )
    for definition in dict.fromkeys(
        text for derived in program.derived_variables for text in derived.definitions
    ):
        yield f"-- It computes {definition!a}."


def _render_variables(program: ExportProgram, dialect: SqlDialect) -> list[str]:
    """Render a query for the model's input variables.

    Subqueries parse each value once, and leave the table's own columns unchanged.
    """
    transforms = program.transforms
    texts = render_select(
        [line] for transform in transforms for line in _render_text_columns(transform, dialect)
    )
    if any(transform.parsed_type for transform in transforms):
        normalized = render_select(
            lines
            for transform in transforms
            for lines in _render_normalized_columns(transform, program.options.date_order, dialect)
        )
        texts = normalized + render_from(texts, "written", dialect)
    parsed = render_select(
        [line] for transform in transforms for line in _render_parsed_columns(transform, dialect)
    )
    parsed += render_from(texts, "texts", dialect)
    if any(transform.parsed_type is ColumnType.NUMERIC for transform in transforms):
        bounded = render_select(
            lines for transform in transforms for lines in _format_bounded_columns(transform, dialect)
        )
        parsed = bounded + render_from(parsed, "limits", dialect)
    variables = render_select(_render_variable(transform, dialect) for transform in transforms) + render_from(
        parsed, "parsed", dialect
    )
    unreadable = [
        _render_unparsable_check(transform, dialect) for transform in transforms if transform.parsed_type
    ]
    if unreadable:
        # A list, because a long chain of ANDs counts as deep nesting.
        variables += [
            "WHERE CASE",
            *add_indent(f"WHEN {predicate} THEN 0" for predicate in unreadable),
            "  ELSE 1",
            "END = 1",
        ]
    return _render_formulas(variables, program, dialect) if program.derived_variables else variables


def _render_formulas(query: list[str], program: ExportProgram, dialect: SqlDialect) -> list[str]:
    """Add the derived variables to the columns of `query`, in consecutive stages without nesting."""
    translator = SqlTranslator(dialect)
    stages: defaultdict[int, list[list[str]]] = defaultdict(list)
    for derived in program.derived_variables:
        for assignment in translator.list_assignments(derived):
            stages[assignment.stage].append([f"{assignment.expression} AS {assignment.variable}"])
    if (column_count := len(program.transforms) + sum(map(len, stages.values()))) > dialect.max_columns:
        raise WorkbenchError(
            f"The formulas need {column_count:,} columns, and {dialect.label} allows "
            f"{dialect.max_columns:,}. Simplify them, or export the model as Python."
        )
    if dialect.uses_cross_apply:
        lines = ["SELECT *", *render_from(query, "stage0", dialect)]
        for stage in sorted(stages):
            lines += ["CROSS APPLY (", *add_indent(render_select(stages[stage])), f") AS stage{stage}"]
        return lines
    lines = ["WITH stage0 AS (", *add_indent([*query, dialect.optimization_fence.strip()])]
    for stage in sorted(stages):
        select = render_select([["*"], *stages[stage]])
        lines += [
            f"), stage{stage} AS (",
            *add_indent([*select, f"FROM stage{stage - 1}{dialect.optimization_fence}"]),
        ]
    return [*lines, ")", f"SELECT * FROM stage{len(stages)}"]


def _render_column_reference(transform: InputTransform, dialect: SqlDialect) -> str:
    return f"data.{dialect.quote_identifier(transform.source_name)}"


def _render_text_columns(transform: InputTransform, dialect: SqlDialect) -> Iterator[str]:
    text = dialect.render_text(_render_column_reference(transform, dialect))
    yield f"{text} AS {transform.text_variable}"
    if transform.parsed_type is ColumnType.NUMERIC:
        undecorated = strip_decorations(text, transform.reads_bounds, dialect)
        yield f"{undecorated} AS {_get_normalized_variable(transform)}"


def _render_normalized_columns(
    transform: InputTransform, date_order: str | None, dialect: SqlDialect
) -> Iterator[list[str]]:
    yield [transform.text_variable]
    if transform.parsed_type is ColumnType.NUMERIC:
        lines = normalize_number(_get_normalized_variable(transform), transform.decimal_mark, dialect)
        if transform.scales_percentages:
            lines[-1] += format_percentage_exponent(transform.text_variable, dialect)
    elif transform.parsed_type is ColumnType.DATE:
        lines = normalize_date(transform.text_variable, date_order, dialect)
        if transform.is_time_of_day:
            # The two CASE expressions become one.
            lines = normalize_time(transform.text_variable, dialect)[:-2] + (
                lines[1:] or [f"  ELSE {lines[0]}", "END"]
            )
    else:
        return
    yield [*lines[:-1], f"{lines[-1]} AS {_get_normalized_variable(transform)}"]


def _get_normalized_variable(transform: InputTransform) -> str:
    return f"{transform.variable}_plain"


def _render_parsed_columns(transform: InputTransform, dialect: SqlDialect) -> Iterator[str]:
    yield transform.text_variable
    if transform.folding:
        yield (
            f"{dialect.render_folded_key(transform.text_variable, transform.folding)} "
            f"AS {transform.key_variable}"
        )
    if transform.parsed_type is ColumnType.NUMERIC:
        column = _render_column_reference(transform, dialect)
        number = dialect.render_number(column, transform.text_variable, _get_normalized_variable(transform))
        yield f"{number} AS {transform.number_variable}"
    if transform.parsed_type is ColumnType.DATE:
        yield (
            f"{dialect.render_epoch_seconds(_get_normalized_variable(transform))} "
            f"AS {transform.number_variable}"
        )


def _format_bounded_columns(reading: InputTransform, sql: SqlDialect) -> Iterator[list[str]]:
    """Yield the columns of _helpers again, with bounds such as <5 applied to the number."""
    yield [reading.text_variable]
    if reading.folding:
        yield [reading.key_variable]
    if reading.parsed_type is ColumnType.NUMERIC:
        lines = format_bound_offset(reading.text_variable, reading.number_variable, sql)
        yield [*lines[:-1], f"{lines[-1]} AS {reading.number_variable}"]
    elif reading.parsed_type:
        yield [reading.number_variable]


def _render_variable(transform: InputTransform, dialect: SqlDialect) -> list[str]:
    cases = [*transform.text_cases, *transform.number_cases]
    if len(cases) == 1 and not transform.is_nominal:
        return [f"{transform.number_variable} AS {transform.variable}"]
    # A database stores true and false as 1 and 0.
    for predicate, value in transform.text_cases:
        for comparison in (predicate,) if isinstance(predicate, SimplePredicate) else predicate.operands:
            if (
                isinstance(comparison, SimplePredicate)
                and comparison.variable == transform.key_variable
                and not transform.parsed_type
            ):
                digits = [str(int(word == "true")) for word in comparison.values if word in ("true", "false")]
                cases += (
                    [(SimplePredicate(transform.text_variable, "in", tuple(digits)), value)] if digits else []
                )
    when_clauses = (
        f"WHEN {dialect.render_predicate(predicate)} THEN {dialect.render_constant(value)}"
        for predicate, value in cases
    )
    default = (
        dialect.with_binary_collation(
            transform.text_variable if transform.keeps_text else dialect.render_constant(transform.default)
        )
        if transform.is_nominal
        else transform.number_variable
    )
    return ["CASE", *add_indent(when_clauses), f"  ELSE {default}", f"END AS {transform.variable}"]


def _render_unparsable_check(transform: InputTransform, dialect: SqlDialect) -> str:
    """Render a predicate that is true for a value that has digits, but that this query cannot parse."""
    is_valid = f"NOT {dialect.render_match(transform.text_variable, '%[0-9]%')}"
    if transform.text_cases:
        named = dialect.render_predicate(join_with_or(predicate for predicate, _ in transform.text_cases))
        is_valid = f"{is_valid} OR CASE WHEN {named} THEN 1 ELSE 0 END = 1"
    return f"{transform.number_variable} IS NULL AND NOT ({is_valid})"
