"""The click options that control how a table is read."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import click

from workbench.cli.option_groups import CommandDecorator, group_options
from workbench.table.source import DATE_ORDERS, PERCENTAGE_SCALES, SEPARATOR_NAMES, ImportOptions

IMPORT_OPTIONS: Sequence[CommandDecorator] = (
    click.option("--sheet", metavar="NAME", help="The workbook's sheet to read."),
    click.option("--table", metavar="NAME", help="The database's table or view to read."),
    click.option("--query", metavar="SQL", help="A SELECT statement that gives the database's rows to read."),
    click.option("--separator", metavar="SIGN", help=f"One sign, or {', '.join(SEPARATOR_NAMES.values())}."),
    click.option("--header-row", type=int, metavar="N", help="The row of column names, from 1; 0 for none."),
    click.option("--code-page", metavar="NAME", help="The text's encoding, such as utf-8 or cp1252."),
    click.option("--decimal-mark", type=click.Choice([".", ","]), help="How numbers are written."),
    click.option("--date-order", type=click.Choice(DATE_ORDERS), help="How dates such as 03/04/05 are read."),
    click.option(
        "--percentages", type=click.Choice(PERCENTAGE_SCALES), help="Read 12% as 0.12 (default) or as 12."
    ),
    click.option(
        "--missing-text", multiple=True, metavar="TEXT", help="A text that means missing; repeatable."
    ),
    click.option("--text-columns", multiple=True, metavar="COLUMN", help="Read it as text; repeatable."),
    click.option("--number-columns", multiple=True, metavar="COLUMN", help="Read it as numbers; repeatable."),
)


def pop_import_options(values: dict[str, Any]) -> ImportOptions:
    """Remove the values of `IMPORT_OPTIONS` from `values`, and return them as an ImportOptions."""
    # --missing names a strategy, and the other two have no option.
    excluded_names = ("missing", "null_tokens", "reads_bounds")
    names = [field.name for field in fields(ImportOptions) if field.name not in excluded_names]
    named = {name: values.pop(name) for name in names}
    return ImportOptions(**named, missing=values.pop("missing_text"))


# The command gets `import_options: ImportOptions`.
with_import_options = group_options(
    IMPORT_OPTIONS, "import_options", lambda **values: pop_import_options(values)
)
