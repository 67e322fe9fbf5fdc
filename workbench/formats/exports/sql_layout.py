"""The layout of SQL queries as lists of lines."""

from collections.abc import Iterable, Iterator

from workbench.formats.exports.dialects import SqlDialect


def render_select(columns: Iterable[list[str]]) -> list[str]:
    return ["SELECT", *add_indent(join_with_commas(columns))]


def render_from(query: list[str], name: str, dialect: SqlDialect) -> list[str]:
    return [
        "FROM (",
        *add_indent([*query, *filter(None, [dialect.optimization_fence.strip()])]),
        f") AS {name}",
    ]


def join_with_commas(items: Iterable[list[str]]) -> list[str]:
    lines = [line for item in items for line in (*item[:-1], item[-1] + ",")]
    return [*lines[:-1], lines[-1].removesuffix(",")]


def add_indent(lines: Iterable[str], levels: int = 1) -> Iterator[str]:
    return ("  " * levels + line for line in lines)
