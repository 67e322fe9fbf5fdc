"""Reader for a table or a query in a SQLite file or at a database URL."""

import datetime
import json
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from workbench.base.errors import WorkbenchError
from workbench.base.location import Location
from workbench.base.progress import Progress
from workbench.formats.readers.database_connection import check_query, connect_read_only
from workbench.formats.readers.file_info import is_database
from workbench.formats.readers.raw_table import RawTable, iter_array_batches, normalize_name
from workbench.table.column import ColumnSchema, ColumnType
from workbench.table.limits import check_size
from workbench.table.parsing.messages import format_list, quote_text
from workbench.table.parsing.typed import as_text, has_long_integers
from workbench.table.source import AmbiguousImportError, ImportOptions

# Few enough that converting one batch does not hold the GIL for long.
_VALUES_PER_FETCH = 50_000
_ARROW_VALUE_TYPES = (str, int, float, Decimal, datetime.date, datetime.timedelta)
_SYSTEM_SCHEMAS = {"information_schema", "performance_schema", "pg_catalog", "mysql", "sys"}


def list_table_names(location: Location, progress: Progress) -> tuple[str, ...]:
    """Return the names of the tables and views. Outside the default schema, they are "schema.name"."""
    if not is_database(location):
        raise WorkbenchError("Give a SQLite file, or a URL like postgresql://user@host:5432/database.")
    with connect_read_only(location, progress) as connection:
        return tuple(_list_tables(sa.inspect(connection)))


def open_database(
    location: Location, options: ImportOptions, progress: Progress, max_rows: int | None = None
) -> RawTable:
    """Fetch `options.query`, `options.table` or the only table, and disconnect. Stop at about `max_rows`."""
    progress.report(0, f"Connecting to {location.name}")
    with connect_read_only(location, progress) as connection:
        row_count, streaming = None, {"stream_results": True}
        if options.query is not None:
            query = check_query(options.query, connection.dialect.name)
            progress.report(0, "Running the query")
            # Without parameters, "%" and ":" in the query are not placeholders.
            result = connection.exec_driver_sql(query, execution_options=streaming | {"no_parameters": True})
        else:
            inspector = sa.inspect(connection)
            name, table = _find_table(inspector, options.table, location)
            options = replace(options, table=name)
            statement: sa.Select[Any] = sa.select(sa.text("*")).select_from(table)
            if table.name in inspector.get_table_names(table.schema):
                # A stable row order gives the same folds on every read.
                key_names = inspector.get_pk_constraint(table.name, table.schema)["constrained_columns"]
                if connection.dialect.name != "sqlite":
                    statement = statement.order_by(*map(sa.column, key_names))
                if max_rows is None:
                    row_count = connection.scalar(sa.select(sa.func.count()).select_from(table))
            result = connection.execute(statement.limit(max_rows), execution_options=streaming)
        with result:
            raw_names = list(result.keys())
            check_size(row_count or 0, len(raw_names))
            columns = _fetch_columns(result, options.table or location.name, row_count, max_rows, progress)
    return RawTable(
        list(map(normalize_name, raw_names)),
        lambda: iter_array_batches(columns),
        options,
        declared_schemas={
            index: ColumnSchema(raw_names[index], ColumnType.NOMINAL)
            for index, values in enumerate(columns)
            if has_long_integers(values)
        },
        raw_names=raw_names,
    )


def _list_tables(inspector: sa.Inspector) -> dict[str, sa.TableClause]:
    other_schemas = [
        schema
        for schema in inspector.get_schema_names()
        if schema.lower() not in _SYSTEM_SCHEMAS and schema not in (inspector.default_schema_name, "main")
    ]
    return {
        name: table
        for schema in (None, *other_schemas)
        for name, table in _list_schema(inspector, schema).items()
    }


def _list_schema(inspector: sa.Inspector, schema: str | None) -> dict[str, sa.TableClause]:
    names = [*inspector.get_table_names(schema), *inspector.get_view_names(schema)]
    if inspector.dialect.name in ("postgresql", "oracle"):
        names += inspector.get_materialized_view_names(schema)
    return {
        f"{schema}.{name}" if schema else name: sa.table(name, schema=schema)
        for name in sorted(names, key=str.casefold)
    }


def _find_table(inspector: sa.Inspector, name: str | None, location: Location) -> tuple[str, sa.TableClause]:
    """Return the listed name and the clause of the table `name`, or of the only table if `name` is None."""
    tables = _list_schema(inspector, None)
    if name not in tables:
        tables = _list_tables(inspector)
    if not tables:
        raise WorkbenchError(f'"{location.name}" has no tables.')
    if name is None:
        matches = list(tables)
        message = f'"{location.name}" has {len(tables):,} tables: {format_list(matches)}.'
    else:
        key = name.casefold().removeprefix(f"{inspector.default_schema_name or 'main'}.")
        matches = [name] if name in tables else [listed for listed in tables if listed.casefold() == key]
        message = f'"{location.name}" has no table {quote_text(name)}, only {format_list(list(tables))}.'
    if len(matches) != 1:
        raise AmbiguousImportError(message, "table")
    return matches[0], tables[matches[0]]


def _fetch_columns(
    result: sa.CursorResult[Any], title: str, row_count: int | None, max_rows: int | None, progress: Progress
) -> list[pa.ChunkedArray]:
    column_chunks: list[list[pa.Array]] = [[] for _ in result.keys()]  # noqa: SIM118 (not a mapping)
    if not column_chunks:
        raise WorkbenchError("The query returns no columns.")
    fetched_count = 0
    for rows in result.partitions(max_rows or max(100, _VALUES_PER_FETCH // len(column_chunks))):
        for chunks, values in zip(column_chunks, zip(*rows, strict=True), strict=True):
            chunks.append(_convert_values(values))
        fetched_count += len(rows)
        check_size(fetched_count, len(column_chunks))
        fraction = min(fetched_count / row_count, 1) if row_count else 0
        progress.report(fraction, f"Fetching {title}: {fetched_count:,} rows")
        if max_rows:
            break
    return list(map(_unify_chunks, column_chunks))


def _convert_values(values: Sequence[Any]) -> pa.Array:
    """Convert one column of a batch. Values of mixed types, which SQLite allows, become text."""
    value_types = set(map(type, values)) - {type(None)}
    if Decimal in value_types:
        # Arrow's decimals have no NaN.
        values = [value if value == value else None for value in values]
    if all(issubclass(value_type, _ARROW_VALUE_TYPES) for value_type in value_types):
        try:
            array = pa.array(values)
        except (pa.ArrowException, OverflowError, TypeError):
            pass
        else:
            # Dropping the time zone leaves UTC.
            return array.cast(pa.timestamp("us")) if pa.types.is_timestamp(array.type) else array
    return pa.array([None if value is None else _format_value(value) for value in values], pa.string())


def _format_value(value: object) -> str:
    if isinstance(value, bytes | memoryview):
        return f"\\x{value.hex()}"
    return (
        json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, dict | list) else str(value)
    )


def _unify_chunks(chunks: list[pa.Array]) -> pa.ChunkedArray:
    """Give `chunks` their common type, or else convert them to text."""
    if not any(chunk.type != pa.null() for chunk in chunks):
        return pa.chunked_array([chunk.cast(pa.string()) for chunk in chunks], pa.string())
    try:
        tables = [pa.table({"values": chunk}) for chunk in chunks]
        return pa.concat_tables(tables, promote_options="permissive").column(0)
    except pa.ArrowException:
        return pa.chunked_array([as_text(chunk).cast(pa.string()) for chunk in chunks])
