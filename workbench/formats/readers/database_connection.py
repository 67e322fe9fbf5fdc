"""Read-only, cancellable database connections, whose errors contain no password."""

import sqlite3
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy import exc

from workbench.base.errors import Cancelled, WorkbenchError
from workbench.base.location import DatabaseUrl, Location
from workbench.base.progress import Progress

# Other databases have no such statement, and rely on check_query and the final rollback.
_READ_ONLY_STATEMENTS = {
    "postgresql": "SET TRANSACTION READ ONLY",
    "oracle": "SET TRANSACTION READ ONLY",
    "mysql": "SET SESSION TRANSACTION READ ONLY",
    "mariadb": "SET SESSION TRANSACTION READ ONLY",
}
_WRITE_KEYWORDS = frozenset(
    [
        "INSERT",
        "UPDATE",
        "DELETE",
        "MERGE",
        "INTO",
        "CREATE",
        "ALTER",
        "DROP",
        "TRUNCATE",
        "GRANT",
        "REVOKE",
        "DENY",
        "COMMIT",
        "ROLLBACK",
        "EXEC",
        "EXECUTE",
        "CALL",
        "BACKUP",
        "RESTORE",
        "DBCC",
        "KILL",
        "SHUTDOWN",
    ]
)
# The package for each driver module, where the two names differ.
_DRIVER_PACKAGES = {
    "psycopg": '"psycopg[binary]"',
    "psycopg2": "psycopg2-binary",
    "MySQLdb": "mysqlclient",
    "mysql": "mysql-connector-python",
}
_DIALECT_PACKAGES = {
    "bigquery": "sqlalchemy-bigquery",
    "databricks": "databricks-sqlalchemy",
    "db2": "ibm-db-sa",
    "duckdb": "duckdb-engine",
    "redshift": "sqlalchemy-redshift",
    "snowflake": "snowflake-sqlalchemy",
    "trino": '"trino[sqlalchemy]"',
}
_CONNECT_TIMEOUT_SECONDS = 15
_CANCEL_POLL_SECONDS = 0.05
_SQLITE_STEPS_PER_POLL = 100_000


@contextmanager
def connect_read_only(location: Location, progress: Progress) -> Iterator[sa.Connection]:
    """Yield a connection in a read-only transaction, which is rolled back at the end.

    Cancelling `progress` interrupts the running statement. Driver errors become WorkbenchError.
    """
    action = f'Cannot connect to "{location}"'
    try:
        with _create_engine(location, progress).connect() as connection:
            action = f'Cannot read from "{location.name}"'
            if statement := _READ_ONLY_STATEMENTS.get(connection.dialect.name):
                connection.exec_driver_sql(statement)
            with _forward_cancellation(connection.connection.driver_connection, progress):
                yield connection
    except (WorkbenchError, Cancelled, MemoryError):
        raise
    # Drivers share no base exception, and any of their messages may quote the URL.
    except Exception as error:
        progress.raise_if_cancelled()
        cause = getattr(error, "orig", None) or error
        # sqlite3 reports a KeyboardInterrupt in its progress handler as this code.
        if getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_INTERRUPT:
            raise Cancelled from None
        # PostgreSQL's excerpt would show the cursor declaration around the query.
        text = " ".join(str(cause).partition("\nLINE ")[0].split()).rstrip(".")
        if isinstance(location, DatabaseUrl):
            text = location.redact_secrets(text)
        raise WorkbenchError(f"{action}: {text}{'' if text.endswith('?') else '.'}") from None


def check_query(query: str, dialect_name: str) -> str:
    """Return `query` without a final semicolon. Raise WorkbenchError unless it is one SELECT statement."""
    import sqlglot
    from sqlglot import TokenType

    sqlglot_name = {"postgresql": "postgres", "mssql": "tsql", "mariadb": "mysql"}.get(
        dialect_name, dialect_name
    )
    try:
        tokens = sqlglot.tokenize(query, sqlglot.Dialect.get(sqlglot_name))
    except sqlglot.TokenError:
        raise WorkbenchError("The query has an unclosed quotation mark or comment.") from None
    while tokens and tokens[-1].token_type is TokenType.SEMICOLON:
        query = query[: tokens.pop().start]
    words = [query[token.start : token.end + 1].upper() for token in tokens]
    requirement = "The connection is read-only, so the query must be one SELECT statement"
    if not words or words[0] not in ("SELECT", "WITH", "VALUES", "TABLE", "(") or ";" in words:
        raise WorkbenchError(f"{requirement}.")
    # SQLite and PostgreSQL refuse every write themselves. In SQL Server, statements need no semicolon.
    if dialect_name not in ("sqlite", "postgresql") and (keywords := _WRITE_KEYWORDS.intersection(words)):
        raise WorkbenchError(f"{requirement}, without {min(keywords)}. If that is a name, quote it.")
    return query


def _create_engine(location: Location, progress: Progress) -> sa.Engine:
    if isinstance(location, Path):
        return sa.create_engine(
            "sqlite://", creator=lambda: _connect_sqlite(location, progress), poolclass=sa.NullPool
        )
    try:
        url = sa.make_url(location.connection_text)
    except (exc.ArgumentError, ValueError):
        # A malformed URL may have its password anywhere, so no part of it is quoted.
        raise WorkbenchError(
            "The database URL is malformed. Write it like postgresql://user@host:5432/database."
        ) from None
    backend = url.get_backend_name()
    if backend in ("http", "https", "ftp", "s3", "file"):
        raise WorkbenchError(f"{backend}:// is not a database URL. Give the path of a local file.")
    if backend in ("postgresql", "mysql", "mariadb") and "connect_timeout" not in url.query:
        is_supported = url.get_driver_name() in ("psycopg", "psycopg2", "mysqldb", "pymysql")
        url = url.update_query_dict(
            {"connect_timeout": str(_CONNECT_TIMEOUT_SECONDS)} if is_supported else {}
        )
    try:
        return sa.create_engine(url, poolclass=sa.NullPool)
    except ModuleNotFoundError as error:
        driver = (error.name or url.get_driver_name()).partition(".")[0]
        package = _DRIVER_PACKAGES.get(driver, driver)
    except exc.NoSuchModuleError:
        if backend not in _DIALECT_PACKAGES:
            raise WorkbenchError(
                f'No driver for "{url.drivername}" is installed. Check the start of the URL, such as '
                "postgresql, mysql, mssql or oracle, or install that database's SQLAlchemy dialect with pip."
            ) from None
        driver, package = backend, _DIALECT_PACKAGES[backend]
    raise WorkbenchError(
        f'The database driver "{driver}" is not installed. '
        f'Install it with: "{sys.executable}" -m pip install {package}'
    )


def _connect_sqlite(path: Path, progress: Progress) -> sqlite3.Connection:
    connection = sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)
    connection.set_progress_handler(lambda: int(progress.stop_flag[0]), _SQLITE_STEPS_PER_POLL)
    return connection


@contextmanager
def _forward_cancellation(driver_connection: Any, progress: Progress) -> Iterator[None]:
    """Call the `cancel` method of `driver_connection`, if it has one, while `progress` is cancelled."""
    is_finished = threading.Event()

    def poll_stop_flag() -> None:
        while not is_finished.wait(_CANCEL_POLL_SECONDS):
            if progress.stop_flag[0]:
                # Without a cancel request, the reader still stops at its next batch.
                with suppress(Exception):
                    driver_connection.cancel()

    thread = threading.Thread(target=poll_stop_flag, daemon=True)
    thread.start()
    try:
        yield
    finally:
        is_finished.set()
        thread.join()
